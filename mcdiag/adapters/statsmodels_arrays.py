"""Designs from arrays and from statsmodels fits, whose columns someone else has built."""

import ast
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import patsy
from scipy import special
from statsmodels.base.model import Results
from statsmodels.base.wrapper import ResultsWrapper
from statsmodels.regression.linear_model import OLS, WLS, OLSResults, RegressionResults

from mcdiag.core.linalg import Array
from mcdiag.data.batch import Request, RowCounts
from mcdiag.data.tables import Table
from mcdiag.design.build import build_design
from mcdiag.design.design import Design
from mcdiag.design.in_memory import InMemorySource, design_in_memory
from mcdiag.errors import DataError, McdiagError, warn
from mcdiag.formula import functions
from mcdiag.formula.expression import Expression, Variable
from mcdiag.formula.syntax import slot_for
from mcdiag.formula.terms import Formula
from mcdiag.locking import one_thread_at_a_time

_MARKS_OF_RESTRICTION = ("regularized", "constraints", "results_constrained")


@dataclass(frozen=True, eq=False)
class ArraySource(InMemorySource):
    """Design columns held as a table. ``spec`` makes them from new rows; a pickle leaves it behind."""

    spec: Any = None
    by_position = True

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
    if model.exog is None:
        raise DataError("This fit's data have been removed, so its design is not known.")
    names, exog = [str(name) for name in model.exog_names], np.asarray(model.exog)
    spec = getattr(model.data, "model_spec", None) or getattr(model.data, "design_info", None)
    groups = [(name, [name]) for name in names] if spec is None else _term_columns(spec, names)
    intercept = len(groups[0][1]) == 1 and bool((exog[:, 0] == 1).all())
    terms = tuple((_variable(label, columns),) for label, columns in groups[intercept:])
    frame = pd.DataFrame(exog, columns=names, index=model.data.row_labels, copy=False)
    target = str(model.endog_names) if response else None
    if target is not None:
        target += "_" * (target in names)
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
def design_from_fit(result: Any, reread: bool) -> Design:
    """The design of a statsmodels fit. With ``reread``, from its formula if that gives the very same columns."""
    model = result.model
    linear = is_least_squares(result)
    weights = _information(result)
    design = design_from_model(model, weights, response=linear)
    if isinstance(getattr(model, "formula", None), str):
        for name in model.exog_names:
            if " ^ " in name:
                warn(f"In this fit {name} is a bitwise XOR, not a power. mc.ols reads it as a power: refit with that.")
        design = (_reread(model, weights, design) if reread else None) or design
    return design if linear else replace(design, weighting=f"the {type(model).__name__} fit's expected information")


def is_fit(source: Any) -> bool:
    return isinstance(source, ResultsWrapper | Results)


def is_least_squares(result: Any) -> bool:
    return type(result.model) in (OLS, WLS)


def _require_known(result: Any) -> None:
    """Only exact types are known: GEE, say, is a subclass of GLM with another covariance."""
    from statsmodels.discrete import discrete_model as discrete
    from statsmodels.genmod import generalized_linear_model as generalized

    known = {
        OLS: (OLSResults, RegressionResults),
        WLS: (OLSResults, RegressionResults),
        generalized.GLM: (generalized.GLMResults,),
        discrete.Logit: (discrete.LogitResults,),
        discrete.Probit: (discrete.ProbitResults,),
        discrete.Poisson: (discrete.PoissonResults,),
    }
    model, inner = type(result.model), getattr(result, "_results", result)
    if model not in known:
        raise McdiagError(
            f"A {model.__name__} fit is not supported; OLS, WLS, GLM, Logit, Probit and Poisson are. For the "
            "collinearity of its predictors alone, pass a formula and the data."
        )
    is_restricted = any(getattr(inner, name, None) is not None for name in _MARKS_OF_RESTRICTION)
    if type(inner) not in known[model] or is_restricted:
        raise McdiagError(
            f"This {model.__name__} fit is penalised or constrained, so its variances are not those of its design. "
            "For the plain fit, pass result.model.fit()."
        )


def _information(result: Any) -> Array | None:
    """The weight of each row in X'WX, the expected information."""
    _require_known(result)
    model, params, kind = result.model, np.asarray(result.params), type(result.model).__name__
    if is_least_squares(result):
        return None if kind == "OLS" else np.asarray(model.weights, dtype=float)
    if kind == "GLM":
        return np.asarray(np.abs(model.hessian_factor(params, scale=1.0, observed=False)))
    if kind == "Probit":
        eta = model.exog @ params + getattr(model, "offset", 0.0)
        return np.asarray(np.exp(-(eta**2) - special.log_ndtr(eta) - special.log_ndtr(-eta)) / (2 * np.pi))
    return np.asarray(np.abs(model.hessian_factor(params)))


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
        design = build_design(text, frame, padded)
    except (ValueError, AttributeError, IndexError):
        return None
    ours, theirs = design.rows("").matrix, arrays.rows("").matrix
    same = design.encoder.param_names == arrays.encoder.param_names and ours.shape == theirs.shape
    return design if same and (np.abs(ours - theirs) <= 1e-12 * np.abs(theirs).max(axis=0)).all() else None
