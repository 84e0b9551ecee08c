"""What the results of every estimator with a path add: its trace, and the curve that chose a point on it."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar, Generic, TypeVar, cast

import pandas as pd

from mcdiag.errors import DataError
from mcdiag.fitting.estimator import PathEstimator
from mcdiag.report.blocks import Block, Facts
from mcdiag.report.plots import curves
from mcdiag.report.plots.canvas import Axes
from mcdiag.results.model import ShrunkenModel
from mcdiag.results.plots.rules import for_comparison
from mcdiag.results.results import Results
from mcdiag.results.summaries.coefficients import fit_facts, shrunken_table
from mcdiag.results.summaries.outest import outest_listing, outest_table, require_outest
from mcdiag.results.summaries.sas_options import Options
from mcdiag.results.trace import Trace

Request = TypeVar("Request", bound=PathEstimator)


class ShrunkenResults(Results, Generic[Request]):
    """A biased fit in original units, as ``ridge``, ``pcr``, ``sparse_pcr``, ``pls`` and ``lasso`` return.

    Examples
    --------
    >>> fit = mc.glm("am ~ wt + hp", mc.datasets.load("mtcars"), family="binomial").fit()
    >>> ridge = fit.ridge(0.05)
    >>> ridge.k, bool(ridge.deviance > fit.deviance)
    (0.05, True)
    """

    _model_type: ClassVar[type[ShrunkenModel]]

    @property
    def model(self) -> Any:
        """The model, to be fitted with other arguments."""
        return self._model_type(self.design, self.underlying.family)

    @property
    def rule(self) -> str | None:
        """What chose how much to shrink, such as ``"cv"``; None if that was given."""
        return self._request.rule

    @property
    def cv_table(self) -> pd.DataFrame | None:
        """``cv_rmse`` or ``cv_deviance``, and ``cv_se``, for each value tried, if cross-validation made the choice."""
        return None if self._request.curve is None else self._request.curve.to_frame()

    def trace(self, values: Any = None) -> Trace:
        """The fits for each penalty, or each number of components, in ``values``, with this fit's other options."""
        return Trace.of(self.design, self.underlying.family, self._request, values)

    def outest(self) -> pd.DataFrame:
        """The rows of SAS's OUTEST= data set, for ridge and PCR."""
        require_outest(self._request, self.underlying.family)
        return outest_table(self.design, self._request.parameter, [(self._request.value, self._solved.estimate)])

    def plot(self, ax: Axes | None = None) -> Any:
        """The trace, with this fit marked."""
        request = self._request
        return Trace.of(self.design, self.underlying.family, request, None, request.value).plot(ax, request.value)

    def plot_cv(self, ax: Axes | None = None) -> Axes:
        """The curve of the rule that chose this fit, with the choice marked.

        Where a value was given, or came from a formula, GCV or cross-validation is drawn for comparison, and the
        title says so.
        """
        request = self._request
        if request.curve is None:
            return self._plot_rule(ax)
        return request.curve.plot(ax, request.axis(self.underlying.family))

    @property
    def _request(self) -> Request:
        return cast("Request", self.underlying.estimator)

    @property
    def _title(self) -> str:  # type: ignore[override]
        return f"{self._request.name} {'Regression' if self.underlying.family.is_linear else 'GLM'}"

    def _plot_rule(self, ax: Axes | None) -> Axes:
        """For a fit that cross-validation did not choose. The curve is only now worked out."""
        return self._plot_as_if_tuned(self._request, self._request.value, ax)

    def _plot_as_if_tuned(self, request: Request, given: float, ax: Axes | None) -> Axes:
        curve = replace(request, rule="cv").tuned(self.design, self.underlying.family).curve
        if curve is None:
            raise DataError("No predictor varies, so there is nothing to cross-validate.")
        what = "the number" if curve.parameter == "n_components" else "the penalty"
        return curves.cv_curve(curve.to_frame(), given, ax, for_comparison("Cross-validation", f"{what} was given"))

    def _blocks(self, alpha: float) -> list[Block]:
        fit, curve = self.underlying, self._request.curve
        pairs = fit_facts(fit, self._facts())
        mean_weight = self.design.about_means.mean_weight
        if curve is not None and fit.family.is_linear and not math.isclose(mean_weight, 1):
            pairs.append(("Root MSE at mean weight", self.rmse / math.sqrt(mean_weight)))  # the scale of cv_rmse
        notes = [*self._notes(), *([] if curve is None else [curve.note])]
        return [Facts(self.design.facts(), pairs), shrunken_table(fit, notes), *self._more_blocks()]

    def _sas_blocks(self, options: Options) -> list[Block]:
        return [Facts(self.design.facts(), sas=True), outest_listing(self.outest())]

    def _facts(self) -> list[Any]:
        return []

    def _notes(self) -> Iterator[str]:
        yield self._request.note

    def _more_blocks(self) -> Iterator[Block]:
        yield from ()


ShrunkenGLMResults = ShrunkenResults
