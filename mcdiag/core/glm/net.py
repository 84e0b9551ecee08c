"""A GLM's lasso or elastic net: the minimum of deviance / 2 plus the penalty, by Newton's method.

Each step is the exact elastic net of the weighted least-squares fit that mimics the GLM there. It is made on the
columns that are active or are pulled harder than they are held, so a wide table costs little more than its gradient.
Any fixed effects are absorbed with each step's weights, as the intercept is.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from mcdiag.core.glm.absorbed_scoring import RUNNING_OFF, AbsorbedScoring
from mcdiag.core.glm.likelihood import Likelihood
from mcdiag.core.glm.scoring import (
    CONVERGED_IF_LARGE,
    ETA_ROUNDING,
    FLAT,
    MOST_HALVINGS,
    MOST_STEPS,
    NEAR,
    OVERSHOOT,
    NotConvergedError,
    Point,
    Scoring,
)
from mcdiag.core.linalg import Array, Indices, Mask, triangle
from mcdiag.core.moments.absorption import Groupings
from mcdiag.core.rows import Labels
from mcdiag.core.sparse.active_set import ActiveSet
from mcdiag.core.sparse.net_penalty import NetPenalty

_LEAST_WEIGHT = 1e-14  # over the largest. It alters the steps, not where they lead
_ROWS_TO_REDUCE = 4  # for each column: from here, one triangle is quicker than a solve on the rows at each change


@dataclass(frozen=True, eq=False)
class GLMNet:
    """``columns`` has a row for each: ones, and then the predictors with mean 0 and variance 1.

    The coordinates and the penalties have the intercept first. With effects, whose groups are in ``codes``, it is 0.
    """

    columns: Array
    likelihood: Likelihood
    noise: Array
    codes: Labels | None = None

    def __post_init__(self) -> None:
        if self.codes is not None:
            object.__setattr__(self, "codes", _renumbered(self.codes))

    def on(self, rows: Indices) -> "GLMNet":
        codes = None if self.codes is None else self.codes[rows]
        return GLMNet(self.columns.take(rows, 1), self.likelihood.take(rows), self.noise, codes)

    def at(self, b: Array, effects: Array | float = 0.0) -> Point:
        """``effects`` is what those add to each row."""
        eta = self._fitted(b) + effects
        deviance, score, information = self.likelihood.at(eta)
        with np.errstate(all="ignore"):
            return Point(b, eta, score, information, float(deviance.sum()), self.columns @ score)

    def start(self, b: Array) -> Point:
        """The point with these coordinates, and the effects that suit them."""
        if self.codes is None:
            return self.at(b)
        scoring = AbsorbedScoring.of_effects_alone(self.codes, self._beside(b))
        return self.at(b, replace(scoring, tolerance=NEAR).maximum(np.zeros(0)).eta)

    def simplest(self, penalty: NetPenalty) -> Point:
        """The minimum under ever larger multiples of the penalty."""
        b = penalty.nearest_zero
        if self.codes is None:
            b[0] = Scoring(self.columns[:1].T, self._beside(b)).start(np.zeros(1)).coordinates[0]
        return self.minimum(self.start(b), penalty.infinite)

    def onward(self, before: Point, last: Point, share: float, penalty: NetPenalty) -> Point:
        """The next point of a straight path, unless the ``last`` is better."""
        b = penalty.onward(before.coordinates, last.coordinates, share)
        new = self.at(b, (1 + share) * self._effects(last) - share * self._effects(before))
        return new if _objective(new, penalty) < _objective(last, penalty) else last

    def minimum(self, point: Point, penalty: NetPenalty, tolerance: float = CONVERGED_IF_LARGE) -> Point:
        """Its last step has a decrement within the ``tolerance``, and leaves no other column pulled."""
        if not math.isfinite(point.deviance):
            raise NotConvergedError
        chosen = self._worth_moving(point, penalty)
        for _ in range(MOST_STEPS):
            new, scale = self._step(point, penalty, chosen.nonzero()[0]), self.likelihood.dispersion(point.deviance)
            move, step = new.eta - point.eta, new.coordinates - point.coordinates
            decrement = float(point.information @ move**2)
            rounding = (ETA_ROUNDING * (1 + np.abs(new.coordinates).sum())) ** 2 * point.information.sum()
            is_settled = decrement <= tolerance * scale + rounding and math.isfinite(new.deviance)
            if not is_settled and decrement <= FLAT * scale and self.codes is not None:
                is_settled = self._runs_off(new, move)  # the effects alone may fit some rows perfectly
            point = new if is_settled else self._downhill(point, new, penalty, decrement, decrement <= NEAR * scale)
            moving = self._worth_moving(point, penalty)
            if is_settled and not (moving & ~chosen).any():
                return point._replace(is_separated=self._runs_off(point, self._fitted(step)))
            chosen = moving | chosen
        raise NotConvergedError

    def edf(self, point: Point, penalty: NetPenalty) -> float:
        """Of the slopes, in the least-squares fit that mimics the GLM."""
        b = point.coordinates[1:]
        if not penalty.squared.any():
            return float(np.count_nonzero(penalty.is_between_knots(point.coordinates)[1:] & (b != 0)))
        used = b.nonzero()[0] + 1
        problem, *_, weight = self._mimic(point, used)
        return problem.edf(point.coordinates[used], penalty.take(used).times(1 / weight))

    def _worth_moving(self, point: Point, penalty: NetPenalty) -> Mask:
        return penalty.is_between_knots(point.coordinates) | (penalty.excess(point.coordinates, point.gradient)[0] > 0)

    def _runs_off(self, point: Point, move: Array) -> bool:
        is_large = np.abs(move) > RUNNING_OFF
        return bool(is_large.any() and (is_large & self.likelihood.at_the_edge(point.eta)).any())

    def _fitted(self, b: Array) -> Array:
        used = b.nonzero()[0]
        return np.asarray(b[used] @ self.columns[used] if 3 * len(used) < len(b) else b @ self.columns)

    def _effects(self, point: Point) -> Array | float:
        return 0.0 if self.codes is None else point.eta - self._fitted(point.coordinates)

    def _beside(self, b: Array) -> Likelihood:
        return replace(self.likelihood, offset=self.likelihood.offset + self._fitted(b))

    def _mimic(self, point: Point, slopes: Indices) -> tuple[ActiveSet, Array, float]:
        """The weighted least-squares problem for some ``slopes``, and its total weight.

        Between them comes what the intercept or the effects fit of each of those columns, and last of the residual.
        """
        weights = np.maximum(point.information, _LEAST_WEIGHT * point.information.max())
        weight, both = float(weights.sum()), np.vstack([self.columns[slopes], point.score / weights])
        roots = np.sqrt(weights / weight)
        if self.codes is None:
            absorbed = (both @ weights / weight)[:, None]
        else:
            absorbed = both - Groupings(self.codes, weights).absorbed_from((both * roots).T).T / roots
        both -= absorbed
        both *= roots
        both[-1] += point.coordinates[slopes] @ both[:-1]
        problem = ActiveSet(both[:-1].T, both[-1], self.noise[slopes])
        if 0 < _ROWS_TO_REDUCE * len(slopes) < len(weights) and not problem.is_well_conditioned:
            upper = triangle(both.T)
            problem = ActiveSet(upper[:, :-1], upper[:, -1], problem.noise)
        return problem, absorbed, weight

    def _step(self, point: Point, penalty: NetPenalty, chosen: Indices) -> Point:
        slopes, b = chosen[1:], point.coordinates.copy()
        problem, absorbed, weight = self._mimic(point, slopes)
        if len(slopes):
            b[slopes] = problem.minimum(b[slopes], penalty.take(slopes).times(1 / weight))
        shift = absorbed[-1] - (b - point.coordinates)[slopes] @ absorbed[:-1]
        if self.codes is not None:
            return self.at(b, self._effects(point) + shift)
        b[0] += shift[0]
        return self.at(b)

    def _downhill(self, point: Point, new: Point, penalty: NetPenalty, decrement: float, is_safe: bool) -> Point:
        """The expected information can make steps swing across the minimum, which the slope at their end shows."""
        step, move = new.coordinates - point.coordinates, new.eta - point.eta
        before, steepest = _objective(point, penalty), (1 + OVERSHOOT) * (decrement + penalty.squared @ step**2)
        for _ in range(MOST_HALVINGS):
            if math.isfinite(new.deviance) and np.isfinite(new.gradient).all():
                is_lower = is_safe or _objective(new, penalty) <= before
                if is_lower and (point.score - new.score) @ move <= steepest:
                    return new
            b = penalty.clip((point.coordinates + new.coordinates) / 2)
            new = self.at(b, (self._effects(point) + self._effects(new)) / 2)
        raise NotConvergedError


def _objective(point: Point, penalty: NetPenalty) -> float:
    return point.deviance / 2 + penalty.cost(point.coordinates)


def _renumbered(codes: Labels) -> Labels:
    return np.array([np.unique(column, return_inverse=True)[1] for column in codes.T]).T
