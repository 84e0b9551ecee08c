"""Small pieces of English shared by messages and summaries."""

import math
from collections.abc import Collection, Iterable, Sized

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


def agreeing(subjects: Sized, singular: str, plural: str) -> str:
    """The form of a verb or a pronoun that goes with a list."""
    return singular if len(subjects) == 1 else plural


def percent(share: float) -> str:
    """With the digits that tell it from 0% and from 100%."""
    distance = 100 * min(share, 1 - share)
    decimals = max(-math.floor(math.log10(distance)), 0) if distance > 0 else 0
    return f"{100 * share:.{decimals}f}%"


def in_prose(value: float, digits: int = 3) -> str:
    """A number in running text: ``digits`` significant digits, with no padding zeros."""
    rounded = float(f"{value:.{digits}g}")
    if math.isfinite(value) and 10**digits <= abs(rounded) < WRITTEN_OUT:
        return f"{value:.0f}"
    return f"{rounded + 0.0:.{digits}g}"


def with_error(estimate: float, error: float) -> str:
    """The error is named, because +/- in an equation is a standard deviation."""
    if not math.isfinite(error):
        return in_prose(estimate)
    return f"{in_prose(estimate)} (standard error {in_prose(error, 2)})"


def degrees(df: float) -> str:
    """Degrees of freedom, which need not be whole."""
    return f"{df:.1f}".removesuffix(".0") if df < 100 else f"{df:.0f}"


def probability(value: float) -> str:
    return f"p < {SMALLEST_P:g}" if value < SMALLEST_P else f"p = {in_prose(value, 2)}"


def set_to_zero(names: Collection[str]) -> str:
    """A clause on aliased columns."""
    return agreeing(names, "coefficient of {} is set to 0", "coefficients of {} are set to 0").format(listing(names))
