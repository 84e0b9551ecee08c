"""Evaluating an expression on a table: which rows it leaves missing, and its values on the rows used.

Each step is asked for some rows, and asks its inputs for the rows that it needs. A step that works
by row needs the same ones, one that learns needs the rows used, and any other needs them all.
"""

import ast
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
import pandas as pd

from mcdiag.core.linalg import Indices, Mask
from mcdiag.errors import DataError
from mcdiag.formula.evaluate import operators
from mcdiag.formula.evaluate.overflow import without_overflow
from mcdiag.formula.evaluate.steps import NAN, ColumnInput, Rule, Step
from mcdiag.formula.evaluate.vector import (
    KNOWN,
    MISSING,
    UNDEFINED,
    Categories,
    Status,
    Vector,
    exceeds_floats,
    kind_of,
    same_values,
    worst_status,
)
from mcdiag.formula.expression import Expression, State
from mcdiag.formula.library import functions
from mcdiag.formula.library.transforms import Statistic, Transform, start_learning
from mcdiag.formula.patsy_internals import CategoricalBox
from mcdiag.formula.syntax.calls import OPERATORS

SomeRows = Mask | None
"""Some of the table's rows, or None for all of them."""

SAME_SUM = 1e-8  # what adding in another order may change, as a share of the largest value
_WORK_ON_SINGLE_VALUES = frozenset({"apply", "map", "str"})  # Python's own integers do not overflow


class Columns(Protocol):
    index: pd.Index

    def vector(self, name: str, widened: bool) -> Vector:
        """A column on every row, as it is stored or, if ``widened``, with float32 as float64."""

    def gaps(self, name: str) -> Mask | None:
        """The rows in which it is missing."""


class Unlearned(Exception):  # noqa: N818
    """A transform must see all the chunks before evaluation can go on; this is its summary of one."""

    def __init__(self, step: int, summary: Transform) -> None:
        self.step, self.summary = step, summary


