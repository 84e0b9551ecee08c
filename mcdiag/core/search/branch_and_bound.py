"""Branch and bound over the subsets of terms, many nodes to an array.

A node has some terms fixed, and a triangle for its free columns and y once the fixed ones are projected out.
With the free terms in the order a, b, c, d, the triangle's last column gives the fits that add a, ab, abc and
abcd. Every other subset lacks a first term, and belongs to the child that drops it and fixes those before it:

    drop a: free b, c, d        fix a, drop b: free c, d        fix a and b, drop c: free d

No subset fits better than its node's whole model, so a child is passed over if that is not good enough. The
strongest term goes first, which gives the child with the most subsets the worst fit.

Only orthogonal steps and substitution are used, so each value is exact for columns that differ by rounding.
An aliased column then acts as one more direction: values may be too low, but they remain bounds.
"""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from mcdiag.core.collinearity.inflation import owners
from mcdiag.core.linalg import Array, Indices, Mask, triangle
from mcdiag.core.moments.moments import Moments
from mcdiag.core.search.hierarchy import Hierarchy
from mcdiag.core.solve.rank import solve

BATCH_CELLS = 200_000  # in the triangles that are worked on together, so that they stay in cache
LEAST_PIVOT = 1e-18  # stands in for 0, and is below the rounding in a unit column


class Goal(Protocol):
    """What a search looks for. It gets harder to please as subsets are offered."""

    def wants(self, unexplained: Array, columns: Indices, fewest: Indices, most: Indices) -> Mask:
        """Whether a subset could matter that has at least this share and these columns, and so many terms."""

    def offer(self, terms: Mask, unexplained: float) -> None:
        """Consider a subset. The share is too low if some of its columns are aliased."""


class _Nodes(NamedTuple):
    """Nodes that have the same number of free columns. A term's columns are next to each other."""

    upper: Array
    terms: Indices  # of each free column
    fixed: Mask
    bounds: Array  # columns: the arguments of Goal.wants

    def take(self, which: Mask | slice) -> "_Nodes":
        return _Nodes(self.upper[which], self.terms[which], self.fixed[which], self.bounds[which])


