"""Designs from statsmodels' models, whose columns someone else has built."""

import ast
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import patsy

from mcdiag.core.linalg import Array
from mcdiag.data.batch import Request, RowCounts
from mcdiag.data.tables import Table
from mcdiag.design.build import build_design
from mcdiag.design.design import Design
from mcdiag.design.sources.in_memory import InMemorySource, design_in_memory
from mcdiag.errors import DataError, warn
from mcdiag.formula.evaluate.vector import SAME_VALUE
from mcdiag.formula.expression import Expression, Variable
from mcdiag.formula.library import functions
from mcdiag.formula.syntax.tree import slot_for
from mcdiag.formula.terms import Formula
from mcdiag.locking import one_thread_at_a_time


@dataclass(frozen=True, eq=False)
class ArraySource(InMemorySource):
    """Design columns held as a table. ``spec`` makes them from new rows; a pickle leaves it behind."""

    by_position = True

    spec: Any = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "spec": None}

    def adapted(self, new: Table) -> Table:
        if self.spec is None:
            return new
        frame = new.to_frame().reset_index(drop=True)
        try:
            if isinstance(self.spec, patsy.DesignInfo):
                (columns,) = patsy.build_design_matrices([self.spec], frame, return_type="dataframe")
            else:
                columns = pd.DataFrame(self.spec.get_model_matrix(frame))
        except Exception as error:
            raise DataError(f"The fit's formula cannot be applied to the new rows: {error}") from error
        return Table(columns.reindex(frame.index).set_axis(new.index))


def design_from_model(model: Any, weights: Array | None, response: bool) -> Design:
    """The design of a statsmodels model, from its arrays. A first column of ones is the intercept."""
    exog = np.asarray(model.exog)
    names = [str(name) for name in model.exog_names[: exog.shape[1]]]  # a dispersion's name may follow
    spec = getattr(model.data, "model_spec", None) or getattr(model.data, "design_info", None)
    groups = [(name, [name]) for name in names] if spec is None else _term_columns(spec, names)
    intercept = len(groups[0][1]) == 1 and bool((exog[:, 0] == 1).all())
    terms = tuple((_variable(label, columns),) for label, columns in groups[intercept:])
    frame = pd.DataFrame(exog, columns=names, index=model.data.row_labels, copy=False)
    target = str(model.endog_names) if response else None
    if target is not None:
        target = f"{target}_" if target in names else target
        frame = pd.concat([frame, pd.Series(np.ravel(model.endog), frame.index, name=target)], axis=1)
    formula = Formula(target, terms, intercept, intercept_name=names[0] if intercept else "Intercept")
    if not formula.variables:
        raise DataError("This model has no predictors.")
    design = design_in_memory(
        formula, Table(frame), Request(formula.variables, weights=weights, missing="raise"), None, False
    )
    dropped = len(getattr(model.data, "missing_row_idx", ()))
    return replace(
        design,
        source=ArraySource(**vars(design.source), spec=spec),
        counts=design.counts + RowCounts(read=dropped, incomplete=dropped),
        weighting=None if weights is None else "the model's",
    )


@one_thread_at_a_time()
def design_from_formula_model(model: Any, weights: Array | None, response: bool, reread: bool) -> Design:
    """The same; with ``reread``, from the model's formula if that gives the very same columns."""
    design = design_from_model(model, weights, response)
    if not isinstance(getattr(model, "formula", None), str):
        return design
    for name in model.exog_names:
        if " ^ " in name:
            warn(f"In this fit {name} is a bitwise XOR, not a power. mc.ols reads it as a power: refit with that.")
    return (_reread(model, weights, design) if reread else None) or design


def _term_columns(spec: Any, names: list[str]) -> list[tuple[str, list[str]]]:
    slices = spec.term_name_slices if isinstance(spec, patsy.DesignInfo) else spec.term_slices
    groups = [(str(term), names[columns]) for term, columns in slices.items() if names[columns]]
    if [name for _, columns in groups for name in columns] != names:
        return [(name, [name]) for name in names]
    return groups


def _variable(label: str, columns: list[str]) -> Variable:
    if columns == [label]:
        return label
    slot = slot_for("cbind")
    python = f"{slot}({', '.join(f'_c{i}' for i in range(len(columns)))})"
    tree = ast.parse(python, mode="eval").body
    return replace(Expression.of(tree, label, label, columns, {slot: functions.cbind}), names=tuple(columns))


def _reread(model: Any, weights: Array | None, arrays: Design) -> Design | None:
    text = model.formula if arrays.formula.response is not None else "~" + model.formula.partition("~")[2]
    try:
        frame = pd.DataFrame(model.data.frame)
        used = np.delete(np.arange(len(frame)), getattr(model.data, "missing_row_idx", []))
        padded = None if weights is None else pd.Series(weights, index=used).reindex(range(len(frame))).to_numpy()
        design = build_design(text, frame, rows={"var_weights": padded})
    except (ValueError, AttributeError, IndexError):
        return None
    ours, theirs = design.rows("Reading a fit").matrix, arrays.rows("Reading a fit").matrix
    same = design.encoder.param_names == arrays.encoder.param_names and ours.shape == theirs.shape
    return design if same and (np.abs(ours - theirs) <= SAME_VALUE * np.abs(theirs).max(axis=0)).all() else None
