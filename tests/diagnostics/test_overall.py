"""VIFs as numbers, the overall measures and the correlation matrix."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal, assert_series_equal

import mcdiag as mc
from mcdiag.diagnostics.correlation import correlation_table
from tests.made_up import mixed, noise

FROM_R = json.loads((Path(__file__).parents[1] / "reference" / "overall.json").read_text())


def text(result):
    return " ".join(str(result).split())


def measures(overall):
    return [overall.mean_vif, overall.log_det, overall.chi2, overall.df, overall.pvalue]


@pytest.mark.parametrize(
    "use",
    [
        lambda v: v[["x3", "x1"]],
        lambda v: v[v > 100],
        lambda v: v[(v > 40) & (v < 260)],
        lambda v: v[[True, False, True, False]],
        lambda v: v[1:3],
        lambda v: 1 / v - v**2,
        lambda v: v == v.max(),
        lambda v: v.iloc[::-1] / v,
        lambda v: round(v, 1),
        lambda v: np.round(v, 1),
        np.sqrt,
        lambda v: np.ones(4) < v,
        lambda v: v.sort_values(ascending=False).head(2),
        lambda v: pd.Series([v["x1"], len(v), max(v), np.mean(v), np.max(v), v.median(), *sorted(v), *np.asarray(v)]),
        lambda v: pd.Series(dict(v)),
        lambda v: pd.Series(["x1" in v, "y" in v]),
    ],
)
def test_vifs_act_as_a_series(hald, use):
    values = np.diag(np.linalg.inv(hald.drop(columns="y").corr()))
    expected = pd.Series(values, ["x1", "x2", "x3", "x4"])
    assert_series_equal(use(mc.vif("y ~ .", hald)), use(expected), check_names=False)


def test_a_factor_gives_the_number_that_is_judged(prestige):
    vif = mc.vif("~ education + income + type", prestige)
    assert vif["type"] == vif[0] == vif.to_frame().loc["type", "adjusted_vif"]
    assert vif.max() == vif.largest
    with pytest.raises(mc.McdiagError, match="Did you mean 'income'"):
        vif["incom"]


def test_the_numbers_cannot_be_changed(hald):
    vif = mc.vif("y ~ .", hald)
    np.asarray(vif)[:] = 0
    series = vif.to_series()
    series[:] = 0
    assert pickle.loads(pickle.dumps(vif)).min() > 38


@pytest.mark.parametrize("case", FROM_R["overall"], ids=lambda case: case["table"])
def test_overall_against_r(case):
    overall = mc.vif(case["formula"], mc.datasets.load(case["table"]), by="column").overall
    for name in ("mean_vif", "det", "chi2", "pvalue"):
        assert_allclose(overall.to_frame()[name], case[name], rtol=1e-8)
    assert [name.replace("[T.", "").replace("]", "") for name in overall.klein] == case["klein"]


def test_the_coding_of_a_factor_does_not_count():
    table = mixed()
    found = [measures(mc.vif(f"y ~ {g} + a + b", table).overall) for g in ("g", "0 + g", "C(g, Sum)")]
    assert_allclose(found[1:], [found[0]] * 2)
    two = mc.vif("y ~ g + a", table)
    assert_allclose(two.overall.det, 1 / two["a"])


@pytest.mark.parametrize("formula", ["~ g + a + b", "~ 0 + a + b + c", "y ~ a + b + c | g"])
def test_the_test_is_calibrated(formula):
    tables = (noise("abcy", 24, seed).assign(g=list("pqrstu") * 4) for seed in range(250))
    found = [mc.vif(formula, table).overall for table in tables]
    df = found[0].df
    assert abs(np.mean([each.chi2 for each in found]) - df) < 3 * np.sqrt(2 * df / len(found))


def test_effects_are_taken_out_first():
    table = mixed()
    within = table[list("abcy")] - table.groupby("g")[list("abcy")].transform("mean")
    overall, plain = mc.vif("y ~ a + b + c | g", table).overall, mc.vif("y ~ .", within).overall
    assert_allclose([overall.det, overall.chi2], [plain.det, -(57 - 11 / 6) * plain.log_det])
    assert overall.klein == plain.klein == ["a", "b"]


def test_a_determinant_too_small_for_a_float():
    table = noise([f"x{j}" for j in range(150)], 400)
    table = table.add(100 * noise("z", 400, 1).z, axis=0)
    overall, log_det = mc.vif(table).overall, np.linalg.slogdet(table.corr())[1]
    assert overall.det == 0
    assert_allclose(overall.log_det, log_det)
    assert f"e{int(np.floor(log_det / np.log(10)))} " in text(overall)
    assert np.isnan(overall.pvalue)
    assert "would reject too often" in text(overall)


def test_exact_dependence(hald):
    overall = mc.vif("y ~ x1 + x2 + I(2 * x1)", hald).overall
    assert (overall.det, overall.chi2, overall.pvalue, len(overall.klein)) == (0, np.inf, 0, 2)


@pytest.mark.parametrize(
    ("make", "reason", "has_rule"),
    [
        (lambda t: mc.ols("y ~ a + b", t, weights="w").fit(), "equal weight", True),
        (lambda t: mc.glm("t ~ a + b", t, family="binomial").fit(), "equal weight", False),
        (lambda t: smf.poisson("k ~ a + b", t).fit(disp=0), "equal weight", False),
        (lambda t: mc.from_covariance(smf.ols("y ~ a + b", t).fit().cov_params()), "only the covariance", False),
        (lambda t: mc.ols("y ~ a", t).fit(), "two terms", True),
        (lambda t: mc.ols("y ~ 1", t).fit(), "two terms", True),
        (lambda t: noise("abcde", 4), "whatever the data", False),
    ],
)
def test_what_does_not_apply_says_why(make, reason, has_rule):
    overall = mc.vif(make(mixed())).overall
    assert np.isnan([overall.chi2, overall.pvalue]).all()
    assert reason in text(overall)
    assert (overall.klein is not None) == has_rule


def test_overall_refusals(hald):
    with pytest.raises(mc.McdiagError, match="before any shrinking"):
        _ = mc.ols("y ~ .", hald).fit().ridge(0.1).vif().overall
    with pytest.raises(mc.McdiagError, match="stand in for the intercept"):
        _ = mc.vif("y ~ 0 + x1 + I(100 - x1) + x2", hald).overall


def test_correlations_from_any_source(hald):
    expected = hald[["x1", "x2", "x3", "x4", "y"]].corr()
    for data in (hald, [hald[:6], hald[6:]], mc.from_correlation(expected, 13)):
        assert_frame_equal(correlation_table(mc.ols("y ~ .", data).fit().design), expected)
    assert_frame_equal(correlation_table(mc.ols("y ~ 0 + .", hald).fit().design), expected)


def test_correlations_with_weights_effects_and_a_glm():
    table, names = mixed(), ["a", "b", "y"]
    cov = np.cov(table[names].T, aweights=table.w)
    weighted = correlation_table(mc.ols("y ~ a + b", table, weights="w").fit().design)
    assert_allclose(weighted, cov / np.sqrt(np.outer(np.diag(cov), np.diag(cov))))
    within = table[names] - table.groupby("g")[names].transform("mean")
    assert_allclose(correlation_table(mc.ols("y ~ a + b | g", table).fit().design), within.corr())
    logit = mc.glm("h ~ a + b", table, family="binomial").fit()
    assert_allclose(correlation_table(logit.design), table[["a", "b"]].assign(h=table.h == "v").corr())
    constant = correlation_table(mc.ols("y ~ a + one", table.assign(one=1.0)).design)
    assert constant["one"].isna().all()
    assert constant.loc["a"].notna().sum() == 2


def test_a_fit_gives_its_correlations(cars):
    for fit in (mc.ols("am ~ wt + hp", cars).fit(), mc.glm("am ~ wt + hp", cars, family="binomial").fit()):
        fit.remove_data()
        assert_frame_equal(fit.corr(), cars[["wt", "hp", "am"]].corr())


def test_no_p_value_where_the_test_would_reject_a_tenth_of_the_time():
    pvalues = [mc.vif(noise(range(p), 50)).overall.pvalue for p in (15, 28)]
    assert np.isnan(pvalues).tolist() == [False, True]
