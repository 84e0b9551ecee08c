"""Which terms may enter or leave a model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcdiag.core.linalg import Indices, Mask


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """Terms in ``keep`` must stay. Each row of ``needs`` is a term and one that must stay while it does."""

    keep: Mask
    needs: Indices

    @cached_property
    def required(self) -> Mask:
        """The smallest model allowed."""
        return self.closure(self.keep)

    def closure(self, terms: Mask) -> Mask:
        """These terms, with all that they build on."""
        closed = terms.copy()
        while not closed[needed := self._needed_by(closed)].all():
            closed[needed] = True
        return closed

    def may_leave(self, active: Mask) -> Mask:
        free = active & ~self.keep
        free[self._needed_by(active)] = False
        return free

    def droppable(self, active: Mask) -> Indices:
        return np.flatnonzero(self.may_leave(active))

    def addable(self, active: Mask) -> Indices:
        free = ~active
        free[self.needs[~active[self.needs[:, 1]], 0]] = False
        return np.flatnonzero(free)

    def _needed_by(self, terms: Mask) -> Indices:
        return np.asarray(self.needs[terms[self.needs[:, 0]], 1])


def toggled(active: Mask, terms: Indices | int) -> Mask:
    """The model after some terms have entered or left."""
    after = active.copy()
    after[terms] ^= True
    return after
