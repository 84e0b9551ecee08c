"""Studies repeated under a known truth: each is the fit to its own table, and together they agree with theory."""

import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats

import mcdiag as mc
from mcdiag.remedies.simulation import studies
from tests import test_contract as contract
from tests.made_up import mixed, noise


def theory_holds(table, errors, n):
    """No bias, the right spread and the right coverage, each within a few Monte Carlo errors."""
    assert (np.abs(table["bias"]) < 5 * errors / n**0.5).all()
    assert_allclose(table["sd"], errors, rtol=4 / (2 * n) ** 0.5)
    assert_allclose(table["coverage"], 0.95, atol=4 * (0.05 * 0.95 / n) ** 0.5)


@pytest.mark.parametrize("case", contract.CASES)
@pytest.mark.filterwarnings("ignore::mcdiag.McdiagWarning")
def test_a_study_is_the_same_request_on_a_table_with_its_response(case, monkeypatch):
    fit, response = contract.fitted(case), contract.FITS[case.split("-")[0]][0]
    other = contract.DATA.assign(**{response: np.roll(contract.DATA[response], 24)})
    y = other.loc[fit.fittedvalues.index, response].to_numpy()
    monkeypatch.setattr(type(fit.underlying.family), "sampler", lambda *_: lambda generator: y)
    monkeypatch.setattr(contract, "DATA", other)
    expected, simulation = contract.make(case), mc.simulate(fit, n=2, names=["it"])
    table = simulation.to_frame().loc["it"]
    assert_allclose(table["mean"], expected.params.reindex(table.index, fill_value=0), rtol=1e-5, atol=1e-7)
    if hasattr(expected, "pvalues"):
        found = simulation._found["it"][0, 1:].T
        assert_allclose(found, expected.conf_int().reindex(table.index, fill_value=0), rtol=1e-5, atol=1e-7)
    else:
        assert table[["coverage", "significant"]].isna().all(axis=None)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ a + b + g", {}),
        ("y ~ 0 + a + b", {}),
        ("y ~ a + b", {"weights": "w"}),
        ("y ~ a + b", {"freq_weights": "copies"}),
        ("y ~ a + b | g + h", {"weights": "w"}),
    ],
)
@pytest.mark.parametrize("has_rows", [True, False])
def test_least_squares_agrees_with_theory(formula, options, has_rows):
    data = mixed(30).assign(copies=np.arange(30) % 3 + 1)
    fit = mc.ols(formula, data if has_rows else lambda: [data[:12], data[12:]], **options).fit()
    theory_holds(mc.simulate(fit, n=1500, names=["it"]).to_frame().loc["it"], fit.bse, 1500)


def test_sampling_weights_do_not_make_errors_smaller():
    data = mixed(300)
    fit = mc.ols("y ~ a + b", data, sampling_weights="w").fit()
    x = np.column_stack([np.ones(300), data.a, data.b])
    per_response = np.linalg.solve(x.T * data.w.to_numpy() @ x, x.T * data.w.to_numpy())
    table = mc.simulate(fit, sigma=2, n=1500).to_frame()
    assert_allclose(table["sd"], 2 * np.linalg.norm(per_response, axis=1), rtol=0.07)


def test_power_and_wrong_signs_agree_with_theory(hald):
    fit = mc.ols("y ~ .", hald).fit()
    table = mc.simulate(fit, params=[1, 0, -0.5, 0.2], sigma=2, n=3000, alpha=0.1).to_frame().loc["ols"]
    assert table["truth"].tolist() == [fit.params["Intercept"], 1, 0, -0.5, 0.2]
    distances, critical = np.abs(table["truth"]) / (2 * fit.bse / fit.rmse), stats.t.ppf(0.95, 8)
    assert_allclose(table["significant"], stats.ncf.sf(critical**2, 1, 8, np.maximum(distances**2, 1e-9)), atol=0.035)
    assert_allclose(table["wrong_sign"], np.where(distances > 0, stats.norm.sf(distances), np.nan), atol=0.035)
    assert_allclose(table["mse"], table["bias"] ** 2 + table["sd"] ** 2)


