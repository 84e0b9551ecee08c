"""A table's columns as they are stored, which is how expressions see them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mcdiag.core.linalg import Indices, Mask
from mcdiag.data.checks.text import refuse_disguised, same_level_twice
from mcdiag.data.column_blocks import ColumnBlocks
from mcdiag.data.column_types import brought_to, is_same_type
from mcdiag.data.tables import Table
from mcdiag.data.values import require_exact_levels
from mcdiag.errors import DataError
from mcdiag.formula.evaluate.evaluation import Unlearned
from mcdiag.formula.evaluate.operators import described
from mcdiag.formula.evaluate.vector import FLOAT, MISSING, Vector, kind_of
from mcdiag.formula.expression import Expression
from mcdiag.formula.library.periods import group_codes
from mcdiag.locking import one_thread_at_a_time


class StoredColumns:
    """Each column is brought to the type that it had in training, so that an expression means the same."""

    def __init__(self, table: Table, blocks: ColumnBlocks, column_types: Mapping[str, Any]) -> None:
        self.table, self.index = table, table.index
        self._blocks, self._column_types = blocks, column_types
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
            gaps = coded[name].codes < 0 if name in coded else self._blocks.where(np.isnan, name)
            self._gaps[name] = gaps if gaps.any() else None
        return self._gaps[name]

    def is_empty(self, name: str) -> bool:
        return (gaps := self.gaps(name)) is not None and bool(gaps.all())

    @one_thread_at_a_time()
    def vector(self, name: str, widened: bool = False) -> Vector:
        vector, dtype = self._as_stored(name), self._column_types.get(name)
        if widened and kind_of(vector.values) == "f":
            return vector if vector.values.dtype == FLOAT else Vector(vector.values.astype(FLOAT), vector.status)
        if dtype is None or not len(vector.values) or is_same_type(vector.values.dtype, dtype):
            return vector
        return Vector(brought_to(dtype, vector.values, name), vector.status)

    def _as_stored(self, name: str) -> Vector:
        if name not in self._vectors:
            gaps = self.gaps(name)
            gaps = np.zeros(len(self.index), dtype=bool) if gaps is None else gaps
            vector = Vector.with_gaps_at(self.table.named(name), gaps, MISSING)
            if vector.values.dtype == object and described(vector.values) == "a date":
                vector = Vector(_timestamps(vector.values), vector.status)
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

    @one_thread_at_a_time()
    def column_type(self, name: str) -> Any:
        """Its dtype, if it holds numbers, dates, durations or ordered levels; otherwise None."""
        values = self._as_stored(name).values
        is_kept = kind_of(values) in "fiMm" or getattr(values.dtype, "ordered", False)
        return values.dtype if is_kept and len(values) else None

    @one_thread_at_a_time()
    def groups(self, name: str, rows: Mask | None) -> tuple[Indices, pd.Index]:
        """Each row's group, numbered from 0 in order of appearance, and the groups' labels."""
        codes, labels = group_codes(self.vector(name).at(rows).values)
        if kind_of(labels) == "f":
            require_exact_levels(name, np.asarray(labels))
        elif kind_of(labels) not in "iubmM" and (twice := same_level_twice(name, labels.tolist())):
            raise DataError(f"{twice} Make them the same, or keep them apart by numbering them with pd.factorize.")
        return codes, labels


def _timestamps(dates: "pd.Series[Any]") -> "pd.Series[Any]":
    try:
        return pd.Series(pd.to_datetime(dates))
    except ValueError as error:
        raise DataError(f"The dates in {dates.name!r} are not of one kind: {error}") from error
