"""The path of the lasso and the elastic net, solved exactly from the root.

For unit columns Z and a unit response y, the standardised slopes b minimise

    |y - Zb|^2 / 2  +  t |b|_1  +  k |b|^2 / 2

Each point of a path is found from the last by the active-set method, which also takes bounds, and a t and a k for
each column. Without those, two cases have a quicker way. The lasso (k = 0) is followed from knot to knot, unless
only a few points are wanted of many well-conditioned columns. And with a few well-conditioned columns, all the points
of an elastic net's path are solved at once.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcdiag.core.linalg import TINY, Array, Indices
from mcdiag.core.moments.moments import Moments
from mcdiag.core.solve.estimate import Estimate
from mcdiag.core.solve.rank import Solution
from mcdiag.core.sparse.active_columns import ActiveColumns
from mcdiag.core.sparse.active_set import ActiveSet
from mcdiag.core.sparse.lars import WIDEST_STACKED, LassoStack, gram_segment, path_at
from mcdiag.core.sparse.net_penalty import NetPenalty
from mcdiag.core.threads import single_blas_thread

GRID_SIZE = 100
TALL_RANGE, WIDE_RANGE, WIDEST_RANGE = 1e-4, 1e-3, 1e-12  # the grid's smallest penalty over a heavy one
_NEGLIGIBLE_SHIFT = 0.1  # of the fitted values from least squares, in units of the error's standard deviation
_STEPS_PER_DECADE = 5  # on the way down to a given penalty
_FEW_COLUMNS = 120  # up to here, solving afresh at each knot is quicker than updating
_KNOT_ROUNDING = 1e-14  # in a pull, for each unit of |y| + |b|_1
_SAME_WEIGHT = 1e-14  # relative


@dataclass(frozen=True, eq=False)
class ElasticNet:
    """The minima of ssr / 2 plus multiples of a ``unit`` penalty. That and the slopes are in original units."""

    moments: Moments
    unit: NetPenalty

    @cached_property
    def largest_penalty(self) -> float:
        """The least at which every penalised slope is 0, or as near to that as its bounds allow."""
        return self._penalty.least_multiple(self._simplest, self._problem.pull(self._simplest))

    def grid(self, least_squares: Solution | None) -> Array:
        """Penalties from the largest down to one that is as good as none, if ``least_squares`` has an error left."""
        if not self.largest_penalty:
            return np.zeros(1)
        t, k = self._penalty.absolute, self._penalty.squared
        heavy = self.largest_penalty / max(1.0, self.largest_penalty * k.max())  # or k = 1, if that is less
        reach = WIDE_RANGE
        if least_squares is not None:
            fit = Estimate.least_squares(least_squares)
            slope = t * np.sign(fit.std_params) + k * fit.std_params
            shift = float(np.linalg.norm(heavy * slope @ least_squares.directions))
            reach = _NEGLIGIBLE_SHIFT * math.sqrt(fit.unexplained / fit.df_resid) / max(shift, TINY)
            reach = min(max(reach, WIDEST_RANGE), TALL_RANGE)
        return np.geomspace(self.largest_penalty, heavy * reach, GRID_SIZE)

    def at(self, penalties: Array) -> Array:
        """The slopes, a row for each of any penalties in any order."""
        falling, places = by_small_steps(penalties, self.largest_penalty)
        return self.path(falling).take(places, 0)

    def near(self, slopes: Array, penalty: float) -> Array:
        """The slopes at one penalty, from some that are close to them."""
        if penalty >= self.largest_penalty:
            return self.unit.unscaled(self._simplest, self._units)
        return self.unit.unscaled(self._minimum(self._simplest, slopes * self._units, penalty), self._units)

    def path(self, penalties: Array, guesses: Array | None = None) -> Array:
        """The slopes, a row for each of some falling penalties. A fold's ``guesses`` are those of all the rows."""
        path = np.tile(self._simplest, (len(penalties), 1))
        done = int((penalties >= self.largest_penalty).sum())
        if done < len(path):
            guesses = path.copy() if guesses is None else guesses * self._units * self._varies
            with single_blas_thread(self._problem.z.size):
                path[done:] = self._below_the_largest(penalties[done:], guesses[done:], len(penalties))
        return path / self._units if self._is_plain else self.unit.unscaled(path, self._units)

    def edf(self, slopes: Array, penalty: float) -> float:
        return self._problem.edf(slopes * self._units * self._varies, self._penalty.times(penalty))

    @cached_property
    def _problem(self) -> ActiveSet:
        unit = self.moments.unit
        return ActiveSet(np.asfortranarray(unit[:, :-1]), np.ascontiguousarray(unit[:, -1]), self.moments.noise[:-1])

    @cached_property
    def _varies(self) -> Array:
        return np.where(self.moments.constant[:-1], 0.0, 1.0)

    @cached_property
    def _size(self) -> float:
        return float(self.moments.lengths[-1] or 1.0)

    @cached_property
    def _units(self) -> Array:
        """What each slope is multiplied by to standardise it."""
        return np.where(self._varies, self.moments.lengths[:-1] / self._size, 1.0)

    @cached_property
    def _penalty(self) -> NetPenalty:
        """On the standardised slopes."""
        t, k, lower, upper = self.unit.scaled(self._units)
        share = self._varies / self._size
        penalty = NetPenalty(t * share / self._size, k * share / self._size, lower, upper)
        return penalty if self._varies.all() else penalty.holding(self._varies == 0)

    @cached_property
    def _is_plain(self) -> bool:
        """Whether every column has the same penalty, and none has a bound."""
        t = self._penalty.absolute[self._varies > 0]
        is_even = t.min(initial=np.inf) > (1 - _SAME_WEIGHT) * t.max(initial=0.0)
        return bool(is_even and np.isinf(self.unit.lower).all() and np.isinf(self.unit.upper).all())

    @cached_property
    def _simplest(self) -> Array:
        zeros = np.zeros(self.moments.width)
        return zeros if self._is_plain else self._problem.minimum(zeros, self._penalty.infinite)

    def _below_the_largest(self, penalties: Array, guesses: Array, points: int) -> Array:
        if self._is_plain and not self._penalty.squared.any() and not self._suits_leaps(points):
            return self._by_knots(penalties)
        if self._is_plain and self.moments.width <= WIDEST_STACKED and self._problem.is_well_conditioned:
            return self._side_by_side(penalties, guesses)
        path, last = np.empty_like(guesses), self._simplest
        for i, penalty in enumerate(penalties.tolist()):
            path[i] = last = self._minimum(last, guesses[i], penalty)
        return path

    def _suits_leaps(self, points: int) -> bool:
        """Whether to let many columns enter at once, on the way to a few points, and not to visit every knot."""
        return points < GRID_SIZE and self.moments.width > _FEW_COLUMNS and self._problem.is_well_conditioned

    def _by_knots(self, penalties: Array) -> Array:
        """Each point of the lasso's path is checked, and finished if ties among the knots have misled it."""
        problem, ts = self._problem, penalties * self._penalty.absolute.max()
        z, y, at_zero = problem.z, problem.y, problem.pull_at_zero
        if self.moments.width <= _FEW_COLUMNS and problem.is_well_conditioned and (gram := problem.gram) is not None:
            path = path_at(lambda signs, _: gram_segment(gram, at_zero, signs), at_zero, ts)
        else:
            path = path_at(ActiveColumns(z, y, problem.noise).segment, at_zero, ts)
        pulls = (y - path @ z.T) @ z
        misses = np.where(path == 0, np.abs(pulls) - ts[:, None], np.abs(pulls - ts[:, None] * np.sign(path)))
        for i in np.flatnonzero(misses.max(axis=1) > _KNOT_ROUNDING * (1 + np.abs(path).sum(axis=1))).tolist():
            path[i] = self._minimum(path[max(i - 1, 0)], path[i], float(penalties[i]))
        return path

    def _side_by_side(self, penalties: Array, guesses: Array) -> Array:
        """An elastic net is a lasso on Z'Z + kI."""
        z, ts, ks = self._problem.z, penalties * self._penalty.absolute.max(), penalties * self._penalty.squared.max()
        grams = z.T @ z + ks[:, None, None] * np.eye(self.moments.width)
        stack = LassoStack(grams, ts[:, None], np.sign(guesses) if guesses.any() else None)
        return stack.solve(np.tile(self._problem.pull_at_zero, (len(ts), 1, 1)), np.arange(len(ts)))[:, 0]

    def _minimum(self, last: Array, guess: Array, multiple: float) -> Array:
        """From the better of the ``last`` point and a ``guess``."""
        problem, penalty = self._problem, self._penalty.times(multiple)
        is_too_dense = not penalty.squared.any() and np.count_nonzero(penalty.is_between_knots(guess)) > len(problem.z)
        is_worse = is_too_dense or problem.objective(last, penalty) <= problem.objective(guess, penalty)
        return problem.minimum(last if is_worse else guess, penalty)


def by_small_steps(penalties: Array, largest: float) -> tuple[Array, Indices]:
    """Penalties that fall by small steps from the ``largest`` through some given ones; and the places of those."""
    capped = np.minimum(penalties, largest)
    steps = largest * 10 ** -np.arange(0, -math.log10(WIDEST_RANGE), 1 / _STEPS_PER_DECADE)
    rising = np.union1d(capped, steps[steps > capped.min()])
    return rising[::-1], len(rising) - 1 - np.searchsorted(rising, capped)
