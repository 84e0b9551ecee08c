"""Designs whose rows are some of another's, each any number of times."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mcdiag import limits
from mcdiag.core.linalg import Indices
from mcdiag.core.rows import Labels, Rows
from mcdiag.design.design import Design
from mcdiag.design.sources.source import Source
from mcdiag.errors import DataError


@dataclass(frozen=True, eq=False)
class DrawSource(Source):
    """The rows of a ``whole`` at some ``positions``, each standing for as many as its entry in ``counts``."""

    whole: Rows
    positions: Indices
    counts: Labels | None = None
    origins: Indices | None = None  # which of the user's rows each of the whole's is, if they were written out

    @property
    def has_rows(self) -> bool:
        return True

    @property
    def part(self) -> Indices:
        return self.positions if self.origins is None else self.origins[self.positions]

    def rows(self, purpose: str = "This") -> Rows:
        return self._rows

    @cached_property
    def _rows(self) -> Rows:
        rows = self.whole.take(self.positions)
        if self.counts is None:
            return rows
        return replace(rows, weights=self.counts.astype(float) * (1.0 if rows.weights is None else rows.weights))


def with_copies_written_out(design: Design, purpose: str) -> Design:
    """The table that frequency weights stand for. Its rows are independent, so folds and draws may part them."""
    moments = design.about_means
    if not moments.repeats:
        return design
    rows = design.rows(f"{purpose} with freq_weights")
    if moments.nobs * len(moments.means) > limits.REPEATED_CELLS:
        raise DataError(
            f"{purpose} writes out the {moments.nobs:,} rows that the freq_weights stand for, which is past the limit "
            f"of {limits.REPEATED_CELLS:,} cells."
        )
    assert rows.copies is not None
    source = DrawSource(rows.one_copy, np.repeat(np.arange(len(rows.copies)), rows.copies.astype(np.intp)))
    return replace(design, about_means=replace(moments, repeats=0), source=source)
