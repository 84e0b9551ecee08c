"""The rows of one table that a formula can use: in the subset, of positive weight, and missing in no variable."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import pandas as pd

from mcdiag.core.linalg import Array, Mask
from mcdiag.core.pieces import Pieces
from mcdiag.core.rows import Rows
from mcdiag.core.structure import FREQUENCY, SAMPLING
from mcdiag.data.column_blocks import ColumnBlocks
from mcdiag.data.stored import StoredColumns
from mcdiag.data.tables import Table
from mcdiag.data.values import Coded, read_weights
from mcdiag.errors import DataError
from mcdiag.formula.evaluate.evaluation import Evaluation, Unlearned
from mcdiag.formula.evaluate.vector import Vector
from mcdiag.formula.expression import Expression, State, Variable, columns_of
from mcdiag.wording import listing


class Subset(Protocol):
    columns: tuple[str, ...]

    def holds(self, table: Table) -> Mask: ...


@dataclass(frozen=True)
class Roles:
    """The columns that say what the rows are."""

    unit: str | None = None
    time: str | None = None
    clusters: tuple[str, ...] = ()

    @property
    def timeline(self) -> list[str]:
        return [name for name in (self.unit, self.time) if name is not None]

    @property
    def columns(self) -> list[str]:
        return [*self.timeline, *self.clusters]


@dataclass(frozen=True, eq=False)
class Request:
    """What to read. ``ones`` are columns that were taken for the intercept, and must be all ones."""

    variables: list[Variable]
    weights: str | Array | None = None
    subset: Subset | None = None
    missing: str = "drop"
    ones: tuple[str, ...] = ()
    groupings: tuple[str, ...] = ()  # columns of labels, such as fixed effects
    roles: Roles = field(default_factory=Roles)
    weight_kind: str | None = None

    @property
    def labels(self) -> list[str]:
        return [*self.groupings, *self.roles.columns]

    @cached_property
    def expressions(self) -> list[Expression]:
        return [variable for variable in self.variables if not isinstance(variable, str)]

    @cached_property
    def columns(self) -> list[str]:
        """Those of the variables, and of labels."""
        names = [name for variable in self.variables for name in columns_of(variable)]
        return list(dict.fromkeys([*names, *self.labels]))

    @property
    def all_columns(self) -> list[str]:
        weights = [self.weights] if isinstance(self.weights, str) else []
        return [*self.columns, *weights, *self.ones, *(() if self.subset is None else self.subset.columns)]


@dataclass(frozen=True, eq=False)
class Learnt:
    """What expressions keep from the training rows: their transforms and statistics, and their columns' types."""

    states: dict[Expression, State] = field(default_factory=dict)
    column_types: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class RowCounts:
    """What became of the rows. ``missing`` counts by column or, for a gap that it made itself, by expression."""

    read: int = 0
    used: int = 0
    incomplete: int = 0
    missing: dict[str, int] = field(default_factory=dict)
    singletons: int = 0  # alone in a group of a fixed effect, which is known only of all the rows together
    unvarying: int = 0  # likewise, in a group whose response is always at one end of a GLM's range
    filled: dict[str, int] = field(default_factory=dict)  # by expression, the gaps that a user's function gave a value

    def __add__(self, other: "RowCounts") -> "RowCounts":
        return RowCounts(
            self.read + other.read,
            self.used + other.used,
            self.incomplete + other.incomplete,
            dict(Counter(self.missing) + Counter(other.missing)),
            filled=dict(Counter(self.filled) + Counter(other.filled)),
        )

    def with_fills_of(self, refit: "RowCounts") -> "RowCounts":
        """A refit keeps the rows, but its new terms may fill gaps in them."""
        return replace(self, filled=self.filled | refit.filled)

    def emptiest(self) -> str:
        """The columns that lack the most values, with their counts."""
        worst = sorted(self.missing, key=self.missing.__getitem__, reverse=True)
        return listing((f"{name!r} in {self.missing[name]:,}" for name in worst), most=5)

    def shortage(self) -> str:
        """A sentence on where the rows went, for an error that too few are left; empty if most are there."""
        if 2 * self.incomplete > self.used:
            where = self.emptiest()
            return f" Of {self.read:,} rows, values are missing: {where}. Leave out the emptiest column, or fill it in."
        if self.read > 2 * self.used:
            return " The subset, or weights of zero, left out the other rows."
        return ""


