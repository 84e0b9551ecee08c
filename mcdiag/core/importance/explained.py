"""R^2 for every set of players, from the root alone.

The players are decided one at a time, for a whole stack of sets at once. Each set carries a triangular root of what
it leaves of [y, the undecided columns], with the next player's columns last. To leave that player out, drop its rows
and columns. To let it in, rotate its columns out of the others. The stack doubles as the triangles shrink, so a set
costs a few dozen operations; and nothing is squared, so ill-conditioned columns lose no more digits than in the fit.
"""

import contextlib
import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from mcdiag.core.blocks import BLOCK_CELLS
from mcdiag.core.collinearity.relations import relation_vector
from mcdiag.core.importance.orders import Orders, Sets
from mcdiag.core.linalg import TINY, Array, Indices, Mask, lengths, triangle
from mcdiag.core.moments.moments import Moments
from mcdiag.core.search.aliasing import CloseCallError, aliased_in_order
from mcdiag.core.solve.rank import Solution, solve
from mcdiag.core.threads import single_blas_thread
from mcdiag.progress import track

COSTLY_ROTATIONS = 40_000  # a player's columns times a root's cells, from which LAPACK is faster, one root at a time
SMALL_STACK = 16_000  # cells: a short search would spend half its time on getting fresh memory for larger ones
MANY_COLUMNS = 40
SAFE_TO_SQUARE = 1e5  # a sum of VIFs; the error in an R^2 is at most about this times the machine's precision
WORTH_DROPPING = 8  # columns that can no longer enter, if they are also most of a root


class _Stack(NamedTuple):
    """The last axis runs over the sets. ``noise`` is how much of each column may be rounding, if any is aliased."""

    sets: Sets
    explained: Array
    roots: Array
    noise: Array

    def take(self, some: slice | Mask) -> "_Stack":
        return _Stack(self.sets[some], self.explained[some], self.roots[..., some], self.noise[..., some])

    def without_last(self, width: int) -> "_Stack":
        return self._replace(roots=self.roots[:-width, :-width], noise=self.noise[:-width])

    def only(self, columns: Mask) -> "_Stack":
        roots = np.asarray(np.linalg.qr(self.roots[:, columns].transpose(2, 0, 1), mode="r")).transpose(1, 2, 0)
        return self._replace(roots=roots, noise=self.noise[columns] if len(self.noise) else self.noise)

    def joined(self, other: "_Stack") -> "_Stack":
        parts: list[Any] = [np.concatenate([self[i], other[i]], axis=-1) for i in range(len(self))]
        return _Stack(*parts)


