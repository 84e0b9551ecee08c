"""The best subsets where each must be fitted afresh, by branch and bound.

No subset fits better than a model that contains it. A node is a model with some terms fixed in it, and its branch is
every subset that has those. Its i-th child leaves out the i-th free term and fixes those before. With the terms that
are most missed first, the largest branches have the worst bounds, and they are visited last.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np

from mcdiag import limits
from mcdiag.core.linalg import Array, Indices, Mask
from mcdiag.core.search.hierarchy import Hierarchy
from mcdiag.core.search.leaders import Entry, enter
from mcdiag.errors import DataError
from mcdiag.progress import track


class Trial(NamedTuple):
    """The fit of a subset. No smaller subset has a lower ``misfit``. One with no ``start`` is not a model."""

    misfit: float
    rank: int
    start: Any


Fitter = Callable[[Mask, Any], Trial]  # takes the terms, and the start that a larger subset left


class _Goal(Protocol):
    def wants(self, misfit: float, fixed: Mask, most: int) -> bool:
        """Whether a subset could matter that has the ``fixed`` terms, at ``most`` so many, and no lower misfit."""

    def offer(self, terms: Mask, trial: Trial) -> None: ...


def best_of_each_size(fit: Fitter, hierarchy: Hierarchy, best: int, max_size: int, tie: float) -> list[list[Mask]]:
    """For each number of terms from 0, the ``best`` subsets. Misfits within ``tie`` count as equal."""
    full = _full_model(fit, hierarchy)
    goal = _EachSize(len(hierarchy.keep), best, max_size, full.misfit, tie)
    _search(fit, hierarchy, full, goal)
    return [[entry.mask(len(hierarchy.keep)) for entry in entries] for entries in goal.found]


def best_by_price(fit: Fitter, hierarchy: Hierarchy, widths: Indices, price: float, tie: float) -> Mask:
    """The subset with the least misfit + ``price`` * rank."""
    full = _full_model(fit, hierarchy)
    goal = _LeastScore(widths, int(widths.sum()) - full.rank, price, tie)
    _search(fit, hierarchy, full, goal)
    return goal.found[0].mask(len(widths)) if goal.found else hierarchy.required.copy()


def _full_model(fit: Fitter, hierarchy: Hierarchy) -> Trial:
    if (free := int((~hierarchy.required).sum())) > limits.GLM_SUBSET_TERMS:
        raise DataError(
            f"An exact search in a GLM takes at most {limits.GLM_SUBSET_TERMS} terms besides those in keep, and there "
            f'are {free:,}. Start from fewer, or use select() with direction="stepwise".'
        )
    return fit(np.ones_like(hierarchy.keep), None)


def _search(fit: Fitter, hierarchy: Hierarchy, full: Trial, goal: _Goal) -> None:
    every = np.ones_like(hierarchy.keep)
    closures = np.array([hierarchy.closure(term) for term in np.diag(every)], dtype=bool).reshape(2 * every.shape)
    leave_with = closures.T

    def branch(terms: Mask, trial: Trial, fixed: Mask, bounds: Array) -> Iterator[None]:
        """No subset of ``terms`` that lacks a term has a misfit below that term's entry in ``bounds``."""
        if trial.start is not None:
            goal.offer(terms, trial)
        yield
        bounds, free = np.maximum(bounds, trial.misfit), np.flatnonzero(terms & ~fixed)
        children = []
        for term in free[np.argsort(-bounds[free], kind="stable")].tolist():
            if not fixed[term]:
                children.append((term, fixed))
                fixed = fixed | closures[term]
        for term, held in reversed(children):
            child = terms & ~leave_with[term]
            if goal.wants(bounds[term], held, int(child.sum())):
                smaller = fit(child, trial.start)
                bounds[term] = max(bounds[term], smaller.misfit)
                if goal.wants(bounds[term], held, int(child.sum())):
                    yield from branch(child, smaller, held, bounds)

    first = np.full(len(every), full.misfit)
    for term in np.flatnonzero(~hierarchy.required):
        first[term] = fit(~leave_with[term], full.start).misfit
    for _ in track(branch(every, full, hierarchy.required, first), "subsets"):
        pass


class _EachSize:
    def __init__(self, count: int, best: int, max_size: int, floor: float, tie: float) -> None:
        self.found: list[list[Entry]] = [[] for _ in range(count + 1)]
        self._to_beat = [math.inf if size <= max_size else -math.inf for size in range(count + 1)]
        self._best = best
        self._floor = floor
        self._tie = tie

    def wants(self, misfit: float, fixed: Mask, most: int) -> bool:
        return misfit < max(self._to_beat[int(fixed.sum()) : most + 1])

    def offer(self, terms: Mask, trial: Trial) -> None:
        size = int(terms.sum())
        if trial.misfit >= self._to_beat[size]:
            return
        entries = self.found[size]
        enter(entries, trial.misfit, terms, self._best, self._tie)
        if len(entries) == self._best:  # ties are followed up, except with the full model: those can be countless
            last = entries[-1].value
            self._to_beat[size] = last + self._tie if last > self._floor + self._tie else -math.inf


class _LeastScore:
    def __init__(self, widths: Indices, aliased: int, price: float, tie: float) -> None:
        self.found: list[Entry] = []
        self._widths = widths
        self._aliased = aliased
        self._price = price
        self._tie = tie

    def wants(self, misfit: float, fixed: Mask, most: int) -> bool:
        least = misfit + self._price * max(int(self._widths @ fixed) - self._aliased, 0)
        return not self.found or least <= self.found[0].value + self._tie

    def offer(self, terms: Mask, trial: Trial) -> None:
        enter(self.found, trial.misfit + self._price * trial.rank, terms, 1, self._tie)
