"""Variance inflation, for single columns and for terms of several."""

import itertools

import numpy as np

from mcdiag.core.linalg import Array, Indices, log_volume, squared_lengths
from mcdiag.core.rank import Solution

MODERATE = 5.0
SEVERE = 10.0


def spans(starts: Indices) -> list[slice]:
    """Each term's columns, from the offsets at which terms start and the last one ends."""
    return [slice(start, stop) for start, stop in itertools.pairwise(starts.tolist())]


def owners(starts: Indices) -> Indices:
    """The term that each column belongs to."""
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


def adjusted_inflation(unit: Array, duals: Array, starts: Indices) -> Array:
    """GVIF^(1/df) for each term, given rows ``duals`` with duals duals' = R^-1; 0 for a term left out.

    Fox and Monette's det R11 det R22 / det R equals det R11 det (R^-1)11, which for one
    column is (R^-1)jj.
    """
    adjusted = squared_lengths(duals.T)[starts[:-1]]
    for term in np.flatnonzero(np.diff(starts) > 1):
        columns = slice(starts[term], starts[term + 1])
        block = duals[columns]
        if block.any(axis=1).all():
            adjusted[term] = np.exp((log_volume(unit[:, columns]) + log_volume(block.T)) / len(block))
    return np.where(adjusted > 0, np.maximum(adjusted, 1.0), 0.0)


def inflation(solution: Solution, starts: Indices) -> Array:
    """GVIF^(1/df) for each term: inf in an exact dependence, which leaves the others as they are."""
    adjusted = adjusted_inflation(solution.moments.unit, solution.directions, starts)
    adjusted[owners(starts)[solution.involved]] = np.inf
    return adjusted
