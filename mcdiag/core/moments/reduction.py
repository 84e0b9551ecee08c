"""Reducing rows to their moments, as fast as their conditioning allows.

Every path triangulates [1, X - shift], rows times the root of their weight. The first row of
the triangle then holds what the shift missed of the means, and the rest is the centred root.

==========================  =====================  ========================================
path                        cost in Gram matrices  used for
==========================  =====================  ========================================
Gram and Cholesky           1                      large, well-conditioned input
the same, on residuals      1 to 2                 large, ill-conditioned or singular input
Householder QR              6                      small input, and what the others refuse
==========================  =====================  ========================================

A Gram matrix loses the square of the condition number, so a Cholesky factor is accepted only if
it shows itself well conditioned, on all the rows. To make it so, columns are replaced by their
residuals (``preconditioning.py``), with weights from a sample or from the rejected Gram matrix.
"""

import functools
import itertools
import math
from dataclasses import dataclass, replace

import numpy as np

from mcdiag.core.blocks import map_blocks, row_blocks
from mcdiag.core.linalg import Array, Indices, Mask, invert_triangle, lengths, triangle
from mcdiag.core.moments.gram import gram_matrix, sparse_columns
from mcdiag.core.moments.moments import Moments
from mcdiag.core.moments.preconditioning import Subtraction, squares_before, subtractions
from mcdiag.core.pieces import Pieces
from mcdiag.core.threads import single_blas_thread

LARGE = 50_000  # cells
GRAM_CONDITION = 500.0
MOST_PASSES = 3
_BLOCKS_AT_ONCE = 2  # in one product, whose columns are then long enough to read one at a time
MOST_CANCELLATION = 100.0  # what is subtracted from a column, over its length
# Both are relative to what went into a residual.
ROUNDING = 1e-16  # added to its length, so that an exact dependence has a Cholesky factor
NEGLIGIBLE = 1e-11  # below this, even the half of its digits that a Gram matrix keeps are more than it has
SAFE_SQUARE = 1e250  # a Gram matrix's entries must be well inside the range of a float


