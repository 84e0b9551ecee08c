"""How numbers are printed: to significant digits."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from mcdiag.wording import SMALLEST_P

Style = Callable[[Any, int], str]
"""Prints one cell, given the digits asked for."""

DIGITS = 4


def significant(value: float, digits: int) -> str:
    """At least ``digits`` significant digits, however small the number."""
    if not math.isfinite(value):
        return "." if math.isnan(value) else str(float(value))
    if value == 0:
        return "0"
    scientific = f"{value:.{digits - 1}e}"
    exponent = int(scientific.partition("e")[2])
    return f"{value:.{max(digits - 1 - exponent, 0)}f}" if -4 <= exponent < max(digits, 7) else scientific


def p_value(value: float, digits: int) -> str:
    return f"<{SMALLEST_P:g}" if value < SMALLEST_P else significant(value, max(digits - 1, 2))


def share(value: float, digits: int) -> str:
    """A proportion or a loading, where only the large ones matter."""
    decimals = max(digits - 1, 2)
    return f"{round(value, decimals) + 0.0:.{decimals}f}"  # adding 0 takes the sign off -0


def percent(share: float, digits: int = 0) -> str:
    """To a tenth of a point, but never rounded to none or to all."""
    if math.isnan(share):
        return "."
    text = f"{100 * share:.1f}".removesuffix(".0")
    if text in ("0", "100") and 0 < share < 1:
        return "<0.1%" if text == "0" else ">99.9%"
    return f"{text}%"


def count(value: float, digits: int) -> str:
    """Whole numbers in full; degrees of freedom that are not whole, as any other number."""
    return f"{value:.0f}" if math.isfinite(value) and value % 1 == 0 else significant(value, digits)


def plain(value: Any, digits: int) -> str:
    return str(value)


def by_type(value: Any, digits: int) -> str:
    return significant(value, digits) if isinstance(value, float) else str(value)


class Marked(NamedTuple):
    """A number with its stars or its brackets."""

    value: float
    before: str = ""
    after: str = ""


class Interval(NamedTuple):
    lower: float
    upper: float


def in_a_paper(value: Any, digits: int) -> str:
    if isinstance(value, Interval):
        return f"[{significant(value.lower, digits)}, {significant(value.upper, digits)}]"
    if isinstance(value, Marked):
        return value.before + significant(value.value, digits) + value.after
    return by_type(value, digits)
