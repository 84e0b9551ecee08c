"""The numbers behind the picture of a fitted plane."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd

from mcdiag.arguments import two_positions
from mcdiag.core.inference.hat import one_minus_leverage, orthonormal_rows
from mcdiag.core.linalg import Array, Indices
from mcdiag.diagnostics.pivotal import pivotal_rows
from mcdiag.fitting.fit import Fit
from mcdiag.fitting.glm.maximum import Maximum
from mcdiag.fitting.leaving_out import without_row
from mcdiag.report.plots import planes
from mcdiag.results.plots.ellipse import PARALLEL, free_directions
from mcdiag.results.plots.glm_residuals import on_the_link_scale

MOST_POINTS, MOST_PLANES = 300, 25
TILTS = np.linspace(-1, 1, 5)  # of a fan's planes: the most that a corner moves, in ranges of the heights
NOTE_WIDTH = 80


def plot_plane(fit: Fit, first: str, second: str, ax: Any) -> Any:
    """Any other columns are held at their means, and the response is adjusted for them.

    A GLM's plane is its linear predictor without the offset, and the rows are on the same scale.
    """
    fit.require_finite("No plane is drawn")
    design, solved, is_linear = fit.predictors, fit.solved, fit.family.is_linear
    estimate = design.least_squares
    names, means = design.encoder.names, fit.design.about_means.means[:-1]
    pair = two_positions(first, second, names, "column")
    rows = design.rows("plot_plane()")
    residuals = estimate.residuals(rows.matrix)
    gaps = on_the_link_scale(solved) if isinstance(solved, Maximum) else residuals
    shown = np.unique(np.linspace(0, len(residuals) - 1, MOST_POINTS).astype(int))
    values = rows.predictors[:, pair]
    corners = _corners(values)
    at = np.tile(means, (len(shown) + 4, 1))
    at[:, pair] = np.vstack([corners, values[shown]])
    heights = estimate.predict(at)
    response = str(design.formula.response) if is_linear else fit.family.fitted_quantity(design).removeprefix("the ")
    response += " (others at their means)" if len(names) > 2 else ""
    points = pd.DataFrame(
        np.column_stack([values[shown], heights[4:] + gaps[shown]]), columns=[*(names[j] for j in pair), response]
    )
    free = free_directions(design.solution)[np.add(pair, design.layout.first_slope)]
    if free.any():
        return _plot_fan(points, corners, heights[:4], values, means[pair], free[:, free.any(axis=0)], ax)

    q = orthonormal_rows(estimate.basis, rows)
    rest = one_minus_leverage(q, rows.absorbed_leverage())
    falls = np.nan_to_num(residuals * rows.root_weights() / rest)[:, None] * (q @ estimate.basis.scores(at[:4]).T)
    leading = np.argsort(-np.abs(falls).max(axis=1))[:MOST_PLANES]
    refits = heights[:4] - falls[leading]
    separated: list[Any] = []
    if not is_linear:
        refits, separated = _refitted(fit, leading[~np.isnan(rest[leading])], at[:4])
    notes = [
        f"Without {group.which}, the data would not determine the plane at all."
        for group in pivotal_rows(design, rows, np.arange(len(rest)), rest)
        if group.is_exact and {names[j] for j in pair} & set(group.columns)
    ]
    notes += [f"Without row {label}, the response would be separated." for label in separated]
    return planes.plane(points, corners, heights[:4], refits, textwrap.fill("".join(notes[:1]), NOTE_WIDTH), ax)


def _refitted(fit: Fit, positions: Indices, corners: Array) -> tuple[Array, list[Any]]:
    """The heights without each of some rows; and the labels of those without which they are not finite."""
    heights, separated = [], []
    for row in positions.tolist():
        if (solved := without_row(fit, row)).converged:
            heights.append(solved.linear_predictor(corners))
        else:
            separated.append(fit.design.row_labels("plot_plane()")[row])
    return np.reshape(heights, (-1, len(corners))), separated


def _corners(values: Array) -> Array:
    """Of the smallest rectangle that holds the rows. A constant column gets room on both sides."""
    low, high = values.min(axis=0), values.max(axis=0)
    room = np.where(high > low, 0, np.maximum(np.abs(low) / 2, 1))
    (low_x, low_y), (high_x, high_y) = low - room, high + room
    return np.array([[low_x, low_y], [high_x, low_y], [high_x, high_y], [low_x, high_y]])


def _plot_fan(
    points: pd.DataFrame, corners: Array, heights: Array, values: Array, centre: Array, free: Array, ax: Any
) -> Any:
    """Adding any column of ``free`` to the two slopes tilts the plane about the means, and changes no fitted value."""
    sides = np.ptp(corners, axis=0)
    square, free = (corners - centre) / sides, free * sides[:, None]  # in units that make the floor a unit square
    axes, sizes, _ = np.linalg.svd(free / np.abs(free).max(axis=0), full_matrices=False)
    axes = axes[:, sizes > PARALLEL * sizes[0]]
    reach = np.ptp(np.append(points.iloc[:, 2].dropna(), heights)) or 1.0
    rises = (square @ axes / np.abs(square @ axes).max(axis=0)).T * reach
    tilted = [heights + tilt * rise for rise in rises for tilt in TILTS if tilt]
    hinge = np.zeros((1, 2)) if len(rises) == 2 else _line_across(square, np.array([-axes[1, 0], axes[0, 0]]))
    slopes = np.array([heights[1] - heights[0], heights[3] - heights[0]])
    hinge = np.column_stack([centre + hinge * sides, heights[0] + (hinge - square[0]) @ slopes])
    note = ""
    if np.abs((values - centre) / sides @ axes).max() > PARALLEL:
        points = points * [1, 1, np.nan]
        note = "Other columns share the dependence and make up for any tilt, so the rows\nhave no height of their own."
    return planes.fan(points, corners, np.array([heights, *tilted]), hinge, note, ax)


def _line_across(square: Array, direction: Array) -> Array:
    """The ends of the line through the origin, where it leaves the square."""
    moves = np.abs(direction) > PARALLEL
    crossings = np.sort(square[[0, 2]][:, moves] / direction[moves], axis=0)
    return np.outer([crossings[0].max(), crossings[1].min()], direction)
