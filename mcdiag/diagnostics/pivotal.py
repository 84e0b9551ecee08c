"""Rows of leverage 1, or nearly, and the coefficients that rest on them."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from mcdiag.core.collinearity.deletion import HIGH_LEVERAGE, error_growth
from mcdiag.core.linalg import Array, Indices
from mcdiag.core.rows import Rows
from mcdiag.core.solve.estimate import Estimate
from mcdiag.design.predictors import Predictors
from mcdiag.wording import in_prose, listing

LEAST_GROWTH = 2.0  # of a standard error, for its coefficient to rest on the row
MOST_GROUPS = 3  # that are reported
BY_CHANCE = 0.05  # the share of tables of normal predictors that may have a row picked out


@dataclass(frozen=True)
class PivotalRows:
    """Rows that each carry the same ``terms``. Without one, a standard error grows by up to ``growth`` times."""

    positions: Indices
    labels: list[object]
    terms: list[str]
    columns: list[str]
    leverage: float
    growth: float

    @property
    def is_exact(self) -> bool:
        return self.leverage == 1

    @property
    def which(self) -> str:
        """What is left out, to follow the word "without"."""
        if len(self.labels) == 1:
            return f"row {self.labels[0]}"
        return f"any one of rows {listing(self.labels, most=4)}"

    @property
    def loss(self) -> str:
        """What follows from leaving out a row of leverage 1."""
        if len(self.terms) > 1:
            return f"there is an exact dependence among {listing(self.terms, most=6)}"
        if len(self.columns) == 1:
            return f"the coefficient of {self.columns[0]} cannot be estimated"
        return f"a coefficient of {self.terms[0]} cannot be estimated"

    @property
    def message(self) -> str:
        is_one, terms = len(self.labels) == 1, listing(self.terms, most=6)
        if self.is_exact and is_one and len(self.terms) > 1:
            return (
                f"Only {self.which} (leverage 1) prevents an exact dependence among {terms}. Their separate "
                "coefficients rest on that row, so check it."
            )
        if self.is_exact:
            return f"Without {self.which} (leverage 1), {self.loss}."
        if len(self.columns) == 1:
            effect = f"the standard error of {self.columns[0]} would be about"
        else:
            effect = f"the standard errors for {terms} would be up to"
        return (
            f"Without {self.which} (leverage {'' if is_one else 'up to '}{_near_one(self.leverage)}), {effect} "
            f"{in_prose(self.growth, 2)} times as large. The estimate rests mostly on one row, so check it."
        )


def _near_one(leverage: float) -> str:
    """With the digits that tell it from 1."""
    return f"{leverage:.{max(int(np.ceil(-np.log10(1 - leverage))), 2)}f}"


def pivotal_rows(predictors: Predictors, rows: Rows, positions: Indices, rest: Array) -> list[PivotalRows]:
    """Among the rows at ``positions``, whose 1 - h is ``rest`` (NaN for 0). Those that carry several terms come first.

    Rows that carry the same terms make one entry, so a factor with many levels of a single row makes only one.
    """
    high = np.flatnonzero(~(rest > 1 - HIGH_LEVERAGE))
    if not len(high):
        return []
    estimate, layout = predictors.least_squares, predictors.layout
    high = high[~(_expected_by_chance(estimate, rest[high]) > BY_CHANCE)]
    positions, leverage = positions[high], 1 - np.nan_to_num(rest[high])
    growth = error_growth(estimate, rows.take(positions))
    growth[:, predictors.solution.involved] = 1.0
    carried = growth >= LEAST_GROWTH
    groups: dict[tuple[bool, tuple[int, ...]], list[int]] = {}
    for i in np.flatnonzero(carried.any(axis=1)).tolist():
        groups.setdefault((leverage[i] == 1, tuple(np.unique(layout.owners[carried[i]]))), []).append(i)
    found = [
        PivotalRows(
            positions[members],
            predictors.row_labels("Row deletion")[positions[members]].tolist(),
            [layout.terms[term] for term in terms],
            [layout.names[j] for j in np.flatnonzero(carried[members].any(axis=0))],
            float(leverage[members].max()),
            np.inf if is_exact else float(growth[members].max()),
        )
        for (is_exact, terms), members in groups.items()
    ]
    return sorted(found, key=lambda group: (len(group.terms) == 1, -group.leverage, len(group.labels)))


def _expected_by_chance(estimate: Estimate, rest: Array) -> Array:
    """How many rows of normal predictors would have so small a 1 - h. With few rows to spare, many do."""
    return np.asarray(estimate.moments.nobs * special.betainc(estimate.df_resid / 2, estimate.basis.rank / 2, rest))
