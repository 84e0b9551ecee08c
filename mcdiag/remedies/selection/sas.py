"""Selections and subsets as PROC REG lists them."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from mcdiag.arguments import choice
from mcdiag.core.linalg import Array, ratio
from mcdiag.core.search.criteria import error_variance, mallows_cp
from mcdiag.core.search.stepwise import Step
from mcdiag.core.solve.rank import solve
from mcdiag.design.design import Design, refuse_effects
from mcdiag.diagnostics.screening import Rules
from mcdiag.remedies.selection.scores import Scores, rsquared, scores
from mcdiag.report import numbers
from mcdiag.report.blocks import Block, Column, Facts, PrintedTable, Text
from mcdiag.report.sas import formats
from mcdiag.report.sas.formats import refuse_digits
from mcdiag.report.summary import Summary

_TITLES = {"forward": "Summary of Forward Selection", "backward": "Summary of Backward Elimination"}
_METHODS = {"cp": "C(p)", "aic": "AIC", "bic": "SBC"}  # SAS's BIC is Sawa's; Schwarz's is its SBC
_FOUR = formats.fixed(4)


def is_sas(style: str, digits: int | None) -> bool:
    if choice("style", style, ("default", "sas")) == "default":
        return False
    refuse_digits(digits)
    return True


def subsets_listing(design: Design, rows: Sequence[Scores], method: str) -> Summary:
    """The subset of no terms is listed only if it is the only one."""
    rows = [row for row in rows if row.size] or rows
    columns = [
        Column("Number in\nModel", [row.size for row in rows], numbers.count, width=9),
        Column("R-Square", [row.rsquared for row in rows], _FOUR, width=8),
        Column("Adjusted\nR-Square", [row.rsquared_adj for row in rows], _FOUR, width=8),
        Column("C(p)", [row.cp for row in rows], _FOUR, width=8),
        Column("Variables in Model", [" ".join(row.terms) for row in rows], numbers.plain, left=True),
    ]
    return _listing(design, [PrintedTable(f"{method} Selection Method", columns, sas=True)])


def selection_listing(design: Design, rules: Rules, steps: Sequence[Step]) -> Summary:
    models = [rules.over(design).start()]
    moves = [(step.term, step.added) for step in steps if step.term is not None]
    for term, added in moves:
        models.append(models[-1].copy())
        models[-1][term] = added
    moments = design.as_fitted
    variance = error_variance(moments)
    if rules.direction == "exhaustive":
        return subsets_listing(design, [scores(design, models[-1], variance)], _METHODS[rules.criterion])

    solutions = [solve(moments.take(np.flatnonzero(model[design.layout.owners]))) for model in models]
    unexplained, ranks = np.array([(each.remainder**2, each.rank) for each in solutions]).T
    explained = np.array([rsquared(design, share) for share in unexplained])
    labels = design.layout.terms
    columns = [Column("Step", range(1, len(models)), numbers.count, width=4)]
    for header, is_entry, never in [("Entered", True, "backward"), ("Removed", False, "forward")]:
        if rules.direction != never:
            names = [labels[term] if added == is_entry else "" for term, added in moves]
            columns.append(Column(f"Variable\n{header}", names, numbers.plain, left=True, width=8))
    f, p = _tests(unexplained, ranks, moments.df)
    columns += [
        Column("Number\nVars In", [int(model.sum()) for model in models[1:]], numbers.count, width=7),
        Column("Partial\nR-Square", np.abs(np.diff(explained)), _FOUR, width=8),
        Column("Model\nR-Square", explained[1:], _FOUR, width=8),
        Column("C(p)", mallows_cp(moments, variance, unexplained, ranks)[1:], _FOUR, width=7),
        Column("F Value", f, formats.fixed(2), width=7),
        Column("Pr > F", p, formats.p_value, width=6),
    ]
    blocks: list[Block] = [
        PrintedTable(_TITLES.get(rules.direction, "Summary of Stepwise Selection"), columns, sas=True)
    ]
    kept = " ".join(itertools.compress(labels, models[-1])) or "none"
    return _listing(design, [*blocks, Text("", [_rule(rules), f"Variables in the final model: {kept}"])])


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
