"""The best subsets of each size, and the best of all by a criterion. ``branch_and_bound.py`` does the search."""

import math

import numpy as np
from scipy.linalg import lapack

from mcdiag import limits
from mcdiag.core.collinearity.inflation import owners
from mcdiag.core.linalg import TIE, Array, Indices, Mask
from mcdiag.core.moments.moments import ARITHMETIC_ROUNDING, Moments
from mcdiag.core.search.branch_and_bound import Goal, Tree
from mcdiag.core.search.criteria import PERFECT_BY_DROPPING, scorer
from mcdiag.core.search.hierarchy import Hierarchy
from mcdiag.core.search.leaders import Entry, enter
from mcdiag.core.solve.rank import solve
from mcdiag.core.threads import borrowed_threads
from mcdiag.errors import DataError
from mcdiag.progress import track


def best_of_each_size(
    moments: Moments, starts: Indices, hierarchy: Hierarchy, best: int, max_size: int
) -> list[list[Mask]]:
    """For each number of terms from 0, the ``best`` subsets that leave least unexplained and a df for error."""
    goal = _EachSize(moments, starts, best, max_size)
    goal.search(hierarchy, max_size)
    return [[entry.mask(len(hierarchy.keep)) for entry in entries] for entries in goal.found]


def best_by(criterion: str, moments: Moments, starts: Indices, hierarchy: Hierarchy) -> Mask:
    """The subset with the least AIC, BIC or C(p), of those that leave a degree of freedom for error."""
    goal = _LeastScore(moments, starts, criterion, hierarchy)
    goal.search(hierarchy, len(starts) - 1)
    return goal.found[0].mask(len(hierarchy.keep)) if goal.found else hierarchy.required.copy()


class _Goal(Goal):
    def __init__(self, moments: Moments, starts: Indices) -> None:
        self._moments = moments
        self._owners = owners(starts)
        self._widths = np.diff(starts)
        self._full = solve(moments)
        self._floor = max(self._full.remainder**2, PERFECT_BY_DROPPING)

    def search(self, hierarchy: Hierarchy, max_size: int) -> None:
        _require_within_reach(self._moments, self._widths, hierarchy.required, max_size, self._full.rank)
        with borrowed_threads():
            self._offer_in_order(hierarchy)
            for _ in track(Tree(self._moments, np.cumsum([0, *self._widths]), hierarchy, self).explore(), "batches"):
                pass

    def _offer_in_order(self, hierarchy: Hierarchy) -> None:
        """The smallest model; and, where many subsets fit as well as the full one, those that alias the least."""
        terms = hierarchy.required
        self.offer(terms, 0.0)
        if len(self._full.aliased):
            for term in dict.fromkeys(self._owners[[*self._full.kept, *self._full.aliased]].tolist()):
                terms = hierarchy.closure(terms | (np.arange(len(terms)) == term))
                self.offer(terms, 0.0)

    def _could_matter(self, terms: Mask, unexplained: float) -> bool:
        """A second look at an offer. Where aliasing may flatter it, pivoting gives a closer bound at little cost."""
        columns, size = terms[self._owners], np.array(terms.sum())
        count = np.array(columns.sum())
        if not self.wants(np.array(unexplained), count, size, size):
            return False
        if not self._full.involved[columns].any():
            return True
        packed, _, scalars, *_ = lapack.dgeqp3(self._moments.unit[:, :-1][:, columns])
        turned = lapack.dormqr("L", "T", packed[:, : len(scalars)], scalars, self._moments.unit[:, -1:], 64)[0]
        rank = int((np.abs(np.diag(packed)) > ARITHMETIC_ROUNDING / 10).sum())
        return bool(self.wants(np.sum(turned[rank:] ** 2), count, size, size))

    def _exact(self, terms: Mask, unexplained: float) -> tuple[float, int]:
        """The share and the rank of a subset that is offered, with a share of 0 if that is not known."""
        if self._full.involved[terms[self._owners]].any() or unexplained == 0.0:
            solution = solve(self._moments.take(np.flatnonzero(terms[self._owners])))
            return max(solution.remainder**2, self._floor), solution.rank
        return max(unexplained, self._floor), int(self._widths @ terms)


