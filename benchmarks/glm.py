"""The GLM jobs, from formula and DataFrame to answer, beside their peers. Answers are checked to agree."""

import numpy as np
from glum import GeneralizedLinearRegressor
from numpy.testing import assert_allclose

import mcdiag as mc
from benchmarks.jobs import Row, correlated, written_out
from benchmarks.timing import timed, timed_in_r


def binary(rows, width):
    table = correlated(rows, width)
    return table.assign(y=(table.y > table.y.quantile(0.6)).astype(float))


def logit():
    table = binary(500_000, 40)
    formula = written_out(table)

    def with_vifs():
        fit = mc.glm(formula, table, family="binomial").fit()
        return fit.params, fit.bse, fit.vif().to_frame()["vif"]

    ours, (params, _, vif) = timed(with_vifs)
    theirs, peer = timed(lambda: GeneralizedLinearRegressor(family="binomial", formula=formula).fit(table))
    assert_allclose(params, [peer.intercept_, *peer.coef_], atol=2e-3)  # glum stops sooner
    fitted = peer.predict(table)
    covariance = np.cov(table.drop(columns="y"), rowvar=False, aweights=fitted * (1 - fitted))
    assert_allclose(vif, np.diag(covariance) * np.diag(np.linalg.inv(covariance)), rtol=1e-3)
    yield Row("logit + VIF", "500,000 x 40", ours, "glum, the fit alone", theirs, 2)


def logistic_ridge():
    table = binary(50_000, 40)
    formula = written_out(table)
    ours, ridge = timed(lambda: mc.glm(formula, table, family="binomial").fit().ridge())
    if (reply := timed_in_r("cv_glmnet", table)) is not None:
        k, cv_deviance, *params = reply[1]
        assert_allclose(mc.glm(formula, table, family="binomial").ridge(k).params, params, atol=5e-3)
        left_out = ridge.trace([k, ridge.k]).criteria["loo_deviance"].to_numpy()
        assert_allclose(left_out[0], cv_deviance, rtol=2e-3)
        assert left_out[1] <= left_out[0]
    yield Row("logistic ridge, k chosen", "50,000 x 40", ours, "R ``cv.glmnet``", reply and reply[0], 20)


JOBS = [logit, logistic_ridge]
