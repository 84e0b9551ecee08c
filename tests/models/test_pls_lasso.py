"""PLS and the lasso against R, scikit-learn and their definitions, and as fits like any other."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import ElasticNet, ElasticNetCV
from sklearn.model_selection import KFold
from sklearn.preprocessing import StandardScaler

import mcdiag as mc
from tests.made_up import conditioned, mixed, noise

IN_R = json.loads((Path(__file__).parent.parent / "reference" / "pls_lasso.json").read_text())
FORMULA = "y ~ a + b + c + g"
GIVEN = [(mc.pls, {"n_components": 2}), (mc.lasso, {"penalty": 0.1}), (mc.lasso, {"penalty": 0.1, "l1_ratio": 0.4})]
CHOSEN = [(mc.pls, {}), (mc.pls, {"scale": False}), (mc.lasso, {}), (mc.lasso, {"l1_ratio": 0.4})]


@pytest.fixture
def data():
    return mixed(40)


@pytest.mark.parametrize("case", IN_R["pls"], ids=lambda case: f"{case['table']} {case['scale']}")
def test_pls_equals_plsr(case):
    table = mc.datasets.load(case["table"])
    model = mc.pls(f"{case['response']} ~ .", table)
    fit = model.fit(case["count"], scale=case["scale"])
    assert_allclose(fit.fittedvalues, case["fitted"], rtol=1e-10)
    for name in ("loadings", "loading_weights", "scores"):
        assert_allclose(getattr(fit, name).head(6), case[name], rtol=1e-7, atol=1e-11)
    assert_allclose(fit.explained["x"], case["x"], rtol=1e-9)
    assert_allclose(fit.explained["cumulative_y"].iloc[-1], fit.rsquared)
    curve = model.fit(scale=case["scale"], cv=np.arange(len(table)) % 5).cv_table
    assert_allclose(curve["cv_rmse"].iloc[1 : case["count"] + 1], case["cv_rmse"], rtol=1e-9)


@pytest.mark.parametrize("case", IN_R["lasso"], ids=lambda case: f"{case['table']} {case['penalty']}")
def test_lasso_equals_glmnet(case):
    formula = f"{case['response']} ~ ." + ("" if case["weights"] is None else f" - {case['weights']}")
    fit = mc.lasso(formula, mc.datasets.load(case["table"]), weights=case["weights"]).fit(case["penalty"])
    assert_allclose(fit.params, case["params"], rtol=1e-5)


@pytest.mark.parametrize("l1_ratio", [1, 0.5, 0.05])
@pytest.mark.parametrize("rows", [50, 8])
def test_equal_to_elastic_net(l1_ratio, rows):
    table, weights = conditioned(rows, 12, 20), np.linspace(1, 3, rows)
    x, scaler = table.drop(columns="y"), StandardScaler()
    absolute, squared = 0.07 * l1_ratio, 0.07 * (1 - l1_ratio) / np.sqrt(np.cov(table.y, aweights=weights, ddof=0))
    theirs = ElasticNet(absolute + squared, l1_ratio=absolute / (absolute + squared), tol=1e-14, max_iter=10**6)
    theirs.fit(scaler.fit_transform(x, sample_weight=weights), table.y, sample_weight=weights)
    fit = mc.lasso("y ~ .", table, weights=weights).fit(0.07, l1_ratio=l1_ratio)
    assert_allclose(fit.params.iloc[1:], theirs.coef_ / scaler.scale_, rtol=1e-6)
    assert_allclose(fit.fittedvalues, theirs.predict(scaler.transform(x)), rtol=1e-7)
    assert_allclose(fit.ssr, weights @ fit.resid**2)


def test_the_grid_starts_where_scikit_learns_does(hald):
    theirs = ElasticNetCV(l1_ratio=0.5).fit(StandardScaler().fit_transform(hald.drop(columns="y")), hald.y)
    trace = mc.lasso("y ~ .", hald).trace(l1_ratio=0.5)
    assert_allclose(trace.params.index[0], theirs.alphas_[0])
    assert trace.criteria["nonzero"].iloc[0] == 0 < trace.criteria["nonzero"].iloc[1]


def hard_tables():
    yield from (conditioned(60, 15, condition) for condition in (1e2, 1e5, 1e8))
    yield conditioned(12, 40, 1e3)
    yield mc.datasets.load("gasoline").rename(columns={"octane": "y"})
    table = noise("abcy", 30)
    yield table.assign(d=table.a, e=table.a + table.b, f=-2 * table.c, y=table.sum(axis=1))
    yield pd.DataFrame(np.random.default_rng(1).integers(2, size=(7, 30))).add_prefix("x").assign(y=[0, 1, 2] * 2 + [1])


@pytest.mark.parametrize("l1_ratio", [1, 0.9])
@pytest.mark.parametrize("table", list(hard_tables()), ids=lambda table: str(table.shape))
def test_every_point_of_the_path_is_a_minimum(table, l1_ratio):
    table = table.loc[:, table.nunique() > 1]
    z = StandardScaler().fit_transform(table.drop(columns="y"))
    y = (table.y - table.y.mean()).to_numpy()
    model = mc.lasso("y ~ .", table)
    for penalty, row in model.trace(l1_ratio=l1_ratio).std_params.iterrows():
        b = row.to_numpy() * y.std()
        pull = (y - z @ b) @ z / len(y) - penalty * (1 - l1_ratio) * b / y.std()
        rounding = 1e-12 * (y.std() + np.abs(b).sum())
        assert np.abs(pull).max() <= penalty * l1_ratio + rounding
        assert_allclose(pull[b != 0], penalty * l1_ratio * np.sign(b[b != 0]), rtol=0, atol=rounding)
    chosen = model.fit(l1_ratio=l1_ratio, cv=3)
    assert_allclose(chosen.fittedvalues, model.fit(chosen.penalty, l1_ratio=l1_ratio).fittedvalues, atol=1e-7)


@pytest.mark.parametrize("condition", [10, 1e4, 1e7])
def test_no_shrinkage_is_least_squares(condition):
    fit = mc.ols("y ~ .", conditioned(80, 12, condition)).fit()
    for other in (fit.pls(12), fit.pls(12, scale=False), fit.lasso(0)):
        assert_allclose(other.params, fit.params, rtol=1e-6)
        assert_allclose(other.rsquared, fit.rsquared)


def test_the_grid_reaches_a_fit_that_needs_no_shrinking():
    table = noise("abcy")
    fit = mc.ols("y ~ .", table.assign(y=table.a + table.b - table.c + 1e-7 * table.y)).fit()
    assert_allclose(fit.lasso().rmse, fit.rmse, rtol=0.01)


def test_the_elastic_nets_grid_reaches_a_small_ridge_part_in_any_units():
    table = mc.datasets.load("gasoline")
    assert mc.lasso("octane ~ .", table.assign(octane=1e5 * table.octane)).fit(l1_ratio=0.5, cv=2).rsquared > 0.97


def test_unscaled_pls_needs_the_variances(hald):
    with pytest.raises(mc.DataError, match="variances"):
        mc.pls("y ~ .", mc.from_correlation(hald.corr(), 13)).fit(2, scale=False)


def test_pls_stops_when_it_has_reached_least_squares():
    table = pd.DataFrame({"a": [1, 1, -1, -1] * 2, "b": [1, -1] * 4, "y": [3, 1, 4, 1, 5, 9, 2, 7]})
    fit = mc.ols("y ~ a + b", table).fit()
    assert fit.pls(2).n_components == 1
    assert "already that of least squares" in " ".join(str(fit.pls(2)).split())
    assert_allclose(fit.pls(2).params, fit.params)


def test_the_lasso_passes_over_a_constant_column(data, capfd):
    fit = mc.lasso("y ~ one + a + b + c", data.assign(one=2.0)).fit()
    assert_allclose(fit.params.drop("one"), mc.lasso("y ~ a + b + c", data).fit().params)
    assert "one" in fit.dropped
    assert not capfd.readouterr().out


def test_pls_shares_an_effect_between_copies(data):
    table = data.assign(twin=data.a, one=1.0)
    fit = mc.pls("y ~ a + twin + b + one", table).fit(2)
    plain = mc.ols("y ~ a + b", data).fit().params
    assert_allclose(fit.params, [plain["Intercept"], plain["a"] / 2, plain["a"] / 2, plain["b"], 0])
    assert_allclose(fit.transform(table.head(3)), fit.scores.head(3))


@pytest.mark.parametrize(("model", "options"), CHOSEN)
def test_the_curve_is_that_of_refitting(data, model, options):
    labels = np.arange(len(data)) % 4
    curve = model(FORMULA, data, weights="w").fit(cv=labels, **options).cv_table["cv_rmse"]
    for value in curve.index[[1, len(curve) // 2, -1]]:
        total = 0.0
        for fold in range(4):
            fit, out = model(FORMULA, data[labels != fold], weights="w").fit(value, **options), data[labels == fold]
            total += out.w @ (out.y - fit.predict(out)) ** 2
        assert_allclose(curve[value], np.sqrt(total / data.w.sum()))


@pytest.mark.parametrize(("model", "options"), GIVEN)
def test_weights_are_repeats_and_units_do_not_matter(data, model, options):
    expected = model(FORMULA, data, weights="k").fit(**options).predict(data)
    assert_allclose(model(FORMULA, data.loc[data.index.repeat(data.k)]).fit(**options).predict(data), expected)
    rescaled = data.assign(a=data.a * 1e9 + 3e9, b=data.b * 1e-9)
    assert_allclose(model(FORMULA, rescaled, weights="k").fit(**options).fittedvalues, expected)


@pytest.mark.parametrize(("model", "options"), GIVEN)
def test_fixed_effects_are_taken_out_first(data, model, options):
    numbers = data[["a", "b", "c", "y"]]
    within = model("y ~ a + b + c", numbers - numbers.groupby(data.g).transform("mean")).fit(**options)
    fit = model("y ~ a + b + c | g", data).fit(**options)
    assert_allclose(fit.params, within.params.iloc[1:])
    assert_allclose(fit.rsquared_within, within.rsquared)
    assert_allclose(fit.predict(data), data.y - within.resid)
    assert_allclose(fit.df_resid, within.df_resid - 2)
    assert list(fit.trace().params) == ["a", "b", "c"]
    assert "whole groups of g" in " ".join(str(fit.model.fit()).split())


@pytest.mark.parametrize(("model", "options"), GIVEN)
def test_a_trace_and_a_correlation_matrix_give_the_same_fit(hald, model, options):
    fit = model("y ~ .", hald).fit(**options)
    trace = fit.trace([next(iter(options.values())), 0])
    assert_allclose(trace.params.iloc[0], fit.params)
    assert_allclose(trace.criteria[["rmse", "rsquared"]].iloc[0], [fit.rmse, fit.rsquared])
    matrix = mc.from_correlation(hald.corr(), 13, mean=hald.mean(), std=hald.std())
    assert_allclose(model("y ~ .", matrix).fit(**options).params, fit.params)


@pytest.mark.parametrize(("model", "options"), CHOSEN)
def test_chunks_pickles_and_removed_rows(data, model, options):
    fit = model(FORMULA, data).fit(**options)
    assert_allclose(model(FORMULA, [data[:15], data[15:]]).fit(**options).params, fit.params)
    text, predicted = str(fit), fit.predict(data)
    fit.remove_data()
    fit = pickle.loads(pickle.dumps(fit))
    assert str(fit) == text
    assert_allclose(fit.predict(data), predicted)
    with pytest.raises(mc.DataError, match="individual rows"):
        fit.resid  # noqa: B018


@pytest.mark.parametrize("model", [mc.pls, mc.lasso])
def test_folds_and_one_standard_error(data, model):
    assert "whole clusters" in " ".join(str(model(FORMULA, data, cluster="k").fit()).split())
    best, simple = (model(FORMULA, data).fit(cv=KFold(4), one_se=one_se) for one_se in (False, True))
    assert simple.rsquared < best.rsquared
    assert not best.cv_table.equals(model(FORMULA, data).fit(cv=4, seed=3).cv_table)


def test_they_join_compare_and_bootstrap(hald):
    fit = mc.ols("y ~ .", hald).fit()
    both = mc.compare(fit, fit.pls(2), fit.lasso(0.5), fit.lasso(l1_ratio=0.5), cv="loo", test=hald)
    assert list(both.params) == ["ols", "pls 2", "lasso 0.5", "elastic net cv"]
    assert_allclose(both.criteria.loc["pls 2", "cv_rmse"], fit.pls(cv="loo").cv_table.loc[2, "cv_rmse"])
    assert "no standard errors or stars for pls 2" in " ".join(str(both.summary(style="paper")).split())
    rows = np.random.default_rng(0).integers(13, size=13)
    assert_allclose(fit.lasso(0.5).bootstrap(2).draws.iloc[0], mc.lasso("y ~ .", hald.iloc[rows]).fit(0.5).params)
    assert 0 < fit.lasso().bootstrap(10).to_frame().loc["x3", "selected"] < 1
    assert (fit.pls().bootstrap(10).to_frame()["se"] > 0).all()


@pytest.mark.parametrize(("model", "options"), CHOSEN)
def test_pictures_and_summaries(hald, model, options):
    fit = model("y ~ .", hald).fit(**options)
    (ax,) = fit.plot().axes
    assert_allclose(ax.lines[0].get_xdata(), np.sort(fit.cv_table.index))
    assert_allclose(fit.plot_cv().lines[0].get_ydata(), fit.cv_table.sort_index()["cv_rmse"])
    assert "bootstrap()" in fit._repr_html_()
    assert "VIF" not in str(fit.trace()) + str(fit.summary(style="PAPER"))


@pytest.mark.parametrize(("model", "options"), GIVEN[:2])
def test_errors_point_to_the_bootstrap(hald, model, options):
    fit = model("y ~ .", hald).fit(**options)
    assert not hasattr(fit, "bse")
    for ask in (lambda: fit.bse, fit.cov_params, fit.vif, lambda: fit.trace().bse):
        with pytest.raises(mc.McdiagError, match=r"bootstrap\(\)"):
            ask()
    assert_allclose(mc.vif(fit).to_frame()["vif"], mc.vif("y ~ .", hald).to_frame()["vif"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda hald: mc.pls("y ~ .", hald).fit(5), "only 4 components"),
        (lambda hald: mc.pls("y ~ .", hald).fit(2, cv=5), "Leave"),
        (lambda hald: mc.pls("y ~ .", hald).fit(scale="no"), "True or False"),
        (lambda hald: mc.pls("y ~ 0 + x1", hald), "intercept"),
        (lambda hald: mc.pls("y ~ 1", hald).fit(), "no predictor"),
        (lambda hald: mc.lasso("y ~ 1", hald).fit(), "no predictor"),
        (lambda hald: mc.lasso("y ~ .", hald).fit(-1), "at least 0"),
        (lambda hald: mc.lasso("y ~ .", hald).fit(1, one_se=True), "Leave"),
        (lambda hald: mc.lasso("y ~ .", hald).fit(l1_ratio=0), "ridge"),
        (lambda hald: mc.lasso("y ~ .", hald[:4]).fit(0), "positive penalty"),
        (lambda hald: mc.lasso("y ~ .", hald).trace().bias_variance(), "linear in y"),
    ],
)
def test_refusals(hald, call, message):
    with pytest.raises(mc.McdiagError, match=message):
        call(hald)


def test_the_mean_alone(hald):
    fit = mc.ols("y ~ .", hald).fit()
    for empty in (fit.pls(0), fit.lasso(100), fit.lasso(np.inf, l1_ratio=0.5)):
        assert_allclose(empty.params, [hald.y.mean(), 0, 0, 0, 0])
        assert_allclose([empty.rsquared, empty.rmse], [0, hald.y.std()])
        assert "Intercept" in str(empty)
        assert len(empty.plot().axes) == 1
