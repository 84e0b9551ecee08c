"""The OLS summary: in the manner of statsmodels, or as PROC REG lists it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mcdiag.core.linalg import ratio
from mcdiag.design.design import Design
from mcdiag.diagnostics.collin import Collin
from mcdiag.diagnostics.diagnosis.dependencies import exact_equations
from mcdiag.diagnostics.diagnosis.result import in_brief, verdict_of
from mcdiag.diagnostics.overview import overview
from mcdiag.diagnostics.vif import column_inflation
from mcdiag.models.base import covariance_notes
from mcdiag.models.ols.statistics import Statistics
from mcdiag.report import numbers
from mcdiag.report.blocks import Block, Column, Facts, PrintedTable, Text


def coefficient_columns(fit: Statistics, alpha: float) -> dict[str, Any]:
    margins = fit.inference.margins(alpha)
    vif = np.append([np.nan] * fit.design.formula.intercept, column_inflation(fit.design))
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
    if slim:
        del left[2:4]
    else:
        left.append(("Log-Likelihood", fit.llf))
        right += [("AIC", float(fit.aic)), ("BIC", float(fit.bic))]
    blocks: list[Block] = [Facts(overview(design), left + right), _coefficients(fit, xname, alpha)]
    if not slim and design.solution.rank and 1 < design.moments.width <= 1000:
        collin = Collin(design, center=not design.has_means)
        table = collin._table(sas=False, most=8, names=xname)
        if collin.condition_number > collin.threshold and design.has_constant and verdict_of(design)[0] == "none":
            table = replace(
                table, notes=[*table.notes, "The high index is with the intercept only: it comes from large means."]
            )
        blocks.append(table)
    return [*blocks, in_brief(design)]


def _coefficients(fit: Statistics, xname: Sequence[str], alpha: float) -> PrintedTable:
    design, values, letter = fit.design, coefficient_columns(fit, alpha), "t" if fit.use_t else "z"
    headers = ["coef", "std err", letter, f"P>|{letter}|", f"[{alpha / 2:g}", f"{1 - alpha / 2:g}]", "VIF"]
    columns = [Column("", xname, numbers.plain, left=True)]
    for header, (name, column) in zip(headers, values.items(), strict=True):
        columns.append(Column(header, column, numbers.p_value if name == "p" else numbers.significant))
    notes = covariance_notes(design, fit.inference, xname)
    if fit.inference.overall(design.constant_coordinates).is_beyond_covariance:
        notes.append(f"There is no overall F test: {fit.inference.why_no_test}")
    if len(design.solution.aliased):
        words = {"0": "aliased", "B": "partner", "1": ""}
        columns.append(Column("", [words[df] for df in _degrees(design)], numbers.plain, left=True))
        notes.append(
            "An aliased column is reproduced by its partners, and its coefficient is set to 0. "
            "The partners' coefficients absorb its effect: they are not separately estimable."
        )
    if len(design.encoder.names) > len(design.encoder.terms):
        notes.append("VIFs here are by column, and depend on the coding. vif() judges each term as a whole.")
    if not design.has_constant:
        notes.append("The model has no constant, so R-squared and the VIFs are uncentred.")
    if fit.inference.estimate.is_perfect:
        notes.append("The fit is perfect, so the standard errors and tests measure only rounding.")
    return PrintedTable("", columns, notes).cut(values["vif"], "the largest VIFs", "to_frame()")


def _degrees(design: Design) -> list[str]:
    """SAS's DF column: 0 if aliased, B for a partner."""
    solution = design.solution
    marks = np.where(solution.involved, "B", "1")
    marks[solution.aliased] = "0"
    in_a_relation = any(relation.in_original_units(design.moments)[1] for relation in solution.relations)
    return [*["B" if in_a_relation else "1"] * design.formula.intercept, *marks.tolist()]


