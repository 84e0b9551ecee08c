"""What collinear data do determine: the effects of moving the predictors together."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mcdiag.arguments import number
from mcdiag.core.directions import MOST_DIGITS, NEARLY_AS_PRECISE, free_directions, rounded, shortened
from mcdiag.core.inference import Inference
from mcdiag.core.inflation import MODERATE, SEVERE
from mcdiag.core.linalg import Array, Mask, ratio, squared_lengths
from mcdiag.design.design import Design
from mcdiag.diagnostics.diagnosis.causes import are_dummies
from mcdiag.diagnostics.diagnosis.dependencies import dependency_weights
from mcdiag.diagnostics.diagnosis.verdict import inflated_terms, taken_by_effects
from mcdiag.diagnostics.holding import HoldsRows
from mcdiag.diagnostics.vif import marking_vifs
from mcdiag.errors import DataError
from mcdiag.report import numbers
from mcdiag.report.blocks import Block, Facts, Item, PrintedTable, Text, frame_columns, label_column
from mcdiag.report.plots import pictures
from mcdiag.report.summary import Summary
from mcdiag.wording import in_prose, listing, with_error

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_SENTENCES, MOST_NAMED = 10, 6
LONGEST_STEP = 3  # standard deviations, in a sentence
MOST_QUOTED = 4  # predictors, in a sentence that a diagnosis quotes


class Estimable(HoldsRows):
    """The combinations of collinear coefficients that the data do determine.

    A dependency c'x = const leaves the directions l with c'l = 0, and l'b is the change in the fit when the
    predictors move together that way. ``contrasts`` has a row for each of a short basis of them. Weights
    are rounded, to 0 if they can be, where that adds at most 10% to the VIF, and the estimates are those of the rounded
    rows. They are chosen from the predictors alone, so their tests and intervals hold as they stand.

    Examples
    --------
    >>> found = mc.ols("y ~ .", hald).fit().estimable()
    >>> found.to_frame().loc["x2 - x4", ["estimate", "se"]].round(3).tolist()
    [0.654, 0.049]
    >>> found.sentences[1]
    'Raising x2 by 1 and lowering x4 by 1 changes the fitted y by 0.654 (standard error 0.049).'
    """

    def __init__(self, design: Design, inference: Inference, outcome: str) -> None:
        if design.is_wide:
            raise DataError("With more columns than rows, every set of that many has a dependency. Use ridge or PCR.")
        self._design, self._inference, self._outcome = design, inference, outcome
        self._moves, self._vif = _moves(design)
        self._cov_root = cov_root = self._moves @ inference.estimate.cov_root[design.layout.first_slope :]
        self._estimates, self._errors = self._moves @ inference.estimate.slopes, inference.errors(cov_root)

    @property
    def contrasts(self) -> pd.DataFrame:
        """A row l for each combination, and a column for each slope."""
        return pd.DataFrame(self._moves, self._labels, self._design.layout.names, copy=True)

    @property
    def sentences(self) -> list[str]:
        """Each combination in words, with its standard error.

        A step that would leave the data is divided by a power of ten, and so is its estimate.
        """
        return [self._sentence(row) for row in range(len(self._moves))]

    def to_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """``estimate``, ``se``, ``t``, ``p``, ``lower``, ``upper`` and ``vif`` for each combination.

        The VIF is its variance over what that would be with uncorrelated predictors.
        """
        estimates, t = self._estimates, ratio(self._estimates, self._errors)
        margins = self._inference.critical_values(number("alpha", alpha, 0, 1), self._cov_root) * self._errors
        tests = {"estimate": estimates, "se": self._errors, "t": t, "p": self._inference.two_sided(t, self._cov_root)}
        bounds = {"lower": estimates - margins, "upper": estimates + margins}
        return pd.DataFrame({**tests, **bounds, "vif": self._vif}, self._labels)

    def best_about(self, inflated: Mask, worst: Mask, unaffected: Mask) -> str | None:
        """One with an inflated column. Best is to have no unaffected one, then to be short, then to have the worst.

        :meta private:
        """
        is_plain = ~self._moves[:, ~self._design.layout.stands_alone].any(axis=1)
        counts = np.count_nonzero(self._moves, axis=1)
        is_sound = (self._vif < MODERATE) & np.isfinite(self._errors)
        rows = np.flatnonzero(is_plain & (counts <= MOST_QUOTED) & is_sound & self._moves[:, inflated].any(axis=1))
        moved = self._moves[rows] != 0
        rows = rows[np.lexsort((~moved[:, worst].any(axis=1), counts[rows], moved[:, unaffected].any(axis=1)))]
        return self._sentence(rows[0]) if len(rows) else None

    def summary(self, *, digits: int | None = None) -> Summary:
        """Each combination as a sentence, and their tests."""
        blocks: list[Block] = [Facts(self._design.facts())]
        count, absorbed = len(self._moves), taken_by_effects(self._design)
        if not count:
            return Summary(
                "What the Data Determine", [*blocks, Text("", [" ".join([self._why_none(), *absorbed])])], digits
            )
        opening = (
            "The data say little about moving one collinear predictor alone, and more about moving them together. "
            "The predictors that a sentence does not name stay fixed."
        )
        items = [Item(self._sentence(row)) for row in range(min(count, MOST_SENTENCES))]
        table = self.to_frame()
        notes = [
            "se is the standard error, and lower to upper the 95% interval. These and the tests are valid, because "
            "the combinations were chosen without looking at the response."
        ]
        if (self._vif > SEVERE).any():
            notes.append(f"Those with a VIF above {SEVERE:g} are still poorly determined.")
        if (self._steps[:MOST_SENTENCES] < 1).any():
            notes.append("Where a sentence takes a smaller step, to stay within the data, the table has the whole one.")
        headings = {"vif": "VIF", "t": "t" if self._inference.use_t else "z"}
        columns = [
            label_column(table.index),
            *marking_vifs(frame_columns(table.rename(columns=headings), {"p": numbers.p_value}), "VIF"),
        ]
        printed = PrintedTable("", columns, notes).cut(-np.arange(count), "the first", "to_frame()", MOST_SENTENCES)
        return Summary(
            "What the Data Determine", [*blocks, Text("", [" ".join([opening, *absorbed])], items), printed], digits
        )

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Each combination with its 95% interval."""
        if not len(self._moves):
            raise DataError(f"There is nothing to plot. {self._why_none()}")
        table = self.to_frame()
        return pictures.combinations(table["estimate"], table["upper"] - table["estimate"], self._outcome, ax)

    @cached_property
    def _labels(self) -> list[str]:
        labels = []
        for move in self._moves:
            columns = np.flatnonzero(move)
            parts = [
                f"{'-' if move[j] < 0 else '+'} "
                + f"{_size(move[j])} {self._design.layout.names[j]}".removeprefix("1 ")
                for j in columns[:MOST_NAMED]
            ]
            more = f" ... ({len(columns) - MOST_NAMED:,} more)" if len(columns) > MOST_NAMED else ""
            labels.append(" ".join(parts).removeprefix("+ ") + more)
        return labels

    @cached_property
    def _steps(self) -> Array:
        """For each move, the power of ten that keeps it within the data. A dummy's own step is always within them."""
        moments, effects = self._design.about_means, self._design.effects
        dummies = are_dummies(moments if effects is None else effects.before, np.arange(moments.width))
        measured = ~dummies & ~moments.constant[:-1]
        longest = (np.abs(self._moves[:, measured]) / moments.deviations[:-1][measured]).max(axis=1, initial=0.0)
        return np.asarray(10.0 ** -np.ceil(np.log10(np.maximum(longest / LONGEST_STEP, 1.0))))

    def _sentence(self, row: int) -> str:
        step = self._steps[row]
        move, names = step * self._moves[row], self._design.layout.names
        parts = [
            f"{verb} {listing(f'{names[j]} by {_size(move[j])}' for j in np.flatnonzero(sign * move > 0))}"
            for verb, sign in (("Raising", 1), ("lowering", -1))
            if (sign * move > 0).any()
        ]
        effect = with_error(step * self._estimates[row], step * self._errors[row])
        if len(parts) == 2 and np.count_nonzero(move) > 2:
            return f"{parts[0]}, while {parts[1]}, changes {self._outcome} by {effect}."
        return f"{' and '.join(parts)} changes {self._outcome} by {effect}."

    def _why_none(self) -> str:
        if inflated := sorted(inflated_terms(self._design)):
            return f"No equation among the predictors gives a way to move {listing(inflated)} together with others."
        return "No predictor is collinear with others, so each coefficient can be read by itself."


