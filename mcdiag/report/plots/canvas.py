"""What all plots share: axes, colours that survive colour blindness, and labels that stay text."""

import math
import textwrap
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mcdiag.errors import DataError
from mcdiag.report.blocks import one_line
from mcdiag.report.plots import labels

if TYPE_CHECKING:
    from matplotlib.axes import Axes as Axes
else:
    Axes = Any  # so that matplotlib is imported only to draw

# Okabe and Ito's palette
COLOURS = BLUE, ORANGE, GREEN, RED, PURPLE, SKY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9"
GREY = "#8C8C8C"
MOST_LABELS, MOST_POINTS = 60, 5000
LONGEST_LABEL = 40  # characters


def new_figure(width: float, height: float) -> Any:
    import matplotlib.pyplot as plt

    return plt.figure(figsize=(width, height), layout="constrained")


def axes(ax: Axes | None, width: float = 6.4, height: float = 4.2) -> Axes:
    return ax if ax is not None else bare(new_figure(width, height).add_subplot())


def bare(ax: Axes) -> Axes:
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def require(count: int) -> None:
    if not count:
        raise DataError("The model has no predictors, so there is nothing to plot.")


def plain_log(axis: Any) -> None:
    """Ticks of a log scale as ordinary numbers."""
    axis.set_major_formatter(lambda value, _: f"{value:g}")
    axis.set_minor_formatter("")


def stride(count: int, most: int) -> int:
    """The step that takes at most ``most`` of so many items, evenly."""
    return max(math.ceil(count / most), 1)


def thinned(interest: np.ndarray) -> np.ndarray:
    """Positions of the points to draw: the most interesting, and an even spread of the rest."""
    half = MOST_POINTS // 2
    return np.union1d(np.argsort(-interest)[:half], np.arange(0, len(interest), stride(len(interest), half)))


def sampled(points: np.ndarray, most: int, cells: int) -> np.ndarray:
    """Which of many (x, y) to draw: a random sample to show their density, and one from each occupied cell of a grid.

    So no outlier is lost, and no false gap opens between the sample and the extremes.
    """
    if len(points) <= most:
        return np.arange(len(points))
    x, y = ((cells * (side - side.min()) / (np.ptp(side) or 1)).astype(np.intp) for side in points.T)
    occupants = np.full((cells + 1) ** 2, -1)
    occupants[x * (cells + 1) + y] = np.arange(len(points))
    return np.union1d(np.random.default_rng(0).choice(len(points), most, replace=False), occupants[occupants >= 0])


def dot_style(count: int) -> dict[str, Any]:
    """For ``scatter``: smaller and fainter as the points grow many."""
    size, alpha = (16, 0.8) if count <= 100 else (9, 0.5) if count <= 1000 else (4, 0.35)
    return {"s": size, "alpha": alpha, "color": BLUE, "linewidths": 0}


def line_style(number: int) -> dict[str, Any]:
    """Each colour in turn, and then each again with dashes."""
    return {"color": COLOURS[number % len(COLOURS)], "linestyle": "-" if number < len(COLOURS) else "--"}


def row_axes(ax: Axes | None, names: Collection[object]) -> Axes:
    """Axes with a row for each name, from the top down, and as wide beside long names as beside short ones."""
    require(len(names))
    ax = axes(ax, 6.2 + room_for(names), max(2.8, 1.6 + 0.17 * min(len(names), MOST_LABELS)))
    ax.set_ylim(len(names) - 0.5, -0.5)
    name_ticks(ax.yaxis, names)
    return ax


def column_beside(ax: Axes, heading: str, cells: Iterable[str]) -> None:
    """Text for each row, on the right."""
    right = ax.secondary_yaxis("right")
    right.set_ylabel(heading)
    name_ticks(right.yaxis, cells)
    right.spines[:].set_visible(False)


def room_for(names: Iterable[object]) -> float:
    """About how many inches the longest name takes as a tick label."""
    return 0.06 * max((len(label(name)) for name in names), default=0)


def shortened(text: object, most: int) -> str:
    """One line, cut in the middle, since long names often differ only at their ends."""
    line, tail = one_line(text), (most - 3) // 2
    return line if len(line) <= most else f"{line[: most - 3 - tail]}...{line[-tail:]}"


def label(text: object, longest: int = LONGEST_LABEL) -> str:
    """Text that matplotlib will not read as mathematics, cut to a length that fits."""
    return shortened(text, longest).replace("$", r"\$")


def wrapped_label(text: object, width: int, lines: int = 2) -> str:
    """The same over several lines, so that less of it is cut."""
    return "\n".join(label(line, width) for line in textwrap.wrap(shortened(text, width * lines), width))


def name_ticks(axis: Any, names: Iterable[object], **style: Any) -> None:
    """A label for each position, or for evenly spaced ones if there are too many."""
    texts = [label(name) for name in names]
    step = stride(len(texts), MOST_LABELS)
    axis.set_ticks(range(0, len(texts), step), texts[::step], fontsize=9 if len(texts) <= 25 else 7, **style)
    axis.set_tick_params(length=0)


def largest(sizes: "pd.Series[Any]", title: str) -> tuple[np.ndarray, str]:
    """The positions of as many of the largest as can be named, in their order, and a title that says if any are not."""
    rows = np.sort(np.argsort(-np.nan_to_num(sizes.to_numpy(dtype=float)), kind="stable")[:MOST_LABELS])
    return rows, f"{title} (largest {MOST_LABELS} of {len(sizes):,})" if len(sizes) > MOST_LABELS else title


def legend(ax: Any, **style: Any) -> None:
    ax.legend(frameon=False, fontsize=9, **style)


def legend_above(ax: Any, title: str, side: str = "center", **style: Any) -> None:
    """The title, and any legend in a row between it and the axes."""
    ax.set_title(title, loc=side, pad=22)
    if ax.get_legend_handles_labels()[0]:
        place = {"loc": f"lower {side}", "bbox_to_anchor": (0 if side == "left" else 0.5, 1), "borderaxespad": 0}
        legend(ax, ncols=4, columnspacing=1, handletextpad=0.4, **place, **style)


def legend_below(ax: Any, columns: int) -> None:
    """Under the x axis's label, where no line can cross it. A figure that makes no room there gets it inside."""
    from matplotlib.transforms import ScaledTranslation

    if ax.figure.figure.get_layout_engine() is None:
        ax.legend(fontsize=9, framealpha=1, edgecolor="none")
        return
    below = ax.transAxes + ScaledTranslation(0, -0.45, ax.figure.dpi_scale_trans)
    legend(ax, loc="upper center", bbox_to_anchor=(0.5, 0), bbox_transform=below, ncols=columns, columnspacing=1.2)


def mark_points(ax: Any, x: np.ndarray, y: np.ndarray, names: Iterable[object], **style: Any) -> None:
    """Name points, clear of each other and of the lines drawn so far. Set the limits first."""
    labels.name_points(ax, np.column_stack([x, y]), [label(name) for name in names], [style] * len(x))
