"""Bringing a column of new rows, or of one chunk, to the type that it has in the fit."""

from typing import Any

import numpy as np
import pandas as pd

from mcdiag.errors import DataError
from mcdiag.formula.evaluate.operators import described
from mcdiag.formula.evaluate.vector import FLOAT, LARGEST_EXACT_FLOAT, exceeds_floats, kind_of
from mcdiag.formula.spelling import canonical

_UNITS = ["s", "ms", "us", "ns"]


def is_same_type(first: Any, second: Any) -> bool:
    return type(first) is type(second) and bool(first == second)


def common_type(name: str, first: Any, second: Any) -> Any:
    """The type that holds the values of two chunks."""
    if is_same_type(first, second):
        return first
    if first.kind in "fi" and second.kind in "fi":
        return FLOAT
    if first.kind == second.kind in "Mm" and str(getattr(first, "tz", None)) == str(getattr(second, "tz", None)):
        return max(first, second, key=lambda dtype: _UNITS.index(_unit(dtype)))
    raise DataError(f"{name!r} has the type {first!r} in some chunks and {second!r} in others. Read it as one type.")


def brought_to(dtype: Any, values: "pd.Series[Any]", name: str) -> "pd.Series[Any]":
    if isinstance(dtype, pd.CategoricalDtype):
        return _as_ordered_levels(dtype, values, name)
    return _as_dates(dtype, values, name) if dtype.kind in "Mm" else _as_numbers(dtype, values)


def _as_numbers(dtype: Any, values: "pd.Series[Any]") -> "pd.Series[Any]":
    """Only where no more is lost than the fit's own type lost."""
    if kind_of(values) not in "fi" or exceeds_floats(values):
        return values
    numbers = values.to_numpy()
    if dtype.kind == "i" and not ((numbers % 1 == 0) & (np.abs(numbers) < LARGEST_EXACT_FLOAT)).all():
        return values
    return pd.Series(numbers.astype(dtype), values.index, name=values.name)


def _as_ordered_levels(dtype: pd.CategoricalDtype, values: "pd.Series[Any]", name: str) -> "pd.Series[Any]":
    codes, found = pd.factorize(values)
    known = {canonical(level): code for code, level in enumerate(dtype.categories.tolist())}
    if unknown := [level for level in found.tolist() if canonical(level) not in known]:
        raise DataError(f"{name!r} has the level {unknown[0]!r}, which is not among the ordered levels of the fit.")
    recoded = np.array([known[canonical(level)] for level in found.tolist()])[codes]
    return pd.Series(pd.Categorical.from_codes(recoded, dtype=dtype), values.index, name=values.name)


def _as_dates(dtype: Any, values: "pd.Series[Any]", name: str) -> "pd.Series[Any]":
    if kind_of(values) != dtype.kind:
        what, remedy = ("dates", "pd.to_datetime") if dtype.kind == "M" else ("durations", "pd.to_timedelta")
        raise DataError(f"{name!r} must hold {what}, as it did before, not {described(values)}. Use {remedy}.")
    zone, own_zone = getattr(dtype, "tz", None), getattr(values.dtype, "tz", None)
    if (zone is None) != (own_zone is None):
        before = "no time zone" if zone is None else f"the time zone {zone}"
        remedy = f".dt.tz_localize({None if zone is None else str(zone)!r})"
        raise DataError(f"{name!r} had {before} in the fit, and so must here. If it is in local time, use {remedy}.")
    in_zone: Any = values if zone is None else values.dt.tz_convert(zone)
    return pd.Series(in_zone.dt.as_unit(_unit(dtype)))


def _unit(dtype: Any) -> Any:
    return getattr(dtype, "unit", None) or np.datetime_data(dtype)[0]
