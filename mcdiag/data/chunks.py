"""Data that come in pieces: running one job on every piece, and merging the answers."""

import itertools
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from mcdiag import progress
from mcdiag.data.partitions import MERGED_AT_ONCE, Partitions
from mcdiag.data.tables import Table
from mcdiag.errors import DataError

T = TypeVar("T")


class _InTurn:
    """Chunks read one after another. What was read to look ahead is kept for the next pass.

    ``sample`` has the columns, and perhaps some rows.
    """

    def __init__(self, start: Callable[[], Iterable[Any]], once: bool) -> None:
        self._start, self.once = start, once
        self._seen: list[Table] = []
        self._rest: Iterator[Table] | None = None
        first = self.first(lambda table: table)
        if first is None:
            raise DataError("The data gave no chunks. An iterator can be read only once; make a new one.")
        self.sample = first.head(1000)

    def using(self, columns: list[str]) -> "_InTurn":
        return self

    def first(self, job: Callable[[Table], T | None]) -> T | None:
        """The first answer that is not None."""
        answers = map(job, self._looking_ahead())
        return next((answer for answer in answers if answer is not None), None)

    def reduce(
        self,
        job: Callable[[Table, Any], T],
        merge: Callable[[Sequence[T]], T],
        finish: Callable[[T], T] | None = None,
        extras: Iterable[Any] = (),
    ) -> T:
        """The ``job`` gets a chunk, and its own entry of ``extras``."""
        answers: list[T] = []
        each = itertools.chain(extras, itertools.repeat(None))
        for table in progress.track(self._pass(), "chunks"):
            answers.append(job(table, next(each)))
            if len(answers) == MERGED_AT_ONCE:
                answers = [merge(answers)]
        if not answers:
            raise DataError("The data function gave no chunks when called again. It must start afresh on each call.")
        return merge(answers) if finish is None else finish(merge(answers))

    def _looking_ahead(self) -> Iterator[Table]:
        """The chunks, each kept once it has been read."""
        yield from list(self._seen)
        self._rest = self._rest or self._tables()
        for table in self._rest:
            self._seen.append(table)
            yield table

    def _pass(self) -> Iterator[Table]:
        seen, rest, self._seen, self._rest = self._seen, self._rest, [], None
        while seen:
            yield seen.pop(0)
        yield from rest or self._tables()

    def _tables(self) -> Iterator[Table]:
        chunks = self._start()
        if hasattr(chunks, "columns") and not isinstance(chunks, Iterator):
            chunks = [chunks]
        if not isinstance(chunks, Iterable):
            raise DataError(f"The data function must return an iterable of tables, not {type(chunks).__name__}.")
        return map(Table, chunks)


Chunks = _InTurn | Partitions


def as_chunks(data: Any) -> Chunks | None:
    """The chunks, if ``data`` is not one table."""
    dask = sys.modules.get("dask.dataframe")
    if dask is not None and isinstance(data, dask.DataFrame):
        return Partitions(data)
    if callable(data) and not hasattr(data, "columns"):
        return _InTurn(data, once=False)
    if isinstance(data, Iterator) or (isinstance(data, list | tuple) and data and hasattr(data[0], "columns")):
        return _InTurn(lambda: data, once=isinstance(data, Iterator))
    return None
