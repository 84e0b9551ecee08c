"""Tuning inside each fold of a comparison, on the other folds.

With fold i held out, a fit is tuned by leaving out each other fold j in turn. Their moments are known, so no row is
read again. And the rows outside i and j are those outside j and i, so one design, decomposed once, serves both.
It is judged on j for the one and on i for the other: no held-out row has a say in the fit that predicts it.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from mcdiag.core.linalg import Indices
from mcdiag.core.moments.moments import Moments
from mcdiag.core.resampling.folds import Folds
from mcdiag.core.resampling.splits import Pass
from mcdiag.core.rows import Labels
from mcdiag.design.design import Design
from mcdiag.design.resampling.splitters import SplitterFolds
from mcdiag.design.sources.source import FoldSource

FEWEST_FOLDS = 5  # with fewer, the others would be too few to tune on
MOST_KEPT_CELLS = 40_000_000  # in the roots of the designs that wait for their second use
MOST_KEPT_DESIGNS = 2_000


@dataclass(frozen=True, eq=False)
class Nest:
    """A comparison's ``folds``, with each row's label and each fold's moments."""

    folds: Folds
    labels: Labels
    moments: list[Moments]
    kept: dict[frozenset[int], Design] = field(default_factory=dict)  # by the two folds that they leave out

    @classmethod
    def of(cls, folds: Folds, dealt: Pass, moments: list[Moments]) -> "Nest | None":
        if isinstance(folds, SplitterFolds) or not FEWEST_FOLDS <= len(moments) == len(dealt.held_out):
            return None
        return cls(folds, dealt.cells, moments)

    def keep(self, pair: frozenset[int], design: Design) -> None:
        if len(self.kept) < min(MOST_KEPT_DESIGNS, MOST_KEPT_CELLS // max(design.about_means.root.size, 1)):
            self.kept[pair] = design

    def release(self, fold: int) -> None:
        """Folds are held out in order, so the designs without two folds before this one have had both their uses."""
        for pair in [pair for pair in self.kept if max(pair) < fold]:
            del self.kept[pair]


@dataclass(frozen=True, eq=False)
class OtherFolds(FoldSource):
    """The rows of a training set: all the folds of a ``nest`` but the one held out, numbered from 0."""

    nest: Nest

    @property
    def held_out(self) -> int:
        return int(self.chosen[0])

    @cached_property
    def inner_labels(self) -> Labels:
        labels: Labels = self.nest.labels[self.nest.labels != self.held_out]
        return np.asarray(labels - (labels > self.held_out))

    @cached_property
    def moments(self) -> list[Moments]:
        return [moments for fold, moments in enumerate(self.nest.moments) if fold != self.held_out]

    def split(self, labels: Labels, count: int) -> list[Moments]:
        return self.moments if labels is self.inner_labels else super().split(labels, count)

    def training(self, without: Callable[[list[Indices]], Iterator[Design]]) -> Iterator[Design]:
        """The design that leaves out each in turn. ``without`` makes those that are not at hand."""
        nest = self.nest
        nest.release(self.held_out)
        pairs = [frozenset((self.held_out, fold)) for fold in range(len(nest.moments)) if fold != self.held_out]
        at_hand = [nest.kept.get(pair) for pair in pairs]
        made = without([np.array([i]) for i, design in enumerate(at_hand) if design is None])
        for pair, design in zip(pairs, at_hand, strict=True):
            if design is None:
                nest.keep(pair, design := next(made))
            yield design