class Explained:
    """The game whose value is R^2. ``columns`` has each player's."""

    def __init__(self, solution: Solution, columns: Sequence[Indices]) -> None:
        self._solution = solution
        self._moments = _with_exact_relations(solution)
        self._columns = columns
        self._widths = np.array([len(own) for own in columns])

    def gains(self, order: Indices) -> Array:
        columns = np.concatenate([self._columns[player] for player in order])
        owners = np.repeat(np.arange(len(order)), self._widths[order])
        if len(self._solution.aliased):
            if len(order) == len(self._columns) and self._null_basis is not None:
                with contextlib.suppress(CloseCallError):
                    kept = np.delete(np.arange(len(columns)), aliased_in_order(self._null_basis[columns]))
                    return np.bincount(owners[kept], self._effects(columns[kept]) ** 2, len(order)).astype(float)
            solution = solve(self._moments.take(columns))
            gains = np.bincount(owners[solution.kept], solution.effects**2, len(order)).astype(float)
            if len(order) == len(self._columns) and solution.rank < self._solution.rank:
                # At the edge of rounding, this order passed over a direction that the fit has.
                gains[owners[solution.aliased[-1]]] += self._solution.effects @ self._solution.effects - gains.sum()
            return gains
        return np.asarray(np.bincount(owners, self._effects(columns) ** 2, len(order)), dtype=float)

    def _effects(self, columns: Indices) -> Array:
        """Of independent columns, entering in this order."""
        order = np.append(columns, -1)
        if self._products is None:
            return triangle(self._moments.unit[:, order])[: len(columns), -1]
        with single_blas_thread(len(order) ** 2):
            lower = lapack.dpotrf(self._products[order].take(order, 1).T, lower=True, clean=False, overwrite_a=True)[0]
        return np.asarray(lower[-1, :-1])

    @cached_property
    def _is_large_and_well_conditioned(self) -> bool:
        return self._moments.width >= MANY_COLUMNS and bool((self._solution.directions**2).sum() <= SAFE_TO_SQUARE)

    @cached_property
    def _null_basis(self) -> Array | None:
        """The exact relations, if they are few and precise enough to tell which columns an order aliases."""
        solution = self._solution
        if not self._is_large_and_well_conditioned or len(solution.aliased) > solution.rank:
            return None
        vectors = [relation_vector(self._moments, relation) for relation in solution.relations]
        return np.asarray(np.linalg.qr(np.transpose(vectors))[0])

    @cached_property
    def _products(self) -> Array | None:
        """Those of the unit columns, if Cholesky's method on them is both much quicker and precise enough."""
        if len(self._solution.aliased) or not self._is_large_and_well_conditioned:
            return None
        products: Array = self._moments.unit.T @ self._moments.unit
        products[-1, -1] = 2.0  # no effect depends on it, and a perfect fit then leaves a pivot
        return products

    def last_gain(self, others: Indices, player: int) -> float:
        solution, own = self._solution, self._columns[player]
        if len(own) == 1 and not len(solution.aliased):
            if not len(others):  # r^2
                return float(self._moments.unit[:, own[0]] @ self._moments.unit[:, -1]) ** 2
            if len(others) == len(self._columns) - 1:  # b^2 / VIF
                direction = solution.directions[own[0]]
                return float((direction @ solution.effects) ** 2 / (direction @ direction))
        return float(self.gains(np.append(others, player))[-1])

    def values(self, orders: Orders) -> Iterator[tuple[Sets, Array]]:
        # Wide players go first, with all that they follow, while the stack is small.
        widest_waiting = np.maximum(self._widths, (orders.follows.T * self._widths).max(axis=1))
        players = np.lexsort((orders.follows.sum(axis=1), -widest_waiting))
        entering = np.concatenate([self._columns[player] for player in players])
        columns = np.append(entering, -1)[::-1]
        upper, root = triangle(self._moments.unit[:, columns]), np.zeros((len(columns), len(columns), 1))
        root[: len(upper), :, 0] = upper
        noise = self._moments.noise[columns, None] if len(self._solution.aliased) else np.zeros((0, 1))
        empty = _Stack(np.zeros(1, dtype=np.int32), np.zeros(1), root, noise)
        search = _Search(orders, self._columns, self._widths, self._solution.involved, self._doubtful(entering))
        return track(search.completed(empty, players), "batches")

    def _doubtful(self, entering: Indices) -> Mask:
        """Which columns may add nothing. One that the fit kept is safe until a later, aliased one has entered."""
        is_aliased = np.isin(entering, self._solution.aliased)
        latest_aliased = np.maximum.accumulate(np.where(is_aliased, entering, -1))
        return np.asarray((latest_aliased >= entering)[np.argsort(entering)] & self._solution.involved)


