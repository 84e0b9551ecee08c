"""Selection in GLMs with a dispersion, against R's step()."""

import json
from pathlib import Path

import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import mcdiag as mc

LOG = sm.families.links.Log()
FAMILIES = {
    "gamma": sm.families.Gamma(),
    "log_gamma": sm.families.Gamma(LOG),
    "log_inverse_gaussian": sm.families.InverseGaussian(LOG),
    "gaussian": sm.families.Gaussian(),
    "log_gaussian": sm.families.Gaussian(LOG),
}
FROM_R = json.loads((Path(__file__).parent.parent / "reference" / "glm_steps.json").read_text())


@pytest.mark.parametrize("r", FROM_R, ids=lambda r: f"{r['formula'].split()[0]} {r['family']} {r['direction']}")
def test_the_steps_are_those_of_r(r):
    table = mc.datasets.load(r["table"]).dropna()
    fit = mc.glm(r["formula"], table, FAMILIES[r["family"]], weights=r.get("weights")).fit()
    chosen = fit.select(r["criterion"], r["direction"])
    assert set(chosen.kept) == set(r["kept"])
    listed = chosen.steps[: len(r["values"])]  # R makes a last move that raises the criterion, but does not list it
    assert (listed["action"].map({"add": "+ ", "drop": "- "}) + listed["term"])[1:].tolist() == r["moves"]
    values = chosen.steps[r["criterion"]] + (2 if r["family"] in ("gaussian", "log_gaussian") else 0)
    assert_allclose([*values[listed.index], values.iloc[-1]], [*r["values"], r["last"]], atol=1e-4)


def test_a_gaussian_glm_steps_as_least_squares_does(cars):
    glm, ols = (make("mpg ~ .", cars, weights="carb").fit().select("aic").steps for make in (mc.glm, mc.ols))
    assert glm["term"].tolist() == ols["term"].tolist()
    assert_allclose(glm["aic"], ols["aic"])


@pytest.mark.parametrize("family", ["log_gamma", "log_gaussian"])
def test_frequency_weights_step_as_repeated_rows(cars, family):
    formula, repeated = "mpg ~ disp + hp + drat + wt + qsec + am", cars.loc[cars.index.repeat(cars.carb)]
    ours = mc.glm(formula, cars, FAMILIES[family], freq_weights="carb").fit().select("bic")
    assert_allclose(ours.steps["bic"], mc.glm(formula, repeated, FAMILIES[family]).fit().select("bic").steps["bic"])
