"""The summaries of a restricted fit."""

import itertools
import math
from dataclasses import replace
from typing import Any, cast

import numpy as np

from mcdiag.core.inference.wald import LEVEL, FTest
from mcdiag.core.linalg import ratio, weighted_sums
from mcdiag.errors import McdiagError
from mcdiag.estimators.restricted import Restricted, substitution_of
from mcdiag.fitting.fit import Fit
from mcdiag.fitting.least_squares import adjusted_rsquared, rmse, rsquared
from mcdiag.remedies.full_model import full_model_blocks
from mcdiag.report import numbers
from mcdiag.report.blocks import MOST_COEFFICIENTS, Block, Column, Facts, PrintedTable, Text, label_column
from mcdiag.report.sas import formats
from mcdiag.results.summaries import sas
from mcdiag.results.summaries.coefficients import fit_facts, shrunken_table, tested_blocks
from mcdiag.results.summaries.notes import covariance_notes
from mcdiag.results.summaries.sas_options import MOST_LISTED, Options
from mcdiag.wording import counted, degrees, in_prose, listing, probability, set_to_zero


def default_blocks(fit: Fit, request: Restricted, alpha: float) -> list[Block]:
    design = fit.design
    own = [("Df Residuals", int(fit.solved.df_resid))]
    facts = Facts(
        [*design.facts(), _restrictions(request)], _linear_facts(fit) if fit.family.is_linear else fit_facts(fit, own)
    )
    if fit.has_tests:
        blocks = [facts, *tested_blocks(fit, alpha, _notes(fit, request))]
    else:
        blocks = [facts, shrunken_table(fit, []), *_without_bounds(fit, request), *full_model_blocks(fit, alpha)]
    return [*blocks, _test_of_restrictions(fit, request)] if len(request.equations) else blocks


def _linear_facts(fit: Fit) -> list[Any]:
    design, solved = fit.design, fit.solved
    pairs: list[Any] = [
        ("Dep. Variable", str(design.formula.response)),
        ("No. Observations", design.as_fitted.nobs),
        ("Df Residuals", int(solved.df_resid)),
        *([("Covariance Type", design.covariance.name)] if fit.has_errors else []),
        ("R-squared" if design.has_constant else "R-squared (uncentred)", rsquared(solved)),
        ("Adj. R-squared", adjusted_rsquared(solved)),
        ("Root MSE", rmse(solved)),
    ]
    if design.effects is not None:
        pairs.append(("Within R-squared", solved.explained))
    return pairs


def _without_bounds(fit: Fit, request: Restricted) -> list[Block]:
    """The intervals that hold near a bound, and a one-sided test of each inequality, with Bonferroni's allowance."""
    if (loose := fit.unbounded) is None:
        return [Text("Without the bounds", ["The predictors separate the response, so the bounds cannot be tested."])]
    layout, (lower, upper) = fit.design.layout, loose.safer_limits(LEVEL).T
    columns = [label_column(layout.param_names), Column("coef", loose.solved.params)]
    columns += [Column(f"[{LEVEL / 2:g}", lower), Column(f"{1 - LEVEL / 2:g}]", upper)]
    note = "These are the intervals to report, as they do not depend on the bounds."
    if fit.design.selected:
        note = "These intervals do not depend on the bounds, but are too short, as the same data selected the terms."
    if len(request.equations):
        note += " They assume that the equations are true."
    table = PrintedTable("Without the bounds", columns, [note])
    sizes = np.where(fit.solved.on_bound, np.inf, np.abs(layout.per_param(loose.std_slopes)))
    blocks: list[Block] = [
        table.cut(sizes, "those on a bound and the largest", "the fit without the bounds", MOST_COEFFICIENTS)
    ]
    if fit.design.covariance.needs_rows and not fit.design.source.has_rows:
        return blocks
    solved = (loose.safer() if fit.design.source.has_rows else loose).solved
    rows, aims = request.inequalities[:, :-1], request.inequalities[:, -1]
    contrasts = weighted_sums(rows, solved.cov_root)
    tvalues = ratio(weighted_sums(rows, solved.params) - aims, solved.inference.errors(contrasts))
    pvalues = solved.inference.two_sided(tvalues, contrasts) / 2 * len(aims)
    if rejected := list(
        itertools.compress(request.written[len(request.equations) :], (tvalues < 0) & (pvalues < LEVEL))
    ):
        verdict = f"The data reject {listing(rejected)} at the {LEVEL:.0%} level, so expect biased estimates."
    elif np.isnan(tvalues[contrasts.any(axis=1)]).any():
        verdict = "This covariance cannot estimate the variance that a test of the bounds needs."
    else:
        verdict = f"The data reject no bound at the {LEVEL:.0%} level. That does not show the bounds to be true."
    return [*blocks, Text("One-sided test of the bounds", [verdict])]


