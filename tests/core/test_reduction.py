"""The fast ways from rows to moments, against Householder's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mcdiag.core.moments import reduction
from mcdiag.core.moments.gram import gram_matrix
from mcdiag.core.solve.rank import solve
from tests.made_up import conditioned

WIDTH = 16


def total(x):
    x[:, 5] = x[:, 0] + x[:, 2]


def near_total(x):
    x[:, 5] = x[:, 0] + x[:, 2] + 1e-7 * x[:, 6]
    x[:, 9] = x[:, 8] + 1e-11 * x[:, 9]


def total_but_in_one_row(x):
    total(x)
    x[77, 5] += 1e-8


def total_but_for_an_outlier(x):
    total(x)
    x[77, 0] = 1e12


def several_totals(x):
    x[:, 4:8] = x[:, :4] @ np.vander([1.0, 2, 3, 4])
    x[:, 10] = x[:, 11] = 1e6 * x[:, 9] - 7


def constants(x):
    x[:, 1:4] = [0.0, 0.1, 1.0]


def dummy_trap(x):
    x[:, :6] = (np.arange(len(x)) % 6)[:, None] == np.arange(6)


def rare_dummies_in_a_trap(x):
    levels = np.arange(len(x)) % 4
    levels[[5, 9]] = [4, 5]
    x[:, :6] = levels[:, None] == np.arange(6)


def perfect_fit(x):
    x[:, -1] = x[:, :-1].sum(axis=1)


def powers(x):
    x[:, :6] = (x[:, :1] + 5) ** np.arange(1, 7)


def units_far_apart(x):
    total(x)
    x *= np.geomspace(1e-100, 1e100, WIDTH)


def squares_that_underflow(x):
    x[:, 3] *= 1e-200


def ill_conditioned_throughout(x):
    x[:] = conditioned(len(x), WIDTH - 1, 1e9)


FAST = [total, near_total, total_but_in_one_row, total_but_for_an_outlier, several_totals, constants, dummy_trap]
FAST += [rare_dummies_in_a_trap, perfect_fit, powers, units_far_apart]


def made(change, count):
    x = np.asfortranarray(np.random.default_rng(count).normal(3, 1, (count, WIDTH)))
    change(x)
    return x


def assert_same_as_householder(x, weights, monkeypatch):
    moments = reduction.reduce_rows(x, weights)
    monkeypatch.setattr(reduction, "LARGE", np.inf)
    expected = reduction.reduce_rows(x, weights)
    assert_array_equal(moments.constant, expected.constant)
    assert_allclose(moments.means, expected.means, rtol=1e-12)
    assert_allclose(moments.unit.T @ moments.unit, expected.unit.T @ expected.unit, rtol=0, atol=5e-14)
    ours, theirs = solve(moments), solve(expected)
    assert_array_equal(ours.kept, theirs.kept)
    assert_array_equal(ours.involved, theirs.involved)
    vif, expected_vif = ((solution.directions**2).sum(axis=1) for solution in (ours, theirs))
    allowed = max(1e-10, 1e-14 * np.sqrt(expected_vif.max()))
    assert_allclose(vif, expected_vif, rtol=allowed)
    assert_allclose(ours.remainder, theirs.remainder, rtol=allowed, atol=1e-14)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("count", [4000, 20_000])
@pytest.mark.parametrize("change", [*FAST, squares_that_underflow, ill_conditioned_throughout])
def test_the_rank_and_the_digits_are_householders(change, count, weighted, monkeypatch):
    x, weights = made(change, count), np.random.default_rng(0).lognormal(size=count) if weighted else None
    assert_same_as_householder(x, weights, monkeypatch)


@pytest.mark.parametrize("count", [4000, 20_000])
@pytest.mark.parametrize("change", FAST)
def test_dependence_needs_no_householder_pass(change, count, monkeypatch):
    monkeypatch.delattr(reduction, "_by_householder")
    assert reduction.reduce_rows(made(change, count)).root.shape == (WIDTH, WIDTH)


@pytest.mark.parametrize("change", [total, several_totals, constants, dummy_trap, powers, ill_conditioned_throughout])
def test_tall_rows_are_read_once_if_a_sample_shows_the_dependence(change, monkeypatch):
    read, gram = [], reduction._gram
    monkeypatch.setattr(reduction, "_gram", lambda rows, *rest: read.append(len(rows.matrix)) or gram(rows, *rest))
    reduction.reduce_rows(made(change, 20_000))
    assert read.count(20_000) == 1


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("dummies", [89, 90])
@pytest.mark.parametrize("count", [1500, 15_000])
def test_a_factor_of_many_levels(count, dummies, weighted, monkeypatch):
    generator = np.random.default_rng(0)
    levels, numbers = generator.integers(90, size=(count, 1)), generator.normal(3, 1, (count, 3))
    x = np.column_stack(
        [numbers[:, :2], levels == np.arange(dummies), (levels == [4, 99]) * numbers[:, :1], numbers[:, 2]]
    )
    weights = generator.lognormal(size=count) if weighted else None
    assert_same_as_householder(np.asfortranarray(x), weights, monkeypatch)


@pytest.mark.parametrize("share", [0.0, 0.01, 0.5])
def test_a_wrong_guess_of_the_sparse_columns_changes_nothing(share):
    generator = np.random.default_rng(0)
    block = generator.normal(size=(500, 80)) * (generator.random((500, 80)) < share)
    assert_allclose(gram_matrix(block, np.arange(80) % 7 > 0), block.T @ block, atol=1e-12)
