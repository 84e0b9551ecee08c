"""The scatterplot matrix."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd

from mcdiag.report.plots import canvas
from mcdiag.report.plots.canvas import GREY, ORANGE, SKY, Axes

MOST_POINTS, CELLS = 2000, 25
JITTER = 0.12  # either way, as a share of the gap between a column's two values


def matrix(values: np.ndarray, correlations: pd.DataFrame, notes: list[str]) -> Any:
    """Scatterplots below the diagonal, histograms on it and correlations above. The last column is the response."""
    count, points = values.shape[1], values.copy(order="F")
    if len(values) > MOST_POINTS:
        notes = [*notes, f"The {len(values):,} rows are thinned where dense."]
    levels = [_levels(column) for column in values.T]
    if two_valued := [j for j in range(count) if len(levels[j]) == 2]:
        notes = [*notes, "Columns with two values are jittered."]
    for j in two_valued:
        points[:, j] += np.ptp(levels[j]) * np.random.default_rng(j).uniform(-JITTER, JITTER, len(points))
    limits = [_limits(column) for column in points.T]

    side = max(6.0, 1.3 * count + 0.8)
    figure = canvas.new_figure(side, side + 0.3)
    figure.get_layout_engine().set(w_pad=0.02, h_pad=0.02, wspace=0, hspace=0)
    for (i, j), ax in np.ndenumerate(figure.subplots(count, count)):
        ax.spines[:].set_color("lightgrey")
        ax.set(xticks=[], yticks=[])
        if i < j:
            _correlation(float(correlations.to_numpy()[i, j]), ax)
            continue
        if i == j:
            _histogram(values[:, j], limits[j], str(correlations.index[j]), j == count - 1, ax)
        else:
            shown = canvas.sampled(points[:, [j, i]], MOST_POINTS, CELLS)
            ax.scatter(points[shown, j], points[shown, i], **canvas.dot_style(len(shown)))
            ax.set_ylim(limits[i])
        ax.set_xlim(limits[j])
        if i == count - 1:
            _ticks(ax.xaxis, levels[j], rotation=90)
        if j == 0 and i > 0:
            _ticks(ax.yaxis, levels[i])
    figure.suptitle("Scatterplots and correlations")
    if notes:
        figure.supxlabel(textwrap.fill(" ".join(notes), int(13 * side)), fontsize=9)
    return figure


def _levels(column: np.ndarray) -> np.ndarray:
    """The least and the greatest value, and one between them if there is any."""
    low, high = column.min(), column.max()
    return np.unique([low, high, column[np.argmax((column > low) & (column < high))]])


def _limits(column: np.ndarray) -> tuple[float, float]:
    room = 0.08 * (np.ptp(column) or abs(column[0]) or 1)
    return column.min() - room, column.max() + room


def _ticks(axis: Any, levels: np.ndarray, **style: Any) -> None:
    from matplotlib.ticker import MaxNLocator

    ticks = levels
    if len(levels) > 2:
        ticks = np.asarray(MaxNLocator(4, min_n_ticks=2).tick_values(levels[0], levels[-1]))
        ticks = ticks[(ticks >= levels[0]) & (ticks <= levels[-1])]
    digits = next((d for d in range(6, 17) if len({f"{tick:.{d}g}" for tick in ticks}) == len(ticks)), 17)
    axis.set_ticks(ticks, [f"{tick:.{digits}g}" for tick in ticks], fontsize=8, **style)


def _correlation(value: float, ax: Axes) -> None:
    from matplotlib import colormaps

    if np.isnan(value):
        ax.text(0.5, 0.5, "no variation", ha="center", va="center", fontsize=8, color=GREY)
        return
    ax.set_facecolor(colormaps["RdBu_r"]((value + 1) / 2))
    text = f"{value:.3f}" if abs(value) > 0.99 else f"{value:.2f}"
    ax.text(0.5, 0.5, text, ha="center", va="center", fontsize=12, color="white" if abs(value) > 0.6 else "black")


def _histogram(column: np.ndarray, limits: tuple[float, float], name: str, is_response: bool, ax: Axes) -> None:
    """In the lower half, under the name."""
    counts, edges = np.histogram(column, int(np.clip(np.sqrt(len(column)), 6, 30)), limits)
    ax.stairs(counts, edges, fill=True, color=ORANGE if is_response else SKY)
    ax.set_ylim(0, 2.1 * counts.max())
    text, size = canvas.wrapped_label(name, 18, lines=3), 10 if len(name) <= 12 else 7.5
    ax.text(0.5, 0.95, text, transform=ax.transAxes, fontsize=size, ha="center", va="top", in_layout=False)
