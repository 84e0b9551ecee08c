"""Finding rows of data in what a formula captured, so that ``remove_data`` can leave none behind."""

import datetime
import math
import numbers
import pickle
from collections.abc import Iterator
from dataclasses import replace
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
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


def without_captured_rows(encoder: Encoder, nobs: int) -> Encoder:
    """An encoder in which each expression that may hold rows has only its name, and can no longer be computed."""
    formula, states, most = encoder.formula, encoder.learnt.states, min(MOST_CONSTANTS, nobs // 2)
    emptied = {
        expression: _emptied(expression)
        for expression in [*formula.expressions, *formula.derived.values()]
        if any(_values_in(value, set()) > most for value in _captured(expression, states.get(expression, {})))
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
            yield vars(learnt.learner)


def _values_in(value: Any, seen: set[int]) -> float:
    """How many values an object holds; inf unless it is known to be plain."""
    if _is_single(value):
        return 1
    if id(value) in seen or _is_pickled_by_name(value) or any(value is ours for ours in functions.ALL):
        return 0
    seen.add(id(value))
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value.size
    if isinstance(value, list | tuple | set | frozenset | range | dict):
        items = [*value, *value.values()] if isinstance(value, dict) else value
        return math.inf if len(value) > MOST_CONSTANTS else sum(_values_in(item, seen) for item in items)
    if isinstance(value, FunctionType):  # what it holds is out of the formula's sight, so only single values may stay
        held = [item for item in _held_by(value) if not _is_single(item)]
        return math.inf if any(_values_in(item, seen) for item in held) else 0
    if type(value).__module__.startswith("patsy."):  # a contrast
        return _values_in(list(vars(value).values()), seen)
    return math.inf


def _is_single(value: Any) -> bool:
    return len(value) <= LONGEST_TEXT if isinstance(value, str) else isinstance(value, _SINGLE_VALUES)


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
    yield from (cell.cell_contents for cell in function.__closure__ or ())
    yield from (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values(), *vars(function).values())
    codes = [function.__code__]
    for code in codes:
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
        yield from (function.__globals__[name] for name in code.co_names if name in function.__globals__)
