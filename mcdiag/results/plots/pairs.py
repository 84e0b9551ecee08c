"""The scatterplot matrix of a design."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mcdiag.arguments import position, several
from mcdiag.core.linalg import Indices
from mcdiag.design.design import Design
from mcdiag.diagnostics.correlation import correlation_table
from mcdiag.diagnostics.vif import column_inflation
from mcdiag.errors import McdiagError
from mcdiag.report.plots import canvas, pairs

CHOSEN_COLUMNS, MOST_COLUMNS = 7, 15  # besides the response: by default, and when they are named


def plot_pairs(design: Design, columns: Sequence[str] | None) -> Any:
    notes = []
    rows, width = design.rows("plot_pairs()"), len(design.layout.names)
    canvas.require(width)
    chosen = _most_inflated(design) if columns is None else _named_columns(design, columns)
    if columns is None and len(chosen) < width:
        kind = ", single-column terms first" if design.layout.has_wide_terms else ""
        notes.append(f"These are the {len(chosen)} of {width:,} columns with the largest VIFs{kind}.")
    if design.effects is not None:
        notes.append("The values are what the fixed effects leave.")
    if rows.weights is not None:
        notes.append("The correlations are weighted.")
    return pairs.matrix(rows.matrix[:, [*chosen, -1]], correlation_table(design, chosen), notes)


def _most_inflated(design: Design) -> Indices:
    """In their own order. Ties, as among exact dependences, go to the columns most correlated with the response."""
    unit = design.about_means.unit
    order = np.lexsort((-np.abs(unit[:, -1] @ unit[:, :-1]), -column_inflation(design), ~design.layout.stands_alone))
    return np.sort(order[:CHOSEN_COLUMNS])


def _named_columns(design: Design, names: Sequence[str]) -> Indices:
    layout = design.layout
    places = {term: range(*layout.starts[i : i + 2]) for i, term in enumerate(layout.terms)}
    places |= {name: range(j, j + 1) for j, name in enumerate(layout.names)}
    places.setdefault(str(design.formula.response), range(0))
    known = list(places)
    chosen = list(dict.fromkeys(j for name in several(names) for j in places[known[position(name, known, "column")]]))
    if not 1 <= len(chosen) <= MOST_COLUMNS:
        raise McdiagError(
            f"plot_pairs draws from 1 to {MOST_COLUMNS} columns besides the response, and these names give "
            f"{len(chosen):,}. diagnose().plot() shows the correlations of many columns."
        )
    return np.array(chosen)
