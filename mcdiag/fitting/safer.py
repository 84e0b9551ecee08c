"""The safer intervals that a summary prints beside a fit's own, where those are too short."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy  # which loads its special module on first use

from mcdiag.core.inference.wald import FTest
from mcdiag.core.linalg import Array, Mask, ratio
from mcdiag.report import numbers
from mcdiag.report.blocks import Block, Column, PrintedTable, Text, label_column
from mcdiag.wording import degrees, in_prose, listing, probability

TOO_SHORT = 1.1  # the ratio of widths past which the shorter 95% interval covers under 92.5%
MOST_SHOWN = 20

_WHY = "For these coefficients the usual intervals and p-values may overstate the evidence, so use these."


class Bias(NamedTuple):
    """An estimate for each param, which may be wrong by its own size.

    Or the bias is ``in_proportion`` to the truth, and the values are shares of the params. A true 0 then has none.
    """

    values: Array
    explanation: str
    in_proportion: bool = False


@dataclass(frozen=True, eq=False)
class SaferTests:
    """The ``errors`` of a fit's ``params`` and their ``df``, under the ``covariance`` that is described, if any.

    ``joint`` is the fit's own joint test under the same.
    """

    params: Array
    errors: Array
    df: Array | float
    joint: FTest | None = None
    covariance: str | None = None
    bias: Bias | None = None

    def limits(self, alpha: float) -> Array:
        """A pair for each param."""
        margins = -scipy.special.stdtrit(self.df, alpha / 2) * self.errors + np.abs(self._shift)
        lower, upper = self.params - self._shift - margins, self.params - self._shift + margins
        if self.bias is not None and self.bias.in_proportion:
            rest = 1 - self.bias.values
            lower, upper = np.minimum(lower, rest * lower), np.maximum(upper, rest * upper)
        return np.column_stack([lower, upper])

    def in_place_of(self, own: Array, alpha: float) -> Array:
        """The fit's ``own`` pairs of limits, with the safer in place of those that are too short."""
        return np.where(self._are_too_short(own, alpha)[:, None], self.limits(alpha), own)

    def pvalues(self, own: Array, own_limits: Array, alpha: float) -> Array:
        """Likewise. A safer one is the least alpha at which the interval leaves out 0."""
        distances = np.maximum(np.abs(self.params - self._shift) - np.abs(self._shift), 0)
        safer = 2 * scipy.special.stdtr(self.df, -ratio(distances, self.errors))
        return np.where(self._are_too_short(own_limits, alpha), safer, own)

    def blocks(self, names: Sequence[str], own: Array, alpha: float, f_pvalue: float) -> list[Block]:
        """``own`` are the fit's limits, and ``f_pvalue`` is that of its overall test, if it prints one."""
        limits, is_short = self.limits(alpha), self._are_too_short(own, alpha)
        is_unknown = is_short & np.isnan(limits[:, 0])
        rows = np.flatnonzero(is_short & ~is_unknown)
        notes = " ".join(self._notes([names[j] for j in np.flatnonzero(is_unknown).tolist()], not math.isnan(f_pvalue)))
        if not len(rows):
            is_f_doubtful = self.joint is not None and f_pvalue < alpha and not self.joint.pvalue < alpha
            return [Text("Safer tests", [notes])] if is_f_doubtful or is_unknown.any() else []
        columns = [
            label_column(names),
            Column("coef", self.params),
            Column("P>|t|", self.pvalues(np.full(len(own), np.nan), own, alpha), numbers.p_value),
            Column(f"[{alpha / 2:g}", limits[:, 0]),
            Column(f"{1 - alpha / 2:g}]", limits[:, 1]),
        ]
        table = PrintedTable("Safer intervals", [column.take(rows) for column in columns], [_WHY, notes])
        growth = ratio(np.ptp(limits, axis=1), np.ptp(own, axis=1))[rows]
        return [table.cut(growth, "those that widen most", "safer_int()", MOST_SHOWN)]

    @property
    def _shift(self) -> Array | float:
        return 0.0 if self.bias is None or self.bias.in_proportion else self.bias.values

    def _are_too_short(self, own: Array, alpha: float) -> Mask:
        widths = np.ptp(own, axis=1)
        return np.asarray((widths > 0) & ~(np.ptp(self.limits(alpha), axis=1) <= TOO_SHORT * widths))

    def _notes(self, unknown: list[str], has_f: bool) -> Iterator[str]:
        if self.covariance is not None:
            yield self.covariance
        if self.bias is not None and not unknown:
            yield self.bias.explanation
        if self.bias is None and has_f and self.joint is not None:
            yield _overall(self.joint)
        if unknown:
            yield f"The data allow no safer interval for {listing(unknown, most=4)}, so do not rely on the usual one."
        if self.covariance is not None and (self.bias is None or self.bias.in_proportion):
            yield "For other tests and predictions, use .safer()."


def _overall(test: FTest) -> str:
    if test.is_beyond_covariance:
        return "Too few degrees of freedom are left for an overall F test, so do not rely on the one above."
    statistic = f"F({test.df_num}, {degrees(test.df_denom)}) = {in_prose(test.fvalue)}"
    return f"The overall test is then {statistic}, {probability(test.pvalue)}."
