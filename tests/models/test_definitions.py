"""Tests, choices and measures of fit, against their slow definitions in NumPy, SciPy and statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats

import mcdiag as mc
from tests.made_up import mixed, noise


@pytest.mark.parametrize("rivals", [["y ~ a"], ["y ~ a", "y ~ c"]])
def test_a_lead_on_test_rows_is_judged_by_a_two_sided_paired_test(rivals):
    table = noise("abcy", 400).eval("y = y + a + 0.5 * b")
    fits = {formula: mc.ols(formula, table[:100]).fit() for formula in ["y ~ a + b", *rivals]}
    level = 0.05 / (len(fits) * (len(fits) - 1) / 2)
    pvalues = []
    for seed in range(40):
        test = table[100:].sample(50, random_state=seed)
        losses = pd.DataFrame({name: (test.y - fit.predict(test)) ** 2 for name, fit in fits.items()})
        best = losses.mean().idxmin()
        paired = {name: stats.ttest_rel(losses[name], losses[best]).pvalue for name in fits if name != best}
        comparison = mc.compare(*fits.values(), names=list(fits), test=test)
        assert (comparison.best, comparison.tied) == (best, [name for name, p in paired.items() if p > level])
        pvalues += paired.values()
    just_below, just_above = np.histogram(pvalues, [level / 2, level, 2 * level])[0]
    assert just_below and just_above, "these samples could not tell the level from its half or its double"


@pytest.mark.parametrize(("method", "parameter"), [("ridge", "k"), ("pcr", "n_components")])
def test_a_glm_takes_the_simplest_fit_within_one_standard_error(method, parameter):
    table = noise("abcdef", 100)
    table["y"] = np.random.default_rng(0).poisson(np.exp(0.5 + table @ np.linspace(0.4, 0.1, 6)))
    folds = np.arange(100) % 5

    def shrunken(rows, *value, **options):
        return getattr(mc.glm("y ~ .", rows, family="poisson"), method)(*value, **options)

    def mean_deviance(value, held_out):
        means = shrunken(table[~held_out], value).predict(table[held_out])
        return sm.families.Poisson().deviance(table.y[held_out], means) / held_out.sum()

    fit = shrunken(table, cv=folds, one_se=True)
    curve = fit.cv_table.sort_index(ascending=method == "pcr")  # simplest first
    curve = curve[np.isfinite(curve.index)]
    losses = pd.DataFrame({value: [mean_deviance(value, folds == fold) for fold in range(5)] for value in curve.index})
    mean, se = losses.mean(), losses.sem()
    assert_allclose(curve[["cv_deviance", "cv_se"]], np.column_stack([mean, se]), rtol=1e-5)
    best = mean.idxmin()
    simplest = (mean <= mean[best] + se[best]).idxmax()
    assert getattr(fit, parameter) == simplest != best
    assert getattr(shrunken(table, cv=folds), parameter) == best


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize(
    ("formula", "restrictions", "substituted"),
    [
        ("y ~ a + b + c", "a + b = 0", "y ~ I(a - b) + c"),
        ("y ~ a + b + c", "a + b = 0, c = a", "y ~ I(a - b + c)"),
        ("y ~ 0 + a + b + c", "a + b = 0", "y ~ 0 + I(a - b) + c"),
        ("y ~ a + b + c | g", "a + b = 0", "y ~ I(a - b) + c + g"),
    ],
)
def test_a_restricted_fit_has_the_adjusted_rsquared_of_the_substituted_one(formula, restrictions, substituted, weights):
    table = mixed(30)
    fit = mc.ols(formula, table, weights=weights).fit().restrict(restrictions)
    expected = smf.wls(substituted, table, weights=table[weights] if weights else 1.0).fit()
    for name in ("rsquared", "rsquared_adj", "df_resid"):
        assert_allclose(getattr(fit, name), getattr(expected, name), rtol=1e-9, err_msg=name)


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize(("penalty", "l1_ratio"), [(0.2, 0.7), (0.5, 0.4)])
def test_the_elastic_nets_edf_is_the_trace_of_a_ridge_fit_to_the_kept_columns(penalty, l1_ratio, weights):
    table = mixed()
    fit = mc.lasso("y ~ a + b + c + k", table, weights=weights).fit(penalty, l1_ratio=l1_ratio)
    assert len(fit.kept) > 1 and fit.dropped
    covariance = np.cov(table[[*fit.kept, "y"]].T, aweights=table[weights] if weights else None, ddof=0)
    deviations = np.sqrt(np.diag(covariance))
    correlations = (covariance / np.outer(deviations, deviations))[:-1, :-1]
    k = penalty * (1 - l1_ratio) / deviations[-1]
    edf = np.trace(np.linalg.solve(correlations + k * np.eye(len(fit.kept)), correlations))
    assert_allclose([fit.edf, fit.df_resid], [edf, len(table) - 1 - edf], rtol=1e-9)
    assert_allclose(fit.trace([penalty]).criteria["edf"], edf, rtol=1e-9)


@pytest.mark.parametrize("direction", ["backward", "forward"])
@pytest.mark.parametrize("family", [sm.families.Gaussian(), sm.families.Gamma(sm.families.links.Log())])
def test_a_glms_selection_by_p_divides_by_the_dispersion_of_the_larger_model(family, direction):
    table = mixed().eval("y = exp(y / 3 + 2)")
    terms = ["a", "c", "g", "h", "k"]
    selection = mc.glm("y ~ " + " + ".join(terms), table, family).fit().select("p", direction=direction)
    active = set(terms) if direction == "backward" else set()
    steps = selection.to_frame().query("action != 'start'")
    assert len(steps) > 1
    for term, pvalue in zip(steps["term"], steps["p"], strict=True):
        smaller, larger = (
            smf.glm(" + ".join(["y ~ 1", *sorted(each)]), table, family=family).fit(tol=1e-12)
            for each in (active - {term}, active | {term})
        )
        statistic = (smaller.deviance - larger.deviance) / larger.scale
        assert_allclose(pvalue, stats.chi2.sf(statistic, smaller.df_resid - larger.df_resid), rtol=1e-5)
        active ^= {term}
    assert set(selection.kept) == active


@pytest.mark.parametrize("family", ["binomial", "poisson", "gaussian"])
def test_a_glms_bootstrap_is_plotted_per_standard_deviation_of_each_predictor(family):
    table = mixed(120).eval("a = 30 * a")
    table["y"] = (table.y > table.y.median()).astype(int) if family == "binomial" else np.round(np.exp(table.y / 3 + 2))
    fit = mc.glm("y ~ a + c + k", table, family).fit()
    again = fit.bootstrap(20)
    ax = again.plot()
    names = [label.get_text() for label in ax.get_yticklabels()]
    deviations = table[names].std()
    (estimates,) = (line.get_xdata() for line in ax.lines if line.get_label() == "estimate")
    assert_allclose(estimates, fit.params[names] * deviations, rtol=1e-9)
    bars = sorted((row, low, high) for lines in ax.collections for (low, row), (high, _) in lines.get_segments())
    draws = again.draws[names] * deviations
    expected = [
        (row, *draws[name].quantile([tail, 1 - tail])) for row, name in enumerate(names) for tail in (0.025, 0.25)
    ]
    assert_allclose(bars, expected, rtol=1e-9)


def test_the_response_residuals_of_a_pair_of_counts_are_statsmodels():
    table = noise("ab", 30).assign(yes=np.arange(30) % 5, no=np.arange(30) % 3 + 1)
    fit = mc.glm("cbind(yes, no) ~ a + b", table, "binomial").fit()
    theirs = smf.glm("yes + no ~ a + b", table, family=sm.families.Binomial()).fit()
    assert_allclose(fit.resid_response, theirs.resid_response, atol=1e-7)


@pytest.mark.parametrize("method", ["pcr", "pls"])
def test_no_more_components_are_tried_than_every_training_set_has(method):
    """Of 12 rows, 3 folds leave 8, which have 7 components about their means."""
    fit = getattr(mc, method)("y ~ .", noise([*range(20), "y"], 12)).fit(cv=3)
    assert fit.cv_table.index.tolist() == list(range(8))


def test_the_plotted_intervals_are_the_standardised_95_percent_ones():
    table = mixed(40)
    fit = mc.ols("y ~ a + b", table).fit()
    (bars,) = fit.plot().containers[0].lines[2]
    drawn = sorted(segment[:, 0].tolist() for segment in bars.get_segments())
    expected = fit.conf_int().iloc[1:].mul(table[["a", "b"]].std() / table.y.std(), axis=0)
    assert_allclose(drawn, sorted(expected.to_numpy().tolist()))
