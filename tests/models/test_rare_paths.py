"""Searches and refusals that ordinary data seldom reach."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from statsmodels.miscmodels.ordinal_model import OrderedModel

import mcdiag as mc
from tests.made_up import noise, sentences

CARS = mc.datasets.load("mtcars")


@pytest.mark.parametrize("size", [1e-4, 1e4])
def test_a_glms_ridge_finds_its_df_far_from_the_k_of_least_squares(size):
    ridge = mc.glm("carb ~ wt + hp + disp", CARS.assign(carb=size * CARS.carb), "quasipoisson").fit().ridge(df=1.5)
    assert ridge.edf == pytest.approx(1.5)
    assert np.isclose(ridge.plot_cv().lines[0].get_xydata(), [ridge.k, 1.5]).all(axis=1).any()


def test_restrictions_that_alone_prevent_separation_have_no_test():
    with pytest.warns(mc.McdiagWarning, match="separation"):
        fit = mc.glm("am ~ wt + gear", CARS, "binomial").fit()
    with pytest.warns(mc.McdiagWarning, match="without them the response is separated"):
        restricted = fit.restrict("gear = 0")
    assert_allclose(restricted.params[:2], mc.glm("am ~ wt", CARS, "binomial").fit().params, rtol=1e-6)


def test_an_offset_in_some_rows_of_a_least_squares_fit_is_refused():
    with pytest.raises(mc.McdiagError, match="has an offset"):
        mc.wrap(sm.OLS(CARS.mpg, sm.add_constant(CARS.wt), offset=CARS.am).fit())


def test_an_ordered_model_with_an_offset_has_the_vifs_of_its_own_covariance():
    data = noise("abeo", 400).eval("b = a + b / 2")
    grade = pd.cut(data.a + 2 * data.o + data.e, [-np.inf, -1, 0, 2, np.inf], labels=False)
    fit = OrderedModel(grade, data[["a", "b"]], offset=2 * data.o.to_numpy()).fit(method="bfgs", disp=0)
    expected = mc.vif(mc.from_covariance(fit.cov_params().iloc[:2, :2]))
    assert_allclose(mc.vif(fit).to_frame()["vif"], expected.to_frame()["vif"], rtol=1e-3)


def test_one_share_above_1_in_a_test_table_is_refused():
    fit = mc.glm("am ~ wt", CARS, "binomial").fit()
    with pytest.raises(mc.DataError, match="runs from 0 to 2"):
        mc.compare(fit, test=CARS.assign(am=CARS.am + (CARS.gear == 5)))


def test_a_selection_quotes_the_largest_vif_of_its_terms_as_they_were_written():
    chosen = mc.select("mpg ~ hp + I(hp**2) + qsec", CARS)
    largest = chosen.results.vif().to_frame()["vif"].max()
    assert f"in that form the largest VIF is {largest:.3g}" in sentences(chosen)


def test_effects_that_reproduce_one_level_of_a_factor_are_said_to():
    data = noise("y", 60).assign(unit=np.arange(60) // 6, g=lambda d: np.where(d.unit < 3, "r", np.tile([*"pq"], 30)))
    with pytest.warns(mc.McdiagWarning):
        fit = mc.ols("y ~ g | unit", data).fit()
    assert [found.value for found in fit.diagnose().findings if found.kind == "absorbed"] == [1.0]


@pytest.mark.parametrize("first", [0, 3])
def test_driscoll_and_kraays_errors_count_small_whole_times_as_statsmodels_does(first):
    time = np.tile(first + 2 * np.arange(30), 2)
    options = {"cov_type": "hac-groupsum", "cov_kwds": {"time": time, "maxlags": 3}}
    data = noise("ay", 60)
    assert_allclose(mc.ols("y ~ a", data).fit(**options).bse, smf.ols("y ~ a", data).fit(**options).bse)


def test_a_column_that_a_matrix_of_correlations_cannot_multiply_is_refused():
    with pytest.raises(mc.DataError, match="wt:hp needs individual rows"):
        mc.ols("mpg ~ wt * hp", mc.from_correlation(CARS.corr(), 32))
