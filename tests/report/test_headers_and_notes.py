"""Headers and notes agree with the fit that they describe: its alpha, its components and its figures."""

import itertools
import re

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import mcdiag as mc
from tests.made_up import mixed, noise, sentences
from tests.quoted import assert_quotes, vifs_of


def test_every_table_of_intervals_is_headed_by_its_alpha(hald):
    full = mc.ols("y ~ .", hald).fit()
    reduced = full.update(". ~ . - x4")
    own, in_full = reduced.summary(alpha=0.2).tables[1:3]
    assert_allclose(own[["[0.1", "0.9]"]], smf.ols("y ~ x1 + x2 + x3", hald).fit().conf_int(0.2))
    assert_allclose(in_full[["[0.1", "0.9]"]], smf.ols("y ~ x1 + x2 + x3 + x4", hald).fit().conf_int(0.2)[:4])
    assert_quotes(full.summary(style="paper", intervals=True, alpha=0.2), "#% confidence intervals are in", 80)
    assert_quotes(full.ridge(0.1).get_prediction(hald[:2]).summary(alpha=0.2), "each #% interval is stretched", 80)


def test_a_biased_prediction_says_when_some_row_has_no_interval():
    data = noise("ay", 20).assign(b=lambda d: 2 * d.a)
    fit, note = mc.ridge("y ~ a + b", data).fit(0.1), "There is no interval where"
    assert note in sentences(fit.get_prediction(data[:2].assign(b=[data.b[0], 9])))
    assert note not in sentences(fit.get_prediction(data[:2]))


def test_chosen_components_keep_their_numbers_and_have_the_tests_of_their_scores(hald):
    fit, x = mc.pcr("y ~ .", hald).fit(components=[1, 3]), hald.drop(columns="y")
    vectors = np.linalg.eigh(x.corr())[1][:, [3, 1]]
    expected = sm.OLS(hald.y, sm.add_constant(((x - x.mean()) / x.std()).to_numpy() @ vectors)).fit()
    assert_allclose(fit.component_table[["F", "p"]], np.column_stack([expected.tvalues**2, expected.pvalues]))
    assert "The fit uses PC1 and PC3." in sentences(fit) and "1, 3" in fit.label
    assert_quotes(fit, "F(2, 10) = #,", expected.fvalue)


def test_a_trace_of_unscaled_components_is_that_of_their_fits(hald):
    model = mc.pcr("y ~ .", hald)
    assert_allclose(model.trace([1, 2], scale=False).params, [model.fit(m, scale=False).params for m in (1, 2)])


def test_the_most_components_that_a_refusal_names_can_be_kept():
    model = mc.pcr("y ~ .", noise("abcdefgy", 6))
    with pytest.raises(mc.DataError, match=r"all 6 rows exactly\. Keep at most 4\."):
        model.fit(5)
    assert model.fit(4).df_resid == 1


def test_kleins_rule_quotes_the_models_rsquared():
    data = mixed()
    assert_quotes(mc.vif("y ~ a + b", data).overall, "(R-squared #)", smf.ols("y ~ a + b", data).fit().rsquared)


def test_one_term_of_several_columns_makes_a_table_of_generalised_vifs():
    plain, general = (mc.vif(formula, mixed()) for formula in ("~ a + b", "~ a + b + g"))
    assert (plain.to_series().name, general.to_series().name) == ("vif", "adjusted_vif")
    assert "GVIF" in general.summary().tables[1] and "GVIF" not in plain.summary().tables[1]
    assert "depend on its coding" in sentences(general.overall) and "coding" not in sentences(plain.overall)
    ax = general.plot()
    assert "worst VIF" in ax.get_xlabel() + ax.get_ylabel()


def test_sas_lists_the_errors_and_the_sum_of_weighted_residuals():
    data = mixed(20)
    theirs = smf.wls("y ~ 0 + a + c", data, weights=data.w).fit()
    leverage = sm.OLS(theirs.model.wendog, theirs.model.wexog).fit().get_influence().hat_matrix_diag
    for sign in (1, -1):
        summary = (
            mc.ols("y ~ 0 + a + c", data.assign(y=sign * data.y), weights="w").fit().summary(style="sas", options="r")
        )
        (table,) = [table for table in summary.tables if "Std Error Residual" in table]
        assert_allclose(table["Std Error Residual"], np.sqrt(theirs.scale * (1 - leverage) / data.w))
        assert_quotes(summary, "Sum of Residuals # ", sign * data.w @ theirs.resid)


