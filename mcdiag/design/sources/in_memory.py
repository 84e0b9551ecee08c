"""Designs from a table in memory."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from mcdiag.core.linalg import Array, Mask
from mcdiag.core.moments.reduction import reduce_rows
from mcdiag.core.rows import Rows, with_response
from mcdiag.data.alignment import RowLabels
from mcdiag.data.batch import Batch, Learnt, Request
from mcdiag.data.checks.layout import Totals
from mcdiag.data.loan import Loan
from mcdiag.data.tables import Table
from mcdiag.data.unused import UnusedRows
from mcdiag.data.values import Coded
from mcdiag.data.variables import Variables
from mcdiag.design.design import Design, Origin, checked_moments, refuse_effects, require_rows
from mcdiag.design.encoding.earlier_rows import require_training_meaning
from mcdiag.design.encoding.encoder import Encoder
from mcdiag.design.encoding.glm_rows import glm_rows
from mcdiag.design.encoding.observed import Observed
from mcdiag.design.encoding.precision import single_precision
from mcdiag.design.row_order import refuse_row_order
from mcdiag.design.sources.source import TableSource
from mcdiag.design.structure import read_structure
from mcdiag.errors import DataError
from mcdiag.formula.evaluate.steps import Rule
from mcdiag.formula.evaluate.vector import FLOAT, LARGEST_EXACT_FLOAT
from mcdiag.formula.expression import columns_of
from mcdiag.formula.terms import Formula
from mcdiag.locking import one_thread_at_a_time
from mcdiag.wording import counted


@dataclass(frozen=True, eq=False)
class InMemorySource(TableSource, Origin):
    """The columns that a fit used, on the rows used. No edit to the table reaches them.

    Those that are design columns as they are, it keeps once: at ``places`` in ``design_rows``, with their
    ``dtypes`` unless float64. If the formula has a lag or the like, they are all in ``whole`` too, on every row.
    """

    design_rows: Rows  # with no response, X alone
    has_response: bool
    places: dict[str, int]
    dtypes: dict[str, Any]
    others: dict[str, "pd.Series[Any] | Coded"]
    whole: dict[str, "pd.Series[Any]"]
    labels: RowLabels = field()  # with no default
    unused: UnusedRows | None = None

    @property
    def has_rows(self) -> bool:
        return True

    def rows(self, purpose: str = "This") -> Rows:
        rows = self.design_rows
        return rows if self.has_response else replace(rows, values=with_response(rows.matrix, has_one=False))

    def table(self, columns: list[str] | None = None) -> Table:
        names = list(self.places | self.others) if columns is None else columns
        return _table({name: self._column(name) for name in names}, self.labels.used)

    def whole_columns(self, columns: list[str]) -> pd.DataFrame | None:
        if self.labels.keep is None:
            return self.table(columns).to_frame()
        if not self.whole.keys() >= set(columns):
            return None
        return _table({name: self.whole[name] for name in columns}, self.labels.every).to_frame()

    def rebuilt(self, design: Design, formula: Formula, data: Table | None) -> Design:
        roles = replace(design.roles, clusters=())
        names = list(dict.fromkeys([*formula.columns, *roles.timeline]))
        columns = self._overlaid(names, data, self.labels)
        keep = self.labels.keep
        weights = self.design_rows.given_weights
        read_whole = _read_on_every_row(formula)
        whole = {}
        if keep is None or not read_whole:
            table = _table(columns, self.labels.used)
            keep = None
        else:
            whole = self._on_every_row(names, data)
            if absent := [name for name in read_whole if name not in whole]:
                raise DataError(
                    f"The formula reads {absent[0]!r} on every row, and the fit kept only the rows that it used. "
                    "Pass the table as data."
                )
            nearest = np.maximum(np.cumsum(keep) - 1, 0)  # stands in for a row not used, where nothing reads it
            columns = {name: column.take(nearest) for name, column in columns.items()}
            table = _table(columns | whole, self.labels.every)
            weights = None if weights is None else weights[nearest]
        refuse_row_order(formula.expressions, table, design.roles, formula.effect_columns)
        new = design_in_memory(
            formula,
            table,
            Request(formula.variables, weights, roles=roles, weight_kind=design.structure.weight_kind),
            keep,
            check_totals=False,
        )
        if new.counts.missing:
            name, count = next(iter(new.counts.missing.items()))
            raise DataError(
                f"{name!r} is missing in {counted(count, 'row')} of the fit, and a refit keeps the same rows. "
                f"To drop them, start a new fit with the formula {formula.text(8)!r}."
            )
        made = new.source
        assert isinstance(made, InMemorySource)
        source = replace(  # of this one, whose labels and whose way with new rows stay
            self,
            design_rows=made.design_rows,
            has_response=made.has_response,
            places=made.places,
            dtypes=made.dtypes,
            others=made.others,
            whole=_copied(whole),
            unused=self.unused and self.unused.for_columns(names, data, self.labels.every),
        )
        design = replace(design, counts=design.counts.with_fills_of(new.counts))
        return design.with_columns_of(replace(new, source=source))

    def _column(self, name: str) -> "pd.Series[Any]":
        if name in self.others:
            values = self.others[name]
            return values.to_series() if isinstance(values, Coded) else values
        numbers = self.design_rows.matrix[:, self.places[name]].astype(self.dtypes.get(name, FLOAT), copy=False)
        return pd.Series(numbers, copy=False)

    def _overlaid(self, columns: list[str], data: Table | None, labels: RowLabels) -> dict[str, "pd.Series[Any]"]:
        """Each column from ``data`` if it is there, and otherwise the fit's own."""
        if data is None:
            return {name: self._column(name) for name in columns}
        rows = labels.by_label(data.index) if labels.every.is_unique or not data.index.is_unique else None
        if rows is None:
            raise DataError("data does not have the rows of the fit. Pass the table that was fitted, with its index.")
        found = {name: data.header.find(name) for name in columns}
        return {name: self._column(name) if at is None else data.column(at).take(rows) for name, at in found.items()}

    def _on_every_row(self, columns: list[str], data: Table | None) -> dict[str, "pd.Series[Any]"]:
        """Those of the columns that are known on every row: from ``data`` if it has them, or else the fit's own."""
        given = [name for name in columns if data is not None and data.header.find(name) is not None]
        found = self._overlaid(given, data, RowLabels(self.labels.every)) if given else {}
        return {name: self.whole[name] for name in columns if name in self.whole} | found


