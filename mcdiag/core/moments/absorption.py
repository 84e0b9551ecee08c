"""Least squares on the dummies of some groupings, with no dummy built.

The grouping with most levels is eliminated exactly. What that leaves of the others' normal equations, their
Schur complement, is solved by conjugate gradients, for all the columns at once.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy  # which loads its sparse module on first use
from scipy import linalg

from mcdiag import limits
from mcdiag.core.blocks import map_parts, stack_blocks
from mcdiag.core.linalg import Array, Indices, Mask, lengths
from mcdiag.core.moments.conjugate_gradients import banded_guess, conjugate_gradients
from mcdiag.core.rows import Labels, Rows
from mcdiag.errors import DataError

ABSORBED_ROUNDING = 1e-10  # what the iteration may leave in an absorbed column, as a share of its length before
NOTHING_LEFT = 1e-11  # the share of a level's weight that is only rounding, once the largest grouping has had its own
_MOST_FILL = 4  # entries of the Schur complement for each link, up to which it is quicker written out
_WIDEST_BLOCK = 200


def without_singletons(codes: Labels, copies: Array | None = None) -> Mask:
    """The rows that are left once none is alone in a group. ``codes`` has a column for each grouping."""
    kept = np.ones(len(codes), dtype=bool)
    counts = [np.bincount(column, copies) for column in codes.T]
    while any((count == 1).any() for count in counts):
        alone = kept & np.logical_or.reduce([(n == 1)[column] for n, column in zip(counts, codes.T, strict=True)])
        kept &= ~alone
        for count, column in zip(counts, codes[alone].T, strict=True):
            np.subtract.at(count, column, 1)
    return kept


def without_unvarying(codes: Labels, ends: Sequence[Mask], copies: Array | None) -> tuple[Mask, int]:
    """The rows that are left once none is alone in a group, and no group lies wholly at one of the response's
    ``ends``, as its effect would be infinite. Also how many went for the second reason.
    """
    kept, count = without_singletons(codes, copies), 0
    while kept.any():
        stuck = np.zeros(len(codes), dtype=bool)
        for end, column in itertools.product(ends, codes.T):
            stuck |= (np.bincount(column, kept & ~end) == 0)[column]
        if not (stuck := stuck & kept).any():
            break
        count += int(stuck.sum())
        kept &= ~stuck
        if codes.shape[1] == 1:
            break
        kept[kept] = without_singletons(codes.T[:, kept].T, None if copies is None else copies[kept])
    return kept, count


def group_sums(sizes: Sequence[int], means: Array, rows: Rows, codes: Labels) -> list[Array]:
    """For each grouping, the weighted sum of each column about its mean: a row for each level."""
    sums = [np.empty((size, rows.matrix.shape[1]), order="F") for size in sizes]

    def add_up(columns: slice) -> None:
        j = columns.start
        values = rows.matrix[:, j] - means[j]
        if rows.weights is not None:
            values *= rows.weights
        for totals, column in zip(sums, codes.T, strict=True):
            totals[:, j] = np.bincount(column, values, len(totals))

    map_parts(add_up, [slice(j, j + 1) for j in range(rows.matrix.shape[1])])
    return sums


def within(matrix: Array, means: Array, effects: Sequence[Array], codes: Labels) -> Array:
    """Some rows, less the means and their groups' effects."""
    result = np.subtract(matrix, means, order="F")
    for effect, column in zip(effects, codes.T, strict=True):
        result -= effect.T.take(column, axis=1, mode="clip").T
    return result


