"""Roots of the information about a model's slopes: T with T'T = V^-1, for V their covariance."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg

from mcdiag.core.linalg import Array, Indices, lengths, triangle
from mcdiag.core.moments.moments import ARITHMETIC_ROUNDING
from mcdiag.errors import DataError

SINGULAR = 1e-13  # an eigenvalue of a matrix with a unit diagonal, which rounding alone could give
NEGATIVE = 1e-8  # one that is further below 0 than rounding explains
ROOT_ROUNDING = 1e-8  # a root of a computed matrix keeps half of its digits
STEP = 1e-3  # on a linear predictor's scale; second differences then keep about seven digits


class Root(NamedTuple):
    """T, and the relative rounding in each of its columns."""

    matrix: Array
    rounding: Array


def root_of_rows(rows: Array) -> Root:
    """For an information of X'X, with X these rows."""
    return Root(triangle(rows), np.full(rows.shape[1], ARITHMETIC_ROUNDING))


def root_of_information(information: Array) -> Root:
    """An exact dependence among the columns is kept as one."""
    scales = np.sqrt(np.abs(np.diag(information)))
    scales[scales == 0] = 1.0
    if np.isfinite(information).all():
        values, vectors = np.linalg.eigh(information / np.outer(scales, scales))
        if values[0] > -NEGATIVE:
            matrix = (vectors * np.sqrt(np.where(values > SINGULAR, values, 0.0))).T * scales
            return Root(matrix * (np.diag(information) > 0), np.full(len(scales), ROOT_ROUNDING))
    raise DataError(
        "This fit is not at a maximum of its likelihood, so its estimates have no covariance. Fit it again until it "
        "converges. For the collinearity of the predictors alone, pass a formula and the data."
    )


def require_invertible(covariance: Array) -> None:
    variances = np.diag(covariance)
    is_usable = np.isfinite(covariance).all() and (variances > 0).all()
    if not is_usable or np.linalg.eigvalsh(_unit_diagonal(covariance))[0] < SINGULAR:
        raise DataError(
            "The covariance of these estimates is not positive definite, as happens when predictors are exactly "
            "dependent, a fit has not converged or the numbers were rounded. To look for a dependence, pass a formula "
            "and the data."
        )


def root_of_inverse(covariance: Array) -> Root:
    """V = D Q L Q' D gives T = L^(-1/2) Q' D^-1, so the columns' units do not matter."""
    values, vectors = np.linalg.eigh(_unit_diagonal(covariance))
    return root_of_rows((vectors / np.sqrt(values)).T / np.sqrt(np.diag(covariance)))


def marginal(root: Root, columns: Indices) -> Root:
    """The root for some parameters when the others are estimated too: their columns, with the others' taken out."""
    wanted, others = root.matrix[:, columns], np.delete(root.matrix, columns, axis=1)
    others = others[:, others.any(axis=0)]
    before = lengths(wanted)
    if others.size:
        basis = linalg.orth(others / lengths(others), rcond=root.rounding.max())
        wanted = wanted - basis @ (basis.T @ wanted)
    after, rounding = lengths(wanted), root.rounding[columns]
    varies = after > rounding * before
    rounding[varies] *= before[varies] / after[varies]
    return Root(wanted * varies, rounding)


def side_by_side(roots: Sequence[Root]) -> Root:
    """The parts of a model, each judged apart from the others."""
    return Root(linalg.block_diag(*(root.matrix for root in roots)), np.concatenate([root.rounding for root in roots]))


def curvatures(loglikes: Callable[[Array], Array], count: int, step: float = STEP) -> Array:
    """Minus the second derivatives of each row's log likelihood in its ``count`` linear predictors.

    ``loglikes`` takes a shift for each linear predictor. Differences in these, unlike those in the
    coefficients, are as accurate whatever the units of the columns.
    """
    steps = step * np.eye(count)

    def second_difference(a: Array, b: Array) -> Array:
        return (loglikes(a - b) + loglikes(b - a) - loglikes(a + b) - loglikes(-a - b)) / (4 * step**2)

    return np.array([[second_difference(a, b) for b in steps] for a in steps])


def information_blocks(designs: Sequence[Array], curvature: Array) -> list[list[Array]]:
    """X_a' diag(curvature[a, b]) X_b, for the design X_a of each linear predictor."""
    return [[(x.T * curvature[a, b]) @ z for b, z in enumerate(designs)] for a, x in enumerate(designs)]


def _unit_diagonal(covariance: Array) -> Array:
    errors = np.sqrt(np.diag(covariance))
    scaled: Array = covariance / errors / errors[:, None]
    return (scaled + scaled.T) / 2
