"""The lasso and the elastic net, solved exactly from the root.

For unit columns Z and a unit response y, the standardised slopes b minimise

    |y - Zb|^2 / 2  +  t |b|_1  +  k |b|^2 / 2

Coordinate descent stops far from the minimum on collinear columns, so each point of a path is found from the last
by an active-set method. Given the signs s of the slopes that are not 0, those slopes solve (Z'Z + kI) b = Z'y - ts.
If one would change sign, the step stops where it is 0 and it leaves. Otherwise a column whose pull z'(y - Zb)
exceeds t enters. Every step lowers the objective, and when neither applies b is the minimum.

Two cases have a quicker way. The lasso (k = 0) is followed from knot to knot, unless only a few points are wanted of
many well-conditioned columns. And with a few well-conditioned columns, all the points of an elastic net's path are
solved at once.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from mcdiag.core.linalg import TINY, Array, Indices, Mask, svd, triangle
from mcdiag.core.moments.moments import Moments
from mcdiag.core.solve.estimate import Estimate
from mcdiag.core.solve.rank import Solution
from mcdiag.core.sparse.active_columns import ActiveColumns
from mcdiag.core.sparse.lars import WIDEST_STACKED, LassoStack, gram_segment, path_at
from mcdiag.core.threads import single_blas_thread
from mcdiag.errors import DataError

GRID_SIZE = 100
TALL_RANGE, WIDE_RANGE, WIDEST_RANGE = 1e-4, 1e-3, 1e-12  # the grid's smallest penalty over a heavy one
_NEGLIGIBLE_SHIFT = 0.1  # of the fitted values from least squares, in units of the error's standard deviation
_STEPS_PER_DECADE = 5  # on the way down to a given penalty
_FEW_COLUMNS = 120  # up to here, solving afresh at each knot is quicker than updating
_PULL_ROUNDING = 1e-15  # for each unit of |y| + |b|_1
_KNOT_ROUNDING = 1e-14  # the same, on a path that was followed from knot to knot
_LEAST_GRAM_RCOND = 1e-6  # below it, normal equations would keep fewer than ten digits
_LEAST_REFINED_RCOND = 1e-13  # below it, refining their solution would gain under three digits a step
_EPS, _REFINED = float(np.finfo(float).eps), 1e-14  # the relative error at which refining stops
_STEPS_PER_COLUMN = 50  # far more than any solution takes


@dataclass(frozen=True, eq=False)
class ElasticNet:
    """Penalties are glmnet's ``lambda``, which is in the response's units."""

    moments: Moments
    l1_ratio: float

    @cached_property
    def largest_penalty(self) -> float:
        """The least at which every slope is 0."""
        return float(np.abs(self._pull_at_zero).max(initial=0.0)) / self._t_per_penalty

    def grid(self, least_squares: Solution | None) -> Array:
        """Penalties from the largest down to one that is as good as none, if ``least_squares`` has an error left."""
        if not self.largest_penalty:
            return np.zeros(1)
        heavy = self.largest_penalty / max(1.0, self.largest_penalty * self._k_per_penalty)  # or k = 1, if that is less
        reach = WIDE_RANGE
        if least_squares is not None:
            fit = Estimate.least_squares(least_squares)
            slope = self._t_per_penalty * np.sign(fit.std_params) + self._k_per_penalty * fit.std_params
            shift = float(np.linalg.norm(heavy * slope @ least_squares.directions))
            reach = _NEGLIGIBLE_SHIFT * math.sqrt(fit.unexplained / fit.df_resid) / max(shift, TINY)
            reach = min(max(reach, WIDEST_RANGE), TALL_RANGE)
        return np.geomspace(self.largest_penalty, heavy * reach, GRID_SIZE)

    def at(self, penalties: Array) -> Array:
        """The slopes, a row for each of any penalties in any order. Each is reached by small steps from b = 0."""
        largest = self.largest_penalty
        capped = np.minimum(penalties, largest)
        steps = largest * 10 ** -np.arange(0, -math.log10(WIDEST_RANGE), 1 / _STEPS_PER_DECADE)
        rising = np.union1d(capped, steps[steps > capped.min()])
        return self.path(rising[::-1])[::-1][np.searchsorted(rising, capped)]

    def path(self, penalties: Array, guesses: Array | None = None) -> Array:
        """The slopes, a row for each of some falling penalties. A fold's ``guesses`` are those of all the rows."""
        path = np.zeros((len(penalties), self.moments.width))
        if not self.largest_penalty:
            return path
        ts, ks = penalties * self._t_per_penalty, penalties * self._k_per_penalty
        done = int((penalties >= self.largest_penalty).sum())
        if done == len(path):
            return path
        guesses = np.zeros_like(path) if guesses is None else guesses * ~self.moments.constant[:-1]
        with single_blas_thread(self._z.size):
            if self.l1_ratio == 1 and not self._suits_leaps(len(ts)):
                path[done:] = self._by_knots(ts[done:])
            elif self.moments.width <= WIDEST_STACKED and self._is_well_conditioned:
                path[done:] = self._side_by_side(ts[done:], ks[done:], guesses[done:])
            else:
                for i in range(done, len(path)):
                    path[i] = self._minimum(path[max(i - 1, 0)], guesses[i], float(ts[i]), float(ks[i]))
        return path

    def edf(self, slopes: Array, penalty: float) -> float:
        """The trace of the hat matrix of the columns kept: for the lasso, their number."""
        if self.l1_ratio == 1 or not slopes.any():
            return float(np.count_nonzero(slopes))
        eigenvalues = svd(self._z[:, slopes != 0])[1] ** 2
        return float((eigenvalues / (eigenvalues + penalty * self._k_per_penalty)).sum())

    @cached_property
    def _z(self) -> Array:
        return np.asfortranarray(self.moments.unit[:, :-1])

    @cached_property
    def _y(self) -> Array:
        return np.ascontiguousarray(self.moments.unit[:, -1])

    @cached_property
    def _pull_at_zero(self) -> Array:
        return self._y @ self._z

    @cached_property
    def _t_per_penalty(self) -> float:
        return self.l1_ratio / self._response_deviation

    @cached_property
    def _k_per_penalty(self) -> float:
        return (1 - self.l1_ratio) / self._response_deviation

    @property
    def _response_deviation(self) -> float:
        return float(self.moments.lengths[-1] or 1.0) / math.sqrt(self.moments.weight)

    @cached_property
    def _gram(self) -> Array | None:
        """Z'Z, unless it is larger than Z."""
        return None if self._z.shape[1] > len(self._z) else self._z.T @ self._z

    @cached_property
    def _is_well_conditioned(self) -> bool:
        """Whether Z'Z is, and so every part of it."""
        if self._gram is None:
            return False
        upper, failed = lapack.dpotrf(self._gram)
        return not failed and lapack.dpocon(upper, np.abs(self._gram).sum(axis=0).max())[0] > _LEAST_GRAM_RCOND

    def _suits_leaps(self, points: int) -> bool:
        """Whether to let many columns enter at once, on the way to a few points, and not to visit every knot."""
        return points < GRID_SIZE and self.moments.width > _FEW_COLUMNS and self._is_well_conditioned

    def _by_knots(self, ts: Array) -> Array:
        """Each point of the lasso's path is checked, and finished if ties among the knots have misled it."""
        z, y, at_zero = self._z, self._y, self._pull_at_zero
        if self.moments.width <= _FEW_COLUMNS and self._is_well_conditioned and (gram := self._gram) is not None:
            path = path_at(lambda signs, _: gram_segment(gram, at_zero, signs), at_zero, ts)
        else:
            path = path_at(ActiveColumns(z, y, self.moments.noise[:-1]).segment, at_zero, ts)
        pulls = (y - path @ z.T) @ z
        misses = np.where(path == 0, np.abs(pulls) - ts[:, None], np.abs(pulls - ts[:, None] * np.sign(path)))
        for i in np.flatnonzero(misses.max(axis=1) > _KNOT_ROUNDING * (1 + np.abs(path).sum(axis=1))).tolist():
            path[i] = self._minimum(path[max(i - 1, 0)], path[i], float(ts[i]), 0.0)
        return path

    def _side_by_side(self, ts: Array, ks: Array, guesses: Array) -> Array:
        """An elastic net is a lasso on Z'Z + kI."""
        grams = self._z.T @ self._z + ks[:, None, None] * np.eye(self.moments.width)
        stack = LassoStack(grams, ts[:, None], np.sign(guesses) if guesses.any() else None)
        return stack.solve(np.tile(self._pull_at_zero, (len(ts), 1, 1)), np.arange(len(ts)))[:, 0]

    def _objective(self, b: Array, t: float, k: float) -> float:
        residual = self._y - self._z @ b
        return float(residual @ residual / 2 + t * np.abs(b).sum() + k * b @ b / 2)

    def _minimum(self, last: Array, guess: Array, t: float, k: float) -> Array:
        """By the active-set method, from the better of the ``last`` point and a ``guess``."""
        is_too_dense = not k and np.count_nonzero(guess) > len(self._z)
        b = np.copy(last if is_too_dense or self._objective(last, t, k) <= self._objective(guess, t, k) else guess)
        signs = np.sign(b)
        seen: set[bytes] = set()
        for _ in range(_STEPS_PER_COLUMN * (len(b) + 1)):
            active = signs.nonzero()[0]
            now, sides = b[active], signs[active]
            target, is_dependent = self._given_signs(active, sides, t, k)
            crosses = target * sides <= 0
            if is_dependent or crosses.any():
                b[active], leaving = _as_far_as_zero(now, target if is_dependent else target - now, sides)
                signs[active[leaving]] = 0.0
                if not is_dependent and crosses.sum() > 1:  # they may all leave at once, if that does better
                    without = np.zeros(len(b))
                    without[active[~crosses]] = target[~crosses]
                    if self._objective(without, t, k) < self._objective(b, t, k):
                        b, signs = without, np.sign(without)
                continue
            b[active] = target
            pull = (self._y - self._z @ b) @ self._z
            excess = np.abs(pull) - (t + _PULL_ROUNDING * (1 + target @ sides))
            excess[active] = 0.0
            key = active.tobytes() + sides.tobytes()
            if excess.max() <= 0 or key in seen:  # only rounding can lead back to the same signs
                return b
            seen.add(key)
            entering = excess > 0 if k or self._is_well_conditioned else excess.argmax()
            signs[entering] = np.sign(pull[entering])
        raise DataError("The lasso did not settle on a set of columns. Use a larger penalty, or an l1_ratio below 1.")

    def _given_signs(self, active: Indices, signs: Array, t: float, k: float) -> tuple[Array, bool]:
        """The active slopes or, if their columns are dependent, a way to move; and whether they are."""
        count = len(active)
        if not count:
            return signs, False
        if self._is_well_conditioned:
            pulls = self._pull_at_zero[active] - t * signs
            return lapack.dpotrs(self._cholesky(active, k), pulls, lower=True)[0], False
        if k > _LEAST_REFINED_RCOND * count and count <= len(self._z):
            return self._refined(active, t * signs, k), False
        z = self._z[:, active]
        if k and count > len(z):
            return _by_rows(z, self._y, t / k * signs, k), False
        stacked = np.column_stack([z, self._y])
        upper = triangle(np.vstack([stacked, math.sqrt(k) * np.eye(count, count + 1)]) if k else stacked)
        if not k and (way := _dependence(upper[:, :count], self.moments.noise[active])) is not None:
            return (-way if way @ signs > 0 else way), True
        square = upper[:count, :count]
        turned = lapack.dtrtrs(square, signs, trans=1)[0]
        return lapack.dtrtrs(square, upper[:count, count] - t * turned)[0], False

    def _cholesky(self, active: Indices, k: float) -> Array:
        """The lower factor of Z'Z + kI, for the active columns."""
        if self._gram is None:
            z = self._z[:, active]
            gram = z.T @ z
        else:
            gram = self._gram.take(active, 0).take(active, 1)
        gram.flat[:: len(active) + 1] += k
        return np.asarray(lapack.dpotrf(gram.T, lower=True, overwrite_a=True, clean=False)[0])

    def _refined(self, active: Indices, shift: Array, k: float) -> Array:
        """The normal equations, solved again for what the root shows to be left, until the lost digits are back.

        Their condition number is at most 1 + count / k, and each solve shrinks the error by about eps times that.
        """
        lower, z = self._cholesky(active, k), self._z[:, active]
        slopes = lapack.dpotrs(lower, self._pull_at_zero[active] - shift, lower=True)[0]
        shrinkage = error = _EPS * (1 + len(active) / k)
        while error > _REFINED:
            slopes += lapack.dpotrs(lower, (self._y - z @ slopes) @ z - shift - k * slopes, lower=True)[0]
            error *= shrinkage
        return np.asarray(slopes)


