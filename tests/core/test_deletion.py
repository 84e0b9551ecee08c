"""The bound that spares a diagnosis from leaving out every row of a tall table."""

import numpy as np
import pandas as pd
import pytest

import mcdiag as mc
from mcdiag.core.collinearity.deletion import influential_rows


def tall_table(units=1.0):
    """Row 7 is far out, and row 11 looks ordinary but breaks a tight pattern."""
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.standard_normal((20_000, 5)), columns=list("abcdy"))
    table["d"] = table.a + table.b + 1e-4 * table.d
    table.loc[7, ["c", "y"]] = 40.0, 30.0
    table.loc[11, ["d", "y"]] += [0.01, 9.0]
    return table.assign(c=table.c * units, w=generator.uniform(0.2, 5, len(table)))


@pytest.mark.parametrize("least", [0.05, 1.0])
@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("formula", ["y ~ a + b + c + d", "y ~ a + b + c + d - 1"])
def test_no_row_that_matters_is_passed_over(formula, weights, least):
    fit = mc.ols(formula, tall_table(), weights=weights).fit()
    suspects = influential_rows(fit.inference.estimate, fit.design.rows(""), fit.inference.bse, least)
    matter = np.flatnonzero(fit.stability().rows["max_change"] > least)
    assert {7, 11} <= set(matter) <= set(suspects)
    assert least < 1 or len(suspects) < 20


@pytest.mark.parametrize("units", [1.0, 1e-140, 1e140])
def test_a_diagnosis_names_the_row_that_moves_a_slope_most(units):
    fit = mc.ols("y ~ a + b + c + d", tall_table(units)).fit()
    changes = fit.stability().rows["max_change"]
    (finding,) = [found for found in fit.diagnose().findings if found.message.startswith("Leaving out row")]
    assert finding.message.startswith(f"Leaving out row {changes.idxmax()} ")
    assert finding.value == pytest.approx(changes.max())
