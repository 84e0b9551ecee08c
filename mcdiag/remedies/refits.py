"""The loop of a bootstrap and of a simulation: a fit is made again on each of many draws, and some give none."""

from collections import Counter
from collections.abc import Callable, Iterable

import numpy as np

from mcdiag.core.linalg import Array
from mcdiag.core.threads import single_blas_thread
from mcdiag.errors import DataError
from mcdiag.fitting.fit import Fit
from mcdiag.progress import track

MOST_DRAWS, MOST_VALUES = 1_000_000, 200_000_000
NOTABLE_LOSS = 0.01  # the share of a coefficient's draws that may be missing or infinite, and be passed over


class Refits:
    """They start from the ``root``: the design before the data had a say. ``failures`` counts by reason."""

    def __init__(self, fit: Fit) -> None:
        self.fit = fit
        self.root, self.replays = fit.design.lineage()
        self.failures = Counter[str]()

    def attempt(self, refit: Callable[[], Array], shape: int | tuple[int, ...]) -> Array:
        """NaN, if the draw gives no fit."""
        try:
            return refit()
        except DataError as error:
            self.failures[str(error)] += 1
            return np.full(shape, np.nan)

    def require_most_of(self, count: int, noun: str) -> None:
        if (failed := self.failures.total()) > count / 2:
            raise DataError(f"{failed:,} of the {count:,} {noun} gave no fit. {self.failures.most_common(1)[0][0]}")


def collected(answers: Iterable[Array], shape: tuple[int, ...], noun: str, cells: int) -> Array:
    """The answers, one to a row. ``cells`` is the size of the table that each is made from."""
    values = np.empty(shape)
    with single_blas_thread(cells):
        for i, answer in enumerate(track(answers, noun, len(values))):
            values[i] = answer
    return values
