"""Which adapter reads which fit. Types are matched exactly and by name, so that no library need be imported."""

from collections.abc import Callable
from typing import Any

from mcdiag.adapters import (
    lifelines_fits,
    linearmodels_fits,
    pyfixest_fits,
    statsmodels_correlated,
    statsmodels_counts,
    statsmodels_likelihood,
    statsmodels_robust,
    statsmodels_weighted,
)
from mcdiag.adapters.kinds import WITH_SEPARATE_RESULTS, kind_of_fit
from mcdiag.design.predictors import Predictors
from mcdiag.design.sources.from_covariance import Estimates
from mcdiag.errors import McdiagError
from mcdiag.locking import one_thread_at_a_time

ADAPTERS: dict[str, Callable[[Any], Predictors]] = {
    **statsmodels_weighted.ADAPTERS,
    **statsmodels_robust.ADAPTERS,
    **statsmodels_correlated.ADAPTERS,
    **statsmodels_counts.ADAPTERS,
    **statsmodels_likelihood.ADAPTERS,
    **pyfixest_fits.ADAPTERS,
    **linearmodels_fits.ADAPTERS,
    **lifelines_fits.ADAPTERS,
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
