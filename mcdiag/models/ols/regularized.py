"""statsmodels' elastic net on one of mcdiag's designs."""

from typing import Any

from statsmodels.base.data import PandasData
from statsmodels.regression import linear_model

from mcdiag.design.design import Design
from mcdiag.design.encoding.patsy_spec import design_info
from mcdiag.models.ols.arrays import LazyModel


class _DataWithFormula(PandasData):
    """Tells statsmodels how to turn new rows into design columns."""

    design: Design

    @property
    def model_spec(self) -> Any:
        return design_info(self.design)

    @property
    def design_info(self) -> Any:
        return self.model_spec


def regularized(model: LazyModel, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """The results are statsmodels' own, on a model of its own, and predict from the original columns."""
    design, y, x = model.design, model.data.orig_endog, model.data.orig_exog
    plain = linear_model.WLS(y, x, model.weights) if design.weighting else linear_model.OLS(y, x)
    results = plain.fit_regularized(*args, **options)
    if not design.source.base.by_position:
        results.model.formula = design.formula.text()
        results.model.data.__class__ = _DataWithFormula
        results.model.data.design = design.without_rows()
    return results
