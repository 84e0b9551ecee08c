"""The functions and methods of NumPy, pandas and mcdiag that some code runs, read from the code.

What a user calls their own function or constant says nothing of what it does, so those names never count.
"""

import ast
import builtins
import dis
import functools
import math
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

import numpy as np
import pandas as pd

NAN = "nan"  # stands for any spelling of a missing value
_LIBRARIES = ("builtins", "numpy", "pandas", "mcdiag")


def mentioned_in(node: ast.expr, scope: dict[str, Any]) -> frozenset[str]:
    names = set[str]()
    for inner in ast.walk(node):
        if isinstance(inner, ast.Attribute):
            names.add(inner.attr)
        elif isinstance(inner, ast.keyword) and inner.arg:
            names.add(inner.arg)
        elif isinstance(inner, ast.Name) and inner.id in scope:
            names.update(_in_object(scope[inner.id], set()))
    if any(isinstance(inner, ast.Lambda) for inner in ast.walk(node)):
        names.discard("transform")  # what it does with gaps is then up to the lambda
    return frozenset(names)


def _in_object(value: Any, seen: set[int]) -> Iterator[str]:
    value = value.func if isinstance(value, functools.partial) else value
    if value is pd.NA or value is pd.NaT or (isinstance(value, float) and math.isnan(value)):
        yield NAN
    elif isinstance(value, np.ufunc) or (callable(value) and _home(value) in _LIBRARIES):
        yield getattr(value, "__name__", "")
    elif isinstance(value, FunctionType) and id(value) not in seen:
        seen.add(id(value))
        yield from _in_function(value, seen)


def _in_function(function: FunctionType, seen: set[int]) -> Iterator[str]:
    """It is followed into the functions of its own module, and no further."""
    codes, objects = [function.__code__], [cell.cell_contents for cell in function.__closure__ or ()]
    for code in codes:
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
        if NAN in code.co_consts:  # as in float("nan")
            yield NAN
        for instruction in dis.get_instructions(code):
            if instruction.opname in ("LOAD_ATTR", "LOAD_METHOD"):
                yield NAN if instruction.argval in ("NA", "NaN", "NaT") else instruction.argval
            elif instruction.opname == "LOAD_GLOBAL":
                objects.append(function.__globals__.get(instruction.argval, vars(builtins).get(instruction.argval)))
    for value in objects:
        if not isinstance(value, FunctionType) or _home(value) in (*_LIBRARIES, _home(function)):
            yield from _in_object(value, seen)


def _home(value: Any) -> str:
    return str(getattr(value, "__module__", None)).partition(".")[0]
