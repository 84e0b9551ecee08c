"""Made-up tables have exactly the correlations, and on average the truth, that were asked for."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mcdiag as mc
from mcdiag.datasets import make


@pytest.mark.parametrize("width", [2, 3, 12])
@pytest.mark.parametrize("vif", [1, 1.001, 25, 1e8])
def test_every_vif_is_the_one_asked_for(width, vif):
    x = make(width + 1, [1] * width, vif=vif).drop(columns="y")
    assert_allclose(mc.vif(x), vif, rtol=1e-6)
    assert_allclose([x.mean(), x.std() - 1], 0, atol=1e-12)


def test_the_correlations_are_the_ones_asked_for(hald):
    wanted = hald.drop(columns="y").corr()
    for given in (wanted, wanted.to_numpy(), wanted.to_numpy().tolist()):
        assert_allclose(make(9, [0] * 4, corr=given).iloc[:, :4].corr(), wanted, atol=1e-12)
    assert_allclose(make(9, pd.Series([1, 2]), corr=-0.8).corr().loc["x1", "x2"], -0.8)
    assert list(make(9, [2])) == ["x1", "y"]


def test_a_singular_matrix_gives_an_exact_dependence():
    assert mc.diagnose("y ~ .", make(20, [1, 1, 1], corr=-0.5)).verdict == "exact"


def test_the_response_has_the_slopes_and_the_errors():
    fit = mc.ols("y ~ .", make(20_000, [1, -2, 0], vif=4, sigma=3)).fit()
    assert (np.abs(fit.params - [0, 1, -2, 0]) < 4 * fit.bse).all() and fit.rmse == pytest.approx(3, rel=0.02)


def test_a_seed_fixes_the_errors_whatever_the_correlations():
    first, second = (make(10, [1, 2], vif=vif, seed=20270105).eval("y - x1 - 2 * x2") for vif in (1, 50))
    assert_allclose(first, second, atol=1e-12)
    assert not np.allclose(first, make(10, [1, 2], seed=1).eval("y - x1 - 2 * x2"))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"nobs": 3}, "nobs must be a whole number from 4"),
        ({"nobs": 10**10}, "nobs must be"),
        ({"params": []}, "list the true slopes"),
        ({"params": {"a": 1}}, "list the true slopes"),
        ({"params": ["1", 2]}, "Each of params"),
        ({"params": [1], "vif": 5}, "no other"),
        ({"sigma": np.inf}, "finite"),
        ({"vif": 0.5}, "vif must be"),
        ({"vif": 5, "corr": 0.5}, "not both"),
        ({"corr": -0.6}, "from -0.5 to 1"),
        ({"corr": np.eye(2)}, "3 rows and columns"),
        ({"corr": [0.5, 0.2, 0.1]}, "3 rows and columns"),
        ({"corr": np.tri(3)}, "symmetric"),
        ({"corr": [[1, 0.9, 0.9], [0.9, 1, 0], [0.9, 0, 1]]}, "No data can have"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_refusals(arguments, words):
    with pytest.raises(mc.McdiagError, match=words):
        make(**{"nobs": 10, "params": [1, 2, 3], **arguments})


def test_a_number_of_predictors_is_not_taken_for_a_slope():
    with pytest.raises(mc.McdiagError, match="list the true slopes"):
        mc.datasets.make(40, 3)