def _size(weight: float) -> str:
    return in_prose(abs(weight), MOST_DIGITS)


def _moves(design: Design) -> tuple[Array, Array]:
    """The directions in original units, each with a first entry of 1, and their VIFs."""
    view, layout = design.for_collinearity, design.layout
    moments = view.solution.moments
    scales = np.where(moments.constant, 1.0, moments.lengths)[:-1]
    relations = dependency_weights(design) * scales
    relations /= np.abs(relations).max(axis=1, keepdims=True, initial=0.0)

    def vif(directions: Array) -> Array:
        return squared_lengths((directions @ view.solution.directions).T) / squared_lengths(directions.T)

    directions = free_directions(relations, vif, last=~layout.stands_alone[view.columns])
    # An exact dependence leaves no slack, and nor do columns that add up to a constant.
    is_free = ~view.solution.involved & ~np.isin(view.columns, view.carriers)
    limits = NEARLY_AS_PRECISE * vif(directions)
    directions = shortened(directions, vif, limits, is_free)
    moves = np.zeros((len(directions), len(layout.names)))
    moves[:, view.columns] = directions * scales
    if len(view.carriers) and (ones := design.constant_coordinates) is not None:
        # The first of the columns that add up to a constant gives up what the others gain.
        shares = design.solution.per_unit @ ones
        moves[:, view.carriers[0]] = -moves[:, view.carriers] @ shares[view.carriers] / shares[view.carriers[0]]
    firsts = moves[np.arange(len(moves)), (moves != 0).argmax(axis=1)] if moves.size else np.zeros(0)
    moves = moves / firsts[:, None] + 0.0
    moves[:, view.columns] = rounded(moves[:, view.columns], scales, vif, limits, is_free)
    return moves, vif(moves[:, view.columns] / scales)
