"""How far the equal bands of cut() reach, which is as in R."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mcdiag as mc
from tests.made_up import noise


@pytest.mark.parametrize("unit", [0.5, 1000])
def test_equal_bands_reach_a_thousandth_of_the_range_beyond_the_data(unit):
    data = noise("y", 20).assign(a=unit * np.linspace(0, 1, 20))
    fit = mc.ols("y ~ cut(a, 2)", data).fit()
    assert_allclose(fit.predict({"a": [-0.0009 * unit, 1.0009 * unit]}), [data.y[:10].mean(), data.y[10:].mean()])
    for beyond in (-0.0011, 1.0011):
        with pytest.raises(mc.DataError, match="undefined"):
            fit.predict({"a": [beyond * unit]})
