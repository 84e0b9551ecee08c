"""scikit-learn's splitters as folds. Anything with their ``split(X, y, groups)`` will do, so it is never imported."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mcdiag.arguments import whole
from mcdiag.core.linalg import Array, Indices, Mask
from mcdiag.core.moments.absorption import is_nested
from mcdiag.core.resampling.folds import DEFAULT_FOLDS, LARGEST_SEED, Folds
from mcdiag.core.resampling.splits import HELD_OUT, TRAINING, UNUSED, Coverage, Pass, passes_for
from mcdiag.core.rows import Labels
from mcdiag.design.design import Design
from mcdiag.errors import DataError, McdiagError
from mcdiag.formula.library.periods import ranks_of
from mcdiag.wording import counted

MOST_SPLITS = 10_000  # or one for each row, if that is more


@dataclass(frozen=True, eq=False, kw_only=True)
class SplitterFolds(Folds):
    """The splitter sees the rows used, in the table's order. Inside a fold it sees that fold's training rows.

    ``units`` are the groups that it is offered, which ``noun`` names.
    """

    splitter: Any
    name: str
    is_seeded: bool = False  # its random_state is ``seed``
    periods: Labels | None = None  # if so, it splits these and not the rows
    predefined: Labels | None = None  # a PredefinedSplit's labels, which follow their rows
    absorbed: Labels | None = None  # the groups of the first effect
    has_more_effects: bool = False

    def on(self, rows: Mask | Indices) -> "SplitterFolds":
        """With no rows the splitter goes too, since it may hold something of them."""
        per_row = (self.units, self.periods, self.predefined, self.absorbed)
        units, periods, predefined, absorbed = (None if labels is None else labels[rows] for labels in per_row)
        splitter = self.splitter if len(rows) else None
        return replace(self, splitter=splitter, units=units, periods=periods, predefined=predefined, absorbed=absorbed)

    def passes(self, design: Design) -> tuple[list[Pass], Coverage]:
        """For a design that may have only some of the rows, or repeat them. Copies of a row stay together."""
        nobs, part = design.about_means.row_count, design.source.part
        distinct, first, copy_of = np.unique(np.arange(nobs) if part is None else part, True, True)
        response = design.source.read_response(self.name)[first] if self._takes_response(design) else None
        passes, coverage = self.on(distinct).passes_of_distinct_rows(len(distinct), response)
        return [each.on(copy_of) for each in passes], coverage

    def described(self, coverage: Coverage, nobs: int) -> str:
        how = f"{counted(coverage.splits, 'split')} by {self.name}"
        if _needs_groups(self.splitter):
            how += f" on {self.noun}"
        if self.is_seeded:
            how += f", seed {self.seed}"
        sizes = " to ".join(f"{size:,}" for size in sorted({coverage.fewest_trained, coverage.most_trained}))
        how += f", with {sizes} rows for training"
        if coverage.judged < nobs:
            how += f"; {coverage.judged:,} of the {nobs:,} rows were held out"
        if coverage.reuse > 1:
            how += "; the standard errors allow for rows that were held out more than once"
        if self.within is not None:
            how += "; the fits are judged on the absorbed columns"
        if coverage.divides_units:
            how += f". The splits divide {self.noun}, so the error may be too low for new ones"
        return how

    def _takes_response(self, design: Design) -> bool:
        """Chunks would have to be read for it, so there it goes only to those known to need it."""
        return "Stratified" in self.name or (design.source.has_rows and not _is_sklearns(self.splitter))

    def passes_of_distinct_rows(self, nobs: int, response: Array | None) -> tuple[list[Pass], Coverage]:
        passes = list(passes_for(self._roles(*split, nobs) for split in self._splits(nobs, response)))
        if not passes:
            raise DataError(f"{self.name} holds out none of these rows, so there is nothing to judge the fit on.")
        if self.absorbed is not None and not all(is_nested(self.absorbed, each.cells) for each in passes):
            raise DataError(
                f"{self.name} divides a group of {self.within}, whose effect is absorbed, so held-out rows would "
                "help to fit it. Use GroupKFold or a number of folds, or write the effect as a C() term."
            )
        coverage = Coverage.of(passes, self.units)
        return (passes if coverage.splits > 1 else [self._in_blocks(passes[0])]), coverage

    def _splits(self, nobs: int, response: Array | None) -> Iterator[tuple[Any, Any]]:
        if self.predefined is not None:
            for label in np.unique(self.predefined[self.predefined >= 0]):
                yield np.flatnonzero(self.predefined != label), np.flatnonzero(self.predefined == label)
            return
        if self.periods is not None:
            found, period_of = np.unique(self.periods, return_inverse=True)
            for training, held_out in replace(self, periods=None, units=None)._splits(len(found), None):
                yield np.flatnonzero(np.isin(period_of, training)), np.flatnonzero(np.isin(period_of, held_out))
            return
        splitter = copy.deepcopy(self.splitter)  # so that a generator of random numbers starts afresh
        groups = self.units if _needs_groups(splitter) or not _is_sklearns(splitter) else None
        arguments = np.empty((nobs, 0)), response, groups
        try:
            count = splitter.get_n_splits(*arguments) if hasattr(splitter, "get_n_splits") else 0
            if count > (most := max(MOST_SPLITS, nobs)):
                raise ValueError(f"It makes {count:,} splits, past the limit of {most:,}. Use RepeatedKFold.")
            for training, held_out in splitter.split(*arguments):  # each must be a pair
                yield training, held_out
        except (ValueError, TypeError, IndexError, AttributeError) as error:
            raise DataError(f"{self.name} cannot split these {nobs:,} rows. {error}") from error

    def _roles(self, training: Any, held_out: Any, nobs: int) -> Labels:
        training, held_out = np.asarray(training), np.asarray(held_out)
        if training.size < 2 or not held_out.size:
            raise DataError(f"Each split needs two rows to train on and one to hold out, and {self.name} gave fewer.")
        roles = np.full(nobs, UNUSED, dtype=np.int8)
        for role, rows in ((TRAINING, training), (HELD_OUT, held_out)):
            if rows.dtype.kind not in "iu" or rows.ndim != 1 or rows.min() < 0 or rows.max() >= nobs:
                raise DataError(f"{self.name} must give positions among the {nobs:,} rows used, counted from 0.")
            roles[rows] = role
        given = len(training) + len(held_out)
        if np.count_nonzero(roles != UNUSED) < given:
            raise DataError(f"{self.name} gave a row twice in one split. A row is trained on or held out, once.")
        if given < nobs and self.has_more_effects:
            raise DataError(
                f"{self.name} keeps some rows out of both sets, but the effects after {self.within} are absorbed "
                "with all the rows. Write those effects as C() terms."
            )
        return roles

    def _in_blocks(self, single: Pass) -> Pass:
        """One split has no spread between folds. So its held-out rows are judged in blocks, which have."""
        is_held_out = np.isin(single.cells, single.held_out[0])
        units = None if self.units is None else self.units[is_held_out]
        if units is not None and self.absorbed is None and len(np.unique(units)) < 2:
            units = None
        blocks = Folds(DEFAULT_FOLDS, units=units, consecutive=True).labels(int(is_held_out.sum()))
        if (count := int(blocks.max()) + 1) < 2:
            raise DataError(f"{self.name} holds out too little to give a standard error. Hold out more rows or groups.")
        cells = single.cells.astype(np.intp) + count
        cells[is_held_out] = blocks
        cells = np.unique(cells, return_inverse=True)[1]
        left_out = np.unique(cells[np.isin(single.cells, single.left_out[0])])
        return Pass(cells, list(np.arange(count)[:, None]), [left_out] * count)


def is_splitter(cv: Any) -> bool:
    return not isinstance(cv, str | bytes | pd.Series | pd.DataFrame) and callable(getattr(cv, "split", None))


def read_splitter(design: Design, splitter: Any, seed: int | None) -> Folds:
    if isinstance(splitter, type):
        raise McdiagError(f"cv must be a splitter, not its class. Write {splitter.__name__}().")
    name = type(splitter).__name__
    splitter = copy.deepcopy(splitter)
    is_seeded = getattr(splitter, "shuffle", True) and getattr(splitter, "random_state", 0) is None
    if seed is not None and not is_seeded:
        raise McdiagError(f"This {name} is not random, or has its own random_state, so it takes no seed. Leave it out.")
    seed = 0 if seed is None else whole("seed", seed, 0, LARGEST_SEED)
    if is_seeded:
        splitter.random_state = seed
    if _is_sklearns(splitter) and name == "LeaveOneOut" and design.effects is None:
        return Folds(None)  # the same splits, without n lists of n rows
    folds = _with_groups(design, SplitterFolds(None, seed, splitter=splitter, name=name, is_seeded=is_seeded))
    if _needs_groups(splitter) and folds.units is None:
        raise McdiagError(
            f"{name} needs groups, and takes them from the fit's clusters, units or first fixed effect. Fit a table "
            "in memory with cluster='column', or pass a fold label for each row as cv."
        )
    if _is_sklearns(splitter) and name == "PredefinedSplit":
        labels = design.per_row(splitter.test_fold, "PredefinedSplit").to_numpy()
        return replace(folds, splitter=None, predefined=labels)
    return folds


def _with_groups(design: Design, folds: SplitterFolds) -> SplitterFolds:
    """The clusters or units, unless they divide the groups of the first effect; numbered in their labels' order."""
    sets, effects = design.row_sets, design.effects
    if sets is not None and not sets.are_in_order:
        folds = replace(folds, units=sets.groups.in_order_of_labels, noun=f"the {sets.noun}")
    if folds.name == "TimeSeriesSplit" and design.source.has_rows and design.structure.time is not None:
        folds = replace(folds, periods=design.structure.time.codes)
    if effects is None or effects.groupings is None:
        return folds
    name, groups = effects.names[0], ranks_of(effects.levels[0])[effects.groupings.codes[:, 0]]
    if folds.units is None or not is_nested(groups, folds.units):
        folds = replace(folds, units=groups, noun=f"the groups of {name}")
    return replace(folds, within=name, absorbed=groups, has_more_effects=len(effects.names) > 1)


def _is_sklearns(splitter: Any) -> bool:
    return type(splitter).__module__.startswith("sklearn.")


def _needs_groups(splitter: Any) -> bool:
    return _is_sklearns(splitter) and "Group" in type(splitter).__name__
