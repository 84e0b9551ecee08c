"""The value, the threshold and the terms of each textbook sign, against their definitions."""

import itertools

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats

import mcdiag as mc
from tests.made_up import mixed, noise, sentences
from tests.quoted import assert_quotes, vifs_of


def findings(kind, *arguments):
    return [found for found in mc.diagnose(*arguments).findings if found.kind == kind]


def test_a_vif_is_held_against_the_highest_threshold_that_it_passes():
    data = noise("abcde").assign(b=lambda d: d.a + 0.4 * d.b, d=lambda d: d.c + 0.1 * d.d)
    found, vifs = {each.terms[0]: each for each in findings("vif", data)}, vifs_of(data)
    assert {name: each.threshold for name, each in found.items()} == {"a": 5, "b": 5, "c": 10, "d": 10}
    for name, each in found.items():
        assert_quotes(each.message, f"{name} has VIF # (", vifs[name])


@pytest.mark.parametrize(("spread", "threshold"), [(0.1, 10), (0.02, 30)])
def test_the_condition_number_names_the_terms_behind_it(spread, threshold):
    data = noise("abcd").assign(c=lambda d: d.a + spread * d.c)
    (found,) = findings("condition", data)
    assert found.value == pytest.approx(np.linalg.cond(data.corr()) ** 0.5)
    assert found.terms == ["a", "c"] and found.threshold == threshold


@pytest.mark.parametrize("sign", [1, -1])
def test_a_correlation_near_1_keeps_the_digits_that_tell_it_from_1(sign):
    data = noise("ab").assign(b=lambda d: sign * d.a + 0.02 * d.b)
    (found,) = findings("correlation", data)
    assert found.message == f"a and b have correlation {data.a.corr(data.b):.5f}."


def test_of_very_many_pairs_the_strongest_thousand_are_found_whatever_their_sign():
    generator = np.random.default_rng(0)
    x = generator.standard_normal((30, 800))
    x[:, ::8] = 0.25 * x[:, ::8] + generator.standard_normal((30, 1)) * generator.choice([-1, 1], 100)
    table = pd.DataFrame(x).add_prefix("x")
    r, (first, second) = np.corrcoef(x.T), np.triu_indices(800, 1)
    strongest = np.argsort(-np.abs(r[first, second]))[:1000]
    found = findings("correlation", table)
    assert [each.terms for each in found] == [[f"x{first[i]}", f"x{second[i]}"] for i in strongest]
    assert_allclose([each.value for each in found], r[first, second][strongest])


@pytest.mark.parametrize("sign", [1, -1])
def test_a_slope_against_its_own_correlation_is_found_in_either_direction(sign):
    data = noise("aby").assign(b=lambda d: d.a + 0.3 * d.b, y=lambda d: sign * (0.3 * d.y + 3 * d.a - d.b))
    (found,) = findings("sign", "y ~ a + b", data)
    assert found.terms == ["b"] and found.value == pytest.approx(data.b.corr(data.y))


def test_no_move_is_reported_for_a_slope_that_means_nothing_alone():
    data = noise("ay").assign(a=lambda d: d.a + 6, y=lambda d: d.y + d.a**2)
    moves = [found for found in findings("stability", "y ~ a + I(a**2)", data) if "row" not in found.message]
    assert not moves


@pytest.mark.parametrize("far", [0.8, 3, 30])
def test_a_row_that_breaks_a_dependence_is_given_its_leverage(far):
    data = noise("aby", 40).assign(b=lambda d: d.a + 0.02 * d.b)
    data.loc[7, "b"] += far
    whole, without = (smf.ols("y ~ a + b", rows).fit() for rows in (data, data.drop(7)))
    leverage = whole.get_influence().hat_matrix_diag[7]
    (found,) = findings("leverage", "y ~ a + b", data)
    growth = np.sqrt(np.diag(without.normalized_cov_params) / np.diag(whole.normalized_cov_params))
    assert found.value == pytest.approx(leverage)
    assert_quotes(found.message, "would be up to # times", growth[1:].max())
    shown = float(found.message.partition("leverage ")[2].partition(")")[0])
    assert 0.5 < (1 - shown) / (1 - leverage) < 2


def test_a_leverage_is_reported_only_if_normal_predictors_would_seldom_give_it():
    data = noise("abcdef", 12).assign(b=lambda d: d.a + 0.1 * d.b)
    outcomes = set()
    for far in np.geomspace(0.3, 5, 12):
        moved = data.assign(b=data.b + far * (data.index == 3), y=noise("y", 12, 1).y)
        leverage = smf.ols("y ~ a + b + c + d + e + f", moved).fit().get_influence().hat_matrix_diag[3]
        expected_rows = 12 * stats.beta.cdf(1 - leverage, 5 / 2, 6 / 2)
        is_reported = any("row 3 " in found.message for found in findings("leverage", "y ~ .", moved))
        assert is_reported == (expected_rows <= 0.05)
        outcomes.add(is_reported)
    assert outcomes == {True, False}


