"""The exact minimum of |y - Zb|^2 / 2 plus an elastic net's penalty, within bounds, by an active-set method.

Coordinate descent stops far from the minimum on collinear columns. Here each slope either rests on a knot (0 or a
bound) or is active. Given their signs s, the active ones solve (Z'Z + K) b = Z'y - ts, with y less what the others
fit. If one would pass a knot, the step stops there and it leaves. Otherwise a column enters whose pull z'(y - Zb)
exceeds what holds it. Every step lowers the objective, and when neither applies b is the minimum.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from mcdiag.core.linalg import Array, Indices, Mask, svd, triangle
from mcdiag.core.sparse.net_penalty import NetPenalty
from mcdiag.errors import DataError

_PULL_ROUNDING = 1e-15  # for each unit of |y| + |b|_1
_LEAST_GRAM_RCOND = 1e-6  # below it, normal equations would keep fewer than ten digits
_LEAST_REFINED_RCOND = 1e-13  # below it, refining their solution would gain under three digits a step
_ESTIMATE_MARGIN = 1e-2  # on a condition number that is estimated, and not bounded
_EPS, _REFINED = float(np.finfo(float).eps), 1e-14  # the relative error at which refining stops
_STEPS_PER_COLUMN = 50  # far more than any solution takes


@dataclass(frozen=True, eq=False)
class ActiveSet:
    """The columns of ``z`` have lengths of about 1 or less, of which ``noise`` may be rounding."""

    z: Array
    y: Array
    noise: Array

    @cached_property
    def pull_at_zero(self) -> Array:
        return self.y @ self.z

    @cached_property
    def gram(self) -> Array | None:
        """Z'Z, unless it is larger than Z."""
        return None if self.z.shape[1] > len(self.z) else self.z.T @ self.z

    @cached_property
    def is_well_conditioned(self) -> bool:
        """Whether Z'Z is, and so every part of it."""
        return self.gram is not None and _factored(self.gram)[1] > _LEAST_GRAM_RCOND

    def pull(self, b: Array) -> Array:
        return (self.y - self.z @ b) @ self.z

    def objective(self, b: Array, penalty: NetPenalty) -> float:
        residual = self.y - self.z @ b
        return float(residual @ residual / 2 + penalty.cost(b))

    def edf(self, b: Array, penalty: NetPenalty) -> float:
        """The trace of the hat matrix of the active columns: for the lasso, their number."""
        active = (b != 0) & (b > penalty.lower) & (b < penalty.upper)
        if not penalty.squared[active].any():
            return float(np.count_nonzero(active))
        is_shrunken = penalty.squared > 0
        z = self.z[:, active & is_shrunken] / np.sqrt(penalty.squared[active & is_shrunken])
        eigenvalues = svd(_beside(self.z[:, active & ~is_shrunken], z))[1] ** 2
        return float(np.count_nonzero(active & ~is_shrunken) + (eigenvalues / (eigenvalues + 1)).sum())

    def minimum(self, start: Array, penalty: NetPenalty) -> Array:
        """The ``start`` is within the bounds. It should be close, as the columns that it pulls enter at once."""
        b = start.copy()
        signs, is_active = np.sign(b), penalty.is_between_knots(b)
        size, is_strictly_convex = math.sqrt(self.y @ self.y), self.is_well_conditioned or penalty.squared.any()
        if is_strictly_convex:
            excess, signs = penalty.excess(b, self.pull(b))
            is_active |= excess > _PULL_ROUNDING * size
        seen: set[bytes] = set()
        for _ in range(_STEPS_PER_COLUMN * (len(b) + 1)):
            active = is_active.nonzero()[0]
            own, now, sides = penalty.take(active), b[active], signs[active]
            low, high = own.ends(sides)
            target, is_dependent = self._given_signs(active, np.where(is_active, 0.0, b), own, sides)
            if is_dependent and not np.isfinite(np.where(target > 0, high, low)[target != 0]).any():
                target = -target  # no penalty tells the two ways apart
                if not np.isfinite(np.where(target > 0, high, low)[target != 0]).any():
                    is_active[active[target.nonzero()[0][-1]]] = False
                    continue
            crosses = (target <= low) | (target >= high)
            if is_dependent or np.count_nonzero(crosses):
                b[active], leaving = _as_far_as_a_knot(now, target if is_dependent else target - now, low, high)
                is_active[active[leaving]] = False
                if not is_dependent and crosses.sum() > 1:  # they may all leave at once, if that does better
                    without = b.copy()
                    without[active] = np.clip(target, low, high)
                    if self.objective(without, penalty) < self.objective(b, penalty):
                        b, is_active[active] = without, ~crosses
                continue
            b[active] = target
            excess, pulled = penalty.excess(b, self.pull(b))
            excess[active] = 0.0
            entering = excess > _PULL_ROUNDING * (size + np.abs(b).sum())
            if not np.count_nonzero(entering):
                return b
            key = is_active.tobytes() + pulled[active].tobytes() + (b == penalty.upper).tobytes()
            if key in seen:  # only rounding can lead back to the same pieces
                return b
            seen.add(key)
            if not is_strictly_convex:
                entering = excess.argmax()
            signs[entering], is_active[entering] = pulled[entering], True
        raise DataError("The lasso did not settle on a set of columns. Use a larger penalty, or an l1_ratio below 1.")

    def _given_signs(self, active: Indices, resting: Array, own: NetPenalty, signs: Array) -> tuple[Array, bool]:
        """The active slopes or, if their columns are dependent, a way to move; and whether they are."""
        count, shift, k = len(active), own.absolute * signs, own.squared
        if not count:
            return signs, False
        y, at_zero = self.y, self.pull_at_zero
        if np.count_nonzero(resting):
            y, at_zero = y - self.z @ resting, self.pull(resting)
        if self.is_well_conditioned:
            lower = lapack.dpotrf(self._ridged(active, k).T, lower=True, overwrite_a=True, clean=False)[0]
            return lapack.dpotrs(lower, at_zero[active] - shift, lower=True)[0], False
        z = self.z[:, active]
        if count <= len(z) and (slopes := _refined(self._ridged(active, k), z, y, shift, k)) is not None:
            return slopes, False
        if count > len(z) and k.any():
            return _by_rows(z, y, shift, k), False
        stacked = np.column_stack([z, y])
        upper = triangle(np.vstack([stacked, np.sqrt(k)[:, None] * np.eye(count, count + 1)]) if k.any() else stacked)
        if (way := _dependence(upper[:, :count], np.where(k > 0, 0.0, self.noise[active]))) is not None:
            return (-way if way @ shift > 0 else way), True
        square = upper[:count, :count]
        turned = lapack.dtrtrs(square, shift, trans=1)[0]
        return lapack.dtrtrs(square, upper[:count, count] - turned)[0], False

    def _ridged(self, active: Indices, k: Array) -> Array:
        """Z'Z + K, for the active columns."""
        if self.gram is None:
            z = self.z[:, active]
            gram = z.T @ z
        else:
            gram = self.gram.take(active, 0).take(active, 1)
        gram.flat[:: len(active) + 1] += k
        return np.asarray(gram)


