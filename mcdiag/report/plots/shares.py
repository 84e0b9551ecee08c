"""The picture of a fit shared out among its terms."""

from typing import Any

import pandas as pd

from mcdiag.report.plots import canvas
from mcdiag.report.plots.canvas import GREY, RED, SKY, Axes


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
