"""Unpenalised terms, chosen and unscaled components, and the predictions of biased fits."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mcdiag as mc
from tests.made_up import mixed, noise

FORMULA = "y ~ a + b + c + g"
KEEP, PENALISED = ["g", "a"], np.array([0, 0, 0, 0, 1, 1])  # the columns are 1, g's two, a, b and c
FROM_R = json.loads((Path(__file__).parent.parent / "reference" / "components.json").read_text())


@pytest.fixture
def data():
    return mixed(40)


@pytest.fixture
def fit(data):
    return mc.ols(FORMULA, data, weights="w").fit()


class Dense:
    """Penalised least squares on the raw columns."""

    def __init__(self, model, k, penalised=PENALISED):
        x, w = model.exog, getattr(model, "weights", 1) * np.ones(len(model.endog))
        self.squares = w @ (x - w @ x / w.sum()) ** 2
        self.x, self.y = np.sqrt(w)[:, None] * x, np.sqrt(w) * model.endog
        self.penalty = np.diag(k * self.squares * penalised)
        self.solver = np.linalg.solve(self.x.T @ self.x + self.penalty, self.x.T)
        self.params, hat = self.solver @ self.y, self.x @ self.solver
        self.resid, self.edf, self.leverage = self.y - hat @ self.y, np.trace(hat) - 1, np.diag(hat)
        self.scale = self.resid @ self.resid / (len(x) - np.trace(2 * hat - hat @ hat))
        self.cov = self.scale * self.solver @ self.solver.T
        self.vif = (np.diag(self.cov) * self.squares / self.scale)[1:]
        self.gcv = len(x) * self.resid @ self.resid / (len(x) - 1 - self.edf) ** 2
        self.press = ((self.resid / (1 - self.leverage)) ** 2).sum()


def test_unpenalised_terms_by_definition(fit):
    ridge, dense = fit.ridge(0.2, keep=KEEP), Dense(fit.model, 0.2)
    assert_allclose(ridge.params, dense.params)
    assert_allclose(ridge.cov_params(), dense.cov)
    assert_allclose(ridge.to_frame()["vif"][1:], dense.vif)
    trace = ridge.trace([0, 0.2])
    assert_allclose(trace.params, [fit.params, dense.params])
    assert_allclose(trace.criteria.loc[0.2, ["edf", "gcv", "press"]], [dense.edf, dense.gcv, dense.press])
    robust = fit.get_robustcov_results("HC3").ridge(0.2, keep=KEEP)
    assert_allclose(robust.bse, np.linalg.norm(dense.solver * dense.resid / (1 - dense.leverage), axis=1))
    assert_allclose(fit.ridge(np.inf, keep=KEEP).params, [*fit.update(". ~ g + a").params, 0, 0], atol=1e-12)
    assert "no penalty on g and a" in " ".join(str(ridge).split()) and "MASS" not in str(ridge)


def test_unpenalised_terms_with_more_columns_than_rows():
    table = noise([*(f"x{j}" for j in range(30)), "y"], 12)
    x = np.column_stack([np.ones(12), table.iloc[:, :-1]])
    dense = Dense(type("Model", (), {"exog": x, "endog": table.y.to_numpy()}), 0.5, np.arange(31) > 2)
    model = mc.ridge("y ~ .", table)
    assert_allclose(model.fit(0.5, keep=["x0", "x1"]).params, dense.params)
    assert 2 <= model.fit(keep=["x0", "x1"]).edf < 2 + 0.751 * 9


@pytest.mark.parametrize(("rule", "criterion"), [("gcv", "gcv"), ("loo", "press")])
def test_rules_minimise_their_criterion_beside_kept_terms(fit, rule, criterion):
    best = getattr(Dense(fit.model, fit.ridge(rule, keep=KEEP).k), criterion)
    assert best <= min(getattr(Dense(fit.model, k), criterion) for k in np.geomspace(1e-5, 100, 200))


def test_formulas_count_only_the_penalised_slopes(fit):
    squares = Dense(fit.model, 0).squares * PENALISED
    assert_allclose(fit.ridge("hkb", keep=KEEP).k, 2 * fit.scale / (squares @ fit.params**2))
    assert_allclose(fit.ridge("lw", keep=KEEP).k, 1 / fit.f_test("b = 0, c = 0").fvalue)
    settled = fit.ridge("hkb-iter", keep="g")
    squares = Dense(fit.model, 0).squares[3:]
    assert_allclose(settled.k, 3 * fit.scale / (squares @ settled.params.iloc[3:] ** 2))
    for threshold in (3, 1.5):
        assert_allclose(Dense(fit.model, fit.ridge("vif", keep=KEEP, threshold=threshold).k).vif.max(), threshold)


def test_folds_and_draws_keep_the_terms(data):
    labels, model = np.arange(40) % 4, mc.ridge(FORMULA, data)
    ridge = model.fit("cv", cv=labels, keep=KEEP)
    fits = [mc.ridge(FORMULA, data[labels != i]).fit(ridge.k, keep=KEEP) for i in range(4)]
    errors = pd.concat([each.predict(data[labels == i]) for i, each in enumerate(fits)]) - data.y
    rmse = np.sqrt((errors**2).mean())
    assert_allclose([ridge.cv_table.loc[ridge.k, "cv_rmse"], ridge.cv_table["cv_rmse"].min()], rmse)
    assert_allclose(
        mc.compare(model.fit(ridge.k, keep=KEEP), model.fit(df=3), cv=labels).criteria["cv_rmse"].iloc[0], rmse
    )
    drawn = model.fit(np.inf, keep=KEEP).bootstrap(100).to_frame()
    assert_allclose(drawn["se"][:4], mc.ols("y ~ g + a", data).fit().bootstrap(100).to_frame()["se"])


def test_kept_terms_beside_fixed_effects(data):
    absorbed = mc.ridge("y ~ a + b + c | g", data).fit(np.inf, keep=["a"])
    assert_allclose(absorbed.params["a"], mc.ols("y ~ a + g", data).fit().params["a"])


def test_df_finds_k(fit):
    for keep, df in [((), 0.01), ((), 3), ((), 4.999), (KEEP, 3.5)]:
        ridge = fit.ridge(df=df, keep=keep)
        assert_allclose(Dense(fit.model, ridge.k, PENALISED if keep else np.arange(6) > 0).edf, df)
    assert (fit.ridge(df=5).k, fit.ridge(df=0).k, fit.ridge(df=3, keep=KEEP).k) == (0, np.inf, np.inf)
    assert fit.ridge(df=3).label == "ridge df 3"


@pytest.mark.parametrize("name", FROM_R)
def test_unscaled_components_equal_r(name):
    answer, table = FROM_R[name], mc.datasets.load(name)
    formula = f"{answer['response']} ~ ."
    pca, model = mc.pca(formula, table, scale=False), mc.pcr(formula, table)
    assert_allclose(pca.to_frame()[["sdev", "proportion"]][:4].T, [answer["sdev"], answer["proportion"]])
    signs = np.sign(pca.loadings.iloc[0, :4].to_numpy() * answer["loadings"][0])
    assert_allclose(pca.loadings.iloc[:10, :4] * signs, answer["loadings"])
    assert_allclose(pca.scores.iloc[:3, :4] * signs, answer["scores"])
    assert_allclose(model.fit(3, scale=False).params[:11], answer["params"])
    assert_allclose(model.fit(1, scale=False).trace([3]).params.iloc[0, :11], answer["params"])
    assert_allclose(model.fit(cv="loo", scale=False).cv_table["cv_rmse"].iloc[1:5], answer["cv_rmse"])
    chosen = model.fit(components=[3, 1], scale=False)
    assert_allclose(chosen.component_table[["estimate", "se", "t"]].abs(), np.abs(answer["chosen"]))
    assert_allclose(chosen.fittedvalues[:3], answer["chosen_fitted"])
    assert "covariance" in str(pca) and "covariance" in str(chosen) and "covariance" in pca.plot().get_ylabel()


def test_unscaled_components_survive_vastly_different_units():
    table = noise([*(f"x{j}" for j in range(40)), "y"], 100)
    units = np.random.default_rng(0).permutation(np.geomspace(1e-12, 1e12, 40))
    x = table.iloc[:, :-1]
    table = (x * units).assign(y=table.y)
    pcr = mc.pcr("y ~ .", table).fit(40, scale=False)
    assert_allclose(pcr.params, mc.ols("y ~ .", table).fit().params)
    assert_allclose(np.log(pcr.pca.eigenvalues).sum(), np.linalg.slogdet(x.cov())[1] + 2 * np.log(units).sum())
    assert_allclose(pcr.pca.scores.corr(), np.eye(40), atol=1e-8)


def test_unscaled_components_of_dependent_and_constant_columns(data):
    table = data[["a", "b", "y"]].assign(total=10 * data.a + data.b, one=1.0)
    x = table.drop(columns="y")
    pcr = mc.pcr("y ~ .", table).fit(2, scale=False)
    assert_allclose(pcr.params[1:], np.linalg.pinv(x - x.mean(), 1e-10) @ table.y, atol=1e-12)
    assert_allclose(pcr.pca.loadings * pcr.pca.eigenvalues @ pcr.pca.loadings.T, x.cov(), atol=1e-12)


@pytest.mark.parametrize("scale", [True, False])
def test_chosen_components_are_a_regression_on_their_scores(fit, data, scale):
    pcr = fit.get_robustcov_results("HC1").pcr(components=[2, 4], scale=scale)
    direct = mc.ols("y ~ PC2 + PC4", data.join(pcr.pca.scores), weights="w").fit(cov_type="HC1", use_t=True)
    assert_allclose(pcr.component_table[["estimate", "se"]].T, [direct.params, direct.bse])
    assert_allclose(
        pcr.get_prediction().summary_frame().iloc[:, :2], direct.get_prediction().summary_frame().iloc[:, :2]
    )
    assert_allclose(pcr.trace().params.iloc[-1], pcr.params)
    assert_allclose(fit.pcr(components=[2, 1]).outest().iloc[:, 1:], fit.pcr(2).outest().iloc[:, 1:])


def test_prediction_errors_by_definition(fit, data):
    new = data.head(4).assign(b=[5, np.nan, 6, 7])
    rows = fit.model.exog[:4].copy()
    rows[:, 4] = new.b
    dense, found = Dense(fit.model, 0.2), fit.ridge(0.2, keep=KEEP).get_prediction(new, weights=2)
    variances = np.einsum("ij,jk,ik->i", rows, dense.cov, rows)
    assert_allclose([found.predicted_mean, found.se_mean**2], [rows @ dense.params, variances])
    assert_allclose(found.se_obs**2, variances + dense.scale / 2)
    assert "leave out the bias" in " ".join(str(found).split())


def test_prediction_intervals_hold_those_of_least_squares(fit, data):
    found = fit.pcr(1).get_prediction(data)
    for obs in (False, True):
        ours, theirs = found.conf_int(obs), fit.get_prediction(data).conf_int(obs)
        assert (ours[:, 0] <= theirs[:, 0] + 1e-10).all() and (ours[:, 1] >= theirs[:, 1] - 1e-10).all()
        assert (ours[:, 0] < found.predicted_mean).all() and (ours[:, 1] > found.predicted_mean).all()


def test_there_is_no_interval_where_least_squares_has_no_prediction(data):
    wide = mc.ridge("y ~ a + b + c + w", data.head(4)).fit(0.1).get_prediction(data)
    assert np.isnan(wide.conf_int()).all() and np.isfinite(wide.se_mean).all() and "no interval" in str(wide)
    table = data.assign(total=data.a + data.b)
    found = (
        mc.ridge("y ~ a + b + total", table).fit(0.1).get_prediction(table.head(2).assign(total=[table.total[0], 0]))
    )
    assert np.isnan(found.conf_int()).all(axis=1).tolist() == [False, True]


def test_with_no_shrinkage_predictions_are_those_of_ols(data):
    fit = mc.ols(FORMULA, data, weights="w", cluster="k").fit()
    for same in (fit.ridge(0), fit.pcr(5), fit.sparse_pcr(5, penalty=0)):
        assert_allclose(same.get_prediction().summary_frame(0.1), fit.get_prediction().summary_frame(0.1))
        pd.testing.assert_frame_equal(same.extrapolation(data.assign(b=5)), fit.extrapolation(data.assign(b=5)))


def test_the_options_survive_pickling_without_rows(fit, data):
    for biased in (fit.ridge(df=4, keep=KEEP), fit.pcr(components=[1, 3], scale=False), fit.pcr(scale=False)):
        before = biased.get_prediction(data).to_frame(), biased.trace().params
        assert biased.plot().axes
        biased.remove_data()
        after = pickle.loads(pickle.dumps(biased))
        assert_allclose(after.get_prediction(data).to_frame(), before[0])
        assert_allclose(after.trace().params, before[1], atol=1e-12)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit, _: fit.ridge(keep=["aa"]), "Did you mean 'a'"),
        (lambda fit, _: fit.ridge(keep=list("abcg")), "every term"),
        (lambda fit, _: fit.ridge(0.1, df=2), "one of them"),
        (lambda fit, _: fit.ridge("gcv", df=2), "one of them"),
        (lambda fit, _: fit.ridge(df=2, keep=KEEP), "from 3 to 5"),
        (lambda fit, _: fit.ridge("vif", keep=["a", "b"], threshold=2), "on their own"),
        (lambda fit, _: fit.ridge(keep=KEEP).outest(), "penalises every term"),
        (lambda fit, _: fit.pcr(components=3), "n_components=3"),
        (lambda fit, _: fit.pcr(components=[0, 1]), "from 1 to 5"),
        (lambda fit, _: fit.pcr(components=[1, 1]), "twice"),
        (lambda fit, _: fit.pcr(2, components=[1, 3]), "leave out"),
        (lambda fit, _: fit.pcr(2, scale=False).outest(), "correlation matrix"),
        (lambda fit, _: fit.pcr(2, scale=False).trace().outest(), "OUTEST"),
        (lambda fit, _: mc.pca(mc.from_covariance(fit.cov_params()), scale=False), "variances"),
        (lambda _, data: mc.pca(mc.from_correlation(data[["a", "b"]].corr(), nobs=40), scale=False), "Give std"),
        (lambda _, data: mc.ridge("y ~ a + I(2 * a) + b", data).fit(keep=["a", "I(2 * a)"]), "exactly dependent"),
        (lambda _, data: mc.ridge("y ~ a + b + I(a + b)", data).fit(keep=["a", "b"]), "determine all"),
        (lambda _, data: mc.ridge("y ~ a + b | g", data).fit().get_prediction(data), "absorbed"),
        (lambda _, data: mc.ridge("y ~ a + b + c", data[:3]).fit(1).extrapolation(data), "more columns"),
    ],
)
def test_refusals(fit, data, call, message):
    with pytest.raises(mc.McdiagError, match=message):
        call(fit, data)


def test_the_options_need_only_the_moments(hald):
    sources = [[hald[:6], hald[6:]], mc.from_correlation(hald.corr(), 13, hald.mean(), hald.std())]
    for model, options in [(mc.ridge, {"df": 3, "keep": "x1"}), (mc.pcr, {"components": [1, 3], "scale": False})]:
        expected = model("y ~ .", hald).fit(**options).get_prediction(hald).to_frame()
        for source in sources:
            assert_allclose(model("y ~ .", source).fit(**options).get_prediction(hald).to_frame(), expected)


def test_a_fit_has_the_components_of_its_predictors(hald):
    fit = mc.ols("y ~ .", hald).fit()
    assert_allclose(fit.pca(scale=False).eigenvalues, np.linalg.eigvalsh(hald.drop(columns="y").cov())[::-1])
    assert_allclose(fit.sparse_pca(2, nonzero=2).loadings, mc.sparse_pca(fit, n_components=2, nonzero=2).loadings)


def test_an_unscaled_trace_says_so(fit):
    for pcr in (fit.pcr(2, scale=False), fit.pcr(components=[1, 3], scale=False)):
        assert "covariance matrix" in str(pcr.trace()) and "length 1" not in str(pcr.trace())
