"""Fits share folds only if they have the same rows in the same order."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mcdiag as mc
from tests.models.test_glm import made_up

SOURCES = {
    "table": lambda parts, table: table,
    "list": lambda parts, _: parts,
    "iterator": lambda parts, _: iter(parts),
}


def fit(formula, kind, order):
    data = made_up()
    parts = [data[100 * i : 100 * (i + 1)] for i in order]
    return mc.ols(formula, SOURCES[kind](parts, data.loc[np.concatenate([part.index for part in parts])])).fit()


@pytest.mark.parametrize("first", SOURCES)
@pytest.mark.parametrize("second", SOURCES)
def test_chunks_in_another_order(first, second):
    def compared(order, kinds=(first, second)):
        return mc.compare(fit("size ~ x1", kinds[0], [0, 1, 2]), fit("size ~ x3", kinds[1], order).ridge(0.1), cv=10)

    assert_allclose(compared([0, 1, 2]).criteria, compared([0, 1, 2], ["table"] * 2).criteria)
    with pytest.raises(mc.DataError, match="another order"):
        compared([1, 0, 2])


def test_another_order_among_equal_responses():
    data = made_up().sort_values("hit")
    fits = [mc.glm("hit ~ x1", each, "binomial").fit() for each in (data, data.sort_values(["hit", "x3"]))]
    with pytest.raises(mc.DataError, match="another order"):
        mc.compare(*fits, cv=3)
    assert "do not compare" not in " ".join(str(mc.compare(*fits)).split())


def test_a_changed_column_is_not_another_order():
    data = made_up()
    tables = [data, data.assign(x1=2 * data.x1), data.assign(x1=data.x1.to_numpy()[::-1])]
    errors = mc.compare(*(mc.ols("size ~ x1 + x3", table).fit() for table in tables), cv=3).criteria["cv_rmse"]
    assert errors.iloc[0] == pytest.approx(errors.iloc[1]) and errors.iloc[0] < errors.iloc[2]


def test_frequency_weights():
    data = made_up().assign(copies=lambda table: 1 + table.unit % 3)
    first, second, backwards = (mc.ols("size ~ x1", d, freq_weights="copies").fit() for d in (data, data, data[::-1]))
    assert mc.compare(first, second, cv=3).criteria["cv_rmse"].nunique() == 1
    with pytest.raises(mc.DataError, match="another order"):
        mc.compare(first, backwards, cv=3)
