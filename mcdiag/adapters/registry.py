"""Which adapter reads which fit. Types are matched exactly and by name, so that no library need be imported."""

from collections.abc import Callable
from typing import Any

from mcdiag.adapters import statsmodels_weighted
from mcdiag.adapters.kinds import kind_of_fit, type_name
from mcdiag.design.predictors import Predictors
from mcdiag.errors import McdiagError
from mcdiag.locking import one_thread_at_a_time
from mcdiag.wording import listing

ADAPTERS: dict[str, Callable[[Any], Predictors]] = {
    **statsmodels_weighted.ADAPTERS,
}


def is_outside_fit(source: Any) -> bool:
    """Whether it looks like a fit of any kind, and not like a table."""
    is_statsmodels = type_name(source).startswith("statsmodels.")
    return is_statsmodels or any(hasattr(type(source), name) for name in ("predict", "summary"))


@one_thread_at_a_time()
def predictors_of(fit: Any) -> Predictors:
    kind = kind_of_fit(fit)
    if hasattr(fit, "fit") and kind.startswith("statsmodels."):
        raise McdiagError("This model has not been fitted. Pass the result of its .fit().")
    if kind not in ADAPTERS:
        known = listing((name.rpartition(".")[2] for name in ADAPTERS), most=30)
        raise McdiagError(
            f"A {kind.rpartition('.')[2]} fit is not supported; {known} are. For the collinearity of its predictors "
            "alone, pass a formula and the data."
        )
    return ADAPTERS[kind](fit)
