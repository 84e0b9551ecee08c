"""Allowed orders of entry, and Shapley values over them, against a list of all the permutations."""

import itertools
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from mcdiag.core.importance import orders as orders_module
from mcdiag.core.importance import shapley
from mcdiag.core.importance.orders import Orders

SHAPES = {
    "free": (4, []),
    "chain": (5, [(0, 3), (3, 1)]),
    "crossed": (6, [(3, 0), (3, 1), (4, 0), (4, 2)]),
    "two apart": (7, [(0, 1), (2, 5), (2, 6)]),
    "all bound": (5, [(1, 0), (2, 0), (3, 0), (4, 1), (4, 2)]),
}


def build(shape):
    count, pairs = SHAPES[shape]
    listed = [o for o in itertools.permutations(range(count)) if all(o.index(a) > o.index(b) for a, b in pairs)]
    return Orders.from_pairs(count, np.array(pairs, dtype=np.intp).reshape(-1, 2)), listed


class AnyValues:
    def __init__(self, count):
        self.table = np.append(0, np.random.default_rng(0).random(2**count - 1))

    def values(self, orders):
        for sets in np.array_split(orders.allowed_sets(orders.one_order)[0][::-1], 3):
            yield sets, self.table[sets]


@pytest.mark.parametrize("tail", [0, 2, 12])
@pytest.mark.parametrize("shape", SHAPES)
def test_exact_shares_are_the_mean_over_permutations(shape, tail, monkeypatch):
    monkeypatch.setattr(orders_module, "MOST_IN_TAIL", tail)
    orders, listed = build(shape)
    game = AnyValues(len(orders))
    gains = [np.diff(game.table[orders.bits[list(o)].cumsum()], prepend=0)[np.argsort(o)] for o in listed]
    assert_allclose(shapley.exact_shares(game, orders), np.mean(gains, axis=0), atol=1e-13)


@pytest.mark.parametrize("shape", ["free", "chain", "crossed", "all bound"])
def test_sampled_orders_are_allowed_and_equally_likely(shape):
    orders, listed = build(shape)
    sample = orders.sample(10_000, np.random.default_rng(0))
    for independent in (sample[::2], sample[1::2]):
        counts = Counter(map(tuple, independent.tolist()))
        assert set(counts) == set(listed)
        assert stats.chisquare(list(counts.values())).pvalue > 1e-3


def test_a_cycle_follows_itself():
    orders = Orders.from_pairs(4, np.array([(0, 1), (1, 2), (2, 0), (3, 0)]))
    assert orders.follows.diagonal().tolist() == [True, True, True, False]
