"""The shortcuts in cross-validation, against the long way."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mcdiag as mc
from mcdiag.core import rows
from mcdiag.core.moments.reduction import reduce_rows
from mcdiag.fitting.fit import Fit
from mcdiag.remedies.comparison import on_folds


def made(count):
    generator = np.random.default_rng(1)
    a, b, c, e = generator.normal(size=(4, count))
    table = pd.DataFrame({"a": a + 100, "b": a + 0.1 * b, "c": c, "y": a + c + e, "w": generator.uniform(1, 3, count)})
    table["g"] = ["lone", *generator.choice(["p", "q"], count - 1)]
    return table.assign(total=table.b + c)


@pytest.mark.filterwarnings("ignore:Exact dependence")
@pytest.mark.parametrize("formula", ["y ~ a + b + c", "y ~ 0 + a + c", "y ~ b + c + total", "y ~ a + g", "y ~ 1"])
@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("count", [6, 40])
def test_leaving_out_each_row_of_least_squares(monkeypatch, formula, weights, count):
    table, labels = made(count), np.random.default_rng(0).permutation(count)
    fit, other = (mc.ols(each, table, weights=weights).fit() for each in (formula, "y ~ c"))
    found = mc.compare(fit, fit, other.ridge(0.1), cv=labels)
    monkeypatch.setattr(on_folds, "MOST_LEVERAGE", -1.0)
    expected = mc.compare(fit, fit, other.ridge(0.1), cv=labels)
    assert_allclose(found.criteria, expected.criteria, rtol=1e-9)
    assert str(found) == str(expected)


def test_only_a_row_that_stands_alone_is_refitted(monkeypatch):
    fit, refits = mc.ols("y ~ a + g", made(5000)).fit(), []
    refit = Fit.refit
    monkeypatch.setattr(Fit, "refit", lambda *given: refits.append(1) or refit(*given))
    assert "In 1 case a column was constant or aliased" in " ".join(str(mc.compare(fit, cv="loo")).split())
    assert len(refits) == 1


@pytest.mark.parametrize("most", [1, 700, 10**6])
def test_rows_may_be_split_a_few_folds_at_a_time(monkeypatch, most):
    monkeypatch.setattr(rows, "MOST_GATHERED", most)
    table, labels = made(500), np.arange(500) % 8 - 1
    matrix, weights = table[["a", "b", "c", "y"]].to_numpy(), table.w.to_numpy()
    parts = rows.Rows(matrix, weights).split(labels, 8)
    assert len(parts) == 8
    for label, found in enumerate(parts):
        expected = reduce_rows(matrix[labels == label], weights[labels == label])
        assert_allclose(found.root, expected.root, atol=1e-10)
        assert_allclose(found.means, expected.means)
