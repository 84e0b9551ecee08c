"""New rows as design columns, encoded as the training rows were."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mcdiag.core.linalg import Array, Indices, Mask
from mcdiag.data.batch import Batch, Request
from mcdiag.data.chunks import as_chunks
from mcdiag.data.groups import positions_among
from mcdiag.data.tables import Table, looked_up
from mcdiag.data.values import Coded
from mcdiag.data.variables import Variables
from mcdiag.design.design import Design, refuse_effects
from mcdiag.design.effects import Effects
from mcdiag.design.encoding.earlier_rows import with_history
from mcdiag.design.encoding.observed import Levels
from mcdiag.design.predictors import Predictors
from mcdiag.errors import DataError, warn
from mcdiag.formula.expression import columns_of
from mcdiag.formula.spelling import canonical
from mcdiag.wording import counted, listing


@dataclass(frozen=True, eq=False)
class NewRows:
    """X for the complete rows, which ``keep`` marks among all those in ``index``."""

    matrix: Array
    index: pd.Index
    keep: Mask | None
    batch: Batch | None = None
    from_effects: Array | float = 0.0  # what they give the response; ``matrix`` is then less its own
    table: Table | None = None  # as it was given

    def padded(self, values: Array) -> Array:
        """A value for every row: NaN where an input was missing."""
        if self.keep is None:
            return values
        result = np.full((len(self.keep), *values.shape[1:]), np.nan)
        result[self.keep] = values
        return result

    def series(self, values: Array) -> "pd.Series[float]":
        return pd.Series(self.padded(values), self.index, copy=False)


def training_rows(design: Predictors, purpose: str) -> NewRows:
    return NewRows(design.rows(purpose).predictors, design.row_labels(purpose), None)


def rows_for(design: Design, new: Any, purpose: str = "predict() with no new rows") -> NewRows:
    if new is not None:
        return encode_new(design, new)
    rows = training_rows(design, purpose)
    effects = design.effects
    if effects is None or effects.groupings is None:
        return rows
    return replace(rows, from_effects=effects.of_the_response(effects.groupings.codes))


def encode_new(design: Design, new: Any, skip_unseen: bool = False) -> NewRows:
    """Rows of the original columns, matched by name. A level that the fit did not see is refused, or else skipped."""
    design.about_means.require_means("Placing new rows among the data")
    if as_chunks(new) is not None:
        raise DataError("New rows must be one table. Take the chunks in turn, or use Dask's map_partitions.")
    if design.source.base.by_position and is_unnamed(new):
        return design_rows(design, new)
    encoder = design.encoder.without_response
    formula = encoder.formula
    if isinstance(new, pd.Series) and (new.name not in formula.columns or len(formula.columns) > 1 or formula.effects):
        new = pd.DataFrame([new.to_dict()], index=[new.name or 0])
    table = Table(looked_up(new, [*formula.columns, *formula.effect_columns, design.structure.weight_column or ""]))
    if is_unnamed(new) and not set(formula.columns) <= set(table.header.names):
        raise DataError(f"New rows need named columns, as in {{{formula.columns[0]!r}: [...]}}.")
    given = table
    table, is_new = with_history(design, encoder.reading_other_rows(), design.source.base.adapted(table))
    effects = design.effects
    wanted = is_new
    if effects is not None:
        codes = _known_groups(effects, table, is_new, formula.family is not None)
        wanted = codes[:, 0] >= 0
    batch = Batch(table, Request(formula.variables), wanted, encoder.learnt)
    if skip_unseen and (unseen := unseen_levels(design, batch)).any():
        batch = Batch(table, batch.request, batch.is_used & ~unseen, encoder.learnt)
    matrix = encoder.encode(Variables(batch))
    keep = batch.keep if batch.keep is None or is_new is None else batch.keep[is_new]
    if effects is None:
        return NewRows(matrix, given.index, keep, batch, table=given)
    codes = batch.kept(codes)
    return NewRows(effects.absorbed_from(matrix, codes), given.index, keep, batch, effects.of_the_response(codes))


def unseen_levels(design: Design, batch: Batch) -> Mask:
    unseen = np.zeros(len(batch.table.index), dtype=bool)
    variables = Variables(batch)
    for variable, kind in design.encoder.kinds.items():
        if isinstance(kind, Levels) and variable != design.formula.response and len(batch):
            values = variables[variable]
            known = set(kind.values)
            coded = values if isinstance(values, Coded) else Coded.of(values[:, 0])
            is_new = np.array([canonical(level) not in known for level in coded.levels.tolist()])
            unseen[batch.is_used] |= is_new[coded.codes]
    return unseen


def response_in(design: Design, table: Table) -> Array:
    """The response of each new row, as the formula makes it; NaN where it is not known."""
    response, values = design.formula.response, np.full(len(table.index), np.nan)
    if response is None or any(table.header.find(name) is None for name in columns_of(response)):
        return values
    encoder = design.encoder.for_formula(replace(design.formula, terms=()))
    lags = [e for e in encoder.formula.expressions if e.reads_other_rows(encoder.learnt.states.get(e, {}))]
    table, is_new = with_history(design, lags, table)
    batch = Batch(table, Request([response]), is_new, encoder.learnt)
    if len(batch):
        values[batch.is_used if is_new is None else batch.is_used[is_new]] = encoder.encode(Variables(batch))[:, -1]
    return values


def groups_of(effects: Effects, table: Table) -> tuple[Indices, Mask]:
    """Each row's level in each effect, or all -1 if the fit says nothing of their sum; and which rows have labels."""
    codes, is_labelled = positions_among(table, effects.levels)
    codes[~((codes >= 0).all(axis=1) & effects.are_linked(codes))] = -1
    return codes, is_labelled


def _known_groups(effects: Effects, table: Table, is_new: Mask | None, is_glm: bool) -> Indices:
    codes, is_labelled = groups_of(effects, table)
    dropped = "was alone or had a response that never varied" if is_glm else "was alone"
    if is_new is not None:
        codes[~is_new] = -1
        is_labelled = is_labelled & is_new
    if count := int((is_labelled & (codes[:, 0] < 0)).sum()):
        warn(
            f"The fit has no effect of {listing(effects.names)} for {counted(count, 'new row')}: the group is new, "
            f"{dropped} and so dropped, or is not linked to the row's other groups. The result there is NaN."
        )
    return codes


def is_unnamed(rows: Any) -> bool:
    """Whether rows come as an array or a list of lists, with no column names."""
    if isinstance(rows, np.ndarray):
        return rows.dtype.names is None
    return isinstance(rows, list | tuple) and not isinstance(next(iter(rows), None), Mapping)


def design_rows(design: Design, exog: Any) -> NewRows:
    """Rows that are design columns already, in the order of ``params``."""
    refuse_effects(design, "Predicting from design columns")
    design.about_means.require_means("Predicting")
    width = len(design.encoder.param_names)
    try:
        matrix = np.asarray(exog, dtype=float)
    except (TypeError, ValueError) as error:
        raise DataError(f"Rows of the design must be numbers: {error}.") from error
    matrix = matrix.reshape(-1, 1) if width == 1 and matrix.ndim < 2 else np.atleast_2d(matrix)
    if matrix.shape[1:] != (width,) or (design.formula.intercept and (np.abs(matrix[:, 0] - 1) > 0).any()):
        ones = ", the first all ones" if design.formula.intercept else ""
        raise DataError(f"Rows of the design must have {width} columns{ones}. Or pass a table with named columns.")
    index = exog.index if isinstance(exog, pd.DataFrame) else pd.RangeIndex(len(matrix))
    return NewRows(design.layout.slopes_of(matrix), index, None)
