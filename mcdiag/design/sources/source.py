"""Where the rows behind some moments are, and what can still be asked of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, TypeVar

import numpy as np
import pandas as pd

from mcdiag.core.linalg import Array, Indices, Mask
from mcdiag.core.moments.moments import Moments
from mcdiag.core.rows import Labels, Mixing, Rows
from mcdiag.data.alignment import RowLabels
from mcdiag.data.tables import Table
from mcdiag.data.unused import UnusedRows
from mcdiag.errors import DataError

T = TypeVar("T")
S = TypeVar("S", bound="Source")


class Source:
    """The rows of a design. A ``purpose`` names the request, for the error."""

    @property
    def base(self) -> "TableSource":
        """What is known of the table that they came from. In a fold or a draw, that is nothing."""
        return NoRows([])

    @property
    def has_rows(self) -> bool:
        return False

    @property
    def part(self) -> Indices | None:
        """In a fold, which of the whole design's rows these are."""
        return None

    def read_response(self, purpose: str) -> Array:
        """y as it was read, before any effects were absorbed."""
        return self.rows(purpose).matrix[:, -1]

    def rows(self, purpose: str = "This") -> Rows:
        """[X, y]."""
        raise DataError(f"{purpose} needs individual rows, which this fit does not hold.")

    def split(self, labels: Labels, count: int) -> list[Moments]:
        """The moments for each label from 0 to ``count`` - 1; rows labelled -1 are in none."""
        return self.rows("Cross-validation").split(labels, count)

    def reduced(self, job: Callable[[Rows, Labels], T], merge: Callable[[Sequence[T]], T], per_row: Labels) -> T:
        """``job`` on each piece of the rows and the same piece of ``per_row``, with the answers merged."""
        return job(self.rows(), per_row)


class TableSource(Source):
    """The user's data. By default nothing is left but the columns' ``names``."""

    names: list[str]
    labels: RowLabels | None = None
    unused: UnusedRows | None = None
    by_position: ClassVar[bool] = False  # whether new rows that have no names are design columns

    @property
    def base(self) -> "TableSource":
        return self

    @property
    def can_refit(self) -> bool:
        """Whether a formula with new terms can be fitted."""
        return self.has_rows

    def table(self, columns: list[str] | None = None) -> Table:
        """The original columns on the rows used. With no rows, it is a header to read a formula against."""
        return Table(pd.DataFrame(np.empty((0, len(self.names))), columns=self.names))

    def whole_columns(self, columns: list[str]) -> pd.DataFrame | None:
        """Some columns on every row of the table, if they are held so."""
        return None

    def adapted(self, new: Table) -> Table:
        """New rows, with the columns that the encoder reads."""
        return new


class NoRows(TableSource):
    def __init__(self, names: list[str]) -> None:
        self.names = names


@dataclass(frozen=True, eq=False)
class DerivedSource(Source):
    """The ``parent``'s rows, with design columns that a subclass makes from its own in ``_rows``."""

    parent: Source

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_rows"}

    @property
    def base(self) -> TableSource:
        return self.parent.base

    @property
    def has_rows(self) -> bool:
        return self.parent.has_rows

    @property
    def part(self) -> Indices | None:
        return self.parent.part

    def read_response(self, purpose: str) -> Array:
        return self.parent.read_response(purpose)

    def rows(self, purpose: str = "This") -> Rows:
        return self._rows if self.has_rows else self.parent.rows(purpose)

    @cached_property
    def _rows(self) -> Rows:
        raise NotImplementedError


def nearest(kind: type[S], source: Source) -> S | None:
    """The first of a ``kind`` among a source and those that it is derived from."""
    if isinstance(source, kind):
        return source
    return nearest(kind, source.parent) if isinstance(source, DerivedSource) else None


@dataclass(frozen=True, eq=False)
class MixedSource(DerivedSource):
    mixing: Mixing

    def split(self, labels: Labels, count: int) -> list[Moments]:
        return [self.mixing.moments(moments) for moments in self.parent.split(labels, count)]

    @cached_property
    def _rows(self) -> Rows:
        return self.mixing.rows(self.parent.rows())


@dataclass(frozen=True, eq=False)
class FoldSource(Source):
    """The ``parent``'s rows that are in the ``chosen`` cells or, if not ``inside``, in all the others."""

    parent: Source
    cells: Labels
    chosen: Indices
    inside: bool

    @property
    def has_rows(self) -> bool:
        return self.parent.has_rows

    @property
    def part(self) -> Indices:
        outer = self.parent.part
        return np.flatnonzero(self.taken) if outer is None else outer[self.taken]

    def read_response(self, purpose: str) -> Array:
        return self.parent.read_response(purpose)[self.taken]

    def rows(self, purpose: str = "This") -> Rows:
        return self.parent.rows(purpose).take(np.flatnonzero(self.taken))

    def split(self, labels: Labels, count: int) -> list[Moments]:
        padded = np.full(len(self.cells), -1, dtype=labels.dtype)
        padded[self.taken] = labels
        return self.parent.split(padded, count)

    @property
    def taken(self) -> Mask:
        if len(self.chosen) == 1:
            return np.asarray((self.cells == int(self.chosen[0])) == self.inside)
        return np.isin(self.cells, self.chosen, invert=not self.inside)
