"""Asking for what mcdiag does not do names the library that does."""

import pytest

import mcdiag as mc

CARS = mc.datasets.load("mtcars")


@pytest.mark.parametrize(
    ("formula", "library"),
    [
        ("mpg ~ wt + (1 | cyl)", "mixedlm"),
        ("mpg ~ wt + (1 + wt | cyl)", "mixedlm"),
        ("mpg ~ wt + (1 || cyl)", "mixedlm"),
        ("Surv(mpg, am) ~ wt", "lifelines"),
        ("mpg ~ wt | cyl | hp ~ qsec", "pyfixest"),
        ("mpg ~ wt + [hp ~ qsec]", "linearmodels"),
        ("cbind(mpg, hp) ~ wt", "MANOVA"),
        ("c(mpg, hp) ~ wt", "MANOVA"),
        ("mpg ~ wt | cyl[hp]", "fixest"),
        ("mpg ~ wt | cyl[[hp]]", "fixest"),
        ("mpg ~ wt + cyl[hp]", "fixest"),
    ],
)
def test_formulas(formula, library):
    with pytest.raises(mc.McdiagError, match=library):
        mc.ols(formula, CARS)


@pytest.mark.parametrize(
    ("call", "library"),
    [
        (lambda fit: mc.iv, "linearmodels"),
        (lambda fit: mc.lmer, "mixedlm"),
        (lambda fit: mc.CoxPHFitter, "lifelines"),
        (lambda fit: mc.read_csv, "pandas"),
        (lambda fit: mc.group_lasso, "skglm"),
        (lambda fit: mc.glm("am ~ wt", CARS, "cox"), "lifelines"),
        (lambda fit: mc.ols("mpg ~ wt", CARS, instruments="hp"), "linearmodels"),
        (lambda fit: fit.lasso(0.1, groups=[1, 1]), "skglm"),
        (lambda fit: fit.ridge(0.1).save, "pickle"),
        (lambda fit: fit.to_json, "pickle"),
    ],
)
def test_calls(call, library):
    with pytest.raises((AttributeError, mc.McdiagError), match=library):
        call(mc.ols("mpg ~ wt + hp", CARS).fit())


def test_a_negation_is_no_instrument():
    assert len(mc.ols("mpg ~ I((wt > 2) & ~(hp > 150))", CARS).fit().params) == 2
