"""The model that a simulation draws from, and what it makes true of each fit's coefficients."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mcdiag.arguments import number, position, several
from mcdiag.core.linalg import TIE, Array
from mcdiag.core.moments.reduction import reduce_rows
from mcdiag.core.resampling.bootstrap import undetermined
from mcdiag.core.rows import Mixing
from mcdiag.core.solve.rank import solve
from mcdiag.design.covariance.nickell_bias import lagged_responses
from mcdiag.design.design import Design
from mcdiag.errors import DataError, McdiagError
from mcdiag.fitting.fit import Fit
from mcdiag.remedies.comparison.same_rows import has_every_column
from mcdiag.wording import listing


class Truth:
    """``params`` are for the ``design`` that the user specified for the first fit, before any selection."""

    def __init__(self, fit: Fit, params: Any, sigma: float | None) -> None:
        self.fit = fit
        self.design, replays = fit.design.lineage()
        if lagged := lagged_responses(self.design):
            raise DataError(
                f"{self.design.layout.terms[lagged[0]]} would change with each new response, and simulate() keeps the "
                "predictors as they are. Leave it out, or use bootstrap()."
            )
        if params is None:
            fit.require_finite("The estimates cannot stand for the truth")
        own = fit.solved.params[None]
        for replay in reversed(replays):
            own = before_a_step(own, replay.parent, replay.mixing)
        self.params = own[0] if params is None else _with_given(own[0], params, self.design)
        self.sigma = _read_sigma(fit, sigma)

    @property
    def intercept(self) -> float:
        return float(self.params[: self.design.layout.first_slope].sum())

    @property
    def slopes(self) -> Array:
        return self.design.layout.slopes_of(self.params)

    def linear_predictor(self, design: Design) -> Array:
        """For the rows of a design with the truth's own columns."""
        effects = self.fit.family.effects_of(self.fit.solved)
        return np.asarray(self.intercept + design.rows("simulate()").predictors @ self.slopes + effects)

    def for_columns_of(self, other: Design) -> "pd.Series[float]":
        """The true coefficients of the model with another design's columns, and any true ones that those lack.

        NaN where that model does not determine one.
        """
        own, names = self.design.layout.param_names, other.layout.param_names
        if has_every_column(self.design, other):
            return pd.Series(self.params, own)
        theirs, ours = (_with_intercept(design) for design in (other, self.design))
        moments = reduce_rows(np.asfortranarray(np.column_stack([theirs, ours, ours @ self.params])), None).uncentred
        first = list(range(len(names)))
        rank = solve(moments.take(first)).rank
        lacking = [j for j in range(len(own)) if solve(moments.take([*first, len(names) + j])).rank > rank]
        if repeated := set(names).intersection(own[j] for j in lacking):
            raise DataError(f"{listing(sorted(repeated))} is not the same column in every fit. Fit all on one table.")
        both = moments.take([*first, *(len(names) + j for j in lacking)])
        shares = np.linalg.lstsq(both.unit[:, :-1], both.unit[:, -1], rcond=None)[0]
        values = np.where(np.abs(shares) > TIE, shares * both.lengths[-1] / both.scales[:-1], 0.0)
        values[undetermined(both, np.arange(both.width))] = np.nan
        return pd.Series(values, [*names, *(own[j] for j in lacking)])


def before_a_step(values: Array, parent: Design, mixing: Mixing) -> Array:
    """Params, and any rows of lower and upper limits below them, as those of the columns that a step started from.

    A column that was dropped has 0. One that went into an index has its share of the index's coefficient.
    """
    first = parent.layout.first_slope
    before = np.zeros((len(values), len(parent.layout.param_names)))
    before[:, :first] = values[:, :first]
    if mixing.combinations is None:
        before[:, first + mixing.columns[:-1]] = values[:, first:]
        return before
    weights = mixing.combinations[:-1, :-1]
    with np.errstate(invalid="ignore"):
        before[:, first:] = values[:, first + np.abs(weights).argmax(axis=1)] * weights.sum(axis=1)
        before[0, :first] += values[0, first:] @ np.asarray(mixing.offsets)[:-1]
    before[1:] = np.sort(before[1:], axis=0)
    before[1:, :first] = np.nan  # the fit's own intercept is another quantity
    before[:, parent.for_collinearity.carriers] = np.nan
    return before


def _with_intercept(design: Design) -> Array:
    x = design.rows("A fit with columns that the first lacks").predictors
    return np.column_stack([np.ones((len(x), design.layout.first_slope)), x])


def _with_given(own: Array, given: Any, design: Design) -> Array:
    """Those that are not given stay."""
    names, params = design.layout.param_names, own.copy()
    if isinstance(given, Mapping | pd.Series):
        places: Sequence[int] = [position(name, names, "coefficient") for name in dict(given)]
        values = list(dict(given).values())
    else:
        values = several(given)
        if len(values) not in (len(names), len(design.layout.names)):
            raise McdiagError(
                f"params must have a value for each of {listing(names)}, or for the slopes alone, and it has "
                f"{len(values)}. To set only some, write {{{names[-1]!r}: 1}}."
            )
        places = range(len(names) - len(values), len(names))
    params[places] = [number("Each of params", value, -math.inf) for value in values]
    if np.isinf(params).any():
        raise McdiagError("Each of params must be finite.")
    return params


def _read_sigma(fit: Fit, sigma: float | None) -> float:
    if not fit.family.has_sigma:
        if sigma is not None:
            raise McdiagError(f"The mean of a {fit.design.formula.family} response fixes its spread. Leave sigma out.")
        return 1.0
    if sigma is not None:
        if number("sigma", sigma) in (0, math.inf):
            raise McdiagError(f"sigma must be finite and above 0, not {sigma}.")
        return float(sigma)
    if fit.solved.is_perfect or not fit.solved.scale > 0:
        raise DataError("The first fit leaves no error to take the size of the errors from. Give sigma.")
    return math.sqrt(fit.solved.scale)
