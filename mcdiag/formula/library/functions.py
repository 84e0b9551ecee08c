"""The functions that a formula may call. Each of R's takes R's arguments with R's meaning, or refuses them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import patsy

from mcdiag.arguments import number, whole
from mcdiag.formula.evaluate.operators import as_number, described, floats
from mcdiag.formula.evaluate.vector import FLOAT, Categories, kind_of
from mcdiag.formula.library.cut import Cut, cut_at
from mcdiag.formula.library.lags import diff, lag
from mcdiag.formula.library.splines import NaturalSpline
from mcdiag.formula.library.transforms import Center, Poly, Scale, Standardize, raw_powers
from mcdiag.formula.patsy_internals import CategoricalBox


def categories(data: Any, contrast: Any = None, levels: Any = None) -> Categories:
    """patsy's C()."""
    if isinstance(data, CategoricalBox):
        data = categories(data.data, data.contrast, data.levels)
    box = data if isinstance(data, Categories) else Categories(data)
    box = box if contrast is None else replace(box, contrast=contrast)
    if levels is not None and box.labels is not None:
        raise TypeError("give the levels and the labels in one call of factor()")
    return box if levels is None else replace(box, levels=_listed(levels))


def factor(x: Any, levels: Any = None, labels: Any = None) -> Categories:
    if isinstance(x, Categories) and (levels is not None or labels is not None):
        raise TypeError("give the levels and the labels to the innermost factor()")
    box = categories(x, levels=levels)
    return box if labels is None else replace(box, labels=_listed(labels))


def as_factor(x: Any) -> Categories:
    return categories(x)


def relevel(x: Any, ref: Any) -> Categories:
    if not isinstance(ref, str):
        raise TypeError(f'R reads a number as a position among the levels. Name the level in quotes, as in ref="{ref}"')
    if isinstance(x, Categories) and x.reference is not None:
        raise TypeError("a factor has one reference level, so use relevel() once")
    return replace(categories(x), reference=ref)


def identity(x: Any) -> Any:
    return x


def log(x: Any, base: Any = None) -> Any:
    if base is None:
        return np.log(as_number(x))
    exact = {2: np.log2, 10: np.log10}.get(base) if np.ndim(base) == 0 else None
    return exact(as_number(x)) if exact else np.log(as_number(x)) / np.log(as_number(base))


def rounded(x: Any, digits: Any = 0) -> Any:
    """To the nearer of the two candidates as they are stored, and between equals to the even one."""
    x = as_number(x)
    scale = 10.0 ** whole("digits", digits, -15, 15)
    if kind_of(x) in "iu" and digits >= 0:
        return x
    low, high = np.floor(x * scale), np.ceil(x * scale)
    down, up = x - low / scale, high / scale - x
    return (low + (high - low) * ((up < down) | ((up == down) & (low % 2 == 1)))) / scale


def ifelse(test: Any, yes: Any, no: Any) -> Any:
    if any(isinstance(branch, list | tuple) for branch in (yes, no)):
        raise TypeError("each branch must be one value, or a value for each row")
    if len({described(branch) == "text" for branch in (yes, no)}) > 1:
        raise TypeError("one branch is text and the other is not")
    is_true = floats(test) != 0
    for column, other, keep in ((yes, no, is_true), (no, yes, ~is_true)):
        if getattr(getattr(column, "dtype", None), "ordered", False):  # which NumPy would turn into plain text
            return column.where(keep, other)
    return np.where(is_true, yes, no)


def vector(*values: Any) -> list[Any]:
    """R's c(), which flattens."""
    if any(isinstance(value, pd.Series) for value in values):
        raise TypeError("c() lists constants; to put columns side by side, use cbind()")
    return [item for value in values for item in _listed(value)]


def as_numeric(x: Any) -> Any:
    """Dates count days from 1970-01-01, and durations days."""
    if isinstance(x, Categories) or isinstance(getattr(x, "dtype", None), pd.CategoricalDtype):
        raise TypeError("the number of a factor's level is ambiguous; convert the column yourself")
    if np.ndim(x) == 0:
        return as_numeric(pd.Series([x])).iloc[0]
    column: Any = pd.Series(x)
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.start_time
    if kind_of(column) == "M":
        column = column - pd.Timestamp(0, tz=None if column.dt.tz is None else "UTC").as_unit("s")
    if kind_of(column) == "m":
        return column / pd.Timedelta(1, "D").as_unit("s")
    return pd.to_numeric(column).astype(FLOAT)


def is_na(x: Any) -> Any:
    if isinstance(x, Categories) and x.levels is not None:
        raise TypeError("to test for a value that is not among the levels, use %in%")
    return pd.isna(x.values if isinstance(x, Categories) else x)


def cbind(*columns: Any) -> Any:
    return np.column_stack([floats(column) for column in columns])


def weighted_sum(columns: Any, weights: Any, constant: float) -> Any:
    return sum(weight * as_number(column) for column, weight in zip(columns, weights, strict=True)) + constant


def mean(x: Any, trim: float = 0, na_rm: bool = False) -> Any:
    if kind_of(x) in "Mm" and not trim:
        return x.mean()
    values = floats(_complete(x, na_rm)).ravel()
    if number("trim", trim, 0, 0.5) == 0.5:
        return np.median(values)
    left_out = int(len(values) * trim)
    return np.sort(values)[left_out : len(values) - left_out].mean() if left_out else values.mean()


