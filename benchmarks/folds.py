"""Comparing fits by cross-validation. PCR is tuned again inside each fold."""

import numpy as np
from numpy.testing import assert_allclose

import mcdiag as mc
from benchmarks.jobs import Row, correlated, gram_seconds, written_out
from benchmarks.timing import timed

JOB = "fit and compare OLS, ridge and PCR, 10 folds"


def three_fits(fit):
    return mc.compare(fit, fit.ridge(), fit.pcr(), cv=10).criteria["cv_rmse"]


def compared(table):
    """The seconds of the fit, and of the comparison."""
    one_fit, fit = timed(lambda: mc.ols(written_out(table), table).fit())
    ours, errors = timed(lambda: three_fits(mc.ols(written_out(table), table).fit()))
    assert_allclose(errors["ols"], fit.pcr().cv_table["cv_rmse"].iloc[-1], rtol=1e-10)
    return one_fit, ours


def compare_tall():
    table = correlated(1_000_000, 50)
    yield Row(JOB, "1,000,000 x 50", compared(table)[1], "``X.T @ X``", gram_seconds(table), 1 / 8)


def compare_many_columns():
    one_fit, ours = compared(correlated(5000, 1000))
    yield Row(JOB, "5,000 x 1,000", ours, "our fit", one_fit, 1 / 60)


def leave_one_out():
    table = correlated(200_000, 20)
    one_fit, fit = timed(lambda: mc.ols(written_out(table), table).fit())
    ours, errors = timed(lambda: mc.compare(fit, cv="loo").criteria["cv_rmse"])
    assert_allclose(errors, np.sqrt(fit.press / len(table)))
    yield Row("compare OLS, leave-one-out", "200,000 x 20", ours, "our fit", one_fit, 1 / 6)


JOBS = [compare_tall, compare_many_columns, leave_one_out]