class _EachSize(_Goal):
    def __init__(self, moments: Moments, starts: Indices, best: int, max_size: int) -> None:
        super().__init__(moments, starts)
        self.found: list[list[Entry]] = [[] for _ in starts]
        self._best = best
        self._to_beat = np.where(np.arange(len(starts)) <= max_size, np.inf, -np.inf)

    def wants(self, unexplained: Array, columns: Indices, fewest: Indices, most: Indices) -> Mask:
        if fewest is most:
            return np.asarray(unexplained < self._to_beat[most])
        sizes = np.arange(len(self._to_beat))
        easiest = np.maximum.accumulate(np.where(sizes >= sizes[:, None], self._to_beat, -np.inf), axis=1)
        return np.asarray(unexplained < easiest[fewest, most])

    def offer(self, terms: Mask, unexplained: float) -> None:
        numbers = tuple(np.flatnonzero(terms).tolist())
        size, entries = len(numbers), self.found[len(numbers)]
        if unexplained >= self._to_beat[size] or not self._could_matter(terms, unexplained):
            return
        if any(entry.terms == numbers for entry in entries):
            return
        unexplained, rank = self._exact(terms, unexplained)
        if rank >= self._moments.df:
            return
        enter(entries, unexplained, terms, self._best, TIE * unexplained)
        if len(entries) == self._best:  # ties are followed up, except with the full model: those can be countless
            last = entries[-1].value
            self._to_beat[size] = last * (1 + TIE) if last > self._floor * (1 + TIE) else -np.inf


class _LeastScore(_Goal):
    def __init__(self, moments: Moments, starts: Indices, criterion: str, hierarchy: Hierarchy) -> None:
        super().__init__(moments, starts)
        self.found: list[Entry] = []
        self._score, self._tie = scorer(moments, criterion), TIE * min(moments.nobs, 1000)
        # The answer has an aliased column only if that cannot leave by itself.
        is_tied_in = (self._widths > 1) | hierarchy.required
        is_tied_in[hierarchy.needs[:, 1]] = True
        self._most_aliased = len(self._full.aliased) if is_tied_in[self._owners[self._full.involved]].any() else 0

    def wants(self, unexplained: Array, columns: Indices, fewest: Indices, most: Indices) -> Mask:
        least = self._score(np.maximum(unexplained, self._floor), np.maximum(columns - self._most_aliased, 0))
        return np.asarray(least <= (self.found[0].value + self._tie if self.found else math.inf))

    def offer(self, terms: Mask, unexplained: float) -> None:
        if not self._could_matter(terms, unexplained):
            return
        unexplained, rank = self._exact(terms, unexplained)
        if rank < self._moments.df:
            enter(self.found, float(self._score(unexplained, rank)), terms, 1, self._tie)


def _require_within_reach(moments: Moments, widths: Indices, required: Mask, max_size: int, rank: int) -> None:
    free, given = int((~required).sum()), int(required.sum())
    for count, most, what in [
        (free, limits.SUBSET_TERMS, "terms"),
        (int(widths[~required].sum()), limits.SUBSET_COLUMNS, "columns"),
    ]:
        if count > most:
            raise DataError(
                f"An exact search takes at most {most} {what} besides those in keep, and there are {count:,}. "
                'Start from fewer, or use select("bic", direction="stepwise").'
            )
    if rank < moments.df:
        return
    if sum(math.comb(free, size) for size in range(min(max_size - given, free) + 1)) > limits.UNBOUNDED_SUBSETS:
        raise DataError(
            "The full model fits these rows perfectly, so few subsets can be ruled out unseen, and there are more "
            f"than {limits.UNBOUNDED_SUBSETS:,} to try. Start from fewer terms."
        )
