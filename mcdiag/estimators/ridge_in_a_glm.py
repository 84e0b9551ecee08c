"""The range of a GLM's ridge penalty, and its choice by approximate leave-one-out."""

import math
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from mcdiag.core.glm.scoring import CONVERGED, LARGE, NotConvergedError, Point
from mcdiag.core.linalg import Array
from mcdiag.core.solve.penalty import by_edf
from mcdiag.core.solve.spectrum import RidgeBasis
from mcdiag.design.design import Design
from mcdiag.errors import DataError
from mcdiag.fitting.glm.penalised import Maxima
from mcdiag.fitting.glm.specification import Specification

MOST_SHRINKAGE, LEAST_SHRINKAGE = 1e3, 1e-8  # the range of k, over the information in the first component
FINE_STEP, COARSE_STEP = 0.25, 1.0  # in log10 k
K_TOLERANCE = 0.04  # as a share of the step
ROUGHLY_CONVERGED = 1e-8  # the decrement of a fit that is only compared with others
UNSHRUNKEN = 1e-3  # the loss of degrees of freedom below which a smaller k changes nothing
MOST_DECADES = 30  # that the search for a number of degrees of freedom goes through


def k_for_edf(edf_at: Callable[[float], float], edf: float, basis: RidgeBasis) -> float:
    """The k that leaves so many effective slopes. The search starts from the k that least squares would need."""
    from scipy.optimize import brentq

    if not 0 < (start := by_edf(basis, edf).k) < math.inf:
        return start

    def excess(power: float) -> float:
        return edf_at(10**power) - edf

    power = math.log10(start)
    step = 1 if excess(power) > 0 else -1
    for _ in range(MOST_DECADES):
        if step * excess(power + step) <= 0:
            return float(10 ** brentq(excess, power, power + step, xtol=1e-10))
        power += step
    raise DataError(f"No k leaves {edf:g} effective slopes in this GLM. Give a smaller df, or give k.")


class RidgeMaxima:
    def __init__(self, design: Design, specification: Specification, basis: RidgeBasis) -> None:
        self._basis = basis
        self._maxima = Maxima(design, specification, basis)

    def grid(self, step: float = FINE_STEP) -> Array:
        """From a k that leaves next to nothing, downwards."""
        information = self._maxima.at(np.zeros(self._basis.rank)).information.sum() / self._basis.moments.weight
        powers = np.arange(math.log10(MOST_SHRINKAGE), math.log10(LEAST_SHRINKAGE) - step / 2, -step)
        return np.asarray(information * self._basis.eigenvalues.max(initial=1.0) * 10**powers)

    def k_by_leave_one_out(self) -> float:
        """The best of a grid, refined between its neighbours."""
        from scipy.optimize import minimize_scalar

        step = FINE_STEP if self._maxima.scoring.scores.size < LARGE else COARSE_STEP
        least, best, start = min(self._left_out(self.grid(step), ROUGHLY_CONVERGED), key=lambda tried: tried[0])
        if least == math.inf:
            raise NotConvergedError

        def criterion(power: float) -> float:
            shares = self._basis.ridge(10**power)
            point = self._maxima.at(shares, start, ROUGHLY_CONVERGED)
            return min(self._maxima.leave_one_out(shares, point)[0], 2 * least)

        centre = math.log10(best)
        found = minimize_scalar(criterion, bounds=(centre - step, centre + step), options={"xatol": K_TOLERANCE * step})
        return float(10**found.x) if found.fun < least else best

    def leave_one_out_curve(self, k: float) -> "pd.Series[float]":
        """The criterion at ``k`` and over the grid."""
        tried = self._left_out(np.union1d(self.grid(), [k])[::-1], CONVERGED, as_far_as=k)
        deviances = {each: deviance for deviance, each, _ in tried}
        return pd.Series(deviances, name="mean deviance on left-out rows (approximate)").rename_axis("k").sort_index()

    def _left_out(
        self, ks: Array, tolerance: float, as_far_as: float = math.inf
    ) -> Iterator[tuple[float, float, Point]]:
        """The deviance, k and the fit, down to where a smaller k changes nothing."""
        path = self._basis.ridge(ks)
        for k, shares, point in zip(ks.tolist(), path, self._maxima.along(path, tolerance), strict=True):
            deviance, edf = self._maxima.leave_one_out(shares, point)
            yield deviance, k, point
            if edf > self._basis.rank - UNSHRUNKEN and k <= as_far_as:
                return
