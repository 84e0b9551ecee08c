"""The OLS summary, in the manner of statsmodels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mcdiag.design.design import Design
from mcdiag.diagnostics.diagnosis.verdict import in_brief, verdict_of
from mcdiag.diagnostics.eigenanalysis import HIGH_INDEX, Eigenanalysis
from mcdiag.diagnostics.vif import column_inflation
from mcdiag.models.ols.statistics import Statistics
from mcdiag.remedies.full_model import full_model_blocks
from mcdiag.report import numbers
from mcdiag.report.blocks import Block, Facts, PrintedTable
from mcdiag.results.summaries.coefficients import tested_table
from mcdiag.results.summaries.notes import VIFS_BY_COLUMN, covariance_notes

MOST_FOR_COLLIN, MOST_INDICES = 1000, 8


def coefficient_columns(fit: Statistics, alpha: float) -> dict[str, Any]:
    margins = fit.inference.margins(alpha)
    vif = fit.design.layout.per_param(column_inflation(fit.design))
    estimates = {"estimate": fit.params, "se": fit.bse, "t": fit.tvalues, "p": fit.pvalues}
    return {**estimates, "lower": fit.params - margins, "upper": fit.params + margins, "vif": vif}


def default_blocks(fit: Statistics, yname: str, xname: Sequence[str], alpha: float, slim: bool) -> list[Block]:
    design, uncentred = fit.design, "" if fit.k_constant else " (uncentred)"
    left: list[Any] = [
        ("Dep. Variable", yname),
        ("No. Observations", int(fit.nobs)),
        ("Df Residuals", int(fit.df_resid)),
        ("Df Model", int(fit.df_model)),
        ("Covariance Type", fit.cov_type),
        ("Root MSE", fit.inference.estimate.rmse),
    ]
    right: list[Any] = [
        (f"R-squared{uncentred}", fit.rsquared),
        ("Adj. R-squared", float(fit.rsquared_adj)),
        ("F-statistic", fit.fvalue),
        ("Prob (F-statistic)", fit.f_pvalue, numbers.p_value),
    ]
    if design.effects is not None:
        right.insert(2, ("Within R-squared", fit.inference.estimate.rsquared))
    if slim:
        del left[2:4]
    else:
        left.append(("Log-Likelihood", fit.llf))
        right += [("AIC", float(fit.aic)), ("BIC", float(fit.bic))]
    blocks: list[Block] = [Facts(design.facts(), left + right), _coefficients(fit, xname, alpha)]
    blocks += full_model_blocks(design, alpha)
    if not slim and design.solution.rank and 1 < design.as_fitted.width <= MOST_FOR_COLLIN:
        blocks.append(_condition_indices(design, xname))
    return [*blocks, in_brief(design)]


def _condition_indices(design: Design, xname: Sequence[str]) -> PrintedTable:
    found = Eigenanalysis(design, center=not design.has_means or design.effects is not None)
    table = found.short_table(MOST_INDICES, xname)
    if (
        found.indices[-1] > HIGH_INDEX
        and design.has_constant
        and not found.center
        and verdict_of(design).level == "none"
    ):
        note = (
            "The high index shows collinearity with the intercept only. "
            "It comes from large means, and does not affect the slopes."
        )
        return replace(table, notes=[*table.notes, note])
    return table


def _coefficients(fit: Statistics, xname: Sequence[str], alpha: float) -> PrintedTable:
    design, remarks = fit.design, []
    notes = covariance_notes(design, fit.inference, xname)
    if fit.inference.overall(design.constant_coordinates).is_beyond_covariance:
        notes.append(f"There is no overall F test: {fit.inference.why_no_test}")
    if len(design.solution.aliased):
        words = {"0": "aliased", "B": "partner", "1": ""}
        remarks = [words[df] for df in sas_degrees(design)]
        notes.append(_on_aliasing(design))
    if design.layout.has_wide_terms:
        notes.append(VIFS_BY_COLUMN)
    if design.effects is not None:
        notes.append("The F test covers only the slopes. The VIFs use only the variation that the fixed effects leave.")
    if not design.has_constant:
        notes.append("The model has no constant, so R-squared and the VIFs are uncentred.")
    if fit.inference.estimate.is_perfect:
        notes.append("The fit is perfect, so the standard errors and tests measure only rounding error.")
    return tested_table(design, coefficient_columns(fit, alpha), alpha, fit.use_t, notes, xname, remarks)


def _on_aliasing(design: Design) -> str:
    causes = "those marked partner" if design.effects is None else "the fixed effects, with any partners"
    note = f"A column marked aliased is exactly reproduced by {causes}, so its coefficient is set to 0."
    if "B" in sas_degrees(design):
        note += " The partners' coefficients include its effect, so they are not separately estimable."
    return note


def sas_degrees(design: Design) -> list[str]:
    """SAS's DF column: 0 if aliased, B for a partner."""
    solution = design.solution
    marks = np.where(solution.involved, "B", "1")
    marks[solution.aliased] = "0"
    in_a_relation = any(relation.in_original_units(design.as_fitted)[1] for relation in solution.relations)
    for_intercept = ["B" if in_a_relation else "1"] if design.layout.first_slope else []
    return [*for_intercept, *marks.tolist()]
