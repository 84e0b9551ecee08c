"""The OLS summary, in the manner of statsmodels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mcdiag.core.inference.wald import FTest
from mcdiag.design.design import Design
from mcdiag.diagnostics.diagnosis.verdict import in_brief, verdict_of
from mcdiag.diagnostics.eigenanalysis import HIGH_INDEX, Eigenanalysis
from mcdiag.fitting.fit import Fit
from mcdiag.fitting.least_squares import adjusted_rsquared, rmse, rsquared
from mcdiag.report import numbers
from mcdiag.report.blocks import Block, Facts, PrintedTable
from mcdiag.results.summaries.coefficients import tested_blocks
from mcdiag.results.summaries.notes import VIFS_BY_COLUMN, covariance_notes
from mcdiag.results.summaries.sas import sas_degrees

MOST_FOR_COLLIN, MOST_INDICES = 1000, 8


def default_blocks(fit: Fit, yname: str, xname: Sequence[str], alpha: float, slim: bool) -> list[Block]:
    design, solved = fit.design, fit.solved
    nobs, test = design.as_fitted.nobs, fit.inference.overall(design.constant_coordinates)
    left: list[Any] = [
        ("Dep. Variable", yname),
        ("No. Observations", nobs),
        ("Df Residuals", int(solved.df_resid)),
        ("Df Model", nobs - design.has_constant - int(solved.df_resid)),
        ("Covariance Type", design.covariance.name),
        ("Root MSE", rmse(solved)),
    ]
    right: list[Any] = [
        ("R-squared" if design.has_constant else "R-squared (uncentred)", rsquared(solved)),
        ("Adj. R-squared", adjusted_rsquared(solved)),
        ("F-statistic", test.fvalue),
        ("Prob (F-statistic)", test.pvalue, numbers.p_value),
    ]
    if design.effects is not None:
        right.insert(2, ("Within R-squared", solved.explained))
    if slim:
        del left[2:4]
    else:
        left.append(("Log-Likelihood", solved.llf))
        right += [("AIC", solved.aic), ("BIC", solved.bic)]
    blocks = [Facts(design.facts(), left + right), *_coefficients(fit, xname, alpha, test)]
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


def _coefficients(fit: Fit, xname: Sequence[str], alpha: float, test: FTest) -> list[Block]:
    design, remarks = fit.design, []
    notes = covariance_notes(fit, xname)
    if test.is_beyond_covariance:
        notes.append(f"There is no overall F test: {fit.inference.why_no_test}")
    if len(design.solution.aliased):
        words = {"0": "aliased", "B": "partner", "1": ""}
        remarks = [words[df] for df in sas_degrees(fit)]
        notes.append(_on_aliasing(fit))
    if design.layout.has_wide_terms:
        notes.append(VIFS_BY_COLUMN)
    if design.effects is not None:
        notes.append("The F test covers only the slopes. The VIFs use only the variation that the fixed effects leave.")
    if not design.has_constant:
        notes.append("The model has no constant, so R-squared and the VIFs are uncentred.")
    if fit.solved.is_perfect:
        notes.append("The fit is perfect, so the standard errors and tests measure only rounding error.")
    return tested_blocks(fit, alpha, notes, xname, remarks, test.pvalue)


def _on_aliasing(fit: Fit) -> str:
    causes = "those marked partner" if fit.design.effects is None else "the fixed effects, with any partners"
    note = f"A column marked aliased is exactly reproduced by {causes}, so its coefficient is set to 0."
    if "B" in sas_degrees(fit):
        note += " The partners' coefficients include its effect, so they are not separately estimable."
    return note