class Batch:
    """``keep`` marks the rows used, or is None if all are. Without ``learnt``, the expressions learn from them."""

    def __init__(
        self, table: Table, request: Request, subset: Mask | None = None, learnt: Learnt | None = None
    ) -> None:
        self.table = table
        self.request = request
        self.learns = learnt is None
        self.learnt = learnt or Learnt()
        self.blocks = ColumnBlocks(table, request.columns)
        self.stored = StoredColumns(table, self.blocks, self.learnt.column_types)
        self.evaluations = {expression: self._evaluation(expression) for expression in request.expressions}
        wanted = _both(subset, None if request.subset is None else request.subset.holds(table))
        self.in_subset = wanted
        self.all_weights = weights = _weights(table, request, wanted)
        wanted = _both(wanted, None if weights is None else weights != 0)
        _require_ones(table, request.ones)

        self.gaps = gaps = self._column_gaps(wanted)
        if weights is not None and (absent := _both(wanted, np.isnan(weights))) is not None and absent.any():
            gaps[request.weights if isinstance(request.weights, str) else "weights"] = absent
        self.keep: Mask | None = _without(wanted, gaps)
        self._drop_expression_gaps(wanted, gaps)
        if gaps and request.missing == "raise":
            name, gap = next(iter(gaps.items()))
            raise DataError(
                f'{name!r} is missing in {first_row(table.index, gap)}. Fill it in, or pass missing="drop".'
            )

        self.weights = None if weights is None else self.kept(weights).copy()
        self.copies = self.weights if request.weight_kind == FREQUENCY else None
        if request.weight_kind == SAMPLING and self.weights is not None and len(self.weights):
            self.weights /= self.weights.mean()
        self.coded: dict[str, Coded] = {name: self.kept(each).trimmed() for name, each in self.blocks.coded.items()}
        read = len(table.index)
        used = read if self.keep is None else int(np.count_nonzero(self.keep))
        incomplete = (read if wanted is None else int(np.count_nonzero(wanted))) - used
        missing = {name: int(np.count_nonzero(gap)) for name, gap in gaps.items()}
        self.counts = RowCounts(read, used, incomplete, missing, filled=self._filled() if used else {})

    def __len__(self) -> int:
        return self.counts.used

    @property
    def is_used(self) -> Mask:
        return np.ones(len(self.table.index), dtype=bool) if self.keep is None else self.keep

    def rows(self, matrix: Array | Pieces) -> Rows:
        """Columns on the rows used, with their weights."""
        return Rows(matrix, self.weights, copies=self.copies)

    def kept(self, values: Any) -> Any:
        return values if self.keep is None else values[self.keep]

    def numbers(self, name: str) -> np.ndarray:
        """A numeric column on the rows used, as stored: it may be a view of the user's table."""
        return np.asarray(self.kept(self.blocks[name]))

    def column_types(self) -> dict[str, Any]:
        """Those of the columns that expressions read."""
        found = {name: self.stored.column_type(name) for e in self.request.expressions for name in e.columns}
        return {name: dtype for name, dtype in found.items() if dtype is not None}

    def _evaluation(self, expression: Expression) -> Evaluation:
        states = self.learnt.states
        state = states.setdefault(expression, {}) if self.learns else states.get(expression, {})
        return Evaluation(expression, self.stored, state, self.learns)

    def _column_gaps(self, wanted: Mask | None) -> dict[str, Mask]:
        """The wanted rows in which each column that is a variable by itself is missing."""
        gaps = {}
        plain = {*self.request.variables, *self.request.labels} if self.stored.suspects else set()
        for name in (name for name in self.stored.suspects if name in plain):
            infinite = None if name in self.blocks.coded else _both(self.blocks.where(np.isinf, name), wanted)
            if infinite is not None and infinite.any():
                row = first_row(self.table.index, infinite)
                raise DataError(f"{name!r} is infinite in {row}. Correct it, or set it to NaN to drop it.")
            if (gap := self.stored.gaps(name)) is not None and (gap := gap if wanted is None else gap & wanted).any():
                gaps[name] = gap
        return gaps

    def _drop_expression_gaps(self, wanted: Mask | None, gaps: dict[str, Mask]) -> None:
        """Which rows are missing may depend on a statistic, and that on the rows used. So go on until both settle."""
        for evaluation in self.evaluations.values():
            evaluation.use(self.keep)
        while self.evaluations:
            for expression, evaluation in self.evaluations.items():
                if (missing := self._missing(evaluation, wanted)) is not None:
                    self._attribute(expression, missing, gaps)
            before, self.keep = self.keep, _without(wanted, gaps)
            if self.keep is None or (before is not None and np.array_equal(before, self.keep)):
                return
            forgotten = [evaluation.use(self.keep) for evaluation in self.evaluations.values()]
            if not any(forgotten) or not self.keep.any():
                return

    def _missing(self, evaluation: Evaluation, wanted: Mask | None) -> Mask | None:
        if not len(self.table.index) or (self.keep is not None and not self.keep.any() and self.learns):
            return None
        try:
            with self.stored.explaining(evaluation.expression):
                return evaluation.missing(wanted)
        except Unlearned:
            raise DataError(
                f"The rows that {evaluation.expression} leaves missing depend on a statistic of all the rows, so "
                "it cannot be computed in chunks. Put a number in place of that statistic."
            ) from None

    def _filled(self) -> dict[str, int]:
        counts = {}
        for expression, evaluation in self.evaluations.items():
            with self.stored.explaining(expression):
                if count := evaluation.filled(self.keep):
                    counts[expression.label] = count
        return counts

    def _attribute(self, expression: Expression, missing: Mask, gaps: dict[str, Mask]) -> None:
        """Count each gap against the columns that are missing in that row, or else against the expression."""
        causes = {name: gap & missing for name in expression.columns if (gap := self.stored.gaps(name)) is not None}
        causes[expression.label] = missing & ~np.logical_or.reduce(list(causes.values())) if causes else missing
        for name, gap in causes.items():
            if gap.any():
                gaps[name] = gaps[name] | gap if name in gaps else gap


