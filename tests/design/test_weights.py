"""Each kind of weight means one thing, in every call."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import mcdiag as mc
from tests.made_up import mixed, sentences

FORMULA = "y ~ a + b + c + g"


@pytest.fixture
def data():
    table = mixed()
    hit = np.random.default_rng(1).random(60) < 1 / (1 + np.exp(-table.a))
    return table.assign(
        firm=np.minimum(np.arange(60) // 5, 10) + (np.arange(60) == 59), hit=hit + 0, size=np.exp(table.y / 4)
    )


@pytest.fixture
def repeated(data):
    return data.loc[data.index.repeat(data.k)]


def numbers(fit):
    return [*fit.to_frame().to_numpy().ravel(), fit.nobs, fit.df_resid, fit.llf, fit.aic, fit.bic]


class TestFrequencyWeights:
    @pytest.mark.parametrize("kind", [None, "HC1", "HC2", "HC3"])
    @pytest.mark.parametrize("effects", ["", " | firm"])
    def test_give_the_fit_of_the_repeated_rows(self, data, repeated, kind, effects):
        data, repeated = (table[table.index != 59] if kind else table for table in (data, repeated))
        ours = mc.ols(FORMULA + effects, data, freq_weights="k").fit(kind)
        theirs = mc.ols(FORMULA + effects, repeated).fit(kind)
        assert_allclose([*numbers(ours), ours.fvalue, ours.press], [*numbers(theirs), theirs.fvalue, theirs.press])

    @pytest.mark.parametrize(
        ("formula", "family"),
        [
            ("hit ~ a + g", "binomial"),
            ("cbind(k, firm) ~ a", "binomial"),
            ("firm ~ a + g", "poisson"),
            ("y ~ a", "gaussian"),
            ("size ~ a", sm.families.Gamma(sm.families.links.Log())),
        ],
    )
    @pytest.mark.parametrize("rows", [{}, {"cluster": "firm"}])
    def test_and_of_a_glm(self, data, repeated, formula, family, rows):
        ours = mc.glm(formula, data, family, freq_weights="k", **rows).fit()
        theirs = mc.glm(formula, repeated, family, **rows).fit()
        for value in (numbers, lambda f: [f.null_deviance, f.llnull, f.scale]):
            assert_allclose(value(ours), value(theirs), rtol=1e-5)
        assert_allclose(ours.ridge("loo").bse, theirs.ridge("loo").bse, rtol=1e-3)  # k is searched for only so closely

    @pytest.mark.parametrize(
        "value",
        [
            lambda fit: fit.ridge("loo").to_frame(),
            lambda fit: fit.ridge("hkb").to_frame(),
            lambda fit: fit.pcr(cv="loo").cv_table,
            lambda fit: fit.select("bic", "both").steps.iloc[:, 2:],
            lambda fit: fit.select("p").steps.iloc[:, 2:],
            lambda fit: fit.update(". ~ . + I(a^2)").to_frame(),
            lambda fit: fit.restrict("a = c").to_frame(),
            lambda fit: fit.anova(2),
            lambda fit: fit.vif().overall.pvalue,
            lambda fit: mc.compare(fit, fit.ridge(0.1), fit.select("bic"), cv="loo").criteria,
            lambda fit: fit.bootstrap(20).draws,
            lambda fit: fit.select("bic").results.bootstrap(10).draws,
            lambda fit: fit.stability().rows.groupby(level=0).first(),
            lambda fit: fit.get_influence().summary_frame().groupby(level=0).first(),
            lambda fit: fit.get_prediction(mixed(5, 1)).summary_frame(),
            lambda fit: fit.plot_residuals("normal").collections[0].get_offsets(),
        ],
    )
    def test_and_all_that_follows_from_it(self, data, repeated, value):
        ours, theirs = mc.ols(FORMULA, data, freq_weights="k").fit(), mc.ols(FORMULA, repeated).fit()
        assert_allclose(value(ours), value(theirs), rtol=1e-6, atol=1e-10)

    def test_with_clusters(self, data, repeated):
        ours, theirs = (
            mc.ols(FORMULA, t, cluster="firm", freq_weights=w).fit() for t, w in ((data, "k"), (repeated, None))
        )
        assert_allclose(ours.ridge("cv").to_frame(), theirs.ridge("cv").to_frame(), rtol=1e-6)
        assert_allclose(*(fit.select("bic").results.bootstrap(10).draws for fit in (ours, theirs)), atol=1e-10)

    def test_in_chunks(self, data, repeated):
        ours = mc.ols(FORMULA, [data[:25], data[25:]], freq_weights="k").fit()
        assert_allclose(numbers(ours), numbers(mc.ols(FORMULA, repeated).fit()))

    def test_folds_of_a_table_of_counts_see_overfitting(self):
        """Each cell has a true share of one half, so the cells' dummies only fit noise."""
        hits, wins = np.random.default_rng(0).binomial(100, 0.5, 40), 0
        table = pd.DataFrame({"cell": np.tile(range(40), 2), "y": np.repeat([1, 0], 40), "n": [*hits, *(100 - hits)]})
        fit = mc.ols("y ~ C(cell)", table, freq_weights="n").fit()
        for seed in range(5):
            wins += mc.compare(fit, fit.update(". ~ 1"), cv=10, seed=seed).criteria.cv_rmse.argmin()
        assert wins == 5


