"""The OLS fit as PROC REG lists it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mcdiag.core.inference.wald import FTest, Inference
from mcdiag.design.design import Design, refuse_effects
from mcdiag.design.encoding.patsy_spec import read_hypothesis
from mcdiag.diagnostics.diagnosis.dependencies import exact_equations
from mcdiag.diagnostics.eigenanalysis import Eigenanalysis
from mcdiag.diagnostics.vif import column_inflation, vif_column
from mcdiag.errors import McdiagError
from mcdiag.fitting.fit import Fit
from mcdiag.fitting.least_squares import adjusted_rsquared, rmse, rsquared
from mcdiag.fitting.solved import Solved, spreads
from mcdiag.report import numbers
from mcdiag.report.blocks import Block, Column, Facts, PrintedTable, Text
from mcdiag.report.sas import formats
from mcdiag.report.sas.tables import analysis_of_variance, mean_squares
from mcdiag.results.summaries import tables
from mcdiag.results.summaries.notes import covariance_notes
from mcdiag.results.summaries.sas_options import MOST_LISTED, Options, matrix_table, require_listable
from mcdiag.results.summaries.sas_rows import row_blocks

NOT_FULL_RANK = "NOTE: The model is not of full rank. Estimates with DF 0 are set to 0; those with DF B are not unique."


def sas_blocks(fit: Fit, yname: str, xname: Sequence[str], options: Options) -> list[Block]:
    blocks: list[Block] = [heading(fit.design, yname, options)]
    fit = as_in_sas(fit)
    design, estimate = fit.design, fit.inference.estimate
    if "xpx" in options:
        blocks.append(matrix_table("xpx", tables.crossproducts(design), [*xname, yname]))
    if "i" in options:
        blocks.append(matrix_table("i", tables.swept_crossproducts(design, estimate), [*xname, yname]))
    blocks += overall_fit(fit.solved, fit.inference.overall(design.constant_coordinates))
    if len(design.solution.aliased):
        blocks.append(Text("", [NOT_FULL_RANK, *exact_equations(design)]))
    blocks.append(_parameter_estimates(fit, xname, options))
    blocks += covariance_tables(fit.solved, xname, options)
    return [*blocks, *_collinearity(design, xname, options), *last_blocks(fit, yname, xname, options)]


def as_in_sas(fit: Fit) -> Fit:
    """PROC REG does not look for a constant among the columns of a model with no intercept."""
    design = fit.design.through_the_origin()
    return fit if design is fit.design else fit.refit(design)


def last_blocks(fit: Fit, yname: str, xname: Sequence[str], options: Options) -> list[Block]:
    tests = [_test(fit, f"Test {name} Results for Dependent Variable {yname}", h) for name, h in options.tests.items()]
    return [*row_blocks(fit, xname, options), *tests]


def heading(design: Design, yname: str, options: Options) -> Facts:
    """The top of the listing, once it is known that there can be one."""
    refuse_effects(design, "PROC REG's listing")
    require_listable(options, len(design.layout.param_names))
    counts = design.counts
    observations: list[Any] = [
        ("Number of Observations Read", counts.read),
        ("Number of Observations Used", counts.used),
    ]
    if counts.incomplete:
        observations.append(("Number of Observations with Missing Values", counts.incomplete))
    facts = [("Dependent Variable", yname), *(fact for fact in design.facts() if fact[0] != "Rows")]
    if design.covariance.name != "nonrobust":
        facts.append(("Covariance Type", design.covariance.name))
    if not design.formula.intercept:
        facts.append(("NOTE", "No intercept in model. R-Square is redefined."))
    return Facts(facts, observations, sas=True)


def overall_fit(solved: Solved, test: FTest) -> list[Block]:
    design, four = solved.design, formats.fixed(4)
    mean = float(design.about_means.means[-1])
    root_mse: list[Any] = [
        ("Root MSE", rmse(solved), formats.general),
        ("Dependent Mean", mean if design.has_means else math.nan, formats.general),
        ("Coeff Var", 100 * rmse(solved) / mean if mean else math.nan, formats.general),
        ("R-Square", rsquared(solved), four),
        ("Adj R-Sq", adjusted_rsquared(solved), four),
    ]
    return [_analysis_of_variance(solved, test), Facts([], root_mse, sas=True)]


def sas_degrees(fit: Fit) -> list[str]:
    """SAS's DF column: 0 if aliased, B for a partner."""
    marks = np.where(fit.solved.is_undetermined, "B", "1")
    marks[fit.solved.aliased] = "0"
    return list(marks.tolist())


