"""statsmodels' fits beyond least squares and GLMs."""

import numpy as np
import pandas as pd
import patsy
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy.linalg import toeplitz
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.tools.numdiff import approx_hess3

import mcdiag as mc
from tests.adapters.answers import RIGHT, assert_as_in_r, by_definition, vifs

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:statsmodels")
NUMBERS = ["Income", "Rating", "Age"]
TIGHT = {"method": "bfgs", "maxiter": 1000, "gtol": 1e-8, "disp": 0}


def standardised(data):
    return data.assign(**{name: (data[name] - data[name].mean()) / data[name].std() for name in NUMBERS})


def mixed(data, right=RIGHT):
    return smf.mixedlm(f"Limit ~ {right}", data, groups="Cards").fit(method="powell")


def gee(data, right=RIGHT, **options):
    return smf.gee(f"Balance ~ {right}", "Education", data, cov_struct=sm.cov_struct.Exchangeable(), **options).fit()


def gls(data, right=RIGHT):
    return smf.gls(f"Balance ~ {right}", data, sigma=toeplitz(0.6 ** np.arange(len(data)))).fit(cov_type="HC1")


def ordered(data, right=RIGHT, distr="logit"):
    return OrderedModel.from_formula(f"band ~ {right}", data, distr=distr).fit(**TIGHT)


def multinomial(data, right=RIGHT):
    return smf.mnlogit(f"cards ~ {right}", data).fit(**TIGHT)


def cox(data, right=RIGHT):
    model = smf.phreg(f"Education ~ {right}", data, status="married", strata="Gender", ties="efron")
    return model.fit(groups=data.Cards.to_numpy())


AS_IN_R = {
    "mixed": mixed,
    "components": lambda data: smf.mixedlm(
        f"Limit ~ {RIGHT}", data, groups="Cards", re_formula="1", vc_formula={"student": "0 + Student"}
    ).fit(method="powell"),
    "gls": gls,
    "rlm": lambda data: smf.rlm(f"Balance ~ {RIGHT}", data).fit(cov="H3"),
    "negative_binomial": lambda data: smf.negativebinomial(f"hundreds ~ {RIGHT}", standardised(data)).fit(**TIGHT),
    "ordered_logit": ordered,
    "ordered_probit": lambda data: ordered(standardised(data), distr="probit"),
    "multinomial": lambda data: smf.mnlogit(f"cards ~ {RIGHT}", data).fit(disp=0),
    "cox_strata": cox,
}


@pytest.mark.parametrize("name", AS_IN_R)
def test_against_r(credit, name):
    assert_as_in_r(AS_IN_R[name](credit), name, rel=2e-4)


def test_quantile_regression_has_the_vifs_of_its_design(credit):
    fit = smf.quantreg(f"Balance ~ {RIGHT}", credit).fit(0.3)
    pd.testing.assert_series_equal(vifs(fit), vifs(f"~ {RIGHT}", credit))


def test_against_the_fits_own_plain_covariance(credit):
    data = standardised(credit)
    counts = f"hundreds ~ {RIGHT}"
    for fit in (
        smf.glsar(f"Balance ~ {RIGHT}", data, rho=2).iterative_fit(5),
        smf.negativebinomial(counts, data, loglike_method="nb1").fit(**TIGHT),
    ):
        assert_allclose(vifs(fit, by="column"), by_definition(np.asarray(fit.cov_params())[1:6, 1:6]), rtol=1e-4)
    fit = gee(credit)
    assert_allclose(vifs(fit, by="column"), by_definition(fit.cov_naive[1:, 1:]))
    geometric = smf.negativebinomial(counts, data, loglike_method="geometric", exposure=credit.Age).fit(**TIGHT)
    as_glm = smf.glm(counts, data, family=sm.families.NegativeBinomial(alpha=1), exposure=credit.Age).fit()
    assert_allclose(vifs(geometric), vifs(as_glm), rtol=1e-4)


def test_random_slopes(credit):
    data = standardised(credit)
    fit = smf.mixedlm(f"Limit ~ {RIGHT}", data, groups="Cards", re_formula="1 + Income").fit()
    x, z, groups = fit.model.exog, fit.model.exog_re, fit.model.groups
    errors = fit.scale * np.eye(len(x)) + (groups == groups[:, None]) * (z @ np.asarray(fit.cov_re) @ z.T)
    covariance = np.linalg.inv(x.T @ np.linalg.solve(errors, x))
    assert_allclose(vifs(fit, by="column"), by_definition(covariance[1:, 1:]))


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (sm.ZeroInflatedPoisson, {}),
        (sm.ZeroInflatedPoisson, {"inflation": "probit"}),
        (sm.ZeroInflatedNegativeBinomialP, {"p": 1}),
        (sm.ZeroInflatedNegativeBinomialP, {"p": 2}),
        (sm.ZeroInflatedGeneralizedPoisson, {"p": 1}),
        (sm.ZeroInflatedGeneralizedPoisson, {"p": 2}),
    ],
)
def test_each_part_of_a_zero_inflated_fit(credit, model, options):
    data = standardised(credit)
    counts = credit.Balance // 50 * (np.arange(len(data)) % 4 > 0)
    x, z = sm.add_constant(data[["Income", "Age", "Cards"]]), sm.add_constant(data[["Income", "Rating"]])
    fit = model(counts, x, z, offset=0.1 * data.married.to_numpy(), **options).fit(**TIGHT)
    covariance = np.linalg.inv(-approx_hess3(fit.params.to_numpy(), fit.model.loglike))
    found = vifs(fit)
    assert list(found.index) == ["Income", "Age", "Cards", "inflate_Income", "inflate_Rating"]
    assert_allclose(found, [*by_definition(covariance[4:7, 4:7]), *by_definition(covariance[1:3, 1:3])], rtol=1e-4)


