"""Under separation the finite coefficients keep the errors and tests of the other rows, and the rest have none."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import mcdiag as mc
from tests.made_up import noise, sentences
from tests.models.test_glm import made_up

pytestmark = pytest.mark.filterwarnings("ignore::mcdiag.McdiagWarning")

TESTS = ["se", "t", "p", "lower", "upper"]


@pytest.fixture
def data():
    """The flag takes two whole clusters, and part of a third."""
    data = made_up()
    flag = (data.unit < 2) | ((data.unit == 2) & (data.x3 > 0))
    zeroed = {name: data[name].mask(flag, 0) for name in ("hit", "count", "yes")}
    return data.assign(flag=1 * flag, n=1 + data.index % 3, period=data.index // 20, **zeroed).assign(no=data.no + 1)


@pytest.mark.parametrize(
    ("rows", "cov_type"),
    [
        ({}, None),
        ({}, "HC1"),
        ({}, "HC3"),
        ({"freq_weights": "n"}, "HC1"),
        ({"sampling_weights": "time"}, None),
        ({"cluster": "unit"}, None),
        ({"cluster": "unit"}, "CR1"),
        ({"cluster": "unit"}, "cluster-crv3"),
        ({"unit": "unit", "time": "period"}, "HAC"),
    ],
)
@pytest.mark.parametrize(
    ("response", "family"),
    [("hit", "binomial"), ("cbind(yes, no)", sm.families.Binomial(sm.families.links.Probit())), ("count", "poisson")],
)
def test_the_finite_coefficients_are_those_of_the_other_rows(data, rows, cov_type, response, family):
    errors = {"cov_type": cov_type, "cov_kwds": {"maxlags": 2} if cov_type == "HAC" else None}
    fit = mc.glm(f"{response} ~ x1 + flag + x2", data, family, **rows).fit(**errors)
    rest = mc.glm(f"{response} ~ x1 + x2", data[data.flag == 0], family, **rows).fit(**errors)
    assert_allclose(fit.to_frame().drop("flag"), rest.to_frame(), rtol=1e-4, atol=1e-9)
    assert fit.to_frame().loc["flag", [*TESTS, "vif"]].isna().all()
    assert fit.wald_test("x1 = 0, x2 = 0").pvalue == pytest.approx(rest.wald_test("x1 = 0, x2 = 0").pvalue, rel=1e-3)
    assert np.isnan(fit.t_test("x1 + flag = 0").pvalue)
    assert fit.wald_test_terms()["pvalue"].isna().tolist() == [False, True, False]
    assert (np.isnan(fit.get_prediction(data).se_mean) == (data.flag == 1)).all()
    with pytest.warns(mc.McdiagWarning, match="separation"):
        assert np.isnan(fit.wald_test("x1 = 0, flag = 0").pvalue)
    before = str(fit)
    fit.remove_data()
    assert str(fit) == before


@pytest.mark.parametrize("curve", ["x1", "I(x1 + 2000) + I((x1 + 2000)**2)"])
def test_a_separated_reference_level_leaves_the_other_levels_comparable(data, curve):
    data["g"] = data.g.mask(data.flag == 1, "Z")
    fit = mc.glm(f"hit ~ g + {curve}", data, "binomial").fit()
    rest = mc.glm(f"hit ~ g + {curve}", data[data.flag == 0], "binomial").fit()
    assert fit.bse.index[fit.bse.isna()].tolist() == ["Intercept", "g[T.a]", "g[T.b]", "g[T.c]"]
    assert fit.bse.iloc[-1] == pytest.approx(rest.bse.iloc[-1], rel=1e-4)
    assert fit.t_test("g[T.b] = g[T.a]").pvalue == pytest.approx(rest.pvalues["g[T.b]"], rel=1e-4)
    assert "coefficients of Intercept, g[T.a], g[T.b] and g[T.c] cannot be estimated" in sentences(fit)


@pytest.mark.parametrize("rows", [{}, {"cluster": "unit"}])
def test_complete_separation_leaves_no_test(data, rows):
    fit = mc.glm("sign ~ x1 + x3", data.assign(sign=data.x1 > 0), "binomial", **rows).fit()
    assert fit.to_frame()[TESTS].isna().all(axis=None) and "No coefficient can be estimated" in sentences(fit)


def test_one_remaining_cluster_leaves_no_test(data):
    data["flag"] = 1 * (data.unit != 5)
    fit = mc.glm("I(hit * (1 - flag)) ~ x1 + flag", data, "binomial", cluster="unit").fit()
    assert fit.bse.isna().all() and "too few of the other rows or clusters" in sentences(fit)


def test_a_row_that_is_only_far_out_still_informs(data):
    data["far"] = data.x3.mask(data.index == data.hit.idxmax(), -1e3)
    fit = mc.glm("hit ~ far + flag", data, "binomial").fit()
    assert f"the {(data.flag == 0).sum()} rows whose" in sentences(fit)
    assert fit.bse["far"] == pytest.approx(mc.glm("hit ~ far", data[data.flag == 0], "binomial").fit().bse["far"], 1e-4)


def test_a_wrapped_probit_keeps_its_observed_information(data):
    with pytest.warns(Warning):
        fit = mc.wrap(smf.probit("hit ~ x1 + flag", data).fit(disp=0))
    assert_allclose(fit.bse[:2], smf.probit("hit ~ x1", data[data.flag == 0]).fit(disp=0).bse, rtol=1e-4)
    assert np.isfinite(fit.get_influence().hat_matrix_diag).all()


def test_a_paper_stars_only_the_finite_coefficients(data):
    lines = str(mc.glm("hit ~ x1 + flag", data, "binomial").fit().summary(style="paper")).splitlines()
    rows = {line.split()[0]: line + lines[i + 1] for i, line in enumerate(lines) if line.startswith(("x1", "flag"))}
    assert "*" in rows["x1"] and "(" in rows["x1"] and not {"*", "("} & set(rows["flag"])


def test_the_cure_is_offered_only_where_it_works(data):
    assert "fit.firth()" in sentences(mc.glm("count ~ x1 + flag", data, "poisson").fit())
    fit = mc.glm("count ~ x1 + flag", data, sm.families.NegativeBinomial(alpha=1.0)).fit()
    assert fit.separation and "firth" not in sentences(fit)


@pytest.mark.parametrize("culprits", [["x0", "x1"], ["x7", "x22", "x29"]])
def test_the_few_terms_that_separate_are_found_among_many(culprits):
    table = noise([f"x{j}" for j in range(30)], 400)
    fit = mc.glm("y ~ .", table.assign(y=1 * (table[culprits].sum(axis=1) > 0)), "binomial").fit()
    assert [finding.terms for finding in fit.diagnose().findings if finding.kind == "separation"] == [culprits]


def test_a_long_list_of_terms_does_separate():
    table = noise([*(f"x{j}" for j in range(40)), "y"], 60).assign(y=np.arange(60) % 2)
    (terms,) = [each.terms for each in mc.glm("y ~ .", table, "binomial").fit().diagnose().findings[:1]]
    assert not mc.glm("y ~ .", table[[*terms, "y"]], "binomial").fit().converged


def test_components_that_separate_the_response_have_no_errors():
    table = pd.DataFrame({"a": np.arange(10.0), "b": np.arange(10.0) ** 2, "y": np.arange(10) > 4})
    with pytest.warns(mc.McdiagWarning, match="separate the response"):
        fit = mc.glm("y ~ a + b", table, "binomial").pcr(1)
    assert fit.bse.isna().all() and "only where the fitting stopped" in " ".join(str(fit).split())


@pytest.mark.parametrize(
    ("terms", "name"),
    [("wt + I(gear == 5)", "get_margeff"), ("wt + gear", "get_influence"), ("wt + gear", "get_hat_matrix_diag")],
)
def test_statsmodels_measures_that_separation_ruins_are_refused_and_firths_fit_has_them(terms, name):
    with pytest.warns(mc.McdiagWarning, match="separation"):
        fit = mc.glm(f"am ~ {terms}", mc.datasets.load("mtcars"), "binomial").fit()
    with pytest.raises(mc.DataError, match=rf"{name} has no meaning under separation\. fit\.firth\(\)"):
        getattr(fit, name)()
    assert getattr(fit.firth(), name)() is not None
