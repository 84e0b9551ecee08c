"""Quick routes that only larger inputs take, against the definitions."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mcdiag as mc
from mcdiag.core.collinearity.association import TermBases
from mcdiag.core.collinearity.d_optimal import exchange
from mcdiag.core.collinearity.deletion import term_deletions
from mcdiag.core.importance.explained import Explained
from mcdiag.core.solve.estimate import Estimate
from mcdiag.core.solve.rank import solve


def random_table(rows, width):
    return pd.DataFrame(np.random.default_rng(0).standard_normal((rows, width + 1))).add_prefix("x")


@pytest.mark.parametrize("closeness", [0.1, 1e-6])
@pytest.mark.parametrize("noise", [1.0, 0.0])
def test_gains_of_many_columns_are_the_sequential_sums_of_squares(closeness, noise):
    table = random_table(200, 60)
    table["x2"] = table.x1 + closeness * table.x2
    table["x0"] = table.x2 - table.x3 + noise * table.x0
    order = np.random.default_rng(1).permutation(60)
    game = Explained(mc.ols("x0 ~ .", table).design.solution, list(np.arange(60)[:, None]))
    centred = (table - table.mean()).to_numpy()
    effects = centred[:, 0] @ np.linalg.qr(centred[:, 1:][:, order])[0] / np.linalg.norm(centred[:, 0])
    assert_allclose(game.gains(order), effects**2, atol=1e-10)


def test_correlations_in_strips():
    table = random_table(30, 600)
    design, every, some = mc.ols("x0 ~ .", table).design, np.ones(600, dtype=bool), np.arange(600) % 5 > 0
    bases, expected = TermBases.of(design.as_fitted, design.layout.starts), table.iloc[:, 1:].corr().abs().to_numpy()
    assert_allclose(bases.correlations(every, every), expected, atol=1e-13)
    assert_allclose(bases.correlations(some, ~some), expected[np.ix_(some, ~some)], atol=1e-13)


@pytest.mark.parametrize("stretch", [1.0, 1e7])
def test_no_swap_improves_a_few_rows_in_many_dimensions(stretch):
    candidates = np.random.default_rng(0).standard_normal((40, 12))
    candidates[:, 0] *= stretch
    picks, moved = np.arange(0), True
    while moved:
        picks, moved = exchange(candidates, picks, 3, repeat=True)

    def volume(rows):
        return np.log1p(np.linalg.svd(candidates[rows], compute_uv=False) ** 2).sum()

    swapped = [volume([*np.delete(picks, place), row]) for place in range(3) for row in range(40)]
    assert max(swapped) == pytest.approx(volume(picks), abs=1e-5)


def with_relations(weight):
    table = random_table(200, 50)
    return table.assign(total=table.x1 + table.x2, gap=table.x2 - weight * table.x3, twin=table.x1, constant=1.0)


@pytest.mark.parametrize("weight", [1.0, 1e-2, 1e-6])
def test_gains_under_exact_dependence_go_to_the_columns_that_enter_first(weight):
    solution = mc.ols("x0 ~ .", with_relations(weight)).design.solution
    game, generator = Explained(solution, list(np.arange(54)[:, None])), np.random.default_rng(1)
    for order in (generator.permutation(54) for _ in range(20)):
        fit, expected = solve(solution.moments.take(order)), np.zeros(54)
        expected[fit.kept] = fit.effects**2
        assert_allclose(game.gains(order), expected, atol=1e-9)


@pytest.mark.parametrize("weight", [1.0, 1e-2, 1e-11])
@pytest.mark.parametrize("formula", ["x0 ~ .", "x0 ~ . - 1"])
def test_leaving_a_term_out_of_an_exact_dependence_is_refitting(formula, weight):
    table = with_relations(weight)[["x0", "x1", "x2", "x3", "x4", "total", "gap", "twin", "constant"]]
    level = np.arange(200) % 6
    design = mc.ols(formula, table.assign(town=pd.Categorical(level), county=pd.Categorical(level // 2))).design
    moments, layout = design.as_fitted, design.layout
    for term, params in enumerate(term_deletions(design.solution, layout.starts)):
        refit = Estimate.least_squares(solve(moments.take(np.flatnonzero(layout.owners != term))))
        assert_allclose(params[~np.isnan(params)], refit.params, rtol=1e-11 + 1e-14 / weight, atol=1e-9)
