"""Where the lines and the points of a figure lie, and what its limits take in."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from matplotlib.collections import PathCollection
from numpy.testing import assert_allclose
from scipy import stats

import mcdiag as mc
from tests.made_up import noise

pytestmark = pytest.mark.filterwarnings("ignore:Exact dependence")


def line(ax, label):
    (found,) = [each for each in ax.lines if each.get_label() == label]
    return found


@pytest.mark.parametrize("slope", [3, -0.01])
def test_the_planes_of_a_fan_share_the_fitted_line_from_end_to_end_of_the_data(slope):
    data = noise("ay", 20).assign(b=lambda d: 5 + slope * d.a, y=lambda d: 100 * (d.y + d.a))
    ax = mc.ols("y ~ a + b", data).fit().plot_plane("a", "b")
    hinge = np.transpose(line(ax, "the line that they share").get_data_3d())
    ends = data.loc[[data.a.idxmin(), data.a.idxmax()]]
    expected = ends[["a", "b"]].assign(y=smf.ols("y ~ a", data).fit().predict(ends))
    assert_allclose(hinge[hinge[:, 0].argsort()], expected)
    low, high = ax.get_zlim()
    assert low < data.y.min() and data.y.max() < high and 2 <= (high - low) / np.ptp(data.y.to_numpy()) <= 3.5


def test_a_planes_label_says_when_other_columns_are_held_at_their_means(hald):
    assert mc.ols("y ~ x1 + x2", hald).fit().plot_plane("x1", "x2").get_zlabel() == "y"
    assert "others at their means" in mc.ols("y ~ .", hald).fit().plot_plane("x1", "x2").get_zlabel()


@pytest.mark.parametrize("slope", [3, -0.01])
@pytest.mark.parametrize("pair", ["ab", "ba"])
def test_a_band_is_the_interval_of_the_combination_that_is_determined(slope, pair):
    data = noise("ay", 20).assign(b=lambda d: slope * d.a, y=lambda d: d.y + d.a)
    ax, alone = mc.ols("y ~ a + b", data).fit().plot_ellipse(*pair, alpha=0.2), smf.ols("y ~ a", data).fit()
    weights = [{"a": 1, "b": slope}[name] for name in pair]
    assert_allclose(line(ax, "estimates that fit equally well").get_xydata() @ weights, alone.params["a"])
    edges = ax.patches[0].get_xy() @ weights
    assert_allclose([edges.min(), edges.max()], alone.conf_int(0.2).loc["a"])


def test_a_long_trace_has_ellipses_that_shrink_evenly_from_the_first_to_the_last(hald):
    trace = mc.ridge("y ~ .", hald).trace([0, *np.geomspace(1e-4, 1, 200)])
    labels = [text.get_text() for text in trace.plot_ellipses("x2", "x4").get_legend().get_texts()]
    ks = [float(label.removeprefix("k = ")) for label in labels if label.startswith("k = ")]
    sizes = mc.ridge("y ~ .", hald).trace(ks).vif.sum(axis=1).to_numpy() ** 0.25
    assert (ks[0], ks[-1]) == (0, 1)
    assert_allclose(sizes, np.linspace(sizes[0], sizes[-1], 6), rtol=0.02)


def test_an_unscaled_scree_plot_is_in_units_of_the_mean_variance(hald):
    x = hald.drop(columns="y")
    expected = np.linalg.eigvalsh(x.cov())[::-1] / x.var().mean()
    ax = mc.pca(x, scale=False).plot()
    drawn = [[bar.get_height() for bar in ax.patches], *(each.get_ydata() for each in ax.lines)]
    assert any(len(values) == 4 and np.allclose(values, expected) for values in drawn)


def test_a_ridge_trace_starts_a_decade_or_two_below_the_smallest_eigenvalue(hald):
    ks = mc.ridge("y ~ .", hald).trace().params.index
    smallest = np.linalg.eigvalsh(hald.drop(columns="y").corr())[0]
    assert ks[0] == 0 and smallest / 100 < ks[1] <= smallest / 10 and ks[-1] == 1


def test_a_glms_curve_of_effective_slopes_passes_through_its_target(cars):
    fit = mc.glm("carb ~ wt + hp + disp", cars, "poisson").fit().ridge(df=1.5)
    ks, edf = max((each.get_xydata() for each in fit.plot_cv().lines), key=len).T
    assert fit.edf == pytest.approx(1.5) and edf[ks == fit.k] == pytest.approx(1.5)
    assert (np.diff(edf) < 0).all() and edf[0] > 2.99 and edf[-1] < 0.01


@pytest.mark.parametrize("k", [0.5, 50])
def test_the_plot_of_a_large_k_goes_well_past_it(hald, k):
    ax = mc.ridge("y ~ .", hald).fit(k).plot().axes[0]
    assert 5 * k <= max(each.get_xdata()[-1] for each in ax.lines) <= 10.1 * k


@pytest.mark.parametrize(("rows", "offset"), [(8, 3 / 8), (20, 1 / 2)])
@pytest.mark.parametrize("unit", [1e-20, 1])
def test_normal_quantiles_are_those_of_rs_ppoints_beside_a_line_that_spans_them(rows, offset, unit):
    ax = mc.ols("y ~ a", unit * noise("ay", rows)).fit().plot_residuals("normal")
    expected = stats.norm.ppf((np.arange(1, rows + 1) - offset) / (rows + 1 - 2 * offset))
    assert_allclose(np.sort(ax.collections[0].get_offsets()[:, 0]), expected)
    assert_allclose(ax.lines[0].get_xydata(), np.outer(expected[[0, -1]], [1, 1]))


def test_the_ring_on_a_curve_of_errors_is_at_its_lowest_point(hald):
    ax = mc.ridge("y ~ .", hald).fit(0.5).plot_cv()
    curve = max((each.get_xydata() for each in ax.lines), key=len)
    assert_allclose(line(ax, "lowest").get_xydata()[0], curve[curve[:, 1].argmin()])


PLOTS = {
    "subsets": lambda fit: fit.subsets(best=2).plot(),
    "comparison": lambda fit: mc.compare(fit, fit.ridge(0.1), cv=4).plot(),
    "pairs": lambda fit: fit.plot_pairs(["x2", "x4"]),
    "added variables": lambda fit: fit.plot_partial(["x2"]),
    "stability": lambda fit: fit.stability().plot(),
    "residuals": lambda fit: fit.plot_residuals(),
    "bootstrap": lambda fit: fit.bootstrap(40).plot(),
    "suggested rows": lambda fit: fit.suggest_rows(3).plot(),
    "importance": lambda fit: fit.importance().plot(),
    "biplot": lambda fit: fit.pca().biplot(),
}


@pytest.mark.parametrize("name", PLOTS)
def test_every_point_lies_within_its_axes(hald, name):
    drawn, count = PLOTS[name](mc.ols("y ~ x1 + x2 + x4", hald).fit()), 0
    for ax in drawn.figure.axes:
        sets = [each.get_offsets() for each in ax.collections if isinstance(each, PathCollection)]
        sets += [each.get_xydata() for each in ax.lines if each.get_marker() == "o"]
        limits = np.sort([ax.get_xlim(), ax.get_ylim()])
        for points in map(np.asarray, sets):
            assert not ((points < limits[:, 0]) | (points > limits[:, 1])).any()
            count += len(points)
    assert count


@pytest.mark.parametrize("unit", [1e-3, 1e3])
def test_an_ellipse_shows_the_origin_unless_either_estimate_is_far_from_it(unit):
    data = noise("aby", 50)
    for slope, is_near in ((0.3, True), (-30, False)):
        ax = mc.ols("y ~ a + b", data.assign(y=unit * (data.y + slope * data.a))).fit().plot_ellipse("a", "b")
        assert (ax.get_xlim()[0] < 0 < ax.get_xlim()[1]) == is_near
        assert any("far off" in text for text in ax.get_legend_handles_labels()[1]) != is_near


def test_the_components_that_are_drawn_in_a_plane_cast_the_longest_shadows_on_it(cars):
    pca = mc.pca(cars.select_dtypes("number"))
    shadows = (pca.loadings.loc[["wt", "hp"]] ** 2).sum() * pca.eigenvalues.to_numpy()
    labels = pca.plot_axes("wt", "hp").get_legend_handles_labels()[1]
    drawn = {label.partition(":")[0] for label in labels if label.startswith("PC")}
    assert drawn == {*shadows.nlargest(5).index, shadows.index[-1]}


def test_an_added_variable_plot_names_the_row_that_pulls_hardest_on_its_slope(cars):
    left = smf.ols("wt ~ hp", cars).fit().resid
    row = (left * smf.ols("mpg ~ wt + hp", cars).fit().resid).abs().idxmax()
    ax = mc.ols("mpg ~ wt + hp", cars).fit().plot_partial(["wt"]).axes[0]
    assert str(row) in [text.get_text().strip() for text in ax.texts]
