"""The usable rows of one table: the columns that a formula needs, without the rows that must go."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mcdiag import limits
from mcdiag.core.blocks import map_blocks
from mcdiag.core.linalg import Array, Mask
from mcdiag.design.expression import Expression, State, Variable, columns_of
from mcdiag.design.tables import Table
from mcdiag.design.text_checks import refuse_near_misses
from mcdiag.design.values import Coded, as_integers, read_values, read_weights
from mcdiag.errors import DataError
from mcdiag.wording import listing


@dataclass(frozen=True, eq=False)
class Request:
    """What to read. A missing value in an ``optional`` column does not drop its row."""

    columns: list[str]
    optional: frozenset[str] = frozenset()
    weights: str | Array | None = None
    subset: Variable | None = None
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
    """Numbers stay as views of the table, in slabs of adjacent columns, until they are copied into a design."""

    def __init__(self, table: Table, request: Request, subset: Mask | None = None) -> None:
        self.table = table
        self.slabs: list[tuple[list[str], np.ndarray]] = []
        self.coded: dict[str, Coded] = {}
        self.integers: set[str] = set()
        self._read(request.columns)
        wanted = _both(subset, _condition(table, request.subset))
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
        slab, j = self._places[name]
        return np.asarray(self.kept(slab[:, j]))

    def series(self, name: str, integers: bool = False) -> "pd.Series[Any]":
        """One column for an expression: numbers as floats, so that nothing overflows, unless ``integers``."""
        values = self.values(name)
        if isinstance(values, Coded):
            return values.to_series()
        return pd.Series(as_integers(self.numbers(name)) if integers and name in self.integers else values, copy=False)

    def evaluate(self, expression: Expression, state: State, learn: bool) -> Any:
        for name in expression.compared & self.coded.keys():
            refuse_near_misses(name, self.coded[name].levels[: limits.LEVELS], expression.texts)
        return expression.evaluate(self.series, state, learn)

    def copy_numbers(self, matrix: Array, places: dict[str, int]) -> None:
        """Copy each numeric column named in ``places`` to that column of ``matrix``."""
        runs = [run for names, slab in self.slabs for run in _runs(slab, [places.get(name, -1) for name in names])]
        positions = None if self.keep is None else np.flatnonzero(self.keep)

        def copy(part: slice) -> None:
            if positions is None:
                for source, place in runs:
                    matrix[part, place] = source[part]
            elif len(rows := positions[part]):
                span, offsets = slice(rows[0], rows[-1] + 1), rows - rows[0]
                for source, place in runs:
                    matrix[part, place] = np.take(source[span].T, offsets, axis=1).T

        map_blocks(copy, len(self), _stride_width([source for source, _ in runs]))

    @cached_property
    def _places(self) -> dict[str, tuple[np.ndarray, int]]:
        return {name: (slab, j) for names, slab in self.slabs for j, name in enumerate(names)}

    def _read(self, names: list[str]) -> None:
        table = self.table
        positions = table.header.locate(names)
        singles = list(zip(names, positions, strict=True))
        if len(names) >= 12:
            order = np.argsort(positions)
            ordered, kinds = np.array(positions)[order], np.array(table.plain_dtypes())
            breaks = np.flatnonzero((np.diff(ordered) != 1) | (kinds[ordered[1:]] != kinds[ordered[:-1]])) + 1
            singles = []
            for run in np.split(order, breaks):
                first, members = positions[run[0]], [names[i] for i in run.tolist()]
                block = table.block(first, first + len(run)) if len(run) >= 6 and kinds[first] else None
                if block is None:
                    singles += zip(members, range(first, first + len(run)), strict=True)
                else:
                    self.slabs.append((members, block))
                    self.integers.update(members if kinds[first] == "i" else ())
        for name, position in singles:
            values, integer = read_values(table.column(position), name)
            if isinstance(values, Coded):
                self.coded[name] = values
            else:
                self.slabs.append(([name], values[:, None]))
            if integer:
                self.integers.add(name)

    def _gaps(self, wanted: Mask | None) -> Iterator[tuple[str, Mask]]:
        """The wanted rows in which each column is missing. A finite sum clears a column in one read."""
        slabs = [(names, slab) for names, slab in self.slabs if slab.dtype.kind == "f"]

        def finite(part: slice) -> Mask:
            sums: Array = np.concatenate([np.einsum("ij->j", slab[part]) for _, slab in slabs])
            return np.isfinite(sums)

        suspects: list[str] = []
        if slabs:
            clear = np.logical_and.reduce(
                map_blocks(finite, len(self.table.index), _stride_width([s for _, s in slabs]))
            )
            if not clear.all():
                names = [name for names, _ in slabs for name in names]
                suspects = [names[j] for j in np.flatnonzero(~clear)]
        for name in [*suspects, *self.coded]:
            if name in self.coded:
                gap = self.coded[name].codes < 0
            else:
                slab, j = self._places[name]
                gap = np.isnan(slab[:, j])
                if (infinite := np.isinf(slab[:, j]) & (True if wanted is None else wanted)).any():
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


def _stride_width(slabs: list[np.ndarray]) -> int:
    """The width to size blocks by. Rows stored together must fit in cache; columns can be taken in long runs."""
    together = [slab.shape[1] for slab in slabs if slab.strides[0] > slab.itemsize]
    return max(together, default=sum(slab.shape[1] for slab in slabs) // 7 + 1)


def _runs(slab: np.ndarray, places: list[int]) -> Iterator[tuple[np.ndarray, slice]]:
    """Pieces of a slab whose columns go to adjacent places."""
    start = 0
    for j, place in enumerate([*places[1:], -1], 1):
        if place != places[j - 1] + 1 or places[j - 1] < 0:
            if places[start] >= 0:
                yield slab[:, start:j], slice(places[start], places[j - 1] + 1)
            start = j


def _both(first: Mask | None, second: Mask | None) -> Mask | None:
    return second if first is None else first if second is None else first & second


def _condition(table: Table, condition: Variable | None) -> Mask | None:
    """The rows in which a condition holds; as in R, not those in which it is unknown."""
    if condition is None:
        return None
    optional = not isinstance(condition, str) and condition.keeps_missing
    names = list(columns_of(condition))
    batch = Batch(table, Request(names, frozenset(names if optional else ())))
    holds = np.zeros(len(table.index), dtype=bool)
    if len(batch):
        try:
            value = batch.series(condition) if isinstance(condition, str) else batch.evaluate(condition, {}, True)
        except Exception as error:
            raise DataError(f"subset={str(condition)!r} cannot be computed: {error}") from error
        if np.asarray(value).dtype != bool:
            raise DataError(f"subset={str(condition)!r} must be true or false in each row.")
        holds[slice(None) if batch.keep is None else batch.keep] = value
    return holds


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
