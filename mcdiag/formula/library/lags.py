"""A formula's lag() and diff(). The model's unit and time are handed to them as ``_unit`` and ``_time``."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mcdiag.arguments import whole
from mcdiag.core.linalg import Indices
from mcdiag.formula.evaluate.operators import arithmetic
from mcdiag.formula.evaluate.vector import Categories, blanked
from mcdiag.formula.library.periods import MOST_PERIODS, group_codes, period_numbers, require_one_row_each


def lag(x: Any, k: int = 1, *, _unit: Any = None, _time: Any = None) -> Any:
    """The value ``k`` periods earlier in the same unit; missing where there is no such row."""
    if isinstance(x, Categories):
        return replace(x, values=lag(x.values, k, _unit=_unit, _time=_time))
    earlier = _rows_before(whole("k", k, -MOST_PERIODS, MOST_PERIODS), len(x), _unit, _time)
    index = x.index if isinstance(x, pd.Series) else pd.RangeIndex(len(x))
    values = x.take(earlier).set_axis(index) if isinstance(x, pd.Series) else np.asarray(x)[earlier]
    return blanked(values, earlier < 0, index)


def diff(x: Any, k: int = 1, *, _unit: Any = None, _time: Any = None) -> Any:
    """The change over ``k`` periods."""
    if isinstance(x, pd.Series) and x.dtype.kind == "b":
        x = x.astype(float)
    return arithmetic("sub", x, lag(x, k, _unit=_unit, _time=_time))


def is_lag(function: Any) -> bool:
    return function is lag or function is diff


def _rows_before(k: int, count: int, unit: "pd.Series[Any] | None", time: "pd.Series[Any] | None") -> Indices:
    """The position of the row ``k`` periods before each, or -1."""
    if time is None:
        earlier = np.arange(count) - k
        return np.where((earlier >= 0) & (earlier < count), earlier, -1)
    labels = [time] if unit is None else [unit, time]
    placed = np.flatnonzero(np.logical_and.reduce([column.notna().to_numpy() for column in labels]))
    periods = period_numbers(time.dropna())[time.notna().to_numpy().cumsum()[placed] - 1]
    span = int(periods.max(initial=0)) + 1
    slots = periods if unit is None else group_codes(unit.take(placed))[0] * span + periods
    known = pd.Index(slots)
    if not known.is_unique:
        require_one_row_each(slots, *(column.take(placed) for column in labels))
    found = known.get_indexer(pd.Index(slots - k))
    earlier = np.full(count, -1)
    earlier[placed] = np.where((found >= 0) & (periods >= k) & (periods - k < span), placed[found], -1)
    return earlier
