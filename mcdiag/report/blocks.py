"""What a summary is made of: facts, tables and text, with their numbers still numbers."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mcdiag.locking import one_thread_at_a_time
from mcdiag.report.numbers import Marked, Style, by_type, plain, share, significant

MOST_ROWS = 60
MOST_COEFFICIENTS = 40  # in a table that shows the largest
MUTED, ORDINARY, STRONG, ALARMING = range(-1, 3)  # a cell's emphasis
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def one_line(text: object) -> str:
    """Text with no line breaks or control characters."""
    return _CONTROL.sub(" ", str(text))


@dataclass(frozen=True, eq=False)
class Column:
    """``width`` is the least width in SAS's layout; ``left`` aligns text; ``emphasis`` has an entry for each value."""

    header: Hashable
    values: Any
    style: Style = significant
    left: bool = False
    width: int = 11
    centred: bool = False
    emphasis: Any = None

    @property
    def align(self) -> str:
        if self.centred:
            return "center"
        return "left" if self.left else "right"

    @property
    def has_numbers(self) -> bool:
        return not self.left and self.style is not plain

    def marks(self) -> list[int]:
        return [ORDINARY] * len(self.values) if self.emphasis is None else list(self.emphasis)

    def cells(self, digits: int) -> list[str]:
        values = self.values.tolist() if isinstance(self.values, np.ndarray) else self.values
        cells = [self.style(value, digits) for value in values]
        return cells if self.style is significant else [one_line(cell) for cell in cells]

    def take(self, rows: Iterable[int]) -> "Column":
        rows = list(rows)
        emphasis = None if self.emphasis is None else [self.emphasis[i] for i in rows]
        return replace(self, values=[self.values[i] for i in rows], emphasis=emphasis)


def panels(widths: Sequence[int], gap: int, page: int) -> list[list[int]]:
    """Which columns of a table go in each panel, so that it fits the page. Each panel repeats the first."""
    found = [[0]]
    for column in range(1, len(widths)):
        with_it = [*found[-1], column]
        if len(found[-1]) > 1 and sum(widths[j] for j in with_it) + gap * (len(with_it) - 1) > page:
            found.append([0])
        found[-1].append(column)
    return found


def label_column(labels: Iterable[Any], header: str = "") -> Column:
    return Column(header, list(labels), plain, left=True)


def loading_column(header: Hashable, vector: Any) -> Column:
    """An eigenvector. Entries of at least half the size of its largest are marked, and the rest muted."""
    sizes = np.abs(vector)
    return Column(header, vector, share, emphasis=np.where(sizes >= sizes.max() / 2, STRONG, MUTED))


@one_thread_at_a_time()
def frame_columns(frame: pd.DataFrame, styles: Mapping[str, Style] | None = None) -> list[Column]:
    """A frame's columns under their own names. Those of the style ``plain`` are text."""
    chosen = [(styles or {}).get(str(name), significant) for name in frame.columns]
    pairs = zip(frame.items(), chosen, strict=True)
    return [Column(name, column.to_numpy(), style, left=style is plain) for (name, column), style in pairs]


@dataclass(frozen=True, eq=False)
class PrintedTable:
    """The first column labels the rows. ``spanner`` names the columns from ``spanned`` on.

    A journal's table has a pair of rows for each coefficient, and then a rule above its ``first_measure``.
    """

    title: str
    columns: Sequence[Column]
    notes: Sequence[str] = ()
    sas: bool = False
    spanner: str = ""
    spanned: int = 0
    first_measure: int | None = None
    ruled: Sequence[int] = ()  # the rows of a listing that have a rule above them

    def cut(self, badness: Any, what: str, source: str, most: int = MOST_ROWS, dummies: Any = None) -> "PrintedTable":
        """At most ``most`` rows, in their order: those of greatest ``badness``. ``source`` has them all.

        The rows that ``dummies`` marks get only the room that the others leave.
        """
        count = len(self.columns[0].values)
        if count <= most:
            return self
        order = np.argsort(-np.nan_to_num(np.asarray(badness, dtype=float), nan=np.inf), kind="stable")
        if dummies is not None and np.any(dummies):
            order = order[np.argsort(np.asarray(dummies)[order], kind="stable")]
            what = f"terms of one column before the others, and then {what}"
        rows = np.sort(order[:most])
        columns = [column.take(rows) for column in self.columns]
        note = f"Showing {most} of {count:,} rows: {what}. {source} has them all."
        return replace(self, columns=columns, notes=[note, *self.notes])

    @property
    def headers(self) -> list[str]:
        return [one_line(column.header) for column in self.columns]

    def to_frame(self) -> pd.DataFrame:
        labels, *others = self.columns
        frame = pd.DataFrame(
            {i: [v.value if isinstance(v, Marked) else v for v in column.values] for i, column in enumerate(others)}
        )
        frame.columns = pd.Index(self.headers[1:])
        return frame.set_axis(pd.Index(list(labels.values), name=labels.header or None))


@dataclass(frozen=True, eq=False)
class Facts:
    """Named values, read down and then across. ``wide`` ones are text with a line each."""

    wide: Sequence[tuple[str, str]]
    pairs: Sequence[tuple[str, Any] | tuple[str, Any, Style]] = ()
    sas: bool = False

    def cells(self, digits: int) -> list[tuple[str, str]]:
        return [(name, one_line((style[0] if style else by_type)(value, digits))) for name, value, *style in self.pairs]

    def to_frame(self) -> pd.DataFrame:
        items = [*self.wide, *self.pairs]
        return pd.DataFrame({"value": [item[1] for item in items]}, index=[item[0] for item in items], dtype=object)


@dataclass(frozen=True)
class Item:
    """A point in a list, with an equation or a call to set out on its own line, and ``more`` of them below it."""

    text: str
    code: str = ""
    wraps: bool = False  # a call must stay on one line to be pasted
    more: Sequence[str] = ()

    @property
    def lines(self) -> list[str]:
        return [one_line(code) for code in (self.code, *self.more) if code]


@dataclass(frozen=True, eq=False)
class Text:
    """With a ``verdict``, such as "severe", the first sentence states it and is marked."""

    title: str
    paragraphs: Sequence[str] = ()
    items: Sequence[Item] = ()
    verdict: str = ""


Block = Facts | PrintedTable | Text
