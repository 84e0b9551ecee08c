"""The warning that missing values took most of the rows, as a few gaps in each of many columns do."""

from typing import Any

import pandas as pd

from mcdiag.design.design import Design
from mcdiag.errors import warn


def warn_of_lost_rows(design: Design, data: Any) -> None:
    counts = design.counts
    wanted = counts.used + counts.singletons + counts.unvarying + counts.incomplete
    if 2 * counts.incomplete <= wanted:
        return
    message = (
        f"Only {counts.used:,} of the {wanted:,} rows are used, because a row is dropped if it lacks any value. Values "
        f"are missing: {counts.emptiest()}. To use more rows, leave out the emptiest predictors or fill in their gaps."
    )
    if design.formula.response is None and isinstance(data, pd.DataFrame) and _needs_only_correlations(design):
        message += (
            " Unless some dependence is nearly exact, you can also take each correlation from the rows that have both "
            "values. In place of data, pass mc.from_correlation(data.corr(numeric_only=True), nobs=data.count().min())."
        )
    warn(message)


def _needs_only_correlations(design: Design) -> bool:
    """Whether the terms are plain numeric columns, centred, on every complete row and with equal weights."""
    formula, counts = design.formula, design.counts
    is_plain = formula.intercept and not formula.effects and list(design.encoder.plain_places) == design.layout.names
    return is_plain and design.weighting is None and counts.used + counts.incomplete == counts.read
