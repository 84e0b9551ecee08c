"""Designs from chunks: passes to learn levels and transforms, then one to find the moments."""

import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from mcdiag.core.linalg import Array
from mcdiag.core.moments.moments import Moments, merge
from mcdiag.core.resampling.folds import DEFAULT_FOLDS, Folds, deal, merge_by_fold
from mcdiag.core.rows import Labels, Rows, with_response
from mcdiag.data.batch import Batch, Learnt, Request, RowCounts
from mcdiag.data.checks.layout import Totals
from mcdiag.data.chunks import Chunks
from mcdiag.data.column_types import is_same_type
from mcdiag.data.passes import checksum
from mcdiag.data.tables import Table
from mcdiag.data.variables import Variables
from mcdiag.design.design import Design, Origin, checked_moments, require_rows
from mcdiag.design.encoding.encoder import Encoder
from mcdiag.design.encoding.observed import Observed
from mcdiag.design.encoding.precision import SinglePrecision, single_precision
from mcdiag.errors import DataError
from mcdiag.formula.evaluate.steps import Rule
from mcdiag.formula.expression import Expression
from mcdiag.formula.terms import Formula

T = TypeVar("T")

MOST_FOLDS = 1000
_LEAVE_OUT_TOTALS = "Leave it out when the chunks are read."
PASS_A_FUNCTION = "Pass a function that returns the chunks, such as lambda: pd.read_csv(path, chunksize=100_000)."


@dataclass(frozen=True, eq=False)
class _Reduced:
    """Some chunks as the moments of each fold, with each chunk's count of rows used and its checksum."""

    by_fold: list[Moments]
    counts: RowCounts
    sizes: list[int]
    checksums: list[int]
    precision: SinglePrecision | None  # None if there were no rows
    totals: Totals | None


@dataclass(eq=False)
class ChunkSource(Origin):
    """A way back to chunks. A pickle leaves the chunks behind."""

    chunks: Chunks | None
    names: list[str]
    request: Request
    encoder: Encoder
    whole: _Reduced

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "chunks": None}

    @property
    def can_refit(self) -> bool:
        return self.chunks is not None

    def rebuilt(self, design: Design, formula: Formula, data: Table | None) -> Design:
        if data is not None:
            raise DataError("This fit reads its chunks again for any new column, so update() takes no data.")
        request = replace(self.request, variables=list(dict.fromkeys([*self.request.variables, *formula.variables])))
        chunks = self._again("A refit")
        unchanged = chunks.using(self.request.all_columns)
        job = functools.partial(_checksums, self.request, self.encoder.learnt)
        _require_unchanged(self.whole.checksums, unchanged.reduce(job, _joined))
        new = design_in_chunks(formula, chunks, request)
        if new.counts.used != design.counts.used:
            raise DataError(
                "A new column is missing in some of the fit's rows, and a refit keeps the same rows. Start a new fit."
            )
        return replace(design, counts=design.counts.with_fills_of(new.counts)).with_columns_of(new)

    def rows(self, purpose: str) -> Rows:
        raise DataError(
            f"{purpose} needs individual rows, which a fit from chunks does not keep. Fit a table in memory."
        )

    def read_response(self, purpose: str) -> Array:
        self._again(purpose)
        return self.reduced(_response, np.concatenate, np.zeros(self.whole.counts.used, dtype=np.int8))

    def split(self, labels: Labels, count: int) -> list[Moments]:
        if len(self.whole.by_fold) == count and np.array_equal(labels, Folds().labels(len(labels))):
            return self.whole.by_fold
        if count > MOST_FOLDS:
            self.rows(f"Cross-validation with more than {MOST_FOLDS:,} folds")
        chunks = self._again("Cross-validation on other than the default folds").using(self.request.all_columns)
        pieces = self._by_chunk(labels)
        again = chunks.reduce(functools.partial(_reduce, self.encoder, self.request, count + 1), _merge, extras=pieces)
        _require_unchanged(self.whole.checksums, again.checksums)
        return again.by_fold[:count]

    def reduced(self, job: Callable[[Rows, Labels], T], merge: Callable[[Sequence[T]], T], per_row: Labels) -> T:
        chunks = self._again("This").using(self.request.all_columns)
        answer: T
        answer, checksums = chunks.reduce(
            functools.partial(_on_rows, job, self.encoder, self.request),
            functools.partial(_merge_checked, merge),
            extras=self._by_chunk(per_row),
        )
        _require_unchanged(self.whole.checksums, checksums)
        return answer

    def _by_chunk(self, per_row: Labels) -> list[Labels]:
        return np.split(per_row, np.cumsum(self.whole.sizes)[:-1])

    def _again(self, purpose: str) -> Chunks:
        if self.chunks is None:
            raise DataError(
                f"{purpose} must read the data again, but this fit came from an iterator, a pickle or a copy. "
                + PASS_A_FUNCTION
            )
        return self.chunks


