"""A Dask DataFrame as chunks."""

import copy
import itertools
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from mcdiag import progress
from mcdiag.data.tables import Table

T = TypeVar("T")

MERGED_AT_ONCE = 8  # answers


class Partitions:
    """A Dask DataFrame. Jobs run on the workers, and only their merged answer comes back."""

    once = False

    def __init__(self, frame: Any) -> None:
        self._frame = frame
        self.sample = Table(frame._meta)

    def using(self, columns: list[str]) -> "Partitions":
        positions = sorted(set(self.sample.header.locate(columns)))
        return Partitions(self._frame[[self._frame.columns[j] for j in positions]])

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
            level = [
                delayed(_on_copy)(merge, level[i : i + MERGED_AT_ONCE]) for i in range(0, len(level), MERGED_AT_ONCE)
            ]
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
