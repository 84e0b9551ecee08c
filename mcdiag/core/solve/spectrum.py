"""The eigenvalues and eigenvectors of R, from the singular values of its root."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import bandwidth

from mcdiag.core.linalg import Array, Indices, lengths, nearly_largest, svd
from mcdiag.core.moments.moments import Moments
from mcdiag.core.moments.reduction import GRAM_CONDITION
from mcdiag.core.solve.estimate import Basis
from mcdiag.core.solve.rank import Solution
from mcdiag.core.threads import single_blas_thread

MANY_COLUMNS = 64  # with fewer, an SVD takes under a millisecond


@dataclass(frozen=True, eq=False)
class RidgeBasis(Basis):
    """Directions in which ridge's penalty is diagonal: any that it leaves alone, then one for each eigenvalue."""

    eigenvalues: Array

    @property
    def unpenalised(self) -> int:
        return self.rank - len(self.eigenvalues)

    def ridge(self, k: Array | float) -> Array:
        """The shares: 1 where there is no penalty, then l / (l + k)."""
        shares = np.ones((*np.shape(k), self.rank))
        shares[..., self.unpenalised :] = self.eigenvalues / (self.eigenvalues + np.asarray(k)[..., None])
        return shares


@dataclass(frozen=True, eq=False)
class Spectrum(RidgeBasis):
    """The principal components with a nonzero eigenvalue, largest first."""

    @property
    def loadings(self) -> Array:
        loadings = self.directions * np.sqrt(self.eigenvalues)
        return loadings * leading_signs(loadings)


@dataclass(frozen=True, eq=False)
class ShiftedBasis(RidgeBasis):
    """For shrinking to the standardised slopes of a ``prior``. The effects are those of what it leaves of y."""

    prior: Array

    def std_params(self, shares: Array) -> Array:
        return np.asarray(super().std_params(shares) + self.prior)

    def rsquared(self, shares: Array) -> Array:
        return 1 - self.unexplained(shares)


def shifted(basis: RidgeBasis, slopes: Array) -> RidgeBasis:
    """The basis that shrinks to some ``slopes``, in original units, in place of 0."""
    if not slopes.any():
        return basis
    moments = basis.moments
    prior = np.where(moments.constant[:-1], 0.0, slopes * moments.lengths[:-1] / moments.lengths[-1])
    z = moments.unit[:, :-1]
    effects = basis.effects - (z @ prior) @ (z @ basis.directions)
    return ShiftedBasis(moments, basis.directions, effects, basis.remainder, basis.eigenvalues, prior)


def decompose(moments: Moments) -> Spectrum:
    """Principal components of the unit columns, never through a matrix larger than the root."""
    if (quick := _by_correlations(moments)) is not None:
        return quick
    z, y = moments.unit[:, :-1], moments.unit[:, -1]
    left, values, directions = _by_rows_gram(z) or _by_svd(z, moments.noise[:-1])
    directions[moments.constant[:-1]] = 0.0
    effects = left.T @ y
    return Spectrum(moments, directions, effects, float(np.linalg.norm(y - left @ effects)), values**2)


def decompose_beside(moments: Moments, kept: Indices, sizes: Array | None = None) -> RidgeBasis:
    """The basis for a ridge that leaves the ``kept`` columns K unpenalised.

    Whatever the slopes b of the other columns P are, those of K are least squares on y - Pb. So b is a ridge fit
    on what K leaves of P, and each of its directions carries along the change that it makes in the slopes of K.
    With ``sizes``, the penalty is on each standardised slope times its size.
    """
    z, y = moments.unit[:, :-1], moments.unit[:, -1]
    others, free = np.setdiff1d(np.arange(moments.width), kept), decompose(moments.take(kept))
    scores = np.linalg.qr(z[:, kept] @ free.directions)[0]
    on_kept = free.directions @ np.linalg.solve(scores.T @ z[:, kept] @ free.directions, scores.T @ z[:, others])
    residuals = z[:, others] - scores @ (scores.T @ z[:, others])
    noise = np.hypot(moments.noise[others], lengths(on_kept * moments.noise[kept, None]))
    sizes = np.ones(len(others)) if sizes is None else sizes[others]
    left, values, penalised = _by_svd(residuals / sizes, noise / sizes)
    penalised /= sizes[:, None]
    directions = np.zeros((moments.width, free.rank + len(values)))
    directions[kept] = np.hstack([free.directions, -on_kept @ penalised])
    directions[others, free.rank :] = penalised
    directions[moments.constant[:-1]] = 0.0
    unexplained = y - scores @ (scores.T @ y)
    effects = left.T @ unexplained
    remainder = float(np.linalg.norm(unexplained - left @ effects))
    return RidgeBasis(moments, directions, np.append(free.effects, effects), remainder, values**2)


def _by_correlations(moments: Moments) -> Spectrum | None:
    """The quick way for many columns, where they are well conditioned."""
    z, y = moments.unit[:, :-1], moments.unit[:, -1]
    if not MANY_COLUMNS <= moments.width <= len(z) or _is_plainly_ill_conditioned(z):
        return None
    found = _eigen_of_gram(z)
    if found is None or found[0][-1] <= moments.noise[:-1].max() ** 2:
        return None
    eigenvalues, directions = found[0], found[1] / np.sqrt(found[0])
    effects = (y @ z) @ directions
    effects += ((y - z @ (directions @ effects)) @ z) @ directions  # so that a close fit's residuals keep their digits
    return Spectrum(moments, directions, effects, float(np.linalg.norm(y - z @ (directions @ effects))), eigenvalues)


def _is_plainly_ill_conditioned(z: Array) -> bool:
    """A triangle's smallest singular value is below every pivot, and its largest above the length of any row."""
    if bandwidth(z)[0]:
        return False
    return bool(np.abs(np.diag(z)).min() * GRAM_CONDITION < np.linalg.norm(z[0]))


def _by_rows_gram(z: Array) -> tuple[Array, Array, Array] | None:
    """The quick way for wide data, where it is well conditioned."""
    if z.shape[1] < max(2 * len(z), 200) or not len(z) or (found := _eigen_of_gram(z.T)) is None:
        return None
    squares, left = found
    return left, np.sqrt(squares), z.T @ (left / squares)


def _eigen_of_gram(matrix: Array) -> tuple[Array, Array] | None:
    """The eigenvalues of M'M, largest first, and their vectors; None if the smallest would have under ten digits."""
    with single_blas_thread(matrix.shape[1] ** 2):
        squares, vectors = np.linalg.eigh(matrix.T @ matrix)
    return (squares[::-1], vectors[:, ::-1]) if squares[0] * GRAM_CONDITION**2 > squares[-1] else None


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
