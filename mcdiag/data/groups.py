"""Rows in groups, by the labels in one column or in several crossed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
import pandas as pd

from mcdiag.core.linalg import Indices, Mask
from mcdiag.data.batch import Batch, Request, Subset
from mcdiag.data.tables import Table
from mcdiag.errors import DataError
from mcdiag.formula.evaluate.operators import described
from mcdiag.locking import one_thread_at_a_time


@dataclass(frozen=True, eq=False)
class Groups:
    """Each row's position among the ``levels``, all of which are in use."""

    codes: Indices
    levels: pd.Index

    @classmethod
    @one_thread_at_a_time()
    def of(cls, batch: Batch, columns: tuple[str, ...]) -> "Groups":
        """On the rows used."""
        each = [batch.stored.groups(name, batch.keep) for name in columns]
        if len(each) == 1:
            return cls(each[0][0], each[0][1].to_flat_index().rename(columns[0]))
        codes = each[0][0]
        for others, levels in each[1:]:
            codes = pd.factorize(codes * len(levels) + others)[0]
        a_row_of = np.empty(codes.max(initial=-1) + 1, dtype=np.intp)
        a_row_of[codes] = np.arange(len(codes))
        return cls(codes, pd.MultiIndex.from_arrays([levels[own[a_row_of]] for own, levels in each], names=columns))

    @classmethod
    @one_thread_at_a_time()
    def joined(cls, parts: Sequence["Groups"]) -> "Groups":
        """Those of several chunks."""
        first, *others = parts = [part for part in parts if len(part.codes)] or parts[:1]
        for level, name in enumerate(first.levels.names):
            if len(kinds := {described(part.levels.get_level_values(level)) for part in parts}) > 1:
                raise DataError(
                    f"{name!r} is {' in some chunks and '.join(sorted(kinds))} in others. Read it as one type."
                )
        merged, found = first.levels.append([part.levels for part in others]).factorize()
        levels = cast("pd.Index", found) if first.levels.nlevels > 1 else cast("pd.Index", found).to_flat_index()
        starts = np.cumsum([0, *(len(part.levels) for part in parts)])
        codes = [merged[part.codes + start] for part, start in zip(parts, starts, strict=False)]
        return cls(np.concatenate(codes), levels.set_names(first.levels.names))

    def on(self, rows: Mask) -> tuple["Groups", pd.Index]:
        """The groups of some of the rows, and the levels that are no longer in use."""
        is_used = np.bincount(self.codes[rows], minlength=len(self.levels)) > 0
        return Groups((np.cumsum(is_used) - 1)[self.codes[rows]], self.levels[is_used]), self.levels[~is_used]

    @one_thread_at_a_time()
    def among(self, levels: pd.Index) -> Indices:
        """Each row's position among other levels, or -1."""
        return np.asarray(levels.get_indexer(self.levels)[self.codes])


def positions_among(table: Table, levels: Sequence[pd.Index]) -> tuple[Indices, Mask]:
    """Each row's position among the levels of each grouping, or -1; and which rows have all their labels."""
    columns = [tuple(map(str, each.names)) for each in levels]
    batch = Batch(table, Request([], groupings=tuple(name for names in columns for name in names)))
    positions = np.full((len(table.index), len(levels)), -1)
    if len(batch):
        for k, (names, each) in enumerate(zip(columns, levels, strict=True)):
            positions[batch.is_used, k] = Groups.of(batch, names).among(each)
    return positions, batch.is_used


class OutsideLevels:
    """The rows of a ``subset`` that are in none of some levels."""

    def __init__(self, levels: Sequence[pd.Index], subset: Subset | None) -> None:
        self._levels, self._subset = levels, subset
        self.columns = () if subset is None else subset.columns

    def holds(self, table: Table) -> Mask:
        outside = np.asarray((positions_among(table, self._levels)[0] < 0).all(axis=1))
        return outside if self._subset is None else outside & self._subset.holds(table)
