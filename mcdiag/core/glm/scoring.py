"""Fisher scoring on orthonormal columns Q, where units and collinearity cannot hurt.

It minimises deviance(Qc) + sum(penalty c^2). With g half the downhill gradient and H = Q'WQ + diag(penalty),
a step is H^-1 g, and the decrement g'H^-1 g is the squared distance left, in standard errors. Forming H is the
costly part, so a large problem starts from a fit to a sample of its rows, and keeps an H while that serves.
"""

import contextlib
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mcdiag.core.blocks import map_blocks, stack_blocks
from mcdiag.core.glm.likelihood import Likelihood
from mcdiag.core.linalg import TINY, Array, Mask
from mcdiag.errors import DataError

MOST_STEPS, MOST_HALVINGS = 200, 40
CONVERGED = 1e-18  # a decrement
CONVERGED_IF_LARGE = 1e-14  # the same, where each step is costly and the standard errors are small
GOOD_START = 1.0  # the decrement at which a sample's fit is nearer its own maximum than that is to the whole's
FLAT = 1e-9  # the decrement from which a maximum at infinity is looked for
NEAR = 1e-4  # the decrement from which a step is safe, and its gain may be lost in the deviance's rounding
OVERSHOOT = 0.5  # the steepest slope uphill at the end of a step, over that downhill at its start
ETA_ROUNDING = 1e-14  # relative
DAMPING = 1e-14  # added to the diagonal of H, relatively: it alters the steps, not where they lead
GOOD_PROGRESS = 0.003  # an old H is kept while each decrement is at most this share of the last
UNLIKE_THE_SAMPLE = 1.25  # the ratio of mean deviances from which a sample's fit is no safe start
UNLIKE_THE_NEIGHBOUR = 1.25  # the same, for a step from the fit of other columns
LARGE = 200_000  # cells
SAMPLE_STRIDE, SAMPLE_ROWS_PER_COLUMN = 25, 100


class NotConvergedError(DataError):
    def __init__(self, *_: object) -> None:
        super().__init__(
            "The fit did not converge. Check that the family and its link suit the response; the logit and log "
            "links are the surest."
        )


class Point(NamedTuple):
    coordinates: Array
    eta: Array
    score: Array  # of each row
    information: Array  # of each row
    deviance: float
    gradient: Array  # without the penalty's
    hessian: Array | None = None  # Q'WQ, here or nearby
    is_separated: bool = False
    perfect: Mask | None = None  # with fixed effects, any rows whose eta would run off for ever


