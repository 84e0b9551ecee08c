"""The picture of a fit shared out among its terms."""

from typing import Any

import pandas as pd

from mcdiag.report.plots import canvas
from mcdiag.report.plots.canvas import GREY, RED, SKY, Axes


def share_bars(table: pd.DataFrame, measure: str, ax: Axes | None) -> Axes:
    """``table`` runs from the largest share down."""
    rows, title = canvas.largest(table["share"], "Relative importance")
    table = table.iloc[rows]
    ax, places = canvas.row_axes(ax, len(table)), range(len(table))
    bars = ax.barh(places, table["share"].to_numpy(), color=SKY, height=0.7, label="share")
    ax.hlines(places, table["first"].to_numpy(), table["last"].to_numpy(), color=GREY, linewidth=0.5, zorder=0)
    marks: dict[str, Any] = {"linestyle": "", "ms": 6 if len(table) <= 25 else 4.5, "clip_on": False, "zorder": 3}
    first = ax.plot(
        table["first"].to_numpy(), places, "o", color="black", fillstyle="none", label="added first", **marks
    )
    last = ax.plot(table["last"].to_numpy(), places, "D", color=RED, label="added last", **marks)
    ax.set(xlim=(0, None), ylim=(len(table) - 0.4, -0.6), xlabel=f"gain in the {measure}")
    canvas.name_ticks(ax.yaxis, table.index)
    ax.tick_params(axis="y", pad=7)  # clear of a marker at 0
    ax.set_title(title, loc="left", pad=22)
    canvas.legend(ax, handles=[bars, *first, *last], loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0)
    return ax
