"""Sweeping a model in which some columns reproduce others.

The sweep holds a basis of the model, and the model's other columns are aliased. When a column of the basis leaves,
the first aliased one that relied on it takes its place, and the fit stays as it was.

Each decision asks how much of a column a basis leaves unexplained. That is nearly always mere rounding, or far more.
Anything between raises ``CloseCallError``, and is for ``core/solve/rank.py`` to decide afresh.
"""

import math

import numpy as np
from scipy import linalg

from mcdiag.core.linalg import Array, Indices, Mask, add_outer, lengths, squared_lengths
from mcdiag.core.moments.moments import Moments
from mcdiag.core.search.sweep import Sweep

CLEAR_OF_ROUNDING = 100.0  # times the most that rounding could leave of a column that others reproduce
NO_PART, CLEAR_PART = 1e-12, 1e-3  # of a column in an exact relation of length 1
DRIFT = 10.0  # a fall in that rounding which makes it worth starting again


class CloseCallError(ArithmeticError):
    """What is left of a column may or may not be rounding. The sweep may have made part of a move."""


def aliased_in_order(null_basis: Array) -> Indices:
    """The columns that those before them reproduce, given an orthonormal basis (across) of their exact relations.

    The last column in any relation is aliased. The relations that do not involve it then decide the rest.
    """
    left, aliased = np.array(null_basis, order="C"), []
    for _ in range(left.shape[1]):
        squares = squared_lengths(left.T)
        aliased.append(last := np.flatnonzero(squares > NO_PART**2)[-1])
        if squares[last] < CLEAR_PART**2:
            raise CloseCallError
        left, direction = left[:last], left[last] / math.sqrt(squares[last])
        add_outer(left, left @ direction, -direction)
    return np.array(aliased, dtype=np.intp)


class AliasingSweep(Sweep):
    """``aliased`` lists the columns of the model that are not inside, the first to take a place first."""

    def __init__(self, moments: Moments, columns: Indices, can_add: bool) -> None:
        super().__init__(moments, columns, can_add)
        self.aliased: Indices = columns[self.solution.aliased]
        self._noise, self._clear = moments.noise[:-1], 0.0
        self.allow_for_rounding()

    def allow_for_rounding(self) -> None:
        """Call this when the basis has gained a column. The errors of an ill-conditioned basis outlast it."""
        self._clear = max(self._clear, CLEAR_OF_ROUNDING * self._most_rounding)

    @property
    def has_drifted(self) -> bool:
        """Whether a new sweep of this model would be far more precise."""
        return self._clear > DRIFT * CLEAR_OF_ROUNDING * self._most_rounding

    @property
    def _most_rounding(self) -> float:
        """That could be left of a column that the basis reproduces."""
        return float(self._noise.max(initial=0.0)) + math.sqrt(self.vif @ self._noise**2)

    def enter(self, columns: Indices) -> None:
        for column in columns[:, None]:
            if self._beyond_rounding(lengths(self.residuals[:, column]), column)[0]:
                self.add(column[0])
                self.allow_for_rounding()
            else:
                self.aliased = np.append(self.aliased, column)

    def leave(self, columns: Indices) -> None:
        self.aliased = self._aliased_besides(columns)
        for column in columns[self.inside[columns]]:
            heirs = np.flatnonzero(self._beyond_rounding(self._left_without(np.array([column]))[0], self.aliased))
            if len(heirs):
                self.exchange(column, self.aliased[heirs[0]])
                self.aliased = np.delete(self.aliased, heirs[0])
                self.allow_for_rounding()
            else:
                self.drop(column)

    def involved(self, among: Indices, is_fresh: bool) -> Mask:
        """The aliased columns, and those ``among`` some that they rely on. Before any move, no call is too close."""
        involved = np.zeros_like(self.inside)
        if len(self.aliased):
            basis = among[self.inside[among]]
            left = self._left_without(basis)
            relies = left > self._rounding(self.aliased) if is_fresh else self._beyond_rounding(left, self.aliased)
            involved[basis] = relies.any(axis=1)
            involved[self.aliased] = True
        return involved

    def novelty(self, columns: Indices) -> tuple[Mask, Mask]:
        """Which of these columns would each clearly raise the rank, and which need a closer look."""
        left = np.sqrt(self.left[columns])
        new = left > self._clear
        return new, ~new & (left > self._noise[columns])

    def gain(self, columns: Indices) -> tuple[float, int]:
        """The fall in the unexplained share, and the rise in rank, if these columns entered together."""
        basis = self._span(self.residuals[:, columns], columns)
        along = self.residuals[:, -1] @ basis
        return float(along @ along), basis.shape[1]

    def loss(self, columns: Indices) -> tuple[float, int]:
        """The rise in the unexplained share, and the fall in rank, if these columns left together."""
        own, heirs = columns[self.inside[columns]], self._aliased_besides(columns)
        if not len(own):
            return 0.0, 0
        vacated = np.linalg.qr(self.duals[own].T)[0].T
        refilled, response = self._span(vacated @ self.unit[:, heirs], heirs), vacated @ self.unit[:, -1]
        lost = response - refilled @ (response @ refilled)
        return float(lost @ lost), len(own) - refilled.shape[1]

    def _aliased_besides(self, columns: Indices) -> Indices:
        staying = np.ones_like(self.inside)
        staying[columns] = False
        return np.asarray(self.aliased[staying[self.aliased]])

    def _left_without(self, basis: Indices) -> Array:
        """What would be left of each aliased column (across) without each of these columns of the basis (down)."""
        return np.asarray(np.abs(self.duals[basis] @ self.unit[:, self.aliased]) / np.sqrt(self.vif[basis, None]))

    def _span(self, left: Array, columns: Indices) -> Array:
        """An orthonormal basis of what is left of some columns, apart from rounding."""
        if not len(columns):
            return left
        basis, upper, pivots = linalg.qr(left, mode="economic", pivoting=True, check_finite=False)
        rank = int((np.abs(np.diag(upper)) > self._clear).sum())
        self._beyond_rounding(lengths(upper[rank:, rank:]), columns[pivots[rank:]])
        return np.asarray(basis[:, :rank])

    def _beyond_rounding(self, left: Array, columns: Indices) -> Mask:
        """``left`` has lengths of parts of ``columns``, along its last axis."""
        beyond = left > self._clear
        small = np.atleast_2d(np.where(beyond, 0.0, left)).max(axis=0, initial=0.0)
        unsettled = small > self._noise[columns]
        if unsettled.any() and (small[unsettled] > self._rounding(columns[unsettled])).any():
            raise CloseCallError
        return beyond

    def _rounding(self, columns: Indices) -> Array:
        """In each column's relation to the basis."""
        weights = self.duals[self.inside] @ self.unit[:, columns]
        return np.asarray(np.hypot(self._noise[columns], lengths(weights * self._noise[self.inside, None])))
