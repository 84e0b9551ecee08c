"""Ridge, PCR and sparse PCR against their slow definitions, and against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import decomposition, linear_model
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import mcdiag as mc
from mcdiag.core.sparse import zou_hastie
from tests.made_up import mixed, noise

FORMULA = "y ~ a + b + c + g"


@pytest.fixture
def data():
    return mixed(30)


@pytest.mark.parametrize("name", ["hald", "longley", "mtcars", "bodyfat", "gasoline"])
def test_equal_to_scikit_learn(name):
    formula, table = mc.datasets.describe(name).formula, mc.datasets.load(name)
    x, y = table.drop(columns=formula.split()[0]), table[formula.split()[0]]
    ridge = mc.ridge(formula, table).fit(0.03)
    theirs = make_pipeline(StandardScaler(), linear_model.Ridge(ridge.equivalents["sklearn"])).fit(x, y)
    assert_allclose(ridge.params[1:], theirs[1].coef_ / theirs[0].scale_, rtol=1e-7)
    theirs = make_pipeline(StandardScaler(), decomposition.PCA(2, svd_solver="full"), linear_model.LinearRegression())
    assert_allclose(mc.pcr(formula, table).fit(2).predict(x * 1.1), theirs.fit(x, y).predict(x * 1.1))


def test_scikit_learns_alpha_allows_for_the_weights():
    table, weights = noise("aby", 30), np.linspace(1, 9, 30)
    ridge = mc.ridge("y ~ a + b", table, weights=weights).fit(0.3)
    scaler = StandardScaler().fit(table[["a", "b"]], sample_weight=weights)
    theirs = linear_model.Ridge(ridge.equivalents["sklearn"]).fit(scaler.transform(table[["a", "b"]]), table.y, weights)
    assert_allclose(ridge.params[1:], theirs.coef_ / scaler.scale_)


def by_definition(data, inverse):
    """The specification's formulas, in dense matrices. ``inverse`` makes A from R."""
    model = mc.ols(FORMULA, data, weights="w")
    x, y, w = model.exog[:, 1:], model.endog, model.weights
    means, centred_y = w @ x / w.sum(), np.sqrt(w) * (y - w @ y / w.sum())
    d = np.linalg.norm(z := np.sqrt(w)[:, None] * (x - means), axis=0)
    z = z / d
    a = inverse(z.T @ z)
    hat, c, slopes = z @ a @ z.T, a @ z.T @ z @ a, a @ z.T @ centred_y / d
    df = len(y) - 1 - np.trace(2 * hat - hat @ hat)
    errors = centred_y - hat @ centred_y
    rmse = np.sqrt(errors @ errors / df)
    return {
        "params": [w @ y / w.sum() - means @ slopes, *slopes],
        "bse": rmse * np.sqrt([1 / w.sum() + (means / d) @ c @ (means / d), *(np.diag(c) / d**2)]),
        "df_resid": df,
        "rmse": rmse,
        "vif": np.diag(c),
        "press": np.sum((errors / (1 - np.diag(hat) - w / w.sum())) ** 2),
        "gcv": len(y) * (errors @ errors) / (len(y) - 1 - np.trace(hat)) ** 2,
    }


def test_the_kernel_follows_the_definitions(data):
    fit = mc.ols(FORMULA, data, weights="w").fit()
    ridge, pcr, thin = fit.ridge(0.07), fit.pcr(3), fit.sparse_pcr(3, nonzero=2, omit=1)
    for result, b in [
        (ridge, None),
        (pcr, pcr.pca.loadings.to_numpy()[:, :3]),
        (thin, thin.pca.loadings.to_numpy()[:, :2]),
    ]:
        if b is None:
            expected = by_definition(data, lambda r: np.linalg.inv(r + 0.07 * np.eye(5)))
        else:
            expected = by_definition(data, lambda r, b=b: b @ np.linalg.inv(b.T @ r @ b) @ b.T)
        for name in ("params", "bse", "df_resid", "rmse"):
            assert_allclose(getattr(result, name), expected[name], atol=1e-12, err_msg=name)
        assert_allclose(result.vif().to_frame()["vif"], expected["vif"], atol=1e-12)
        assert_allclose(np.diag(result.cov_params()), result.bse**2)
        assert_allclose(result.fittedvalues + result.resid, data.y)


@pytest.mark.parametrize(("rule", "criterion"), [("gcv", "gcv"), ("loo", "press")])
def test_minimising_rules_find_the_minimum(data, rule, criterion):
    model = mc.ridge(FORMULA, data, weights="w")
    k = model.fit(rule).k
    others = [k * 1.001, k / 1.001, 0, *np.geomspace(1e-6, 1e3, 60)]
    values = [by_definition(data, lambda r, k=k: np.linalg.inv(r + k * np.eye(5)))[criterion] for k in [k, *others]]
    assert np.argmin(values) == 0
    assert_allclose(model.trace([k, *others]).criteria[criterion], values)


