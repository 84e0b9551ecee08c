"""A fit by least squares, lifted to a GLM."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import mcdiag as mc
from mcdiag.fitting.least_squares import LeastSquares

CARS = mc.datasets.load("mtcars")


@pytest.mark.parametrize(
    ("formula", "family"),
    [("am ~ wt + hp", "binomial"), ("carb ~ wt + offset(log(gear))", "poisson"), ("mpg ~ wt", sm.families.Gamma())],
)
@pytest.mark.parametrize("cov_type", ["nonrobust", "HC1"])
def test_ordinary_least_squares_gives_maximum_likelihood(formula, family, cov_type):
    fit = mc.glm(formula, CARS, family).fit(cov_type=cov_type)
    lifted = fit.underlying.family.by_least_squares(fit.design, LeastSquares().maximum)
    assert_allclose([lifted.params, lifted.bse], [fit.params, fit.bse], rtol=1e-6)
    assert lifted.misfit == pytest.approx(fit.deviance)


def test_separation_is_refused():
    model = mc.glm("y ~ x", {"x": np.arange(10.0), "y": np.arange(10) > 4}, "binomial")
    ridge = model.ridge(1.0)
    with pytest.raises(mc.DataError, match="separate the response"):
        ridge.underlying.family.by_least_squares(ridge.design, LeastSquares().maximum)