def design_in_chunks(formula: Formula, chunks: Chunks, request: Request) -> Design:
    reading = chunks.using(request.all_columns)
    encoder, checksums = _learn(formula, reading, request)
    count = 1
    extras: Iterable[Any] = ()
    if chunks.once:  # there will be no second pass, so deal the default folds in this one
        count, extras = DEFAULT_FOLDS, itertools.repeat(_dealer())
    whole = reading.reduce(functools.partial(_reduce, encoder, request, count), _merge, extras=extras)
    _require_unchanged(checksums, whole.checksums)
    require_rows(whole.counts)
    if whole.totals is not None:
        whole.totals.refuse(_LEAVE_OUT_TOTALS)
    source = ChunkSource(None if chunks.once else chunks, chunks.sample.header.names, request, encoder, whole)
    with np.errstate(all="ignore"):
        moments = checked_moments(encoder, merge(whole.by_fold), whole.precision)
    return Design(layout=encoder, about_means=moments, source=source, counts=whole.counts)


def require_by_row(expression: Expression, may_learn: bool) -> None:
    """Raise unless the code shows that an expression means in each chunk what it means on all the rows."""
    if expression.has(Rule.STATISTIC) or (expression.has(Rule.LEARNS) and not may_learn):
        instead = "center() or scale(), or a number" if may_learn else "a number"
        raise DataError(
            f"{expression} takes a statistic, which would depend on the other rows of its chunk. In its place, use "
            f"{instead}."
        )
    if expression.has(Rule.ACROSS_ROWS):
        raise DataError(
            f"{expression} may depend on the other rows of its chunk. Compute it as a column before the data are cut "
            "into chunks or, if it works row by row, as each chunk is read."
        )


def learnt_in_chunks(formula: Formula, chunks: Chunks, request: Request) -> Learnt:
    """As much as it takes to tell which rows are complete."""
    return _learn(formula, chunks, request)[0].learnt if formula.expressions else Learnt()


def _learn(formula: Formula, chunks: Chunks, request: Request) -> tuple[Encoder, list[int] | None]:
    """One chunk is enough if all is plain numbers. Otherwise each layer of learning takes a pass, with checksums."""
    for expression in formula.expressions:
        require_by_row(expression, may_learn=True)
    learnt = (
        Learnt({}, chunks.first(functools.partial(_column_types, request)) or {}) if formula.expressions else Learnt()
    )
    observed = chunks.first(functools.partial(_glance, formula, request))
    if observed is None or isinstance(observed, Observed):
        return Encoder(formula, learnt, (observed or Observed()).kinds(formula)), None
    if chunks.once:
        raise DataError(
            f"{observed} must see all the rows before the fit, and an iterator can be read once. {PASS_A_FUNCTION}"
        )
    checksums = None
    while True:
        observed = chunks.reduce(
            functools.partial(_observe, formula, request, learnt), _merge_observed, Observed.finish
        )
        _require_unchanged(checksums, observed.checksums)
        checksums = observed.checksums
        types = learnt.column_types
        is_settled = all(name in types and is_same_type(types[name], t) for name, t in observed.column_types.items())
        types.update(observed.column_types)
        if is_settled and not observed.learning:
            return Encoder(formula, learnt, observed.kinds(formula)), checksums
        for (expression, step), transform in observed.learning.items():
            learnt.states.setdefault(expression, {})[step] = transform


