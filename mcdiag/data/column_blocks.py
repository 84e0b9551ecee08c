"""A table's numeric columns, left where they are until they are copied into a design.

Adjacent columns that share an array form one block, so that a wide table costs a few NumPy calls
and not a few for each column.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from mcdiag.core.blocks import map_blocks, row_blocks
from mcdiag.core.linalg import Array, Indices, Mask
from mcdiag.data.tables import Table
from mcdiag.data.values import Coded, read_values

SHORTEST_RUN = 6  # columns; fewer are quicker to take one by one
LONG_COLUMN = 2000  # rows; enough to be worth a call for each column


class ColumnBlocks:
    """Reads columns by name. Those that are not numbers are set aside in ``coded``."""

    def __init__(self, table: Table, names: list[str]) -> None:
        self._rows = len(table.index)
        self.blocks: list[tuple[list[str], np.ndarray]] = []  # each with its columns' names
        self._suspect_rows: dict[int, Indices] = {}  # by the id of a block
        self.coded: dict[str, Coded] = {}
        for members, start, kind in _adjacent(table, names):
            block = table.block(start, start + len(members)) if kind and len(members) >= SHORTEST_RUN else None
            if block is not None:
                self.blocks.append((members, block))
                continue
            for position, name in enumerate(members, start):
                values = read_values(table.column(position), name)
                if isinstance(values, Coded):
                    self.coded[name] = values
                else:
                    self.blocks.append(([name], values[:, None]))

    def __getitem__(self, name: str) -> np.ndarray:
        block, j = self._places[name]
        return block[:, j]

    @property
    def floats(self) -> list[tuple[list[str], np.ndarray]]:
        return [(names, block) for names, block in self.blocks if block.dtype.kind == "f"]

    @cached_property
    def checksums(self) -> Array:
        """Of the ``floats``."""
        return checksums([block for _, block in self.floats])

    def suspects(self) -> list[str]:
        """The columns that may hold NaN or inf. A finite checksum clears a column in one read."""
        names = [name for members, _ in self.floats for name in members]
        return [names[j] for j in np.flatnonzero(~np.isfinite(self.checksums).all(axis=0))]

    def where(self, is_odd: np.ufunc, name: str) -> Mask:
        """``np.isnan`` or ``np.isinf`` of a column. Rows stored together are searched once for all their columns."""
        block, j = self._places[name]
        if block.strides[0] <= block.itemsize:
            return np.asarray(is_odd(block[:, j]))
        if id(block) not in self._suspect_rows:
            self._suspect_rows[id(block)] = np.flatnonzero(~np.isfinite(np.einsum("ij->i", block)))
        rows = self._suspect_rows[id(block)]
        found = np.zeros(len(block), dtype=bool)
        found[rows] = is_odd(block[rows, j])
        return found

    def copy_to(self, matrix: Array, places: dict[str, int], keep: Mask | None) -> None:
        """Copy the kept rows of each column named in ``places`` to that column of ``matrix``."""
        found = [run for names, block in self.blocks for run in runs(block, [places.get(name, -1) for name in names])]
        positions = None if keep is None else np.flatnonzero(keep)

        def copy(part: slice) -> None:
            if positions is None:
                for source, place in found:
                    matrix[part, place] = source[part]
            elif len(rows := positions[part]):
                for source, place in found:
                    _gather(source, rows, matrix[part, place])

        map_blocks(copy, len(matrix), _block_width([source for source, _ in found]))

    @cached_property
    def _places(self) -> dict[str, tuple[np.ndarray, int]]:
        return {name: (block, j) for names, block in self.blocks for j, name in enumerate(names)}


def checksums(blocks: list[np.ndarray]) -> Array:
    """For each stretch of rows, each column's sum. No two rows have the same weight, so it tells their order too."""
    if not blocks:
        return np.zeros((1, 0))
    shape = len(blocks[0]), _block_width(blocks)
    weights = np.linspace(0.5, 1, row_blocks(*shape)[0].stop)

    def of_stretch(part: slice) -> Array:
        some = weights[: part.stop - part.start]
        return np.concatenate([np.einsum("i,ij->j", some.astype(b.dtype, copy=False), b[part]) for b in blocks])

    return np.array(map_blocks(of_stretch, *shape))


def _gather(source: np.ndarray, rows: Indices, out: Array) -> None:
    """Some rows of ``source``, in order. ``take`` makes copies of its own unless both sides are contiguous."""
    if source.strides[0] != source.itemsize:
        out[:] = source[rows]
    elif source.dtype == out.dtype and len(rows) >= LONG_COLUMN:
        for column, target in zip(source.T, out.T, strict=True):
            column.take(rows, out=target, mode="clip")
    else:
        out[:] = np.take(source[rows[0] : rows[-1] + 1].T, rows - rows[0], axis=1).T


def _adjacent(table: Table, names: list[str]) -> list[tuple[list[str], int, str]]:
    """Runs of the named columns that stand side by side with one plain dtype: their names, start and kind."""
    positions = table.header.locate(names)
    if len(names) < 2 * SHORTEST_RUN:
        return [([name], position, "") for name, position in zip(names, positions, strict=True)]
    order = np.argsort(positions)
    ordered = np.array(positions)[order]
    kinds = np.array(table.plain_dtypes())
    breaks = np.flatnonzero((np.diff(ordered) != 1) | (kinds[ordered[1:]] != kinds[ordered[:-1]])) + 1
    groups = [run.tolist() for run in np.split(order, breaks)]
    return [([names[i] for i in run], positions[run[0]], str(kinds[positions[run[0]]])) for run in groups]


def _block_width(blocks: list[np.ndarray]) -> int:
    """The width to size blocks by. Rows stored together must fit in cache; columns can be taken in long runs."""
    together = [block.shape[1] for block in blocks if block.strides[0] > block.itemsize]
    return max(together, default=sum(block.shape[1] for block in blocks) // 7 + 1)


def runs(block: np.ndarray, places: list[int]) -> Iterator[tuple[np.ndarray, slice]]:
    """Pieces of a block whose columns go to adjacent places."""
    start = 0
    for j, place in enumerate([*places[1:], -1] if places else [], 1):
        if place != places[j - 1] + 1 or places[j - 1] < 0:
            if places[start] >= 0:
                yield block[:, start:j], slice(places[start], places[j - 1] + 1)
            start = j
