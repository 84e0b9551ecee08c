"""Reducing rows to their moments, as fast as their conditioning allows.

Every path triangulates [1, X - shift], rows times the root of their weight. The first row of
the triangle then holds what the shift missed of the means, and the rest is the centred root.

======================  ========================  ==============================
path                    cost in Gram matrices     used for
======================  ========================  ==============================
Gram and Cholesky       1                         large, well-conditioned input
the same, in a basis    2                         large, ill-conditioned input
Householder QR          6                         small or singular input
======================  ========================  ==============================

A Gram matrix loses the square of the condition number, so a Cholesky factor is accepted only if
it shows itself well conditioned. Otherwise the rows are first turned to a nearly orthonormal
basis, found from a sample of them or from the rejected factor.
"""

import math
from dataclasses import dataclass

import numpy as np

from mcdiag.core.blocks import map_blocks, row_blocks
from mcdiag.core.linalg import Array, Indices, invert_triangle, lengths, triangle
from mcdiag.core.moments import Moments

LARGE = 50_000  # cells
GRAM_CONDITION = 500.0
BASIS_CONDITION = 1e11
SAFE_SQUARE = 1e250  # a Gram matrix's entries must be well inside the range of a float


def reduce_rows(matrix: Array, weights: Array | None = None) -> Moments:
    """The moments of the columns of ``matrix``."""
    count, width = matrix.shape
    if not count:
        return Moments(0, 0.0, 0.0, np.zeros(width), np.zeros((0, width)))
    weight, log_weight = (float(count), 0.0) if weights is None else (weights.sum(), np.log(weights).sum())
    sample = slice(None, None, max(count // 256, 1))
    shift = matrix[sample].mean(axis=0) if weights is None else weights @ matrix / weight
    rows = _Shifted(matrix, None if weights is None else np.sqrt(weights), shift)
    if count <= width:
        upper = _reflected(rows.block(slice(None)))
    else:
        fast = _by_cholesky(rows) if matrix.size >= LARGE and count >= 3 * width else None
        upper = _by_householder(rows) if fast is None else fast
    return Moments(count, float(weight), float(log_weight), shift + upper[0, 1:] / upper[0, 0], upper[1:, 1:])


@dataclass(frozen=True)
class _Shifted:
    """The rows of [1, X - shift], weighted, made a block at a time."""

    matrix: Array
    roots: Array | None
    shift: Array

    def block(self, rows: slice | Indices) -> Array:
        values = self.matrix[rows]
        block = np.empty((len(values), values.shape[1] + 1), order="F")
        block[:, 0] = 1.0
        np.subtract(values, self.shift, out=block[:, 1:])
        if self.roots is not None:
            block *= self.roots[rows, None]
        return block


def _reflected(block: Array) -> Array:
    """Wide rows are their own root, once one reflection has cleared the column of ones."""
    mirror = block[:, 0].copy()
    mirror[0] += np.linalg.norm(mirror)
    along = (2 / (mirror @ mirror)) * (mirror @ block)
    columns = block.T

    def reflect(part: slice) -> None:
        columns[part] -= along[part, None] * mirror

    map_blocks(reflect, *columns.shape)
    return block


def _by_householder(rows: _Shifted) -> Array:
    parts = [triangle(rows.block(block)) for block in row_blocks(*rows.matrix.shape)]
    while len(parts) > 1:
        parts = [triangle(np.vstack(parts[i : i + 8])) for i in range(0, len(parts), 8)]
    return parts[0]


def _by_cholesky(rows: _Shifted) -> Array | None:
    count, width = rows.matrix.shape
    pilot = 4 * width + 200
    guide = None
    if count >= 25 * pilot:
        guide = triangle(rows.block(np.random.default_rng(0).integers(count, size=pilot)))
    if not GRAM_CONDITION < _condition(guide) < BASIS_CONDITION:
        guide = _cholesky(rows)
        if _condition(guide) <= GRAM_CONDITION:
            return guide
    if guide is None or _condition(guide) > BASIS_CONDITION:
        return None
    correction = _cholesky(rows, invert_triangle(guide))
    return correction @ guide if correction is not None and _condition(correction) <= GRAM_CONDITION else None


def _cholesky(rows: _Shifted, basis: Array | None = None) -> Array | None:
    def gram(part: slice) -> Array:
        with np.errstate(all="ignore"):
            block = rows.block(part) if basis is None else (basis.T @ rows.block(part).T).T
            return block.T @ block

    with np.errstate(all="ignore"):
        total = np.sum(map_blocks(gram, *rows.matrix.shape), axis=0)
    if not ((np.diag(total) > 1 / SAFE_SQUARE) & (np.diag(total) < SAFE_SQUARE)).all():
        return None
    try:
        return np.asarray(np.linalg.cholesky(total).T)
    except np.linalg.LinAlgError:
        return None


def _condition(upper: Array | None) -> float:
    """The root of the sum of the VIFs: close to the condition number of the scaled columns."""
    if upper is None or not np.diag(upper).all():
        return math.inf
    with np.errstate(all="ignore"):
        size = float(lengths(invert_triangle(upper / lengths(upper)).reshape(-1, 1))[0])
    return math.inf if math.isnan(size) else size
