"""The OLS results as a stand-in for statsmodels', and where they must do better."""

import copy
import inspect
import pickle
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import patsy
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from statsmodels.imputation.mice import MICE, MICEData
from statsmodels.stats import diagnostic
from statsmodels.stats.anova import anova_lm
from statsmodels.stats.mediation import Mediation
from statsmodels.stats.outliers_influence import OLSInfluence

import mcdiag as mc
from tests.made_up import mixed, noise

FORMULA = "y ~ a + np.log(c) + g * b"
STATISTICS = re.findall(
    r"\w+",
    """params bse tvalues pvalues fvalue f_pvalue rsquared rsquared_adj ssr ess centered_tss uncentered_tss mse_model
    mse_resid mse_total scale llf aic bic nobs df_model df_resid resid wresid fittedvalues resid_pearson HC0_se HC1_se
    HC2_se HC3_se normalized_cov_params eigenvals condition_number""",
)


@pytest.fixture
def data():
    return mixed()


@pytest.mark.parametrize("formula", [FORMULA, "y ~ 0 + g + a", "y ~ 0 + a + b"])
@pytest.mark.parametrize("weighted", [False, True])
def test_every_statistic(data, formula, weighted):
    theirs = (smf.wls(formula, data, weights=data.w) if weighted else smf.ols(formula, data)).fit()
    ours = mc.ols(formula, data, weights="w" if weighted else None).fit()
    for name in STATISTICS:
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-8, err_msg=name)
    assert_allclose(ours.conf_int(0.1), theirs.conf_int(0.1))
    assert_allclose(ours.to_frame()[["lower", "upper"]], theirs.conf_int())
    assert_allclose(ours.cov_params(), theirs.cov_params(), atol=1e-12)
    assert_allclose(ours.model.pinv_wexog, theirs.model.pinv_wexog, atol=1e-12)
    assert_allclose(ours.get_prediction().summary_frame(), theirs.get_prediction().summary_frame())