class TestSamplingWeights:
    @pytest.mark.parametrize(("response", "family"), [("Balance", "gaussian"), ("Balance > 500", "binomial")])
    def test_against_r_survey(self, response, family):
        expected = json.loads((Path(__file__).parent.parent / "reference/rows.json").read_text())["survey"][family]
        fit = mc.glm(f"{response} ~ Income + Age", mc.datasets.load("credit"), family, sampling_weights="Rating").fit()
        assert_allclose(fit.to_frame()[["estimate", "se", "p"]], expected, rtol=1e-5)

    def test_give_a_sandwich(self, data):
        theirs = smf.wls(FORMULA, data, weights=data.w).fit(cov_type="HC0")
        ours = mc.ols(FORMULA, data, sampling_weights="w").fit()
        assert_allclose(ours.bse, theirs.bse * np.sqrt(60 / 59))
        assert "w, as sampling weights" in sentences(ours)

    @pytest.mark.parametrize(
        "value",
        [
            numbers,
            lambda fit: fit.select("aic").steps.iloc[:, 2:],
            lambda fit: fit.select("p").steps.iloc[:, 2:],
            lambda fit: fit.ridge().to_frame(),
            lambda fit: mc.compare(fit, fit.pcr(2), cv=5).criteria,
        ],
    )
    @pytest.mark.parametrize(
        "model",
        [
            lambda data: mc.ols(FORMULA + " | firm", data, sampling_weights="w"),
            lambda data: mc.glm("hit ~ a + b + c", data, "binomial", sampling_weights="w"),
        ],
    )
    def test_have_no_scale(self, data, model, value):
        assert_allclose(value(model(data).fit()), value(model(data.assign(w=1e4 * data.w)).fit()), rtol=1e-5)

    def test_are_scaled_on_the_rows_that_effects_leave(self, data):
        fits = (mc.ols(FORMULA + " | firm", data, **{kind: "w"}).fit() for kind in ("sampling_weights", "weights"))
        assert_allclose(*(fit.params for fit in fits))


def test_the_weights_of_a_share_are_its_trials(data):
    data = data.assign(n=data.k + data.firm)
    share = mc.glm("k/n ~ a + b", data, "binomial", weights="n").fit()
    counts = mc.glm("cbind(k, n - k) ~ a + b", data, "binomial").fit()
    for value in (numbers, lambda f: f.update(". ~ a").aic, lambda f: f.resid_pearson, lambda f: f.llnull):
        assert_allclose(value(share), value(counts))


def test_var_weights_are_statsmodels(data):
    theirs = smf.glm("hit ~ a", data, family=sm.families.Binomial(), var_weights=data.w).fit()
    ours = mc.glm("hit ~ a", data, "binomial", var_weights="w").fit()
    assert_allclose([*ours.bse, ours.llf], [*theirs.bse, theirs.llf], rtol=1e-6)


@pytest.mark.parametrize("remedy", [lambda f: f, lambda f: f.ridge(0.1), lambda f: f.restrict("a = c")])
def test_new_rows_bring_their_weights(data, remedy):
    fit = remedy(mc.ols(FORMULA, data.assign(w=1e4 * data.w), weights="w").fit())
    assert_allclose(
        fit.get_prediction(data.assign(w=1e4 * data.w)).summary_frame(), fit.get_prediction().summary_frame()
    )
    with pytest.warns(mc.McdiagWarning, match="no 'w'"):
        unweighted = fit.get_prediction(data.drop(columns="w"))
    assert np.isnan(unweighted.se_obs).all() and np.isfinite(unweighted.se_mean).all()


def test_errors_side_by_side_share_a_scale(data):
    small, large = (mc.ols(FORMULA, data.assign(w=size * data.w), weights="w").fit() for size in (1, 1e4))
    criteria = mc.compare(large, cv=5, test=data).criteria
    assert_allclose(criteria, mc.compare(small, cv=5, test=data).criteria)
    assert_allclose(criteria.rmse, criteria.test_rmse * np.sqrt(60 / large.df_resid))


@pytest.mark.parametrize(
    ("call", "hint"),
    [
        (lambda t: mc.glm("hit ~ a", t, "binomial", weights="k"), "freq_weights if.*sampling_weights.*var_weights"),
        (lambda t: mc.glm("cbind(hit, 1 - hit) ~ a", t, "binomial", weights="k"), "0 and 1"),
        (lambda t: mc.glm("k/5 ~ a", t, "binomial", weights="w"), "not whole numbers of trials"),
        (lambda t: mc.glm("firm ~ a", t, "poisson", weights="w"), "on counts"),
        (lambda t: mc.ols(FORMULA, t, freq_weights="w"), "whole numbers"),
        (lambda t: mc.ridge(FORMULA, t, freq_weights="k", weights="w"), "one kind of weight"),
        (lambda t: mc.ols(FORMULA, t, sampling_weights="w").fit("nonrobust"), "var_weights"),
        (lambda t: mc.ols(FORMULA, t, freq_weights="k").fit("HAC", {"maxlags": 1}), "no order in time"),
        (lambda t: mc.ols(FORMULA, [t, t], sampling_weights="w"), "individual rows"),
        (lambda t: mc.glm("hit ~ a", t, "binomial", sampling_weights="w").fit().llr_pvalue, "wald_test"),
        (lambda t: mc.ols(FORMULA, t.assign(k=10**8), freq_weights="k").fit().bootstrap(), "past the limit"),
    ],
)
def test_refusals(data, call, hint):
    with pytest.raises(mc.McdiagError, match=hint):
        call(data)
