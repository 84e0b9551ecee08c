"""Ellipses: a joint confidence region, the errors along a trace, and the spread of two predictors."""

from typing import Any

import numpy as np
import pandas as pd

from mcdiag.report.plots import canvas
from mcdiag.report.plots.canvas import BLUE, GREY, ORANGE, RED, Axes, label
from mcdiag.wording import in_prose, probability

CELLS = 80  # of the grid that thins many points
REACH = 2  # in standard deviations, of the ellipse about two predictors
FARTHEST_ORIGIN = 12  # in margins of the separate intervals; beyond it the region would shrink to a dot


def outline_of(half_widths: np.ndarray, correlation: float) -> np.ndarray:
    """Two cosines that are out of phase by arccos(r) trace the ellipse u' [[1, r], [r, 1]]^-1 u = 1."""
    angles = np.linspace(0, 2 * np.pi, 361)[:, None] + [0, np.arccos(np.clip(correlation, -1, 1))]
    return np.asarray(half_widths * np.cos(angles))


def _outline_of_covariance(covariance: np.ndarray) -> np.ndarray:
    """Its shadow on each axis is one standard deviation either way."""
    deviations = np.sqrt(np.diag(covariance))
    return outline_of(deviations, covariance[0, 1] / (deviations.prod() or 1.0))


def along_a_trace(path: pd.DataFrame, covariances: dict[int, np.ndarray], ax: Axes | None) -> Axes:
    """``path`` has two coefficients, and ``covariances`` their matrix at some of its rows."""
    ax = canvas.axes(ax, 6.8, 5)
    ax.plot(*path.to_numpy().T, color=GREY, linewidth=0.8)
    for i, (row, covariance) in enumerate(covariances.items()):
        centre, style = path.to_numpy()[row], canvas.line_style(i)
        name = f"{path.index.name} = {in_prose(path.index[row], 2)}"
        ax.plot(*(centre + _outline_of_covariance(covariance)).T, label=name, **style)
        ax.plot(*centre, "o", color=style["color"], markersize=4)
    ax.set(xlabel=f"coefficient of {label(path.columns[0])}", ylabel=f"coefficient of {label(path.columns[1])}")
    caveat = "They leave out the bias, so they are not confidence regions."
    ax.set_title(f"Estimates, with ellipses of one standard error\n{caveat}", fontsize=10)
    ax.locator_params(nbins=6)
    canvas.legend(ax, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def principal_axes(
    points: np.ndarray, covariance: pd.DataFrame, axes: pd.DataFrame, title: str, ax: Axes | None
) -> Axes:
    """Two predictors about their means. ``axes`` has a column for each component: its standard deviation in them."""
    ax = canvas.axes(ax, 7.4, 5)
    shown = canvas.sampled(points, canvas.MOST_POINTS, CELLS)
    style: dict[str, Any] = canvas.dot_style(len(shown)) | {"color": GREY}
    ax.scatter(points[shown, 0], points[shown, 1], **style)
    outline = REACH * _outline_of_covariance(covariance.to_numpy())
    ax.plot(*outline.T, color=GREY, linewidth=0.8, label=f"{REACH} standard deviations")
    for i, (name, half) in enumerate(axes.items()):
        ends = REACH * np.outer(half, [-1, 1])
        ax.plot(*ends, marker=".", linewidth=2, label=name, **canvas.line_style(i))
    ax.set_aspect("equal", adjustable="datalim")
    ax.set(xlabel=covariance.columns[0], ylabel=covariance.columns[1])
    ax.set_title(title, fontsize=10)
    canvas.legend(ax, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def ellipse(
    centre: "pd.Series[float]",
    outline: np.ndarray,
    margins: np.ndarray,
    alpha: float,
    correlation: float,
    pvalue: float,
    ax: Axes | None,
) -> Axes:
    ax, estimate = canvas.axes(ax, 6.4, 5.6), centre.to_numpy()
    _region(outline, f"{_level(alpha)} joint region", ax)
    box = estimate + margins * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1], [-1, -1]])
    ax.plot(*box.T, "--", color=ORANGE, label=f"separate {_level(alpha)} intervals")
    ax.plot(*estimate, "o", color=BLUE, label="estimate")
    is_near = np.abs(estimate) <= FARTHEST_ORIGIN * margins
    ax.update_datalim([np.where(is_near, 0, estimate)])
    ax.margins(0.08)
    ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())
    facts = f"The estimates have correlation {correlation:.3f}. Test that both are 0: {probability(pvalue)}."
    return _finish(centre.index, facts, "both 0" if is_near.all() else "both 0 (far off the plot)", ax)


def band(names: pd.Index, weights: np.ndarray, estimate: float, margin: float, alpha: float, ax: Axes | None) -> Axes:
    """The pairs whose combination with ``weights`` is within ``margin`` of ``estimate``."""
    ax, sizes = canvas.axes(ax, 6.4, 5.6), np.where(weights == 0, 1.0, np.abs(weights))
    reach = 1.5 * (abs(estimate) + margin)
    signs = np.sign(weights)  # the weights, in units that make the plot a square
    across, along = signs / np.abs(signs).sum(), 2 * reach * np.array([-signs[1], signs[0]])
    corners = [(estimate + side * margin) * across + end * along for side, end in ((-1, -1), (-1, 1), (1, 1), (1, -1))]
    _region(np.array(corners) / sizes, f"{_level(alpha)} joint region, which has no end", ax)
    best = (estimate * across + np.outer([-1, 1], along)) / sizes
    ax.plot(*best.T, color=BLUE, linestyle=":", label="estimates that fit equally well")
    ax.set(xlim=(-reach / sizes[0], reach / sizes[0]), ylim=(-reach / sizes[1], reach / sizes[1]))
    combination = f"the coefficient of {label(names[int(weights[0] == 0)])}"
    if weights.all():
        combination = f"{label(names[0])} {'+' if weights[1] > 0 else '-'} {in_prose(sizes[1])} {label(names[1])}"
    return _finish(names, f"Under the exact dependence, the data determine only\n{combination}.", "both 0", ax)


def _level(alpha: float) -> str:
    return f"{100 * (1 - alpha):g}%"


def _region(outline: np.ndarray, name: str, ax: Axes) -> None:
    ax.fill(*outline.T, facecolor=BLUE + "30", edgecolor=BLUE, label=name)


def _finish(names: pd.Index, facts: str, origin: str, ax: Axes) -> Axes:
    ax.axhline(0, color=GREY, linewidth=0.8, zorder=0)
    ax.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    ax.plot(0, 0, "X", color=RED, markersize=8, label=origin)
    ax.set(xlabel=f"coefficient of {label(names[0])}", ylabel=f"coefficient of {label(names[1])}")
    ax.set_title(f"Joint confidence region\n{facts}", fontsize=10)
    ax.locator_params(nbins=6)
    canvas.legend_below(ax, 2)
    return ax
