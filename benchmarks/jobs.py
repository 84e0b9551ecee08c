"""Each job, from formula and DataFrame to answer, beside its peers. Answers are checked to agree."""

import tracemalloc
from typing import NamedTuple

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from sklearn import decomposition, linear_model
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from statsmodels.stats.outliers_influence import variance_inflation_factor

import mcdiag as mc
from benchmarks.timing import timed, timed_in_r


class Row(NamedTuple):
    job: str
    size: str
    ours: float
    peer: str
    theirs: float | None
    goal: float | None  # the least theirs / ours that is aimed at


def correlated(rows, width, correlation=0.9, seed=0):
    """Each predictor follows the one before it."""
    generator = np.random.default_rng(seed)
    x = generator.standard_normal((width, rows))
    for j in range(1, width):
        x[j] = correlation * x[j - 1] + np.sqrt(1 - correlation**2) * x[j]
    y = generator.standard_normal(width) / np.sqrt(width) @ x + 2 * generator.standard_normal(rows)
    return pd.DataFrame(np.vstack([x + 3, y]).T, columns=[*(f"x{j + 1}" for j in range(width)), "y"], copy=True)


def written_out(table):
    return "y ~ " + " + ".join(table.columns.drop("y"))


def analysis(formula, table):
    fit = mc.ols(formula, table).fit()
    return fit.params, fit.bse, fit.vif().to_frame()["vif"], fit.collin().to_frame()


def beside_r(job, size, ours, peer, goal, reply, expected, **tolerance):
    if reply is not None:
        assert_allclose(expected, reply[1], **tolerance)
    return Row(job, size, ours, peer, reply and reply[0], goal)


def gram_seconds(table):
    x = table.drop(columns="y").to_numpy(copy=True)
    return timed(lambda: x.T @ x)[0]


def tall():
    job, size, table = "OLS + VIF + COLLIN", "1,000,000 x 50", correlated(1_000_000, 50)
    formula, predictors = written_out(table), table.drop(columns="y")
    ours, (params, _, vif, _) = timed(lambda: analysis(formula, table))
    yield Row(job, size, ours, "``X.T @ X``", gram_seconds(table), 1 / 1.2)
    theirs, fit = timed(lambda: smf.ols(formula, table).fit().params)
    assert_allclose(params, fit, atol=1e-9)
    yield Row(job, size, ours, "``smf.ols().fit()``", theirs, 60)
    yield beside_r(job, size, ours, "R ``lm`` + ``vif``", 35, timed_in_r("lm_vif", table), vif, rtol=1e-8)
    x = predictors.to_numpy()
    ours, vif = timed(lambda: mc.vif(predictors).to_frame()["vif"])
    theirs, inverse = timed(lambda: np.linalg.inv(np.corrcoef(x, rowvar=False)))
    assert_allclose(vif, np.diag(inverse))
    yield Row("``mc.vif(frame)``", size, ours, "``inv(corrcoef(X))``", theirs, 1)


