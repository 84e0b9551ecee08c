"""Remedies for models that lack an intercept only in how they are written."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mcdiag as mc

CARS = mc.datasets.load("mtcars").assign(g=lambda cars: cars["cyl"].astype(str) + "c")
NUMBERS = CARS[["mpg", "wt", "hp", "disp"]]
SCORES = (NUMBERS - NUMBERS.mean()) / NUMBERS.std()
REMEDIES = {
    "ridge": lambda fit: fit.ridge(0.1),
    "tuned ridge": lambda fit: fit.ridge(),
    "pcr": lambda fit: fit.pcr(2),
    "sparse_pcr": lambda fit: fit.sparse_pcr(2, nonzero=2),
    "pls": lambda fit: fit.pls(2),
    "lasso": lambda fit: fit.lasso(0.1),
    "combine": lambda fit: fit.combine(["wt", "disp"]),
    "center": lambda fit: fit.center(),
    "select": lambda fit: fit.select("bic", keep=["g"] if "g" in fit.formula.split() else []).results,
    "select, ridge": lambda fit: fit.select("vif", threshold=5).results.ridge(0.1),
}


def pair(right, data):
    return [mc.ols(f"mpg ~ {lead} {right}", data).fit() for lead in ("0 +", "")]


@pytest.mark.parametrize("remedy", REMEDIES.values(), ids=REMEDIES)
@pytest.mark.parametrize(("right", "data"), [("g + wt + hp + disp", CARS), ("wt + hp + disp", SCORES)])
def test_every_remedy_gives_the_usual_models_fit(remedy, right, data):
    plain, usual = pair(right, data)
    fit = remedy(plain)
    assert_allclose(fit.predict(data), remedy(usual).predict(data), atol=1e-9)
    assert np.isfinite(mc.compare(plain, fit, cv=3).criteria["cv_rmse"]).all()
    again = fit.bootstrap(10)
    assert_allclose(again.to_frame()["estimate"][fit.params.index], fit.params)
    assert "Bootstrap" in str(again)


@pytest.mark.parametrize("right", ["C(g, Sum) + wt", "g + g:wt", "g:C(am) + wt", "g * wt"])
def test_any_coding(right):
    cells, usual = pair(right, CARS)
    assert_allclose(cells.ridge(0.1).params, usual.ridge(0.1).params)
    assert "takes over the constant" in str(cells.ridge(0.1))


def test_dummies_made_by_hand_are_shrunk_alike():
    data = CARS.join(pd.get_dummies(CARS["cyl"], prefix="c", dtype=float))
    one, other = (mc.ols(f"mpg ~ 0 + {cells} + wt", data).fit() for cells in ("c_4 + c_6 + c_8", "c_8 + c_4 + c_6"))
    assert_allclose(one.ridge(0.1).fittedvalues, other.ridge(0.1).fittedvalues)
    kept = pair("g + wt", CARS)[1].ridge(0.1, keep=["g"])
    assert_allclose(one.ridge(0.1, keep=["c_6", "c_8"]).fittedvalues, kept.fittedvalues)
    with pytest.raises(mc.FormulaError, match="take the constant out"):
        one.combine(["c_4", "wt"])


def test_centred_columns_give_the_textbooks_ridge():
    z, y = SCORES.drop(columns="mpg").to_numpy(), SCORES["mpg"].to_numpy()
    slopes = np.linalg.solve(z.T @ z + 0.1 * (len(z) - 1) * np.eye(3), z.T @ y)
    assert_allclose(mc.ridge("mpg ~ 0 + .", SCORES).fit(0.1).params, [0, *slopes], atol=1e-12)
    assert_allclose(mc.ridge("mpg ~ 0 + .", SCORES.round(3)).fit(0.1).params, [0, *slopes], atol=1e-3)


def test_it_needs_no_rows():
    cells, usual = pair("g + wt", CARS)
    cells.remove_data()
    assert_allclose(cells.ridge(0.1).params, usual.ridge(0.1).params)


def test_a_glm_may_have_dummies_but_needs_its_constant():
    cells, usual = (mc.glm(f"carb ~ {lead} g + wt", CARS, "poisson").fit() for lead in ("0 +", ""))
    assert_allclose(cells.ridge(0.1).params, usual.ridge(0.1).params)
    for fit in (mc.glm("carb ~ 0 + center(wt)", CARS, "poisson").fit(), pair("wt + hp", CARS)[0]):
        with pytest.raises(mc.FormulaError, match="would change this model"):
            fit.ridge(0.1)
