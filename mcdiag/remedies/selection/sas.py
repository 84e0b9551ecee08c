"""Selections and subsets as PROC REG lists them."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from mcdiag.arguments import choice, flag
from mcdiag.core.inference.wald import Inference
from mcdiag.core.linalg import Array, Mask, ratio
from mcdiag.core.search.criteria import error_variance, mallows_cp
from mcdiag.core.search.stepwise import Step
from mcdiag.core.solve.estimate import Estimate
from mcdiag.core.solve.rank import Solution, solve
from mcdiag.design.design import Design, refuse_effects
from mcdiag.diagnostics.screening import Rules
from mcdiag.errors import McdiagError
from mcdiag.report import numbers
from mcdiag.report.blocks import Block, Column, Facts, PrintedTable, Text
from mcdiag.report.sas import formats
from mcdiag.report.sas.formats import refuse_digits
from mcdiag.report.sas.tables import analysis_of_variance
from mcdiag.report.summary import Summary

_TITLES = {"forward": "Forward Selection", "backward": "Backward Elimination"}
_METHODS = {"cp": "C(p)", "aic": "AIC", "bic": "SBC"}  # SAS's BIC is Sawa's; Schwarz's is its SBC
_FOUR = formats.fixed(4)


def is_sas(style: str, digits: int | None, details: bool = False) -> bool:
    if choice("style", style, ("default", "sas")) == "sas":
        refuse_digits(digits)
        return True
    if flag("details", details):
        raise McdiagError('details are those of SAS\'s listing. Add style="sas".')
    return False


class _Models:
    """The least-squares fits of some sets of terms, with SAS's figures for each."""

    def __init__(self, design: Design, models: Sequence[Mask]) -> None:
        moments, owners = design.as_fitted, design.layout.owners
        self.solutions = [solve(moments.take(np.flatnonzero(model[owners]))) for model in models]
        self.unexplained = np.array([each.remainder**2 if each.rank else 1.0 for each in self.solutions])
        self.ranks = np.array([each.rank for each in self.solutions], dtype=float)
        self.rsquared = 1 - self.unexplained
        self.adjusted = 1 - self.unexplained * ratio(moments.df, moments.df - self.ranks)
        self.cp = mallows_cp(moments, error_variance(moments), self.unexplained, self.ranks)
        with np.errstate(divide="ignore"):
            misfit = moments.nobs * np.log(self.unexplained * moments.lengths[-1] ** 2 / moments.nobs)
        self.aic = misfit + 2 * (self.ranks + moments.first_slope)
        self.sbc = misfit + np.log(moments.nobs) * (self.ranks + moments.first_slope)


def subsets_listing(design: Design, models: Sequence[Mask], method: str) -> Summary:
    """The subset of no terms is listed only if it is the only one."""
    models = [model for model in models if model.any()] or models
    found, sizes = _Models(design, models), [int(model.sum()) for model in models]
    names = [" ".join(itertools.compress(design.layout.terms, model)) for model in models]
    columns = [
        Column("Number in\nModel", sizes, numbers.count, width=9),
        Column("R-Square", found.rsquared, _FOUR, width=8),
        Column("Adjusted\nR-Square", found.adjusted, _FOUR, width=8),
        Column("C(p)", found.cp, _FOUR, width=8),
        Column("AIC", found.aic, _FOUR, width=8),
        Column("SBC", found.sbc, formats.fixed(5), width=8),
        Column("Variables in Model", names, numbers.plain, left=True),
    ]
    ruled = (np.flatnonzero(np.diff(sizes)) + 1).tolist()
    return _listing(design, [PrintedTable(f"{method} Selection Method", columns, sas=True, ruled=ruled)])


