"""The fits of pyfixest, linearmodels and lifelines, where they are installed."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mcdiag as mc
from tests.adapters.answers import RIGHT, assert_as_in_r, by_definition, vifs

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:(pyfixest|linearmodels|lifelines|autograd)")

DOSES = "dose + `dose[am]` + `dose[pm]` + Ethnicity + Ethnicity:Income"


@pytest.fixture
def doses(credit):
    """Two measurements whose names look like the levels of a third."""
    return credit.assign(**{"dose": credit.Age, "dose[am]": credit.Limit, "dose[pm]": credit.Rating})


class TestPyfixest:
    @pytest.fixture
    def pf(self):
        return pytest.importorskip("pyfixest")

    @pytest.mark.parametrize("lean", [False, True])
    def test_against_r(self, pf, credit, lean):
        options = {"vcov": {"CRV1": "Education"}, "lean": lean}
        assert_as_in_r(pf.feols(f"Balance ~ {RIGHT} | Cards", credit, **options), "within")
        assert_as_in_r(pf.fepois(f"hundreds ~ {RIGHT} | Education", credit, **options), "within_poisson", rel=1e-3)
        assert_as_in_r(
            pf.feols("Balance ~ Ethnicity + Income + Age | Rating ~ Limit", credit, **options), "instrumented"
        )

    @pytest.mark.parametrize("family", ["logit", "probit", "gaussian"])
    def test_glms(self, pf, credit, family):
        fit = pf.feglm(f"married ~ {RIGHT}", credit, family=family, vcov="hetero")
        assert_allclose(vifs(fit), vifs(f"~ {RIGHT}", credit), rtol=0.1)
        plain = pf.feglm(f"married ~ {RIGHT}", credit, family=family, vcov="iid")
        assert_allclose(vifs(fit, by="column"), by_definition(plain._vcov[1:, 1:]))

    def test_weights_levels_and_dropped_columns(self, pf, credit):
        fit = pf.feols("Balance ~ Income + twice + i(cards)", credit.eval("twice = 2 * Income"), weights="Age")
        assert_allclose(vifs(fit), vifs("~ Income + C(cards)", credit, weights="Age"))
        assert "twice, which the fit dropped" in str(mc.diagnose(fit))

    def test_terms_come_from_the_formula(self, pf, doses):
        found, expected = vifs(pf.feols(f"Balance ~ {DOSES}", doses)), vifs(f"~ {DOSES}", doses)
        assert found.to_dict() == pytest.approx(expected.to_dict())
        renamed = doses.rename(columns={"Limit": "a::1", "Rating": "a::2"})
        assert list(vifs(pf.feols("Balance ~ `a::1` + `a::2` | Cards", renamed)).index) == ["`a::1`", "`a::2`"]

    def test_a_fit_that_was_updated_in_place(self, pf, credit):
        fit = pf.feols("Balance ~ Limit + Rating", credit[:200])
        before, new = vifs(fit), (credit[["Limit", "Age"]][200:].to_numpy(), credit.Balance[200:].to_numpy())
        fit.update(*new)
        assert_allclose(vifs(fit), before)
        fit.update(*new, inplace=True)
        with pytest.raises(mc.DataError, match="changed in place"):
            mc.vif(fit)

    def test_refusals(self, pf, credit):
        for formula, hint in [
            ("Balance ~ -1 + Age + Income", "no intercept"),
            ("Balance ~ 1 | Cards", "no predictors"),
            ("Balance ~ sw(Age, Income)", "from_covariance"),
        ]:
            with pytest.raises(mc.McdiagError, match=hint):
                mc.vif(pf.feols(formula, credit))


class TestLinearmodels:
    @pytest.fixture
    def lm(self):
        return pytest.importorskip("linearmodels")

    @pytest.fixture
    def panel(self, credit):
        return credit.set_index([credit.Cards.rename("unit"), credit.groupby("Cards").cumcount()])

    def test_against_r(self, lm, credit, panel):
        for constant in "01":
            model = lm.PanelOLS.from_formula(f"Balance ~ {constant} + {RIGHT} + EntityEffects", panel)
            assert_as_in_r(model.fit(cov_type="robust"), "within")
        model = lm.IV2SLS.from_formula("Balance ~ 1 + Ethnicity + Income + Age + [Rating ~ Limit]", credit)
        assert_as_in_r(model.fit(), "instrumented")

    def test_the_unadjusted_covariance_is_used(self, lm, credit, panel):
        formula = "Balance ~ 1 + Income + Rating + Age"
        effects = credit[["Cards"]].astype("category")
        for model, options in [
            (lm.PooledOLS.from_formula(formula, panel, weights=panel.Age), {}),
            (lm.RandomEffects.from_formula(formula, panel), {}),
            (lm.RandomEffects.from_formula(formula, panel), {"small_sample": True}),
            (lm.BetweenOLS.from_formula(formula, panel), {"reweight": True}),
            (lm.FirstDifferenceOLS.from_formula("Balance ~ Income + Rating + Age", panel), {}),
            (
                lm.IV2SLS.from_formula(
                    "Balance ~ 1 + Income + Age + [Rating ~ Limit + Cards]", credit, weights=credit.Age
                ),
                {},
            ),
            (lm.IV2SLS.from_formula(formula, credit), {}),
            (lm.OLS(credit.Balance, credit[["Income", "Rating", "Age"]].assign(const=1)), {}),
            (lm.AbsorbingLS(credit.Balance, credit[["Income", "Rating", "Age"]], absorb=effects), {}),
        ]:
            found = vifs(model.fit(cov_type="robust", **options))
            plain = model.fit(cov_type="unadjusted", **options).cov
            assert len(found) == 3
            assert_allclose(found, by_definition(plain.loc[found.index, found.index]))

    def test_terms_come_from_the_formula(self, lm, doses):
        doses = doses.assign(band=pd.cut(doses.Education, [0, 10, 15, 20]))
        panel = doses.set_index([doses.Cards.rename("unit"), doses.groupby("Cards").cumcount()])
        right = f"{DOSES} + C(band) + band:Cards + np.log(Income)"
        expected = vifs(f"~ {right}", doses).to_dict()
        for fit in (
            lm.PooledOLS.from_formula(f"Balance ~ 1 + {right}", panel),
            lm.IV2SLS.from_formula(f"Balance ~ 1 + {right}", doses),
        ):
            assert vifs(fit.fit()).to_dict() == pytest.approx(expected)

    def test_an_absorbed_column_is_left_out(self, lm, credit, panel):
        model = lm.PanelOLS.from_formula(f"Balance ~ 1 + {RIGHT} + Cards + EntityEffects", panel, drop_absorbed=True)
        assert_as_in_r(model.fit(), "within")
        effects = credit[["Cards"]].astype("category")
        fit = lm.AbsorbingLS(
            credit.Balance, credit[["Age", "Cards", "Income"]], absorb=effects, drop_absorbed=True
        ).fit()
        assert "Cards, which the fit dropped" in str(mc.vif(fit))

    def test_refusals(self, lm, credit, panel):
        model = lm.PooledOLS.from_formula("Balance ~ Income + Age", panel)
        for fit, hint in [
            (model.fit(), "no intercept"),
            (model, "not been fitted"),
            (lm.FamaMacBeth.from_formula("Balance ~ 1 + Age", panel).fit(), "from_covariance"),
        ]:
            with pytest.raises(mc.McdiagError, match=hint):
                mc.vif(fit)


class TestLifelines:
    @pytest.fixture
    def ll(self):
        return pytest.importorskip("lifelines")

    @pytest.fixture
    def data(self, credit):
        return credit[["Education", "married", "Gender", "Ethnicity", "Income", "Rating", "Age"]]

    def test_against_r(self, ll, data):
        options = {"event_col": "married", "formula": RIGHT}
        assert_as_in_r(ll.CoxPHFitter().fit(data, "Education", strata="Gender", robust=True, **options), "cox_strata")
        assert_as_in_r(ll.WeibullAFTFitter().fit(data, "Education", robust=True, **options), "weibull", rel=1e-3)
        spells = data.assign(start=0, id=data.index)
        varying = ll.CoxTimeVaryingFitter().fit(spells, stop_col="Education", id_col="id", strata="Gender", **options)
        assert_as_in_r(varying, "cox_strata")

    @pytest.mark.parametrize("name", ["LogNormalAFTFitter", "LogLogisticAFTFitter"])
    def test_each_part(self, ll, data, name):
        fit = getattr(ll, name)().fit(data, "Education", "married", formula="Income + Age", ancillary="Income + Rating")
        first, second = fit.params_.index.unique(0)
        blocks = [
            fit.variance_matrix_.loc[part, part].drop(index="Intercept", columns="Intercept")
            for part in (first, second)
        ]
        expected = pd.Series(
            np.concatenate([by_definition(block) for block in blocks]),
            ["Income", "Age", f"{second}Income", f"{second}Rating"],
        )
        assert vifs(fit).to_dict() == pytest.approx(expected.to_dict())

    @pytest.mark.parametrize(
        "options",
        [
            {"baseline_estimation_method": "spline", "n_baseline_knots": 2},
            {"baseline_estimation_method": "piecewise", "breakpoints": [12]},
        ],
    )
    def test_a_parametric_baseline_and_no_formula(self, ll, data, options):
        fit = ll.CoxPHFitter(**options).fit(data.select_dtypes("number"), "Education", "married")
        found = vifs(fit)
        assert sorted(found.index) == ["Age", "Income", "Rating"]
        assert_allclose(found, by_definition(fit.variance_matrix_.loc["beta_", "beta_"].loc[found.index, found.index]))

    def test_refusals(self, ll, data):
        for fit, hint in [
            (ll.CoxPHFitter(), "not been fitted"),
            (ll.CoxPHFitter(penalizer=0.1).fit(data, "Education", formula=RIGHT), "penalizer=0"),
            (
                ll.WeibullAFTFitter(fit_intercept=False).fit(
                    data, "Education", formula="0 + center(Age) + center(Income)"
                ),
                "no intercept",
            ),
            (ll.KaplanMeierFitter().fit(data.Education), "from_covariance"),
        ]:
            with pytest.raises(mc.McdiagError, match=hint):
                mc.vif(fit)