def _factored(gram: Array) -> tuple[Array, float]:
    """The lower Cholesky factor, and about the reciprocal of the condition number."""
    lower, failed = lapack.dpotrf(gram.T, lower=True, clean=False)
    return lower, 0.0 if failed else lapack.dpocon(lower, np.abs(gram).sum(axis=0).max(), uplo="L")[0]


def _refined(gram: Array, z: Array, y: Array, shift: Array, k: Array) -> Array | None:
    """The normal equations, solved again for what the root shows to be left, until the lost digits are back.

    Each solve shrinks the error by about eps times their condition number, which is at most their trace over k.
    """
    rcond = float(k.min() / gram.trace()) if k.all() else 0.0
    if rcond > _LEAST_REFINED_RCOND:
        lower = lapack.dpotrf(gram.T, lower=True, overwrite_a=True, clean=False)[0]
    else:
        lower, rcond = _factored(gram)
        if rcond * _ESTIMATE_MARGIN <= _LEAST_REFINED_RCOND:
            return None
    slopes = lapack.dpotrs(lower, y @ z - shift, lower=True)[0]
    shrinkage = error = _EPS / rcond
    while error > _REFINED:
        slopes += lapack.dpotrs(lower, (y - z @ slopes) @ z - shift - k * slopes, lower=True)[0]
        error *= shrinkage
    return np.asarray(slopes)


def _as_far_as_a_knot(slopes: Array, way: Array, low: Array, high: Array) -> tuple[Array, Mask]:
    """The slopes moved until the first reaches an end of its piece, and which have."""
    ends = np.where(way > 0, high, low)
    distances = np.where((slopes == low) | (slopes == high), 0.0, np.inf)
    np.divide(ends - slopes, way, out=distances, where=way != 0)
    leaving = distances == distances.min()
    return np.where(leaving & (way != 0), ends, np.clip(slopes + distances.min() * way, low, high)), leaving


def _dependence(upper: Array, noise: Array) -> Array | None:
    """A combination of the columns that is 0 but for rounding, if there is one."""
    is_reproduced = np.abs(np.diag(upper)) <= noise.sum()
    first = int(is_reproduced.argmax()) if is_reproduced.any() else len(is_reproduced)
    if first == upper.shape[1]:
        return None
    way = np.zeros(upper.shape[1])
    way[first] = -1.0
    if first:
        way[:first] = lapack.dtrtrs(upper[:first, :first], upper[:first, first])[0]
    return np.where(np.abs(way) > noise.sum() * np.abs(way).max(), way, 0.0)


def _beside(free: Array, columns: Array) -> Array:
    """What the ``free`` columns leave of some others."""
    return columns - free @ np.linalg.lstsq(free, columns, rcond=None)[0] if free.shape[1] else columns


def _by_rows(z: Array, y: Array, shift: Array, k: Array) -> Array:
    """With more columns than rows: the penalised ones are scaled to k = 1, and fitted beside the others."""
    is_shrunken, slopes = k > 0, np.zeros(len(k))
    free, roots = z[:, ~is_shrunken], np.sqrt(k[is_shrunken])
    scaled, shift = _beside(free, z[:, is_shrunken]) / roots, shift[is_shrunken] / roots
    slopes[is_shrunken] = _wide_ridge(scaled, _beside(free, y), shift) / roots
    if free.shape[1]:
        slopes[~is_shrunken] = np.linalg.lstsq(free, y - z @ slopes, rcond=None)[0]
    return slopes


def _wide_ridge(z: Array, y: Array, shift: Array) -> Array:
    """The b with (Z'Z + I) b = Z'y - shift. So b + shift is the ridge fit to y + Z shift, which needs only ZZ'."""
    gram = z @ z.T
    if gram.trace() * _LEAST_GRAM_RCOND > 1:
        vectors, values, left = svd(z.T)
        return np.asarray(vectors @ (values / (values**2 + 1) * (left @ (y + z @ shift))) - shift)
    gram.flat[:: len(gram) + 1] += 1
    lower = lapack.dpotrf(gram.T, lower=True, overwrite_a=True, clean=False)[0]
    b = lapack.dpotrs(lower, y + z @ shift, lower=True)[0] @ z - shift
    rest = (y - z @ b) @ z - shift - b
    return np.asarray(b + rest - lapack.dpotrs(lower, z @ rest, lower=True)[0] @ z)
