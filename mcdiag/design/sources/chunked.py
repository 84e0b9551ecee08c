"""Designs from chunks: passes to learn levels and transforms, then one to find the moments."""

import functools
import itertools
from collections.abc import Callable, Sequence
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
from mcdiag.data.passes import Passes, changed
from mcdiag.data.tables import Table
from mcdiag.data.variables import Variables
from mcdiag.design.design import Design, Origin, checked_moments, require_rows
from mcdiag.design.encoding.encoder import Encoder
from mcdiag.design.encoding.observed import Observed
from mcdiag.design.encoding.precision import SinglePrecision, single_precision
from mcdiag.design.sources.source import TableSource
from mcdiag.errors import DataError
from mcdiag.formula.evaluate.steps import Rule
from mcdiag.formula.expression import Expression
from mcdiag.formula.library.transforms import Transform
from mcdiag.formula.terms import Formula

T = TypeVar("T")

MOST_FOLDS = 1000
_LEAVE_OUT_TOTALS = "Leave it out when the chunks are read."
PASS_A_FUNCTION = "Pass a function that returns the chunks, such as lambda: pd.read_csv(path, chunksize=100_000)."


@dataclass(frozen=True, eq=False)
class _Reduced:
    """Some chunks as the moments of each fold, with each chunk's count of rows used."""

    by_fold: list[Moments]
    counts: RowCounts
    sizes: list[int]
    precision: SinglePrecision | None  # None if there were no rows
    totals: Totals | None


@dataclass(eq=False)
class ChunkSource(TableSource, Origin):
    """A way back to chunks. A pickle leaves the chunks behind."""

    passes: Passes | None
    names: list[str]
    encoder: Encoder
    whole: _Reduced

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "passes": None}

    @property
    def can_refit(self) -> bool:
        return self.passes is not None

    def rebuilt(self, design: Design, formula: Formula, data: Table | None) -> Design:
        if data is not None:
            raise DataError("This fit reads its chunks again for any new column, so update() takes no data.")
        passes = self._again("A refit")
        passes.run(self.encoder.learnt, _nothing, _nothing)  # only to check them
        variables = list(dict.fromkeys([*passes.request.variables, *formula.variables]))
        new = design_in_chunks(formula, passes.chunks, replace(passes.request, variables=variables))
        if new.counts.used != design.counts.used:
            raise DataError(
                "A new column is missing in some of the fit's rows, and a refit keeps the same rows. Start a new fit."
            )
        return replace(design, counts=design.counts.with_fills_of(new.counts)).with_columns_of(new)

    def rows(self, purpose: str = "This") -> Rows:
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
        self._again("Cross-validation on other than the default folds")
        return self.reduced(functools.partial(Rows.split, count=count), merge_by_fold, labels)

    def reduced(self, job: Callable[[Rows, Labels], T], merge: Callable[[Sequence[T]], T], per_row: Labels) -> T:
        pieces = np.split(per_row, np.cumsum(self.whole.sizes)[:-1])
        on_batch = functools.partial(_on_rows, job, self.encoder)
        return self._again("This").run(self.encoder.learnt, on_batch, merge, extras=pieces)

    def _again(self, purpose: str) -> Passes:
        if self.passes is None:
            raise DataError(
                f"{purpose} must read the data again, but this fit came from an iterator, a pickle or a copy. "
                + PASS_A_FUNCTION
            )
        return self.passes


def design_in_chunks(formula: Formula, chunks: Chunks, request: Request) -> Design:
    passes = Passes(chunks, request)
    encoder = encoder_for_chunks(formula, passes)
    dealers = itertools.repeat(_dealer()) if chunks.once else ()  # with no second pass, deal the default folds now
    whole = passes.run(encoder.learnt, functools.partial(_reduce, encoder), _merge, extras=dealers)
    require_rows(whole.counts)
    if whole.totals is not None:
        whole.totals.refuse(_LEAVE_OUT_TOTALS)
    source = ChunkSource(None if chunks.once else passes, chunks.sample.header.names, encoder, whole)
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


def encoder_for_chunks(formula: Formula, passes: Passes) -> Encoder:
    """One chunk is enough if all is plain numbers. Otherwise each layer of learning takes a pass."""
    for expression in formula.expressions:
        require_by_row(expression, may_learn=True)
    chunks = passes.chunks.using(passes.request.all_columns)
    observed = chunks.first(functools.partial(_glance, formula, passes.request)) or Observed()
    learnt = Learnt({}, observed.column_types)
    if (unsettled := observed.unsettled()) is None:
        return Encoder(formula, learnt, observed.kinds(formula))
    if chunks.once:
        raise DataError(
            f"{unsettled} must see all the rows before the fit, and an iterator can be read once. {PASS_A_FUNCTION}"
        )
    while True:
        observed = passes.run(learnt, functools.partial(_observe, formula), _merge_observed, Observed.finish)
        types = learnt.column_types
        is_settled = all(name in types and is_same_type(types[name], t) for name, t in observed.column_types.items())
        types.update(observed.column_types)
        if is_settled and not observed.learning:
            return Encoder(formula, learnt, observed.kinds(formula))
        for (expression, step), transform in observed.learning.items():
            learnt.states.setdefault(expression, {})[step] = transform


def _glance(formula: Formula, request: Request, table: Table) -> Observed | None:
    batch = Batch(table, request, learnt=Learnt())
    if not len(batch):
        return None
    observed = Observed.of(formula, Variables(batch))
    return replace(observed, learning=dict.fromkeys(observed.learning, Transform()))  # a spline's summary is its rows


def _observe(formula: Formula, batch: Batch, _: None) -> Observed:
    return Observed.of(formula, Variables(batch))


def _merge_observed(parts: Sequence[Observed]) -> Observed:
    return functools.reduce(Observed.merge, parts)


def _nothing(*_: object) -> None:
    return None


def _reduce(encoder: Encoder, batch: Batch, dealer: Callable[[int], Labels] | None) -> _Reduced:
    if (totals := Totals.of(batch)) is not None:
        totals.refuse(_LEAVE_OUT_TOTALS)
    rows = batch.rows(encoder.encode(Variables(batch)))
    with np.errstate(all="ignore"):
        by_fold = [rows.moments()] if dealer is None else rows.split(dealer(len(batch)), DEFAULT_FOLDS)
    precision = single_precision(batch.blocks) if len(batch) else None
    return _Reduced(by_fold, batch.counts, [len(batch)], precision, totals)


def _on_rows(job: Callable[[Rows, Labels], T], encoder: Encoder, batch: Batch, piece: Labels | None) -> T:
    if piece is None or len(piece) != len(batch):
        raise changed()
    matrix = with_response(encoder.encode(Variables(batch)), encoder.formula.response is not None)
    return job(batch.rows(matrix), piece)


def _merge(parts: Sequence[_Reduced]) -> _Reduced:
    precisions = [part.precision for part in parts if part.precision is not None]
    totals = [part.totals for part in parts if part.totals is not None]
    with np.errstate(all="ignore"):
        return _Reduced(
            merge_by_fold([part.by_fold for part in parts]),
            sum((part.counts for part in parts), RowCounts()),
            [size for part in parts for size in part.sizes],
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
