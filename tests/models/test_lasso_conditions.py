"""The lasso in every family, with kept terms and bounds, against the conditions for a minimum and against glmnet."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import mcdiag as mc
from mcdiag.core.glm import net_paths

FAMILIES = {
    "linear": sm.families.Gaussian(),
    "gaussian": sm.families.Gaussian(),
    "logit": sm.families.Binomial(),
    "probit": sm.families.Binomial(sm.families.links.Probit()),
    "poisson": sm.families.Poisson(),
    "gamma": sm.families.Gamma(sm.families.links.Log()),
}
BOUNDS = {"x0": (None, 0.1), "x1": (0, None), "x2": (0.05, 2), "x3": (-0.01, 0.01), "x5": (None, -0.02)}
OPTIONS = {"plain": {}, "keep": {"keep": ["x0", "x4"]}, "both": {"keep": ["x0", "x4"], "bounds": BOUNDS}}


def table_of(family, shape, seed=0):
    rng = np.random.default_rng(seed)
    rows, width = {"wide": (40, 100), "square": (30, 28), "large": (9000, 24)}.get(shape, (150, 8))
    x = rng.normal(size=(rows, width)) + rng.normal(size=(rows, 1))
    if shape == "collinear":
        x[:, 6], x[:, 7] = x[:, 0] + 1e-7 * x[:, 6], x[:, 1] - x[:, 2] + 1e-4 * x[:, 7]
    if shape == "aliased":
        x[:, 5], x[:, 6], x[:, 7] = x[:, 1] + x[:, 2], x[:, 3], 0.0
    eta = 0.5 * x[:, 0] - 0.5 * x[:, 1] + 0.2 * x[:, 3]
    mean = FAMILIES[family].link.inverse(eta)
    y = mean + 3 * rng.normal(size=rows)
    if family in ("logit", "probit"):
        y = rng.binomial(1, mean)
    if family in ("poisson", "gamma"):
        y = rng.poisson(mean) if family == "poisson" else rng.gamma(3, mean / 3)
    return pd.DataFrame(x * rng.uniform(0.5, 3, width) + 2).add_prefix("x").assign(y=y)


def lasso_of(family, table, formula="y ~ .", **rows):
    if family == "linear":
        return mc.lasso(formula, table, **rows).fit
    return mc.glm(formula, table, FAMILIES[family], **rows).lasso


def worst_miss(family, table, params, penalty, l1_ratio=1, keep=(), bounds=None):
    """The steepest way down from ``params``, for predictors of variance 1."""
    x, kind = table.drop(columns="y"), FAMILIES[family]
    slopes, sizes = params[x.columns], x.std(ddof=0).replace(0, 1)
    eta = (x @ slopes + params["Intercept"]).to_numpy()
    mean = kind.link.inverse(eta)
    score = (table.y - mean) * kind.link.inverse_deriv(eta) / np.maximum(kind.variance(mean), 1e-300)
    weights = penalty * ~x.columns.isin(keep)
    ridge = (1 - l1_ratio) / (table.y.std(ddof=0) if family in ("linear", "gaussian") else 1)
    pull = score @ (x - x.mean()) / len(x) / sizes - weights * ridge * slopes * sizes
    limits = pd.DataFrame(bounds or {}, [0, 1], x.columns, dtype=float)
    lower, upper = limits.loc[0].fillna(-np.inf), limits.loc[1].fillna(np.inf)
    assert slopes.between(lower, upper).all()
    up = (pull - weights * l1_ratio * np.where(slopes < 0, -1, 1))[slopes < upper]
    down = (weights * l1_ratio * np.where(slopes > 0, 1, -1) - pull)[slopes > lower]
    return max(abs(score.mean()), *up, *down) / (1 + np.abs(slopes * sizes).sum())


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("l1_ratio", [1, 0.3])
@pytest.mark.parametrize("shape", ["tall", "collinear", "aliased", "square", "wide"])
@pytest.mark.parametrize("family", FAMILIES)
def test_the_path_meets_the_conditions_for_a_minimum(family, shape, l1_ratio, options):
    table, options = table_of(family, shape), OPTIONS[options] | {"l1_ratio": l1_ratio}
    fit = lasso_of(family, table)(0.05, **options)
    path = fit.trace([10, 0.002, 0.05]).params
    for penalty, params in path.iterrows():
        assert worst_miss(family, table, params, penalty, **options) < (
            1e-7 if family in ("probit", "gamma") else 1e-12
        )
    x = sm.add_constant(table.drop(columns="y"), has_constant="add").to_numpy()
    assert_allclose(x @ fit.params, x @ path.loc[0.05], atol=1e-5)


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize(
    ("family", "shape"),
    [
        ("linear", "tall"),
        ("logit", "tall"),
        ("logit", "large"),
        ("logit", "wide"),
        ("poisson", "aliased"),
        ("gamma", "tall"),
    ],
)
def test_cross_validation_is_that_of_separate_fits(family, shape, options):
    table, options = table_of(family, shape), OPTIONS[options] | {"l1_ratio": 0.8}
    folds = np.arange(len(table)) % 3
    fit = lasso_of(family, table)(cv=folds, **options)
    assert worst_miss(family, table, fit.params, fit.penalty, **options) < 1e-7
    for penalty, error in fit.cv_table.iloc[[0, 20, 55], 0].items():
        total = 0.0
        for fold in range(3):
            mean = lasso_of(family, table[folds != fold])(penalty, **options).predict(table[folds == fold])
            total += FAMILIES[family].deviance(table.y[folds == fold].to_numpy(), np.asarray(mean)) / len(table)
        assert_allclose(error, np.sqrt(total) if family == "linear" else total, rtol=2e-5)


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("family", ["linear", "logit", "gamma"])
def test_the_path_starts_where_the_first_slope_is_about_to_move(family, options):
    fit = lasso_of(family, table_of(family, "tall"))(1e3, **OPTIONS[options])
    largest = fit.trace().params.index[0]
    at, below = fit.trace([largest, 0.999 * largest]).params.drop(columns=["Intercept", *fit.keep]).to_numpy()
    assert (at == fit.params.drop(["Intercept", *fit.keep])).all()
    assert (at != below).any()


@pytest.mark.parametrize(
    "slower", [{"_MOST_PASSES": 0}, {"_MOST_CORRECTIONS": 0}, {"_WIDEST_STACKED": 0}, {"_COSTLY": 0}]
)
def test_the_quick_ways_change_nothing(slower, monkeypatch):
    lasso = lasso_of("poisson", table_of("poisson", "tall"))
    quick = lasso(cv=3, **OPTIONS["both"])
    for name, value in slower.items():
        monkeypatch.setattr(net_paths, name, value)
    assert_allclose(lasso(cv=3, **OPTIONS["both"]).cv_table, quick.cv_table, rtol=1e-4)


def test_equal_to_glmnet():
    """The literals are glmnet's, at thresh = 1e-22."""
    cars = mc.datasets.load("mtcars")
    logit = mc.glm("am ~ wt + hp + drat + qsec", cars, "binomial").lasso(0.03)
    assert_allclose(logit.params, [10.5685244, -2.55552342, 0, 2.48250854, -0.690862733], rtol=1e-6)
    counts = mc.glm("carb ~ wt + hp + drat + qsec + offset(log(gear))", cars, "poisson")
    net = counts.lasso(0.1, l1_ratio=0.5, bounds={"hp": (None, 0.001)})
    assert_allclose(net.params, [0.766377777, 0.275022267, 0.001, 0.00500339994, -0.120770866], rtol=1e-6)
    assert "scikit-learn" not in str(logit.summary())


