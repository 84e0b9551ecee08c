"""The diagnosis finds what was planted, nothing where nothing is, and gives advice that runs."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mcdiag as mc
from tests.made_up import mixed, noise, planted, term_sets

pytestmark = pytest.mark.filterwarnings("ignore::mcdiag.McdiagWarning")


def test_planted_dependencies_are_recovered():
    recovered = [term_sets(table) == groups for table, groups in map(planted, range(200))]
    assert np.mean(recovered) >= 0.95


@pytest.mark.parametrize(("rows", "width"), [(12, 6), (15, 10), (30, 20), (100, 10), (100, 80), (1000, 30)])
def test_independent_predictors_have_no_dependency(rows, width):
    for seed in range(10):
        assert not term_sets(noise(range(width), rows, seed) + 100 * np.arange(width))


@pytest.mark.parametrize("size", [0, 0.001, 0.05])
@pytest.mark.parametrize("seed", range(5))
def test_overlapping_dependencies_come_apart(size, seed):
    x = noise("abcdefgz", 500, seed)
    x["c"] = x.a + x.b + size * x.c
    x["e"] = x.c - x.d + size * x.e
    x["g"] = x.a + 2 * x.f + size * x.g
    assert term_sets(x.sample(frac=1, axis=1, random_state=seed)) == {frozenset(s) for s in ("abc", "cde", "afg")}


def test_shortening_does_not_trade_one_dependency_for_another():
    """Correlations in the UScrime data of the R package MASS, where two unemployment rates go together."""
    names = ["U1", "U2", "GDP", "Ineq", "So", "Ed", "LF", "M.F"]
    lower = [
        [1.0],
        [0.75, 1.0],
        [0.04, 0.09, 1.0],
        [-0.06, 0.02, -0.88, 1.0],
        [-0.17, 0.07, -0.64, 0.74, 1.0],
        [0.02, -0.22, 0.74, -0.77, -0.7, 1.0],
        [-0.23, -0.42, 0.29, -0.27, -0.51, 0.56, 1.0],
        [0.35, -0.02, 0.18, -0.17, -0.31, 0.44, 0.51, 1.0],
    ]
    assert any({"U1", "U2"} <= terms for terms in term_sets(mc.from_correlation(pd.DataFrame(lower, names, names), 47)))


def test_an_equation_holds_as_printed(cars):
    for dependency in mc.diagnose("mpg ~ .", cars).dependencies:
        values = cars[dependency.coefficients.index] @ dependency.coefficients
        assert_allclose([values.mean(), values.std()], [dependency.constant, dependency.sd])
        left, right = dependency.equation.partition(" +/-")[0].split(" = ")
        printed = cars.eval(pd.Series([f"{left} - ({right})"]).str.replace(r"(?<=\d) (?=[a-z])", "*", regex=True)[0])
        assert abs(printed.mean()) < 0.2 * dependency.sd and printed.std() == pytest.approx(dependency.sd)


def test_the_joint_test_uses_the_fits_covariance(hald):
    fit = mc.ols("y ~ .", hald).fit("HC1", use_t=True)
    (total,) = fit.diagnose().dependencies
    assert_allclose(total.f_test[:2], [fit.fvalue, fit.f_pvalue])


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("y ~ b + I(b^2)", "uncentred power or product"),
        ("y ~ poly(b, 2, raw=TRUE) * far", "uncentred power or product"),
        ("y ~ a + p + q + r", "dummy trap"),
        ("y ~ a + c + I(a + c)", "total of parts"),
        ("y ~ a + I(32 + 1.8 * a)", "one quantity twice"),
        ("y ~ a + I(1 + c / 1e8)", "near-constant column"),
        ("y ~ a + I(0 * c + 3)", "constant column"),
        ("y ~ a + b", None),
    ],
)
def test_causes(formula, cause):
    data = mixed().pipe(lambda d: d.join(pd.get_dummies(d.g, dtype=float)).assign(far=d.w + 50))
    assert mc.diagnose(formula, data).dependencies[0].cause == cause


def test_clean_data_with_strong_effects_show_no_sign():
    x = noise("abcdy", 2000) + np.array([170, 40, 3100, 0, 0])
    fit = mc.ols("y ~ .", x.assign(y=x.y + 5 * x.a - 9 * x.b)).fit()
    assert fit.diagnose().findings == [] and fit.diagnose().dependencies == []
    assert (
        "with the intercept only" in str(fit)
        and "with the intercept only" in str(fit.collin())
        and "near dependency" not in str(fit.collin())
    )


def test_expected_signs(hald):
    signs = [
        f.terms for f in mc.diagnose("y ~ .", hald, expected_signs={"x3": "+", "x4": 1}).findings if f.kind == "sign"
    ]
    assert signs == [["x4"]]
    with pytest.raises(mc.McdiagError, match="x9"):
        mc.diagnose("y ~ .", hald, expected_signs={"x9": "+"})


@pytest.mark.parametrize("formula", ["y ~ a + b + c", "y ~ g + a + b + g:c", "y ~ 0 + a + b", "y ~ 0 + g + a + b"])
@pytest.mark.parametrize("weights", [None, "w"])
def test_stability_equals_refitting(formula, weights):
    data = mixed(24)
    fit = mc.ols(formula, data, weights=weights).fit()
    stability, slopes = fit.stability(), fit.std_params.index
    for row in data.index:
        refit = mc.ols(formula, data.drop(row), weights=weights).fit()
        expected = [
            ((refit.params - fit.params) / fit.bse)[slopes].abs().max(),
            (refit.params * fit.params < 0)[slopes].sum(),
            refit.vif().to_frame()["adjusted_vif"].max(),
        ]
        assert_allclose(stability.rows.loc[row], expected, rtol=1e-7)
    for term in ("a", "b"):
        assert_allclose(stability.terms.loc[term].dropna(), fit.update(f". ~ . - {term}").params)


def test_one_row_that_creates_or_hides_collinearity():
    x = noise("aby", 30)
    created, hidden = x.copy(), x.assign(b=x.a + 0.05 * x.b)
    created.loc[7, ["a", "b"]], hidden.loc[7, "b"] = 40, 9
    assert "Row 7 creates" in str(mc.ols("y ~ .", created).fit().stability())
    assert "Row 7 hides" in str(mc.ols("y ~ .", hidden).fit().stability())


def test_extrapolation():
    data = mixed()
    fit = mc.ols("y ~ a + b + log(c) + g", data).fit()
    table = fit.extrapolation(data)
    assert_allclose(table["leverage"], fit.get_influence().hat_matrix_diag)
    assert table["inside"].all() and table["within_ranges"].all()
    new = pd.DataFrame({"a": [data.a.max(), 9, np.nan], "b": [data.b.min(), 14, 5], "c": 1, "g": "p"})
    assert fit.extrapolation(new).iloc[:, 1:].to_numpy().tolist() == [[False, True], [False, False], [False, False]]


def test_extrapolation_gives_a_new_row_the_mean_weight():
    data, new = mixed(), mixed(5, seed=1)
    x, rows = (table[["a", "b"]].assign(one=1).to_numpy() for table in (data, new))
    leverage = data.w.mean() * np.diag(rows @ np.linalg.solve(x.T * data.w.to_numpy() @ x, rows.T))
    assert_allclose(mc.ols("y ~ a + b", data, weights="w").fit().extrapolation(new)["leverage"], leverage)


@pytest.mark.parametrize("formula", ["y ~ g + a + b", "y ~ 0 + a + b + c", "y ~ 0 + g + a + b"])
def test_vif_is_the_auxiliary_regression(formula):
    table = mc.vif(formula, mixed(), by="column", weights="w")
    for column, vif in table.to_frame()["vif"].items():
        assert_allclose(1 / (1 - table.auxiliary(column).rsquared), vif)
    assert list(table.auxiliary("a").update(". ~ b").std_params.index) == ["b"]


def test_a_rare_reference_level_is_not_a_dependency():
    data = mixed(300).assign(g=["a", *"bc" * 149, "b"])
    assert term_sets("y ~ g + c + w", data) == set() and mc.diagnose("y ~ g + c + w", data).verdict == "none"


def test_a_constant_column_is_named_and_spares_the_rest(hald):
    table = mc.vif(hald.drop(columns="y").assign(const=2.0))
    assert_allclose(table.to_frame()["vif"], [*mc.vif("y ~ .", hald).to_frame()["vif"], np.inf])
    assert "Constant in the rows used: const" in str(table)


def test_collin_of_a_singular_design():
    data = mixed().assign(s=lambda d: d.a + d.b)
    table = mc.collin("y ~ a + b + s + c", data, center=True)
    assert table.condition_number == np.inf and table.determinant == 0
    assert_allclose(table.proportions.loc[4], [1, 1, 1, 0])


def test_collin_is_the_eigenanalysis_of_the_correlations(hald):
    table, r = mc.collin("y ~ .", hald, center=True), hald.drop(columns="y").corr().to_numpy()
    assert_allclose(r @ table.eigenvectors, table.eigenvectors * table.eigenvalues)
    assert_allclose(table.eigenvalue_ratios, table.condition_indices**2)
    assert_allclose(table.determinant, np.linalg.det(r))


def test_pca_equals_scikit_learn(cars):
    from sklearn.decomposition import PCA

    x = cars.drop(columns="mpg")
    ours, theirs = mc.pca(x), PCA().fit((x - x.mean()) / x.std())
    assert_allclose(ours.eigenvalues, theirs.explained_variance_)
    assert_allclose(ours.loadings, theirs.components_.T, atol=1e-10)
    assert_allclose(ours.scores, theirs.transform((x - x.mean()) / x.std()), atol=1e-10)
    assert_allclose(ours.transform(x.tail()), ours.scores.tail())
