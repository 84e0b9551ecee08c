"""The usable rows of one table: the columns that a formula needs, without the rows that must go."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import pandas as pd

from mcdiag import limits
from mcdiag.core.linalg import Array, Mask
from mcdiag.design.expression import Expression, State
from mcdiag.design.slabs import Slabs
from mcdiag.design.tables import Table
from mcdiag.design.text_checks import refuse_near_misses
from mcdiag.design.values import Coded, as_integers, read_weights
from mcdiag.errors import DataError
from mcdiag.wording import listing


class Subset(Protocol):
    columns: tuple[str, ...]

    def holds(self, table: Table) -> Mask: ...


@dataclass(frozen=True, eq=False)
class Request:
    """What to read. A missing value in an ``optional`` column does not drop its row."""

    columns: list[str]
    optional: frozenset[str] = frozenset()
    weights: str | Array | None = None
    subset: Subset | None = None
    missing: str = "drop"


@dataclass(frozen=True)
class RowCounts:
    """What became of the rows."""

    read: int = 0
    used: int = 0
    incomplete: int = 0
    missing: dict[str, int] = field(default_factory=dict)

    def __add__(self, other: "RowCounts") -> "RowCounts":
        missing = {
            name: self.missing.get(name, 0) + other.missing.get(name, 0) for name in self.missing | other.missing
        }
        return RowCounts(self.read + other.read, self.used + other.used, self.incomplete + other.incomplete, missing)

    def shortage(self) -> str:
        """A sentence on where the rows went, for an error that too few are left; empty if most are there."""
        if 2 * self.incomplete > self.used:
            worst = sorted(self.missing, key=self.missing.__getitem__, reverse=True)
            where = listing((f"{name!r} in {self.missing[name]:,}" for name in worst), most=5)
            return f" Of {self.read:,} rows, values are missing: {where}. Leave out the emptiest column, or fill it in."
        return " The subset, or weights of zero, left out the other rows." * (self.read > 2 * self.used)


class Batch:
    """``keep`` marks the rows that are in the subset, complete and of positive weight; None if all are."""

    def __init__(self, table: Table, request: Request, subset: Mask | None = None) -> None:
        self.table, self.columns = table, request.columns
        self.slabs = Slabs(table, request.columns)
        self.coded = self.slabs.coded
        wanted = _both(subset, None if request.subset is None else request.subset.holds(table))
        weights = _weights(table, request.weights, wanted)
        wanted = _both(wanted, None if weights is None else weights != 0)
        gaps = dict(self._gaps(wanted))
        if weights is not None and (absent := _both(wanted, np.isnan(weights))) is not None and absent.any():
            gaps[request.weights if isinstance(request.weights, str) else "weights"] = absent
        gaps = {name: gap for name, gap in gaps.items() if name not in request.optional}
        if gaps and request.missing == "raise":
            name, gap = next(iter(gaps.items()))
            raise DataError(f'{name!r} is missing in {self._row(gap)}. Fill it in, or pass missing="drop".')
        incomplete = np.logical_or.reduce(list(gaps.values())) if gaps else None
        keep = _both(wanted, None if incomplete is None else ~incomplete)
        self.keep: Mask | None = None if keep is None or keep.all() else keep
        self.weights = None if weights is None else self.kept(weights).copy()
        self.coded = {name: self.kept(values).trimmed() for name, values in self.coded.items()}
        self.counts = RowCounts(
            len(table.index),
            len(table.index) if self.keep is None else int(np.count_nonzero(self.keep)),
            0 if incomplete is None else int(np.count_nonzero(incomplete)),
            {name: int(np.count_nonzero(gap)) for name, gap in gaps.items()},
        )

    def __len__(self) -> int:
        return self.counts.used

    @cached_property
    def index(self) -> pd.Index:
        return self.table.index if self.keep is None else self.table.index[self.keep]

    def kept(self, values: Any) -> Any:
        return values if self.keep is None else values[self.keep]

    def values(self, name: str) -> Array | Coded:
        """A copy of one column on the rows used."""
        return self.coded[name] if name in self.coded else np.array(self.numbers(name), dtype=float)

    def numbers(self, name: str) -> np.ndarray:
        """A numeric column on the rows used, as stored: it may be a view of the user's table."""
        return np.asarray(self.kept(self.slabs[name]))

    def series(self, name: str, integers: bool = False) -> "pd.Series[Any]":
        """One column for an expression: numbers as floats, so that nothing overflows, unless ``integers``."""
        if integers and name in self.slabs.integers and name not in self.coded:
            return pd.Series(as_integers(self.numbers(name)), copy=False)
        values = self.values(name)
        return values.to_series() if isinstance(values, Coded) else pd.Series(values, copy=False)

    def evaluate(self, expression: Expression, state: State, learn: bool) -> Any:
        for name in expression.compared & self.coded.keys():
            refuse_near_misses(name, self.coded[name].levels[: limits.LEVELS], expression.texts)
        return expression.evaluate(self.series, state, learn)

    def _gaps(self, wanted: Mask | None) -> Iterator[tuple[str, Mask]]:
        """The wanted rows in which each column is missing."""
        for name in [*self.slabs.suspects(), *self.coded]:
            if name in self.coded:
                gap = self.coded[name].codes < 0
            else:
                gap = np.isnan(self.slabs[name])
                if (infinite := np.isinf(self.slabs[name]) & (True if wanted is None else wanted)).any():
                    raise DataError(
                        f"{name!r} is infinite in {self._row(infinite)}. Correct it, or set it to NaN to drop it."
                    )
            if (gap := gap if wanted is None else gap & wanted).any():
                yield name, gap

    def _row(self, marked: Mask) -> str:
        return first_row(self.table.index, marked)


def first_row(index: pd.Index, marked: Mask) -> str:
    """``row 3 (and 2 more)``."""
    more = int(np.count_nonzero(marked)) - 1
    return f"row {index[[int(marked.argmax())]].tolist()[0]!r}" + f" (and {more:,} more)" * (more > 0)


def _both(first: Mask | None, second: Mask | None) -> Mask | None:
    return second if first is None else first if second is None else first & second


def _weights(table: Table, weights: str | Array | None, wanted: Mask | None) -> Array | None:
    if weights is None:
        return None
    name = f"The weights column {weights!r}" if isinstance(weights, str) else "The weights"
    values = read_weights(table.column(table.header.locate([weights])[0])) if isinstance(weights, str) else weights
    if (bad := ((values < 0) | np.isinf(values)) & (True if wanted is None else wanted)).any():
        raise DataError(
            f"{name} must not be negative or infinite, but {first_row(table.index, bad)} has {values[bad][0]}."
        )
    return values
