"""Making a fit again on each draw of a bootstrap, from the design that the user specified."""

import contextlib
from collections.abc import Iterator

import numpy as np

from mcdiag.core.inference.clusters import SOLE_SUPPORT
from mcdiag.core.linalg import Array, Mask
from mcdiag.core.resampling.bootstrap import QuickDraws, undetermined
from mcdiag.core.rows import Labels
from mcdiag.design.design import Design
from mcdiag.design.resampling.bootstrap import Resampling
from mcdiag.errors import DataError
from mcdiag.fitting.fit import Fit
from mcdiag.remedies.refits import Refits, collected

_MOST_IN_A_BATCH = 500
_COUNTS_IN_A_BATCH, _GRAM_CELLS_IN_A_BATCH = 32_000_000, 1_000_000


class Draws(Refits):
    """``names`` are the coefficients that a draw can have."""

    def __init__(self, fit: Fit) -> None:
        super().__init__(fit)
        self.resampling = Resampling(self.root)
        self.root = self.resampling.design
        if not fit.solved.converged:
            firth = "fit.firth() or " if fit.family.has_firth_fit and fit.design.effects is None else ""
            raise DataError(
                "The predictors separate the response, so some coefficients are infinite, here and in every draw. "
                f"Bootstrap {firth}a ridge fit with k above 0, whose coefficients are finite."
            )
        self.is_shrunken = fit.estimator.is_shrunken
        self.can_select = self.is_shrunken or bool(self.replays)
        self.names = self._candidates()

    def run(self, count: int, seed: int) -> Array:
        """A row for each draw: 0 for a column that was not chosen, and NaN for one that it does not determine."""
        return collected(self._each(count, seed), (count, len(self.names)), "draws", self.root.rows().matrix.size)

    def resting_on_one_unit(self) -> Mask:
        """The coefficients that are lost without some one row or cluster, whose own error no draw can vary."""
        rows, units = self.root.rows(), self.resampling.units
        leverage = self.root.solution.leverage(rows.predictors) * rows.root_weights() ** 2
        leverage = leverage if units.codes is None else np.bincount(units.codes, leverage).astype(float)
        rests = np.zeros(len(self.names), dtype=bool)
        for unit in np.flatnonzero(leverage > SOLE_SUPPORT):
            with contextlib.suppress(DataError):
                rests |= np.isnan(self._params((np.arange(units.count) != unit).astype(np.int16)))
        return rests

    def scales(self) -> Array:
        """What each slope is multiplied by to standardise it."""
        found: dict[str, float] = {}
        for design in (*(replay.parent for replay in self.replays), self.fit.design):
            found.update(zip(design.layout.names, self.fit.family.standardising(design), strict=True))
        return np.array([found[name] for name in self.names[self.fit.design.layout.first_slope :]])

    def _each(self, count: int, seed: int) -> Iterator[Array]:
        units, generator, quick = self.resampling.units, np.random.default_rng(seed), self._quick_way()
        most = min(_MOST_IN_A_BATCH, _COUNTS_IN_A_BATCH // units.count, _GRAM_CELLS_IN_A_BATCH // len(self.names) ** 2)
        for start in range(0, count, step := max(most, 1)):
            counts = units.draw(generator, min(step, count - start))
            if quick is None:
                yield from map(self._refitted, counts)
            else:
                for each, params, is_sound in zip(counts, *quick.params(counts), strict=True):
                    yield params if is_sound else self._refitted(each)

    def _quick_way(self) -> QuickDraws | None:
        if self.replays or not self.resampling.keeps_absorbed_rows:
            return None
        return self.fit.estimator.draws(self.root, self.fit.family, self.resampling.units)

    def _refitted(self, counts: Labels) -> Array:
        return self.attempt(lambda: self._params(counts), len(self.names))

    def _params(self, counts: Labels) -> Array:
        drawn = self.resampling.distinct(counts)
        design, whole = self._chosen_again(counts, drawn)
        params = self.fit.refit(design).solved.limiting_params
        params = np.where(self._lost(design, whole), np.nan, params)
        if not self.replays:
            return params
        found = dict(zip(design.layout.param_names, params.tolist(), strict=True))
        for j in np.flatnonzero(_newly_constant(drawn, self.root)):  # dropped or not, it had no chance
            found[drawn.layout.names[j]] = np.nan
        return np.array([found.get(name, 0.0) for name in self.names])

    def _chosen_again(self, counts: Labels, drawn: Design) -> tuple[Design, Design]:
        """The draw with the columns that it chooses, and all the rows with the same."""
        whole = self.root
        if self.replays:
            for chosen, mixing in self.resampling.with_copies(counts, drawn).replayed(self.replays):
                drawn, whole = drawn.mixed(chosen.encoder, mixing), whole.mixed(chosen.encoder, mixing)
        return drawn, whole

    def _lost(self, drawn: Design, whole: Design) -> Mask:
        """The params that all the rows determine, and the draw does not. Shrinkage makes up for want of rows."""
        moments = drawn.as_fitted
        if self.is_shrunken and (whole.is_wide or drawn.rank >= moments.df):
            suspects = np.flatnonzero(_newly_constant(drawn, whole))
        elif drawn.rank < moments.width and drawn.rank < whole.solution.rank:
            suspects = whole.solution.kept
        else:
            suspects = np.arange(0)
        return undetermined(moments, suspects) if len(suspects) else np.zeros(len(drawn.layout.param_names), dtype=bool)

    def _candidates(self) -> list[str]:
        """The fit's coefficients, with each that a selection dropped put back after its neighbour."""
        names = list(self.fit.design.layout.param_names)
        for replay in reversed(self.replays):
            place = self.fit.design.layout.first_slope
            for j, name in enumerate(replay.parent.layout.param_names, -replay.parent.layout.first_slope):
                if j >= 0 and j not in replay.mixing.columns:
                    names.insert(place, name)
                if name in names:
                    place = names.index(name) + 1
        return names


def _newly_constant(drawn: Design, whole: Design) -> Mask:
    return (drawn.as_fitted.constant & ~whole.as_fitted.constant)[:-1]
