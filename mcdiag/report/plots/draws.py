"""The picture of a bootstrap."""

import numpy as np
import pandas as pd

from mcdiag.report.plots import canvas
from mcdiag.report.plots.canvas import BLUE, GREY, RED, Axes

_MARGIN = 0.08  # as a share of the range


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
