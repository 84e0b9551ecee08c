import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mcdiag as mc
from mcdiag.design.encoding.patsy_spec import read_hypothesis

FORMULA = "mpg ~ wt + drat + qsec"
RESTRICTIONS = [
    "wt = drat",
    "wt + 2 * drat = 1, qsec = 0.5",
    "Intercept = 10",
    "Intercept + 3 * wt = 4, drat = qsec",
    "Intercept = 10, wt = -4, drat = 1, qsec = 1",
]
COVARIANCES = [("nonrobust", None), ("HC1", None), ("HC3", None), ("HAC", {"maxlags": 2}), ("cluster", "carb")]


def fitted(formula, data, covariance=("nonrobust", None), **rows):
    kind, keywords = covariance
    return mc.ols(formula, data, **rows).fit(kind, {"groups": data[keywords]} if kind == "cluster" else keywords)


@pytest.mark.parametrize("weights", [None, "hp"])
@pytest.mark.parametrize("typed", RESTRICTIONS)
def test_the_estimates_follow_the_textbook_formula(cars, typed, weights):
    full = fitted(FORMULA, cars, weights=weights)
    rows, targets = read_hypothesis(typed, list(full.params.index))
    fit, inverse = full.restrict(typed), np.asarray(full.normalized_cov_params)
    gain = inverse @ rows.T @ np.linalg.inv(rows @ inverse @ rows.T)
    assert_allclose(fit.params, full.params - gain @ (rows @ full.params - targets))
    assert_allclose(fit.fittedvalues, full.model.exog @ fit.params)
    assert_allclose(fit.resid, cars.mpg - fit.fittedvalues)
    assert_allclose(fit.ssr, np.sum(full.model.weights * fit.resid**2))
    assert fit.df_resid == full.df_resid + len(targets)
    assert_allclose(fit.cov_params(), fit.rmse**2 * (inverse - gain @ rows @ inverse), atol=1e-9)
    assert_allclose(fit.restriction_test.fvalue, (fit.ssr - full.ssr) / len(targets) / full.scale)
    assert_allclose(fit.rsquared, 1 - fit.ssr / full.centered_tss)
    for summary in (fit, fit.summary(style="sas", options="stb clb covb corrb"), fit.summary(style="paper")):
        assert "qsec" in str(summary)
    assert_allclose(rows @ fit.bootstrap(20).draws.T.to_numpy() - targets[:, None], 0, atol=1e-9)
    assert "restricted" in str(fit.bootstrap(20))


@pytest.mark.parametrize("covariance", COVARIANCES)
@pytest.mark.parametrize(("before", "after"), [("", ""), ("0 +", ""), ("C(am) +", ""), ("", "| cyl")])
def test_it_is_the_fit_with_the_restriction_substituted(cars, before, after, covariance):
    full = fitted(f"mpg ~ {before} wt + drat + qsec {after}", cars, covariance, weights="hp")
    by_hand = fitted(f"I(mpg - drat) ~ {before} I(wt - drat) + qsec {after}", cars, covariance, weights="hp")
    fit = full.restrict("wt + drat = 1")
    assert_allclose(fit.to_frame().drop("drat").iloc[:, :-1], by_hand.to_frame().iloc[:, :-1])
    assert_allclose(fit.predict(cars[:5]), by_hand.predict(cars[:5]) + cars.drat[:5])
    assert_allclose(fit.restriction_test.pvalue, full.f_test("wt + drat = 1").pvalue)
    assert_allclose(fit.t_test("drat = 2").pvalue, by_hand.t_test("I(wt - drat) = -1").pvalue)
    assert_allclose(fit.f_test("drat = 2, qsec").fvalue, by_hand.f_test("I(wt - drat) = -1, qsec").fvalue)
    if after:
        assert_allclose(fit.fixed_effects["cyl"], by_hand.fixed_effects["cyl"])
    else:
        ours, theirs = (each.get_prediction() for each in (fit, by_hand))
        assert_allclose(ours.conf_int(obs=True), theirs.conf_int(obs=True) + cars[["drat"]].to_numpy())


@pytest.mark.parametrize("after", ["", "| batch"])
def test_it_is_judged_on_the_same_folds(cars, after):
    cars["batch"] = np.arange(32) % 5
    fit = fitted(f"{FORMULA} {after}", cars).restrict("wt = drat")
    by_hand = fitted(f"mpg ~ I(wt + drat) + qsec {after}", cars)
    criteria = mc.compare(fit, by_hand, cv=5, test=cars[:9]).criteria.drop(columns="max_vif")
    assert_allclose(criteria.loc["restricted"], criteria.loc["ols"])
    assert_allclose(fit.bootstrap(30).draws["wt"], by_hand.bootstrap(30).draws["I(wt + drat)"])


def test_a_selection_before_it_is_redone(hald):
    fit = fitted("y ~ .", hald).select("bic").results.restrict("x1 = 2 * x2")
    draws = fit.bootstrap(30).draws
    assert_allclose(draws["x1"], 2 * draws["x2"])
    assert mc.compare(fit, cv=4).criteria["cv_rmse"].notna().all()


