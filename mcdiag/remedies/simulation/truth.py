"""The model that a simulation draws from, and what it makes true of each fit's coefficients."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mcdiag import limits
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
    """``params`` are for the ``design`` that the user specified for the first fit, before any selection.

    ``given`` has those that the user set.
    """

    def __init__(self, fits: Sequence[Fit], params: Any, sigma: float | None) -> None:
        self.fit = fit = fits[0]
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
        self.given = {} if params is None else _read_params(params, self.design, fits)
        names = self.design.layout.param_names
        self.params = np.array([self.given.get(name, value) for name, value in zip(names, own[0], strict=True)])
        self.sigma = _read_sigma(fit, sigma)
        with np.errstate(over="ignore"):
            size = np.abs(self.slopes) @ self.design.about_means.raw_lengths[:-1] + abs(self.intercept) + self.sigma
        if size > limits.MAGNITUDE:
            raise McdiagError("These params and sigma make a response too large to square. Give smaller ones.")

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


def _read_params(given: Any, design: Design, fits: Sequence[Fit]) -> dict[str, float]:
    names = design.layout.param_names
    if isinstance(given, Mapping | pd.Series):
        named = {names[position(name, names, "coefficient")]: value for name, value in dict(given).items()}
    else:
        values = several(given)
        _require_one_reading(len(values), design, fits)
        named = dict(zip(names[len(names) - len(values) :], values, strict=True))
    params = {name: number("Each of params", value, -math.inf) for name, value in named.items()}
    if np.isinf(list(params.values())).any():
        raise McdiagError("Each of params must be finite.")
    return params


def _require_one_reading(count: int, design: Design, fits: Sequence[Fit]) -> None:
    """A list is of all the first fit's params, or of its slopes. It must not be as long as a larger model's slopes."""
    names, slopes = design.layout.param_names, design.layout.names
    if count not in (len(names), len(slopes)):
        raise McdiagError(
            f"params must have a value for each of {listing(names)}, or for the slopes alone, and it has {count}. "
            f"To set only some, write {{{names[-1]!r}: 1}}."
        )
    for other in (each.design.layout.names for fit in fits for each in (fit, fit.full) if each is not None):
        if count == len(other) > len(slopes):
            raise McdiagError(
                f"params could be for {listing(names)} or for {listing(other)}. The truth is the first fit's model, so "
                f"if it is the larger one, put that fit first. Otherwise name the values, as in {{{names[-1]!r}: 1}}."
            )


def _read_sigma(fit: Fit, sigma: float | None) -> float:
    if not fit.family.has_sigma:
        if sigma is not None:
            raise McdiagError(f"The mean of a {fit.family.name} response fixes its spread. Leave sigma out.")
        return 1.0
    if sigma is not None:
        if number("sigma", sigma) in (0, math.inf):
            raise McdiagError(f"sigma must be finite and above 0, not {sigma}.")
        return float(sigma)
    if fit.solved.is_perfect or not fit.solved.scale > 0:
        raise DataError("The first fit leaves no error to take the size of the errors from. Give sigma.")
    return math.sqrt(fit.solved.scale)
