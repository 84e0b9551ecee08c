"""How numbers are printed: to significant digits, or cell by cell as PROC REG does."""

import math
from collections.abc import Callable
from typing import Any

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
    return "<1e-300" if value < 1e-300 else significant(value, max(digits - 1, 2))


def share(value: float, digits: int) -> str:
    """A proportion or a loading, where only the large ones matter."""
    decimals = max(digits - 1, 2)
    return f"{value:.{decimals}f}" if abs(value) >= 10.0**-decimals else f"{value:.0e}" if value else "0"


def count(value: float, digits: int) -> str:
    """Whole numbers in full; degrees of freedom that are not whole, as any other number."""
    return f"{value:.0f}" if math.isfinite(value) and value % 1 == 0 else significant(value, digits)


def plain(value: Any, digits: int) -> str:
    return str(value)


def by_type(value: Any, digits: int) -> str:
    return significant(value, digits) if isinstance(value, float) else str(value)


def sas(value: float, digits: int = 0) -> str:
    size = abs(value)
    if not math.isfinite(value) or value == 0:
        return "0" if value == 0 else "." if math.isnan(value) else "Infty"
    if size < 1e-6 or size >= 1e11:
        mantissa, _, exponent = f"{value:.6E}".partition("E")
        decimals = 6 if -10 < int(exponent) < 0 else 3
        mantissa, _, exponent = f"{value:.{decimals - (value < 0)}E}".partition("E")
        return f"{mantissa}E{int(exponent)}"
    return f"{value:.{8 if size < 1e-3 else 5 if size < 1e4 else 0}f}"


def sas_fixed(decimals: int) -> Style:
    def style(value: float, digits: int) -> str:
        return f"{value:.{decimals}f}" if abs(value) < 1e8 else sas(value)

    return style


def sas_p(value: float, digits: int) -> str:
    return "<.0001" if value < 1e-4 else "." if math.isnan(value) else f"{value:.4f}"
