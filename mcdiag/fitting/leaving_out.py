"""The same fit without a row or some columns, by fitting again, where no closed form is exact."""

from dataclasses import replace

import numpy as np

from mcdiag.core.linalg import Mask
from mcdiag.core.rows import Mixing
from mcdiag.design.design import Design
from mcdiag.design.sources.absorbed import group_codes, on_drawn_rows, plain_rows
from mcdiag.design.sources.repeats import DrawSource
from mcdiag.fitting.fit import Fit
from mcdiag.fitting.solved import Solved


def with_columns(fit: Fit, kept: Mask) -> Solved:
    """The other columns are made 0, and so aliased. Every param then keeps its place, and no factor is recoded."""
    design = fit.design
    mixing = Mixing(np.arange(len(kept) + 1), np.diag(np.append(kept, True).astype(float)))
    return fit.estimator.solve(design.mixed(design.encoder, mixing), fit.family)


def without_row(fit: Fit, position: int) -> Solved:
    """Of a row with several copies, one is left out."""
    return fit.estimator.solve(_less_one_row(fit.design, position), fit.family)


def _less_one_row(design: Design, position: int) -> Design:
    rows = plain_rows(design, "Row deletion")
    positions = np.arange(len(rows.matrix))
    if rows.copies is None or rows.weights is None or rows.copies[position] == 1:
        positions = np.delete(positions, position)
    else:
        copies = rows.copies - (positions == position)
        rows = replace(rows, weights=rows.weights * copies / rows.copies, copies=copies)
    source = DrawSource(rows, positions, origins=design.source.part)
    return on_drawn_rows(design, source, None if design.effects is None else group_codes(design.source)[positions])
