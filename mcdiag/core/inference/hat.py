"""The hat matrix, by its root: orthonormal columns Q that span the weighted design.

A fit that keeps shares f of its directions has the hat matrix Q f Q'. So what is defined for least squares on Q runs
on Q sqrt(f) for a shrunken fit.
"""

from collections.abc import Sequence

import numpy as np

from mcdiag.core.blocks import BLOCK_CELLS, map_parts, stack_blocks
from mcdiag.core.linalg import Array, Indices, squared_lengths
from mcdiag.core.moments.absorption import Groupings
from mcdiag.core.rows import Rows
from mcdiag.core.solve.estimate import Basis, Estimate

LEVERAGE_ROUNDING = 1e-10  # a leverage this close to 1 is 1


def orthonormal_rows(basis: Basis, rows: Rows, part: slice | Indices = slice(None)) -> Array:
    """Rows of Q, whose orthonormal columns span the weighted design."""
    scores = basis.scores(rows.predictors[part])
    return scores if rows.weights is None else scores * rows.root_weights(part)[:, None]


def one_minus_leverage(q: Array, absorbed: Array | float) -> Array:
    """1 - h for rows of Q; NaN for a row without which the design would lose rank."""
    rest = 1 - absorbed - squared_lengths(q.T)
    return np.where(rest > LEVERAGE_ROUNDING, rest, np.nan)


class Hat:
    """Q sqrt(f) for the directions that a fit keeps, and its weighted residuals over the length of the response."""

    def __init__(self, estimate: Estimate, data: Rows, effects: Groupings | None) -> None:
        self.estimate, self.data, self.effects = estimate, data, effects
        shares = estimate.coordinate_shares
        self._kept = np.flatnonzero(shares > 0)
        self._roots, self.width = np.sqrt(shares[self._kept]), len(self._kept)
        self._keeps_all = bool((shares == 1).all())
        self.residuals = estimate.residuals(data.matrix) * data.root_weights() / estimate.moments.lengths[-1]

    def rows(self, part: slice | Indices = slice(None)) -> Array:
        return self._shrunken(orthonormal_rows(self.estimate.basis, self.data, part))

    def unshrunken_rows(self, part: slice | None = None) -> Array:
        if part is None:
            return stack_blocks(self.unshrunken_rows, *self.data.matrix.shape)
        q = orthonormal_rows(self.estimate.basis, self.data, part)
        return q if self._keeps_all else q[:, self._kept]

    @property
    def is_shrunken(self) -> bool:
        return bool((self._roots < 1).any())

    @property
    def is_saturated(self) -> bool:
        """Whether its directions span all the rows. Then only shrinkage gives an answer, and none is singled out."""
        return self.width >= self.estimate.moments.nobs

    def nested_df(self, clusterings: Sequence[Indices]) -> int:
        """What the fixed effects take, beyond a constant and the levels of those that span clusters."""
        absorbed = self.estimate.moments.absorbed_df
        if not absorbed or not clusterings:
            return 0
        if self.effects is None:
            return absorbed - 1
        return absorbed - 1 - sum(self.effects.sizes[k] - 1 for k in self.effects.spanning(clusterings))

    def sums(self, codes: Indices) -> Array:
        """Each group's sum of rows times residuals. Adding first spares a product for every row."""
        moments, weighted = self.estimate.moments, self.residuals * self.data.root_weights()
        x = self.data.predictors

        def total(j: int) -> Array:
            return np.bincount(codes, weighted * (x[:, j] - moments.means[j])).astype(float, copy=False)

        columns = list(range(moments.width))
        totals = map_parts(total, columns) if x.size > BLOCK_CELLS else list(map(total, columns))
        level = np.bincount(codes, weighted) / np.sqrt(moments.weight)
        slopes = np.reshape(totals, (moments.width, len(level))).T @ self.estimate.basis.per_unit
        return self._shrunken(np.column_stack([level, slopes]) if moments.centred else slopes)

    @property
    def from_basis(self) -> Array:
        """What turns a combination of the fit's coordinates into one of these columns."""
        return np.eye(len(self.estimate.coordinates))[:, self._kept] / self._roots

    def meat_in_basis(self, meat: Array) -> Array:
        count = len(self.estimate.coordinates)
        full = np.zeros((count, count))
        full[np.ix_(self._kept, self._kept)] = meat / self._roots / self._roots[:, None]
        return full

    def directions_in_basis(self, directions: Array) -> Array:
        full = np.zeros((len(directions), len(self.estimate.coordinates)))
        full[:, self._kept] = directions
        return full

    def _shrunken(self, q: Array) -> Array:
        return q if self._keeps_all else q[:, self._kept] * self._roots
