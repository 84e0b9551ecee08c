"""Bounds on single slopes, in the units of the data."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from mcdiag.arguments import position
from mcdiag.core.linalg import Array, Mask
from mcdiag.design.design import Design
from mcdiag.errors import McdiagError

ON_A_BOUND = "The fit rests on a bound"  # as ``Solved.why_no_errors``


@dataclass(frozen=True)
class Bounds:
    """A name, a lower and an upper limit for each slope that has any. It is false if none has."""

    limits: tuple[tuple[str, float, float], ...] = ()

    @classmethod
    def read(cls, design: Design, bounds: Any) -> "Bounds":
        """From the user's ``{"tv": (0, None)}``, or None."""
        limits = [(name, *_pair(name, pair)) for name, pair in by_slope(design, "bounds", bounds, "(0, None)").items()]
        return cls(tuple((name, low, high) for name, low, high in limits if (low, high) != (-math.inf, math.inf)))

    def __bool__(self) -> bool:
        return bool(self.limits)

    def on(self, design: Design) -> tuple[Array, Array]:
        """The lower and the upper limit of each slope. A column that a selection has dropped is passed over."""
        known = {name: (low, high) for name, low, high in self.limits}
        pairs = np.array([known.get(name, (-math.inf, math.inf)) for name in design.layout.names]).reshape(-1, 2)
        return pairs[:, 0], pairs[:, 1]

    def reached(self, design: Design, slopes: Array) -> Mask:
        """Which params equal a limit exactly, for ``Solved.on_bound``."""
        lower, upper = self.on(design)
        return np.append(np.zeros(design.layout.first_slope, dtype=bool), (slopes == lower) | (slopes == upper))

    @property
    def inequalities(self) -> list[str]:
        """As ``restrict`` reads them."""
        return [
            f"{name} {sign} {limit + 0.0:.10g}"
            for name, low, high in self.limits
            for sign, limit in ((">=", low), ("<=", high))
            if math.isfinite(limit)
        ]


def by_slope(design: Design, argument: str, given: Any, example: str) -> dict[str, Any]:
    """A user's mapping, under the slopes' own names. A term of several columns stands for each of them."""
    if given is None:
        return {}
    layout = design.layout
    if not isinstance(given, Mapping) and not hasattr(given, "to_dict"):
        name = layout.names[0] if layout.names else "x"
        raise McdiagError(f"{argument} must be a dict such as {{{name!r}: {example}}}, not {given!r}.")
    known = list(dict.fromkeys([*layout.names, *layout.terms]))
    found: dict[str, Any] = {}
    for key, value in given.items():
        if layout.intercept is not None and key == layout.intercept:
            raise McdiagError(f"{argument} is for slopes. Leave out {key!r}.")
        place = position(key, known, "coefficient")
        is_column = place < len(layout.names)
        columns = [place] if is_column else layout.columns_of(np.array([layout.terms.index(known[place])])).tolist()
        for name in (layout.names[j] for j in columns):
            if name in found:
                raise McdiagError(f"{argument} names {name!r} twice. Give it once.")
            found[name] = value
    return found


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and not math.isnan(value)


def _pair(name: str, pair: Any) -> tuple[float, float]:
    is_pair = isinstance(pair, tuple | list | np.ndarray) and np.shape(np.array(pair, dtype=object)) == (2,)
    if not is_pair or not all(limit is None or is_number(limit) for limit in pair):
        raise McdiagError(
            f"The bounds of {name!r} must be a pair (lower, upper), with None for no limit, such as (0, None), "
            f"not {pair!r}."
        )
    low = -math.inf if pair[0] is None else float(pair[0])
    high = math.inf if pair[1] is None else float(pair[1])
    if low > high or low == math.inf or high == -math.inf:
        raise McdiagError(f"No value of {name!r} is at least {low:g} and at most {high:g}. Write (lower, upper).")
    return low, high
