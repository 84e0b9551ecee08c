"""The paths of a GLM's elastic net on all the rows and on several training sets, followed side by side.

One product gives every set's linear predictor, and another its gradient. Each penalty's fit is first predicted from
the last three, so that one Newton step is usually enough. In a large table a training set's Hessian is that of all
the rows less that of its left-out ones, and is kept for several penalties. A set whose steps do not shrink quickly
is finished on its own, by the sure method; so is every set of a wide table, or of one with fixed effects.
"""

import contextlib
from collections.abc import Sequence

import numpy as np
from scipy import linalg

from mcdiag.core.glm.net import GLMNet
from mcdiag.core.glm.scoring import NotConvergedError
from mcdiag.core.linalg import Array, Indices, Mask
from mcdiag.core.sparse.active_set import ActiveSet
from mcdiag.core.sparse.elastic_net import next_share
from mcdiag.core.sparse.net_penalty import NetPenalty
from mcdiag.progress import track

_ROWS_PER_COLUMN = 2  # with fewer, most columns are idle, and a Hessian of them all is a waste
_BLOCK_CELLS = 32_000  # of linear predictors, which then stay in the cache
_COSTLY = 500_000  # products in a Hessian
_MOST_PASSES = 12
_PROGRESS = 0.25  # the most that a decrement may be, over the last
_STALE = 0.03  # the root mean square change in the linear predictor from which a Hessian is renewed
_DAMPING = 1e-12  # added to the diagonal of a Hessian, relatively: it alters the steps, not where they lead
_ROUNDING = 1e-14  # in a gradient, over the Hessian's largest entry
_WIDEST_STACKED, _MOST_CORRECTIONS = 80, 5
_EXTRAPOLATIONS = ([1.0], [-1.0, 2.0], [1.0, -3.0, 3.0])  # from so many evenly spaced points to the next


