"""Moving columns in and out of a regression at the cost of one outer product.

This is the sweep operator in square-root form, so it loses the condition number and not its
square. Each column in the model has a dual vector, orthogonal to the model's other columns
and with product 1 on its own. Then the coefficients are ``duals @ y``, and R^-1 is
``duals @ duals.T``.
"""

import copy
from typing import Self

import numpy as np

from mcdiag.core.linalg import Array, Indices, Mask, add_outer, invert_triangle, squared_lengths, triangle
from mcdiag.core.moments.moments import Moments
from mcdiag.core.solve.rank import solve

HEAVY_CANCELLATION = 0.25  # a VIF that subtraction has brought down to this share is measured again
FEW_INSIDE = 0.3  # a share of the columns, below which it is quicker to gather their duals


class Sweep:
    """The regression of the unit response on the independent ones among ``columns``.

    ``vif`` is diag(R^-1), and 0 for a column that is not inside.
    """

    vif: Array
    _peak_vif: Array  # the most that each has been since it was last measured

    def __init__(self, moments: Moments, columns: Indices, can_add: bool = False) -> None:
        others = np.setdiff1d(np.arange(moments.width), columns)
        self.solution = solve(moments if np.array_equal(columns, np.arange(moments.width)) else moments.take(columns))
        kept, aliased = columns[self.solution.kept], columns[self.solution.aliased]
        order = np.concatenate([kept, aliased, others, [moments.width]])
        self.unit = triangle(moments.unit[:, order])[:, np.argsort(order)]
        self.duals = np.zeros((moments.width, len(self.unit)))
        # The solution has this inverse, but on axes that differ by rounding times the condition number, or in sign.
        self.duals[kept, : len(kept)] = invert_triangle(self.unit[: len(kept), kept])
        self.inside: Mask = np.isin(np.arange(moments.width), kept)
        self._followed = self.unit if can_add else self.unit[:, -1:]
        self.residuals = self._followed.copy()
        self.residuals[: len(kept)] = 0.0
        self._left: Array | None = None
        self._measure_vifs()

    @property
    def rank(self) -> int:
        return int(np.count_nonzero(self.inside))

    @property
    def unexplained(self) -> float:
        return float(self.residuals[:, -1] @ self.residuals[:, -1])

    @property
    def left(self) -> Array:
        """The unexplained share of each column, in a sweep that can add."""
        if self._left is None:
            self._left = squared_lengths(self.residuals)
        return self._left

    @property
    def std_params(self) -> Array:
        """0 for a column that is not inside."""
        return self.duals @ self.unit[:, -1]

    def copy(self) -> Self:
        """One whose moves leave this one as it is."""
        twin = copy.copy(self)
        for name in ("duals", "residuals", "inside", "vif", "_peak_vif"):
            setattr(twin, name, getattr(self, name).copy())
        return twin

    def drop(self, column: int) -> None:
        direction = self.duals[column] / np.linalg.norm(self.duals[column])
        along = self._shear(direction, direction)
        self.duals[column] = 0.0
        add_outer(self.residuals, direction, direction @ self._followed)
        self.inside[column], self._left = False, None
        self.vif = np.where(self.inside, self.vif - along**2, 0.0)
        worn = np.flatnonzero(self.vif < HEAVY_CANCELLATION * self._peak_vif)
        self.vif[worn] = self._peak_vif[worn] = squared_lengths(self.duals[worn].T)

    def add(self, column: int) -> None:
        new = self.residuals[:, column].copy()
        dual = new / (new @ new)
        weights = self._shear(self.unit[:, column], dual)
        self.duals[column], weights[column] = dual, 1.0
        add_outer(self.residuals, -new, dual @ self.residuals)
        self.inside[column], self._left = True, None
        self.vif = self.vif + weights**2 * (dual @ dual)
        self._peak_vif = np.maximum(self._peak_vif, self.vif)

    def exchange(self, column: int, heir: int) -> None:
        """Give a column's place to one that the model reproduces with its help. The fit stays as it was."""
        dual = self.duals[column] / (self.duals[column] @ self.unit[:, heir])
        self._shear(self.unit[:, heir], dual)
        self.duals[column], self.duals[heir] = 0.0, dual
        self.inside[column], self.inside[heir] = False, True
        self._measure_vifs()

    def losses(self, starts: Indices, terms: Indices) -> Array:
        """The rise in the unexplained share if each of ``terms`` alone were dropped."""
        return _explained(self.duals.T, self.vif, self.unit[:, -1], starts, terms)

    def gains(self, starts: Indices, terms: Indices) -> Array:
        """The fall in the unexplained share if each of ``terms`` alone were added."""
        return _explained(self.residuals, self.left, self.residuals[:, -1], starts, terms)

    def _measure_vifs(self) -> None:
        self.vif = squared_lengths(self.duals.T)
        self._peak_vif = self.vif.copy()

    def _shear(self, probe: Array, direction: Array) -> Array:
        """Take from each dual its product with ``probe``, times ``direction``. Returns the products."""
        if self.rank > FEW_INSIDE * len(self.inside):
            products: Array = self.duals @ probe
            add_outer(self.duals, products, -direction)
            return products
        duals, products = self.duals[self.inside], np.zeros(len(self.inside))
        products[self.inside] = duals @ probe
        add_outer(duals, products[self.inside], -direction)
        self.duals[self.inside] = duals
        return products


def _explained(vectors: Array, squares: Array, response: Array, starts: Indices, terms: Indices) -> Array:
    """The squared length of the response's projection on each term's ``vectors``, of squared lengths ``squares``."""
    first = starts[terms]
    explained: Array = ((response @ vectors)[first]) ** 2 / squares[first]
    for i in np.flatnonzero(starts[terms + 1] - first > 1):
        block = vectors[:, first[i] : starts[terms[i] + 1]]
        along = triangle(np.column_stack([block, response]))[: block.shape[1], -1]
        explained[i] = along @ along
    return explained
