"""Whole-number arithmetic that is exact where it can be, and never wraps round."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mcdiag.core.linalg import TIE
from mcdiag.formula.evaluate.vector import FLOAT, exceeds_floats, kind_of

_WRAPPED = 2.0**62  # overflow is out by a multiple of 2^64, and a float's rounding by far less


def without_overflow(run: Callable[[dict[str, Any]], Any], inputs: dict[str, Any], is_one_operation: bool) -> Any:
    """``run`` on the integers as they are, unless doing the same in floats shows that they overflowed."""
    integers = [key for key, value in inputs.items() if kind_of(value) in "iu"]
    if not integers:
        return run(inputs)

    def in_floats() -> Any:
        return run({**inputs, **{key: inputs[key].astype(FLOAT) for key in integers}})

    try:
        exact = run(inputs)
    except (ValueError, OverflowError):  # such as a negative power
        return in_floats()
    if kind_of(exact) not in ("iu" if is_one_operation else "biuf"):
        return exact
    try:
        rounded = in_floats()
        found, expected = np.asarray(exact, dtype=FLOAT), np.asarray(rounded, dtype=FLOAT)
    except Exception:  # it needs integers, as an index does
        return exact
    if found.shape != expected.shape:
        return exact
    if any(exceeds_floats(inputs[key]) for key in integers):
        return rounded if (np.abs(found - expected) > _WRAPPED).any() else exact
    agree = np.array_equal(found, expected) or np.allclose(found, expected, rtol=TIE, atol=0, equal_nan=True)
    if agree or (not is_one_operation and _holds_in_python(run, inputs, integers, found)):
        return exact
    return rounded


def _holds_in_python(
    run: Callable[[dict[str, Any]], Any], inputs: dict[str, Any], integers: list[str], found: np.ndarray
) -> bool:
    """Floats also differ where digits are read as text. Python's own integers do not, and never overflow."""
    try:
        result = run({**inputs, **{key: inputs[key].astype(object) for key in integers}})
        return np.allclose(found, np.asarray(result, dtype=FLOAT), rtol=TIE, atol=0, equal_nan=True)
    except Exception:
        return False
