"""The fits along a lasso's path, by the way that suits the family.

Least squares needs only the moments. A GLM is solved on its rows, with all its folds at once. Both give:

- ``grid``, the penalties to try, where ``unit_of`` gives a penalty of 1 on any rows;
- ``at``, the fits for any penalties, in any order;
- ``in_folds``, for each training set a row of params for each penalty. That leaves the path on all the rows in
  ``whole``, and ``near`` makes a fit from a row of it. Params start with an intercept, even if the model has none.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from mcdiag.core.glm.likelihood import link_name
from mcdiag.core.glm.net import GLMNet
from mcdiag.core.glm.net_paths import NetPaths
from mcdiag.core.glm.scoring import CONVERGED_IF_LARGE, LARGE, NEAR, Point
from mcdiag.core.linalg import Array, Mask
from mcdiag.core.sparse.elastic_net import ElasticNet, by_small_steps
from mcdiag.core.sparse.net_penalty import NetPenalty
from mcdiag.core.threads import single_blas_thread
from mcdiag.design.design import Design
from mcdiag.design.sources.absorbed import group_codes
from mcdiag.design.sources.source import FoldSource
from mcdiag.errors import DataError
from mcdiag.fitting.family import Family
from mcdiag.fitting.glm.family import GLMFamily
from mcdiag.fitting.glm.maximum import Maximum
from mcdiag.fitting.glm.specification import Specification
from mcdiag.fitting.glm.working import working_design
from mcdiag.fitting.least_squares import SlopesAlone
from mcdiag.fitting.solved import Solved
from mcdiag.progress import track

UnitOf = Callable[[Design], NetPenalty]

NO_ERRORS = "The lasso is not linear in y"
_CONSTANT = "The response does not vary, so no finite intercept fits best."
_KEPT_SEPARATE = "The terms in keep separate the response, so no finite coefficients fit best. Keep fewer."
_ALL_SEPARATE = "The predictors separate the response, so no finite coefficients fit best. Use a positive penalty."
_FOLDS_AT_ONCE = 12
_SURELY_ABOVE = 1 + 1e-6  # a GLM's largest penalty is known only as well as its simplest fit
_FOLD_IF_SMALL = 1e-6  # the decrement of a fold's last step, which leaves about its square


class LinearNets:
    def __init__(self, design: Design, unit_of: UnitOf) -> None:
        self.design = design
        self.unit_of = unit_of
        self.whole: Array | None = None
        self._net = ElasticNet(design.as_fitted, unit_of(design))

    def grid(self) -> Array:
        return _grid(self.design, self._net)

    def at(self, penalties: Array) -> Iterator[Solved]:
        return map(self._solved, self._net.at(penalties), penalties)

    def near(self, params: Array, penalty: float) -> Solved:
        return self._solved(params[1:], penalty)

    def in_folds(self, trainings: Iterator[Design], grid: Array) -> Iterator[Array]:
        """The path on all the rows is each fold's first guess."""
        whole = self._net.path(grid)
        self.whole = self.design.as_fitted.with_intercepts(whole)
        for training in trainings:
            moments = training.as_fitted
            yield moments.with_intercepts(ElasticNet(moments, self.unit_of(training)).path(grid, whole))

    def _solved(self, slopes: Array, penalty: float) -> Solved:
        edf = self._net.edf(slopes, min(penalty, self._net.largest_penalty))
        return SlopesAlone.in_original_units(self.design, slopes, edf, NO_ERRORS)


