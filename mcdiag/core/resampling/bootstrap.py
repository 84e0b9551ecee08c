"""Drawing units with replacement, and least squares for many draws at once.

A draw gives each row a count c, and least squares on it is least squares with weights times c. With Q the whole
fit's orthonormal columns and e its residuals, the draw moves the coordinates by (Q'CQ)^-1 Q'Ce. Q'CQ is near the
identity however collinear the columns are, so no digits are lost; and it is linear in c, so one matrix product
makes it for a whole batch of draws.
"""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from mcdiag.core.blocks import map_parts, row_blocks
from mcdiag.core.inference.hat import orthonormal_rows
from mcdiag.core.linalg import Array, Indices, Mask, lengths
from mcdiag.core.moments.moments import Moments
from mcdiag.core.rows import Labels, Rows
from mcdiag.core.solve.estimate import Estimate
from mcdiag.core.solve.rank import solve
from mcdiag.core.threads import single_blas_thread

DAMPING = 1e-13  # added to the diagonal of Q'CQ, so that a draw that lost a direction can still be inverted
MOST_INFLATION = 1e4  # the diagonal of its inverse, beyond which a draw needs a rank decision of its own
WIDEST_FOR_PRODUCTS = 48  # columns, beyond which making the products of all pairs costs more than it saves
_STRIPES = 8  # of the rows, each added up by one thread
_CELLS_AT_ONCE = 1_000_000


@dataclass(frozen=True, eq=False)
class Units:
    """What is drawn: ``count`` units, in runs of ``block`` neighbours that wrap round from the last to the first.

    ``codes`` has each row's unit; without it, each row is one.
    """

    count: int
    codes: Labels | None = None
    block: int = 1

    def draw(self, generator: np.random.Generator, draws: int) -> Labels:
        """How often each unit (columns) is in each draw (rows)."""
        counts, step = np.empty((draws, self.count), dtype=np.int16), max(_CELLS_AT_ONCE // self.count, 1)
        for start in range(0, draws, step):
            size = min(step, draws - start)
            picks = generator.integers(self.count, size=(size, math.ceil(self.count / self.block)))
            if self.block > 1:
                picks = (picks[:, :, None] + np.arange(self.block)).reshape(size, -1)[:, : self.count] % self.count
            picks += self.count * np.arange(size)[:, None]
            counts[start : start + size] = np.bincount(picks.ravel(), minlength=size * self.count).reshape(size, -1)
        return counts

    def per_row(self, counts: Labels, part: slice = slice(None)) -> Labels:
        return counts[..., part] if self.codes is None else counts[..., self.codes[part]]


class QuickDraws(Protocol):
    def params(self, counts: Labels) -> tuple[Array, Mask]:
        """A row for each draw, and whether it can be trusted."""


class LeastSquaresDraws:
    def __init__(self, estimate: Estimate, rows: Rows, units: Units) -> None:
        self._estimate = estimate
        residuals = estimate.residuals(rows.matrix) * rows.root_weights()
        self._grams = DrawnGrams(np.vstack([orthonormal_rows(estimate.basis, rows).T, residuals]), units)

    def params(self, counts: Labels) -> tuple[Array, Mask]:
        grams = self._grams.of(counts)
        inverses, is_sound = self._grams.inverted(grams[:, :-1, :-1])
        moves = inverses @ grams[:, :-1, -1:]
        moves += DAMPING * (inverses @ moves)
        return self._estimate.params + moves[:, :, 0] @ self._estimate.cov_root.T, is_sound


class DrawnGrams:
    """Q'CQ for each draw. ``columns`` has a row for each of Q's."""

    def __init__(self, columns: Array, units: Units) -> None:
        self._columns, self._units = columns, units

    def of(self, counts: Labels) -> Array:
        is_narrow = len(self._columns) <= WIDEST_FOR_PRODUCTS
        with single_blas_thread(counts.size):
            return self._by_products(counts) if is_narrow else np.array([self._gram(each) for each in counts])

    @staticmethod
    def inverted(grams: Array) -> tuple[Array, Mask]:
        """Those of orthonormal columns; and whether each draw has kept every direction."""
        inverses = np.asarray(np.linalg.inv(grams + DAMPING * np.eye(grams.shape[1])), dtype=float)
        return inverses, np.asarray((np.abs(np.diagonal(inverses, axis1=1, axis2=2)) < MOST_INFLATION).all(axis=1))

    def _gram(self, counts: Labels) -> Array:
        per_row = self._units.per_row(counts)
        drawn = np.flatnonzero(per_row > 0)
        columns = self._columns.take(drawn, axis=1) * np.sqrt(per_row[drawn], dtype=float)
        return np.asarray(columns @ columns.T)

    def _by_products(self, counts: Labels) -> Array:
        width, length = self._columns.shape
        first, second = np.triu_indices(width)
        blocks = row_blocks(length, min(max(len(first), len(counts)), _CELLS_AT_ONCE // 4096))

        def add_up(stripe: slice) -> Array:
            sums = np.zeros((len(counts), len(first)))
            for part in blocks[stripe]:
                products = self._columns[first, part]
                products *= self._columns[second, part]
                sums += self._units.per_row(counts, part).astype(float) @ products.T
            return sums

        stripes = [slice(start, None, _STRIPES) for start in range(min(_STRIPES, len(blocks)))]
        grams = np.empty((len(counts), width, width))
        grams[:, first, second] = grams[:, second, first] = np.sum(map_parts(add_up, stripes), axis=0)
        return grams


def undetermined(moments: Moments, columns: Indices) -> Mask:
    """Which params of a fit on some ``columns`` these rows do not determine. Any intercept comes first."""
    first, lost = moments.first_slope, np.zeros(moments.first_slope + moments.width, dtype=bool)
    if not moments.nobs:
        lost[:first] = lost[first + columns] = True
        return lost
    solution = solve(moments.take(columns))
    lost[first + columns] = solution.involved
    lost[:first] = any(relation.in_original_units(solution.moments)[1] for relation in solution.relations)
    return lost


def percentiles(draws: Array, shares: list[float]) -> Array:
    """Of each column, as ``np.nanquantile``; but an end that touches an infinite draw is infinite, and not NaN."""
    ordered, last = np.sort(draws, axis=0), np.maximum((~np.isnan(draws)).sum(axis=0) - 1, 0)
    places = np.outer(shares, last)
    below, above = (np.take_along_axis(ordered, end(places).astype(np.intp), axis=0) for end in (np.floor, np.ceil))
    with np.errstate(invalid="ignore"):
        between = below + (above - below) * (places % 1)
    return np.where(np.isinf(below), below, np.where(np.isinf(above), above, between))


def deviations(draws: Array) -> Array:
    """The standard deviation of each column's finite values; NaN if there are not two."""
    is_finite = np.isfinite(draws)
    count, values = is_finite.sum(axis=0), np.where(is_finite, draws, 0.0)
    spread = lengths((values - values.sum(axis=0) / np.maximum(count, 1)) * is_finite)
    return np.where(count > 1, spread / np.sqrt(np.maximum(count - 1, 1)), np.nan)
