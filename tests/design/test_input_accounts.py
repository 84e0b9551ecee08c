"""What a design says of its input: the rows that it dropped, the value that it refuses, the constant that it finds."""

import numpy as np
import pytest

import mcdiag as mc
from tests.made_up import noise, sentences


@pytest.fixture
def data():
    """Of 100 rows, the last 3 are alone in their groups, and the first 10 are a group with no events."""
    table = noise("ab", 100).assign(row=range(100), y=lambda d: (d.row >= 10) * (1 + d.row % 3))
    return table.assign(group=np.where(table.row < 97, table.row // 10, table.row))


def test_each_reason_has_its_own_count(data):
    data.loc[[20, 30], "a"] = data.loc[[21, 31, 41, 51, 61], "b"] = np.nan
    fit = mc.glm("y ~ a + b | group", data, "poisson", subset="row < 70 | row > 73").fit()
    assert (
        "76 used, 7 dropped for missing values (b: 5 and a: 2), 3 dropped as alone in a group, 10 dropped in groups "
        "whose response does not vary, 4 outside the subset"
    ) in sentences(fit)


def test_rows_that_effects_drop_count_among_those_that_missing_values_left(data):
    def with_gaps(count):
        gaps = data.index[10:97][np.argsort(data.row[10:97] % 10 < 3, kind="stable")][:count]
        return mc.glm("y ~ a | group", data.assign(a=data.a.drop(gaps)), "poisson")

    assert with_gaps(50).fit().nobs == 37
    with pytest.warns(mc.McdiagWarning, match="Only 36 of the 100 rows"):
        with_gaps(51)


def test_a_refusal_names_the_column_that_is_at_fault(hald):
    with pytest.raises(mc.DataError, match="'x3' are too large or too small"):
        mc.ols("y ~ .", hald.assign(x3=1e200 * hald.x3))
    with pytest.raises(mc.DataError, match=r"is -2\.0 for 'x3'"):
        mc.from_correlation(hald.corr(), 13, std={**hald.std(), "x3": -2})
    with pytest.raises(mc.McdiagError, match="mean"):
        mc.from_correlation(hald.corr(), 13, mean=[1, 1, np.nan, 1, 1], std=hald.std())


@pytest.mark.parametrize(
    ("cells", "value", "fault"),
    [([(1, 1)], 0.5, "is not 1"), ([(1, 2), (2, 1)], -1.5, "beyond 1"), ([(1, 2)], 0.9, "two triangles")],
)
def test_an_impossible_correlation_is_named(hald, cells, value, fault):
    matrix = hald.corr()
    for cell in cells:
        matrix.iloc[cell] = value
    with pytest.raises(mc.DataError, match=fault):
        mc.from_correlation(matrix, 13)


@pytest.mark.parametrize("unit", [1e-8, 1, 1e8])
def test_columns_count_as_centred_by_their_own_spread(unit):
    data = noise("aby", 400)
    centred = unit * (data - data.mean())
    assert mc.ridge("y ~ 0 + a + b", centred).fit(0.1).params[1:].tolist() == pytest.approx(
        mc.ridge("y ~ a + b", centred).fit(0.1).params[1:].tolist()
    )
    with pytest.raises(mc.FormulaError, match="needs an intercept"):
        mc.ridge("y ~ 0 + a + b", centred + 0.01 * unit).fit(0.1)


def test_a_column_of_ones_becomes_the_intercept_and_a_column_of_twos_does_not_hide_it(hald):
    expected = mc.ridge("y ~ x1 + x2", hald).fit(0.1)
    for value in (0.5, 1, 2):
        fit = mc.ridge("y ~ 0 + level + x1 + x2", hald.assign(level=value)).fit(0.1)
        assert fit.fittedvalues.tolist() == pytest.approx(expected.fittedvalues.tolist())
        assert ("takes over the constant" in sentences(fit)) == (value != 1)
