"""A value for each row, and why some rows have none."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mcdiag.core.linalg import Mask

# Of several inputs, the highest status wins. Missing drops the row; undefined, as log(-1) is, is an error.
KNOWN, UNDEFINED, MISSING = 0, 1, 2
Status = NDArray[np.int8]

LARGEST_EXACT_FLOAT = 2**53  # from here on a float cannot hold every whole number
SAME_VALUE = 1e-12  # a relative difference
FLOAT, INTEGER = np.dtype(np.float64), np.dtype(np.int64)


@dataclass(frozen=True, eq=False)
class Categories:
    """Values that the formula makes categorical on purpose, and how to code them."""

    values: Any
    contrast: Any = None
    levels: tuple[Any, ...] | None = None
    labels: tuple[Any, ...] | None = None
    reference: Any = None

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        raise TypeError("a factor cannot be used as a number")


@dataclass(frozen=True, eq=False)
class Vector:
    """``values`` has only the known rows, so that no gap changes their type. ``status`` is None if all are known."""

    values: Any
    status: Status | None = None

    @classmethod
    def of(cls, values: Any, index: pd.Index, absent: int) -> "Vector":
        """From a function's result, in which NaN and the like get the status ``absent``."""
        if isinstance(values, Categories):
            inner = cls.of(values.values, index, absent)
            return cls(replace(values, values=inner.values), inner.status)
        if isinstance(values, np.ma.MaskedArray) or not isinstance(values, pd.Series | pd.DataFrame | np.ndarray):
            values = np.asarray(values) if np.ndim(values) == 2 else pd.Series(values, index)
        gaps = np.asarray(pd.isna(values))
        return cls.with_gaps_at(values, np.asarray(gaps.any(axis=1)) if gaps.ndim == 2 else gaps, absent)

    @classmethod
    def with_gaps_at(cls, values: Any, gaps: Mask, absent: int) -> "Vector":
        if not gaps.any():
            return cls(_in_numpy_types(values))
        return cls(_in_numpy_types(values[~gaps]), gaps * np.int8(absent))

    def where(self, status: int) -> Mask | None:
        """The rows that have a status other than known; None if none does."""
        if self.status is None or not (rows := self.status == status).any():
            return None
        return np.asarray(rows)

    def at(self, rows: Mask | None) -> "Vector":
        """Only some of the rows."""
        if rows is None:
            return self
        if self.status is None:
            return Vector(_take(self.values, rows))
        status = self.status[rows]
        return Vector(_take(self.values, rows[self.status == KNOWN]), status if status.any() else None)

    def spread_over(self, outer: Status | None) -> "Vector":
        """This vector, which was computed on the known rows of ``outer``, on all of them."""
        if outer is None:
            return self
        status = outer.copy()
        if self.status is not None:
            status[outer == KNOWN] = self.status
        return Vector(self.values, status)

    def filled(self, index: pd.Index) -> Any:
        """A value for every row; where there is none, a neighbour's stands in."""
        if self.status is None:
            return self.values
        if isinstance(self.values, Categories):
            return replace(self.values, values=Vector(self.values.values, self.status).filled(index))
        if not len(self.values):
            return pd.Series(np.zeros(len(index)), index)
        neighbours = np.maximum(np.cumsum(self.status == KNOWN) - 1, 0)
        if isinstance(self.values, np.ndarray):
            return self.values[neighbours]
        return self.values.take(neighbours).set_axis(index)

    def as_in_pandas(self, index: pd.Index, from_status: int = UNDEFINED) -> Any:
        """A value for every row, with NaN or the like for each status from ``from_status`` up."""
        values = self.filled(index)
        if self.status is None:
            return values
        gaps = self.status >= from_status
        if isinstance(values, Categories):
            return replace(values, values=blanked(values.values, gaps, index))
        return blanked(values, gaps, index)


def worst_status(vectors: list[Vector]) -> Status | None:
    statuses = [vector.status for vector in vectors if vector.status is not None]
    return np.maximum.reduce(statuses) if statuses else None


def kind_of(values: Any) -> str:
    """NumPy's letter for the type of an array's values; ``"O"`` for anything else."""
    return str(getattr(getattr(values, "dtype", None), "kind", "O"))


def exceeds_floats(values: Any) -> bool:
    """Whether these are integers with more digits than a float holds."""
    if kind_of(values) not in "iu" or not np.size(values):
        return False
    return bool(values.max() >= LARGEST_EXACT_FLOAT or values.min() <= -LARGEST_EXACT_FLOAT)


def same_values(first: np.ndarray, second: np.ndarray, slack: float = 0.0) -> bool:
    """With gaps in the same places. Floats may differ by rounding, and by ``slack`` times the largest."""
    if first.shape != second.shape or not np.array_equal(known := pd.notna(first), pd.notna(second)):
        return False
    if first.dtype.kind == "f" and second.dtype.kind == "f":
        largest = np.abs(first[np.isfinite(first)]).max(initial=0.0)
        return np.allclose(first[known], second[known], rtol=SAME_VALUE, atol=slack * largest)
    return np.array_equal(first[known], second[known])


def _take(values: Any, rows: Mask) -> Any:
    return replace(values, values=values.values[rows]) if isinstance(values, Categories) else values[rows]


def blanked(values: Any, gaps: Mask, index: pd.Index) -> Any:
    if np.ndim(values) == 2:
        return np.where(gaps[:, None], np.nan, values)
    series = pd.Series(values, index) if isinstance(values, np.ndarray) else values
    if kind_of(series) == "b" or exceeds_floats(series):
        series = pd.Series(pd.array(series.to_numpy()), index, name=series.name)
    return series.mask(gaps)


def _in_numpy_types(values: Any) -> Any:
    """Complete values in the plain type that pandas would infer, with small integers widened."""
    if np.ndim(values) != 1:
        return values
    dtype = values.dtype
    if dtype == np.dtype(object):
        inferred = pd.api.types.infer_dtype(values)
        if inferred == "integer":
            return pd.to_numeric(values)
        if inferred in ("floating", "mixed-integer-float", "decimal", "empty"):
            return values.astype(FLOAT)
        return values.astype(np.dtype(bool)) if inferred == "boolean" else values
    if dtype.kind in "iu" and not (dtype.kind == "u" and len(values) and values.max() > np.iinfo(INTEGER).max):
        return values if dtype == INTEGER else values.astype(INTEGER)
    if dtype.kind in "bfu" and not isinstance(dtype, np.dtype):
        return values.astype(np.asarray(values[:1]).dtype)
    return values
