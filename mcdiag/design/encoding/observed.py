"""Learning from the rows what each variable is: numbers of some width, or a factor with some levels."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from mcdiag import limits
from mcdiag.core.linalg import Indices
from mcdiag.data.batch import RowCounts
from mcdiag.data.checks.text import disguise, is_time, refuse_disguised, refuse_row_labels, same_level_twice
from mcdiag.data.column_types import common_type
from mcdiag.data.values import Coded
from mcdiag.data.variables import Value, Variables
from mcdiag.errors import DataError, warn
from mcdiag.formula.evaluate.evaluation import Unlearned
from mcdiag.formula.evaluate.vector import Categories
from mcdiag.formula.expression import Expression, Variable, columns_of
from mcdiag.formula.library.transforms import Transform
from mcdiag.formula.patsy_internals import SortAnythingKey
from mcdiag.formula.portable import Portable
from mcdiag.formula.spelling import canonical
from mcdiag.formula.syntax.tokens import quote
from mcdiag.formula.terms import Formula
from mcdiag.slips import ELSEWHERE
from mcdiag.wording import listing

_MAKE_TEXT = frozenset({"apply", "astype", "dt", "map", "str"})


@dataclass(frozen=True, eq=False)
class Levels(Portable):
    """A factor's levels in order, what they are called, and the contrast that codes them."""

    values: tuple[Any, ...]
    labels: tuple[Any, ...]
    contrast: Any = None
    merged: tuple[Any, ...] = ()  # the levels that the table spelt in more than one way

    def codes(self, variable: Variable, values: Value) -> Indices:
        coded = values if isinstance(values, Coded) else Coded.of(values[:, 0])
        known = {value: i for i, value in enumerate(self.values)}
        for value in coded.levels[coded.counts > 0].tolist():
            if canonical(value) not in known:
                raise DataError(
                    f"{variable} has the level {value!r}, which the fit did not see. "
                    f"It knows {listing(map(repr, self.values))}."
                )
        return np.array([known.get(canonical(value), 0) for value in coded.levels.tolist()], dtype=np.intp)[coded.codes]


Kind = Levels | int
"""A factor's levels, or how many columns of numbers."""


@dataclass(eq=False)
class Tally(Portable):
    """How often each value occurs. ``order`` is that of a Categorical."""

    counts: Counter[Any]
    order: tuple[Any, ...] | None
    options: Categories | None
    boolean: bool

    @classmethod
    def of(cls, coded: Coded) -> "Tally":
        return cls(coded.tally(), coded.order, coded.options, coded.is_boolean)

    def merge(self, other: "Tally") -> None:
        if any(isinstance(value, float) for value in other.counts):  # a chunk with a gap stores its integers as floats
            self.counts = Counter({float(v) if type(v) is int else v: count for v, count in self.counts.items()})
        elif any(isinstance(value, float) for value in self.counts):
            other.counts = Counter({float(v) if type(v) is int else v: count for v, count in other.counts.items()})
        if len(self.counts) <= limits.LEVELS:
            self.counts.update(other.counts)
        if self.order != other.order and other.order is not None:
            self.order = () if self.order is not None else None


