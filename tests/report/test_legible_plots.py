"""Plots keep their text readable, and show what an exact dependence leaves unknown."""

import itertools

import numpy as np
import pytest
from matplotlib.path import Path
from matplotlib.text import Text
from mpl_toolkits.mplot3d import art3d
from numpy.testing import assert_allclose

import mcdiag as mc
from tests.made_up import noise

pytestmark = pytest.mark.filterwarnings("ignore::mcdiag.McdiagWarning")
LONG = [f"household_income_measure_{j}_adjusted" for j in range(30)]


def boxes(ax):
    """Of the letters alone, without any line that leads to them."""
    ax.figure.canvas.draw()
    return {text.get_text(): Text.get_window_extent(text) for text in ax.texts if text.get_text()}


@pytest.mark.parametrize(
    "draw",
    [
        lambda fit: fit.vif().plot(),
        lambda fit: fit.pca().plot(),
        lambda fit: fit.pca().biplot(),
        lambda fit: fit.stability().plot(),
        lambda fit: fit.plot_residuals("leverage"),
    ],
)
@pytest.mark.parametrize("name", ["hald", "webster", "long"])
def test_no_text_lies_on_a_line_or_on_other_text(name, draw):
    ax = draw(mc.ols("y ~ .", noise([*LONG, "y"], 60) if name == "long" else mc.datasets.load(name)).fit())
    written = list(boxes(ax).values())
    assert written and not any(a.overlaps(b) for a, b in itertools.combinations(written, 2))
    for line in ax.lines:
        path = Path(line.get_transform().transform(line.get_xydata()))
        assert line.get_ls() == "None" or not any(path.intersects_bbox(box, filled=False) for box in written)
    assert ax.get_legend() is None or not ax.get_legend().get_window_extent().overlaps(ax.bbox)


def test_each_name_in_a_biplot_is_nearest_its_own_arrow(hald):
    ax = mc.pca("y ~ .", hald).biplot()
    written = boxes(ax)
    tips = {text.get_text(): ax.transData.transform(text.xy) for text in ax.texts if text.get_text().startswith("x")}
    assert len(tips) == 4 and "PC1 and PC2" in ax.get_title()
    for name in tips:
        centre = written[name].get_points().mean(axis=0)
        assert min(tips, key=lambda other: np.hypot(*(tips[other] - centre))) == name


def test_long_names_go_in_a_key():
    pca = mc.pca("y ~ .", noise([*LONG, "y"], 60))
    ax = pca.biplot(components=(1, 2))
    longest = np.hypot(pca.loadings.PC1 * pca.sdev.PC1, pca.loadings.PC2 * pca.sdev.PC2).nlargest(12).index
    key = "\n".join(f"{letter}: {name}" for letter, name in zip("ABCDEFGHIJKL", longest, strict=True))
    assert {key, *"ABCDEFGHIJKL"} <= set(boxes(ax)) and "12 of the 30" in ax.get_title()


def test_a_biplot_does_not_magnify_rounding(hald):
    ax = mc.pca("y ~ .", hald.assign(x5=hald.x1 + hald.x2)).biplot(components=(4, 5))
    assert not np.asarray(ax.collections[0].get_offsets())[:, 1].any()


def test_with_one_predictor_rows_are_spread_by_position(hald):
    ax = mc.ols("y ~ x1", hald).fit().stability().plot()
    assert np.asarray(ax.collections[0].get_offsets())[:, 0].tolist() == list(range(1, 14))


def test_combinations_of_long_names_stay_distinct():
    data = noise([*LONG[:8], "y"], 60)
    data[LONG[:8]] += 5 * data[LONG[:2]].to_numpy() @ np.random.default_rng(0).normal(size=(2, 8))
    names = [text.get_text() for text in mc.ols("y ~ .", data).fit().estimable().plot().get_yticklabels()]
    assert len(set(names)) == len(names) > 1


@pytest.fixture
def sheets(monkeypatch):
    drawn, original = [], art3d.Poly3DCollection.__init__

    def note(self, corners, *arguments, **style):
        drawn.append(corners[0])
        original(self, corners, *arguments, **style)

    monkeypatch.setattr(art3d.Poly3DCollection, "__init__", note)
    return drawn


@pytest.mark.parametrize(
    ("formula", "others", "pair", "count", "has_heights"),
    [
        ("x1 + double", [], ["x1", "double"], 5, True),
        ("x1 + double + x4", ["x4"], ["double", "x1"], 5, True),
        ("x1 + same", [], ["x1", "same"], 5, True),
        ("x1 + x2 + total", ["total"], ["x1", "x2"], 5, False),
        ("x1 + double + x2 + total", ["double", "total"], ["x1", "x2"], 9, False),
    ],
)
def test_every_plane_of_a_fan_fits_as_well_as_the_fit(hald, sheets, formula, others, pair, count, has_heights):
    data = hald.assign(double=2 * hald.x1 + 3, total=hald.x1 + hald.x2, same=4.0)
    fit = mc.ols(f"y ~ {formula}", data).fit()
    ax = fit.plot_plane(*pair)
    assert len({tuple(sheet[:, 2].round(6)) for sheet in sheets}) == count
    assert ("data" in ax.get_legend_handles_labels()[1]) == has_heights
    rest = (data[others] - data[others].mean()).to_numpy()
    for sheet in sheets:
        params = np.linalg.lstsq(np.column_stack([np.ones(4), sheet[:, :2]]), sheet[:, 2], rcond=None)[0]
        left = data.y.to_numpy() - params[0] - data[pair].to_numpy() @ params[1:]
        left -= rest @ np.linalg.lstsq(rest, left, rcond=None)[0]
        assert_allclose(left @ left, fit.ssr)
        x, y, z = ax.lines[0].get_data_3d()
        assert_allclose(params[0] + params[1] * x + params[2] * y, z)


def test_what_an_exact_dependence_leaves_free_is_not_drawn_as_known(hald):
    fit = mc.ols("y ~ x1 + x2 + total + x4", hald.assign(total=hald.x1 + hald.x2)).fit()
    assert np.isnan(np.asarray(fit.plot().containers[0][0].get_xdata(), float)).tolist() == [True, True, True, False]
    assert [text.get_text() for text in fit.vif().plot().texts][:3] == ["infinite"] * 3
    (beyond,) = (line for line in fit.suggest_rows(2).plot().lines if line.get_label() == " before: infinite")
    assert len(beyond.get_xdata()) == 3
