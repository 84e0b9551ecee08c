"""A tall matrix that is left in pieces, so that a fit need not copy the columns of the user's table."""

import threading
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np

from mcdiag.core.blocks import BLOCK_CELLS, map_blocks, map_parts
from mcdiag.core.linalg import Array, Indices

_FEW_PIECES = 12


class Piece(NamedTuple):
    """The ``columns`` stand at ``place`` in the matrix. If it has only some of their rows, those are ``kept``."""

    columns: Array
    place: slice
    kept: Indices | None = None


class Pieces:
    """Indexing by rows reads them as they now are. ``whole`` and ``take`` first call ``require_unchanged``."""

    def __init__(self, pieces: list[Piece], shape: tuple[int, int], require_unchanged: Callable[[], None]) -> None:
        self.shape = shape
        self.size = shape[0] * shape[1]
        self._pieces = pieces
        self._require_unchanged = require_unchanged
        self._whole: Array | None = None
        self._turn = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return np.asarray, (self.whole(),)

    def __getitem__(self, rows: slice | Indices) -> Array:
        return gathered(self._pieces, np.arange(*rows.indices(self.shape[0])) if isinstance(rows, slice) else rows)

    def write(self, part: slice, out: Array, shift: Array) -> None:
        """Some neighbouring rows, less the ``shift``. Threads that make many short calls at once stall each other."""
        with self._turn if len(self._pieces) > _FEW_PIECES else nullcontext():
            self._write(part, out, shift)

    def weighted_sums(self, weights: Array) -> Array:
        sums = np.empty(self.shape[1])
        for columns, place, kept in self._pieces:
            sums[place] = (weights if kept is None else np.bincount(kept, weights, len(columns))) @ columns
        return sums

    def take(self, rows: Indices) -> Array:
        self._require_unchanged()
        return gathered(self._pieces, rows)

    def whole(self) -> Array:
        """One array, which then takes the place of the pieces."""
        if self._whole is None:
            self._require_unchanged()
            whole, zeros = np.empty(self.shape, order="F"), np.zeros(self.shape[1])
            map_blocks(lambda part: self._write(part, whole[part], zeros), self.shape[0], self.shape[1] // 7 + 1)
            self._pieces = [Piece(whole, slice(0, self.shape[1]))]
            self._require_unchanged = lambda: None
            self._whole = whole
        return self._whole

    def _write(self, part: slice, out: Array, shift: Array) -> None:
        for columns, place, kept in self._pieces:
            values = columns[part] if kept is None else _rows_of(columns, kept[part], out[:, place])
            np.subtract(values, shift[place], out=out[:, place])


def gathered(pieces: list[Piece], rows: Indices) -> Array:
    """Any rows, in any order. A few columns are done at a time, so that they stay in the cache."""
    width = max(piece.place.stop for piece in pieces)
    step = max(BLOCK_CELLS // max(len(rows), 1), 1)
    result = np.empty((len(rows), width), order="F")
    kept = next((piece.kept[rows] for piece in pieces if piece.kept is not None), rows)

    def gather(part: slice) -> None:
        for columns, place, is_kept in pieces:
            start, stop = max(part.start, place.start), min(part.stop, place.stop)
            if start < stop:
                some = columns[:, start - place.start : stop - place.start]
                _rows_of(some, rows if is_kept is None else kept, result[:, start:stop])

    map_parts(gather, [slice(start, start + step) for start in range(0, width, step)])
    return result


def _rows_of(columns: Array, rows: Indices, out: Array) -> Array:
    """``take`` makes copies of its own unless both sides are contiguous."""
    if columns.flags.f_contiguous and out.flags.f_contiguous:
        np.take(columns.T, rows, axis=1, out=out.T, mode="clip")
    else:
        for column, target in zip(columns.T, out.T, strict=True):
            column.take(rows, out=target, mode="clip")
    return out
