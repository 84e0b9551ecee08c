import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mcdiag as mc

EVERY = "stb clb ss1 ss2 pcorr1 pcorr2 scorr1 scorr2 covb corrb xpx i"


@pytest.fixture
def fit(hald):
    return mc.ols("y ~ .", hald).fit()


def listed(fit, options, **more):
    return fit.summary(style="sas", options=options, **more)


def test_type_two_sums_of_squares_are_those_in_the_manual_of_proc_reg():
    formula = "oxygen ~ age + weight + runtime + restpulse + runpulse + maxpulse"
    text = str(listed(mc.ols(formula, mc.datasets.load("fitness")).fit(), "ss2"))
    for printed in ["369.72831", "27.74577", "9.91059", "250.82210", "0.57051", "51.05806", "26.49142"]:
        assert printed in text


@pytest.mark.parametrize("weights", [None, "qsec"])
@pytest.mark.parametrize(("before", "after"), [("1", ""), ("0", ""), ("1", "| cyl"), ("0 + C(cyl)", "")])
def test_extra_sums_of_squares_are_falls_in_ssr(cars, before, after, weights):
    def ssr(terms):
        if before == "0" and not terms:
            return (cars.mpg**2 * (cars[weights] if weights else 1)).sum()
        return mc.ols(f"mpg ~ {' + '.join([before, *terms])} {after}", cars, weights=weights).fit().ssr

    terms = ["wt", "hp", "disp"]
    fit = mc.ols(f"mpg ~ {before} + wt + hp + disp {after}", cars, weights=weights).fit()
    total = ssr([]) if after else fit.ssr / (1 - fit.rsquared)
    for j, term in enumerate(terms):
        for typ, others in (("1", terms[:j]), ("2", terms[:j] + terms[j + 1 :])):
            fall = ssr(others) - ssr([*others, term])
            found = fit.extra_ss().loc[term, [f"ss{typ}", f"pcorr{typ}", f"scorr{typ}"]]
            assert_allclose(found, [fall, fall / ssr(others), fall / total])
    assert fit.extra_ss().drop(terms).filter(like="corr").isna().all(axis=None)


def test_an_aliased_column_is_left_out(hald):
    with pytest.warns(mc.McdiagWarning):
        fit = mc.ols("y ~ x1 + x2 + I(x1 + x2) + x3", hald).fit()
    without = mc.ols("y ~ x1 + x2 + x3", hald).fit().extra_ss()
    pd.testing.assert_frame_equal(fit.extra_ss(), without.reindex(fit.params.index))
    assert "nan" not in str(listed(fit, EVERY))


def test_the_matrices_and_limits_follow_their_definitions(cars):
    fit = mc.ols("mpg ~ wt + hp", cars, weights="qsec").fit(cov_type="HC3")
    _, xpx, inverse, _, _, estimates, covb, corrb, *_ = listed(fit, EVERY, alpha=0.1).tables
    columns = np.column_stack([np.ones(32), cars[["wt", "hp", "mpg"]]])
    product = columns.T @ (columns * cars[["qsec"]].to_numpy())
    assert_allclose(xpx, product)
    assert_allclose(inverse.iloc[:3, :3], np.linalg.inv(product[:3, :3]))
    assert_allclose(inverse["mpg"], [*fit.params, fit.ssr])
    assert_allclose(covb, fit.cov_params())
    assert_allclose(corrb, fit.cov_params() / np.outer(fit.bse, fit.bse))
    assert_allclose(corrb, fit.corr_params())
    assert_allclose(estimates[["Lower", "Upper"]], fit.conf_int(0.1))
    assert_allclose(estimates["Standardized Estimate"], [0, *fit.std_params])


@pytest.mark.parametrize("width", range(60, 133, 6))
def test_the_limits_stay_under_their_heading(fit, width):
    text = str(listed(fit, EVERY, alpha=0.1, width=width))
    assert "90% Confidence Limits" in text
    assert max(map(len, text.splitlines())) <= width


def test_options_come_in_any_case_and_order(fit):
    assert str(listed(fit, "/ SS1, Stb vif;")) == str(listed(fit, ["vif", "stb", "ss1"])) != str(listed(fit, None))
    assert str(listed(fit, "vif tol collin collinoint")) == str(listed(fit, None))


def test_the_rows_are_not_needed(fit, hald):
    expected = fit.extra_ss()
    pd.testing.assert_frame_equal(mc.ols("y ~ .", [hald[:6], hald[6:]]).fit().extra_ss(), expected)
    bare = mc.ols("y ~ .", mc.from_correlation(hald.corr(), 13)).fit()
    pd.testing.assert_frame_equal(bare.extra_ss().filter(like="corr"), expected.filter(like="corr"))
    assert bare.extra_ss().loc["Intercept"].isna().all()
    for option in ("xpx", "i", "collin"):
        with pytest.raises(mc.DataError, match="means"):
            listed(bare, option)
    text = str(listed(fit, EVERY))
    fit.remove_data()
    assert str(listed(fit, EVERY)) == text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"options": "stb"}, 'Add style="sas"'),
        ({"style": "sas", "options": "stb spec"}, "not 'spec'"),
        ({"style": "sas", "alpha": 0.1}, 'Add options="clb"'),
        ({"style": "sas", "options": "clb alpha=0.1"}, "argument of its own"),
    ],
)
def test_what_cannot_be_used_is_refused(fit, arguments, message):
    with pytest.raises(mc.McdiagError, match=message):
        fit.summary(**arguments)
