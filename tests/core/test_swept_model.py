"""Sweeping under exact dependence, against solving each model afresh."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mcdiag as mc
from mcdiag.core.collinearity.inflation import owners
from mcdiag.core.search import swept_model
from mcdiag.core.search.criteria import scorer
from mcdiag.core.search.hierarchy import toggled
from mcdiag.core.solve.rank import solve


def dependent_table(seed, closeness=1.0):
    """Totals, a difference, a constant, a factor nested in another, and two factors that share a level."""
    generator = np.random.default_rng(seed)
    table = pd.DataFrame(generator.standard_normal((80, 7)), columns=list("abcdefy"))
    table["f"] = table.e + closeness * table.f
    town = generator.integers(6, size=80)
    return table.assign(
        y=table.y + table.a + town,
        total=table.a + table.b,
        gap=table.b - table.c / 100,
        grand=table.a + table.b + table.e,
        constant=2.0,
        town=pd.Categorical(town),
        county=pd.Categorical(town // 2),
        kind=pd.Categorical(np.where(town == 0, 0, generator.integers(1, 3, size=80))),
    )


@pytest.mark.parametrize("closeness", [1.0, 1e-4, 1e-8])
@pytest.mark.parametrize("seed", range(3))
def test_every_trial_along_a_random_walk_is_that_of_a_new_fit(seed, closeness):
    design = mc.ols("y ~ .", dependent_table(seed, closeness)).design
    moments, starts = design.as_fitted, design.layout.starts
    terms, score = np.arange(len(starts) - 1), scorer(moments, "aic")
    model = swept_model.SweptModel(moments, starts, terms >= 0, terms, "aic", can_add=True)

    def fitted(active):
        return solve(moments.take(np.flatnonzero(active[owners(starts)])))

    for term in np.random.default_rng(seed).choice(terms, 30):
        model.move(term)
        for adding in (False, True):
            movable = terms[model.active != adding]
            fits = [fitted(toggled(model.active, other)) for other in movable]
            trials = model.trials(movable, adding)
            assert_array_equal(trials.change, [abs(fit.rank - fitted(model.active).rank) for fit in fits])
            assert_allclose(trials.values, [score(fit.remainder**2, fit.rank) for fit in fits], rtol=1e-7)


@pytest.mark.parametrize(
    ("criterion", "direction"),
    [("vif", "backward"), ("aic", "backward"), ("bic", "forward"), ("cp", "both"), ("p", "stepwise")],
)
@pytest.mark.filterwarnings("ignore:Exact dependence")
def test_plain_dependence_needs_no_new_fit_for_each_move(criterion, direction, monkeypatch):
    solved, restart = [], swept_model.SweptModel._restart
    monkeypatch.setattr(swept_model, "solve", lambda moments: solved.append(1) or solve(moments))
    monkeypatch.setattr(swept_model.SweptModel, "_restart", lambda model: solved.append(1) or restart(model))
    assert len(mc.select("y ~ .", dependent_table(0), criterion, direction=direction).steps) > 2
    assert len(solved) <= 2


@pytest.mark.parametrize("criterion", ["aic", "p"])
@pytest.mark.parametrize("seed", range(5))
def test_of_terms_that_add_the_same_the_first_enters(criterion, seed):
    table = dependent_table(seed)[["a", "b", "total", "y"]]
    table["y"] += 5 * table.b
    assert mc.select("y ~ .", table, criterion, direction="forward", keep="a").kept == ["a", "b"]


def test_a_near_dependence_puts_no_bystander_in_an_exact_one():
    near, apart = (mc.ols("y ~ .", dependent_table(3, closeness)).design.as_fitted for closeness in (1e-8, 1.0))
    for chosen in np.random.default_rng(0).random((200, near.width)) < 0.8:
        columns = np.flatnonzero(chosen)
        assert_array_equal(solve(near.take(columns)).involved, solve(apart.take(columns)).involved)
