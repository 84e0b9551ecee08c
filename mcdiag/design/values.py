"""A column's values in one of two forms, whatever its dtype: numbers, or codes with their levels."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mcdiag import limits
from mcdiag.core.linalg import Array, Indices, Mask
from mcdiag.errors import DataError

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}
EXACT = 2**53  # from here on a float cannot hold every whole number
_TRUTHS = pd.Index([False, True])


@dataclass(frozen=True, eq=False)
class Coded:
    """Positions in ``levels``, -1 where missing. ``order`` lists all the categories of a Categorical."""

    codes: Indices
    levels: pd.Index
    order: tuple[Any, ...] | None = None

    @classmethod
    def of(cls, values: Any) -> "Coded":
        codes, levels = pd.factorize(values)
        return cls(codes, pd.Index(levels))

    @property
    def is_boolean(self) -> bool:
        return self.levels.dtype == bool and self.order is None

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Mask | Indices) -> "Coded":
        return replace(self, codes=self.codes[rows])

    def counts(self) -> Indices:
        return np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:]

    def tally(self) -> Counter[Any]:
        """How often each level occurs; of a very large number of levels, only the first."""
        shown = slice(2 * limits.LEVELS)
        return Counter(dict(zip(self.levels[shown].tolist(), self.counts()[shown].tolist(), strict=True)))

    def trimmed(self) -> "Coded":
        """Without the levels that no row has."""
        used = self.counts() > 0
        if used.all() or self.is_boolean:
            return self
        return replace(self, codes=np.append(np.cumsum(used) - 1, -1)[self.codes], levels=self.levels[used])

    def to_series(self) -> "pd.Series[Any]":
        if self.order is not None:
            return pd.Series(pd.Categorical.from_codes(self.codes, self.levels).set_categories(self.order))
        if self.codes.min(initial=0) >= 0:
            return pd.Series(self.levels.take(self.codes))
        return pd.Series(self.levels).reindex(self.codes).reset_index(drop=True)


def read_values(column: "pd.Series[Any]", name: str) -> tuple[Array | Coded, bool]:
    """The values (numbers may be a view of the column), and whether they were stored as integers."""
    dtype = column.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "fiu":
        return column.to_numpy(), dtype.kind != "f"
    if isinstance(dtype, pd.CategoricalDtype):
        codes = np.array(column.cat.codes, dtype=np.intp)
        return Coded(codes, dtype.categories, tuple(dtype.categories.tolist())), False
    if dtype == np.dtype(bool):
        return Coded(column.to_numpy().astype(np.intp), _TRUTHS), False
    if dtype.kind in "iu" and not column.hasnans:
        return column.to_numpy(dtype=np.int64 if dtype.kind == "i" else np.uint64), True
    if dtype.kind in "fiu":
        return column.to_numpy(dtype=float, na_value=np.nan), dtype.kind != "f"
    try:
        coded = _without_blanks(Coded.of(column))
    except (TypeError, NotImplementedError) as error:
        raise DataError(f"{name!r} holds lists or other containers. Give one value in each cell.") from error
    kind = pd.api.types.infer_dtype(coded.levels.to_numpy(dtype=object)) if len(coded.levels) else "empty"
    if kind == "boolean":
        return Coded(np.append(coded.levels.to_numpy(dtype=np.intp), -1)[coded.codes], _TRUTHS), False
    if kind == "complex":
        raise DataError(f"{name!r} holds complex numbers. Use their real part or their modulus.")
    if kind in _NUMBERS:
        return np.append(coded.levels.to_numpy(dtype=float), np.nan)[coded.codes], kind == "integer"
    if "dictionary" in str(dtype):
        return Coded(coded.codes, pd.Index(coded.levels.tolist())), False
    return coded, False


def as_integers(values: np.ndarray) -> np.ndarray:
    """A copy of whole numbers as integers, unless floats have had to hold a gap or too many digits."""
    exact = values.dtype.kind != "f" or (np.abs(values) < EXACT).all()
    return values.astype(np.int64) if exact and values.dtype != np.uint64 else values.copy()


def read_weights(column: "pd.Series[Any]") -> Array:
    values = read_values(column, "weights")[0]
    if isinstance(values, Coded):
        if not values.is_boolean:
            raise DataError(f"The weights must be numbers, not text such as {str(values.levels[0])!r}.")
        return np.where(values.codes < 0, np.nan, values.codes)
    return np.asarray(values, dtype=float)


def _without_blanks(coded: Coded) -> Coded:
    """Text that is only white space is missing, as an empty cell is."""
    if coded.levels.dtype.kind not in "OU":
        return coded
    blank = np.array([isinstance(level, str) and not level.strip() for level in coded.levels.tolist()], dtype=bool)
    return Coded(np.where(blank[coded.codes], -1, coded.codes), coded.levels).trimmed() if blank.any() else coded
