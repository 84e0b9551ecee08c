"""How the text of a hypothesis is read."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mcdiag as mc
from mcdiag.formula.hypothesis import constraint_rows


@pytest.fixture
def numbered(cars):
    return pd.DataFrame({0: cars.hp, 1: cars.qsec, "a": cars.wt, "y": cars.carb})


@pytest.mark.parametrize("model", [mc.ols, lambda *given: mc.glm(*given, "poisson")])
def test_a_number_is_a_number(numbered, model):
    fit = model("y ~ .", numbered).fit()
    for test in (fit.t_test, fit.wald_test):
        assert float(test("a = 0").pvalue) == pytest.approx(fit.pvalues["a"])
        assert float(test("`1` = 0").pvalue) == pytest.approx(fit.pvalues["1"])
    assert fit.f_test("a = 1").fvalue == pytest.approx(((fit.params["a"] - 1) / fit.bse["a"]) ** 2)
    with pytest.raises(mc.McdiagError, match="write `1`"):
        fit.t_test("1 = 0")
    with pytest.raises(mc.McdiagError, match="position or a name"):
        fit.t_test({1: 0})


def test_restrictions_and_a_given_inverse_read_the_same(numbered):
    fit = mc.ols("y ~ .", numbered).fit()
    assert_allclose(fit.restrict("intercept = 0, A = 1").params[["Intercept", "a"]], [0, 1])
    inverse = np.array([[fit.bse["a"] ** -2]])
    assert fit.wald_test("a = 0", invcov=inverse).pvalue == pytest.approx(fit.pvalues["a"])


@pytest.mark.parametrize(
    ("text", "names", "row"),
    [
        ("a = -1", ["a", "-1"], [1, 0, -1]),
        ("2 * a = 1e3", ["a", "2", "1e3"], [2, 0, 0, 1000]),
        ("a = 2.", ["a", "2"], [1, 0, 2]),
        ("2020 sales = 2020", ["2020 sales"], [1, 2020]),
        ("a -1 = 0", ["a"], [1, 1]),
        ("a = A", ["a", "A"], [1, -1, 0]),
        ("(Intercept) = b1", ["Intercept", "b1", "b0"], [1, -1, 0, 0]),
        ("a - b = 0", ["a", "b", "a-b"], [1, -1, 0, 0]),
        ("`a-b` = 0", ["a", "b", "a-b"], [0, 0, 1, 0]),
        ("a-b = 0", ["a", "a-b"], [0, 1, 0]),
        ("a*b = a:b", ["a", "b", "a*b", "a:b"], [0, 0, 1, -1, 0]),
        ("18-65 = 0", ["18-65"], [1, 0]),
        ("C(g)[T.(0, 5]] = I(x - 1)", ["x", "C(g)[T.(0, 5]]", "I(x - 1)"], [0, 1, -1, 0]),
        ({"0": 2}, ["a", "0"], [0, 1, 2]),
    ],
)
def test_readings(text, names, row):
    assert constraint_rows(text, names).tolist() == [row]


@pytest.mark.parametrize(
    ("name", "arithmetic"), [("a-b", [1, -1, 0, 0]), ("a + b", [1, 1, 0, 0]), ("a/2", [0.5, 0, 0, 0])]
)
def test_two_readings_are_refused_with_a_way_to_write_each(name, arithmetic):
    names = ["a", "b", name]
    with pytest.raises(mc.McdiagError, match="also arithmetic") as refusal:
        constraint_rows(f"{name} = 0", names)
    ways = [sentence.partition("write ")[2] for sentence in str(refusal.value).removesuffix(".").split(". ")[1:]]
    assert constraint_rows([f"{way} = 0" for way in ways], names).tolist() == [[0, 0, 1, 0], arithmetic]


def test_an_unknown_name():
    with pytest.raises(mc.McdiagError, match="'x10' is not a coefficient"):
        constraint_rows("x10 = 0", ["x1"])
