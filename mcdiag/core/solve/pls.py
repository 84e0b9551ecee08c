"""Partial least squares for one response, from the root.

Each component's weights w are the predictors' covariances with what is left of y, and its score is Xw, less its
projection on the earlier scores. In exact arithmetic the weights are orthogonal too. Rounding soon undoes both, so
each new vector is made orthogonal to all before it, twice, and X'X is never formed.
"""

import math
from dataclasses import dataclass

import numpy as np

from mcdiag.core.linalg import Array
from mcdiag.core.moments.moments import Moments
from mcdiag.core.solve.estimate import Basis
from mcdiag.core.threads import single_blas_thread

_NO_CORRELATION = 1e-14  # between a column and the residuals
_NO_RESIDUAL = 1e-15  # as a share of the response's length


@dataclass(frozen=True, eq=False)
class LatentBasis(Basis):
    """The components in order. There are fewer than were asked for if those already give least squares.

    ``weights`` has columns of length 1. ``sizes`` are the scores' lengths, and ``spreads`` the predictors' own, in
    the units in which they were weighted, with the longest as 1.
    """

    weights: Array
    sizes: Array
    spreads: Array

    @property
    def _covariances(self) -> Array:
        """Of each predictor with each score of length 1."""
        z = self.moments.unit[:, :-1]
        return np.asarray(self.spreads[:, None] * (z.T @ (z @ self.directions)))

    @property
    def loadings(self) -> Array:
        """The slope of each predictor on each score."""
        return self._covariances / self.sizes

    @property
    def x_shares(self) -> Array:
        """The share of the predictors' total variance that each component accounts for."""
        return np.asarray((self._covariances**2).sum(axis=0) / (self.spreads**2).sum())


def latent_basis(moments: Moments, count: int, scale: bool) -> LatentBasis:
    """At most ``count`` components, of the standardised predictors if ``scale``."""
    z, residual = np.ascontiguousarray(moments.unit[:, :-1]), moments.unit[:, -1].copy()
    spreads = np.where(moments.constant, 0.0, 1.0 if scale else moments.lengths)[:-1]
    if spreads.any():
        spreads /= spreads.max()
    weights, directions = np.empty((2, count, moments.width))
    scores = np.empty((count, len(z)))
    effects, sizes = np.empty((2, count))
    noise = moments.noise[:-1]
    found = 0
    with single_blas_thread(z.size):
        while found < count:
            pull, left = residual @ z, _length(residual)
            if left <= _NO_RESIDUAL or np.abs(pull).max() <= _NO_CORRELATION * left:
                break
            weight, _ = _orthogonal_part(spreads * pull, weights[:found])
            if not weight.any():
                break
            weight /= np.abs(weight).max()  # so that its square is a float
            weight /= _length(weight)
            score, overlap = _orthogonal_part(z @ (spreads * weight), scores[:found])
            direction, size = spreads * weight - overlap @ directions[:found], _length(score)
            if size <= _length(direction * noise):  # an exact dependence
                break
            weights[found], directions[found], scores[found] = weight, direction / size, score / size
            effects[found], sizes[found] = scores[found] @ residual, size
            residual -= effects[found] * scores[found]
            found += 1
    return LatentBasis(
        moments, directions[:found].T, effects[:found], _length(residual), weights[:found].T, sizes[:found], spreads
    )


def _length(vector: Array) -> float:
    return math.sqrt(vector @ vector)


def _orthogonal_part(vector: Array, rows: Array) -> tuple[Array, Array]:
    """What the orthonormal ``rows`` leave of a vector, and how much of each was taken."""
    first = rows @ vector
    vector = vector - first @ rows
    second = rows @ vector
    return vector - second @ rows, first + second
