"""A GLM's maxima in one basis, along a path of shares."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mcdiag.core.glm.scoring import CONVERGED, Point
from mcdiag.core.linalg import Array
from mcdiag.core.solve.estimate import Basis
from mcdiag.design.design import Design
from mcdiag.fitting.glm.maximum import PenalisedMaximum
from mcdiag.fitting.glm.specification import Specification


class Maxima:
    """The shares of a fit do not rise from one direction to the next, and those of 0 leave theirs out."""

    def __init__(self, design: Design, specification: Specification, basis: Basis) -> None:
        self._design = design
        self._specification = specification
        self._basis = basis
        self.scoring = specification.maximiser(design, basis)

    def at(self, shares: Array, start: Point | None = None, tolerance: float = CONVERGED) -> Point:
        penalty = self._penalty(shares)
        scoring = replace(self.scoring.leading(len(penalty)), tolerance=tolerance)
        free = scoring.scores[:, : np.count_nonzero(penalty == 0)]

        def is_separated(eta: Array) -> bool:
            return bool(self._specification.separation(self._design, eta).rows_moved(free).any())

        check = is_separated if free.shape[1] > self._basis.moments.first_slope or not penalty.any() else None
        if start is not None and len(start.coordinates) != len(penalty):
            return scoring.maximum_near(start, penalty, check)
        return scoring.maximum(penalty, start, check)

    def along(self, path: Array, tolerance: float = CONVERGED) -> Iterator[Point]:
        """For each row of shares. Each fit starts from the one before."""
        point = None
        for shares in path:
            point = self.at(shares, None if point is None or point.is_separated else point, tolerance)
            yield point

    def solved(self, shares: Array, point: Point) -> PenalisedMaximum:
        penalty = self._penalty(shares)[self._basis.moments.first_slope :]
        return PenalisedMaximum(self._design, self._specification, self._basis, penalty, point)

    def leave_one_out(self, shares: Array, point: Point) -> tuple[float, float]:
        """The approximate mean deviance, and the effective number of slopes."""
        penalty, copies = self._penalty(shares), self._design.rows().copies
        deviance, trace = self.scoring.leading(len(penalty)).leave_one_out(point, penalty, copies)
        return deviance, trace - self._basis.moments.first_slope

    def _penalty(self, shares: Array) -> Array:
        """On each coordinate that is used, any intercept's first."""
        return np.append(np.zeros(self._basis.moments.first_slope), 1 / shares[shares > 0] - 1)
