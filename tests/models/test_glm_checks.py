"""A GLM's stability, analysis of deviance, extrapolation and plots, against refits and statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats

import mcdiag as mc
from mcdiag.results.plots.residuals import plot_residuals
from tests.remedies.test_glm_subsets import MODELS, make, table

pytestmark = pytest.mark.filterwarnings("ignore::mcdiag.McdiagWarning")


def points(ax):
    return np.asarray(ax.collections[-1].get_offsets())


def less_one(data, row, model):
    if model != "rates":
        return data.drop(row)
    return data.assign(copies=data.copies - (data.index == row)).query("copies > 0")


@pytest.mark.parametrize("model", MODELS)
def test_stability_is_that_of_refits(model):
    data = table(96 if model == "effects" else 48)
    fit = make(model, data)
    stability = fit.stability()
    assert stability.rows["refitted"].all()
    for row in (*stability.rows.index[:2], stability.rows["max_change"].idxmax()):
        other = make(model, less_one(data, row, model))
        moves, flips = ((other.params - fit.params).abs() / fit.bse)[-4:], (other.params * fit.params < 0)[-4:]
        expected = [moves.max(), flips.sum(), other.measures()["max_vif"]]
        assert_allclose(stability.rows.loc[row].iloc[:3].astype(float), expected, rtol=1e-6)
    assert_allclose(stability.terms.loc["g"].dropna(), make(model, data, "a + b").params)
    text = str(stability)
    stability.remove_data()
    assert str(stability) == text


def test_in_a_large_table_every_printed_row_is_refitted():
    stability = make("logit", table(700)).stability()
    rows = stability.rows
    shown = stability.summary().tables[1].index.astype(int)
    assert len(shown) == 15 and rows["refitted"][shown].all() and rows["refitted"].sum() < 100
    assert "only an estimate" in " ".join(str(stability).split())


def test_a_row_that_alone_prevents_separation_is_named():
    data = pd.DataFrame({"x": np.arange(10.0), "y": [0, 0, 0, 0, 0, 1, 1, 1, 0, 1]})
    fit = mc.glm("y ~ x", data, "binomial").fit()
    stability = fit.stability()
    assert np.flatnonzero(np.isinf(stability.rows["max_change"])).tolist() == [8]
    assert "Without row 8, the predictors separate" in str(stability) and stability.plot()
    assert np.isfinite(fit.firth().stability().rows["max_change"]).all()
    with pytest.raises(mc.DataError, match="under separation"):
        mc.glm("y ~ x", data.drop(8), "binomial").fit().stability()


@pytest.mark.parametrize("model", ["logit", "rates", "gaussian", "effects", "quasi"])
def test_the_analysis_of_deviance_compares_nested_fits(model):
    data = table()
    fit = make(model, data, "g + a * b")
    pairs = {1: ("g", "g + a"), 2: ("g + b", "g + a + b"), 3: ("g + b + a:b", "g + a * b")}
    for typ, (smaller, larger) in pairs.items():
        fall = make(model, data, smaller).deviance - make(model, data, larger).deviance
        null = stats.f(1, fit.df_resid) if model in ("gaussian", "quasi") else stats.chi2(1)
        assert_allclose(fit.anova(typ).loc["a"], [1, fall, fall / fit.scale, null.sf(fall / fit.scale)], rtol=1e-6)


def test_the_analysis_of_deviance_is_that_of_r_and_car():
    fit = mc.glm("am ~ wt + hp", mc.datasets.load("mtcars"), "binomial").fit()
    assert_allclose(fit.anova()["deviance"], [24.0536, 9.1170, 10.0591], atol=1e-4)
    assert_allclose(fit.anova("II")["chi2"][:2], [31.1685, 9.1170], atol=1e-3)


def test_with_clusters_the_tests_are_walds():
    fit = make("counts", table())
    assert_allclose(fit.anova(2).iloc[:-1, 3], fit.wald_test_terms()["pvalue"])
    assert_allclose(fit.anova().iloc[1, 3], make("counts", table(), "g + a").pvalues["a"], rtol=1e-6)


def test_anova_with_no_intercept_and_an_aliased_term():
    frame = mc.glm("won ~ 0 + a + I(2 * a) + b", table(), "binomial").fit().anova()
    assert frame["df"].tolist() == [1, 0, 1, 78]
    assert_allclose(frame["deviance"].sum(), 160 * np.log(2))


@pytest.mark.parametrize("start", ["events ~ offset(log(w))", "cbind(hits, 9 - hits) ~ 1"])
def test_extrapolation_is_that_of_the_predictors(start):
    data, new = table(), table(30, seed=1).eval("a = 2 * a").eval("w = 9 * w")
    fit = mc.glm(f"{start} + a + b", data, "poisson" if "events" in start else "binomial").fit()
    expected = mc.ols("cost ~ a + b", data).fit().extrapolation(new)
    pd.testing.assert_frame_equal(fit.extrapolation(new), expected)
    pd.testing.assert_frame_equal(fit.extrapolation(new[["a", "b"]]), expected)


def test_the_residuals_are_statsmodels():
    data, family = table(), sm.families.Gamma(sm.families.links.Log())
    theirs = sm.GLM.from_formula("cost ~ a + b", data, family=family).fit(method="newton", tol=1e-13)
    influence, fit = theirs.get_influence(observed=False), mc.glm("cost ~ a + b", data, family).fit()
    expected = np.column_stack([np.log(theirs.fittedvalues), theirs.resid_pearson])
    assert_allclose(points(fit.plot_residuals("fitted")), expected, atol=1e-5)
    root = np.sqrt(theirs.scale * (1 - influence.hat_matrix_diag))
    expected = np.column_stack([influence.hat_matrix_diag, theirs.resid_pearson / root])
    assert_allclose(points(fit.plot_residuals("leverage")), expected, atol=1e-5)
    assert_allclose(points(fit.plot_residuals("normal"))[:, 1], theirs.resid_deviance / root, atol=1e-5)


@pytest.mark.parametrize("model", ["logit", "counts", "rates"])
def test_quantile_residuals_are_normal_under_the_true_model(model):
    fit = make(model, table(900, seed=3).assign(copies=1), "a * b + c")
    assert stats.kstest(points(fit.plot_residuals("normal"))[:, 1], "norm").pvalue > 0.01


def test_binned_residuals_show_a_missing_curve():
    data = table(2000)
    data["won"] = np.random.default_rng(1).binomial(1, 1 / (1 + np.exp(1 - data.a - data.a**2 / 2)))
    outside = []
    for terms in ("a", "a + I(a**2)"):
        ax = make("logit", data, terms).plot_residuals("fitted")
        outside.append((np.abs(points(ax)[:, 1]) > 2 / np.sqrt(50)).mean())
    assert outside[0] > 0.3 and outside[1] <= 0.1


def test_shrunken_and_restricted_fits_have_three_panels():
    for fit in (mc.ols("cost ~ a + b", table()).fit(), make("rates", table())):
        for other in (fit.ridge(0.1), fit.pcr(1)):
            assert len(plot_residuals(other.underlying, None, None).axes) == 3
    fit = mc.ols("cost ~ a + b", table()).fit()
    for other in (fit.restrict("a = b"), fit.lasso(0.1)):
        assert_allclose(points(plot_residuals(other.underlying, "fitted", None))[:, 1], other.resid)
        with pytest.raises(mc.McdiagError, match="Cook's distance"):
            plot_residuals(other.underlying, "leverage", None)


def test_the_planes_without_a_row_are_refits():
    data = table(20)
    ax = make("logit", data, "a + b").plot_plane("a", "b")
    outlines = [np.array(line.get_data_3d())[:, :4] for line in ax.lines]
    corners = pd.DataFrame(outlines[0][:2].T, columns=["a", "b"])
    expected = [make("logit", data.drop(row), "a + b").predict(corners, which="linear") for row in data.index]
    assert_allclose(np.sort([outline[2] for outline in outlines], axis=0), np.sort(expected, axis=0), atol=1e-6)
    assert ax.get_zlabel() == "log-odds of won"
