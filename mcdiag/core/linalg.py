"""Array types, and the few matrix primitives that the rest is written in."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import bandwidth, blas, lapack

from mcdiag.core.threads import single_blas_thread

Array = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

TINY = 1e-300  # stands in for a divisor of 0
TIE = 1e-9  # values this close, relatively, are equal but for rounding
_SAFE_LENGTH = 1e140  # its square, and that of its inverse, are floats


def squared_lengths(matrix: Array) -> Array:
    """Of each column, for entries known to be of moderate size."""
    return np.asarray(np.einsum("ij,ij->j", matrix, matrix))


def lengths(matrix: Array) -> Array:
    """The length of each column, even where its square is not a float."""
    result: Array = np.sqrt(squared_lengths(matrix))
    extreme = (result < 1 / _SAFE_LENGTH) | (result > _SAFE_LENGTH)
    if extreme.any() and matrix[:, extreme].any():
        with np.errstate(over="ignore"):
            result[extreme] = np.hypot.reduce(matrix[:, extreme], axis=0, initial=0.0)
    return result


def triangle(matrix: Array) -> Array:
    """The R of a Householder QR decomposition, with no more rows than columns."""
    side = min(matrix.shape)
    if side == 0 or (len(matrix) == side and bandwidth(matrix)[0] == 0):
        return matrix[:side]
    with single_blas_thread(matrix.size):
        packed: Array = lapack.dgeqrt(min(side, 32 if side > 100 else 8), matrix)[0]
    return np.triu(packed[:side])


def invert_triangle(upper: Array) -> Array:
    """The inverse of an upper triangle; all inf if a pivot is zero."""
    if not upper.size:
        return upper
    with single_blas_thread(upper.size):
        inverse, singular = lapack.dtrtri(upper)
    return np.full_like(upper, np.inf) if singular else np.asarray(inverse)


def svd(matrix: Array, full: bool = False) -> tuple[Array, Array, Array]:
    with single_blas_thread(matrix.size):
        return np.linalg.svd(matrix, full_matrices=full)


def add_outer(matrix: Array, left: Array, right: Array) -> None:
    """``matrix += outer(left, right)`` in place, for a matrix in C order."""
    if matrix.size:
        blas.dger(1.0, right, left, a=matrix.T, overwrite_a=True)


def log_volume(matrix: Array) -> float:
    """log det(M'M), without forming M'M."""
    return float(2 * np.log(np.abs(np.diag(triangle(matrix)))).sum())


def nearly_largest(values: Array) -> Mask:
    """Which values tie for the largest, in each column."""
    return np.asarray(values >= values.max(axis=0) * (1 - TIE))


def ratio(top: Array | float, bottom: Array | float) -> Array:
    """A quotient in which x/0 is inf and 0/0 is NaN, silently."""
    with np.errstate(all="ignore"):
        return np.asarray(np.divide(top, bottom))


def weighted_sums(weights: Array, values: Array) -> Array:
    """``weights @ values``, where a value that is NaN spoils only the sums that give it some weight."""
    unknown = np.isnan(values)
    if not unknown.any():
        return weights @ values
    return np.where((weights != 0) @ unknown, np.nan, weights @ np.where(unknown, 0.0, values))
