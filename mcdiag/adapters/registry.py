"""Which adapter reads which fit. Types are matched exactly and by name, so that no library need be imported."""

from collections.abc import Callable
from typing import Any

from mcdiag.adapters import statsmodels_weighted as weighted
from mcdiag.adapters.kinds import WITH_SEPARATE_RESULTS, kind_of_fit
from mcdiag.adapters.lifelines_fits import survival_regression
from mcdiag.adapters.linearmodels_fits import PANELS, instrumented, linear_model
from mcdiag.adapters.pyfixest_fits import fixest
from mcdiag.adapters.statsmodels_correlated import estimating_equations, generalised_least_squares, mixed
from mcdiag.adapters.statsmodels_counts import negative_binomial, zero_inflated
from mcdiag.adapters.statsmodels_likelihood import multinomial, ordered, proportional_hazards
from mcdiag.design.predictors import Predictors
from mcdiag.design.sources.from_covariance import Estimates
from mcdiag.errors import McdiagError
from mcdiag.locking import one_thread_at_a_time

ADAPTERS: dict[str, Callable[[Any], Predictors]] = {
    **dict.fromkeys(weighted.LEAST_SQUARES, weighted.least_squares),
    **dict.fromkeys(weighted.GENERALISED, weighted.generalised),
    "statsmodels.RLM": weighted.robust,
    "statsmodels.QuantReg": weighted.robust,
    "statsmodels.GLS": generalised_least_squares,
    "statsmodels.GLSAR": generalised_least_squares,
    "statsmodels.MixedLM": mixed,
    "statsmodels.GEE": estimating_equations,
    "statsmodels.NegativeBinomial": negative_binomial,
    "statsmodels.ZeroInflatedPoisson": zero_inflated,
    "statsmodels.ZeroInflatedNegativeBinomialP": zero_inflated,
    "statsmodels.ZeroInflatedGeneralizedPoisson": zero_inflated,
    "statsmodels.OrderedModel": ordered,
    "statsmodels.MNLogit": multinomial,
    "statsmodels.PHReg": proportional_hazards,
    **{f"pyfixest.{name}": fixest for name in ("Feols", "Feiv", "Fepois", "Felogit", "Feprobit", "Fegaussian")},
    **{f"linearmodels.{name}": linear_model for name in (*PANELS, "_OLS", "AbsorbingLS")},
    **{f"linearmodels.{name}": instrumented for name in ("IV2SLS", "IVLIML", "IVGMM", "IVGMMCUE")},
    **{f"lifelines.{name}Fitter": survival_regression for name in ("CoxPH", "CoxTimeVarying")},
    **{f"lifelines.{name}AFTFitter": survival_regression for name in ("Weibull", "LogNormal", "LogLogistic")},
}


@one_thread_at_a_time()
def predictors_of(fit: Any) -> Predictors:
    if isinstance(fit, Estimates):
        return fit
    kind = kind_of_fit(fit)
    if hasattr(fit, "fit") and kind.startswith(WITH_SEPARATE_RESULTS):
        raise McdiagError("This model has not been fitted. Pass the result of its .fit().")
    if kind not in ADAPTERS:
        raise McdiagError(
            f"A {kind.rpartition('.')[2]} fit is not supported. Pass the model-based covariance of its slopes, as "
            "mc.from_covariance(cov). For the collinearity of its predictors alone, pass a formula and the data."
        )
    return ADAPTERS[kind](fit)