def peak_copies():
    """The peak extra memory of the tall job, in copies of its design."""
    table = correlated(1_000_000, 50)
    tracemalloc.start()
    analysis("y ~ .", table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / (1_000_000 * 51 * 8)


def ill_conditioned():
    table = correlated(1_000_000, 50)
    table["x50"] = table.x1 + table.x20 + 5e-7 * table.x50
    ours, (_, _, vif, _) = timed(lambda: analysis("y ~ .", table))
    x = table.drop(columns="y").to_numpy()
    upper = np.linalg.qr((x - x.mean(axis=0)) / x.std(axis=0) / 1000, mode="r")
    assert np.linalg.cond(upper) > 1e7
    assert_allclose(vif, (np.linalg.inv(upper) ** 2).sum(axis=1), rtol=1e-6)
    yield Row("the same, condition number 1e7", "1,000,000 x 50", ours, "``X.T @ X``", gram_seconds(table), 1 / 2.5)


def messy():
    table, generator = correlated(500_000, 33), np.random.default_rng(1)
    table["group"] = generator.choice(["north", "south", "east", "west", "centre", "abroad"], len(table))
    for name in ("x3", "x17", "group"):
        table[name] = table[name].mask(generator.random(len(table)) < 0.01)
    formula = written_out(table) + " + I(x1**2) + x2:x4"
    ours, (params, *_) = timed(lambda: analysis(formula, table))
    theirs, expected = timed(lambda: smf.ols(formula, table).fit().params)
    assert_allclose(params, expected, atol=1e-9)
    yield Row("the same: factor, power, product, gaps", "500,000 x 40", ours, "``smf.ols().fit()``", theirs, 40)


def small():
    hald, formula = mc.datasets.load("hald"), "y ~ x1 + x2 + x3 + x4"

    def with_statsmodels():
        fit = smf.ols(formula, hald).fit()
        return str(fit.summary()), [variance_inflation_factor(fit.model.exog, j) for j in range(1, 5)]

    ours, fit = timed(lambda: mc.ols(formula, hald).fit())
    theirs, expected = timed(lambda: smf.ols(formula, hald).fit())
    assert_allclose(fit.params, expected.params)
    yield Row("fit", "13 x 4", ours, "``smf.ols().fit()``", theirs, 10)
    ours, (theirs, (_, vif)) = timed(lambda: str(mc.ols(formula, hald).fit().summary()))[0], timed(with_statsmodels)
    assert_allclose(fit.vif().to_frame()["vif"], vif)
    yield Row("fit + printed summary", "13 x 4", ours, "statsmodels, with a VIF loop", theirs, 2)


def ridge():
    size, table = "100,000 x 100", correlated(100_000, 100)
    x, y, penalties = table.drop(columns="y").to_numpy(), table.y.to_numpy(), np.geomspace(1, 1e4, 100)
    ours, fit = timed(lambda: mc.ridge("y ~ .", table).fit("loo"))
    theirs, peer = timed(lambda: make_pipeline(StandardScaler(), linear_model.RidgeCV(penalties)).fit(x, y))
    assert_allclose(fit.equivalents["sklearn"], peer[1].alpha_, rtol=0.06)  # half a step of the peer's grid
    yield Row("ridge, k by LOO", size, ours, "``RidgeCV``, 100 values", theirs, 50)
    ours, fit = timed(lambda: mc.ridge("y ~ .", table).fit("gcv"))
    reply = timed_in_r("ridge_gcv", table, **{"lambda": penalties.tolist()})
    yield beside_r("ridge, k by GCV", size, ours, "R ``lm.ridge``, 100 values", 40, reply, fit.params, atol=1e-3)
    yield Row("ridge, k by GCV", size, ours, "``X.T @ X``", gram_seconds(table), None)


def pcr():
    table = correlated(100_000, 100)
    ours, fit = timed(lambda: mc.pcr("y ~ .", table).fit(cv=np.arange(len(table)) % 10))
    errors = fit.cv_table["cv_rmse"][1:]
    yield beside_r("PCR, 10-fold CV", "100,000 x 100", ours, "R ``pls::pcr``", 200, timed_in_r("pcr_cv", table), errors)


def sparse():
    table = correlated(1000, 100).drop(columns="y")
    for name, mode, level in [("penalty", "penalty", 0.5), ("nonzero", "varnum", 15)]:
        ours, pca = timed(lambda: mc.sparse_pca(table, n_components=5, **{name: level}))  # noqa: B023
        reply = timed_in_r("spca", table, para=level, mode=mode)
        job = f"sparse PCA, 5 components, by {name}"
        yield beside_r(job, "1,000 x 100", ours, "R ``spca``", 5, reply, pca.loadings.abs(), atol=1e-5)


def elimination():
    table = correlated(5000, 500, correlation=0.95)
    x = table.drop(columns="y").to_numpy()

    def by_reinverting():
        correlations, left = np.corrcoef(x, rowvar=False), list(range(500))
        while (vif := np.diag(np.linalg.inv(correlations[np.ix_(left, left)]))).max() > 10:
            del left[vif.argmax()]
        return [f"x{j + 1}" for j in left]

    ours, chosen = timed(lambda: mc.ols("y ~ .", table).fit().select("vif"))
    theirs, left = timed(by_reinverting)
    assert list(chosen.results.std_params.index) == left
    yield Row(f"VIF elimination, {500 - len(left)} steps", "5,000 x 500", ours, "NumPy, re-inverting", theirs, 5)


def wide():
    size, table = "200 x 20,000", correlated(200, 20_000)
    x, y = table.drop(columns="y").to_numpy(), table.y.to_numpy()
    ours, params = timed(lambda: mc.ridge("y ~ .", table).fit(0.5).params)
    theirs, peer = timed(lambda: make_pipeline(StandardScaler(), linear_model.Ridge(100)).fit(x, y))
    assert_allclose(params[1:], peer[1].coef_ / peer[0].scale_, atol=1e-10)
    yield Row("wide ridge", size, ours, "scikit-learn, bare array", theirs, 1 / 3)
    ours, params = timed(lambda: mc.pcr("y ~ .", table).fit(10).params)
    steps = StandardScaler(), decomposition.PCA(10, svd_solver="arpack"), linear_model.LinearRegression()
    theirs, peer = timed(lambda: make_pipeline(*steps).fit(x, y))
    assert_allclose(params[1:], peer[2].coef_ @ peer[1].components_ / peer[0].scale_, atol=1e-10)
    yield Row("wide PCR, 10 components", size, ours, "scikit-learn, bare array", theirs, 1 / 3)


JOBS = [tall, ill_conditioned, messy, small, ridge, pcr, sparse, elimination, wide]
