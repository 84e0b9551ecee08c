"""The ways in which collinear columns can move together, while all the others stay fixed.

A move must lead from one possible row to another. So a column that is tied to another stays where it is, as x must
while x^2 does. Measurements move only with measurements, and dummies switch in pairs, in ways that the data have.
"""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np

from mcdiag.core.collinearity.directions import NEARLY_AS_PRECISE, free_directions, rounded, shortened
from mcdiag.core.linalg import TIE, Array, Mask, squared_lengths
from mcdiag.core.moments.moments import Moments
from mcdiag.design.design import Design
from mcdiag.diagnostics.diagnosis.causes import are_dummies
from mcdiag.diagnostics.diagnosis.dependencies import dependency_weights
from mcdiag.formula.evaluate.steps import ColumnInput, Step
from mcdiag.formula.expression import Variable
from mcdiag.formula.powers import monomial

FALSE_MATCHES = 1e-3  # about how often a product is found by chance, among all the triples of columns
FINEST, COARSEST = 1e-13, 1e-6  # the relative gaps within which two means may match


def possible_moves(design: Design) -> tuple[Array, Array]:
    """The directions in original units, each with a first entry of 1, and their VIFs."""
    view = design.for_collinearity
    moments = view.solution.moments
    scales = np.where(moments.constant, 1.0, moments.lengths)[:-1]
    relations = dependency_weights(design) * scales

    def vif(directions: Array) -> Array:
        return squared_lengths((directions @ view.solution.directions).T) / squared_lengths(directions.T)

    is_free, dummies = ~tied_columns(design), dummy_columns(design)
    measured = is_free & ~dummies & design.layout.stands_alone
    shifts = _of_measurements(design, relations * measured[view.columns], scales, vif)
    switches = _of_dummies(design, relations * (is_free & dummies)[view.columns], scales, vif)
    moves = np.vstack([shifts, switches])
    moves = moves[~moves[:, ~is_free].any(axis=1)]  # the column that gives way to keep a total may be tied
    return moves, vif(moves[:, view.columns] / scales)


def dummy_columns(design: Design) -> Mask:
    moments = design.before_effects
    return are_dummies(moments, np.arange(moments.width)) & ~moments.constant[:-1]


def tied_columns(design: Design) -> Mask:
    """Those that cannot change unless a column of another term does."""
    return _tied_terms(design)[design.layout.owners] | _in_products(design.before_effects)


def _of_measurements(design: Design, relations: Array, scales: Array, vif: Callable[[Array], Array]) -> Array:
    view = design.for_collinearity
    directions = free_directions(relations, vif)
    # An exact dependence leaves no slack, and nor do columns that add up to a constant.
    has_slack = ~view.solution.involved & ~np.isin(view.columns, view.carriers)
    limits = NEARLY_AS_PRECISE * vif(directions)
    moves = _in_all_columns(design, shortened(directions, vif, limits, has_slack) * scales)
    moves[:, view.columns] = rounded(moves[:, view.columns], scales, vif, limits, has_slack)
    return moves


def _of_dummies(design: Design, relations: Array, scales: Array, vif: Callable[[Array], Array]) -> Array:
    """Each dummy goes from 0 to 1 or back, so only the signs of a direction count."""
    view, moments = design.for_collinearity, design.before_effects
    exact = _in_all_columns(design, free_directions(relations, vif) * scales)
    moves = np.sign(exact.round(9))
    is_whole = (np.abs(moves - exact) < TIE).all(axis=1)
    has_slack = ~moves[:, view.columns[view.solution.involved]].any(axis=1)
    are_switches = np.array([_is_a_switch(move, moments) for move in moves], dtype=bool)
    return np.asarray(moves[(is_whole | has_slack) & are_switches])


def _is_a_switch(move: Array, moments: Moments) -> bool:
    """Whether two dummies move, and the data have rows at both ends, as no two levels of a factor are 1 together."""
    pair = np.flatnonzero(move)
    if len(pair) != 2:
        return False
    first, second = moments.means[pair]
    both = first * second + moments.root[:, pair[0]] @ moments.root[:, pair[1]] / moments.weight
    ends = (both, 1 - first - second + both) if move[pair[1]] > 0 else (first - both, second - both)
    return bool(min(ends) > TIE)


