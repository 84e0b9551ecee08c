"""The less usual arguments of tests, predictions and wrap, against statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats

import mcdiag as mc
from tests.made_up import mixed
from tests.quoted import assert_quotes

FORMULA = "y ~ a + b + c"


@pytest.fixture
def data():
    return mixed(30)


def test_a_part_of_the_covariance(data):
    ours, theirs = mc.ols(FORMULA, data, weights="w").fit(), smf.wls(FORMULA, data, weights=data.w).fit()
    whole, contrasts = theirs.cov_params().to_numpy(), np.array([[0, 1, 1, 0], [0, 0, 2, -1]])
    assert_allclose(ours.cov_params(contrasts), contrasts @ whole @ contrasts.T)
    assert_allclose(ours.cov_params(column=[1, 3]), whole[1::2, 1::2])
    assert_allclose(ours.cov_params(scale=7.0), whole * 7 / theirs.scale)


@pytest.mark.parametrize("use_t", [True, False])
def test_a_test_uses_the_distribution_that_is_asked_for(data, use_t):
    ours, theirs = mc.ols(FORMULA, data).fit(use_t=not use_t), smf.ols(FORMULA, data).fit(use_t=not use_t)
    assert_allclose(ours.pvalues, theirs.pvalues)
    assert_allclose(ours.t_test("a = 1", use_t=use_t).pvalue, theirs.t_test("a = 1", use_t=use_t).pvalue)
    tests = [fit.wald_test("a = 1, c = 1", use_f=use_t, scalar=True) for fit in (ours, theirs)]
    assert_allclose(*([test.statistic, test.pvalue] for test in tests))


def test_a_clustered_fit_uses_t_unless_it_is_told_not_to(data):
    model = mc.ols(FORMULA, data.assign(firm=np.arange(30) % 6), cluster="firm")
    with_t, with_z = model.fit("CR1"), model.fit("CR1", use_t=False)
    assert_allclose(with_t.pvalues, 2 * stats.t.sf(with_t.tvalues.abs(), 5))
    assert_allclose(with_z.pvalues, 2 * stats.norm.sf(with_t.tvalues.abs()))
    assert_allclose(model.fit("CR1", {"use_t": False}).pvalues, with_z.pvalues)


def test_a_chi_square_test_is_walds_whatever_the_degrees_of_freedom_of_the_clusters(data):
    fit = mc.ols(FORMULA, data.assign(firm=np.arange(30) % 6), cluster="firm").fit()
    slopes, covariance = fit.params[["a", "c"]], fit.cov_params().loc[["a", "c"], ["a", "c"]]
    assert_allclose(fit.wald_test("a = 0, c = 0", use_f=False).statistic, slopes @ np.linalg.solve(covariance, slopes))


def test_a_regularized_fit_keeps_the_weights(data):
    models = mc.ols(FORMULA, data, weights="w"), smf.wls(FORMULA, data, weights=data.w)
    assert_allclose(*(model.fit_regularized(alpha=0.1, L1_wt=0).params for model in models))


def test_a_normal_glm_has_the_likelihood_and_the_f_tests_of_least_squares(data):
    formula = "y ~ a + g + c"
    ours, theirs = mc.glm(formula, data).fit(), smf.ols(formula, data).fit()
    assert_allclose([ours.llf, ours.aic, ours.bic], [theirs.llf, theirs.aic, theirs.bic])
    expected = sm.stats.anova_lm(theirs, typ=2).loc[ours.anova(2).index]
    assert_allclose(ours.anova(2), expected[["df", "sum_sq", "F", "PR(>F)"]])
    assert ours.llr == pytest.approx(theirs.ess / theirs.scale)


@pytest.mark.parametrize("use_t", [True, False])
def test_a_robust_glm_tests_each_term_and_each_restriction_as_statsmodels_does(data, use_t):
    ours = mc.glm("k ~ a + g", data, "poisson").fit("HC0", use_t=use_t)
    theirs = smf.glm("k ~ a + g", data, family=sm.families.Poisson()).fit(cov_type="HC0", tol=1e-12)
    test = theirs.wald_test("g[T.q] = 0, g[T.r] = 0", use_f=use_t, scalar=True)
    assert_allclose(ours.wald_test_terms().loc["g"], [test.statistic, test.pvalue, 2], rtol=1e-5)
    assert_allclose(ours.anova(2).loc["g"].iloc[2:4], [test.statistic, test.pvalue], rtol=1e-5)


def test_the_restrictions_of_a_glm_are_quoted_with_walds_chi_square(data):
    theirs = smf.glm("k ~ a + b + c", data, family=sm.families.Poisson()).fit(tol=1e-12)
    test = theirs.wald_test("a = b, c = 0.2", scalar=True)
    fit = mc.glm("k ~ a + b + c", data, "poisson").fit().restrict("a = b, c = 0.2")
    assert_quotes(fit, "chi-square = # on 2 degrees of freedom, p = #", test.statistic, test.pvalue)


def test_a_wrapped_glm_keeps_weights_and_an_offset_that_are_neutral_in_some_rows(data):
    options = {"var_weights": data.k.astype(float), "offset": (data.k - 1) / 10}
    theirs = smf.glm("c ~ a", data, family=sm.families.Gamma(sm.families.links.Log()), **options).fit(tol=1e-12)
    assert_allclose(mc.wrap(theirs).params, theirs.params, rtol=1e-5)
    assert_allclose(mc.wrap(theirs).bse, theirs.bse, rtol=1e-5)


def test_design_columns_are_predicted_from_only_with_their_ones(data):
    fit = mc.ols("y ~ a", data).fit()
    assert_allclose(fit.predict([[1, 2]], transform=False), fit.params @ [1, 2])
    for first in (0, 2):
        with pytest.raises(mc.DataError, match="all ones"):
            fit.predict([[first, 2]], transform=False)
    slope = mc.ols("y ~ 0 + a", data).fit()
    assert_allclose(slope.predict([1, 2, 3], transform=False), slope.params["a"] * np.array([1, 2, 3]))


@pytest.mark.parametrize(
    "family", [sm.families.Gaussian(sm.families.links.Log()), sm.families.Gamma(sm.families.links.Identity())]
)
@pytest.mark.filterwarnings("ignore:The Identity link")
def test_other_links_have_statsmodels_likelihood(data, family):
    data = data.assign(c=data.c + 3)
    theirs = smf.glm("c ~ a", data, family=family).fit(tol=1e-12)
    assert mc.glm("c ~ a", data, family).fit().llf == pytest.approx(theirs.llf)


def test_one_new_row_may_be_a_series_and_keeps_its_label(data):
    fit = mc.ols("y ~ a + c", data).fit()
    assert fit.predict(data.loc[7]).to_dict() == pytest.approx({7: fit.fittedvalues[7]})
    assert fit.predict(data.loc[7].rename("a")).to_dict() == pytest.approx({"a": fit.fittedvalues[7]})


def test_one_impossible_value_among_new_rows_is_refused(data):
    fit = mc.ols("y ~ a", data, weights="w").fit()
    with pytest.raises(mc.McdiagError, match="weights"):
        fit.get_prediction(data[:2], weights=[1, -1])
    counts = mc.wrap(smf.glm("k ~ a", data, family=sm.families.Poisson(), exposure=data.w).fit())
    with pytest.raises(mc.DataError, match="must be positive"):
        counts.predict(data[:2], exposure=[1, 0])
    with pytest.raises(mc.DataError, match="runs from -2 to 3,"):
        mc.compare(mc.glm("k ~ a", data, "poisson").fit(), test=data[:3].assign(k=[1, -2, 3]))


@pytest.mark.parametrize("factor", [0.5, 2])
def test_a_glm_that_was_given_its_scale_is_not_wrapped(data, factor):
    model = smf.glm("y ~ a", data)
    with pytest.raises(mc.McdiagError):
        mc.wrap(model.fit(scale=factor * float(model.fit().scale)))


def test_the_vifs_of_a_probit_with_an_offset_are_those_of_its_expected_information(data):
    offset, family = data.c - 1, sm.families.Binomial(sm.families.links.Probit())
    data = data.assign(t=data.t.astype(int), shift=offset)
    theirs = smf.probit("t ~ a + b + k", data, offset=offset).fit(disp=0)
    expected = mc.glm("t ~ a + b + k + offset(shift)", data, family).fit().vif()
    assert_allclose(mc.vif(theirs).to_series(), expected.to_series(), rtol=1e-5)


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_errors_that_differ_are_noticed_in_any_units(data, unit):
    model = smf.glm("y ~ a", data.assign(y=unit * data.y))
    assert_allclose(mc.wrap(model.fit()).bse, model.fit().bse)
    with pytest.raises(mc.McdiagError):
        mc.wrap(model.fit(scale=1.2 * float(model.fit().scale)))
