"""Refusing an expression that goes by the order of the table's rows, where that is not the order in time."""

import re
from collections.abc import Sequence

import numpy as np

from mcdiag.data.batch import Roles, evaluation_on
from mcdiag.data.tables import Table
from mcdiag.errors import FormulaError
from mcdiag.formula.evaluate.steps import Rule
from mcdiag.formula.expression import Expression
from mcdiag.formula.library.periods import period_numbers
from mcdiag.formula.syntax.tokens import quote

_PLAIN_SHIFT = re.compile(r"(?P<column>[\w.]+|`[^`]+`)\.(?P<method>shift|diff)\((?:periods ?= ?)?(?P<k>-?\d*)\)")


def refuse_row_order(expressions: Sequence[Expression], table: Table, roles: Roles, effects: Sequence[str]) -> None:
    """``effects`` are the columns of any fixed effects."""
    expressions = [expression for expression in expressions if expression.has(Rule.ACROSS_ROWS)]
    groups = roles.unit if roles.time is not None else next(iter([*effects, *roles.clusters]), None)
    if not expressions or (groups is None and _is_in_order(table, roles.time)):
        return
    for expression in expressions:
        with evaluation_on(expression, table) as evaluation:
            step = evaluation.step_in_row_order(roles.timeline)
        if step is not None:
            harm = f"would cross from one {groups} to the next" if groups else f"is not that of {roles.time}"
            raise FormulaError(
                f"{expression} goes by the order of the rows, which {harm}. {_advice(expression, roles, groups)}"
            )


def _is_in_order(table: Table, time: str | None) -> bool:
    return time is None or bool((np.diff(period_numbers(table.named(time).dropna())) > 0).all())


def _advice(expression: Expression, roles: Roles, groups: str | None) -> str:
    def by_period(found: re.Match[str]) -> str:
        k = "" if found["k"] in ("", "1") else f", {found['k']}"
        return f"{'lag' if found['method'] == 'shift' else 'diff'}({found['column']}{k})"

    arguments = f'unit="{groups}" and time=, the column of periods'
    rewritten, changes = _PLAIN_SHIFT.subn(by_period, expression.typed)
    if changes:
        return f"Write {rewritten}{'' if roles.time else f', and pass {arguments}'}."
    if roles.time is None and expression.has_lag:
        return f"Pass {arguments}. If the rows are one series, pass time= alone."
    lags = f"For a lag or a difference, write lag(x) or diff(x){'' if roles.time else f' and pass {arguments}'}."
    if groups is None:
        return f"Sort the table by {roles.time}. {lags}"
    return (
        f"Sort the table by time and work within each {groups}, as in "
        f"x.groupby({quote(groups)}).transform(lambda s: s.rolling(3).mean()). {lags}"
    )
