"""More data, which is suggested only where rows that break the pattern could exist, and a few would help."""

import contextlib
import itertools
from collections.abc import Iterator

import numpy as np

from mcdiag.advice.case import Case
from mcdiag.advice.steps.units import MOST_LEVELS, names_units
from mcdiag.core.collinearity.inflation import MODERATE
from mcdiag.core.linalg import Array
from mcdiag.design.design import Design
from mcdiag.design.encoding.observed import Levels
from mcdiag.diagnostics.diagnosis.causes import UNCENTRED
from mcdiag.diagnostics.diagnosis.findings import plain_slopes
from mcdiag.diagnostics.diagnosis.time_patterns import autocorrelation
from mcdiag.errors import McdiagError
from mcdiag.locking import one_thread_at_a_time
from mcdiag.remedies.suggest_rows import SuggestedRows
from mcdiag.report.blocks import Item

NEW_ROWS = 4
MOST_ROWS, MOST_COLUMNS = 500, 12  # past these a few rows do little, and the search is slow
SAME_QUANTITY = 0.99  # a rank correlation
SERIES = 0.7  # an autocorrelation


def collect_rows(case: Case, design: Design) -> Iterator[Item]:
    is_small = design.about_means.nobs <= MOST_ROWS and design.about_means.width <= MOST_COLUMNS
    can_be_set = design.effects is None and not design.has_fitted_weights and not design.formula.derived
    if not (is_small and can_be_set and design.source.has_rows and _could_exist(case, design)):
        return
    with contextlib.suppress(McdiagError):
        if case.helps(largest := _largest_vif_with_new_rows(case, design)):
            yield Item(
                f"If you can set the predictors, as in an experiment, collect {NEW_ROWS} rows that break the pattern: "
                f"{case.vif_after(largest)}. Check that such rows are possible.",
                f"fit.suggest_rows({NEW_ROWS})",
            )


@one_thread_at_a_time()
def _largest_vif_with_new_rows(case: Case, design: Design) -> float:
    after = SuggestedRows(design, NEW_ROWS, None, None).vif["after"]
    return float(after[after.index.isin(case.labels(case.concerned))].max())


def _could_exist(case: Case, design: Design) -> bool:
    """No new row can break a total, a trend or a lag, part two tied columns, or have an old id or period."""
    if design.source.base.by_position or design.encoder.reading_other_rows() or design.structure.time is not None:
        return False
    if any(found.cause not in (None, UNCENTRED) for found in case.dependencies):
        return False
    if any(names_units(name) for name in design.encoder.without_response.formula.columns):
        return False
    if any(isinstance(kind, Levels) and len(kind.labels) > MOST_LEVELS for kind in design.encoder.kinds.values()):
        return False
    rows = design.rows().predictors
    counts_rows = (np.ptp(np.diff(rows, axis=0), axis=0) == 0).any()
    measured = rows[:, (case.vifs >= MODERATE)[design.layout.owners] & plain_slopes(design)].T
    if counts_rows or any(autocorrelation(column) >= SERIES for column in measured):
        return False
    return not any(_are_tied(*pair) for pair in itertools.combinations(measured, 2))


def _are_tied(first: Array, second: Array) -> bool:
    """As a quantity is to its logarithm, or as a day's high to its low, which it never crosses."""
    ranks = [np.unique(column, return_inverse=True)[1] for column in (first, second)]
    gaps = first - second
    never_cross = (gaps.min() >= 0 or gaps.max() <= 0) and abs(gaps.mean()) < min(first.std(), second.std())
    return bool(never_cross or abs(np.asarray(np.corrcoef(ranks))[0, 1]) >= SAME_QUANTITY)
