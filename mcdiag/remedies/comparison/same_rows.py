"""Whether two designs have the same rows, and have them in the same order, as they must to share folds."""

from collections.abc import Mapping

import numpy as np

from mcdiag.core.linalg import Array
from mcdiag.core.resampling.folds import Folds
from mcdiag.design.design import Design
from mcdiag.errors import DataError
from mcdiag.fitting.fit import Fit

SAME = 1e-7  # a difference, relative to the spread of the values
ROUNDING = 1e-13  # the same, relative to their size


def require_shared_rows(fits: Mapping[str, Fit], shared: str) -> None:
    (first, design), *others = ((name, fit.design.lineage()[0]) for name, fit in fits.items())
    for name, other in others:
        if not have_same_rows(design, other):
            raise DataError(
                f"{name!r} has other rows, weights, effects or response than {first!r}, so they cannot "
                f"share {shared}. Fit all on the same complete rows, with the same effects."
            )
        if not have_same_order(design, other):
            raise DataError(
                f"{name!r} has other rows than {first!r}, or has them in another order, so they cannot share {shared}. "
                "Fit all on the same table, or on the same chunks in the same order."
            )


def has_every_column(first: Design, second: Design) -> bool:
    """Whether the first has all the second's params, on rows that they share."""
    if first is second:
        return True
    has_names = set(second.layout.param_names) <= set(first.layout.param_names)
    return has_names and len(_columns_in_common(first, second)[1]) > len(second.layout.names)


def have_same_rows(first: Design, second: Design) -> bool:
    """As far as the weights and the response show."""

    def totals(design: Design) -> Array:
        moments = design.about_means
        return np.array([moments.row_count, moments.weight, moments.raw_lengths[-1], moments.lengths[-1]])

    return np.allclose(totals(first), totals(second), rtol=SAME, atol=0)


def have_same_order(first: Design, second: Design) -> bool:
    """Judged by the weights, the response and the columns in common: row by row, or for chunks fold by fold."""
    if first.source is second.source:
        return True
    ours, theirs = _columns_in_common(first, second)
    by_row = first.source.has_rows and second.source.has_rows
    (weights, values), (other_weights, other_values) = _profile(first, by_row), _profile(second, by_row)
    margins = SAME * first.about_means.deviations + ROUNDING * np.abs(first.about_means.means)
    return np.allclose(weights, other_weights, rtol=SAME, atol=0) and all(
        (np.abs(values[:, i] - other_values[:, j]) <= margins[i]).all() for i, j in zip(ours, theirs, strict=True)
    )


def _columns_in_common(first: Design, second: Design) -> tuple[list[int], list[int]]:
    """Where each design has them, the response last. A column that was filled in or rescaled is another column."""

    def marks(design: Design) -> Array:
        moments = design.about_means
        return np.column_stack([moments.raw_lengths, moments.lengths, moments.root.T @ moments.unit[:, -1]])

    places = {name: j for j, name in enumerate(second.layout.names)}
    ours, theirs = marks(first), marks(second)
    named = [(i, places[name]) for i, name in enumerate(first.layout.names) if name in places]
    alike = [(i, j) for i, j in named if np.allclose(ours[i], theirs[j], rtol=ROUNDING, atol=SAME * ours[i, 1])]
    return [*(i for i, _ in alike), -1], [*(j for _, j in alike), -1]


def _profile(design: Design, by_row: bool) -> tuple[Array, Array]:
    """The weight and the values of each row, or the means of each default fold, which even an iterator has dealt."""
    if by_row:
        rows = design.rows("Cross-validation")
        return rows.root_weights() ** 2, rows.matrix
    labels = Folds().labels(design.about_means.row_count)
    folds = design.source.split(labels, int(labels.max()) + 1)
    return np.array([fold.weight for fold in folds]), np.array([fold.means for fold in folds])
