"""Pictures of diagnostics: bars, grids and scatters. They are handed tables, and compute no statistic."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd

from mcdiag.report.plots import canvas, labels
from mcdiag.report.plots.canvas import BLUE, COLOURS, GREY, ORANGE, RED, SKY, Axes, label
from mcdiag.wording import in_prose, percent

SHARE_DECIMALS = 6  # a cumulative share that rounds to 1 with these is 100%
SUM_WIDTH, SUM_LINES = 60, 8  # of a combination's label


def vif_bars(values: "pd.Series[float]", moderate: float, severe: float, ax: Axes | None) -> Axes:
    rows, title = canvas.largest(values, "Variance inflation")
    values = values.iloc[rows].sort_values(ascending=False, kind="stable")
    ax = canvas.row_axes(ax, values.index)
    finite = values[np.isfinite(values) & (values > 0)]
    low, high = min([1.0, *finite]) * 0.8, max([severe, *finite]) * 1.3
    infinite = np.isinf(values.to_numpy())
    if infinite.any():
        high *= 3
    colours = np.where(values > severe, RED, np.where(values >= moderate, ORANGE, BLUE))
    bars = ax.barh(range(len(values)), values.clip(low, high) - low, left=low, color=colours, height=0.7)
    for row in np.flatnonzero(infinite).tolist():
        bars[row].set(hatch="//", edgecolor="white", linewidth=0)
    for row, value in enumerate(values):  # in a column beside the axes, where no line crosses them
        text, size = "infinite" if infinite[row] else in_prose(value), 8 if len(values) <= 25 else 7
        ax.text(1.01, row, text, transform=ax.get_yaxis_transform(), va="center", fontsize=size)
    ax.grid(axis="y", alpha=0.25)
    ax.set_axisbelow(True)
    ax.axvline(moderate, color="black", linewidth=1, linestyle=":", label=f"{moderate:g}: moderate")
    ax.axvline(severe, color="black", linewidth=1, linestyle="--", label=f"{severe:g}: severe")
    ax.set(xscale="log", xlim=(low, high), xlabel=f"{values.name} (log scale)")
    canvas.plain_log(ax.xaxis)
    ax.set_title(title, loc="left")
    canvas.legend_below(ax, 2)
    return ax


def _grid(table: pd.DataFrame, ax: Axes | None, colours: str, low: float, title: str, key: str) -> Axes:
    """A table as coloured cells, with the numbers written in where there is room. NaN is left blank."""
    height, width = (min(size, canvas.MOST_LABELS) for size in table.shape)
    canvas.require(table.size)
    cell = 0.45 if max(height, width) <= 14 else 0.16
    upright = width <= 14 and max(len(label(name)) for name in table.columns) <= 4
    across = 2.4 + canvas.room_for(table.index) + (0.45 if width <= 14 else cell) * width
    ax = canvas.axes(ax, max(5.0, across), max(3.0, 1.5 + canvas.room_for(table.columns) + cell * height))
    image = ax.imshow(table.to_numpy(), cmap=colours, vmin=low, vmax=1, aspect="auto", interpolation="nearest")
    if max(table.shape) <= 14:
        for (i, j), value in np.ndenumerate(table.to_numpy()):
            if not np.isnan(value):
                colour = "white" if abs(value) > 0.6 else "black"
                text = f"{value:.2f}".replace("-0.00", "0.00")
                ax.text(j, i, text, ha="center", va="center", fontsize=8, color=GREY if text == "0.00" else colour)
    canvas.name_ticks(ax.yaxis, table.index)
    canvas.name_ticks(ax.xaxis, table.columns, rotation=0 if upright else 90)
    ax.spines[:].set_visible(False)
    ax.figure.colorbar(image, ax=ax, label=key, shrink=0.8)
    ax.set_title(title)
    return ax


def correlations(matrix: pd.DataFrame, ax: Axes | None, kind: str = "correlation") -> Axes:
    """``kind`` says what each cell is, such as a weighted correlation."""
    return _grid(matrix, ax, "RdBu_r", -1, textwrap.fill(f"{kind.capitalize()}s of the predictors", 36), "correlation")


def proportions(shares: pd.DataFrame, indices: "pd.Series[float]", threshold: float, ax: Axes | None) -> Axes:
    worst = shares.set_axis([in_prose(index) for index in indices]).iloc[::-1].iloc[: canvas.MOST_LABELS]
    title = "Variance proportions, worst component first"
    ax = _grid(worst, ax, "Blues", 0, title, "share of the coefficient's variance")
    ax.set_ylabel("condition index")
    above = int((indices > threshold).sum())
    if 0 < above < len(worst):
        ax.axhline(above - 0.5, color=RED, linestyle="--")
        ax.set_ylabel(f"condition index (line at {threshold:g})")
    return ax


def loadings(table: pd.DataFrame, ax: Axes | None) -> Axes:
    if len(table) <= canvas.MOST_LABELS:
        title = "Loadings (blank is exactly 0)" if (table == 0).any(axis=None) else "Loadings"
        ax = _grid(table.where(table != 0), ax, "RdBu_r", -1, title, "loading")
        for row, column in np.argwhere(table.to_numpy() != 0) if (table == 0).any(axis=None) else ():
            ax.fill_between([column - 0.5, column + 0.5], row - 0.5, row + 0.5, fc="none", ec=GREY, linewidth=0.5)
        return ax
    ax = canvas.axes(ax, 7.5)
    for i, name in enumerate(table.columns):
        ax.plot(table[name].to_numpy(), label=name, linewidth=1.2, **canvas.line_style(i))
    ticks = np.linspace(0, len(table) - 1, 7).astype(int)
    ax.set_xticks(ticks, [label(name) for name in table.index[ticks]])
    ax.set(title="Loadings", xlabel="predictor", ylabel="loading")
    canvas.legend(ax, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def scree(eigenvalues: "pd.Series[float]", cumulative: "pd.Series[float]", ax: Axes | None) -> Axes:
    ax, numbers = canvas.axes(ax), np.arange(1, len(eigenvalues) + 1)
    ax.plot(numbers, eigenvalues, "o-", color=BLUE, markersize=4)
    ax.axhline(1, color=GREY, linestyle=":", label="the average predictor's variance")
    ax.set(title="Scree plot, with the cumulative share of variance", xlabel="component", ylabel=str(eigenvalues.name))
    ax.set_xlim(0.5 - 0.02 * len(numbers), 0.5 + 1.02 * len(numbers))
    ax.set_ylim(np.array([-0.04, 1.12]) * max(eigenvalues.max(), 1))
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    canvas.legend_below(ax, 1)
    labels.settle(ax)
    shares = [percent(round(share, SHARE_DECIMALS)) for share in cumulative.iloc[:8]]
    canvas.mark_points(ax, numbers[:8], eigenvalues.to_numpy()[:8], shares)
    return ax


def share_bars(table: pd.DataFrame, measure: str, ax: Axes | None) -> Axes:
    """``table`` runs from the largest share down."""
    rows, title = canvas.largest(table["share"], "Relative importance")
    ax = canvas.row_axes(ax, table.index[rows])
    share, first, last = table[["share", "first", "last"]].to_numpy()[rows].T
    places = range(len(rows))
    bars = ax.barh(places, share, color=SKY, height=0.7, label="share")
    ax.hlines(places, first, last, color=GREY, linewidth=0.5, zorder=0)
    style: dict[str, Any] = {"ms": 6 if len(rows) <= 25 else 4.5, "clip_on": False, "zorder": 3}
    marks = ax.plot(first, places, "o", color="black", fillstyle="none", label="added first", **style)
    marks += ax.plot(last, places, "D", color=RED, label="added last", **style)
    ax.set(xlim=(0, None), xlabel=f"gain in the {measure}")
    ax.tick_params(axis="y", pad=7)  # clear of a marker at 0
    canvas.legend_above(ax, title, "left", handles=[bars, *marks])
    return ax


def intervals(own: pd.DataFrame, full: pd.DataFrame | None, ax: Axes | None) -> Axes:
    """Each table has a slope and its two limits. ``full`` is of the model that terms were left out of.

    A slope of NaN in ``own`` is one that an exact dependence leaves free.
    """
    slopes = own.iloc[:, 0]
    rows, title = canvas.largest(slopes.abs().fillna(np.inf), "Standardised slopes")
    ax = canvas.row_axes(ax, slopes.index[rows])
    y = np.arange(len(rows))
    for i, row in enumerate(y[slopes.iloc[rows].isna()]):
        free = None if i else "any value fits equally well\n(exact dependence)"
        ax.axhline(row, color=RED, linestyle="--", linewidth=1.2, label=free)
    if full is None:
        _bars(ax, own.iloc[rows], y, "o", BLUE, "95% interval")
    else:
        _bars(ax, own.iloc[rows], y - 0.15, "o", BLUE, "this fit, taking its\nterms as given")
        _bars(ax, full.iloc[rows], y + 0.15, "s", ORANGE, "the full model:\nreport these")
        title += ", with 95% intervals"
    return _finish_rows(ax, title, "standardised coefficient", zero=True)


def _bars(ax: Axes, table: pd.DataFrame, y: np.ndarray, marker: str, colour: str, name: str) -> None:
    x, lower, upper = table.to_numpy().T
    ax.errorbar(x, y, xerr=np.abs([x - lower, upper - x]), fmt=marker, color=colour, markersize=4, label=name)


def combinations(estimates: "pd.Series[float]", margins: "pd.Series[float]", outcome: str, ax: Axes | None) -> Axes:
    """The labels are sums. They go on over several lines, since a cut would lose their signs."""
    rows, title = canvas.largest(estimates.abs() / margins, "What the data determine")
    names = [canvas.wrapped_label(name, SUM_WIDTH, SUM_LINES) for name in estimates.index[rows]]
    lines = [name.splitlines() for name in names]
    width = 6.2 + 0.06 * max(len(line) for each in lines for line in each)
    ax = canvas.axes(ax, width, max(2.8, 1.4 + len(rows) * (0.06 + 0.14 * max(map(len, lines)))))
    ax.set_ylim(len(rows) - 0.5, -0.5)
    ax.set_yticks(range(len(rows)), names, fontsize=8)
    x, margins = estimates.iloc[rows], margins.iloc[rows]
    ax.errorbar(x, np.arange(len(x)), xerr=margins, fmt="o", color=BLUE, markersize=4, label="95% interval")
    return _finish_rows(ax, title, f"change in {label(outcome)}", zero=True)


def dots(table: pd.DataFrame, what: str, ax: Axes | None, log: bool = False) -> Axes:
    """A row for each predictor, and a marker for each column."""
    rows, title = canvas.largest(table.abs().max(axis=1), what[0].upper() + what[1:] + "s")
    ax, count = canvas.row_axes(ax, table.index[rows]), table.shape[1]
    for i, (name, values) in enumerate(table.iloc[rows].items()):
        y = np.arange(len(rows)) + (i - (count - 1) / 2) * min(0.15, 0.6 / count)
        ax.plot(values, y, "osD^vP"[i % 6], color=COLOURS[i % 6], markersize=5, label=" " + label(name))
        if (infinite := np.isposinf(values.to_numpy(dtype=float))).any():
            style: dict[str, Any] = {"color": COLOURS[i % 6], "transform": ax.get_yaxis_transform(), "clip_on": False}
            ax.plot(np.ones(infinite.sum()), y[infinite], ">", label=f" {label(name)}: infinite", **style)
    ax.grid(axis="y", alpha=0.25)
    if log:
        finite = table.to_numpy()[np.isfinite(table.to_numpy())]
        ax.set(xscale="log", xlim=(0.8, 1.5 * finite.max(initial=10.0)))
        canvas.plain_log(ax.xaxis)
    return _finish_rows(ax, title, f"{what} (log scale)" if log else what, zero=not log)


def _finish_rows(ax: Axes, title: str, xlabel: str, zero: bool) -> Axes:
    if zero:
        ax.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    ax.set(title=title, xlabel=xlabel)
    canvas.legend(ax, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def comparison(slopes: pd.DataFrame, criteria: pd.DataFrame, beaten: list[str]) -> Any:
    """The errors have no whiskers, whose overlap would be read as a tie. The paired test names the ``beaten``."""
    width = 10.2 + canvas.room_for(slopes.index) + 2 * canvas.room_for(criteria.index)
    page = canvas.new_figure(width, max(3.2, 1.6 + 0.17 * min(len(slopes), canvas.MOST_LABELS)))
    left, right = map(canvas.bare, page.subplots(1, 2, width_ratios=(3, 2)))
    dots(slopes, "standardised coefficient", left)
    kind, measure = ("deviance", "deviance") if "deviance" in criteria else ("rmse", "RMSE")
    shown = []
    if f"cv_{kind}" in criteria:
        shown.append("cross-validated")
        for i, error in enumerate(criteria[f"cv_{kind}"]):
            right.plot(error, i, "osD^vP"[i % 6], color=COLOURS[i % 6])
    if f"test_{kind}" in criteria:
        shown.append("on the test table (crosses)")
        right.scatter(criteria[f"test_{kind}"], range(len(criteria)), marker="x", color="black", zorder=3)
    canvas.row_axes(right, criteria.index).set(title="Prediction error", xlabel=f"{measure}\n" + ";\n".join(shown))
    right.grid(axis="y", alpha=0.25)
    if len(criteria) > 1:
        for i, name in enumerate(criteria.index):
            verdict = "clearly worse" if name in beaten else "may be best"
            right.text(1.02, i, verdict, transform=right.get_yaxis_transform(), va="center", fontsize=8)
    return page
