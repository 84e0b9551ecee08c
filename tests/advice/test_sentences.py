"""Printed sentences that must not contradict the numbers, or each other."""

import re

import numpy as np
import pytest

import mcdiag as mc
from tests.advice.test_tried import prose as words
from tests.made_up import noise


@pytest.fixture
def cars():
    return mc.datasets.load("mtcars")


def test_the_advice_quotes_a_short_combination_of_inflated_terms(cars):
    assert "Raising wt by 1 and carb by 3 changes" in words(mc.diagnose("mpg ~ .", cars))
    logistic = words(mc.glm("am ~ wt + hp + disp", cars, family="binomial").fit().diagnose())
    assert "wt has a VIF below 5" in logistic and "Raising hp by 1 and disp by 0.7 changes" in logistic


def test_a_safe_term_is_not_blamed_on_a_power(cars):
    text = words(mc.diagnose("mpg ~ wt + hp + I(hp**2)", cars))
    assert "hp and I(hp ** 2) nearly determine each other, with help from wt." in text
    assert "powers and products" not in text


def test_a_focus_shows_only_deletions_that_move_it(cars):
    assert "moves the coefficient of disp" in words(mc.diagnose("mpg ~ .", cars, focus="disp"))
    text = words(mc.diagnose("mpg ~ .", cars, focus="wt"))
    assert "coefficient of disp" not in text and "deleting" not in text.lower()


@pytest.mark.parametrize(("lead", "said"), [(1e-5, "a and b matter most for y, each with"), (0.005, "about equally")])
def test_importance_names_no_winner_in_a_tie(lead, said):
    data = noise("abe")
    data[:] = np.linalg.qr(data - data.mean())[0]
    assert said in words(mc.ols("y ~ a + b", data.assign(y=(1 + lead) * data.a + data.b + data.e)).fit().importance())


def test_a_term_that_never_entered_is_left_out(hald):
    text = words(mc.ols("y ~ .", hald).fit().select("p", direction="stepwise"))
    assert "Leave out x3 and x4." in text
    assert "Add a term if its p-value is at most 0.15, and drop one if its p-value is above 0.15" in text


def test_a_coefficient_fixed_by_restrictions_has_no_error_and_no_vote(hald):
    again = mc.ols("y ~ .", hald).fit().restrict("x1 + x2 = 2, x1 - 3 * x2 = 0.1").bootstrap(50)
    table = again.to_frame()
    assert (table["se"] == 0).tolist() == table["same_sign"].isna().tolist() == [False, True, True, False, False]
    assert "The restrictions fix x1 and x2" in words(again) and "settle the sign of x4:" in words(again)


def test_one_note_covers_every_name_in_another_case(hald):
    text = words(mc.ols("Y ~ X1 + X2", hald).fit().summary())
    assert text.count("is the column") == 1 and "3 names match their columns apart from case" in text


@pytest.fixture
def four_pairs():
    data = noise([*"abcd", *"ABCD", "educ", "y"], 200)
    return mc.ols("y ~ .", data.assign(**{name.upper(): data[name] + data[name.upper()] / 10 for name in "abcd"})).fit()


def test_no_sentence_is_printed_twice(four_pairs, cars):
    curves = mc.ols("mpg ~ wt + I(wt**2) + hp + I(hp**2) + qsec + I(qsec**2)", cars).fit()
    for result in (four_pairs, four_pairs.diagnose(), four_pairs.diagnose(focus="educ"), curves, curves.diagnose()):
        sentences = re.findall(r"[A-Z][a-z]* [a-z ,]{20,}\.", words(result))
        assert len(set(sentences)) == len(sentences) > 0


def test_equations_of_one_kind_share_a_sentence_in_every_form(four_pairs):
    diagnosis = four_pairs.diagnose()
    summary = diagnosis.summary()
    for form in (summary.as_text(), summary.as_html(), summary.as_markdown(), summary.as_latex(), summary.as_csv()):
        assert form.count("In each of these equations") == 1 and form.count("(joint test") == 4
    for each in diagnosis.dependencies:
        assert f"{each.equation} (joint test: p = {each.f_test.pvalue:.2g})" in summary.as_text()


def test_the_textbook_signs_are_for_those_who_ask(hald):
    diagnosis = mc.diagnose("y ~ .", hald)
    assert "Textbook signs" not in str(diagnosis) and len(str(diagnosis).splitlines()) < 45
    assert str(diagnosis.summary(details=True)).startswith(f"{diagnosis}\n\nTextbook signs")


def test_expected_signs_are_answered_without_details(hald):
    fit = mc.ols("y ~ .", hald).fit()
    assert "x3 has the coefficient 0.102, but a negative one" in str(fit.diagnose({"x3": "-"}))
    assert "No coefficient has a sign other than" in str(fit.diagnose({"x1": "+"}))


def test_notes_on_other_programs_are_in_the_listing_only(hald):
    ridge = mc.ridge("y ~ .", hald).fit(0.05)
    assert "SAS" not in str(ridge) and "MASS" not in str(ridge)
    assert "lambda = 0.65 in MASS::lm.ridge" in words(ridge.summary(style="sas"))


def test_every_ratio_of_eigenvalues_is_printed(hald):
    assert "by each of the others gives 1.42, 12 and 1377." in words(mc.collin("y ~ .", hald, center=True))
