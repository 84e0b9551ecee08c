"""Published figures, each with its source."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mcdiag as mc


def textbook(name):
    card = mc.datasets.describe(name)
    return mc.ols(card.formula, mc.datasets.load(name).loc[: card.last]).fit()


def test_fitness():
    """SAS/STAT User's Guide, The REG Procedure: Collinearity Diagnostics."""
    fit = textbook("fitness")
    assert_allclose(fit.vif().to_frame()["vif"], [1.59087, 1.51284, 1.15533, 8.43727, 8.74385, 1.41559], atol=6e-6)
    assert_allclose(fit.collin().condition_indices.loc[5:], [33.82918, 82.63757, 196.78560], atol=6e-6)
    assert_allclose(fit.collin().proportions.loc[7, ["runpulse", "maxpulse"]], [0.91277, 0.98357], atol=6e-6)


def test_acetylene():
    """SAS/STAT User's Guide, The REG Procedure: Ridge Regression for Acetylene Data."""
    table = textbook("acetylene").ridge(0.02).outest().set_index("_TYPE_")
    assert_allclose(table.loc["RIDGE", ["_RMSE_", "Intercept", "time"]], [3.94679, -72.193, -49.310], atol=6e-4)
    assert_allclose(table.loc["RIDGEVIF", ["ratio", "time", "temp:ratio"]], [1.847, 6.415, 1.949], atol=6e-4)


def test_body_fat():
    """PROC REG output in Utah State's STAT 5100 handouts."""
    table = textbook("bodyfat").ridge(0.02).outest().set_index("_TYPE_").iloc[:, -3:]
    assert_allclose(table.loc["RIDGE"], [0.55535, 0.36814, -0.19163], atol=6e-6)
    assert_allclose(table.loc["RIDGESEB"], [0.12465, 0.11841, 0.16436], atol=6e-6)


def test_longley():
    """NIST's certified values, which are for a response in thousands."""
    fit = textbook("longley")
    assert_allclose(fit.params[["Intercept", "Year"]] * 1e3, [-3482258.63459582, 1829.15146461355], rtol=1e-11)
    assert_allclose(fit.rmse * 1e3, 304.854073561965, rtol=1e-11)


@pytest.mark.parametrize("coefficients", [np.ones(6), 0.1 ** np.arange(6)])
def test_wampler(coefficients):
    """NIST's Wampler1 and Wampler2 are exact quintics."""
    x = np.arange(21)
    data = pd.DataFrame({"x": x, "y": np.polynomial.polynomial.polyval(x, coefficients)})
    assert_allclose(mc.ols("y ~ poly(x, 5, raw=TRUE)", data).fit().params, coefficients, rtol=1e-8)


@pytest.mark.parametrize("name", mc.datasets.catalog().index)
def test_every_bundled_set_is_analysed(name, capsys):
    from mcdiag.__main__ import main

    main([name])
    printed, card = capsys.readouterr().out, mc.datasets.describe(name)
    assert "Answer" in printed and printed.isascii()
    assert card.origin and card.licence and card.units


def test_rows_have_the_textbooks_numbers():
    assert textbook("delivery").get_influence().summary_frame()["cooks_d"].idxmax() == 9
    assert "row 9 " in " ".join(str(textbook("delivery").diagnose().summary(details=True)).split())
