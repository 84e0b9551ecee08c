"""Principal components of the covariance matrix S = D R D, with D the standard deviations.

They are a rotation of the components of R. So the rank is still decided without regard to units.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from mcdiag.core.linalg import Array, svd
from mcdiag.core.moments.moments import Moments
from mcdiag.core.solve.estimate import Basis
from mcdiag.core.solve.spectrum import Spectrum, leading_signs

GRADED = 1e6  # a ratio of singular values beyond which an ordinary SVD leaves the smallest under ten digits


@dataclass(frozen=True, eq=False)
class UnscaledSpectrum(Basis):
    """The components with a nonzero eigenvalue, largest first."""

    eigenvalues: Array
    loadings: Array


def standard_deviations(moments: Moments) -> Array:
    """Of the predictors; 0 for a constant."""
    return np.where(moments.constant, 0.0, moments.deviations)[:-1]


def unscaled(spectrum: Spectrum) -> UnscaledSpectrum:
    moments, deviations = spectrum.moments, standard_deviations(spectrum.moments)[:, None]
    loadings, values, turn = _graded_svd(deviations * spectrum.directions * spectrum.eigenvalues)
    loadings[moments.constant[:-1]] = 0.0
    # At full rank the two agree, and the first is orthonormal to the last digit whatever the units.
    is_full_rank = spectrum.rank == np.count_nonzero(deviations)
    directions = spectrum.directions @ turn.T if is_full_rank else deviations * loadings / values
    signed = loadings * leading_signs(loadings)
    return UnscaledSpectrum(moments, directions, turn @ spectrum.effects, spectrum.remainder, values**2, signed)


def _graded_svd(matrix: Array) -> tuple[Array, Array, Array]:
    """Of a tall matrix whose rows may differ vastly in size. Jacobi's method is slower, and does not mind that."""
    left, values, right = svd(matrix)
    if not len(values) or values[0] < GRADED * values[-1]:
        return left, values, right
    values, left, right, scaling, *_ = lapack.dgejsv(matrix, joba=2, jobr=0, jobp=1)
    return left, values * (scaling[0] / scaling[1]), right.T
