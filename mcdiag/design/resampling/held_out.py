"""A table that a fit did not see, with its response: the rows on which it can be judged."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mcdiag.core.linalg import Array, Indices, Mask
from mcdiag.core.rows import Rows
from mcdiag.data.batch import Batch, Request
from mcdiag.data.chunks import as_chunks
from mcdiag.data.tables import Table, looked_up
from mcdiag.data.variables import Variables
from mcdiag.design.design import Design
from mcdiag.design.encoding.earlier_rows import with_history
from mcdiag.design.encoding.glm_rows import glm_rows
from mcdiag.design.encoding.new_rows import groups_of, is_unnamed, unseen_levels
from mcdiag.errors import DataError
from mcdiag.formula.evaluate.vector import same_values
from mcdiag.locking import one_thread_at_a_time

IN_ORDER = "blocks of consecutive rows"


@dataclass(frozen=True, eq=False)
class HeldOut:
    """``rows`` has those that ``keep`` marks, with X less its effects, and y as it is.

    ``left_out`` marks the others, by what they have: the first reason that applies.
    """

    rows: Rows
    keep: Mask
    from_effects: Array | float
    left_out: dict[str, Mask]
    sets: tuple[Indices, str] | None  # each row's cluster, unit or place in time, and what those are called
    repeated: Mask  # rows that the fit was made from


def read_held_out(design: Design, data: Any) -> HeldOut:
    encoder, formula, effects = design.encoder, design.formula, design.effects
    given = _table(design, data)
    new = _adapted(design, given)
    lags = [e for e in formula.expressions if e.reads_other_rows(encoder.learnt.states.get(e, {}))]
    table, is_new = with_history(design, lags, new)
    request = Request(formula.variables, design.structure.weight_column)
    batch = Batch(table, request, learnt=encoder.learnt)
    left_out = {}
    if is_new is not None:
        left_out["in the fitted table"] = ~is_new | _in_fitted_periods(design, table)
    elif lags:
        left_out["in the fitted table"] = _fitted_table_at_the_start(design, table)
    left_out["with a missing value" + (" or no weight" if design.weighting else "")] = ~batch.is_used
    left_out["with a level that a fit did not see"] = unseen_levels(design, batch)
    if effects is not None:
        codes, is_labelled = groups_of(effects, table)
        left_out["with no group"] = ~is_labelled
        left_out["in a group for which a fit has no effect"] = codes[:, 0] < 0
    keep = ~np.logical_or.reduce(list(left_out.values()))
    if not np.array_equal(keep, batch.is_used):
        batch = Batch(table, request, keep, encoder.learnt)
    variables = Variables(batch)
    rows = Rows(encoder.encode(variables), batch.weights)
    if formula.family is not None and keep.any():
        rows = glm_rows(encoder, variables, rows)
    from_effects: Array | float = 0.0
    if effects is not None and keep.any():
        rows.matrix[:, :-1] = effects.absorbed_from(rows.predictors, codes[keep])
        from_effects = effects.of_the_response(codes[keep])
    given_rows = slice(None) if is_new is None else is_new
    left_out = {reason: marks[given_rows] for reason, marks in left_out.items()}
    return HeldOut(rows, keep[given_rows], from_effects, left_out, _sets(design, given), _fitted_rows(design, new))


def _table(design: Design, data: Any) -> Table:
    if as_chunks(data) is not None or is_unnamed(data) or isinstance(data, str | pd.Series) or np.isscalar(data):
        raise DataError("test must be one table with named columns, the response among them.")
    formula, structure = design.formula, design.structure
    others = (structure.weight_column, *structure.cluster_columns, structure.unit_column, structure.time_column)
    table = Table(looked_up(data, [*formula.columns, *formula.effect_columns, *filter(None, others)]))
    if not len(table.index):
        raise DataError("test has no rows.")
    column = structure.weight_column
    if design.weighting is not None and (column is None or table.header.find(column) is None):
        raise DataError(
            f"The fit's weights are {design.weighting}, and test has no such column. Name the column in the fit, as in "
            "weights='w', and give test that column too."
        )
    return table


@one_thread_at_a_time()
def _adapted(design: Design, given: Table) -> Table:
    """A wrapped fit may make its own columns for the predictors. The response is then taken by name."""
    table = design.source.base.adapted(given)
    response = design.formula.response
    if isinstance(response, str) and given.header.find(response) is None:
        raise DataError(f"test needs the response, {response!r}, to judge the predictions by. Add that column.")
    if table is given:
        return table
    return Table(table.to_frame().assign(**{str(response): given.named(str(response)).array}))


def _sets(design: Design, table: Table) -> tuple[Indices, str] | None:
    """By the fit's own columns, if the table has them. Rows with no label make one set."""
    structure = design.structure
    named = [*((name, "clusters") for name in structure.cluster_columns), (structure.unit_column, "units")]
    for name, noun in named:
        if name is not None and table.header.find(name) is not None:
            return pd.factorize(table.named(name))[0] + 1, noun
    if structure.time is None:
        return None
    order = np.arange(len(table.index))
    if structure.time_column is not None and table.header.find(structure.time_column) is not None:
        order = pd.factorize(table.named(structure.time_column), sort=True)[0] + 1
    return order, IN_ORDER


def _in_fitted_periods(design: Design, table: Table) -> Mask:
    """Rows with the unit and period of a row used. They serve only as the history of the others."""
    timeline = design.roles.timeline
    used = pd.MultiIndex.from_frame(design.source.base.table(timeline).to_frame())
    return np.asarray(pd.MultiIndex.from_frame(table.to_frame()[timeline]).isin(used))


def _fitted_table_at_the_start(design: Design, table: Table) -> Mask:
    """A lag is continued from the fitted table, whose rows are there only for that."""
    columns = design.formula.columns
    marks = np.zeros(len(table.index), dtype=bool)
    fitted = design.source.base.whole_columns(columns)
    if fitted is not None:
        head = table.head(len(fitted))
        marks[: len(fitted)] = all(same_values(head.named(c).to_numpy(), fitted[c].to_numpy()) for c in columns)
    return marks


@one_thread_at_a_time()
def _fitted_rows(design: Design, table: Table) -> Mask:
    """Rows with the label of a fitted row, provided that all such rows have its values too."""
    labels = design.source.base.labels
    marks = np.zeros(len(table.index), dtype=bool)
    if labels is None or not labels.used.is_unique or labels.used.nlevels != table.index.nlevels:
        return marks
    positions = labels.used.get_indexer(table.index)
    if not (shared := positions >= 0).any():
        return marks
    fitted = design.source.base.table(design.formula.columns)
    is_same = all(
        same_values(table.named(name).to_numpy()[shared], fitted.named(name).to_numpy()[positions[shared]])
        for name in design.formula.columns
    )
    return shared if is_same else marks