def test_stability_names_the_row_that_moves_a_slope_most_and_counts_the_others():
    data = noise("abcy", 30)
    for row, (name, size) in enumerate([("a", 9), ("b", 14), ("c", 9)]):
        data.loc[row, [name, "y"]] = 4, size
    fit = smf.ols("y ~ a + b + c", data).fit()
    moves = pd.Series(
        [
            ((smf.ols("y ~ a + b + c", data.drop(row)).fit().params - fit.params) / fit.bse)[1:].abs().max()
            for row in data.index
        ]
    )
    stability = mc.ols("y ~ a + b + c", data).fit().stability()
    assert_allclose(stability.rows["max_change"], moves)
    assert f"row {moves.idxmax()} moves" in sentences(stability)
    assert_quotes(stability, "over one standard error for # other row", (moves > 1).sum() - 1)


def test_weights_widen_a_vifs_interval_as_fewer_rows_would():
    data = mixed(81).assign(w=np.resize([1.0, 1.0, 4.0], 81))
    share = data.w.mean() ** 2 / (data.w**2).mean()
    covariance = np.cov(data[["a", "b", "c"]].T, aweights=data.w)
    correlations = pd.DataFrame(covariance / np.sqrt(np.outer(*[np.diag(covariance)] * 2)), list("abc"), list("abc"))
    fewer, more = (
        mc.vif(mc.from_correlation(correlations, rows)).conf_int(0.2)
        for rows in (int(80 * share) + 1, int(80 * share) + 2)
    )
    width = np.ptp(mc.vif("~ a + b + c", data, weights="w").conf_int(0.2).to_numpy(), axis=1)
    assert (np.ptp(more.to_numpy(), axis=1) <= width).all() and (width <= np.ptp(fewer.to_numpy(), axis=1)).all()


def test_importance_says_which_terms_add_far_less_or_far_more_when_last():
    data = noise("abcdey", 400).assign(b=lambda d: d.a + 0.2 * d.b, e=lambda d: d.d + 0.2 * d.e)
    data["y"] = 0.1 * data.y + data.a + data.c + 5 * (data.d - data.e)
    text = sentences(mc.ols("y ~ .", data).fit().importance())
    assert any(f"{x} and {y} each add far less last" in text for x, y in itertools.permutations("ab"))
    assert any(f"{x} and {y} each add far more last" in text for x, y in itertools.permutations("de"))
    assert "c and" not in text and " c, " not in text and "and c each" not in text


def test_each_column_of_a_table_of_vifs_follows_from_the_auxiliary_regression():
    data = mixed()
    explained = [smf.ols(f"{name} ~ a + b + c - {name}", data).fit().rsquared for name in "abc"]
    left, vif = 1 - np.array(explained), mc.vif("~ a + b + c", data)
    expected = np.column_stack([1 / left, left**-0.5, left, explained])
    assert_allclose(vif.to_frame()[["vif", "se_factor", "tolerance", "r_squared"]], expected)
    assert_allclose(vif.summary().tables[1][["VIF", "SE factor", "tolerance", "R-squared"]], expected)
    assert "tolerance" not in mc.vif("~ a + b + g", data).summary().tables[1]


def test_farrar_and_glaubers_reading_follows_its_p_value():
    assert "finds that the terms are correlated" in sentences(mc.vif("~ a + b", mixed()).overall)
    assert "finds no evidence" in sentences(mc.vif(noise("ab")).overall)


def test_a_factor_that_the_effects_take_in_part_is_told_from_a_column_that_they_take_whole():
    data = mixed().assign(unit=lambda d: np.where(d.g == "q", d.k, 4 + d.k), level=lambda d: d.unit**2)
    found = {each.terms[0]: each for each in findings("absorbed", "y ~ a + g + level | unit", data)}
    assert {name: each.value for name, each in found.items()} == {"g": 1, "level": 1}
    assert "some or all of the columns of g" in found["g"].message and "columns" not in found["level"].message


def test_a_factor_is_credited_with_the_share_of_a_measurement_that_it_explains():
    data = mixed().assign(m=lambda d: 0.1 * d.a + d.g.map({"p": 0, "q": 1, "r": -2}))
    (found,) = mc.diagnose("~ g + m + c", data).dependencies
    assert_quotes(found.remarks, "g explains #% of the variance of m", 100 * smf.ols("m ~ g", data).fit().rsquared)
