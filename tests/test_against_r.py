"""Stored answers from R; reference/answers.R made them."""

import json
from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from statsmodels.stats.anova import anova_lm

import mcdiag as mc

R = json.loads((Path(__file__).parent / "reference" / "answers.json").read_text())


def assert_same_values(ours, theirs, rtol=1e-7):
    """R and patsy order the columns differently."""
    assert_allclose(np.sort(ours), np.sort(theirs), rtol=rtol)


@pytest.mark.parametrize("case", R["fits"], ids=lambda case: case["formula"])
def test_lm_predict_and_vif(case):
    data = mc.datasets.load(case["data"])
    fit = mc.ols(case["formula"], data).fit()
    assert fit.nobs == case["nobs"]
    assert_same_values(fit.params, case["params"])
    assert_same_values(fit.bse, case["bse"])
    assert_allclose(fit.rmse, case["rmse"], rtol=1e-9)
    assert_allclose(fit.predict(data.head()), case["predicted"], rtol=1e-8)
    if case["vif"]:
        assert_same_values(fit.vif().to_frame()["vif"], case["vif"], rtol=1e-6)
    assert_allclose(mc.ols(fit.formula, data).fit().params, fit.params)


@pytest.mark.parametrize("case", R["remedies"], ids=lambda case: case["data"])
def test_lm_ridge_pcr_and_step(case):
    data = mc.datasets.load(case["data"])
    fit, n = mc.ols(case["formula"], data).fit(), len(data)
    assert_allclose(fit.ridge(0.7 / n).params, case["ridge"], rtol=1e-8)
    assert_allclose(fit.pcr(2).fittedvalues, case["pcr_fitted"], rtol=1e-9)
    errors = fit.pcr(cv=np.arange(1, n + 1) % 4).cv_table["cv_rmse"]
    assert_allclose(n * errors.loc[1:] ** 2, case["pcr_press"], rtol=1e-8)
    for direction in ("backward", "forward", "both"):
        assert set(fit.select("aic", direction=direction).results.params.index[1:]) == set(case[direction])
    assert set(fit.select("bic").results.params.index[1:]) == set(case["bic"])


@pytest.mark.parametrize("case", R["sparse"], ids=lambda case: f"{case['data']} {case['para']}")
def test_spca(case):
    data = mc.datasets.load(case["data"])
    source = mc.from_correlation(data, 180) if case["data"] == "pitprops" else data.drop(columns="mpg")
    option = {"penalty" if case["mode"] == "penalty" else "nonzero": case["para"]}
    ours, theirs = mc.sparse_pca(source, n_components=len(case["para"]), **option), np.array(case["loadings"])
    assert_allclose(ours.loadings, theirs * np.sign((theirs * ours.loadings.to_numpy()).sum(axis=0)), atol=1e-6)
    assert_allclose(ours.proportion, case["proportion"], rtol=1e-6)


def test_weighted_fit(cars):
    fit, r = mc.ols("mpg ~ wt + hp + factor(cyl)", cars, weights="qsec").fit(), R["others"]
    assert_same_values(fit.vif().to_frame()["vif"], r["weighted_vif"])
    assert_same_values(fit.HC3_se, r["weighted_hc3"])
    assert_allclose(fit.get_influence().cooks_distance[0], r["weighted_cooks"], rtol=1e-8)
    assert_allclose(anova_lm(fit)["sum_sq"].sum(), sum(r["weighted_anova"]))
    assert_allclose(anova_lm(fit), fit.anova())


@pytest.mark.parametrize(
    ("name", "discrete", "family"),
    [
        ("logit", smf.logit, sm.families.Binomial()),
        ("probit", smf.probit, sm.families.Binomial(sm.families.links.Probit())),
        ("poisson", smf.poisson, sm.families.Poisson()),
    ],
)
def test_vif_of_generalised_models(cars, name, discrete, family):
    formula = ("carb" if name == "poisson" else "vs") + " ~ wt + disp + drat"
    for fit in (discrete(formula, cars).fit(disp=0), smf.glm(formula, cars, family=family).fit(tol=1e-13)):
        assert_allclose(mc.vif(fit).to_frame()["vif"], R["others"][name], rtol=1e-5)
        assert "expected information" in str(mc.diagnose(fit))
