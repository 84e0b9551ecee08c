"""Cross-validation, as one loop over designs.

A fold's training moments are the merge of all the others', and a linear fit's held-out error needs
only the fold's own. So the rows are read once, however many fits are tried. A splitter whose sets overlap
may take a few passes; see ``core/resampling/splits.py``. A fit that is tuned inside each fold can use the other
folds; see ``design/resampling/nesting.py``.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mcdiag.arguments import whole
from mcdiag.core.inference.sandwich import Covariance
from mcdiag.core.linalg import Array, Indices
from mcdiag.core.moments.absorption import is_nested
from mcdiag.core.moments.moments import Moments
from mcdiag.core.resampling.folds import DEFAULT_FOLDS, LARGEST_SEED, Folds, Losses
from mcdiag.core.resampling.splits import Coverage, Pass, merged, ready_to_join
from mcdiag.core.rows import Labels
from mcdiag.design.design import Design
from mcdiag.design.effects import as_absorbed
from mcdiag.design.resampling.nesting import Nest, OtherFolds
from mcdiag.design.resampling.splitters import SplitterFolds, is_splitter, read_splitter
from mcdiag.design.sources.repeats import with_copies_written_out
from mcdiag.design.sources.source import FoldSource, nearest
from mcdiag.design.structure import FEWEST_SETS
from mcdiag.errors import DataError, McdiagError
from mcdiag.progress import track
from mcdiag.wording import counted

Dealt = tuple[list[Pass], Coverage | None]


class CrossValidation:
    """The folds of one design. A comparison has ``dealt`` them already, once for all its designs."""

    def __init__(self, design: Design, folds: Folds, dealt: Dealt | None = None) -> None:
        self.design = design = as_dealt(design, folds)
        passes, self._coverage = dealt or deal(design, folds)
        others = None if dealt else _other_folds(design, folds)
        self._others = others if others is design.source else None  # the same folds, and the same columns
        if self._others is None:
            self._passes = [(each, ready_to_join(design.source.split(each.cells, each.count))) for each in passes]
        else:
            self._passes = [(passes[0], self._others.moments)]
        self._nest = None if dealt is None else Nest.of(folds, *self._passes[0])
        self.held_out = [
            self._part(each.cells, cells, merged(moments, cells), inside=True)
            for each, moments in self._passes
            for cells in each.held_out
        ]

    def training(self) -> Iterator[Design]:
        """The rows to fit, for each of ``held_out``."""
        designs = (design for each, moments in self._passes for design in self._training_in(each, moments))
        yield from track(designs, "folds", len(self.held_out))
        if self._nest is not None:
            self._nest.kept.clear()

    def losses(self, loss: Callable[[Design, Design], Array]) -> Losses:
        """``loss`` takes the training and the held-out rows, and gives the total loss of each of several fits."""
        totals, degenerate = [], 0
        for training, held_out in zip(self.training(), self.held_out, strict=True):
            totals.append(loss(training, held_out))
            degenerate += self.lost_columns(training)
        return self.collect(totals, degenerate)

    def collect(self, totals: Sequence[Array], degenerate: int) -> Losses:
        weights = np.array([held_out.about_means.weight for held_out in self.held_out])
        every = self.design.about_means
        weights *= 1 - every.absorbed_df / every.nobs  # what absorbing leaves of each row's error
        return Losses(np.array(totals), weights, degenerate, self._coverage)

    def lost_columns(self, training: Design) -> int:
        """How many columns are constant or aliased in a training set only, other than for want of rows."""
        whole, part = self.design.as_fitted, training.as_fitted
        constant = int(part.constant[:-1].sum() - whole.constant[:-1].sum())
        return max(constant, min(self.design.rank, part.df) - training.rank, 0)

    def _training_in(self, each: Pass, moments: list[Moments]) -> Iterator[Design]:
        def without(left_out: list[Indices]) -> Iterator[Design]:
            for cells, trained in zip(left_out, replace(each, left_out=left_out).training(moments), strict=True):
                yield self._part(each.cells, cells, trained, inside=False)

        return without(each.left_out) if self._others is None else self._others.training(without)

    def _part(self, cells: Labels, chosen: Indices, moments: Moments, inside: bool) -> Design:
        design, every = self.design, self.design.about_means
        source = FoldSource(design.source, cells, chosen, inside)
        if self._nest is not None and not inside:
            source = OtherFolds(design.source, cells, chosen, inside, self._nest)
        if every.absorbed_df:  # the effects' degrees of freedom are shared out with the rows
            moments = as_absorbed(moments, max(every.absorbed_df * moments.nobs // every.nobs, 1))
        return replace(
            design,
            about_means=replace(moments, stored_rounding=every.stored_rounding),
            source=source,
            effects=None if design.effects is None else replace(design.effects, groupings=None),
            covariance=Covariance(),
            history=(),
        )


def _other_folds(design: Design, folds: Folds) -> OtherFolds | None:
    """In a training set of a comparison, the folds that it is made of, if they can stand in for these."""
    others = nearest(OtherFolds, design.source)
    return others if others is not None and folds.is_like(others.nest.folds) else None


def as_dealt(design: Design, folds: Folds) -> Design:
    """Folds that deal single rows deal each copy of one on its own."""
    deals_rows = folds.units is None and not isinstance(folds, SplitterFolds)
    return with_copies_written_out(design, "Cross-validation") if deals_rows else design


def deal(design: Design, folds: Folds) -> Dealt:
    if isinstance(folds, SplitterFolds):
        return folds.passes(design)
    if (others := _other_folds(design, folds)) is not None:
        return [Pass.of_labels(others.inner_labels)], None
    part = design.source.part
    if part is not None and folds.units is not None:
        folds = folds.on(part)
    labels = folds.labels(design.about_means.row_count)
    if not labels.any() and folds.noun is not None:
        remedy = "Put another effect first." if folds.noun == f"groups of {folds.within}" else "Leave out cv."
        raise DataError(f"Folds are whole {folds.noun}, and there are too few. {remedy}")
    if not labels.any():
        raise DataError("Cross-validation needs at least two folds. Give more rows, or more distinct fold labels.")
    return [Pass.of_labels(labels)], None


def read_folds(design: Design, cv: Any, seed: int | None) -> Folds:
    """The folds that ``cv`` asks for: a number of them (10 by default), "loo", a splitter, or a label for each row."""
    if is_splitter(cv):
        return read_splitter(design, cv, seed)
    if isinstance(cv, str) and cv.casefold() != "loo":
        raise McdiagError(f'cv must be a number of folds, "loo", a splitter or a fold label for each row, not {cv!r}.')
    if isinstance(cv, Iterator) or (isinstance(cv, list | tuple) and cv and _is_a_split(cv[0])):
        raise McdiagError("cv takes the splitter itself, not its splits. Pass KFold(5), say, without .split().")
    if isinstance(cv, str):
        folds = _by_the_rows(design, None)
    elif np.ndim(cv) == 0:
        most = max(design.about_means.nobs, DEFAULT_FOLDS)
        folds = _by_the_rows(design, DEFAULT_FOLDS if cv is None else whole("cv", cv, 2, most))
    else:
        labels = design.per_row(cv, "cv")
        if labels.hasnans:
            raise DataError("cv must give one fold label for each row, and none may be missing.")
        folds = _as_labelled(design, pd.factorize(labels)[0])
    if seed is not None and (folds.count is None or folds.consecutive):
        raise McdiagError("These folds are not chosen at random, so they take no seed. Leave it out.")
    return folds if seed is None else replace(folds, seed=whole("seed", seed, 0, LARGEST_SEED))


def _is_a_split(item: Any) -> bool:
    return isinstance(item, list | tuple) and len(item) == 2 and np.ndim(item[0]) == 1


def _by_the_rows(design: Design, count: int | None) -> Folds:
    """Rows whose errors may be correlated are held out together. So are the groups of the first fixed effect, unless
    that would divide clusters or units.
    """
    sets, effects = design.row_sets, design.effects
    folds = Folds(count, shuffled=design.about_means.repeats > 0)
    if sets is not None:
        folds = Folds(count, units=sets.groups.codes, consecutive=sets.are_in_order, noun=sets.noun)
    if effects is None or effects.groupings is None:
        return folds
    name, groups = effects.names[0], effects.groupings.codes[:, 0]
    if sets is None or sets.are_in_order or is_nested(sets.groups.codes, groups):
        return Folds(count, units=groups, noun=f"groups of {name}", within=name)
    return replace(folds, within=name)


def _as_labelled(design: Design, labels: Labels) -> Folds:
    if design.effects is None or design.effects.groupings is None:
        return Folds(None, units=labels)
    name = design.effects.names[0]
    if not is_nested(design.effects.groupings.codes[:, 0], labels):
        raise DataError(f"cv must give all the rows of a group of {name} the same label, as its effect is absorbed.")
    return Folds(None, units=labels, within=name)


def leaves_out_groups(design: Design) -> bool:
    """Whether leaving out one means a cluster, a unit or a panel's period, and not a row."""
    sets = design.row_sets
    return sets is not None and bool(np.bincount(sets.groups.codes).max() > 1)


