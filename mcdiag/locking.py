"""Keeping threads from leaving the process's warning filters changed.

When pandas converts types it swaps those filters, and then swaps them back. Two threads that do so
at once can each put back the other's. So whatever converts types takes its turn.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_turn = threading.RLock()


@contextmanager
def one_thread_at_a_time() -> Iterator[None]:
    with _turn:
        yield
