"""Replacing columns that others nearly reproduce by their residuals, so that a Gram matrix keeps its digits.

If x3 is x1 + x2 + e, the Gram matrix of [x1, x2, x3] buries e under rounding, and that of [x1, x2, e] does
not. A root of the second becomes one of the first when its first two columns are added to its third. That is
so whatever was subtracted, so the weights may come from a sample: poor ones only leave more to do.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from mcdiag.core.linalg import Array, Indices, invert_triangle, squared_lengths
from mcdiag.core.threads import single_blas_thread

SOURCE_CONDITION = 100.0  # of the columns that are subtracted from the others
GOOD_CONDITION = 250.0  # leaves room for all the rows to be worse than a sample
GRAM_ROUNDING = 1e-13  # a generous bound on that of a squared length
LEAST_SHARE = 0.01  # of a residual: a source that would take less from it is not read
GATHER_COST = 5  # of a column, in products with it
MOST_STEPS = 6


@dataclass(frozen=True, eq=False)
class Subtraction:
    """From each column in ``targets``, a row of ``weights`` times the columns in ``sources``."""

    targets: Indices
    sources: Indices | slice
    weights: Array

    def apply(self, matrix: Array) -> None:
        matrix.T[self.targets] -= self.weights @ matrix.T[self.sources]

    def undo(self, matrix: Array) -> None:
        matrix.T[self.targets] += self.weights @ matrix.T[self.sources]


def squares_before(steps: tuple[Subtraction, ...], squares: Array) -> Array:
    """From the columns' squared lengths after the steps, those of all that went into each, which set its rounding."""
    squares = squares.copy()
    for step in reversed(steps):
        squares[step.targets] += step.weights**2 @ squares[step.sources]
    return squares


def subtractions(gram: Array) -> tuple[Subtraction, ...]:
    """Steps that leave the columns well conditioned, as far as their Gram matrix can tell. Its diagonal is positive."""
    gram = gram.copy()
    steps: list[Subtraction] = []
    with single_blas_thread(gram.size):
        while len(steps) < MOST_STEPS and (step := _next_step(gram)) is not None:
            rounding = GRAM_ROUNDING * squares_before((step,), np.diag(gram))[step.targets]
            step.apply(gram)
            step.apply(gram.T)
            gram[step.targets, step.targets] = np.abs(gram[step.targets, step.targets]) + rounding
            steps.append(step)
    return tuple(steps)


def _next_step(gram: Array) -> Subtraction | None:
    """Pivoted Cholesky puts the most independent columns first. The rest are regressed on those."""
    scales = np.sqrt(np.diag(gram))
    cosines = gram / scales / scales[:, None]
    np.fill_diagonal(cosines, 1.0)  # an exact tie, so that the first column is never a target
    packed, pivots, rank, _ = lapack.dpstrf(cosines, tol=GOOD_CONDITION**-2)
    inverse = invert_triangle(np.triu(packed[:rank, :rank]))
    conditions = np.sqrt(np.cumsum(squared_lengths(inverse)))  # of the first column, the first two, and so on
    if rank == len(gram) and conditions[-1] <= GOOD_CONDITION:
        return None
    count = np.count_nonzero(conditions <= SOURCE_CONDITION)
    sources, targets = np.split(pivots.astype(np.intp) - 1, [count])
    weights = np.zeros((len(targets), len(gram)))
    weights[:, sources] = (inverse[:count, :count] @ packed[:count, count:]).T
    residuals = np.sqrt(np.maximum(1 - squared_lengths(packed[:count, count:]), np.finfo(float).eps))
    needed = np.flatnonzero((np.abs(weights) > LEAST_SHARE * residuals[:, None]).any(axis=0))
    products_spared = (len(gram) - len(needed)) * len(targets)
    read = needed if products_spared > GATHER_COST * len(needed) else slice(None)
    return Subtraction(targets, read, (weights * scales[targets, None] / scales)[:, read])
