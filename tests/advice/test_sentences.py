"""Printed sentences that must not contradict the numbers, or each other."""

import numpy as np
import pytest

import mcdiag as mc
from tests.made_up import noise


def words(result):
    return " ".join(str(result).split())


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
