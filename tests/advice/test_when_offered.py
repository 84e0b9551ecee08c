"""A step is offered where its conditions hold, and not otherwise."""

import numpy as np
import pytest
import statsmodels.formula.api as smf

import mcdiag as mc
from tests.made_up import mixed, noise, sentences
from tests.quoted import assert_quotes, vifs_of


def pair(spread, rows=60):
    return noise("abcy", rows).assign(b=lambda d: d.a + spread * d.b)


def test_a_table_is_screened_only_if_its_collinearity_is_severe(hald):
    assert "Doing nothing is usually right" in sentences(mc.diagnose(pair(0.35, 200)))
    x = hald.drop(columns="y")
    diagnosis = mc.diagnose(x)
    assert diagnosis.next_steps[0] == "mc.select(data)"
    assert_quotes(
        diagnosis, "Without x4, the largest VIF falls from # to #.", *(vifs_of(t).max() for t in (x, x.iloc[:, :3]))
    )


@pytest.mark.parametrize("sign", [1, -1])
def test_a_bound_is_offered_only_if_the_interval_allows_the_expected_sign(sign):
    data = pair(1).assign(y=lambda d: sign * (smf.ols("y ~ a + b + c", d).fit().resid + 2 * d.a + 0.05 * d.c))
    expected, relation = ("-", "<=") if sign > 0 else ("+", ">=")
    diagnosis = mc.diagnose("y ~ a + b + c", data, {"a": expected, "c": expected})
    assert diagnosis.next_steps[1:] == [f'fit.restrict("c {relation} 0")']
    assert "contradict the expected sign of a at" in sentences(diagnosis)


def test_an_intercept_is_offered_only_if_it_brings_the_vifs_down():
    apart, alike = noise("aby", 60) + 10, pair(0.05)
    diagnosis = mc.diagnose("y ~ 0 + a + b", apart)
    assert 'fit.update(". ~ . + 1")' in diagnosis.next_steps
    uncentred = 1 / (1 - (apart.a @ apart.b) ** 2 / (apart.a @ apart.a) / (apart.b @ apart.b))
    assert_quotes(
        diagnosis, "the origin: the largest VIF falls from # to #.", uncentred, vifs_of(apart[["a", "b"]]).max()
    )
    assert 'fit.update(". ~ . + 1")' not in mc.diagnose("y ~ 0 + a + b", alike).next_steps


def test_only_the_terms_whose_vifs_halve_stand_in_for_one_that_is_left_out():
    data = pair(0.05).assign(y=lambda d: smf.ols("y ~ a + b + c", d).fit().resid + d.a + d.c)
    assert "Then a stands in for it" in sentences(mc.diagnose("y ~ a + b + c", data))


def test_ridge_is_not_offered_if_it_would_overturn_a_significant_slope_or_gain_nothing():
    data = pair(0.05).assign(errors=lambda d: smf.ols("y ~ a + b + c", d).fit().resid)

    def is_offered(signal):
        return "fit.ridge()" in mc.diagnose("y ~ a + b + c", data.assign(y=data.errors + signal)).next_steps

    assert is_offered(data.a + data.b) and is_offered(data.a + data.b + 3 * data.c)
    assert not is_offered(30 * data.a - 4 * data.b)


def test_an_exact_dependence_with_a_factor_in_focus_points_to_a_test_of_whole_terms():
    data = mixed().assign(d=lambda t: 2.5 * (t.g == "q"))
    assert mc.diagnose("y ~ a + g + d", data, focus=["g", "d"]).next_steps[1] == "fit.anova(typ=2)"
    assert "No method can estimate d" in sentences(mc.diagnose("y ~ a + g + d", data, focus=["d"]))


def test_new_rows_are_not_suggested_for_columns_that_are_tied_or_a_total():
    data = noise("abcdey", 20).assign(b=lambda d: d.a + 0.1 * d.b + 0.3 * np.sin(7 * d.y))

    def suggests(formula, **columns):
        return "fit.suggest_rows(4)" in mc.diagnose(formula, data.assign(**columns)).next_steps

    assert suggests("y ~ a + b + c") and suggests("y ~ a + b + g", g=np.resize(list("uv"), 20))
    assert not suggests("y ~ a + b + c", b=data.a + 0.01 + 0.3 * data.d.abs())
    assert not suggests("y ~ a + b + c", b=-np.exp(data.a / 4))
    assert not suggests("y ~ a + b + c + d + s", s=data.c + data.d + 0.1 * data.e)


def test_a_term_that_lost_a_partner_is_told_from_one_that_kept_its_own():
    data = noise("abcdy").assign(b=lambda d: d.a + 0.3 * d.b, d=lambda d: d.c + 0.7 * d.d)
    reduced = mc.ols("y ~ .", data).fit().update(". ~ . - b")
    assert reduced.diagnose().unaffected == ["c", "d"] and "But a was correlated with" in sentences(reduced)


def test_differences_quote_the_largest_vif_that_is_left():
    shocks = noise("abcy", 120).assign(b=lambda d: d.a + d.b)
    data = (shocks + 2).cumsum()
    expected = (vifs_of(table[["a", "b", "c"]]).max() for table in (data, data.diff()))
    assert_quotes(
        mc.diagnose("y ~ a + b + c", data), "relate their changes: the largest VIF falls from # to #.", *expected
    )


