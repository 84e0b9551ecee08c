"""Learning from the rows what each variable is: numbers of some width, or a factor with some levels."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from patsy.util import SortAnythingKey

from mcdiag import limits
from mcdiag.core.linalg import Indices
from mcdiag.design.batch import RowCounts
from mcdiag.design.expression import Expression, Unlearned, Variable
from mcdiag.design.formula import Formula
from mcdiag.design.functions import Categories
from mcdiag.design.portable import Portable
from mcdiag.design.text_checks import refuse_disguised, same_level_twice
from mcdiag.design.transforms import Transform
from mcdiag.design.values import Coded
from mcdiag.design.variables import Categorical, Value, Variables
from mcdiag.errors import DataError, warn
from mcdiag.wording import listing


@dataclass(frozen=True, eq=False)
class Levels(Portable):
    """A factor's levels in order, what they are called, and the contrast that codes them."""

    values: tuple[Any, ...]
    labels: tuple[Any, ...]
    contrast: Any = None

    def codes(self, variable: Variable, values: Value) -> Indices:
        coded = values.coded if isinstance(values, Categorical) else Coded.of(values[:, 0])
        known = {value: i for i, value in enumerate(self.values)}
        for value in coded.levels[coded.counts() > 0].tolist():
            if value not in known:
                raise DataError(
                    f"{variable} has the level {value!r}, which the fit did not see. "
                    f"It knows {listing(map(repr, self.values))}."
                )
        return np.array([known.get(value, 0) for value in coded.levels.tolist()], dtype=np.intp)[coded.codes]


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
    def of(cls, coded: Coded, options: Categories | None = None) -> "Tally":
        return cls(coded.tally(), coded.order, options, coded.is_boolean)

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
class Survey:
    """What some rows show. A variable of one numeric column is not listed."""

    found: dict[Variable, Tally | int] = field(default_factory=dict)
    texts: dict[str, Tally] = field(default_factory=dict)  # the columns that are not numbers
    numbers: set[str] = field(default_factory=set)
    counts: RowCounts = field(default_factory=RowCounts)
    learning: dict[tuple[Expression, int], Transform] = field(default_factory=dict)

    @classmethod
    def of(cls, formula: Formula, variables: Variables) -> "Survey":
        batch, survey = variables.batch, cls(counts=variables.batch.counts)
        if not len(batch):
            return survey
        survey.texts = {name: Tally.of(coded) for name, coded in batch.coded.items()}
        if not variables.learn:
            survey.numbers = {name for name in formula.columns if name not in batch.coded}
        for expression in formula.expressions:
            try:
                value = variables[expression]
            except Unlearned as waiting:
                survey.learning[expression, waiting.call] = waiting.summary
                continue
            if isinstance(value, Categorical):
                survey.found[expression] = Tally.of(value.coded, value.options)
            elif value.shape[1] != 1 or expression.names:
                survey.found[expression] = value.shape[1]
        return survey

    def merge(self, other: "Survey") -> "Survey":
        pairs: list[tuple[dict[Any, Any], dict[Any, Any]]]
        pairs = [(self.found, other.found), (self.texts, other.texts), (self.learning, other.learning)]
        for mine, theirs in pairs:
            for key, value in theirs.items():
                if mine.setdefault(key, value) is not value and not isinstance(value, int):
                    mine[key].merge(value)
        self.numbers |= other.numbers
        self.counts += other.counts
        return self

    def finish(self) -> "Survey":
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
            as_number = name in plain or any(name in expression.as_numbers for expression in formula.expressions)
            self._check(name, tally, as_number, any(name in e.compared for e in formula.expressions))
        found = dict(self.found)
        found.update((name, tally) for name, tally in self.texts.items() if name in plain)
        response = found.pop(formula.response, None) if formula.response is not None else None
        if isinstance(response, int):
            raise DataError(f"The response {formula.response} has {response} columns. Fit one response at a time.")
        if response is not None and not response.boolean:
            raise DataError(
                f"The response {formula.response} holds categories such as {next(iter(response.counts))!r}. "
                "It must be a number; for two groups, compare it with one of them."
            )
        return {
            variable: v if isinstance(v, int) else _levels(variable, v, self.counts) for variable, v in found.items()
        }

    def _check(self, name: str, tally: Tally, as_number: bool, compared: bool) -> None:
        if name in self.numbers:
            odd = min(tally.counts, key=lambda value: str(value).replace(".", "", 1).isdigit() and value != ".")
            raise DataError(
                f"{name!r} holds numbers in some chunks and text such as {odd!r} in others. Read it as one type."
            )
        if tally.boolean:
            return
        if as_number and tally.order is None:
            refuse_disguised(name, tally.counts)
        if twice := same_level_twice(name, tally.counts):
            if (as_number or compared) and tally.order is None:
                raise DataError(f"{twice} Make them the same, or keep them apart with C({name}).")
            warn(f"{twice} They are kept apart.")


def _levels(variable: Variable, tally: Tally, counts: RowCounts) -> Levels:
    options = tally.options or Categories(None)
    if len(tally.counts) > limits.LEVELS:
        raise DataError(f"{variable} has more than the limit of {limits.LEVELS:,} levels. Group them, or leave it out.")
    order = options.levels or tally.order or sorted(tally.counts, key=SortAnythingKey)
    if (
        unlisted := [value for value in tally.counts if value not in set(order) and tally.counts[value]]
        if options.levels
        else []
    ):
        raise DataError(
            f"{variable} has the value {unlisted[0]!r}, which is not among the levels given. Add it to them."
        )
    if options.labels is not None and len(set(options.labels)) != len(order):
        raise DataError(f"{variable} has {len(order)} levels, and needs a different label for each.")
    named = {value: label for value, label in zip(order, options.labels or order, strict=True) if value in tally.counts}
    if options.reference is not None:
        first = [value for value, label in named.items() if _matches(label, options.reference)]
        if not first:
            raise DataError(
                f"{variable} has no level {options.reference!r}. It has {listing(map(repr, named.values()))}."
            )
        named = {first[0]: named[first[0]], **named}
    if len(named) < 2:
        remedy = counts.shortage() or " Leave it out."
        raise DataError(f"{variable} has only the level {next(iter(named))!r} in the rows used.{remedy}")
    return Levels(tuple(named), tuple(named.values()), options.contrast)


def _matches(label: Any, reference: Any) -> bool:
    """R's levels are all text, so ref="4" means the number 4."""
    return bool(
        label == reference or (isinstance(reference, str) and label == pd.to_numeric(reference, errors="coerce"))
    )