def _in_all_columns(design: Design, weights: Array) -> Array:
    """With a first entry of 1. The first of the columns that add up to a constant gives up what the others gain."""
    view = design.for_collinearity
    moves = np.zeros((len(weights), len(design.layout.names)))
    moves[:, view.columns] = weights
    if len(view.carriers) and (ones := design.constant_coordinates) is not None:
        shares = design.solution.per_unit @ ones
        given_up = moves[:, view.carriers] @ shares[view.carriers] / shares[view.carriers[0]]
        moves[:, view.carriers[0]] = -given_up * (np.abs(given_up) > TIE * np.abs(moves[:, view.carriers]).sum(axis=1))
    firsts = moves[np.arange(len(moves)), (moves != 0).argmax(axis=1)] if moves.size else np.zeros(0)
    return np.asarray(moves / firsts[:, None] + 0.0)


def _tied_terms(design: Design) -> Mask:
    """A term with an input of its own can be set at will, and then ties no other, as log(a / b) leaves log(b) free.
    A power or a product is always tied to its parts.
    """
    formula = design.formula
    if formula.is_plain:
        return np.zeros(len(formula.terms), dtype=bool)
    terms = [*formula.terms, *((offset,) for offset in formula.offsets)]
    inputs = {i: {name for part in term for name in _inputs(part)} for i, term in enumerate(terms)}
    products = {i for i, term in enumerate(terms) if monomial(term).total() > 1}
    while True:
        uses = Counter(itertools.chain(*inputs.values()))
        own = {i: [uses[name] == 1 for name in names] for i, names in inputs.items()}
        free = [i for i in inputs if (all(own[i]) if i in products else any(own[i]))]
        if not free:
            return np.isin(np.arange(len(formula.terms)), list(inputs))
        for i in free:
            del inputs[i]


def _inputs(variable: Variable) -> Iterator[tuple[object, ...]]:
    """The table's columns in it, each with the lags that it is under: x and lag(x) are different values."""

    def under(step: Step | ColumnInput, lags: tuple[object, ...]) -> Iterator[tuple[object, ...]]:
        if isinstance(step, ColumnInput):
            yield (step.name, *lags)
            return
        if step.is_lag or not step.mentions.isdisjoint({"shift", "diff", "pct_change"}):
            lags = (*lags, step.mentions, step.function, step.code.co_consts, *_constants(step))
        for operand in step.inputs.values():
            yield from under(operand, lags)

    return iter([(variable,)]) if isinstance(variable, str) else under(variable.root, ())


def _constants(step: Step) -> Iterator[object]:
    for operand in step.inputs.values():
        if isinstance(operand, Step) and not operand.inputs:
            yield operand.code.co_consts, operand.code.co_names


def _in_products(moments: Moments) -> Mask:
    """A table may bring its own squares and products. If z = a b, the mean of z is that of a b, to the last digits."""
    tied, means = np.zeros(moments.width, dtype=bool), moments.means[:-1]
    varying = np.flatnonzero(~moments.constant[:-1])
    if not moments.has_means or len(varying) < 2:
        return tied
    means = means[varying]
    unit = moments.unit[:, varying]
    spreads = moments.lengths[varying] / moments.weight**0.5
    with np.errstate(over="ignore", invalid="ignore"):
        sizes = np.outer(spreads, spreads)
        products = np.outer(means, means) + unit.T @ unit * sizes
        slack = np.clip(FALSE_MATCHES / len(means) ** 3, FINEST, COARSEST) * np.abs(products)
        order = np.argsort(means)
        first, last = (np.searchsorted(means[order], products + sign * slack) for sign in (-1, 1))
    is_dummy = are_dummies(moments, varying)
    # A mean of 0 matches by design, and dummies match whenever their counts do.
    matches = (last > first) & (np.abs(products) > COARSEST * sizes) & ~np.outer(is_dummy, is_dummy)
    for a, b in np.argwhere(np.triu(matches)):
        for z in set(order[first[a, b] : last[a, b]]) - {a, b}:
            tied[varying[[a, b, z]]] = True
    return tied
