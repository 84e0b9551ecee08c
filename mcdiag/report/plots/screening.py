"""Pictures of a choice among predictors: how they cluster, and what decided each step."""

import math
import textwrap
from typing import Any

import numpy as np
import pandas as pd

from mcdiag.report import numbers
from mcdiag.report.blocks import one_line
from mcdiag.report.plots import canvas, labels
from mcdiag.report.plots.canvas import BLUE, GREY, MOST_LABELS, ORANGE, RED, Axes, label
from mcdiag.wording import in_prose

TITLE_WIDTH, WIDEST_NAME = 64, 40  # in characters: a line of a title, and a name beside a point
_CRITERIA = {
    "vif": "VIF that decided the step",
    "correlation": "correlation that decided the step",
    "p": "p-value that decided the step",
    "aic": "AIC after the step (lower is better)",
    "bic": "BIC after the step (lower is better)",
    "cp": "C(p) after the step (lower is better)",
}
_ACTIONS = {
    "start": ("", "black", "s"),
    "add": ("added", BLUE, "o"),
    "drop": ("dropped", ORANGE, "o"),
    "skip": ("skipped", ORANGE, "o"),
}


def dendrogram(
    joins: np.ndarray, order: np.ndarray, kept: "pd.Series[bool]", threshold: float | None, ax: Axes | None
) -> Axes:
    """``joins`` is SciPy's linkage on 1 - correlation, and ``order`` that of its leaves."""
    from matplotlib.collections import LineCollection

    count, kept = len(kept), kept.iloc[order]
    ax = canvas.row_axes(ax, kept.index)
    x = [1.0] * count
    y = np.argsort(order).tolist()
    brackets = []
    for first, second, distance in zip(*joins[:, :2].astype(int).T, joins[:, 2], strict=True):
        x.append(1 - distance)
        y.append((y[first] + y[second]) / 2)
        brackets.append([(x[first], y[first]), (x[-1], y[first]), (x[-1], y[second]), (x[second], y[second])])
    ax.add_collection(LineCollection(brackets, colors="#444444", linewidths=1 if count <= MOST_LABELS else 0.4))
    stays, gone = np.flatnonzero(kept), np.flatnonzero(~kept)
    if len(stays):
        ax.plot(np.ones(len(stays)), stays, "o", color=BLUE, markersize=5, label="kept", zorder=4)
    if len(gone) and count <= MOST_LABELS:
        ax.plot(np.ones(len(gone)), gone, "o", color=GREY, markerfacecolor="white", markersize=5, label="dropped")
    if threshold is not None:
        ax.axvline(threshold, color=RED, linestyle="--", linewidth=0.8, label="threshold")
    named = np.arange(count) if count <= MOST_LABELS else _apart(stays, count / MOST_LABELS)
    ax.set_yticks(named, [label(name) for name in kept.index[named]], fontsize=9 if count <= 25 else 7)
    for text, is_kept in zip(ax.get_yticklabels(), kept.iloc[named], strict=True):
        text.set(color=BLUE if is_kept else "#666666", fontweight="bold" if is_kept else "normal")
    ax.spines["left"].set_visible(False)
    margin = max(0.5, count / 100)
    ax.set(xlim=(1.02, -0.02), ylim=(count - 1 + margin, -margin))
    ax.set_xlabel("weakest correlation within the group, ignoring its sign")
    canvas.legend_above(ax, "Clusters of terms")
    return ax


def steps(table: pd.DataFrame, criterion: str, limits: dict[str, float], misfit: str | None, ax: Axes | None) -> Axes:
    """A row for each step, with its criterion against the named ``limits``, and any ``misfit`` as a column of text."""
    values = table[criterion].to_numpy(dtype=float)
    rows = np.arange(len(table))
    is_finite = np.isfinite(values)
    actions = table["action"].to_numpy()
    moves = [f"{action} {term}".strip() for action, term in zip(actions, table["term"], strict=True)]
    ax = canvas.row_axes(ax, moves)
    if not limits:  # the criterion is then that of the whole model, which each step changes
        ax.plot(np.where(is_finite, values, np.nan), rows, color=GREY, linewidth=0.8, zorder=1)
        ax.locator_params(axis="x", nbins=6)
    for action, (name, colour, marker) in _ACTIONS.items():
        if (shown := is_finite & (actions == action)).any():
            ax.plot(values[shown], rows[shown], marker, color=colour, markersize=5, label=name, clip_on=False)
    for infinity, edge, marker in ((np.inf, 0.98, ">"), (-np.inf, 0.02, "<")):
        if (shown := values == infinity).any():
            edges, name = np.full(shown.sum(), edge), "infinite" if infinity > 0 else "perfect fit"
            ax.plot(edges, rows[shown], marker, color=GREY, transform=ax.get_yaxis_transform(), label=name)
    for (name, limit), style in zip(limits.items(), ("--", ":"), strict=False):
        if np.isfinite(limit):
            ax.axvline(limit, color=RED, linestyle=style, linewidth=1, label=f"{name} {in_prose(limit)}")
    reach = np.append(values, list(limits.values()))
    if criterion == "vif":
        ax.set_xscale("log")
        ax.set_xlim(0.9, 3 * np.max(reach, where=np.isfinite(reach), initial=10))
        canvas.plain_log(ax.xaxis)
    elif limits:
        largest = np.max(reach, where=np.isfinite(reach), initial=0) or 1.0
        ax.set_xlim(-0.03 * largest, 1.08 * largest)
    if len(table) == 1:
        ax.text(0.5, 0.2, "No term was added or dropped.", transform=ax.transAxes, ha="center", backgroundcolor="white")
    ax.grid(axis="y", color="#EEEEEE")
    ax.set(xlabel=_CRITERIA[criterion], axisbelow=True)
    if misfit is not None:
        canvas.column_beside(ax, f"{misfit} after the step", (numbers.significant(x, 4) for x in table.iloc[:, -1]))
    canvas.legend_above(ax, "Selection of terms")
    return ax