def test_a_normal_glm_is_the_linear_fit():
    table = table_of("linear", "tall")
    linear, normal = (lasso_of(name, table)(l1_ratio=0.4, cv=4, **OPTIONS["both"]) for name in ("linear", "gaussian"))
    assert_allclose(normal.params, linear.params, atol=1e-5)
    assert normal.edf == pytest.approx(linear.edf, rel=1e-5)


def test_frequency_weights_repeat_rows():
    table = table_of("logit", "tall")
    copies = np.arange(len(table)) % 3 + 1
    weighted = lasso_of("logit", table, freq_weights=copies)(cv=4, l1_ratio=0.5)
    repeated = lasso_of("logit", table.loc[table.index.repeat(copies)].reset_index(drop=True))
    assert_allclose(weighted.params, repeated(weighted.penalty, l1_ratio=0.5).params, atol=1e-9)


@pytest.mark.parametrize("family", ["linear", "logit"])
def test_a_slope_on_its_bound_is_marked_and_is_not_said_to_be_dropped(family):
    fit = lasso_of(family, table_of(family, "tall"))(1e-4, bounds={"x0": (None, 0.1), "x1": (0, None)})
    assert fit.params[["x0", "x1"]].tolist() == [0.1, 0]
    text = str(fit.summary())
    assert [line.split()[0] for line in text.splitlines() if line.endswith("on its bound")] == ["x0", "x1"]
    assert "drops" not in text
    assert fit.edf == 6
    draws = fit.bootstrap(20).draws
    assert (draws.x0 <= 0.1).all()
    assert (draws.x1 >= 0).all()


