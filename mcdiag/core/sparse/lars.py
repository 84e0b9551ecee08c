"""The lasso's path, by least angle regression: the b that minimise b'Gb - 2c'b + 2t |b|_1 as t falls.

Between two knots the active coefficients are u - t v, and every other column's pull c - Gb is linear
in t. A knot is where a pull reaches t, and its column enters; or a coefficient reaches 0, and leaves.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from mcdiag.core.linalg import Array, Indices
from mcdiag.progress import track

_SAME_KNOT = 1e-12  # a relative fall in t that is only rounding
_KNOTS_PER_COLUMN = 50  # far more than any path has; it stops a cycle among ties
MOST_CORRECTIONS = 40  # to a guess at the signs, before the path is walked instead
WIDEST_STACKED = 32  # with more columns, a call for each lasso costs less than solving for the inactive ones too
_SIDES = np.array([[1.0], [-1.0]])  # a column enters as positive or as negative


class Segment(NamedTuple):
    """Between two knots the ``active`` coefficients are u - t v, and each column's pull is ``pull`` + t ``drift``."""

    active: Indices
    u: Array
    v: Array
    pull: Array
    drift: Array


SegmentFor = Callable[[Array, int], Segment | None]


def follow_path(segment_for: SegmentFor, c: Array, floor: float) -> Iterator[tuple[Segment, float, Array]]:
    """Each segment, with t and the solution at the knot where it ends. The last ends at t = ``floor``.

    ``segment_for`` takes the signs and the column that has just entered or left. It may refuse a column that the
    active ones reproduce, which is then passed over until one of them leaves.
    """
    signs, t = np.zeros(len(c)), float(np.abs(c).max())
    moved, refused = int(np.abs(c).argmax()), list[int]()
    signs[moved] = np.sign(c[moved])
    for _ in range(_KNOTS_PER_COLUMN * len(c)):
        if (found := segment_for(signs, moved)) is None:
            signs[moved] = 0.0
            refused.append(moved)
        else:
            active, u, v, pull, drift = segment = found
            room = 1 - _SIDES * drift
            knots = np.divide(_SIDES * pull, room, out=np.zeros(room.shape), where=room > 0)
            knots[:, active] = np.divide(u, v, out=np.zeros(len(u)), where=v * signs[active] < 0)
            knots[knots[:, moved] >= t * (1 - _SAME_KNOT), moved] = 0.0
            if not signs[moved]:
                refused.clear()
        if refused:
            knots[:, refused] = 0.0
        side, moved = divmod(int(knots.argmax()), len(c))
        t = min(t, max(float(knots[side, moved]), floor))
        b = np.zeros(len(c))
        b[active] = u - t * v
        if t <= floor:
            yield segment, t, b
            return
        b[moved], signs[moved] = 0.0, 0.0 if signs[moved] else (1.0, -1.0)[side]
        yield segment, t, b


def path_at(segment_for: SegmentFor, c: Array, ts: Array) -> Array:
    """The solutions for some falling values of t, a row for each."""
    path, done = np.zeros((len(ts), len(c))), int((ts >= np.abs(c).max()).sum())
    for segment, t, _ in track(follow_path(segment_for, c, float(ts[-1])), "knots"):
        if done < len(ts) and ts[done] >= t:
            reached = int(np.count_nonzero(ts >= t))
            path[done:reached, segment.active] = segment.u - ts[done:reached, None] * segment.v
            done = reached
    return path


def lasso_knots(gram: Array, c: Array, floor: float = 0.0) -> Iterator[Array]:
    """The solutions of ``follow_path``, from the normal equations."""
    return (b for *_, b in follow_path(lambda signs, _: gram_segment(gram, c, signs), c, floor))


def gram_segment(gram: Array, c: Array, signs: Array) -> Segment:
    """The segment with these signs, from the normal equations."""
    active = signs.nonzero()[0]
    rows = gram[active]
    u, v = both = _solve(rows.take(active, 1), np.array([c[active], signs[active]]).T).T
    fitted, drift = both @ rows
    return Segment(active, u, v, c - fitted, drift)


class LassoStack:
    """Lassos that are solved again and again as their c changes a little, each from its last signs.

    Each of the ``grams`` has a row of ``bounds``, which are the values of t of its lassos. ``signs`` is a first
    guess, with a row for each lasso.
    """

    def __init__(self, grams: Array, bounds: Array, signs: Array | None = None) -> None:
        self._grams, self._bounds = grams, bounds.reshape(-1, 1)
        self._places = np.arange(bounds.size).reshape(bounds.shape)
        self._signs = signs

    def solve(self, targets: Array, chosen: Indices) -> Array:
        """The solutions for the ``chosen`` grams, given a c for each of their lassos. The first call chooses all.

        A guess at the signs is corrected by dropping the columns of the wrong sign, or adding the one pulled hardest.
        """
        lassos, c = self._places[chosen].ravel(), targets.reshape(-1, targets.shape[2])
        owners, bounds = lassos // targets.shape[1], self._bounds[lassos]
        if self._signs is None:
            self._signs = np.where(bounds == 0, 1.0, np.sign(c) * (np.abs(c) > bounds))
        signs = self._signs[lassos]
        solutions = np.empty(c.shape)
        unsolved = np.arange(len(c))
        for _ in range(MOST_CORRECTIONS):
            b, fitted = self._given_signs(owners, signs, c - bounds * signs)
            solutions[unsolved] = b
            pull = np.where(signs, 0.0, c - fitted)
            wrong = (b * signs < 0) & (bounds > 0)
            failed = np.flatnonzero((wrong | (np.abs(pull) > bounds)).any(axis=1))
            if not len(failed):
                break
            unsolved, owners, bounds, c = unsolved[failed], owners[failed], bounds[failed], c[failed]
            signs, pull, wrong = signs[failed], pull[failed], wrong[failed]
            signs[wrong] = 0.0
            growing = np.flatnonzero(~wrong.any(axis=1))
            entering = growing, np.abs(pull[growing]).argmax(axis=1)
            signs[entering] = np.sign(pull[entering])
            self._signs[lassos[unsolved]] = signs
        else:
            for i, owner, target, (bound,) in zip(unsolved, owners, c, bounds, strict=True):
                solutions[i] = 0.0
                if np.abs(target).max() > bound:
                    *_, solutions[i] = lasso_knots(self._grams[owner], target, bound)
                self._signs[lassos[i]] = np.sign(solutions[i])
        return solutions.reshape(targets.shape)

    def _given_signs(self, owners: Indices, signs: Array, sides: Array) -> tuple[Array, Array]:
        """The b that has Gb = ``sides`` in the active columns and is 0 in the others; and Gb."""
        is_active, width = signs != 0, signs.shape[1]
        if width <= WIDEST_STACKED:
            grams = self._grams[owners]
            padded = np.where(is_active[:, None] & is_active[..., None], grams, np.eye(width))
            b = np.linalg.solve(padded, (sides * is_active)[..., None])
            return b[..., 0], (grams @ b)[..., 0]
        b, fitted = np.zeros((2, *signs.shape))
        for i in is_active.any(axis=1).nonzero()[0]:
            active = is_active[i].nonzero()[0]
            rows = self._grams[owners[i]].take(active, 0)
            b[i, active] = slopes = _solve(rows.take(active, 1), sides[i, active])
            fitted[i] = slopes @ rows
        return b, fitted


def _solve(gram: Array, sides: Array) -> Array:
    """By Cholesky, unless rounding has left the matrix indefinite."""
    _, solution, failed = lapack.dposv(gram.T, sides, lower=True)
    return np.asarray(np.linalg.solve(gram, sides) if failed else solution)
