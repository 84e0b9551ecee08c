"""A factor together with a way back to its rows, for residuals and cross-validation."""

import itertools
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from mcdiag.core.blocks import BLOCK_CELLS, map_parts
from mcdiag.core.linalg import Array, Indices
from mcdiag.core.moments import Moments
from mcdiag.core.reduction import reduce_rows
from mcdiag.core.spectrum import Spectrum, decompose

Labels = NDArray[np.signedinteger[Any]]


class Reader(Protocol):
    """Where the rows are. ``purpose`` names the request, for the error if it cannot be met."""

    def rows(self, purpose: str) -> "Rows": ...

    def split(self, labels: Labels, count: int) -> list[Moments]:
        """The moments for each label from 0 to ``count`` - 1; rows labelled -1 are in none."""


@dataclass(frozen=True, eq=False)
class Rows:
    """[X, y] in memory, a column after a column."""

    matrix: Array
    weights: Array | None

    @property
    def predictors(self) -> Array:
        return self.matrix[:, :-1]

    def root_weights(self, part: slice = slice(None)) -> Array:
        return np.ones(len(self.matrix[part])) if self.weights is None else np.sqrt(self.weights[part])

    def rows(self, purpose: str) -> "Rows":
        return self

    def take(self, positions: Indices) -> "Rows":
        old, new = self.matrix.T, np.empty((self.matrix.shape[1], len(positions)))

        def gather(columns: slice) -> None:
            np.take(old[columns], positions, axis=1, out=new[columns], mode="clip")

        step = max(BLOCK_CELLS // max(len(positions), 1), 1)
        map_parts(gather, [slice(start, start + step) for start in range(0, len(old), step)])
        return Rows(new.T, None if self.weights is None else self.weights[positions])

    def split(self, labels: Labels, count: int) -> list[Moments]:
        order = np.argsort(labels, kind="stable")
        starts = np.searchsorted(labels[order], np.arange(count + 1))
        rows = self.take(order[starts[0] :])
        parts = (slice(*ends) for ends in itertools.pairwise(starts - starts[0]))
        return [reduce_rows(rows.matrix[part], None if rows.weights is None else rows.weights[part]) for part in parts]


@dataclass(frozen=True, eq=False)
class Mixing:
    """New columns from old: a choice of ``columns`` of [X, y], then any combinations of the chosen."""

    columns: Indices
    combinations: Array | None = None
    offsets: Array | float = 0.0

    def apply(self, values: Array, shift: bool = True) -> Array:
        chosen = values[..., self.columns]
        return chosen if self.combinations is None else chosen @ self.combinations + (self.offsets if shift else 0.0)

    def moments(self, moments: Moments) -> Moments:
        rounding = moments.rounding[self.columns]
        if self.combinations is not None:
            rounding = (rounding[:, None] * (self.combinations != 0)).max(axis=0)
        means, root = self.apply(moments.means), self.apply(moments.root, shift=False)
        return replace(moments, means=means, root=root, stored_rounding=rounding)


@dataclass(frozen=True, eq=False)
class Sample:
    moments: Moments
    reader: Reader

    @cached_property
    def spectrum(self) -> Spectrum:
        return decompose(self.moments)

    def mixed(self, mixing: Mixing) -> "Sample":
        return Sample(mixing.moments(self.moments), _Mixed(self.reader, mixing))

    def without(self, labels: Labels, label: int, moments: Moments) -> "Sample":
        """The rows outside one fold, whose factor is already known."""
        return Sample(
            replace(moments, stored_rounding=self.moments.stored_rounding), _Without(self.reader, labels, label)
        )


@dataclass(frozen=True, eq=False)
class _Mixed:
    reader: Reader
    mixing: Mixing

    def rows(self, purpose: str) -> Rows:
        self.reader.rows(purpose)
        return self._rows

    @cached_property
    def _rows(self) -> Rows:
        rows = self.reader.rows("")
        return Rows(np.asfortranarray(self.mixing.apply(rows.matrix)), rows.weights)

    def split(self, labels: Labels, count: int) -> list[Moments]:
        return [self.mixing.moments(moments) for moments in self.reader.split(labels, count)]


@dataclass(frozen=True, eq=False)
class _Without:
    reader: Reader
    labels: Labels
    label: int

    def rows(self, purpose: str) -> Rows:
        return self.reader.rows(purpose).take(np.flatnonzero(self.labels != self.label))

    def split(self, labels: Labels, count: int) -> list[Moments]:
        padded = np.full(len(self.labels), -1, dtype=labels.dtype)
        padded[self.labels != self.label] = labels
        return self.reader.split(padded, count)
