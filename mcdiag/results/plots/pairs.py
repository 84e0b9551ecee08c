"""The scatterplot matrix of a design."""

from collections.abc import Sequence
from typing import Any

from mcdiag.design.design import Design
from mcdiag.diagnostics.correlation import correlation_table
from mcdiag.report.plots import pairs
from mcdiag.results.plots.columns import chosen_columns

CHOSEN_COLUMNS = 7  # besides the response


def plot_pairs(design: Design, columns: Sequence[str] | None) -> Any:
    rows = design.rows("plot_pairs()")
    chosen, notes = chosen_columns(design, columns, CHOSEN_COLUMNS)
    if design.effects is not None:
        notes.append("The values are what the fixed effects leave.")
    if rows.weights is not None:
        notes.append("The correlations are weighted.")
    return pairs.matrix(rows.matrix[:, [*chosen, -1]], correlation_table(design, chosen), notes)
