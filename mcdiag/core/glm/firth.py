"""Firth's penalised likelihood on orthonormal columns Q, and its profiles.

It minimises deviance(Qc) - log det(Q'WQ), with W the rows' information. As a fitted mean nears the edge its row's
information vanishes, so the minimum is finite even under separation. With h a row's leverage, the penalty adds
h (log W)' / 2 to its score. Q'WQ leaves out the penalty's own curvature, so it only starts a search by BFGS.

The determinant rests on the few rows of high leverage, and each choice of those can give a peak of its own. So a peak
is left by pushing one such row out to where it has no information, which lets another take its place.
"""

import contextlib
import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mcdiag.core.glm.scoring import CONVERGED, MOST_HALVINGS, NotConvergedError, Point, Scoring
from mcdiag.core.linalg import Array, invert_triangle, squared_lengths, svd, triangle
from mcdiag.progress import track

MOST_STEPS = 1000
LONGEST_MOVE = 4.0  # of a typical row's eta in one step
NEAR = 1e-7  # the decrement from which a step is safe, and its gain may be lost in the deviance's rounding
ON_A_PROFILE = 1e-10  # the decrement that is small enough there
AT_THE_END = 1e-4  # of an interval, in the root of the rise; one more step of Newton's then squares it
HIGH_LEVERAGE, MOST_PUSHED = 0.3, 60  # rows
PUSH = 12.0  # in standard errors
HIGHER = 1e-5  # the fall in the penalised deviance that marks another peak


class Penalised(NamedTuple):
    point: Point
    deviance: float  # with the penalty
    score: Array  # of each row, with the penalty's
    gradient: Array
    root: Array  # its product with its transpose is (Q'WQ)^-1
    leverage: Array


