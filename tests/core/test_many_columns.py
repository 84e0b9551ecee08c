"""The quick ways for many columns, against the plain ones."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mcdiag.core.moments.moments import merge
from mcdiag.core.moments.reduction import reduce_rows
from mcdiag.core.resampling.splits import joined, ready_to_join
from mcdiag.core.solve import spectrum


def graded(condition, noise=1.0, rows=400, width=70):
    generator = np.random.default_rng(0)
    turn = np.linalg.qr(generator.normal(size=(width, width)))[0]
    x = generator.normal(size=(rows, width)) * np.geomspace(1, 1 / condition, width) @ turn
    return np.column_stack([x + 3, x @ generator.normal(size=width) + noise * generator.normal(size=rows)])


@pytest.mark.parametrize(
    "sizes", [(100, 100, 200), (30, 200, 0, 1, 169), (20, 20, 30), (66, 67, 68), (66, 10), (400,), (0, 400)]
)
@pytest.mark.parametrize("condition", [1, 1e12])
def test_joining_is_merging(sizes, condition):
    matrix, weights, ends = graded(condition), np.linspace(1, 3, 400), np.cumsum([0, *sizes])
    parts = [reduce_rows(matrix[a:b], weights[a:b]) for a, b in itertools.pairwise(ends)]
    found, expected = joined(ready_to_join(parts)), merge(parts)
    assert (found.nobs, found.weight, found.log_weight) == (expected.nobs, expected.weight, expected.log_weight)
    assert_allclose(found.means, expected.means)
    assert_allclose(np.linalg.svd(found.root)[1], np.linalg.svd(expected.root)[1], rtol=1e-12, atol=1e-13)
    assert_allclose(found.root.T @ found.root, expected.root.T @ expected.root, atol=1e-10)


@pytest.mark.parametrize("noise", [1.0, 1e-9])
@pytest.mark.parametrize("condition", [3, 300, 1e4, 1e9])
def test_the_spectrum_keeps_the_digits_of_an_svd(monkeypatch, condition, noise):
    moments = reduce_rows(graded(condition, noise))
    found = spectrum.decompose(moments)
    monkeypatch.setattr(spectrum, "MANY_COLUMNS", 1000)
    expected = spectrum.decompose(moments)
    assert_allclose(found.eigenvalues, expected.eigenvalues, rtol=1e-10)
    assert_allclose(found.remainder, expected.remainder, rtol=1e-10, atol=1e-15)
    for k in (0.0, 0.01):
        assert_allclose(found.std_params(found.ridge(k)), expected.std_params(expected.ridge(k)), atol=1e-10)


def test_columns_that_are_partly_rounding_have_the_same_rank_either_way(monkeypatch):
    matrix = graded(30) + 5e12
    found = spectrum.decompose(reduce_rows(matrix)).rank
    monkeypatch.setattr(spectrum, "MANY_COLUMNS", 1000)
    assert found == spectrum.decompose(reduce_rows(matrix)).rank < 70


def test_errors_of_the_leading_directions():
    matrix, counts = graded(1e3), np.array([0, 1, 35, 70, 75])
    basis, others = spectrum.decompose(reduce_rows(matrix[:300])), reduce_rows(matrix[300:], np.linspace(1, 2, 100))
    expected = others.squared_errors(basis.params(basis.leading(counts)).T)
    assert_allclose(others.squared_errors(basis.params_of_leading(counts).T), expected, rtol=1e-10)
