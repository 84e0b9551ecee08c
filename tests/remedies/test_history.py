"""A fit that was made from another remembers how, and what it left out."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mcdiag as mc
from tests.made_up import mixed, noise, sentences

FULL = ["full_estimate", "full_lower", "full_upper"]
CHAINS = [
    '.select("bic").results',
    '.select("vif", keep=["a"]).results',
    '.select("p", direction="stepwise", enter=0.2, stay=0.3).results',
    '.select("correlation", prefer=["b"], threshold=0.7).results',
    ".subsets(best=2).fit(2, place=2)",
    '.update(". ~ . - b")',
    '.update(". ~ . - b").update(". ~ . - k")',
    '.select("vif").results.update(". ~ .")',
    '.update(". ~ . - b").combine(["c", "k"], name="both", method="pc1")',
    '.update(". ~ . - b").update(". ~ . + I(c^3)")',
]


@pytest.fixture
def fit():
    return mc.ols("y ~ a + b + c + k", mixed()).fit("HC3")


@pytest.mark.parametrize("chain", CHAINS)
def test_the_full_model_and_the_code_outlast_any_chain(fit, chain):
    reduced, expected = eval(f"fit{chain}"), fit.to_frame(0.1)[["estimate", "lower", "upper"]]
    table, printed = reduced.to_frame(0.1), str(reduced)
    assert_allclose(table[FULL], expected.reindex(table.index))
    assert "".join(entry.code for entry in reduced.design.history) == chain
    assert "The same coefficients in the full model" in printed
    assert_allclose(reduced.ridge(0.1).to_frame()[FULL], reduced.to_frame()[FULL])
    reduced.remove_data()
    assert str(pickle.loads(pickle.dumps(reduced))) == printed and len(fit.resid) == 60


def test_so_does_a_glm_and_a_selection_from_a_formula(cars):
    logit = mc.glm("am ~ wt + hp + disp", cars, "binomial", cluster="carb").fit()
    assert_allclose(logit.select().results.to_frame()[FULL[1:]], logit.conf_int().drop("disp"))
    chosen, every = mc.select("mpg ~ wt + hp + disp", cars, "bic").results, mc.ols("mpg ~ wt + hp + disp", cars).fit()
    assert_allclose(chosen.to_frame().full_estimate, every.params[chosen.params.index])


def test_centring_goes_for_the_full_model_too():
    fit = mc.ols("y ~ h * b + a", mixed()).fit()
    table = fit.update(". ~ . - a").center().to_frame()
    assert_allclose(table.full_estimate, fit.center().params[table.index])


def test_nothing_is_remembered_where_nothing_compares(fit):
    for other in (fit.update(". ~ ."), fit.update(". ~ . + I(a^2)"), fit.update(". ~ a").update("k ~ .", mixed())):
        assert "full_estimate" not in other.to_frame()
    wide = mc.select("y ~ .", noise([*"abcdefghijkl", "y"], 10), "bic", direction="forward").results
    assert "full_estimate" not in wide.to_frame() and "take no account of the selection" in sentences(wide)


def test_a_selection_is_replayed_through_later_steps():
    fit = mc.ols("bodyfat ~ .", mc.datasets.load("bodyfat")).fit()
    chosen = fit.select().results
    assert_allclose(chosen.update(". ~ .").bootstrap(50).draws, chosen.bootstrap(50).draws)
    smaller = chosen.update(". ~ . - midarm")
    assert not smaller.bootstrap(50).draws.midarm.any() and smaller.bootstrap(50).draws.nunique()["thigh"] > 1
    errors = mc.compare(chosen, chosen.update(". ~ ."), cv=5).criteria.cv_rmse
    assert errors.iloc[0] == errors.iloc[1]


@pytest.mark.parametrize("first", ['select("vif").results', 'select("bic").results', 'combine(["a", "b"])'])
def test_or_else_refused(fit, first):
    changed = eval(f"fit.{first}").update(". ~ . + I(c^2)", mixed())
    for again in (lambda: changed.bootstrap(5), lambda: mc.compare(changed, cv=5)):
        with pytest.raises(mc.DataError, match="Make that change first"):
            again()


def test_other_values_under_an_old_name_are_not_replayed(fit):
    changed = fit.select().results.update(". ~ .", mixed().assign(c=np.arange(60.0)))
    assert not changed.design.is_replayable


def test_a_papers_table_has_no_errors_that_leave_out_bias(fit):
    for biased in (fit.select().results, fit.ridge(0.1), fit.select("bic").results.update(". ~ .")):
        text = str(biased.summary(style="paper"))
        assert "*" not in text and "(" not in text and "leave out the bias" in " ".join(text.split())
    assert "***" in str(fit.update(". ~ . - k").summary(style="paper"))


def test_centring_never_changes_the_full_model():
    data = noise("xzy") + 3
    with pytest.raises(mc.McdiagError, match="would change the full model"):
        mc.ols("y ~ x + I(x^2) + x:z", data).fit().update(". ~ . - x:z").center()
