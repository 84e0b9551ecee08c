"""Rows and predictors on two principal components."""

import string

import numpy as np
import pandas as pd

from mcdiag.report.plots import canvas, labels
from mcdiag.report.plots.canvas import BLUE, RED, Axes, label
from mcdiag.report.plots.pictures import SHARE_DECIMALS
from mcdiag.wording import listing, percent

MOST_ARROWS, NAMED_ROWS = 12, 4
LEAST_SHARE = 0.5  # of the variance, for the angles to be worth reading
LONGEST_NAME = 12  # beside an arrow; if one is longer, the arrows get letters and a key


def biplot(scores: pd.DataFrame, vectors: pd.DataFrame, shares: "pd.Series[float]", ax: Axes | None) -> Axes:
    """``shares`` of the variance lie along the two axes. The arrows are all stretched alike."""
    points, sizes = scores.to_numpy(), np.hypot(*vectors.to_numpy().T)
    longest = np.argsort(-sizes, kind="stable")[: min(MOST_ARROWS, np.count_nonzero(sizes))]
    extent = np.abs(points).max() or 1.0
    tips = vectors.to_numpy()[longest] * extent / (np.abs(vectors.to_numpy()).max() or 1.0)
    names = [label(name) for name in vectors.index[longest]]
    has_key = max(map(len, names), default=0) > LONGEST_NAME
    ax = canvas.axes(ax, 7.0 + 0.07 * max(map(len, names)) if has_key else 6.4, 6.0)
    shown, farthest = canvas.thinned(np.hypot(*points.T)), np.argsort(-np.abs(points[:, 1]))[:NAMED_ROWS]
    ax.scatter(points[shown, 0], points[shown, 1], s=14, color=BLUE, alpha=0.6, linewidths=0)
    for tip in tips:
        ax.annotate("", tip, (0, 0), arrowprops={"arrowstyle": "->", "color": RED, "shrinkA": 0, "shrinkB": 0})
    arrows = (
        "predictors" if len(tips) == len(vectors) else f"{len(tips)} of the {len(vectors):,} predictors (the longest)"
    )
    shown_share = round(shares.sum(), SHARE_DECIMALS)
    angles = (
        "Long arrows at a small angle are correlated, so far as the plane shows them."
        if shown_share >= LEAST_SHARE
        else "That is too little for the angles between arrows to show the correlations."
    )
    title = f"Biplot of {listing(shares.index)}, which show {percent(shown_share)} of the predictors' variance"
    ax.set_title(f"{title}\n{angles}\nPoints are rows, and arrows are {arrows}.", fontsize=10)
    reach = 1.3 * extent
    ax.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal")
    for axis, (name, share) in zip((ax.xaxis, ax.yaxis), shares.items(), strict=True):
        axis.set_label_text(f"{name} ({percent(share)}){', scaled to variance 1' if share else ''}")
    if has_key:
        letters = list(string.ascii_uppercase[: len(names)])
        key = "\n".join(f"{letter}: {name}" for letter, name in zip(letters, names, strict=True))
        ax.text(1.02, 1, key, transform=ax.transAxes, va="top", fontsize=8, color=RED, linespacing=1.6)
        names = letters
    labels.settle(ax)
    styles = [{"color": RED}] * len(tips) + [{"color": BLUE}] * len(farthest)
    names += map(label, scores.index[farthest])
    labels.name_points(ax, np.vstack([tips, points[farthest]]), names, styles, arrows=len(tips))
    return ax
