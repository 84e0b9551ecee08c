"""Remedies against their slow definitions, and against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import decomposition, linear_model
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import mcdiag as mc
from mcdiag.core import sparse
from mcdiag.sklearn import VIFSelector
from tests.data import mixed, noise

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
    for solver in (sparse._ByCount, sparse._ByPenalty):
        monkeypatch.setattr(solver, "_from_guess", lambda *arguments: None)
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
        (lambda fit: fit.ridge(cv=5), 'k="cv"'),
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
        (lambda fit: mc.compare(fit.select("aic").results.update(". ~ . - x4"), cv=5), "after a selection"),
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


class TestSelection:
    @pytest.mark.parametrize("formula", ["mpg ~ .", "mpg ~ factor(cyl) + factor(gear) + disp + hp + wt + qsec"])
    def test_vif_steps_equal_refitting(self, cars, formula):
        fit = mc.ols(formula, cars, weights=cars.drat).fit()
        for step in fit.select("vif", threshold=2).steps[1:].itertuples():
            vif = fit.vif().to_frame()["adjusted_vif"]
            fit = fit.update(f". ~ . - {step.term}")
            assert step.term == vif.idxmax()
            assert_allclose([step.vif, step.rmse], [vif.max(), fit.rmse])
        assert fit.vif().to_frame()["adjusted_vif"].max() <= 2

    @pytest.mark.parametrize("criterion", ["p", "aic", "bic"])
    @pytest.mark.parametrize("direction", ["backward", "forward", "both"])
    def test_other_steps_equal_refitting(self, cars, criterion, direction):
        full = mc.ols("mpg ~ factor(cyl) * wt + factor(gear) + disp + hp + I(hp^2) + qsec", cars, weights="drat").fit()
        chosen = full.select(criterion, direction=direction)
        fit = full.update(". ~ 1") if direction == "forward" else full
        for step in chosen.steps[1:].itertuples():
            before, fit = fit, fit.update(f". ~ . {'+' if step.action == 'add' else '-'} {step.term}", cars)
            larger, smaller = sorted([before, fit], key=lambda f: f.df_resid)
            expected = larger.compare_f_test(smaller)[1] if criterion == "p" else getattr(fit, criterion)
            assert_allclose([getattr(step, criterion), step.rmse], [expected, fit.rmse])
            terms = set(fit.anova().index)
            assert "hp" in terms or "I(hp^2)" not in terms
            assert {"wt", "factor(cyl)"} <= terms or "factor(cyl):wt" not in terms
        assert_allclose(mc.ols(chosen.formula, cars, weights="drat").fit().params, chosen.results.params)

    @pytest.mark.filterwarnings("ignore::mcdiag.McdiagWarning")
    @pytest.mark.parametrize("criterion", ["vif", "p", "aic"])
    def test_exact_dependence_goes_first(self, data, criterion):
        fit = mc.ols("y ~ a + c + s + t + k + twice", data.assign(s=data.a + data.c, twice=2 * data.k)).fit()
        assert fit.select(criterion).dropped[:2] == ["twice", "s"]
        kept = fit.select(criterion, keep="s")
        assert not kept.results.aliased and "s" in kept.results.params
        assert not fit.select("aic", direction="forward").results.aliased

    @pytest.mark.filterwarnings("ignore::mcdiag.McdiagWarning")
    def test_a_partner_stays_once_its_dependence_is_gone(self, data):
        fit = mc.ols("y ~ a + I(2 * a) + c + I(-c)", data).fit()
        assert fit.select("vif", keep=["c", "I(-c)"]).dropped == ["I(2 * a)"]

    def test_the_rows_stay_those_of_the_full_fit(self):
        table = mc.datasets.load("prestige")
        fit = mc.ols("prestige ~ education + type", table).fit()
        assert fit.update(". ~ . - type").nobs == fit.update(". ~ log(income)", table).nobs == 98
        with pytest.raises(mc.DataError, match="same rows"):
            mc.ols("prestige ~ education", table).fit().update(". ~ . + type", table)


@pytest.mark.parametrize(
    "formula",
    ["y ~ b * c + I(b^2) + I(b^2 * c)", "y ~ g * b", "y ~ poly(b, 3, raw=TRUE)", "y ~ log(b) * `w` + I(log(b)^2 / 10)"],
)
def test_centring_changes_no_prediction(data, formula):
    fit = mc.ols(formula, data).fit()
    centred = fit.center()
    assert_allclose(centred.predict(mixed(9, seed=1)), fit.predict(mixed(9, seed=1)))
    assert centred.vif(by="column").to_frame()["vif"].max() < fit.vif(by="column").to_frame()["vif"].max() / 3
    assert_allclose(mc.ols(centred.formula, data).fit().params, centred.params)
    assert centred.center().formula == centred.formula


def test_combining(hald):
    fit, z = mc.ols("y ~ .", hald).fit(), (hald - hald.mean()) / hald.std()
    for method, index in [("mean", (z.x2 - z.x4) / 2), ("pc1", (z.x2 - z.x4) / 2**0.5)]:
        combined, slow = fit.combine(["x2", "x4"], name="mix", method=method), hald.assign(mix=index)
        assert_allclose(combined.to_frame(), mc.ols("y ~ x1 + mix + x3", slow).fit().to_frame())
        squared = mc.ols("y ~ x1 + mix + I(mix^2)", slow).fit().fittedvalues
        assert_allclose(combined.update(". ~ . - x3 + I(mix^2)").predict(hald), squared)


class TestSuggestedRows:
    def test_the_best_candidate_raises_the_determinant_most(self, data):
        fit, candidates = mc.ols(FORMULA, data).fit(), mixed(40, seed=2)
        sizes = [
            np.linalg.slogdet((x := mc.ols(FORMULA, pd.concat([data, candidates[i : i + 1]])).exog).T @ x)[1]
            for i in range(40)
        ]
        assert fit.suggest_rows(1, candidates=candidates).rows.index.tolist() == [np.argmax(sizes)]

    def test_rows_are_possible_and_the_vifs_are_true(self, data):
        formula = "y ~ a + b + I(b^2) + log(c) + g + C(k) + t"
        suggestion = mc.ols(formula, data).fit().suggest_rows(6, bounds={"a": (-1, 1), "g": ["p", "q"]})
        rows = suggestion.rows
        assert rows.a.abs().max() == 1 and set(rows.g) <= {"p", "q"} and set(rows.k) <= set(data.k)
        assert rows.c.between(data.c.min(), data.c.max()).all()
        after = mc.vif(formula[2:], pd.concat([data, rows])).to_frame()["adjusted_vif"]
        assert_allclose(suggestion.vif["after"], after)

    @pytest.mark.filterwarnings("ignore::mcdiag.McdiagWarning")
    def test_they_break_an_exact_dependence(self, data):
        suggestion = mc.ols("y ~ a + c + s", data.assign(s=data.a + data.c)).fit().suggest_rows(2)
        assert np.isinf(suggestion.vif["before"]).all() and np.isfinite(suggestion.vif["after"]).all()


RECIPES = {
    "ols": lambda fit: fit,
    "hkb": lambda fit: fit.ridge("hkb"),
    "loo": lambda fit: fit.ridge("loo"),
    "nested": lambda fit: fit.ridge("cv", cv=3, seed=2),
    "pcr": lambda fit: fit.pcr(cv=4),
    "share": lambda fit: fit.pcr(variance=0.8),
    "sparse": lambda fit: fit.sparse_pcr(2, nonzero=2),
    "tuned sparse": lambda fit: fit.sparse_pcr(1, cv=2),
    "select": lambda fit: fit.select("aic"),
    "combine": lambda fit: fit.combine(["a", "b"], method="pc1"),
    "chain": lambda fit: fit.select("vif").results.select("p", threshold=0.3).results.ridge("gcv"),
}


@pytest.mark.parametrize("name", RECIPES)
def test_compare_redoes_every_choice_in_each_fold(name):
    data, labels = mixed(48).join(noise("uvx", 48, 5)), np.arange(48) % 4

    def refit(rows):
        return RECIPES[name](mc.ols(FORMULA + " + u + v + x", rows, weights="w").fit())

    assert_allclose(mc.compare(refit(data), cv=labels).criteria["cv_rmse"], held_out_rmse(data, labels, refit))


def test_selection_on_noise_does_not_look_predictive():
    """With the terms chosen once on all rows, the held-out error would fall below that of the mean."""
    table = noise([*(f"x{i}" for i in range(30)), "y"], 60)
    full = mc.ols("y ~ .", table).fit()
    chosen = full.select("aic")
    honest, leaky, mean = mc.compare(chosen, mc.ols(chosen.formula, table).fit(), full.update(". ~ 1"), cv=10).criteria[
        "cv_rmse"
    ]
    assert leaky < mean < honest


@parametrize_with_checks([VIFSelector()])
def test_selector_passes_the_estimator_checks(estimator, check):
    check(estimator)


def test_selector_is_selection_by_vif(cars):
    x, chosen = cars.drop(columns="mpg"), mc.ols("mpg ~ .", cars).fit().select("vif", threshold=4, keep="disp")
    selector = VIFSelector(4, keep=["disp"]).set_output(transform="pandas").fit(x)
    assert selector.removals_["feature"].tolist() == chosen.dropped
    assert_allclose(selector.removals_["vif"], chosen.steps["vif"][1:])
    assert list(selector.transform(x)) == list(chosen.results.std_params.index)
    wide = mc.datasets.load("gasoline").iloc[:, 1:]
    assert mc.vif(VIFSelector().fit_transform(wide)).to_frame()["vif"].max() <= 10
