"""Rows on which a dependence or a coefficient rests."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mcdiag as mc
from mcdiag.core.collinearity.deletion import error_growth

PARTS = ["x1", "x2", "x3", "x4"]


def resting(diagnosis):
    return [finding for finding in diagnosis.findings if finding.kind == "leverage"]


def broken_sum(n, noise=0.0):
    """Only row 7 is far from c = a + b."""
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.standard_normal((n, 5)), columns=list("abcdy"))
    table["c"] = table.a + table.b + noise * table.c
    table.loc[7, "c"] += 1
    return table.assign(w=generator.uniform(0.5, 2, n), unit=np.arange(n) % 5)


def test_websters_first_row_is_named_everywhere():
    data = mc.datasets.load("webster")
    fit, row = mc.ols("y ~ .", data).fit(), data.index[0]
    assert (data[PARTS].sum(axis=1) != 10).tolist() == [True] + [False] * 11
    for diagnosis in (fit.diagnose(), mc.diagnose(data.drop(columns="y"))):
        (finding,) = resting(diagnosis)
        assert (finding.terms, finding.value) == (PARTS, 1)
        for result in (diagnosis, fit.stability()):
            assert f"Only row {row} (leverage 1) prevents an exact dependence" in " ".join(str(result).split())
    texts = [text.get_text() for text in fit.stability().plot().texts]
    assert f"Without row {row}, there is an exact dependence among x1, x2, x3 and x4" in texts
    assert f"Without row {row}," in fit.plot_plane("x1", "x2").get_title()
    assert "Without" not in fit.plot_plane("x5", "x6").get_title()


@pytest.mark.parametrize(("n", "noise"), [(40, 0), (40, 0.02), (20_000, 0), (20_000, 0.001)])
@pytest.mark.parametrize(("ending", "weights"), [("", None), ("", "w"), (" - 1", None), (" | unit", None)])
def test_the_row_is_found_even_with_no_residual(n, noise, ending, weights):
    data, formula = broken_sum(n, noise), "y ~ a + b + c + d" + ending
    if noise:
        data.loc[7, "y"] = np.asarray(mc.ols(formula, data.drop(7), weights=weights).fit().predict(data.loc[[7]]))[0]
    fit = mc.ols(formula, data, weights=weights).fit()
    (finding,) = resting(fit.diagnose())
    assert finding.terms == ["a", "b", "c"] and "row 7 " in finding.message
    assert (finding.value == 1) == (noise == 0)
    assert any(line.startswith("7 ") for line in str(fit.stability()).splitlines())


def test_deleting_a_row_is_not_called_harmless_beside_such_a_row():
    diagnosis = mc.diagnose("y ~ a + b + c", broken_sum(200).assign(y=lambda table: table.d + 1))
    assert resting(diagnosis) and "deleting a row" not in " ".join(str(diagnosis).split())


def test_errors_grow_as_they_do_in_a_refit():
    data = broken_sum(30, 0.02)
    fit, x = mc.ols("y ~ a + b + c + d", data).fit(), np.column_stack([np.ones(30), data[list("abcd")]])
    variances = np.array(
        [np.diag(np.linalg.inv(part.T @ part)) for part in (x, *(np.delete(x, i, 0) for i in range(30)))]
    )
    growth = error_growth(fit.inference.estimate, fit.design.rows(""))
    assert_allclose(growth, np.sqrt(variances[1:] / variances[0])[:, 1:])


def test_levels_of_one_row_make_one_finding_and_leave_room_in_the_table():
    data = broken_sum(200).assign(g=[f"level {max(i, 169) if i > 99 else 0}" for i in range(200)])
    fit = mc.ols("y ~ a + b + c + g", data).fit()
    assert [finding.terms for finding in resting(fit.diagnose())] == [["a", "b", "c"], ["g"]]
    printed = str(fit.stability())
    assert "No other row creates" in printed and sum(line.endswith("inf") for line in printed.splitlines()) == 3


def test_a_row_that_the_fixed_effects_fit_exactly_changes_nothing():
    """Row 39 is the only link between two sets of units and years."""
    half = np.arange(40) // 20
    data = broken_sum(40, 1.0).assign(unit=np.arange(40) % 2 + 2 * half, year=np.arange(40) % 3 + 3 * half)
    data.loc[39, "year"] = 0
    fit = mc.ols("y ~ a + b + c | unit + year", data).fit()
    assert_allclose(fit.stability().rows.loc[39], [0, 0, fit.vif().to_frame()["vif"].max()])
    assert not resting(fit.diagnose())


def test_few_spare_rows_raise_few_alarms():
    tables = [
        pd.DataFrame(np.random.default_rng(seed).normal(size=(8, 6)), columns=list("abcdey")) for seed in range(40)
    ]
    assert sum(bool(resting(mc.diagnose("y ~ .", table))) for table in tables) <= 5