@dataclass(eq=False)
class Observed:
    """What some rows show. A variable of one numeric column is not listed."""

    found: dict[Variable, Tally | int] = field(default_factory=dict)
    texts: dict[str, Tally] = field(default_factory=dict)  # the columns that are not numbers
    numbers: set[str] = field(default_factory=set)
    column_types: dict[str, Any] = field(default_factory=dict)
    counts: RowCounts = field(default_factory=RowCounts)
    learning: dict[tuple[Expression, int], Transform] = field(default_factory=dict)

    @classmethod
    def of(cls, formula: Formula, variables: Variables) -> "Observed":
        batch = variables.batch
        observed = cls(counts=variables.batch.counts)
        if not len(batch):
            return observed
        columns = set(formula.columns) if batch.coded else set()
        observed.texts = {name: Tally.of(coded) for name, coded in batch.coded.items() if name in columns}
        observed.column_types = batch.column_types()
        if not batch.learns:
            observed.numbers = {name for name in formula.columns if name not in batch.coded}
            observed.numbers -= {name for name in observed.numbers if batch.stored.is_empty(name)}
        for expression in formula.expressions:
            try:
                value = variables[expression]
            except Unlearned as waiting:
                observed.learning[expression, waiting.step] = waiting.summary
                continue
            if isinstance(value, Coded):
                observed.found[expression] = Tally.of(value)
            elif value.shape[1] != 1 or expression.names:
                observed.found[expression] = value.shape[1]
        return observed

    def merge(self, other: "Observed") -> "Observed":
        pairs: list[tuple[dict[Any, Any], dict[Any, Any]]]
        pairs = [(self.found, other.found), (self.texts, other.texts), (self.learning, other.learning)]
        for mine, theirs in pairs:
            for key, value in theirs.items():
                if mine.setdefault(key, value) is not value and not isinstance(value, int):
                    mine[key].merge(value)
        for name, dtype in other.column_types.items():
            self.column_types[name] = common_type(name, self.column_types.get(name, dtype), dtype)
        self.numbers |= other.numbers
        self.counts += other.counts
        return self

    def finish(self) -> "Observed":
        for (expression, _), transform in self.learning.items():
            try:
                transform.finish()
            except Exception as error:
                raise DataError(f"{expression} cannot be computed: {error}.") from error
        return self

    def unsettled(self) -> str | None:
        """A variable about which more rows could teach more, if there is one."""
        tallies = [*self.found.items(), *self.texts.items()]
        open_ended = [variable for variable, tally in tallies if isinstance(tally, Tally) and not tally.boolean]
        return next(map(str, [*(expression for expression, _ in self.learning), *open_ended]), None)

    def kinds(self, formula: Formula) -> dict[Variable, Kind]:
        """The variables that are not one column of numbers, once their text has been checked."""
        plain = set(formula.variables) if self.texts else set()
        for name, tally in self.texts.items():
            self._require_one_type(name, tally)
            if name in plain and not tally.boolean:
                _check_column(name, tally, is_response=name == formula.response)
        for variable, result in self.found.items():
            if isinstance(variable, Expression) and isinstance(result, Tally) and not result.boolean:
                self._check_result(variable, result)
        found = dict(self.found)
        found.update((name, tally) for name, tally in self.texts.items() if name in plain)
        response = None
        if formula.response in found and not (formula.is_binomial and _is_pair(found[formula.response])):
            response = found.pop(formula.response)
        if isinstance(response, int):
            raise DataError(f"The response {formula.response} has {response} columns. {ELSEWHERE['responses'].advice}")
        if response is not None and not response.boolean:
            raise DataError(
                f"The response {formula.response} holds categories such as {next(iter(response.counts))!r}. "
                "It must be a number; for two groups, compare it with one of them."
            )
        return {
            variable: v if isinstance(v, int) else _levels(variable, v, self.counts) for variable, v in found.items()
        }

    def _require_one_type(self, name: str, tally: Tally) -> None:
        if name in self.numbers and tally.counts:
            odd = min(tally.counts, key=lambda value: str(value).replace(".", "", 1).isdigit() and value != ".")
            raise DataError(
                f"{name!r} holds numbers in some chunks and text such as {odd!r} in others. Read it as one type."
            )

    def _check_result(self, expression: Expression, tally: Tally) -> None:
        """An expression that only passes on numbers stored as text, or dates, has not made a factor on purpose."""
        on_purpose = tally.options is not None or tally.order is not None
        on_purpose |= any(step.mentions & _MAKE_TEXT for step in expression.steps)
        if not on_purpose and is_time(first := next(iter(tally.counts))):
            raise DataError(
                f"{expression} gives dates or times, such as {str(first)!r}. "
                "For a number of days, wrap it in as.numeric()."
            )
        if not on_purpose and disguise(expression.label, tally.counts):
            for name in expression.columns:
                if name in self.texts and self.texts[name].counts:
                    refuse_disguised(name, self.texts[name].counts)
        if twice := same_level_twice(expression.label, tally.counts):
            warn(f"{twice} They are kept apart.")


