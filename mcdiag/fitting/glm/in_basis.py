"""A GLM on a design's principal components, where ridge is a diagonal penalty and PCR a cut; and choosing either."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from mcdiag.core.glm.scoring import CONVERGED, LARGE, NotConvergedError, Point
from mcdiag.core.linalg import Array
from mcdiag.design.design import Design
from mcdiag.fitting.glm.specification import Specification
from mcdiag.fitting.tuning import Curve, Tuning

MOST_SHRINKAGE, LEAST_SHRINKAGE = 1e3, 1e-8  # the range of k, over the information in the first component
FINE_STEP, COARSE_STEP = 0.25, 1.0  # in log10 k
K_TOLERANCE = 0.04  # as a share of the step
ROUGHLY_CONVERGED = 1e-8  # the decrement of a fit that is only compared with others
UNSHRUNKEN = 1e-3  # the loss of degrees of freedom below which a smaller k changes nothing


class Shrinkage(NamedTuple):
    k: float
    n_components: int


class Components:
    def __init__(self, design: Design, specification: Specification) -> None:
        self.design, self.specification, self.rank = design, specification, design.spectrum.rank
        self._scoring = specification.scoring(design, design.spectrum)

    def fit(self, shrinkage: Shrinkage, start: Point | None = None, tolerance: float = CONVERGED) -> Point:
        """In a fold there may be fewer components than are asked for."""
        penalty = self._penalty(shrinkage)
        scoring = replace(self._scoring.leading(len(penalty)), tolerance=tolerance)

        def is_separated(eta: Array) -> bool:
            return bool(self.specification.separation(self.design, eta).rows_moved(scoring.scores).any())

        check = None if shrinkage.k else is_separated
        if start is not None and len(start.coordinates) != len(penalty):
            return scoring.maximum_near(start, penalty, check)
        return scoring.maximum(penalty, start, check)

    def along(self, path: Sequence[Shrinkage], tolerance: float = CONVERGED) -> Iterator[Point]:
        """Each fit starts from the one before."""
        point = None
        for shrinkage in path:
            point = self.fit(shrinkage, None if point is None or point.is_separated else point, tolerance)
            yield point

    def leave_one_out(self, shrinkage: Shrinkage, point: Point) -> tuple[float, float]:
        """The approximate mean deviance, and the effective number of slopes."""
        penalty = self._penalty(shrinkage)
        deviance, trace = self._scoring.leading(len(penalty)).leave_one_out(point, penalty, self.design.rows("").copies)
        return deviance, trace - 1

    def ridge_path(self, step: float = FINE_STEP) -> list[Shrinkage]:
        """From a k that leaves next to nothing, downwards."""
        information = self.fit(Shrinkage(0.0, 0)).information.sum() / self.design.as_fitted.weight
        largest = information * self.design.spectrum.eigenvalues.max(initial=1.0)
        powers = np.arange(math.log10(MOST_SHRINKAGE), math.log10(LEAST_SHRINKAGE) - step / 2, -step)
        return [Shrinkage(float(largest * 10**power), self.rank) for power in powers]

    def k_by_leave_one_out(self) -> float:
        """The best of a grid, refined between its neighbours."""
        from scipy.optimize import minimize_scalar

        step = FINE_STEP if self._scoring.scores.size < LARGE else COARSE_STEP
        path, least, best, point = self.ridge_path(step), math.inf, 0, None
        for i, (shrinkage, fit) in enumerate(zip(path, self.along(path, ROUGHLY_CONVERGED), strict=True)):
            deviance, edf = self.leave_one_out(shrinkage, fit)
            if deviance < least:
                least, best, point = deviance, i, fit
            if edf > self.rank - UNSHRUNKEN:
                break
        if point is None:
            raise NotConvergedError

        def criterion(power: float) -> float:
            shrinkage = Shrinkage(10**power, self.rank)
            return min(self.leave_one_out(shrinkage, self.fit(shrinkage, point, ROUGHLY_CONVERGED))[0], 2 * least)

        centre = math.log10(path[best].k)
        found = minimize_scalar(criterion, bounds=(centre - step, centre + step), options={"xatol": K_TOLERANCE * step})
        return float(10**found.x) if found.fun < least else path[best].k

    def leave_one_out_curve(self, k: float) -> "pd.Series[float]":
        """The criterion at ``k`` and over the grid, down to where a smaller k changes nothing."""
        ks = np.union1d([shrinkage.k for shrinkage in self.ridge_path()], [k])
        path, deviances = [Shrinkage(float(each), self.rank) for each in ks[::-1]], {}
        for shrinkage, fit in zip(path, self.along(path), strict=True):
            deviances[shrinkage.k], edf = self.leave_one_out(shrinkage, fit)
            if edf > self.rank - UNSHRUNKEN and shrinkage.k <= k:
                break
        return pd.Series(deviances, name="mean deviance on left-out rows (approximate)").rename_axis("k").sort_index()

    def by_folds(self, parameter: str, path: list[Shrinkage], tuning: Tuning) -> Curve:
        """The ``path`` starts with the simplest fit."""

        def deviances(training: Design, held_out: Design) -> Array:
            scoring = self.specification.scoring(held_out, training.spectrum)
            points = Components(training, self.specification).along(path)
            return np.array([scoring.leading(len(p.coordinates)).at(p.coordinates).deviance for p in points])

        tried = np.array([getattr(shrinkage, parameter) for shrinkage in path])
        return tuning.choose(self.design, parameter, tried, tuning.validation(self.design).losses(deviances))

    def _penalty(self, shrinkage: Shrinkage) -> Array:
        """sum (d_j b_j)^2 is the sum of each component's squared coordinate over its eigenvalue."""
        return np.append(0.0, shrinkage.k / self.design.spectrum.eigenvalues[: shrinkage.n_components])
