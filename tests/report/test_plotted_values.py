"""The numbers that each plot draws, read back from matplotlib, against NumPy and statsmodels."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from mpl_toolkits.mplot3d import Axes3D, art3d
from numpy.testing import assert_allclose

import mcdiag as mc
from tests.made_up import mixed, noise
from tests.models.test_values import held_out, shrunken

NAMES, FORMULA = ["x1", "x2", "x3", "x4"], "y ~ x1 + x2 + x3 + x4"


@pytest.fixture
def fit(hald):
    return mc.ols(FORMULA, hald).fit()


def vifs(x):
    return np.diag(np.linalg.inv(np.corrcoef(np.transpose(x))))


def components(x, loadings):
    """The eigenvalues and eigenvectors of the correlation matrix, with the signs of ``loadings``."""
    values, vectors = np.linalg.eigh(x.corr())
    vectors = vectors[:, ::-1][:, : loadings.shape[1]]
    return values[::-1], vectors * np.sign((vectors * np.asarray(loadings)).sum(axis=0))


def line(ax, label):
    (found,) = (each for each in ax.lines if each.get_label().strip() == label)
    return found


def ticks(axis):
    return [text.get_text() for text in axis.get_ticklabels()]


def cells(ax):
    return np.ma.filled(ax.images[0].get_array(), np.nan)


def mark(ax):
    (found,) = (each for each in ax.lines if each.get_linestyle() == ":" and len(each.get_xdata()) == 2)
    return found.get_xdata()[0]


def spans(collection):
    return np.array(collection.get_segments())[:, :, 0]


@pytest.mark.parametrize("cov_type", ["nonrobust", "HC0"])
def test_ols_draws_standardised_intervals_and_no_other_band(hald, cov_type):
    fit = mc.ols(FORMULA, hald).fit(cov_type=cov_type)
    ax = fit.plot()
    theirs, scale = smf.ols(FORMULA, hald).fit(cov_type=cov_type), (hald[NAMES].std() / hald.y.std()).to_numpy()
    slopes, ends = theirs.params[NAMES].to_numpy() * scale, fit.safer_int().loc[NAMES].to_numpy() * scale[:, None]
    points, _, (bars,) = ax.containers[0]
    assert list(ax.collections) == [bars]
    assert ticks(ax.yaxis) == NAMES
    assert_allclose(points.get_xydata(), np.column_stack([slopes, range(4)]))
    assert_allclose(spans(bars), ends)


def test_a_reduced_fit_draws_the_full_models_intervals_too(fit, hald):
    scale = (hald[["x1", "x2"]].std() / hald.y.std()).to_numpy()[:, None]
    for reduced in (fit.select("bic").results, fit.update(". ~ x1 + x2")):
        own, full = reduced.plot().containers
        assert "this fit" in own.get_label() and "full model" in full.get_label()
        assert_allclose(spans(own[2][0]), reduced.safer_int().loc[["x1", "x2"]] * scale)
        assert_allclose(spans(full[2][0]), fit.safer_int().loc[["x1", "x2"]] * scale)
        assert_allclose(full[0].get_xdata().astype(float), fit.std_params[["x1", "x2"]])


@pytest.mark.parametrize(("names", "weights"), [("ba", None), ("bac", None), ("bac", "w")])
def test_the_planes_are_the_fit_and_the_refits_that_move_most(monkeypatch, names, weights):
    drawn, polygons, scatter = {}, art3d.Poly3DCollection.__init__, Axes3D.scatter

    # matplotlib has no public way to read these two back in three dimensions
    def note_polygons(self, corners, *arguments, **style):
        drawn[style.get("label")] = corners
        polygons(self, corners, *arguments, **style)

    def note_scatter(self, *coordinates, **style):
        drawn[style.get("label")] = np.column_stack(coordinates)
        return scatter(self, *coordinates, **style)

    monkeypatch.setattr(art3d.Poly3DCollection, "__init__", note_polygons)
    monkeypatch.setattr(Axes3D, "scatter", note_scatter)
    data = mixed(30)
    ax = mc.ols("y ~ " + " + ".join(sorted(names)), data, weights=weights).fit().plot_plane("b", "a")
    x, y = np.column_stack([np.ones(30), data[list(names)]]), data.y.to_numpy()
    w = data.w.to_numpy() if weights else np.ones(30)
    means = w @ x / w.sum()
    corners = np.tile(means, (4, 1))
    corners[:, 1], corners[:, 2] = np.sort(data.b)[[0, -1, -1, 0]], np.sort(data.a)[[0, 0, -1, -1]]

    def solved(w):
        return np.linalg.solve(x.T * w @ x, x.T * w @ y)

    heights = corners @ solved(w)
    assert_allclose(drawn["fitted plane"], [np.column_stack([corners[:, 1:3], heights])])
    assert_allclose(drawn["data"], np.column_stack([x[:, 1:3], y - (x - means)[:, 3:] @ solved(w)[3:]]))
    refits = [corners @ solved(w * (np.arange(30) != i)) for i in range(30)]
    refits.sort(key=lambda refit: -np.abs(refit - heights).max())
    outlines = [np.transpose(each.get_data_3d()) for each in ax.lines if len(each.get_data_3d()[0]) == 5]
    assert_allclose(outlines, [np.column_stack([corners[:, 1:3], refit])[[0, 1, 2, 3, 0]] for refit in refits[:25]])


@pytest.mark.parametrize(("method", "name", "chosen"), [("ridge", "k", 0.05), ("pcr", "count", 3)])
def test_a_trace_draws_the_slopes_and_vifs_of_each_fit_under_their_names(hald, fit, method, name, chosen):
    for ax, table in zip(getattr(fit, method)(chosen).plot().axes, ("std_params", "vif"), strict=True):
        lines = [each for each in ax.lines if len(each.get_xdata()) > 2]
        along = [int(value) if name == "count" else value for value in lines[0].get_xdata()]
        expected = np.array([shrunken(hald, **{name: value})[table] for value in along])
        colours = {text.get_text(): text.get_color() for text in ax.texts}
        assert len(lines) == 4 and mark(ax) == chosen
        for column, values in zip(NAMES, expected.T, strict=True):
            (drawn,) = (each for each in lines if each.get_color() == colours[column])
            assert_allclose(np.nan_to_num(drawn.get_ydata()), values, atol=1e-9)


def test_the_cv_curve_has_the_held_out_error_and_one_standard_error(hald):
    table, labels = hald[:12], np.arange(12) % 4
    ax = mc.pcr(FORMULA, table).fit(cv=labels).plot_cv()
    curve = [held_out(table, labels, lambda d, m=m: shrunken(d, count=m)["params"]) for m in range(5)]
    rmse, se = np.transpose(curve)
    assert_allclose(ax.lines[0].get_xydata(), np.column_stack([range(5), rmse]))
    x, y = ax.collections[0].get_paths()[0].vertices.T
    assert_allclose([(y[x == m].min(), y[x == m].max()) for m in range(5)], np.column_stack([rmse - se, rmse + se]))
    assert mark(ax) == rmse.argmin()


def test_bias_and_variance_are_drawn_with_the_least_mse_marked(hald):
    ks, ols, r = [0, 0.01, 0.1, 1], shrunken(hald), hald[NAMES].corr().to_numpy()
    ax, truth = mc.ridge(FORMULA, hald).trace(ks).bias_variance().plot(), ols["std_params"]
    variance = np.array([shrunken(hald, k)["vif"].sum() for k in ks]) * ols["rmse"] ** 2 / (12 * hald.y.var())
    bias = np.array([np.sum((np.linalg.solve(r + k * np.eye(4), r @ truth) - truth) ** 2) for k in ks])
    for label, values in {"variance": variance, "squared bias": bias, "MSE": variance + bias}.items():
        assert_allclose(line(ax, label).get_xydata(), np.column_stack([ks, values]), atol=1e-12)
    assert mark(ax) == ks[np.argmin(variance + bias)]


def test_vif_bars_end_at_the_vifs_largest_first(hald):
    ax, expected = mc.vif(FORMULA, hald, threshold=50).plot(), vifs(hald[NAMES])
    order = np.argsort(-expected)
    assert ticks(ax.yaxis) == [NAMES[j] for j in order]
    assert_allclose([bar.get_x() + bar.get_width() for bar in ax.patches], expected[order])
    assert_allclose([float(text.get_text()) for text in ax.texts], expected[order], rtol=5e-3)
    assert [each.get_xdata()[0] for each in ax.lines] == [5, 50]


def test_the_heat_map_holds_the_correlations(hald, fit):
    ax, order = fit.diagnose().plot(), ["x2", "x4", "x1", "x3"]
    expected = hald[order].corr().to_numpy()
    assert ticks(ax.xaxis) == ticks(ax.yaxis) == order and ax.images[0].get_clim() == (-1, 1)
    assert_allclose(cells(ax), expected)
    assert [text.get_text() for text in ax.texts] == [f"{value:.2f}" for value in expected.ravel()]


def test_variance_proportions_are_drawn_worst_component_first(hald):
    ax, x = mc.collin(FORMULA, hald).plot(), np.column_stack([np.ones(13), hald[NAMES]])
    _, singular, vectors = np.linalg.svd(x / np.linalg.norm(x, axis=0))
    parts, indices = (vectors / singular[:, None])[::-1] ** 2, singular[0] / singular[::-1]
    assert_allclose(cells(ax), parts / parts.sum(axis=0))
    assert_allclose([float(text) for text in ticks(ax.yaxis)], indices, rtol=5e-3)
    assert ax.lines[0].get_ydata()[0] == (indices > 30).sum() - 0.5


def test_the_scree_plot_has_the_eigenvalues_and_their_cumulative_share(hald):
    ax, values = mc.pca(FORMULA, hald).plot(), np.linalg.eigvalsh(hald[NAMES].corr())[::-1]
    assert_allclose(ax.lines[0].get_xydata(), np.column_stack([range(1, 5), values]))
    assert [text.get_text() for text in ax.texts] == ["56%", "95%", "99.96%", "100%"]
    assert_allclose(np.cumsum(values) / 4, [0.56, 0.95, 0.9996, 1], rtol=4e-3)


def test_loadings_are_drawn_as_cells_or_for_many_predictors_as_curves(hald):
    pca = mc.pca(FORMULA, hald)
    assert_allclose(cells(pca.plot_loadings(n_components=3)), components(hald[NAMES], pca.loadings)[1][:, :3])
    wide = noise([*(f"x{j}" for j in range(70)), "y"], 100)
    pca = mc.pca("y ~ .", wide)
    curves = np.column_stack([each.get_ydata() for each in pca.plot_loadings().lines])
    assert_allclose(curves, components(wide.drop(columns="y"), pca.loadings)[1][:, [0, 1, 2, -1]], atol=1e-9)
    assert cells(mc.pca(wide.iloc[:, :30]).plot_loadings()).shape == (30, 30)


def test_sparse_loadings_are_drawn_with_their_zeros_blank(fit):
    sparse = fit.sparse_pcr(2, nonzero=2)
    loadings = sparse.pca.loadings.to_numpy()
    for ax in (sparse.plot(), sparse.pca.plot()):
        assert np.isnan(cells(ax)).sum() == 4
        assert_allclose(np.nan_to_num(cells(ax)), loadings)


@pytest.mark.parametrize(("asked", "columns"), [(None, [0, 1]), ((4, 3), [3, 2])])
def test_a_biplot_has_scores_of_variance_1_and_arrows_that_are_correlations(hald, asked, columns):
    pca, x = mc.pca(FORMULA, hald), hald[NAMES]
    ax, (values, vectors) = pca.biplot(components=asked), components(x, pca.loadings)
    points = (((x - x.mean()) / x.std()).to_numpy() @ vectors / np.sqrt(values))[:, columns]
    assert_allclose(np.asarray(ax.collections[0].get_offsets()), points)
    arrows = np.corrcoef(x.T, points.T)[:4, 4:]
    tips = arrows * np.abs(points).max() / np.abs(arrows).max()
    assert ("too little for the angles" in ax.get_title()) == (asked is not None)
    assert_allclose(sorted(tuple(text.xy) for text in ax.texts if not text.get_text()), sorted(map(tuple, tips)))
    named = {text.get_text(): text.xy for text in ax.texts if text.get_text() in NAMES}
    assert sorted(named) == NAMES
    assert_allclose(list(named.values()), tips[[NAMES.index(name) for name in named]])


@pytest.mark.parametrize(
    "make",
    [
        mc.pca,
        lambda *given: mc.pca(*given, scale=False),
        lambda *given: mc.sparse_pca(*given, n_components=2, nonzero=1),
    ],
)
def test_the_angle_on_the_page_is_that_of_the_correlation(hald, make):
    ax = make("y ~ x2 + x4", hald).biplot()
    ax.figure.canvas.draw()
    tips = [text.xy for text in ax.texts if not text.get_text()]
    a, b = ax.transData.transform(tips) - ax.transData.transform((0, 0))
    assert a @ b / np.hypot(*a) / np.hypot(*b) == pytest.approx(hald.x2.corr(hald.x4))
    assert "100% of the predictors' variance" in ax.get_title()


def test_stability_draws_each_refit_against_its_largest_vif(hald, fit):
    ax, full, expected = fit.stability().plot(), shrunken(hald), []
    for i in hald.index:
        refit = shrunken(hald.drop(i))
        expected.append([refit["vif"].max(), np.abs((refit["params"] - full["params"]) / full["bse"])[1:].max()])
    assert_allclose(np.asarray(ax.collections[0].get_offsets()), expected)
    assert_allclose(line(ax, "VIF with all rows").get_xdata(), full["vif"].max())


def test_a_selection_lists_the_root_mse_after_each_step(hald, fit):
    ax = fit.select("p").plot()
    assert ticks(ax.yaxis) == ["start", "drop x3", "drop x4"]
    expected = [shrunken(hald.drop(columns=dropped))["rmse"] for dropped in ([], ["x3"], ["x3", "x4"])]
    assert_allclose([float(text) for text in ticks(ax.child_axes[0].yaxis)], expected, rtol=5e-4)


def test_suggested_rows_draw_the_vifs_before_and_after(hald, fit):
    found = fit.suggest_rows(2)
    ax = found.plot()
    assert ticks(ax.yaxis) == NAMES
    assert_allclose(line(ax, "before").get_xdata(), vifs(hald[NAMES]))
    assert_allclose(line(ax, "after").get_xdata(), vifs(np.vstack([hald[NAMES], found.rows[NAMES]])))


def test_a_comparison_draws_each_models_slopes_and_held_out_error(hald, fit):
    models, fits = {"ols": {}, "ridge": {"k": 0.05}, "pcr": {"count": 2}}, (fit, fit.ridge(0.05), fit.pcr(2))
    left, right = mc.compare(*fits, names=list(models), cv="loo").plot().axes
    alone = mc.compare(*fits, names=list(models)).plot()
    assert ticks(left.yaxis) == NAMES and ticks(right.yaxis) == list(models)
    for i, (name, options) in enumerate(models.items()):
        for ax in (left, alone):
            assert_allclose(line(ax, name).get_xdata(), shrunken(hald, **options)["std_params"])
        rmse, _ = held_out(hald, np.arange(13), lambda d, options=options: shrunken(d, **options)["params"])
        assert_allclose(right.lines[i].get_xydata(), [[rmse, i]])


def test_a_comparison_draws_the_paired_verdict_and_no_whiskers(fit):
    right = mc.compare(fit, fit.pcr(3), fit.update(". ~ x3"), cv="loo").plot().axes[1]
    assert [text.get_text() for text in right.texts] == ["may be best", "may be best", "clearly worse"]
    assert not right.collections


def test_the_heat_map_gathers_blocks_that_the_table_interleaves():
    data = noise([f"x{j}" for j in range(12)], 200)
    data = data / 3 + np.tile(noise("abc", 200, seed=1).to_numpy(), 4) * np.repeat([1, -1], 6)
    blocks = [int(name[1:]) % 3 for name in ticks(mc.diagnose(data).plot().yaxis)]
    assert np.count_nonzero(np.diff(blocks)) == 2


def test_a_ridge_trace_has_the_textbooks_axis_unless_another_is_asked_for(fit):
    trace = fit.ridge().trace()
    for figure in (trace.plot(), fit.ridge("hkb").plot()):
        top = figure.axes[0]
        assert top.get_xscale() == "linear" and 0.06 < top.lines[0].get_xdata()[-1] < 0.11
    top = trace.plot(log=True).axes[0]
    assert top.get_xscale() == "symlog" and top.lines[0].get_xdata()[-1] == 1
    assert trace.plot(mark=0.5).axes[0].lines[0].get_xdata()[-1] == 1
    given = fit.ridge().trace(np.logspace(-4, 1))
    assert [given.plot(log=log).axes[0].get_xscale() for log in (None, False)] == ["symlog", "linear"]


def test_long_names_leave_the_signs_of_a_combination(hald):
    named = hald.rename(columns=lambda name: name if name == "y" else f"percentage_by_weight_of_the_compound_{name}")
    combinations = mc.ols("y ~ .", named).fit().estimable()
    for drawn, full in zip(ticks(combinations.plot().yaxis), combinations.to_frame().index, strict=True):
        assert drawn.split() == full.split()
