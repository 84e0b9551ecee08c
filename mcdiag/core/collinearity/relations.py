"""Finding the short equations behind collinearity.

Small eigenvalues of similar size mix their eigenvectors, so the equations are not read from them:

1. While some VIF is high, regress that column on those that remain, and set it aside. This gives
   one independent equation for each dependency. A factor's columns wait until the others are done.
2. Prune each equation of the columns that it does not need.
3. Where two equations share columns, try cancelling one. Keep the outcome if it is shorter and
   nearly as tight. This pulls apart dependencies that overlap.
"""

import math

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
        _shorten(moments, relations)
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


def _shorten(moments: Moments, relations: list[Relation]) -> None:
    """Replace relations by shorter combinations of two, until none is left to find."""
    vectors = np.array([relation_vector(moments, relation) for relation in relations])
    gaps, improved = np.array([relation.gap for relation in relations]), len(relations) > 1
    while improved:
        improved = False
        for i in range(len(relations)):
            if (shorter := _shorter(moments, relations[i], vectors, gaps, i)) is not None:
                relations[i], vectors[i], gaps[i] = shorter, relation_vector(moments, shorter), shorter.gap
                improved = True


def _shorter(moments: Moments, old: Relation, vectors: Array, gaps: Array, i: int) -> Relation | None:
    """``old`` is relation ``i`` of those with these ``vectors`` and ``gaps``."""
    if len(old.others) < 2:
        return None
    mine, own = vectors[i], old.columns
    usable = (np.arange(len(gaps)) != i) & (gaps <= 10 * LOOSER * old.gap)
    partners, shared = np.nonzero((vectors[:, own] != 0) & usable[:, None])
    multiples = mine[own[shared]] / vectors[partners, own[shared]]
    mixes = np.abs(mine - multiples[:, None] * vectors[partners])
    blur = np.hypot(old.gap, multiples * gaps[partners]) * max(0.5, 3 / math.sqrt(moments.df)) + TIE
    counts = (mixes > blur[:, None]).sum(axis=1)
    for best in np.argsort(counts, kind="stable")[:3]:
        if not 2 <= counts[best] < len(own):
            continue
        columns = np.flatnonzero(mixes[best] > blur[best])
        target = int(columns[mixes[best, columns].argmax()] if old.gap else columns[-1])
        new = Relation.fit(moments, target, columns[columns != target], exact=not old.gap)
        tight = not old.gap or TIGHTER * old.gap < new.gap <= min(LOOSER * old.gap, math.sqrt(1 / MODERATE))
        if tight and _is_new(relation_vector(moments, new), mine, np.delete(vectors, i, axis=0)):
            return _pruned(moments, target, new.others) if old.gap else new
    return None


def _is_new(vector: Array, replaced: Array, others: Array) -> bool:
    """Whether ``vector`` adds to the other relations about what the one it replaces did."""
    added = lengths(triangle(np.vstack([others, vector, replaced]).T)[len(others) :, -2:])
    return bool(added[0] > NOVELTY * added[1])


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
