"""What the operators in an expression do to columns."""

import datetime
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from mcdiag.errors import DataError
from mcdiag.formula.evaluate.vector import FLOAT, INTEGER, Categories, kind_of
from mcdiag.formula.spelling import canonical, gist

_INFERRED = {
    **dict.fromkeys(("integer", "floating", "mixed-integer-float", "decimal", "boolean"), "a number"),
    **dict.fromkeys(("string", "mixed-integer", "mixed"), "text"),
    **dict.fromkeys(("date", "datetime"), "a date"),
}
_COMPARABLE_WITH_TEXT = ("a date", "a duration")  # as in day > "2020-01-31"


def as_number(x: Any) -> Any:
    """Truth values as 0 and 1. Numbers stay as they are, and the rest is refused."""
    if kind_of(x) == "b" or isinstance(x, bool):
        return x + 0.0
    if (what := described(x)) != "a number" or isinstance(getattr(x, "dtype", None), pd.CategoricalDtype):
        raise TypeError(f"{'a factor' if what == 'a number' else what} cannot be used as a number")
    return x


def floats(x: Any) -> np.ndarray:
    return np.asarray(as_number(x), dtype=FLOAT)


def described(x: Any) -> str:
    """What a value is, or what a column's values are, in the words of a message."""
    if isinstance(x, Categories):
        return "a factor"
    if isinstance(getattr(x, "dtype", None), pd.CategoricalDtype):
        return described(x.dtype.categories)
    if kind_of(x) == "M" or isinstance(x, datetime.date):
        return "a date"
    if kind_of(x) == "m" or isinstance(x, datetime.timedelta):
        return "a duration"
    if kind_of(x) in "biuf" or isinstance(x, int | float):
        return "a number"
    inferred = pd.api.types.infer_dtype(np.ravel(x) if np.ndim(x) != 1 else x)
    return _INFERRED.get(inferred, f"a value of the type {inferred}")


def arithmetic(name: str, left: Any, right: Any) -> Any:
    """``name`` is that of a function in Python's ``operator``. Text can only be joined, and dates moved."""
    _refuse_recycling(left, right)
    if name != "add" and "text" in (described(left), described(right)):
        raise TypeError("text cannot be used as a number")
    left, right = (side + 0.0 if kind_of(side) == "b" else side for side in (left, right))
    return getattr(operator, name)(left, right)


def signed(name: str, x: Any) -> Any:
    return getattr(operator, name)(x if described(x) == "a duration" else as_number(x))


def power(base: Any, exponent: Any) -> Any:
    if np.ndim(base) == 0 and np.ndim(exponent) == 0:
        result = np.float64(base) ** exponent
        is_whole = type(base) is int and type(exponent) is int and exponent >= 0 and abs(result) < 2**63
        return base**exponent if is_whole else result
    if kind_of(base) == kind_of(exponent) == "b":
        raise TypeError("^ is a power; for one condition or the other but not both, write !=")
    _refuse_recycling(base, exponent)
    return as_number(base) ** as_number(exponent)


def compare(name: str, left: Any, right: Any) -> Any:
    _refuse_recycling(left, right)
    test = getattr(operator, name)
    _require_comparable(left, right)
    if np.ndim(left) == 0 and np.ndim(right) == 1 and name in ("eq", "ne"):
        left, right = right, left
    if name in ("eq", "ne") and described(left) == described(right) == "text":
        if isinstance(right, str) and np.ndim(left) == 1:
            return _by_level(left, [right], lambda level: test(level, canonical(right)))
        left, right = (_canonical_text(side) for side in (left, right))
    return test(_as_timestamp(left), _as_timestamp(right))


