"""Finding the short equations behind collinearity.

Small eigenvalues of similar size mix their eigenvectors, so the equations are not read from them:

1. While some VIF is high, regress that column on those that remain, and set it aside. This gives
   one independent equation for each dependency. A factor's columns wait until the others are done.
2. Prune each equation of the columns that it does not need.
3. Where two equations share columns, try cancelling one. Keep the outcome if it is shorter and
   nearly as tight. This pulls apart dependencies that overlap.
"""

import math
from functools import cached_property

import numpy as np
from scipy import linalg, special

from mcdiag.core.collinearity.inflation import MODERATE
from mcdiag.core.linalg import (
    TIE,
    Array,
    Indices,
    add_outer,
    invert_triangle,
    lengths,
    nearly_largest,
    squared_lengths,
    svd,
    triangle,
)
from mcdiag.core.moments.moments import Moments
from mcdiag.core.search.sweep import Sweep
from mcdiag.core.solve.rank import Relation, Solution
from mcdiag.core.threads import single_blas_thread

NEGLIGIBLE = 0.2  # a rise in an equation's squared gap that no column is kept to prevent
LOOSER = 2.5  # how much wider a gap is accepted in return for a shorter equation
TIGHTER = 1e-3  # a gap this much narrower belongs to another dependency
NOVELTY = 0.5  # how much of an equation's own content a shorter one must keep
CHANCE = 0.002  # the risk, for each equation, that it or one of its columns is an accident


def find_relations(solution: Solution, owners: Indices, most: int) -> list[Relation]:
    """The exact relations, then up to ``most`` near ones, tightest first. ``owners`` gives each column's term."""
    moments = solution.moments
    with single_blas_thread(min(moments.root.size, 10_000)):
        relations = [*solution.relations, *_near_relations(solution, owners, most)]
        _shorten(solution, relations)
    return sorted((r for r in relations if not r.gap or _beyond_chance(moments, r)), key=lambda r: r.gap)


def _near_relations(solution: Solution, owners: Indices, most: int) -> list[Relation]:
    moments = solution.moments
    if solution.rank < 2 or (not solution.relations and lengths(solution.directions.T).max() ** 2 < MODERATE):
        return []
    columns = np.arange(moments.width)
    if solution.relations:  # set aside the heaviest columns, or the exact relations leave near ones as shadows
        vectors = [relation_vector(moments, relation) for relation in solution.relations]
        order = linalg.qr(vectors, mode="r", pivoting=True)[1]
        columns = np.sort(order[len(solution.relations) :]).astype(np.intp)
    sweep, found = Sweep(moments, columns), list[Relation]()
    stands_alone = np.bincount(owners)[owners] == 1
    while len(found) < most:
        sizes = np.sqrt(sweep.vif)
        slopes_first = sizes * stands_alone if (sizes[stands_alone] ** 2 >= MODERATE).any() else sizes
        target = int(np.flatnonzero(nearly_largest(slopes_first))[-1])
        if sizes[target] ** 2 < MODERATE:
            break
        candidates = np.flatnonzero(sweep.inside)
        candidates = candidates[candidates != target]
        partial = np.abs(sweep.duals @ sweep.duals[target])[candidates] / sizes[candidates]
        shortlist = _shortlist(moments, target, candidates[np.argsort(-partial)], sizes[target])
        relation = _pruned(moments, target, shortlist)
        siblings = relation.others[owners[relation.others] == owners[target]]
        if not len(siblings) or Relation.fit(moments, target, siblings).gap ** 2 > 3 * relation.gap**2:
            found.append(relation)  # what a term's own columns explain of each other is only its coding
        sweep.drop(target)
    return found


def _shortlist(moments: Moments, target: int, ranked: Indices, inverse_gap: float) -> Indices:
    """The first few of the ranked columns, if they do nearly as well as all of them."""
    count = 12
    while count < len(ranked):
        expected = (moments.df - count) / max(moments.df - len(ranked), 1)
        if (Relation.fit(moments, target, ranked[:count]).gap * inverse_gap) ** 2 <= expected * (1 + NEGLIGIBLE):
            break
        count *= 2
    return ranked[:count]


def _pruned(moments: Moments, target: int, others: Indices) -> Relation:
    """Backward elimination of columns that matter little or may be there by chance."""
    count = len(others)
    upper = triangle(moments.unit[:, np.append(others, target)])
    duals, response = np.ascontiguousarray(invert_triangle(upper[:count, :count])), upper[:count, count]
    squared_gap = float(upper[count:, count] @ upper[count:, count])
    ceiling = max(1 / MODERATE, squared_gap * (1 + NEGLIGIBLE))
    useful = squared_gap * (1 + 5 * NEGLIGIBLE)
    staying = np.ones(count, dtype=bool)
    for remaining in range(count, 1, -1):
        squares, df = squared_lengths(duals.T), max(moments.df - remaining, 1)
        rises = np.divide((duals @ response) ** 2, squares, out=np.full(count, np.inf), where=staying)
        weakest = int(rises.argmin())
        rise = float(rises[weakest])
        negligible = rise < squared_gap * NEGLIGIBLE and squared_gap + rise < useful
        if squared_gap + rise > ceiling or not (negligible or rise < squared_gap * _chance_rise(df, moments.width)):
            break
        add_outer(duals, duals @ duals[weakest], duals[weakest] / -squares[weakest])
        staying[weakest], squared_gap = False, squared_gap + rise
    return Relation.fit(moments, target, np.sort(others[staying]))


