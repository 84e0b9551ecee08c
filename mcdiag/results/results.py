"""What every fitted model has, whatever its estimator."""

import copy
import math
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
import pandas as pd

from mcdiag.core.inference.wald import FTest, Inference
from mcdiag.core.linalg import Array, Mask
from mcdiag.core.rows import Rows
from mcdiag.design.covariance.nickell_bias import has_nickell_bias
from mcdiag.design.covariance.safer import needs_no_check, safer_design
from mcdiag.design.design import Design
from mcdiag.design.encoding.new_rows import NewRows
from mcdiag.fitting.safer import Bias, SaferTests
from mcdiag.remedies.bootstrap import Bootstrap
from mcdiag.remedies.draws import Resampled
from mcdiag.report.blocks import Block
from mcdiag.report.summary import Result

AS_NORMAL = 1e9  # degrees of freedom


class FitResults(Result):
    """A subclass implements the ``Fit`` protocol."""

    _internal = ("is_shrunken", "is_plain", "has_shrunken_vif", "model_type", "specification", "move_to")

    is_shrunken = False
    is_plain = False
    converged = True

    if TYPE_CHECKING:

        @property
        def design(self) -> Design: ...

    @property
    def formula(self) -> str:
        """The formula, with ``.`` written out."""
        return self.design.formula.text()

    @property
    def missing_counts(self) -> "pd.Series[int]":
        """For each column, in how many of the dropped rows it was missing."""
        return self.design.missing_counts()

    def bootstrap(self, n: int = 1000, seed: int = 0) -> Bootstrap:
        """Draw the rows with replacement ``n`` times, and each time fit again and make every data-driven choice again.

        Clusters are drawn whole; without them, so are the groups of the first fixed effect. A HAC fit draws blocks of
        ``maxlags + 1`` consecutive rows or periods. A coefficient whose ``same_sign`` is well below 1, or a term whose
        ``selected`` is far from both 0 and 1, is one that the data do not settle.

        Examples
        --------
        >>> frame = mc.ols("y ~ x1 + x2", hald).fit().bootstrap().to_frame()
        >>> frame["same_sign"].round(2).tolist()
        [1.0, 1.0, 1.0]
        """
        return Bootstrap(cast("Resampled", self), n, seed)

    def safer(self) -> Self:
        """The same fit, with standard errors and tests that hold in small samples.

        Robust, survey, clustered and HAC errors are too small when a few rows, clusters or periods carry a coefficient.
        They give way to CR2 with Satterthwaite's degrees of freedom, over the rows, clusters, units or blocks of
        time that are independent. Where the scale is estimated, z gives way to t. Any other fit is returned as it is.

        Examples
        --------
        >>> fit = mc.ols("mpg ~ wt + hp", mc.datasets.load("mtcars")).fit("HC1")
        >>> [round(float(each.bse["hp"]), 4) for each in (fit, fit.safer())]
        [0.007, 0.0078]
        """
        design = safer_design(self.design)
        return self if design is self.design else cast("Self", cast("Resampled", self).refit(design))

    def safer_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """``conf_int``, with the summary's safer intervals in place of those that are too short.

        They are those of :meth:`safer`, where over 10% wider. They also allow for the bias of a lagged response beside
        an effect for each unit, in a least-squares fit with no restrictions, and for that of a GLM with few rows
        or events for each coefficient.

        Examples
        --------
        >>> fit = mc.ols("mpg ~ wt + hp", mc.datasets.load("mtcars")).fit("HC1")
        >>> [limits.loc["hp"].round(3).tolist() for limits in (fit.conf_int(), fit.safer_int())]
        [[-0.045, -0.018], [-0.052, -0.011]]
        """
        own: pd.DataFrame = cast("Any", self).conf_int(alpha)
        safer = self.safer_tests
        return own if safer is None else pd.DataFrame(safer.in_place_of(own.to_numpy(), alpha), own.index)

    @cached_property
    def safer_tests(self) -> SaferTests | None:
        """What the summary sets beside the fit's own tests; None if those need no check.

        :meta private:
        """
        design = self.design
        if design.covariance.needs_rows and not design.source.has_rows:
            return None
        twin = self if needs_no_check(design, getattr(self, "predictors", design)) else self.safer()
        bias = self._bias()
        if twin is self and bias is None:
            return None
        description = None if twin is self else twin.design.covariance.description
        return replace(twin.own_tests(), joint=twin.printed_test(), covariance=description, bias=bias)

    def unbiased_tests(self, design: Design) -> SaferTests | None:
        """Those of the fit to a design with no shrinkage, if it has one. The design's covariance is a sandwich.

        :meta private:
        """
        fit = self.unshrunken(design)
        if fit is None or np.isinf(fit.limiting_params()).any():
            return None
        tests = fit.safer_tests or fit.own_tests()
        return replace(
            tests, errors=np.where(np.isin(design.layout.param_names, fit.not_estimable()), np.nan, tests.errors)
        )

    def unshrunken(self, design: Design) -> "FitResults | None":
        """:meta private:"""
        return cast("FitResults", cast("Resampled", self).refit(design))

    def own_tests(self) -> SaferTests:
        """:meta private:"""
        params, errors = (getattr(self, name).to_numpy() for name in ("params", "bse"))
        return SaferTests(params, errors, self.df_of_params())

    def safer_blocks(self, names: Sequence[str], alpha: float, f_pvalue: float = math.nan) -> list[Block]:
        """:meta private:"""
        if self.safer_tests is None or self.design.selected:  # then only the full model's intervals hold
            return []
        return self.safer_tests.blocks(names, cast("Any", self).conf_int(alpha).to_numpy(), alpha, f_pvalue)

    def df_of_params(self) -> Array | float:
        """:meta private:"""
        inference: Inference = cast("Any", self).inference
        return inference.df_of(inference.estimate.cov_root) if inference.use_t else AS_NORMAL

    def printed_test(self) -> FTest | None:
        """The joint test that the summary prints.

        :meta private:
        """
        return None

    def _bias(self) -> Bias | None:
        return None

    def _make_own_tests(self) -> None:
        """Before the rows go, as CR2 and the safer intervals need them."""
        if self.design.source.has_rows and (self.design.covariance.needs_rows or has_nickell_bias(self.design)):
            self.summary()

    def remove_data(self) -> None:
        """A subclass replaces whatever holds rows, and does not alter it, since a copy of the fit may share it."""
        raise NotImplementedError

    def without_rows(self) -> Self:
        """:meta private:"""
        twin = copy.copy(self)
        twin.remove_data()
        return twin

    def limiting_params(self) -> Array:
        """:meta private:"""
        return np.asarray(cast("Resampled", self).params, dtype=float)

    @property
    def aliased(self) -> list[str]:
        """The columns that others reproduce exactly, and that were set to 0 for it. Shrinkage leaves none."""
        return []

    @property
    def is_perfect(self) -> bool:
        """:meta private:"""
        return False

    @property
    def kind_of_loss(self) -> Hashable:
        """:meta private:"""
        return "squared error"

    def paper_rows(self) -> dict[str, float | str]:
        """:meta private:"""
        return {}

    def require_testable(self, name: str) -> None:
        """:meta private:"""

    def row_losses(self, rows: Rows, eta: Array) -> Array:
        """:meta private:"""
        return np.asarray((rows.root_weights() * (rows.matrix[:, -1] - eta)) ** 2)

    def fixed_params(self) -> list[str]:
        """:meta private:"""
        return []

    def not_estimable(self) -> list[str]:
        """The coefficients that an exact dependence leaves arbitrary. Shrinkage leaves none.

        :meta private:
        """
        return []

    def cannot_predict(self, rows: Array) -> Mask:
        """The rows of X whose prediction would depend on such a coefficient.

        :meta private:
        """
        return np.zeros(len(rows), dtype=bool)

    def _gaps(self, rows: NewRows) -> Array:
        """0 for each row, or NaN with a warning for one that cannot be predicted."""
        return np.zeros(len(rows.matrix))
