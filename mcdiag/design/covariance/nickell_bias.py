"""A lag of the response among the predictors, and the bias that it brings beside an effect for each unit.

Taking out a unit's mean puts a part of each error into the lagged response, so the slopes are biased in proportion to
the effects per row (Nickell). An effect for each half of each unit about doubles that bias, and so measures it: this
is Dhaene and Jochmans' split-panel jackknife.
"""

import numpy as np

from mcdiag.core.linalg import Array, Indices, lengths
from mcdiag.core.moments.absorption import is_nested
from mcdiag.core.solve.estimate import Estimate
from mcdiag.design.design import Design
from mcdiag.design.sources.absorbed import on_drawn_rows, plain_rows
from mcdiag.design.sources.repeats import DrawSource
from mcdiag.formula.expression import columns_of


def lagged_responses(design: Design) -> list[int]:
    """The terms that are made from the response in other periods."""
    formula = design.formula
    own = set(columns_of(formula.response or ""))
    lags = {e for e in formula.expressions if own.intersection(e.columns) and e.has_lag}
    return [i for i, term in enumerate(formula.terms) if lags.intersection(term)] if lags else []


def has_nickell_bias(design: Design) -> bool:
    unit, formula = design.structure.unit_column, design.formula
    if unit is None or not lagged_responses(design):
        return False
    in_terms = any(len(term) == 1 and columns_of(term[0]) == (unit,) for term in formula.terms)
    if in_terms or unit in formula.effect_columns:
        return True
    units = design.structure.unit
    if design.groupings is None or units is None or not design.source.has_rows:
        return False
    return any(is_nested(groups, units.codes) for groups in design.groupings.codes.T)


def nickell_bias(design: Design) -> Array:
    """Of each least-squares param; NaN if the units are too short to be halved."""
    unit, time, layout = design.structure.unit, design.structure.time, design.layout
    assert unit is not None and time is not None
    halves = 2 * unit.codes + _is_in_later_half(unit.codes, time.codes)
    whole, halved = _effects_per_row(unit.codes), _effects_per_row(halves)
    lags = np.intersect1d(np.flatnonzero(np.isin(layout.owners, lagged_responses(design))), design.solution.kept)
    solution = _with_effect(design, halves).solution if halved > whole else None
    if solution is None or np.isin(lags, solution.aliased).any():
        return np.full(len(layout.param_names), np.nan)
    estimate = design.least_squares
    of_lags = (Estimate.least_squares(solution).slopes - estimate.slopes)[lags] * whole / (halved - whole)
    # Only the lags are correlated with the errors. The other params follow them, as their covariance says.
    root = estimate.cov_root[lags + layout.first_slope]
    sizes = lengths(root.T)
    return np.asarray(estimate.cov_root @ np.linalg.pinv(root / sizes[:, None]) @ (of_lags / sizes))


def _is_in_later_half(units: Indices, periods: Indices) -> Indices:
    sizes = np.bincount(units)
    places = np.lexsort((periods, units)).argsort()
    return np.asarray(2 * (places - (sizes.cumsum() - sizes)[units]) // sizes[units])


def _effects_per_row(groups: Indices) -> float:
    """A row that is alone in its group says nothing of the slopes."""
    sizes = np.bincount(groups)
    return float(np.count_nonzero(sizes > 1) / max(sizes[sizes > 1].sum(), 1))


def _with_effect(design: Design, groups: Indices) -> Design:
    """With one more fixed effect, in place of any whose groups it divides."""
    codes = [groups]
    if design.groupings is not None:
        codes += [own for own in design.groupings.codes.T if not is_nested(groups, own)]
    return on_drawn_rows(design, DrawSource(plain_rows(design), np.arange(len(groups))), np.column_stack(codes))
