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


def _independent(moments: Moments) -> Indices:
    """Gram-Schmidt that passes over a column when the rounding in its relation explains what is left of it."""
    most = min(len(moments.root), moments.width, moments.df)
    found, inverse = np.zeros((most, len(moments.root))), np.zeros((most, most))
    kept: list[int] = []
    for j in np.flatnonzero(~moments.constant[:-1]):
        rank = len(kept)
        if rank == most:
            break
        earlier = found[:rank]
        along = earlier @ moments.unit[:, j]
        rest = moments.unit[:, j] - along @ earlier
        rest -= (earlier @ rest) @ earlier
        weights, gap = inverse[:rank, :rank] @ along, np.linalg.norm(rest)
        if gap > math.hypot(moments.noise[j], np.linalg.norm(weights * moments.noise[kept])):
            found[rank] = rest / gap
            inverse[: rank + 1, rank] = np.append(-weights, 1.0) / gap
            kept.append(int(j))
    return np.array(kept, dtype=np.intp)
