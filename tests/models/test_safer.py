"""The safer intervals, against their slow definitions. Their coverage is in test_claims.py."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mcdiag as mc

FITS = [
    'mc.ols("y ~ a + b", d, sampling_weights="w").fit()',
    'mc.ols("y ~ a + b | u", d, sampling_weights="w").fit()',
    'mc.ols("y ~ a + b", d, sampling_weights="w").fit().restrict("a = b")',
    'mc.ols("y ~ a + b", d, cluster=["u", "t"]).fit()',
    'mc.ols("y ~ a + b", d, unit="u", time="t").fit("HAC", {"maxlags": 1})',
    'mc.ols("y ~ a + b", d).fit("HAC", {"maxlags": 2})',
    'mc.ols("y ~ lag(y) + a | u + t", d, unit="u", time="t").fit()',
]


@pytest.fixture
def d():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(48, 3)), columns=["y", "a", "b"]).cumsum()
    return table.assign(u=table.index // 8, t=table.index % 8, row=table.index, w=rng.lognormal(0, 1.5, 48))


def words(result):
    return " ".join(str(result).split())


@pytest.mark.parametrize("call", FITS)
def test_the_summary_prints_them_and_keeps_them_without_rows(call, d):
    fit, untouched = eval(call), eval(call)
    limits, table = fit.safer_int(), fit.summary().tables[2]
    assert "Safer intervals" in str(fit)
    assert_allclose(table.iloc[:, -2:], limits.loc[table.index])
    assert_allclose(limits.drop(table.index), fit.conf_int().drop(table.index))
    assert ((table["P>|t|"] < 0.05) == (limits.prod(axis=1)[table.index] > 0)).all()
    untouched.remove_data()
    assert_allclose(pickle.loads(pickle.dumps(untouched)).safer_int(0.2), fit.safer_int(0.2))


@pytest.mark.parametrize("call", FITS[:-1])
def test_a_safer_fit_has_the_same_estimates_and_needs_nothing_safer(call, d):
    fit = eval(call)
    safer = fit.safer()
    assert_allclose(safer.params, fit.params)
    assert safer.safer() is safer and "Safer intervals" not in str(safer)


def test_each_is_cr2_over_what_is_independent(d):
    def limits(cluster, **rows):
        return mc.ols("y ~ a + b", d.assign(block=d.row * 5 // 48), cluster=cluster, **rows).fit().conf_int()

    assert_allclose(eval(FITS[0]).safer().conf_int(), limits("row", weights="w"))
    assert_allclose(eval(FITS[4]).safer().conf_int(), limits("u"))
    assert_allclose(eval(FITS[5]).safer().conf_int(), limits("block"))
    assert_allclose(eval(FITS[5]).safer().update(". ~ .").conf_int(), limits("block"))
    assert_allclose(mc.ols("y ~ a + b", d, cluster="u").fit("CR1").safer().conf_int(), limits("u"))
    two_way = eval(FITS[3]).safer().conf_int()
    assert all((two_way[1] >= limits(cluster)[1] - 1e-12).all() for cluster in "ut")


def test_a_glm_with_an_estimated_scale_gets_t(d):
    few = d.head(8)
    assert_allclose(mc.glm("y ~ a + b", few).fit().safer_int(), mc.ols("y ~ a + b", few).fit().conf_int())


def test_exact_tests_and_large_tables_get_no_second_table(d):
    tall = pd.DataFrame(np.random.default_rng(1).normal(size=(3000, 3)), columns=["y", "a", "b"])
    for fit in (mc.ols("y ~ a + b", d).fit(), mc.ols("y ~ a + b", tall).fit("HC1")):
        assert "Safer" not in str(fit) and "safer PR(>F)" not in fit.anova()


def test_joint_tests_have_safer_versions(d):
    fit = eval(FITS[0])
    assert_allclose(fit.anova(2)["safer PR(>F)"], fit.safer().anova(2)["PR(>F)"])
    assert f"p = {fit.safer().f_pvalue:.2g}." in words(fit)
    assert f"p = {fit.safer().restrict('a = b').restriction_test.pvalue:.2g})" in words(fit.restrict("a = b"))


def test_the_bias_is_measured_by_halving_each_unit(d):
    d = d.assign(before=d.groupby("u").y.shift(), half=2 * d.u + (d.t > 4))
    whole, halved = (mc.ols(f"y ~ before + a | {effect}", d).fit() for effect in ("u", "half"))
    stretch = 2 * (whole.params["before"] - halved.params["before"])
    expected = whole.conf_int().loc["before"] + np.array([min(stretch, 0), max(stretch, 0)])
    for formula in ("y ~ lag(y) + a | u", "y ~ lag(y) + a + C(u)"):
        fit = mc.ols(formula, d.sample(frac=1, random_state=0), unit="u", time="t").fit()
        assert_allclose(fit.safer_int().loc["lag(y)"], expected)


def test_units_too_short_to_halve_get_no_interval(d):
    fit = mc.ols("y ~ lag(y) | u", d[d.t < 3], unit="u", time="t").fit()
    assert fit.safer_int().isna().all(axis=None) and "no safer interval for lag(y)" in words(fit)


def test_summaries_state_the_assumptions_that_such_rows_break(d):
    assert "Nickell" in words(eval(FITS[-1]))
    assert "returns to its mean" in words(mc.ols("y ~ lag(y)", d, time="row").fit())
    assert "cluster='u'" in words(mc.ols("y ~ lag(a) | u", d, unit="u", time="t").fit())
    assert 'cov_type="HAC"' in words(mc.ols("y ~ a", d, time="row").fit())
    assert "assume" not in words(mc.ols("y ~ a", d).fit())


def test_a_summary_says_when_counts_vary_more_than_their_family_allows(d):
    rng = np.random.default_rng(2)
    d = d.assign(even=rng.poisson(5, 48), wild=rng.poisson(5 * d.w), hit=d.y > d.y.median())
    fit = mc.glm("wild ~ a", d, "poisson").fit()
    assert f"varies {fit.pearson_chi2 / fit.df_resid:.2g} times as much" in words(fit)
    assert "varies" not in words(mc.glm("even ~ a", d, "poisson").fit()) + words(mc.glm("hit ~ a", d, "binomial").fit())


def test_a_papers_stars_follow_the_safer_tests(cars):
    fit = mc.ols("mpg ~ wt + hp", cars, cluster=["carb", "cyl"]).fit()
    table, _, notes = words(fit.summary(style="paper")).partition("Standard errors are in brackets")
    assert (fit.pvalues < 0.05).all() and "*" not in table and "small-sample tests" in notes
    assert "small-sample" not in words(fit.safer().summary(style="paper"))


def test_a_selection_points_only_to_the_full_models_safer_intervals(d):
    fit = eval(FITS[0])
    chosen = fit.select("vif", threshold=1.0001).results.select("aic").results
    frame = chosen.to_frame()
    assert_allclose(frame[["full_lower", "full_upper"]], fit.safer_int().loc[frame.index])
    assert "Safer intervals" not in str(chosen)


def test_a_glm_prints_them_and_its_ridge_has_them_in_a_bootstrap(d):
    fit = mc.glm("hit ~ a + b", d.assign(hit=d.row % 3 == 0), "binomial", sampling_weights="w").fit()
    assert "Safer intervals" in str(fit)
    assert_allclose(fit.ridge(0.1).bootstrap(5).to_frame()[["safe_lower", "safe_upper"]], fit.safer().safer_int())


def test_a_logits_bias_is_near_what_firths_penalty_removes():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(600, 40))).add_prefix("x")
    fit = mc.glm("y ~ .", table.assign(y=rng.logistic(size=600) < 2 * table.x0), "binomial").fit()
    shrunken = (fit.safer_int() / fit.conf_int()).loc["x0"]
    assert_allclose(shrunken, [(fit.firth().params / fit.params)["x0"], 1], rtol=0.02)
    assert fit.firth().underlying.safer_tests is None and "few rows or events" in words(fit)
    printed = str(fit)
    fit = fit.update(". ~ .")
    fit.remove_data()
    assert "Safer intervals" in printed and "Safer intervals" in str(fit)
