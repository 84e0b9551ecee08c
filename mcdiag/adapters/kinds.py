"""Naming a fit's exact type. A subclass is another kind: GEE, say, is a GLM with another covariance."""

from collections.abc import Sequence
from typing import Any

from mcdiag.adapters.statsmodels_edits import has_edited_rows
from mcdiag.design.predictors import Fact
from mcdiag.design.sources.from_covariance import Estimates
from mcdiag.errors import DataError, McdiagError
from mcdiag.wording import listing

LIBRARIES = ("statsmodels.", "pyfixest.", "linearmodels.", "lifelines.")
WITH_SEPARATE_RESULTS = ("statsmodels.", "linearmodels.")
_MARKS_OF_RESTRICTION = ("regularized", "constraints", "results_constrained")


def type_name(value: Any) -> str:
    """Its library and its class, such as ``statsmodels.OLS``."""
    return f"{type(value).__module__.partition('.')[0]}.{type(value).__qualname__}"


def is_outside_fit(source: Any) -> bool:
    """Whether it looks like a fit of any kind, and not like a table."""
    if isinstance(source, Estimates) or type_name(source).startswith(LIBRARIES):
        return True
    return any(hasattr(type(source), name) for name in ("predict", "summary"))


def kind_of_fit(fit: Any) -> str:
    """statsmodels' and linearmodels' results go by their model, since several models share one class of results."""
    has_model = type_name(fit).startswith(WITH_SEPARATE_RESULTS) and hasattr(fit, "model")
    return type_name(fit.model if has_model else fit)


def require_plain_results(result: Any, *classes: str) -> None:
    """Raise unless one of statsmodels' results is of one of these classes, and came from a plain ``fit()``."""
    if getattr(result.model, "exog", None) is None:
        raise DataError("This fit's data have been removed, so its design is not known.")
    inner = getattr(result, "_results", result)
    is_restricted = any(getattr(inner, name, None) is not None for name in _MARKS_OF_RESTRICTION)
    if is_restricted or type_name(inner) not in [f"statsmodels.{name}" for name in classes]:
        raise restricted(type(result.model).__name__, "For the plain fit, pass result.model.fit().")
    if has_edited_rows(result):
        raise changed_since(type(result.model).__name__)


def changed_since(name: str) -> DataError:
    return DataError(
        f"The rows of this {name} fit were changed in place after it was made, so they no longer match its estimates. "
        "Make the model again from the data, and fit that."
    )


def restricted(name: str, remedy: str) -> McdiagError:
    return McdiagError(
        f"This {name} fit is penalised or constrained, so its variances are not those of its design. {remedy}"
    )


def fit_facts(name: str, nobs: int, left_out: Sequence[str] = ()) -> list[Fact]:
    """What a summary says first. ``left_out`` are columns that the library would not estimate."""
    facts = [("Source", f"the {name} fit's model-based covariance"), ("Rows", f"{nobs:,} used")]
    if len(left_out):
        facts.append(("Left out", f"{listing(left_out)}, which the fit dropped as exactly collinear"))
    return facts
