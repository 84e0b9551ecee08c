"""Pictures of paths: traces, and the curves by which a fit is chosen."""

from typing import Any

import numpy as np
import pandas as pd

from mcdiag.report.plots import canvas
from mcdiag.report.plots.canvas import BLUE, COLOURS, GREY, ORANGE, RED, Axes, label
from mcdiag.wording import counted, in_prose

MOST_NAMED, MOST_LINES, MOST_TICKS = 12, 400, 7
LEAST_VIF = 1e-12  # that a log scale shows
VIF_FLOOR = 0.01  # where the VIF axis ends, so that the VIFs that matter keep most of it
LOG_RANGE = 30  # the ratio of a grid's ends below which a log scale gains nothing
ERROR_RANGE = 2  # the top of a criterion's axis, over its value at the choice, so that a shallow dip can be seen
WILD = 10  # an error this many times the simplest fit's would flatten the rest of its curve
ROUNDING = 1e-12  # the share of the largest error below which a fit is perfect, and has no dip to show
_AXES = {"k": "k (added to the correlation matrix)", "n_components": "number of components", "penalty": "penalty"}


def trace(
    slopes: pd.DataFrame,
    vif: pd.DataFrame | None,
    mark: float | None,
    ax: Any,
    title: str,
    xlabel: str | None,
    log: bool | None,
) -> Any:
    slopes = _in_order(slopes)
    ranked = np.argsort(-slopes.abs().max().to_numpy(), kind="stable")
    if len(ranked) > MOST_NAMED:
        title += f" ({MOST_NAMED} largest of {len(ranked):,} named)"
    width = max(7, 6.2 + canvas.room_for(slopes.columns[ranked[:MOST_NAMED]]))
    if ax is not None:
        page, panels = ax, [ax]
    elif vif is None:
        page = canvas.new_figure(width, 4.4)
        panels = [canvas.bare(page.subplots())]
    else:
        page = canvas.new_figure(width, 6.8)
        panels = [canvas.bare(panel) for panel in page.subplots(2, 1, sharex=True, height_ratios=(3, 2.4))]
    top = panels[0]
    _lines(top, slopes, ranked, mark, "standardised coefficient", log)
    top.axhline(0, color=GREY, linewidth=0.8, zorder=0)
    _name_lines(top, slopes, ranked)
    _heading(top, title, slopes.index, mark)
    if vif is not None and ax is None:
        _vif_panel(panels[1], _in_order(vif), ranked, mark, log)
    panels[-1].set_xlabel(xlabel or _AXES[str(slopes.index.name)])
    return page


def _in_order(table: pd.DataFrame) -> pd.DataFrame:
    """Along the path, without an infinite k, which no axis can hold."""
    finite: pd.DataFrame = table[np.isfinite(table.index.to_numpy(dtype=float))]
    return finite.sort_index()


def _vif_panel(ax: Any, vif: pd.DataFrame, ranked: np.ndarray, mark: float | None, log: bool | None) -> None:
    vif = vif.where(vif > LEAST_VIF)
    ax.set_yscale("log")
    ax.update_datalim([(vif.index[0], 1)])
    ax.axhline(10, color=GREY, linestyle="--", linewidth=0.8)
    _lines(ax, vif, ranked, mark, "VIF (dashed at 10)", log)
    least, largest = vif.min().min(), vif.max().max()
    if least < VIF_FLOOR and largest > 10 * VIF_FLOOR:
        ax.set_ylim(VIF_FLOOR, 2 * max(largest, 10))
    _name_lines(ax, vif, ranked)
    canvas.plain_log(ax.yaxis)


def _lines(ax: Any, table: pd.DataFrame, ranked: np.ndarray, mark: float | None, ylabel: str, log: bool | None) -> None:
    x, values = table.index.to_numpy(dtype=float), table.to_numpy()
    rest = ranked[MOST_NAMED :: canvas.stride(len(ranked), MOST_LINES)]
    if len(rest):
        ax.plot(x, values[:, rest], color=GREY, linewidth=0.5, alpha=0.4)
    for i, j in enumerate(ranked[:MOST_NAMED]):
        ax.plot(x, values[:, j], marker="." if len(x) < 15 else None, **canvas.line_style(i))
    _path_axis(ax, table.index, mark, log)
    ax.set_ylabel(ylabel)


