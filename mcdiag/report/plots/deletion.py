"""What leaving out each row does."""

from typing import Any

import numpy as np
import pandas as pd

from mcdiag.report.plots import canvas, labels
from mcdiag.report.plots.canvas import BLUE, GREY, RED, Axes

NAMED = 5
LINE_HEIGHT = 0.08  # of a row off the scale, as a share of the axes
WIDE_RANGE = 30  # the ratio of VIFs from which their scale is logarithmic


def row_deletion(rows: pd.DataFrame, vif: float, off_scale: list[str], ax: Axes | None) -> Axes:
    """Rows of leverage 1 have no place on either scale. ``off_scale`` has the captions of their markers."""
    ax = canvas.axes(ax, 6.4, 4.6)
    change = rows["max_change"].to_numpy()
    without = rows["max_vif"].to_numpy()
    by_position = not np.isfinite(vif) or np.allclose(without, vif)  # the VIFs would not tell the rows apart
    x = np.arange(1.0, len(rows) + 1) if by_position else without
    known = np.isfinite(change) & np.isfinite(x)
    x, change, names = x[known], change[known], rows.index[known]
    notable = np.maximum(change, 0 if by_position else np.abs(np.log2(x / vif)))
    shown, named = canvas.thinned(notable), np.argsort(-notable)[:NAMED]
    ax.scatter(x[shown], change[shown], s=18, color=BLUE, alpha=0.7, linewidths=0, clip_on=False)
    ax.axhline(1, color=GREY, linestyle="--", label="one standard error")
    share = 1 - LINE_HEIGHT * len(off_scale)
    if not by_position:
        ax.axvline(vif, ymax=share, color=GREY, linestyle=":", label="VIF with all rows")
        if x.max(initial=vif) > WIDE_RANGE * x.min(initial=vif):
            ax.set_xscale("log")
            canvas.plain_log(ax.xaxis)
    top = 1.12 * change.max(initial=1.0)
    ax.set(
        title="Leaving out one row",
        xlabel="position of the row, from 1" if by_position else "largest VIF without the row",
        ylabel="largest move of a slope (standard errors)",
        ylim=(0, top / share),
    )
    if off_scale:
        ax.set_yticks([tick for tick in ax.get_yticks() if tick < top])
        ax.axhspan(top, top / share, color=RED, alpha=0.08, linewidth=0)
        heights = 1 - LINE_HEIGHT * (np.arange(len(off_scale)) + 0.5)
        place: dict[str, Any] = {"transform": ax.transAxes}
        off = "off the scale" if np.isinf(rows["max_change"]).any() else "off the scale (leverage 1)"
        ax.plot(np.full(len(heights), 0.98), heights, "^", color=RED, label=off, **place)
        for height, caption in zip(heights, off_scale, strict=True):
            text = canvas.shortened(caption, 90).replace("$", r"\$")
            ax.text(0.96, height, text, ha="right", va="center", fontsize=8, in_layout=False, **place)
    canvas.legend_below(ax, 3)
    labels.settle(ax)
    canvas.mark_points(ax, x[named], change[named], names[named])
    return ax
