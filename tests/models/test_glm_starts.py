"""A GLM that starts from a neighbouring fit ends where it would have from the usual start."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from statsmodels.genmod.families import Gamma, InverseGaussian, links

import mcdiag as mc
from mcdiag.core.glm.scoring import Scoring
from tests.made_up import noise


def answers(fit):
    chosen = fit.select("aic").results
    return [fit.pcr(cv=3).cv_table, chosen.params, fit.importance().to_frame().select_dtypes("number")]


@pytest.mark.parametrize("case", ["binomial", "separated", "poisson", "gamma"])
def test_the_start_changes_nothing(case, monkeypatch):
    table, rng = noise("abcd", 90), np.random.default_rng(2)
    mean = np.exp(1.5 * table.a - 0.5 * table.b)
    y = {
        "binomial": rng.random(90) < mean / (1 + mean),
        "separated": mean > 1,
        "poisson": rng.poisson(mean),
        "gamma": rng.gamma(9, 1 / (9 * (2 + np.tanh(table.a)))),
    }[case]
    family = {"separated": "binomial", "gamma": Gamma()}.get(case, case)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", mc.McdiagWarning)
        fit = mc.glm("y ~ .", table.assign(y=1.0 * y), family=family).fit()
        quick = answers(fit)
        monkeypatch.setattr(
            Scoring, "maximum_near", lambda self, _, penalty, check=None: self.maximum(penalty, None, check)
        )
        for ours, expected in zip(quick, answers(fit), strict=True):
            assert_allclose(ours, expected, rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize("more", ["", " + mpg + vs"])
def test_steps_that_overshoot_still_converge(cars, more):
    family = InverseGaussian(links.Log())
    fit = mc.glm(f"carb ~ cyl + disp + drat + wt + qsec + am{more}", cars, family).fit()
    assert_allclose(fit.model.score(fit.params.to_numpy()), 0, atol=1e-4)
