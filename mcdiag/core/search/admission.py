"""Taking terms in an order of preference, and admitting each if a threshold still holds."""

import math
from collections.abc import Iterator
from typing import Protocol

import numpy as np

from mcdiag.core.collinearity.inflation import adjusted_inflation
from mcdiag.core.linalg import Array, Indices, Mask
from mcdiag.core.moments.moments import Moments
from mcdiag.core.search.hierarchy import Hierarchy, toggled
from mcdiag.core.search.stepwise import Step
from mcdiag.core.solve.rank import GramSchmidt


class Gate(Protocol):
    """The terms admitted so far, starting with those that are required."""

    def trial(self, terms: Indices) -> float:
        """The largest value of the criterion if these terms joined them."""

    def admit(self) -> None:
        """Let in the terms of the last trial."""


def by_preference(gate: Gate, hierarchy: Hierarchy, order: Indices, threshold: float) -> Iterator[Step]:
    """A term comes in together with those that it builds on, or not at all."""
    active = hierarchy.required
    for term in order.tolist():
        if active[term]:
            continue
        with_term = hierarchy.closure(toggled(active, term))
        newcomers = np.flatnonzero(with_term & ~active)
        value = gate.trial(newcomers)
        if value <= threshold and math.isfinite(value):
            gate.admit()
            active = with_term
            yield from (Step(newcomer, True, value) for newcomer in newcomers.tolist())
        else:
            yield Step(term, False, value)


class CorrelationGate:
    """Its criterion is the largest correlation of a newcomer with another term; NaN for a constant."""

    def __init__(self, correlations: Array, required: Mask) -> None:
        self._correlations = correlations
        self._admitted = required
        self._tried = required

    def trial(self, terms: Indices) -> float:
        self._tried = toggled(self._admitted, terms)
        rows = self._correlations[terms] * self._tried
        own = np.arange(len(terms)), terms
        if not rows[own].all():
            return math.nan
        rows[own] = 0.0
        return float(rows.max())

    def admit(self) -> None:
        self._admitted = self._tried


class InflationGate:
    """Its criterion is the largest adjusted VIF, other than of required terms that start above the threshold."""

    def __init__(self, moments: Moments, starts: Indices, required: Mask, threshold: float) -> None:
        self._basis = GramSchmidt(moments)
        self._term_starts = starts
        self._starts = [0]
        for term in np.flatnonzero(required):
            rank = self._starts[-1]
            for column in range(starts[term], starts[term + 1]):
                rank += self._basis.place(column, rank)
            if rank > self._starts[-1]:
                self._starts.append(rank)
        self._tried = self._starts
        self._exempt = np.flatnonzero(self._inflation() > threshold)

    def trial(self, terms: Indices) -> float:
        self._tried, rank = self._starts.copy(), self._starts[-1]
        for term in terms:
            for column in range(self._term_starts[term], self._term_starts[term + 1]):
                if not self._basis.place(column, rank):
                    return math.inf
                rank += 1
            self._tried.append(rank)
        vif = self._inflation()
        vif[self._exempt] = 0.0
        return float(vif.max())

    def admit(self) -> None:
        self._starts = self._tried

    def _inflation(self) -> Array:
        rank = self._tried[-1]
        duals = self._basis.inverse[:rank, :rank]
        return adjusted_inflation(self._basis.columns[:rank].T, duals, np.array(self._tried))
