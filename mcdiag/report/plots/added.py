"""Added-variable plots."""

import math
from typing import Any

import numpy as np
import pandas as pd

from mcdiag.report.plots import canvas, labels
from mcdiag.report.plots.canvas import GREY, ORANGE, Axes
from mcdiag.wording import in_prose, percent

MOST_POINTS, CELLS = 2000, 40
LABEL_WIDTH = 36
ROUNDING = 9  # decimals; a tolerance that rounds to 1 is 100%


def panels(
    left: np.ndarray, residuals: "pd.Series[float]", facts: pd.DataFrame, response: str, notes: list[str], ax: Any
) -> Any:
    """``left`` has what the others leave of each column, and ``facts`` its ``slope`` and ``tolerance``."""
    if len(left) > MOST_POINTS:
        notes = [*notes, f"The {len(left):,} rows are thinned where dense."]
    page, places = (ax, [ax]) if ax is not None else _page(len(facts), notes)
    named = [
        _panel(x, residuals, str(name), slope, tolerance, response, place)
        for x, (name, slope, tolerance), place in zip(left.T, facts.itertuples(), places, strict=True)
    ]
    labels.settle(places[0])
    for points, place in zip(named, places, strict=True):
        canvas.mark_points(place, points["x"].to_numpy(), points["y"].to_numpy(), points.index)
    return page


def _page(count: int, notes: list[str]) -> tuple[Any, list[Axes]]:
    across = 2 if count == 4 else min(count, 3)
    down = math.ceil(count / across)
    width = max(3.2 * across, 5)
    figure = canvas.new_figure(width, max(0.5 + 2.9 * down, 4))
    figure.suptitle("Added variables: what the other predictors leave")
    if notes:
        figure.supxlabel(canvas.wrapped_label(" ".join(notes), int(13 * width), lines=6), fontsize=9)
    return figure, [canvas.bare(figure.add_subplot(down, across, i + 1)) for i in range(count)]


def _panel(
    x: np.ndarray, residuals: "pd.Series[float]", name: str, slope: float, tolerance: float, response: str, ax: Axes
) -> pd.DataFrame:
    """Returns the point to name: the row that pulls hardest on the slope."""
    points = pd.DataFrame({"x": x, "y": slope * x + residuals.to_numpy()}, residuals.index)
    pulling = np.abs(x * residuals.to_numpy()).argmax(keepdims=True)
    shown = np.union1d(canvas.sampled(points.to_numpy(), MOST_POINTS, CELLS), pulling)
    ax.scatter(*points.to_numpy()[shown].T, **canvas.dot_style(len(shown)))
    ends = np.array([x.min(), x.max()])
    ax.axhline(0, color=GREY, linewidth=0.8, zorder=0)
    ax.plot(ends, slope * ends, color=ORANGE)
    ax.set_xlabel(canvas.wrapped_label(f"{name} | others", LABEL_WIDTH), fontsize=9)
    ax.set_ylabel(canvas.wrapped_label(f"{response} | others", LABEL_WIDTH), fontsize=9)
    ax.set_title(f"slope {in_prose(slope)}\n{percent(round(tolerance, ROUNDING))} of its variance is left", fontsize=9)
    ax.locator_params(nbins=5)
    ax.margins(0.08)
    return points.take(pulling)
