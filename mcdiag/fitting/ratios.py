"""Coefficients as ratios. Where a model is linear in a logarithm, exp(b) is what one unit more multiplies by."""

import ast
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd

from mcdiag.errors import McdiagError
from mcdiag.fitting.fit import Fit
from mcdiag.fitting.glm.family import GLMFamily
from mcdiag.formula.expression import Expression, Variable
from mcdiag.formula.library import functions
from mcdiag.formula.syntax.tree import function_called
from mcdiag.report.blocks import Block, Column, PrintedTable
from mcdiag.wording import agreeing, listing

_WITH_A_LOG_LINK = {"Binomial": "risk ratio", "Poisson": "rate ratio", "NegativeBinomial": "rate ratio"}
_AS_RATIOS = {"estimate", "lower", "upper"}  # with any prefix, such as full_ or safe_
_OF_THE_LOG = {"se", "std_estimate"}
_PRINTED_LIMIT = re.compile(r"lower|upper|\[[\d.e-]+|[\d.e-]+\]")
_PRINTED_OF_THE_LOG = {"std err", "std coef"}


def ratio_name(fit: Fit) -> str:
    """What exp(b) is, such as "odds ratio"; or a refusal, if it is no ratio."""
    link = fit.family.link
    if link == "logit":
        return "odds ratio"
    if link == "log":
        kinds = (kind.__name__ for kind in type(cast("GLMFamily", fit.family).specification.family).__mro__)
        return next((_WITH_A_LOG_LINK[kind] for kind in kinds if kind in _WITH_A_LOG_LINK), "mean ratio")
    response = fit.design.formula.response
    if link == "identity" and _is_natural_log(response):
        return "geometric mean ratio"
    problem = f"is linear in {response}" if link == "identity" else f"has the {link} link"
    raise McdiagError(
        "exp=True gives ratios only with a logit or a log link, or with a response that the formula writes as "
        f"log(y). This model {problem}, so leave exp out."
    )


def _is_natural_log(response: Variable | None) -> bool:
    if not isinstance(response, Expression) or not isinstance(call := response.tree, ast.Call):
        return False
    function = function_called(call, response.scope)
    return (function is functions.log or function is np.log) and len(call.args) == 1 and not call.keywords


def exponentiated(values: Any) -> Any:
    """A coefficient that runs off under separation may pass the largest number, and is then infinite."""
    with np.errstate(over="ignore"):
        return np.exp(values)


def ratio_frame(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    """A table of coefficients as one of ratios, under their ``name``. What stays on the log scale says so."""
    frame = frame.rename(columns={column: f"{column}_of_log" for column in _OF_THE_LOG})
    ratios = {column: exponentiated(frame[column]) for column in frame.columns if column.split("_")[-1] in _AS_RATIOS}
    return frame.assign(**ratios).rename_axis(columns=name)


def ratio_blocks(blocks: Sequence[Block], name: str, baselines: Sequence[str]) -> list[Block]:
    """The same for every table of a summary, whose headers are statsmodels'. The first gets a note."""
    shown = list(blocks)
    meaning = f"Each {name} is exp(coefficient): 1 for a coefficient of 0, and below 1 for one whose sign is negative."
    notes = [meaning, *baseline_notes(baselines)]
    for i, block in enumerate(blocks):
        if isinstance(block, PrintedTable) and "coef" in block.headers:
            columns = [_ratio_column(column, name) for column in block.columns]
            shown[i] = replace(block, columns=columns, notes=[*notes, *block.notes])
            notes = []
    return shown


def _ratio_column(column: Column, name: str) -> Column:
    header = str(column.header)
    if header in _PRINTED_OF_THE_LOG:
        return replace(column, header=f"{header} of log")
    if header.endswith("coef") or _PRINTED_LIMIT.fullmatch(header):
        header = name if header == "coef" else header.replace("coef", "ratio")
        return replace(column, header=header, values=exponentiated(np.asarray(column.values, dtype=float)))
    return column


def baselines_of(fits: Iterable[Fit]) -> list[str]:
    """The intercepts, and the columns that stand in for one."""
    names = []
    for design in (fit.design for fit in fits):
        layout = design.layout
        if layout.intercept is None:
            names += [layout.names[j] for j in design.for_collinearity.carriers]
        else:
            names.append(layout.intercept)
    return list(dict.fromkeys(names))


def baseline_notes(names: Sequence[str]) -> list[str]:
    if not names:
        return []
    what = agreeing(names, "is not a ratio, but the baseline", "are not ratios, but the baselines")
    return [f"{listing(names)} {what} that the ratios multiply."]
