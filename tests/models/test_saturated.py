"""Counts have errors even where a fit is exact, as their variance follows from their mean."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import mcdiag as mc

TABLE = pd.DataFrame({"a": [0, 1, 2, 3], "b": [0, 1.1, 1.9, 3], "c": [1, 0, 1, 1], "n": [12, 30, 7, 41], "m": 9})


@pytest.fixture(params=[("n", "poisson"), ("cbind(n, m)", "binomial")])
def model(request):
    response, family = request.param
    return mc.glm(f"{response} ~ a + b + c", TABLE, family)


def test_a_joint_test_is_by_chi_square(model):
    fit = model.fit()
    slopes, covariance = fit.params[["a", "b"]], fit.cov_params().loc[["a", "b"], ["a", "b"]]
    right = stats.chi2.sf(slopes @ np.linalg.solve(covariance, slopes), 2)
    assert_allclose([fit.wald_test("a = 0, b = 0").pvalue, fit.f_test("a = 0, b = 0").pvalue], right, rtol=1e-5)
    assert fit.restrict("a = b").df_resid == 1


def test_a_diagnosis_does_not_say_that_no_error_is_left(model):
    text = " ".join(str(model.fit().diagnose(focus="a")).split())
    assert "95% interval" in text and "no harm to these" not in text and "in disguise" not in text


def test_errors_that_come_from_residuals_are_refused(model):
    with pytest.raises(mc.DataError, match="Too few rows"):
        model.fit("HC1")


def test_a_bootstrap_has_no_safer_interval():
    fit = mc.glm("n ~ C(a)", pd.DataFrame({"a": range(6), "n": [3, 9, 4, 12, 7, 5]}), "poisson").fit()
    with pytest.warns(mc.McdiagWarning):
        assert fit.bootstrap(50).to_frame()["safe_lower"].isna().all()


def test_a_simulated_study_may_draw_equal_counts():
    fit = mc.glm("n ~ a", pd.DataFrame({"a": [0, 1], "n": [1, 2]}), "poisson").fit()
    with pytest.warns(mc.McdiagWarning, match="lacked an interval"):
        assert mc.simulate(fit, n=30).to_frame()["coverage"].min() > 0.8
