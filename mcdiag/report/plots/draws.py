"""The pictures of a bootstrap and of a simulation."""

import math
from typing import Any

import numpy as np
import pandas as pd

from mcdiag.report.plots import canvas
from mcdiag.report.plots.canvas import BLUE, COLOURS, GREY, RED, Axes, label

_MARGIN = 0.08  # as a share of the range
_PANELS_ACROSS = 3
_OUTLYING = 0.002  # the share of a cloud at each end that the axes may leave out


def spread(table: pd.DataFrame, selected: "pd.Series[float] | None", level: float, ax: Axes | None) -> Axes:
    """A row for each slope: ``estimate``, from ``lower`` to ``upper``, and thickly from ``first`` to ``third``.

    A line that reaches the edge is infinite.
    """
    rows, title = canvas.largest(table["size"], "Slopes from draw to draw")
    table, places = table.iloc[rows], np.arange(len(rows))
    ax = canvas.row_axes(ax, table.index)
    values = table[["estimate", "lower", "upper", "first", "third"]].to_numpy()
    low, high = (end(values[np.isfinite(values)], initial=0.0) for end in (np.min, np.max))
    room = _MARGIN * (high - low) or 1.0
    estimate, lower, upper, first, third = values.clip(low - room, high + room).T
    flips = table["flips"].to_numpy()
    for chosen, colour, name in ((~flips, BLUE, ""), (flips, RED, "sign not settled")):
        if chosen.any():
            ax.hlines(places[chosen], lower[chosen], upper[chosen], colour, linewidth=1.2)
            ax.hlines(places[chosen], first[chosen], third[chosen], colour, linewidth=5, label=name)
    ax.plot(estimate, places, "o", color="white", markeredgecolor="black", markersize=5, label="estimate")
    ax.axvline(0, color=GREY, linewidth=1, zorder=0)
    ax.set_xlim(low - room, high + room)
    ax.set_xlabel(
        f"standardised coefficient\nThe bars hold the middle 50% and {100 * level:g}% of the draws.\n"
        "They show how the estimate moves, and are not confidence intervals."
    )
    if selected is not None:
        canvas.column_beside(ax, "selected", ("" if np.isnan(each) else f"{each:.0%}" for each in selected.iloc[rows]))
    canvas.legend_above(ax, title, "left")
    return ax


def clouds(points: dict[str, pd.DataFrame], truths: dict[str, np.ndarray], ax: Axes | None) -> Any:
    """Each table has two coefficients, and a row for each study. The panels share their scales."""
    if ax is None:
        across, down = min(len(points), _PANELS_ACROSS), math.ceil(len(points) / _PANELS_ACROSS)
        page = canvas.new_figure(max(1 + 2.7 * across, 5), 0.9 + (3.7 if len(points) == 1 else 2.8) * down)
        panels = list(page.subplots(down, across, sharex=True, sharey=True, squeeze=False).flat)
        for spare in range(len(points), len(panels)):
            panels[spare].set_visible(False)
            panels[spare - across].tick_params(labelbottom=True)
    else:
        page, panels = ax, [ax] * len(points)
    seen = [np.array(list(truths.values()))]
    for i, ((name, table), panel) in enumerate(zip(points.items(), panels, strict=False)):
        finite = table.to_numpy()[np.isfinite(table.to_numpy()).all(axis=1)][: canvas.MOST_POINTS]
        style = canvas.dot_style(len(finite)) | {"color": COLOURS[i % len(COLOURS)]}
        panel.scatter(*finite.T, label=None if ax is None else f" {label(name)}", **style)
        if len(finite):
            seen.append(np.quantile(finite, [_OUTLYING, 1 - _OUTLYING], axis=0))
        panel.plot(*truths[name], "X", color="black", mec="white", markersize=10, label=None if i else "the truth")
        panel.axhline(0, color=GREY, linewidth=0.8, zorder=0)
        panel.axvline(0, color=GREY, linewidth=0.8, zorder=0)
        if ax is None:
            canvas.bare(panel).set_title(label(name), fontsize=10)
    low, high = np.nanmin(np.vstack(seen), axis=0), np.nanmax(np.vstack(seen), axis=0)
    room = np.where(high > low, _MARGIN * (high - low), 1.0)
    panels[0].set(xlim=(low[0] - room[0], high[0] + room[0]), ylim=(low[1] - room[1], high[1] + room[1]))
    xlabel, ylabel = (canvas.wrapped_label(f"coefficient of {name}", 42) for name in table.columns)
    if ax is None:
        page.supxlabel(xlabel, fontsize=10)
        page.supylabel(ylabel, fontsize=10)
        page.suptitle("Each dot is one study, and the cross is the truth")
    else:
        ax.set(xlabel=xlabel, ylabel=ylabel, title="Each dot is one study")
        canvas.legend(ax)
    return page
