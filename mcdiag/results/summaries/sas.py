"""The OLS fit as PROC REG lists it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
import pandas as pd

from mcdiag.core.linalg import ratio
from mcdiag.design.design import Design, refuse_effects
from mcdiag.diagnostics.diagnosis.dependencies import exact_equations
from mcdiag.diagnostics.eigenanalysis import Eigenanalysis
from mcdiag.diagnostics.vif import column_inflation, vif_column
from mcdiag.errors import McdiagError
from mcdiag.models.ols.statistics import Statistics
from mcdiag.report import numbers
from mcdiag.report.blocks import Block, Column, Facts, PrintedTable, Text
from mcdiag.report.sas import formats
from mcdiag.results.summaries import tables
from mcdiag.results.summaries.notes import covariance_notes
from mcdiag.results.summaries.ols import coefficient_columns, sas_degrees
from mcdiag.results.summaries.sas_options import MOST_LISTED, Options, matrix_table, require_listable

NOT_FULL_RANK = "NOTE: The model is not of full rank. Estimates with DF 0 are set to 0; those with DF B are not unique."


class Listed(Protocol):
    """What the top of the listing shows of a fit."""

    @property
    def design(self) -> Design: ...
    @property
    def df_model(self) -> float: ...
    @property
    def df_resid(self) -> float: ...
    @property
    def ess(self) -> float: ...
    @property
    def ssr(self) -> float: ...
    @property
    def rsquared(self) -> float: ...
    @property
    def rsquared_adj(self) -> float: ...
    @property
    def fvalue(self) -> float: ...
    @property
    def f_pvalue(self) -> float: ...


def sas_blocks(fit: Statistics, yname: str, xname: Sequence[str], options: Options) -> list[Block]:
    design, estimate = fit.design, fit.inference.estimate
    blocks: list[Block] = [heading(design, yname, options)]
    if "collin" in options:
        design.about_means.require_means("The option collin")
    if "collinoint" in options and not design.formula.intercept:
        raise McdiagError("collinoint adjusts for the intercept, and this model has none. Use collin.")
    if "xpx" in options:
        blocks.append(matrix_table("xpx", tables.crossproducts(design), [*xname, yname]))
    if "i" in options:
        blocks.append(matrix_table("i", tables.swept_crossproducts(design, estimate), [*xname, yname]))
    blocks += overall_fit(fit)
    if len(design.solution.aliased):
        blocks.append(Text("", [NOT_FULL_RANK, *exact_equations(design)]))
    blocks.append(_parameter_estimates(fit, xname, options))
    blocks += covariance_tables(lambda: pd.DataFrame(fit.cov_params()), xname, options)
    if design.solution.rank and design.has_means:
        blocks.append(Eigenanalysis(design, center=False).sas_table(param_names=xname))
    if design.solution.rank and design.formula.intercept:
        blocks.append(Eigenanalysis(design, center=True).sas_table(param_names=xname))
    return blocks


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
    return Facts(facts, observations, sas=True)


def overall_fit(fit: Listed) -> list[Block]:
    design, four = fit.design, formats.fixed(4)
    mean, rmse = float(design.about_means.means[-1]), math.sqrt(fit.ssr / fit.df_resid)
    root_mse: list[Any] = [
        ("Root MSE", rmse, formats.general),
        ("Dependent Mean", mean if design.has_means else math.nan, formats.general),
        ("Coeff Var", 100 * rmse / mean if mean else math.nan, formats.general),
        ("R-Square", fit.rsquared, four),
        ("Adj R-Sq", float(fit.rsquared_adj), four),
    ]
    return [_analysis_of_variance(fit), Facts([], root_mse, sas=True)]


def estimates_table(
    frame: pd.DataFrame, xname: Sequence[str], degrees: Sequence[str], more: list[Column], options: Options, use_t: bool
) -> PrintedTable:
    """From a fit's ``to_frame()``, with ``more`` columns before any confidence limits."""
    values, letter = {name: column.to_numpy() for name, column in frame.items()}, "t" if use_t else "z"
    columns = [
        Column("Variable", xname, numbers.plain, left=True, width=8),
        Column("DF", degrees, numbers.plain, width=2),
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


def covariance_tables(cov_params: Callable[[], pd.DataFrame], xname: Sequence[str], options: Options) -> list[Block]:
    blocks: list[Block] = []
    if "covb" in options:
        blocks.append(matrix_table("covb", cov_params(), xname))
    if "corrb" in options:
        blocks.append(matrix_table("corrb", tables.as_correlations(cov_params()), xname))
    return blocks


def _analysis_of_variance(fit: Listed) -> PrintedTable:
    df, squares = np.array([fit.df_model, fit.df_resid]), np.array([fit.ess, fit.ssr])
    total = "Corrected Total" if fit.design.has_constant else "Uncorrected Total"

    def top(values: Sequence[float], style: numbers.Style) -> tuple[list[float | None], numbers.Style]:
        return [*values, None, None][:3], lambda value, digits: "" if value is None else style(value, digits)

    columns = [
        Column("Source", ["Model", "Error", total], numbers.plain, left=True, width=17),
        Column("DF", np.append(df, df.sum()), numbers.count, width=6),
        Column("Sum of\nSquares", np.append(squares, squares.sum()), formats.general),
        Column("Mean\nSquare", *top(ratio(squares, df).tolist(), formats.general)),
        Column("F Value", *top([fit.fvalue], formats.fixed(2)), width=7),
        Column("Pr > F", *top([fit.f_pvalue], formats.p_value), width=6),
    ]
    notes = []
    if fit.design.covariance.kind != "nonrobust":
        name = fit.design.covariance.name
        notes.append(f"F is a Wald test that uses the {name} covariance, so it is not the ratio of the mean squares.")
    return PrintedTable("Analysis of Variance", columns, notes, sas=True)


def _parameter_estimates(fit: Statistics, xname: Sequence[str], options: Options) -> PrintedTable:
    design, estimate, per_param = fit.design, fit.inference.estimate, fit.design.layout.per_param
    reduced = (
        design.solution.vif(np.ones(design.solution.rank)) if len(design.solution.aliased) else column_inflation(design)
    )
    vif = np.where(reduced > 0, reduced, np.nan)
    squares = tables.extra_squares(design, estimate)
    values = {str(name): column.to_numpy() for name, column in squares.items()}
    slopes = np.asarray(tables.standardised(design, estimate.slopes), dtype=float)
    more = [
        *options.columns(values | {"stb": per_param(slopes, 0.0)}),
        Column("Tolerance", per_param(1 / vif), formats.general),
        vif_column("Variance\nInflation", per_param(vif, 0.0), style=formats.general),
    ]
    notes = covariance_notes(design, fit.inference, xname)
    if notes and options.names & values.keys():
        notes.append("The sums of squares and squared correlations do not depend on the covariance.")
    frame = pd.DataFrame(coefficient_columns(fit, options.alpha))
    table = estimates_table(frame, xname, sas_degrees(design), more, options, fit.use_t)
    return replace(table, notes=notes).cut(
        per_param(vif, np.inf), "the largest VIFs", "to_frame()", MOST_LISTED, design.layout.in_wide_terms()
    )
