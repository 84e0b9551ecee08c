"""The safer intervals and p-values in long series, under a bias, and with weights."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import special

import mcdiag as mc
from tests.made_up import noise


@pytest.mark.parametrize(("periods", "blocks"), [(120, 9), (500, 25)])
def test_a_longer_series_is_cut_into_more_blocks(periods, blocks):
    assert blocks == int(0.4 * periods ** (2 / 3))
    data = noise("ay", periods).ewm(alpha=0.3).mean().assign(block=np.arange(periods) * blocks // periods)
    safer = mc.ols("y ~ a", data).fit("HAC", {"maxlags": 2}).safer()
    clustered = mc.ols("y ~ a", data, cluster="block").fit()
    assert_allclose(safer.conf_int(), clustered.conf_int())
    assert safer.df_resid_inference == clustered.df_resid_inference == blocks - 1


def dynamic_panel(sign):
    """Units of 5 to 10 periods, in which y follows its last value."""
    data = noise("ay", 300).assign(unit=lambda d: d.index // 10, year=lambda d: d.index % 10)
    for row in data.index[data.year > 0]:
        data.loc[row, "y"] += sign * 0.45 * data.y[row - 1]
    return data[data.year < 5 + data.unit % 6].assign(before=lambda d: d.groupby("unit").y.shift())


def test_uneven_units_are_halved_and_the_bias_scaled_by_the_effects_per_row():
    data = dynamic_panel(1)
    rows = data.dropna()
    rows = rows.assign(half=2 * rows.unit + 2 * (rows.year - 1) // rows.groupby("unit").y.transform("size"))
    whole, halved = (mc.ols(f"y ~ before + a | {effect}", rows).fit() for effect in ("unit", "half"))
    stretch = 2 * (whole.params["before"] - halved.params["before"])
    fit = mc.ols("y ~ lag(y) + a | unit", data, unit="unit", time="year").fit()
    assert_allclose(fit.safer_int(0.1).loc["lag(y)"], whole.conf_int(0.1).loc["before"] + np.array([0, stretch]))


@pytest.mark.parametrize("sign", [1, -0.2])
def test_a_safer_p_value_is_the_alpha_at_which_the_interval_ends_at_0(sign):
    fit = mc.ols("y ~ lag(y) + a | unit", dynamic_panel(sign), unit="unit", time="year").fit()
    pvalue = fit.summary().tables[2].loc["lag(y)", "P>|t|"]
    assert pvalue > 2 * special.stdtr(fit.df_resid, -abs(fit.tvalues["lag(y)"])) * (1 - 1e-9)
    if pvalue < 1:
        assert fit.safer_int(pvalue).loc["lag(y)"].abs().min() == pytest.approx(0, abs=1e-8)
    else:
        assert fit.safer_int(0.999).loc["lag(y)"].prod() < 0


def test_a_lag_with_no_effect_for_each_unit_needs_no_stretching():
    fit = mc.ols("y ~ lag(y) + a", dynamic_panel(1), unit="unit", time="year").fit()
    assert_allclose(fit.safer_int(), fit.conf_int())


@pytest.mark.parametrize("sign", [1, -1])
def test_a_logits_interval_is_stretched_by_the_first_order_bias(sign):
    table = noise([f"x{j}" for j in range(20)], 200)
    shift = noise("s", 200, seed=1).s
    y = (np.random.default_rng(2).logistic(size=200) < sign * 2 * table.x0 + shift).astype(float)
    x = sm.add_constant(table).to_numpy()
    theirs = sm.GLM(y.to_numpy(), x, sm.families.Binomial(), offset=shift.to_numpy()).fit(tol=1e-12)
    covariance, mean = theirs.cov_params(), theirs.fittedvalues
    leverage = mean * (1 - mean) * ((x @ covariance) * x).sum(axis=1)
    share = (covariance @ x.T @ (leverage * (mean - 0.5)))[1] / theirs.params[1]
    formula = f"y ~ {' + '.join(table)} + offset(shift)"
    fit = mc.glm(formula, table.assign(y=y, shift=shift), "binomial").fit()
    expected = theirs.conf_int(0.1)[1] * np.array([1 - share, 1])[::sign]
    assert_allclose(fit.safer_int(0.1).loc["x0"], expected, rtol=1e-5)


@pytest.mark.parametrize("size", [1e-4, 1, 1e4])
def test_a_row_of_great_weight_widens_the_intervals_in_any_units_of_weight(size):
    data = noise("ay", 1000).assign(w=lambda d: size * np.where(d.index < 3, 300, 1))
    fit = mc.ols("y ~ a", data, weights="w").fit("HC1")
    assert_allclose(fit.safer_int(), fit.safer().conf_int())


def test_firths_tests_are_widened_as_its_errors_are():
    data = noise("a", 60).assign(y=lambda d: np.random.default_rng(1).poisson(np.exp(1 + 0.2 * d.a + np.sin(d.index))))
    plain, robust = (mc.glm("y ~ a", data, "poisson").fit(kind).firth() for kind in ("nonrobust", "HC0"))
    widening = robust.bse / plain.bse
    assert (widening > 1.1).all()
    assert_allclose(robust.tvalues, plain.tvalues / widening, rtol=1e-6)
    for name, factor in widening.items():
        alpha = 2 * special.ndtr(factor * special.ndtri(0.1))
        assert_allclose(robust.conf_int(0.2).loc[name], plain.conf_int(alpha).loc[name], rtol=1e-5)


def test_firths_sandwich_is_never_below_the_models_own_covariance():
    data = noise("a", 60).assign(y=lambda d: np.exp(2 + 0.2 * d.a).round())
    plain, robust = (mc.glm("y ~ a", data, "poisson").fit(kind).firth() for kind in ("nonrobust", "HC0"))
    assert_allclose(robust.cov_params(), plain.cov_params())


def test_two_way_clusters_have_the_degrees_of_freedom_of_the_fewer():
    data = noise("ay", 60).assign(firm=lambda d: d.index // 5, year=lambda d: d.index % 5)
    assert mc.ols("y ~ a", data, cluster=["firm", "year"]).fit().safer().df_resid_inference == 4


def test_hc0_is_widened_for_what_many_small_groups_absorb():
    fit = mc.ols("y ~ a | pair", noise("ay", 4000).assign(pair=lambda d: d.index // 2)).fit("HC0")
    assert_allclose(np.ptp(fit.safer_int().to_numpy()) / np.ptp(fit.conf_int().to_numpy()), np.sqrt(2), rtol=0.01)


def test_a_logit_with_effects_is_stretched_by_the_bias_of_its_fit_with_dummies():
    data = noise("a", 600).assign(unit=lambda d: d.index // 6)
    data["y"] = (np.random.default_rng(1).logistic(size=600) < data.a).astype(float)
    data = data[data.groupby("unit").y.transform("std") > 0]
    theirs = sm.GLM.from_formula("y ~ 0 + C(unit) + a", data, family=sm.families.Binomial()).fit(tol=1e-12)
    x, covariance, mean = theirs.model.exog, theirs.cov_params().to_numpy(), theirs.fittedvalues.to_numpy()
    leverage = mean * (1 - mean) * ((x @ covariance) * x).sum(axis=1)
    share = (covariance @ x.T @ (leverage * (mean - 0.5)))[-1] / theirs.params["a"]
    found = mc.glm("y ~ a | unit", data, "binomial").fit().safer_int().loc["a"]
    assert_allclose(found, theirs.conf_int().loc["a"] * np.array([1 - share, 1]), rtol=1e-5)


def test_an_effect_that_divides_the_units_brings_the_bias_whatever_it_is_called():
    data = dynamic_panel(1).assign(firm=lambda d: -d.unit)
    named, other = (
        mc.ols(f"y ~ lag(y) + a | {effect} + year", data, unit="unit", time="year").fit() for effect in ("unit", "firm")
    )
    assert_allclose(other.safer_int(), named.safer_int())
    assert other.safer_int().loc["lag(y)", 1] > other.conf_int().loc["lag(y)", 1]
