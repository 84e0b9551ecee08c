"""Robust and clustered errors, in fits, remedies, tests and folds."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from statsmodels.stats.anova import anova_lm

import mcdiag as mc
from mcdiag.core import blocks
from tests.made_up import mixed, sentences

FORMULA = "y ~ a + b + c"
FIRMS = np.arange(60) % 12
KINDS = [
    ("HC1", {}),
    ("HC3", {}),
    ("HAC", {"maxlags": 3, "use_correction": True}),
    ("cluster", {"groups": FIRMS}),
    ("hac-groupsum", {"time": np.arange(60) % 15, "maxlags": 2}),
]


@pytest.fixture
def data():
    return mixed().assign(firm=[f"f{i}" for i in FIRMS])


class TestClusterArgument:
    def test_equals_statsmodels_with_t(self, data):
        holed = data.assign(firm=data.firm.mask(data.index < 2), a=data.a.mask(data.index == 7))
        rows = holed.dropna()
        theirs = smf.wls(FORMULA, rows, weights=rows.w).fit(
            cov_type="cluster", cov_kwds={"groups": pd.factorize(rows.firm)[0]}, use_t=True
        )
        ours = mc.ols("y ~ .", holed[["y", "a", "b", "c", "w", "firm"]], weights="w", cluster="firm").fit("CR1")
        assert_allclose(ours.to_frame()[["se", "p"]].T, [theirs.bse, theirs.pvalues])
        assert_allclose(ours.conf_int(), theirs.conf_int())
        assert ours.missing_counts["firm"] == 2 and "12 clusters" in sentences(ours)

    def test_every_model_takes_it(self, data):
        fit = mc.ols(FORMULA, data, cluster="firm").fit()
        for other in (
            mc.ridge(FORMULA, data, cluster="firm").fit(0),
            mc.pcr(FORMULA, data, cluster="firm").fit(omit=0),
            mc.sparse_pcr(FORMULA, data, cluster="firm").fit(3, penalty=0),
            fit.select("p", threshold=1).results,
            fit.update(". ~ . + I(a^2)").update(". ~ . - I(a^2)"),
        ):
            assert_allclose(other.bse, fit.bse)
        test = mc.diagnose(FORMULA, data, cluster="firm").dependencies[0].f_test
        assert test.df_denom == pytest.approx(fit.f_test("a, b").df_denom) and test.df_denom < 11

    def test_refusals(self, data):
        for call, hint in [
            (lambda: mc.ols(FORMULA, data, cluster="firm").fit("HC3"), "Leave that out"),
            (lambda: mc.ols(FORMULA, data, cluster="firn"), "Did you mean 'firm'"),
            (lambda: mc.ols(FORMULA, data, cluster="g", subset="g == 'p'"), "only one value"),
            (lambda: mc.ols(FORMULA, [data, data], cluster="g"), "individual rows"),
            (lambda: mc.ols(FORMULA, data).fit("cluster", {"groups": FIRMS, "maxlags": 2}), "but got 'maxlags'"),
            (lambda: mc.ols(FORMULA, data).fit("hac-panel", {"groups": FIRMS, "maxlags": 2}), "sorted by unit"),
        ]:
            with pytest.raises(mc.McdiagError, match=hint):
                call()


@pytest.mark.parametrize(("kind", "options"), KINDS)
def test_remedies_keep_the_covariance(data, kind, options):
    fit = mc.ols(FORMULA, data, weights="w").fit(kind, options)
    assert_allclose(fit.ridge(0).cov_params(), fit.cov_params())
    assert_allclose(fit.ridge().trace([0]).bse.iloc[0], fit.bse)
    assert_allclose(fit.ridge(0).outest().query("_TYPE_ == 'RIDGESEB'").iloc[0, 4:].astype(float), fit.bse)
    for pcr in (fit.pcr(2), fit.sparse_pcr(2, nonzero=2)):
        on_scores = mc.ols("y ~ PC1 + PC2", pcr.pca.scores.assign(y=data.y), weights=data.w).fit(kind, options)
        assert_allclose(pcr.component_table[["se", "p"]], on_scores.to_frame()[["se", "p"]])
        assert pcr.cov_type == kind and "Standard Errors are" in sentences(pcr)


def test_ridge_has_the_sandwich_of_its_own_residuals(data):
    ridge = mc.ols(FORMULA, data, cluster="firm").fit("CR1").ridge(0.3)
    x = data[["a", "b", "c"]].to_numpy() - data[["a", "b", "c"]].mean().to_numpy()
    bread = np.linalg.inv(x.T @ x + 0.3 * np.diag((x**2).sum(axis=0)))
    sums = pd.DataFrame(x * ridge.resid.to_numpy()[:, None]).groupby(FIRMS).sum().to_numpy()
    assert_allclose(ridge.cov_params().iloc[1:, 1:], bread @ sums.T @ sums @ bread * 12 / 11 * 59 / ridge.df_resid)


def test_cov_kwds_give_the_fit_again(data):
    fit = mc.ols(FORMULA, data).fit("HAC", {"maxlags": 3, "kernel": "uniform", "use_correction": True})
    keywords = {name: value for name, value in fit.cov_kwds.items() if name != "description"}
    assert_allclose(fit.model.fit(fit.cov_type, keywords).bse, fit.bse)


def test_the_cluster_jackknife(data):
    fit = mc.ols(FORMULA, data).fit("cluster-crv3", {"groups": FIRMS})
    moves = np.array([mc.ols(FORMULA, data[firm != FIRMS]).fit().params - fit.params for firm in range(12)])
    assert_allclose(fit.cov_params(), moves.T @ moves * 11 / 12)
    assert_allclose(fit.get_robustcov_results("cluster-jk", groups=FIRMS).bse, np.sqrt(11 * moves.var(axis=0)))


class TestWhatCannotBeEstimated:
    @pytest.mark.parametrize("kind", ["HC2", "HC3"])
    def test_a_row_of_leverage_one(self, data, kind):
        fit = mc.ols("y ~ a + own", data.assign(own=1.0 * (data.index == 3))).fit(kind)
        assert_allclose(fit.bse, [*mc.ols("y ~ a", data.drop(3)).fit(kind).bse, np.nan])
        assert "no standard error for own: it rests on a row of leverage 1" in sentences(fit)
        assert np.isnan(fit.fvalue) and np.isnan(fit.cov_params().loc["own", "own"])

    def test_a_clusters_own_dummy(self, data):
        assert mc.ols("y ~ firm", data, cluster="firm").fit().bse.isna().all()
        fit = mc.ols("y ~ firm + a", data, cluster="firm").fit("CR1")
        theirs = smf.ols("y ~ firm + a", data).fit(cov_type="cluster", cov_kwds={"groups": FIRMS})
        assert_allclose(fit.bse, [*[np.nan] * 12, theirs.bse["a"]])
        assert_allclose(fit.f_test("a = 0").fvalue, fit.tvalues["a"] ** 2)
        assert "rests on a single cluster" in sentences(fit)

    @pytest.mark.parametrize("k", [1e-9, 0.1])
    def test_shrinkage_does_not_hide_it(self, data, k):
        assert mc.ridge("y ~ firm + a", data, cluster="firm").fit(k).bse.isna().tolist() == [True] * 12 + [False]

    def test_an_indefinite_covariance(self, cars):
        fit = mc.ols("mpg ~ wt + qsec + drat", cars).fit("cluster", {"groups": cars[["carb", "gear"]]})
        assert np.linalg.eigvalsh(fit.cov_params().iloc[1:, 1:])[0] < 0 and np.isnan(fit.fvalue)

    def test_more_constraints_than_clusters(self, data):
        fit = mc.ols(FORMULA, data, cluster="g").fit()
        assert np.isnan(fit.fvalue) and fit.bse.notna().all() and np.isfinite(fit.f_test("a = 0, b = 0").fvalue)
        assert "more constraints than the covariance has rank" in sentences(fit)
        with pytest.warns(mc.McdiagWarning, match="cannot be tested"):
            assert np.isnan(fit.f_test("a = 0, b = 0, c = 0").fvalue)


class TestFolds:
    def test_numbered_folds_keep_clusters_whole(self, data):
        fit, plain = mc.ols(FORMULA, data, cluster="firm").fit(), mc.ols(FORMULA, data).fit()
        assert_allclose(fit.pcr(cv=12).cv_table, plain.pcr(cv=data.firm).cv_table)
        # With the copies of a row in one fold, doubling the table teaches nothing about what is held out.
        twice = mc.ols(FORMULA, pd.concat([data, data]).assign(row=np.tile(range(60), 2)), cluster="row").fit()
        assert_allclose(mc.compare(twice, cv=5).criteria["cv_rmse"], mc.compare(plain, cv=5).criteria["cv_rmse"])
        assert "of whole clusters" in sentences(mc.compare(plain, fit.ridge("cv", cv=3), cv=4))

    def test_they_are_consecutive_for_hac(self, data):
        fit, plain = mc.ols(FORMULA, data).fit("HAC", {"maxlags": 2}), mc.ols(FORMULA, data).fit()
        assert_allclose(fit.pcr(cv=5).cv_table, plain.pcr(cv=np.arange(60) // 12).cv_table)
        with pytest.raises(mc.McdiagError, match="no seed"):
            fit.pcr(seed=1)


@pytest.mark.parametrize("typ", [2, 3])
class TestAnova:
    @pytest.mark.parametrize("formula", ["y ~ g * h + a * g + b", "y ~ C(g, Sum) * C(h, Sum) + a"])
    @pytest.mark.parametrize("kind", ["nonrobust", "HC3"])
    def test_equals_statsmodels(self, data, typ, formula, kind):
        theirs = anova_lm(smf.ols(formula, data).fit(), typ=typ, robust=None if kind == "nonrobust" else "hc3")
        ours = mc.ols(formula, data).fit(kind).anova(typ)
        assert_allclose(ours[["df", "F", "PR(>F)"]], theirs[["df", "F", "PR(>F)"]], rtol=1e-6)
        assert_allclose(ours["sum_sq"], anova_lm(smf.ols(formula, data).fit(), typ=typ)["sum_sq"], rtol=1e-6)

    @pytest.mark.filterwarnings("ignore::mcdiag.McdiagWarning")
    @pytest.mark.parametrize("formula", ["y ~ g + a + I(2 * a + 1) + c", "y ~ g + I(g == 'p') + a", "y ~ g * h + a"])
    def test_with_aliased_columns_it_compares_ranks(self, data, typ, formula):
        table = data[(data.g != "q") | (data.h != "u")]
        fit = mc.ols(formula, table, weights="w").fit()
        x, y, names = fit.model.wexog, fit.model.wendog, fit.params.index.str.replace(r"\[.*?\]", "", regex=True)

        def left(columns):
            return np.sum((y - x[:, columns] @ np.linalg.lstsq(x[:, columns], y, rcond=1e-10)[0]) ** 2)

        for term, row in fit.anova(typ).iloc[:-1].iterrows():
            larger = ~((names == "g:h") & (typ == 2) & (term in ("g", "h")))
            smaller = larger & (names != term)
            assert row["df"] == np.linalg.matrix_rank(x[:, larger]) - np.linalg.matrix_rank(x[:, smaller])
            assert_allclose(row["sum_sq"], left(smaller) - left(larger), atol=1e-9)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("HAC", {"maxlags": 3}),
        ("HAC", {"maxlags": 150}),
        ("hac-panel", {"groups": np.arange(322) // 46, "maxlags": 4}),
        ("hac-groupsum", {"time": np.arange(322) // 2, "maxlags": 4}),
    ],
)
def test_lags_reach_across_blocks_of_rows(kind, options, monkeypatch):
    data = mixed(322, 0)
    monkeypatch.setattr(blocks, "BLOCK_CELLS", 1)
    theirs = smf.ols(FORMULA, data).fit(cov_type=kind, cov_kwds=options)
    assert_allclose(mc.ols(FORMULA, data).fit(kind, options).cov_params(), theirs.cov_params(), rtol=1e-8)
