"""What is done with fits, against refitting."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.utils.estimator_checks import parametrize_with_checks

import mcdiag as mc
from mcdiag.sklearn import VIFSelector
from tests.made_up import mixed, noise
from tests.models.test_shrinkage import held_out_rmse

FORMULA = "y ~ a + b + c + g"


@pytest.fixture
def data():
    return mixed(30)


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
        after = mc.vif(formula[2:], pd.concat([data, rows])).to_frame()["worst_vif"]
        assert_allclose(suggestion.vif["after"], after)

    def test_new_rows_have_the_mean_weight(self, data):
        suggestion = mc.ols(FORMULA, data, weights="w").fit().suggest_rows(3)
        enlarged = pd.concat([data, suggestion.rows.assign(w=data.w.mean())])
        assert_allclose(suggestion.vif["after"], mc.vif(FORMULA[2:], enlarged, weights="w").to_frame()["worst_vif"])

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


def test_a_function_that_writes_to_its_column_leaves_the_fit_alone(hald):
    def spoil(column):
        column *= 2
        column.iloc[0] = 0
        return column

    fit = mc.ols("y ~ x1 + x2", hald.astype(float)).fit()
    before = fit.predict()
    fit.update(". ~ . + spoil(x1)")
    frame = fit.model.data.frame
    frame.iloc[:, :] = 0.0
    assert_allclose(fit.predict(), before)
