"""Taking any kind of in-memory table as a pandas DataFrame."""

import contextlib
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mcdiag.errors import DataError
from mcdiag.formula.header import Header
from mcdiag.locking import one_thread_at_a_time

_FEW_COLUMNS = 12
_FIRST_ROWS = 50  # enough to rule out most columns at once
SHORT = 2000  # rows; with fewer, a copy costs less than taking the columns one by one


class Table:
    """A table's header, and its columns on request: other libraries' are converted only when used."""

    def __init__(self, data: Any) -> None:
        self._data = _native(data)
        self._is_pandas = isinstance(self._data, pd.DataFrame)
        first = next(iter(data.values()), None) if isinstance(data, Mapping) else data
        self.has_index = isinstance(first, pd.DataFrame | pd.Series)
        if self._is_pandas and self._data.columns.nlevels > 1:
            raise DataError("The table's columns have several header levels. Give each column one name.")
        self._wraps_arrays = isinstance(data, Mapping | list | tuple | np.ndarray)
        self._is_array = isinstance(data, list | tuple | np.ndarray) and isinstance(self._data.columns, pd.RangeIndex)
        if self._is_array:
            self._data.columns = pd.Index([f"x{j + 1}" for j in range(self._data.shape[1])], dtype=object)
        self._columns: dict[int, pd.Series[Any]] = {}
        self.index: pd.Index = self._data.index if self._is_pandas else pd.RangeIndex(len(self._data))
        self.header = Header(self._data.columns.tolist() if self._is_pandas else self._data.columns, self.index.names)

    @cached_property
    def index_columns(self) -> set[str]:
        """Where Arrow and Parquet keep the index of the pandas table that they were made from."""
        schema = None if self._is_pandas else getattr(self._data.to_native(), "schema", None)
        recorded = (getattr(schema, "pandas_metadata", None) or {}).get("index_columns", [])
        unnamed = {f"__index_level_{level}__" for level in range(10)}
        return {name for name in recorded if isinstance(name, str)} | (unnamed & self.header.positions.keys())

    @one_thread_at_a_time()
    def column(self, position: int) -> "pd.Series[Any]":
        if position not in self._columns:
            if not self._is_pandas:
                column = _from_narwhals(self._data.get_column(self.header.names[position]))
            elif self._data.columns.is_unique:
                column = self._data[self.header.labels[position]]
            else:
                column = self._data.iloc[:, position]
            if isinstance(column.dtype, pd.ArrowDtype) and column.dtype.kind not in "fiu":
                column = _from_arrow(column.array.__arrow_array__()).set_axis(self.index)
            self._columns[position] = column
        return self._columns[position]

    def named(self, name: str) -> "pd.Series[Any]":
        """A column that the model needs, under the name that the model has for it."""
        column = self.column(self.header.locate([name])[0])
        return column if column.name == name else column.rename(name)

    def share(self) -> Any:
        """While this is held, an edit to the table leaves its columns' arrays as they are. None if nothing can."""
        if not self._is_pandas:
            return self._data
        copies_on_write = int(pd.__version__.split(".")[0]) >= 3 or pd.get_option("mode.copy_on_write") is True
        return self._data.copy(deep=False) if copies_on_write and not self._wraps_arrays else None

    def holds_ones(self, position: int) -> bool:
        column = self.column(position).dropna()
        return not len(column) or (column.dtype.kind in "fiu" and bool((column == 1).all()))

    def unnamed_ones(self) -> list[int]:
        """The columns of ones that have a position or a number in place of a name."""
        unnamed = [j for j, label in enumerate(self.header.labels) if self._is_array or not isinstance(label, str)]
        if not unnamed or not len(self.index):
            return []
        starts_with_ones = self._data.head(_FIRST_ROWS).eq(1).all().to_numpy()
        return [j for j in unnamed if starts_with_ones[j] and self.holds_ones(j)]

    def to_frame(self) -> pd.DataFrame:
        if self._is_pandas:
            frame: pd.DataFrame = self._data
            return frame
        return pd.DataFrame({name: self.column(j) for j, name in enumerate(self.header.names)})

    @one_thread_at_a_time()
    def head(self, count: int) -> "Table":
        """A copy of the first rows."""
        return Table(self._data.head(count).copy() if self._is_pandas else self._data.head(count).to_native())

    def dtypes_other_than_float(self, names: list[str]) -> dict[str, np.dtype[Any]]:
        """Of these numeric columns, those that are integers or float32, with their types."""
        positions = self.header.locate(names)
        if self._is_pandas and len(names) > _FEW_COLUMNS:
            dtypes = self._data.dtypes.tolist()
            found = [dtypes[position] for position in positions]
        else:
            found = [self.column(position).dtype for position in positions]
        plain = {dtype: np.dtype(getattr(dtype, "numpy_dtype", dtype)) for dtype in set(found) if dtype.kind in "fiu"}
        wanted = {dtype: numpy for dtype, numpy in plain.items() if numpy != np.float64}
        return (
            {name: wanted[dtype] for name, dtype in zip(names, found, strict=True) if dtype in wanted} if wanted else {}
        )

    def block(self, start: int, stop: int) -> np.ndarray | None:
        """Adjacent columns of plain numbers as one array, unless that means copying a tall table."""
        if not self._is_pandas:
            return np.asarray(self._data[self.header.names[start:stop]].to_numpy()) if len(self.index) < SHORT else None
        part = self._data.iloc[:, start:stop]
        if part.size > 2**22 and not np.may_share_memory(part.iloc[:1].to_numpy(), self.column(start).to_numpy()):
            return part.to_numpy() if len(part) < SHORT else None
        return np.asarray(part.to_numpy())

    def plain_dtypes(self) -> list[str]:
        """For each column 'f' or 'i' if it is a plain array of floats or integers, else ''."""
        if not self._is_pandas:
            return ["f" if dtype.is_float() else "" for dtype in self._data.schema.values()]
        dtypes = self._data.dtypes.tolist()
        kinds = {id(d): d.kind if isinstance(d, np.dtype) and d.kind in "fi" else "" for d in set(dtypes)}
        return [kinds.get(id(dtype), "") for dtype in dtypes]