COVARIANCES = [
    ("HC1", {}),
    ("hc3", {}),
    ("HAC", {"maxlags": 3}),
    ("cluster", {"groups": np.arange(60) % 12}),
    ("cluster", {"groups": np.column_stack([np.arange(60) % 20, np.arange(60) // 3])}),
    ("cluster", {"groups": np.arange(60) % 12, "df_correction": False}),
    ("hac-panel", {"groups": np.arange(60) // 6, "maxlags": 2}),
    ("hac-groupsum", {"time": np.arange(60) % 15, "maxlags": 2}),
    ("fixed scale", {"scale": 2.0}),
]


@pytest.mark.parametrize(("kind", "options"), COVARIANCES)
@pytest.mark.parametrize("use_t", [None, True])
def test_robust_covariances(data, kind, options, use_t):
    theirs = smf.wls("y ~ a + b + c", data, weights=data.w).fit(cov_type=kind, cov_kwds=dict(options), use_t=use_t)
    direct = mc.ols("y ~ a + b + c", data, weights="w").fit(kind, options, use_t)
    for ours in (direct, mc.wrap(theirs), direct.update(". ~ . + I(a * b)").update(". ~ . - I(a * b)")):
        assert ours.cov_type.lower() == theirs.cov_type.lower() and ours.use_t == theirs.use_t
        for name in ("bse", "pvalues", "fvalue", "f_pvalue"):
            assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-7, err_msg=name)
        assert_allclose(ours.f_test("a = 1, b = c").pvalue, theirs.f_test("a = 1, b = c").pvalue, rtol=1e-7)
        assert_allclose(ours.t_test("a + b").sd, theirs.t_test("a + b").sd)


def test_robust_results_keep_the_methods(data):
    robust = mc.ols(FORMULA, data).fit().get_robustcov_results("HC2")
    assert_allclose(robust.bse, smf.ols(FORMULA, data).fit().HC2_se)
    assert "HC2" in str(robust.summary()) and robust.diagnose().verdict == "severe"


def test_cluster_labels_follow_the_dropped_rows(data):
    holed = data.assign(a=data.a.mask(data.index < 7), firm=[f"f{i % 9}" for i in range(60)])
    expected = smf.ols("y ~ a", data[7:]).fit(cov_type="cluster", cov_kwds={"groups": np.arange(7, 60) % 9})
    for groups in (holed.firm, holed.firm.to_numpy(), holed.firm[7:], holed.firm[:5:-1]):
        assert_allclose(mc.ols("y ~ a", holed).fit("cluster", {"groups": groups}).bse, expected.bse)
    with pytest.raises(mc.DataError, match="labels and its positions disagree"):
        mc.ols("y ~ a", holed).fit("cluster", {"groups": holed.firm[::-1]})


def test_statsmodels_functions_accept_it(data):
    ours, theirs = mc.ols(FORMULA, data).fit(), smf.ols(FORMULA, data).fit()
    for take in [
        lambda r: anova_lm(r),
        lambda r: anova_lm(r, typ=2),
        lambda r: anova_lm(r, typ=3, robust="hc3"),
        lambda r: r.wald_test_terms(scalar=True).table.astype(float),
        lambda r: r.t_test_pairwise("g").result_frame.astype(float),
        lambda r: r.get_influence().summary_frame(),
        lambda r: r.get_influence().cov_ratio,
        lambda r: OLSInfluence(r).dfbetas,
        lambda r: r.outlier_test(),
        lambda r: diagnostic.linear_reset(r, use_f=True).pvalue,
        lambda r: diagnostic.het_breuschpagan(r.resid, r.model.exog),
        lambda r: diagnostic.linear_harvey_collier(r, skip=20).pvalue,
        lambda r: r.compare_f_test(smf.ols("y ~ a", data).fit()),
        lambda r: r.f_test(np.eye(8)[1:3], cov_p=r.cov_params() * 2).fvalue,
        lambda r: r.summary2().tables[1],
        lambda r: r.model.fit_regularized(alpha=0.01).params,
    ]:
        assert_allclose(take(ours), take(theirs), rtol=1e-6, atol=1e-10)
    assert_allclose(patsy.dmatrix(ours.model.data.design_info, data.head()), theirs.model.exog[:5])
    for draw in (sm.graphics.influence_plot, sm.graphics.plot_partregress_grid, sm.graphics.plot_ccpr_grid):
        assert draw(ours).axes
    assert sm.graphics.plot_regress_exog(ours, "a").axes


@pytest.mark.parametrize("kind", ["nonrobust", "HC3"])
def test_tests_do_not_depend_on_units(data, kind):
    plain = mc.ols(FORMULA, data).fit(kind)
    scaled = mc.ols(FORMULA, data.assign(a=data.a * 1e9, b=data.b * 1e-9)).fit(kind)
    assert_allclose(scaled.f_test("a = 0, b = 0").fvalue, plain.f_test("a = 0, b = 0").fvalue)
    assert_allclose(scaled.fvalue, plain.fvalue)
    for typ in (1, 2, 3):
        assert_allclose(anova_lm(scaled, typ=typ), anova_lm(plain, typ=typ), rtol=1e-6)
    assert str(scaled.summary2()).count("Condition No.") == 1
    assert scaled.summary2().tables[2].equals(plain.summary2().tables[2])


class TestExactDependence:
    @pytest.fixture
    def fit(self, data):
        with pytest.warns(mc.McdiagWarning, match=r"s = a \+ 2 b") as caught:
            fit = mc.ols("y ~ a + b + s + c", data.assign(s=data.a + 2 * data.b)).fit()
        assert len(caught) == 1 and caught[0].filename == __file__
        return fit

    def test_it_is_the_reduced_model(self, fit, data):
        reduced = smf.ols("y ~ a + b + c", data).fit()
        assert fit.aliased == ["s"] and fit.params["s"] == 0 and np.isnan(fit.pvalues["s"])
        assert_allclose(fit.bse.drop("s"), reduced.bse)
        assert_allclose([fit.aic, fit.fvalue, fit.t_test("c").pvalue], [reduced.aic, reduced.fvalue, reduced.pvalues.c])
        assert_allclose(fit.get_influence().cooks_distance[0], reduced.get_influence().cooks_distance[0])
        assert_allclose(fit.vif().to_frame()["vif"], [np.inf] * 3 + [mc.vif(reduced).to_frame()["vif"]["c"]])

    def test_anova_counts_no_aliased_df(self, fit):
        assert fit.anova()["df"].tolist() == [1, 1, 0, 1, 56]
        with pytest.raises(mc.DataError, match=r"fit\.anova"):
            anova_lm(fit)

    def test_a_row_that_breaks_it_is_nan(self, fit):
        new = pd.DataFrame({"a": [1e6, 1], "b": [0.1, 1], "s": [1e6 + 0.2, 3.000001], "c": 1})
        with pytest.warns(mc.McdiagWarning, match="1 new row"):
            assert fit.predict(new).isna().tolist() == [False, True]

    def test_rounding_in_large_values_is_not_information(self):
        table = noise("aby", 500)
        table = table.assign(start=1.7e9 + 1e3 * table.a, end=1.7e9 + 1e3 * table.a + table.b)
        with pytest.warns(mc.McdiagWarning, match=r"end = start \+ b"):
            assert mc.ols("y ~ start + b + end", table).fit().aliased == ["end"]


class TestStatsmodelsTools:
    @pytest.mark.parametrize("method", ["parametric", "boot"])
    def test_mediation(self, data, method):
        table, effects = data.assign(t=1.0 * data.t), []
        for ols in (mc.ols, smf.ols):
            mediation = Mediation(ols("y ~ a + t + np.log(c) + g", table), ols("a ~ t + g", table), "t", "a")
            np.random.seed(0)  # noqa: NPY002
            seeded = {"rng": np.random.RandomState(0)} if "rng" in inspect.signature(mediation.fit).parameters else {}
            effects.append(mediation.fit(method, n_rep=5, **seeded).summary()["Estimate"])
        assert_allclose(*effects)

    def test_multiple_imputation(self, data):
        holed = data[["y", "a", "b"]].mask(np.arange(180).reshape(60, 3) % 17 == 0)
        pooled = MICE("y ~ a + I(b^2)", mc.OLS, MICEData(holed)).fit(n_burnin=1, n_imputations=3)
        fits = pooled.model.results_list
        assert_allclose(pooled.params, np.mean([fit.params for fit in fits], axis=0))
        assert [fit.nobs for fit in fits] == [60] * 3 and "I(b^2)" in str(pooled.summary())

    @pytest.mark.parametrize("options", [{}, {"L1_wt": 0}, {"refit": True}])
    def test_a_regularized_fit_predicts_from_the_original_columns(self, data, options):
        ours, theirs = (ols(FORMULA, data).fit_regularized(alpha=0.05, **options) for ols in (mc.ols, smf.ols))
        assert_allclose(pickle.loads(pickle.dumps(ours)).predict(data[::7]), theirs.predict(data[::7]))

    def test_a_weighted_model_is_made_again_with_its_weights(self, data):
        model = mc.ols(FORMULA, data, weights="w")
        assert_allclose(type(model)(model.endog, model.exog, **model._get_init_kwds()).fit().bse, model.fit().bse)

    def test_eval_env(self, data):
        expected = mc.ols("y ~ I(a * 2) + c", data).fit().params
        assert_allclose(mc.ols("y ~ I(a * m) + z", data, eval_env={"m": 2, "z": data.c[::-1]}).fit().params, expected)
        with pytest.raises(patsy.PatsyError, match="not a column"):
            mc.ols("y ~ I(a * expected)", data, eval_env=-1)

    def test_inputs_that_only_statsmodels_takes_lose_their_incomplete_rows(self, data):
        class Lazy(dict):
            def __missing__(self, name):
                return holed[name]

        holed = data[["y", "a"]].assign(a=data.a.mask(data.index == 0))
        fit = mc.ols("y ~ a", Lazy()).fit()
        for new in (Lazy(), holed.to_records()):
            with pytest.warns(UserWarning, match="have been dropped"):
                assert_allclose(fit.predict(new), fit.fittedvalues)


def results_of(fit):
    ridge = fit.ridge("cv")
    made = [ridge, fit.pcr(), fit.sparse_pcr(2, nonzero=2), fit.select("aic"), fit.center(), fit.diagnose(), fit.vif()]
    return [fit, *made, fit.collin(), fit.stability(), fit.pca(), ridge.model.trace(), mc.compare(fit, ridge, cv=3)]


def test_results_pickle_into_a_fresh_process(data, tmp_path):
    shift = 3

    def bend(x):
        return np.abs(x - shift)

    fit = mc.ols("y ~ bend(b) + a * c + bs(w, df=4) + C(g, Sum)", data.assign(secret="private")).fit("HC1")
    shift = 100
    anova_lm(fit)
    results = [*results_of(fit), fit.suggest_rows(2), fit.ridge().model.trace().bias_variance()]
    expected = [str(result) for result in results]
    assert [str(copy.deepcopy(result)) for result in results] == expected
    stored = pickle.dumps((results, expected, data))
    assert b"private" not in stored
    assert data.w[5].tobytes() not in pickle.dumps(mc.ols("y ~ bend(b) + a * c", data).fit())
    (tmp_path / "fit").write_bytes(stored)
    code = (
        "import pickle, sys, numpy; results, expected, data = pickle.load(open(sys.argv[1], 'rb'));"
        "assert [str(result) for result in results] == expected;"
        "assert numpy.allclose(results[0].predict(data), results[0].fittedvalues)"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path / "fit"], check=True)


def test_editing_the_frame_or_an_answer_changes_nothing(data):
    weights = data.w.to_numpy(copy=True)
    expected = [str(result) for result in results_of(mc.ols("y ~ a * b + log(c) + g", data, weights=weights).fit())]
    fit = mc.ols("y ~ a * b + log(c) + g", data, weights=weights).fit()
    data.iloc[:, :4], data.loc[:, "g"], weights[:] = 0.0, "p", 1.0
    for answer in (fit.params, fit.resid, fit.bse, fit.cov_params()):
        answer.iloc[:] = 0.0
    assert [str(result) for result in results_of(fit)] == expected


def test_remove_data_leaves_no_row(data, tmp_path):
    fit = mc.ols("y ~ a + log(c) + g", data).fit("cluster", {"groups": data.k})
    expected, row = (fit.predict(data), fit.bse), np.float64(data.y[5]).tobytes()
    assert row in pickle.dumps(fit)
    fit.save(tmp_path / "fit", remove_data=True)
    assert row not in (tmp_path / "fit").read_bytes()
    loaded = sm.load(tmp_path / "fit")
    assert_allclose(loaded.predict(data), expected[0])
    assert_allclose(loaded.bse, expected[1])
    assert "cluster" in str(loaded.summary())