@dataclass(frozen=True, eq=False)
class _Search:
    """``involved`` columns are in an exact relation, and pass their rounding on. ``doubtful`` ones are tested."""

    orders: Orders
    columns: Sequence[Indices]
    widths: Indices
    involved: Mask
    doubtful: Mask

    def completed(self, stack: _Stack, undecided: Indices) -> Iterator[tuple[Sets, Array]]:
        """Depth first, so that only a few small stacks are held at once."""
        count, most_cells = len(stack.sets), min(max(2 ** len(self.orders), SMALL_STACK), BLOCK_CELLS)
        if not len(undecided):
            yield stack.sets, stack.explained
        elif stack.roots.size > most_cells and count > 1:
            for half in (slice(count // 2), slice(count // 2, None)):
                yield from self.completed(stack.take(half), undecided)
        elif count:
            player, rest = undecided[0], undecided[1:]
            inside, outside = self._entered(stack, player), stack.without_last(self.widths[player])
            is_barred = self.orders.follows[rest, player]
            if self.widths[rest] @ is_barred < max(WORTH_DROPPING, len(outside.roots) / 2):
                yield from self.completed(outside.joined(inside), rest)
            else:
                still_needed = np.append(True, np.repeat(~is_barred, self.widths[rest])[::-1])
                yield from self.completed(outside.only(still_needed), rest[~is_barred])
                yield from self.completed(inside, rest)

    def _entered(self, stack: _Stack, player: int) -> _Stack:
        """The sets that the player may enter, once it has."""
        own = self.columns[player]
        ready = stack.take(self.orders.can_enter(player, stack.sets)) if self.orders.follows[player].any() else stack
        if len(own) * len(stack.roots) ** 2 > COSTLY_ROTATIONS:
            ready = _block_entered(ready, self.involved[own], self.doubtful[own])
        else:
            for column in own:
                ready = _column_entered(ready, self.involved[column], self.doubtful[column])
        return ready._replace(sets=ready.sets | self.orders.bits[player])


def _with_exact_relations(solution: Solution) -> Moments:
    """Aliased columns lose their rounding, so that all the columns span what the fit's do in whatever order."""
    moments, rank = solution.moments, solution.rank
    if not len(solution.aliased):
        return moments
    order = np.concatenate([solution.kept, solution.aliased, [moments.width]])
    upper = triangle(moments.root[:, order])
    upper[rank:, rank:-1] = 0.0
    return replace(moments, root=upper[:, np.argsort(order)])


def _column_entered(stack: _Stack, is_involved: bool, is_doubtful: bool) -> _Stack:
    """Givens rotations gather the last column into one row, ``along``, from the bottom up. The rest stay triangles."""
    column, rest = stack.roots[:, -1], stack.without_last(1)
    if is_doubtful:
        column = column * (lengths(column) > stack.noise[-1])
    gathered = column**2
    gathered[-1] += TINY  # so that a column of zeros turns nothing
    for row in reversed(range(len(rest.roots))):
        gathered[row] += gathered[row + 1]
    gathered = np.sqrt(gathered)
    cosines, sines = gathered[1:] / gathered[:-1], column[:-1] / gathered[:-1]
    roots, along = np.zeros(rest.roots.shape), np.zeros(rest.roots.shape[1:])
    for row in reversed(range(len(roots))):
        old, carried, cosine, sine = rest.roots[row, row:], along[row:], cosines[row], sines[row]
        roots[row, row:] = cosine * old - sine * carried
        carried *= cosine
        carried += sine * old
    noise = np.hypot(rest.noise, along / gathered[0] * stack.noise[-1]) if is_involved else rest.noise
    return _Stack(stack.sets, stack.explained + along[0] ** 2, roots, noise)


def _block_entered(stack: _Stack, involved: Mask, doubtful: Mask) -> _Stack:
    """The same for a player's columns together. In units of their noise, a pivot below 1 is rounding."""
    width, safe = len(doubtful), np.count_nonzero(~doubtful)
    rest = copy.deepcopy(stack.without_last(width))
    with single_blas_thread(len(stack.roots) ** 2):
        for i in range(len(stack.sets)):
            others, block = stack.roots[:, :-width, i], stack.roots[:, -width:, i]
            if involved.any():
                block = block / stack.noise[-width:, i]
            axes, upper, _ = linalg.qr(block, mode="economic", pivoting=True)
            rank = max(safe, np.count_nonzero(np.abs(np.diag(upper)) > 1))
            along = axes[:, :rank].T @ others
            rest.explained[i] += along[:, 0] @ along[:, 0]
            rest.roots[..., i] = triangle(others - axes[:, :rank] @ along)
            if involved.any() and rank:
                passed_on = linalg.solve_triangular(upper[:rank, :rank], along)
                rest.noise[:, i] = np.hypot(rest.noise[:, i], lengths(passed_on))
    return rest
