"""statsmodels' fits, reproduced or refused."""

import sys

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import mcdiag as mc
from tests.made_up import mixed

FORMULA = "y ~ a + np.log(c) + g * b"


@pytest.fixture
def data():
    return mixed()


class TestWrap:
    @pytest.mark.parametrize("engine", ["patsy", "formulaic"])
    def test_formula_fits(self, data, engine, monkeypatch):
        if hasattr(sm.formula, "options") or engine == "formulaic":
            options = getattr(sys.modules["statsmodels.formula"], "options", None) or pytest.skip("patsy only")
            monkeypatch.setattr(options, "formula_engine", engine)
        for formula in (FORMULA, "y ~ scale(a) + C(k) + g:c"):
            theirs = smf.ols(formula, data.assign(y=data.y.mask(data.index == 3))).fit()
            ours = mc.wrap(theirs)
            pd.testing.assert_series_equal(ours.params, theirs.params)
            pd.testing.assert_series_equal(ours.resid, theirs.resid)
            assert_allclose(ours.predict(data.tail()), theirs.predict(data.tail()))
            assert_allclose(mc.vif(theirs).to_frame(), mc.vif(formula, data.drop(3)).to_frame())
            assert ours.select("bic").results.df_model < ours.df_model

    @pytest.mark.parametrize("prepend", [True, False])
    def test_array_fits(self, data, prepend):
        x = sm.add_constant(data[["a", "b", "c"]].to_numpy(), prepend=prepend)
        theirs = sm.OLS(data.y.to_numpy(), x).fit()
        ours = mc.wrap(theirs)
        assert_allclose(ours.params, theirs.params)
        assert_allclose([ours.rsquared, ours.fvalue], [theirs.rsquared, theirs.fvalue])
        assert_allclose(ours.predict(x[:3]), theirs.predict(x[:3]))
        assert_allclose(mc.vif(theirs).to_frame(), mc.vif("y ~ a + b + c", data).to_frame())
        assert_allclose(ours.ridge(0.1).fittedvalues, mc.ridge("y ~ a + b + c", data).fit(0.1).fittedvalues)

    def test_a_frame_edited_since_does_not_count(self, data):
        theirs = smf.ols("y ~ a + b", data).fit()
        data["a"] = data.c
        assert_allclose(mc.wrap(theirs).params, theirs.params)

    def test_clusters_go_by_position_as_they_did(self, data):
        shuffled = data.sample(frac=1, random_state=0)
        theirs = smf.ols("y ~ a", shuffled).fit(cov_type="cluster", cov_kwds={"groups": pd.Series(np.arange(60) // 5)})
        assert_allclose(mc.wrap(theirs).bse, theirs.bse)

    def test_a_term_that_holds_the_ones_stays_whole(self, data):
        theirs = smf.ols("y ~ 0 + C(g, Sum) + scale(a)", data).fit()
        pd.testing.assert_series_equal(mc.wrap(theirs).params, theirs.params)
        assert_allclose(mc.wrap(theirs).rsquared, theirs.rsquared)

    def test_what_it_would_not_reproduce_is_refused(self, data):
        model, x = smf.ols("y ~ a + b + c", data), sm.add_constant(data[["a", "b"]])
        edited = model.fit()
        edited._results.params = edited._results.params * 1.01
        for result, hint in [
            (model.fit_regularized(alpha=0.3, refit=True), "penalised"),
            (model.fit_regularized(alpha=0.3, L1_wt=0), "penalised"),
            (sm.OLS(data.y, x, hasconst=False).fit(), "hasconst"),
            (sm.OLS(data.y, x * [1, 1e9, 1], hasconst=False).fit(), "hasconst"),
            (sm.OLS(data.y, x, offset=data.c).fit(), "offset"),
            (sm.WLS(data.y, x, 1.0 * data.t).fit(), "weight 0"),
            (edited, "not those of least squares"),
            (sm.GLSAR(data.y, x, rho=1).fit(), "GLSAR"),
            (type("Mine", (sm.OLS,), {})(data.y, x).fit(), "Mine"),
        ]:
            with pytest.raises(mc.McdiagError, match=hint):
                mc.wrap(result)

    def test_diagnostics_refuse_a_restricted_fit(self, data):
        counts = data.assign(t=1 * data.t)
        for result in (
            smf.glm("k ~ a + b", counts, family=sm.families.Poisson()).fit_constrained("a = b"),
            smf.poisson("k ~ a + b", counts).fit_constrained("a = b", disp=0),
            smf.logit("t ~ a + b", counts).fit_regularized(alpha=1, disp=0),
        ):
            with pytest.raises(mc.McdiagError, match="penalised or constrained"):
                mc.vif(result)

    def test_xor_is_pointed_out(self, data):
        with pytest.warns(mc.McdiagWarning, match="XOR"):
            mc.vif(smf.ols("y ~ k + I(k^2)", data).fit())


def test_a_perfect_fit_is_wrapped_though_its_errors_are_only_rounding(cars):
    theirs = smf.ols("total ~ wt + hp", cars.assign(total=3 + 2 * cars.wt - 0.1 * cars.hp)).fit()
    assert mc.wrap(theirs).params.tolist() == pytest.approx([3, 2, -0.1])


def test_every_fit_wrapped_from_arrays_reads_new_rows_by_position(cars):
    x = sm.add_constant(cars[["wt", "hp"]].to_numpy())
    linear, counts = sm.OLS(cars.mpg.to_numpy(), x).fit(), sm.Poisson(cars.carb.to_numpy(), x).fit(disp=0)
    assert_allclose(mc.wrap(linear).ridge(0).predict(x), linear.predict(x))
    assert_allclose(mc.wrap(counts).predict(x), counts.predict(x), rtol=1e-6)
