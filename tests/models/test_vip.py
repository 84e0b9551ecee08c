"""PLS's variable importance in projection."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.cross_decomposition import PLSRegression

import mcdiag as mc

HALD = mc.datasets.load("hald")


@pytest.mark.parametrize("scale", [True, False])
def test_vip_from_scikit_learns_components(scale):
    peer = PLSRegression(2, scale=scale).fit(HALD.drop(columns="y"), HALD["y"])
    explained = (peer.x_scores_**2).sum(axis=0) * peer.y_loadings_[0] ** 2
    fit = mc.pls("y ~ .", HALD).fit(2, scale=scale)
    assert_allclose(fit.vip, np.sqrt(4 * peer.x_weights_**2 @ explained / explained.sum()))
    assert_allclose(fit.summary().tables[3]["VIP"], fit.vip)


def test_no_components_give_no_vip():
    assert mc.pls("y ~ .", HALD).fit(0).vip.isna().all()
