"""A model over a centred design, and what an estimator that is linear in y adds: errors and VIFs."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar

import pandas as pd

from mcdiag.core.linalg import TIE, Array
from mcdiag.design.design import Design, require_response
from mcdiag.diagnostics.vif import VIF, vif_column
from mcdiag.errors import FormulaError
from mcdiag.limits import require_square
from mcdiag.models.auxiliary import least_squares
from mcdiag.models.notes import covariance_notes
from mcdiag.models.shrinkage.shrunken import ShrunkenResults
from mcdiag.models.shrinkage.tuning import Tuning
from mcdiag.remedies.full_model import with_full_model
from mcdiag.report.blocks import Column
from mcdiag.slips import Guided


class LinearModel(Guided):
    """A subclass adds ``fit``, which checks its arguments and hands them to its results as one request."""

    title: ClassVar[str]

    def __init__(self, design: Design) -> None:
        self.design = require_response(centred_design(design, self.title))

    @property
    def formula(self) -> str:
        """The formula, with ``.`` written out."""
        return self.design.formula.text()

    def __repr__(self) -> str:
        return f"<{self.title} model {self.design.formula.text(8)}; call .fit()>"


def centred_design(design: Design, title: str) -> Design:
    """The design with an intercept. A plain column of ones becomes that."""
    if design.formula.intercept:
        return design
    carriers, layout = design.for_collinearity.carriers, design.layout
    is_one_column = len(carriers) == 1 and layout.names[carriers[0]] == layout.term_of(carriers[0])
    if not is_one_column or abs(design.about_means.means[carriers[0]] - 1) > TIE:
        raise FormulaError(f"{title} centres the predictors, so it needs an intercept. Remove the 0 or -1.")
    name = layout.names[carriers[0]]
    terms = tuple(term for term, label in zip(design.formula.terms, layout.terms, strict=True) if label != name)
    return design.respecified(replace(design.formula, terms=terms, intercept=True, intercept_name=name))


class LinearResults(ShrunkenResults):
    """A biased fit in original units. The definitions are those of SAS's PROC REG."""

    has_shrunken_vif = True

    def __init__(self, design: Design, request: Any, tuning: Tuning | None = None) -> None:
        super().__init__(design, request, tuning)
        self._inference = design.inference(self._estimate)

    @property
    def bse(self) -> "pd.Series[float]":
        """Standard errors, of the model's covariance type. They leave out the bias."""
        return pd.Series(self._bse, self.design.layout.param_names)

    def cov_params(self) -> pd.DataFrame:
        """The covariance matrix of ``params``."""
        names = self.design.layout.param_names
        require_square(len(names), "The covariance matrix", "bse has the roots of its diagonal.")
        return pd.DataFrame(self._inference.covariance(self._estimate.cov_root, self._estimate.cov_root), names, names)

    @property
    def cov_type(self) -> str:
        """The covariance type, which is that of the model or the OLS fit that this came from."""
        return self.design.covariance.name

    @property
    def df_resid(self) -> float:
        """n - 1 - tr(2H - H^2)."""
        return self._estimate.df_resid

    @property
    def edf(self) -> float:
        """The effective number of slopes, tr H."""
        return self._estimate.edf

    def vif(self, by: str = "column", threshold: float = 10) -> VIF:
        """diag(C), for each design column; it may be below 1."""
        return VIF(self.design, least_squares, by, threshold, self._vif)

    def measures(self) -> dict[str, float]:
        """``rmse``, ``rsquared`` and ``max_vif``, as :func:`mcdiag.compare` shows them."""
        return {**super().measures(), "max_vif": self.vif().largest}

    def remove_data(self) -> None:
        """Discard the rows. All that needs only their summary still works, as does predicting for new ones."""
        self._make_own_tests()
        super().remove_data()
        self._inference = replace(self._inference.without_rows(), estimate=self._estimate)

    def to_frame(self) -> pd.DataFrame:
        """``estimate``, ``se`` and ``vif`` for each coefficient."""
        layout = self.design.layout
        columns = {"estimate": self._estimate.params, "se": self._bse, "vif": layout.per_param(self._vif)}
        return with_full_model(pd.DataFrame(columns, layout.param_names), self.design)

    @property
    def _bse(self) -> Array:
        return self._inference.errors(self._estimate.cov_root)

    @property
    def _vif(self) -> Array:
        return self._estimate.basis.vif(self._estimate.shares)

    def _caveats(self) -> Iterator[str]:
        yield "The estimates are biased, and the standard errors leave that out, so there are no p-values or intervals."
        yield from covariance_notes(self.design, self._inference, self.design.layout.param_names)

    def _columns(self, coefficients: Column, standardised: Column) -> list[Column]:
        vif = self.design.layout.per_param(self._vif)
        return [coefficients, Column("std err", self._bse), standardised, vif_column("VIF", vif)]