def median(x: Any, *, na_rm: bool = False) -> Any:
    return x.median() if kind_of(x) in "Mm" else np.median(as_number(_complete(x, na_rm)))


def variance(x: Any, *, na_rm: bool = False) -> Any:
    if np.ndim(x) != 1:
        raise TypeError("it takes one variable")
    return np.var(floats(_complete(x, na_rm)), ddof=1)


def deviation(x: Any, *, na_rm: bool = False) -> Any:
    return np.sqrt(variance(floats(x).ravel(), na_rm=na_rm))


def quantile(x: Any, probs: Any = (0, 0.25, 0.5, 0.75, 1), *, na_rm: bool = False) -> Any:
    return np.quantile(floats(_complete(x, na_rm)), probs).tolist()


def smallest(*values: Any, na_rm: bool = False) -> Any:
    return _extreme(min, values, na_rm)


def largest(*values: Any, na_rm: bool = False) -> Any:
    return _extreme(max, values, na_rm)


def pmin(*values: Any, na_rm: bool = False) -> Any:
    return _in_each_row(np.fmin if na_rm else np.minimum, values)


def pmax(*values: Any, na_rm: bool = False) -> Any:
    return _in_each_row(np.fmax if na_rm else np.maximum, values)


def _complete(x: Any, na_rm: bool) -> Any:
    """A whole column arrives without its gaps, but part of one, as in ``x[g == "a"]``, may have them."""
    if not isinstance(x, pd.Series | np.ndarray) or not (gaps := np.asarray(pd.isna(x))).any():
        return x
    if not na_rm:
        raise ValueError("it takes a statistic of values that are missing in some rows. Give that na.rm=TRUE")
    return x[~gaps]


def _extreme(choose: Callable[..., Any], values: tuple[Any, ...], na_rm: bool) -> Any:
    """The least or greatest of all the values together."""
    if na_rm and sum(isinstance(value, pd.Series) for value in values) > 1:
        raise TypeError("with na.rm=TRUE it takes one column")
    values = tuple(_complete(value, na_rm) for value in values)
    columns = [pd.Series(value if kind_of(value) in "Mm" else np.ravel(as_number(value))) for value in values]
    return choose(column.min() if choose is min else column.max() for column in columns)


def _in_each_row(choose: np.ufunc, values: tuple[Any, ...]) -> Any:
    if any(isinstance(value, list | tuple) for value in values):
        raise TypeError("each argument must be one value, or a value for each row")
    first, *others = (value if described(value) == "a date" else as_number(value) for value in values)
    for other in others:
        first = choose(first, other)
    return first


def _listed(values: Any) -> tuple[Any, ...]:
    return (values,) if np.ndim(values) == 0 else tuple(values)


CONTRASTS = {name: getattr(patsy, name) for name in ("Treatment", "Poly", "Sum", "Helmert", "Diff", "ContrastMatrix")}

PATSY_FUNCTIONS: dict[str, Any] = {
    **CONTRASTS,
    **{name: getattr(patsy, name) for name in ("bs", "cr", "cc", "te")},
    "I": identity,
    "C": categories,
    "center": Center,
    "standardize": Standardize,
    "scale": Scale,
    "abs": np.absolute,
}
_ELEMENTARY = ("log2", "log10", "log1p", "exp", "expm1", "sqrt", "sin", "cos", "tan", "floor", "sign")
R_FUNCTIONS: dict[str, Any] = {
    **{name: getattr(np, name) for name in _ELEMENTARY},
    "ceiling": np.ceil,
    "log": log,
    "round": rounded,
    "mean": mean,
    "median": median,
    "var": variance,
    "sd": deviation,
    "quantile": quantile,
    "min": smallest,
    "max": largest,
    "pmin": pmin,
    "pmax": pmax,
    "factor": factor,
    "as.factor": as_factor,
    "relevel": relevel,
    "cut": Cut,
    "ifelse": ifelse,
    "poly": Poly,
    "ns": NaturalSpline,
    "c": vector,
    "cbind": cbind,
    "as.numeric": as_numeric,
    "is.na": is_na,
    "lag": lag,
    "diff": diff,
}
R_CONSTANTS = {
    "TRUE": True,
    "FALSE": False,
    "T": True,
    "F": False,
    "NULL": None,
    "NA": np.nan,
    "Inf": np.inf,
    "pi": np.pi,
}
MODULES = {"np": np, "pd": pd}

ALL = (*PATSY_FUNCTIONS.values(), *R_FUNCTIONS.values(), weighted_sum, raw_powers, cut_at)
STATISTICS = (mean, median, variance, deviation, quantile, smallest, largest)
CATEGORICAL = (categories, factor, as_factor, relevel, Cut)

FUNCTION_HINTS = {
    "offset": "Only mc.glm takes offsets, each as a term. Subtract it from a linear response: I(y - z) ~ ...",
    "ln": "The natural logarithm is log().",
    "lead": "For the value one period later, write lag(x, -1).",
    **dict.fromkeys(("l", "L", "shift"), "For the value one period earlier, write lag(x)."),
    **dict.fromkeys(("d", "D"), "For the change since the period before, write diff(x)."),
}
