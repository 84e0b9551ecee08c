"""R's ``cut``: a number as the band that it falls in."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from mcdiag import limits
from mcdiag.arguments import whole
from mcdiag.core.linalg import Array
from mcdiag.formula.evaluate.operators import floats
from mcdiag.formula.evaluate.vector import Categories
from mcdiag.formula.library.transforms import Transform

_MARGIN = 0.001  # of the range, added at each end so that the extremes fall inside


class Cut(Transform):
    """Bands of equal width, over the range of the training rows."""

    def __init__(self, x: Any, breaks: Any, *args: Any, **kwargs: Any) -> None:
        self.count = whole("the number of bands", breaks, 2, limits.LEVELS)
        self.low, self.high = floats(x).min(), floats(x).max()

    @staticmethod
    def without_learning(*args: Any, **kwargs: Any) -> Callable[..., Any] | None:
        return None if np.isscalar(kwargs["breaks"] if "breaks" in kwargs else args[1]) else cut_at

    def merge(self, other: "Cut") -> None:
        self.low, self.high = min(self.low, other.low), max(self.high, other.high)

    def finish(self) -> None:
        if self.low == self.high:
            raise ValueError("a constant cannot be cut into bands")

    def apply(self, x: Any, breaks: Any, *args: Any, **kwargs: Any) -> Any:
        edges = np.linspace(self.low, self.high, self.count + 1)
        edges[[0, -1]] += np.array([-_MARGIN, _MARGIN]) * (self.high - self.low)
        return cut_at(x, edges, *args, **kwargs)


def cut_at(
    x: Any, breaks: Any, labels: Any = None, include_lowest: bool = False, right: bool = True, dig_lab: int = 3
) -> Any:
    """A value outside the breaks is missing. ``labels=FALSE`` gives the band's number."""
    values, edges = floats(x), np.sort(floats(breaks))
    if not 2 <= len(edges) <= limits.LEVELS or not (np.diff(edges) > 0).all():
        raise ValueError(f"the breaks must be from 2 to {limits.LEVELS:,} different numbers")
    as_stored = (
        edges.astype(np.float32) if getattr(x, "dtype", None) == np.float32 else edges
    )  # to compare as x <= 0.1 does
    bands = np.searchsorted(as_stored, values, side="left" if right else "right") - 1
    if include_lowest:
        bands[values == as_stored[0]], bands[values == as_stored[-1]] = 0, len(edges) - 2
    bands[bands == len(edges) - 1] = -1
    if labels is False:
        return np.where(bands < 0, np.nan, bands + 1) if (bands < 0).any() else bands + 1
    names = _intervals(edges, include_lowest, right, dig_lab) if labels is None else np.ravel(labels).tolist()
    if len(set(names)) != len(edges) - 1 or len(names) != len(edges) - 1:
        raise ValueError(f"the {len(edges) - 1} bands need a different label each")
    return Categories(pd.Categorical.from_codes(bands, pd.Index(names)))


def _intervals(edges: Array, include_lowest: bool, right: bool, digits: int) -> list[str]:
    """Labels such as ``(0,10]``, with as many more digits as it takes to tell the edges apart."""
    for shown in range(whole("dig.lab", digits, 1, 17), 18):
        texts = [f"{edge + 0.0:.{shown}g}".replace("inf", "Inf") for edge in edges]
        if len(set(texts)) == len(texts):
            break
    names = [f"({low},{high}]" if right else f"[{low},{high})" for low, high in itertools.pairwise(texts)]
    if include_lowest and right:
        names[0] = "[" + names[0][1:]
    elif include_lowest:
        names[-1] = names[-1][:-1] + "]"
    return names
