"""Columns of a large table that a fit reads where they are.

pandas copies a column that is shared before it writes to it, and so do polars and Arrow. So a table that is edited
leaves them as they were. Only an edit to an array underneath it can reach them, and their checksums show that.
"""

import numpy as np

from mcdiag.core.linalg import Array, Mask
from mcdiag.core.pieces import Piece, Pieces
from mcdiag.data.batch import Batch
from mcdiag.data.column_blocks import checksums, runs
from mcdiag.errors import DataError

FEWEST_ROWS, FEWEST_CELLS = 10_000, 500_000  # a smaller table is as quick to copy


class Loan:
    """Of the columns at ``places`` in a matrix, those that are contiguous doubles with no gap. They are ``names``."""

    def __init__(self, batch: Batch, places: dict[str, int]) -> None:
        self.names: set[str] = set()
        is_large = len(batch) >= FEWEST_ROWS and len(batch) * len(places) >= FEWEST_CELLS
        self._share = batch.table.share() if is_large else None
        if self._share is None:
            return
        floats = batch.blocks.floats
        doubles = [(names, block) for names, block in floats if block.dtype == float and block.strides[0] == 8]
        self.names = {name for names, _ in doubles for name in names if name in places} - set(batch.stored.suspects)
        kept = None if batch.keep is None else np.flatnonzero(batch.keep)
        self._pieces = [
            Piece(columns, place, kept)
            for names, block in doubles
            for columns, place in runs(block, [places[name] if name in self.names else -1 for name in names])
        ]
        self._blocks = [block for _, block in floats]
        self._is_lent: Mask = np.array([name in self.names for names, _ in floats for name in names], dtype=bool)
        self._checksums = batch.blocks.checksums[:, self._is_lent]

    def beside(self, others: Array) -> Pieces:
        """The whole matrix, whose other columns are these, in their order."""
        width = len(self.names) + others.shape[1]
        is_other = np.ones(width, dtype=bool)
        for piece in self._pieces:
            is_other[piece.place] = False
        own = [Piece(*run) for run in runs(others, np.flatnonzero(is_other).tolist())]
        return Pieces([*self._pieces, *own], (len(others), width), self._require_unchanged)

    def _require_unchanged(self) -> None:
        if not np.array_equal(checksums(self._blocks)[:, self._is_lent], self._checksums):
            raise DataError(
                "An array that the fitted table shares its memory with has been edited since the fit, so the rows are "
                "no longer those that were fitted. Fit a copy of the table, such as data.copy()."
            )
