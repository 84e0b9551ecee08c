"""A number for each chunk that changes if its values do, or their order."""

import zlib

import numpy as np

from mcdiag.core.blocks import map_blocks
from mcdiag.data.batch import Batch

_WIDTH_FOR_BLOCKS = 8  # columns are read one at a time, so their number does not bear on the size of a block


def checksum(batch: Batch) -> int:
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
