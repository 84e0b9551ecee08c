"""Variance inflation, for single columns and for terms of several."""

import itertools

import numpy as np

from mcdiag.core.linalg import Array, Indices, log_volume, squared_lengths, triangle
from mcdiag.core.solve.rank import Solution

MODERATE = 5.0
SEVERE = 10.0


def spans(starts: Indices) -> list[slice]:
    """Each term's columns, from the offsets at which terms start and the last one ends."""
    return [slice(start, stop) for start, stop in itertools.pairwise(starts.tolist())]


def owners(starts: Indices) -> Indices:
    """The term that each column belongs to."""
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


class TermInflation:
    """GVIF^(1/df) for each term, in any model made of some of these unit columns.

    Fox and Monette's det R11 det R22 / det R equals det R11 det (R^-1)11, which for one
    column is (R^-1)jj.
    """

    def __init__(self, unit: Array, starts: Indices) -> None:
        self._unit = unit
        self._starts = starts
        self._wide = np.flatnonzero(np.diff(starts) > 1).tolist()
        self._own_volumes: dict[int, float] = {}

    def of(self, duals: Array, vif: Array) -> Array:
        """Given rows ``duals`` with duals duals' = R^-1, whose diagonal is ``vif``; 0 for a term left out."""
        adjusted = vif[self._starts[:-1]]
        for term in self._wide:
            columns = slice(self._starts[term], self._starts[term + 1])
            if vif[columns].all():
                if term not in self._own_volumes:
                    self._own_volumes[term] = log_volume(self._unit[:, columns])
                adjusted[term] = np.exp((self._own_volumes[term] + log_volume(duals[columns].T)) / len(vif[columns]))
        return np.where(adjusted > 0, np.maximum(adjusted, 1.0), 0.0)

    def worst(self, duals: Array, vif: Array) -> Array:
        """The largest VIF of any contrast in each term: 1 / (1 - r^2), for its top canonical correlation with the rest.

        That is the largest eigenvalue of R11 (R^-1)11, where GVIF^(1/df) is their geometric mean.
        """
        worst = vif[self._starts[:-1]]
        for term in self._wide:
            columns = slice(self._starts[term], self._starts[term + 1])
            if vif[columns].all():
                root = triangle(self._unit[:, columns]) @ duals[columns]
                worst[term] = np.linalg.eigvalsh(root @ root.T)[-1]
        return np.where(worst > 0, np.maximum(worst, 1.0), 0.0)


def adjusted_inflation(unit: Array, duals: Array, starts: Indices) -> Array:
    """GVIF^(1/df) for each term of one model."""
    return TermInflation(unit, starts).of(duals, squared_lengths(duals.T))


def inflation(solution: Solution, starts: Indices) -> Array:
    """GVIF^(1/df) for each term: inf in an exact dependence, which leaves the others as they are."""
    adjusted = adjusted_inflation(solution.moments.unit, solution.directions, starts)
    adjusted[owners(starts)[solution.involved]] = np.inf
    return adjusted


def worst_inflation(solution: Solution, starts: Indices) -> Array:
    """The same in each term's worst direction."""
    duals = solution.directions
    worst = TermInflation(solution.moments.unit, starts).worst(duals, squared_lengths(duals.T))
    worst[owners(starts)[solution.involved]] = np.inf
    return worst