@contextmanager
def evaluation_on(expression: Expression, table: Table, learnt: Learnt | None = None) -> Iterator[Evaluation]:
    """With no row dropped. Without ``learnt``, it learns from them all."""
    stored = StoredColumns(table, ColumnBlocks(table, list(expression.columns)), learnt.column_types if learnt else {})
    state = dict(learnt.states.get(expression, {})) if learnt else {}
    with stored.explaining(expression):
        yield Evaluation(expression, stored, state, learn=learnt is None)


def on_every_row(expression: Expression, table: Table, learnt: Learnt | None = None) -> Vector:
    with evaluation_on(expression, table, learnt) as evaluation:
        return evaluation.value(None)


def first_row(index: pd.Index, marked: Mask) -> str:
    """``row 3 (and 2 more)``."""
    row = f"row {index[[int(marked.argmax())]].tolist()[0]!r}"
    more = int(np.count_nonzero(marked)) - 1
    return f"{row} (and {more:,} more)" if more else row


def _both(first: Mask | None, second: Mask | None) -> Mask | None:
    if first is None or second is None:
        return second if first is None else first
    return first & second


def _without(wanted: Mask | None, gaps: dict[str, Mask]) -> Mask | None:
    rows = _both(wanted, ~np.logical_or.reduce(list(gaps.values())) if gaps else None)
    return None if rows is None or rows.all() else rows


def _weights(table: Table, request: Request, wanted: Mask | None) -> Array | None:
    if (weights := request.weights) is None:
        return None
    name = f"The weights column {weights!r}" if isinstance(weights, str) else "The weights"
    values = read_weights(table.named(weights)) if isinstance(weights, str) else weights
    if (bad := ((values < 0) | np.isinf(values)) & (True if wanted is None else wanted)).any():
        raise DataError(
            f"{name} must not be negative or infinite, but {first_row(table.index, bad)} has {values[bad][0]}."
        )
    if request.weight_kind == FREQUENCY and (bad := (values % 1 > 0) & (True if wanted is None else wanted)).any():
        raise DataError(
            f"freq_weights count repeated rows, so they must be whole numbers, but {first_row(table.index, bad)} has "
            f"{values[bad][0]}. For the weights of a survey, use sampling_weights."
        )
    return values


def _require_ones(table: Table, names: tuple[str, ...]) -> None:
    for name in names:
        if not table.holds_ones(table.header.locate([name])[0]):
            raise DataError(
                f"{name!r} was taken for the intercept, but is not 1 in every row. If it is a predictor, rename it."
            )
