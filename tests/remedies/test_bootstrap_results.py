"""What a bootstrap reports, and what it refuses."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mcdiag as mc
from mcdiag.core.resampling.bootstrap import percentiles


@pytest.fixture
def fit(cars):
    return mc.ols("mpg ~ wt + disp + hp + drat", cars).fit()


def test_the_frame_sums_up_the_draws(fit):
    chosen = fit.select("bic").results
    result = chosen.bootstrap(60)
    draws, frame = result.draws, result.to_frame(alpha=0.2)
    assert frame.index.tolist() == draws.columns.tolist() == fit.params.index.tolist()
    estimate = chosen.params.reindex(frame.index, fill_value=0.0)
    same_sign = (np.sign(draws) == np.sign(estimate)).mean().where(estimate != 0)
    expected = [estimate, draws.std(), draws.quantile(0.1), draws.quantile(0.9), (draws != 0).mean(), same_sign]
    assert frame.columns.tolist()[:6] == ["estimate", "se", "lower", "upper", "selected", "same_sign"]
    assert_allclose(frame.T[:6], expected, atol=1e-12)


def test_the_confidence_interval_is_the_full_models_over_what_is_drawn(fit, cars):
    expected = fit.get_robustcov_results("HC1").safer().conf_int(0.2)
    for each in (fit, fit.ridge(), fit.pcr(1), fit.select("bic").results):
        assert_allclose(each.bootstrap(10).to_frame(0.2)[["safe_lower", "safe_upper"]], expected)
    grouped = mc.ols("mpg ~ wt | carb", cars.assign(carb=cars.carb.where(cars.carb < 5, 6)), cluster="carb").fit()
    assert_allclose(grouped.ridge(1).bootstrap(10).to_frame()[["safe_lower", "safe_upper"]], grouped.conf_int())


def test_draws_that_agree_only_through_shrinkage_settle_no_sign(fit):
    text = " ".join(str(fit.ridge(1).bootstrap(200)).split())
    assert "settle the sign of wt:" in text and "sign of disp, hp and drat, but no confidence interval" in text


def test_percentiles_pass_over_missing_draws_and_keep_infinite_ones():
    draws = np.array([[1, 2, 3, np.nan, 5], [1, 2, 3, np.inf, np.inf], [-np.inf, 0, 1, 2, 3], [np.nan] * 5]).T
    assert_allclose(percentiles(draws, [0.1, 0.5, 0.9]).T[:3], [[1.3, 2.5, 4.4], [1.4, 3, np.inf], [-np.inf, 1, 2.6]])
    assert np.isnan(percentiles(draws, [0.5])[0, 3])


def test_the_seed_decides_the_draws(fit):
    assert_allclose(fit.bootstrap(600).draws[:10], fit.bootstrap(10).draws)
    assert not np.allclose(fit.bootstrap(10, seed=1).draws, fit.bootstrap(10).draws)


def test_it_pickles_without_the_rows(fit):
    result = fit.bootstrap(50)
    assert str(pickle.loads(stored := pickle.dumps(result))) == str(result)
    assert b"Mazda" not in stored


def test_the_plot_shows_standardised_slopes(fit):
    result = fit.bootstrap(200)
    ax, frame = result.plot(), result.to_frame().iloc[1:]
    assert_allclose(ax.lines[0].get_xdata(), fit.std_params)
    thin = sorted((y, a, b) for lines in ax.collections[::2] for (a, y), (b, _) in lines.get_segments())
    assert_allclose(np.array(thin)[:, 1:], frame[["lower", "upper"]].mul(fit.std_params / frame["estimate"], axis=0))


def test_more_columns_than_rows():
    table = pd.DataFrame(np.random.default_rng(0).standard_normal((20, 71))).add_prefix("x")
    result = mc.pcr("x0 ~ .", table).fit(3).bootstrap(20)
    assert np.isfinite(result.draws).all(axis=None)
    assert result.to_frame()["safe_lower"].isna().all() and "no unbiased fit" in " ".join(str(result).split())
    assert "Showing 40 of 71 rows" in str(result)
    assert "largest 60 of 70" in result.plot().get_title("left")


def test_an_intercept_alone(cars):
    result = mc.ols("mpg ~ 1", cars).fit().bootstrap(4000)
    assert_allclose(result.to_frame()["se"], cars.mpg.std(ddof=0) / np.sqrt(32), rtol=0.04)
    assert "Reading" not in str(result)


@pytest.mark.parametrize("arguments", [{"n": 1}, {"n": 2.5}, {"n": 10**7}, {"seed": -1}, {"seed": None}])
def test_bad_arguments(fit, arguments):
    with pytest.raises(mc.McdiagError, match="must be a whole number"):
        fit.bootstrap(**arguments)


@pytest.mark.filterwarnings("ignore::mcdiag.McdiagWarning")
@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda t: mc.ols("mpg ~ .", t).fit().select("bic").results.update(". ~ . + hp"), "came after"),
        (lambda t: mc.ols("mpg ~ wt", [t[:16], t[16:]]).fit(), r"bootstrap\(\) needs individual rows"),
        (lambda t: mc.ols("mpg ~ wt", mc.from_correlation(t.corr(), 32)).fit(), r"bootstrap\(\) needs"),
        (lambda t: mc.ols("mpg ~ wt | cyl", t).fit(), "groups of cyl, and needs at least 5 of them; the data hold 3"),
        (lambda t: mc.ols("mpg ~ wt", t).fit("HAC", {"maxlags": 9}), "smaller maxlags"),
        (lambda t: mc.ols("mpg ~ wt", t).fit("cluster", {"groups": t[["carb", "gear"]]}), "two crossed"),
        (lambda t: mc.glm("am ~ wt + gear", t, family="binomial").fit(), "or a ridge fit"),
    ],
)
def test_refusals(cars, make, message):
    fit = make(cars)
    with pytest.raises(mc.DataError, match=message):
        fit.bootstrap(10)


def test_a_fit_without_its_rows_is_refused(fit):
    chosen = fit.select("bic")
    chosen.remove_data()
    with pytest.raises(mc.DataError, match="needs individual rows"):
        chosen.results.bootstrap()
