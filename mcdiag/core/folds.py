"""Cross-validation from the moments of each fold.

A fold's training moments are the merge of all the others, and its held-out error needs only
its own. So the rows are read once, however many fits are tried.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mcdiag.core.blocks import row_blocks
from mcdiag.core.estimate import Basis
from mcdiag.core.linalg import Array, Indices, Mask, ratio
from mcdiag.core.moments import Moments, merge
from mcdiag.core.sample import Labels, Sample
from mcdiag.errors import DataError
from mcdiag.progress import track

DEFAULT_FOLDS = 10


@dataclass(frozen=True, eq=False)
class Folds:
    """How rows are dealt: into ``count`` folds, or else one to a fold. The rows of one of the ``units`` stay together.

    Folds are dealt from the ``seed`` or, if ``consecutive``, are blocks of neighbours.
    """

    count: int | None = DEFAULT_FOLDS
    seed: int = 0
    units: Labels | None = None
    consecutive: bool = False

    def labels(self, nobs: int) -> Labels:
        if self.units is None:
            return self._of(nobs)
        found, codes = np.unique(self.units, return_inverse=True)
        return self._of(len(found))[codes]

    def on(self, rows: Mask | Indices) -> "Folds":
        """The same way of dealing, for some of the rows."""
        return self if self.units is None else replace(self, units=self.units[rows])

    def _of(self, items: int) -> Labels:
        if self.count is None or self.count >= items:
            return np.arange(items)
        if self.consecutive:
            return np.arange(items) * self.count // items
        return np.concatenate([deal(part, self.count, self.seed) for part in row_blocks(items, 1)])


def deal(rows: slice, count: int, seed: int) -> Labels:
    """Folds for the rows at some positions: each run of ``count`` rows is shuffled across the folds.

    The shuffle sorts a hash (SplitMix64's) of the position, so a chunk can be dealt on its own.
    """
    first, last = rows.start // count * count, -(-rows.stop // count) * count
    keys = (np.arange(first + 1, last + 1, dtype=np.uint64) + np.uint64(seed << 32)) * np.uint64(0x9E3779B97F4A7C15)
    keys = (keys ^ (keys >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    labels = keys.reshape(-1, count).argsort(axis=1).ravel()[rows.start - first : rows.stop - first]
    return np.asarray(labels, dtype=np.int8 if count < 127 else np.int32)


@dataclass(frozen=True, eq=False)
class Losses:
    """Held-out squared error of several fits (columns) in each fold (rows)."""

    errors: Array
    weights: Array
    degenerate: int  # cases of a column that is constant or aliased only inside a fold

    @property
    def rmse(self) -> Array:
        return np.asarray(np.sqrt(self.errors.sum(axis=0) / self.weights.sum()))

    @property
    def se(self) -> Array:
        """The standard error of ``rmse``: that of the folds' mean squared errors, over 2 rmse."""
        shares = self.weights / self.weights.sum()
        relative = np.nan_to_num(ratio(self.errors / self.weights[:, None], self.rmse**2))
        variance = shares @ (relative - shares @ relative) ** 2 / (len(shares) - 1)
        return np.asarray(self.rmse * np.sqrt(variance) / 2)


class CrossValidation:
    """The folds of one sample."""

    def __init__(self, sample: Sample, folds: Folds) -> None:
        self.sample, self.labels = sample, folds.labels(sample.moments.nobs)
        self.count = int(self.labels.max()) + 1
        if self.count < 2:
            raise DataError("Cross-validation needs at least two folds. Give more rows, or more distinct fold labels.")
        self.held_out = sample.reader.split(self.labels, self.count)

    def training(self) -> Iterator[Sample]:
        """The rows outside each fold."""
        for label, moments in enumerate(track(_complements(self.held_out, []), "folds", self.count)):
            yield self.sample.without(self.labels, label, moments)

    def losses(self, fit: Callable[[Sample, int], tuple[Array, int]]) -> Losses:
        """``fit`` gives a row of params for each candidate, and a count of degenerate columns."""
        errors, degenerate = [], 0
        for label, training in enumerate(self.training()):
            params, lost = fit(training, label)
            errors.append(self.held_out[label].squared_errors(params.T))
            degenerate += lost
        return self.collect(errors, degenerate)

    def collect(self, errors: Sequence[Array], degenerate: int) -> Losses:
        return Losses(np.array(errors), np.array([moments.weight for moments in self.held_out]), degenerate)


def lost_columns(whole: Basis, part: Basis) -> int:
    """How many columns are constant or aliased in a training set only, other than for want of rows."""
    constant = int(part.moments.constant[:-1].sum() - whole.moments.constant[:-1].sum())
    return max(constant, min(whole.rank, part.moments.df) - part.rank, 0)


def best_candidate(losses: Losses, one_se: bool) -> int:
    """Of candidates listed simplest first: the best, or the simplest within one standard error of it."""
    rmse = losses.rmse
    best = int(np.nanargmin(rmse))
    slack = losses.se[best] if one_se else math.sqrt(np.finfo(float).eps) * 1e-4 * np.nanmax(rmse)
    return int(np.argmax(rmse <= rmse[best] + slack))


def _complements(parts: Sequence[Moments], outside: list[Moments]) -> Iterator[Moments]:
    """The merge of all parts but one, for each in turn, by halving: K log K work in all."""
    if len(parts) == 1:
        yield outside[0]
        return
    half = len(parts) // 2
    yield from _complements(parts[:half], [merge([*outside, *parts[half:]])])
    yield from _complements(parts[half:], [merge([*outside, *parts[:half]])])