def _test_of_restrictions(fit: Fit, request: Restricted) -> Text:
    title = f"Test of the {'equations' if request.has_inequalities else 'restrictions'}"
    tested = fit if fit.has_tests else fit.unbounded
    safer = None if tested is None else tested.safer_tests
    if safer is None or safer.joint is None:
        return Text(title, [_verdict(cast("FTest", fit.solved.joint_test))])
    return Text(f"{title}, with the errors of .safer()", [_verdict(safer.joint)])


def sas_blocks(fit: Fit, request: Restricted, options: Options) -> list[Block]:
    if request.has_inequalities or not fit.family.is_in_sas:
        raise McdiagError("PROC REG restricts only a linear model, and only by equations. Leave style out.")
    yname = str(fit.design.formula.response)
    top = sas.heading(fit.design, yname, options)
    fit = sas.as_in_sas(fit)
    solved, layout = substitution_of(fit.solved), fit.design.layout
    more = options.columns({"stb": layout.per_param(fit.std_slopes, 0.0)})
    table = replace(sas.estimates_table(fit, layout.param_names, more, options), notes=_notes(fit, request))
    return [
        replace(top, wide=[*top.wide, _restrictions(request)]),
        *sas.overall_fit(solved, solved.overall_test),
        table.cut(layout.per_param(solved.vif), "the largest VIFs", "to_frame()", MOST_LISTED, layout.in_wide_terms()),
        *sas.covariance_tables(solved, layout.param_names, options),
        _test_table(solved.joint_test),
        *sas.last_blocks(fit, yname, layout.param_names, options),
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


def _restrictions(request: Restricted) -> tuple[str, str]:
    return "Restrictions", listing(request.written)


def _notes(fit: Fit, request: Restricted) -> list[str]:
    notes = ["The standard errors and tests assume that the restrictions are true."] if len(request.equations) else []
    if request.has_inequalities:
        notes.append("The fit meets the bounds unaided, so the table is the same as without them.")
    notes += covariance_notes(fit)
    if aliased := fit.named(fit.solved.aliased):
        notes.append(
            f"An exact dependence remains, so the {set_to_zero(aliased)}. "
            f"Those of {listing(fit.named(fit.solved.is_undetermined))} are not separately estimable."
        )
    return notes


def _verdict(test: FTest) -> str:
    if not test.df_num:
        return "The restrictions only choose among fits that are equally good, so the data cannot test them."
    if math.isnan(test.df_denom):
        return "Without the restrictions the predictors separate the response, so there is no test of them."
    if test.is_beyond_covariance:
        return "This covariance cannot estimate the variance that a test of the restrictions needs."
    figures = f"F = {in_prose(test.fvalue)} on {test.df_num} and {degrees(test.df_denom)} degrees of freedom"
    if test.df_denom == math.inf:
        figures = f"chi-square = {in_prose(test.fvalue * test.df_num)} on {counted(test.df_num, 'degree')} of freedom"
    figures += f", {probability(test.pvalue)}"
    if test.pvalue < LEVEL:
        return f"The data reject the restrictions at the {LEVEL:.0%} level ({figures}), so expect biased estimates."
    return (
        f"The data do not reject the restrictions at the {LEVEL:.0%} level ({figures}). That does not show them to be "
        "true, as the test can miss a false restriction when the predictors are collinear."
    )
