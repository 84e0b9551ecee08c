"""Fitted planes in three dimensions. A plane is its four heights over the ``corners`` of the floor."""

from typing import Any

import numpy as np
import pandas as pd

from mcdiag.errors import McdiagError
from mcdiag.report.plots import canvas
from mcdiag.report.plots.canvas import BLUE, GREY, ORANGE, RED

LONG_LABEL = 20
ASIDE = 14  # degrees between the line of sight and the hinge of a fan


def plane(
    points: pd.DataFrame, corners: np.ndarray, heights: np.ndarray, others: np.ndarray, note: str, ax: Any
) -> Any:
    """The fit, and the outlines of ``others`` that each leave out a row."""
    ax = _axes(ax)
    for i, tilted in enumerate(others):
        outline = np.column_stack([corners, tilted])[[0, 1, 2, 3, 0]].T
        ax.plot(*outline, color=ORANGE, linewidth=0.7, alpha=0.7, label=None if i else "without one row")
    _sheet(corners, heights, BLUE, "40", "fitted plane", ax)
    x, y, _ = points.to_numpy().T
    ax.view_init(20, -65 if (x - x.mean()) @ (y - y.mean()) < 0 else -115)
    return _finish(points, np.append(others, heights), "The plane rests only where there are data", note, ax)


def fan(points: pd.DataFrame, corners: np.ndarray, planes: np.ndarray, hinge: np.ndarray, note: str, ax: Any) -> Any:
    """Planes that fit equally well. They share the ``hinge``: the two ends of a line, or one point."""
    ax = _axes(ax)
    for i, heights in enumerate(planes):
        _sheet(corners, heights, BLUE, "1c", None if i else "planes that fit equally well", ax)
    if len(hinge) == 1:
        ax.plot(*hinge.T, "o", color=RED, label="the point that they share")
        ax.view_init(15, -60)
    else:
        ax.plot(*hinge.T, color=RED, linewidth=2, label="the line that they share")
        uphill = 1 if hinge[1, 2] > hinge[0, 2] else -1
        across, deep = uphill * (hinge[1, :2] - hinge[0, :2]) / np.ptp(corners, axis=0)
        ax.view_init(22, np.degrees(np.arctan2(-deep, -across)) + ASIDE)
    return _finish(points, planes, "Exact dependence: the data cannot choose among these planes", note, ax)


def _axes(ax: Any) -> Any:
    if ax is None:
        return canvas.new_figure(6.8, 6.0).add_subplot(projection="3d", computed_zorder=False)
    if not hasattr(ax, "zaxis"):
        raise McdiagError("plot_plane needs 3-D axes. Make them with figure.add_subplot(projection='3d').")
    return ax


def _sheet(corners: np.ndarray, heights: np.ndarray, colour: str, opacity: str, name: str | None, ax: Any) -> None:
    from mpl_toolkits.mplot3d.art3d import Poly3DCollection

    style = {"facecolor": colour + opacity, "edgecolor": colour, "linewidth": 0.8, "label": name}
    ax.add_collection3d(Poly3DCollection([np.column_stack([corners, heights])], **style))
    ax.auto_scale_xyz(*corners.T, heights, had_data=True)


def _finish(points: pd.DataFrame, heights: np.ndarray, title: str, note: str, ax: Any) -> Any:
    """Add the rows. Those of unknown height are drawn only on the floor."""
    x, y, z = points.to_numpy().T
    low, high = np.nanmin(np.append(z, heights)), np.nanmax(np.append(z, heights))
    has_heights = not np.isnan(z).any()
    ax.scatter(x, y, np.full(len(x), low), s=6, color=GREY, depthshade=False, label=None if has_heights else "rows")
    if has_heights:
        for at in zip(x, y, z, strict=True):
            ax.plot(at[:1] * 2, at[1:2] * 2, (low, at[2]), color=GREY, linewidth=0.5, alpha=min(1, 30 / len(x)))
        ax.scatter(x, y, z, s=16, color="black", depthshade=False, label="data")
    xlabel, ylabel, zlabel = map(canvas.label, points.columns)
    ax.set(xlabel=xlabel, ylabel=ylabel, zlabel=zlabel, zlim=(low, high) if high > low else None)
    for axis in (ax.xaxis, ax.yaxis, ax.zaxis):
        if len(axis.get_label_text()) > LONG_LABEL:
            axis.label.set_fontsize(8)
    ax.set_title(f"{title}\n{note}".strip().replace("$", r"\$"), fontsize=10 if note else None)
    ax.locator_params(nbins=5)
    ax.set_box_aspect(None, zoom=0.88)
    canvas.legend(ax, loc="upper center", ncols=3, borderaxespad=0, columnspacing=1)
    return ax
