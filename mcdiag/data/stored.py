"""A table's columns as they are stored, which is how expressions see them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mcdiag.core.linalg import Indices, Mask
from mcdiag.data.checks.text import refuse_disguised
from mcdiag.data.column_blocks import ColumnBlocks
from mcdiag.data.tables import Table
from mcdiag.data.values import require_exact_levels
from mcdiag.errors import DataError
from mcdiag.formula.evaluation import Unlearned
from mcdiag.formula.expression import Expression
from mcdiag.formula.operators import described
from mcdiag.formula.spelling import canonical
from mcdiag.formula.vector import MISSING, Vector, kind_of
from mcdiag.locking import one_thread_at_a_time


class StoredColumns:
    """Dates are brought to ``date_types``, the resolution and time zone that each column had in training."""

    def __init__(self, table: Table, blocks: ColumnBlocks, date_types: Mapping[str, Any]) -> None:
        self.table, self.index = table, table.index
        self._blocks, self._date_types = blocks, date_types
        self._gaps: dict[str, Mask | None] = {}
        self._vectors: dict[str, Vector] = {}

    @cached_property
    def suspects(self) -> dict[str, None]:
        """The columns that may have a missing or an infinite value."""
        return dict.fromkeys([*self._blocks.suspects(), *self._blocks.coded])

    def gaps(self, name: str) -> Mask | None:
        if name not in self.suspects:
            return None
        if name not in self._gaps:
            coded = self._blocks.coded
            gaps = coded[name].codes < 0 if name in coded else np.isnan(self._blocks[name])
            self._gaps[name] = gaps if gaps.any() else None
        return self._gaps[name]

    def is_empty(self, name: str) -> bool:
        return (gaps := self.gaps(name)) is not None and bool(gaps.all())

    @one_thread_at_a_time()
    def vector(self, name: str) -> Vector:
        if name not in self._vectors:
            gaps = self.gaps(name)
            gaps = np.zeros(len(self.index), dtype=bool) if gaps is None else gaps
            vector = Vector.with_gaps_at(self.table.named(name), gaps, MISSING)
            if vector.values.dtype == object and described(vector.values) == "a date":
                vector = Vector(_timestamps(vector.values), vector.status)
            if name in self._date_types and len(vector.values):
                vector = Vector(_brought_to(self._date_types[name], vector.values, name), vector.status)
            self._vectors[name] = vector
        return self._vectors[name]

    @contextmanager
    def explaining(self, expression: Expression) -> Iterator[None]:
        """Say why an expression cannot be computed. Most often, one of its columns is text."""
        try:
            with one_thread_at_a_time():
                yield
        except (Unlearned, DataError):
            raise
        except Exception as error:
            message = f"{expression} cannot be computed: {str(error).rstrip('.')}."
            for name in expression.columns:
                if name in self._blocks.coded and (coded := self._blocks.coded[name].trimmed()).is_text:
                    if coded.order is None:
                        refuse_disguised(name, coded.tally())
                    raise DataError(f"{message} {name!r} holds text such as {str(coded.levels[0])!r}.") from error
            raise DataError(message) from error

    def date_type(self, name: str) -> Any:
        """The dtype of a column of dates or durations; None for any other."""
        values = self.vector(name).values if name in self._blocks.coded else None
        return values.dtype if values is not None and kind_of(values) in "Mm" else None

    @one_thread_at_a_time()
    def groups(self, name: str, rows: Mask | None) -> tuple[Indices, pd.Index]:
        """Each row's group, numbered from 0 in order of appearance, and the groups' labels."""
        codes, labels = pd.factorize(self.vector(name).at(rows).values)
        if kind_of(labels) == "f":
            require_exact_levels(name, np.asarray(labels))
        if described(labels) != "text":
            return codes, pd.Index(np.asarray(labels)) if isinstance(labels, pd.CategoricalIndex) else labels
        merged, labels = pd.factorize(pd.Index([canonical(label) for label in labels.tolist()]))
        return merged[codes], labels


def finer_date_type(name: str, first: Any, second: Any) -> Any:
    """The type that holds the values of two chunks."""
    if first.kind != second.kind or str(getattr(first, "tz", None)) != str(getattr(second, "tz", None)):
        raise DataError(f"{name!r} has the type {first} in some chunks and {second} in others. Read it as one type.")
    return max(first, second, key=lambda dtype: ["s", "ms", "us", "ns"].index(_unit(dtype)))


def _timestamps(dates: "pd.Series[Any]") -> "pd.Series[Any]":
    try:
        return pd.Series(pd.to_datetime(dates))
    except ValueError as error:
        raise DataError(f"The dates in {dates.name!r} are not of one kind: {error}") from error


def _brought_to(dtype: Any, values: "pd.Series[Any]", name: str) -> "pd.Series[Any]":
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
