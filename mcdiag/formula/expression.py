"""A computed variable, such as ``log(x)``, and what it learns from the rows."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from mcdiag.formula.evaluate.steps import ColumnInput, Rule, Step, plan
from mcdiag.formula.library.transforms import Statistic, Transform
from mcdiag.formula.portable import Portable

State = dict[int, Transform | Statistic]
"""What each step has learnt, by its number."""


@dataclass(frozen=True, eq=False)
class Expression(Portable):
    """A syntax tree in which placeholders stand for ``columns``, and for the objects in ``scope``."""

    label: str
    typed: str  # as it would be typed
    tree: ast.expr = field(repr=False)
    columns: tuple[str, ...]
    scope: dict[str, Any] = field(repr=False)
    root: Step | ColumnInput = field(repr=False)
    key: str
    names: tuple[str, ...] = ()  # of its columns, where another program has named them
    is_emptied: bool = False  # by remove_data, since what it captured may have held rows

    @classmethod
    def of(cls, tree: ast.expr, label: str, typed: str, columns: Sequence[str], scope: dict[str, Any]) -> "Expression":
        return cls(label, typed, tree, tuple(columns), scope, plan(tree, tuple(columns), scope), ast.dump(tree))

    def __str__(self) -> str:
        return self.label

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Expression) and (self.key, self.columns) == (other.key, other.columns)

    def __hash__(self) -> int:
        return hash((self.key, self.columns))

    @property
    def steps(self) -> list[Step]:
        return list(self.root.walk()) if isinstance(self.root, Step) else []

    @property
    def least_width(self) -> int:
        return self.root.least_width if isinstance(self.root, Step) else 1

    @property
    def has_lag(self) -> bool:
        return any(step.is_lag for step in self.steps)

    def has(self, *rules: Rule) -> bool:
        return any(step.rule in rules for step in self.steps)

    def reads_other_rows(self, state: State) -> bool:
        """Whether a row's value still depends on others, once what was learnt is held fixed."""
        return any(step.rule is Rule.ACROSS_ROWS for step in _still_run(self.root, state))


def _still_run(step: Step | ColumnInput, state: State) -> Iterator[Step]:
    if isinstance(step, Step) and not isinstance(state.get(step.number), Statistic):
        yield step
        for operand in step.inputs.values():
            yield from _still_run(operand, state)


Variable = str | Expression
"""A column's name, or an expression."""


def columns_of(variable: Variable) -> tuple[str, ...]:
    return (variable,) if isinstance(variable, str) else variable.columns