class NetsOnTheRows:
    """Its coordinates are the linear predictor at the means, and the slopes of predictors of variance 1."""

    def __init__(self, design: Design, unit_of: UnitOf, specification: Specification) -> None:
        self.design = design
        self.unit_of = unit_of
        self.whole: Array | None = None
        moments, x = design.as_fitted, design.rows("A GLM").predictors
        self._specification = specification
        self._unit = unit_of(design)
        self._means = moments.means[:-1]
        self._deviations = np.where(moments.constant, 1.0, moments.lengths / math.sqrt(moments.weight))[:-1]
        columns = np.ones((moments.width + 1, len(x)))
        np.subtract(x.T, self._means[:, None], out=columns[1:])
        columns[1:] *= (~moments.constant[:-1] / self._deviations)[:, None]
        codes = None if design.effects is None else group_codes(design.source)
        self._net = GLMNet(columns, specification.likelihood(design), np.append(0.0, moments.noise[:-1]), codes)
        self._penalty = self._on_coordinates(self._unit)

    def grid(self) -> Array:
        """That of the least-squares fit which mimics the simplest."""
        working = working_design(self.design, self._net.likelihood, self._simplest, observed=False)
        grid = _grid(working, ElasticNet(working.as_fitted, self._unit))
        return grid * (self._largest / grid[0]) if grid[0] else grid

    def at(self, penalties: Array) -> Iterator[Solved]:
        falling, places = by_small_steps(penalties, self._largest)
        rows, tolerance = [self._all_rows], NEAR if len(penalties) == 1 else CONVERGED_IF_LARGE
        with single_blas_thread(self._net.columns.size):
            paths = NetPaths(self._net, np.array(rows), [self._penalty], tolerance)
            path = paths.along(falling, self._simplest.coordinates)[0]
        for place, penalty in zip(places, track(penalties.tolist(), "penalties", len(places)), strict=True):
            yield self._finished(path[place], penalty)

    def near(self, params: Array, penalty: float) -> Solved:
        return self._finished(np.append(params[0] + params[1:] @ self._means, params[1:] * self._deviations), penalty)

    def in_folds(self, trainings: Iterator[Design], grid: Array) -> Iterator[Array]:
        tolerance = NEAR if self._net.columns.size >= LARGE else _FOLD_IF_SMALL
        while batch := list(itertools.islice(trainings, _FOLDS_AT_ONCE)):
            inside = np.array([self._all_rows, *map(self._rows_of, batch)])
            units = [self._penalty, *(self._on_coordinates(self.unit_of(training)) for training in batch)]
            with single_blas_thread(self._net.columns.size):
                paths = NetPaths(self._net, inside, units, tolerance).along(grid, self._simplest.coordinates)
            self.whole, *folds = self._params(paths)
            yield from folds

    @property
    def _all_rows(self) -> Mask:
        return np.ones(self._net.columns.shape[1], dtype=bool)

    @cached_property
    def _simplest(self) -> Point:
        cause = _CONSTANT if self._unit.absolute.all() else _KEPT_SEPARATE
        return _finite(self._net.simplest(self._penalty), cause)

    @cached_property
    def _largest(self) -> float:
        return _SURELY_ABOVE * self._penalty.least_multiple(self._simplest.coordinates, self._simplest.gradient)

    def _rows_of(self, training: Design) -> Mask:
        """A comparison may hand over the same training set as it was made from another of its own."""
        source = training.source
        if isinstance(source, FoldSource) and source.parent is self.design.source:
            return source.taken
        return np.isin(np.asarray(self.design.source.part), np.asarray(source.part))

    def _on_coordinates(self, unit: NetPenalty) -> NetPenalty:
        pairs = zip((0.0, 0.0, -np.inf, np.inf), unit.scaled(self._deviations), strict=True)
        return NetPenalty(*(np.append(of_intercept, of_slopes) for of_intercept, of_slopes in pairs))

    def _params(self, coordinates: Array) -> Array:
        slopes = self._unit.unscaled(coordinates[..., 1:], self._deviations)
        return np.concatenate([coordinates[..., :1] - (slopes @ self._means)[..., None], slopes], axis=-1)

    def _finished(self, start: Array, multiple: float) -> Solved:
        """The exact fit, from one that is close to it or was not found."""
        penalty = self._penalty.times(multiple)
        with single_blas_thread(self._net.columns.size):
            point = self._simplest if np.isnan(start).any() else self._net.start(penalty.clip(start))
            point = _finite(self._net.minimum(point, penalty), _KEPT_SEPARATE if multiple else _ALL_SEPARATE)
        level, slopes = float(point.coordinates[0]), self._params(point.coordinates)[1:]
        solved = Maximum(self.design, self._specification, point, level, slopes)
        solved.count_slopes(self._net.edf(point, penalty))
        solved.why_no_errors = NO_ERRORS
        return solved


def response_deviation(design: Design, family: Family) -> float:
    """What the squared part of the penalty is divided by, so that the units of a normal response change nothing."""
    moments = design.as_fitted
    if not isinstance(family, GLMFamily):
        return float(moments.lengths[-1] or 1.0) / math.sqrt(moments.weight)
    if design.formula.family != "Gaussian" or link_name(family.specification.family) != "identity":
        return 1.0
    likelihood = family.specification.likelihood(design)
    return math.sqrt(np.cov(likelihood.response - likelihood.offset, aweights=likelihood.weights, ddof=0)) or 1.0


def _finite(point: Point, refusal: str) -> Point:
    if point.is_separated:
        raise DataError(refusal)
    return point


def _grid(design: Design, net: ElasticNet) -> Array:
    return net.grid(design.solution if design.has_error_df else None)
