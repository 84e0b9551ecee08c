"""Absorbed effects, against the regression on their dummies and stored answers from fixest."""

import json
import pickle
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from statsmodels.stats import diagnostic

import mcdiag as mc
from mcdiag.core.moments import conjugate_gradients
from tests.made_up import peak_bytes

R = json.loads((Path(__file__).parents[1] / "reference" / "effects.json").read_text())
X = ["a", "b", "c"]
ABSORBED, DUMMIES = "y ~ a + b + c | unit + t", "y ~ a + b + c + C(unit) + C(t)"


def panel(units=14, periods=6, seed=0):
    """Unbalanced, with predictors that share the units' effects."""
    generator = np.random.default_rng(seed)
    unit, t = np.divmod(np.arange(units * periods), periods)
    own, (a, b, c, noise) = generator.normal(size=units)[unit], generator.normal(size=(4, len(unit)))
    data = pd.DataFrame({"unit": unit, "t": t + 2000, "a": a + 5 * own, "b": a + 0.2 * b + t, "c": c + 10})
    data = data.assign(y=data.a - data.b + own + noise, w=generator.uniform(0.5, 3, len(unit)), size=np.sin(unit))
    return data.drop([3, 4, 17, 50]).assign(g=lambda d: generator.choice(list("pqr"), len(d)))


@pytest.fixture(params=[None, "w"])
def pair(request):
    return [mc.ols(formula, panel(), weights=request.param).fit() for formula in (ABSORBED, DUMMIES)]


class TestAgainstFixest:
    @pytest.mark.parametrize("theirs", R["fits"], ids=lambda fit: f"{fit['formula'].split('|')[1]} {fit['cluster']}")
    def test_fits(self, theirs):
        options = {name: theirs[name] for name in ("cluster", "weights")}
        fit = mc.ols(theirs["formula"], mc.datasets.load("credit"), **options).fit(theirs["cluster"] and "CR1")
        for name in ("nobs", "rsquared", "rsquared_within"):
            assert_allclose(getattr(fit, name), theirs[name])
        for name in ("params", "bse", "pvalues"):
            assert_allclose(np.sort(getattr(fit, name)), sorted(theirs[name].values()), rtol=1e-6)

    def test_the_total_vif_is_that_of_car_with_dummies(self):
        table = mc.vif("~ Income + Limit + Rating + Student | Ethnicity + Married", mc.datasets.load("credit"))
        assert_allclose(table.to_frame()["total_vif"][list(R["total_vif"])], list(R["total_vif"].values()))


