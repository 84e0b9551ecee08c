"""The eigenvalues and eigenvectors of R, from the singular values of its root."""

from dataclasses import dataclass

import numpy as np

from mcdiag.core.estimate import Basis
from mcdiag.core.linalg import Array, lengths, nearly_largest, svd
from mcdiag.core.moments import Moments
from mcdiag.core.rank import Solution
from mcdiag.core.reduction import GRAM_CONDITION


@dataclass(frozen=True, eq=False)
class Spectrum(Basis):
    """The principal components with a nonzero eigenvalue, largest first."""

    eigenvalues: Array

    @property
    def loadings(self) -> Array:
        loadings = self.directions * np.sqrt(self.eigenvalues)
        return loadings * leading_signs(loadings)

    def ridge(self, k: Array | float) -> Array:
        """The shares l / (l + k)."""
        shares: Array = self.eigenvalues / (self.eigenvalues + np.asarray(k)[..., None])
        return shares


def decompose(moments: Moments) -> Spectrum:
    """Principal components of the unit columns, never through a matrix larger than the root."""
    z, y = moments.unit[:, :-1], moments.unit[:, -1]
    left, values, directions = _by_gram(z) or _by_svd(z, moments.noise[:-1])
    directions[moments.constant[:-1]] = 0.0
    effects = left.T @ y
    return Spectrum(moments, directions, effects, float(np.linalg.norm(y - left @ effects)), values**2)


def _by_gram(z: Array) -> tuple[Array, Array, Array] | None:
    """The quick way for wide data, where it is well conditioned."""
    if z.shape[1] < max(2 * len(z), 200) or not len(z):
        return None
    squares, left = np.linalg.eigh(z @ z.T)
    if not squares[0] * GRAM_CONDITION**2 > squares[-1]:
        return None
    squares, left = squares[::-1], left[:, ::-1]
    return left, np.sqrt(squares), z.T @ (left / squares)


def _by_svd(z: Array, noise: Array) -> tuple[Array, Array, Array]:
    vectors, values, left = svd(z.T)
    real = values > lengths(vectors * noise[:, None])
    return left[real].T, values[real], vectors[:, real] / values[real]


def leading_signs(vectors: Array) -> Array:
    """The sign that makes each column's largest entry positive; of equal entries, the first."""
    if not vectors.size:
        return np.ones(vectors.shape[1])
    largest = nearly_largest(np.abs(vectors)).argmax(axis=0)
    return np.where(vectors[largest, np.arange(vectors.shape[1])] < 0, -1.0, 1.0)


def variance_decomposition(solution: Solution) -> tuple[Array, Array, Array]:
    """All p eigenvalues, their vectors, and the share of each variance (columns) due to each (rows).

    The variance of a coefficient in an exact dependence is infinite, and lies wholly with the
    zero eigenvalues.
    """
    moments, rank = solution.moments, solution.rank
    z = moments.unit[:, :-1]
    _, found, transposed = svd(z, full=len(z) < moments.width)
    values = np.append(found[:rank], np.zeros(moments.width - rank))
    parts = np.zeros_like(transposed)
    parts[:rank] = (transposed[:rank] / values[:rank, None]) ** 2 * ~solution.involved
    parts[rank:] = transposed[rank:] ** 2 * solution.involved
    return values**2, transposed.T * leading_signs(transposed.T), parts / parts.sum(axis=0)
