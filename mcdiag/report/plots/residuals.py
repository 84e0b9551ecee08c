"""The four checks on residuals. Each is handed a table with a row for each observation."""

import numpy as np
import pandas as pd

from mcdiag.report.plots import canvas
from mcdiag.report.plots.canvas import GREY, ORANGE, RED, Axes
from mcdiag.wording import counted

CELLS, NAMED = 80, 3


def panels(count: int) -> list[Axes]:
    """Four in a square, or fewer in a row."""
    grid = canvas.new_figure(9.6, 7.2).subplots(2, 2) if count == 4 else canvas.new_figure(12, 3.9).subplots(1, count)
    return [canvas.bare(ax) for ax in grid.flat]


def against_fitted(table: pd.DataFrame, trend: np.ndarray, xlabel: str, ylabel: str, ax: Axes) -> None:
    ax.axhline(0, color=GREY, linewidth=0.8, zorder=0)
    ax.plot(*trend.T, color=ORANGE, label="trend")
    ax.set(xlabel=xlabel, ylabel=ylabel)
    _name(_scatter(table, "fitted", "residual", "residual", "Residuals against fitted values", ax), ax)


def binned(bins: pd.DataFrame, xlabel: str, ax: Axes) -> None:
    """Each point is a group of rows."""
    x, y, margin = bins[["fitted", "residual", "margin"]].to_numpy().T
    ax.axhline(0, color=GREY, linewidth=0.8, zorder=0)
    ax.vlines(x, -margin, margin, color=GREY, alpha=0.35, linewidth=4, label="two standard errors about 0")
    ax.scatter(x, y, zorder=3, **canvas.dot_style(len(x)))
    ax.set(title="Residuals averaged in groups of rows", xlabel=xlabel, ylabel="mean Pearson residual")
    canvas.legend_below(ax, 1)


def normal_quantiles(table: pd.DataFrame, ylabel: str, ax: Axes) -> None:
    ends = [table["quantile"].min(), table["quantile"].max()]
    ax.plot(ends, ends, color=GREY, linewidth=0.8, zorder=0)
    ax.set(xlabel="quantile of the normal distribution", ylabel=ylabel)
    _name(_scatter(table, "quantile", "normal", "normal", "Normal quantiles", ax), ax)


def spread(table: pd.DataFrame, trend: np.ndarray, xlabel: str, residual: str, ax: Axes) -> None:
    ax.plot(*trend.T, color=ORANGE, label="trend")
    ax.update_datalim([(table["fitted"].min(), 0)])
    ax.set(xlabel=xlabel, ylabel=f"root of |{residual}|")
    _name(_scatter(table, "fitted", "spread", "spread", "Spread against fitted values", ax), ax)


def against_leverage(table: pd.DataFrame, coefficients: float, left_out: int, ylabel: str, ax: Axes) -> None:
    ax.axhline(0, color=GREY, linewidth=0.8, zorder=0)
    ax.update_datalim([(0, 0)])
    xlabel = f"leverage ({counted(left_out, 'row')} of leverage 1 not shown)" if left_out else "leverage"
    ax.set(xlabel=xlabel, ylabel=ylabel)
    named = _scatter(table, "leverage", "standardised", "cooks", "Residuals against leverage", ax)
    right, (bottom, top) = min(ax.get_xlim()[1], 1), ax.get_ylim()
    ax.set(xlim=(0, ax.get_xlim()[1]), ylim=(bottom, top))
    leverage = np.linspace(0, right, 201)[1:]
    for distance, style in ((0.5, ":"), (1, "--")):
        height = np.sqrt(distance * coefficients * (1 - leverage) / leverage)
        if height[-1] < max(top, -bottom):
            ax.plot(leverage, height, style, color=RED, linewidth=1, label=f"Cook's distance {distance:g}")
            ax.plot(leverage, -height, style, color=RED, linewidth=1)
    if ax.get_legend_handles_labels()[0]:
        canvas.legend_below(ax, 2)
    _name(named, ax)


def _scatter(table: pd.DataFrame, x: str, y: str, interest: str, title: str, ax: Axes) -> pd.DataFrame:
    """Draw the points, and return those to name: the largest in the column ``interest``."""
    points, sizes = table[[x, y]].to_numpy(), table[interest].abs().to_numpy()
    named = np.argsort(-sizes, kind="stable")[:NAMED]
    shown = np.union1d(canvas.sampled(points, canvas.MOST_POINTS, CELLS), named)
    ax.scatter(points[shown, 0], points[shown, 1], **canvas.dot_style(len(shown)))
    if len(shown) < len(points):
        title += f"\n({len(points):,} rows, thinned where dense)"
    ax.set_title(title)
    ax.margins(0.07)
    return table[[x, y]].iloc[named]


def _name(points: pd.DataFrame, ax: Axes) -> None:
    canvas.mark_points(ax, points.iloc[:, 0].to_numpy(), points.iloc[:, 1].to_numpy(), points.index)