class Evaluation:
    """With ``learn`` the table is all the training rows, and ``state`` is filled from those that are used."""

    def __init__(self, expression: Expression, columns: Columns, state: State, learn: bool) -> None:
        if expression.is_emptied:
            raise DataError(
                f"{expression} used an object of yours that may hold rows, so remove_data() discarded it, and it "
                "cannot be computed again. Before the fit, make it a column, or have it use only single values."
            )
        self.expression, self.columns, self.state, self.learn = expression, columns, state, learn
        self._scope = {**expression.scope, **OPERATORS}
        self._used: SomeRows = None
        self._on_all_rows: dict[int, Any] = {}
        self._faults: list[str] = []

    def use(self, rows: SomeRows) -> bool:
        """Set the rows to learn from. Says whether something had been learnt from others, and is now forgotten."""
        stale = self.learn and bool(self.state)
        if stale:
            self.state.clear()
            self._on_all_rows.clear()
            self._faults.clear()
        self._used = rows
        return stale

    def missing(self, rows: SomeRows) -> Mask | None:
        """Which of ``rows`` have no value, as a mask over the whole table."""
        with np.errstate(all="ignore"):
            gaps = self._missing(self.expression.root, rows)
        return gaps if gaps is None or rows is None else gaps & rows

    def value(self, rows: SomeRows) -> Vector:
        with np.errstate(all="ignore"):
            value = self._value(self.expression.root, rows)
        if not isinstance(value, Vector):
            raise ValueError(f"it must give one value for each row{self._hint_for_one_value()}")
        if self._faults:
            raise ValueError(self._faults[0])
        return value

    def filled(self, rows: SomeRows) -> int:
        """In how many of ``rows`` a function of the user's gives a value though an input has none."""
        if any(step.rule is Rule.ACROSS_ROWS and not step.is_users for step in self.expression.steps):
            rows = None  # a lag may carry the value from a row that is not used to one that is
        filled = []
        with np.errstate(all="ignore"):
            for step in (step for step in self.expression.steps if step.is_users):
                before = worst_status(_vectors(self._inputs(step, rows)))
                if before is not None and isinstance(value := self._value(step, rows), Vector):
                    filled.append((before != KNOWN) & (_status_of(value, len(before)) == KNOWN))
        return int(np.count_nonzero(np.logical_or.reduce(filled)))

    def step_in_row_order(self, timeline: Collection[str]) -> Step | None:
        """A step that gives rows other values once they are shuffled, unless it goes by ``groupby`` or a timeline."""
        for step in self.expression.steps:
            is_placed = "groupby" in step.mentions or (step.is_lag and bool(timeline))
            if step.rule is Rule.ACROSS_ROWS and not is_placed and self._changes_when_shuffled(step):
                return step
        return None

    def _changes_when_shuffled(self, step: Step) -> bool:
        index = self.columns.index
        order = np.random.default_rng(0).permutation(len(index))

        def run(rows: Indices) -> Any:
            values = {
                key: _taken(value.as_in_pandas(index), rows) if isinstance(value, Vector) else value
                for key, value in self._inputs(step, None).items()
            }
            result = self._run(step, values)
            return np.asarray(result.values if isinstance(result, Categories) else result)

        with np.errstate(all="ignore"):
            as_they_are = run(np.arange(len(index)))
            if as_they_are.shape[:1] != order.shape:
                return False
            try:
                return not same_values(run(order), as_they_are[order], SAME_SUM)
            except ValueError:  # as a window over dates raises, when they are out of order
                return True

    def _missing(self, step: Step | ColumnInput, rows: SomeRows) -> Mask | None:
        """Found without evaluating, wherever a missing input simply makes a missing result."""
        if isinstance(step, ColumnInput):
            return self.columns.gaps(step.name)
        if step.rule is Rule.STATISTIC:
            return None
        if step.rule is Rule.CONSTANT:
            return np.ones(len(self.columns.index), dtype=bool) if _is_na(self._run(step, {})) else None
        if step.rule is Rule.LEARNS or not step.may_change_gaps:
            found = [gaps for operand in step.inputs.values() if (gaps := self._missing(operand, rows)) is not None]
            if not found:
                return None
            if step.rule in (Rule.BY_ROW, Rule.LEARNS):
                return np.asarray(np.logical_or.reduce(found))
        value = self._value(step, rows)
        gaps = value.where(MISSING) if isinstance(value, Vector) else None
        if gaps is None or rows is None:
            return gaps
        everywhere = np.zeros(len(rows), dtype=bool)
        everywhere[rows] = gaps
        return everywhere

    def _value(self, step: Step | ColumnInput, rows: SomeRows) -> Any:
        """A Vector on ``rows``, or anything that is not a value for each row."""
        if isinstance(step, ColumnInput):
            return self.columns.vector(step.name, step.widened).at(rows)
        if isinstance(learnt := self.state.get(step.number), Statistic):
            return learnt.value
        if step.rule is Rule.STATISTIC:
            return self._statistic(step)
        if step.rule is Rule.LEARNS:
            return self._transformed(step, rows)
        if step.rule is Rule.ACROSS_ROWS:
            value = self._across_rows(step)
            return value.at(rows) if isinstance(value, Vector) else value
        inputs = self._inputs(step, rows)
        if not _vectors(inputs):
            return self._run(step, inputs)
        if step.rule in (Rule.LOGIC, Rule.CHOICE):
            return self._guarded(step, inputs, self._index(rows))
        if step.may_change_gaps:
            try:
                return self._with_gaps(step, inputs, self._index(rows))
            except (ValueError, TypeError, AttributeError):  # as int() raises on a gap, which then stays one
                if not step.is_users:
                    raise
        return _on_known_rows(lambda known: self._run(step, known), inputs, self._index(rows))

    def _inputs(self, step: Step, rows: SomeRows) -> dict[str, Any]:
        return {key: self._value(operand, rows) for key, operand in step.inputs.items()}

    def _index(self, rows: SomeRows) -> pd.Index:
        return self.columns.index if rows is None else self.columns.index[rows]

    def _run(self, step: Step, inputs: dict[str, Any], function: Any = None) -> Any:
        def run(values: dict[str, Any]) -> Any:
            if not step.is_ours:  # someone else's code may write to its arguments
                values = {key: value.copy() if hasattr(value, "copy") else value for key, value in values.items()}
            elif isinstance(step.function, np.ufunc):
                values = {key: _for_ufunc(step.function, value) for key, value in values.items()}
            result = eval(step.code, {**self._scope, **values, "_function": function or step.function})
            return functions.categories(result) if isinstance(result, CategoricalBox) else result

        if function is not None or step.mentions & _WORK_ON_SINGLE_VALUES:
            return run(inputs)
        return without_overflow(run, inputs, is_one_operation=step.is_ours)

    def _statistic(self, step: Step) -> Any:
        inputs = self._inputs(step, self._used)
        status = worst_status(_vectors(inputs))
        if status is not None and (status == UNDEFINED).any():
            self._faults.append("it takes a statistic of values that are undefined in some of the rows used")
        elif status is not None and step.is_ours and not self._drops_missing(step, inputs):
            self._faults.append("it takes a statistic of values that are missing in some rows. Give that na.rm=TRUE")
        value = self._run(step, _known_values(inputs, status))
        self.state[step.number] = Statistic(value)
        return value

    def _drops_missing(self, step: Step, inputs: dict[str, Any]) -> bool:
        return bool(self._run(step, inputs, lambda *args, **options: options.get("na_rm")))

    def _transformed(self, step: Step, rows: SomeRows) -> Any:
        if step.number not in self.state:
            inputs = _finite(self._inputs(step, self._used))
            known = _known_values(inputs, worst_status(_vectors(inputs)))
            summary = self._run(step, known, lambda *args, **kwargs: start_learning(step.function, args, kwargs))
            if not self.learn:
                raise Unlearned(step.number, summary)
            summary.finish()
            self.state[step.number] = summary
        transform = self.state[step.number]
        assert isinstance(transform, Transform)
        inputs = _finite(self._inputs(step, rows))
        return _on_known_rows(lambda known: self._run(step, known, transform.apply), inputs, self._index(rows))

    def _across_rows(self, step: Step) -> Any:
        if step.number not in self._on_all_rows:
            inputs = self._inputs(step, None)
            value = self._with_gaps(step, inputs, self.columns.index)
            if np.isscalar(value) and self.learn:  # it has turned out to be one row's value, or a statistic
                if not step.picks_by_position:
                    return self._statistic(step)
                self.state[step.number] = Statistic(value)
            self._on_all_rows[step.number] = value
        return self._on_all_rows[step.number]

    def _with_gaps(self, step: Step, inputs: dict[str, Any], index: pd.Index) -> Any:
        """Run on every row, with NaN in the gaps. A gap in the result is missing, unless our arithmetic made it."""
        invalid_operations: list[str] = []

        def run(from_status: int) -> Any:
            values = {
                key: _exact(value.as_in_pandas(index, from_status), step) if isinstance(value, Vector) else value
                for key, value in inputs.items()
            }
            with np.errstate(invalid="call", call=lambda error, _: invalid_operations.append(error)):
                return _as_vector(self._run(step, values), index, MISSING)

        result = run(UNDEFINED)
        before = worst_status(_vectors(inputs))
        if isinstance(result, Vector) and not step.rescues:
            result = _missing_with(result, _vectors(inputs))
        if not isinstance(result, Vector) or result.status is None:
            return result
        status = result.status.copy()
        may_be_in_a_branch_not_taken = NAN in step.mentions and not step.mentions.isdisjoint({"where", "select"})
        if invalid_operations and not step.is_users and not may_be_in_a_branch_not_taken:
            status[(status == MISSING) & (True if before is None else before != MISSING)] = UNDEFINED
        elif before is not None and (before == UNDEFINED).any():
            truly_missing = run(MISSING).where(MISSING)
            status[(status == MISSING) & (True if truly_missing is None else ~truly_missing)] = UNDEFINED
        return Vector(result.values, status)

    def _guarded(self, step: Step, inputs: dict[str, Any], index: pd.Index) -> Vector:
        """Stand-ins fill the gaps, and the rows whose result rests on one are then taken out again."""
        values = {key: value.filled(index) if isinstance(value, Vector) else value for key, value in inputs.items()}
        statuses = {key: _status_of(value, len(index)) for key, value in inputs.items()}
        if step.rule is Rule.CHOICE:
            taken = np.where(operators.floats(values["test"]) != 0, statuses["yes"], statuses["no"])
            status = np.where(statuses["test"] == KNOWN, taken, statuses["test"])
            values = _without_constant_gaps(values)
        else:
            status = np.maximum(statuses["left"], statuses["right"])
            values = {side: False if _is_na(value) else value for side, value in values.items()}
            if all(map(operators.is_condition, values.values())):
                deciding = step.function is operators.either
                for side, value in values.items():
                    status[(statuses[side] == KNOWN) & (np.asarray(value) == deciding)] = KNOWN
        result = self._run(step, values)
        if not status.any():
            return Vector.of(result, index, UNDEFINED)
        return Vector.of(result[status == KNOWN], index[status == KNOWN], UNDEFINED).spread_over(status)

    def _hint_for_one_value(self) -> str:
        names = {getattr(step.function, "__name__", "") for step in self.expression.steps[:2]}
        is_extreme = names & {"smallest", "largest"} and isinstance(self.expression.tree, ast.Call)
        return "; for the least or greatest in each row, use pmin or pmax" if is_extreme else ""


