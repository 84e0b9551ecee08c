"""Sums of squares and F tests for whole terms, as subspaces of a least-squares fit's coordinates."""

import math
from typing import NamedTuple, cast

import numpy as np
from scipy import linalg

from mcdiag.core.inference.wald import FTest, Inference
from mcdiag.core.linalg import Array, Indices, lengths, ratio
from mcdiag.core.solve.estimate import Estimate
from mcdiag.core.solve.rank import Solution

_NO_WEIGHT = 1e-7  # of a unit column in an exact relation


class TermTest(NamedTuple):
    sum_of_squares: float
    test: FTest


def sequential(inference: Inference, solution: Solution, columns: Indices) -> TermTest:
    """Type 1: what some columns add to all those before them. Each has a coordinate of its own, unless aliased."""
    own = np.flatnonzero(np.isin(solution.kept, columns)) + solution.moments.first_slope
    axes = np.zeros((len(inference.estimate.coordinates), len(own)))
    axes[own, np.arange(len(own))] = 1.0
    return _tested(inference, axes, axes)


def partial(inference: Inference, solution: Solution, params: Indices, later: Indices) -> TermTest:
    """Types 2 and 3: what some ``params`` add to all the others, apart from those that come ``later``.

    With a robust covariance the hypothesis is made uncorrelated with that of the later ones, as in R's car.
    """
    both, later_axes = (_lost_without(inference, solution, some) for some in (np.append(params, later), later))
    if not later_axes.size:
        return _tested(inference, both, both)
    meat = np.eye(len(both)) if inference.meat is None else inference.meat

    def apart(overlap: Array) -> Array:
        return np.asarray(both @ linalg.svd(overlap)[2][later_axes.shape[1] :].T)

    return _tested(inference, apart(later_axes.T @ both), apart(later_axes.T @ meat @ both))


def added_last(inference: Inference, params: Indices) -> FTest:
    """Of what some ``params`` add to all the others, in a fit with no shrinkage."""
    return partial(inference, cast("Solution", inference.estimate.basis), params, params[:0]).test


def by_column(estimate: Estimate, solution: Solution) -> tuple[Array, Array]:
    """What each param adds to those before it, and to all the others. Aliased columns are left out, and get NaN."""
    first_slope = solution.moments.first_slope
    after_earlier = np.full(len(estimate.params), np.nan)
    after_earlier[np.append(np.arange(first_slope), solution.kept + first_slope)] = estimate.coordinates**2
    return after_earlier, ratio(estimate.params, lengths(estimate.cov_root.T)) ** 2


def estimable_combinations(solution: Solution, constraints: Array, count: int) -> Array:
    """Weights for the ``count`` combinations of some constraints on the params that no exact relation disturbs."""
    if count >= len(constraints):
        return np.eye(len(constraints))
    if count <= 0:
        return np.zeros((0, len(constraints)))
    relations, sizes = _unit_relations(solution)
    scaled = constraints / sizes
    spans = lengths(scaled.T)
    return np.asarray(linalg.svd(relations @ scaled.T / spans)[2][-count:] / spans)


def _lost_without(inference: Inference, solution: Solution, params: Indices) -> Array:
    """Orthonormal columns that span what the fit loses without some params: their estimable combinations."""
    cov_root = inference.estimate.cov_root[params]
    columns = params - solution.moments.first_slope  # the intercept, at -1, may be in any relation
    if len(solution.aliased) and ((columns < 0) | solution.involved[columns]).any():
        relations, sizes = _unit_relations(solution)
        _, values, combinations = linalg.svd(relations[:, params])
        cov_root = (combinations[np.count_nonzero(values > _NO_WEIGHT) :] * sizes[params]) @ cov_root
    return np.asarray(np.linalg.qr(cov_root.T / lengths(cov_root.T))[0])


def _unit_relations(solution: Solution) -> tuple[Array, Array]:
    """A row for each exact relation, over the params with their columns scaled by the sizes also given."""
    moments, first = solution.moments, solution.moments.first_slope
    sizes = np.where(moments.constant[:-1], 1.0, moments.lengths[:-1])
    sizes = np.append(math.sqrt(moments.weight), sizes) if first else sizes
    relations = np.zeros((len(solution.relations), len(sizes)))
    for row, relation in zip(relations, solution.relations, strict=True):
        row[relation.columns + first] = np.append(-relation.weights, 1.0)
        if first:
            row[0] = -relation.in_original_units(moments)[1] * sizes[0] / sizes[relation.target + 1]
    return relations, sizes


def _tested(inference: Inference, axes: Array, hypothesis: Array) -> TermTest:
    along = inference.estimate.coordinates @ axes
    return TermTest(float(along @ along), inference.on_coordinates(hypothesis.T, np.zeros(hypothesis.shape[1])))