class NetPaths:
    """``inside`` marks the rows of each set, the first of which has them all. ``units`` are their penalties."""

    def __init__(self, net: GLMNet, inside: Mask, units: Sequence[NetPenalty], tolerance: float) -> None:
        self._net = net
        self._inside = inside
        self._unit = NetPenalty(*map(np.array, zip(*units, strict=True)))
        self._tolerance = tolerance
        self._is_large = net.columns.size * len(net.columns) >= _COSTLY
        self._hessians = np.zeros((0 if self._goes_alone else len(inside), len(net.columns), len(net.columns)))
        self._renewed_at: Array | None = None

    def along(self, penalties: Array, start: Array) -> Array:
        """The coordinates for each set and each of some falling penalties. NaN marks a fit that was not found."""
        paths = np.empty((len(self._inside), len(penalties), len(start)))
        if self._goes_alone:
            for member in track(range(len(paths)), "paths", len(paths)):
                paths[member] = self._alone(member, penalties, start)
            return paths
        last, known = self._unit.clip(start), list[tuple[Array, Array]]()
        with np.errstate(all="ignore"):
            for i in track(range(len(penalties)), "penalties", len(penalties)):
                penalty = self._unit.times(penalties[i])
                b, gradients = self._settled(self._predicted(last, known, penalties[: i + 1], penalty), penalty)
                for member in np.flatnonzero(np.isnan(gradients[:, 0])).tolist():
                    b[member] = self._alone(member, penalties[i : i + 1], last[member])[0]
                paths[:, i], last = b, np.where(np.isnan(b), last, b)
                known = [*known[-2:], (last, gradients)]
        return paths

    @property
    def _goes_alone(self) -> bool:
        width, count = self._net.columns.shape
        return self._net.codes is not None or bool(count < _ROWS_PER_COLUMN * width and width > _WIDEST_STACKED)

    def _alone(self, member: int, penalties: Array, start: Array) -> Array:
        net, unit = self._net.on(self._inside[member].nonzero()[0]), self._unit.take(member)
        path = np.full((len(penalties), len(start)), np.nan)
        with contextlib.suppress(NotConvergedError):
            before = point = net.start(unit.clip(start))
            for i, multiple in enumerate(penalties):
                penalty = unit.times(multiple)
                near = point if i < 2 else net.onward(before, point, next_share(*penalties[i - 2 : i + 1]), penalty)
                before, point = point, net.minimum(near, penalty, self._tolerance)
                path[i] = point.coordinates
        return path

    def _predicted(self, last: Array, known: list[tuple[Array, Array]], penalties: Array, penalty: NetPenalty) -> Array:
        """The minima of quadratics about extrapolated points, with their extrapolated gradients."""
        if not known:
            return last.copy()
        falls = np.diff(np.log(penalties[-len(known) - 1 :]))
        weights = _EXTRAPOLATIONS[len(known) - 1 if np.ptp(falls) < 1e-9 else 0]
        centres, gradients = np.tensordot(weights, known[-len(weights) :], 1)
        b = _minima(self._hessians, centres, gradients, last, penalty)
        return np.where(np.isnan(b), last, b)

    def _settled(self, b: Array, penalty: NetPenalty) -> tuple[Array, Array]:
        """The minima, and the gradients there; NaN for a set that does not settle."""
        found, members, before = np.full(b.shape, np.nan), np.arange(len(b)), np.full(len(b), np.inf)
        limit = self._tolerance * self._dispersion(b[0])
        for passes in range(_MOST_PASSES):
            now = b[members]
            if not self._is_large:
                gradients = self._own_derivatives(now, members)
            else:
                gradients = self._gradients(now, members)
                if self._renewed_at is None or (not passes and self._change(b[0] - self._renewed_at) > _STALE):
                    self._renew(b[0])
            hessians = self._hessians[members]
            b[members] = _minima(hessians, now, gradients, now, penalty.take(members))
            steps = b[members] - now
            changes = (hessians @ steps[..., None])[..., 0]
            decrements = (changes * steps).sum(axis=1)
            is_done = decrements <= limit
            found[members[is_done]] = (gradients - changes)[is_done]
            goes_on = ~is_done & (decrements < _PROGRESS * before)
            members, before = members[goes_on], decrements[goes_on]
            if not len(members):
                break
        return b, found

    def _dispersion(self, b: Array) -> float:
        likelihood = self._net.likelihood
        return likelihood.dispersion(0.0 if likelihood.has_unit_scale else self._net.at(b).deviance)

    def _change(self, step: Array) -> float:
        return float(np.sqrt(step @ self._hessians[0] @ step / self._hessians[0, 0, 0]))

    def _own_derivatives(self, b: Array, members: Indices) -> Array:
        """The gradients, with each set's own Hessian put in place."""
        columns, inside = self._net.columns, self._inside[members]
        deviance, score, information = self._net.likelihood.at(b @ columns)
        self._hessians[members] = _damped((columns * np.where(inside, information, 0.0)[:, None]) @ columns.T)
        return np.asarray(np.where(inside, np.where(np.isfinite(deviance), score, np.nan), 0.0) @ columns.T)

    def _gradients(self, b: Array, members: Indices) -> Array:
        columns, total, inside = self._net.columns, np.zeros(b.shape), self._inside[members]
        step = max(_BLOCK_CELLS // len(b), 1)
        for start in range(0, columns.shape[1], step):
            part = slice(start, start + step)
            scores = self._net.likelihood.score(b @ columns[:, part], part)
            scores *= inside[:, part]
            total += scores @ columns[:, part].T
        return total

    def _renew(self, b: Array) -> None:
        columns = self._net.columns
        weighted = (columns * np.sqrt(self._net.likelihood.at(b @ columns).information)).T
        whole = weighted.T @ weighted
        for hessian, inside in zip(self._hessians, self._inside, strict=True):
            left_out = weighted.T.compress(~inside, 1)
            hessian[:] = whole - left_out @ left_out.T
        self._hessians, self._renewed_at = _damped(self._hessians), b.copy()


def _damped(hessians: Array) -> Array:
    diagonals = np.einsum("ijj->ij", hessians)
    diagonals += _DAMPING * diagonals.max(axis=1, keepdims=True)
    return hessians


def _minima(hessians: Array, centres: Array, gradients: Array, guesses: Array, penalty: NetPenalty) -> Array:
    """For each row, the minimum of a quadratic about a centre, plus the penalty; NaN if that is not finite.

    All are solved at once, on the pieces that the ``guesses`` are on, and again while those prove wrong.
    """
    found, b = np.full(guesses.shape, np.nan), guesses
    is_finite = np.isfinite(gradients.sum(axis=1) + hessians.sum(axis=(1, 2))) & (hessians[:, 0, 0] > 0)
    is_open, signs, is_active = is_finite, np.sign(b), penalty.is_between_knots(b)
    slack, diagonal = _ROUNDING * hessians[:, :1, 0], np.arange(b.shape[1])
    pulls = gradients - (hessians @ (b - centres)[..., None])[..., 0]
    for _ in range(_MOST_CORRECTIONS):
        steps = np.where(is_active, pulls - penalty.squared * b - penalty.absolute * signs, 0.0)
        if b.shape[1] <= _WIDEST_STACKED:
            moves = is_active[is_open]
            systems = hessians[is_open] * (moves[:, None] & moves[..., None])
            systems[:, diagonal, diagonal] += np.where(moves, penalty.squared[is_open], 1.0)
            steps[is_open] = np.linalg.solve(systems, steps[is_open, :, None])[..., 0]
        else:
            for i in is_open.nonzero()[0]:
                active = is_active[i].nonzero()[0]
                system = hessians[i].take(active, 0).take(active, 1) + np.diag(penalty.squared[i, active])
                _, solution, failed = linalg.lapack.dposv(system.T, steps[i, active], lower=True, overwrite_a=True)
                steps[i, active] = np.nan if failed else solution
        low, high = penalty.ends(signs)
        target = b + steps
        crosses = is_active & ((target < low) | (target > high))
        b = np.where(crosses, np.clip(target, low, high), target)
        pulls = gradients - (hessians @ (b - centres)[..., None])[..., 0]
        excess, pulled = penalty.excess(b, pulls)
        has_crossed = np.asarray(crosses.any(axis=1))
        entering = ~is_active & (excess > slack) & ~has_crossed[:, None]
        is_solved = is_open & ~has_crossed & ~entering.any(axis=1)
        found[is_solved] = b[is_solved]
        if not (is_open := is_open & ~is_solved).any():
            return found
        signs, is_active = np.where(entering, pulled, signs), (is_active & ~crosses) | entering
    for i in is_open.nonzero()[0].tolist():
        with contextlib.suppress(np.linalg.LinAlgError):
            size = hessians[i, 0, 0]
            root = linalg.cholesky(hessians[i] / size)
            y = root @ centres[i] + linalg.solve_triangular(root, gradients[i] / size, trans="T")
            found[i] = ActiveSet(root, y, np.zeros(len(y))).minimum(guesses[i], penalty.take(i).times(1 / size))
    return found
