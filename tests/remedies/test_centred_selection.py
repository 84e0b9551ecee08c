"""A screen judges the centred form of a model, so the origin of a variable has no say in it."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import mcdiag as mc
from tests.made_up import mixed, noise, sentences

pytestmark = pytest.mark.filterwarnings("ignore::mcdiag.McdiagWarning")
FORMULAS = [
    "a + I(a^2) + I(a^3) + b",
    "a * c + b",
    "a * b * c",
    "a * b + I(a^2) + I(b^2)",
    "I(a / 10) + I(-3 * (a / 10)^2) + c + I(a * c / 7)",
    "poly(a, 2, raw=TRUE) * c + b",
    "poly(a / 2, 3, raw=TRUE) + c + a:c",
    "a * g + b",
    "(a + I(a^2)) * C(g, Sum) + c",
    "a * g * h",
    "g + g:a + g:I(a^2) + b",
    "0 + g + a + I(a^2) + g:a + b",
    "a * bs(k, df=3) + b",
    "a * c + I(a^2) + b | g",
]
SCREENS = [
    {"threshold": 1.2},
    {"threshold": 1.5, "prefer": ["b"]},
    {"threshold": 1.2, "keep": ["b"]},
    {"criterion": "correlation", "threshold": 0.3},
]


@pytest.fixture
def table():
    return mixed(200).assign(site=np.arange(200) % 20, hit=lambda t: (t.y > t.y.median()) * 1)


def moved(table):
    return table.assign(a=table.a + 20, b=table.b - 50, c=table.c + 9)


def assert_same_steps(first, second):
    assert first.kept == second.kept and first.steps.term.tolist() == second.steps.term.tolist()
    assert_allclose(first.steps.iloc[:, 2:], second.steps.iloc[:, 2:], rtol=1e-5)


@pytest.mark.parametrize("terms", FORMULAS)
def test_the_steps_are_those_of_the_centred_fit(table, terms):
    fit = mc.ols(f"y ~ {terms}", moved(table)).fit()
    centred = mc.ols(f"y ~ {terms}", table.assign(**(table[[*"abc"]] - table[[*"abc"]].mean()))).fit()
    chosen = fit.select(threshold=1.001)
    assert_same_steps(chosen, centred.select(threshold=1.001))
    assert_allclose(chosen.steps.vif[1], centred.vif()[chosen.dropped[0]], rtol=1e-6)


@pytest.mark.parametrize("options", SCREENS)
@pytest.mark.parametrize(
    "select",
    [
        lambda terms, t, **options: mc.select(f"~ {terms}", t, **options),
        lambda terms, t, **options: mc.select(f"y ~ {terms}", t, weights="w", **options),
        lambda terms, t, **options: mc.select(f"y ~ {terms} | g", t, weights="w", **options),
        lambda terms, t, **options: mc.select(f"y ~ {terms}", lambda: iter([t[:70], t[70:]]), **options),
        lambda terms, t, **options: mc.glm(f"hit ~ {terms}", t, "binomial").fit().select(**options),
    ],
)
def test_no_source_or_option_brings_the_origin_back(table, select, options):
    here, there = (select("a * c + I(a^2) + b * h", t, **options) for t in (table, moved(table)))
    assert here.dropped
    assert_same_steps(here, there)
    assert_allclose(here.representation.r_squared, there.representation.r_squared, rtol=1e-5)


def test_a_wrapped_fit_and_one_without_rows(table):
    formula = "y ~ a * c + I(a ** 2)"
    fit = mc.ols(formula, moved(table)).fit()
    fit.remove_data()
    assert fit.select().dropped == mc.select(smf.ols(formula, moved(table)).fit()).dropped == []
    assert "write center(a) and center(c) throughout" in sentences(fit.select())


@pytest.mark.parametrize("model", [smf.quantreg, smf.rlm])
def test_another_librarys_fit_is_centred_by_its_labels(table, model):
    fits = (model("y ~ a * c + I(a ** 2) + b * g", t).fit() for t in (table, moved(table)))
    here, there = (mc.select(fit, threshold=1.2) for fit in fits)
    assert here.dropped == there.dropped and "I(a ** 2)" in there.kept
    assert_allclose(here.steps.vif, there.steps.vif, rtol=1e-3)


def test_a_glm_is_judged_as_its_centred_fit(table):
    fit = mc.glm("hit ~ a * c + I(a^2)", moved(table), "binomial").fit()
    assert_allclose(
        fit.select(threshold=1.001).steps.vif[1:], fit.center().select(threshold=1.001).steps.vif[1:], rtol=1e-5
    )


@pytest.mark.parametrize("effects", ["", " | site"])
def test_draws_and_folds_choose_alike(table, effects):
    here, there = (
        mc.ols(f"y ~ a * b + I(a^2) + c{effects}", t).fit().select(threshold=13).results for t in (table, moved(table))
    )
    selected = here.bootstrap(40).to_frame().selected
    assert selected.between(0.05, 0.95).any()
    assert_allclose(selected, there.bootstrap(40).to_frame().selected)
    assert_allclose(*(mc.compare(fit, cv=5).criteria.cv_rmse for fit in (here, there)))


@pytest.mark.parametrize("origin", [0, 20, 1e4])
def test_a_term_that_is_collinear_when_centred_still_goes(origin):
    table = noise("xzy")
    table = table.assign(z=table.x + 0.05 * table.z, two=(table.z > 1) * 0.3, even=np.resize([-0.1, 0.1], 200))
    table[["x", "z", "two", "even"]] += origin
    assert {"x:z", "I(x^2)"} & set(mc.select("y ~ x * z + I(x^2)", table).dropped)
    for name in ("two", "even"):
        chosen = mc.select(f"y ~ x + {name} + I({name}^2)", table)
        assert chosen.dropped == [f"I({name}^2)"] and chosen.steps.vif[1] == np.inf


@pytest.mark.parametrize("terms", ["a + a:c", "a + I(a^3)", "0 + a + I(a^2)"])
def test_a_term_without_its_lower_terms_is_judged_as_written(table, terms):
    fit = mc.ols(f"y ~ {terms}", moved(table)).fit()
    assert_allclose(fit.select(threshold=1.001).steps.vif[1], fit.vif().largest)
    assert "centred form" not in sentences(fit.select()).lower()


def test_a_raw_polynomial_stays_while_a_product_of_its_variable_does(table):
    assert mc.select("y ~ poly(a, 2, raw=TRUE) + b + a:b", table, threshold=1, keep=["a:b"]).dropped == []


def test_the_summary_says_which_form_it_speaks_of(table):
    fit = mc.ols("y ~ a + I(a^2) + b", moved(table)).fit()
    chosen = fit.select()
    text, largest = sentences(chosen), chosen.results.center().vif().largest
    assert chosen.formula == "y ~ a + I(a^2)"
    assert f"The largest VIF among those kept, in the centred form, is {largest:.3g}." in text
    assert "call .results.center()" in text and "The tables below describe that form" in text
    assert "centred form" not in sentences(fit.center().select()).lower() + sentences(fit.select("bic")).lower()
    chosen.remove_data()
    assert sentences(chosen) == text
