"""The lasso and PLS chosen by 10-fold cross-validation, from formula and DataFrame, beside their peers.

All use the same folds. The peers are handed a ready matrix, and each lasso tries its own default grid, so those
answers agree only roughly. ikpls tries the same numbers of components, so its curve must agree closely, until
rounding overtakes it at about 70. Our last point is checked against least squares.
"""

import contextlib
import io

import numpy as np
from ikpls.fast_cross_validation.numpy import PLS
from numpy.testing import assert_allclose
from sklearn.linear_model import LassoCV
from sklearn.model_selection import PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import mcdiag as mc
from benchmarks.glm import binary
from benchmarks.jobs import Row, beside_r, correlated, written_out
from benchmarks.timing import timed, timed_in_r

ROWS, WIDTH = 100_000, 100
SIZE, FOLDS = f"{ROWS:,} x {WIDTH}", np.arange(ROWS) % 10
SAME_SLOPE = 0.02  # the slopes are about 0.1, and neighbouring penalties differ by a tenth


def lasso():
    job, table = "lasso by 10-fold CV", correlated(ROWS, WIDTH)
    formula, x = written_out(table), table.drop(columns="y").to_numpy()
    ours, fit = timed(lambda: mc.lasso(formula, table).fit(cv=FOLDS))
    answer = np.append(fit.cv_table["cv_rmse"].min(), fit.params.iloc[1:])
    peer = make_pipeline(StandardScaler(), LassoCV(cv=PredefinedSplit(FOLDS)))
    theirs, (scaler, found) = timed(lambda: peer.fit(x, table.y))
    assert_allclose(answer[0], np.sqrt(found.mse_path_.mean(axis=1).min()), rtol=1e-4)
    assert_allclose(answer[1:], found.coef_ / scaler.scale_, atol=SAME_SLOPE)
    yield Row(job, SIZE, ours, "scikit-learn ``LassoCV``", theirs, 15)
    reply = timed_in_r("cv_lasso", table, alpha=1)
    if reply is not None:
        assert_allclose(answer[0], reply[1][0], rtol=1e-4)
    yield beside_r(job, SIZE, ours, "R ``cv.glmnet``", 20, reply, answer, atol=SAME_SLOPE)


def wide():
    """glmnet ends its path at a hundredth of the largest penalty, and stops each fit at a tolerance."""
    table = correlated(120, 1500)
    formula, folds = written_out(table), FOLDS[: len(table)]
    for name, l1_ratio in [("lasso", 1), ("elastic net", 0.5)]:
        ours, fit = timed(lambda: mc.lasso(formula, table).fit(l1_ratio=l1_ratio, cv=folds))  # noqa: B023
        reply = timed_in_r("cv_lasso", table, alpha=l1_ratio)
        if reply is not None:
            assert_allclose(fit.cv_table["cv_rmse"].min(), reply[1][0], rtol=0.02)
        yield Row(f"{name} by 10-fold CV", "120 x 1,500", ours, "R ``cv.glmnet``", reply and reply[0], 1)


def logistic_lasso():
    """glmnet ends its path once the deviance settles, and stops each fit at a tolerance."""
    table = binary(40_000, 45)
    formula, folds = written_out(table), FOLDS[: len(table)]
    ours, fit = timed(lambda: mc.glm(formula, table, family="binomial").lasso(cv=folds))
    answer = np.append(fit.cv_table["cv_deviance"].min(), fit.params.iloc[1:])
    reply = timed_in_r("cv_logistic_lasso", table)
    if reply is not None:
        assert_allclose(answer[0], reply[1][0], rtol=1e-4)
    job = "logistic lasso by 10-fold CV"
    yield beside_r(job, "40,000 x 45", ours, "R ``cv.glmnet``", 5, reply, answer, atol=SAME_SLOPE)


def by_ikpls(x, y, jobs):
    """The curve, for 1 to ``WIDTH`` components. Algorithm 2 is its quicker one for tall data."""

    def squared_errors(observed, predicted):
        return ((predicted - observed) ** 2).sum(axis=(1, 2))

    with contextlib.redirect_stdout(io.StringIO()):
        errors = PLS(algorithm=2).cross_validate(x, y, WIDTH, FOLDS, squared_errors, n_jobs=jobs, verbose=0)
    return np.sqrt(sum(errors.values()) / len(y))


def pls():
    job, table = "PLS by 10-fold CV", correlated(ROWS, WIDTH)
    formula, x, y = written_out(table), np.ascontiguousarray(table.drop(columns="y")), table[["y"]].to_numpy()
    ours, curve = timed(lambda: mc.pls(formula, table).fit(cv=FOLDS).cv_table["cv_rmse"])
    theirs, expected = min((timed(lambda jobs=jobs: by_ikpls(x, y, jobs)) for jobs in (1, -1)), key=lambda run: run[0])
    assert_allclose(curve.iloc[1 : WIDTH // 2 + 1], expected[: WIDTH // 2], rtol=1e-8)
    assert_allclose(curve.iloc[-1], mc.compare(mc.ols(formula, table).fit(), cv=FOLDS).criteria["cv_rmse"], rtol=1e-10)
    yield Row(job, SIZE, ours, "ikpls's fast cross-validation", theirs, 2)


JOBS = [lasso, wide, logistic_lasso, pls]