def test_overdispersion_is_noted_only_if_it_is_both_large_and_clear():
    generator = np.random.default_rng(0)

    def is_noted(rows, ratio):
        mean = 50.0
        spread = generator.standard_normal(rows)
        counts = np.round(mean + np.sqrt(ratio * mean) * (spread - spread.mean()) / spread.std(ddof=2))
        return "times as much" in sentences(mc.glm("y ~ a", noise("a", rows, 1).assign(y=counts), "poisson").fit())

    assert is_noted(200, 1.6) and not is_noted(10, 1.6) and not is_noted(4000, 1.12)


def test_a_comparisons_rmse_is_that_of_a_row_of_mean_weight():
    data = mixed().assign(w=lambda d: 10 * d.w)
    expected = smf.wls("y ~ a", data, weights=data.w / data.w.mean()).fit().scale ** 0.5
    assert mc.compare(mc.ols("y ~ a", data, weights="w").fit()).criteria["rmse"].item() == pytest.approx(expected)


def test_an_index_is_described_with_the_signs_of_its_parts(hald):
    z, combined = (hald - hald.mean()) / hald.std(), mc.ols("y ~ .", hald).fit().combine(["x2", "x4"])
    expected = smf.ols("y ~ x1 + x3 + part", hald.assign(part=(z.x2 - z.x4) / 2)).fit()
    assert combined.params["index"] == pytest.approx(expected.params["part"])
    assert "z-scores of x2 and -x4." in sentences(combined)


def test_each_subset_is_listed_with_its_terms_and_its_largest_vif(hald):
    subsets = mc.ols("y ~ .", hald).fit().subsets(best=2)
    frame, table = subsets.to_frame()[1:], subsets.summary().tables[1][1:]
    assert table["terms"].tolist() == [" + ".join(terms) for terms in frame["terms"]]
    assert_allclose(table["max VIF"], [vifs_of(hald[list(terms)]).max() for terms in frame["terms"]])


def test_an_update_that_also_adds_a_term_has_no_full_model(hald):
    fit = mc.ols("y ~ .", hald).fit()
    assert "full_estimate" in fit.update(". ~ . - x4").to_frame()
    assert "full_estimate" not in fit.update(". ~ . - x3 - x4 + x1:x2").to_frame()


def test_an_elastic_net_states_its_mix(hald):
    assert_quotes(mc.lasso("y ~ .", hald).fit(0.5, l1_ratio=0.25), "L1 ratio: #", 0.25)


def test_each_subset_of_a_glm_has_the_largest_vif_of_its_fit(cars):
    frame = mc.glm("carb ~ wt + hp + disp", cars, "poisson").fit().subsets().to_frame()[1:]
    fits = (mc.glm(f"carb ~ {' + '.join(terms)}", cars, "poisson").fit() for terms in frame["terms"])
    assert_allclose(frame["max_vif"], [fit.vif().largest for fit in fits], rtol=1e-6)


def test_a_lasso_says_when_its_columns_are_exactly_dependent(hald):
    copied, note = hald.assign(twice=2 * hald.x1), "other coefficients may fit just as well"
    assert note in sentences(mc.lasso("y ~ .", copied).fit(0.5))
    assert note not in sentences(mc.lasso("y ~ .", copied).fit(0.5, l1_ratio=0.5))
    assert note not in sentences(mc.lasso("y ~ .", hald).fit(0.5))


def test_a_list_of_subsets_names_the_one_with_the_lowest_bic(hald):
    subsets = [terms for size in (1, 2, 3, 4) for terms in itertools.combinations(["x1", "x2", "x3", "x4"], size)]
    first, second = min(subsets, key=lambda terms: smf.ols(f"y ~ {' + '.join(terms)}", hald).fit().bic)
    assert re.search(rf"BIC[^.]* lowest with {first} and {second}\.", sentences(mc.ols("y ~ .", hald).fit().subsets()))
