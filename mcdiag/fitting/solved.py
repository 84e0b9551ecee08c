"""What an estimator finds on a design, as arrays."""

import math
from functools import cached_property
from typing import Self

import numpy as np

from mcdiag.core.blocks import stack_blocks
from mcdiag.core.inference.wald import FTest, Inference
from mcdiag.core.linalg import Array, Indices, Mask, ratio
from mcdiag.core.resampling.bootstrap import undetermined
from mcdiag.core.solve.estimate import Estimate
from mcdiag.core.solve.rank import Solution
from mcdiag.design.design import Design
from mcdiag.diagnostics.diagnosis.dependencies import exact_equations
from mcdiag.diagnostics.diagnosis.findings import Finding
from mcdiag.diagnostics.holding import without_rows
from mcdiag.diagnostics.vif import column_inflation
from mcdiag.fitting.safer import Bias


class Solved:
    """The ``params``, the ``level`` of the linear predictor at the means, and the ``misfit``: the ssr or the deviance.

    The errors are those of an ``estimate``, which is a share of each direction in a basis. If no formula gives
    any, ``why_no_errors`` says so. Unless shrinkage settles them, the exact dependences of a ``solution`` leave some
    params arbitrary.
    """

    estimate: Estimate
    edf: float  # the effective number of slopes
    df_resid: float
    converged = True  # False if the predictors separate the response
    cure = ""  # for that
    why_no_errors: str | None = None
    has_wald_tests = True
    from_rows: tuple[str, ...] = ()  # what must be worked out before the rows go, besides the errors

    def __init__(
        self, design: Design, params: Array, level: float, misfit: float, solution: Solution | None = None
    ) -> None:
        self.design = design
        self.params = params
        self.level = level
        self.misfit = misfit
        self.solution = solution
        self.on_bound: Mask = np.zeros(len(params), dtype=bool)  # an estimator that has bounds sets it

    def count_slopes(self, edf: float) -> None:
        """For a fit whose slopes take a degree of freedom from the error for each that they have."""
        self.edf = edf
        self.df_resid = self.design.as_fitted.df - edf

    @property
    def slopes(self) -> Array:
        return self.design.layout.slopes_of(self.params)

    @property
    def with_intercept(self) -> Array:
        """The params as a family takes them: they start with an intercept, which is 0 if the model has none."""
        return np.append(self.params[: self.design.layout.first_slope].sum(), self.slopes)

    @property
    def limiting_params(self) -> Array:
        """``params``, infinite where the fit improves for ever as one grows."""
        return self.params

    def linear_predictor(self, x: Array) -> Array:
        """For rows of X, taken about the means so that large terms do not cancel. It has no offset and no effects."""
        means, slopes = self.design.as_fitted.means[:-1], self.slopes
        return stack_blocks(lambda part: (x[part] - means) @ slopes + self.level, *x.shape)

    @property
    def predictors(self) -> Design:
        """The design that the diagnostics describe."""
        return self.design

    @property
    def scale(self) -> float:
        """The variance of an error of weight 1, or the dispersion."""
        return self.misfit / self.df_resid if self.df_resid > 0 else np.nan

    @property
    def explained(self) -> float:
        """The share of the variation that any fixed effects leave."""
        return float(1 - self.misfit / spreads(self.design)[-1] ** 2)

    @property
    def llf(self) -> float:
        """The log-likelihood, of a fit that maximises it."""
        raise NotImplementedError

    @property
    def aic(self) -> float:
        return -2 * self.llf + 2 * (self.design.as_fitted.nobs - self.df_resid)

    @property
    def bic(self) -> float:
        nobs = self.design.as_fitted.nobs
        return -2 * self.llf + math.log(nobs) * (nobs - self.df_resid)

    @property
    def is_perfect(self) -> bool:
        """Whether its errors measure only rounding."""
        return False

    @property
    def separation(self) -> list[Finding]:
        return []

    def without_rows(self) -> Self:
        names = self.from_rows if self.why_no_errors else ("inference", *self.from_rows)
        return without_rows(self, {name: getattr(self, name) for name in names})

    # Errors and tests

    @cached_property
    def inference(self) -> Inference:
        return self.design.inference(self.estimate)

    @property
    def cov_root(self) -> Array:
        """Each param as a combination of the coordinates that ``inference`` is about."""
        return self.inference.estimate.cov_root

    def contrasts(self, x: Array) -> Array:
        """The same, for the linear predictor of each row of X."""
        estimate = self.inference.estimate
        contrasts = estimate.basis.scores(x)
        contrasts *= estimate.coordinate_shares
        return contrasts

    def testable(self, constraints: Array, targets: Array, separately: bool) -> tuple[Array, Array]:
        """A hypothesis about the params, as one about those of ``inference``."""
        return constraints, targets

    @cached_property
    def bse(self) -> Array:
        return self.inference.errors(self.cov_root) if self.solution is None else self.inference.bse

    @property
    def tvalues(self) -> Array:
        return np.where(self.is_fixed, np.nan, ratio(self.params, self.bse))

    @property
    def pvalues(self) -> Array:
        return self.inference.two_sided(self.tvalues, self.cov_root)

    def limits(self, alpha: float) -> Array:
        """A pair for each param."""
        margins = self.inference.critical_values(alpha, self.cov_root) * self.bse
        return np.column_stack([self.params - margins, self.params + margins])

    @property
    def vif(self) -> Array:
        """Of each slope."""
        if self.solution is None:
            return self.estimate.basis.vif(self.estimate.shares)
        return column_inflation(self.predictors)

    @property
    def joint_test(self) -> FTest | None:
        """The one that its summary prints."""
        return None

    def bias(self) -> Bias | None:
        """Any that the safer intervals must allow for."""
        return None

    def diagnosed(self, checks_signs: bool) -> tuple[Design, Inference | None]:
        """What a diagnosis describes, and the tests that it may quote."""
        return self.design, self.inference

    # What the data leave open

    @property
    def aliased(self) -> Indices:
        """The params that were set to 0 because other columns reproduce theirs."""
        return np.arange(0) if self.solution is None else self.solution.aliased + self.design.layout.first_slope

    @property
    def is_undetermined(self) -> Mask:
        """The params that an exact dependence leaves arbitrary."""
        if not len(self.aliased):
            return np.zeros(len(self.params), dtype=bool)
        moments = self.design.as_fitted
        return undetermined(moments, np.arange(moments.width))

    @property
    def is_fixed(self) -> Mask:
        """The params that restrictions leave no choice in."""
        return np.zeros(len(self.params), dtype=bool)

    def cannot_predict(self, x: Array) -> Mask:
        """The rows of X whose prediction would depend on a param that is arbitrary."""
        if not len(self.aliased):
            return np.zeros(len(x), dtype=bool)
        return np.asarray(self.design.solution.breaks_relations(x).any(axis=1))

    def broken_equation(self, x: Array) -> str:
        """The first exact dependence that fails in such rows."""
        return exact_equations(self.design)[self.design.solution.breaks_relations(x).any(axis=0).argmax()]


def spreads(design: Design) -> Array:
    """The lengths of the columns of [X, y], centred if the model has a constant."""
    return (design.about_means if design.has_constant else design.as_fitted).lengths
