"""The model that a biased estimator starts from: a design with an intercept, to be centred."""

from typing import Any, ClassVar

from mcdiag.design.design import Design, require_response
from mcdiag.design.intercept import centred_design
from mcdiag.errors import McdiagError, warn
from mcdiag.fitting.estimator import Estimator, PathEstimator
from mcdiag.fitting.family import Family
from mcdiag.fitting.fit import Fit
from mcdiag.fitting.least_squares import LeastSquares
from mcdiag.results.summaries.coefficients import SEPARATED
from mcdiag.results.trace import Trace
from mcdiag.slips import Guided


class ShrunkenModel(Guided):
    """A subclass adds ``fit``, which checks its arguments and makes them an estimator."""

    _internal = ("design", "predictors", "family", "title")
    title: ClassVar[str]

    def __init__(self, design: Design, family: Family | None = None) -> None:
        self.design = self.predictors = centred_design(design, self.title)
        self.family: Family = family or LeastSquares()
        if self.family.is_linear:
            require_response(self.design)

    @property
    def formula(self) -> str:
        """The formula, with ``.`` written out."""
        return self.design.formula.text()

    def __repr__(self) -> str:
        return f"<{self.title} model {self.design.formula.text(8)}; call .fit()>"

    def _fitted(self, estimator: Estimator) -> Fit:
        fit = Fit.of(self.design, self.family, estimator)
        if not fit.solved.converged:
            plain = f" For the plain fit: {fit.solved.cure}" if self.design.has_error_df else ""
            warn(SEPARATED + plain)
        return fit

    def _trace(self, estimator: PathEstimator, values: Any) -> Trace:
        return Trace.of(self.design, self.family, estimator, values)

    def _require_least_squares(self, what: str, remedy: str) -> None:
        if not self.family.is_linear:
            raise McdiagError(f"{what} is defined for least squares. For a GLM, {remedy}.")
