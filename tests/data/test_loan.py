"""A large table is fitted where it is, and no later edit changes a result."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mcdiag as mc
from mcdiag.data import loan
from tests.made_up import peak_bytes

ROWS, WIDTH = 40_000, 16


def values(rows=ROWS):
    return np.asfortranarray(np.random.default_rng(0).normal(size=(rows, WIDTH)) + 5)


def frame(array, copy=True):
    return pd.DataFrame(array, columns=[*(f"x{j}" for j in range(WIDTH - 1)), "y"], copy=copy)


def by_column(table):
    return pd.DataFrame({name: table[name].to_numpy(copy=True) for name in table}, copy=False)


def lends(table):
    return isinstance(mc.ols("y ~ .", table).design.rows().values, loan.Pieces)


@pytest.mark.parametrize("stored", [lambda table: table, by_column, pl.from_pandas])
@pytest.mark.parametrize("options", [{}, {"weights": "w"}, {"subset": "x0 > 4"}, {"weights": "w", "subset": "x0 > 4"}])
def test_it_gives_what_a_copy_gives(stored, options, monkeypatch):
    table = frame(values()).assign(w=np.arange(ROWS) % 7 + 1.0, g=np.arange(ROWS) % 3, x14=2.5)
    table["x3"] = table.x3.mask(table.index % 50 == 1)
    table["x13"] = table.x1 + table.x2 + 1e-6 * table.x13
    formula = "y ~ x0 + x1 + C(g) + x2 + I(x2**2) + . - w - g + x5:x6"

    def results():
        ridge = mc.ridge(formula, stored(table), **options).fit(0.1)
        folds = mc.compare(ridge, cv=3).criteria
        return ridge.params, folds["cv_rmse"], ridge.resid, pickle.loads(pickle.dumps(ridge)).fittedvalues

    found = results()
    monkeypatch.setattr(loan, "FEWEST_ROWS", np.inf)
    for ours, expected in zip(found, results(), strict=True):
        assert_allclose(ours, expected, rtol=1e-7, atol=1e-10)


def test_the_fit_makes_no_copy():
    table = pl.from_pandas(frame(values(600_000)))
    assert peak_bytes(lambda: mc.ols("y ~ .", table).fit().vif()) < table.estimated_size() / 2


def set_a_cell(table):
    table[3, "x1"] = 99.0


def in_place(table):
    table.iloc[3, 1] = 99.0
    table["x2"] *= 2
    table.sort_values("y", inplace=True)


@pytest.mark.parametrize(("stored", "edit"), [(frame, in_place), (lambda a: pl.from_pandas(frame(a)), set_a_cell)])
def test_an_edit_to_the_table_changes_nothing(stored, edit):
    table = stored(values())
    fit = mc.ols("y ~ .", table).fit()
    edit(table)
    assert_array_equal(fit.resid, mc.ols("y ~ .", stored(values())).fit().resid)


def test_arrays_that_are_passed_as_they_are_are_copied():
    array = values()
    fit = mc.ols("y ~ .", dict(zip(frame(array).columns, array.T, strict=True))).fit()
    array[:] = 0
    assert_array_equal(fit.resid, mc.ols("y ~ .", frame(values())).fit().resid)


@pytest.mark.parametrize("edit", [lambda column: column.put(7, 0.0), np.random.default_rng(0).shuffle])
@pytest.mark.parametrize("later", [lambda fit: fit.resid, lambda fit: fit.pcr(), pickle.dumps])
def test_an_edit_to_an_array_underneath_is_refused(edit, later):
    array = values()
    table = frame(array, copy=False)
    if not lends(table):
        pytest.skip("This pandas does not copy on write, so the fit has a copy of its own.")
    fit, safe = mc.ols("y ~ .", table).fit(), mc.ols("y ~ .", table.copy()).fit()
    edit(array[:, 2])
    with pytest.raises(mc.DataError, match=r"data\.copy\(\)"):
        later(fit)
    assert later(safe) is not None


def test_a_pickle_has_only_the_columns_used():
    table = frame(values()).assign(**{f"secret{j}": 1.5 for j in range(WIDTH)})
    fit = mc.ols("y ~ " + " + ".join(table.columns[: WIDTH - 1]), table).fit()
    assert len(pickle.dumps(fit)) < 1.2 * 8 * ROWS * WIDTH
