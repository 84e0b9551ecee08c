"""GLMs against R and statsmodels, and what they refuse."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy.stats import binom

import mcdiag as mc
from mcdiag.core.glm import scoring

links = sm.families.links
FAMILIES = {
    "probit": sm.families.Binomial(links.Probit()),
    "cloglog": sm.families.Binomial(links.CLogLog()),
    "gamma": sm.families.Gamma(),
    "log_gamma": sm.families.Gamma(links.Log()),
}
FROM_R = json.loads((Path(__file__).parent.parent / "reference" / "glm.json").read_text())
RIGHT = "x1 + x2 + x3 + g"


def made_up(rows=300, seed=0):
    generator = np.random.default_rng(seed)
    x1, noise, x3 = generator.standard_normal((3, rows))
    data = pd.DataFrame({"x1": x1, "x2": x1 + 0.2 * noise, "x3": x3, "g": generator.choice(list("abc"), rows)})
    eta, time = 0.3 + 0.6 * x1 - 0.5 * x3, generator.uniform(1, 3, rows)
    return data.assign(
        time=time,
        unit=np.arange(rows) % 20,
        hit=generator.binomial(1, 1 / (1 + np.exp(-eta))),
        yes=(yes := generator.binomial(5, 1 / (1 + np.exp(-eta)))),
        no=5 - yes + np.arange(rows) % 2,
        count=generator.poisson(time * np.exp(eta)),
        size=generator.gamma(5, np.exp(eta) / 5),
    )


@pytest.fixture
def data():
    return made_up()


@pytest.mark.parametrize("r", FROM_R, ids=lambda r: f"{r['family']} {r['formula']}")
def test_against_r(r):
    table = mc.datasets.load(r["table"])
    fit = mc.glm(r["formula"], table, FAMILIES.get(r["family"], r["family"]), var_weights=r["weights"]).fit()
    for name in ("params", "bse", "deviance", "null_deviance"):
        assert_allclose(getattr(fit, name), r[name], rtol=2e-6)
    assert_allclose(fit.vif().to_frame()["vif"], r["vif"], rtol=2e-6)
    assert_allclose(fit.predict(table[:5]), r["fitted"], rtol=2e-6)
    if "ridge" in r:
        assert_allclose(fit.ridge(0.05).params, r["ridge"], rtol=1e-5)
        assert_allclose(fit.aic, r["aic"])
        assert fit.select("aic").kept == r["kept"]


@pytest.mark.parametrize(
    ("ours", "theirs", "family"),
    [
        ("hit", "hit", sm.families.Binomial()),
        ("cbind(yes, no)", "yes + no", sm.families.Binomial()),
        ("count", "count", sm.families.Poisson()),
        ("count", "count", sm.families.NegativeBinomial(alpha=0.5)),
        ("size", "size", sm.families.Gamma(links.Log())),
        ("size", "size", sm.families.Gaussian()),
        ("size", "size", sm.families.Tweedie(var_power=1.5)),
    ],
)
def test_statsmodels_attributes(data, ours, theirs, family):
    fit = mc.glm(f"{ours} ~ g + x1 + x2 + offset(time / 10)", data, family, var_weights="time").fit()
    other = smf.glm(f"{theirs} ~ g + x1 + x2", data, family=family, offset=data.time / 10, var_weights=data.time)
    other = other.fit(tol=1e-13)
    names = "params bse tvalues pvalues deviance null_deviance llf llnull aic bic_llf scale df_resid df_model nobs"
    for name in [*names.split(), "pearson_chi2", "fittedvalues", "mu", "resid_pearson", "resid_deviance"]:
        assert_allclose(getattr(fit, name), getattr(other, name), rtol=1e-5, atol=1e-7, err_msg=name)
    for call in (
        lambda f: f.conf_int(0.1),
        lambda f: f.cov_params(),
        lambda f: f.t_test("x1 = x2").summary_frame(),
        lambda f: f.wald_test("x1 = 0, x2 = 0", scalar=True).pvalue,
        lambda f: f.f_test("x1 = 0, x2 = 0").fvalue,
        lambda f: f.get_influence().cooks_distance[0],
    ):
        assert_allclose(call(fit), call(other), rtol=1e-4, atol=1e-7)
    expected = other.get_prediction(data, offset=data.time.to_numpy() / 10).summary_frame()
    assert_allclose(fit.get_prediction(data).summary_frame(), expected, rtol=1e-4)


def test_no_intercept_and_no_slopes(data):
    for right in ("0 + x1 + x3", "0 + g + x1", "1"):
        fit = mc.glm(f"count ~ {right}", data, "poisson").fit()
        other = smf.poisson(f"count ~ {right}", data).fit(disp=0)
        assert_allclose(fit.to_frame()[["estimate", "se"]].T, [other.params, other.bse], rtol=1e-6)
        assert "Poisson" in str(fit.summary())


def test_units_and_raw_powers_cost_no_accuracy(data):
    data["year"] = 2000 + 5 * data.x1
    raw = mc.glm("hit ~ I(x3 * 1e-12) + year + I(year^2) + I(year^3)", data, "binomial").fit()
    tame = mc.glm("hit ~ x3 + x1 + I(x1^2) + I(x1^3)", data, "binomial").fit()
    assert_allclose(raw.fittedvalues, tame.fittedvalues, rtol=1e-6)
    assert_allclose(raw.tvalues.iloc[[1, 4]], tame.tvalues.iloc[[1, 4]], rtol=1e-6)


def test_an_aliased_column(data):
    with pytest.warns(mc.McdiagWarning, match="total"):
        fit = mc.glm("hit ~ x1 + x3 + total", data.assign(total=data.x1 + data.x3), "binomial").fit()
    plain = mc.glm("hit ~ x1 + x3", data, "binomial").fit()
    assert fit.aliased == ["total"] and fit.df_resid == plain.df_resid and fit.diagnose().verdict == "exact"
    assert_allclose([fit.params, fit.bse], [[*plain.params, 0], [*plain.bse, np.nan]])
    assert fit.select("aic").dropped == ["total"]


def test_a_large_fit_starts_from_a_sample():
    data = made_up(70_000)
    fit, other = mc.glm(f"hit ~ {RIGHT}", data, "binomial").fit(), smf.logit(f"hit ~ {RIGHT}", data).fit(disp=0)
    assert_allclose([fit.params, fit.bse], [other.params[fit.params.index], other.bse[fit.params.index]], rtol=1e-7)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["only the sample", "a rare level", "every row"])
def test_separation_in_a_large_table(kind):
    data = made_up(80_000)
    if kind == "only the sample":
        data["hit"] = data.hit.mask(data.index % scoring.SAMPLE_STRIDE == 0, (data.x1 > 0) * 1)
    elif kind == "a rare level":
        data["x3"] = data.hit * (data.index < 20)
    else:
        data["hit"] = data.x3 > 0.3
    fit = mc.glm("hit ~ x1 + x3", data, "binomial").fit()
    assert [finding.terms for finding in fit.separation] == ([] if kind == "only the sample" else [["x3"]])


def test_a_logits_own_measures(data):
    other = smf.logit(f"hit ~ {RIGHT}", data).fit(disp=0)
    for name in ("llr", "llr_pvalue", "prsquared", "aic", "bic"):
        assert_allclose(getattr(mc.wrap(other), name), getattr(other, name), rtol=1e-6)


def test_a_factor_response_counts_its_second_level(data):
    fit = mc.glm("answer ~ x1", data.assign(answer=np.where(data.hit, "yes", "no")), "binomial").fit()
    expected = mc.glm("hit ~ x1 + x3", data, "binomial").fit().params
    assert_allclose(fit.update(". ~ . + x3", data).params, expected)
    assert "answer = yes" in str(fit)


def test_offsets_and_trials_follow_the_rows(data):
    data.loc[3, "time"] = np.nan
    rows = {"subset": "unit < 18", "weights": data.unit + 1.0}
    fit = mc.glm("cbind(yes, no) ~ x1 * x3 + offset(log(time))", data, "binomial", **rows).fit()
    assert fit.missing_counts["time"] == 1 and np.isnan(fit.predict(data)[3])
    assert_allclose(fit.center().fittedvalues, fit.fittedvalues)
    for change, right in ((". ~ . - x1:x3", "x1 + x3 + offset(log(time))"), (". ~ . - offset(log(time))", "x1 * x3")):
        expected = mc.glm(f"cbind(yes, no) ~ {right}", data.drop(3), "binomial", **rows).fit()
        assert_allclose(fit.update(change).bse, expected.bse)
    both = mc.glm("count ~ x1 + offset(x1)", data, "poisson").fit()
    assert_allclose(both.params + np.array([0, 1]), mc.glm("count ~ x1", data, "poisson").fit().params)


def test_clusters(data):
    fit = mc.glm("count ~ x1 + x2", data, "poisson", cluster="unit").fit(cov_type="CR1")
    other = smf.poisson("count ~ x1 + x2", data).fit(
        disp=0, cov_type="cluster", cov_kwds={"groups": data.unit}, use_t=True
    )
    assert_allclose([fit.bse, fit.pvalues], [other.bse, other.pvalues], rtol=1e-5)
    assert_allclose(fit.ridge(0).bse, fit.bse)


@pytest.mark.parametrize(
    "make",
    [
        lambda d: smf.logit(f"hit ~ {RIGHT}", d).fit(disp=0),
        lambda d: smf.probit(f"hit ~ {RIGHT}", d).fit(disp=0),
        lambda d: smf.probit(f"hit ~ {RIGHT}", d).fit(disp=0, cov_type="HC1"),
        lambda d: smf.poisson(f"count ~ {RIGHT}", d, exposure=d.time).fit(disp=0),
        lambda d: sm.Logit(d.hit.to_numpy(), sm.add_constant(d[["x1", "x2"]].to_numpy())).fit(disp=0),
        lambda d: smf.glm(f"yes + no ~ {RIGHT}", d, family=sm.families.Binomial()).fit(),
        lambda d: smf.glm(f"size ~ {RIGHT}", d, family=FAMILIES["log_gamma"], var_weights=d.time).fit(),
        lambda d: smf.glm(f"count ~ {RIGHT}", d, family=sm.families.Poisson()).fit(
            cov_type="cluster", cov_kwds={"groups": d.unit}
        ),
    ],
)
def test_wrap_reproduces(data, make):
    other = make(data)
    fit = mc.wrap(other)
    for name in ("params", "bse", "llf"):
        assert_allclose(getattr(fit, name), getattr(other, name), rtol=1e-4)
    assert_allclose(fit.fittedvalues, other.predict(), rtol=1e-4)
    assert_allclose(fit.vif().to_frame()["vif"], mc.vif(other).to_frame()["vif"], rtol=1e-4)
    assert np.isfinite(mc.compare(other, fit.ridge(0.1), cv=3).criteria["cv_deviance"]).all()


@pytest.mark.parametrize("response", ["yes + no", "answer"])
def test_wrap_keeps_the_formula_of_a_two_column_response(data, response):
    data = data.assign(answer=np.where(data.hit, "yes", "no"), x1=data.x1.mask(data.unit == 0))

    def theirs(right):
        return smf.glm(f"{response} ~ {right}", data, family=sm.families.Binomial()).fit()

    other = theirs("x1 * time")
    smaller = mc.wrap(other).update(". ~ . - x1:time")
    assert_allclose([*smaller.params, smaller.aic], [*theirs("x1 + time").params, theirs("x1 + time").aic], rtol=1e-6)
    assert "fit.center()" in mc.diagnose(other).next_steps
    assert len(other.model.endog_names) == 2


@pytest.mark.parametrize("names", [["exposure"], ["offset"], ["offset", "exposure"]])
def test_new_rows_need_what_the_wrapped_fit_was_given(data, names):
    given = {name: {"exposure": data.time, "offset": data.x3 / 5}[name].to_numpy() for name in names}
    other = smf.glm("count ~ x1", data, family=sm.families.Poisson(), **given).fit(tol=1e-12)
    fit = mc.wrap(other)
    for call in (fit.predict, fit.get_prediction, fit.ridge(0).predict, fit.select("aic").predict):
        with pytest.raises(mc.McdiagError, match="Pass " + " and ".join(f"{name}=" for name in names)):
            call(data, **dict(list(given.items())[1:]))
        found = call(data, **given)
        assert_allclose(getattr(found, "predicted_mean", found), other.predict(), rtol=1e-6)
    expected = other.get_prediction(data, **given).summary_frame()
    assert_allclose(fit.get_prediction(data, **given).summary_frame(), expected, rtol=1e-5)


def test_an_exposure_is_positive_and_needs_the_log_link(data):
    with pytest.raises(mc.DataError, match="positive"):
        mc.wrap(smf.poisson("count ~ x1", data, exposure=data.time).fit(disp=0)).predict(data, exposure=-1)
    logit = mc.wrap(smf.glm("hit ~ x1", data, family=sm.families.Binomial(), offset=data.x3).fit())
    with pytest.raises(mc.McdiagError, match="log link"):
        logit.predict(data, exposure=data.time)


@pytest.mark.parametrize("at", ["overall", "mean"])
def test_marginal_effects_with_an_exposure(data, at):
    for other in (
        smf.poisson("count ~ x1 + x3", data, exposure=data.time).fit(disp=0),
        smf.glm("count ~ x1 + x3", data, family=sm.families.Poisson(), exposure=data.time).fit(),
    ):
        ours, theirs = mc.wrap(other).get_margeff(at), other.get_margeff(at)
        assert_allclose([ours.margeff, ours.margeff_se], [theirs.margeff, theirs.margeff_se], rtol=1e-5)
        assert_allclose(mc.wrap(other).llnull, other.llnull, rtol=1e-6)


@pytest.mark.filterwarnings("ignore")
def test_wrap_refuses_what_it_would_change(data):
    def poisson(formula="count ~ x1", **options):
        return smf.glm(formula, data.assign(twice=2 * data.x1), family=sm.families.Poisson(), **options)

    for other in (
        poisson().fit(scale="X2"),
        poisson().fit(maxiter=1),
        poisson("count ~ x1 + twice").fit(maxiter=1),
        poisson().fit_constrained("x1 = 0"),
        poisson(freq_weights=data.unit + 1).fit(),
        poisson(),
    ):
        with pytest.raises(mc.McdiagError):
            mc.wrap(other)


@pytest.mark.parametrize(
    ("formula", "family", "message"),
    [
        ("count ~ x1", "binomial", "from 0 to 1"),
        ("x3 ~ x1", "poisson", "negative"),
        ("count ~ x1", FAMILIES["gamma"], "positive"),
        ("g ~ x1", "binomial", "categories"),
        ("cbind(yes, no) ~ x1", "poisson", "2 columns"),
        ("cbind(yes, hit) ~ x1", "binomial", "no successes and no failures"),
        ("count ~ x1:offset(time)", "poisson", "interaction"),
        ("count ~ x1 + offset(g)", "poisson", "one number"),
        ("count ~ x1", "logit", "family must be"),
    ],
)
def test_refusals(data, formula, family, message):
    with pytest.raises(mc.McdiagError, match=message):
        mc.glm(formula, data, family).fit()


def test_rows_are_needed(data):
    for source in ([data[:100], data[100:]], mc.from_correlation(data[["hit", "x1"]].corr(), nobs=300)):
        with pytest.raises(mc.DataError, match="individual rows"):
            mc.glm("hit ~ x1", source, "binomial")


def test_an_unfinished_iteration_is_an_error(data, monkeypatch):
    monkeypatch.setattr(scoring, "MOST_STEPS", 2)
    with pytest.raises(mc.DataError, match="did not converge"):
        mc.glm("hit ~ x1", data, "binomial").fit()


@pytest.mark.parametrize("remedy", [lambda fit: fit, lambda fit: fit.ridge(), lambda fit: fit.pcr(cv=3)])
def test_remove_data_and_pickle(remedy):
    data = made_up(3000)
    fit = remedy(mc.glm(f"count ~ {RIGHT} + offset(log(time))", data, "poisson", cluster="unit").fit())
    printed, predicted = str(fit), fit.predict(data)
    assert str(pickle.loads(pickle.dumps(fit))) == printed
    fit.remove_data()
    stored = pickle.dumps(fit)
    assert len(stored) < 8 * len(data)
    assert str(pickle.loads(stored)) == printed
    assert_allclose(pickle.loads(stored).predict(data), predicted)
    with pytest.raises(mc.DataError, match="rows"):
        fit.predict()


def test_the_likelihood_ratio_and_mcfaddens_rsquared():
    cars = mc.datasets.load("mtcars")
    ours, theirs = mc.glm("vs ~ wt + hp", cars, family="binomial").fit(), smf.logit("vs ~ wt + hp", cars).fit(disp=0)
    for name in ("llr", "llr_pvalue", "prsquared"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-6)


@pytest.fixture
def counts(data):
    return data.assign(yes=data.yes * 3 + data.unit, no=data.no * 7 + 1 + data.index % 11)


@pytest.mark.parametrize(
    "make",
    [
        lambda d: mc.glm("cbind(yes, no) ~ x1", d, "binomial").fit(),
        lambda d: mc.glm("cbind(yes, no) ~ x1", d, "binomial", weights="time").fit().update(". ~ . + x3", d),
        lambda d: mc.glm("cbind(yes, no) ~ x1 + x2", d, "binomial").fit().select("vif").results,
        lambda d: mc.wrap(smf.glm("yes + no ~ x1", d, family=sm.families.Binomial()).fit()),
        lambda d: mc.wrap(mc.glm("cbind(yes, no) ~ x1", d, "binomial").fit().model.fit()),
    ],
)
def test_counts_stay_whole(counts, make):
    fit = make(counts)
    assert np.array_equal(fit.model.data.orig_endog, counts[["yes", "no"]])
    assert np.array_equal(fit.model.n_trials, counts.yes + counts.no)
    expected = binom.pmf(counts.yes, counts.yes + counts.no, fit.fittedvalues)
    assert_allclose(fit.get_distribution(n_trials=fit.model.n_trials).pmf(counts.yes), expected)


def test_wrapped_trials_do_not_pass_to_another_response(counts):
    fit = mc.wrap(smf.glm("yes + no ~ x1", counts, family=sm.families.Binomial()).fit())
    for response in ("hit", "cbind(no, yes)"):
        with pytest.raises(mc.McdiagError, match="belong to its response"):
            fit.update(f"{response} ~ .", counts)
