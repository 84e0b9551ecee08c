"""The summaries of a restricted fit."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from mcdiag.core.inference.wald import LEVEL, FTest
from mcdiag.design.design import Design
from mcdiag.estimators.restricted import Substitution
from mcdiag.remedies.full_model import full_model_blocks
from mcdiag.report import numbers
from mcdiag.report.blocks import Block, Column, Facts, PrintedTable, Text
from mcdiag.report.sas import formats
from mcdiag.results.summaries import sas, tables
from mcdiag.results.summaries.coefficients import arrays_of, tested_table
from mcdiag.results.summaries.notes import assumption_notes
from mcdiag.results.summaries.sas_options import MOST_LISTED, Options
from mcdiag.wording import degrees, in_prose, listing, probability

if TYPE_CHECKING:
    from mcdiag.results.restricted import RestrictedResults


def default_blocks(fit: "RestrictedResults", free: Substitution, alpha: float) -> list[Block]:
    design, layout, frame = fit.design, fit.design.layout, fit.to_frame(alpha)
    pairs: list[Any] = [
        ("Dep. Variable", str(design.formula.response)),
        ("No. Observations", fit.nobs),
        ("Df Residuals", int(fit.df_resid)),
        ("Covariance Type", fit.cov_type),
        ("R-squared" if design.has_constant else "R-squared (uncentred)", fit.rsquared),
        ("Adj. R-squared", fit.rsquared_adj),
        ("Root MSE", fit.rmse),
    ]
    if design.effects is not None:
        pairs.append(("Within R-squared", fit.rsquared_within))
    return [
        Facts([*design.facts(), _restrictions(fit)], pairs),
        tested_table(design, arrays_of(frame), alpha, free.inference.use_t, _notes(fit, free)),
        *fit.safer_blocks(layout.param_names, alpha),
        *full_model_blocks(design, alpha),
        _test_of_restrictions(fit),
    ]


def _test_of_restrictions(fit: "RestrictedResults") -> Text:
    safer = fit.safer_tests
    if safer is None or safer.joint is None:
        return Text("Test of the restrictions", [_verdict(fit.restriction_test)])
    return Text("Test of the restrictions, with the errors of .safer()", [_verdict(safer.joint)])


def sas_blocks(fit: "RestrictedResults", free: Substitution, options: Options) -> list[Block]:
    design, layout, test = fit.design, fit.design.layout, fit.restriction_test
    top, frame = sas.heading(design, str(design.formula.response), options), fit.to_frame(options.alpha)
    degrees = np.where(free.undetermined, "B", "1")
    degrees[free.aliased] = "0"
    more = options.columns({"stb": layout.per_param(np.asarray(fit.std_params, dtype=float), 0.0)})
    table = sas.estimates_table(frame, layout.param_names, degrees.tolist(), more, options, free.inference.use_t)
    table = replace(table, notes=_notes(fit, free))
    return [
        replace(top, wide=[*top.wide, _restrictions(fit)]),
        *sas.overall_fit(_overall(fit, free)),
        table.cut(frame["vif"], "the largest VIFs", "to_frame()", MOST_LISTED, layout.in_wide_terms()),
        *sas.covariance_tables(fit.cov_params, layout.param_names, options),
        _test_table(test),
    ]


@dataclass(frozen=True)
class _Overall:
    design: Design
    df_model: float
    df_resid: float
    ess: float
    ssr: float
    rsquared: float
    rsquared_adj: float
    fvalue: float
    f_pvalue: float


def _overall(fit: "RestrictedResults", free: Substitution) -> _Overall:
    """There is an F test only if the restrictions allow the model with no predictors."""
    design, fvalue, pvalue = fit.design, math.nan, math.nan
    if not free.restriction.targets.any() and free.restriction.keeps_intercept == design.has_constant:
        fvalue, pvalue = free.inference.overall(np.eye(len(free.cov_root.T))[0] if design.has_constant else None)[:2]
    df_model, ess = fit.nobs - design.has_constant - fit.df_resid, tables.spreads(design)[-1] ** 2 - fit.ssr
    return _Overall(design, df_model, fit.df_resid, ess, fit.ssr, fit.rsquared, fit.rsquared_adj, fvalue, pvalue)


def _test_table(test: FTest) -> PrintedTable:
    columns = [
        Column("Source", ["Restrictions"], numbers.plain, left=True),
        Column("Num DF", [test.df_num], numbers.count, width=6),
        Column("Den DF", [test.df_denom], numbers.count, width=6),
        Column("F Value", [test.fvalue], formats.fixed(2), width=7),
        Column("Pr > F", [test.pvalue], formats.p_value, width=6),
    ]
    return PrintedTable("Test of the Restrictions", columns, [_verdict(test)] if math.isnan(test.fvalue) else [], True)


def _restrictions(fit: "RestrictedResults") -> tuple[str, str]:
    return "Restrictions", listing(fit.restrictions)


def _notes(fit: "RestrictedResults", free: Substitution) -> list[str]:
    notes = ["The standard errors and tests assume that the restrictions are true."]
    if fit.design.covariance.kind != "nonrobust":
        notes.append(fit.design.covariance.description.rstrip(".") + ".")
    notes += assumption_notes(fit.design, free.inference)
    if absent := [name for name in fit.bse.index[fit.bse.isna()] if name not in fit.aliased]:
        notes.append(f"There is no standard error for {listing(absent)}: {free.inference.why_no_error}")
    if fit.aliased:
        notes.append(
            f"An exact dependence remains, so the coefficient of {listing(fit.aliased)} is set to 0. "
            f"Those of {listing(fit.params.index[free.undetermined])} are not separately estimable."
        )
    return notes


def _verdict(test: FTest) -> str:
    if not test.df_num:
        return "The restrictions only choose among fits that are equally good, so the data cannot test them."
    if test.is_beyond_covariance:
        return "This covariance cannot estimate the variance that a test of the restrictions needs."
    figures = f"F = {in_prose(test.fvalue)} on {test.df_num} and {degrees(test.df_denom)} degrees of freedom"
    figures += f", {probability(test.pvalue)}"
    if test.pvalue < LEVEL:
        return f"The data reject the restrictions at the {LEVEL:.0%} level ({figures}), so expect biased estimates."
    return (
        f"The data do not reject the restrictions at the {LEVEL:.0%} level ({figures}). That does not show them to be "
        "true, as the test can miss a false restriction when the predictors are collinear."
    )
