"""What a formula may call: R's functions and patsy's, and the operators that need care."""

import operator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import patsy
from patsy.categorical import _CategoricalBox

from mcdiag.design.transforms import Center, Poly, Scale, Standardize


@dataclass(frozen=True, eq=False)
class Categories:
    """Values that the formula makes categorical on purpose, and how to code them."""

    values: Any
    contrast: Any = None
    levels: tuple[Any, ...] | None = None
    labels: tuple[Any, ...] | None = None
    reference: Any = None

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        raise TypeError("a factor cannot be used as a number")


def categories(data: Any, contrast: Any = None, levels: Any = None) -> Categories:
    """patsy's C()."""
    if isinstance(data, _CategoricalBox):
        data = categories(data.data, data.contrast, data.levels)
    box = data if isinstance(data, Categories) else Categories(data)
    box = box if contrast is None else replace(box, contrast=contrast)
    return box if levels is None else replace(box, levels=tuple(levels))


def factor(x: Any, levels: Any = None, labels: Any = None) -> Categories:
    return replace(categories(x, levels=levels), labels=None if labels is None else tuple(labels))


def relevel(x: Any, ref: Any) -> Categories:
    return replace(categories(x), reference=ref)


def number(x: Any) -> Any:
    """Truth values as 0 and 1, for arithmetic."""
    return x.astype(float) if getattr(x, "dtype", None) == np.dtype(bool) else x


def power(base: Any, exponent: Any) -> Any:
    if np.ndim(base) == 0 and np.ndim(exponent) == 0:
        result = np.float64(base) ** exponent
        return int(result) if type(base) is int and type(exponent) is int and 1 <= abs(result) < 2**53 else result
    if _is_truth(base) and _is_truth(exponent):
        raise TypeError("^ is a power; for one condition or the other but not both, write !=")
    return number(base) ** number(exponent)


def _is_truth(x: Any) -> bool:
    return np.asarray(x).dtype == bool


def _truth(x: Any) -> Any:
    if not _is_truth(x) and not np.isin(x, (0, 1)).all():
        raise TypeError("a condition must be true or false; compare the number with something")
    return np.asarray(x, dtype=bool)


def _joined(join: Any, left: Any, right: Any) -> Any:
    """Two conditions joined; or two whole numbers bit by bit, as in Python."""
    if _is_truth(left) or _is_truth(right) or np.any(left % 1) or np.any(right % 1):
        return join(_truth(left), _truth(right))
    return join(np.asarray(left, dtype=np.int64), np.asarray(right, dtype=np.int64))


def both(left: Any, right: Any) -> Any:
    return _joined(operator.and_, left, right)


def either(left: Any, right: Any) -> Any:
    return _joined(operator.or_, left, right)


def negation(x: Any) -> Any:
    return ~_truth(x)


def among(x: Any, options: Any) -> Any:
    return pd.Series(x).isin([options] if np.isscalar(options) else options)


def identity(x: Any) -> Any:
    return x


def log(x: Any, base: float | None = None) -> Any:
    return np.log(number(x)) if base is None else np.log(number(x)) / np.log(base)


def ifelse(test: Any, yes: Any, no: Any) -> Any:
    return np.where(_truth(test), yes, no)


def vector(*values: Any) -> list[Any]:
    return list(values)


def as_numeric(x: Any) -> Any:
    if isinstance(x, Categories) or isinstance(getattr(x, "dtype", None), pd.CategoricalDtype):
        raise TypeError("the number of a factor's level is ambiguous; convert the column yourself")
    return pd.to_numeric(pd.Series(x)).astype(float)


def cbind(*columns: Any) -> Any:
    return np.column_stack(columns)


def deviation(x: Any) -> Any:
    return np.std(x, ddof=1)


def weighted_sum(columns: Any, weights: Any, constant: float = 0.0) -> Any:
    return sum(weight * number(column) for column, weight in zip(columns, weights, strict=True)) + constant


CONTRASTS = {name: getattr(patsy, name) for name in ("Treatment", "Poly", "Sum", "Helmert", "Diff", "ContrastMatrix")}
PATSY_FUNCTIONS: dict[str, Any] = {
    **CONTRASTS,
    **{name: getattr(patsy, name) for name in ("bs", "cr", "cc", "te")},
    "I": identity,
    "C": categories,
    "center": Center,
    "standardize": Standardize,
    "scale": Scale,
    "abs": np.abs,
}
R_FUNCTIONS: dict[str, Any] = {
    **{
        name: getattr(np, name)
        for name in ["log2", "log10", "log1p", "exp", "expm1", "sqrt", "sin", "cos", "tan", "floor", "sign", "round"]
    },
    **{name: getattr(np, name) for name in ("mean", "median", "min", "max")},
    "log": log,
    "ceiling": np.ceil,
    "pmin": np.minimum,
    "pmax": np.maximum,
    "sd": deviation,
    "factor": factor,
    "as.factor": factor,
    "relevel": relevel,
    "ifelse": ifelse,
    "poly": Poly,
    "c": vector,
    "cbind": cbind,
    "as.numeric": as_numeric,
    "is.na": pd.isna,
    "weighted_sum": weighted_sum,
}
R_CONSTANTS = {"TRUE": True, "FALSE": False, "T": True, "F": False, "NULL": None, "pi": np.pi}
MODULES = {"np": np, "pd": pd}
CATEGORICAL = (categories, factor, relevel)
FUNCTION_HINTS = {
    "offset": "There are no offsets. Subtract it from the response: I(y - z) ~ ...",
    "ns": "For a natural spline, write cr(x, df=4, constraints='center').",
    "cut": "Write pd.cut(x, [0, 10, 20]).",
    "ln": "The natural logarithm is log().",
}
