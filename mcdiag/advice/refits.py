"""Remedies that return a fit. Each is made, and offered only if it helps."""

import contextlib
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mcdiag.advice.case import Start
from mcdiag.advice.leaving_out import MOST_LEFT_OUT, Plan, plans, redundant_terms
from mcdiag.advice.trial import Trial
from mcdiag.core.inference import LEVEL
from mcdiag.core.inflation import SEVERE
from mcdiag.core.linalg import Indices
from mcdiag.design.design import Design
from mcdiag.design.history import literal
from mcdiag.diagnostics.diagnosis.findings import HIGH_CORRELATION, plain_slopes
from mcdiag.diagnostics.screening import kept_by_vif
from mcdiag.diagnostics.vif import inflation_by_term
from mcdiag.errors import McdiagError
from mcdiag.formula.terms import typed_term
from mcdiag.remedies.combine import read_combine
from mcdiag.report.blocks import Item
from mcdiag.wording import agreeing, counted, listing, probability

NOT_MISSED = 0.15  # a p-value: about where leaving a term out begins to lower the AIC
MOST_PLANS = 4  # that are fitted


class Remedy(NamedTuple):
    step: Item
    largest_vif: float


def without_redundant_terms(start: Start) -> Remedy | None:
    """For an exact dependence. Centring plays no part here, so ``start`` is the user's fit."""
    design = start.trial.design
    if not (terms := redundant_terms(design, start.case.focus)) or len(terms) == len(design.layout.terms):
        return None
    with contextlib.suppress(McdiagError):
        trial = start.trial.on(_without(design, terms))
        if start.case.helps(largest := start.largest_in(trial)):
            names = [design.layout.terms[term] for term in terms]
            text = f"Leave out {listing(names)}, which {agreeing(names, 'says', 'say')} nothing new. "
            text += f"No fitted value changes, and {start.case.vif_after(largest)}."
            if any(len(dependency.terms) > 1 for dependency in start.case.dependencies if dependency.exact):
                text += " The coefficients that stay then include the effect of what is left out."
            return Remedy(Item(text, _update(start, terms)), largest)
    return None


def leave_out(start: Start, at_any_cost: bool = False) -> Remedy | None:
    """The fewest terms that reach the goal, or else halve the VIF, at little cost in fit."""
    case, trial = start.case, start.trial

    def merit(plan: Plan) -> tuple[bool, int, float]:
        return plan.largest_vif > case.goal, len(plan.terms), plan.unexplained

    helpful = {
        plan.terms: plan for plan in plans(trial.predictors, case.focus, case.goal) if case.helps(plan.largest_vif)
    }
    for plan in sorted(helpful.values(), key=merit)[:MOST_PLANS]:
        with contextlib.suppress(McdiagError):
            if remedy := _left_out(start, plan.terms, _update(start, plan.terms), at_any_cost):
                return remedy
    return None


def select_by_vif(start: Start, at_any_cost: bool = False) -> Remedy | None:
    """For when too many terms must go to name them all."""
    layout, focus = start.trial.design.layout, start.focus_labels
    code = f'{start.code}.select("vif"{f", keep={literal(focus)}" if focus else ""}).results'
    if start.trial.design.formula.family is None:
        kept = set(kept_by_vif(start.trial.predictors, keep=focus or ()))
        terms = [term for term, label in enumerate(layout.terms) if label not in kept]
        return _left_out(start, terms, code, at_any_cost) if terms else None
    return None


def combine(start: Start) -> Remedy | None:
    """An index of the worst term and those that move with it."""
    design = start.trial.design
    if not design.formula.intercept or len(columns := _moving_together(start)) < 2:
        return None
    terms = [design.layout.names[j] for j in columns]
    name = "index"
    while name in (*design.formula.columns, *design.layout.terms):
        name += "_"
    with contextlib.suppress(McdiagError):
        trial = start.trial.on(read_combine(design, terms, name, "mean").applied(design))
        largest, outcome = start.largest_in(trial), trial.outcome
        if start.case.helps(largest) and start.costs_little(outcome.explained):
            text = f"If {listing(terms)} measure one thing, replace them by an index. "
            code = f"{start.code}.combine({literal(terms)}, name={literal(name)})"
            return Remedy(Item(text + start.what_it_does(largest, outcome), code), largest)
    return None


