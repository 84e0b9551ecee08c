"""The degrees of freedom of a CR2 covariance, for each contrast or set of contrasts.

For q orthonormal contrasts C, the sandwich estimates a q x q matrix whose mean is I if the errors are independent and
normal. A Wishart matrix with eta degrees of freedom varies as much in all if

    q (q + 1) / eta = sum over clusters g and h of tr(M^2) + tr(M)^2.

Here M is C'Q_g'Q_g C if h is g, and otherwise B_g'B_h, with B_g = Q_g'(I - H_g)^-1/2 Q_g C. For one contrast, eta is
Satterthwaite's. For several, it is that of Tipton and Pustejovsky's approximate Hotelling test.
"""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from mcdiag.core.blocks import map_parts
from mcdiag.core.inference.cr2 import inflated, leverages
from mcdiag.core.linalg import TINY, Array
from mcdiag.errors import DataError

MOST_WORK_ON_PAIRS = 2e9  # multiplications. Past it, only pairs of the clusters of most leverage count
MOST_CELLS_FOR_ALL = 200_000_000  # contrasts times rows. Past it, the least found among the first serves the rest
_CELLS_AT_ONCE = 4_000_000


@dataclass(frozen=True, eq=False)
class Satterthwaite:
    """``stacks`` are the clusters' rows of Q, whose first columns ``to_columns`` turns a contrast into.

    With the clusters of a second kind as ``other``, the fewer degrees of freedom count.
    """

    stacks: list[Array]
    to_columns: Array
    has_all_leverage: bool
    other: "Satterthwaite | None" = None
    known: dict[bytes, Array] = field(default_factory=dict)

    def without_rows(self) -> "Satterthwaite":
        """It keeps the answers that it has given."""
        return replace(self, stacks=[], other=None if self.other is None else self.other.without_rows())

    def turned(self, turn: Array) -> "Satterthwaite":
        """For the coordinates ``turn`` times these."""
        other = None if self.other is None else self.other.turned(turn)
        return replace(self, to_columns=turn @ self.to_columns, other=other)

    def of(self, sets: Array) -> Array:
        """eta for each set in an array of sets by contrasts by coordinates."""
        own = self._own(sets)
        return own if self.other is None else np.minimum(own, self.other.of(sets))

    def _own(self, sets: Array) -> Array:
        if not sets.size:
            return np.full(len(sets), math.nan)
        sets = np.nan_to_num(sets) @ self.to_columns
        largest = np.take_along_axis(sets, np.abs(sets).argmax(axis=2, keepdims=True), axis=2)
        sets /= np.where(largest == 0, 1.0, largest)
        key = hashlib.blake2b(str(sets.shape).encode() + (sets.round(7) + 0.0).tobytes()).digest()
        if key not in self.known:
            if not self.stacks:
                raise DataError(
                    "With CR2 errors, the degrees of freedom of a new test need individual rows, which this fit does "
                    'not hold. Make the test before remove_data(), or fit with cov_type="CR1".'
                )
            self.known[key] = self._of_any_number(sets)
        return self.known[key]

    def _of_any_number(self, sets: Array) -> Array:
        (count, size, width), rows = sets.shape, sum(q.shape[0] * q.shape[1] for q in self.stacks)
        taken = min(count, max(MOST_CELLS_FOR_ALL // rows, width))
        contrasts = np.linalg.qr(sets[:taken].swapaxes(1, 2))[0]
        stacks = [q[..., :width] for q in self.stacks]
        own = sum(map_parts(lambda q: _for_each_set(_within_clusters, q, contrasts), stacks))
        between = _for_each_set(_between_clusters, self._links(taken, size), contrasts)
        found = np.maximum(size * (size + 1) / np.maximum(own + between, TINY), 1.0)
        return np.append(found, np.full(count - taken, found.min(initial=math.inf)))

    def _links(self, count: int, size: int) -> Array:
        """Q_g'(I - H_g)^-1/2 Q_g, for as many clusters as the work allows. Among more, the pairs add little."""
        width, columns = self.to_columns.shape[1], self.stacks[0].shape[2]
        work = MOST_WORK_ON_PAIRS / (max(count, 1) * size**2 * columns)
        most = int(min(max(work / columns, math.sqrt(work)), 2 * _CELLS_AT_ONCE / (columns * width))) + 1
        each = map_parts(leverages, self.stacks)
        is_taken = np.zeros(sum(map(len, each)), dtype=bool)
        is_taken[np.concatenate(each).argsort()[-most:]] = True
        parts = np.split(is_taken, np.cumsum([len(q) for q in self.stacks])[:-1])
        chosen = [q[taken] for q, taken in zip(self.stacks, parts, strict=True) if taken.any()]
        return np.concatenate(map_parts(lambda q: q.swapaxes(1, 2) @ inflated(q, q[..., :width]), chosen))


def _for_each_set(total: Callable[[Array], Array], stack: Array, contrasts: Array) -> Array:
    """A part of the sum above, for an array of sets by columns by contrasts."""
    step = max(_CELLS_AT_ONCE // (contrasts.shape[2] * stack.shape[0] * stack.shape[1]), 1)
    batches = [contrasts[start : start + step] for start in range(0, len(contrasts), step)]
    return np.concatenate([np.zeros(0), *map_parts(lambda batch: total(_times(stack, batch)), batches)])


def _times(stack: Array, contrasts: Array) -> Array:
    """Each cluster's matrix times each set: an array of sets by clusters by rows by contrasts."""
    return np.asarray(np.tensordot(contrasts, stack, (1, 2)).transpose(0, 2, 3, 1))


def _within_clusters(b: Array) -> Array:
    """The sum of tr(M^2) + tr(M)^2 over M = B_g'B_g."""
    traces = np.einsum("sgrq,sgrq->sg", b, b)
    squares = np.einsum("sg,sg->s", traces, traces)
    if b.shape[3] == 1:
        return np.asarray(2 * squares)
    products = b @ b.swapaxes(2, 3) if b.shape[2] < b.shape[3] else b.swapaxes(2, 3) @ b
    return np.asarray(squares + np.einsum("sgij,sgij->s", products, products))


def _between_clusters(b: Array) -> Array:
    """The same over M = B_g'B_h, where h is not g."""
    return np.maximum(_among_clusters(b) - _within_clusters(b), 0)


def _among_clusters(b: Array) -> Array:
    """Over every g and h. It is also a sum over pairs of rows of the B, if those are fewer than the clusters."""
    if b.shape[1] > b.shape[2]:
        return _over_pairs(b.swapaxes(1, 2), by_traces=False)
    return _over_pairs(b, by_traces=True)


def _over_pairs(b: Array, by_traces: bool) -> Array:
    count, items, length, size = b.shape
    flat = b.swapaxes(2, 3).reshape(count, items * size, length)
    total = np.zeros(count)
    step = max(_CELLS_AT_ONCE // (count * items * size * size), 1)
    for start in range(0, items, step):
        m = (flat[:, start * size : (start + step) * size] @ flat.swapaxes(1, 2)).reshape(count, -1, size, items, size)
        total += np.einsum("sgihj,sgjhi->s", m, m)
        total += (np.einsum("sgihi->sgh", m) ** 2).sum(axis=(1, 2)) if by_traces else np.einsum("sgihj,sgihj->s", m, m)
    return total
