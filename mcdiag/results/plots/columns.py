"""Which design columns get a panel, in a figure that has one for each."""

from collections.abc import Sequence

import numpy as np

from mcdiag.arguments import position, several
from mcdiag.core.linalg import Indices
from mcdiag.design.design import Design
from mcdiag.diagnostics.vif import column_inflation
from mcdiag.errors import McdiagError
from mcdiag.report.plots import canvas

MOST_COLUMNS = 15  # that can be named


def chosen_columns(design: Design, names: Sequence[str] | None, by_default: int) -> tuple[Indices, list[str]]:
    """Those named, or else so many of the most inflated; and a note if that leaves some out."""
    width = len(design.layout.names)
    canvas.require(width)
    if names is not None:
        return _named_columns(design, names), []
    chosen = _most_inflated(design, by_default)
    kind = ", single-column terms first" if design.layout.has_wide_terms else ""
    note = f"These are the {len(chosen)} of {width:,} columns with the largest VIFs{kind}."
    return chosen, [note] if len(chosen) < width else []


def _most_inflated(design: Design, count: int) -> Indices:
    """In their own order. Ties, as among exact dependences, go to the columns most correlated with the response."""
    unit = design.about_means.unit
    order = np.lexsort((-np.abs(unit[:, -1] @ unit[:, :-1]), -column_inflation(design), ~design.layout.stands_alone))
    return np.sort(order[:count])


def _named_columns(design: Design, names: Sequence[str]) -> Indices:
    layout = design.layout
    places = {term: range(*layout.starts[i : i + 2]) for i, term in enumerate(layout.terms)}
    places |= {name: range(j, j + 1) for j, name in enumerate(layout.names)}
    places.setdefault(str(design.formula.response), range(0))
    known = list(places)
    chosen = list(dict.fromkeys(j for name in several(names) for j in places[known[position(name, known, "column")]]))
    if not 1 <= len(chosen) <= MOST_COLUMNS:
        raise McdiagError(
            f"The plot takes from 1 to {MOST_COLUMNS} columns besides the response, and these names give "
            f"{len(chosen):,}. diagnose().plot() shows the correlations of many columns."
        )
    return np.array(chosen)
