"""A GLM's refits give the same answers together as one by one."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from statsmodels.genmod import families

import mcdiag as mc
from mcdiag.core.glm import stacked
from mcdiag.fitting.glm import refits
from tests.test_contract import table

DATA = table(400).assign(
    positive=lambda d: np.exp(d.y / 4),
    total=lambda d: d.a + d.b,
    rare=lambda d: np.arange(400) < 4,
    flag=lambda d: np.where(np.arange(400) < 4, np.arange(400) % 2, d.success),
)
MODELS = {
    "logit": ("success ~ a + b + c + h", "binomial", {}),
    "probit": ("success ~ a + b + c + h", families.Binomial(families.links.Probit()), {"cluster": "firm"}),
    "poisson": ("events ~ a * b + c + h + offset(log(w))", "poisson", {}),
    "gamma": ("positive ~ a + b + c + h", families.Gamma(families.links.Log()), {"var_weights": "w"}),
    "gaussian": ("y ~ a + b + c + h", "gaussian", {}),
    "aliased": ("events ~ a + b + total + c + h", "poisson", {}),
    "a level that draws lose or separate": ("flag ~ a + b + c + rare", "binomial", {}),
}
CALLS = {
    "aic": lambda fit: fit.select("aic", "both").to_frame().select_dtypes("number"),
    "p": lambda fit: fit.select("p", "stepwise").to_frame().select_dtypes("number"),
    "importance": lambda fit: fit.importance().to_frame(),
    "bootstrap": lambda fit: fit.bootstrap(30).draws,
    "pcr": lambda fit: fit.pcr(cv=3).cv_table,
    "ridge": lambda fit: fit.ridge("cv", cv=2).cv_table.iloc[:3],
}


def answer(model, call):
    formula, family, options = MODELS[model]
    with warnings.catch_warnings(action="ignore", category=mc.McdiagWarning):
        return CALLS[call](mc.glm(formula, DATA, family, **options).fit())


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("model", MODELS)
def test_together_as_one_by_one(model, call, monkeypatch):
    together = answer(model, call)
    monkeypatch.setattr(stacked, "MOST_STEPS", 0)
    assert_allclose(together, answer(model, call), rtol=1e-6, atol=1e-7)


def test_draws_may_share_one_hessian(monkeypatch):
    own = answer("logit", "bootstrap")
    monkeypatch.setattr(refits, "SMALL_LEVERAGE", 2)
    assert_allclose(answer("logit", "bootstrap"), own, atol=1e-6)


def test_usual_draws_need_no_fit_of_their_own(monkeypatch):
    monkeypatch.setattr("mcdiag.remedies.draws.Draws._refitted", None)
    assert np.isfinite(answer("poisson", "bootstrap")).all(axis=None)
