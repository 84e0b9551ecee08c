"""A GLM fitted again many times at once: to some of its columns, or to draws of its rows.

Each gives NaN for a fit that has to be made on its own.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg

from mcdiag.core.blocks import stack_blocks
from mcdiag.core.glm.likelihood import Likelihood
from mcdiag.core.glm.scoring import Point, Scoring
from mcdiag.core.glm.stacked import Stack, StackedScoring
from mcdiag.core.linalg import Array, Indices, Mask, squared_lengths
from mcdiag.core.moments.moments import Moments
from mcdiag.core.resampling.bootstrap import DrawnGrams, Units
from mcdiag.core.rows import Labels
from mcdiag.core.solve.rank import solve
from mcdiag.fitting.glm.maximum import Maximum, params_at

SMALL_LEVERAGE = 0.02  # of every unit. Then a draw would have to miss 50 given ones to lose a direction
_IN_THE_SPAN = 1e-6


class Refitted(NamedTuple):
    """For each of some fits. The rank counts the slopes."""

    deviance: Array
    pearson_chi2: Array
    rank: Array


class Submodels:
    """Of the model with the predictors ``x``, whose ``moments`` say whether it has an intercept."""

    def __init__(self, x: Array, moments: Moments, likelihood: Likelihood) -> None:
        self._moments, basis = moments, solve(moments)
        self._scoring = Scoring(stack_blocks(lambda part: basis.scores(x[part]), *x.shape), likelihood)
        self._columns = (moments.unit[:, :-1] @ basis.directions).T @ moments.unit[:, :-1]  # in the basis
        self._last: StackedScoring | None = None

    def fitted(self, column_sets: Sequence[Indices], near: Point) -> Refitted:
        if not self._scoring.scores.size:
            return Refitted(*np.full((3, len(column_sets)), np.nan))
        if self._last is None or self._last.near is not near:
            self._last = StackedScoring(self._scoring, near)
        stacked, ranks = self._last, np.zeros(len(column_sets))

        def stack_of(part: slice) -> Stack:
            spans = [self._span(columns) for columns in column_sets[part]]
            ranks[part] = [span.shape[1] - self._moments.first_slope for span in spans]
            inverses = np.array([_inverse_within(span, stacked.hessian) for span in spans])
            return Stack(stacked.one_step(inverses), inverses)

        deviance, pearson_chi2 = stacked.misfits(stacked.maxima(len(column_sets), stack_of))
        return Refitted(deviance, pearson_chi2, ranks)

    def _span(self, columns: Indices) -> Array:
        """Orthonormal columns for a submodel, in the whole model's coordinates."""
        first = self._moments.first_slope
        slopes = self._columns[:, columns] @ solve(self._moments.take(columns)).directions
        span = np.zeros((first + len(slopes), first + slopes.shape[1]))
        span[:first, :first], span[first:, first:] = 1.0, slopes
        return span


def _inverse_within(span: Array, hessian: Array) -> Array:
    if not span.size:
        return np.zeros(hessian.shape)
    _, solved, failed = linalg.lapack.dposv(span.T @ hessian @ span, span.T)
    is_sound = not failed and np.abs(squared_lengths(span) - 1).max() < _IN_THE_SPAN
    return np.asarray(span @ solved) if is_sound else np.full(hessian.shape, np.nan)


class LikelihoodDraws:
    """A draw starts from the whole ``fit``, with its Hessian. Where a few units matter much, it has one of its own."""

    def __init__(self, fit: Maximum, units: Units) -> None:
        design, point = fit.design, fit.point("bootstrap()")
        self._basis, self._units, self._start = design.solution, units, point.coordinates
        self._stacked = StackedScoring(fit.specification.scoring(design, design.solution), point)
        values, vectors = np.linalg.eigh(self._stacked.hessian)
        self._whitening = vectors / np.sqrt(np.maximum(values, np.finfo(float).eps * values.max()))
        columns = (self._stacked.scoring.scores @ self._whitening).T * np.sqrt(point.information)
        leverages = squared_lengths(columns)
        largest = (leverages if units.codes is None else np.bincount(units.codes, leverages)).max() * units.block
        self._grams = None if largest < SMALL_LEVERAGE else DrawnGrams(columns, units)

    def params(self, counts: Labels) -> tuple[Array, Mask]:
        whitening, moments = self._whitening, self._basis.moments

        def stack_of(part: slice) -> Stack:
            count = len(counts[part])
            inverses = np.tile(np.eye(len(whitening)), (count, 1, 1))
            if self._grams is not None:
                inverses, is_sound = self._grams.inverted(self._grams.of(counts[part]))
                inverses[~is_sound] = np.nan
            starts, per_row = np.tile(self._start, (count, 1)), self._units.per_row(counts[part])
            return Stack(starts, whitening @ inverses @ whitening.T, counts=per_row)

        found = self._stacked.maxima(len(counts), stack_of)
        return params_at(self._basis, found)[:, 1 - moments.first_slope :], np.isfinite(found.sum(axis=1))