def ridge(start: Start) -> Remedy | None:
    design = start.trial.design
    if not design.formula.intercept:
        return None
    with contextlib.suppress(McdiagError):
        found = start.trial.ridge(np.flatnonzero(start.case.concerned[design.layout.owners]), start.case.goal)
        if found.k:
            text = (
                "To keep every term, use ridge regression. It steadies the coefficients by shrinking them, so they are "
                f"biased and have no tests. {start.what_it_does(found.largest_vif, found.outcome)}"
            )
            return Remedy(Item(text, f"{start.code}.ridge({found.k:g})"), found.largest_vif)
    return None


def add_intercept(start: Start) -> Remedy | None:
    design = start.trial.design
    if design.has_constant or not design.source.has_rows:
        return None
    with contextlib.suppress(McdiagError):
        trial = start.trial.on(design.respecified(replace(design.formula, intercept=True)))
        if start.case.helps(largest := start.largest_in(trial)):
            text = (
                "With no intercept, columns look alike just because their means are far from 0. Add one, unless the "
                f"fit must pass through the origin: {start.case.vif_after(largest)}, and the fit can only improve."
            )
            return Remedy(Item(text, f'{start.code}.update(". ~ . + 1")'), largest)
    return None


def _left_out(start: Start, terms: Collection[int], code: str, at_any_cost: bool) -> Remedy | None:
    layout = start.trial.design.layout
    trial = start.trial.on(_without(start.trial.design, terms))
    largest, outcome = start.largest_in(trial), trial.outcome
    if not start.case.helps(largest) or not trial.design.layout.terms:
        return None
    inference = start.trial.inference
    pvalue = np.nan if inference.estimate.is_perfect else inference.joint(layout.columns_of(np.array([*terms]))).pvalue
    is_small = start.costs_little(outcome.explained)
    if not (at_any_cost or pvalue >= NOT_MISSED or (is_small and start.case.largest > SEVERE)):
        return None
    names = [layout.terms[term] for term in terms]
    text = f"Leave out {listing(names) if len(names) <= MOST_LEFT_OUT else counted(len(names), 'term')}"
    if not np.isnan(pvalue):
        amount = "a small but significant amount" if is_small else "a good deal"
        text += f", which {agreeing(names, 'adds', 'together add')} {'little' if pvalue >= LEVEL else amount}"
        text += f" to the other terms ({probability(pvalue)})"
    text += f". {start.what_it_does(largest, outcome)} {_warning(start, names, trial)}"
    return Remedy(Item(text, code), largest)


def _warning(start: Start, names: list[str], trial: Trial) -> str:
    """It names the partners: the terms whose VIFs fall by half."""
    before = dict(zip(start.trial.design.layout.terms, inflation_by_term(start.trial.predictors), strict=True))
    after = zip(trial.design.layout.terms, inflation_by_term(trial.predictors), strict=True)
    partners = [term for term, vif in after if vif <= before[term] / 2]
    them = agreeing(names, "it", "them")
    stand_in = agreeing(partners, f"stands in for {them} and changes", f"stand in for {them} and change")
    return (
        f"Then {listing(partners, most=5) or 'the other terms'} {stand_in} meaning. If {listing(names, most=3)} "
        f"{agreeing(names, 'has', 'have')} a real effect, which no p-value can rule out, the slopes that stay are "
        f"biased. Keep {them} if your question needs {them} held fixed."
    )


def _moving_together(start: Start) -> Indices:
    """The worst plain slope, then each that is highly correlated with all so far. None is of the focus."""
    predictors, case = start.trial.predictors, start.case
    free = plain_slopes(predictors) & ~predictors.solution.involved
    if case.focus is not None or not free.any():
        return np.arange(0)
    z = predictors.about_means.unit[:, :-1]
    group = [int(np.argmax(inflation_by_term(predictors)[predictors.layout.owners] * free))]
    weakest = np.abs(z[:, group[0]] @ z) * free
    weakest[group[0]] = 0.0
    while weakest.max() >= HIGH_CORRELATION:
        group.append(column := int(weakest.argmax()))
        weakest = np.minimum(weakest, np.abs(z[:, column] @ z))
        weakest[column] = 0.0
    return np.sort(group)


def _without(design: Design, terms: Collection[int]) -> Design:
    return design.mixed(*design.with_terms(~np.isin(np.arange(len(design.layout.terms)), [*terms])))


def _update(start: Start, terms: Collection[int]) -> str:
    typed = (typed_term(start.trial.design.formula.terms[term]) for term in terms)
    return f"{start.code}.update({literal(' - '.join(['. ~ .', *typed]))})"
