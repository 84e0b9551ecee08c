"""What collinear data do determine: the effects of moving the predictors together."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from mcdiag.arguments import number
from mcdiag.core.collinearity.directions import MOST_DIGITS
from mcdiag.core.collinearity.inflation import MODERATE, SEVERE
from mcdiag.core.inference.wald import LEVEL, Inference
from mcdiag.core.linalg import Array, Mask, ratio
from mcdiag.design.design import Design
from mcdiag.diagnostics.diagnosis.equation import signed_sum
from mcdiag.diagnostics.diagnosis.verdict import inflated_terms, taken_by_effects
from mcdiag.diagnostics.holding import HoldsRows
from mcdiag.diagnostics.moves import dummy_columns, possible_moves, tied_columns
from mcdiag.diagnostics.vif import marking_vifs
from mcdiag.errors import DataError
from mcdiag.report import numbers
from mcdiag.report.blocks import Facts, Item, PrintedTable, Text, frame_columns, label_column
from mcdiag.report.plots import pictures
from mcdiag.report.plots.canvas import Axes
from mcdiag.report.summary import Summary
from mcdiag.wording import counted, in_prose, listing, with_error

MOST_SENTENCES, MOST_NAMED = 10, 6
LONGEST_STEP = 3  # standard deviations, in a sentence
MOST_QUOTED = 4  # predictors, in a sentence that a diagnosis quotes
TITLE = "What the Data Determine"


class Estimable(HoldsRows):
    """The combinations of collinear coefficients that the data do determine.

    A dependency c'x = const leaves the directions l with c'l = 0, and l'b is the change in the fit when the
    predictors move together that way. ``contrasts`` has a row for each of a short basis of them. Weights
    are rounded, to 0 if they can be, where that adds at most 10% to the VIF, and the estimates are those of the rounded
    rows. Their errors and tests are the fit's own, and hold as far as those do.

    Only possible moves are listed: of measurements that no other term is built from, or of two dummies. One is left out
    if it is no more precise than its parts under the fit's covariance, or has no standard error there.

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
        moves, vif = possible_moves(design)
        is_kept = (vif <= SEVERE) & _gain_precision(design, inference, moves)
        self._moves = moves[is_kept]
        self._vif = vif[is_kept]
        self._withheld = int((~is_kept).sum())
        self._cov_root = self._moves @ inference.estimate.cov_root[design.layout.first_slope :]
        self._estimates, self._errors = self._moves @ inference.estimate.slopes, inference.errors(self._cov_root)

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
        is_sound = self._vif < MODERATE
        rows = np.flatnonzero(is_plain & (counts <= MOST_QUOTED) & is_sound & self._moves[:, inflated].any(axis=1))
        moved = self._moves[rows] != 0
        rows = rows[np.lexsort((~moved[:, worst].any(axis=1), counts[rows], moved[:, unaffected].any(axis=1)))]
        return self._sentence(rows[0]) if len(rows) else None

    def summary(self, *, digits: int | None = None) -> Summary:
        """Each combination as a sentence, and their tests."""
        facts = Facts(self._design.facts())
        count, absorbed = len(self._moves), taken_by_effects(self._design)
        if not count:
            return Summary(TITLE, [facts, Text("", [" ".join([self._why_none(), *absorbed])])], digits)
        opening = (
            "The data say more about moving these collinear predictors together than about moving one alone. "
            "The predictors that a sentence does not name stay fixed."
        )
        items = [Item(self._sentence(row)) for row in range(min(count, MOST_SENTENCES))]
        table = self.to_frame()
        notes = [
            "se is the standard error, and lower to upper the 95% interval. They come from the fit's covariance "
            f"({self._design.covariance.name}), and can be trusted only as far as the fit's own tests.",
            *self._caveats(),
            *self._left_out(),
        ]
        if (self._steps[:MOST_SENTENCES] < 1).any():
            notes.append("Where a sentence takes a smaller step, to stay within the data, the table has the whole one.")
        headings = {"vif": "VIF", "t": "t" if self._inference.use_t else "z"}
        figures = frame_columns(table.rename(columns=headings), {"p": numbers.p_value})
        printed = PrintedTable("", [label_column(table.index), *marking_vifs(figures, "VIF")], notes)
        printed = printed.cut(-np.arange(count), "the first", "to_frame()", MOST_SENTENCES)
        return Summary(TITLE, [facts, Text("", [" ".join([opening, *absorbed])], items), printed], digits)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Each combination with its 95% interval."""
        if not len(self._moves):
            raise DataError(f"There is nothing to plot. {self._why_none()}")
        table = self.to_frame()
        return pictures.combinations(table["estimate"], table["upper"] - table["estimate"], self._outcome, ax)

    @cached_property
    def _labels(self) -> list[str]:
        return [_as_a_sum(move, self._design.layout.names) for move in self._moves]

    @cached_property
    def _steps(self) -> Array:
        """For each move, the power of ten that keeps it within the data. A dummy's own step is always within them."""
        moments = self._design.about_means
        measured = ~dummy_columns(self._design) & ~moments.constant[:-1]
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

    @cached_property
    def _tied(self) -> list[str]:
        """The inflated terms that cannot move alone."""
        layout = self._design.layout
        terms = dict.fromkeys(layout.term_of(j) for j in np.flatnonzero(tied_columns(self._design)).tolist())
        inflated = inflated_terms(self._design)
        return [term for term in terms if term in inflated]

    def _why_none(self) -> str:
        if not (inflated := inflated_terms(self._design)):
            return "No predictor is collinear with others, so each coefficient can be read by itself."
        others = listing(sorted(inflated.difference(self._tied)), "or")
        reasons = [f"No possible move of {others} with others was found to be well determined."] if others else []
        return " ".join([*reasons, *self._left_out()])

    def _caveats(self) -> Iterator[str]:
        covariance = self._design.covariance
        if self._design.selected:
            yield "The response chose these terms, so the intervals are too short. Use those of the full model."
        if covariance.needs_rows and covariance.kind != "cr2":
            yield "In a small sample such errors are too small, and fit.safer().estimable() corrects them."

    def _left_out(self) -> Iterator[str]:
        if self._tied:
            yield (
                f"{listing(self._tied)} cannot move while all else stays fixed, because some columns are built from "
                "others. To see such an effect, predict two rows and compare them."
            )
        if self._withheld:
            yield (
                f"This leaves out {counted(self._withheld, 'combination')} with a VIF above {SEVERE:g}, no standard "
                "error, or no gain in precision under the fit's covariance."
            )


def _gain_precision(design: Design, inference: Inference, moves: Array) -> Mask:
    """Whether each move has an interval, and one no wider than that of the least certain of its parts alone."""
    cov_root = moves @ inference.estimate.cov_root[design.layout.first_slope :]
    together = inference.critical_values(LEVEL, cov_root) * inference.errors(cov_root)
    alone = design.layout.slopes_of(inference.margins(LEVEL))
    alone = np.where(design.solution.involved | np.isnan(alone), np.inf, alone)
    widest = (np.abs(moves) * np.where(moves != 0, alone, 0.0)).max(axis=1, initial=0.0)
    return np.asarray(np.isfinite(together) & (together <= widest))


def _as_a_sum(move: Array, names: list[str]) -> str:
    columns = np.flatnonzero(move)
    text = signed_sum([(move[j], f"{_size(move[j])} {names[j]}".removeprefix("1 ")) for j in columns[:MOST_NAMED]])
    return f"{text} ... ({len(columns) - MOST_NAMED:,} more)" if len(columns) > MOST_NAMED else text


def _size(weight: float) -> str:
    return in_prose(abs(weight), MOST_DIGITS)
