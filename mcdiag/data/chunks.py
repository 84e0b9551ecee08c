"""Data that come in pieces: running one job on every piece, and merging the answers."""

import copy
import itertools
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Protocol, TypeVar

from mcdiag import progress
from mcdiag.data.tables import Table
from mcdiag.errors import DataError

T = TypeVar("T")


class Chunks(Protocol):
    """``sample`` has the columns, and perhaps some rows. A job gets a chunk, and its own entry of ``extras``."""

    sample: Table
    once: bool

    def using(self, columns: list[str]) -> "Chunks": ...

    def first(self, job: Callable[[Table], T | None]) -> T | None:
        """The first answer that is not None."""

    def reduce(
        self,
        job: Callable[[Table, Any], T],
        merge: Callable[[Sequence[T]], T],
        finish: Callable[[T], T] | None = None,
        extras: Iterable[Any] = (),
    ) -> T: ...


def as_chunks(data: Any) -> Chunks | None:
    """The chunks, if ``data`` is not one table."""
    dask = sys.modules.get("dask.dataframe")
    if dask is not None and isinstance(data, dask.DataFrame):
        return _Partitions(data)
    if callable(data) and not hasattr(data, "columns"):
        return _InTurn(data, once=False)
    if isinstance(data, Iterator) or (isinstance(data, list | tuple) and data and hasattr(data[0], "columns")):
        return _InTurn(lambda: data, once=isinstance(data, Iterator))
    return None


class _InTurn:
    """Chunks read one after another. What was read to look ahead is kept for the next pass."""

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
        self._rest = self._rest or self._tables()
        for position in itertools.count():
            self._seen += itertools.islice(self._rest, position == len(self._seen))
            if position == len(self._seen):
                break
            if (answer := job(self._seen[position])) is not None:
                return answer
        return None

    def reduce(
        self,
        job: Callable[[Table, Any], T],
        merge: Callable[[Sequence[T]], T],
        finish: Callable[[T], T] | None = None,
        extras: Iterable[Any] = (),
    ) -> T:
        answers: list[T] = []
        each = itertools.chain(extras, itertools.repeat(None))
        for table in progress.track(self._pass(), "chunks"):
            answers.append(job(table, next(each)))
            if len(answers) == 8:
                answers = [merge(answers)]
        if not answers:
            raise DataError("The data function gave no chunks when called again. It must start afresh on each call.")
        return merge(answers) if finish is None else finish(merge(answers))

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


class _Partitions:
    """A Dask DataFrame. Jobs run on the workers, and only their merged answer comes back."""

    once = False

    def __init__(self, frame: Any) -> None:
        self._frame = frame
        self.sample = Table(frame._meta)

    def using(self, columns: list[str]) -> "_Partitions":
        positions = sorted(set(self.sample.header.locate(columns)))
        return _Partitions(self._frame[[self._frame.columns[j] for j in positions]])

    def first(self, job: Callable[[Table], T | None]) -> T | None:
        from dask.delayed import delayed

        answers = (delayed(_on_table)(_Opaque(job), part).compute() for part in self._frame.to_delayed())
        return next((answer for answer in answers if answer is not None), None)

    def reduce(
        self,
        job: Callable[[Table, Any], T],
        merge: Callable[[Sequence[T]], T],
        finish: Callable[[T], T] | None = None,
        extras: Iterable[Any] = (),
    ) -> T:
        from dask.delayed import delayed

        pairs = zip(self._frame.to_delayed(), itertools.chain(extras, itertools.repeat(None)), strict=False)
        shared = delayed(_Opaque(job), traverse=False)
        level = leaves = [delayed(_on_table)(shared, part, extra) for part, extra in pairs]
        while len(level) > 1:
            level = [delayed(_on_copy)(merge, level[i : i + 8]) for i in range(0, len(level), 8)]
        root = level[0] if finish is None else delayed(_on_copy)(finish, level[0])
        answer: T = _compute(root, leaves)
        return answer


class _Opaque:
    """Keeps Dask from searching a job's arguments for tasks."""

    def __init__(self, job: Callable[..., Any]) -> None:
        self.job = job


def _on_table(opaque: _Opaque, frame: Any, *extra: Any) -> Any:
    return opaque.job(Table(frame), *extra)


def _on_copy(step: Callable[[Any], Any], answers: Any) -> Any:
    """A task may be run again after a worker dies, so it must leave its inputs as they were."""
    return step(copy.deepcopy(answers))


def _compute(root: Any, leaves: list[Any]) -> Any:
    distributed = sys.modules.get("distributed")
    try:
        client = distributed.get_client() if distributed else None
    except ValueError:
        client = None
    if client is None or distributed is None:
        from tqdm.dask import TqdmCallback

        with TqdmCallback(desc="mcdiag", delay=progress.DELAY, leave=False, disable=not progress.enabled):
            return root.compute()
    answer, *parts = client.compute([root, *leaves])
    for part in progress.track(distributed.as_completed(parts), "partitions", len(parts)):
        if part.status == "error":
            part.result()
    return answer.result()
