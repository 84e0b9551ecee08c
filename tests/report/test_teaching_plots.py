"""Added variables, principal axes, and ellipses along a trace."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import mcdiag as mc
from tests.made_up import noise
from tests.report.test_plotted_values import line


@pytest.fixture
def table():
    data = noise("abcy", 90)
    return data.assign(b=data.a + data.b / 3, w=np.exp(data.c), g=np.arange(90) % 6, z=(data.y + data.a > 0) * 1)


def dots(ax):
    return np.asarray(ax.collections[0].get_offsets())


@pytest.mark.parametrize(
    ("ours", "others", "weights"),
    [
        ("a + b + c", "b + c", None),
        ("a + b + c", "b + c", "w"),
        ("0 + a + b", "0 + b", None),
        ("a + b | g", "b + C(g)", None),
    ],
)
def test_added_variables_are_the_residuals_of_two_regressions(table, ours, others, weights):
    fit = mc.ols(f"y ~ {ours}", table, weights=weights).fit()
    w = np.ones(90) if weights is None else table[weights] / table[weights].mean()
    expected = np.column_stack([smf.wls(f"{name} ~ {others}", table, weights=w).fit().wresid for name in "ay"])
    ax = fit.plot_partial().axes[0]
    assert_allclose(dots(ax), expected, atol=1e-10)
    assert_allclose(np.polyfit(*ax.lines[1].get_xydata().T, 1), [fit.params["a"], 0], atol=1e-10)


@pytest.mark.parametrize("finish", [lambda fit: fit, lambda fit: fit.firth()])
def test_the_added_variables_of_a_glm_have_its_slopes(table, finish):
    fit = finish(mc.glm("z ~ a + b + c", table, "binomial").fit())
    for ax, slope in zip(fit.plot_partial().axes, fit.params[1:], strict=True):
        x, y = dots(ax).T
        assert_allclose(x @ y / (x @ x), slope, rtol=1e-6)


def test_added_variables_leave_out_an_exact_dependence(table):
    with pytest.warns(mc.McdiagWarning):
        fit = mc.ols("y ~ a + I(2 * a) + c", table).fit()
    figure = fit.plot_partial()
    assert [ax.get_xlabel() for ax in figure.axes] == ["c | others"] and "exact" in figure.get_supxlabel()
    with pytest.raises(mc.DataError, match="Nothing is left of a"):
        fit.plot_partial("a")


def test_an_axes_holds_one_added_variable(table):
    fit, ax = mc.ols("y ~ a + b", table).fit(), plt.subplot()
    assert fit.plot_partial("b", ax) is ax and ax.get_xlabel() == "b | others"
    with pytest.raises(mc.McdiagError, match="one column"):
        fit.plot_partial(ax=ax)


@pytest.mark.parametrize("scale", [True, False])
def test_the_components_of_two_predictors_are_the_axes_of_their_ellipse(table, scale):
    x = table[["a", "b"]] * [1, 3]
    ax, centred = mc.pca(x, scale=scale).plot_axes("a", "b"), (x - x.mean()) / (x.std() if scale else 1)
    assert_allclose(dots(ax), centred)
    outline, long, short = (each.get_xydata() for each in ax.lines)
    assert_allclose([np.hypot(*short[0]), np.hypot(*long[0])], 2 * np.linalg.eigvalsh(centred.cov()) ** 0.5)
    for points in (outline, long, short):
        assert_allclose((points @ np.linalg.inv(centred.cov()) * points).sum(axis=1), 4)


def test_the_shadows_of_all_components_add_up_to_the_correlation(hald):
    for source in (hald, mc.from_correlation(hald.corr(), 13)):
        halves = np.array(
            [each.get_xydata()[1] / 2 for each in mc.pca("y ~ .", source).plot_axes("x2", "x4").lines[1:]]
        )
        assert_allclose(halves.T @ halves, hald[["x2", "x4"]].corr())


@pytest.mark.parametrize(
    "make",
    [
        lambda table: mc.ols("y ~ a + b + c", table).fit(),
        lambda table: mc.ols("y ~ a + b + c", table, cluster="g").fit(),
        lambda table: mc.glm("z ~ a + b + c", table, "binomial").fit(),
    ],
)
def test_each_ellipse_of_a_trace_is_that_fits_covariance(table, make):
    fit = make(table)
    ax = fit.ridge(0.1).trace([0.3, 0.02]).plot_ellipses("a", "b")
    for k in (0.02, 0.3):
        ridge = fit.ridge(k)
        points = line(ax, f"k = {k}").get_xydata() - ridge.params[["a", "b"]].to_numpy()
        inverse = np.linalg.inv(ridge.cov_params().loc[["a", "b"], ["a", "b"]])
        assert_allclose((points @ inverse * points).sum(axis=1), 1, rtol=1e-5)


def test_a_trace_with_no_errors_has_no_ellipses(hald):
    with pytest.raises(mc.McdiagError, match="bootstrap"):
        mc.lasso("y ~ .", hald).trace().plot_ellipses("x1", "x2")
