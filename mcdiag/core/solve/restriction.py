"""Least squares subject to R b = q, by substitution.

Each restriction is solved for one coefficient, which leaves b = b0 + N g with g free. Then g is the ordinary
fit of y - X b0 on the columns X N, whose moments follow from those of [X, y]. X itself may be singular.
"""

from dataclasses import dataclass, replace

import numpy as np

from mcdiag.core.linalg import TINY, Array, Indices, weighted_sums
from mcdiag.core.moments.moments import ARITHMETIC_ROUNDING, Moments
from mcdiag.core.rows import Mixing
from mcdiag.core.solve.rank import Solution

CANCELLED = 1e-12  # a sum this small beside its terms is 0
NO_MOVE = 1e-9  # the same, where the terms have the weights of an exact relation, which were estimated


@dataclass(frozen=True, eq=False)
class Restriction:
    """Independent ``constraints`` R with their ``targets`` q, each solved for its param in ``pivots``.

    That param has weight 1 in its own row, and 0 in the others. Any intercept is the first param.
    """

    constraints: Array
    targets: Array
    pivots: Indices
    first_slope: int

    @property
    def free(self) -> Indices:
        return np.delete(np.arange(self.constraints.shape[1]), self.pivots)

    @property
    def keeps_intercept(self) -> bool:
        """Whether there is an intercept, and no restriction involves it."""
        return bool(self.first_slope) and 0 not in self.pivots

    @property
    def offset(self) -> Array:
        """b0."""
        offset = np.zeros(self.constraints.shape[1])
        offset[self.pivots] = self.targets
        return offset

    def spread(self, per_free: Array) -> Array:
        """N times a vector, or a matrix, that has a row for each free param."""
        per_param = np.zeros((self.constraints.shape[1], *per_free.shape[1:]))
        per_param[self.free] = per_free
        per_param[self.pivots] -= weighted_sums(self.constraints[:, self.free], per_free)
        return per_param

    def on_free(self, constraints: Array, targets: Array) -> tuple[Array, Array]:
        """Another hypothesis about b, as one about g."""
        own = np.column_stack([self.constraints, self.targets])
        rest = _less(np.column_stack([constraints, targets]), constraints[:, self.pivots], own)
        return rest[:, self.free], rest[:, -1]

    def mixing(self) -> Mixing:
        """From [X, y] to [X N, y - X b0], without the intercept's column."""
        first, count = self.first_slope, self.constraints.shape[1]
        slopes = self.spread(np.eye(len(self.free)))[:, int(self.keeps_intercept) :]
        weights = np.block([[slopes, -self.offset[:, None]], [np.zeros((1, slopes.shape[1])), np.ones((1, 1))]])
        return Mixing(np.arange(count - first + 1), weights[first:], weights[0] if first else 0.0)


def restriction_of(constraints: Array, targets: Array, moments: Moments) -> Restriction | None:
    """Gauss-Jordan elimination, which drops the restrictions that others imply. None if they contradict each other.

    Each is solved for the intercept if it has one, and otherwise for the param with most weight once the columns
    are scaled, so that the units do not matter.
    """
    first, rows = moments.first_slope, np.column_stack([constraints, targets]).astype(float)
    sizes = np.maximum(np.append(np.zeros(first), moments.lengths[:-1]), TINY)
    pivots: dict[int, int] = {}
    for i in range(len(rows)):
        if not len(involved := np.flatnonzero(rows[i, :-1])[::-1]):
            if rows[i, -1]:
                return None
            continue
        weights = np.log(np.abs(rows[i, involved])) - np.log(sizes[involved])
        pivots[i] = pivot = 0 if first and rows[i, 0] else int(involved[weights.argmax()])
        solved = rows[i] / rows[i, pivot]
        rows = _less(rows, rows[:, [pivot]], solved[None])
        rows[i] = solved
    kept = rows[list(pivots)]
    return Restriction(kept[:, :-1], kept[:, -1], np.array(list(pivots.values()), dtype=np.intp), first)


def free_moments(mixing: Mixing, about_means: Moments) -> Moments:
    """The new columns', about their means. Each carries the rounding of its parts, and may be nothing else."""
    assert mixing.combinations is not None
    moments = mixing.moments(about_means)
    parts = about_means.rounding * about_means.raw_lengths + ARITHMETIC_ROUNDING * about_means.lengths
    noise = parts @ np.abs(mixing.combinations)
    return replace(moments, stored_rounding=noise / np.maximum(moments.raw_lengths, np.maximum(noise, TINY)))


def open_directions(restriction: Restriction, free: Solution) -> Array:
    """A column of changes in b for each exact relation among the free columns. None of them changes X b."""
    first = free.moments.first_slope
    per_free = np.zeros((len(restriction.free), len(free.relations)))
    for direction, relation in zip(per_free.T, free.relations, strict=True):
        slopes, constant = relation.in_original_units(free.moments)
        direction[relation.columns + first] = np.append(-slopes, 1.0)
        direction[:first] = -constant
    basis = restriction.spread(np.eye(len(per_free)))
    directions = basis @ per_free
    return np.where(np.abs(directions) > NO_MOVE * (np.abs(basis) @ np.abs(per_free)), directions, 0.0)


def _less(rows: Array, weights: Array, others: Array) -> Array:
    """rows - weights others, with exact zeros where the terms cancel."""
    rest = rows - weights @ others
    return np.where(np.abs(rest) > CANCELLED * (np.abs(rows) + np.abs(weights) @ np.abs(others)), rest, 0.0)
