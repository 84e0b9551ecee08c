"""The directions in which collinear predictors do move.

Dependencies C x = const leave the directions l with C l = 0. Solving them for some columns, the pivots,
gives one short direction for each other column. Different pivots give different ones, and the best of all
those are kept, so long as each is new. A near dependency leaves some slack, which is spent on simpler weights.
"""

import itertools
import math
from collections.abc import Callable, Iterator

import numpy as np
from scipy import linalg
from scipy.sparse import csgraph

from mcdiag.core.linalg import Array, Indices, Mask, lengths

MOST_CANDIDATES = 2000  # directions, for one set of linked dependencies
WORST_PIVOTS = 1e4  # a condition number; past it the directions are huge
ROUNDING = 1e-9  # of the largest entry
NEW = 1e-3  # how much of a direction of length 1 must lie outside the span of those already taken
NEARLY_AS_PRECISE = 1.1  # times the cost, for a simpler direction: about 5% on a standard error
MOST_DIGITS = 7  # in a rounded weight
MOST_TO_SHORTEN = 6  # a direction with more columns is hard to read with or without one of them


def free_directions(relations: Array, cost: Callable[[Array], Array]) -> Array:
    """A basis of the l with ``relations @ l = 0``, over the columns that the relations involve.

    The columns are of length 1. The shortest directions are kept, and of those the ones of least ``cost``.
    """
    relations = _distinct(relations)
    involved = relations != 0
    labels = csgraph.connected_components(involved.astype(float) @ involved.T, directed=False)[1]
    found = [np.zeros((0, relations.shape[1]))]
    for label in np.unique(labels):
        columns = np.flatnonzero(involved[labels == label].any(axis=0))
        linked = relations[labels == label][:, columns]
        if len(columns) > len(linked):
            local = np.vstack([_solved_for(linked, pivots) for pivots in _pivotings(linked)])
            candidates = np.zeros((len(local), relations.shape[1]))
            candidates[:, columns] = local
            order = np.lexsort((cost(candidates), np.count_nonzero(candidates, axis=1)))
            found.append(candidates[order[_independent(local[order], len(columns) - len(linked))]])
    directions = np.vstack(found)
    return directions[np.argsort(cost(directions), kind="stable")]


def shortened(directions: Array, cost: Callable[[Array], Array], limits: Array, is_free: Mask) -> Array:
    """Without the free columns that each can spare while its cost stays within its limit. Two always stay."""
    short, counts = directions.copy(), np.count_nonzero(directions, axis=1)
    for row in np.flatnonzero((counts > 2) & (counts <= MOST_TO_SHORTEN)):
        columns = np.flatnonzero((short[row] != 0) & is_free)
        for column in columns[np.argsort(np.abs(short[row, columns]), kind="stable")]:
            tried = short[row].copy()
            tried[column] = 0.0
            if np.count_nonzero(tried) >= 2 and cost(tried[None])[0] <= limits[row]:
                short[row] = tried
    return short if _are_independent(short) else directions


def rounded(weights: Array, scales: Array, cost: Callable[[Array], Array], limits: Array, is_free: Mask) -> Array:
    """Each row's free weights to the fewest digits that keep the cost of ``weights / scales`` within its limit."""
    simple, pending = weights.copy(), np.arange(len(weights))
    for digits in range(1, MOST_DIGITS + 1):
        tried = weights[pending]
        cells = (tried != 0) & is_free
        tried[cells] = [float(f"{weight:.{digits}g}") for weight in tried[cells].tolist()]
        is_precise = cost(tried / scales) <= limits[pending]
        simple[pending[is_precise]] = tried[is_precise]
        if not len(pending := pending[~is_precise]):
            break
    return simple if _are_independent(simple / scales) else weights


def _are_independent(directions: Array) -> bool:
    if len(directions) < 2:
        return True
    return bool(linalg.svdvals(directions / lengths(directions.T)[:, None])[-1] > ROUNDING)


def _distinct(relations: Array) -> Array:
    """Those that the others do not imply, each with a largest entry of 1."""
    relations = relations[relations.any(axis=1)]
    if not len(relations):
        return relations
    relations = relations / np.abs(relations).max(axis=1, keepdims=True)
    upper, order = linalg.qr(relations.T, mode="r", pivoting=True)
    return np.asarray(relations[np.sort(order[: np.count_nonzero(np.abs(np.diag(upper)) > ROUNDING)])])


def _pivotings(relations: Array) -> Iterator[Indices]:
    count, width = relations.shape
    yield linalg.qr(relations, mode="r", pivoting=True)[1][:count]
    if math.comb(width, count) * width <= MOST_CANDIDATES:
        for pivots in map(np.array, itertools.combinations(range(width), count)):
            if linalg.svdvals(relations[:, pivots])[-1] * WORST_PIVOTS > np.abs(relations).max():
                yield pivots


def _solved_for(relations: Array, pivots: Indices) -> Array:
    """Each other column moves by 1, and the pivots follow."""
    free = np.setdiff1d(np.arange(relations.shape[1]), pivots)
    directions = np.eye(relations.shape[1])[free]
    directions[:, pivots] = -np.linalg.solve(relations[:, pivots], relations[:, free]).T
    directions[np.abs(directions) < ROUNDING * np.abs(directions).max(axis=1, keepdims=True)] = 0.0
    return directions


def _independent(directions: Array, count: int) -> list[int]:
    """The first ``count`` rows of which each adds something to those before it."""
    if len(directions) == count:
        return list(range(count))
    left, taken = directions / lengths(directions.T)[:, None], list[int]()
    while len(taken) < count:
        sizes = lengths(left.T)
        taken.append(int(np.argmax(sizes >= min(NEW, sizes.max()))))
        axis = left[taken[-1]] / sizes[taken[-1]]
        left = left - np.outer(left @ axis, axis)
    return taken