def test_press_equals_refitting(data):
    errors = [data.y[i] - mc.ols(FORMULA, data.drop(i)).fit().predict(data)[i] for i in data.index]
    assert_allclose(mc.ridge(FORMULA, data).trace([0]).criteria["press"], np.sum(np.square(errors)))


def held_out_rmse(data, labels, refit):
    errors = pd.concat([data.y[labels == i] - refit(data[labels != i]).predict(data[labels == i]) for i in set(labels)])
    return np.sqrt((data.w * errors**2).sum() / data.w.sum())


def test_ridge_by_cross_validation(data):
    labels = np.arange(30) % 5
    fit = mc.ridge(FORMULA, data, weights="w").fit("cv", cv=labels)
    slow = [
        held_out_rmse(data, labels, lambda d, k=k: mc.ridge(FORMULA, d, weights="w").fit(k))
        for k in (fit.k, fit.k * 1.01, fit.k / 1.01)
    ]
    assert np.argmin(slow) == 0 and fit.cv_table["cv_rmse"][fit.k] == pytest.approx(slow[0])
    simpler, best = fit.model.fit("cv", cv=labels, one_se=True), fit.cv_table.loc[fit.k]
    assert simpler.k > fit.k and simpler.cv_table["cv_rmse"][simpler.k] == pytest.approx(best.sum())


def test_the_ends_of_the_search():
    useless = noise("abcdefy", 40, seed=3)
    useless["y"] = mc.ols("y ~ .", useless).fit().resid
    fit = mc.ridge("y ~ .", useless).fit()
    assert fit.k == np.inf and not fit.params[1:].any() and "mean alone" in str(fit)
    wide = noise(range(200), 20).pipe(lambda d: d.assign(y=d.to_numpy() @ np.linalg.svd(d - d.mean())[2][0]))
    fit = mc.ridge("y ~ .", wide).fit()
    assert fit.edf == pytest.approx(0.75 * 19) and "at its limit" in str(fit)


@pytest.mark.parametrize(
    ("rule", "k"), [("hkb", 0.0130763), ("hkb-iter", 0.0175313), ("lw", 0.008970), ("gcv", 0.026939), ("loo", 0.010137)]
)
def test_rules_on_hald(hald, rule, k):
    assert mc.ridge("y ~ .", hald).fit(rule).k == pytest.approx(k, rel=1e-4)


def test_bias_and_variance_equal_a_simulation(hald):
    x, beta, generator = hald.drop(columns="y"), np.array([1.5, 0.5, 0.1, -0.2]), np.random.default_rng(0)
    scale = x.std() / hald.y.std()
    draws = [
        mc.ridge("y ~ .", x.assign(y=x @ beta + generator.normal(0, 2, 13))).fit(0.02).params[1:] for _ in range(600)
    ]
    draws = np.array(draws) * scale.to_numpy()
    exact = mc.ridge("y ~ .", hald).trace([0.02]).bias_variance(beta, 2).iloc[0]
    assert exact["variance"] == pytest.approx(draws.var(axis=0).sum(), rel=0.15)
    assert exact["squared_bias"] == pytest.approx(((draws.mean(axis=0) - beta * scale) ** 2).sum(), rel=0.05)


def test_component_table_is_the_regression_on_the_scores(data):
    for fit in (
        mc.pcr(FORMULA, data, weights="w").fit(3),
        mc.sparse_pcr(FORMULA, data, weights="w").fit(3, penalty=0.2),
    ):
        slow = mc.ols("y ~ PC1 + PC2 + PC3", fit.pca.scores.assign(y=data.y), weights=data.w).fit()
        assert_allclose(fit.component_table[["estimate", "se", "t", "p"]], slow.to_frame().iloc[:, :4])
        assert fit.fvalue == pytest.approx(slow.fvalue)


def test_ways_to_give_the_number_of_components(hald):
    model = mc.pcr("y ~ .", hald)
    assert [model.fit(**o).n_components for o in ({"omit": 1}, {"variance": 0.9}, {"variance": 1}, {"omit": 4})] == [
        3,
        2,
        4,
        0,
    ]
    assert model.fit(one_se=True).n_components <= model.fit().n_components


def test_a_rare_level_is_counted_in_its_fold(data):
    data.loc[0, "g"] = "z"
    assert "In 1 case a column" in " ".join(str(mc.pcr(FORMULA, data).fit(cv=5)).split())


