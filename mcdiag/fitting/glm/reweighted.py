"""Any fit by least squares as a GLM's: it is made to the working response, again and again, until that settles."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from mcdiag.core.glm.likelihood import Likelihood
from mcdiag.core.glm.scoring import CONVERGED_IF_LARGE, MOST_HALVINGS, MOST_STEPS, NEAR, NotConvergedError, Point
from mcdiag.core.inference.wald import Inference
from mcdiag.core.linalg import Array, Indices, Mask
from mcdiag.design.design import Design
from mcdiag.errors import DataError
from mcdiag.fitting.family import Penalty, Solve
from mcdiag.fitting.glm.maximum import Maximum
from mcdiag.fitting.glm.specification import Specification
from mcdiag.fitting.glm.working import working_design
from mcdiag.fitting.solved import Solved

RUNNING_OFF = 0.01  # a last step in a linear predictor that no longer lowers the deviance


def reweighted(design: Design, specification: Specification, solve: Solve, penalty: Penalty | None) -> "Reweighted":
    likelihood, x = specification.likelihood(design), design.rows("A GLM").predictors
    point, slopes, least = _at(likelihood, likelihood.start()), np.zeros(x.shape[1]), np.inf
    for _ in range(MOST_STEPS):
        linear = solve(working_design(design, likelihood, point, observed=False))
        move = linear.linear_predictor(x) - point.eta
        scale = 1.0 if likelihood.has_unit_scale else point.deviance / len(x)
        decrement = float(point.information @ move**2)
        if least < np.inf and decrement <= CONVERGED_IF_LARGE * scale:
            if np.abs(move[likelihood.at_the_edge(point.eta)]).max(initial=0.0) > RUNNING_OFF:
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


def _at(likelihood: Likelihood, eta: Array) -> Point:
    deviance, score, information = likelihood.at(eta)
    return Point(np.zeros(0), eta, score, information, float(deviance.sum()), np.zeros(0))


class Reweighted(Maximum):
    """Its errors, and what it leaves open, are those of the last ``linear`` fit."""

    def __init__(self, design: Design, specification: Specification, point: Point, linear: Solved) -> None:
        level = float(linear.linear_predictor(design.as_fitted.means[None, :-1])[0])
        super().__init__(design, specification, point, level, linear.slopes)
        self.params = linear.params
        self.why_no_errors = linear.why_no_errors
        self.linear = linear

    @property
    def edf(self) -> float:
        return self.linear.edf

    @property
    def df_resid(self) -> float:
        return self.linear.df_resid

    @cached_property
    def inference(self) -> Inference:
        inference = self.linear.inference
        if self.design.covariance.kind != "nonrobust":
            return inference
        size = inference.estimate.moments.lengths[-1]
        return replace(inference, meat=np.eye(len(inference.estimate.coordinates)) * (self.scale / size / size))

    @property
    def cov_root(self) -> Array:
        return self.linear.cov_root

    def contrasts(self, x: Array) -> Array:
        return self.linear.contrasts(x)

    def testable(self, constraints: Array, targets: Array, separately: bool) -> tuple[Array, Array]:
        return self.linear.testable(constraints, targets, separately)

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
