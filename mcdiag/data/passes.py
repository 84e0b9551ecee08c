"""Passes over chunks. A checksum of each chunk holds every pass to the rows of the first."""

import functools
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from mcdiag.core.blocks import map_blocks
from mcdiag.data.batch import Batch, Learnt, Request
from mcdiag.data.chunks import Chunks
from mcdiag.data.tables import Table
from mcdiag.errors import DataError

T = TypeVar("T")
Checked = tuple[T, list[int]]
"""An answer, with the checksums of the chunks that it came from."""

_WIDTH_FOR_BLOCKS = 8  # columns are read one at a time, so their number does not bear on the size of a block


@dataclass(eq=False)
class Passes:
    chunks: Chunks
    request: Request
    checksums: list[int] | None = None

    def run(
        self,
        learnt: Learnt,
        job: Callable[[Batch, Any], T],
        merge: Callable[[Sequence[T]], T],
        finish: Callable[[T], T] | None = None,
        extras: Iterable[Any] = (),
    ) -> T:
        """As ``Chunks.reduce``, on the rows that the request can use."""
        answer: T
        answer, checksums = self.chunks.using(self.request.all_columns).reduce(
            functools.partial(_on_batch, job, self.request, learnt, not self.chunks.once),
            functools.partial(_merged, merge),
            None if finish is None else functools.partial(_finished, finish),
            extras,
        )
        if self.checksums not in (None, checksums):
            raise changed()
        self.checksums = checksums
        return answer


def changed() -> DataError:
    return DataError(
        "The chunks are not the same as on an earlier pass. They must give the same rows in the same order each time; "
        "if you have changed the data, make the model again."
    )


def _on_batch(
    job: Callable[[Batch, Any], T], request: Request, learnt: Learnt, is_checked: bool, table: Table, extra: Any
) -> Checked[T]:
    batch = Batch(table, request, learnt=learnt)
    return job(batch, extra), [_checksum(batch)] if is_checked else []


def _merged(merge: Callable[[Sequence[T]], T], parts: Sequence[Checked[T]]) -> Checked[T]:
    return merge([answer for answer, _ in parts]), [checksum for _, checksums in parts for checksum in checksums]


def _finished(finish: Callable[[T], T], whole: Checked[T]) -> Checked[T]:
    return finish(whole[0]), whole[1]


def _checksum(batch: Batch) -> int:
    """Of the rows used, their weights, and the values in the columns read."""
    blocks, coded = batch.blocks, batch.blocks.coded
    columns = [coded[name].codes if name in coded else blocks[name] for name in batch.request.columns]
    columns += [column for column in (batch.keep, batch.weights) if column is not None]
    positions = np.arange(1, 2 * batch.counts.read, 2, dtype=np.uint64)

    def weighted_sums(part: slice) -> list[int]:
        pieces = [_bits(column[part]) for column in columns]
        return [int(np.dot(bits, positions[part][: len(bits)])) for bits in pieces]

    sums = map_blocks(weighted_sums, batch.counts.read, _WIDTH_FOR_BLOCKS)
    levels = [coded[name].levels[:1000].tolist() for name in batch.request.columns if name in coded]
    return zlib.crc32(repr((batch.counts.read, sums, levels)).encode(errors="replace"))


def _bits(values: np.ndarray) -> np.ndarray:
    """Sums of these wrap round exactly, so neither NaN nor the order of adding can disturb them."""
    return values.view(np.uint64) if values.itemsize == 8 else values.view(f"u{values.itemsize}").astype(np.uint64)