def _taken(values: Any, rows: Indices) -> Any:
    return (
        replace(values, values=_taken(values.values, rows)) if isinstance(values, Categories) else values.take(rows, 0)
    )


def _vectors(inputs: dict[str, Any]) -> list[Vector]:
    return [value for value in inputs.values() if isinstance(value, Vector)]


def _known_values(inputs: dict[str, Any], status: Status | None) -> dict[str, Any]:
    """The inputs on the rows in which all of them are known."""
    known = None if status is None else status == KNOWN
    return {key: value.at(known).values if isinstance(value, Vector) else value for key, value in inputs.items()}


def _on_known_rows(run: Callable[[dict[str, Any]], Any], inputs: dict[str, Any], index: pd.Index) -> Any:
    status = worst_status(_vectors(inputs))
    index = index if status is None else index[status == KNOWN]
    if not len(index):
        return Vector(pd.Series(np.zeros(0), index), status)
    result = _as_vector(run(_known_values(inputs, status)), index, UNDEFINED)
    return result.spread_over(status) if isinstance(result, Vector) else result


def _as_vector(result: Any, index: pd.Index, absent: int) -> Any:
    """A Vector if the result has a value for each row; otherwise the result as it is."""
    values = result.values if isinstance(result, Categories) else result
    is_array = isinstance(values, list | pd.api.extensions.ExtensionArray) or getattr(values, "ndim", 0) in (1, 2)
    if not is_array or not hasattr(values, "__len__") or len(values) != len(index):
        return result
    if isinstance(values, pd.Series | pd.DataFrame) and not values.index.equals(index):
        if not values.index.equals(pd.RangeIndex(len(index))):
            raise ValueError("it gives its rows in another order than the table's. Compute it as a column first")
        values = values.set_axis(index)
        result = replace(result, values=values) if isinstance(result, Categories) else values
    return Vector.of(result, index, absent)


