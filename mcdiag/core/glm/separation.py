"""Separation: a direction in which the likelihood rises for ever.

Such a direction moves some rows towards their response of 0 or 1, and none away. Only rows that a fit has
taken to the edge can move, so it is in the null space of the others. A linear programme then decides.
"""

from dataclasses import dataclass

import numpy as np

from mcdiag.core.linalg import Array, Indices, Mask, triangle
from mcdiag.core.moments.moments import Moments
from mcdiag.core.solve.rank import solve

NO_MOVE = 1e-9  # of rows, along a direction of length 1 in an orthonormal basis
FEASIBLE = 1e-6  # how far a row of length 1 may move the wrong way, for the solver's rounding
ROWS_PER_ROUND = 1000
MOST_CULPRITS = 8  # a longer list is not read, so it is not worth a linear programme for each term


@dataclass(frozen=True, eq=False)
class Separation:
    """``at_the_edge`` marks the rows of [X, y] that may move."""

    moments: Moments
    matrix: Array
    weights: Array
    at_the_edge: Mask

    def rows_separated(self, columns: Indices, some_will_do: bool = False) -> Mask:
        """The rows that some direction in these columns, with the intercept, fits perfectly."""
        if not self.at_the_edge.any():
            return self.at_the_edge
        return self.rows_moved(solve(self.moments.take(columns)).scores(self.matrix[:, columns]), some_will_do)

    def rows_moved(self, scores: Array, some_will_do: bool = False) -> Mask:
        """The same, for columns that are orthonormal under the weights."""
        moved = np.zeros_like(self.at_the_edge)
        if not scores.shape[1] or not self.at_the_edge.any():
            return moved
        scores = scores * np.sqrt(self.weights[:, None])
        fixed = np.vstack([triangle(scores[~self.at_the_edge]), np.zeros((scores.shape[1],) * 2)])
        _, values, directions = np.linalg.svd(fixed, full_matrices=False)
        towards = np.where(self.matrix[self.at_the_edge, -1] > 0, 1.0, -1.0)
        moves = towards[:, None] * (scores[self.at_the_edge] @ directions[values < NO_MOVE].T)
        sizes = np.linalg.norm(moves, axis=1)
        movable = sizes > NO_MOVE
        moved[np.flatnonzero(self.at_the_edge)[movable]] = _most_moved(
            moves[movable] / sizes[movable, None], some_will_do
        )
        return moved

    def culprits(self, owners: Indices) -> list[tuple[list[int], int]]:
        """Each term that separates alone or, if none does, a set that does; and the rows separated.

        A short set has no term to spare. Terms are left out from the last, in runs that double while they can go.
        """

        def separated(terms: list[int], some_will_do: bool = False) -> int:
            return int(self.rows_separated(np.flatnonzero(np.isin(owners, terms)), some_will_do).sum())

        terms = np.unique(owners).tolist()
        if alone := [([term], count) for term in terms if (count := separated([term]))]:
            return alone
        needed: list[int] = []
        run = 1
        while terms and len(needed) <= MOST_CULPRITS:
            if separated(terms[:-run] + needed, some_will_do=True):
                terms = terms[:-run]
                run *= 2
            elif run > 1:
                run = 1
            else:
                needed.insert(0, terms.pop())
        return [(terms + needed, separated(terms + needed))]


def _most_moved(moves: Array, some_will_do: bool) -> Mask:
    """The rows m that have m'c > 0 for some c that gives m'c >= 0 in all. Sums of such c are such c too."""
    unmoved = np.ones(len(moves), dtype=bool)
    while unmoved.any() and (moved := unmoved & (_best_moves(moves, moves[unmoved].sum(axis=0)) > FEASIBLE)).any():
        unmoved &= ~moved
        if some_will_do:
            break
    return ~unmoved


def _best_moves(moves: Array, gain: Array) -> Array:
    """The moves for the c in a box that gains most. A row joins the constraints only once it is broken."""
    from scipy.optimize import linprog

    held = np.arange(0, len(moves), max(len(moves) // ROWS_PER_ROUND, 1))
    while True:
        along = moves @ linprog(-gain, A_ub=-moves[held], b_ub=np.zeros(len(held)), bounds=(-1, 1)).x
        broken = np.setdiff1d(np.flatnonzero(along < -FEASIBLE), held)
        if not len(broken):
            return np.asarray(along)
        held = np.append(held, broken[np.argsort(along[broken])[:ROWS_PER_ROUND]])
