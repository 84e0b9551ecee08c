"""Restrictions with weights and signs: how they are written, met and tested."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats

import mcdiag as mc
from tests.made_up import noise, sentences

pytestmark = pytest.mark.filterwarnings("ignore:Exact dependence", "ignore:The restrictions leave an exact")


@pytest.fixture
def data():
    return noise("abcy", 50).assign(y=lambda d: d.y + d.a - d.b)


def test_they_are_written_back_with_their_weights_and_signs(data):
    fit = mc.ols("y ~ a + b + c", data).fit()
    assert fit.restrict("a - 2 * b = 1, b - c = 0").restrictions == ["a - 2 * b = 1", "b - c = 0"]
    assert fit.restrict("4 * a <= 1, b - a >= -3").restrictions == ["4 * a <= 1", "- a + b >= -3"]


@pytest.mark.parametrize("bound", ["4 * a <= 1", "-4 * a >= -1"])
def test_a_weighted_bound_holds_its_slope_at_the_quotient(data, bound):
    fit = mc.ols("y ~ a + b + c", data).fit().restrict(bound)
    assert fit.params["a"] == 0.25 and fit.on_bound == ["a"]
    assert_allclose(fit.params.drop("a"), smf.ols("I(y - a / 4) ~ b + c", data).fit().params)


@pytest.mark.parametrize("others", ["", ", b <= 9", ", b <= 9, c <= 9"])
def test_a_bound_is_rejected_by_a_one_sided_test_with_bonferronis_allowance(data, others):
    fit, count = mc.ols("y ~ a + b + c", data).fit(), 1 + others.count(",")
    critical = stats.t.isf(0.05 / count, fit.df_resid)
    for factor in (0.98, 1.02):
        limit = fit.params["a"] - factor * critical * fit.bse["a"]
        assert ("reject no bound" in sentences(fit.restrict(f"a <= {limit}{others}"))) == (factor < 1)


def test_a_joint_hypothesis_may_repeat_a_restriction(data):
    fit = mc.ols("y ~ a + b + c", data).fit().restrict("a + b = 0")
    assert fit.f_test("a + b = 0, c = 0").pvalue == pytest.approx(fit.pvalues["c"])


def test_there_is_an_overall_test_only_if_every_restriction_allows_slopes_of_0(data):
    def overall(restrictions):
        tables = mc.ols("y ~ a + b + c", data).fit().restrict(restrictions).summary(style="sas").tables
        return next(table for table in tables if "Sum of Squares" in table)["F Value"].iloc[0]

    assert overall("a + b = 0, c = 0") == pytest.approx(smf.ols("y ~ I(a - b)", data).fit().fvalue)
    assert np.isnan(overall("a + b = 0, c = 0.1"))


@pytest.mark.parametrize("unit", [1e-8, 1, -1e8])
def test_a_row_is_predicted_only_if_the_dependences_that_it_breaks_are_settled(data, unit):
    data = unit * data.assign(d=2 * data.a, e=-data.b, f=3 * data.c)
    fit = mc.ols("y ~ .", data).fit().restrict("d = 0")
    new = data[:3].copy()
    new.loc[1, "d"] += unit
    new.loc[2, "e"] += unit
    with pytest.warns(mc.McdiagWarning, match=r"b \+ e = 0|d = 2 a"):
        found = fit.predict(new)
    assert_allclose(found, [*smf.ols("y ~ a + b + c", data).fit().predict(new[:2]), np.nan])


def test_the_warning_quotes_the_dependence_that_a_row_breaks(data):
    data = data.assign(d=2 * data.a, e=3 * data.b)
    fit = mc.ols("y ~ .", data).fit()
    for name, equation in {"d": "d = 2 a", "e": "e = 3 b"}.items():
        with pytest.warns(mc.McdiagWarning, match=equation):
            fit.predict(data[:2].assign(**{name: 9.0}))


def test_residuals_are_the_response_less_the_fit_when_the_intercept_is_fixed(data):
    fit = mc.ols("y ~ a + b", data).fit().restrict("Intercept = 3")
    assert_allclose(fit.resid, smf.ols("I(y - 3) ~ 0 + a + b", data).fit().resid)


@pytest.mark.parametrize("shift", [0, 5, -5])
def test_only_the_bound_that_is_crossed_holds_the_fit_back(data, shift):
    fit = mc.ols("y ~ a + b + c", data.assign(y=data.y + shift * (data.a + data.b + data.c))).fit()
    bounded = fit.restrict(f"a <= {shift + 0.5}, b >= {shift - 2}, c <= {shift + 1}")
    assert bounded.on_bound == ["a"]
    assert_allclose(bounded.params[["b", "c"]] - shift, smf.ols("I(y - a / 2) ~ b + c", data).fit().params[1:])


def test_a_hypothesis_that_contradicts_the_restrictions_is_refused(data):
    with pytest.raises(mc.McdiagError, match="already say"):
        mc.ols("y ~ a + b + c", data).fit().restrict("a + b = 0").f_test("a = 1, b = 1")


def test_several_aliased_columns_are_spoken_of_in_the_plural():
    data = noise("abcy", 30).assign(d=lambda t: 2 * t.a, e=lambda t: 3 * t.b)
    with pytest.warns(mc.McdiagWarning, match="The coefficients of d and e are set to 0"):
        fit = mc.ols("y ~ .", data).fit()
    with pytest.warns(mc.McdiagWarning, match="the coefficients of d and e are set to 0"):
        fit.restrict("c = 0")
