"""The sweep's duals, against their definition."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

import mcdiag as mc
from mcdiag.core.search.sweep import Sweep
from tests.made_up import mixed


def test_duals_match_their_columns_in_any_order():
    """Factors' interactions and an aliased column make pivots that are 0 but for rounding."""
    for seed in range(60, 70):
        data = mixed(80, seed).assign(twice=lambda d: 2 * d.a)
        moments = mc.ols("y ~ g:h + I(b^2) + a:b + a:g + b + c + twice | k", data).design.as_fitted
        for first in range(moments.width):
            sweep = Sweep(moments, np.array(list(dict.fromkeys([*range(first, 10), *range(12)]))))
            products = sweep.duals[sweep.inside] @ sweep.unit[:, :-1][:, sweep.inside]
            assert_allclose(products, np.eye(sweep.rank), atol=1e-9)


def test_running_vifs_keep_their_digits_as_a_near_dependence_comes_and_goes():
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.standard_normal((100, 21))).add_prefix("x")
    table["x1"] = table.x2 + 1e-6 * table.x1
    moments = mc.ols("x0 ~ .", table).design.as_fitted
    sweep = Sweep(moments, np.arange(2), can_add=True)
    for column in generator.integers(20, size=200):
        (sweep.drop if sweep.inside[column] else sweep.add)(column)
        assert_allclose(sweep.vif, (sweep.duals**2).sum(axis=1), rtol=1e-7)
