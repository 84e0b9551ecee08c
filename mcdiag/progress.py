"""A progress bar for work that turns out to be slow."""

import inspect
import sys
import time
from collections.abc import Iterable, Iterator
from types import FrameType
from typing import TypeVar

from mcdiag.arguments import flag
from mcdiag.locking import Claim
from mcdiag.slips import guided

T = TypeVar("T")

DELAY = 2.0  # seconds
enabled = True
_outermost = Claim()


@guided
def show_progress(on: bool = True) -> None:
    """Turn on or off the bar that appears once a job has run for two seconds.

    Examples
    --------
    >>> mc.show_progress(False)
    >>> mc.show_progress(True)
    """
    global enabled
    enabled = flag("on", on)


def track(items: Iterable[T], unit: str, total: int | None = None) -> Iterator[T]:
    """Yield the items, with a bar on standard error once the outermost loop has run for ``DELAY``."""
    remaining = iter(items)
    driver = _nearest_function(sys._getframe())
    if not enabled or not _outermost.take(driver):
        yield from remaining
        return
    try:
        started = time.monotonic()
        for done, item in enumerate(remaining, 1):
            yield item
            if time.monotonic() - started > DELAY:
                from tqdm import tqdm

                yield from tqdm(remaining, "mcdiag", total, unit=f" {unit}", initial=done, leave=False, position=0)
    finally:
        _outermost.give_up(driver)


def _nearest_function(frame: FrameType) -> FrameType:
    """A generator leaves the stack at each item. The function that draws on it stays there for the whole loop."""
    while frame.f_code.co_flags & inspect.CO_GENERATOR and frame.f_back is not None:
        frame = frame.f_back
    return frame
