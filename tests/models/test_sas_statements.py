"""PROC REG's TEST, its options for rows, and the details of its selections.

The printed figures are SAS's own, from course handouts on Kutner's body fat and on Hald's cement.
"""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from statsmodels.stats.stattools import durbin_watson

import mcdiag as mc
from tests.made_up import mixed


def words(summary):
    return " ".join(str(summary).split())


@pytest.fixture
def fat():
    return mc.ols("bodyfat ~ .", mc.datasets.load("bodyfat")).fit()


def test_a_test_statement_has_sas_figures(fat):
    text = words(fat.summary(style="sas", test={"subsetcheck": "thigh = midarm = 0"}))
    assert "Test subsetcheck Results for Dependent Variable bodyfat" in text
    assert "Numerator 2 22.35741 3.64 0.0500 Denominator 16 6.15031" in text
    assert "Test 2 Results" in words(fat.summary(style="sas", test=["thigh = 0", "midarm = 1"]))


def test_a_robust_test_keeps_the_ordinary_mean_squares(fat):
    robust = fat.get_robustcov_results("HC3")
    listing = robust.summary(style="sas", options="", test="thigh = midarm = 0")
    assert_allclose(listing.tables[-1]["Mean Square"], [22.35741, 6.15031], atol=1e-5)
    assert listing.tables[-1]["F Value"].iloc[0] == pytest.approx(robust.f_test("thigh = midarm = 0").fvalue)
    assert "not the ratio of the mean squares" in words(listing)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (None, {"Tolerance", "Inflation", "Diagnostics", "adjusted)"}),
        ("", set()),
        ("vif", {"Inflation"}),
        ("tol collin", {"Tolerance", "Diagnostics"}),
        ("dw", {"Durbin-Watson"}),
        ("p", {"(PRESS)"}),
    ],
)
def test_given_options_it_prints_only_what_they_ask(fat, options, expected):
    known = {"Tolerance", "Inflation", "Diagnostics", "adjusted)", "Durbin-Watson", "(PRESS)"}
    assert known.intersection(str(fat.summary(style="sas", options=options)).split()) == expected


def test_the_statistics_of_rows_are_statsmodels(hald):
    data = hald.assign(y=hald.y.mask(hald.index == 3))
    listing = mc.ols("y ~ .", data).fit().summary(style="sas", options="r clm cli influence dw", alpha=0.1)
    theirs = smf.ols("y ~ x1 + x2 + x3 + x4", data).fit()
    influence, (serial, rows, sums) = theirs.get_influence(), listing.tables[-3:]
    assert rows.index.tolist() == list(range(1, 14))
    assert_allclose(rows.iloc[:, 1:7], theirs.get_prediction(data).summary_frame(alpha=0.1))
    assert_allclose(rows.dropna().iloc[:, -5:], influence.dfbetas)
    assert_allclose(rows["Cov Ratio"].dropna(), influence.cov_ratio)
    assert_allclose((rows["Residual"] / rows["Std Error Residual"]).dropna(), influence.resid_studentized_internal)
    assert_allclose(sums["value"].tolist(), [0, theirs.ssr, influence.ess_press])
    e = theirs.resid.to_numpy()
    assert_allclose(serial["value"].tolist(), [durbin_watson(e), 12, e[1:] @ e[:-1] / theirs.ssr])
    assert "Lower 90%" in str(listing)