def test_a_zero_inflated_formula_that_finds_no_extra_zeros(credit):
    fit = sm.ZeroInflatedPoisson.from_formula(f"hundreds ~ {RIGHT}", standardised(credit)).fit(**TIGHT)
    assert mc.vif(fit).to_frame()["df"].to_dict() == {"Ethnicity": 2, "Income": 1, "Rating": 1, "Age": 1}
    assert_allclose(vifs(fit), vifs(smf.poisson(f"hundreds ~ {RIGHT}", credit).fit(disp=0)), rtol=1e-5)
    assert "no extra zeros" in str(mc.vif(fit))


@pytest.mark.parametrize("make", [mixed, gee, gls, multinomial])
def test_an_implied_constant_is_as_good_as_a_stated_one(credit, make):
    data = standardised(credit)
    pd.testing.assert_series_equal(vifs(make(data, f"0 + {RIGHT}")), vifs(make(data)), rtol=1e-4)
    with pytest.raises(mc.McdiagError, match="no intercept"):
        mc.vif(make(data, "0 + Income + Age"))


@pytest.mark.parametrize("make", [gls, ordered, multinomial])
def test_an_exact_dependence_is_found(credit, make):
    data = standardised(credit).eval("total = Income + Age")
    fit = make(data, f"{RIGHT} + total")
    assert vifs(fit).loc[np.isinf].index.tolist() == ["Income", "Age", "total"]
    assert {tuple(found.terms) for found in mc.diagnose(fit).dependencies if found.exact} == {
        ("Income", "Age", "total")
    }


def test_what_has_no_plain_covariance_is_refused(credit):
    data = standardised(credit)
    left = np.array([[0, 0, 0, 1.0, -1, 0]])
    for fit, hint in [
        (
            sm.MixedLM(data.Limit.to_numpy(), mixed(data).model.exog, data.Cards.to_numpy()).fit_regularized(alpha=0.1),
            "penalised",
        ),
        (gee(data, constraint=(left, np.zeros(1))), "without the constraint"),
        (gee(data).model.fit_regularized(0.1), "penalised"),
        (gls(data).model.fit_regularized(alpha=0.1, refit=True), "penalised"),
        (cox(data).model.fit_regularized(alpha=0.001, refit=True), "penalised"),
        (multinomial(data).model.fit_regularized(alpha=1, disp=0), "penalised"),
        (smf.negativebinomial("hundreds ~ Age + Income", data).fit_regularized(alpha=1, disp=0), "penalised"),
        (gee(data, "Income + married + I(1 - married)"), "exactly dependent"),
        (gls(data, "1"), "no predictors"),
        (multinomial(data, "1"), "no predictors"),
        (gee(data, "1"), "no predictors"),
        (gls(data).model, "not been fitted"),
        (sm.GeneralizedPoisson.from_formula("hundreds ~ Age", data).fit(disp=0), "from_covariance"),
    ]:
        with pytest.raises(mc.McdiagError, match=hint):
            mc.vif(fit)


def test_a_fit_that_is_not_at_a_maximum_is_refused(credit):
    fit = multinomial(standardised(credit))
    fit._results.params = fit._results.params * np.nan
    with pytest.raises(mc.DataError, match="until it converges"):
        mc.vif(fit)


def test_a_column_that_strata_absorb_is_constant(credit):
    fit = cox(credit.assign(size=np.where(credit.Gender == "Male", 0.1, 0.7)), f"{RIGHT} + size")
    assert vifs(fit).loc[np.isinf].index.tolist() == ["size"]


def test_a_later_rho_does_not_change_an_earlier_fit(credit):
    model = smf.glsar(f"Balance ~ {RIGHT}", credit, rho=np.array([0.8]))
    before = vifs(fit := model.fit())
    model.rho = np.array([0.1])
    assert_allclose(vifs(fit), before)
    model.iterative_fit(3)
    assert_allclose(vifs(fit), before)


def test_the_terms_of_an_inflation_part_come_from_its_design(credit):
    exog = sm.add_constant(credit[["Income"]])
    coded = patsy.dmatrix("Ethnicity", credit, return_type="dataframe")
    for zeros, terms in [(coded, ["Ethnicity"]), (pd.DataFrame(coded.to_dict()), coded.columns[1:])]:
        fit = sm.ZeroInflatedPoisson(credit.hundreds, exog, zeros).fit(method="newton", disp=False)
        assert list(vifs(fit).index) == ["Income", *(f"inflate_{term}" for term in terms)]