def test_ridge_has_its_exact_bias_and_variance(hald):
    fit = mc.ols("y ~ .", hald).fit()
    table = mc.simulate(fit, fit.ridge(0.05), n=2000).to_frame().loc["ridge 0.05"][1:]
    exact = fit.ridge(0.05).trace([0.05]).bias_variance().iloc[0]
    units = hald.drop(columns="y").std() / hald.y.std()
    assert_allclose(((table[["bias", "sd"]].T * units) ** 2).sum(axis=1), exact[["squared_bias", "variance"]], rtol=0.1)


def test_a_large_table_is_simulated_from_its_moments_unless_a_fit_needs_rows(monkeypatch):
    data = noise("abcy", 200).eval("b = a + 0.3 * b")
    fit = mc.ols("y ~ .", data).fit()
    monkeypatch.setattr(studies, "LARGE", 0)
    assert mc.simulate(fit, fit.ridge("loo"), n=5).failures == {"ols": {}, "ridge loo": {}}
    monkeypatch.delattr(studies, "with_response")
    table = mc.simulate(fit, fit.update(". ~ . - b"), fit.ridge("gcv"), params={"b": 1}, n=1500).to_frame()
    theory_holds(table.loc["ols"], fit.bse, 1500)
    assert table.loc[("ols (2)", "a"), "bias"] == pytest.approx(np.polyfit(data.a, data.b, 1)[0], abs=0.01)


def test_a_correlation_matrix_and_a_wide_table_need_no_rows(hald):
    fit = mc.ols("y ~ .", mc.from_correlation(hald.corr(), 13)).fit()
    theory_holds(mc.simulate(fit, n=1500).to_frame().loc["ols"][1:], fit.bse[1:], 1500)
    wide = noise([*"abcdefghij", "y"], 6)
    tables = [
        mc.simulate(mc.ridge("y ~ .", data).fit(0.1), sigma=1, n=1500).to_frame()
        for data in (wide, lambda: [wide[:3], wide[3:]])
    ]
    assert_allclose(tables[0][["mean", "sd"]], tables[1][["mean", "sd"]], atol=0.05)