def is_lazy_mapping(data: Any) -> bool:
    """Whether it is a dict that lists no columns and fetches each on request, as patsy allows."""
    return isinstance(data, dict) and not data and hasattr(data, "__missing__") and not isinstance(data, defaultdict)


def looked_up(data: Any, names: Iterable[str]) -> Any:
    """A lazy mapping as a dict of those of ``names`` that it has. Any other data stay as they are."""
    if not is_lazy_mapping(data):
        return data
    columns = {}
    for name in names:
        with contextlib.suppress(KeyError):
            columns[name] = data[name]
    return columns


def _native(data: Any) -> Any:
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, pd.Series):
        return data.to_frame()
    if isinstance(data, Mapping | list | tuple | np.ndarray):
        try:
            return _from_python(data)
        except (ValueError, TypeError) as error:
            raise DataError(f"The data do not form a table: {error}. Give columns of equal length.") from error
    import narwhals

    if (pyarrow := sys.modules.get("pyarrow")) is not None and isinstance(data, pyarrow.RecordBatch):
        data = pyarrow.Table.from_batches([data])
    table = narwhals.from_native(data, pass_through=True)
    if isinstance(table, narwhals.LazyFrame) and table.implementation.is_polars():
        table = table.collect()
    if not isinstance(table, narwhals.DataFrame):
        hint = " Read the file first, with pandas." if isinstance(data, str) else ""
        raise DataError(
            f"The data must be a pandas, polars or pyarrow table, a dict of columns or a 2-D array, "
            f"not {type(data).__name__}.{hint}"
        )
    return table


@one_thread_at_a_time()
def _from_python(data: Any) -> pd.DataFrame:
    if isinstance(data, np.ma.MaskedArray) and data.dtype.names:
        data = {name: data[name] for name in data.dtype.names}
    if isinstance(data, Mapping):
        one_row = all(np.ndim(value) == 0 for value in data.values())
        columns = {name: _unmasked(values) for name, values in data.items()}
        return pd.DataFrame(columns, index=[0] if one_row else None, copy=False)
    return pd.DataFrame(data, copy=False)


def _unmasked(values: Any) -> Any:
    """pandas would hold masked integers as floats, and lose the last digits of large ones."""
    if isinstance(values, np.ma.MaskedArray) and values.dtype.kind in "iu":
        return pd.arrays.IntegerArray(values.data, np.ma.getmaskarray(values))
    return values


def _from_narwhals(column: Any) -> "pd.Series[Any]":
    """narwhals' own conversion needs pyarrow, and loses time zones and a dictionary's nulls."""
    import narwhals

    if column.implementation.is_pyarrow():
        return _from_arrow(column.to_native())
    is_text = column.dtype in (narwhals.String, narwhals.Enum, narwhals.Categorical)
    if not (is_text and column.implementation.is_polars() and len(column) >= SHORT):
        return _through_numpy(column)
    # Making a Python string is slow, so each is made once.
    distinct = column.unique().sort(nulls_last=True)
    text = column.to_native().cast(str)
    known = distinct.to_native().drop_nulls().cast(str)
    positions = text.cast(sys.modules["polars"].Enum(known)).to_physical().cast(int).fill_null(len(known))
    return pd.Series(_through_numpy(distinct).take(positions.to_numpy()).reset_index(drop=True))


def _through_numpy(column: Any) -> "pd.Series[Any]":
    import narwhals

    dtype = column.dtype
    if dtype in (narwhals.Enum, narwhals.Categorical):
        levels = column.to_native().dtype.categories.to_list() if dtype == narwhals.Enum else None
        return pd.Series(pd.Categorical(column.cast(narwhals.String).to_numpy(), levels, ordered=levels is not None))
    if dtype.is_integer() and column.null_count():
        return _integers_with_gaps(column.fill_null(0).to_numpy(), column.is_null().to_numpy())
    if (zone := getattr(dtype, "time_zone", None)) is not None:
        in_utc = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None).to_numpy()
        return pd.Series(in_utc).dt.tz_localize("UTC").dt.tz_convert(zone)
    values = column.to_numpy()
    if values.ndim != 1:
        return pd.Series(values.tolist())
    return pd.Series(values, dtype=values.dtype if values.dtype.kind == "O" else None, copy=False)


def _from_arrow(array: Any) -> "pd.Series[Any]":
    import pyarrow

    if pyarrow.types.is_integer(array.type) and array.null_count:
        return _integers_with_gaps(np.asarray(array.fill_null(0)), np.asarray(array.is_null()))
    if pyarrow.types.is_dictionary(array.type):
        dictionaries = [piece.dictionary for piece in array.chunks]
        if any(values.null_count or len(values.unique()) < len(values) for values in dictionaries):
            array = array.cast(array.type.value_type)  # pandas' categories must be distinct, and not null
    return pd.Series(array.to_pandas(date_as_object=False))


def _integers_with_gaps(values: np.ndarray, gaps: np.ndarray) -> "pd.Series[Any]":
    return pd.Series(pd.arrays.IntegerArray(values, gaps))
