"""The effects of groupings whose table of links is small enough to write out, by one inverse for any number of uses.

It leaves out links that are very light, so it suits the steps of an iteration.
"""

from collections.abc import Sequence

import numpy as np

from mcdiag.core.linalg import Array
from mcdiag.core.moments.absorption import NOTHING_LEFT, Groupings

MOST_LEVELS = 150  # outside the largest grouping
FEW_LINKS = 50_000  # cells


class FewLevels:
    def __init__(self, groupings: Groupings) -> None:
        self._first = int(np.argmax(groupings.sizes))
        self._others = [k for k in range(len(groupings.sizes)) if k != self._first]
        self._totals = groupings.totals[self._first][:, None]
        self._ends = np.cumsum([groupings.sizes[k] for k in self._others])
        self._crossed = np.hstack([_links(groupings, self._first, k) for k in self._others])
        among = np.block([[_links(groupings, i, j) for j in self._others] for i in self._others])
        roots = np.sqrt(among.diagonal())
        schur = (among - self._crossed.T @ (self._crossed / self._totals)) / np.outer(roots, roots)
        values, vectors = np.linalg.eigh(schur)
        self._root = vectors[:, values > NOTHING_LEFT] / np.sqrt(values[values > NOTHING_LEFT]) / roots[:, None]

    @staticmethod
    def suit(groupings: Groupings) -> bool:
        largest = max(groupings.sizes)
        others = sum(groupings.sizes) - largest
        return 0 < others <= MOST_LEVELS and largest * others <= max(len(groupings.codes), FEW_LINKS)

    def effects(self, sums: Sequence[Array], sizes: Array) -> list[Array]:
        """As ``Groupings.effects``."""
        left_over = np.vstack([sums[k] for k in self._others]) - self._crossed.T @ (sums[self._first] / self._totals)
        solution = self._root @ (self._root.T @ left_over)
        found = np.split(solution, self._ends[:-1])
        found.insert(self._first, (sums[self._first] - self._crossed @ solution) / self._totals)
        return found


def _links(groupings: Groupings, i: int, j: int) -> Array:
    """The weight in each pair of levels."""
    codes, rows, columns = groupings.codes, groupings.sizes[i], groupings.sizes[j]
    cells = codes[:, i].astype(np.intp) * columns + codes[:, j]
    return np.bincount(cells, groupings.weights, rows * columns).reshape(rows, columns).astype(float, copy=False)
