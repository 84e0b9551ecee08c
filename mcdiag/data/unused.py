"""The rows that a fit cannot use but may predict, such as those with no response."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mcdiag.core.linalg import Array, Indices
from mcdiag.data.alignment import RowLabels
from mcdiag.data.batch import Batch
from mcdiag.data.tables import Table


@dataclass(frozen=True, eq=False)
class UnusedRows:
    """Their ``positions`` in the table, a copy of their ``columns``, and any ``weights``."""

    positions: Indices
    columns: dict[str, Any]
    weights: Array | None

    @classmethod
    def of(cls, batch: Batch, columns: list[str], predictors: set[str]) -> "UnusedRows | None":
        """Those of the subset that lack none of the ``predictors``."""
        if batch.keep is None:
            return None
        is_spare = ~batch.keep if batch.in_subset is None else batch.in_subset & ~batch.keep
        for name in predictors & batch.gaps.keys():
            is_spare &= ~batch.gaps[name]
        if not len(positions := np.flatnonzero(is_spare)):
            return None
        weights = None if batch.all_weights is None else batch.all_weights[positions]
        return cls(positions, {name: batch.table.named(name).array.take(positions) for name in columns}, weights)

    def for_columns(self, columns: list[str], data: Table | None, every: pd.Index) -> "UnusedRows | None":
        """For another formula, with each column from ``data`` if it is there. None if one is not known in them."""
        rows = None if data is None else RowLabels(every, np.isin(np.arange(len(every)), self.positions))
        places = None if data is None or rows is None else rows.by_label(data.index)
        known = dict(self.columns)
        if data is not None and places is not None:
            given = (name for name in columns if data.header.find(name) is not None)
            known |= {name: data.named(name).array.take(places) for name in given}
        return replace(self, columns=known) if known.keys() >= set(columns) else None
