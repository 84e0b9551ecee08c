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

from mcdiag.core.linalg import TINY, Array, Indices, Mask
from mcdiag.core.moments.moments import Moments
from mcdiag.core.solve.estimate import Estimate
from mcdiag.core.solve.rank import Solution
from mcdiag.core.sparse.active_columns import ActiveColumns
from mcdiag.core.sparse.active_set import ActiveSet
from mcdiag.core.sparse.lars import LassoStack, gram_segment, path_at
from mcdiag.core.sparse.net_penalty import NetPenalty
from mcdiag.core.threads import single_blas_thread
from mcdiag.progress import track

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
        if self._is_plain:
            return float(np.abs(self._problem.pull_at_zero).max(initial=0.0)) / (self._t or 1.0)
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

    def path(self, penalties: Array, guesses: Array | None = None) -> Array:
        """The slopes, a row for each of some falling penalties. A fold's ``guesses`` are those of all the rows."""
        path = np.zeros((len(penalties), 1)) + self._simplest
        done = int(np.count_nonzero(penalties >= self.largest_penalty))
        if done < len(path):
            with single_blas_thread(self._problem.z.size):
                path[done:] = self._below_the_largest(penalties, done, guesses)
        return path / self._units if self._is_plain and self._all_vary else self.unit.unscaled(path, self._units)

    def edf(self, slopes: Array, penalty: float) -> float:
        if self._is_plain and self._is_lasso and self._all_vary:
            return float(np.count_nonzero(slopes))
        return self._problem.edf(slopes * self._units * self._varies, self._penalty.times(penalty))

    @cached_property
    def _problem(self) -> ActiveSet:
        unit = self.moments.unit
        return ActiveSet(np.asfortranarray(unit[:, :-1]), np.ascontiguousarray(unit[:, -1]), self.moments.noise[:-1])

    @cached_property
    def _varies(self) -> Mask:
        return ~self.moments.constant[:-1]

    @cached_property
    def _all_vary(self) -> bool:
        return bool(self._varies.all())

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
        return penalty if self._all_vary else penalty.holding(~self._varies)

    @cached_property
    def _ts(self) -> Array:
        """Those of the columns that vary."""
        return np.asarray((self.unit.absolute / self._units)[self._varies] / self._size / self._size)

    @property
    def _t(self) -> float:
        """The one that they share, if the problem is plain."""
        return float(self._ts[0]) if len(self._ts) else 0.0

    @property
    def _is_lasso(self) -> bool:
        return not np.count_nonzero(self.unit.squared)

    @cached_property
    def _is_plain(self) -> bool:
        """Whether every column that varies has the same penalty, and no bound."""
        is_bounded = np.isfinite(self.unit.lower) | np.isfinite(self.unit.upper)
        is_uneven = np.abs(self._ts - self._t) >= _SAME_WEIGHT * self._t
        return not np.count_nonzero(is_bounded[self._varies] | is_uneven)

    @cached_property
    def _simplest(self) -> Array:
        zeros = np.zeros(self.moments.width)
        return zeros if self._is_plain else self._problem.minimum(self._penalty.nearest_zero, self._penalty.infinite)

    def _below_the_largest(self, penalties: Array, done: int, guesses: Array | None) -> Array:
        if self._is_plain and self._is_lasso and not self._suits_leaps(len(penalties)):
            return self._by_knots(penalties[done:])
        if self._is_plain and self.moments.width <= _FEW_COLUMNS and self._problem.is_well_conditioned:
            return self._side_by_side(penalties[done:], None if guesses is None else guesses[done:] * self._varies)
        path, multiples = [self._simplest] * 2, [np.inf, self.largest_penalty, *penalties[done:].tolist()]
        for i in track(range(2, len(multiples)), "penalties", len(multiples) - 2):
            penalty = self._penalty.times(multiples[i])
            start = penalty.onward(path[-2], path[-1], next_share(*multiples[i - 2 : i + 1]))
            path.append(self._problem.minimum(start, penalty))
        return np.array(path[2:])

    def _suits_leaps(self, points: int) -> bool:
        """Whether to let many columns enter at once, on the way to a few points, and not to visit every knot."""
        return points < GRID_SIZE and self.moments.width > _FEW_COLUMNS and self._problem.is_well_conditioned

    def _by_knots(self, penalties: Array) -> Array:
        """Each point of the lasso's path is checked, and finished if ties among the knots have misled it."""
        problem, ts = self._problem, penalties * self._t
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

    def _side_by_side(self, penalties: Array, guesses: Array | None) -> Array:
        """An elastic net is a lasso on Z'Z + kI."""
        z, ts, ks = self._problem.z, penalties * self._t, penalties * self._penalty.squared.max()
        grams = z.T @ z + ks[:, None, None] * np.eye(self.moments.width)
        stack = LassoStack(grams, ts[:, None], np.sign(guesses) if guesses is not None and guesses.any() else None)
        return stack.solve(np.tile(self._problem.pull_at_zero, (len(ts), 1, 1)), np.arange(len(ts)))[:, 0]

    def _minimum(self, last: Array, guess: Array, multiple: float) -> Array:
        """From the better of the ``last`` point and a ``guess``."""
        problem, penalty = self._problem, self._penalty.times(multiple)
        is_too_dense = np.count_nonzero(guess) > len(problem.z)
        is_worse = is_too_dense or problem.objective(last, penalty) <= problem.objective(guess, penalty)
        return problem.minimum(last if is_worse else guess, penalty)


def by_small_steps(penalties: Array, largest: float) -> tuple[Array, Indices]:
    """Penalties that fall by small steps from the ``largest`` through some given ones; and the places of those."""
    capped = np.minimum(penalties, largest)
    steps = largest * 10 ** -np.arange(0, -math.log10(WIDEST_RANGE), 1 / _STEPS_PER_DECADE)
    rising = np.union1d(capped, steps[steps > capped.min()])
    return rising[::-1], len(rising) - 1 - np.searchsorted(rising, capped)


def next_share(before: float, last: float, following: float) -> float:
    """The next fall in a penalty over the last one, but no more than 1."""
    return min((last - following) / (before - last), 1.0) if before > last else 0.0
