"""A table or a figure that has no room for everything shows what it says that it does."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mcdiag as mc
from tests.made_up import noise
from tests.quoted import vifs_of


@pytest.fixture(scope="module")
def wide():
    """Seventy predictors in mixed units, whose slopes have both signs."""
    generator = np.random.default_rng(0)
    x = noise([f"x{j}" for j in range(70)], 150)
    y = x @ generator.standard_normal(70) + generator.standard_normal(150)
    return (x * 10.0 ** generator.integers(-2, 3, 70)).assign(y=y)


def assert_largest(shown, sizes):
    shown = [name for name in shown if name != "Intercept"]
    assert 0 < len(shown) < len(sizes) and set(shown) == set(sizes.nlargest(len(shown)).index)


def test_a_shrunken_fit_and_a_comparison_show_the_largest_standardised_slopes(wide):
    fit = mc.ols("y ~ .", wide).fit()
    ridge = fit.ridge(0.5)
    assert_largest(ridge.summary().tables[1].index, ridge.std_params.abs())
    (table,) = [table for table in mc.compare(fit, ridge).summary().tables if "Intercept" in table.index]
    assert_largest(table.index, np.maximum(fit.std_params.abs(), ridge.std_params.abs()))


def test_a_fit_on_a_bound_shows_that_slope_and_the_largest_without_it(wide):
    fit = mc.ols("y ~ .", wide).fit()
    sizes = fit.std_params.abs()
    least = sizes.idxmin()
    bounded = fit.restrict(f"{least} {'<=' if fit.params[least] > 0 else '>='} 0")
    assert_largest(bounded.summary().tables[2].index, sizes.mask(sizes.index == least, np.inf))


def test_a_trace_shows_the_slopes_that_are_largest_anywhere_at_evenly_spaced_values(wide):
    trace = mc.ridge("y ~ .", wide).trace(np.linspace(0, 2, 40))
    criteria, table = trace.summary().tables[1:]
    assert_largest(table.columns, trace.std_params.abs().max())
    assert_allclose(table, trace.params.iloc[::3][table.columns])
    assert_allclose(criteria["max VIF"], trace.vif.max(axis=1).iloc[::3])


def test_loadings_are_shown_for_the_first_and_the_last_components(wide):
    pca = mc.pca("y ~ .", wide)
    table = pca.summary().tables[-1]
    assert list(table) == [f"PC{i}" for i in (1, 2, 3, 4, 5, 69, 70)]
    assert_largest(table.index, pca.loadings[table.columns].abs().max(axis=1))


def test_collin_shows_the_variables_with_most_at_stake_in_the_smallest_eigenvalues(wide):
    z = wide.drop(columns="y")
    values, vectors = np.linalg.eigh(z.corr())
    shares = vectors**2 / values
    at_stake = pd.Series(shares[:, : 30 // 4].sum(axis=1) / shares.sum(axis=1), z.columns)
    table = mc.collin("y ~ .", wide, center=True).summary().tables[1]
    assert_allclose(table["Eigenvalue"], values[:30][::-1])
    assert_largest(table.columns[2:], at_stake)


def test_a_simulation_shows_the_largest_errors_for_their_size(wide):
    simulation = mc.simulate(mc.ols("y ~ .", wide).fit(), n=5)
    frame = simulation.to_frame().loc["ols"]
    sizes = (frame["mse"] ** 0.5 / frame["truth"].abs()).drop("Intercept")
    assert_largest(simulation.summary().tables[1].index, sizes)


def test_a_screen_shows_the_terms_that_the_kept_ones_explain_least():
    table = noise([f"x{j}" for j in range(70)], 100).add(2 * noise("e", 100, 1).e, axis=0)
    selection = mc.select(table, criterion="correlation", threshold=0.5)
    (shown,) = [each for each in selection.summary().tables if "represented by" in each]
    assert_largest(shown.index, -selection.representation["r_squared"])


def test_stability_shows_the_rows_that_move_a_slope_or_a_vif_most():
    data = noise("aby", 40).assign(b=lambda d: d.a + 0.2 * d.b)
    data.loc[3, ["a", "b", "y"]] = 5, 5, 0
    data.loc[4, ["a", "b", "y"]] = 0.4, -0.4, 0
    stability = mc.ols("y ~ a + b", data).fit().stability()
    shifts = np.log2(stability.rows["max_vif"] / vifs_of(data[["a", "b"]]).max()).abs()
    rows, terms = stability.summary().tables[1:]
    assert_largest(rows.index, np.maximum(stability.rows["max_change"], shifts))
    assert_allclose(terms[1:], stability.terms)


def test_a_trace_and_a_plot_of_intervals_name_the_largest_standardised_slopes(wide):
    fit = mc.ols("y ~ .", wide).fit()
    trace = mc.ridge("y ~ .", wide).trace([0, 0.1, 1])
    assert_largest([text.get_text().strip() for text in trace.plot().axes[0].texts], trace.std_params.abs().max())
    assert_largest([text.get_text() for text in fit.plot().get_yticklabels()], fit.std_params.abs())


def test_tables_that_show_the_first_rows_do(wide):
    fit = mc.ols("y ~ .", wide).fit()
    assert fit.pcr(30).summary().tables[2].index.tolist() == ["Intercept", *(f"PC{i}" for i in range(1, 21))]
    in_full = fit.update(". ~ . - x69").summary().tables[2]
    assert_allclose(in_full["coef"], fit.params[: len(in_full)])


def test_bias_and_variance_are_shown_where_their_sum_is_least(hald):
    table = mc.ridge("y ~ .", hald).trace(np.linspace(0, 0.1, 90)).bias_variance()
    shown = table.summary().tables[-1]
    assert len(shown) < 90 and sorted(shown.iloc[:, -1]) == sorted(table["mse"])[: len(shown)]
