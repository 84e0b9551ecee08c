"""Trends and lags are recognised, and what only looks like them is not."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import mcdiag as mc
from mcdiag.wording import in_prose
from tests.advice.test_tried import followed, prose
from tests.made_up import noise


def causes(fit):
    return {dependency.cause for dependency in fit.diagnose().dependencies}


@pytest.fixture
def series():
    return (noise("aby", 120) + 1).cumsum()


def test_a_common_trend_points_to_differences(series):
    series.loc[50, "a"] = np.nan
    fit = mc.ols("y ~ a + b", series).fit()
    assert causes(fit) == {"common trend"} and not any("suggest_rows" in step for step in fit.diagnose().next_steps)
    assert followed(fit, series)['mc.ols("diff(y) ~ diff(a) + diff(b)", data).fit()'] < 1.1


def test_a_panel_is_not_differenced_across_its_units(series):
    panel = pd.concat(
        [
            series[:30].assign(unit=unit, year=range(30))
            + noise("a", 30, unit).a.to_numpy()[:, None] * [0.3, 0, 1, 0, 0]
            for unit in range(6)
        ]
    )
    for formula, pointer in (("y ~ a + b + year", "within each unit"), ("y ~ a + b | unit", "effect for each period")):
        diagnosis = mc.ols(formula, panel).fit().diagnose()
        assert pointer in prose(diagnosis) and not any("diff(y)" in step for step in diagnosis.next_steps)


def test_a_trend_is_found_within_units_of_different_lengths(series):
    panel = pd.concat([series[:length].assign(unit=length) for length in (20, 40, 60, 80, 100, 120)])
    assert causes(mc.ols("y ~ a + b | unit", panel).fit()) == {"common trend"}


def test_sorted_rows_are_no_trend():
    data = noise("aby").assign(b=lambda d: d.a + 0.1 * d.b).sort_values("a")
    assert causes(mc.ols("y ~ a + b", data).fit()) == {None}
    for seed in range(10):
        curved = noise("aby", seed=seed).assign(b=lambda d: d.a + 0.15 * d.a**2 + 0.05 * d.b).sort_values("a")
        assert causes(mc.ols("y ~ a + b", curved).fit()) == {None}
    assert "common trend" not in causes(mc.ols("conversion ~ temp + time", mc.datasets.load("acetylene")).fit())


@pytest.mark.parametrize("lags", [["a.shift(1)", "a.shift(2)"], ["before", "earlier"]])
def test_neighbouring_lags_point_to_their_sum(series, lags):
    data = series.assign(before=series.a.shift(1), earlier=series.a.shift(2))
    fit = mc.ols(f"y ~ a + {' + '.join(lags)}", data).fit()
    diagnosis = fit.diagnose()
    (step,) = [step for step in diagnosis.next_steps if "t_test" in step]
    assert causes(fit) == {"neighbouring lags"} and eval(step).effect == pytest.approx(fit.params[1:].sum())
    assert f"{in_prose(fit.params[1:].sum())} (standard error" in prose(diagnosis)


def test_more_rows_are_suggested_only_where_they_could_exist(hald):
    def suggests(formula, data):
        return "fit.suggest_rows(4)" in mc.ols(formula, data).fit().diagnose().next_steps

    data = noise("aby", 20).assign(b=lambda d: d.a + 0.1 * d.b + 0.3 * np.sin(7 * d.y))
    assert suggests("y ~ a + b", data) and not suggests("y ~ .", hald)
    for name, values in {"firm_id": data.y.rank(), "year": data.y.rank(), "n": range(20)}.items():
        assert not suggests(f"y ~ a + b + {name}", data.assign(**{name: values}))


@pytest.mark.parametrize(
    "term", ["`a b`", "`a.`", "Q('a b')", "scale(a)", "center(a)", "log(a + 9)", "np.sqrt(a + 9)", "I(2 * a)", "abs(a)"]
)
def test_the_differences_of_any_term_can_be_fitted(series, term):
    series = series.assign(**{"a b": series.a, "a.": series.a})
    fit = mc.ols(f"y ~ {term} + b", series).fit()
    (vif,) = [vif for step, vif in followed(fit, series).items() if "diff(y)" in step]
    assert vif < 1.1


@pytest.mark.parametrize("response", ["1/y", "y - a"])
def test_differences_keep_the_response_the_rows_and_the_covariance(series, response):
    data = (series + 50).assign(year=range(120)).sample(frac=1, random_state=0)
    fit = mc.ols(f"{response} ~ a + b", data, time="year").fit("HAC", {"maxlags": 2})
    (step,) = [step for step in fit.diagnose().next_steps if "diff(" in step]
    expected = mc.ols("diff(r) ~ diff(a) + diff(b)", data.assign(r=data.eval(response)), time="year")
    assert eval(step).bse.tolist() == pytest.approx(expected.fit("HAC", {"maxlags": 2}).bse.tolist())


def test_a_spurious_regression_is_not_reassured(series):
    text = prose(mc.ols("y ~ a + b", series).fit().diagnose())
    assert "do not trust them" in text and "Doing nothing" not in text and "estimable" not in text


def test_noise_about_a_trend_is_not_differenced():
    data = noise("aby", 120).add(0.2 * np.arange(120), axis=0).assign(y=lambda d: d.b + noise("e", 120, 1).e)
    diagnosis = mc.ols("y ~ a + b", data.set_axis(pd.period_range("2000", periods=120, freq="M"))).fit().diagnose()
    assert "Differences would not help" in prose(diagnosis) and not any("diff" in step for step in diagnosis.next_steps)


def test_a_sum_of_lags_has_every_term_of_its_series(series):
    data = series.assign(before=series.a.shift(1), long_before=series.a.shift(9))
    assert 'fit.t_test("a + before + long_before = 0")' in mc.diagnose("y ~ a + before + long_before", data).next_steps
    assert not any("t_test" in step for step in mc.diagnose("y ~ a + lag(a) + I(a^2)", data).next_steps)


def test_a_normal_glm_of_random_walks_gets_the_advice_of_least_squares(series):
    linear, glm = mc.ols("y ~ a + b", series).fit(), mc.glm("y ~ a + b", series).fit()
    assert "residuals wander" in prose(glm.diagnose())
    assert glm.diagnose().next_steps == linear.diagnose().next_steps != []


@pytest.mark.parametrize(("log_mean", "wanders"), [("4 + (y - a) / 10", True), ("2 + a / 40", False)])
def test_counts_are_warned_of_only_if_their_residuals_wander(series, log_mean, wanders):
    counts = series.assign(y=np.random.default_rng(0).poisson(np.exp(series.eval(log_mean))))
    said = prose(mc.glm("y ~ a + b", counts, "poisson").fit().diagnose())
    assert ("residuals wander" in said) == wanders
    assert "Write diff(x) for each series in the formula of mc.ols" in said


def trending_with_no_effect(seed, persistence):
    generator = np.random.default_rng(seed)
    a = generator.normal(0.3, 1, 120).cumsum()
    errors = lfilter([1], [1, -persistence], generator.normal(size=120))
    return pd.DataFrame({"a": a, "b": a + generator.normal(0, 0.25, 120).cumsum(), "y": errors})


@pytest.mark.parametrize(("persistence", "fewest", "most"), [(0.0, 0, 2), (0.55, 30, 40)])
def test_autocorrelated_errors_are_pointed_out_in_place_of_a_false_all_clear(persistence, fewest, most):
    said = [prose(mc.diagnose("y ~ a + b", trending_with_no_effect(seed, persistence))) for seed in range(40)]
    assert fewest <= sum("residuals are correlated over time" in text for text in said) <= most
    assert sum("Doing nothing is reasonable" in text for text in said) <= 3


def test_the_errors_that_are_advised_settle_that_doubt():
    data = trending_with_no_effect(1, 0.55)
    assert 'cov_type="HAC", cov_kwds={"maxlags": 5}' in prose(mc.diagnose("y ~ a + b", data))
    robust = mc.ols("y ~ a + b", data).fit(cov_type="HAC", cov_kwds={"maxlags": 5})
    assert "correlated over time" not in prose(robust.diagnose())
    panel = pd.concat(trending_with_no_effect(seed, 0.55).assign(unit=seed) for seed in range(6))
    assert "its units as cluster" in prose(mc.diagnose("y ~ a + b | unit", panel))
    assert "correlated over time" not in prose(mc.diagnose("y ~ a + b | unit", panel, cluster="unit"))
