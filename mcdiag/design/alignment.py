"""Lining up per-row arguments, weights and subsets, with a table's rows."""

from typing import Any

import numpy as np
import pandas as pd

from mcdiag.core.linalg import Array, Mask
from mcdiag.design.tables import Table
from mcdiag.design.values import read_weights
from mcdiag.errors import DataError


def as_column_name(weights: Any, table: Table) -> Any:
    """The name of ``weights`` if it is one of the table's own columns, as in ``weights=data.w``."""
    name = weights.name if isinstance(weights, pd.Series) else None
    known = isinstance(name, str) and name in table.header.positions and name not in table.header.repeated
    return name if known and weights.equals(table.column(table.header.positions[str(name)])) else weights


def weights_vector(weights: Any, table: Table) -> Array:
    return read_weights(_aligned(weights, table, "weights"))


def subset_mask(subset: Any, table: Table) -> Mask:
    """The rows that a mask, a slice or a list of index labels picks, as ``.loc`` would."""
    index = table.index
    if not isinstance(subset, slice):
        if np.ndim(subset) != 1:
            raise DataError("subset must be a condition in text, a true-or-false value for each row, or row labels.")
        if pd.api.types.infer_dtype(subset if isinstance(subset, pd.Series) else np.asarray(subset)) == "boolean":
            return _aligned(subset, table, "subset").astype("boolean").to_numpy(dtype=bool, na_value=False)
        labels = pd.Index(subset)
        if len(absent := labels[~labels.isin(index)]):
            raise DataError(f"subset names the row {absent.tolist()[0]!r}, which is not in the table's index.")
        if index.is_unique and not labels.is_unique:
            raise DataError(
                "subset repeats a row label. For a mask use True and False; to repeat rows, use data.loc[...]."
            )
        return np.asarray(index.isin(labels))
    mask = np.zeros(len(index), dtype=bool)
    mask[index.slice_indexer(subset.start, subset.stop, subset.step)] = True
    return mask


def _aligned(values: Any, table: Table, name: str) -> "pd.Series[Any]":
    """A value for each row: by label for a Series with the table's labels, otherwise by position."""
    index = table.index
    if isinstance(values, pd.Series):
        if values.index.equals(index):
            return values
        if values.index.is_unique and index.isin(values.index).all():
            return values.reindex(index)
        if not values.index.equals(pd.RangeIndex(len(index))) and not index.equals(pd.RangeIndex(len(values))):
            raise DataError(f"The index of {name} does not match the table's. To go by position, pass its .to_numpy().")
    array = np.asarray(values)
    if array.ndim == 0:
        array = np.full(len(index), values)
    if array.squeeze().ndim > 1 or array.size != len(index):
        raise DataError(f"{name} must have one value for each of the {len(index):,} rows, not {array.size:,}.")
    return pd.Series(array.ravel())
