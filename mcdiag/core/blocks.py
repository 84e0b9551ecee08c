"""Work on tall arrays in cache-sized blocks of rows, on all cores."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from mcdiag.core.linalg import Array
from mcdiag.core.threads import borrowed_threads, single_blas_thread

Part = TypeVar("Part")
T = TypeVar("T")

BLOCK_CELLS = 200_000
PARTS_FOR_THREADS = 4
UFUNC_BUFFER = 1024  # cells; NumPy copies columns that are short beside its buffer, which halves its speed


def row_blocks(rows: int, width: int) -> list[slice]:
    """Slices of about BLOCK_CELLS cells, but long enough that one result per block stays small."""
    step = max(BLOCK_CELLS // max(width, 1), 16 * width)
    return [slice(start, min(start + step, rows)) for start in range(0, max(rows, 1), step)]


def map_blocks(work: Callable[[slice], T], rows: int, width: int) -> list[T]:
    """``work`` on each block of rows, in order. The blocks do not depend on the number of threads."""
    blocks = row_blocks(rows, width)
    with single_blas_thread(rows * width if len(blocks) < PARTS_FOR_THREADS else 0):
        return map_parts(work, blocks)


def map_parts(work: Callable[[Part], T], parts: list[Part]) -> list[T]:
    """BLAS gains little from its own threads on a narrow block, so each of them is lent to a block instead."""
    if len(parts) < PARTS_FOR_THREADS:
        return [work(part) for part in parts]
    with (
        borrowed_threads() as threads,
        ThreadPoolExecutor(threads, initializer=np.setbufsize, initargs=(UFUNC_BUFFER,)) as pool,
    ):
        return list(pool.map(work, parts))


def stack_blocks(work: Callable[[slice], Array], rows: int, width: int) -> Array:
    """One value, or one row of values, for each row."""
    if len(row_blocks(rows, width)) == 1:
        return map_blocks(work, rows, width)[0]
    result = np.empty((rows, *work(slice(0, 1)).shape[1:]), order="F")

    def fill(part: slice) -> None:
        result[part] = work(part)

    map_blocks(fill, rows, width)
    return result