def _as_far_as_zero(slopes: Array, way: Array, signs: Array) -> tuple[Array, Mask]:
    """The slopes moved until the first reaches 0, and which have."""
    falling = way * signs < 0
    distances = np.where((slopes == 0) & (way == 0), 0.0, np.inf)
    distances[falling] = -slopes[falling] / way[falling]
    leaving = distances == distances.min()
    moved = slopes + distances.min() * way
    return np.where(leaving | (moved * signs < 0), 0.0, moved), leaving


def _dependence(upper: Array, noise: Array) -> Array | None:
    """A combination of the columns that is 0 but for rounding, if there is one."""
    is_reproduced = np.abs(np.diag(upper)) <= noise.sum()
    first = int(is_reproduced.argmax()) if is_reproduced.any() else len(is_reproduced)
    if first == upper.shape[1]:
        return None
    way = np.zeros(upper.shape[1])
    way[:first], way[first] = lapack.dtrtrs(upper[:first, :first], upper[:first, first])[0], -1.0
    return way


def _by_rows(z: Array, y: Array, shift: Array, k: float) -> Array:
    """With more columns than rows: b + shift is the ridge fit to y + Z shift."""
    vectors, values, left = svd(z.T)
    return np.asarray(vectors @ (values / (values**2 + k) * (left @ (y + z @ shift))) - shift)
