"""Each figure in a sentence of advice is the one that a separate calculation gives."""

import math

import numpy as np
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import mcdiag as mc
from tests.made_up import noise, panel, sentences
from tests.quoted import assert_quotes, vifs_of


def test_moderate_collinearity_is_put_as_a_ratio_of_standard_errors():
    data = noise("aby").assign(b=lambda d: d.a + 0.4 * d.b)
    growth = vifs_of(data[["a", "b"]]).max() ** 0.5
    diagnosis = mc.diagnose("y ~ a + b", data)
    assert_quotes(diagnosis, "so its standard error is # times", growth)
    assert_quotes(diagnosis, "no standard error is more than # times", growth)


def test_a_focus_that_shares_in_the_collinearity_is_given_its_largest_ratio():
    data = noise("abcdey").assign(d=lambda d: 3 * d.a + d.b + 1.5 * d.c + d.d)
    vifs = vifs_of(data.drop(columns="y"))
    diagnosis = mc.diagnose("y ~ .", data, focus=["b", "c", "e"])
    assert_quotes(diagnosis, "Their standard errors are up to # times", vifs[["b", "c"]].max() ** 0.5)
    assert_quotes(diagnosis, "below the threshold of # (a VIF of #)", 5**0.5, 5)
    assert "does not affect e." in sentences(diagnosis) and "b and c share in" in sentences(diagnosis)


def test_the_answer_says_how_little_the_effects_leave_and_of_which_terms():
    data = panel()
    level = data.firm.str[1:].astype(int)
    data = data.assign(a=0.2 * data.a + level, b=0.6 * data.b - level)
    left = (data.a - data.groupby("firm").a.transform("mean")).var() / data.a.var()
    both = mc.diagnose("y ~ a + b | firm", data)
    assert_quotes(both, "leave only #% of the variance of a to estimate", 100 * left)
    assert "Much the same holds for b." in sentences(both)
    assert "Much the same" not in sentences(mc.diagnose("y ~ a | firm", data))


def test_a_sum_of_lags_is_quoted_with_its_error_and_its_p_value():
    data = noise("ay", 120).assign(a=lambda d: (d.a + 0.5).cumsum())
    data = data.assign(before=data.a.shift(), y=100 * data.y + 0.5 * data.a)
    test = smf.ols("y ~ a + before", data).fit().t_test("a + before = 0")
    expected = test.effect.item(), test.sd.item(), test.pvalue.item()
    assert_quotes(mc.diagnose("y ~ a + before", data), "combined effect: # (standard error #), with p = #", *expected)


def test_differences_that_are_correlated_get_hac_errors_and_their_own_rsquared():
    shocks = noise("aby", 150).ewm(alpha=0.3).mean()
    data = (shocks + np.array([0.5, 0.5, 0]) + np.outer(shocks.a, [0, 0, 0.5])).cumsum()
    diagnosis = mc.diagnose("y ~ a + b", data)
    lags = {"maxlags": math.ceil(149 ** (1 / 3))}
    expected = smf.ols("y ~ a + b", data.diff()).fit(cov_type="HAC", cov_kwds=lags)
    (step,) = [step for step in diagnosis.next_steps if "diff(" in step]
    assert_allclose(eval(step).bse, expected.bse)
    assert_quotes(diagnosis, "the changes in y (R-squared #)", expected.rsquared)


@pytest.mark.parametrize("spread", [0.05, 0.4, 5])
def test_leaving_out_an_exact_copy_states_the_largest_vif_that_is_left(spread):
    data = noise("abcy").assign(b=lambda d: d.a + spread * d.b, twice=lambda d: 2 * d.c)
    diagnosis, largest = mc.diagnose("y ~ a + b + c + twice", data), vifs_of(data[["a", "b", "c"]]).max()
    assert_quotes(diagnosis, "the largest VIF becomes #", largest)
    assert ("Then diagnose the new fit" in sentences(diagnosis)) == (largest >= 5)
    assert "then include the effect of what is left out" in sentences(diagnosis)


def test_leaving_out_a_constant_column_passes_no_effect_on():
    text = sentences(mc.diagnose("y ~ a + k", noise("ay").assign(k=3.0)))
    assert "Leave out k" in text and "then include the effect" not in text


def test_a_joint_test_is_spelt_out_only_while_it_is_short():
    data = noise("ay").assign(a=lambda d: np.exp(d.a / 2))
    parts = ["a", "np.log(a)", "np.sqrt(a)", "np.tanh(a)", "np.arctan(a)"]
    for count in (2, 4, 5):
        formula = "y ~ " + " + ".join(parts[:count])
        diagnosis = mc.diagnose(formula, data)
        assert_quotes(diagnosis, "That test gives p = #", smf.ols(formula, data).fit().f_pvalue)
        assert any("f_test" in step for step in diagnosis.next_steps) == (count <= 4)


def test_a_term_to_leave_out_comes_with_its_p_value_and_the_vif_without_it(hald):
    diagnosis, x = mc.diagnose("y ~ .", hald), hald.drop(columns="y")
    full = smf.ols("y ~ x1 + x2 + x3 + x4", hald).fit()
    assert_quotes(diagnosis, "Leave out x4, which adds little to the other terms (p = #)", full.pvalues["x4"])
    assert_quotes(diagnosis, "VIF falls from # to #,", vifs_of(x).max(), vifs_of(x.drop(columns="x4")).max())


def test_a_selection_names_the_call_that_would_make_it_again(hald):
    fit = mc.ols("y ~ .", hald).fit()
    for call in ('select("vif")', 'select("vif", threshold=3)', 'select("p", direction="forward")', 'select("bic")'):
        assert f".{call}.results" in sentences(eval(f"fit.{call}.results", {"fit": fit})).replace("=3.0", "=3")


def test_a_focus_of_one_term_is_spoken_of_by_name_and_one_of_several_by_its_largest_vif():
    data = noise("aby").assign(a=lambda d: d.a + 6)
    formula, largest = "y ~ a + I(a**2) + b", vifs_of(data[["a", "b"]].assign(square=data.a**2))["a"]
    one, two = (mc.diagnose(formula, data, focus=focus) for focus in (["a"], ["a", "b"]))
    assert_quotes(one, "the VIF of a falls from # to", largest)
    assert_quotes(two, "the largest VIF in the focus falls from # to", largest)
    plain = noise("aby").assign(b=lambda d: d.a + 0.1 * d.b)
    assert "Its VIF is" in sentences(mc.diagnose("y ~ a + b", plain, focus=["a"]))
    assert "The largest VIF is" in sentences(mc.diagnose("y ~ a + b", plain, focus=["a", "b"]))


def test_the_signs_that_are_not_printed_are_counted():
    diagnosis = mc.diagnose((0.1 * noise("abcdefgh")).add(noise("e", seed=1).e, axis=0))
    text = sentences(diagnosis.summary(details=True))
    hidden = [found for found in diagnosis.findings if found.kind == "correlation" and found.message not in text]
    assert hidden and f"({len(hidden)} more in .findings.)" in text
