"""A correlation matrix in place of a table."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mcdiag as mc
from tests.made_up import mixed


@pytest.fixture
def data():
    return mixed()


class TestCorrelationMatrix:
    def test_equals_the_rows(self, hald):
        lower = hald.corr().where(np.tri(5, dtype=bool))
        ours = mc.ols("y ~ .", mc.from_correlation(lower, 13, hald.mean()[::-1], hald.std().to_dict())).fit()
        fit = mc.ols("y ~ .", hald).fit()
        for take in [
            lambda r: r.to_frame(),
            lambda r: r.collin().to_frame(),
            lambda r: r.ridge("gcv").params,
            lambda r: r.select("aic").results.params,
            lambda r: r.combine(["x2", "x4"]).predict(hald),
            lambda r: r.vif().auxiliary("x1").params,
        ]:
            assert_allclose(take(ours), take(fit), rtol=1e-6)

    def test_an_added_term_keeps_the_covariance_and_the_full_model(self, hald):
        def updated(source, **columns):
            fit = mc.ols("y ~ x1 + x2 + x3", source).fit(cov_type="fixed scale", cov_kwds={"scale": 2})
            return fit.update(". ~ . - x3").update(". ~ . + x4", **columns)

        ours = updated(mc.from_correlation(hald.corr(), 13, hald.mean(), hald.std()))
        fit = updated(hald, data=hald)
        assert_allclose(ours.bse, fit.bse, rtol=1e-6)
        assert_allclose(ours.to_frame(), fit.to_frame(), rtol=1e-6)

    def test_what_it_cannot_do(self, hald):
        fit = mc.ols("y ~ .", mc.from_correlation(hald.corr(), 13)).fit()
        assert "centred columns" in str(fit.summary()) and "intercept adjusted" in str(fit.summary(style="sas"))
        for call, hint in [
            (fit.collin, "needs the means"),
            (fit.stability, "individual rows"),
            (fit.pcr, "number of components"),
            (lambda: fit.update(". ~ . + I(x1^2)"), "individual rows"),
            (lambda: mc.vif(hald.corr()), "from_correlation"),
            (lambda: mc.from_correlation(hald.cov(), 13), "not a correlation"),
            (lambda: mc.from_correlation(np.eye(3) * 1.9 - 0.9, 13), "negative eigenvalue"),
        ]:
            with pytest.raises(mc.DataError, match=hint):
                call()


class TestWithoutMeans:
    @pytest.fixture
    def fits(self, hald):
        unknown = mc.from_correlation(hald.corr(), 13, std=hald.std())
        return mc.ols("y ~ .", unknown).fit(), mc.ols("y ~ .", hald).fit()

    @pytest.mark.parametrize(
        "estimator",
        [
            lambda fit: fit,
            lambda fit: fit.ridge(0.1),
            lambda fit: fit.pcr(2),
            lambda fit: fit.pls(2),
            lambda fit: fit.lasso(0.1),
            lambda fit: fit.sparse_pcr(2, nonzero=2),
            lambda fit: fit.restrict("x1 = x2"),
            lambda fit: fit.combine(["x2", "x4"]),
            lambda fit: fit.select("aic").results,
        ],
    )
    def test_only_the_intercept_is_unknown(self, hald, fits, estimator):
        ours, full = map(estimator, fits)
        assert ours.to_frame().loc["Intercept"].isna().all()
        assert_allclose(ours.to_frame()[1:], full.to_frame()[1:], rtol=1e-6)
        assert "the intercept is not known" in " ".join(str(ours.summary()).split())
        for call in (lambda: ours.predict(hald), lambda: mc.compare(ours, test=hald)):
            with pytest.raises(mc.DataError, match="needs the means"):
                call()

    @pytest.mark.filterwarnings("ignore:There is no F test for Intercept")
    def test_tables_and_paths(self, fits):
        for table in [
            lambda fit: fit.cov_params()[1:],
            lambda fit: fit.anova(3).drop(columns="df").T,
            lambda fit: fit.ridge(0.1).outest().query("_TYPE_ != 'RIDGESTB'").iloc[:, 4:],
            lambda fit: fit.pcr(2).model.trace().params,
            lambda fit: fit.lasso(0.1).model.trace().params,
        ]:
            ours, full = map(table, fits)
            assert ours.pop("Intercept").isna().all()
            assert_allclose(ours, full.drop(columns="Intercept"), rtol=1e-6, atol=1e-9)

    def test_hypotheses(self, fits):
        ours, full = fits
        assert ours.f_test("x1 = x2, x3 = 0").fvalue == pytest.approx(full.f_test("x1 = x2, x3 = 0").fvalue)
        assert_allclose(ours.t_test("x1 = 1, Intercept = x1").tvalue, [full.t_test("x1 = 1").tvalue.item(), np.nan])
        with pytest.warns(mc.McdiagWarning, match="needs the means"):
            assert np.isnan(ours.f_test("Intercept = 0, x1 = 0").pvalue)

    def test_what_else_rests_on_them(self, hald, fits):
        fit = fits[0]
        assert np.isnan([fit.uncentered_tss, fit.effects[0]]).all()
        for call in [
            lambda: fit.update(". ~ . - 1"),
            lambda: fit.restrict("Intercept = 0"),
            lambda: fit.predict(np.ones((1, 5)), transform=False),
            lambda: fit.pca().transform(hald),
            lambda: fit.condition_number,
        ]:
            with pytest.raises(mc.DataError, match="needs the means"):
                call()

    def test_an_equation_has_no_constant(self, fits):
        dependency = fits[0].diagnose().dependencies[0]
        assert dependency.equation == "x1 + x2 + x3 + x4 = constant, nearly"
        assert np.isnan(dependency.constant)

    def test_a_further_hypothesis_under_restrictions(self, fits):
        ours, full = (fit.restrict("x1 = x2").t_test("x3 = 0") for fit in fits)
        assert_allclose(ours.tvalue, full.tvalue)
