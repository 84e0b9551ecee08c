"""How closely terms are related, in ways that do not depend on how a term of several columns is coded."""

import itertools
from dataclasses import dataclass

import numpy as np

from mcdiag.core.collinearity.inflation import owners, spans
from mcdiag.core.linalg import TIE, Array, Indices, Mask, ratio, squared_lengths, triangle
from mcdiag.core.moments.moments import Moments
from mcdiag.core.solve.rank import solve

MOST_ORDERED_EXACTLY = 300


@dataclass(frozen=True, eq=False)
class TermBases:
    """Orthonormal columns that span each term, with zeros in place of those that are constant or aliased within it."""

    moments: Moments
    starts: Indices
    matrix: Array

    @classmethod
    def of(cls, moments: Moments, starts: Indices) -> "TermBases":
        matrix = moments.unit[:, :-1].copy()
        for columns in spans(starts):
            if columns.stop - columns.start > 1:
                directions = solve(moments.take(np.arange(columns.start, columns.stop))).directions
                unused = len(directions) - directions.shape[1]
                matrix[:, columns] = matrix[:, columns] @ np.pad(directions, ((0, 0), (0, unused)))
        return cls(moments, starts, matrix)

    @property
    def ranks(self) -> Array:
        return np.asarray(np.add.reduceat(squared_lengths(self.matrix), self.starts[:-1]).round())

    def correlations(self, rows: Mask, columns: Mask) -> Array:
        """The largest canonical correlation of each pair of terms; for two single columns, |r|. A constant has 0."""
        left, left_starts = self._part(rows)
        right, right_starts = (left, left_starts) if columns is rows else self._part(columns)
        cross = left.T @ right
        if len(self.starts) > self.starts[-1]:  # every term is one column
            return np.asarray(np.minimum(np.abs(cross, out=cross), 1.0, out=cross))
        squares = cross**2
        for axis, starts in enumerate((left_starts, right_starts)):
            if starts[-1] >= len(starts):
                squares = np.add.reduceat(squares, starts[:-1], axis)
        values = np.sqrt(squares, out=squares)  # which is right unless both terms have several columns
        for (i, down), (j, across) in itertools.product(_wide_spans(left_starts), _wide_spans(right_starts)):
            values[i, j] = np.linalg.norm(cross[down, across], 2)
        return np.asarray(np.minimum(values, 1.0, out=values))

    def explained(self, by: Mask) -> Array:
        """Each term's R^2 on some terms: the mean of its squared canonical correlations with them. NaN if constant."""
        columns = np.flatnonzero(by[owners(self.starts)])
        basis = self.moments.unit[:, columns[solve(self.moments.take(columns)).kept]]
        count = basis.shape[1]
        along = triangle(np.column_stack([basis, self.matrix]))[:count, count:]
        return np.minimum(ratio(np.add.reduceat(squared_lengths(along), self.starts[:-1]), self.ranks), 1.0)

    def _part(self, terms: Mask) -> tuple[Array, Indices]:
        return self.matrix[:, terms[owners(self.starts)]], np.cumsum([0, *np.diff(self.starts)[terms]])


def closest(correlations: Array) -> Indices:
    """The column of each row's largest correlation; of equals, the first."""
    return np.asarray((correlations >= correlations.max(axis=1, keepdims=True) - TIE).argmax(axis=1))


def _wide_spans(starts: Indices) -> list[tuple[int, slice]]:
    return [(term, columns) for term, columns in enumerate(spans(starts)) if columns.stop - columns.start > 1]


def clustered_order(correlations: Array) -> Indices:
    """An order of the columns that puts those that are alike side by side, by average linkage on 1 - |r|."""
    from scipy.cluster import hierarchy

    count = len(correlations)
    if count < 3:
        return np.arange(count)
    distances = 1 - np.abs(np.nan_to_num(correlations[np.triu_indices(count, 1)]))
    tree = hierarchy.linkage(distances, "average", optimal_ordering=count <= MOST_ORDERED_EXACTLY)
    order: Indices = hierarchy.leaves_list(tree)
    return order if order[0] < order[-1] else order[::-1]
