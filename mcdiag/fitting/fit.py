"""A fit: an estimator and a family, solved on a design. It is all that the remedies and the advice are given."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np
import pandas as pd

from mcdiag.core.inference.wald import AS_NORMAL, Inference
from mcdiag.core.linalg import Array, Indices, Mask
from mcdiag.design.covariance.safer import needs_no_check, safer_design
from mcdiag.design.design import Design
from mcdiag.diagnostics.estimable import Estimable
from mcdiag.diagnostics.holding import without_rows
from mcdiag.diagnostics.vif import largest_vif
from mcdiag.errors import DataError, NoSuchResultError
from mcdiag.fitting.estimator import Estimator
from mcdiag.fitting.family import Family
from mcdiag.fitting.safer import SaferTests
from mcdiag.fitting.solved import Solved


@dataclass(frozen=True, eq=False)
class Fit:
    family: Family
    estimator: Estimator
    solved: Solved

    @classmethod
    def of(cls, design: Design, family: Family, estimator: Estimator) -> "Fit":
        """It warns of nothing."""
        estimator = estimator.tuned(design, family)
        return cls(family, estimator, estimator.solve(design, family))

    def refit(self, design: Design) -> "Fit":
        """The same request on other rows or columns, with every choice that the data made, made again."""
        return Fit.of(design, self.family, self.estimator)

    def loss(self, held_out: Design) -> float:
        """The total loss on other rows of the same columns."""
        return float(self.family.losses(held_out, self.solved.with_intercept[None])[0])

    def without_rows(self) -> "Fit":
        """Any test that has been made keeps its degrees of freedom."""
        if self.has_tests:
            _ = self.solved.pvalues
            return without_rows(self, {"safer_tests": self.safer_tests})
        is_sandwich = self.has_errors and self.family.is_linear and self.design.covariance.needs_rows
        if self.solved.on_bound.any() and not self.estimator.is_shrunken:
            return without_rows(self, {"unbounded": self.unbounded})
        return without_rows(self, {"unshrunken": self.unshrunken} if is_sandwich else {})

    @property
    def design(self) -> Design:
        return self.solved.design

    @property
    def predictors(self) -> Design:
        return self.solved.predictors

    @property
    def label(self) -> str:
        return self.estimator.label(self.family)

    @property
    def name(self) -> str:
        """The label, after that of any step that chose its terms."""
        made = self.design.last_choice
        if made and self.estimator.is_plain:
            return made
        return f"{made}, {self.label}" if made else self.label

    @property
    def has_deletion_formulas(self) -> bool:
        """Whether closed forms give the fit without any one row or term."""
        return self.estimator.is_plain and self.family.is_linear

    @property
    def is_from_moments(self) -> bool:
        """If so it can be made again at little cost, and with no rows."""
        return self.family.is_linear

    @property
    def can_refit(self) -> bool:
        """Whether it holds any rows that it needs to be made again, with its errors."""
        return self.design.source.has_rows or (self.is_from_moments and not self.design.covariance.needs_rows)

    @property
    def full(self) -> "Fit | None":
        """The fit that terms were first left out of."""
        return cast("Fit | None", self.design.full_fit)

    @property
    def params(self) -> "pd.Series[float]":
        return self.by_param(self.solved.params)

    @property
    def std_params(self) -> "pd.Series[float]":
        return pd.Series(self.std_slopes, self.design.layout.names)

    @property
    def std_slopes(self) -> Array:
        return self.solved.slopes * self.family.standardising(self.design)

    def by_param(self, values: Array) -> "pd.Series[float]":
        return pd.Series(values, self.design.layout.param_names, copy=True)

    def named(self, params: Indices | Mask) -> list[str]:
        names: list[str] = np.array(self.design.layout.param_names, dtype=object)[params].tolist()
        return names

    def measures(self) -> dict[str, float]:
        """How it does on its own rows."""
        measures = self.family.measures(self.solved)
        if self.estimator.is_plain:
            measures["max_vif"] = largest_vif(self.predictors)
        elif self.has_errors:
            measures["max_vif"] = float(self.solved.vif.max()) if len(self.solved.slopes) else np.nan
        return measures

    def estimable(self) -> Estimable:
        self.require_finite("estimable() does not work")
        return Estimable(self.design, self.solved.inference, self.family.fitted_quantity(self.design))

    def require_finite(self, refusal: str) -> None:
        if not self.solved.converged:
            raise DataError(f"{refusal} under separation. {self.solved.cure}")

    # Errors and tests

    @property
    def has_errors(self) -> bool:
        return self.solved.why_no_errors is None

    @property
    def has_tests(self) -> bool:
        return self.has_errors and not self.estimator.is_shrunken

    def with_errors(self, what: str) -> Solved:
        """``solved``; or a refusal to give ``what``."""
        require_errors(self.solved.why_no_errors, what)
        return self.solved

    def with_tests(self, what: str) -> Solved:
        """Likewise."""
        if self.estimator.is_shrunken:
            raise NoSuchResultError(
                f"This fit has no {what}. Its estimates are biased, so the usual tests do not hold. "
                ".bootstrap() shows how much they vary."
            )
        return self.with_errors(what)

    @property
    def inference(self) -> Inference:
        return self.with_errors("the covariance").inference

    def columns(self, alpha: float) -> dict[str, Array]:
        """The table of coefficients, with all that the fit has."""
        solved, per_param = self.solved, self.design.layout.per_param
        if not self.has_errors:
            return {"estimate": solved.params, "std_estimate": per_param(self.std_slopes)}
        columns = {"estimate": solved.params, "se": solved.bse}
        if self.has_tests:
            lower, upper = solved.limits(alpha).T
            columns |= {"t": solved.tvalues, "p": solved.pvalues, "lower": lower, "upper": upper}
        return columns | {"vif": np.where(np.isinf(solved.limiting_params), np.nan, per_param(solved.vif))}

    def safer(self) -> "Fit":
        """With the covariance that holds in small samples."""
        design = safer_design(self.design)
        return self if design is self.design else self.refit(design)

    @cached_property
    def safer_tests(self) -> SaferTests | None:
        """What a summary sets beside the fit's own tests; None if those need no check."""
        design = self.design
        if not self.solved.has_wald_tests or (design.covariance.needs_rows and not design.source.has_rows):
            return None
        twin = self if needs_no_check(design, self.predictors) else self.safer()
        bias = self.solved.bias()
        if twin is self and bias is None:
            return None
        description = None if twin is self else twin.design.covariance.description
        return replace(_own_tests(twin.solved), joint=twin.solved.joint_test, covariance=description, bias=bias)

    def safer_limits(self, alpha: float) -> Array:
        """A pair for each param: the fit's own, unless that is too short."""
        own = self.with_tests("intervals").limits(alpha)
        return own if self.safer_tests is None else self.safer_tests.in_place_of(own, alpha)

    def has_short_limits(self, alpha: float) -> bool:
        """Whether any of its own intervals gives way to a safer one."""
        if not self.has_tests or self.safer_tests is None:
            return False
        return not np.array_equal(self.safer_limits(alpha), self.solved.limits(alpha), equal_nan=True)

    @cached_property
    def unshrunken(self) -> Solved | None:
        """The plain fit to the same design, if it has one."""
        return self.family.maximum(self.design) if self.design.has_error_df else None

    @cached_property
    def unbounded(self) -> "Fit | None":
        """A restricted fit without its inequalities; None if only they keep a GLM's coefficients finite."""
        try:
            fit = Fit.of(self.design, self.family, self.estimator.unbiased())
        except DataError:
            return None
        return fit if fit.solved.converged else None

    def unbiased_tests(self, design: Design) -> SaferTests | None:
        """Those of the fit with no shrinkage, if the design has one. The design's covariance is a sandwich."""
        if self.estimator.is_shrunken and not design.has_error_df:
            return None
        fit = Fit.of(design, self.family, self.estimator.unbiased())
        if not fit.solved.converged or fit.solved.df_resid <= 0:
            return None
        tests = fit.safer_tests or _own_tests(fit.solved)
        return replace(tests, errors=np.where(fit.solved.is_undetermined, np.nan, tests.errors))


def _own_tests(solved: Solved) -> SaferTests:
    inference = solved.inference
    return SaferTests(solved.params, solved.bse, inference.df_of(solved.cov_root) if inference.use_t else AS_NORMAL)


def require_errors(why_none: str | None, what: str) -> None:
    if why_none is not None:
        raise NoSuchResultError(
            f"{why_none}, so there is no formula for {what}. A fit's bootstrap() gives standard errors and intervals."
        )