def _column_types(request: Request, table: Table) -> dict[str, Any] | None:
    batch = Batch(table, request, learnt=Learnt())
    return batch.column_types() if len(batch) else None


def _glance(formula: Formula, request: Request, table: Table) -> Observed | str | None:
    """What one chunk shows if it settles everything, or else the name of a variable that it does not."""
    batch = Batch(table, request, learnt=Learnt())
    if not len(batch):
        return None
    observed = Observed.of(formula, Variables(batch))
    return observed.unsettled() or observed


def _observe(formula: Formula, request: Request, learnt: Learnt, table: Table, _: None) -> Observed:
    batch = Batch(table, request, learnt=learnt)
    return replace(Observed.of(formula, Variables(batch)), checksums=[checksum(batch)])


def _merge_observed(parts: Sequence[Observed]) -> Observed:
    return functools.reduce(Observed.merge, parts)


def _checksums(request: Request, learnt: Learnt, table: Table, _: None) -> list[int]:
    return [checksum(Batch(table, request, learnt=learnt))]


def _joined(lists: Sequence[list[int]]) -> list[int]:
    return [item for items in lists for item in items]


def _reduce(
    encoder: Encoder, request: Request, count: int, table: Table, labels: Labels | Callable[[int], Labels] | None
) -> _Reduced:
    batch = Batch(table, request, learnt=encoder.learnt)
    if (totals := Totals.of(batch)) is not None:
        totals.refuse(_LEAVE_OUT_TOTALS)
    rows = batch.rows(encoder.encode(Variables(batch)))
    checksums = [] if callable(labels) else [checksum(batch)]  # what is dealt as it comes is read only once
    labels = labels(len(batch)) if callable(labels) else labels
    if count > 1 and (labels is None or len(labels) != len(batch)):
        raise _changed()
    with np.errstate(all="ignore"):
        by_fold = [rows.moments()] if labels is None else rows.split(labels % count, count)
    precision = single_precision(batch.blocks) if len(batch) else None
    return _Reduced(by_fold, batch.counts, [len(batch)], checksums, precision, totals)


def _on_rows(
    job: Callable[[Rows, Labels], T], encoder: Encoder, request: Request, table: Table, piece: Labels | None
) -> tuple[T, list[int]]:
    batch = Batch(table, request, learnt=encoder.learnt)
    if piece is None or len(piece) != len(batch):
        raise _changed()
    matrix = with_response(encoder.encode(Variables(batch)), encoder.formula.response is not None)
    return job(batch.rows(matrix), piece), [checksum(batch)]


def _merge_checked(merge: Callable[[Sequence[T]], T], parts: Sequence[tuple[T, list[int]]]) -> tuple[T, list[int]]:
    return merge([answer for answer, _ in parts]), _joined([checksums for _, checksums in parts])


def _merge(parts: Sequence[_Reduced]) -> _Reduced:
    precisions = [part.precision for part in parts if part.precision is not None]
    totals = [part.totals for part in parts if part.totals is not None]
    with np.errstate(all="ignore"):
        return _Reduced(
            merge_by_fold([part.by_fold for part in parts]),
            sum((part.counts for part in parts), RowCounts()),
            _joined([part.sizes for part in parts]),
            _joined([part.checksums for part in parts]),
            functools.reduce(SinglePrecision.merge, precisions) if precisions else None,
            functools.reduce(Totals.followed_by, totals) if totals else None,
        )


def _response(rows: Rows, _: Labels) -> Array:
    return rows.matrix[:, -1].copy()


def _dealer() -> Callable[[int], Labels]:
    dealt = 0

    def next_labels(count: int) -> Labels:
        nonlocal dealt
        dealt += count
        return deal(slice(dealt - count, dealt), DEFAULT_FOLDS, 0)

    return next_labels


def _require_unchanged(before: list[int] | None, now: list[int]) -> None:
    if before is not None and before != now:
        raise _changed()


def _changed() -> DataError:
    return DataError(
        "The chunks are not the same as on an earlier pass. They must give the same rows in the same order each time; "
        "if you have changed the data, make the model again."
    )
