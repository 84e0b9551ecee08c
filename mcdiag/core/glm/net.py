"""A GLM's lasso or elastic net: the minimum of deviance / 2 plus the penalty, by Newton's method.

Each step is the exact elastic net of the weighted least-squares fit that mimics the GLM there. It is made on the
columns that are active or are pulled harder than they are held, so a wide table costs little more than its gradient.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from mcdiag.core.glm.likelihood import Likelihood
from mcdiag.core.glm.scoring import (
    CONVERGED_IF_LARGE,
    ETA_ROUNDING,
    MOST_HALVINGS,
    MOST_STEPS,
    NEAR,
    OVERSHOOT,
    NotConvergedError,
    Point,
    Scoring,
)
from mcdiag.core.linalg import Array, Indices, Mask, triangle
from mcdiag.core.sparse.active_set import ActiveSet
from mcdiag.core.sparse.net_penalty import NetPenalty

RUNNING_OFF = 0.01  # a last step in a linear predictor that no longer lowers the deviance
_LEAST_WEIGHT = 1e-14  # over the largest. It alters the steps, not where they lead
_ROWS_TO_REDUCE = 4  # for each column: from here, one triangle is quicker than a solve on the rows at each change


@dataclass(frozen=True, eq=False)
class GLMNet:
    """``columns`` has a row for each: ones, and then the predictors with mean 0 and variance 1.

    The coordinates and the penalties have the intercept first.
    """

    columns: Array
    likelihood: Likelihood
    noise: Array

    def on(self, rows: Indices) -> "GLMNet":
        return GLMNet(self.columns.take(rows, 1), self.likelihood.take(rows), self.noise)

    def at(self, b: Array) -> Point:
        used = b.nonzero()[0]
        eta = b[used] @ self.columns[used] if 3 * len(used) < len(b) else b @ self.columns
        deviance, score, information = self.likelihood.at(eta)
        with np.errstate(all="ignore"):
            return Point(b, eta, score, information, float(deviance.sum()), self.columns @ score)

    def simplest(self, penalty: NetPenalty) -> Point:
        """The minimum under ever larger multiples of the penalty."""
        b, likelihood = penalty.nearest_zero, self.likelihood
        beside = replace(likelihood, offset=likelihood.offset + b @ self.columns)
        b[0] = Scoring(self.columns[:1].T, beside).start(np.zeros(1)).coordinates[0]
        return self.minimum(self.at(b), penalty.infinite)

    def dispersion(self, deviance: float) -> float:
        """Its rough size, in whose units a decrement is."""
        if self.likelihood.has_unit_scale:
            return min(float(self.likelihood.weights.mean()), 1.0)
        return deviance / len(self.likelihood.response)

    def minimum(self, point: Point, penalty: NetPenalty, tolerance: float = CONVERGED_IF_LARGE) -> Point:
        """Its last step has a decrement within the ``tolerance``, and leaves no other column pulled."""
        if not math.isfinite(point.deviance):
            raise NotConvergedError
        chosen = self._worth_moving(point, penalty)
        for _ in range(MOST_STEPS):
            b, scale = self._step(point, penalty, chosen.nonzero()[0]), self.dispersion(point.deviance)
            new = self.at(b)
            move = new.eta - point.eta
            decrement = float(point.information @ move**2)
            rounding = (ETA_ROUNDING * (1 + np.abs(b).sum())) ** 2 * point.information.sum()
            is_settled = decrement <= tolerance * scale + rounding and math.isfinite(new.deviance)
            point = new if is_settled else self._downhill(point, new, penalty, decrement, decrement <= NEAR * scale)
            moving = self._worth_moving(point, penalty)
            if is_settled and not (moving & ~chosen).any():
                runs_off = np.abs(move) > RUNNING_OFF
                is_separated = runs_off.any() and (runs_off & self.likelihood.at_the_edge(point.eta)).any()
                return point._replace(is_separated=bool(is_separated))
            chosen = moving | chosen
        raise NotConvergedError

    def edf(self, point: Point, penalty: NetPenalty) -> float:
        """Of the slopes, in the least-squares fit that mimics the GLM."""
        b = point.coordinates[1:]
        if not penalty.squared.any():
            return float(np.count_nonzero(penalty.is_between_knots(point.coordinates)[1:] & (b != 0)))
        used = b.nonzero()[0] + 1
        problem, _, weight = self._mimic(point, used)
        return problem.edf(point.coordinates[used], penalty.take(used).times(1 / weight))

    def _worth_moving(self, point: Point, penalty: NetPenalty) -> Mask:
        return penalty.is_between_knots(point.coordinates) | (penalty.excess(point.coordinates, point.gradient)[0] > 0)

    def _mimic(self, point: Point, slopes: Indices) -> tuple[ActiveSet, Array, float]:
        """The weighted least-squares problem for some ``slopes``; their columns' weighted means; and the weight."""
        weights = np.maximum(point.information, _LEAST_WEIGHT * point.information.max())
        weight, z = float(weights.sum()), self.columns[slopes]
        roots, means = np.sqrt(weights / weight), z @ weights / weight
        z -= means[:, None]
        z *= roots
        y = point.coordinates[slopes] @ z + (point.score / weights - point.gradient[0] / weight) * roots
        problem = ActiveSet(z.T, y, self.noise[slopes])
        if 0 < _ROWS_TO_REDUCE * len(slopes) < len(y) and not problem.is_well_conditioned:
            upper = triangle(np.vstack([z, y]).T)
            problem = ActiveSet(upper[:, :-1], upper[:, -1], problem.noise)
        return problem, means, weight

    def _step(self, point: Point, penalty: NetPenalty, chosen: Indices) -> Array:
        slopes, b = chosen[1:], point.coordinates.copy()
        problem, means, weight = self._mimic(point, slopes)
        if len(slopes):
            b[slopes] = problem.minimum(b[slopes], penalty.take(slopes).times(1 / weight))
        b[0] += point.gradient[0] / weight - means @ (b - point.coordinates)[slopes]
        return b

    def _downhill(self, point: Point, new: Point, penalty: NetPenalty, decrement: float, is_safe: bool) -> Point:
        """The expected information can make steps swing across the minimum, which the slope at their end shows."""
        step = new.coordinates - point.coordinates
        before = point.deviance / 2 + penalty.cost(point.coordinates)
        for halvings in range(1, MOST_HALVINGS):
            if math.isfinite(new.deviance) and np.isfinite(new.gradient).all():
                is_lower = is_safe or new.deviance / 2 + penalty.cost(new.coordinates) <= before
                if is_lower and (point.score - new.score) @ (new.eta - point.eta) * 2 ** (halvings - 1) <= (
                    1 + OVERSHOOT
                ) * (decrement + penalty.squared @ step**2):
                    return new
            new = self.at(penalty.clip(point.coordinates + step / 2**halvings))
        raise NotConvergedError