def test_a_restriction_on_the_intercept_leaves_uncentred_columns_to_diagnose():
    data = noise("aby", 60) + 10
    restricted = mc.ols("y ~ a + b", data).fit().restrict("Intercept = 0").diagnose()
    plain = mc.diagnose("y ~ 0 + a + b", data)
    assert restricted.verdict == plain.verdict == "severe"
    assert restricted.to_frame()["value"].tolist() == pytest.approx(plain.to_frame()["value"].tolist())


@pytest.mark.parametrize("sign", [1, -1])
def test_columns_that_never_cross_or_keep_their_ranks_are_tied_at_any_level(sign):
    data = noise("abdy", 20).assign(a=lambda d: d.a + 50)

    def suggests(b):
        return "fit.suggest_rows(4)" in mc.diagnose("y ~ a + b", data.assign(b=b)).next_steps

    gaps = sign * (0.01 + 0.4 * data.d.abs())
    assert not suggests(data.a + gaps) and suggests(data.a + gaps + 9 * sign)
    assert not suggests(sign * np.exp((data.a - 50) / 4))


@pytest.mark.parametrize(("count", "is_offered"), [(2, False), (4, True)])
def test_cross_validation_is_offered_only_with_groups_enough_for_its_folds(count, is_offered):
    data = pair(0.05).assign(group=lambda d: d.index % count)
    for model in (mc.ols("y ~ a + b | group", data), mc.ols("y ~ a + b", data, cluster="group")):
        assert any("mc.compare" in step for step in model.fit().diagnose().next_steps) == is_offered


def test_a_table_with_more_columns_than_rows_is_sent_to_ridge_only_if_it_has_a_response():
    data = noise("abcdefy", 5)
    assert mc.diagnose("y ~ .", data).next_steps[0] == 'mc.ridge("y ~ .", data).fit()'
    assert mc.diagnose("~ .", data).next_steps == ['mc.pca("~ .", data)']


def test_without_a_fit_centring_is_the_last_word_only_if_it_is_enough():
    data = pair(0.05).assign(c=lambda d: d.c + 9)
    assert not any("mc.pca" in step for step in mc.diagnose("~ c + I(c**2)", data).next_steps)
    assert any("mc.pca" in step for step in mc.diagnose("~ a + b + c + I(c**2)", data).next_steps)


def test_a_focus_shares_in_collinearity_only_if_the_inflated_terms_raise_its_vif():
    data = noise("abcdy", 400).assign(b=lambda d: d.a + 0.1 * d.b, d=lambda d: d.c + d.d)
    assert "does not affect c." in sentences(mc.diagnose("y ~ .", data, focus=["c"]))
    assert "c shares in the collinearity" in sentences(
        mc.diagnose("y ~ .", data.assign(c=data.c + data.a), focus=["c"])
    )


def test_without_a_combination_to_report_severe_terms_are_read_together():
    data = mixed().assign(m=lambda d: 0.05 * d.a + d.g.map({"p": 0, "q": 1, "r": 3}), y=noise("y", 60, 1).y)
    diagnosis = mc.diagnose("y ~ g + m + c", data)
    test = smf.ols("y ~ g + m + c", data).fit().f_test("g[T.q] = 0, g[T.r] = 0, m = 0")
    assert_quotes(diagnosis, "no harm to their joint test. That test gives p = #", float(test.pvalue))
    assert "Read g and m together" in sentences(diagnosis)


def test_a_significant_term_is_never_the_one_to_leave_out():
    data = pair(0.05, 200).assign(y=lambda d: smf.ols("y ~ a + b + c", d).fit().resid + 3.5 * d.b + 0.5 * d.a)
    fit = mc.ols("y ~ a + b + c", data).fit()
    assert fit.pvalues["b"] < 0.05 < fit.pvalues["a"]
    assert [step for step in fit.diagnose().next_steps if "update" in step] == ['fit.update(". ~ . - a")']


def test_a_product_among_trending_series_is_not_differenced_as_if_it_were_one_of_them():
    data = (noise("aby", 120) + 1).cumsum().join(noise("cd", 120, 1))
    steps = mc.diagnose("y ~ a + b + c:d", data).next_steps
    assert not any("diff(" in step for step in steps)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_series_are_differenced_in_any_units_and_a_clock_is_left_out(unit):
    data = (unit * (noise("aby", 120) + 1).cumsum()).assign(year=range(120))
    assert 'mc.ols("diff(y) ~ diff(a) + diff(b)", data).fit()' in mc.diagnose("y ~ a + b + year", data).next_steps


def test_of_several_partners_the_one_that_the_fit_misses_least_is_left_out():
    data = noise("abcy", 60).assign(c=lambda d: d.a + d.b + 0.1 * d.c)
    errors = smf.ols("y ~ a + b + c", data).fit().resid
    for idle in "abc":
        table = data.assign(y=errors + 0.7 * data[["a", "b", "c"]].drop(columns=idle).sum(axis=1))
        assert f'fit.update(". ~ . - {idle}")' in mc.diagnose("y ~ a + b + c", table).next_steps


def test_a_sum_of_lags_is_not_offered_beside_another_term_of_their_series():
    data = (noise("aby", 120) + 1).cumsum().assign(before=lambda d: d.a.shift(), b=noise("b", 120, 1).b)
    assert 'fit.t_test("a + before = 0")' in mc.diagnose("y ~ a + before + b", data).next_steps
    assert not any("t_test" in step for step in mc.diagnose("y ~ a + before + I(np.sin(9 * a))", data).next_steps)
