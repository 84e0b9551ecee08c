"""A GLM's maxima in one basis, along a path of shares."""

from collections.abc import Iterator
from dataclasses import replace
from typing import cast

import numpy as np

from mcdiag.core.glm.scoring import CONVERGED, NEAR, Point, Scoring, inverse_of
from mcdiag.core.glm.stacked import Stack, StackedScoring
from mcdiag.core.linalg import Array
from mcdiag.core.solve.estimate import Basis
from mcdiag.design.design import Design
from mcdiag.fitting.glm.maximum import PenalisedMaximum
from mcdiag.fitting.glm.specification import Specification
from mcdiag.progress import track

_FEW, _IN_A_STACK = 3, 48  # fits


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
        for shares in track(path, "fits", len(path)):
            point = self.at(shares, None if point is None or point.is_separated else point, tolerance)
            yield point

    def coordinates(self, path: Array) -> Array:
        """Only those, on all the basis's directions. They are found together where they can be."""
        found = self._together(path) if isinstance(self.scoring, Scoring) and len(path) > _FEW else None
        if found is None:
            found = np.full((len(path), self.scoring.scores.shape[1]), np.nan)
        left = np.flatnonzero(np.isnan(found).any(axis=1))
        for row, point in zip(left, self.along(path[left]), strict=True):
            found[row] = np.pad(point.coordinates, (0, found.shape[1] - len(point.coordinates)))
        return found

    def solved(self, shares: Array, point: Point) -> PenalisedMaximum:
        penalty = self._penalty(shares)[self._basis.moments.first_slope :]
        return PenalisedMaximum(self._design, self._specification, self._basis, penalty, point)

    def leave_one_out(self, shares: Array, point: Point) -> tuple[float, float]:
        """The approximate mean deviance, and the effective number of slopes."""
        penalty, copies = self._penalty(shares), self._design.rows().copies
        deviance, trace = self.scoring.leading(len(penalty)).leave_one_out(point, penalty, copies)
        return deviance, trace - self._basis.moments.first_slope

    def _together(self, path: Array) -> Array | None:
        """Each stack is near its middle fit."""
        width, found, near = self.scoring.scores.shape[1], [], None
        for some in np.array_split(path, max(len(path) // _IN_A_STACK, 1)):
            near = self.at(some[len(some) // 2], near, NEAR)
            if near.is_separated:
                return None
            stacked = StackedScoring(cast("Scoring", self.scoring), near)
            penalties, inverses = np.zeros((len(some), width)), np.zeros((len(some), width, width))
            for shares, penalty, inverse in zip(some, penalties, inverses, strict=True):
                used = slice(len(own := self._penalty(shares)))
                penalty[used], inverse[used, used] = own, inverse_of(stacked.hessian[used, used], own)
            stack = Stack(stacked.one_step(inverses), inverses, penalties)
            found.append(stacked.maxima(len(some), stack.part))
        return np.vstack(found)

    def _penalty(self, shares: Array) -> Array:
        """On each coordinate that is used, any intercept's first."""
        return np.append(np.zeros(self._basis.moments.first_slope), 1 / shares[shares > 0] - 1)