def counts(rows=400):
    data, generator = noise("ab", rows).eval("b = a + 0.5 * b"), np.random.default_rng(1)
    mean, trials = np.exp(1 + 0.3 * data.a), 1 + np.arange(rows) % 5
    yes = generator.binomial(trials, mean / (3 + mean))
    columns = {"k": generator.poisson(mean), "size": generator.gamma(5, mean / 5), "yes": yes, "no": trials - yes}
    return data.assign(**columns, trials=trials, firm=np.arange(rows) // 20)


@pytest.mark.parametrize(
    ("formula", "family", "options"),
    [
        ("I(yes > 0) ~ a + b", "binomial", {}),
        ("I(yes > 0) ~ a + b", "binomial", {"freq_weights": "trials"}),
        ("cbind(yes, no) ~ a + b", "binomial", {}),
        ("k ~ a + b + offset(log(trials))", "poisson", {}),
        ("k ~ a + b", "poisson", {"var_weights": "trials"}),
        ("k ~ a + b | firm", "poisson", {}),
        ("k ~ a + b", sm.families.NegativeBinomial(alpha=0.7), {}),
        ("size ~ a + b", sm.families.Gamma(sm.families.links.Log()), {"var_weights": "trials"}),
        ("size ~ a + b", sm.families.InverseGaussian(sm.families.links.Log()), {}),
        ("size ~ a + b", "gaussian", {"var_weights": "trials"}),
    ],
)
def test_each_family_draws_the_variance_that_it_assumes(formula, family, options):
    fit = mc.glm(formula, counts(), family, **options).fit()
    theory_holds(mc.simulate(fit, n=400).to_frame().loc["glm"], fit.bse, 400)


def test_a_recoded_fit_is_held_to_the_truth_in_its_own_terms():
    data = mixed(40)
    fit = mc.ols("y ~ a * b", data).fit()
    more = fit.update(". ~ . + c", data)
    table = mc.simulate(fit, fit.center(), more, n=300, names=["raw", "centred", "more"]).to_frame()
    assert_allclose(table.loc["centred", "truth"], fit.center().params)
    assert_allclose(table.loc["centred"].iloc[-1], table.loc["raw"].iloc[-1])
    assert table.loc[("more", "c"), "truth"] == 0 and np.isnan(table.loc[("more", "c"), "wrong_sign"])
    assert table["coverage"].min() > 0.9


def test_a_column_that_no_truth_is_known_for(hald):
    fit = mc.ols("y ~ .", hald).fit()
    table = mc.simulate(fit, mc.ols("y ~ x1 + I(x2 - x4)", hald).fit(), n=20).to_frame().loc["ols (2)"]
    assert table["truth"].isna().to_dict() == {name: name not in ("Intercept", "x1", "x3") for name in table.index}
    assert table.loc["x3", "mean"] == 0 and table.loc["x3", "truth"] == pytest.approx(fit.params["x3"])


def test_combined_terms_have_their_shares_of_the_index(hald):
    combined = mc.ols("y ~ .", hald).fit().combine(["x2", "x4"])
    table = mc.simulate(combined, n=1500, names=["it"]).to_frame().loc["it"]
    assert_allclose(table["truth"].iloc[0] + hald.drop(columns="y") @ table["truth"][1:], combined.fittedvalues)
    errors = combined.bse[["x1", "index", "x3", "index"]].to_numpy() / [1, 2 * hald.x2.std(), 1, 2 * hald.x4.std()]
    theory_holds(table[1:], errors, 1500)


def test_a_dropped_term_is_0_and_covers_only_0(hald):
    fit = mc.ols("y ~ .", hald).fit()
    table = mc.simulate(fit.select("vif"), n=20).to_frame().loc["select vif"]
    assert table.loc["x4"].fillna(-1).tolist() == [0, 0, 0, 0, 0, 1, 0, -1]
    table = mc.simulate(fit.select("vif"), params={"x4": 2}, n=20).to_frame().loc["select vif"]
    assert table.loc["x4"].tolist() == [2, 0, -2, 0, 4, 0, 0, 0]


def test_separation_is_not_averaged_away(cars):
    fit = mc.glm("am ~ wt + hp", cars, "binomial").fit()
    with pytest.warns(mc.McdiagWarning, match="separate the response, and glm has infinite"):
        simulation = mc.simulate(fit, fit.ridge(0.05), n=40)
    table = simulation.to_frame()
    assert np.isinf(table.loc["glm", ["sd", "mse"]]).all(axis=None)
    assert np.isfinite(table.loc["ridge 0.05", "mse"]).all()
    assert "which coverage does not count" in " ".join(str(simulation).split())
    assert len(simulation.plot().axes) == 2


def test_the_seed_decides_and_other_fits_change_nothing(hald):
    fit = mc.ols("y ~ .", hald).fit()
    alone = mc.simulate(fit, n=20, seed=3)
    assert_frame_equal(mc.simulate(fit, fit.pcr(2), n=20, seed=3).estimates[["ols"]], alone.estimates)
    assert not mc.simulate(fit, n=20, seed=4).estimates.equals(alone.estimates)
    assert str(pickle.loads(pickle.dumps(alone))) == str(alone)


def test_the_plot_has_each_cloud_and_the_truth(hald):
    fit = mc.ols("y ~ .", hald).fit()
    simulation = mc.simulate(fit, fit.ridge(0.05), n=30)
    for panel, label in zip(simulation.plot("x1", "x3").axes, ["ols", "ridge 0.05"], strict=True):
        assert panel.get_title() == label
        assert_allclose(panel.collections[0].get_offsets(), simulation.estimates[label][["x1", "x3"]])
        assert_allclose(panel.lines[0].get_xydata(), [fit.params[["x1", "x3"]]])
    ax = simulation.plot(ax=plt.subplots()[1])
    assert (ax.get_xlabel(), ax.get_ylabel(), len(ax.collections)) == ("coefficient of x2", "coefficient of x4", 2)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda fit, data: mc.simulate(), "at least one fit"),
        (lambda fit, data: mc.simulate([fit]), "separate arguments"),
        (lambda fit, data: mc.simulate(fit, params=[1]), "slopes alone"),
        (lambda fit, data: mc.simulate(fit, params={"z": 1}), "not a coefficient"),
        (lambda fit, data: mc.simulate(fit, params={"a": np.nan}), "Each of params"),
        (lambda fit, data: mc.simulate(fit, params={"a": np.inf}), "finite"),
        (lambda fit, data: mc.simulate(fit, sigma=0), "above 0"),
        (lambda fit, data: mc.simulate(fit, n=10**7), "n must be"),
        (lambda fit, data: mc.simulate(fit, mc.ols("k ~ a", data[1:]).fit()), "other rows"),
        (lambda fit, data: mc.simulate(fit, mc.ols("k ~ a", data.assign(a=data.a**2)).fit()), "not the same column"),
        (lambda fit, data: mc.simulate(fit, mc.glm("k ~ a", data, "poisson").fit()), "different families"),
        (lambda fit, data: mc.simulate(mc.glm("k ~ a", data, "poisson").fit(), sigma=1), "Leave sigma out"),
        (lambda fit, data: mc.simulate(mc.glm("k ~ a", data, "poisson").fit(), params=[500]), "cannot have"),
        (lambda fit, data: mc.simulate(mc.glm("k ~ a", data, "quasipoisson").fit()), "no distribution"),
        (lambda fit, data: mc.simulate(mc.glm("I(yes / 9) ~ a", data, "binomial").fit()), "whole numbers of trials"),
        (lambda fit, data: mc.simulate(mc.ols("k ~ lag(k)", data).fit()), "would change with each new response"),
        (lambda fit, data: mc.simulate(mc.ols("k ~ a | firm", data, freq_weights="trials").fit()), "Write the rows"),
        (lambda fit, data: mc.simulate(mc.ols("k ~ a + b", lambda: [data]).fit().pcr(), n=4), "needs"),
    ],
)
def test_refusals(call, words):
    data = counts(60)
    with pytest.raises(mc.McdiagError, match=words):
        call(mc.ols("k ~ a + b", data).fit(), data)


