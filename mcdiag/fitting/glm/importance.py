"""The share of a GLM's deviance that each set of terms explains. No sweep serves, so each set is fitted."""

import math
from collections.abc import Iterator

import numpy as np

from mcdiag.core.blocks import stack_blocks
from mcdiag.core.glm.absorbed_scoring import AbsorbedScoring
from mcdiag.core.glm.scoring import NotConvergedError, Point, Scoring
from mcdiag.core.importance.orders import Orders, Sets
from mcdiag.core.linalg import Array, Indices, lengths, ratio
from mcdiag.core.solve.rank import solve
from mcdiag.design.sources.absorbed import group_codes
from mcdiag.diagnostics.importance.players import Players
from mcdiag.diagnostics.importance.shares import Measure, baseline_moments
from mcdiag.errors import DataError
from mcdiag.fitting.glm.maximum import Maximum
from mcdiag.fitting.glm.refits import Submodels
from mcdiag.progress import track
from mcdiag.wording import listing

DEVIANCE_ERROR = 1e-10  # a decrement is the deviance still to be gained, and no coefficient is needed
_AT_ONCE = 100  # fits
_NEIGHBOURING = 2  # the most terms in which a model may differ from the last, and still start from its fit


class DevianceExplained:
    """The game of 1 - deviance / null deviance. Every model has the offset, and any constant or effects."""

    def __init__(self, fit: Maximum, players: Players) -> None:
        self._x = fit.design.rows("importance() of a GLM").predictors
        self._moments, self._likelihood = baseline_moments(fit.design), fit.likelihood
        self._players = players
        self._codes = None if fit.design.effects is None else group_codes(fit.design.source)
        self._last: tuple[set[int], Point | None] = (set(), None)
        self._deviances = {frozenset(range(len(players.names))): fit.misfit}
        self._null = self._deviance(np.arange(0))
        self._near = fit.point("importance()")
        is_usual = fit.converged and self._codes is None
        self._submodels = Submodels(self._x, self._moments, self._likelihood) if is_usual else None
        if not math.isfinite(self._null):
            raise DataError("With this link there is no model of no terms to start from. Add an intercept.")
        if self._null <= DEVIANCE_ERROR * self._likelihood.weights.mean() * (self._likelihood.response**2).mean():
            raise DataError("The model with no terms already fits every row, so there is nothing to share out.")

    def gains(self, order: Indices) -> Array:
        return np.diff(self._values([order[:count] for count in range(len(order) + 1)]))

    def last_gain(self, others: Indices, player: int) -> float:
        return float(np.diff(self._values([others, np.append(others, player)]))[0])

    def values(self, orders: Orders) -> Iterator[tuple[Sets, Array]]:
        sets = orders.allowed_sets(orders.one_order)[0]
        batches = np.array_split(sets, max(len(sets) // _AT_ONCE, 1))
        for batch in track(batches, "batches of fits", len(batches)):
            yield batch, self._values([np.flatnonzero(one & orders.bits) for one in batch])

    def _values(self, sets: list[Indices]) -> Array:
        new = [players for players in sets if frozenset(players.tolist()) not in self._deviances]
        if self._submodels is not None and new:
            found = self._submodels.fitted([self._columns(players) for players in new], self._near).deviance
            for i in np.flatnonzero(np.isfinite(found)):
                self._deviances[frozenset(new[i].tolist())] = float(found[i])
        return np.array([1 - self._deviance(players) / self._null for players in sets])

    def _columns(self, players: Indices) -> Indices:
        return np.sort(np.concatenate([np.arange(0), *(self._players.columns[player] for player in players)]))

    def _deviance(self, players: Indices) -> float:
        if (key := frozenset(players.tolist())) not in self._deviances:
            try:
                self._deviances[key] = self._fitted(players)
            except NotConvergedError as error:
                terms = listing(self._players.names[player] for player in sorted(key)) or "no terms"
                raise DataError(f"importance() needs the smaller model with {terms}. {error}") from None
        return self._deviances[key]

    def _fitted(self, players: Indices) -> float:
        columns = self._columns(players)
        basis, x = solve(self._moments.take(columns)), self._x
        if not basis.rank and not self._moments.centred and self._codes is None:
            return float(self._likelihood.at(np.zeros(len(x))).deviance.sum())
        scores = stack_blocks(lambda part: basis.scores(x[part, columns]), len(x), len(columns))
        these, (others, last) = set(players.tolist()), self._last
        neighbour = last if len(these ^ others) <= _NEIGHBOURING else None
        scoring: Scoring | AbsorbedScoring = Scoring(scores, self._likelihood, DEVIANCE_ERROR)
        if self._codes is not None:
            scoring = AbsorbedScoring(scores, np.eye(basis.rank), self._codes, self._likelihood, DEVIANCE_ERROR)
        point = scoring.maximum_near(neighbour, np.zeros(scores.shape[1]))
        self._last = these, None if self._likelihood.at_the_edge(point.eta).any() else point
        return point.deviance


def deviance_measure(fit: Maximum, players: Players) -> Measure:
    game, moments = DevianceExplained(fit, players), baseline_moments(fit.design)
    linear = moments.root[:, :-1] @ fit.slopes
    structure = ratio(linear @ moments.unit[:, :-1], lengths(linear[:, None]))
    notes = ["The deviance explained is 1 - deviance / null deviance, which is a GLM's counterpart of R-squared."]
    if fit.design.effects is not None:
        notes.append("The null model has the fixed effects, so the shares are of the deviance that those leave.")
    if not fit.design.has_constant:
        notes.append("The model has no constant, so the null model has none, and correlations are measured about 0.")
    if not fit.converged:
        structure = np.full_like(structure, np.nan)
        notes.append("Separation makes the linear predictor infinite, so there is no structure. The shares still hold.")
    fitted = "the linear predictor"
    return Measure("deviance explained", game, structure, fitted, most_exact=12, default_orders=200, notes=notes)
