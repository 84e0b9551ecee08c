"""A number for each chunk that changes if its values do, or their order."""

import zlib

import numpy as np

from mcdiag.data.batch import Batch


def checksum(batch: Batch) -> int:
    """Of the rows used, their weights, and the values in the columns read."""
    columns = batch.request.columns
    parts = [batch.blocks.coded[name].codes if name in batch.blocks.coded else batch.blocks[name] for name in columns]
    parts += [part for part in (batch.keep, batch.weights) if part is not None]
    positions = np.arange(1, 2 * batch.counts.read, 2, dtype=np.uint64)
    sums = [int(np.dot(_bits(part), positions[: len(part)])) for part in parts]
    levels = [batch.blocks.coded[name].levels[:1000].tolist() for name in columns if name in batch.blocks.coded]
    return zlib.crc32(repr((batch.counts.read, sums, levels)).encode(errors="replace"))


def _bits(values: np.ndarray) -> np.ndarray:
    """Sums of these wrap round exactly, so neither NaN nor the order of adding can disturb them."""
    return values.view(np.uint64) if values.itemsize == 8 else values.view(f"u{values.itemsize}").astype(np.uint64)