def sas_blocks(fit: Statistics, yname: str, xname: Sequence[str]) -> list[Block]:
    design, counts = fit.design, fit.design.counts
    observations: list[Any] = [
        ("Number of Observations Read", counts.read),
        ("Number of Observations Used", counts.used),
    ]
    if counts.incomplete:
        observations.append(("Number of Observations with Missing Values", counts.incomplete))
    mean, rmse, four = float(design.sample.moments.means[-1]), fit.inference.estimate.rmse, numbers.sas_fixed(4)
    root_mse: list[Any] = [
        ("Root MSE", rmse, numbers.sas),
        ("Dependent Mean", mean if design.has_means else math.nan, numbers.sas),
        ("Coeff Var", 100 * rmse / mean if mean else math.nan, numbers.sas),
        ("R-Square", fit.rsquared, four),
        ("Adj R-Sq", float(fit.rsquared_adj), four),
    ]
    heading = [("Dependent Variable", yname), *(fact for fact in overview(design) if fact[0] != "Rows")]
    if fit.cov_type != "nonrobust":
        heading.append(("Covariance Type", fit.cov_type))
    blocks: list[Block] = [
        Facts(heading, observations, sas=True),
        _analysis_of_variance(fit),
        Facts([], root_mse, sas=True),
    ]
    if len(design.solution.aliased):
        note = "NOTE: The model is not of full rank. Estimates with DF 0 are set to 0; those with DF B are not unique."
        blocks.append(Text("", [note, *exact_equations(design)]))
    blocks.append(_parameter_estimates(fit, xname))
    if design.solution.rank:
        forms = [False] * design.has_means + [True] * design.formula.intercept
        blocks += [Collin(design, center)._table(sas=True, names=xname) for center in forms]
    return blocks


def _analysis_of_variance(fit: Statistics) -> PrintedTable:
    df, squares = np.array([fit.df_model, fit.df_resid]), np.array([fit.ess, fit.ssr])
    total = "Corrected Total" if fit.k_constant else "Uncorrected Total"

    def top(values: Sequence[float], style: numbers.Style) -> tuple[list[float | None], numbers.Style]:
        return [*values, None, None][:3], lambda value, digits: "" if value is None else style(value, digits)

    columns = [
        Column("Source", ["Model", "Error", total], numbers.plain, left=True, width=17),
        Column("DF", np.append(df, df.sum()), numbers.count, width=6),
        Column("Sum of\nSquares", np.append(squares, squares.sum()), numbers.sas),
        Column("Mean\nSquare", *top(ratio(squares, df).tolist(), numbers.sas)),
        Column("F Value", *top([fit.fvalue], numbers.sas_fixed(2)), width=7),
        Column("Pr > F", *top([fit.f_pvalue], numbers.sas_p), width=6),
    ]
    return PrintedTable("Analysis of Variance", columns, sas=True)


def _parameter_estimates(fit: Statistics, xname: Sequence[str]) -> PrintedTable:
    design, letter = fit.design, "t" if fit.use_t else "z"
    reduced = (
        design.solution.vif(np.ones(design.solution.rank)) if len(design.solution.aliased) else column_inflation(design)
    )
    vif = np.where(reduced > 0, reduced, np.nan)
    first = int(design.formula.intercept)
    columns = [
        Column("Variable", xname, numbers.plain, left=True, width=8),
        Column("DF", _degrees(design), numbers.plain, width=2),
        Column("Parameter\nEstimate", fit.params, numbers.sas),
        Column("Standard\nError", fit.bse, numbers.sas),
        Column(f"{letter} Value", fit.tvalues, numbers.sas_fixed(2), width=7),
        Column(f"Pr > |{letter}|", fit.pvalues, numbers.sas_p, width=8),
        Column("Tolerance", np.append([np.nan] * first, 1 / vif), numbers.sas),
        Column("Variance\nInflation", np.append([0.0] * first, vif), numbers.sas),
    ]
    return PrintedTable("Parameter Estimates", columns, covariance_notes(design, fit.inference, xname), sas=True).cut(
        np.append([np.inf] * first, vif), "the largest VIFs", "to_frame()", 200
    )
