"""Small pieces of English shared by messages and summaries."""

import math
from collections.abc import Iterable

WRITTEN_OUT = 10_000_000  # smaller numbers need no exponent
SMALLEST_P = 1e-300


def listing(items: Iterable[object], joiner: str = "and", most: int = 8) -> str:
    """``a, b and c``, cut short after ``most`` items."""
    words = [str(item) for item in items]
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    return f"{', '.join(words[:-1])} {joiner} {words[-1]}" if len(words) > 1 else "".join(words)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def in_prose(value: float, digits: int = 3) -> str:
    """A number in running text: ``digits`` significant digits, with no padding zeros."""
    rounded = float(f"{value:.{digits}g}")
    if math.isfinite(value) and 10**digits <= abs(rounded) < WRITTEN_OUT:
        return f"{value:.0f}"
    return f"{rounded + 0.0:.{digits}g}"


def probability(value: float) -> str:
    return f"p < {SMALLEST_P:g}" if value < SMALLEST_P else f"p = {in_prose(value, 2)}"
