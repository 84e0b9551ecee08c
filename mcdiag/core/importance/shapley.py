"""Shapley values: what each player adds to the fit as it enters, averaged over the allowed orders."""

import math
from collections.abc import Iterable, Iterator
from typing import Protocol

import numpy as np
from scipy import special

from mcdiag.core.importance.orders import Orders, Sets
from mcdiag.core.linalg import Array, Indices


class Game(Protocol):
    """The share of the response that a set of players explains, which is 0 for none."""

    def gains(self, order: Indices) -> Array:
        """What each of some players adds to those before it."""

    def last_gain(self, others: Indices, player: int) -> float:
        """What one player adds to some others."""

    def values(self, orders: Orders) -> Iterator[tuple[Sets, Array]]:
        """Every allowed set once, with its value, in batches."""


def exact_shares(game: Game, orders: Orders) -> Array:
    """A share is a weighted sum of the sets' values, so each batch is added up and forgotten.

    A set counts for the player that entered last, and against the one that enters next. Take a set of s of the p
    players, with i of the head's h. An order starts with it with the chance C(h, i) / C(p, s), times the chance that
    the head's own order starts with those i. Each of its tail players was then last with the chance 1 / s, and
    each other is next with 1 / (p - s). The head has the remaining i / s and (h - i) / (p - s), which it divides
    by counting its orders.
    """
    head, tail, count = orders.head, orders.tail, len(orders)
    (head_sets, head_sizes), (tail_sets, tail_sizes) = orders.allowed_sets(head), orders.allowed_sets(tail)
    to_reach, to_finish = orders.ways(head_sets, head_sizes)
    head_sums, tail_sums = np.zeros((2, len(head_sets))), np.zeros((2, len(tail_sets)))
    head_choices, choices = (special.binom(size, np.arange(size + 1)) for size in (len(head), count))
    all_sizes = np.arange(count + 1)
    if_last, if_next = (1 / (choices * np.maximum(among, 1)) for among in (all_sizes, count - all_sizes))
    scale = head_choices / to_reach[-1]

    for sets, values in game.values(orders):
        in_head, in_tail = np.searchsorted(head_sets, sets & head_sets[-1]), (sets >> len(head)).astype(np.intp)
        sizes = (head_sizes[in_head] + tail_sizes[in_tail]).astype(np.intp)
        values = values * scale[head_sizes[in_head]]
        head_orders = to_reach[in_head] * to_finish[in_head]
        for side, chances in enumerate((if_last, if_next)):
            weighted = values * chances[sizes]
            np.add.at(head_sums[side], in_head, weighted)
            tail_sums[side] += np.bincount(in_tail, weighted * head_orders, len(tail_sets))

    shares = np.zeros(count)
    for player in tail:
        is_inside = orders.can_leave(player, tail_sets)
        shares[player] = tail_sums[0] @ is_inside - tail_sums[1] @ ~is_inside
    head_sums[0] *= head_sizes
    head_sums[1] *= len(head) - head_sizes
    for player in head:
        before, after = orders.can_enter(player, head_sets), orders.can_leave(player, head_sets)
        shares[player] = (to_reach[before] * to_finish[after]) @ (head_sums[0][after] - head_sums[1][before])
    return shares


def sampled_shares(game: Game, sample: Iterable[Indices]) -> tuple[Array, Array]:
    """The mean gains over the orders of ``Orders.sample``, and their standard errors."""
    gains = np.array([game.gains(order)[np.argsort(order)] for order in sample])
    pairs = (gains[::2] + gains[1::2]) / 2
    return pairs.mean(axis=0), pairs.std(axis=0, ddof=1) / math.sqrt(len(pairs))


def first_gains(game: Game, orders: Orders) -> Array:
    """What each player adds when it enters as early as it may."""
    return np.array([game.last_gain(np.flatnonzero(earlier), j) for j, earlier in enumerate(orders.follows)])


def last_gains(game: Game, orders: Orders) -> Array:
    """What each player adds when it enters as late as it may."""
    may_precede = ~(orders.follows.T | np.eye(len(orders), dtype=bool))
    return np.array([game.last_gain(np.flatnonzero(others), j) for j, others in enumerate(may_precede)])