@pytest.mark.filterwarnings("ignore:Exact dependence")
def test_a_restriction_settles_an_exact_dependence(cars):
    data = cars.join(pd.get_dummies(cars.cyl, prefix="c", dtype=float))
    full, coded = fitted("mpg ~ c_4 + c_6 + c_8 + wt", data), fitted("mpg ~ C(cyl, Sum) + wt", data)
    fit = full.restrict("c_4 + c_6 + c_8 = 0")
    assert_allclose(fit.to_frame().drop("c_8").iloc[:, :-1], coded.to_frame().iloc[:, :-1])
    assert (fit.aliased, fit.restriction_test.df_num) == ([], 0)
    assert "cannot test" in str(fit)
    assert fit.bootstrap(20).draws.notna().all(axis=None)
    both = full.restrict("c_4 = 1, c_6 = 3, wt = -2")
    assert both.restriction_test.df_num == 2
    assert_allclose(both.restriction_test.fvalue, (both.ssr - full.ssr) / 2 / full.scale)


@pytest.mark.filterwarnings("ignore:Exact dependence")
def test_a_dependence_that_remains_is_aliased(cars):
    full = fitted("mpg ~ wt + copy + hp", cars.assign(copy=cars.wt * 0.1 * 10))
    with pytest.warns(mc.McdiagWarning, match="leave an exact dependence"):
        fit = full.restrict("wt + copy = -3")
    assert_allclose(fit.ssr, fitted("I(mpg + 3 * wt) ~ hp", cars).ssr)
    assert (len(fit.aliased), fit.measures()["max_vif"]) == (1, np.inf)
    assert "not separately estimable" in " ".join(str(fit).split())
    assert fit.predict(cars.assign(copy=cars.wt)).notna().all()
    with pytest.warns(mc.McdiagWarning, match="NaN"):
        assert fit.predict(cars.assign(copy=0)).isna().all()


@pytest.mark.filterwarnings("ignore::mcdiag.McdiagWarning")
def test_only_a_dependence_that_remains_stops_a_prediction(cars):
    data = cars.assign(copy=cars.wt, later=cars.qsec + 3)
    fit = fitted("mpg ~ wt + copy + qsec + later", data).restrict("wt = copy")
    assert fit.predict(data.assign(copy=0)).notna().all()
    assert fit.predict(data.assign(later=0)).isna().all()
    assert np.isinf(fit.to_frame()["vif"]).tolist() == [False, False, False, True, True]


def test_fixing_a_slope_leaves_the_vifs_of_the_model_without_it(hald):
    vif = fitted("y ~ .", hald).restrict("x4 = 1").vif()
    assert_allclose(vif, [*fitted("y ~ x1 + x2 + x3", hald).vif(), 0])


def test_units_and_repeats_change_nothing(cars):
    fit = fitted(FORMULA, cars).restrict("wt + drat = 1, drat = qsec")
    scaled = fitted(FORMULA, cars.assign(wt=cars.wt * 1e15))
    again = scaled.restrict("1e15 * wt + drat = 1, drat = qsec, 1e15 * wt + qsec = 1")
    assert_allclose(again.tvalues, fit.tvalues)
    assert_allclose(again.restriction_test, fit.restriction_test)


def test_the_rows_are_not_needed(hald):
    expected = fitted("y ~ .", hald).restrict("x2 = x4")
    for data in ([hald[:6], hald[6:]], mc.from_correlation(hald.corr(), 13, hald.mean(), hald.std())):
        assert_allclose(fitted("y ~ .", data).restrict("x2 = x4").to_frame(), expected.to_frame(), rtol=1e-6)
    with pytest.raises(mc.DataError, match="means"):
        fitted("y ~ .", mc.from_correlation(hald.corr(), 13)).restrict("Intercept = 1")
    robust = fitted("y ~ .", hald, ("HC3", None)).restrict("x2 = x4")
    emptied = fitted("y ~ .", hald, ("HC3", None)).restrict("x2 = x4")
    emptied.remove_data()
    emptied = pickle.loads(pickle.dumps(emptied))
    assert str(emptied) == str(robust)
    assert_allclose(emptied.predict(hald), robust.fittedvalues)


def test_what_cannot_hold_is_refused(hald):
    fit = fitted("y ~ .", hald)
    with pytest.raises(mc.DataError, match="contradict"):
        fit.restrict("x1 = x2, x2 = x3, x1 = x3 + 1")
    for nothing in ("", None, [], np.zeros(5)):
        with pytest.raises(mc.McdiagError, match="needs an equation"):
            fit.restrict(nothing)
    with pytest.raises(mc.McdiagError, match="cannot be read"):
        fit.restrict("x1 = x9")
    for test in (fit.restrict("x1 = x2").t_test, fit.restrict("x1 = x2").f_test):
        with pytest.raises(mc.McdiagError, match="already say"):
            test("x1 = x2 + 1")
