"""Discarding what a formula captured unless it is plainly small, so that ``remove_data`` leaves no rows behind."""

import datetime
import numbers
import pickle
from collections.abc import Iterator
from dataclasses import replace
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

import numpy as np

from mcdiag.data.batch import Learnt
from mcdiag.design.encoding.encoder import Encoder
from mcdiag.formula.evaluate.steps import ColumnInput
from mcdiag.formula.expression import Expression, State, Variable
from mcdiag.formula.library import functions
from mcdiag.formula.library.transforms import PatsyTransform, Statistic

MOST_CONSTANTS = 100  # in a list of knots, levels or the like; a longer one may be a column
LONGEST_TEXT = 200  # characters; more may be a table that was written out
_SINGLE_VALUES = numbers.Number | np.generic | datetime.date | datetime.timedelta | None
_OF_EVERY_MODULE = ("__builtins__", "__file__", "__name__", "__package__", "__path__")


def without_captured_rows(encoder: Encoder, nobs: int) -> Encoder:
    """An encoder in which each expression that may hold rows has only its name, and can no longer be computed."""
    formula = encoder.formula
    states = encoder.learnt.states
    most = min(MOST_CONSTANTS, nobs // 2)
    emptied = {
        expression: _emptied(expression)
        for expression in [*formula.expressions, *formula.derived.values()]
        if not all(_is_small(value, most) for value in _captured(expression, states.get(expression, {})))
    }
    if not emptied:
        return encoder

    def safe(variable: Variable) -> Any:
        return variable if isinstance(variable, str) else emptied.get(variable, variable)

    formula = replace(
        formula,
        response=None if formula.response is None else safe(formula.response),
        terms=tuple(tuple(map(safe, term)) for term in formula.terms),
        derived={name: safe(expression) for name, expression in formula.derived.items()},
    )
    learnt = Learnt({e: state for e, state in states.items() if e not in emptied}, encoder.learnt.column_types)
    return Encoder(formula, learnt, encoder.kinds)


def _emptied(expression: Expression) -> Expression:
    return replace(expression, scope={}, root=ColumnInput(expression.columns[0], False), is_emptied=True)


def _captured(expression: Expression, state: State) -> Iterator[Any]:
    yield from expression.scope.values()
    for learnt in state.values():
        if isinstance(learnt, Statistic):
            yield learnt.value
        elif isinstance(learnt, PatsyTransform) and not type(learnt.learner).__module__.startswith("patsy."):
            yield from vars(learnt.learner).values()


def _is_small(value: Any, most: int) -> bool:
    """A plain value; a short, flat list of them; or a contrast or a function that holds no more."""
    if _is_plain(value):
        return True
    if isinstance(value, np.ndarray):
        return value.size <= most and value.dtype != object
    if isinstance(value, dict):
        return _is_small([*value, *value.values()], most)
    if isinstance(value, list | tuple | set | frozenset | range):
        return len(value) <= most and all(map(_is_plain, value))
    if isinstance(value, FunctionType):
        return all(map(_is_plain, _held_by(value)))
    return type(value).__module__.startswith("patsy.") and all(_is_small(part, most) for part in vars(value).values())


def _is_plain(value: Any) -> bool:
    if isinstance(value, str):
        return len(value) <= LONGEST_TEXT
    return isinstance(value, _SINGLE_VALUES) or any(value is f for f in functions.ALL) or _is_pickled_by_name(value)


def _is_pickled_by_name(value: Any) -> bool:
    if isinstance(value, ModuleType | np.ufunc) or type(value) is type(np.mean):
        return True
    if isinstance(value, BuiltinFunctionType):
        return isinstance(value.__self__, ModuleType | None)
    if not isinstance(value, FunctionType | type) or value.__module__ == "__main__":
        return False
    try:
        return pickle.loads(pickle.dumps(value)) is value
    except (pickle.PicklingError, AttributeError):
        return False


def _held_by(function: FunctionType) -> Iterator[Any]:
    """The formula has a copy of the function, whose globals are only those that it reads."""
    yield from (cell.cell_contents for cell in function.__closure__ or ())
    yield from (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values(), *vars(function).values())
    yield from (value for name, value in function.__globals__.items() if name not in _OF_EVERY_MODULE)
