"""Diagnostics from the covariance of the slopes alone."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import mcdiag as mc


@pytest.fixture
def cov(hald):
    return smf.ols("y ~ x1 + x2 + x3 + x4", hald).fit().cov_params()


@pytest.mark.parametrize("name", ["hald", "longley", "bodyfat"])
def test_least_squares_covariance_gives_what_the_rows_do(name):
    data = mc.datasets.load(name).select_dtypes("number")
    fit = mc.ols(f"{data.columns[0]} ~ .", data).fit()
    source = mc.from_covariance(fit.cov_params().iloc[::-1])
    pd.testing.assert_frame_equal(mc.vif(source).to_frame(), mc.vif(fit).to_frame())
    assert_allclose(mc.collin(source, center=True).to_frame(), mc.collin(fit, center=True).to_frame(), atol=1e-6)
    assert_allclose(mc.pca(source).eigenvalues, mc.pca(fit).eigenvalues, rtol=1e-6)
    assert mc.diagnose(source).verdict == mc.diagnose(fit).verdict


def test_terms_gather_columns_from_anywhere(prestige):
    fit = smf.ols("prestige ~ type + education + income", prestige).fit()
    order = ["type[T.prof]", "education", "type[T.wc]", "income"]
    source = mc.from_covariance(fit.cov_params().loc[order, order], {"type": order[::2], "income": "income"})
    pd.testing.assert_frame_equal(mc.vif(source).to_frame(), mc.vif(fit).to_frame())


def test_units_change_nothing(cov):
    units = np.array([1, 1e-80, 1e80, 1, 1e5])
    assert_allclose(*(mc.vif(mc.from_covariance(v)).to_frame() for v in (cov, cov * np.outer(units, units))))


def test_what_is_not_known_is_not_shown(cov):
    diagnosis = mc.diagnose(source := mc.from_covariance(cov))
    (total,) = diagnosis.dependencies
    assert total.equation == "x1 + x2 + x3 + x4 = constant, nearly"
    assert np.isnan([total.constant, total.sd]).all()
    assert "Rows" not in str(diagnosis) and "Intercept, as the intercept" in str(diagnosis)
    with pytest.raises(mc.DataError, match="center=True"):
        mc.collin(source)
    with pytest.raises(mc.DataError, match="rows"):
        _ = mc.pca(source).scores


def test_a_dummy_trap_behind_a_pseudoinverse_is_refused(cars):
    fit = smf.ols("mpg ~ wt + am + I(1 - am)", cars).fit()
    with pytest.raises(mc.DataError, match="exactly dependent"):
        mc.from_covariance(fit.cov_params())


def test_bad_input_is_refused(cov):
    def edited(row, column, value):
        changed = cov.astype(object)
        changed.loc[row, column] = value
        return changed

    for bad, terms, hint in [
        (cov.to_numpy(), None, "DataFrame"),
        (cov.iloc[1:], None, "square"),
        (cov.reset_index(), None, "index_col"),
        (pd.concat({"part": cov}), None, "levels"),
        (cov.iloc[:1, :1], None, "no slopes"),
        (edited("x1", "x2", "a"), None, "only numbers"),
        (edited("x1", "x2", np.nan), None, "missing"),
        (edited("x1", "x1", 0), None, "not positive"),
        (edited("x1", "x2", 0), None, "triangles"),
        (edited("x1", "x1", 1e-3), None, "positive definite"),
        (cov, ["x1"], "must map"),
        (cov, {"a": []}, "no columns"),
        (cov, {"a": ["Intercept"]}, "slopes in cov"),
        (cov, {"a": ["x1"], "b": ["x1", "x2"]}, "twice"),
        (cov, {"x1": ["x2"]}, "Rename"),
    ]:
        with pytest.raises(mc.McdiagError, match=hint):
            mc.from_covariance(bad, terms)
