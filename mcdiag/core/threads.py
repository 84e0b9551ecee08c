"""Holding BLAS to one thread where its own threads would only get in the way.

NumPy and SciPy each bring a pool of threads that spin between calls. On a matrix that fits in
cache they gain nothing, and when the two pools take turns each stalls the other.
"""

import functools
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from types import FrameType
from typing import Any

from mcdiag.locking import Claim

_WAKES_THREADS, _NEEDS_THREADS = 40 * 40, 600_000  # cells; the first is where an SVD starts to
_held = Claim()
_owed: list[int] = []  # each library's own number of threads, until it has them back


@contextmanager
def borrowed_threads() -> Iterator[int]:
    """Hold BLAS to one thread, and yield how many it had: 1, if another call holds them already."""
    borrower = sys._getframe(2)
    if not _held.take(borrower):
        yield 1
        return
    try:
        _owed[:] = _owed or [library.num_threads for library in _blas().lib_controllers]
        for library in _blas().lib_controllers:
            library.set_num_threads(1)
        yield min(max(_owed, default=1), 16)
    finally:
        try:
            _give_back(borrower)
        except KeyboardInterrupt:
            _give_back(borrower)
            raise


def _give_back(borrower: FrameType) -> None:
    if _held.is_held_by(borrower):
        for library, count in zip(_blas().lib_controllers, _owed, strict=False):
            library.set_num_threads(count)
        _owed.clear()
        _held.give_up(borrower)


def single_blas_thread(cells: int) -> AbstractContextManager[Any]:
    """One thread for a matrix that is large enough to wake the others, and too small to need them."""
    return borrowed_threads() if _WAKES_THREADS < cells < _NEEDS_THREADS else nullcontext()


@functools.cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
