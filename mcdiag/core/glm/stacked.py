"""Many maxima of one likelihood, as one array: for other columns, other penalties or other counts of the rows.

Each starts with a guess at its inverse Hessian, whose range is where it may move, and corrects that by BFGS. So a
step costs two products for the whole stack, and no Hessian is formed. There is no line search. A fit that does not
settle quickly, as under separation, is given up as NaN, and is left to the sure method in ``scoring.py``.
"""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mcdiag.core.blocks import PARTS_FOR_THREADS, map_parts
from mcdiag.core.glm.scoring import Point, Scoring
from mcdiag.core.linalg import TINY, Array
from mcdiag.core.threads import borrowed_threads

SETTLED = 1e-12  # a decrement. The step that it measures is then taken too
MOST_STEPS = 25  # under separation a decrement only halves at each, and needs 40 to settle
_BLOCK_CELLS = 60_000  # of linear predictors, which then stay in the cache
_STACK_CELLS, _FEWEST, _MOST_IN_INVERSES = 300_000, 12, 4_000_000


class Stack(NamedTuple):
    """A row or a matrix for each fit. Each minimises the deviance of its rows plus ``penalties`` c^2."""

    starts: Array
    inverses: Array
    penalties: Array | None = None
    counts: np.ndarray | None = None

    def part(self, fits: slice) -> "Stack":
        penalties, counts = (None if each is None else each[fits] for each in (self.penalties, self.counts))
        return Stack(self.starts[fits], self.inverses[fits], penalties, counts)


@dataclass(frozen=True, eq=False)
class StackedScoring:
    """The fits are ``near`` a point, which may be in any coordinates."""

    scoring: Scoring
    near: Point

    @cached_property
    def hessian(self) -> Array:
        return self.scoring.gram(self.near.information)

    def one_step(self, inverses: Array) -> Array:
        """Starts: the weighted fits to the working response."""
        return np.asarray(inverses @ self._target)

    def maxima(self, count: int, stack_of: Callable[[slice], Stack]) -> Array:
        """The coordinates of ``count`` fits, which are asked for a few at a time."""
        rows, width = self.scoring.scores.shape
        step = max(min(max(_STACK_CELLS // rows, _FEWEST), _MOST_IN_INVERSES // width**2), 1)
        parts = [slice(start, min(start + step, count)) for start in range(0, count, step)]
        _ = self.hessian, self._target, self._limit  # once, and not in each thread
        return np.vstack([np.zeros((0, width)), *_each(lambda part: self._settled(stack_of(part)), parts)])

    def misfits(self, coordinates: Array) -> Array:
        """Each fit's deviance, and below those each one's Pearson statistic."""

        def of_block(part: slice) -> Array:
            deviance, score, information = self.scoring.likelihood.at(coordinates @ self.scoring.scores[part].T, part)
            with np.errstate(all="ignore"):
                return np.array([deviance.sum(axis=1), (score * score / np.maximum(information, TINY)).sum(axis=1)])

        return np.asarray(np.sum(_each(of_block, self._blocks(len(coordinates))), axis=0))

    @cached_property
    def _target(self) -> Array:
        return np.asarray((self.near.information * self.near.eta + self.near.score) @ self.scoring.scores)

    @cached_property
    def _limit(self) -> float:
        return self.scoring.negligible(self.near, SETTLED)

    def _blocks(self, fits: int) -> list[slice]:
        step = max(_BLOCK_CELLS // max(fits, 1), 100)
        return [slice(start, start + step) for start in range(0, len(self.scoring.scores), step)]

    def _settled(self, stack: Stack) -> Array:
        found, members = np.full(stack.starts.shape, np.nan), np.arange(len(stack.starts))
        now, inverses = stack.starts, stack.inverses
        with np.errstate(all="ignore"):
            gradients = self._gradients(now, stack, members)
            for _ in range(MOST_STEPS):
                steps = (inverses @ gradients[..., None])[..., 0]
                decrements = (steps * gradients).sum(axis=1)
                now = now + steps
                is_done = np.abs(decrements) <= self._limit
                found[members[is_done]] = now[is_done]
                goes_on = decrements > self._limit
                if not goes_on.any():
                    break
                members, now, steps, before = members[goes_on], now[goes_on], steps[goes_on], gradients[goes_on]
                gradients = self._gradients(now, stack, members)
                inverses = _corrected(inverses[goes_on], steps, before - gradients)
        return found

    def _gradients(self, coordinates: Array, stack: Stack, members: np.ndarray) -> Array:
        scores = self.scoring.scores
        total = np.zeros(coordinates.shape) if stack.penalties is None else -stack.penalties[members] * coordinates
        for part in self._blocks(len(members)):
            per_row = self.scoring.likelihood.score(coordinates @ scores[part].T, part)
            if stack.counts is not None:
                per_row *= stack.counts[members, part]
            total += per_row @ scores[part]
        return total


def _each(work: Callable[[slice], Array], parts: list[slice]) -> list[Array]:
    """The products are too thin for BLAS's own threads."""
    with borrowed_threads() if len(parts) < PARTS_FOR_THREADS else nullcontext():
        return map_parts(work, parts)


def _corrected(inverses: Array, steps: Array, changes: Array) -> Array:
    """BFGS: each then turns its change in the gradient into its step. One that is not curved upwards becomes NaN."""
    curvatures = (steps * changes).sum(axis=1, keepdims=True)
    curvatures = np.where(curvatures > 0, curvatures, np.nan)
    turned = (inverses @ changes[..., None])[..., 0] / curvatures
    half = steps * (1 + (changes * turned).sum(axis=1, keepdims=True)) / (2 * curvatures) - turned
    inverses += np.stack([half, steps], axis=2) @ np.stack([steps, half], axis=1)
    return inverses
