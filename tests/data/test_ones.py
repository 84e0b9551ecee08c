"""A column of ones that came with the data."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mcdiag as mc


@pytest.fixture
def plain(hald):
    return hald.drop(columns="y").to_numpy(dtype=float)


@pytest.mark.parametrize("position", [0, 2, 4])
@pytest.mark.parametrize("container", [np.asarray, np.ndarray.tolist, pd.DataFrame])
def test_unnamed_ones_are_the_intercept(plain, position, container):
    table = container(np.insert(plain, position, 1.0, axis=1))
    for numbers in [
        lambda data: mc.vif(data).to_frame()["vif"],
        lambda data: mc.collin(data).to_frame(),
        lambda data: mc.pca(data).eigenvalues,
        lambda data: len(mc.diagnose(data).dependencies),
        lambda data: len(mc.select(data).dropped),
    ]:
        assert_allclose(numbers(table), numbers(plain))
    assert "for the intercept" in str(mc.vif(table))


def test_a_fit_to_an_array(hald, plain):
    table = np.column_stack([np.ones(13), plain, hald.y])
    expected = mc.ols("y ~ .", hald).fit()
    for formula in ("x6 ~ .", "x6 ~ 0 + ."):
        fit = mc.ols(formula, table).fit()
        assert_allclose(fit.params, expected.params)
        assert_allclose(fit.predict(table), expected.fittedvalues)


@pytest.mark.parametrize("name", ["(Intercept)", "_cons"])
def test_the_names_that_r_and_stata_give(hald, name):
    assert list(mc.ols("y ~ .", hald.assign(**{name: 1})).fit().params.index) == ["Intercept", "x1", "x2", "x3", "x4"]


def test_other_constants_are_still_reported(hald, plain):
    for table in (np.insert(plain, 0, 2.0, axis=1), np.insert(plain, [0, 0], 1.0, axis=1), hald.assign(male=1)):
        assert np.isinf(mc.vif(table).to_frame()["vif"]).sum() == 1


def test_the_transformer_keeps_the_intercept(plain):
    pytest.importorskip("sklearn")
    from mcdiag.sklearn import VIFSelector

    selector = VIFSelector(keep=[0, 4]).fit(np.insert(plain, 0, 1.0, axis=1))
    assert selector.support_.tolist() == [True, *VIFSelector(keep=[3]).fit(plain).support_]
    assert selector.removals_["feature"].tolist() == ["x2"]
