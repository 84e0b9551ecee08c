"""Any training and held-out sets, as a few passes over the rows.

Rows that play the same part in each of several splits make a cell, and one pass reduces every cell to its
moments. These three splits, of a time series, have the four cells a to d:

    train test  -    -
    train train test -
    train train train test
      a     b    c    d
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import bandwidth, lapack

from mcdiag.core.linalg import Array, Indices, triangle
from mcdiag.core.moments.absorption import is_nested
from mcdiag.core.moments.moments import Moments, merge
from mcdiag.core.rows import Labels
from mcdiag.core.threads import single_blas_thread

MOST_CELLS = 32  # overlapping splits double the cells each; beyond this, another pass costs less than the merging
TRAINING, HELD_OUT, UNUSED = range(3)
LARGE_TRIANGLE = 64  # rows, from which its zeros are worth sparing
_REFLECTIONS_AT_ONCE = 32


@dataclass(frozen=True, eq=False)
class Pass:
    """Each row's cell. For each split, the cells that are ``held_out``, and all that are ``left_out`` of training."""

    cells: Labels
    held_out: list[Indices]
    left_out: list[Indices]

    @classmethod
    def of_labels(cls, labels: Labels) -> "Pass":
        """Each label is held out in turn."""
        folds = list(np.arange(int(labels.max()) + 1)[:, None])
        return cls(labels, folds, folds)

    @property
    def count(self) -> int:
        return int(self.cells.max()) + 1

    def on(self, rows: Indices) -> "Pass":
        return replace(self, cells=self.cells[rows])

    def training(self, moments: Sequence[Moments]) -> Iterator[Moments]:
        """For each split, from the moments of the cells."""
        every, left_out = np.arange(len(moments)), np.concatenate(self.left_out)
        if len(np.unique(left_out)) == len(left_out) == len(self.left_out):  # each leaves out one cell of its own
            always = [moments[cell] for cell in np.setdiff1d(every, left_out)]
            return complements([moments[cell] for cell in left_out], [joined(always)] if always else [])
        return (merged(moments, np.setdiff1d(every, cells)) for cells in self.left_out)


def merged(moments: Sequence[Moments], cells: Indices) -> Moments:
    return moments[cells[0]] if len(cells) == 1 else joined([moments[cell] for cell in cells])


def joined(parts: Sequence[Moments]) -> Moments:
    """The same as ``merge``. Large roots that are triangles are rotated into each other, which spares their zeros."""
    side = len(parts[0].means)
    if side < LARGE_TRIANGLE or sum(len(part.root) for part in parts) <= side:
        return merge(parts)
    triangles, others = list[Array](), list[Array]()
    for part in parts:
        is_triangle = LARGE_TRIANGLE <= len(part.root) <= side and not bandwidth(part.root)[0]
        (triangles if is_triangle else others).append(part.root)
    if not triangles:
        return merge(parts)
    between = merge([replace(part, root=part.root[:0]) for part in parts])
    root, rest = np.zeros((side, side), order="F"), np.vstack([*others, between.root])
    root[: len(triangles[0])] = triangles[0]
    with single_blas_thread(root.size):
        for upper in triangles[1:]:
            root = lapack.dtpqrt(len(upper), _REFLECTIONS_AT_ONCE, root, upper, overwrite_a=True)[0]
        if len(rest):
            root = lapack.dtpqrt(0, _REFLECTIONS_AT_ONCE, root, rest, overwrite_a=True)[0]
    return replace(between, root=root)


def ready_to_join(parts: list[Moments]) -> list[Moments]:
    """A part with fewer rows than columns has a full root. It is joined many times, so it is made a triangle once."""
    if sum(part.nobs for part in parts) <= len(parts[0].means):
        return parts
    return [replace(part, root=triangle(part.root)) if len(part.root) >= LARGE_TRIANGLE else part for part in parts]


def complements(parts: Sequence[Moments], outside: Sequence[Moments] = ()) -> Iterator[Moments]:
    """The merge of all parts but one, for each in turn, by halving: K log K work in all."""
    if len(parts) == 1:
        yield outside[0]
        return
    half = len(parts) // 2
    yield from complements(parts[:half], [joined([*outside, *parts[half:]])])
    yield from complements(parts[half:], [joined([*outside, *parts[:half]])])


def passes_for(splits: Iterable[Labels]) -> Iterator[Pass]:
    """Each split has every row's role: ``TRAINING``, ``HELD_OUT`` or ``UNUSED``. They stay in order."""
    gathered = None
    for roles in splits:
        if gathered is not None and gathered.admit(roles):
            continue
        if gathered is not None:
            yield gathered.finish()
        gathered = _Gathering(len(roles))
        gathered.admit(roles)
    if gathered is not None:
        yield gathered.finish()


class _Gathering:
    """Splits that share a pass: any number of folds that do not overlap, or else those that make few cells."""

    def __init__(self, nobs: int) -> None:
        self._cells = np.zeros(nobs, dtype=np.int32)
        self._held_out: list[Indices] = []
        self._unused: list[Indices] = []
        self._was_left_out = np.zeros(nobs, dtype=bool)
        self._are_disjoint = True

    def admit(self, roles: Labels) -> bool:
        if self._are_disjoint and self._was_left_out.all():  # one whole repeat of K folds
            return False
        is_left_out = roles != TRAINING
        are_disjoint = self._are_disjoint and not (self._was_left_out & is_left_out).any()
        pairs = 3 * self._cells + roles
        occurs = np.bincount(pairs) > 0
        if not are_disjoint and occurs.sum() > MOST_CELLS:
            return False
        self._cells = (np.cumsum(occurs, dtype=np.int32) - 1)[pairs]
        self._held_out.append(np.flatnonzero(roles == HELD_OUT))
        self._unused.append(np.flatnonzero(roles == UNUSED))
        self._was_left_out |= is_left_out
        self._are_disjoint = are_disjoint
        return True

    def finish(self) -> Pass:
        held_out = [self._cells_of(rows) for rows in self._held_out]
        left_out = [np.append(cells, self._cells_of(rows)) for cells, rows in zip(held_out, self._unused, strict=True)]
        return Pass(self._cells.astype(np.min_scalar_type(-int(self._cells.max()) - 2)), held_out, left_out)

    def _cells_of(self, rows: Indices) -> Indices:
        return np.flatnonzero(np.bincount(self._cells[rows]))


@dataclass(frozen=True)
class Coverage:
    """How splits used the rows: the sizes of the training sets, and how many rows were ``judged``."""

    splits: int
    fewest_trained: int
    most_trained: int
    judged: int
    reuse: float  # how often each of those was held out, on average
    divides_units: bool

    @classmethod
    def of(cls, passes: Sequence[Pass], units: Labels | None) -> "Coverage":
        nobs, trained = len(passes[0].cells), []
        times_held_out = np.zeros(nobs, dtype=np.intp)
        for each in passes:
            sizes = np.bincount(each.cells)
            trained += [nobs - int(sizes[cells].sum()) for cells in each.left_out]
            times_held_out += np.bincount(np.concatenate(each.held_out), minlength=len(sizes))[each.cells]
        judged = int(np.count_nonzero(times_held_out))
        divides_units = units is not None and not all(is_nested(units, each.cells) for each in passes)
        return cls(len(trained), min(trained), max(trained), judged, int(times_held_out.sum()) / judged, divides_units)