def test_durbin_and_watson_follow_the_periods_of_each_unit():
    data = mixed(24).assign(unit=np.arange(24) // 8, t=np.arange(24) % 8)
    fit = mc.ols("y ~ a", data.sample(frac=1, random_state=0), unit="unit", time="t").fit()
    steps = fit.resid.sort_index().groupby(data.unit).diff()
    found = fit.summary(style="sas", options="dw").tables[-1].loc["Durbin-Watson D", "value"]
    assert found == pytest.approx((steps**2).sum() / fit.ssr)


def test_rows_are_numbered_from_1_beside_their_labels(cars):
    rows = mc.ols("mpg ~ wt", cars).fit().restrict("wt = -5").summary(style="sas", options="p").tables[-2]
    assert (rows.index[0], rows.iloc[0, 0]) == (1, "Mazda RX4")
    assert_allclose(rows["Predicted Value"], cars.mpg.mean() - 5 * (cars.wt - cars.wt.mean()))


def test_dummies_with_no_intercept_get_sas_uncorrected_figures():
    data = mixed()
    fit = mc.ols("y ~ 0 + g + a", data).fit()
    listing, x = fit.summary(style="sas"), fit.model.exog
    _, variance, overall, estimates, _ = listing.tables
    assert variance.loc["Uncorrected Total", "Sum of Squares"] == pytest.approx((data.y**2).sum())
    assert overall.loc["R-Square", "value"] == pytest.approx(1 - fit.ssr / (data.y**2).sum())
    assert variance.loc["Model", "F Value"] == pytest.approx(fit.f_test(np.eye(x.shape[1])).fvalue)
    assert_allclose(estimates["Variance Inflation"], np.diag(np.linalg.inv(x.T @ x)) * (x**2).sum(axis=0))
    assert "NOTE: No intercept in model. R-Square is redefined." in words(listing)
    assert fit.subsets().summary(style="sas").tables[-1]["R-Square"].iloc[-1] == pytest.approx(overall["value"].iloc[3])


def test_each_step_of_a_selection_has_sas_figures(hald):
    fit = mc.ols("y ~ .", hald).fit()
    text = words(fit.select("p", "forward", 0.5).summary(style="sas", details=True))
    assert "Forward Selection: Step 2 Variable x1 Entered: R-Square = 0.9725 and C(p) = 5.4959" in text
    assert (
        "Intercept 103.09738 2.12398 17615 2356.10 <.0001 x1 1.43996 0.13842 809.10480 108.22 <.0001 "
        "x4 -0.61395 0.04864 1190.92464 159.30 <.0001 Bounds on condition number: 1.0641, 4.2564"
    ) in text
    text = words(fit.select("p", "backward").summary(style="sas", details=True))
    assert "Backward Elimination: Step 0 All Variables Entered: R-Square = 0.9824 and C(p) = 5.0000" in text
    assert "Step 1 Variable x3 Removed" in text


def test_a_selection_may_end_with_no_term():
    fit = mc.ols("y ~ a", mixed().assign(y=np.cos(np.arange(60)))).fit()
    assert "a Removed: R-Square = 0.0000" in words(fit.select("p").summary(style="sas", details=True))


def test_subsets_have_sas_criteria(hald):
    listing = mc.ols("y ~ .", hald).fit().subsets().summary(style="sas")
    misfit = 13 * np.log(mc.ols("y ~ x1 + x2", hald).fit().ssr / 13)
    assert_allclose(listing.tables[-1].loc[2, ["AIC", "SBC"]].tolist(), [misfit + 6, misfit + 3 * np.log(13)])
    assert str(listing).count("-" * 60) == 3


def test_the_default_listing_fits_a_narrow_window(hald):
    fit = mc.ols("y ~ .", hald).fit()
    lines = str(fit.summary(style="sas")).splitlines()
    assert max(map(len, lines)) <= 92 and sum("Proportion of Variation" in line for line in lines) == 2
    narrow = str(fit.collin().summary(width=50))
    assert "of Variation\n" in narrow and "-Proportion\n" not in narrow


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit.summary(test="thigh = 0"), 'Add style="sas"'),
        (lambda fit: fit.summary(style="sas", test=[1, 0]), "test takes a hypothesis"),
        (lambda fit: fit.ridge(0.1).summary(style="sas", test="thigh = 0"), "no test"),
        (lambda fit: fit.select("bic").summary(details=True), 'Add style="sas"'),
        (lambda fit: fit.select("bic", "exhaustive").summary(style="sas", details=True), "takes no steps"),
    ],
)
def test_refusals(fat, call, message):
    with pytest.raises(mc.McdiagError, match=message):
        call(fat)