def _apart(positions: np.ndarray, gap: float) -> np.ndarray:
    """Those of some rising positions that leave room for a label each."""
    spaced: list[int] = []
    for position in positions.tolist():
        if not spaced or position - spaced[-1] >= gap:
            spaced.append(position)
    return np.array(spaced, dtype=int)


def mallows(counts: np.ndarray, cp: np.ndarray, names: list[str], ax: Axes | None) -> Axes:
    """C(p) against p, for every subset."""
    ax, title = _subset_axes("Mallows's C(p)", cp, names, ax)
    ends = [counts.min(), counts.max()]
    ax.plot(ends, ends, color=GREY, linestyle="--", linewidth=0.8, label="C(p) = p")
    _subset_points(counts, cp, "C(p)", ax)
    if cp.max() > 3 * (limit := max(10, 5 * math.ceil(counts.max() / 5))):
        _log_above(ax, limit, cp.min(), cp.max())
    return _name_subsets(counts, cp, names, title, ax)


def subsets(counts: np.ndarray, values: np.ndarray, criterion: str, names: list[str], ax: Axes | None) -> Axes:
    """The same for any other criterion."""
    ax, title = _subset_axes(f"Best subsets by {criterion}", values, names, ax)
    _subset_points(counts, values, criterion, ax)
    return _name_subsets(counts, values, names, title, ax)


def _subset_axes(heading: str, values: np.ndarray, names: list[str], ax: Axes | None) -> tuple[Axes, str]:
    """With a title that names the lowest."""
    lowest = textwrap.wrap(f"Lowest: {one_line(names[values.argmin()])}", TITLE_WIDTH)
    return canvas.axes(ax, height=4.2 + 0.2 * len(lowest)), "\n".join([heading, *lowest]).replace("$", r"\$")


def _subset_points(counts: np.ndarray, values: np.ndarray, criterion: str, ax: Axes) -> None:
    lowest = [values.argmin()]
    ax.plot(counts, values, "o", color=BLUE, markersize=4, zorder=4)
    ax.plot(counts[lowest], values[lowest], "o", color=RED, label="lowest", zorder=4)
    ax.locator_params(axis="x", integer=True)
    ax.set(xlabel="p, the number of coefficients", ylabel=criterion, xlim=(counts.min() - 0.5, counts.max() + 0.5))


def _name_subsets(counts: np.ndarray, values: np.ndarray, names: list[str], title: str, ax: Axes) -> Axes:
    """Where there is room. A sum that was cut short would read as the name of one term."""
    canvas.legend_above(ax, title)
    ax.title.set_fontsize(10)
    order = np.argsort(values, kind="stable")
    short = {i: label(names[i]) for i in order[:MOST_LABELS].tolist() if len(names[i]) <= WIDEST_NAME}
    labels.name_lone_points(ax, np.column_stack([counts, values]), short)
    return ax


def _log_above(ax: Any, limit: int, low: float, high: float) -> None:
    """A scale on which subsets far above the line do not squash the rest."""
    decades = math.log10(high / limit)
    ax.set_yscale("symlog", linthresh=limit, linscale=max(decades, 1))
    factors = (2, 5, 10) if decades < 2 else (10,)
    powers = range(0, math.ceil(decades), math.ceil(decades / 6))
    above = [limit * factor * 10.0**power for power in powers for factor in factors]
    ax.set_yticks([*np.linspace(-limit, limit, 11), *above])
    ax.set(ylim=(min(low, 0) - limit / 20, high * 1.3 ** max(decades, 1)), ylabel=f"C(p) (log scale above {limit})")
    canvas.plain_log(ax.yaxis)
