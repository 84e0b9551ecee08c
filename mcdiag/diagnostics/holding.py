"""The one way in which a result that is made from a fit or a table discards its rows."""

import copy
from dataclasses import replace
from functools import cached_property
from types import MethodType
from typing import Any, ClassVar, TypeVar

from mcdiag.core.linalg import triangle
from mcdiag.core.moments.moments import Moments
from mcdiag.design.sources.source import NoRows, Source
from mcdiag.report.summary import Result

Holder = TypeVar("Holder")


class HoldsRows(Result):
    """A subclass names in ``_from_rows`` the cached properties that its summary needs, and only rows can give."""

    _from_rows: ClassVar[tuple[str, ...]] = ()

    def remove_data(self) -> None:
        """Discard the rows. The summary stays as it is, and any fit that this was made from keeps its own."""
        self.summary()  # whose tests then keep their degrees of freedom
        kept = {name: getattr(self, name) for name in self._from_rows}
        _replace_attributes(self, _without_rows(lasting(self) | kept, {}))


def without_rows(holder: Holder, kept: dict[str, Any]) -> Holder:
    """A copy that has no way to any rows. What was cached is gone, but for the attributes in ``kept``."""
    twin = copy.copy(holder)
    _replace_attributes(twin, _without_rows(lasting(holder) | kept, {}))
    return twin


def _without_rows(value: Any, copies: dict[int, Any]) -> Any:
    """A copy of all that leads to rows, since a fit may share it. ``copies`` has those made so far, by id."""
    if id(value) not in copies:
        copies[id(value)] = value, _emptied(value, copies)  # the original is kept, so that its id stays its own
    return copies[id(value)][1]


def _emptied(value: Any, copies: dict[int, Any]) -> Any:
    if isinstance(value, type):
        return value
    if hasattr(type(value), "without_rows"):
        return value.without_rows()
    if isinstance(value, MethodType):
        return MethodType(value.__func__, _without_rows(value.__self__, copies))
    if isinstance(value, Source):
        return NoRows([])
    if isinstance(value, Moments):  # a wide root is the rows but for one reflection
        return replace(value, root=triangle(value.root))
    if isinstance(value, dict):
        return {key: _without_rows(item, copies) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return getattr(value, "_make", type(value))([_without_rows(item, copies) for item in value])
    if type(value).__module__.startswith("mcdiag.") and hasattr(value, "__dict__"):
        twin = copy.copy(value)
        _replace_attributes(twin, _without_rows(lasting(value), copies))
        return twin
    return value


def lasting(holder: Any) -> dict[str, Any]:
    """The attributes, less what is cached."""
    kind = type(holder)
    return {
        name: value for name, value in vars(holder).items() if not isinstance(getattr(kind, name, 0), cached_property)
    }


def _replace_attributes(holder: Any, attributes: dict[str, Any]) -> None:
    vars(holder).clear()
    vars(holder).update(attributes)