class TestTheDummyRegression:
    def test_statistics(self, pair):
        for name in ("params", "bse", "pvalues", "HC1_se", "HC3_se"):
            assert_allclose(getattr(pair[0], name), getattr(pair[1], name)[X])
        for name in ("df_resid", "rsquared", "rsquared_adj", "aic", "ess", "fittedvalues", "resid"):
            assert_allclose(*(getattr(fit, name) for fit in pair))
        assert_allclose(pair[0].fvalue, pair[1].f_test("a = 0, b = 0, c = 0").fvalue)
        assert_allclose(*(fit.anova(typ=2).loc[X] for fit in pair))

    def test_effects(self, pair):
        effects, theirs = pair[0].fixed_effects, pair[1].params
        assert_allclose(effects["unit"], theirs["Intercept"] + np.append(0, theirs.filter(like="unit")))
        assert_allclose(effects["t"], np.append(0, theirs.filter(like="C(t)")), atol=1e-10)

    def test_influence(self, pair):
        ours, theirs = (fit.get_influence() for fit in pair)
        for name in ("hat_matrix_diag", "resid_studentized_external", "cooks_distance"):
            assert_allclose(getattr(ours, name), getattr(theirs, name))
        assert_allclose(ours.summary_frame()["dfb_a"], theirs.summary_frame()["dfb_a"])
        assert_allclose(*(fit.outlier_test() for fit in pair))

    def test_leaving_out_a_row(self):
        data = panel()
        fit, without = (mc.ols(ABSORBED, rows).fit() for rows in (data, data.drop(7)))
        expected = [((fit.params - without.params) / fit.bse).abs().max(), without.vif().largest]
        assert_allclose(fit.stability().rows.loc[7, ["max_change", "max_vif"]], expected)

    def test_press(self, pair):
        influence = pair[1].get_influence()
        expected = np.sum((pair[1].wresid / (1 - influence.hat_matrix_diag)) ** 2)
        assert_allclose(pair[0].ridge("loo").trace([0]).criteria["press"], expected)

    def test_factors_among_the_slopes(self):
        ours, theirs = (mc.ols(f"y ~ a + g {rest}", panel()).fit() for rest in ("| unit", "+ C(unit)"))
        assert_allclose(ours.bse, theirs.bse[ours.bse.index])
        assert_allclose(ours.vif().to_frame()["total_vif"], theirs.vif().to_frame()["vif"][["g", "a"]])

    @pytest.mark.parametrize(
        ("effects", "dummies"), [("unit + t + g", "C(unit) + C(t) + g"), ("g:t", "C(t) * g"), ("g^t + g", "C(t) * g")]
    )
    def test_three_effects_and_crossed_ones(self, effects, dummies):
        ours, theirs = (mc.ols(f"y ~ a + b {rest}", panel(60)).fit() for rest in (f"| {effects}", f"+ {dummies}"))
        assert_allclose(ours.bse, theirs.bse[["a", "b"]])
        assert_allclose(ours.predict(panel(60)), theirs.fittedvalues)
        assert ("conservative" in str(ours)) == (effects.count("+") == 2)

    def test_a_disconnected_panel(self):
        data = panel().assign(t=lambda d: d.t + 10 * (d.unit > 6))
        with pytest.warns(mc.McdiagWarning, match="Exact"):
            ours, theirs = (mc.ols(formula, data).fit() for formula in (ABSORBED, DUMMIES))
        assert_allclose(ours.bse, theirs.bse[X])
        with pytest.warns(mc.McdiagWarning, match="1 new row"):
            assert ours.predict(data.head(2).assign(t=[2000, 2010])).isna().tolist() == [False, True]

    def test_three_effects_predict_only_the_sums_that_they_determine(self):
        data = panel(6, 12).assign(cohort=lambda d: d.t - d.unit)
        fit = mc.ols("y ~ a | unit + t + cohort", data).fit()
        new = data.loc[[20, 20]].assign(cohort=lambda d: d.cohort + np.arange(2))
        with pytest.warns(mc.McdiagWarning, match="1 new row"):
            assert_allclose(fit.predict(new), [fit.fittedvalues[20], np.nan])

    def test_a_chain_of_firms(self):
        generator, rows = np.random.default_rng(0), np.arange(1200)
        data = pd.DataFrame(generator.normal(size=(1200, 4)), columns=["y", *X]).assign(
            unit=rows // 4, t=(rows + 2) // 4
        )
        assert_allclose(mc.ols(ABSORBED, data).fit().bse, mc.ols(DUMMIES, data).fit().bse[X], rtol=1e-10)

    def test_a_long_chain_takes_few_rounds(self, monkeypatch):
        monkeypatch.setattr(conjugate_gradients, "LEAST_ROUNDS", 30)
        monkeypatch.setattr(conjugate_gradients, "ROUNDS_PER_UNKNOWN", 0)
        generator, rows = np.random.default_rng(0), np.arange(100_000)
        data = pd.DataFrame({"unit": rows // 5, "t": (rows + 2) // 5, "a": generator.normal(size=len(rows))})
        data["y"] = 2 * data.a + np.sin(data.unit) + np.sqrt(data.t)
        assert np.abs(mc.ols("y ~ a | unit + t", data).fit().resid).max() < 1e-8

    def test_effects_that_take_nearly_all(self):
        data = panel().assign(a=lambda d: d.a + 1e7 * d["size"], b=lambda d: d.b + 1e7 * d.t)
        assert_allclose(mc.ols(ABSORBED, data).fit().params, mc.ols(ABSORBED, panel()).fit().params, rtol=1e-4)


class TestRows:
    def test_singletons_go_until_none_is_left(self):
        data = pd.concat([panel(), panel().head(3).assign(unit=[90, 90, 91], t=[2000, 1990, 2000])], ignore_index=True)
        for source in (data, [data[:40], data[40:]]):
            fit = mc.ols(ABSORBED, source).fit()
            assert_allclose(fit.bse, mc.ols(ABSORBED, panel()).fit().bse)
            assert "3 dropped as alone in a group" in str(fit)

    def test_missing_labels_text_and_dates(self):
        data = panel().assign(unit=lambda d: ("u" + d.unit.astype(str)).mask(d.index == 0))
        data["t"] = pd.to_datetime(data.t.astype(str))
        fit = mc.ols(ABSORBED, data).fit()
        assert_allclose(fit.bse, mc.ols(ABSORBED, panel()[1:]).fit().bse)
        assert_allclose(fit.predict(data), [np.nan, *fit.fittedvalues])
        assert fit.missing_counts["unit"] == 1

    def test_tuples_as_labels(self):
        data = panel().assign(unit=lambda d: [(unit, "north") for unit in d.unit])
        expected = mc.ols(ABSORBED, panel()).fit().fittedvalues
        for source in (data, [data[:40], data[40:]]):
            fit = mc.ols(ABSORBED, source).fit()
            assert_allclose(fit.predict(data), expected)
            assert len(fit.fixed_effects["unit"]) == 14

    def test_a_dot_leaves_out_the_effects(self):
        assert mc.ols("y ~ . | unit + t", panel()[["y", "unit", "t", *X]]).formula == ABSORBED

    @pytest.mark.parametrize("cut", [lambda d: [d[:30], d[:0], d[30:]], lambda d: dd.from_pandas(d, 3)])
    def test_chunks(self, cut):
        formula, data = "y ~ scale(a) + b + g | unit + t", panel()
        ours, theirs = (mc.ols(formula, source, weights="w", subset="c > 8.6").fit() for source in (cut(data), data))
        for take in [
            lambda fit: fit.bse,
            lambda fit: fit.fixed_effects["unit"],
            lambda fit: fit.vif().to_frame(),
            lambda fit: fit.pcr(cv=3).cv_table,
            lambda fit: fit.update(". ~ . + I(b^2)").params,
        ]:
            assert_allclose(take(ours), take(theirs))

    def test_memory_grows_with_rows_plus_levels(self):
        rows = np.arange(200_000)
        data = pd.DataFrame(np.random.default_rng(0).normal(size=(len(rows), 4)), columns=["y", *X])
        data = data.assign(unit=rows // 2, t=rows % 7)
        assert peak_bytes(lambda: mc.ols(ABSORBED, data).fit().vif()) < 5 * data.memory_usage().sum()

    def test_pickles_and_remove_data(self):
        data = panel()
        fit = mc.ols(ABSORBED, data, cluster="unit").fit()
        expected, resid = fit.predict(data), fit.resid
        assert_allclose(pickle.loads(pickle.dumps(fit)).resid, resid)
        fit.remove_data()
        stored = pickle.dumps(fit)
        assert data.a.to_numpy()[5].tobytes() not in stored
        assert_allclose(pickle.loads(stored).predict(data), expected)


class TestDiagnosis:
    @pytest.mark.parametrize(
        ("column", "reason"),
        [("size", "does not vary within unit"), ("t2", "does not vary within t"), ("age", "is a sum of the effects")],
    )
    def test_a_column_that_the_effects_take_whole(self, column, reason):
        data = panel().assign(t2=lambda d: d.t**2, age=lambda d: d.t - d["size"])
        with pytest.warns(mc.McdiagWarning, match=f"{column} {reason}"):
            fit = mc.ols(f"y ~ a + {column} + b + c | unit + t", data).fit()
        assert fit.aliased == [column]
        assert_allclose(fit.predict(data), fit.fittedvalues)
        assert_allclose(eval(fit.diagnose().next_steps[0]).bse, mc.ols(ABSORBED, data).fit().bse)

    def test_an_exact_dependence_within_the_effects(self):
        data = panel().assign(c=lambda d: d.a + d.b + 100 * d["size"])
        found = mc.diagnose(ABSORBED, data).dependencies[0]
        assert found.equation == "c = a + b, within unit and t"

    def test_a_share_from_nine_tenths_is_a_finding(self):
        data = panel()
        (found,) = (f for f in mc.diagnose("y ~ a + c | unit", data).findings if f.kind == "absorbed")
        assert found.terms == ["a"]
        assert_allclose(found.value, mc.ols("a ~ C(unit)", data).fit().rsquared)

    def test_collin_says_that_absorbed_columns_are_centred(self):
        assert "COLLINOINT" in str(mc.collin(ABSORBED, panel()))

    def test_no_check_of_rows_is_claimed_that_was_not_made(self):
        for data, checked in [(panel(), True), ([panel()], False), (panel(120, 110), False)]:
            assert ("a row or" in " ".join(str(mc.diagnose(ABSORBED, data).summary(details=True)).split())) == checked

    def test_the_advice_runs(self):
        scope = {"mc": mc, "fit": mc.ols(ABSORBED, panel()).fit()}
        assert [str(eval(step, scope)) for step in scope["fit"].diagnose().next_steps]

    def test_the_auxiliary_regression(self):
        table = mc.vif(ABSORBED, panel())
        expected = table.to_frame().loc["a", "r_squared"]
        assert_allclose(table.auxiliary("a").rsquared_within, expected)


class TestRemedies:
    def test_ridge_leaves_the_effects_alone(self):
        data = panel()
        within = data[["y", *X]] - data.groupby("unit")[["y", *X]].transform("mean")
        ours, theirs = mc.ridge("y ~ a + b + c | unit", data).fit(0.3), mc.ridge("y ~ .", within).fit(0.3)
        assert_allclose(ours.params, theirs.params[X])
        assert_allclose(data.y - ours.predict(data), theirs.resid)
        assert_allclose(ours.rsquared_within, theirs.rsquared)
        assert_allclose(ours.rsquared, 1 - theirs.ssr / data.y.var() / (len(data) - 1))

    def test_every_result_prints_and_predicts(self, pair):
        fit = pair[0]
        for other in (fit.ridge(0), fit.pcr(3), fit.sparse_pcr(3, penalty=0), fit.center(), fit.update(". ~ .")):
            assert_allclose(other.predict(panel()), fit.fittedvalues)
            assert "absorbed" in str(other)

    def test_refits_keep_the_effects(self):
        fit = mc.ols(ABSORBED, panel(), cluster="unit").fit()
        assert fit.select("bic", keep="a").formula.endswith("| unit + t")
        assert_allclose(fit.update(". ~ . - c").bse, mc.ols("y ~ a + b | unit + t", panel(), cluster="unit").fit().bse)
        combined = fit.combine(["a", "b"])
        assert_allclose(combined.predict(panel()), combined.fittedvalues)
        squared = fit.update(". ~ . + I(c^2)")
        assert_allclose(squared.center().fittedvalues, squared.fittedvalues)

    def test_folds_are_whole_groups(self):
        data = panel()
        within = data[["y", *X]] - data.groupby("unit")[["y", *X]].transform("mean")
        ours = mc.compare(mc.ols("y ~ a + b + c | unit", data).fit(), cv="loo")
        theirs = mc.compare(mc.ols("y ~ 0 + .", within).fit(), cv=data.unit)
        left = 1 - data.unit.nunique() / len(data)
        assert_allclose(ours.criteria["cv_rmse"], theirs.criteria["cv_rmse"] / np.sqrt(left))
        assert "groups of unit left out in turn" in " ".join(str(ours).split())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("mc.ols('y ~ a | C(unit)', d)", "plain names"),
        ("mc.ols('y ~ a | unit * t', d)", "plain names"),
        ("mc.ols('y ~ a |', d)", "plain names"),
        ("mc.ols('y ~ a | unit | t', d)", "plain names"),
        ("mc.ols('y ~ a + (1 | unit)', d)", "no random effects"),
        ("mc.ols('y ~ a | unit:t', d)", "alone in a group"),
        ("mc.ols('size ~ a | unit', d)", "does not vary within unit"),
        ("mc.ols('y ~ a | unit', iter([d]))", "iterator"),
        ("mc.ols('y ~ a | unit', [d, d.astype({'unit': str})])", "one type"),
        ("mc.ols('y ~ a | c', mc.from_correlation(d[['y', 'a', 'c']].corr(), 80))", "individual rows"),
        ("mc.vif('~ C(i)', pd.DataFrame({'i': np.arange(12_000) // 2}))", r"y ~ x \| i"),
        ("fit.update('. ~ . | unit')", "new fit"),
        ("fit.pcr(cv=d.t)", "same label"),
        ("diagnostic.linear_reset(fit)", "absorbed effects"),
        ("diagnostic.compare_j(fit, mc.ols('y ~ w | unit + t', d).fit())", "absorbed effects"),
        ("fit.compare_lm_test(mc.ols('y ~ a + b + c | unit', d).fit())", "absorbed effects"),
        ("fit.get_influence().summary_table()", "absorbed effects"),
        ("mc.ols('y ~ a | unit + t', d, weights=np.where(d.index == 7, 1e-12, 1))", "largest weight"),
        ("fit.get_prediction(d)", "absorbed effects"),
        ("fit.get_robustcov_results('cluster-crv3', groups=d.unit)", "span clusters"),
        ("mc.ols('y ~ a', d).fit().fixed_effects", "Only a fit with fixed effects"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(mc.McdiagError, match=message):
        eval(
            call,
            {
                "mc": mc,
                "np": np,
                "pd": pd,
                "diagnostic": diagnostic,
                "d": panel(),
                "fit": mc.ols(ABSORBED, panel()).fit(),
            },
        )


def test_an_iteration_that_has_not_converged_is_an_error(monkeypatch):
    monkeypatch.setattr(conjugate_gradients, "LEAST_ROUNDS", 2)
    monkeypatch.setattr(conjugate_gradients, "ROUNDS_PER_UNKNOWN", 0)
    with pytest.raises(mc.DataError, match="did not converge"):
        mc.ols(ABSORBED, panel())