def _name_lines(ax: Any, table: pd.DataFrame, ranked: np.ndarray) -> None:
    """Name them at the end where they lie far apart: that of least shrinkage."""
    named, on_left = ranked[:MOST_NAMED], table.index.name != "n_components"
    end = 0 if on_left else -1
    _name_ends(ax, float(table.index[end]), table.to_numpy()[end, named], table.columns[named], on_left)
    if on_left:
        ax.yaxis.set(ticks_position="right", label_position="right")
        ax.spines["left"].set_visible(False)
        ax.spines["right"].set_visible(True)


def _name_ends(ax: Any, x: float, heights: np.ndarray, names: pd.Index, on_left: bool) -> None:
    """Names outside the axes, where no line can cross them, moved apart until none overlap."""
    ax.autoscale_view()
    spots = (ax.transData + ax.transAxes.inverted()).transform(np.column_stack([np.full(len(heights), x), heights]))
    order, gap = np.argsort(np.nan_to_num(spots[:, 1])), min(0.065, 0.95 / len(heights))
    steps = gap * np.arange(len(order))
    spread = np.maximum.accumulate(np.nan_to_num(spots[order, 1]).clip(0.02) - steps)
    spread = np.minimum(spread, 0.98 - steps[-1]) + steps
    for i, y in zip(order, spread, strict=True):
        if np.isfinite(heights[i]):
            leader = {"arrowstyle": "-", "color": COLOURS[i % 6], "linewidth": 0.5, "relpos": (float(on_left), 0.5)}
            where = (-0.015 if on_left else 1.015, y)
            style = {"ha": "right" if on_left else "left", "va": "center", "fontsize": 8, "color": COLOURS[i % 6]}
            ax.annotate(label(names[i]), (x, heights[i]), where, textcoords="axes fraction", arrowprops=leader, **style)


def _suits_log(x: np.ndarray) -> bool:
    """Whether the points of a rising grid centre better on a log scale, so that fewer crowd at one end."""
    positive = x[x > 0]
    if len(positive) < 2 or positive[-1] <= LOG_RANGE * positive[0]:
        return False

    def off_centre(places: np.ndarray) -> float:
        return float(abs((places.mean() - places[0]) / np.ptp(places) - 0.5))

    return len(positive) == 2 or off_centre(np.log(positive)) < off_centre(positive)


def _path_axis(ax: Any, index: pd.Index, mark: float | None, log: bool | None = None) -> None:
    """The scale, by default that which suits the grid, and a line at ``mark``. On a log scale 0 still has a place."""
    x = index.to_numpy(dtype=float)
    if log is None:
        log = index.name != "n_components" and _suits_log(x)
    if index.name == "n_components" and not log:
        ax.locator_params(axis="x", integer=True)
    elif log and x.max() > 0:
        if mark is not None and np.isfinite(mark):  # it may lie off the grid
            x = np.union1d(x, [mark])
        lowest, highest = np.floor(np.log10(x[x > 0][[0, -1]]))
        ax.set_xscale("symlog", linthresh=10**lowest, linscale=0.8)
        decades = np.arange(highest, lowest - 1, -1)
        ticks = list(10 ** decades[:: canvas.stride(len(decades), MOST_TICKS)])
        if x[0] == 0:
            ticks.append(0.0)
        ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    if mark is not None and np.isfinite(mark):
        ax.axvline(mark, color=GREY, linestyle=":")


def _heading(ax: Any, title: str, index: pd.Index, mark: float | None) -> None:
    """The title and, between it and the axes, where nothing else is drawn, the name of the mark."""
    ax.set_title(title, pad=6 if mark is None else 20)
    if mark is None:
        return
    text = counted(int(mark), "component") if index.name == "n_components" else f"{index.name} = {in_prose(mark)}"
    ax.autoscale_view()
    if np.isfinite(mark):
        x, coordinates = mark, ax.get_xaxis_transform()
        place = (ax.transData + ax.transAxes.inverted()).transform((mark, 1))[0]
    else:
        text = f"{text}, beyond the axis"
        x = 1
        place = 1
        coordinates = ax.transAxes
    align = "left" if place < 0.15 else "right" if place > 0.85 else "center"
    ax.annotate(text, (x, 1), (0, 3), coordinates, "offset points", ha=align, va="bottom", fontsize=9)


