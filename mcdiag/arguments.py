"""Checks on the arguments of public calls."""

import difflib
import math
import numbers
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np

from mcdiag.errors import McdiagError
from mcdiag.wording import listing

TRACED = ("k", "n_components", "penalty")  # the arguments along which there is a trace


class SeveralValuesError(McdiagError):
    """A list where one number belongs."""

    values: list[Any]

    def offer(self, call: str) -> None:
        self.args = (f"{self.args[0].partition(' To see')[0]} To see the fits for several values, write {call}.",)


def choice(name: str, value: object, options: Sequence[str]) -> str:
    """The option that ``value`` spells, in any case."""
    for option in options:
        if isinstance(value, str) and value.casefold() == option.casefold():
            return option
    raise McdiagError(f"{name} must be {listing(map(repr, options), 'or', most=20)}, not {value!r}.")


def number(name: str, value: Any, low: float = 0, high: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not low <= float(value) <= high:
        raise _refusal(name, f"a number {_span(low, high)}", value)
    return float(value)


def require_inner_alpha(alpha: Any) -> None:
    """For an interval or a region that has no limit at 0 or at 1."""
    if number("alpha", alpha, 0, 1) in (0, 1):
        raise McdiagError(f"alpha must be above 0 and below 1, not {alpha}.")


def whole(name: str, value: Any, low: int = 0, high: float = math.inf) -> int:
    real = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not real or not low <= value <= high or not float(value).is_integer():
        raise _refusal(name, f"a whole number {_span(low, high)}", value)
    return int(value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, numbers.Integral | np.bool_) or value not in (True, False):
        raise McdiagError(f"{name} must be True or False, not {_shown(value)}.")
    return bool(value)


def require_known(options: Collection[str], known: Collection[str]) -> None:
    if unknown := [name for name in options if name not in known]:
        raise McdiagError(f"There is no argument {unknown[0]!r} here. {nearest(unknown[0], known)}")


def several(value: Any) -> list[Any]:
    """One value or many, as a list."""
    single = isinstance(value, str) or not isinstance(value, Iterable) or getattr(value, "ndim", 1) == 0
    return [value] if single else list(value)


def position(name: object, known: Sequence[str], what: str) -> int:
    """Where a term or column that the user names stands; spaces and backticks do not count."""
    if name in known:
        return known.index(name)
    matches = [i for i, other in enumerate(known) if _squeezed(other) == _squeezed(name)]
    if len(matches) == 1:
        return matches[0]
    raise McdiagError(f"{name!r} is not a {what} of the model. {nearest(str(name), known)}")


def nearest(name: str, known: Collection[str]) -> str:
    """A sentence that offers the closest known name, or else lists them."""
    folded = {other.casefold(): other for other in known}
    close = difflib.get_close_matches(name.casefold()[:100], folded, n=1)
    if close:
        return f"Did you mean {folded[close[0]]!r}?"
    return f"The choices are {listing(map(repr, known))}." if known else "There are none."


def _refusal(name: str, wanted: str, value: Any) -> McdiagError:
    message = f"{name} must be {wanted}, not {_shown(value)}."
    if name not in TRACED or not isinstance(value, list | tuple | range | np.ndarray) or not np.size(value):
        return McdiagError(message)
    error = SeveralValuesError(message)
    error.values = np.ravel(value).tolist()
    return error


def _squeezed(name: object) -> str:
    return "".join(str(name).split()).replace("`", "").replace("**", "^")


def _span(low: float, high: float) -> str:
    return f"of at least {low:,}" if high == math.inf else f"from {low:,} to {high:,}"


def _shown(value: object) -> str:
    return str(value) if isinstance(value, numbers.Number) else repr(value)


def anova_type(typ: object) -> int:
    """1, 2 or 3, which may be given as a Roman numeral."""
    return whole("typ", {"I": 1, "II": 2, "III": 3}.get(typ.upper(), typ) if isinstance(typ, str) else typ, 1, 3)


def two_positions(first: object, second: object, known: Sequence[str], what: str) -> list[int]:
    """For the two axes of a plot."""
    pair = [position(name, known, what) for name in (first, second)]
    if pair[0] == pair[1]:
        raise McdiagError(f"The plot needs two different {what}s.")
    return pair