def has_dependent_rows(design: Design) -> bool:
    """Whether rows are grouped or ordered, so that one which is left out alone says little about new ones."""
    has_groups = design.effects is not None and len(design.effects.levels[0]) >= FEWEST_SETS
    return design.source.has_rows and (design.row_sets is not None or has_groups)


def sets_folds(cv: Any, seed: int | None, one_se: bool) -> bool:
    """Whether any option of cross-validation was given."""
    return one_se or cv is not None or seed is not None


def folds_note(folds: Folds, losses: Losses, nobs: int) -> str:
    count = len(losses.weights)
    if isinstance(folds, SplitterFolds) and losses.coverage is not None:
        how = folds.described(losses.coverage, nobs)
    elif count == nobs:
        how = "leave-one-out"
    elif folds.count is None:
        how = f"{count} given folds" if folds.noun is None else f"each of the {count:,} {folds.noun} left out in turn"
    elif folds.consecutive:
        how = f"{count} blocks of consecutive {folds.noun}"
    else:
        how = f"{count} folds{'' if folds.noun is None else f' of whole {folds.noun}'}, seed {folds.seed}"
    if folds.within is not None and not isinstance(folds, SplitterFolds):
        how += ", judged on the absorbed columns"
    note = f"Cross-validation: {how}."
    if losses.degenerate:
        note += (
            f" In {counted(losses.degenerate, 'case')} a column was constant or aliased within a fold, and got no "
            "coefficient of its own there."
        )
    return note
