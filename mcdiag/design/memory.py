"""Designs from a table in memory."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mcdiag.core.linalg import Array, Mask
from mcdiag.core.reduction import reduce_rows
from mcdiag.core.sample import Rows, Sample
from mcdiag.design.batch import Batch, Request
from mcdiag.design.design import Design, Source, checked_factor, require_rows
from mcdiag.design.encoder import Encoder, request_for
from mcdiag.design.formula import Formula
from mcdiag.design.layout_checks import refuse_totals
from mcdiag.design.survey import Survey
from mcdiag.design.tables import Table
from mcdiag.design.values import Coded, as_integers
from mcdiag.design.variables import Variables
from mcdiag.errors import DataError


@dataclass(frozen=True, eq=False)
class Held(Source):
    """A fit's own copy of the columns it used. Those that are design columns as they are, it keeps once."""

    rows: Rows
    places: dict[str, int]
    others: dict[str, Array | Coded]
    integers: set[str]
    index: pd.Index
    keep: Mask | None

    def table(self, columns: list[str] | None = None) -> Table:
        names = [*self.places, *self.others] if columns is None else columns
        return Table(pd.DataFrame({name: self._column(name) for name in names}, copy=False).set_axis(self.index))

    def rebuilt(self, design: Design, formula: Formula, data: Table | None) -> Design:
        table = self.table(formula.columns) if data is None else self._overlaid(formula.columns, data)
        request = replace(request_for(formula.variables, formula.columns), weights=self.rows.weights)
        new = design_in_memory(formula, table, request, None, check_totals=False)
        if new.counts.missing:
            name, count = next(iter(new.counts.missing.items()))
            raise DataError(
                f"{name!r} is missing in {count:,} of the fit's rows, and a refit keeps the same rows. "
                f"To drop them, start a new fit: mc.ols({formula.text(8)!r}, data)."
            )
        source = replace(self, **{**vars(new.source), "keep": self.keep})
        return replace(design, encoder=new.encoder, sample=new.sample, source=source, origin=None)

    def _column(self, name: str) -> "pd.Series[Any]":
        values = self.others[name] if name in self.others else self.rows.matrix[:, self.places[name]]
        if isinstance(values, Coded):
            return values.to_series()
        return pd.Series(as_integers(values) if name in self.integers else values, copy=False)

    def _overlaid(self, columns: list[str], data: Table) -> Table:
        """The fit's rows, with each column from ``data`` if it is there."""
        where: Any = None
        if data.index.equals(self.index):
            where = slice(None)
        elif self.keep is not None and len(self.keep) == len(data.index) and data.index[self.keep].equals(self.index):
            where = self.keep
        elif data.index.is_unique and self.index.is_unique and self.index.isin(data.index).all():
            where = data.index.get_indexer(self.index)
        if where is None:
            raise DataError("data does not have the rows of the fit. Pass the table that was fitted, with its index.")
        found = {name: data.header.find(name) for name in columns}
        values = {
            name: self._column(name) if at is None else data.column(at).iloc[where].reset_index(drop=True)
            for name, at in found.items()
        }
        return Table(pd.DataFrame(values, copy=False).set_axis(self.index))


def design_in_memory(
    formula: Formula, table: Table, request: Request, subset: Mask | None, check_totals: bool = True
) -> Design:
    batch = Batch(table, request, subset)
    require_rows(batch.counts)
    variables = Variables(batch, {}, learn=True)
    survey = Survey.of(formula, variables)
    encoder = Encoder(formula, variables.states, survey.kinds(formula))
    if check_totals:
        refuse_totals(batch, formula.columns)
    rows = Rows(encoder.encode(variables), batch.weights)
    places = encoder.plain_places
    others = dict[str, Array | Coded](batch.coded)
    others.update(
        (name, batch.numbers(name).copy()) for name in formula.columns if name not in places and name not in batch.coded
    )
    with np.errstate(all="ignore"):
        factor = checked_factor(encoder, reduce_rows(rows.matrix, rows.weights))
    held = Held(rows, places, others, batch.slabs.integers, batch.index, batch.keep)
    reader = rows if formula.response is not None else _WithoutResponse(rows.matrix, rows.weights)
    return Design(encoder, Sample(factor, reader), held, batch.counts)


class _WithoutResponse(Rows):
    """Rows of X alone, which gain their column of zeros only if someone asks for them."""

    def rows(self, purpose: str) -> Rows:
        return Rows(np.asfortranarray(np.column_stack([self.matrix, np.zeros(len(self.matrix))])), self.weights)
