"""Taking turns at what the whole process shares, in ways that Ctrl-C cannot leave locked."""

import sys
import threading
from contextlib import ContextDecorator
from types import FrameType

_turn = threading.RLock()


class _Turn(ContextDecorator):
    # The lock's own methods, since an interrupt can fall between any two lines of Python.
    __enter__ = _turn.__enter__
    __exit__ = _turn.__exit__


def one_thread_at_a_time() -> _Turn:
    """Keeps threads from leaving the process's warning filters changed.

    When pandas converts types it swaps those filters, and then swaps them back. Two threads that do so
    at once can each put back the other's. So whatever converts types takes its turn.
    """
    return _Turn()


class Claim:
    """A right that one running function has at a time.

    After Ctrl-C, a traceback can keep alive the generator that should give the claim up. So it also lapses once its
    holder has left the stack.
    """

    def __init__(self) -> None:
        self._taking = threading.Lock()
        self._holder: tuple[int, int] | None = None  # a thread, and the id of a frame

    def take(self, frame: FrameType) -> bool:
        """Whether ``frame`` now has it. Keep the frame until ``give_up``, so that no other gets its id."""
        with self._taking:
            if self._holder is not None and _is_running(*self._holder):
                return False
            self._holder = threading.get_ident(), id(frame)
            return True

    def is_held_by(self, frame: FrameType) -> bool:
        holder = self._holder
        return holder is not None and holder[1] == id(frame)

    def give_up(self, frame: FrameType) -> None:
        if self.is_held_by(frame):
            self._holder = None


def _is_running(thread: int, frame_id: int) -> bool:
    frame = sys._current_frames().get(thread)
    while frame is not None and id(frame) != frame_id:
        frame = frame.f_back
    return frame is not None
