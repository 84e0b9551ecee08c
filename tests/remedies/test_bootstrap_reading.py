"""What a bootstrap's summary says follows from its draws."""

import numpy as np
import pytest

import mcdiag as mc
from tests.made_up import noise, sentences
from tests.quoted import assert_quotes


@pytest.fixture(scope="module")
def again():
    data = noise("abcy", 60).assign(y=lambda d: d.y + d.a + 0.2 * d.b)
    return mc.ols("y ~ a + b + c", data).fit().bootstrap(200)


def test_a_sign_is_unsettled_once_more_than_a_tail_of_the_draws_reverse_it(again):
    flipped = (np.sign(again.draws) != np.sign(again.to_frame()["estimate"])).mean()[1:]
    name, share = flipped.idxmax(), flipped.max()
    assert 0 < share < 0.45
    assert_quotes(again.summary(alpha=1.9 * share), f"opposite sign for {name} (#% of draws)", 100 * share)
    assert "opposite sign" not in sentences(again.summary(alpha=2.1 * share))


def test_the_levels_that_are_quoted_follow_alpha(again):
    summary = again.summary(alpha=0.2)
    assert_quotes(summary, "the middle #% of the draws", 80)
    assert_quotes(summary, "at least #% of the draws agree", 90)


def test_more_draws_are_asked_for_until_each_tail_has_five(again):
    assert "Use n=250 or more" in sentences(again.summary(alpha=0.04))
    assert "few draws" not in sentences(again.summary(alpha=0.06))


def test_the_shares_of_draws_that_choose_otherwise(hald):
    fit = mc.ols("y ~ .", hald).fit().select("bic").results
    again = fit.bootstrap(40)
    is_chosen = again.draws.dropna().drop(columns="Intercept") != 0
    kept = is_chosen.columns.isin(fit.params.index)
    assert_quotes(again, "#% of the draws chose the same columns", 100 * (is_chosen == kept).all(axis=1).mean())
    dropped, rivals = 1 - is_chosen.loc[:, kept].mean(), is_chosen.loc[:, ~kept].mean()
    assert_quotes(again, f"dropped what the fit kept: {dropped.idxmax()} (#% of", 100 * dropped.max())
    assert_quotes(again, f"kept what the fit dropped: {rivals.idxmax()} (#% of", 100 * rivals.max())


def test_the_pair_that_moves_together_most_is_named_with_its_rank_correlation(hald):
    again = mc.ols("y ~ x1 + x2 + x4", hald.assign(x4=-hald.x4)).fit().bootstrap(100)
    link = again.draws.x2.corr(again.draws.x4, method="spearman")
    assert_quotes(again, "x2 and x4 trade off against each other (rank correlation #)", link)


def test_draws_that_miss_a_rare_level_are_counted():
    data = noise("ay", 40).assign(rare=lambda d: (d.index < 2).astype(float))
    with pytest.warns(mc.McdiagWarning, match="do not determine"):
        again = mc.ols("y ~ a + rare", data).fit().bootstrap(100)
    assert_quotes(again, "do not determine rare (#% of draws)", 100 * again.draws.rare.isna().mean())


def test_draws_that_separate_the_response_are_counted():
    data = noise("a", 60).assign(rare=lambda d: (d.index < 4).astype(float), y=lambda d: d.index % 2)
    with pytest.warns(mc.McdiagWarning, match="separate"):
        again = mc.glm("y ~ a + rare", data, "binomial").fit().bootstrap(40)
    is_infinite = np.isinf(again.draws.rare)
    assert f"In {is_infinite.sum()} draws of 40 the predictors separate" in sentences(again)
    assert_quotes(again, "no finite value for rare (#% of draws)", 100 * is_infinite.mean())


def test_a_long_table_shows_the_largest_standardised_slopes():
    data = noise([f"x{j}" for j in range(70)], 300)
    data = data.assign(y=data.x65 - data.x66 + noise("e", 300, 1).e)
    data = data.assign(x65=1e6 * data.x65, x66=1e-6 * data.x66, x67=1e-6 * data.x67)
    shown = mc.ols("y ~ .", data).fit().bootstrap(10).summary().tables[1].index
    assert len(shown) < 70 and {"Intercept", "x65", "x66"} <= set(shown)


def test_a_sign_is_settled_while_no_more_than_a_tail_of_the_draws_reverse_it(again):
    share = (again.draws.b < 0).mean()
    assert 0 < share < 0.2
    for factor in (1.9, 2.1):
        text = sentences(again.summary(alpha=factor * share))
        assert ("the sign of a and b" in text or "the sign of b" in text) == (factor > 2)


def test_a_pair_that_trades_off_is_found_beside_one_that_moves_together_less():
    data = noise("abcdy", 60).assign(b=lambda d: 0.4 * d.b - d.a, d=lambda d: d.c + 0.1 * d.d)
    assert "c and d trade off" in sentences(mc.ols("y ~ .", data).fit().bootstrap(60))


@pytest.mark.parametrize("size", [1e-3, 1e3])
def test_a_slope_that_rests_on_one_row_has_no_error_in_any_units_of_weight(size):
    data = noise("ay", 30).assign(rare=lambda d: (d.index == 0).astype(float), w=lambda d: size * (1 + d.index % 3))
    with pytest.warns(mc.McdiagWarning, match="just one"):
        errors = mc.ols("y ~ a + rare", data, weights="w").fit().bootstrap(20).to_frame()["se"]
    assert errors.isna().tolist() == [False, False, True]


def test_the_notes_on_bounds_are_for_a_fit_that_has_them(hald):
    fit = mc.ols("y ~ x1 + x2", hald).fit()
    on_one, within, equal = (sentences(fit.restrict(text).bootstrap(10)) for text in ("x1 <= 1", "x1 <= 9", "x1 = x2"))
    assert "rests on a bound" in on_one and "rests on a bound" not in within
    assert "without its bounds" in within and "without its bounds" not in equal