class Tree:
    """The subsets that hold all the required terms and more, and in which each term has those that it builds on."""

    def __init__(self, moments: Moments, starts: Indices, hierarchy: Hierarchy, goal: Goal) -> None:
        self._goal, self._widths = goal, np.diff(starts)
        alone = np.eye(len(self._widths), dtype=bool)
        self._rests_on = np.array([hierarchy.closure(term) for term in alone], dtype=bool).reshape(alone.shape)
        self._supports = np.flatnonzero((self._rests_on & ~alone).any(axis=0))
        self._precedence = np.argsort(np.argsort(self._rests_on.sum(axis=1), kind="stable"))
        self._waiting: dict[int, list[_Nodes]] = {}
        self._plant(moments, owners(starts), hierarchy.required)

    def explore(self) -> Iterator[None]:
        """Offer the goal every subset that it could want. Yields after each batch of nodes."""
        while self._waiting:
            nodes = self._next_batch()
            nodes = nodes.take(self._goal.wants(nodes.bounds[:, 0], *nodes.bounds[:, 1:].astype(np.intp).T))
            if len(nodes.terms):
                self._expand(nodes)
            yield

    def _plant(self, moments: Moments, terms: Indices, required: Mask) -> None:
        given, free = np.flatnonzero(required[terms]), np.flatnonzero(~required[terms])
        if not len(free):
            return
        given = given[solve(moments.take(given)).kept]
        rest = triangle(moments.unit[:, [*given, *free, -1]])[len(given) :, len(given) :]
        upper = np.zeros((1, len(free) + 1, len(free) + 1))
        upper[0, : len(rest)] = rest
        bounds = np.array([[0.0, 0, required.sum() + 1, len(required)]])
        self._waiting[len(free)] = [_Nodes(upper, terms[free][None], required[None], bounds)]

    def _next_batch(self) -> _Nodes:
        """The widest nodes, so that the others pile up; but a full batch goes first, which limits the memory."""
        room = {width: max(BATCH_CELLS // (width + 1) ** 2, 1) for width in self._waiting}
        full = [w for w, parts in self._waiting.items() if sum(len(part.terms) for part in parts) >= room[w]]
        width = min(full) if full else max(self._waiting)
        nodes = _Nodes(*map(np.concatenate, zip(*self._waiting.pop(width), strict=True)))
        if len(nodes.terms) > room[width]:
            self._waiting[width] = [nodes.take(slice(room[width], None))]
        return nodes.take(slice(room[width]))

    def _expand(self, nodes: _Nodes) -> None:
        losses = self._term_losses(nodes)
        order = np.lexsort((self._precedence[nodes.terms], -losses))
        terms, losses = np.take_along_axis(nodes.terms, order, 1), np.take_along_axis(losses, order, 1)
        upper = _triangles(nodes.upper, order)
        # Entry j of each of these is for the model that ends with free column j.
        unexplained = np.cumsum(upper[:, :0:-1, -1] ** 2, axis=1)[:, ::-1]
        is_first = _opens_a_term(terms)
        sizes = nodes.fixed.sum(axis=1)[:, None] + np.cumsum(is_first, axis=1)
        columns = (self._widths @ nodes.fixed.T)[:, None] + np.arange(1, terms.shape[1] + 1)

        found = np.roll(is_first, -1, axis=1) & self._goal.wants(unexplained, columns, sizes, sizes)
        best_first = np.argsort(unexplained[found], kind="stable")
        for node, j in np.argwhere(found)[best_first].tolist():
            subset = nodes.fixed[node].copy()
            subset[terms[node, : j + 1]] = True
            self._goal.offer(subset, float(unexplained[node, j]))

        least, most = unexplained[:, -1:] + losses, np.broadcast_to(sizes[:, -1:] - 1, sizes.shape)
        node, j = np.nonzero(is_first & (sizes <= most) & self._goal.wants(least, columns, sizes, most))
        bounds = np.column_stack([values[node, j] for values in (least, columns, sizes, most)])
        self._branch(_Nodes(upper, terms, nodes.fixed, nodes.bounds), node, j, bounds)

    def _branch(self, parents: _Nodes, node: Indices, dropped: Indices, bounds: Array) -> None:
        """Queue the child of each ``node`` that lacks the term starting at column ``dropped``, and all built on it."""
        terms, fixed = parents.terms[node], parents.fixed[node]
        is_before = np.arange(terms.shape[1]) < dropped[:, None]
        fixed[np.nonzero(is_before)[0], terms[is_before]] = True
        is_free = ~is_before & ~self._rests_on[terms, parents.terms[node, dropped][:, None]]
        widths = is_free.sum(axis=1)
        for width in np.unique(widths[widths > 0]).tolist():
            alike = np.flatnonzero(widths == width)
            free, top = np.nonzero(is_free[alike])[1].reshape(-1, width), dropped[alike].min()
            rest = parents.upper[node[alike], top:, top:]
            rest[np.arange(rest.shape[1]) < dropped[alike, None] - top] = 0.0
            free_terms = terms[alike[:, None], free]
            child = _Nodes(_triangles(rest, free - top), free_terms, fixed[alike], bounds[alike])
            self._waiting.setdefault(width, []).append(child)

    def _term_losses(self, nodes: _Nodes) -> Array:
        """For each free column, the least that is lost by dropping its term and all that builds on it."""
        losses = _column_losses(nodes.upper)
        firsts = np.flatnonzero(_opens_a_term(nodes.terms))
        by_term = np.zeros(nodes.fixed.shape)
        by_term[firsts // losses.shape[1], nodes.terms.ravel()[firsts]] = np.maximum.reduceat(losses.ravel(), firsts)
        for term in self._supports:
            by_term[:, term] = by_term[:, self._rests_on[:, term]].max(axis=1)
        return np.take_along_axis(by_term, nodes.terms, 1)


def _opens_a_term(terms: Indices) -> Mask:
    return np.asarray(np.diff(terms, axis=1, prepend=-1) != 0)


def _triangles(matrices: Array, columns: Indices) -> Array:
    """For each matrix, the triangle of its own choice of columns and the last."""
    chosen = np.column_stack([columns, np.full(len(columns), -1)])
    return np.asarray(np.linalg.qr(matrices[np.arange(len(chosen))[:, None], :, chosen].transpose(0, 2, 1), mode="r"))


def _column_losses(upper: Array) -> Array:
    """b_j^2 / (R^-1)_jj: the rise in the unexplained share if column j alone were dropped."""
    width = upper.shape[1] - 1
    pivots = np.diagonal(upper, axis1=1, axis2=2)
    pivots = np.where(np.abs(pivots) < LEAST_PIVOT, LEAST_PIVOT, pivots)
    inverse = np.zeros((len(upper), width, width))
    with np.errstate(all="ignore"):
        for j in range(width):
            inverse[:, :j, j] = (inverse[:, :j, :j] @ upper[:, :j, j, None])[:, :, 0] / -pivots[:, j, None]
            inverse[:, j, j] = 1 / pivots[:, j]
        losses = (inverse @ upper[:, :-1, -1:])[:, :, 0] ** 2 / np.einsum("nij,nij->ni", inverse, inverse)
    return np.where(np.isfinite(losses), losses, 0.0)
