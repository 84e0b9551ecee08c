"""Pickling what patsy and notebooks will not: patsy's objects, and functions with no importable home."""

import io
import pickle
from typing import Any

import cloudpickle

from mcdiag.formula.patsy_internals import refuses_pickling


class Portable:
    """An object whose attributes pickle by value, so that it loads in a fresh process or on a Dask worker."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (type(self), _dumps(vars(self)))


def captured(value: Any) -> Any:
    """A copy that later changes to the original, or to the globals it reads, do not reach."""
    try:
        return pickle.loads(_dumps(value))
    except (pickle.PicklingError, TypeError):
        return value


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, obj: Any) -> Any:
        if refuses_pickling(obj):
            return object.__new__, (type(obj),), vars(obj)
        return super().reducer_override(obj)


def _dumps(value: Any) -> bytes:
    buffer = io.BytesIO()
    _Pickler(buffer).dump(value)
    return buffer.getvalue()


def _restore(cls: type, state: bytes) -> Any:
    restored: Any = object.__new__(cls)
    vars(restored).update(pickle.loads(state))
    return restored
