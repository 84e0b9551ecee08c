"""Naming a fit's exact type. A subclass is another kind: GEE, say, is a GLM with another covariance."""

from typing import Any

from mcdiag.errors import DataError, McdiagError

_MARKS_OF_RESTRICTION = ("regularized", "constraints", "results_constrained")


def type_name(value: Any) -> str:
    """Its library and its class, such as ``statsmodels.OLS``."""
    return f"{type(value).__module__.partition('.')[0]}.{type(value).__qualname__}"


def kind_of_fit(fit: Any) -> str:
    """statsmodels' results go by their model, since several models share one class of results."""
    is_statsmodels = type_name(fit).startswith("statsmodels.") and hasattr(fit, "model")
    return type_name(fit.model if is_statsmodels else fit)


def require_plain_results(result: Any, *classes: str) -> None:
    """Raise unless one of statsmodels' results is of one of these classes, and came from a plain ``fit()``."""
    if getattr(result.model, "exog", None) is None:
        raise DataError("This fit's data have been removed, so its design is not known.")
    inner = getattr(result, "_results", result)
    is_restricted = any(getattr(inner, name, None) is not None for name in _MARKS_OF_RESTRICTION)
    if is_restricted or type_name(inner) not in [f"statsmodels.{name}" for name in classes]:
        raise McdiagError(
            f"This {type(result.model).__name__} fit is penalised or constrained, so its variances are not those of "
            "its design. For the plain fit, pass result.model.fit()."
        )