def _is_pair(response: Tally | int) -> bool:
    """Whether it is two columns of counts, or a factor of two levels."""
    if isinstance(response, int):
        return response == 2
    return not response.boolean and len({canonical(value) for value, count in response.counts.items() if count}) == 2


def _check_column(name: str, tally: Tally, is_response: bool) -> None:
    if tally.order is None:
        refuse_disguised(name, tally.counts, may_be_factor=not is_response)
    if is_response:
        return
    if tally.order is None:
        refuse_row_labels(name, tally.counts)
    if twice := same_level_twice(name, tally.counts):
        if tally.order is None:
            raise DataError(f"{twice} Make them the same, or keep them apart with C({quote(name)}).")
        warn(f"{twice} They are kept apart.")


def _levels(variable: Variable, tally: Tally, counts: RowCounts) -> Levels:
    options = tally.options or Categories(None)
    if len(tally.counts) > limits.LEVELS:
        raise DataError(
            f"{variable} has more than the limit of {limits.LEVELS:,} levels. Group them or, to give each its own "
            f"intercept, absorb it: y ~ x | {quote(columns_of(variable)[0])}."
        )
    spellings: dict[Any, list[Any]] = {}
    for value in (value for value, count in tally.counts.items() if count):
        spellings.setdefault(canonical(value), []).append(value)
    labels = _labels(variable, spellings, tally.order, options)
    if options.reference is not None:
        first = [value for value, label in labels.items() if _matches(label, options.reference)]
        if not first:
            raise DataError(
                f"{variable} has no level {options.reference!r}. It has {listing(map(repr, labels.values()))}."
            )
        labels = {first[0]: labels[first[0]], **labels}
    if len(labels) < 2:
        remedy = counts.shortage() or " Leave it out."
        raise DataError(f"{variable} has only the level {next(iter(labels))!r} in the rows used.{remedy}")
    merged = tuple(value for value in labels if len(spellings[value]) > 1)
    return Levels(tuple(labels), tuple(labels.values()), options.contrast, merged)


def _labels(
    variable: Variable, spellings: dict[Any, list[Any]], stored_order: tuple[Any, ...] | None, options: Categories
) -> dict[Any, Any]:
    """The levels in use, in their order, each with what it is called."""
    given = options.levels or stored_order
    order = {canonical(value): value for value in given or sorted(spellings, key=SortAnythingKey)}
    if unlisted := [value for value in spellings if value not in order]:
        raise DataError(
            f"{variable} has the value {unlisted[0]!r}, which is not among the levels given. Add it to them."
        )
    used = [value for value in order if value in spellings]
    if options.labels is None and options.levels:
        return {value: order[value] for value in used}
    if options.labels is None:
        return {value: spellings[value][0] if len(spellings[value]) == 1 else value for value in used}
    labelled = list(order) if options.levels else used
    if len(options.labels) != len(labelled) or len(set(options.labels)) != len(labelled):
        raise DataError(
            f"{variable} has {len(labelled)} levels in the rows used, and needs a different label for each. "
            "To label more, list them all in levels=."
        )
    return {value: label for value, label in zip(labelled, options.labels, strict=True) if value in spellings}


def _matches(label: Any, reference: str) -> bool:
    """R's levels are all text, so ref="4" means the number 4."""
    if isinstance(label, bool | np.bool_):
        return str(label).upper() == reference.upper()
    return bool(canonical(label) == canonical(reference) or label == pd.to_numeric(reference, errors="coerce"))
