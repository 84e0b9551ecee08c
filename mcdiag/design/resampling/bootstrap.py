"""The designs of a bootstrap's draws.

A draw has two forms, with the same coefficients. ``distinct`` holds each drawn row once, with its count in its
weight: so no fold, and no leaving out of one row, can part a row from its copies. ``with_copies`` repeats the rows,
for the tests and information criteria of a selection, which count them.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mcdiag.core.inference.sandwich import Covariance
from mcdiag.core.linalg import Array, Indices
from mcdiag.core.moments.absorption import is_nested, without_singletons
from mcdiag.core.resampling.bootstrap import Units
from mcdiag.core.rows import Labels
from mcdiag.design.design import Design
from mcdiag.design.sources.absorbed import on_drawn_rows, plain_rows
from mcdiag.design.sources.repeats import DrawSource, with_copies_written_out
from mcdiag.design.structure import FEWEST_SETS, RowSets, widest
from mcdiag.errors import DataError
from mcdiag.wording import counted


class Resampling:
    """How a design's rows are drawn. ``noun`` names what is picked, and the data hold ``independent`` of those.

    ``unit`` is the word for one of the ``units``, which a block has several of.
    """

    def __init__(self, design: Design) -> None:
        if design.row_sets is None and design.effects is None:
            design = with_copies_written_out(design, "bootstrap()")
        self.design = design
        self._rows = design.rows("bootstrap()")
        self.units, self.unit, self.noun, remedy = _units_of(design)
        self.independent = self.units.count // self.units.block
        if self.independent < FEWEST_SETS:
            raise DataError(
                f"bootstrap() would draw {self.noun}, and needs at least {FEWEST_SETS} of them; "
                f"the data hold {self.independent}. {remedy}".strip()
            )
        self._plain = replace(design, covariance=Covariance())  # a draw's own errors are never read
        self._groups = None if design.groupings is None else design.groupings.codes
        codes = self.units.codes
        effects = list[Labels]() if self._groups is None else list(self._groups.T)
        self._is_nested = [codes is not None and is_nested(groups, codes) for groups in effects]

    @property
    def keeps_absorbed_rows(self) -> bool:
        """Whether a draw only weights the design's own rows, as it does if no fixed effect spans units."""
        return all(self._is_nested)

    def distinct(self, counts: Labels) -> Design:
        """The draw with these counts of the units."""
        per_row = self.units.per_row(counts)
        drawn = np.flatnonzero(per_row > 0)
        if self._groups is None:
            design = on_drawn_rows(self._plain, DrawSource(self._rows, drawn, per_row[drawn], self.design.source.part))
        else:
            design = self._absorbed(drawn, per_row[drawn], self._groups[drawn])
        return replace(
            design,
            df_of_copies=int(((per_row - 1) * self._copies)[drawn].sum()) - self._repeated_levels(per_row, drawn),
        )

    def with_copies(self, counts: Labels, distinct: Design) -> Design:
        """The same draw. A repeated group of a fixed effect is a new group."""
        per_row = self.units.per_row(counts)
        positions = np.repeat(np.arange(len(per_row)), per_row)
        if self._groups is None:
            weights = self._rows.one_copy.weights
            copies = per_row * self._copies
            nobs = int(copies.sum())
            log_weight = 0.0 if weights is None else float(copies @ np.log(weights))
            moments = replace(distinct.about_means, nobs=nobs, log_weight=log_weight, repeats=nobs - len(positions))
            return replace(distinct, about_means=moments, source=DrawSource(self._rows, positions), df_of_copies=0)
        which_copy = np.arange(len(positions)) - np.searchsorted(positions, positions)
        groups = self._groups[positions] + np.outer(which_copy, self._is_nested) * len(per_row)
        return self._absorbed(positions, None, groups)

    @property
    def _copies(self) -> Array:
        """How many observations each row stands for."""
        return np.ones(len(self._rows.matrix)) if self._rows.copies is None else self._rows.copies

    def _repeated_levels(self, per_row: Labels, drawn: Indices) -> int:
        """The degrees of freedom that the new groups would take."""
        if self._groups is None:
            return 0
        nested = self._groups[drawn].T[self._is_nested]
        return sum(int((per_row[drawn[np.unique(groups, return_index=True)[1]]] - 1).sum()) for groups in nested)

    def _absorbed(self, positions: Indices, counts: Labels | None, groups: Labels) -> Design:
        kept = without_singletons(groups, None if self._rows.copies is None else self._rows.copies[positions])
        if not kept.any():
            raise DataError(f"Each of the {counted(len(kept), 'row')} drawn was alone in a group of a fixed effect.")
        source = DrawSource(plain_rows(self.design), positions[kept], None if counts is None else counts[kept])
        return on_drawn_rows(self._plain, source, groups[kept])


class _Drawn(NamedTuple):
    units: Units
    unit: str
    noun: str
    if_too_few: str


def _units_of(design: Design) -> _Drawn:
    """What is independent, by the design's record of its rows."""
    sets, effects = design.row_sets, design.effects
    if design.structure.clusters and widest(design.structure.clusters) is None:
        raise DataError(
            "bootstrap() draws whole clusters, and cannot keep those of two crossed clusterings whole at once. "
            "Fit with one of them."
        )
    if sets is not None and sets.are_in_order:
        return _blocks(sets, design.covariance.lag_weights)
    if sets is not None:
        return _Drawn(_whole(sets.groups.codes), sets.word, f"whole {sets.noun}", "Use finer clusters, or none.")
    if effects is not None and effects.groupings is not None:
        remedy = "Put an effect with more groups first or, to draw rows, write the effects as C() terms."
        return _Drawn(_whole(effects.groupings.codes[:, 0]), "group", f"whole groups of {effects.names[0]}", remedy)
    return _Drawn(Units(design.about_means.nobs), "row", "rows", "")


def _whole(labels: Labels) -> Units:
    found, codes = np.unique(labels, return_inverse=True)
    return Units(len(found), codes)


def _blocks(periods: RowSets, lag_weights: Array | None) -> _Drawn:
    """As long as a HAC covariance reaches, or else the cube root of the number of periods. A block spans no more
    periods for having a gap in it.
    """
    found, codes = np.unique(periods.groups.codes, return_inverse=True)
    block = round(len(found) ** (1 / 3)) if lag_weights is None else len(lag_weights)
    places = np.cumsum(np.minimum(np.diff(found, prepend=found[0]), block))
    units = Units(int(places[-1]) + 1, places[codes], block)
    if block == 1:
        return _Drawn(units, periods.word, periods.noun, "")
    remedy = "" if lag_weights is None else "Use a smaller maxlags."
    return _Drawn(units, periods.word, f"blocks of {block:,} consecutive {periods.noun}", remedy)
