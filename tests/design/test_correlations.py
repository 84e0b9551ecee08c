"""A correlation matrix in place of a table."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mcdiag as mc
from tests.made_up import mixed


@pytest.fixture
def data():
    return mixed()


class TestCorrelationMatrix:
    def test_equals_the_rows(self, hald):
        lower = hald.corr().where(np.tri(5, dtype=bool))
        ours = mc.ols("y ~ .", mc.from_correlation(lower, 13, hald.mean()[::-1], hald.std().to_dict())).fit()
        fit = mc.ols("y ~ .", hald).fit()
        for take in [
            lambda r: r.to_frame(),
            lambda r: r.collin().to_frame(),
            lambda r: r.ridge("gcv").params,
            lambda r: r.select("aic").results.params,
            lambda r: r.combine(["x2", "x4"]).predict(hald),
            lambda r: r.vif().auxiliary("x1").params,
        ]:
            assert_allclose(take(ours), take(fit), rtol=1e-6)

    def test_what_it_cannot_do(self, hald):
        fit = mc.ols("y ~ .", mc.from_correlation(hald.corr(), 13)).fit()
        assert "centred columns" in str(fit.summary()) and "intercept adjusted" in str(fit.summary(style="sas"))
        for call, hint in [
            (fit.collin, "needs the means"),
            (fit.stability, "individual rows"),
            (fit.pcr, "number of components"),
            (lambda: fit.update(". ~ . + I(x1^2)"), "individual rows"),
            (lambda: mc.vif(hald.corr()), "from_correlation"),
            (lambda: mc.from_correlation(hald.cov(), 13), "not a correlation"),
            (lambda: mc.from_correlation(np.eye(3) * 1.9 - 0.9, 13), "negative eigenvalue"),
        ]:
            with pytest.raises(mc.DataError, match=hint):
                call()
