"""Proving from code alone that each row's result depends on that row and no other.

The code is run on a stand-in for a column that has no values and no length. The stand-in allows
only what works row by row, so if the code gives one back, that is all that it did.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

_METHODS = frozenset(
    """abs add apply astype between clip combine_first copy div divide eq fillna floordiv ge gt isin isna isnull le lt
    map mask mod mul multiply ne notna notnull pow radd rdiv replace rmul round rsub sub subtract to_numpy truediv
    where""".split()  # noqa: SIM905
)
_TAKE_A_TABLE_OF_VALUES = frozenset({"isin", "map", "replace"})
_FUNCTIONS = (np.where, np.clip, np.round, np.around, np.nan_to_num, np.select, np.column_stack, np.isclose)
_LOOK_UP = (np.isin, np.digitize, np.interp)  # in their later arguments
_NOT_BY_ROW_TEXT_METHODS = frozenset({"cat", "get_dummies", "extractall"})


class AnyColumn(np.lib.mixins.NDArrayOperatorsMixin):
    """The stand-in. Whatever might read another row raises."""

    __pandas_priority__ = 5000

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> "AnyColumn":
        _require(method == "__call__" and not ufunc.signature)
        return _combined(*inputs, *options.get("out", ()))

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> "AnyColumn":
        if function in _LOOK_UP:
            _require(not any(isinstance(other, AnyColumn) for other in [*args[1:], *kwargs.values()]))
            return self
        _require(function in _FUNCTIONS and (function is not np.where or len(args) == 3))
        listed = function in (np.select, np.column_stack)
        return _combined(
            *(item for arg in args for item in (arg if listed and isinstance(arg, list | tuple) else [arg]))
        )

    def __getattr__(self, name: str) -> Any:
        if name == "values":
            return self
        if name in ("dt", "str"):
            return _Accessor()
        if name not in _METHODS:
            raise AttributeError(name)

        def method(*args: Any, **kwargs: Any) -> AnyColumn:
            _require(not {"method", "limit", "by_row"} & kwargs.keys())
            _require(name != "apply" or (bool(args) and callable(args[0])))  # text names any method of the column
            if name in _TAKE_A_TABLE_OF_VALUES or name == "apply":
                _require(not any(isinstance(other, AnyColumn) for other in [*args, *kwargs.values()]))
                return self
            return self if name in ("astype", "to_numpy") else _combined(*args, *kwargs.values())

        return method

    def __getitem__(self, key: Any) -> "AnyColumn":
        _require(isinstance(key, tuple) and isinstance(key[0], slice) and key[0] == slice(None))
        return self

    def __setitem__(self, key: Any, value: Any) -> None:
        _require(isinstance(key, AnyColumn) and np.isscalar(value))

    def _refuse(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError("this reads the values")

    __array__ = __bool__ = __iter__ = __len__ = _refuse


class _Accessor:
    """``.dt`` and ``.str``."""

    def __getattr__(self, name: str) -> "_Part":
        _require(name not in _NOT_BY_ROW_TEXT_METHODS)
        return _Part()

    def __getitem__(self, key: Any) -> AnyColumn:
        return AnyColumn()


class _Part(AnyColumn):
    """Such as ``.dt.year``, or the method ``.str.upper``."""

    def __call__(self, *args: Any, **kwargs: Any) -> AnyColumn:
        return AnyColumn()


def works_by_row(run: Callable[[], Any]) -> bool:
    """Whether ``run``, in which each column is an ``AnyColumn``, gives one back."""
    try:
        with np.errstate(all="ignore"):
            return isinstance(run(), AnyColumn)
    except Exception:
        return False


def pandas_works_by_row(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    """The same for pandas' functions, which take no stand-in."""
    if function is pd.cut:
        return not np.isscalar(kwargs.get("bins", args[1] if len(args) > 1 else 0))
    if function is pd.to_datetime:  # otherwise the first row decides the format
        return bool({"format", "unit"} & kwargs.keys())
    return any(function is known for known in (pd.isna, pd.notna, pd.to_numeric, pd.to_timedelta))


def _combined(*operands: Any) -> AnyColumn:
    _require(all(isinstance(operand, AnyColumn) or np.ndim(operand) == 0 for operand in operands))
    return AnyColumn()


def _require(by_row: bool) -> None:
    if not by_row:
        raise TypeError("this may read other rows")