@dataclass(frozen=True, eq=False)
class Firth:
    """``unpenalised`` has the coordinates at which maximum likelihood stopped, if it did."""

    scoring: Scoring
    unpenalised: Array | None = None

    @cached_property
    def maximum(self) -> Penalised:
        """From the nearest peak, or a higher one on the way to maximum likelihood, it moves to any higher neighbour."""
        width = self.scoring.scores.shape[1]
        start = self._at(self.scoring.start(np.zeros(width)).coordinates)
        if start is None:
            raise NotConvergedError
        peak = self._climbed(start, start.root, CONVERGED)
        rival = self._best_towards_unpenalised()
        if rival is not None and rival.deviance < peak.deviance:
            peak = self._climbed(rival, rival.root, CONVERGED)
        while (higher := self._higher_neighbour(peak)) is not None:
            peak = self._climbed(higher, higher.root, CONVERGED)
        return peak

    def signed_root(self, contrast: Array) -> float:
        """The root of the rise in penalised deviance if contrast'c is held at 0, with the sign of its estimate."""
        estimate = float(contrast @ self.maximum.point.coordinates)
        return math.copysign(self._root_of_rise(self._held_at(contrast, 0.0, self.maximum)), estimate)

    def limit(self, contrast: Array, goal: float) -> float:
        """The value of contrast'c at which the root of the rise is abs(goal), on the side that its sign gives.

        That root is nearly a line, so Newton's method finds it, held between values known to fall short and beyond.
        Each try starts from one that fell short, since far out the penalised likelihood can have other maxima.
        """
        near, estimate = self.maximum, float(contrast @ self.maximum.point.coordinates)
        unit = goal * float(np.linalg.norm(contrast @ near.root))  # Wald's margin
        short, beyond, distance = 0.0, math.inf, 1.0
        for _ in range(MOST_STEPS):
            here = self._held_at(contrast, estimate + distance * unit, near)
            root = self._root_of_rise(here)
            if root < abs(goal):
                short, near = distance, here
            else:
                beyond = distance
            half_slope = -unit * float(here.gradient @ _cheapest_move(contrast, here))
            distance += (abs(goal) - root) * root / half_slope if half_slope > 0 else math.inf
            if abs(root - abs(goal)) < AT_THE_END and math.isfinite(distance):
                return estimate + distance * unit
            if not short < distance < min(beyond, 3 * short or math.inf):
                distance = (short + beyond) / 2 if math.isfinite(beyond) else 3 * short
            if beyond - short < AT_THE_END * short:
                return estimate + distance * unit
        raise NotConvergedError

    def _best_towards_unpenalised(self) -> Penalised | None:
        best = None
        for halvings in range(0 if self.unpenalised is None else MOST_HALVINGS):
            here = self._at(np.asarray(self.unpenalised) / 2**halvings)
            if best is not None and (here is None or here.deviance >= best.deviance):
                break
            best = here
        return best

    def _higher_neighbour(self, peak: Penalised) -> Penalised | None:
        rows = np.argsort(-peak.leverage)[:MOST_PUSHED]
        rows = rows[peak.leverage[rows] >= HIGH_LEVERAGE]
        outwards = -np.sign(self.scoring.likelihood.log_information_slope(peak.point.eta))
        for row in track(rows, "starts", len(rows)):
            whitened = self.scoring.scores[row] @ peak.root
            push = PUSH * outwards[row] * peak.root @ whitened / np.linalg.norm(whitened)
            if (start := self._at(peak.point.coordinates + push)) is None:
                continue
            with contextlib.suppress(NotConvergedError):
                if (other := self._climbed(start, peak.root, NEAR)).deviance < peak.deviance - HIGHER:
                    return other
        return None

    def _root_of_rise(self, here: Penalised) -> float:
        return math.sqrt(max(here.deviance - self.maximum.deviance, 0.0))

    def _held_at(self, contrast: Array, value: float, near: Penalised) -> Penalised:
        """The maximum among the c with contrast'c = value. It is approached in stages if one leap is too far."""
        for _ in range(MOST_STEPS):
            leap = (value - contrast @ near.point.coordinates) * _cheapest_move(contrast, near)
            share = self._safe_share(leap, near)
            while (start := self._at(near.point.coordinates + share * leap)) is None:
                share /= 2
            free = svd((contrast @ near.root)[None], full=True)[2][1:]
            near = self._climbed(start, near.root @ free.T, ON_A_PROFILE)
            if share == 1:
                return near
        raise NotConvergedError

    def _climbed(self, here: Penalised, directions: Array, tolerance: float) -> Penalised:
        """The maximum along some ``directions``, on which the curvature is at first taken to be I."""
        inverse, last = np.eye(directions.shape[1]), math.inf
        for _ in range(MOST_STEPS):
            gradient = here.gradient @ directions
            step = inverse @ gradient
            decrement = float(gradient @ step)
            if decrement <= tolerance or last <= decrement <= ON_A_PROFILE:  # or only rounding is left
                return here
            step *= self._safe_share(directions @ step, here)
            for _ in range(MOST_HALVINGS):
                new = self._at(here.point.coordinates + directions @ step)
                if new is not None and (decrement <= NEAR or new.deviance <= here.deviance):
                    break
                step /= 2
            else:
                raise NotConvergedError
            change = gradient - new.gradient @ directions
            if (curvature := float(step @ change)) > 0:
                turn = np.eye(len(step)) - np.outer(step, change) / curvature
                inverse = turn @ inverse @ turn.T + np.outer(step, step) / curvature
            here, last = new, decrement
        raise NotConvergedError

    def _safe_share(self, step: Array, here: Penalised) -> float:
        """The share of a step that moves no row too far. One that is already far out may move further."""
        moves = np.abs(self.scoring.scores @ step) / (LONGEST_MOVE + np.abs(here.point.eta))
        return 1 / max(float(moves.max()), 1.0)

    def _at(self, coordinates: Array) -> Penalised | None:
        """None where the penalised likelihood is 0, to rounding."""
        point = self.scoring.at(coordinates)
        with np.errstate(all="ignore"):
            weighted = self.scoring.scores * np.sqrt(point.information[:, None])
            upper = triangle(weighted)
            root = invert_triangle(upper)
            leverage = squared_lengths(root.T @ weighted.T)
            deviance = point.deviance - 2 * float(np.log(np.abs(np.diag(upper))).sum())
            slopes = np.where(leverage > 0, self.scoring.likelihood.log_information_slope(point.eta), 0.0)
            score = point.score + leverage * slopes / 2
            gradient = score @ self.scoring.scores
        is_finite = math.isfinite(deviance) and np.isfinite(gradient).all()
        return Penalised(point, deviance, score, gradient, root, leverage) if is_finite else None


def _cheapest_move(contrast: Array, here: Penalised) -> Array:
    """The step that raises contrast'c by 1 at the least cost, by the information."""
    whitened = contrast @ here.root
    return np.asarray(here.root @ whitened / (whitened @ whitened))
