"""How far the fit moves when one row, or one term, is left out."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from mcdiag.core.collinearity.deletion import row_changes, row_inflation, term_deletions
from mcdiag.core.collinearity.inflation import MODERATE, SEVERE
from mcdiag.core.inference.wald import Inference
from mcdiag.core.linalg import Array, Mask
from mcdiag.core.rows import Mixing, Rows
from mcdiag.design.predictors import Predictors
from mcdiag.diagnostics.holding import HoldsRows
from mcdiag.diagnostics.pivotal import MOST_GROUPS, PivotalRows, pivotal_rows
from mcdiag.diagnostics.vif import severity, vif_column
from mcdiag.errors import DataError
from mcdiag.locking import one_thread_at_a_time
from mcdiag.report import numbers
from mcdiag.report.blocks import Block, Column, Facts, Item, PrintedTable, Text, label_column
from mcdiag.report.plots import deletion
from mcdiag.report.plots.canvas import Axes
from mcdiag.report.summary import Summary
from mcdiag.wording import counted, in_prose

MOST_ROWS = 15  # that are printed


def _differ(low: float, high: float) -> bool:
    """Whether two VIFs tell different stories."""
    return high >= MODERATE and high > low * (2 if severity(low) != severity(high) else 5)


class Stability(HoldsRows):
    """Leave-one-out results: by closed forms, or for a GLM by fitting again.

    ``rows`` has ``max_change`` (the largest move of a slope, in the full fit's standard errors),
    ``sign_flips`` and ``max_vif`` (the largest adjusted VIF). ``terms`` has the coefficients with
    each term left out. The summary and the plot also name the rows of leverage 1, without which some
    coefficients cannot be estimated.

    Examples
    --------
    >>> stability = mc.ols("y ~ .", hald).fit().stability()
    >>> stability.terms.loc["x4"].round(2).tolist()
    [48.19, 1.7, 0.66, 0.25, nan]
    """

    _from_rows = ("_blocks",)

    def __init__(self, predictors: Predictors, inference: Inference) -> None:
        if not predictors.for_collinearity.solution.rank:
            raise DataError("The model has no predictor that varies, so there are no slopes to move.")
        if np.isnan(predictors.layout.slopes_of(inference.bse)).all():
            raise DataError("Moves are measured in standard errors, and this covariance gives none for the slopes.")
        self._predictors, self._inference = predictors, inference
        predictors.rows("stability()")  # which refuses if there are none

    @cached_property
    def rows(self) -> pd.DataFrame:
        """For each row left out. A row without which a coefficient cannot be estimated has no ``max_change``."""
        return self._by_closed_forms()

    def _by_closed_forms(self) -> pd.DataFrame:
        view, changes = self._predictors.for_collinearity, self._changes
        rows = self._single_rows
        if len(view.carriers):
            rows = Mixing(np.append(view.columns, -1)).rows(rows)
        vif = row_inflation(view.solution, view.starts, rows)
        columns = {"max_change": changes[:, 0], "sign_flips": changes[:, 2].astype(int), "max_vif": vif}
        return pd.DataFrame(columns, index=self._labels)

    @cached_property
    def terms(self) -> pd.DataFrame:
        """A row of coefficients for each term left out."""
        layout = self._predictors.layout
        return pd.DataFrame(term_deletions(self._predictors.solution, layout.starts), layout.terms, layout.param_names)

    def to_frame(self) -> pd.DataFrame:
        """The same as ``rows``."""
        return self.rows.copy()

    def summary(self, *, digits: int | None = None) -> Summary:
        """The rows that matter most, and the coefficients with each term left out."""
        return Summary("Stability", self._blocks, digits)

    @cached_property
    def _blocks(self) -> list[Block]:
        rows = self.rows
        with one_thread_at_a_time():
            change, flips, without = rows[["max_change", "sign_flips", "max_vif"]].to_numpy(dtype=float).T
        is_lost = ~np.isfinite(change)
        columns = [
            Column("row left out", rows.index, numbers.plain, left=True),
            Column("largest move (SEs)", change),
            Column("sign flips", np.where(is_lost, np.nan, flips), numbers.count),
            vif_column("largest VIF", without),
        ]
        interest = self._interest(change, without)
        for group in self._pivotal[:MOST_GROUPS]:
            interest[group.positions[:2]] = np.inf
        table = PrintedTable("Leaving out one row", columns, list(self._notes()))
        table = table.cut(interest, "those that move a slope or a VIF most", "rows", MOST_ROWS)
        blocks: list[Block] = [Facts(self._predictors.facts()), table]
        if len(self._predictors.layout.names) <= 20:
            values = np.vstack([self._params, self.terms.to_numpy()]).T
            columns = [label_column(["(none)", *self.terms.index], "left out")]
            columns += [Column(name, column) for name, column in zip(self.terms.columns, values, strict=True)]
            blocks.append(PrintedTable("Coefficients, leaving out one term", columns))
        else:
            blocks.append(Text("", ["The coefficients with each term left out are too many to show; see .terms."]))
        sentences = [
            *self._on_pivotal_rows(),
            *self._on_slopes(np.where(is_lost, np.nan, change)),
            *self._on_collinearity(without, is_lost),
        ]
        reading = [Item(sentence) for sentence in sentences]
        return [*blocks, Text("Reading", items=reading)]

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Each row's effect on the slopes, against the largest VIF without it. Rows of leverage 1 are shown above."""
        groups = [group for group in self._pivotal if group.is_exact]
        captions = [f"Without {group.which}, {group.loss}" for group in groups[:MOST_GROUPS]]
        named = sum(len(group.labels) for group in groups[:MOST_GROUPS])
        if others := int(self.rows["max_change"].isna().sum()) - named:
            captions.append(f"{counted(others, 'other row' if named else 'row')} of leverage 1")
        if separating := int(np.isinf(self.rows["max_change"]).sum()):
            captions.append(f"{counted(separating, 'row')} without which the response is separated")
        return deletion.row_deletion(self.rows, self._max_vif, captions, ax)

    def _interest(self, change: Array, without: Array) -> Array:
        """Of each row, from its move and the VIF without it."""
        shift = np.abs(np.log2(without / vif)) if np.isfinite(vif := self._max_vif) else 0.0
        return np.where(np.isnan(change), 0.0, np.fmax(change, shift))

    def _notes(self) -> Iterator[str]:
        yield "SEs are the standard errors of the fit to all rows."
        if not np.isfinite(self.rows["max_change"]).all():
            yield "A dot marks a row without which some coefficients cannot be estimated."

    @property
    def _params(self) -> Array:
        return self._inference.estimate.params

    @property
    def _single_rows(self) -> Rows:
        return self._predictors.rows("Row deletion").one_copy

    @cached_property
    def _changes(self) -> Array:
        return row_changes(self._inference.estimate, self._single_rows, self._inference.bse)

    @cached_property
    def _pivotal(self) -> list[PivotalRows]:
        rest = self._changes[:, 3]
        return pivotal_rows(self._predictors, self._single_rows, np.arange(len(rest)), rest)

    @property
    def _labels(self) -> pd.Index:
        return self._predictors.row_labels("Row deletion")

    @property
    def _max_vif(self) -> float:
        return float(self._predictors.for_collinearity.inflation.max())

    def _on_pivotal_rows(self) -> Iterator[str]:
        yield from (group.message for group in self._pivotal[:MOST_GROUPS])
        if others := sum(len(group.labels) for group in self._pivotal[MOST_GROUPS:]):
            yield f"Other coefficients rest on single rows in the same way ({counted(others, 'more row')})."

    def _on_slopes(self, change: Array) -> Iterator[str]:
        if moved := int((change > 1).sum()):
            worst = int(np.nanargmax(change))
            size = in_prose(change[worst])
            sentence = f"Leaving out row {self._labels[worst]} moves a slope by {size} standard errors."
            if moved > 1:
                sentence += f" The move is over one standard error for {counted(moved - 1, 'other row')} too."
            yield sentence
        else:
            kind = "other" if np.isnan(change).any() else "single"
            yield f"No {kind} row moves a slope by more than its standard error."

    def _on_collinearity(self, without: Array, is_lost: Mask) -> Iterator[str]:
        """The rows of leverage 1 have had their own sentences."""
        if not np.isfinite(vif := self._max_vif) or is_lost.all():
            return
        without = np.where(is_lost, np.nan, without)
        low, high = int(np.nanargmin(without)), int(np.nanargmax(without))
        whole, least, most = in_prose(vif), in_prose(without[low]), in_prose(without[high])
        creates, hides = _differ(without[low], vif), _differ(vif, without[high])
        without_it = "without it the largest VIF"
        if creates:
            yield f"Row {self._labels[low]} creates collinearity: {without_it} falls from {whole} to {least}."
        if hides:
            yield f"Row {self._labels[high]} hides collinearity: {without_it} rises from {whole} to {most}."
        if not creates and not hides:
            yield (
                f"No {'other' if is_lost.any() else 'single'} row creates or hides collinearity. The largest VIF is "
                f"{whole} with all rows, and from {least} to {most} with one left out (above {SEVERE:g} is severe)."
            )
