"""Fisher scoring with fixed effects, whose dummies D are never built.

For columns Q and the information W, let A = (D'WD)^- D'WQ. The rows' scores s give the effects alone the step
a = (D'WD)^- D's. The coordinates' step c then solves the Schur complement, (Q'WQ - Q'WDA + diag(penalty)) c =
Q's - Q'WDa less the penalty's pull, and the effects' whole step is a - Ac.
"""

import contextlib
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mcdiag.core.blocks import map_blocks, stack_blocks
from mcdiag.core.glm import scoring
from mcdiag.core.glm.likelihood import Likelihood
from mcdiag.core.glm.scoring import NotConvergedError, Point
from mcdiag.core.linalg import TINY, Array, Mask, squared_lengths
from mcdiag.core.moments.absorption import Groupings, group_sums
from mcdiag.core.moments.conjugate_gradients import CONVERGED
from mcdiag.core.moments.few_levels import FewLevels
from mcdiag.core.rows import Labels, Rows

RUNNING_OFF = 0.01  # a last step in a linear predictor that no longer lowers the deviance
ROUGHLY = 1e-4  # the relative error that a step may have: it alters the way, not where that leads
GOOD_PROGRESS = 0.02  # an old Hessian is kept while each decrement is at most this share of the last
DAMPING = 1e-13  # of a column's information before the effects take theirs, which is the rounding in what they leave
LEAST_WEIGHT = 1e-30  # over the largest
SAMPLE_PENALTY = 0.01  # as a share of the information, to hold a direction that a sample says little of
SWEEPS = 2
UNSEEN = 1e-8  # what the other rows leave of a direction of length 1 that lives on the separated ones


class _Step(NamedTuple):
    coordinates: Array
    effects: list[Array]
    decrement: float


class _Hessian:
    """At some ``information``. ``left`` is the Schur complement."""

    def __init__(self, problem: "AbsorbedScoring", information: Array) -> None:
        x, codes, self._directions = problem.scores, problem.codes, problem.directions
        weights = workable(information)
        self.groupings = groupings = Groupings(codes, weights)
        gram = scoring.Scoring(x, problem.likelihood).gram(weights)
        if not np.isfinite(gram).all():
            raise NotConvergedError
        sums = group_sums(groupings.sizes, np.zeros(x.shape[1]), Rows(x, weights), codes)
        self._solve = FewLevels(groupings).effects if FewLevels.suit(groupings) else groupings.effects
        effects = self._solve(sums, np.sqrt(gram.diagonal()) * ROUGHLY**2 / CONVERGED)
        left = gram - sum(each.T @ effect for each, effect in zip(sums, effects, strict=True))
        self.left = self._directions.T @ (left + left.T + 2 * DAMPING * np.diag(gram.diagonal())) @ self._directions / 2
        self.effects = effects
        self._x = x

    def step(self, score: Array, penalty: Array, coordinates: Array) -> _Step:
        groupings = self.groupings
        sums = [np.bincount(column, score).astype(float) for column in groupings.codes.T]
        length = math.sqrt(sum(each @ (each / totals) for each, totals in zip(sums, groupings.totals, strict=True)))
        rounding = np.linalg.norm(score) / math.sqrt(groupings.totals[0].sum() / len(score))
        size = np.array([max(length * ROUGHLY / CONVERGED, rounding)])
        alone = [each[:, 0] for each in self._solve([each[:, None] for each in sums], size)]
        pull = score @ self._x - sum(each @ effect for each, effect in zip(sums, self.effects, strict=True))
        gradient = pull @ self._directions - penalty * coordinates
        step = np.asarray(np.linalg.solve(self.left + np.diag(penalty + TINY), gradient), dtype=float)
        slopes = self._directions @ step
        decrement = gradient @ step + sum(each @ own for each, own in zip(sums, alone, strict=True))
        effects = [own - effect @ slopes for own, effect in zip(alone, self.effects, strict=True)]
        return _Step(step, effects, abs(float(decrement)))


