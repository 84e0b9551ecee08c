"""Dealing rows into folds, and summing up what was lost in them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mcdiag.core.blocks import row_blocks
from mcdiag.core.linalg import Array, Indices, Mask, ratio
from mcdiag.core.moments.moments import Moments, merge
from mcdiag.core.resampling.splits import Coverage
from mcdiag.core.rows import Labels

DEFAULT_FOLDS = 10
LARGEST_SEED = 2**32 - 1
SAME_ERROR = 1e-12  # a relative difference that is only rounding


@dataclass(frozen=True, eq=False)
class Folds:
    """How rows are dealt: into ``count`` folds, or else one to a fold. The rows of one of the ``units`` stay together.

    Folds are dealt from the ``seed`` or, if ``consecutive``, are blocks of neighbours.
    """

    count: int | None = DEFAULT_FOLDS
    seed: int = 0
    units: Labels | None = None  # codes from 0, which may have gaps
    consecutive: bool = False
    shuffled: bool = False  # all at once, where neighbouring rows are copies of each other
    noun: str | None = None  # what the units are called, unless the user labelled them
    within: str | None = None  # the first fixed effect, if the rows are absorbed

    def labels(self, nobs: int) -> Labels:
        if self.units is None:
            return self._of(nobs)
        ranks = np.cumsum(np.bincount(self.units) > 0) - 1
        return np.asarray(self._of(int(ranks[-1]) + 1)[ranks][self.units])

    def on(self, rows: Mask | Indices) -> "Folds":
        """The same way of dealing, for some of the rows."""
        return self if self.units is None else replace(self, units=self.units[rows])

    def is_like(self, other: "Folds") -> bool:
        """Whether both deal the same rows in the same way, but for the seed."""
        if (type(self), self.count, self.consecutive) != (type(other), other.count, other.consecutive):
            return False
        if self.units is None or other.units is None:
            return self.units is other.units
        return np.array_equal(self.units, other.units)

    def _of(self, items: int) -> Labels:
        if self.count is None or self.count >= items:
            return _compact(np.arange(items), items)
        if self.consecutive:
            return _compact(np.arange(items) * self.count // items, self.count)
        if self.shuffled:
            return _compact(np.random.default_rng(self.seed).permutation(items) % self.count, self.count)
        return np.concatenate([deal(part, self.count, self.seed) for part in row_blocks(items, 1)])


def deal(rows: slice, count: int, seed: int) -> Labels:
    """Folds for the rows at some positions: each run of ``count`` rows is shuffled across the folds.

    The shuffle sorts a hash (SplitMix64's) of the position, so a chunk can be dealt on its own.
    """
    first, last = rows.start // count * count, math.ceil(rows.stop / count) * count
    keys = (np.arange(first + 1, last + 1, dtype=np.uint64) + np.uint64(seed << 32)) * np.uint64(0x9E3779B97F4A7C15)
    keys = (keys ^ (keys >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    labels = keys.reshape(-1, count).argsort(axis=1).ravel()[rows.start - first : rows.stop - first]
    return _compact(labels, count)


def _compact(labels: Labels, count: int) -> Labels:
    """Single bytes are sorted six times as fast."""
    return np.asarray(labels, dtype=np.int8 if count < np.iinfo(np.int8).max else np.int32)


@dataclass(frozen=True, eq=False)
class Losses:
    """The total held-out loss of several fits (columns) in each fold (rows), and each fold's weight."""

    totals: Array
    weights: Array
    degenerate: int  # cases of a column that is constant or aliased only inside a fold
    coverage: Coverage | None = None  # of a splitter's folds

    @property
    def mean(self) -> Array:
        return np.asarray(self.totals.sum(axis=0) / self.weights.sum())

    @property
    def reuse(self) -> float:
        """How often a row was held out, on average."""
        return 1.0 if self.coverage is None else self.coverage.reuse

    @property
    def relative_se(self) -> Array:
        """The standard error of the folds' mean losses, as a share of ``mean``.

        Holding the same rows out again brings no new ones, so ten repeats of five folds count as five folds.
        """
        shares = self.weights / self.weights.sum()
        relative = np.nan_to_num(ratio(self.totals / self.weights[:, None], self.mean))
        return np.asarray(np.sqrt(self.reuse * shares @ (relative - shares @ relative) ** 2 / (len(shares) - 1)))

    @property
    def rmse(self) -> Array:
        return np.sqrt(self.mean)

    @property
    def se(self) -> Array:
        """That of ``rmse``."""
        return self._se_of(self.rmse) / 2

    @property
    def se_of_mean(self) -> Array:
        return self._se_of(self.mean)

    def _se_of(self, errors: Array) -> Array:
        return errors * np.where(np.isinf(errors), 1.0, self.relative_se)


def best_candidate(errors: Array, se: Array, one_se: bool, can_be_exact: bool) -> int:
    """Of candidates listed simplest first: the best, or the simplest within one standard error of it.

    Where a fit ``can_be_exact``, its error is only rounding, whose size is set by the error of the simplest.
    """
    best = int(np.nanargmin(errors))
    slack = se[best] if one_se else SAME_ERROR * errors[0 if can_be_exact else best]
    return int(np.argmax(errors <= errors[best] + slack))


def merge_by_fold(parts: Sequence[Sequence[Moments]]) -> list[Moments]:
    """Each part has the moments of every fold."""
    return [merge(fold) for fold in zip(*parts, strict=True)]
