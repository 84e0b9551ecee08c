"""A column's values in one of two forms, whatever its dtype: numbers, or codes with their levels."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mcdiag import limits
from mcdiag.core.linalg import Array, Indices, Mask
from mcdiag.data.checks.text import disguise
from mcdiag.errors import DataError
from mcdiag.formula.evaluate.operators import described
from mcdiag.formula.evaluate.vector import FLOAT, LARGEST_EXACT_FLOAT, Categories
from mcdiag.locking import one_thread_at_a_time

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}
_FEW_LEVELS = 4  # are quicker to count one by one
_TRUTHS = pd.Index([False, True])


@dataclass(frozen=True, eq=False)
class Coded:
    """Positions in ``levels``, -1 where missing. ``order`` lists all the categories of a Categorical."""

    codes: Indices
    levels: pd.Index
    order: tuple[Any, ...] | None = None
    ordered: bool = False
    options: Categories | None = None  # the instructions of C() or factor(), if there were any

    @classmethod
    @one_thread_at_a_time()
    def of(cls, values: Any) -> "Coded":
        codes, levels = pd.factorize(values)
        return cls(codes, pd.Index(levels))

    @property
    def is_boolean(self) -> bool:
        return self.levels.dtype == bool and self.order is None

    @property
    def is_text(self) -> bool:
        return len(self.levels) > 0 and described(self.levels) == "text"

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Mask | Indices) -> "Coded":
        return replace(self, codes=self.codes[rows])

    @cached_property
    def counts(self) -> Indices:
        if len(self.levels) <= _FEW_LEVELS:
            return np.array([np.count_nonzero(self.codes == code) for code in range(len(self.levels))], dtype=np.intp)
        return np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:]

    @one_thread_at_a_time()
    def tally(self) -> Counter[Any]:
        """How often each level occurs; of a very large number of levels, only the first."""
        shown = slice(2 * limits.LEVELS)
        return Counter(dict(zip(self.levels[shown].tolist(), self.counts[shown].tolist(), strict=True)))

    @one_thread_at_a_time()
    def trimmed(self) -> "Coded":
        """Without the levels that no row has."""
        used = self.counts > 0
        if used.all() or self.is_boolean:
            return self
        return replace(self, codes=np.append(np.cumsum(used) - 1, -1)[self.codes], levels=self.levels[used])

    @one_thread_at_a_time()
    def to_series(self) -> "pd.Series[Any]":
        if self.order is not None:
            return pd.Series(
                pd.Categorical.from_codes(self.codes, self.levels).set_categories(self.order, self.ordered)
            )
        if self.codes.min(initial=0) >= 0:
            return pd.Series(self.levels.take(self.codes))
        return pd.Series(self.levels).reindex(self.codes).reset_index(drop=True)


def read_values(column: "pd.Series[Any]", name: str) -> np.ndarray | Coded:
    """Numbers keep their type unless they have gaps, and may be a view of the column."""
    dtype = column.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "fiu":
        return column.to_numpy()
    return _converted(column, name)


@one_thread_at_a_time()
def _converted(column: "pd.Series[Any]", name: str) -> np.ndarray | Coded:
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        codes = np.array(column.array.codes, dtype=np.intp)
        return _without_blanks(Coded(codes, dtype.categories, tuple(dtype.categories.tolist()), bool(dtype.ordered)))
    if dtype == np.dtype(bool):
        return Coded(column.to_numpy().astype(np.int8), _TRUTHS)  # one byte each, for tables of dummies
    if dtype.kind in "iu" and not column.hasnans:
        return column.to_numpy(dtype=np.dtype(np.int64 if dtype.kind == "i" else np.uint64))
    if dtype.kind in "fiu":
        return column.to_numpy(dtype=FLOAT, na_value=np.nan)
    try:
        coded = _without_blanks(Coded.of(column))
    except (TypeError, NotImplementedError) as error:
        raise DataError(f"{name!r} holds lists or other containers. Give one value in each cell.") from error
    kind = pd.api.types.infer_dtype(np.asarray(coded.levels)) if len(coded.levels) else "empty"
    if kind == "boolean":
        return Coded(np.append(np.asarray(coded.levels, dtype=np.intp), -1)[coded.codes], _TRUTHS)
    if kind == "complex":
        raise DataError(f"{name!r} holds complex numbers. Use their real part or their modulus.")
    if kind in _NUMBERS:
        return np.append(np.asarray(coded.levels, dtype=FLOAT), np.nan)[coded.codes]
    return coded


def require_exact_levels(name: str, levels: np.ndarray) -> None:
    if np.abs(levels).max(initial=0) >= LARGEST_EXACT_FLOAT:
        raise DataError(f"The levels of {name} have too many digits to tell apart as numbers. Read them as text.")


def read_weights(column: "pd.Series[Any]") -> Array:
    values = read_values(column, "weights")
    if isinstance(values, Coded):
        if not values.is_boolean:
            if what := disguise(str(column.name), dict.fromkeys(values.levels.tolist(), 1)):
                raise DataError(f"The weights must be numbers, but {column.name!r} holds {what}")
            raise DataError(f"The weights must be numbers, not text such as {str(values.levels[0])!r}.")
        return np.where(values.codes < 0, np.nan, values.codes)
    return np.asarray(values, dtype=float)


def _without_blanks(coded: Coded) -> Coded:
    """Text that is only white space is missing, as an empty cell is."""
    if coded.levels.dtype.kind not in "OU":
        return coded
    blank = np.array([isinstance(level, str) and not level.strip() for level in coded.levels.tolist()], dtype=bool)
    return replace(coded, codes=np.where(blank[coded.codes], -1, coded.codes)).trimmed() if blank.any() else coded