def test_the_penalty_makes_a_separated_fit_finite_unless_the_term_is_kept():
    table = table_of("logit", "tall").assign(y=lambda table: (table.x0 > 2).astype(int))
    lasso = lasso_of("logit", table)
    fit = lasso(cv=3)
    assert worst_miss("logit", table, fit.params, fit.penalty) < 1e-12
    assert lasso(0.01, keep=["x0"], bounds={"x0": (None, 5)}).params["x0"] == 5
    with pytest.raises(mc.DataError, match="keep separate the response"):
        lasso(0.01, keep=["x0"])
    with pytest.raises(mc.DataError, match="positive penalty"):
        lasso(0)


def test_a_glms_lasso_is_a_fit_like_any_other():
    table = table_of("logit", "tall")
    plain = mc.glm("y ~ .", table, "binomial").fit()
    fit, simpler = plain.lasso(cv=4), plain.lasso(cv=4, one_se=True)
    assert simpler.penalty > fit.penalty
    assert_allclose(plain.lasso(0).params, plain.params, rtol=1e-8)
    assert list(fit.trace().criteria) == ["deviance", "edf", "nonzero"]
    assert mc.compare(plain, fit, simpler, cv=4).criteria["cv_deviance"].between(0.9, 1.5).all()
    draws = plain.lasso(0.03).bootstrap(30)
    assert_allclose(draws.to_frame()["selected"], (draws.draws != 0).mean())
    assert draws.to_frame()["selected"].min() < 0.5
    assert fit.plot() is not None
    assert fit.plot_cv() is not None
    fit.remove_data()
    assert str(pickle.loads(pickle.dumps(fit)).summary()) == str(fit.summary())


@pytest.mark.parametrize("effects", ["g", "g + h"])
@pytest.mark.parametrize("family", ["logit", "poisson"])
def test_effects_are_dummies_with_no_penalty(family, effects):
    table = table_of(family, "tall").assign(g=np.arange(150) % 6, h=np.arange(150) // 50)
    columns, kept = [f"x{j}" for j in range(8)], [f"C({name})" for name in effects.split(" + ")]
    dummies = pd.get_dummies(table[effects.split(" + ")].astype(str)).to_numpy(float)
    x = table[columns].to_numpy()
    within = x - dummies @ np.linalg.lstsq(dummies, x, rcond=None)[0]
    table[columns] = within / within.std(axis=0) + table.g.to_numpy()[:, None] * (np.arange(8) == 7)
    right = " + ".join(columns)
    lasso = lasso_of(family, table, f"y ~ {right} | {effects}")
    options = {"l1_ratio": 0.7, "bounds": {"x0": (None, 0.2)}}
    fit = lasso(0.02, keep=["x7"], **options)
    written = lasso_of(family, table, " + ".join([f"y ~ {right}", *kept]))(0.02, keep=["x7", *kept], **options)
    assert_allclose(fit.params, written.params[columns], atol=1e-9)
    assert_allclose(fit.predict(table), written.predict(table), rtol=1e-7)
    assert fit.df_resid == pytest.approx(written.df_resid)
    tuned = lasso(cv=2)
    assert np.isfinite(tuned.cv_table).all(axis=None)
    assert_allclose(tuned.params, lasso(tuned.penalty).params, atol=1e-9)
    assert fit.bootstrap(10).draws.x0.max() <= 0.2