def _finish(ax: Axes, index: pd.Index, mark: float, title: str, ylabel: str, xlabel: str | None = None) -> None:
    """Call it when the curves are drawn, since the mark is named where it then lies."""
    _path_axis(ax, index, mark)
    ax.set(xlabel=xlabel or _AXES[str(index.name)], ylabel=ylabel)
    _heading(ax, title, index, mark)


def _ring_lowest(ax: Any, values: "pd.Series[float]") -> None:
    ax.plot([values.idxmin()], [values.min()], "o", color=RED, fillstyle="none", markersize=8, label="lowest")


def cv_curve(table: pd.DataFrame, mark: float, ax: Axes | None, title: str, xlabel: str | None = None) -> Axes:
    is_deviance = "cv_deviance" in table
    column = "cv_deviance" if is_deviance else "cv_rmse"
    ax, drawn = canvas.axes(ax, height=4.6), _in_order(table)
    error = drawn[column]
    simplest = error.iloc[0 if table.index.name == "n_components" else -1]
    is_wild = error > WILD * simplest
    se = drawn["cv_se"].mask(is_wild)
    band = "± 1 standard error (not a 95% interval)"
    ax.fill_between(drawn.index, error - se, error + se, color=BLUE, alpha=0.2, linewidth=0, label=band)
    ax.plot(drawn.index, error, "o-", color=BLUE, markersize=3)
    if error.min() == table[column].min():
        _ring_lowest(ax, error)
    if is_wild.any():
        ax.set_ylim(0, ERROR_RANGE * simplest)
    measure = "mean deviance" if is_deviance else "root mean squared error"
    _finish(ax, drawn.index, mark, title, f"{measure} on held-out rows", xlabel)
    canvas.legend_below(ax, 3)
    return ax


def error_curve(
    errors: "pd.Series[float]", mark: float, ax: Axes | None, title: str, xlabel: str | None = None
) -> Axes:
    """A criterion of which less is better, along a rising grid. The Series is named for it."""
    ax, is_finite = _criterion(errors, mark, ax, title, xlabel), np.isfinite(errors)
    if is_finite.any() and np.isfinite(mark):
        errors = errors[is_finite]
        _ring_lowest(ax, errors)
        canvas.legend_below(ax, 3)
        least, top = errors.min(), ERROR_RANGE * np.interp(mark, errors.index, errors)
        if max(least, ROUNDING * errors.max()) < top < errors.max():
            ax.set_ylim(least - 0.05 * (top - least), top)
    return ax


def target_curve(
    values: "pd.Series[float]", target: float, mark: float, ax: Axes | None, title: str, log: bool = False
) -> Axes:
    """A quantity that the choice had to bring to a ``target``. The Series is named for it."""
    ax = _criterion(values, mark, ax, title)
    ax.axhline(target, color=RED, linestyle="--", linewidth=0.8, label=f"asked for: {target:g}")
    if log:
        ax.set_yscale("log")
        canvas.plain_log(ax.yaxis)
    canvas.legend_below(ax, 3)
    return ax


def _criterion(values: "pd.Series[float]", mark: float, ax: Axes | None, title: str, xlabel: str | None = None) -> Axes:
    ax, index = canvas.axes(ax, height=4.6), values.index
    ax.plot(index, values, "o-" if index.name == "n_components" else "-", color=BLUE, markersize=3)
    _finish(ax, index, mark, title, str(values.name), xlabel)
    return ax


def bias_variance(table: pd.DataFrame, plugged_in: bool, ax: Axes | None) -> Axes:
    ax, table = canvas.axes(ax, height=4.6), _in_order(table)
    ax.plot(table.index, table["variance"], "--", color=BLUE, label="variance")
    ax.plot(table.index, table["squared_bias"], ":", color=ORANGE, label="squared bias")
    ax.plot(table.index, table["mse"], "-", color=RED, label="MSE")
    title = "Bias against variance, with the least MSE marked"
    if plugged_in:
        title += "\nif the OLS slopes were true, which overstates the bias"
    best = float(table.index[int(table["mse"].argmin())])
    _finish(ax, table.index, best, title, "sum over the standardised slopes")
    canvas.legend_below(ax, 3)
    return ax
