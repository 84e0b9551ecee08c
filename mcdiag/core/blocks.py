"""Work on tall arrays in cache-sized blocks of rows, on all cores."""

import functools
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np

from mcdiag.core.linalg import Array

T = TypeVar("T")

BLOCK_CELLS = 200_000
_cores = threading.Lock()


def row_blocks(rows: int, width: int) -> list[slice]:
    """Slices of about BLOCK_CELLS cells, but long enough that one result per block stays small."""
    step = max(BLOCK_CELLS // max(width, 1), 16 * width)
    return [slice(start, min(start + step, rows)) for start in range(0, max(rows, 1), step)]


def map_blocks(work: Callable[[slice], T], rows: int, width: int) -> list[T]:
    """``work`` on each block of rows, in order. The blocks do not depend on the number of threads.

    BLAS gains little from its own threads on a narrow block, so it is held to one and each
    of its threads is lent to a block instead.
    """
    blocks = row_blocks(rows, width)
    if len(blocks) < 4 or not _cores.acquire(blocking=False):
        return [work(block) for block in blocks]
    try:
        threads = max((library["num_threads"] for library in _blas().info()), default=1)
        with _blas().limit(limits=1), ThreadPoolExecutor(min(threads, 16)) as pool:
            return list(pool.map(work, blocks))
    finally:
        _cores.release()


def stack_blocks(work: Callable[[slice], Array], rows: int, width: int) -> Array:
    """One value, or one row of values, for each row."""
    return np.concatenate(map_blocks(work, rows, width))


@functools.cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
