"""Any fit by least squares as a GLM's: it is made to the working response, again and again, until that settles."""

from functools import cached_property

import numpy as np

from mcdiag.core.glm.absorbed_scoring import RUNNING_OFF
from mcdiag.core.glm.likelihood import Likelihood
from mcdiag.core.glm.scoring import CONVERGED_IF_LARGE, FLAT, MOST_HALVINGS, MOST_STEPS, NEAR, NotConvergedError, Point
from mcdiag.core.inference.wald import Inference
from mcdiag.core.linalg import Array, Indices, Mask
from mcdiag.design.design import Design
from mcdiag.errors import DataError
from mcdiag.fitting.family import Penalty, Solve
from mcdiag.fitting.glm.maximum import Maximum
from mcdiag.fitting.glm.specification import Specification
from mcdiag.fitting.glm.working import working_design
from mcdiag.fitting.solved import Solved


def reweighted(design: Design, specification: Specification, solve: Solve, penalty: Penalty | None) -> "Reweighted":
    likelihood, x = specification.likelihood(design), design.rows("A GLM").predictors
    point, slopes, least = _at(likelihood, likelihood.start()), np.zeros(x.shape[1]), np.inf
    for _ in range(MOST_STEPS):
        linear = solve(working := working_design(design, likelihood, point, observed=False))
        move = _fitted(working, linear, x) - point.eta
        scale = 1.0 if likelihood.has_unit_scale else point.deviance / len(x)
        decrement = float(point.information @ move**2)
        runs_off = decrement <= FLAT * scale and (np.abs(move[likelihood.at_the_edge(point.eta)]) > RUNNING_OFF).any()
        is_flat = decrement <= CONVERGED_IF_LARGE * scale or (runs_off and design.effects is not None)
        if least < np.inf and is_flat:
            if runs_off and (design.effects is None or np.abs(x @ (linear.slopes - slopes)).max() > RUNNING_OFF):
                raise DataError(
                    "The terms that are left free separate the response, so no finite coefficients fit best."
                )
            return Reweighted(design, specification, _at(likelihood, point.eta + move), linear)
        for share in 0.5 ** np.arange(MOST_HALVINGS if least < np.inf else 1):
            new, new_slopes = _at(likelihood, point.eta + share * move), slopes + share * (linear.slopes - slopes)
            objective = new.deviance + (0.0 if penalty is None else penalty(new_slopes))
            if objective < least or (decrement <= NEAR * scale and np.isfinite(objective)):
                break
        else:
            raise NotConvergedError
        point, slopes, least = new, new_slopes, objective
    raise NotConvergedError


def _fitted(working: Design, linear: Solved, x: Array) -> Array:
    if working.effects is None or working.groupings is None:
        return linear.linear_predictor(x)
    return linear.linear_predictor(working.rows().predictors) + working.effects.of_the_response(working.groupings.codes)


def _at(likelihood: Likelihood, eta: Array) -> Point:
    deviance, score, information = likelihood.at(eta)
    return Point(np.zeros(0), eta, score, information, float(deviance.sum()), np.zeros(0))


class Reweighted(Maximum):
    """Its errors, and what it leaves open, are those of the last ``linear`` fit."""

    def __init__(self, design: Design, specification: Specification, point: Point, linear: Solved) -> None:
        level = float(linear.linear_predictor(design.as_fitted.means[None, :-1])[0])
        super().__init__(design, specification, point, level, linear.slopes)
        self.params = linear.params
        self.on_bound = linear.on_bound
        self.why_no_errors = linear.why_no_errors
        self.linear = linear
        self.edf = linear.edf
        self.df_resid = linear.df_resid

    @cached_property
    def inference(self) -> Inference:
        return self._on_own_scale(self.linear.inference)

    @property
    def cov_root(self) -> Array:
        return self.linear.cov_root

    def contrasts(self, x: Array) -> Array:
        return self.linear.contrasts(x)

    def testable(self, constraints: Array, targets: Array, separately: bool) -> tuple[Array, Array]:
        return self.linear.testable(constraints, targets, separately)

    def diagnosed(self, checks_signs: bool) -> tuple[Design, Inference]:
        return self.linear.design, self.inference

    @property
    def vif(self) -> Array:
        return self.linear.vif

    @property
    def aliased(self) -> Indices:
        return self.linear.aliased

    @property
    def is_undetermined(self) -> Mask:
        return self.linear.is_undetermined

    @property
    def is_fixed(self) -> Mask:
        return self.linear.is_fixed

    def cannot_predict(self, x: Array) -> Mask:
        return self.linear.cannot_predict(x)
