"""The rules of a search over terms, and how it runs on least squares."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import linalg

from mcdiag.core.collinearity.association import TermBases
from mcdiag.core.collinearity.inflation import owners
from mcdiag.core.linalg import TIE, Indices, Mask
from mcdiag.core.moments.moments import Moments
from mcdiag.core.search.admission import CorrelationGate, Gate, InflationGate, by_preference
from mcdiag.core.search.criteria import root_mse
from mcdiag.core.search.hierarchy import Hierarchy
from mcdiag.core.search.pairwise import by_correlation
from mcdiag.core.search.stepwise import Levels, Model, Step, by_fit, by_vif, down_to
from mcdiag.core.search.subsets import best_by
from mcdiag.core.search.swept_model import SweptModel
from mcdiag.core.solve.rank import solve
from mcdiag.core.threads import borrowed_threads
from mcdiag.progress import track

SCREENS = ("vif", "correlation")  # the criteria that need no response
FROM_EMPTY = ("forward", "stepwise")  # the directions that start with only the required terms
PRECEDENCE = 1e8  # the length given to a required column, so that pivoting takes it before any other


@dataclass(frozen=True, eq=False)
class Search:
    """The rules of a selection. Each row of ``needs`` is a term and one that must stay while it does.

    Forward by VIF or correlation, the terms in ``prefer`` are tried first, and then the rest.
    """

    criterion: str
    direction: str
    threshold: float
    starts: Indices
    keep: Mask
    needs: Indices
    prefer: tuple[int, ...] = ()
    levels: Levels | None = None

    @cached_property
    def hierarchy(self) -> Hierarchy:
        return Hierarchy(self.keep, self.needs)

    @property
    def is_by_preference(self) -> bool:
        return self.criterion in SCREENS and self.direction == "forward"

    def start(self) -> Mask:
        """The terms in the model before the first move."""
        return self.hierarchy.required.copy() if self.direction in FROM_EMPTY else np.ones_like(self.keep)

    def run(self, moments: Moments) -> tuple[Mask, list[Step]]:
        """Which terms of a least-squares model are chosen, and how."""
        if self.criterion == "correlation" or self.is_by_preference:
            steps = self._screened(moments)
            return self.outcome(steps), self._with_root_mse(steps, moments)
        if self.direction == "exhaustive":
            chosen = best_by(self.criterion, moments, self.starts, self.hierarchy)
            return chosen, list(down_to(self._model(moments), self.hierarchy, chosen))
        model = self._model(moments)
        with borrowed_threads():
            return model.active, list(track(self.moves(model), "steps"))

    def _model(self, moments: Moments) -> SweptModel:
        order = self._order_of_aliasing(moments)
        can_add = self.direction not in ("backward", "exhaustive")
        return SweptModel(moments, self.starts, self.start(), order, self.criterion, can_add)

    def _screened(self, moments: Moments) -> list[Step]:
        """The steps of a search by correlation or in order of preference. Neither fits a response."""
        required = self.hierarchy.required
        if self.criterion == "vif":
            with borrowed_threads():
                return self.admissions(InflationGate(moments, self.starts, required, self.threshold))
        every = np.ones_like(self.keep)
        correlations = TermBases.of(moments, self.starts).correlations(every, every)
        if self.is_by_preference:
            return self.admissions(CorrelationGate(correlations, required))
        return _from_the_start(by_correlation(correlations, self.hierarchy, self.threshold))

    def admissions(self, gate: Gate) -> list[Step]:
        order = np.array(list(dict.fromkeys([*self.prefer, *range(len(self.keep))])))
        return _from_the_start(by_preference(gate, self.hierarchy, order, self.threshold))

    def outcome(self, steps: Iterable[Step]) -> Mask:
        """The terms in the model after some steps."""
        active = self.start()
        for step in steps:
            if step.term is not None:
                active[step.term] = step.added
        return active

    def moves(self, model: Model) -> Iterator[Step]:
        """Take a model of any kind from the start to the chosen terms."""
        if self.criterion == "vif":
            return by_vif(model, self.hierarchy, self.threshold)
        return by_fit(model, self.hierarchy, self.direction, self.levels)

    def _order_of_aliasing(self, moments: Moments) -> Indices:
        """The required terms come first, so that others are aliased.

        With more columns than rows, the first few would reproduce all the rest, however alike those few were.
        Each next column is then the one least explained by those before it; of equals, the first.
        """
        if moments.width <= moments.df or self.direction != "backward":
            return np.argsort(~self.keep, kind="stable")
        terms = owners(self.starts)
        sizes = np.where(self.hierarchy.required[terms], PRECEDENCE, 1.0) * (1 - TIE * np.arange(moments.width))
        pivots = linalg.qr(moments.unit[:, :-1] * sizes, mode="r", pivoting=True)[1]
        leading = terms[pivots[: moments.df]].tolist()
        return np.array(list(dict.fromkeys([*np.flatnonzero(self.keep).tolist(), *leading, *range(len(self.keep))])))

    def _with_root_mse(self, steps: list[Step], moments: Moments) -> list[Step]:
        """The models along a one-way search are nested, so one decomposition fits them all."""
        if moments.constant[-1]:
            return steps
        # Each term's place is the step that adds it or, counting back from the end, the one that drops it.
        places = np.where(self.start(), -len(steps), len(steps))
        for i, step in enumerate(steps):
            if step.term is not None and step.added == (self.direction == "forward"):
                places[step.term] = i if step.added else -i
        column_places = places[owners(self.starts)]
        columns = np.argsort(column_places, kind="stable")
        solution = solve(moments.take(columns))
        unexplained = np.cumsum(np.append(solution.effects, solution.remainder)[::-1] ** 2)[::-1]
        numbers = np.arange(len(steps))
        last_places = numbers if self.direction == "forward" else -numbers - 1
        ranks = np.searchsorted(column_places[columns[solution.kept]], last_places, side="right").tolist()
        pairs = zip(steps, ranks, strict=True)
        return [replace(step, misfit=root_mse(moments, unexplained[rank], rank)) for step, rank in pairs]


def _from_the_start(moves: Iterable[Step]) -> list[Step]:
    return [Step(None, False, math.nan), *track(moves, "steps")]