def among(x: Any, options: Any) -> Any:
    """R's ``%in%``, for which a missing value is in no list but one that has NA."""
    x = pd.Series(x)
    options = [options] if np.ndim(options) == 0 and not isinstance(options, set) else list(options)
    present = [option for option in options if not pd.isna(option)]
    if x.notna().any():
        for option in present[:100]:
            _require_comparable(x.dropna(), option)
    if described(x) == "text":
        wanted = set(map(canonical, present))
        found = _by_level(x, present, wanted.__contains__)
    elif kind_of(x) in "Mm":
        found = x.isin(pd.Index(present).astype(x.dtype))
    elif x.dtype == np.dtype(np.float32):
        found = x.isin(np.array(present, dtype=x.dtype))
    else:
        found = x.isin(present)
    return found | x.isna() if len(present) < len(options) else found


def truth(x: Any) -> Any:
    """A condition as booleans."""
    if not is_condition(x):
        raise TypeError("a condition must be true or false; compare the number with something")
    return x.astype(np.dtype(bool)) if hasattr(x, "astype") else bool(x)


def both(left: Any, right: Any) -> Any:
    return _joined(operator.and_, left, right)


def either(left: Any, right: Any) -> Any:
    return _joined(operator.or_, left, right)


def negation(x: Any) -> Any:
    return np.logical_not(truth(x))


def is_condition(x: Any) -> bool:
    return kind_of(x) == "b" or bool(np.isin(x, (0, 1)).all())


def _joined(join: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    """Two conditions joined; or whole numbers masked by a constant bit by bit, as in Python."""
    whole = [kind_of(side) in "iu" or type(side) is int for side in (left, right)]
    if all(whole) and 0 in (np.ndim(left), np.ndim(right)):
        return join(left, right)
    joined = join(truth(left), truth(right))
    return joined.astype(INTEGER) if all(whole) else joined


def _refuse_recycling(left: Any, right: Any) -> None:
    for column, other in ((left, right), (right, left)):
        if isinstance(column, pd.Series | np.ndarray) and column.ndim == 1 and isinstance(other, list | tuple):
            raise TypeError("a column cannot be paired with a list; to test for any of several values, use %in%")


def _require_comparable(left: Any, right: Any) -> None:
    if any(isinstance(side, float) and math.isnan(side) for side in (left, right)):
        raise TypeError("a comparison with NA is never true; to test for a missing value, use is.na()")
    kinds = {described(left), described(right)}
    if "a factor" in kinds:
        raise TypeError("a factor cannot be compared; compare the column itself")
    if len(kinds) == 1 or not np.size(left) or not np.size(right):
        return
    if kinds <= {"text", "a number", "a date", "a duration"}:
        constant_text = isinstance(left, str) or isinstance(right, str)
        if not (constant_text and kinds & set(_COMPARABLE_WITH_TEXT)):
            raise TypeError(f"{described(left)} cannot be compared with {described(right)}")


def _as_timestamp(x: Any) -> Any:
    """A column of dates is held as timestamps, which pandas will not compare with a plain date."""
    return pd.Timestamp(x) if type(x) is datetime.date else x


def _canonical_text(x: Any) -> Any:
    if np.ndim(x) == 0:
        return canonical(x)
    codes, levels = pd.factorize(x)
    return np.array([canonical(level) for level in levels], dtype=object)[codes]


def _by_level(column: Any, texts: list[Any], test: Callable[[Any], bool]) -> "pd.Series[bool]":
    """``test`` on each distinct text. One that nearly is among ``texts`` is probably a slip."""
    column = pd.Series(column)
    codes, found = pd.factorize(column)
    levels = [canonical(level) for level in found.tolist()]
    exact = set(map(canonical, texts))
    meant = {gist(text): text for text in texts if isinstance(text, str)}
    for level in levels:
        if isinstance(level, str) and level not in exact and gist(level) in meant:
            name = "The text" if column.name is None else repr(column.name)
            raise DataError(f"{name} is compared with {meant[gist(level)]!r}, but holds {level!r}. Make them the same.")
    return pd.Series(np.array([*map(test, levels), False])[codes], column.index)
