"""Lining up what the user gives for each row (weights, a subset, folds, groups, more columns) with a table's rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mcdiag.core.linalg import Array, Indices, Mask
from mcdiag.data.tables import Table
from mcdiag.data.values import read_weights
from mcdiag.errors import DataError
from mcdiag.locking import one_thread_at_a_time


@dataclass(frozen=True, eq=False)
class RowLabels:
    """A table's index, and which of its rows are used; ``keep`` is None if all are."""

    every: pd.Index
    keep: Mask | None = None
    invented: bool = False  # the table has no index, so its rows are only numbered

    @classmethod
    def of(cls, table: Table, keep: Mask | None = None) -> "RowLabels":
        return cls(table.index, keep, not table.has_index)

    @cached_property
    def used(self) -> pd.Index:
        return self.every if self.keep is None else self.every[self.keep]

    def by_position(self, count: int) -> Indices | None:
        """Where the rows used are among ``count`` values, if those are for the rows used or for every row."""
        if count == len(self.used):
            return np.arange(count)
        return np.flatnonzero(self.keep) if self.keep is not None and count == len(self.every) else None

    def by_label(self, index: pd.Index) -> Indices | None:
        """Where the rows used are in another index, if it has them all beyond doubt."""
        if index.equals(self.used) or index.equals(self.every):
            return self.by_position(len(index))
        if not index.is_unique or index.nlevels != self.every.nlevels:
            return None
        positions = index.get_indexer(self.used)
        return None if (positions < 0).any() else positions


@one_thread_at_a_time()
def lined_up(values: Any, labels: RowLabels, name: str, as_statsmodels: bool = False) -> "pd.Series[Any]":
    """A value for each row used: by label for a Series that has their labels, and otherwise by position.

    statsmodels goes by position alone. So ``as_statsmodels`` refuses a Series for which the two disagree.
    """
    is_labelled = isinstance(values, pd.Series)
    series = values if is_labelled else _as_series(values, name)
    by_position = labels.by_position(len(series))
    labels_tell = by_position is None or (labels.every.is_unique and not labels.invented)
    by_label = labels.by_label(series.index) if is_labelled and labels_tell else None
    if by_label is not None:
        found = series.take(by_label).reset_index(drop=True)
        if as_statsmodels and by_position is not None and not found.equals(_taken(series, by_position)):
            raise DataError(
                f"The index of {name} is in another order than the table's, so its labels and its positions disagree. "
                "To go by position, pass its .to_numpy(); to go by label, its .loc[data.index]."
            )
        return found
    if by_position is None:
        raise DataError(f"{name} must have one value for each of the {len(labels.every):,} rows, not {len(series):,}.")
    is_the_tables = series.index.equals(labels.every) or series.index.equals(labels.used)
    if is_labelled and not (is_the_tables or _is_default(series.index) or _is_default(labels.every)):
        raise DataError(f"The index of {name} does not match the table's. To go by position, pass its .to_numpy().")
    return _taken(series, by_position)


def as_column_name(weights: Any, table: Table) -> Any:
    """The name of ``weights`` if it is one of the table's own columns, as in ``weights=data.w``."""
    name = weights.name if isinstance(weights, pd.Series) else None
    known = isinstance(name, str) and name in table.header.positions and name not in table.header.repeated
    return name if known and weights.equals(table.column(table.header.positions[str(name)])) else weights


def weights_vector(weights: Any, table: Table) -> Array:
    weights = np.full(len(table.index), weights) if np.isscalar(weights) else weights
    return read_weights(lined_up(weights, RowLabels.of(table), "weights"))


@one_thread_at_a_time()
def subset_mask(subset: Any, table: Table) -> Mask:
    """The rows that a mask, a slice or a list of index labels picks, as ``.loc`` would."""
    index = table.index
    if isinstance(subset, slice):
        mask = np.zeros(len(index), dtype=bool)
        try:
            mask[index.slice_indexer(subset.start, subset.stop, subset.step)] = True
        except (KeyError, TypeError) as error:
            raise DataError(
                f"subset={subset} must run between labels of the index. For positions, pass data[a:b]."
            ) from error
        return mask
    if np.ndim(subset) != 1:
        raise DataError("subset must be a condition in text, a true-or-false value for each row, or row labels.")
    values = subset if isinstance(subset, pd.Series) else _as_series(subset, "subset")
    if pd.api.types.infer_dtype(values) == "boolean":
        truths = lined_up(subset, RowLabels.of(table), "subset")
        return np.asarray(truths.where(truths.notna(), False), dtype=bool)
    labels = pd.Index(subset)
    if len(absent := labels[~labels.isin(index)]):
        raise DataError(f"subset names the row {absent.tolist()[0]!r}, which is not in the table's index.")
    if not labels.is_unique:
        raise DataError("subset repeats a row label. For a mask use True and False; to repeat rows, use data.loc[...].")
    mask = np.asarray(index.isin(labels))
    if (isinstance(subset, pd.Index) or labels.dtype.kind in "iu") and mask.sum() > len(labels):
        raise DataError("The table's index repeats these labels, so they do not say which rows. Pass a mask instead.")
    return mask


def _as_series(values: Any, name: str) -> "pd.Series[Any]":
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        raise DataError(f"{name} must be one column, not a table. Pass the column itself.")
    array = values if isinstance(values, np.ma.MaskedArray) else np.asarray(values)
    if array.squeeze().ndim > 1 or not array.ndim:
        raise DataError(f"{name} must have one value for each row, not an array of the shape {array.shape}.")
    return pd.Series(array.ravel())


def _taken(series: "pd.Series[Any]", positions: Indices) -> "pd.Series[Any]":
    return series.take(positions).reset_index(drop=True)


def _is_default(index: pd.Index) -> bool:
    return index.equals(pd.RangeIndex(len(index)))
