"""Which terms to leave out, so that the VIFs come down."""

import itertools
from typing import NamedTuple

import numpy as np

from mcdiag.core.collinearity.inflation import TermInflation
from mcdiag.core.linalg import Array, Indices, Mask, nearly_largest, squared_lengths
from mcdiag.core.search.hierarchy import Hierarchy
from mcdiag.core.search.sweep import Sweep
from mcdiag.core.solve.rank import solve
from mcdiag.design.predictors import Predictors
from mcdiag.diagnostics.screening import Rules

MOST_LEFT_OUT = 8
LEAST_RELIEF, REAL_RELIEF = 0.05, 0.4  # shares of the largest VIF that go with a term


class Plan(NamedTuple):
    """Terms to leave out, and the largest VIF and the unexplained share without them."""

    terms: tuple[int, ...]
    largest_vif: float
    unexplained: float


def plans(predictors: Predictors, keep: Mask, goal: float) -> list[Plan]:
    """Each stage of two searches. One drops the partner that the fit misses least, and one that which helps most."""
    return [*_search(predictors, keep, goal, cheapest=True), *_search(predictors, keep, goal, cheapest=False)]


def redundant_terms(predictors: Predictors, focus: Mask | None) -> list[int]:
    """Terms that others reproduce, so that leaving them all out changes no fitted value. The last go first."""
    layout, moments, rules = predictors.layout, predictors.as_fitted, _hierarchy(predictors, focus)
    order = np.argsort(~rules.keep[layout.owners], kind="stable")
    solution = solve(moments.take(order)) if rules.keep.any() else predictors.solution
    active = rules.closure(np.isin(np.arange(len(layout.terms)), layout.owners[order[solution.kept]]) | rules.keep)
    columns = np.flatnonzero(active[layout.owners])
    if len(columns) > solution.rank:  # as when a factor that came first is nested in a later one
        for term in np.unique(layout.owners[columns[solve(moments.take(columns)).involved]])[::-1]:
            others = np.flatnonzero(active[layout.owners] & (layout.owners != term))
            if term in rules.droppable(active) and solve(moments.take(others)).rank == solution.rank:
                active[term] = False
    return [int(term) for term in np.flatnonzero(~active)]


def _search(predictors: Predictors, keep: Mask, goal: float, cheapest: bool) -> list[Plan]:
    view, rules = predictors.for_collinearity, _hierarchy(predictors, keep)
    sweep, found = Sweep(view.solution.moments, np.arange(len(view.columns))), list[Plan]()
    active = np.ones(len(predictors.layout.terms), dtype=bool)
    in_exact_dependence = predictors.layout.owners[view.columns[view.solution.involved]]
    inflation = TermInflation(sweep.unit, view.starts)
    vifs = inflation.worst(sweep.duals, sweep.vif)
    while vifs.max(initial=0.0) > goal and len(found) < MOST_LEFT_OUT:
        relief = _relief(sweep, view.starts, int(np.flatnonzero(nearly_largest(vifs))[-1]))
        relief *= np.isin(view.term_numbers, np.setdiff1d(rules.droppable(active), in_exact_dependence))
        if relief.max() < LEAST_RELIEF:
            break
        choices = np.flatnonzero(relief >= min(REAL_RELIEF, relief.max()))
        term = choices[sweep.losses(view.starts, choices).argmin()] if cheapest else relief.argmax()
        for column in range(view.starts[term], view.starts[term + 1]):
            sweep.drop(column)
        active[view.term_numbers[term]] = False
        vifs = inflation.worst(sweep.duals, sweep.vif)
        found.append(Plan(tuple(np.flatnonzero(~active).tolist()), float(vifs.max()), sweep.unexplained))
    return found


def _relief(sweep: Sweep, starts: Indices, worst: int) -> Array:
    """About what share of the worst term's VIF would go with each term: its squared partial correlations."""
    vif, columns = np.where(sweep.inside, sweep.vif, 1.0), slice(starts[worst], starts[worst + 1])
    own = sweep.duals[columns] / np.sqrt(vif[columns, None])
    shares = np.add.reduceat(squared_lengths(own @ sweep.duals.T) / vif, starts[:-1]) / len(own)
    shares = shares / np.maximum(shares, 1.0) * np.nextafter(1.0, 0)
    shares[worst] = 1.0
    return np.asarray(shares)


def _hierarchy(predictors: Predictors, keep: Mask | None) -> Hierarchy:
    labels = () if keep is None else tuple(itertools.compress(predictors.layout.terms, keep))
    search = Rules(keep=labels).over(predictors)
    return Hierarchy(search.keep, search.needs)
