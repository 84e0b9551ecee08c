"""The summaries of a restricted fit."""

import math
from dataclasses import replace
from typing import Any

from mcdiag.core.inference.wald import LEVEL, FTest
from mcdiag.estimators.restricted import Substitution
from mcdiag.fitting.fit import Fit
from mcdiag.fitting.least_squares import adjusted_rsquared, rmse, rsquared
from mcdiag.report import numbers
from mcdiag.report.blocks import Block, Column, Facts, PrintedTable, Text
from mcdiag.report.sas import formats
from mcdiag.results.summaries import sas
from mcdiag.results.summaries.coefficients import tested_blocks
from mcdiag.results.summaries.notes import covariance_notes
from mcdiag.results.summaries.sas_options import MOST_LISTED, Options
from mcdiag.wording import degrees, in_prose, listing, probability


def default_blocks(fit: Fit, solved: Substitution, alpha: float) -> list[Block]:
    design = fit.design
    pairs: list[Any] = [
        ("Dep. Variable", str(design.formula.response)),
        ("No. Observations", design.as_fitted.nobs),
        ("Df Residuals", int(solved.df_resid)),
        ("Covariance Type", design.covariance.name),
        ("R-squared" if design.has_constant else "R-squared (uncentred)", rsquared(solved)),
        ("Adj. R-squared", adjusted_rsquared(solved)),
        ("Root MSE", rmse(solved)),
    ]
    if design.effects is not None:
        pairs.append(("Within R-squared", solved.explained))
    facts = Facts([*design.facts(), _restrictions(solved)], pairs)
    return [facts, *tested_blocks(fit, alpha, _notes(fit)), _test_of_restrictions(fit, solved)]


def _test_of_restrictions(fit: Fit, solved: Substitution) -> Text:
    safer = fit.safer_tests
    if safer is None or safer.joint is None:
        return Text("Test of the restrictions", [_verdict(solved.joint_test)])
    return Text("Test of the restrictions, with the errors of .safer()", [_verdict(safer.joint)])


def sas_blocks(fit: Fit, solved: Substitution, options: Options) -> list[Block]:
    design, layout = fit.design, fit.design.layout
    top = sas.heading(design, str(design.formula.response), options)
    more = options.columns({"stb": layout.per_param(fit.std_slopes, 0.0)})
    table = replace(sas.estimates_table(fit, layout.param_names, more, options), notes=_notes(fit))
    return [
        replace(top, wide=[*top.wide, _restrictions(solved)]),
        *sas.overall_fit(solved, solved.overall_test),
        table.cut(layout.per_param(solved.vif), "the largest VIFs", "to_frame()", MOST_LISTED, layout.in_wide_terms()),
        *sas.covariance_tables(solved, layout.param_names, options),
        _test_table(solved.joint_test),
    ]


def _test_table(test: FTest) -> PrintedTable:
    columns = [
        Column("Source", ["Restrictions"], numbers.plain, left=True),
        Column("Num DF", [test.df_num], numbers.count, width=6),
        Column("Den DF", [test.df_denom], numbers.count, width=6),
        Column("F Value", [test.fvalue], formats.fixed(2), width=7),
        Column("Pr > F", [test.pvalue], formats.p_value, width=6),
    ]
    return PrintedTable("Test of the Restrictions", columns, [_verdict(test)] if math.isnan(test.fvalue) else [], True)


def _restrictions(solved: Substitution) -> tuple[str, str]:
    return "Restrictions", listing(solved.equations)


def _notes(fit: Fit) -> list[str]:
    notes = ["The standard errors and tests assume that the restrictions are true.", *covariance_notes(fit)]
    if aliased := fit.named(fit.solved.aliased):
        notes.append(
            f"An exact dependence remains, so the coefficient of {listing(aliased)} is set to 0. "
            f"Those of {listing(fit.named(fit.solved.is_undetermined))} are not separately estimable."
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