def _missing_with(result: Vector, inputs: list[Vector]) -> Vector:
    """Code that does not mention missing values cannot be trusted with them."""
    before = worst_status(inputs)
    return result if before is None else result.at(before == KNOWN).spread_over(before)


def _finite(inputs: dict[str, Any]) -> dict[str, Any]:
    """Nothing can be learnt from inf, so it counts as undefined."""

    def finite(value: Any) -> Any:
        if not isinstance(value, Vector) or kind_of(value.values) != "f" or np.ndim(value.values) != 1:
            return value
        return Vector.with_gaps_at(value.values, np.isinf(np.asarray(value.values)), UNDEFINED).spread_over(
            value.status
        )

    return {key: finite(value) for key, value in inputs.items()}


def _status_of(value: Any, count: int) -> Status:
    if isinstance(value, Vector) and value.status is not None:
        return value.status
    return np.full(count, MISSING if _is_na(value) else KNOWN, dtype=np.int8)


def _is_na(value: Any) -> bool:
    return not isinstance(value, Vector) and np.ndim(value) == 0 and bool(pd.isna(value))


def _without_constant_gaps(values: dict[str, Any]) -> dict[str, Any]:
    """A branch that is NA borrows the other's values, so that the result keeps their type."""
    for branch, other in (("yes", "no"), ("no", "yes")):
        if _is_na(values[branch]):
            return {**values, branch: values[other]}
    return values


def _exact(values: Any, step: Step) -> Any:
    """pandas turns shifted integers into floats, unless their type can hold a gap."""
    if (step.may_shift or "diff" in step.mentions) and isinstance(values, pd.Series) and exceeds_floats(values):
        return values.convert_dtypes()
    return values


def _for_ufunc(ufunc: np.ufunc, value: Any) -> Any:
    """NumPy would compute with truth values in half precision, or add them as conditions."""
    is_logical = ufunc.__name__.startswith(("logical_", "bitwise_", "invert"))
    return value + 0.0 if kind_of(value) == "b" and not is_logical else value