@pytest.mark.parametrize("option", [{"penalty": 0.3}, {"nonzero": 6}])
@pytest.mark.parametrize("name", ["mtcars", "gasoline"])
def test_guessing_the_active_set_changes_nothing(name, option, monkeypatch):
    x = mc.datasets.load(name).iloc[:, 1:].iloc[:, :: 1 if name == "mtcars" else 5]
    quick = mc.sparse_pca(x, n_components=2, tol=0.02, **option).loadings
    monkeypatch.setattr(zou_hastie._ByCount, "_from_guess", lambda *arguments: None)
    monkeypatch.setattr("mcdiag.core.sparse.lars.MOST_CORRECTIONS", 0)
    assert_allclose(quick, mc.sparse_pca(x, n_components=2, tol=0.02, **option).loadings, atol=1e-6)


def test_an_empty_component_is_left_out(hald):
    fit = mc.sparse_pcr("y ~ .", hald).fit(3, penalty=[0.1, 50, 0.1])
    assert fit.n_components == 2 and "PC2" not in fit.component_table.index and "empty" in str(fit)


def test_aliased_and_wide_designs(data):
    for table in (
        data.assign(s=data.a + data.b, one=1),
        mc.datasets.load("gasoline").iloc[:, ::4].rename(columns={"octane": "y"}),
    ):
        for fit in (
            mc.ridge("y ~ .", table).fit(),
            mc.pcr("y ~ .", table).fit(),
            mc.sparse_pcr("y ~ .", table).fit(2, nonzero=3, tol=0.05),
        ):
            assert_allclose(fit.ssr, ((table.y - fit.predict(table)) ** 2).sum())
            assert fit.params.get("one", 0) == 0 and np.isfinite(fit.bse).all()


@pytest.mark.parametrize(
    ("call", "hint"),
    [
        (lambda fit: fit.ridge(-1), "at least 0"),
        (lambda fit: fit.ridge("best"), "'gcv'"),
        (lambda fit: fit.ridge(float("nan")), "at least 0"),
        (lambda fit: fit.ridge("gcv", cv=5), 'k="cv"'),
        (lambda fit: fit.pcr(5), "only 4 components"),
        (lambda fit: fit.pcr(2, omit=1), "only one"),
        (lambda fit: fit.pcr(0.9), "whole number"),
        (lambda fit: fit.pcr(cv=[1, 2]), "each of the 13 rows"),
        (lambda fit: fit.pcr(cv=[1] * 13), "two folds"),
        (lambda fit: fit.sparse_pcr(2, penalty=[1, 2, 3]), "one for each"),
        (lambda fit: fit.sparse_pcr(2, penalty=1, nonzero=2), "either"),
        (lambda fit: fit.select("vif", direction="forward"), "only backward"),
        (lambda fit: fit.select("aic", keep=["x5"]), "not a term"),
        (lambda fit: fit.update(". ~ . - 1").ridge(), "needs an intercept"),
        (lambda fit: fit.update(". ~ . + z"), "pass data"),
        (lambda fit: fit.update(". ~ I(x1^2)").center(), "lower term x1"),
        (lambda fit: fit.update(". ~ . + x1:x2").combine(["x1", "x3"]), "cannot be combined"),
        (lambda fit: fit.suggest_rows(2, bounds={"x1": (5, 1)}), "low, high"),
        (lambda fit: mc.compare(fit, fit.update("log(.) ~ ."), cv=5), "cannot share folds"),
        (lambda fit: mc.compare(fit.select("aic").results.update(". ~ . + x3"), cv=5), "came after"),
        (lambda fit: fit.summary(style="spss"), "'sas'"),
        (lambda fit: fit.model.fit("cluster"), "groups"),
    ],
)
def test_requests_with_no_answer(hald, call, hint):
    with pytest.raises(mc.McdiagError, match=hint):
        call(mc.ols("y ~ .", hald).fit())


def test_a_diverging_iteration():
    with pytest.raises(mc.DataError, match="diverges"):
        mc.ridge("y ~ .", noise("abcy", 50)).fit("hkb-iter")


def test_the_bias_and_variance_have_a_dataframes_attributes(hald):
    table = mc.ridge("y ~ .", hald).trace([0, 1]).bias_variance()
    assert table.mse.equals(table["mse"]) and "mse" in dir(table) and not hasattr(table, "absent")


def test_components_that_the_response_chose_have_no_tests(hald):
    fit = mc.ols("y ~ .", hald).fit()
    for chosen in (fit.pcr(), fit.sparse_pcr(2), fit.select("aic").results.pcr(2)):
        assert chosen.component_table["p"].isna().all()
        assert "P>|t|" not in str(chosen) and "F(" not in str(chosen) and "There are no tests" in str(chosen)
    assert "P>|t|" in str(fit.pcr(variance=0.9))
