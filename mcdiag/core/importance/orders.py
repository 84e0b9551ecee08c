"""The orders in which players can enter, when some must follow others. Every allowed order is equally likely.

A player is a term or a group of terms. A set of players is an integer with a bit for each, and it is allowed
if some order starts with it.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from mcdiag.core.linalg import Array, Indices, Mask

Sets = NDArray[np.int32]

MOST_IN_TAIL = 12  # so that a table over the tail's sets stays in cache
FORGOTTEN = 1e-5  # the mean gap between two chains of times, from which their starts no longer matter


@dataclass(frozen=True, eq=False)
class Orders:
    """``follows[j, i]`` if player j must come after player i, directly or through others."""

    follows: Mask

    @classmethod
    def from_pairs(cls, count: int, pairs: Indices) -> "Orders":
        """Each pair is a player and one that it follows. A player in a cycle comes out as following itself."""
        follows = np.zeros((count, count), dtype=bool)
        follows[pairs[:, 0], pairs[:, 1]] = True
        for between in np.intersect1d(pairs[:, 0], pairs[:, 1]):
            follows[follows[:, between]] |= follows[between]
        return cls(follows)

    def __len__(self) -> int:
        return len(self.follows)

    @cached_property
    def is_bound(self) -> Mask:
        return np.asarray(self.follows.any(axis=0) | self.follows.any(axis=1))

    @cached_property
    def one_order(self) -> Indices:
        """An allowed order, with the free players last."""
        return np.lexsort((self.follows.sum(axis=1), ~self.is_bound))

    @cached_property
    def head(self) -> Indices:
        """The start of ``one_order``: the bound players, and the free ones for which the tail has no room."""
        return self.one_order[: max(int(self.is_bound.sum()), len(self) - MOST_IN_TAIL)]

    @property
    def tail(self) -> Indices:
        return self.one_order[len(self.head) :]

    @cached_property
    def bits(self) -> Sets:
        """Each player's bit. They rise along ``one_order``."""
        return np.asarray(2 ** np.argsort(self.one_order), dtype=np.int32)

    @cached_property
    def _earlier(self) -> Sets:
        return np.asarray(self.follows @ self.bits)

    @cached_property
    def _later(self) -> Sets:
        return np.asarray(self.follows.T @ self.bits)

    def can_enter(self, player: int, sets: Sets) -> Mask:
        return np.asarray(sets & (self._earlier[player] | self.bits[player]) == self._earlier[player])

    def can_leave(self, player: int, sets: Sets) -> Mask:
        return np.asarray(sets & (self._later[player] | self.bits[player]) == self.bits[player])

    def allowed_sets(self, players: Indices) -> tuple[Sets, NDArray[np.int8]]:
        """Those of the head, the tail or ``one_order``, in rising order; and their sizes."""
        sets, sizes = np.zeros(1, dtype=np.int32), np.zeros(1, dtype=np.int8)
        for player in players:
            ready = self.can_enter(player, sets)
            sets, sizes = np.append(sets, sets[ready] | self.bits[player]), np.append(sizes, sizes[ready] + 1)
        return sets, sizes

    def ways(self, sets: Sets, sizes: NDArray[np.int8]) -> tuple[Array, Array]:
        """For each allowed set of the head: how many orders it has, and how many the rest of the head has.

        The sets that a player can enter, in rising order, pair off with those that it can leave.
        """
        layers = [np.flatnonzero(sizes == size) for size in range(len(self.head) + 1)]
        steps = list(itertools.pairwise(layers))
        to_reach, to_finish = np.zeros((2, len(sets)))
        to_reach[0] = to_finish[-1] = 1.0

        def moves(smaller: Indices, larger: Indices) -> Iterator[tuple[Indices, Indices]]:
            before, after = sets[smaller], sets[larger]
            return ((smaller[self.can_enter(j, before)], larger[self.can_leave(j, after)]) for j in self.head)

        for step in steps:
            for before, after in moves(*step):
                to_reach[after] += to_reach[before]
        for step in reversed(steps):
            for before, after in moves(*step):
                to_finish[before] += to_finish[after]
        return to_reach, to_finish

    def sample(self, pairs: int, generator: np.random.Generator) -> Indices:
        """Random orders, a row each, in independent pairs. The second of a pair has the free players reversed."""
        times = np.repeat(generator.random((len(self), pairs)), 2, axis=1)
        times[:, 1::2] = 1 - times[:, 1::2]
        if self.is_bound.any():
            bound = self.one_order[: self.is_bound.sum()]
            times[bound] = _entry_times(self.follows[np.ix_(bound, bound)], 2 * pairs, generator)
        return np.argsort(times.T, axis=1)


def _entry_times(follows: Mask, count: int, generator: np.random.Generator) -> Array:
    """Times in (0, 1), uniform among all that respect ``follows``: a row for each player, and ``count`` columns.

    A Gibbs sampler draws each time between its neighbours'. It runs from the earliest and the latest start on the
    same random numbers. These enclose every other start, so when they meet the start is forgotten.
    """
    times = np.zeros((len(follows), 2, count))
    times[:, 1] = 1.0
    while (times[:, 1] - times[:, 0]).mean(axis=1).max() > FORGOTTEN:
        for player in range(len(follows)):
            low = times[follows[player]].max(axis=0, initial=0.0)
            high = times[follows[:, player]].min(axis=0, initial=1.0)
            times[player] = low + generator.random(count) * (high - low)
    return times[:, 0]
