"""Designs from chunks: passes to learn levels and transforms, then one to build the factor."""

import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mcdiag.core.factor import Factor, merge
from mcdiag.core.folds import DEFAULT_FOLDS, Folds, deal
from mcdiag.core.reduction import reduce_rows
from mcdiag.core.sample import Labels, Rows, Sample
from mcdiag.design.batch import Batch, Request, RowCounts
from mcdiag.design.chunks import Chunks
from mcdiag.design.design import Design, Source, checked_factor, require_rows
from mcdiag.design.encoder import Encoder, request_for
from mcdiag.design.expression import Expression, State
from mcdiag.design.formula import Formula
from mcdiag.design.survey import Survey
from mcdiag.design.tables import Table
from mcdiag.design.variables import Variables
from mcdiag.errors import DataError

_PASS_A_FUNCTION = "Pass a function that returns the chunks, such as lambda: pd.read_csv(path, chunksize=100_000)."


@dataclass(frozen=True, eq=False)
class _Reduced:
    """Some chunks as a factor for each fold, with how many rows of each chunk were used."""

    factors: list[Factor]
    counts: RowCounts
    sizes: list[int]


@dataclass(eq=False)
class Stream(Source):
    """A way back to chunks. A pickle leaves the chunks behind."""

    chunks: Chunks | None
    names: list[str]
    request: Request
    encoder: Encoder
    whole: _Reduced

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "chunks": None}

    def rebuilt(self, design: Design, formula: Formula, data: Table | None) -> Design:
        if data is not None:
            raise DataError("This fit reads its chunks again for any new column, so update() takes no data.")
        columns = list(dict.fromkeys([*self.request.columns, *formula.columns]))
        optional = self.request.optional | (
            request_for(formula.variables, formula.columns).optional - set(self.request.columns)
        )
        new = design_in_chunks(
            formula, self._again("A refit"), replace(self.request, columns=columns, optional=optional)
        )
        if new.counts.used != design.counts.used:
            raise DataError(
                "A new column is missing in some of the fit's rows, and a refit keeps the same rows. Start a new fit."
            )
        return replace(design, encoder=new.encoder, sample=new.sample, source=new.source, origin=None)

    def rows(self, purpose: str) -> Rows:
        raise DataError(
            f"{purpose} needs individual rows, which a fit from chunks does not keep. Fit a table in memory."
        )

    def split(self, labels: Labels, count: int) -> list[Factor]:
        if len(self.whole.factors) == count and np.array_equal(labels, Folds().labels(len(labels))):
            return self.whole.factors
        if count > 1000:
            self.rows("Cross-validation with more than 1,000 folds")
        chunks = _projected(self._again("Cross-validation on other than the default folds"), self.request)
        pieces = np.split(labels, np.cumsum(self.whole.sizes)[:-1])
        again = chunks.reduce(functools.partial(_reduce, self.encoder, self.request, count + 1), _merge, extras=pieces)
        before, now = merge(self.whole.factors), merge(again.factors)
        if (
            before.nobs != now.nobs
            or (np.abs(before.means - now.means) * before.weight**0.5 > 1e-9 * before.raw_lengths).any()
        ):
            raise _changed()
        return again.factors[:count]

    def _again(self, purpose: str) -> Chunks:
        if self.chunks is None:
            raise DataError(
                f"{purpose} must read the data again, but this fit came from an iterator, a pickle or a copy. "
                + _PASS_A_FUNCTION
            )
        return self.chunks


def design_in_chunks(formula: Formula, chunks: Chunks, request: Request) -> Design:
    reading = _projected(chunks, request)
    encoder = _learn(formula, reading, request)
    count = 1
    extras: Iterable[Any] = ()
    if chunks.once:  # there will be no second pass, so deal the default folds in this one
        count, extras = DEFAULT_FOLDS, itertools.repeat(_dealer())
    whole = reading.reduce(functools.partial(_reduce, encoder, request, count), _merge, extras=extras)
    require_rows(whole.counts)
    stream = Stream(None if chunks.once else chunks, chunks.sample.header.names, request, encoder, whole)
    with np.errstate(all="ignore"):
        factor = checked_factor(encoder, merge(whole.factors))
    return Design(encoder, Sample(factor, stream), stream, whole.counts)


def _projected(chunks: Chunks, request: Request) -> Chunks:
    weights = [request.weights] if isinstance(request.weights, str) else []
    return chunks.using([*request.columns, *weights, *(() if request.subset is None else request.subset.columns)])


def _learn(formula: Formula, chunks: Chunks, request: Request) -> Encoder:
    """One chunk is enough if all is plain numbers. Otherwise each layer of learning takes a pass."""
    states: dict[Expression, State] = {}
    survey = chunks.first(functools.partial(_glance, formula, request))
    if survey is None or isinstance(survey, Survey):
        return Encoder(formula, states, (survey or Survey()).kinds(formula))
    if chunks.once:
        raise DataError(
            f"{survey} must see all the rows before the fit, and an iterator can be read once. {_PASS_A_FUNCTION}"
        )
    while True:
        survey = chunks.reduce(functools.partial(_survey, formula, request, states), _merge_surveys, Survey.finish)
        if not survey.learning:
            return Encoder(formula, states, survey.kinds(formula))
        for (expression, call), transform in survey.learning.items():
            states.setdefault(expression, {})[call] = transform


def _glance(formula: Formula, request: Request, table: Table) -> Survey | str | None:
    """The survey of one chunk if it settles everything, or else the name of a variable that it does not."""
    variables = Variables(Batch(table, request), {})
    if not len(variables.batch):
        return None
    survey = Survey.of(formula, variables)
    return survey.unsettled() or survey


def _survey(formula: Formula, request: Request, states: dict[Expression, State], table: Table, _: None) -> Survey:
    return Survey.of(formula, Variables(Batch(table, request), states))


def _merge_surveys(surveys: Sequence[Survey]) -> Survey:
    return functools.reduce(Survey.merge, surveys)


def _reduce(
    encoder: Encoder, request: Request, count: int, table: Table, labels: Labels | Callable[[int], Labels] | None
) -> _Reduced:
    batch = Batch(table, request)
    variables = Variables(batch, encoder.states)
    rows = Rows(encoder.encode(variables), batch.weights)
    for expression in encoder.formula.expressions:
        variables.require_by_row(expression)
    labels = labels(len(batch)) if callable(labels) else labels
    if count > 1 and (labels is None or len(labels) != len(batch)):
        raise _changed()
    with np.errstate(all="ignore"):
        factors = [reduce_rows(rows.matrix, rows.weights)] if labels is None else rows.split(labels % count, count)
    return _Reduced(factors, batch.counts, [len(batch)])


def _merge(parts: Sequence[_Reduced]) -> _Reduced:
    with np.errstate(all="ignore"):
        factors = [merge(fold) for fold in zip(*(part.factors for part in parts), strict=True)]
    return _Reduced(factors, sum((p.counts for p in parts), RowCounts()), [size for p in parts for size in p.sizes])


def _dealer() -> Callable[[int], Labels]:
    dealt = 0

    def next_labels(count: int) -> Labels:
        nonlocal dealt
        dealt += count
        return deal(slice(dealt - count, dealt), DEFAULT_FOLDS, 0)

    return next_labels


def _changed() -> DataError:
    return DataError("The chunks are not the same as when the model was made. Make the model again.")