@dataclass(frozen=True, eq=False)
class AbsorbedScoring:
    """As ``Scoring``. But for what the groups in ``codes`` explain, ``scores @ directions`` is orthonormal.

    A point's eta includes the effects. If they alone fit some rows perfectly, the slopes are still finite.
    """

    scores: Array
    directions: Array
    codes: Labels
    likelihood: Likelihood
    tolerance: float = scoring.CONVERGED

    @classmethod
    def of_effects_alone(cls, codes: Labels, likelihood: Likelihood) -> "AbsorbedScoring":
        return cls(np.zeros((len(codes), 0)), np.zeros((0, 0)), codes, likelihood)

    def leading(self, count: int) -> "AbsorbedScoring":
        return replace(self, directions=self.directions[:, :count])

    def maximum(
        self, penalty: Array, start: Point | None = None, is_separated: Callable[[Array], bool] | None = None
    ) -> Point:
        """A test that ``is_separated`` knows nothing of the effects, so the rows that keep moving decide instead."""
        point = start or self._from_a_sample(penalty) or self._start(penalty)
        hessian, last, is_large = None, math.inf, self.scores.size >= scoring.LARGE
        tolerance = max(self.tolerance, scoring.CONVERGED_IF_LARGE) if is_large else self.tolerance
        for _ in range(scoring.MOST_STEPS):
            step = hessian.step(point.score, penalty, point.coordinates) if hessian and is_large else None
            if step is None or step.decrement > GOOD_PROGRESS * last:
                hessian = None  # its tables are as large as a few columns
                hessian = _Hessian(self, point.information)
                step = hessian.step(point.score, penalty, point.coordinates)
            last, scale, move = step.decrement, self.likelihood.dispersion(point.deviance), self._move(step)
            if last <= scoring.FLAT * scale and max(move.max(), -move.min()) > RUNNING_OFF:
                perfect = self.likelihood.at_the_edge(point.eta) & (np.abs(move) > RUNNING_OFF)
                if perfect.any():
                    is_open = self._leaves_open(perfect, penalty == 0)
                    return point._replace(is_separated=is_open, perfect=perfect)
            if last <= tolerance * scale + scoring.ETA_ROUNDING**2 * point.information.sum() * point.eta.var():
                return point
            point = point._replace(score=np.zeros(0), information=np.zeros(0))  # to make room for the next
            point = self._downhill(point, step, move, penalty, is_safe=last <= scoring.NEAR * scale)
            del move
        raise NotConvergedError

    def maximum_near(
        self, neighbour: Point | None, penalty: Array, is_separated: Callable[[Array], bool] | None = None
    ) -> Point:
        """The same, by a first step from the maximum on the same rows for slightly other columns."""
        if neighbour is not None and neighbour.perfect is None:
            with contextlib.suppress(NotConvergedError):
                start = self._fitted(neighbour.information * neighbour.eta + neighbour.score, neighbour, penalty)
                if start.deviance <= scoring.UNLIKE_THE_NEIGHBOUR * neighbour.deviance:
                    return self.maximum(penalty, start)
        return self.maximum(penalty)

    def leave_one_out(self, point: Point, penalty: Array, copies: Array | None) -> tuple[float, float]:
        """As ``Scoring``'s. The trace is the coordinates' alone."""
        groupings = Groupings(self.codes, weights := workable(point.information))
        roots = np.sqrt(weights[:, None])
        left = groupings.absorbed_from(self.scores @ self.directions * roots)
        own = np.einsum("ij,ij->i", left @ np.linalg.pinv(left.T @ left + np.diag(penalty), hermitian=True), left)
        leverage = own + groupings.leverage()
        with np.errstate(all="ignore"):
            moved = point.eta - point.score * leverage / weights / np.maximum(
                (1 if copies is None else copies) - leverage, 0
            )
        return self.likelihood.mean_deviance(moved), float(own.sum())

    def _start(self, penalty: Array) -> Point:
        """A weighted fit to the response's link or, if that is no possible fit, the mean alone."""
        likelihood, nothing = self.likelihood, np.zeros(len(penalty))
        first = self._at(nothing, likelihood.start())
        if math.isfinite(first.deviance):
            target = first.information * first.eta + first.score
            first = first._replace(eta=np.zeros(0), score=np.zeros(0))
            if math.isfinite((point := self._fitted(target, first, penalty)).deviance):
                return point
        if not math.isfinite((point := self._at(nothing, np.full(len(self.codes), likelihood.level()))).deviance):
            raise NotConvergedError
        return point

    def _from_a_sample(self, penalty: Array) -> Point | None:
        """For many counts: the slopes of a sample of the groups, and then each effect in turn by its closed form."""
        likelihood, stride, (count, width) = self.likelihood, scoring.SAMPLE_STRIDE, self.scores.shape
        if not likelihood.is_log_linear or self.scores.size < scoring.LARGE:
            return None
        rows = np.flatnonzero(self.codes[:, self.codes.max(axis=0).argmax()] % stride == 0)
        counts = likelihood.weights * likelihood.response
        totals = [np.bincount(column, counts) for column in self.codes.T]
        if not scoring.SAMPLE_ROWS_PER_COLUMN * width < len(rows) < count / 4 or not all(map(np.all, totals)):
            return None
        codes, x = Groupings(self.codes, None).of_some(rows).codes, np.asfortranarray(self.scores[rows])
        sample = AbsorbedScoring(x, self.directions, codes, likelihood.take(rows), scoring.GOOD_START)
        held = (penalty + SAMPLE_PENALTY * counts.sum() / likelihood.weights.sum()) * len(rows) / count
        try:
            coordinates = sample.maximum(held, sample._start(held)).coordinates
        except NotConvergedError:
            return None
        eta = self.scores @ (self.directions @ coordinates)
        with np.errstate(all="ignore"):
            expected = np.multiply(likelihood.mean(eta), likelihood.weights, out=counts)
            for column, total in [*zip(self.codes.T, totals, strict=True)] * SWEEPS:
                factors = total / np.bincount(column, expected)
                expected *= factors.take(column, mode="clip")
                eta += np.log(factors).take(column, mode="clip")
        point = self._at(coordinates, eta)
        return point if math.isfinite(point.deviance) else None

    def _fitted(self, target: Array, weighting: Point, penalty: Array) -> Point:
        """The weighted least-squares fit to a response, whose product with the weights is the ``target``."""
        step = _Hessian(self, weighting.information).step(target, penalty, np.zeros(len(penalty)))
        return self._at(step.coordinates, self._move(step))

    def _at(self, coordinates: Array, eta: Array) -> Point:
        score, information = np.empty(len(eta)), np.empty(len(eta))

        def of_block(part: slice) -> float:
            deviance, score[part], information[part] = self.likelihood.at(eta[part], part)
            return float(deviance.sum())

        return Point(coordinates, eta, score, information, sum(map_blocks(of_block, len(eta), 8)), np.zeros(0))

    def _move(self, step: _Step) -> Array:
        slopes = self.directions @ step.coordinates

        def of_block(part: slice) -> Array:
            move = self.scores[part] @ slopes
            for effect, column in zip(step.effects, self.codes[part].T, strict=True):
                move += effect.take(column, mode="clip")
            return move

        return stack_blocks(of_block, *self.scores.shape)

    def _downhill(self, point: Point, step: _Step, move: Array, penalty: Array, is_safe: bool) -> Point:
        before, change = point.deviance + penalty @ point.coordinates**2, step.coordinates
        for _ in range(scoring.MOST_HALVINGS):
            new = self._at(point.coordinates + change, point.eta + move)
            if math.isfinite(new.deviance) and (is_safe or new.deviance + penalty @ new.coordinates**2 <= before):
                slope = new.score @ move - penalty * new.coordinates @ change
                if slope >= -scoring.OVERSHOOT * step.decrement:
                    return new
            move, change, step = move / 2, change / 2, step._replace(decrement=step.decrement / 2)
        raise NotConvergedError

    def _leaves_open(self, perfect: Mask, is_free: Mask) -> bool:
        """Whether the other rows say nothing of some combination of the coordinates that have no penalty."""
        if not is_free.any() or perfect.all():
            return bool(is_free.any())
        weights = np.asarray(self.likelihood.weights)
        columns = (self.scores @ self.directions[:, is_free] * np.sqrt(weights[:, None]))[~perfect]
        left = Groupings(self.codes, weights).of_some(~perfect).absorbed_from(columns)
        sizes = np.linalg.svd(left, compute_uv=False)
        return bool(len(sizes) < is_free.sum() or sizes.min() < UNSEEN * max(squared_lengths(columns).max() ** 0.5, 1))


def workable(information: Array) -> Array:
    """So that every group has some weight."""
    least = LEAST_WEIGHT * information.max()
    if not 0 < least < math.inf:
        raise NotConvergedError
    return information if information.min() >= least else np.maximum(information, least)
