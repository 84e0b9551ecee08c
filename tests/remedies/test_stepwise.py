"""Stepwise selection from the empty model, and PROC REG's summary of it."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats

import mcdiag as mc
from tests.made_up import noise


def moves(selection):
    return [f"{action} {term}" for action, term in selection.steps[["action", "term"]].to_numpy()[1:]]


def by_hand(p_value, terms, enter, stay):
    """The textbook's procedure, given the p-value of a term beside some others."""
    inside, made = [], []
    while outside := {term: p_value(term, inside) for term in terms if term not in inside}:
        if outside[best := min(outside, key=outside.get)] > enter:
            break
        inside.append(best)
        made.append(f"add {best}")
        while True:
            tests = {term: p_value(term, [other for other in inside if other != term]) for term in inside}
            if tests[worst := max(tests, key=tests.get)] <= stay:
                break
            inside.remove(worst)
            made.append(f"drop {worst}")
    return made


def test_the_textbooks_answers(hald):
    assert moves(mc.select("y ~ .", hald, "p", direction="Stepwise")) == ["add x4", "add x1", "add x2", "drop x4"]
    fit = mc.ols("bodyfat ~ .", mc.datasets.load("bodyfat")).fit()
    for criterion in ("p", "aic", "bic", "cp"):
        assert fit.select(criterion, "stepwise").kept == ["thigh"]


@pytest.mark.parametrize("response", ["mpg", "qsec", "disp", "hp"])
@pytest.mark.parametrize(("enter", "stay"), [(0.15, 0.15), (0.05, 0.1), (0.4, 0.5)])
def test_against_refitting(cars, response, enter, stay):
    def p_value(term, others):
        return smf.ols(f"{response} ~ {' + '.join([term, *others])}", cars).fit().pvalues[term]

    fit = mc.ols(f"{response} ~ .", cars).fit()
    chosen = fit.select("p", "stepwise", enter=enter, stay=stay)
    assert moves(chosen) == by_hand(p_value, fit.design.layout.terms, enter, stay)
    assert_allclose(chosen.summary(style="sas").tables[1]["Pr > F"], chosen.steps["p"][1:])


def test_a_glm_steps_by_the_likelihood_ratio(cars):
    def deviance(terms):
        return -2 * smf.poisson(f"carb ~ {' + '.join(['1', *terms])}", cars).fit(disp=0).llf

    def p_value(term, others):
        return stats.chi2.sf(deviance(others) - deviance([term, *others]), 1)

    terms = ["mpg", "hp", "qsec", "gear", "disp"]
    fit = mc.glm(f"carb ~ {' + '.join(terms)}", cars, family="poisson").fit()
    assert moves(fit.select("p", "stepwise", 0.4)) == by_hand(p_value, terms, 0.4, 0.4)
    assert moves(fit.select("aic", "stepwise"))[0] == "add hp"


def test_a_term_that_enters_but_cannot_stay_ends_the_search(hald):
    chosen = mc.select("y ~ .", hald, "p", direction="stepwise", enter=0.9, stay=0.01)
    assert (chosen.results.pvalues[1:] <= 0.01).all()
    assert moves(chosen)[-1].startswith("drop")
    assert "at most 0.9, and drop one if its p-value is above 0.01" in " ".join(str(chosen).split())


def test_more_columns_than_rows():
    spectra = mc.datasets.load("gasoline")
    chosen = mc.select("octane ~ .", spectra, "p", direction="stepwise", threshold=0.001)
    assert (chosen.results.pvalues[1:] <= 0.001).all()
    assert np.isnan(chosen.summary(style="sas").tables[1]["C(p)"]).all()
    with pytest.raises(mc.DataError, match="error variance"):
        mc.select("octane ~ .", spectra, "cp", direction="stepwise")


def test_sas_summary(hald):
    """The figures of the first two steps are those in a PROC REG listing."""
    fit = mc.ols("y ~ .", hald).fit()
    summary = fit.select("p", "stepwise").summary(style="sas")
    assert "Summary of Stepwise Selection" in str(summary)
    table = summary.tables[1]
    assert table["Model R-Square"].round(4).tolist() == [0.6745, 0.9725, 0.9823, 0.9787]
    assert table["Partial R-Square"].round(4).tolist() == [0.6745, 0.2979, 0.0099, 0.0037]
    assert table["C(p)"].round(4).tolist() == [138.7308, 5.4959, 3.0182, 2.6782]
    assert table["F Value"].round(2).tolist()[:2] == [22.80, 108.22]
    assert "Summary of Backward Elimination" in str(fit.select("p", stay=0.1).summary(style="sas"))
    assert "SLENTRY=1e-09" in str(fit.select("p", "forward", enter=1e-9).summary(style="sas"))
    assert "C(p) Selection Method" in str(fit.select("cp", "exhaustive").summary(style="sas"))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"criterion": "aic", "enter": 0.1}, "go with criterion"),
        ({"criterion": "p", "enter": 0.1}, "No term enters"),
        ({"criterion": "p", "direction": "forward", "stay": 0.1}, "No term leaves"),
        ({"criterion": "p", "direction": "stepwise", "stay": 0.1, "threshold": 0.1}, "either"),
        ({"criterion": "p", "direction": "stepwise", "enter": 2}, "from 0 to 1"),
        ({"direction": "stepwise"}, "only backward"),
        ({}, "Leave style out"),
    ],
)
def test_refusals(hald, options, words):
    with pytest.raises(mc.McdiagError, match=words):
        mc.select("y ~ .", hald, **options).summary(style="sas")


@pytest.mark.parametrize("direction", ["backward", "stepwise"])
@pytest.mark.parametrize("seed", range(6))
def test_robust_tests_in_a_perfect_fit_keep_just_the_terms_that_make_it(seed, direction):
    data = noise("abcdef", 30, seed).eval("y = 3 * b - e")
    assert mc.ols("y ~ .", data).fit("HC1").select("p", direction).kept == ["b", "e"]