def selection_listing(design: Design, rules: Rules, steps: Sequence[Step], details: bool) -> Summary:
    models = [rules.over(design).start()]
    moves = [(step.term, step.added) for step in steps if step.term is not None]
    for term, added in moves:
        models.append(models[-1].copy())
        models[-1][term] = added
    if rules.direction == "exhaustive":
        if details:
            raise McdiagError("An exhaustive search takes no steps, so it has no details. Leave them out.")
        return subsets_listing(design, models[-1:], _METHODS[rules.criterion])

    found, labels = _Models(design, models), design.layout.terms
    columns = [Column("Step", range(1, len(models)), numbers.count, width=4)]
    for header, is_entry, never in [("Entered", True, "backward"), ("Removed", False, "forward")]:
        if rules.direction != never:
            names = [labels[term] if added == is_entry else "" for term, added in moves]
            columns.append(Column(f"Variable\n{header}", names, numbers.plain, left=True, width=8))
    f, p = _tests(found.unexplained, found.ranks, design.as_fitted.df)
    columns += [
        Column("Number\nVars In", [int(model.sum()) for model in models[1:]], numbers.count, width=7),
        Column("Partial\nR-Square", np.abs(np.diff(found.rsquared)), _FOUR, width=8),
        Column("Model\nR-Square", found.rsquared[1:], _FOUR, width=8),
        Column("C(p)", found.cp[1:], _FOUR, width=7),
        Column("F Value", f, formats.fixed(2), width=7),
        Column("Pr > F", p, formats.p_value, width=6),
    ]
    method, blocks = _TITLES.get(rules.direction, "Stepwise Selection"), list[Block]()
    events = [f"Variable {labels[term]} {'Entered' if added else 'Removed'}" for term, added in moves]
    for i, event in enumerate(["All Variables Entered" if models[0].all() else "First Variables Entered", *events]):
        if details and (i or models[0].any()):
            figures = f"R-Square = {_FOUR(found.rsquared[i], 0)} and C(p) = {_FOUR(found.cp[i], 0)}"
            blocks.append(Facts([(method, f"Step {i}"), (event, figures)], sas=True))
            blocks += _of_a_step(design, models[i], found.solutions[i])
    blocks.append(PrintedTable(f"Summary of {method}", columns, sas=True))
    kept = " ".join(itertools.compress(labels, models[-1])) or "none"
    return _listing(design, [*blocks, Text("", [_rule(rules), f"Variables in the final model: {kept}"])])


def _of_a_step(design: Design, model: Mask, solution: Solution) -> list[Block]:
    """The bounds are Berk's: the largest VIF, and their sum times their number."""
    estimate, moments, layout = Estimate.least_squares(solution), solution.moments, design.layout
    inference = Inference(estimate)
    test = inference.overall(None)
    squares = [moments.lengths[-1] ** 2 - estimate.ssr, estimate.ssr]
    names = [*layout.param_names[: layout.first_slope], *itertools.compress(layout.names, model[layout.owners])]
    columns = [
        Column("Variable", names, numbers.plain, left=True, width=8),
        Column("Parameter\nEstimate", estimate.params, formats.general),
        Column("Standard\nError", inference.bse, formats.general),
        Column("Type II SS", (inference.tvalues * estimate.rmse) ** 2, formats.general),
        Column("F Value", inference.tvalues**2, formats.fixed(2), width=7),
        Column("Pr > F", inference.pvalues, formats.p_value, width=6),
    ]
    vifs = solution.vif(np.ones(solution.rank))
    bounds = f"Bounds on condition number: {vifs.max(initial=0):.5g}, {solution.rank * vifs.sum():.5g}"
    return [
        analysis_of_variance([solution.rank, estimate.df_resid], squares, test.fvalue, test.pvalue, moments.centred),
        PrintedTable("Parameter Estimates", columns, [bounds], sas=True),
    ]


def _tests(unexplained: Array, ranks: Array, df: int) -> tuple[Array, Array]:
    """The F test of each step, against the larger of its two models."""
    change, error_df = np.abs(np.diff(ranks)), df - np.maximum(ranks[1:], ranks[:-1])
    error = ratio(np.minimum(unexplained[1:], unexplained[:-1]), error_df)
    f = np.where(change > 0, ratio(ratio(np.abs(np.diff(unexplained)), change), error), np.nan)
    return f, special.fdtrc(np.maximum(change, 1), error_df, f)


def _rule(rules: Rules) -> str:
    if rules.levels is None:
        return f"Each step lowered {_METHODS[rules.criterion]}; the F tests did not decide it."
    entry = [] if rules.direction == "backward" else [f"SLENTRY={rules.levels.enter:g}"]
    stay = [] if rules.direction == "forward" else [f"SLSTAY={rules.levels.stay:g}"]
    return f"Significance levels: {' '.join(entry + stay)}"


def _listing(design: Design, blocks: list[Block]) -> Summary:
    refuse_effects(design, "PROC REG's listing")
    counts = design.counts
    rows: list[Any] = [("Number of Observations Read", counts.read), ("Number of Observations Used", counts.used)]
    heading = Facts([("Dependent Variable", str(design.formula.response))], rows, sas=True)
    return Summary("The REG Procedure", [heading, *blocks])