def _chance_rise(df: int, width: int) -> float:
    """The relative rise in a squared gap that the best of so many idle columns might prevent."""
    return min(float(special.stdtrit(df, CHANCE / width)) ** 2 / df, 3.0)


def _shorten(solution: Solution, relations: list[Relation]) -> None:
    """Replace relations by shorter combinations of two, until none is left to find."""
    if len(relations) < 2:
        return
    system, improved = _System(solution, relations), True
    while improved:
        improved = False
        for i, relation in enumerate(relations):
            if (shorter := system.shorter(relation, i)) is not None:
                relations[i], improved = shorter, True
                system.put(i, shorter)


class _System:
    """The relations as rows of a matrix, with their gaps and their numbers of columns."""

    def __init__(self, solution: Solution, relations: list[Relation]) -> None:
        self._solution, self._moments = solution, solution.moments
        self._vectors = np.zeros((len(relations), solution.moments.width))
        self._has = np.zeros(self._vectors.shape, dtype=bool)
        self._gaps, self._sizes = np.zeros((2, len(relations)))
        for i, relation in enumerate(relations):
            self.put(i, relation)

    def put(self, i: int, relation: Relation) -> None:
        self._vectors[i] = relation_vector(self._moments, relation)
        self._has[i] = self._vectors[i] != 0
        self._gaps[i], self._sizes[i] = relation.gap, len(relation.others) + 1

    def shorter(self, old: Relation, i: int) -> Relation | None:
        """``old`` is relation ``i``."""
        if len(old.others) < 2:
            return None
        moments, vectors, own = self._moments, self._vectors, old.columns
        in_common = self._has.take(own, axis=1)
        usable = self._gaps <= 10 * LOOSER * old.gap
        usable[i] = False
        if not old.gap:  # it must cancel more columns than it brings
            usable &= 2 * in_common.sum(axis=1) > self._sizes
        partners, shared = np.nonzero(in_common & usable[:, None])
        if not len(partners):
            return None
        multiples = vectors[i, own[shared]] / vectors[partners, own[shared]]
        used = np.flatnonzero(self._has[partners].any(axis=0) | self._has[i])
        mixes = vectors[i, used] - multiples[:, None] * vectors.take(partners[:, None] * moments.width + used)
        blur = np.hypot(old.gap, multiples * self._gaps[partners]) * max(0.5, 3 / math.sqrt(moments.df)) + TIE
        is_left = np.abs(mixes) > blur[:, None]
        for best in np.argsort(np.count_nonzero(is_left, axis=1), kind="stable")[:3]:
            columns, mix = used[is_left[best]], mixes[best, is_left[best]]
            if not 2 <= len(columns) < len(own):
                continue
            if not old.gap:  # the mix is exact too, and the others do not imply it
                return Relation(int(columns[-1]), columns[:-1], -mix[:-1] / mix[-1], 0.0)
            target = int(columns[np.abs(mix).argmax()])
            new = Relation.fit(moments, target, columns[columns != target])
            is_tight = TIGHTER * old.gap < new.gap <= min(LOOSER * old.gap, math.sqrt(1 / MODERATE))
            if is_tight and self._is_new(relation_vector(moments, new), i):
                return _pruned(moments, target, new.others)
        return None

    def _is_new(self, vector: Array, i: int) -> bool:
        """Whether ``vector`` adds to the other relations about what relation ``i`` does."""
        others = self._vectors[(self._gaps > 0) & (np.arange(len(self._gaps)) != i)]
        rows = np.vstack([others, vector, self._vectors[i]])
        rows = rows if self._gaps.all() else rows @ self._beside_the_exact
        added = lengths(triangle(rows.T)[len(others) :, -2:])
        return bool(added[0] > NOVELTY * added[1])

    @cached_property
    def _beside_the_exact(self) -> Array:
        """An orthonormal basis of the vectors at right angles to every exact relation."""
        return svd(self._moments.unit[:, :-1])[2][: self._solution.rank].T


def relation_vector(moments: Moments, relation: Relation) -> Array:
    """Its product with the unit columns is what the relation leaves."""
    vector = np.zeros(moments.width)
    vector[relation.columns] = np.append(-relation.weights, 1.0)
    return vector


def _beyond_chance(moments: Moments, relation: Relation) -> bool:
    """Whether independent columns would seldom give so tight an equation, counting all of its length."""
    count = len(relation.others)
    if moments.df <= count:
        return False
    chance = special.betainc((moments.df - count) / 2, count / 2, min(relation.gap**2, 1.0))
    return bool(chance * special.comb(moments.width, count + 1) < CHANCE) if chance else True
