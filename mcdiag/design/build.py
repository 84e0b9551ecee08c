"""From a user's formula and data, of any kind, to a Design."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mcdiag.arguments import choice
from mcdiag.core.rows import Mixing
from mcdiag.core.structure import SAMPLING
from mcdiag.data.alignment import RowLabels, as_column_name, lined_up, subset_mask, weights_vector
from mcdiag.data.batch import Request
from mcdiag.data.checks.layout import refuse_misread
from mcdiag.data.chunks import Chunks, as_chunks
from mcdiag.data.condition import Condition
from mcdiag.data.dot import names_of
from mcdiag.data.tables import Table, looked_up
from mcdiag.design.covariance.request import with_default_covariance
from mcdiag.design.design import Design
from mcdiag.design.encoding.encoder import Encoder
from mcdiag.design.lost_rows import warn_of_lost_rows
from mcdiag.design.row_options import column_named, read_row_options
from mcdiag.design.row_order import refuse_row_order
from mcdiag.design.sources.absorbed import absorbed_in_chunks, absorbed_in_memory
from mcdiag.design.sources.chunked import design_in_chunks, require_by_row
from mcdiag.design.sources.from_correlation import CorrelationSource
from mcdiag.design.sources.in_memory import InMemorySource, design_in_memory
from mcdiag.errors import DataError, FormulaError, McdiagError
from mcdiag.formula.names import caller_scope, given_scope
from mcdiag.formula.syntax.parser import parse, parse_condition, require_text
from mcdiag.formula.syntax.tokens import read_tokens
from mcdiag.formula.terms import Formula


def build_design(
    text: str,
    data: Any,
    scope: Mapping[str, Any] | None = None,
    family: str | None = None,
    rows: Mapping[str, Any] = {},
) -> Design:
    """``rows`` are the user's ``RowOptions``."""
    options = read_row_options(**rows)
    kind, subset = options.weight_kind, options.subset
    weights = None if kind is None else getattr(options, kind)
    require_text(text)
    missing = choice("missing", options.missing, ("drop", "raise"))
    data = looked_up(data, _names_in(text))
    chunks = None if isinstance(data, CorrelationSource) else as_chunks(data)
    if family is not None and (chunks or isinstance(data, CorrelationSource)):
        raise DataError("A GLM needs individual rows, which only a table in memory gives.")
    table = _with_the_columns(data, chunks)
    refuse_misread(table)
    names = names_of(table, caller_scope() if scope is None else scope)
    weights = weights if chunks else as_column_name(weights, table)
    weighting = None if weights is None else "a vector"
    if isinstance(weights, str):
        weighting = weights = column_named(names, str(kind), weights)
    roles = options.roles(names)
    if roles.columns and (chunks or isinstance(data, CorrelationSource)):
        raise DataError("cluster, unit and time need individual rows, which only a table in memory gives.")
    names.timeline = roles.timeline
    reserved = [*roles.columns, weights] if isinstance(weights, str) else roles.columns
    formula = parse(text, names, reserved, family=family)
    if not formula.variables:
        raise FormulaError(f"The formula {text!r} uses no column of the table.")
    condition = Condition(parse_condition(subset, names)) if isinstance(subset, str) else None
    request = Request(
        formula.variables, subset=condition, missing=missing, ones=tuple(names.ones), roles=roles, weight_kind=kind
    )
    if isinstance(data, CorrelationSource):
        if weights is not None or subset is not None or missing != "drop":
            raise McdiagError("A correlation matrix has no rows, so weights, subset and missing do not apply.")
        design = data.design(formula)
    elif chunks:
        if not isinstance(weights, str | None) or not isinstance(subset, str | None):
            raise McdiagError("With chunks, give weights as a column's name, and subset as a condition in text.")
        if kind == SAMPLING and formula.response is not None:
            raise DataError(
                "The errors of a fit with sampling_weights need individual rows, which only a table in memory gives. "
                "For the diagnostics alone, leave the response out of the formula."
            )
        if condition is not None:
            require_by_row(condition.expression, may_learn=False)
        in_chunks = absorbed_in_chunks if formula.effects else design_in_chunks
        design = in_chunks(formula, chunks, replace(request, weights=weights))
    else:
        expressions = formula.expressions if condition is None else [*formula.expressions, condition.expression]
        refuse_row_order(expressions, table, roles, formula.effect_columns)
        vector = weights if isinstance(weights, str | None) else weights_vector(weights, table)
        mask = None if isinstance(subset, str | None) else subset_mask(subset, table)
        in_memory = absorbed_in_memory if formula.effects else design_in_memory
        design = in_memory(formula, table, replace(request, weights=vector), mask)
    structure = replace(design.structure, weight_kind=kind, weight_column=weights if isinstance(weights, str) else None)
    design = replace(design, structure=structure, weighting=weighting, notes=(*design.notes, *names.notes))
    warn_of_lost_rows(design, data)
    return with_default_covariance(design)


def design_in_environment(text: str, data: Any, eval_env: Any, rows: Mapping[str, Any]) -> Design:
    """With statsmodels' ``eval_env``. Vectors that are handed over in one, on purpose, join the table's columns."""
    scope = None if eval_env is None else given_scope(eval_env)
    if scope is not None and not isinstance(eval_env, int) and isinstance(data, pd.DataFrame):
        require_text(text)
        names = names_of(Table(data), scope)
        labels = RowLabels(data.index)
        vectors = [n for n in _names_in(text) if not names.is_column(n) and names.is_per_row(scope.get(n))]
        data = data.assign(**{name: lined_up(scope[name], labels, name).array for name in vectors})
    return build_design(text, data, scope, rows=rows)


def _names_in(text: str) -> Iterator[str]:
    yield from (token.name for token in read_tokens(text) if token.kind in ("name", "quoted"))


def _with_the_columns(data: Any, chunks: Chunks | None) -> Table:
    if isinstance(data, CorrelationSource):
        return data.table()
    return Table(data) if chunks is None else chunks.sample


def auxiliary_design(design: Design, column: int) -> Design:
    """One design column as the response, and the others as plain predictors."""
    names, view = design.encoder.names, design.for_collinearity
    carries = column in view.carriers
    others = np.setdiff1d(np.arange(len(names)) if carries else view.columns, [column])
    formula = Formula(names[column], tuple((names[j],) for j in others), design.has_constant and not carries)
    formula = replace(formula, effects=design.formula.effects)
    new = design.mixed(Encoder.of_numbers(formula), Mixing(np.append(others, column)))
    if design.source.base.labels is None or design.effects is not None:
        return new if design.covariance.needs_rows else new.without_rows()
    source = InMemorySource(new.rows(), True, new.encoder.plain_places, {}, {}, {}, design.source.base.labels)
    return replace(new, source=source)
