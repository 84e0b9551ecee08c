"""What a reading in words picks out: the groups of variables, the signs and the equations."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import mcdiag as mc
from tests.made_up import noise, sentences
from tests.quoted import assert_quotes


def pairs_with_indices(*indices):
    """Uncorrelated pairs a0 and b0, a1 and b1, ... Each has about that condition index."""
    matrix = np.eye(2 * len(indices))
    for i, index in enumerate(indices):
        matrix[2 * i, 2 * i + 1] = matrix[2 * i + 1, 2 * i] = 1 - 2 / index**2
    names = [f"{letter}{i}" for i in range(len(indices)) for letter in "ab"]
    return mc.from_correlation(pd.DataFrame(matrix, names, names), 100)


@pytest.mark.parametrize(
    ("indices", "groups"),
    [
        ((40, 55), ["2 near dependencies among a0, b0, a1 and b1"]),
        ((40, 65), ["a near dependency among a0 and b0", "a near dependency among a1 and b1"]),
        ((40, 55, 80), ["3 near dependencies among a0, b0, a1, b1, a2 and b2"]),
        ((40, 55, 75, 105), ["a near dependency among a0 and b0", "3 near dependencies among a1, b1, a2, b2"]),
    ],
)
def test_condition_indices_are_read_together_only_while_they_are_alike(indices, groups):
    text = sentences(mc.collin(pairs_with_indices(*indices), center=True))
    assert all(group in text for group in groups), text


def test_groups_of_indices_past_the_eighth_are_counted():
    reading = mc.collin(pairs_with_indices(*(40 * 2.0 ** np.arange(11))), center=True)
    assert "3 more groups of indices are above 30" in sentences(reading)


def test_a_dependency_is_put_down_to_the_intercept_only_if_no_slope_in_it_is_inflated():
    data = noise("abc")
    assert "with the intercept only" in sentences(mc.collin(data.assign(a=data.a + 100)))
    text = sentences(
        mc.collin(data.assign(a=data.a + 3 * data.c, b=data.a + 3 * data.c + 0.1 * data.b + 0.2 * data.c + 3))
    )
    assert "with the intercept only" not in text


def test_a_significant_fit_with_few_significant_terms_is_a_sign_only_under_collinearity():
    def finding(strong, spread):
        data = noise("abcdefy", 100).assign(b=lambda d: d.a + spread * d.b)
        x = data.drop(columns="y")
        errors = smf.ols("y ~ a + b + c + d + e + f", data).fit().resid
        diagnosis = mc.diagnose("y ~ .", x.assign(y=errors + x[list(strong)].sum(axis=1)))
        return [found.message for found in diagnosis.findings if found.kind == "f_vs_t"]

    (message,) = finding("c", 0.1)
    assert "only 1 of the 6 terms is significant" in message
    assert not finding("cd", 0.1) and not finding("c", 5)


def test_the_largest_vifs_are_the_first_findings():
    data = noise("abcde").assign(b=lambda d: d.a + 0.4 * d.b, d=lambda d: d.c + 0.1 * d.d)
    values = [found.value for found in mc.diagnose(data).findings if found.kind == "vif"]
    assert values == pytest.approx(sorted(np.diag(np.linalg.inv(data.corr())), reverse=True)[:4])


def test_a_column_with_a_low_vif_only_helps_in_a_dependency():
    data = noise("abcd", 2000).assign(d=lambda t: t.a + 0.1 * t.b + 0.1 * t.c + 0.08 * t.d)
    (found,) = mc.diagnose(data).dependencies
    assert "a and d nearly determine each other, with help from b and c." in found.remarks


def test_an_equation_keeps_the_digits_of_its_constant_that_its_spread_allows():
    for unit in (1e-3, 1e3):
        data = unit * noise("abe").assign(b=lambda d: 12345.678 + 3 * d.a + 0.1 * d.e).drop(columns="e")
        (found,) = mc.diagnose(data).dependencies
        shown = max(abs(float(word.replace(",", ""))) for word in found.equation.split() if word[-1].isdigit())
        assert shown == pytest.approx(abs(found.constant), abs=found.sd)


def test_a_row_that_creates_or_hides_collinearity_is_quoted_with_both_vifs():
    def largest(rows):
        return 1 / (1 - rows.a.corr(rows.b) ** 2)

    apart, alike = noise("aby", 30), noise("aby", 30).assign(b=lambda d: d.a + 0.1 * d.b)
    apart.loc[4, ["a", "b"]], alike.loc[4, ["a", "b"]] = (30, 30), (2, -2)
    for data, verbs in ((apart, ("creates", "falls")), (alike, ("hides", "rises"))):
        phrase = "Row 4 {} collinearity: without it the largest VIF {} from # to #.".format(*verbs)
        assert_quotes(mc.ols("y ~ a + b", data).fit().stability(), phrase, largest(data), largest(data.drop(4)))


@pytest.mark.parametrize(("index", "level"), [(9, "low"), (11, "moderate"), (31, "moderate"), (33, "severe")])
def test_the_ratio_rule_is_read_from_the_extreme_eigenvalues(index, level):
    reading = mc.collin(pairs_with_indices(index), center=True)
    assert_quotes(reading, f"By the ratio rule, # is {level}:", index**2 - 1)


def test_centred_indices_are_never_put_down_to_the_intercept():
    assert "intercept only" not in sentences(mc.collin(pairs_with_indices(3), center=True, threshold=2))


@pytest.mark.parametrize("sign", [1, -1])
def test_an_equation_puts_what_is_added_before_what_is_taken_away(sign):
    data = noise("abe")
    (found,) = mc.diagnose(data.assign(e=sign * 40 - 3 * data.a + 5 * data.b)).dependencies
    assert found.equation == f"e = 5 b - 3 a {'+' if sign > 0 else '-'} 40"
    (found,) = mc.diagnose(data.assign(e=sign * 40 - 3 * data.a - 5 * data.b)).dependencies
    assert found.equation == ("e = 40 - 3 a - 5 b" if sign > 0 else "e = -3 a - 5 b - 40")


def test_a_joint_test_says_whether_other_terms_are_held_fixed():
    data = noise("abcy").assign(b=lambda d: d.a + 0.1 * d.b)
    alone, beside = (mc.diagnose(formula, data).dependencies[0].remarks for formula in ("y ~ a + b", "y ~ a + b + c"))
    assert "other terms" in beside and "other terms" not in alone