def design_in_memory(
    formula: Formula,
    table: Table,
    request: Request,
    subset: Mask | None,
    check_totals: bool = True,
) -> Design:
    batch = Batch(table, request, subset)
    require_rows(batch.counts)
    variables = Variables(batch)
    observed = Observed.of(formula, variables)
    encoder = Encoder(formula, Learnt(batch.learnt.states, observed.column_types), observed.kinds(formula))
    if check_totals and (totals := Totals.of(batch)) is not None:
        totals.refuse("Leave it out, as data[:-1] does if nothing stands below it.")
    return _encoded(encoder, variables)


def on_other_rows(design: Design, table: Table, weights: Array | None) -> Design:
    """A design's columns, with the levels and transforms that it has learnt, on another table."""
    refuse_effects(design, "statsmodels' refit on other rows")
    for expression in design.encoder.reading_other_rows():
        require_training_meaning(design, expression, table)
    batch = Batch(table, Request(design.formula.variables, weights), learnt=design.encoder.learnt)
    require_rows(batch.counts)
    return replace(_encoded(design.encoder, Variables(batch)), weighting=design.weighting)


def _encoded(encoder: Encoder, variables: Variables) -> Design:
    batch, formula = variables.batch, encoder.formula
    needs_rows = formula.family is not None or formula.effects
    loan = Loan(batch, {} if needs_rows else encoder.plain_places)
    matrix = encoder.encode(variables, loan.names)
    rows = batch.rows(loan.beside(matrix) if loan.names else matrix)
    if formula.family is not None:
        rows = glm_rows(encoder, variables, rows)
    with np.errstate(all="ignore"):
        moments = rows.counted(reduce_rows(rows.values, rows.weights))
        moments = checked_moments(encoder, moments, single_precision(batch.blocks))
    held = _held(formula, batch, rows, encoder.plain_places, moments.raw_lengths.max() / np.sqrt(_least(rows.weights)))
    return Design(
        layout=encoder, about_means=moments, source=held, counts=batch.counts, structure=read_structure(batch)
    )


def _held(formula: Formula, batch: Batch, rows: Rows, places: dict[str, int], largest: float) -> InMemorySource:
    """``largest`` is a bound on the values in ``rows``, which tells whether floats hold their integers exactly."""
    stored = batch.table.dtypes_other_than_float(list(places))
    exact = largest < LARGEST_EXACT_FLOAT
    dtypes = {name: dtype for name, dtype in stored.items() if dtype.kind == "f" or exact}
    others: dict[str, pd.Series[Any] | Coded] = {}
    timeline = batch.request.roles.timeline
    names = [*formula.columns, *timeline]
    for name in names:
        if name in batch.coded:
            others[name] = batch.coded[name]
        elif name not in places or (name in stored and name not in dtypes):
            others[name] = pd.Series(batch.kept(batch.table.named(name).array), copy=batch.keep is None)
    read_whole = names if batch.keep is not None and (timeline or _read_on_every_row(formula)) else []
    whole = _copied({name: batch.table.named(name) for name in read_whole})
    unused = None
    if formula.response is not None and formula.family is None and not formula.effects:
        unused = UnusedRows.of(batch, names, set(formula.columns) - set(columns_of(formula.response)))
    labels = RowLabels.of(batch.table, batch.keep)
    return InMemorySource(rows, formula.response is not None, places, dtypes, others, whole, labels, unused)


def _copied(columns: dict[str, "pd.Series[Any]"]) -> dict[str, "pd.Series[Any]"]:
    return {name: pd.Series(column.array, copy=True) for name, column in columns.items()}


def _least(weights: np.ndarray | None) -> float:
    return 1.0 if weights is None else float(weights.min())


def _read_on_every_row(formula: Formula) -> list[str]:
    return [name for e in formula.expressions if e.has(Rule.ACROSS_ROWS) for name in e.columns]


@one_thread_at_a_time()
def _table(columns: dict[str, "pd.Series[Any]"], index: pd.Index) -> Table:
    return Table(pd.DataFrame({name: column.array for name, column in columns.items()}, index, copy=False))
