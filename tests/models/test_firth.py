"""Firth's penalised likelihood, against brglm2, its slow definition and a known truth."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

import mcdiag as mc
from tests.made_up import sentences

pytestmark = pytest.mark.filterwarnings("ignore::mcdiag.McdiagWarning")

links = sm.families.links
LINKS = {"logit": links.Logit, "probit": links.Probit, "cloglog": links.CLogLog}
FROM_R = json.loads((Path(__file__).parent.parent / "reference" / "firth.json").read_text())
SEPARATED = "am ~ hp + factor(gear)"


@pytest.fixture
def cars():
    return mc.datasets.load("mtcars")


def firth(formula, data, family="binomial", **rows):
    return mc.glm(formula, data, family, **rows).fit().firth()


@pytest.mark.parametrize("r", FROM_R, ids=lambda r: f"{r['link']} {r['formula']}")
@pytest.mark.parametrize("kind", ["freq_weights", "var_weights"])
def test_against_brglm2(cars, r, kind):
    family = "poisson" if r["family"] == "poisson" else sm.families.Binomial(LINKS[r["link"]]())
    fit = firth(r["formula"], cars, family, **({kind: r["weights"]} if "weights" in r else {}))
    assert_allclose(fit.params, r["params"], rtol=1e-6, atol=1e-8)
    assert_allclose(fit.bse, r["bse"], rtol=1e-6)
    assert fit.deviance == pytest.approx(r["deviance"]) and fit.converged


def test_the_loglog_link_mirrors_the_cloglog(cars):
    mirrored = firth("I(1 - am) ~ hp + factor(gear)", cars, sm.families.Binomial(links.LogLog()))
    assert_allclose(-mirrored.params, firth(SEPARATED, cars, sm.families.Binomial(links.CLogLog())).params, rtol=1e-6)


def test_tests_and_intervals_are_those_of_the_profile(cars):
    fit = firth("vs ~ wt + I(cyl == 8)", cars)
    x, y = np.asarray(fit.model.exog), cars.vs.to_numpy()

    def deviance(params):
        mean = special.expit(x @ params)
        return -2 * stats.bernoulli.logpmf(y, mean).sum() - np.linalg.slogdet(x.T * (mean * (1 - mean)) @ x)[1]

    def rise(j, value):
        found = optimize.minimize(lambda rest: deviance(np.insert(rest, j, value)), np.zeros(2), method="Nelder-Mead")
        return found.fun - deviance(fit.params.to_numpy())

    for j, (_, row) in enumerate(fit.to_frame(0.1).iterrows()):
        assert_allclose([rise(j, row.lower), rise(j, row.upper)], stats.chi2.isf(0.1, 1), rtol=1e-5)
        assert row.p == pytest.approx(stats.chi2.sf(rise(j, 0.0), 1), rel=1e-4)


def test_intervals_cover_a_large_effect_where_walds_do_not():
    generator, profile, wald = np.random.default_rng(0), [], []
    for _ in range(100):
        x = generator.standard_normal(25)
        fit = firth("y ~ x", pd.DataFrame({"x": x, "y": generator.random(25) < special.expit(8 * x)}))
        lower, upper = fit.conf_int().loc["x"]
        profile.append(lower <= 8 <= upper)
        wald.append(abs(fit.params["x"] - 8) <= 1.96 * fit.bse["x"])
    assert np.mean(profile) >= 0.9 > np.mean(wald)


def test_repeats_aliasing_and_units_change_nothing(cars):
    expected = firth(SEPARATED, cars.loc[cars.index.repeat(cars.carb)].reset_index()).to_frame()
    assert_allclose(firth(SEPARATED, cars, freq_weights="carb").to_frame(), expected, rtol=1e-5)
    aliased = firth(f"{SEPARATED} + I(2 * hp)", cars, freq_weights="carb").to_frame()
    assert_allclose(aliased.loc[expected.index, :"upper"], expected.loc[:, :"upper"], rtol=1e-5)
    assert aliased.iloc[-1]["se":"upper"].isna().all()
    moved = firth(SEPARATED, cars.assign(hp=1e6 * cars.hp + 1e11), freq_weights="carb")
    assert_allclose(moved.conf_int().loc["hp"] * 1e6, expected.loc["hp", ["lower", "upper"]], rtol=1e-5)


@pytest.mark.parametrize("rows", [{"cluster": "carb"}, {"sampling_weights": "drat"}])
def test_a_sandwich_only_widens(cars, rows):
    robust = firth(SEPARATED, cars, **rows)
    weights = cars.drat / cars.drat.mean() if "sampling_weights" in rows else np.ones(len(cars))
    plain = firth(SEPARATED, cars, var_weights=weights)
    assert_allclose(robust.params, plain.params, rtol=1e-6)
    assert (robust.bse >= plain.bse * (1 - 1e-9)).all() and (robust.pvalues > plain.pvalues).all()
    assert (robust.conf_int()[0] < plain.conf_int()[0]).all() and (robust.conf_int()[1] > plain.conf_int()[1]).all()


def test_refits_keep_the_estimator(cars):
    fit = firth("am ~ hp + disp + wt + factor(gear)", cars)
    assert_allclose(fit.update(". ~ . - disp - wt").params, firth(SEPARATED, cars).params)
    chosen = fit.select(threshold=3)
    assert chosen.dropped
    assert_allclose(chosen.results.params, firth(chosen.formula, cars).params)
    for refused in (lambda: fit.select("aic"), fit.importance, lambda: fit.llr_pvalue):
        with pytest.raises(mc.McdiagError, match=r"(?i)firth"):
            refused()


def test_each_fold_and_draw_is_penalised(cars):
    fit = firth(SEPARATED, cars)
    means = [firth(SEPARATED, cars.drop(row)).predict(cars.loc[[row]]).iloc[0] for row in cars.index]
    expected = -2 * stats.bernoulli.logpmf(cars.am, means).mean()
    assert mc.compare(fit, fit.ridge(0.1), cv="loo").criteria.loc["firth", "cv_deviance"] == pytest.approx(expected)
    draws = fit.bootstrap(30)
    assert np.isfinite(draws.to_frame().loc["hp", ["lower", "upper"]]).all()
    assert "may miss the true value" in sentences(draws)


def test_a_diagnosis_quotes_no_wald_test(cars):
    fit = firth("vs ~ wt + factor(cyl)", cars)
    diagnosis = fit.diagnose(focus=["wt"])
    assert fit.pvalues["factor(cyl)[T.8]"] < 0.001 and "add little" not in sentences(diagnosis)
    for step in fit.diagnose().next_steps:
        eval(step, {"mc": mc, "fit": fit, "data": cars})


@pytest.mark.parametrize("rows", [{}, {"cluster": "carb"}])
def test_the_summary_outlives_the_rows(cars, rows):
    fit, twin = firth(SEPARATED, cars, **rows), firth(SEPARATED, cars, **rows)
    assert "profile of the penalised likelihood" in sentences(fit) and "Separation" not in sentences(fit)
    twin.remove_data()
    twin = pickle.loads(pickle.dumps(twin))
    assert str(twin) == str(fit) and str(twin.summary(style="paper")) == str(fit.summary(style="paper"))
    assert_allclose(twin.predict(cars), fit.fittedvalues)
    with pytest.raises(mc.DataError, match="rows"):
        twin.conf_int(0.2)


def test_a_wrapped_fit_keeps_its_exposure(cars):
    wrapped = mc.wrap(smf.poisson("carb ~ wt", cars, exposure=cars.gear).fit(disp=0))
    assert_allclose(wrapped.firth().params, firth("carb ~ wt + offset(log(gear))", cars, "poisson").params)


@pytest.mark.parametrize(
    "family",
    ["gaussian", sm.families.Gamma(), sm.families.NegativeBinomial(alpha=1.0), sm.families.Binomial(links.Cauchy())],
)
def test_other_families_are_refused(cars, family):
    with pytest.raises(mc.McdiagError, match="is for a binomial fit"):
        firth("I(carb / 10) ~ wt", cars, family)


def penalised_deviance(params, x, y):
    eta = x @ params
    weights = np.exp(-np.logaddexp(0, eta) - np.logaddexp(0, -eta))
    return 2 * (np.logaddexp(0, eta) - y * eta).sum() - np.linalg.slogdet((x.T * weights) @ x)[1]


@pytest.mark.parametrize("seed", [25, 39, 43])
def test_no_other_start_leads_to_a_higher_peak(seed):
    """Each skewed column has a few far rows, and which of them carry the determinant decides the peak."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.lognormal(size=(60, 6)), columns=list("abcdef"))
    x, y = np.column_stack([np.ones(60), data]), 1 * (data.a > data.a.median()).to_numpy()
    fit = firth("y ~ .", data.assign(y=y))
    starts = fit.params.to_numpy() * rng.uniform(0, 3, (20, 1)) + rng.normal(size=(20, 7)) * fit.bse.to_numpy()
    with np.errstate(all="ignore"):
        best = min(optimize.minimize(penalised_deviance, start, (x, y)).fun for start in starts)
    assert penalised_deviance(fit.params.to_numpy(), x, y) == pytest.approx(best, abs=1e-5)
    assert (fit.pvalues < 1).all()


def test_the_higher_of_two_peaks_is_found():
    """The response is a threshold in a skewed column. A peak near 0 fits much worse than one far out."""
    for seed in range(20):
        rng = np.random.default_rng(seed)
        size = rng.normal(size=300)
        data = pd.DataFrame({"log_size": size + 0.2 * rng.normal(size=300), "size": np.exp(2 * size)})
        data = data.assign(rate=data["size"] * rng.lognormal(0, 0.3, 300), y=lambda d: 1 * (d.rate > d.rate.median()))
        with pytest.warns(mc.McdiagWarning, match="separation"):
            plain = mc.glm("y ~ .", data, "binomial").fit()
        x, y = np.column_stack([np.ones(300), data.iloc[:, :3]]), data.y.to_numpy()
        on_the_way = min(penalised_deviance(plain.params.to_numpy() / 2**k, x, y) for k in range(2, 12))
        assert penalised_deviance(plain.firth().params.to_numpy(), x, y) <= on_the_way + 1e-6
