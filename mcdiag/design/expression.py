"""A computed variable, such as ``log(x)``: evaluating it, and what it learns on the way."""

import ast
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from types import CodeType
from typing import Any

import numpy as np
import pandas as pd

from mcdiag.design.portable import Portable
from mcdiag.design.transforms import Poly, Statistic, Transform, raw_powers, start_learning, stateful

State = dict[int, Transform | Statistic]


class Unlearned(Exception):  # noqa: N818
    """A transform must see all the chunks before evaluation can go on; this is its summary of one."""

    def __init__(self, call: int, summary: Transform) -> None:
        self.call, self.summary = call, summary


@dataclass(frozen=True, eq=False)
class Expression(Portable):
    """Code in which ``_c0``, ``_c1``, ... are ``columns``, and ``_i0``, ... the same with integers kept."""

    label: str
    source: str
    tree: ast.expr = field(repr=False)  # as typed, but for the columns' names
    code: CodeType = field(repr=False)
    columns: tuple[str, ...]
    scope: dict[str, Any] = field(repr=False)
    key: str
    as_numbers: frozenset[str]  # columns in which text was not asked for
    compared: frozenset[str]  # columns compared with text
    texts: frozenset[str]  # the text that it mentions
    keeps_missing: bool  # it says what to do with missing values
    by_row: bool  # each row's value is known to depend on that row alone
    names: tuple[str, ...] = ()  # of its columns, where another program has named them

    def __str__(self) -> str:
        return self.label

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Expression) and (self.key, self.columns) == (other.key, other.columns)

    def __hash__(self) -> int:
        return hash((self.key, self.columns))

    def evaluate(self, series: Callable[[str, bool], "pd.Series[Any]"], state: State, learn: bool) -> Any:
        """The value on some rows. With ``learn`` they are all the rows, and ``state`` is filled from them."""

        def call(position: int, function: Any, /, *args: Any, **kwargs: Any) -> Any:
            known = state.get(position)
            if isinstance(known, Statistic):
                return known.value
            if function is Poly and (kwargs.get("raw") or any(args[2:])):
                function = raw_powers
            if known is None and stateful(function):
                known = start_learning(function, args, kwargs)
                if not learn:
                    raise Unlearned(position, known)
                known.finish()
                state[position] = known
            if known is not None:
                return known.apply(*args, **kwargs)
            value = function(*args, **kwargs)
            if learn and np.isscalar(value):
                state[position] = Statistic(value)
            return value

        with np.errstate(all="ignore"):
            return eval(self.code, {**self.scope, **self._columns(series), "_call": call})

    def _columns(self, series: Callable[[str, bool], "pd.Series[Any]"]) -> Mapping[str, Any]:
        used = _names(self.code)
        slots = ((f"_{kind}{i}", name, kind == "i") for i, name in enumerate(self.columns) for kind in "ci")
        return {slot: series(name, integers) for slot, name, integers in slots if slot in used}


def _names(code: CodeType) -> set[str]:
    inner = (_names(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)


Variable = str | Expression
"""A column's name, or an expression."""


def columns_of(variable: Variable) -> tuple[str, ...]:
    return (variable,) if isinstance(variable, str) else variable.columns
