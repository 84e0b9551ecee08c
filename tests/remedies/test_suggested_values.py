"""Suggested rows take values that their columns can have."""

import numpy as np
import pandas as pd

import mcdiag as mc
from tests.made_up import noise


def test_whole_numbers_stay_whole_unless_their_bounds_are_not():
    data = noise("ay", 30).assign(k=lambda d: np.round(3 * d.a).astype(int), b=lambda d: d.a + 0.1 * np.sin(9 * d.y))
    fit = mc.ols("y ~ k + b", data).fit()
    assert pd.api.types.is_integer_dtype(fit.suggest_rows(4).rows["k"])
    rows = fit.suggest_rows(4, bounds={"k": (-8, 7.5)}).rows
    assert set(rows["k"]) == {-8, 7.5} and set(rows["b"]) == {data.b.min(), data.b.max()}


def test_a_number_that_is_used_as_a_factor_keeps_to_its_levels():
    data = noise("ay", 30).assign(k=lambda d: np.resize([1, 2, 50, 50, 50], 30))
    assert set(mc.ols("y ~ a + C(k)", data).fit().suggest_rows(6).rows["k"]) == {1, 2}