def estimates_table(fit: Fit, xname: Sequence[str], more: list[Column], options: Options) -> PrintedTable:
    """With ``more`` columns before any confidence limits."""
    values, letter = fit.columns(options.alpha), "t" if fit.inference.use_t else "z"
    columns = [
        Column("Variable", xname, numbers.plain, left=True, width=8),
        Column("DF", sas_degrees(fit), numbers.plain, width=2),
        Column("Parameter\nEstimate", values["estimate"], formats.general),
        Column("Standard\nError", values["se"], formats.general),
        Column(f"{letter} Value", values["t"], formats.fixed(2), width=7),
        Column(f"Pr > |{letter}|", values["p"], formats.p_value, width=8),
        *more,
    ]
    table = PrintedTable("Parameter Estimates", columns, sas=True)
    if "clb" not in options:
        return table
    limits = [Column(name.title(), values[name], formats.general) for name in ("lower", "upper")]
    spanner = f"{100 * (1 - options.alpha):g}% Confidence Limits"
    return replace(table, columns=[*columns, *limits], spanner=spanner, spanned=len(columns))


def covariance_tables(solved: Solved, xname: Sequence[str], options: Options) -> list[Block]:
    blocks: list[Block] = []
    if "covb" in options:
        blocks.append(matrix_table("covb", tables.covariance(solved), xname))
    if "corrb" in options:
        blocks.append(matrix_table("corrb", tables.as_correlations(tables.covariance(solved)), xname))
    return blocks


def _analysis_of_variance(solved: Solved, test: FTest) -> PrintedTable:
    design = solved.design
    df = [design.as_fitted.nobs - design.has_constant - solved.df_resid, solved.df_resid]
    squares = [solved.explained * spreads(design)[-1] ** 2, solved.misfit]
    table = analysis_of_variance(df, squares, test.fvalue, test.pvalue, design.has_constant)
    return replace(table, notes=_on_wald_tests(design))


def _test(fit: Fit, title: str, text: str) -> PrintedTable:
    solved = fit.solved
    hypothesis = solved.testable(*read_hypothesis(text, fit.design.layout.param_names), separately=False)
    test, classical = fit.inference.wald(*hypothesis), Inference(fit.inference.estimate).wald(*hypothesis)
    notes = [f"Hypothesis: {text}", *_on_wald_tests(fit.design)]
    if test.is_beyond_covariance:
        notes.append(f"This hypothesis cannot be tested: {fit.inference.why_no_test}")
    df, squares = [test.df_num, solved.df_resid], [classical.fvalue * solved.scale, solved.scale]
    return replace(mean_squares(title, df, squares, test.fvalue, test.pvalue), notes=notes)


def _on_wald_tests(design: Design) -> list[str]:
    if design.covariance.kind == "nonrobust":
        return []
    name = design.covariance.name
    return [f"F is a Wald test that uses the {name} covariance, so it is not the ratio of the mean squares."]


def _collinearity(design: Design, xname: Sequence[str], options: Options) -> Iterator[Block]:
    if "collin" in options and not options.are_default:
        design.about_means.require_means("The option collin")
    if "collinoint" in options and not options.are_default and not design.formula.intercept:
        raise McdiagError("collinoint adjusts for the intercept, and this model has none. Use collin.")
    if "collin" in options and design.solution.rank and design.has_means:
        yield Eigenanalysis(design, center=False).sas_table(param_names=xname)
    if "collinoint" in options and design.solution.rank and design.formula.intercept:
        yield Eigenanalysis(design, center=True).sas_table(param_names=xname)


def _parameter_estimates(fit: Fit, xname: Sequence[str], options: Options) -> PrintedTable:
    design, estimate, per_param = fit.design, fit.inference.estimate, fit.design.layout.per_param
    reduced = (
        design.solution.vif(np.ones(design.solution.rank)) if len(design.solution.aliased) else column_inflation(design)
    )
    vif = np.where(reduced > 0, reduced, np.nan)
    squares = tables.extra_squares(design, estimate)
    values = {str(name): column.to_numpy() for name, column in squares.items()}
    more = options.columns(values | {"stb": per_param(fit.std_slopes, 0.0)})
    if "tol" in options:
        more.append(Column("Tolerance", per_param(1 / vif), formats.general))
    if "vif" in options:
        more.append(vif_column("Variance\nInflation", per_param(vif, 0.0), style=formats.general))
    notes = covariance_notes(fit, xname)
    if notes and options.names & values.keys():
        notes.append("The sums of squares and squared correlations do not depend on the covariance.")
    table = estimates_table(fit, xname, more, options)
    return replace(table, notes=notes).cut(
        per_param(vif, np.inf), "the largest VIFs", "to_frame()", MOST_LISTED, design.layout.in_wide_terms()
    )
