"""Tuning inside the folds of a comparison, against fits made by hand on each training set."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mcdiag as mc
from mcdiag.core.resampling.folds import Folds
from mcdiag.core.rows import Rows
from mcdiag.design import predictors
from mcdiag.design.resampling import nesting

ROWS = 83
TUNED = {
    "pcr": lambda fit, **cv: fit.pcr(**cv),
    "ridge": lambda fit, **cv: fit.ridge("cv", **cv),
    "pls": lambda fit, **cv: fit.pls(**cv),
    "lasso": lambda fit, **cv: fit.lasso(**cv),
    "pcr after a selection": lambda fit, **cv: fit.select("aic").results.pcr(**cv),
}


@pytest.fixture(scope="module")
def table():
    generator = np.random.default_rng(3)
    x = generator.normal(size=(ROWS, 6)) + generator.normal(size=(ROWS, 1))
    table = pd.DataFrame(x, columns=list("abcdef"))
    return table.assign(y=x @ [1, 0.5, 0, -0.5, 0.3, 0] + 2 * generator.normal(size=ROWS))


def by_hand(table, labels, tuned):
    errors = []
    for fold in np.unique(labels):
        out = labels == fold
        fit = tuned(mc.ols("y ~ .", table[~out]).fit(), labels[~out])
        errors.extend(table.y[out] - fit.predict(table[out]))
    return np.sqrt(np.mean(np.square(errors)))


@pytest.mark.parametrize("seed", [0, 5])
@pytest.mark.parametrize("name", TUNED)
def test_a_fit_with_as_many_folds_is_tuned_on_the_others(table, name, seed):
    fit, tuned = mc.ols("y ~ .", table).fit(), TUNED[name]
    found = mc.compare(tuned(fit), fit.pcr(), cv=10, seed=seed).criteria["cv_rmse"].iloc[0]
    assert_allclose(found, by_hand(table, Folds(10, seed).labels(ROWS), lambda part, rest: tuned(part, cv=rest)))


@pytest.mark.parametrize(("outer", "inner"), [(5, 10), (10, 5), (2, 2), (4, 4)])
def test_other_folds_are_dealt_afresh(table, outer, inner):
    found = mc.compare(mc.pcr("y ~ .", table).fit(cv=inner), cv=outer).criteria["cv_rmse"].iloc[0]
    assert_allclose(found, by_hand(table, Folds(outer).labels(ROWS), lambda part, _: part.pcr(cv=inner)))


def test_given_labels_are_kept_inside_other_given_labels(table):
    outer, inner = np.arange(ROWS) % 6, pd.Series(np.arange(ROWS) // 14)
    found = mc.compare(mc.pcr("y ~ .", table).fit(cv=inner), cv=outer).criteria["cv_rmse"].iloc[0]
    assert_allclose(found, by_hand(table, outer, lambda part, _: part.pcr(cv=inner[part.resid.index])))


def test_the_rows_are_split_once_and_each_pair_of_folds_is_decomposed_once(table, monkeypatch):
    fit = mc.ols("y ~ .", table).fit()
    fits, calls = [fit.pcr(), fit.ridge("cv")], []
    split, decompose = Rows.split, predictors.decompose
    monkeypatch.setattr(Rows, "split", lambda *given: calls.append("split") or split(*given))
    monkeypatch.setattr(predictors, "decompose", lambda moments: calls.append("decompose") or decompose(moments))
    mc.compare(*fits, cv=10)
    assert (calls.count("split"), calls.count("decompose")) == (1, 10 + 45)


@pytest.mark.parametrize("room", [0, 7])
def test_a_limit_on_memory_changes_no_result(table, monkeypatch, room):
    fit = mc.ols("y ~ .", table).fit()
    expected = mc.compare(fit.pcr(), fit.pls(), cv=10).criteria
    monkeypatch.setattr(nesting, "MOST_KEPT_DESIGNS", room)
    assert_allclose(mc.compare(fit.pcr(), fit.pls(), cv=10).criteria, expected)


def test_chunks_that_can_be_read_only_once_are_enough(table):
    chunked = mc.pcr("y ~ .", (table[start : start + 20] for start in range(0, ROWS, 20))).fit()
    expected = mc.compare(mc.pcr("y ~ .", table).fit(), cv=10).criteria
    assert_allclose(mc.compare(chunked, cv=10).criteria, expected)