@dataclass(frozen=True, eq=False)
class Groupings:
    """Each row's level in each grouping (a column of ``codes``), from 0 with none unused."""

    codes: Labels
    weights: Array | None

    def __getstate__(self) -> dict[str, object]:
        return {"codes": self.codes, "weights": self.weights}

    def forget_work(self) -> None:
        """Free the tables of links, which are as large as a few columns."""
        for name in ("_known_links", "_crossed", "_shares", "_among_others"):
            vars(self).pop(name, None)

    @cached_property
    def totals(self) -> list[Array]:
        """The weight of each level."""
        return [np.bincount(column, self.weights).astype(float) for column in self.codes.T]

    @property
    def sizes(self) -> list[int]:
        return [len(totals) for totals in self.totals]

    @cached_property
    def components(self) -> dict[tuple[int, int], tuple[Indices, Indices]]:
        """For each pair of groupings, the connected set that each level of the one and of the other is in."""
        found = {}
        for i, j in itertools.combinations(range(len(self.sizes)), 2):
            larger, smaller = sorted((i, j), key=self._largest_first.index)
            links, count = self._links(larger, smaller), self.sizes[larger]
            starts = np.append(links.indptr, np.full(links.shape[1], links.indptr[-1]))
            graph = scipy.sparse.csr_matrix((links.data, links.indices + count, starts), (len(starts) - 1,) * 2)
            sets = scipy.sparse.csgraph.connected_components(graph, directed=False)[1]
            found[i, j] = (sets[:count], sets[count:]) if larger == i else (sets[count:], sets[:count])
        return found

    @property
    def df(self) -> int:
        """The rank of the dummies: exact for one or two groupings, and otherwise never too low."""
        repeated = [0] * len(self.sizes)
        for pair, (sets, _) in self.components.items():
            smaller = max(pair, key=self._largest_first.index)
            repeated[smaller] = max(repeated[smaller], int(sets.max()) + 1)
        return sum(self.sizes) - sum(repeated)

    def spanning(self, clusterings: Sequence[Indices]) -> list[int]:
        """The groupings that are nested in none of the ``clusterings``."""
        return [k for k, codes in enumerate(self.codes.T) if not any(is_nested(codes, outer) for outer in clusterings)]

    def effects(self, sums: Sequence[Array], sizes: Array) -> list[Array]:
        """The coefficients of the dummies, from ``group_sums`` of columns that have the centred lengths ``sizes``."""
        first, *others = self._largest_first
        found = {first: sums[first] / self.totals[first][:, None]}
        if others:
            scales = np.where(sizes > 0, sizes, 1.0)
            left_over = np.vstack([sums[k] for k in others]) - self._crossed.T @ found[first]
            solution = self._solved(left_over / scales) * scales
            found[first] -= self._shares @ solution
            found.update(zip(others, np.split(solution, self._starts[1:-1]), strict=True))
        return [np.asfortranarray(found[k]) for k in range(len(found))]

    def of_some(self, rows: Mask | Indices | slice, groupings: Sequence[int] | slice = slice(None)) -> Groupings:
        columns = [np.unique(column, return_inverse=True)[1] for column in self.codes[rows].T[groupings]]
        return Groupings(np.array(columns).T, None if self.weights is None else self.weights[rows])

    def linked_as(self, other: Groupings | None) -> Groupings:
        """Weights do not change which levels are connected, so take that from any ``other`` with the same codes."""
        if other is not None:
            vars(self)["components"] = other.components
        return self

    def absorbed_from(self, matrix: Array) -> Array:
        """What they leave of columns that are weighted already, as those of an orthonormal basis are."""
        roots = 1.0 if self.weights is None else np.sqrt(self.weights)[:, None]
        rows, means = Rows(np.asfortranarray(matrix / roots), self.weights), np.zeros(matrix.shape[1])
        effects = self.effects(group_sums(self.sizes, means, rows, self.codes), lengths(matrix))
        return within(rows.matrix, means, effects, self.codes) * roots

    def undetermined(self) -> list[Array]:
        """A random change to the effects that moves no row's sum. It moves any other sum that the rows leave open."""
        generator = np.random.default_rng(0)
        drawn = [generator.standard_normal((size, 1)) for size in self.sizes]
        rows = Rows(
            np.sum([values[column] for values, column in zip(drawn, self.codes.T, strict=True)], 0), self.weights
        )
        length = np.sqrt([len(drawn) * self.totals[0].sum()])
        found = self.effects(group_sums(self.sizes, np.zeros(1), rows, self.codes), length)
        return [(values - again)[:, 0] for values, again in zip(drawn, found, strict=True)]

    @property
    def smaller_levels(self) -> int:
        """How many levels there are outside the largest grouping."""
        return int(self._starts[-1])

    def leverage(self) -> Array:
        """Each row's leverage in the regression on the dummies alone."""
        return self._leverage

    @cached_property
    def _leverage(self) -> Array:
        (first, *others), count = self._largest_first, self.smaller_levels
        if count > limits.LEVELS_FOR_LEVERAGE:
            raise DataError(
                f"This needs each row's leverage, which takes at most {limits.LEVELS_FOR_LEVERAGE:,} levels outside "
                f"the largest fixed effect; there are {count:,}."
            )
        leverage = 1 / self.totals[first][self.codes[:, first]]
        if others:
            roots = np.sqrt(np.outer(self._among_others.diagonal(), self._among_others.diagonal()))
            schur = self._schur().toarray()
            inverse = linalg.pinvh(schur / roots, atol=NOTHING_LEFT, rtol=0) / roots

            def of_the_others(part: slice) -> Array:
                places = self.codes[part][:, others] + self._starts[:-1]
                starts = np.arange(0, places.size + 1, len(others))
                dummies = scipy.sparse.csr_matrix((np.ones(places.size), places.ravel(), starts), (len(places), count))
                rest = dummies - self._shares[self.codes[part, first]]
                return np.asarray(rest.multiply(rest @ inverse).sum(axis=1)).ravel()

            leverage += stack_blocks(of_the_others, len(leverage), min(count, _WIDEST_BLOCK))
        return np.asarray(leverage if self.weights is None else leverage * self.weights)

    @cached_property
    def _largest_first(self) -> list[int]:
        return sorted(range(len(self.sizes)), key=lambda k: -self.sizes[k])

    @cached_property
    def _starts(self) -> Indices:
        """Where each of the smaller groupings starts, among all their levels."""
        return np.cumsum([0, *(self.sizes[k] for k in self._largest_first[1:])])

    @cached_property
    def _known_links(self) -> dict[tuple[int, int], scipy.sparse.csr_matrix]:
        return {}

    def _links(self, i: int, j: int) -> scipy.sparse.csr_matrix:
        """The weight in each pair of levels."""
        if (i, j) not in self._known_links:
            weights = np.ones(len(self.codes)) if self.weights is None else self.weights
            places = (self.codes[:, i], self.codes[:, j])
            self._known_links[i, j] = scipy.sparse.csr_matrix((weights, places), (self.sizes[i], self.sizes[j]))
        return self._known_links[i, j]

    @cached_property
    def _crossed(self) -> scipy.sparse.csr_matrix:
        first, *others = self._largest_first
        links = [self._links(first, k) for k in others]
        return links[0] if len(links) == 1 else scipy.sparse.hstack(links, format="csr")

    @cached_property
    def _shares(self) -> scipy.sparse.csr_matrix:
        """The mean of each of the other dummies in each level of the largest grouping."""
        crossed, totals = self._crossed, self.totals[self._largest_first[0]]
        values = crossed.data / np.repeat(totals, np.diff(crossed.indptr))
        return scipy.sparse.csr_matrix((values, crossed.indices, crossed.indptr), crossed.shape)

    @cached_property
    def _among_others(self) -> scipy.sparse.csr_matrix:
        others = self._largest_first[1:]
        blocks = [[scipy.sparse.diags(self.totals[i]) if i == j else self._links(i, j) for j in others] for i in others]
        return scipy.sparse.bmat(blocks, format="csr")

    def _solved(self, targets: Array) -> Array:
        """With the Schur complement, for columns of length 1."""
        crossed = self._crossed
        shares = self._shares
        totals = self._among_others.diagonal()
        is_sparse = (np.diff(crossed.indptr).astype(float) ** 2).sum() < _MOST_FILL * crossed.nnz
        schur = self._schur() if is_sparse else None
        diagonal = totals - np.bincount(crossed.indices, crossed.data * shares.data, len(totals))
        is_free = diagonal > NOTHING_LEFT * totals
        steps = (is_free / np.where(is_free, diagonal, 1.0))[:, None]
        banded = banded_guess(schur, totals) if schur is not None and len(self.sizes) == 2 else None

        def times(values: Array) -> Array:
            if schur is None:
                return np.asarray(self._among_others @ values - crossed.T @ (shares @ values))
            return np.asarray(schur @ values)

        def guess_for(residual: Array) -> Array:
            return steps * residual if banded is None else banded(residual)

        solution = conjugate_gradients(times, guess_for, targets * is_free[:, None], is_free / totals)
        if solution is None:
            raise DataError(
                "The fixed effects could not be absorbed: the iteration did not converge, because too few rows link "
                "their groups, or too little weight. Leave out one of the effects."
            )
        return solution

    def require_workable_weights(self) -> None:
        """A link between groups that is far lighter than the groups is lost in rounding."""
        if (
            len(self.sizes) > 1
            and self.weights is not None
            and self.weights.max() > limits.WEIGHT_RATIO * self.weights.min()
        ):
            raise DataError(
                f"With two or more fixed effects, the largest weight may be at most {limits.WEIGHT_RATIO:g} times the "
                "smallest. Give the lightest rows the weight 0, or write all but one effect as C() terms."
            )

    def _schur(self) -> scipy.sparse.csr_matrix:
        return (self._among_others - self._crossed.T @ self._shares).tocsr()


def is_nested(inner: Labels, outer: Labels) -> bool:
    """Whether each inner group lies in one outer group."""
    owner = np.empty(int(inner.max()) + 1, dtype=outer.dtype)
    owner[inner] = outer
    return bool((owner[inner] == outer).all())
