"""An estimator that says only how it is solved has all that any fit has, in every family."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mcdiag as mc
from mcdiag.fitting.estimator import Estimator
from mcdiag.fitting.fit import Fit
from tests.made_up import sentences

CARS = mc.datasets.load("mtcars")


class Again(Estimator):
    def label(self, family):
        return "again"

    def solve(self, design, family):
        return family.maximum(design)


class Halved(Again):
    is_shrunken = True

    def solve(self, design, family):
        return family.in_basis(design, design.spectrum, np.full(design.spectrum.rank, 0.5))


def made_by(estimator, fit):
    return mc.Results(Fit.of(fit.design, fit.underlying.family, estimator))


@pytest.fixture(params=["ols", "poisson"])
def fit(request):
    formula = "carb ~ wt + hp"
    return (mc.ols(formula, CARS) if request.param == "ols" else mc.glm(formula, CARS, "poisson")).fit()


def test_one_that_finds_the_plain_fit_has_its_table_draws_and_errors(fit):
    again = made_by(Again(), fit)
    assert_allclose(again.to_frame(0.2), fit.to_frame(0.2))
    assert "[0.1 0.9]" in sentences(again.summary(alpha=0.2))
    assert_allclose(again.bootstrap(20).draws, fit.bootstrap(20).draws, atol=1e-6)
    assert_allclose(*mc.compare(fit, again, cv="loo").criteria.iloc[:, -2])
    assert_allclose(*(mc.simulate(fit, again, n=5).estimates[name] for name in (fit.label, "again")))


def test_one_that_shrinks_prints_no_tests(fit):
    halved = made_by(Halved(), fit)
    assert "The estimates are biased" in sentences(halved.summary()) and "P>|" not in sentences(halved.summary())
    assert (halved.bse[1:] < fit.bse[1:]).all()