def test_a_quasi_fit_can_follow_one_with_a_distribution():
    fits = [mc.glm("k ~ a", counts(), family).fit() for family in ("poisson", "quasipoisson")]
    estimates = mc.simulate(*fits, params=pd.Series({"a": 0.1}), n=5).estimates
    assert_allclose(estimates["glm"], estimates["glm (2)"], rtol=1e-6)


def test_a_list_of_params_is_never_taken_for_another_models():
    data = mc.datasets.make(30, [1, 3], corr=0.9)
    full, small = mc.ols("y ~ .", data).fit(), mc.ols("y ~ x1", data).fit()
    for fits in ([full.update(". ~ . - x2")], [small, full]):
        with pytest.raises(mc.McdiagError, match="for Intercept and x1 or for x1 and x2"):
            mc.simulate(*fits, params=[1, 3])
    studies = mc.simulate(full, small, params=[1, 3], names=["full", "small"])
    assert_allclose(studies.to_frame().loc[("small", "x1"), "mean"], 1 + 0.9 * 3, atol=0.03)
    assert "x1 = 1 and x2 = 3; Intercept as estimated by full" in str(studies)
    assert "Truth:    Intercept = 1 and x1 = 3\n" in str(mc.simulate(small, params=[1, 3], n=2))


def test_only_a_fit_that_drops_terms_is_said_to():
    fit = mc.ols("y ~ .", mc.datasets.load("hald")).fit()
    bounded, selected = (mc.simulate(fit, other, n=20) for other in (fit.restrict("x4 >= 0"), fit.select("bic")))
    assert (bounded.estimates["restricted", "x4"] == 0).any()
    assert "dropped term" not in " ".join(str(bounded).split())
    assert "A dropped term counts as 0" in " ".join(str(selected).split())


@pytest.mark.parametrize("truth", [{"params": {"x1": 1e300}}, {"params": {"Intercept": -1e200}}, {"sigma": 1e200}])
def test_a_truth_too_large_to_square_is_refused(truth):
    with pytest.raises(mc.McdiagError, match="too large to square"):
        mc.simulate(mc.ols("y ~ .", mc.datasets.load("hald")).fit(), n=2, **truth)
