"""The best subsets that a search has seen."""

from typing import NamedTuple

import numpy as np

from mcdiag.core.linalg import Mask


class Entry(NamedTuple):
    value: float
    terms: tuple[int, ...]

    def is_ahead_of(self, other: "Entry", tie: float) -> bool:
        """Of values within ``tie``, that with fewer terms is the better, and then that with the earlier ones."""
        if abs(self.value - other.value) > tie:
            return self.value < other.value
        return (len(self.terms), self.terms) < (len(other.terms), other.terms)

    def mask(self, count: int) -> Mask:
        return np.isin(np.arange(count), self.terms)


def enter(leaders: list[Entry], value: float, terms: Mask, most: int, tie: float) -> None:
    """Put a subset in its place, and keep only the ``most`` best."""
    new, place = Entry(value, tuple(np.flatnonzero(terms).tolist())), len(leaders)
    while place and new.is_ahead_of(leaders[place - 1], tie):
        place -= 1
    leaders.insert(place, new)
    del leaders[most:]
