"""Least squares with a rank decision, and the exact relations that it uncovers."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcdiag.core.linalg import Array, Indices, Mask, invert_triangle, lengths, triangle
from mcdiag.core.moments.moments import Moments
from mcdiag.core.solve.estimate import Basis

# Relative to the terms of an exact relation, for doubles.
ZERO_CONSTANT, BROKEN_RELATION = 1e-11, 1e-12
HEAVY_CANCELLATION = 0.5  # a unit column left shorter than this by projection is projected again


@dataclass(frozen=True, eq=False)
class Relation:
    """Unit column ``target`` is the sum of ``weights`` times ``others``, plus a part of length ``gap``."""

    target: int
    others: Indices
    weights: Array
    gap: float

    @classmethod
    def fit(cls, moments: Moments, target: int, others: Indices, exact: bool = False) -> "Relation":
        upper = triangle(moments.unit[:, np.append(others, target)])
        count = len(others)
        weights = invert_triangle(upper[:count, :count]) @ upper[:count, count]
        return cls(target, others, weights, 0.0 if exact else float(np.linalg.norm(upper[count:, count])))

    @property
    def columns(self) -> Indices:
        return np.append(self.others, self.target)

    def rounding(self, moments: Moments) -> float:
        """That of the least precise column."""
        return float(moments.rounding[self.columns].max())

    def in_original_units(self, moments: Moments) -> tuple[Array, float]:
        """Slopes and constant with x_target = slopes'x_others + constant."""
        slopes = self.weights * moments.lengths[self.target] / moments.scales[self.others]
        parts = np.append(-slopes * moments.means[self.others], moments.means[self.target])
        spread = moments.lengths[self.target] / math.sqrt(moments.weight)
        constant = float(parts.sum())
        rounding = max(ZERO_CONSTANT, self.rounding(moments)) * (np.abs(parts).sum() + spread)
        return slopes, 0.0 if abs(constant) <= rounding else constant


@dataclass(frozen=True, eq=False)
class Solution(Basis):
    """The OLS basis. A column that earlier ones reproduce is aliased, and has no direction."""

    kept: Indices

    @cached_property
    def aliased(self) -> Indices:
        left_out = np.ones(self.moments.width, dtype=bool)
        left_out[self.kept] = False
        return np.flatnonzero(left_out)

    @cached_property
    def involved(self) -> Mask:
        """The aliased columns and their partners: no coefficient of these is estimable."""
        involved = np.zeros(self.moments.width, dtype=bool)
        if len(self.aliased):
            involved[self.kept] = self._partners.any(axis=1)
            involved[self.aliased] = True
        return involved

    @cached_property
    def relations(self) -> list[Relation]:
        """One for each aliased column; a constant column's has no other side."""
        pairs = zip(self.aliased, self._partners.T, strict=True) if len(self.aliased) else ()
        return [Relation.fit(self.moments, int(j), self.kept[partners], exact=True) for j, partners in pairs]

    def breaks_relations(self, rows: Array) -> Mask:
        """For each row of X and each relation, whether the row departs from it by more than rounding."""
        moments = self.moments
        broken = np.zeros((len(rows), len(self.aliased)), dtype=bool)
        reach = np.sqrt(self.leverage(rows) + 1 / moments.weight) if self.relations else np.zeros(0)
        for i, relation in enumerate(self.relations):
            coefficients = np.append(-relation.in_original_units(moments)[0], 1.0)
            terms = (rows[:, relation.columns] - moments.means[relation.columns]) * coefficients
            size = np.abs(terms).sum(axis=1) + reach * (np.abs(coefficients) @ moments.raw_lengths[relation.columns])
            broken[:, i] = np.abs(terms.sum(axis=1)) > max(BROKEN_RELATION, 2 * relation.rounding(moments)) * size
        return broken

    @cached_property
    def _partners(self) -> Mask:
        """Which kept columns (rows) have a weight beyond rounding in each aliased one (columns)."""
        unit, noise = self.moments.unit, self.moments.noise
        upper = triangle(unit[:, np.append(self.kept, self.aliased)])
        inverse = invert_triangle(upper[: self.rank, : self.rank])  # of this triangle, whose rounding then cancels
        weights = inverse @ upper[: self.rank, self.rank :]
        rounding = np.hypot(noise[self.aliased], lengths(weights * noise[self.kept, None]))
        return np.abs(weights) > np.outer(lengths(inverse.T), rounding)


def solve(moments: Moments) -> Solution:
    """Least squares on the columns that are independent of those before them."""
    kept = np.arange(moments.width)
    if moments.width <= len(moments.root):
        upper = triangle(moments.unit)
        inverse = invert_triangle(upper[: moments.width, : moments.width])
        with np.errstate(all="ignore"):
            if (lengths(inverse * moments.noise[:-1, None]) < 1).all():
                return _solution(moments, kept, upper, inverse)
    kept = _independent(moments)
    upper = triangle(moments.unit[:, np.append(kept, -1)])
    directions = np.zeros((moments.width, len(kept)))
    directions[kept] = invert_triangle(upper[: len(kept), : len(kept)])
    return _solution(moments, kept, upper, directions)


def _solution(moments: Moments, kept: Indices, upper: Array, directions: Array) -> Solution:
    rank = len(kept)
    return Solution(moments, directions, upper[:rank, -1], math.hypot(*upper[rank:, -1]), kept)


class GramSchmidt:
    """Unit columns as Z = QT, added one at a time. A column is undone by placing another at its rank."""

    def __init__(self, moments: Moments) -> None:
        self._moments = moments
        most = min(len(moments.root), moments.width, moments.df)
        self.columns, self._axes = np.zeros((2, most, len(moments.root)))  # Z and Q, transposed
        self.inverse = np.zeros((most, most))  # of T
        self._noise = np.zeros(most)

    def place(self, column: int, rank: int) -> bool:
        """Put a column after the first ``rank``, unless the rounding in its relation to them explains what is left."""
        if rank == len(self._axes):
            return False
        z, noise = self._moments.unit[:, column].copy(), self._moments.noise[column]
        earlier = self._axes[:rank]
        along = earlier @ z
        rest = z - along @ earlier
        if np.linalg.norm(rest) < HEAVY_CANCELLATION:
            rest -= (earlier @ rest) @ earlier
        weights, gap = self.inverse[:rank, :rank] @ along, np.linalg.norm(rest)
        if gap <= math.hypot(noise, np.linalg.norm(weights * self._noise[:rank])):
            return False
        self.columns[rank], self._axes[rank], self._noise[rank] = z, rest / gap, noise
        self.inverse[: rank + 1, rank] = np.append(-weights, 1.0) / gap
        return True


def _independent(moments: Moments) -> Indices:
    basis, kept = GramSchmidt(moments), list[int]()
    for column in np.flatnonzero(~moments.constant[:-1]).tolist():
        if basis.place(column, len(kept)):
            kept.append(column)
        if len(kept) == len(basis.columns):
            break
    return np.array(kept, dtype=np.intp)