def reduce_rows(matrix: Array | Pieces, weights: Array | None = None) -> Moments:
    """The moments of the columns of ``matrix``."""
    count, width = matrix.shape
    if not count:
        return Moments(0, 0.0, 0.0, np.zeros(width), np.zeros((0, width)))
    weight, log_weight = (float(count), 0.0) if weights is None else (weights.sum(), np.log(weights).sum())
    sample = matrix[:: max(count // 256, 1)]
    shift = sample.mean(axis=0) if weights is None else _weighted_sums(matrix, weights) / weight
    rows = _Shifted(matrix, None if weights is None else np.sqrt(weights), shift)
    if count <= width:
        upper = _reflected(rows.block(slice(None)))
    else:
        fast = None
        if matrix.size >= LARGE and count >= 3 * width:
            sparse = sparse_columns(sample)  # these are nearly centred as they are
            rows = replace(rows, shift=np.where(sparse, 0.0, shift), sparse=sparse)
            fast = _by_cholesky(rows)
        upper = _by_householder(rows) if fast is None else fast
    return Moments(count, float(weight), float(log_weight), rows.shift + upper[0, 1:] / upper[0, 0], upper[1:, 1:])


def _weighted_sums(matrix: Array | Pieces, weights: Array) -> Array:
    return matrix.weighted_sums(weights) if isinstance(matrix, Pieces) else weights @ matrix


@dataclass(frozen=True)
class _Shifted:
    """The rows of [1, X - shift], weighted and after any ``steps``, made a block at a time."""

    matrix: Array | Pieces
    roots: Array | None
    shift: Array
    steps: tuple[Subtraction, ...] = ()
    sparse: Mask | bool = False  # of the columns of X

    def block(self, rows: slice) -> Array:
        count, width = self.matrix.shape
        block = np.empty((len(range(count)[rows]), width + 1), order="F")
        block[:, 0] = 1.0
        if isinstance(self.matrix, Pieces):
            self.matrix.write(rows, block[:, 1:], self.shift)
        else:
            np.subtract(self.matrix[rows], self.shift, out=block[:, 1:])
        if self.roots is not None:
            block *= self.roots[rows, None]
        for step in self.steps:
            step.apply(block)
        return block

    def take(self, rows: Indices) -> "_Shifted":
        return replace(self, matrix=self.matrix[rows], roots=None if self.roots is None else self.roots[rows])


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
    is_tall, starts = count >= 25 * pilot, [rows]
    most_targets = math.inf if is_tall else width  # with no sample to try them on, more cost more than Householder
    with np.errstate(all="ignore"):
        if is_tall:
            trial = _well_conditioned(rows.take(np.random.default_rng(0).integers(count, size=pilot)))
            if trial is not None and trial.steps:
                starts.insert(0, replace(rows, steps=trial.steps))
        for start in starts:
            found = _well_conditioned(start, most_targets)
            if found is not None and (upper := found.root(rows)) is not None:
                return upper
    return None


@dataclass(frozen=True)
class _Factored:
    """The Gram matrix of the columns after ``steps``. Those in ``empty`` have a square of 0."""

    steps: tuple[Subtraction, ...]
    gram: Array
    squares: Array  # of what went into each column
    empty: Indices
    upper: Array  # the factor that was judged, in which no residual is less than negligible

    def root(self, rows: _Shifted) -> Array | None:
        """The triangle of the columns as they were, unless that has lost digits."""
        if len(self.empty) and any(map_blocks(lambda part: rows.block(part)[:, self.empty].any(), *rows.matrix.shape)):
            return None  # their squares have underflowed
        upper = _cholesky(self.gram, ROUNDING**2 * self.squares) if self.steps else self.upper
        if upper is None:
            return None
        upper[self.empty, self.empty] = 0.0
        if not self.steps:
            return upper
        with single_blas_thread(upper.size):
            for step in reversed(self.steps):
                step.undo(upper)
        cancelled = self.squares > (MOST_CANCELLATION * lengths(upper)) ** 2
        return None if np.delete(cancelled, self.empty).any() else triangle(upper)


def _well_conditioned(rows: _Shifted, most_targets: float = math.inf) -> _Factored | None:
    """Add steps until the Gram matrix can be trusted."""
    gram = _gram(rows)
    for passes in itertools.count(1):
        squares = squares_before(rows.steps, np.diag(gram))
        empty = np.flatnonzero(squares == 0)
        squares[empty] = 1.0
        if not ((squares > 1 / SAFE_SQUARE) & (squares < SAFE_SQUARE)).all():
            return None
        floor = NEGLIGIBLE**2 * squares  # it also gives an empty column a pivot
        upper = _cholesky(gram, floor)
        if upper is not None and _condition(upper) <= GRAM_CONDITION:
            return _Factored(rows.steps, gram, squares, empty, upper)
        steps = subtractions(gram + np.diag(floor)) if passes < MOST_PASSES else ()
        if not 0 < sum(len(step.targets) for step in steps) <= most_targets:
            break
        rows = replace(rows, steps=rows.steps + steps)
        changed = np.unique(np.concatenate([step.targets for step in steps]))
        if 3 * len(changed) < len(gram):
            gram[changed] = _gram(rows, changed)
            gram[:, changed] = gram[changed].T
        else:
            gram = _gram(rows)
    return None


def _gram(rows: _Shifted, columns: Indices | None = None) -> Array:
    """The Gram matrix, or its rows for some ``columns``."""
    sparse = np.append(False, np.broadcast_to(rows.sparse, rows.shift.shape))
    for step in rows.steps:
        sparse[step.targets] = False

    def of_block(part: slice) -> Array:
        with np.errstate(all="ignore"):
            block = rows.block(part)
            return gram_matrix(block, sparse) if columns is None else block.T[columns] @ block

    count, width = rows.matrix.shape
    return functools.reduce(np.add, map_blocks(of_block, count, width // _BLOCKS_AT_ONCE + 1))


def _cholesky(gram: Array, added: Array) -> Array | None:
    """The factor once ``added`` is on the diagonal."""
    try:
        with single_blas_thread(gram.size):
            return np.asarray(np.linalg.cholesky(gram + np.diag(added)).T)
    except np.linalg.LinAlgError:
        return None


def _condition(upper: Array) -> float:
    """The root of the sum of the VIFs: close to the condition number of the scaled columns. NaN or inf if singular."""
    return float(lengths(invert_triangle(upper / lengths(upper)).reshape(-1, 1))[0])
