"""Which model a comparison calls best, and how often a lead is claimed under a known truth."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import RepeatedKFold

import mcdiag as mc

pytestmark = pytest.mark.filterwarnings("ignore::mcdiag.McdiagWarning")


def table(seed, rows, a=0.0, b=0.0, clusters=None):
    """With clusters, the predictors and half of the error are the same throughout each."""
    generator, group = np.random.default_rng(seed), np.arange(rows) % (clusters or rows)
    data = pd.DataFrame(generator.normal(size=(clusters or rows, 4))[group], columns=list("abce"))
    y = a * data.a + b * data.b + data.e + (generator.normal(size=rows) if clusters else 0)
    return data.assign(y=y, group=group, w=generator.uniform(0.5, 2, rows), hit=1 * (y > 0))


def compared(data, *rights, cv=10, **options):
    return mc.compare(*(mc.ols(f"y ~ {right}", data, **options).fit() for right in rights), names=rights, cv=cv)


def words(comparison):
    return " ".join(str(comparison).split())


@pytest.mark.parametrize("cv", [10, "loo", RepeatedKFold(n_splits=10, n_repeats=2)])
@pytest.mark.parametrize("options", [{}, {"weights": "w"}])
def test_a_lead_smaller_than_the_spread_of_the_folds_is_found(cv, options):
    comparison = compared(table(0, 2000, 1, 0.2), "a", "a + b", cv=cv, **options)
    assert (comparison.best, comparison.tied) == ("a + b", [])
    assert "a + b has the lowest CV error. The lead over a is more than chance" in words(comparison)


def test_a_lead_is_found_in_deviance():
    data = table(0, 2000, 1, 0.4)
    fits = [mc.glm(formula, data, "binomial").fit() for formula in ("hit ~ a", "hit ~ a + b")]
    comparison = mc.compare(*fits, names=["one", "both"], cv=10)
    assert (comparison.best, comparison.tied) == ("both", [])


@pytest.mark.parametrize(
    ("truth", "rights", "options"),
    [
        ({"a": 0.1}, ("a", "1"), {"cv": "loo"}),  # the slope gains just what estimating it costs
        ({"a": 0.26, "clusters": 20}, ("a", "1"), {"cluster": "group"}),
        ({"a": 0.5, "b": 0.5}, ("a", "b"), {}),
        ({}, ("a", "b", "c"), {"cv": "loo"}),
    ],
)
def test_equally_good_models_are_seldom_told_apart(truth, rights, options):
    leads = [len(compared(table(seed, 100, **truth), *rights, **options).tied) < len(rights) - 1 for seed in range(100)]
    assert np.mean(leads) <= 0.09


def test_a_tie_is_not_called_equality(hald):
    comparison = compared(hald, "x1 + x2 + x3 + x4", "x1 + x2", "x3", cv="loo")
    assert (comparison.best, comparison.tied) == ("x1 + x2", ["x1 + x2 + x3 + x4"])
    assert "The lead over x3 is more than chance" in words(comparison)
    assert "x4 may be chance. That does not show that they predict equally well" in words(comparison)


def test_the_folds_decide_and_else_the_test_table():
    train, test = table(0, 300, a=1), table(1, 300, b=1)
    fits = [mc.ols(f"y ~ {name}", train).fit() for name in "ab"]
    asked = [{"cv": 5}, {"test": test}, {"cv": 5, "test": test}, {}]
    found = [mc.compare(*fits, names=["a", "b"], **each) for each in asked]
    assert [(each.best, each.tied) for each in found] == [("a", []), ("b", []), ("a", []), (None, ["a", "b"])]


def test_the_same_fit_twice_is_tied_and_one_alone_is_best(hald):
    fit = mc.ols("y ~ .", hald).fit()
    assert len(mc.compare(fit, fit.ridge(0), cv=5).tied) == 1
    alone = mc.compare(fit, cv=5)
    assert (alone.best, alone.tied) == ("ols", [])
