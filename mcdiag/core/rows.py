"""Rows of [X, y] in memory, and new columns made from old ones."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcdiag.core.linalg import Array, Indices
from mcdiag.core.moments.moments import Moments
from mcdiag.core.moments.reduction import reduce_rows
from mcdiag.core.pieces import Piece, Pieces, gathered

Labels = NDArray[np.signedinteger[Any]]

MOST_GATHERED = 60_000_000  # cells, about, that are copied at one time to be split


@dataclass(frozen=True, eq=False)
class Rows:
    """[X, y] in memory, a column after a column. With ``trials``, y is a share, and the weights count them.

    With ``copies``, each row stands for so many, and the weights count those too.
    """

    values: Array | Pieces
    weights: Array | None
    find_absorbed_leverage: Callable[[], Array] | None = None
    offset: Array | None = None
    trials: Array | None = None
    copies: Array | None = None

    @property
    def matrix(self) -> Array:
        return self.values.whole() if isinstance(self.values, Pieces) else self.values

    def moments(self) -> Moments:
        return self.counted(reduce_rows(self.matrix, self.weights))

    def counted(self, moments: Moments) -> Moments:
        """The moments of these rows or of columns made from them, with every copy as an observation."""
        if self.copies is None or self.weights is None:
            return moments
        nobs, log_weight = round(self.copies.sum()), float(self.copies @ np.log(self.weights / self.copies))
        return replace(moments, nobs=nobs, log_weight=log_weight, repeats=nobs - len(self.copies))

    @property
    def one_copy(self) -> "Rows":
        """A single copy of each row, which is what is left out when a row is."""
        copies, find = self.copies, self.find_absorbed_leverage
        if copies is None or self.weights is None:
            return self
        share = None if find is None else lambda: find() / copies
        return replace(self, weights=self.weights / copies, find_absorbed_leverage=share, copies=None)

    def root_copies(self, part: slice = slice(None)) -> Array | float:
        return 1.0 if self.copies is None else np.sqrt(self.copies[part])

    def absorbed_leverage(self, part: slice = slice(None)) -> Array | float:
        """What fixed effects add to the rows' leverage."""
        return 0.0 if self.find_absorbed_leverage is None else self.find_absorbed_leverage()[part]

    @property
    def given_weights(self) -> Array | None:
        """The weights before the trials were counted in."""
        return self.weights if self.trials is None or self.weights is None else self.weights / self.trials

    @property
    def predictors(self) -> Array:
        return self.matrix[:, :-1]

    def root_weights(self, part: slice | Indices = slice(None)) -> Array:
        return np.ones(len(self.matrix[part, 0])) if self.weights is None else np.sqrt(self.weights[part])

    def take(self, positions: Indices) -> "Rows":
        if isinstance(self.values, Pieces):
            return self._beside(self.values.take(positions), positions)
        return self._beside(gathered([Piece(self.values, slice(0, self.values.shape[1]))], positions), positions)

    def run(self, part: slice) -> "Rows":
        """Neighbouring rows, without a copy."""
        return self._beside(self.matrix[part], part)

    def _beside(self, matrix: Array, rows: Indices | slice) -> "Rows":
        find, vectors = self.find_absorbed_leverage, (self.weights, self.offset, self.trials, self.copies)
        weights, offset, trials, copies = (None if vector is None else vector[rows] for vector in vectors)
        return Rows(matrix, weights, None if find is None else lambda: find()[rows], offset, trials, copies)

    def split(self, labels: Labels, count: int) -> list[Moments]:
        order = np.argsort(labels, kind="stable")
        starts = np.searchsorted(labels[order], np.arange(count + 1))
        at_once = max(count * MOST_GATHERED // self.values.size, 1) if self.values.size else count
        batches = (starts[first : first + at_once + 1] for first in range(0, count, at_once))
        return [part for ends in batches for part in _runs(self.take(order[ends[0] : ends[-1]]), ends - ends[0])]


def _runs(rows: Rows, ends: Indices) -> list[Moments]:
    """The moments of the rows between each of the ``ends`` and the next."""
    return [rows.run(part).moments() for part in itertools.starmap(slice, itertools.pairwise(ends))]


def with_response(matrix: Array, has_one: bool) -> Array:
    """[X, y], where y is zero if there is none."""
    return matrix if has_one else np.asfortranarray(np.column_stack([matrix, np.zeros(len(matrix))]))


@dataclass(frozen=True, eq=False)
class Mixing:
    """New columns from old: a choice of ``columns`` of [X, y], then any combinations of the chosen."""

    columns: Indices
    combinations: Array | None = None
    offsets: Array | float = 0.0

    def apply(self, values: Array, shift: bool = True) -> Array:
        chosen = values[..., self.columns]
        return chosen if self.combinations is None else chosen @ self.combinations + (self.offsets if shift else 0.0)

    def rows(self, rows: Rows) -> Rows:
        return replace(rows, values=np.asfortranarray(self.apply(rows.matrix)))

    def moments(self, moments: Moments) -> Moments:
        rounding = moments.rounding[self.columns]
        if self.combinations is not None:
            rounding = (rounding[:, None] * (self.combinations != 0)).max(axis=0)
        means, root = self.apply(moments.means), self.apply(moments.root, shift=False)
        return replace(moments, means=means, root=root, stored_rounding=rounding)
