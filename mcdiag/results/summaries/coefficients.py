"""The printed table of coefficients, which every fit makes from the columns that it has, and the facts above it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from mcdiag.core.inference.wald import LEVEL
from mcdiag.core.linalg import Array
from mcdiag.design.overview import response_label
from mcdiag.diagnostics.vif import vif_column
from mcdiag.fitting.fit import Fit
from mcdiag.fitting.glm.family import GLMFamily
from mcdiag.fitting.least_squares import rmse, rsquared
from mcdiag.remedies.full_model import full_model_blocks
from mcdiag.report import numbers
from mcdiag.report.blocks import MOST_COEFFICIENTS, Block, Column, Facts, PrintedTable, label_column
from mcdiag.results.summaries.notes import covariance_notes

SEPARATED = (
    "The components or terms that have no penalty separate the response, so no finite coefficients fit best. "
    "Use fewer of them."
)


def fit_facts(fit: Fit, own: Sequence[Any] = ()) -> list[Any]:
    """The response and the measures of fit, about an estimator's ``own`` facts."""
    design, solved = fit.design, fit.solved
    if isinstance(fit.family, GLMFamily):
        family = fit.family.specification.family
        return [
            ("Dep. Variable", response_label(design.encoder)),
            ("Family", type(family).__name__),
            ("Link", type(family.link).__name__),
            *([("Covariance Type", design.covariance.name)] if fit.has_errors else []),
            ("Deviance", solved.misfit),
            *own,
        ]
    return [
        ("Dep. Variable", str(design.formula.response)),
        *own,
        ("R-squared", rsquared(solved)),
        ("Root MSE", rmse(solved)),
        ("Df Residuals", solved.df_resid, numbers.count),
        *([] if design.effects is None else [("Within R-squared", solved.explained)]),
    ]


def plain_blocks(fit: Fit, alpha: float) -> list[Block]:
    """For an estimator that has no words of its own."""
    facts = Facts(fit.design.facts(), fit_facts(fit))
    if not fit.has_tests:
        return [facts, shrunken_table(fit, [])]
    return [facts, *tested_blocks(fit, alpha, covariance_notes(fit))]


def tested_blocks(
    fit: Fit,
    alpha: float,
    notes: Sequence[str],
    names: Sequence[str] = (),
    remarks: Sequence[str] = (),
    f_pvalue: float = math.nan,
) -> list[Block]:
    """The table, then any safer intervals, then the full model's.

    ``names`` replace the coefficients' own. ``remarks`` has a word for each, if any has one. ``f_pvalue`` is that
    of an overall test that is printed above.
    """
    layout, values = fit.design.layout, fit.columns(alpha)
    names = names or layout.param_names
    columns = _columns(values, names, alpha, "t" if fit.inference.use_t else "z")
    if remarks:
        columns.append(Column("", remarks, numbers.plain, left=True))
    table = PrintedTable("", columns, notes)
    blocks: list[Block] = [table.cut(values["vif"], "the largest VIFs", "to_frame()", dummies=layout.in_wide_terms())]
    if fit.safer_tests is not None and not fit.design.selected:  # then only the full model's intervals hold
        blocks += fit.safer_tests.blocks(names, fit.solved.limits(alpha), alpha, f_pvalue)
    return blocks + full_model_blocks(fit, alpha)


def shrunken_table(fit: Fit, notes: Iterable[str]) -> PrintedTable:
    """With the standardised slopes, and beside those of least squares if there are any."""
    design, layout = fit.design, fit.design.layout
    values = fit.columns(LEVEL) | {"std_estimate": layout.per_param(fit.std_slopes)}
    if fit.family.is_linear and design.has_error_df and fit.estimator.is_shrunken:
        values["ols"] = design.least_squares.params
    if not fit.solved.converged:
        bias = [f"{SEPARATED} The values shown are only where the fitting stopped."]
    elif fit.has_errors:
        bias = [
            "The estimates are biased, and the standard errors leave that out, so there are no p-values or intervals.",
            *covariance_notes(fit),
        ]
    else:
        bias = ["The estimates are biased, and no formula gives their standard errors. bootstrap() estimates those."]
    columns = _columns(values, layout.param_names)
    if fit.solved.on_bound.any():
        marks = ["on its bound" if is_on else "" for is_on in fit.solved.on_bound]
        columns.append(Column("", marks, numbers.plain, left=True))
        bias.append(
            "A coefficient is on its bound because the fit would otherwise cross it. Its true value may be far from "
            "there, and further than the bootstrap's draws suggest."
        )
    table = PrintedTable("", columns, [*bias, *notes])
    sizes, dummies = np.abs(values["std_estimate"]), layout.in_wide_terms()
    return table.cut(sizes, "the largest standardised coefficients", "to_frame()", MOST_COEFFICIENTS, dummies)


def _columns(values: Mapping[str, Array], names: Sequence[str], alpha: float = 0.05, letter: str = "t") -> list[Column]:
    """Those that there are, under statsmodels' headers. The full model's have a table of their own."""
    headers = {
        "estimate": "coef",
        "se": "std err",
        "t": letter,
        "p": f"P>|{letter}|",
        "lower": f"[{alpha / 2:g}",
        "upper": f"{1 - alpha / 2:g}]",
        "std_estimate": "std coef",
        "vif": "VIF",
        "ols": "OLS coef",
    }
    columns = [label_column(names)]
    for name in (name for name in headers if name in values):
        header, column = headers[name], values[name]
        style = numbers.p_value if name == "p" else numbers.significant
        columns.append(vif_column(header, column) if name == "vif" else Column(header, column, style))
    return columns