@dataclass(frozen=True, eq=False)
class Scoring:
    scores: Array
    likelihood: Likelihood
    tolerance: float = CONVERGED

    def leading(self, count: int) -> "Scoring":
        return replace(self, scores=self.scores[:, :count])

    def maximum(
        self, penalty: Array, start: Point | None = None, is_separated: Callable[[Array], bool] | None = None
    ) -> Point:
        """``is_separated`` says, from an eta where the likelihood is flat, whether it rises for ever."""
        point = self.start(penalty) if start is None else start
        hessian, last, is_large = point.hessian, math.inf, self.scores.size >= LARGE
        tolerance = max(self.tolerance, CONVERGED_IF_LARGE) if is_large else self.tolerance
        for _ in range(MOST_STEPS):
            gradient = point.gradient - penalty * point.coordinates
            step = None if hessian is None or not is_large else _solved(hessian, penalty, gradient)
            if hessian is None or step is None or gradient @ step > GOOD_PROGRESS * last:
                hessian = self.gram(point.information)
                step = _solved(hessian, penalty, gradient)
            last, scale = abs(float(gradient @ step)), self.likelihood.dispersion(point.deviance)
            if is_separated is not None and last <= FLAT * scale:
                if is_separated(point.eta):
                    return point._replace(hessian=hessian, is_separated=True)
                is_separated = None
            if last <= self.negligible(point, tolerance):
                return point._replace(hessian=hessian)
            point = self._downhill(point, step, penalty, is_safe=last <= NEAR * scale)
        raise NotConvergedError

    def maximum_near(
        self, neighbour: Point | None, penalty: Array, is_separated: Callable[[Array], bool] | None = None
    ) -> Point:
        """The same, by a first step from a ``neighbour``: the maximum on the same rows for slightly other columns.

        Where a separated fit stops depends on where it began, so it always has the usual start.
        """
        if neighbour is not None and not neighbour.is_separated:
            with contextlib.suppress(NotConvergedError):
                hessian = self.gram(neighbour.information)
                target = (neighbour.information * neighbour.eta + neighbour.score) @ self.scores
                start = self.at(_solved(hessian, penalty, target))._replace(hessian=hessian)
                is_close = _is_finite(start) and start.deviance <= UNLIKE_THE_NEIGHBOUR * neighbour.deviance
                if is_close and not (point := self.maximum(penalty, start, is_separated)).is_separated:
                    return point
        return self.maximum(penalty, None, is_separated)

    def start(self, penalty: Array) -> Point:
        """A sample's fit; or the better of a weighted fit to the response's link, and the fit of its mean alone."""
        if (from_sample := self._from_a_sample(penalty)) is not None:
            return from_sample
        likelihood, eta = self.likelihood, self.likelihood.start()
        with np.errstate(all="ignore"):
            targets = [
                (eta, likelihood.at(eta).information),
                (likelihood.level() - likelihood.offset, likelihood.weights),
            ]
        points = [
            self.at(_solved(self.gram(weights), penalty, (weights * target) @ self.scores))
            for target, weights in targets
            if np.isfinite(target).all() and np.isfinite(weights).all()
        ]
        if not (points := [point for point in points if _is_finite(point)]):
            raise NotConvergedError
        return min(points, key=lambda point: point.deviance + float(penalty @ point.coordinates**2))

    def at(self, coordinates: Array) -> Point:
        eta, score, information = np.empty((3, len(self.scores)))

        def sums(part: slice) -> Array:
            block = self.scores[part]
            eta[part] = block @ coordinates
            deviance, score[part], information[part] = self.likelihood.at(eta[part], part)
            with np.errstate(all="ignore"):
                return np.append(score[part] @ block, deviance.sum())

        total = np.sum(map_blocks(sums, *self.scores.shape), axis=0)
        return Point(coordinates, eta, score, information, float(total[-1]), total[:-1])

    def gram(self, weights: Array) -> Array:
        def of_block(part: slice) -> Array:
            block = self.scores[part] * np.sqrt(weights[part, None])
            return np.asarray(block.T @ block)

        return np.asarray(np.sum(map_blocks(of_block, *self.scores.shape), axis=0))

    def leave_one_out(self, point: Point, penalty: Array, copies: Array | None) -> tuple[float, float]:
        """The mean deviance of each row after one step of the fit without it; and the trace of the hat matrix.

        With q = x'H^-1 x, that step moves the row's eta by -score q / (1 - w q). Of its ``copies``, one is left out.
        """
        values, vectors = np.linalg.eigh(_balanced(hessian := self.gram(point.information) + np.diag(penalty)))
        root = vectors / np.sqrt(np.outer(np.diag(hessian), np.maximum(values, np.finfo(float).eps)))

        def variances(part: slice) -> Array:
            turned = root.T @ self.scores[part].T
            return np.asarray(np.einsum("ij,ij->j", turned, turned))

        variance = stack_blocks(variances, *self.scores.shape)
        leverage = point.information * variance
        with np.errstate(all="ignore"):
            moved = point.eta - point.score * variance / np.maximum((1 if copies is None else copies) - leverage, 0)
        return self.likelihood.mean_deviance(moved), float(leverage.sum())

    def negligible(self, point: Point, tolerance: float) -> float:
        """The decrement that is within the ``tolerance``, or is only rounding."""
        rounding = ETA_ROUNDING**2 * float(point.information @ point.eta**2)
        return tolerance * self.likelihood.dispersion(point.deviance) + rounding

    def _downhill(self, point: Point, step: Array, penalty: Array, is_safe: bool) -> Point:
        """The expected information can make steps swing across the maximum, which the slope at their end shows."""
        before = point.deviance + penalty @ point.coordinates**2
        slope = abs((point.gradient - penalty * point.coordinates) @ step)
        for halvings in range(MOST_HALVINGS):
            new = self.at(point.coordinates + step / 2**halvings)
            if not _is_finite(new):
                continue
            is_lower = is_safe or new.deviance + penalty @ new.coordinates**2 <= before
            if is_lower and (new.gradient - penalty * new.coordinates) @ step >= -OVERSHOOT * slope:
                return new
        raise NotConvergedError

    def _from_a_sample(self, penalty: Array) -> Point | None:
        count, width = self.scores.shape
        if self.scores.size < LARGE or count < SAMPLE_STRIDE * SAMPLE_ROWS_PER_COLUMN * width:
            return None
        rows = slice(None, None, SAMPLE_STRIDE)
        sample = Scoring(np.asfortranarray(self.scores[rows]), self.likelihood.take(rows), GOOD_START)
        if np.linalg.eigvalsh(sample.gram(sample.likelihood.weights)).min() < 1 / (4 * SAMPLE_STRIDE):
            return None  # the sample misses some direction, such as a rare level
        try:
            fit = sample.maximum(penalty / SAMPLE_STRIDE)
        except NotConvergedError:
            return None
        if fit.hessian is None or not _is_finite(point := self.at(fit.coordinates)):
            return None
        if point.deviance > UNLIKE_THE_SAMPLE * SAMPLE_STRIDE * fit.deviance:
            return None
        return point._replace(hessian=fit.hessian * SAMPLE_STRIDE)


def _is_finite(point: Point) -> bool:
    return math.isfinite(point.deviance) and bool(np.isfinite(point.gradient).all())


def _balanced(hessian: Array) -> Array:
    sizes = np.sqrt(np.diag(hessian))
    return np.asarray(hessian / np.outer(sizes, sizes))


def inverse_of(gram: Array, penalty: Array) -> Array:
    return _solved(gram, penalty, np.eye(len(gram)))


def _solved(gram: Array, penalty: Array, gradient: Array) -> Array:
    """Under separation some rows' information vanishes, and H can be singular to rounding."""
    hessian, diagonal = gram.copy(), gram.diagonal() + penalty
    hessian.flat[:: len(gram) + 1] = diagonal + (DAMPING * diagonal + TINY)
    if not np.isfinite(hessian).all():
        raise NotConvergedError
    return np.asarray(np.linalg.solve(hessian, gradient), dtype=float)
