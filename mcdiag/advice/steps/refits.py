"""Remedies that give up something of the model. Each is made, and offered only if its estimated error is no higher.

None is for a focus, whose coefficient they would bias.
"""

import contextlib
from collections.abc import Collection, Iterator
from typing import cast

import numpy as np

from mcdiag.advice.steps.leaving_out import MOST_LEFT_OUT, Plan, plans
from mcdiag.advice.trial import Trial
from mcdiag.core.collinearity.inflation import SEVERE
from mcdiag.core.linalg import Indices, Mask
from mcdiag.design.design import Step
from mcdiag.design.intercept import centred_design
from mcdiag.diagnostics.diagnosis.findings import HIGH_CORRELATION, plain_slopes
from mcdiag.diagnostics.screening import Rules
from mcdiag.diagnostics.vif import inflation_by_term
from mcdiag.errors import McdiagError
from mcdiag.estimators.ridge import RidgeEstimator
from mcdiag.fitting.fit import Fit
from mcdiag.remedies.combine import read_combine
from mcdiag.remedies.selection.selector import Selector
from mcdiag.remedies.update import LeaveOut
from mcdiag.report.blocks import Item
from mcdiag.wording import agreeing, counted, in_prose, listing, probability

MOST_PLANS = 4  # that are fitted
WORTH_SHRINKING = 0.5  # a fall in C(p)


def leaving_out(start: Trial, terms: Collection[int]) -> LeaveOut:
    return LeaveOut(tuple(start.design.formula.terms[term] for term in terms))


def fewer_terms(start: Trial, keep: Mask) -> Iterator[Item]:
    """The fewest terms that reach the goal, or else halve the VIF. If many must go, selection names them."""
    case, keep = start.case, keep | start.significant

    def merit(plan: Plan) -> tuple[bool, int, float]:
        return plan.largest_vif > case.goal, len(plan.terms), plan.unexplained

    helpful = {
        plan.terms: plan for plan in plans(start.fit.predictors, keep, case.goal) if case.helps(plan.largest_vif)
    }
    steps: list[Step] = [leaving_out(start, plan.terms) for plan in sorted(helpful.values(), key=merit)[:MOST_PLANS]]
    if case.largest > SEVERE and start.fit.is_from_moments:
        steps.append(
            Selector(Rules(keep=tuple(_labels(start, keep & (inflation_by_term(start.fit.predictors) > SEVERE)))))
        )
    for step in steps:
        with contextlib.suppress(McdiagError):
            trial = start.after(step)
            gone = ~np.isin(start.design.layout.terms, trial.design.layout.terms)
            if not gone.all() and not keep[gone].any() and (outcome := _outcome(start, trial)):
                yield Item(f"{_what_goes(start, gone)} {outcome} {_who_stands_in(start, gone, trial)}", trial.code)
                return


def combine(start: Trial) -> Iterator[Item]:
    """An index of the worst term and those that move with it."""
    design = start.design
    if not design.formula.intercept or len(columns := _moving_together(start)) < 2:
        return
    terms, name = [design.layout.names[j] for j in columns], "index"
    while name in (*design.formula.columns, *design.layout.terms):
        name += "_"
    with contextlib.suppress(McdiagError):
        trial = start.after(read_combine(design, terms, name, "mean"))
        if outcome := _outcome(start, trial):
            yield Item(f"If {listing(terms)} measure one thing, replace them by an index. {outcome}", trial.code)


def ridge(start: Trial) -> Iterator[Item]:
    """At the k that it chooses for itself."""
    with contextlib.suppress(McdiagError):
        design, family = centred_design(start.design, "Ridge"), start.fit.family
        shrunken = Fit.of(design, family, RidgeEstimator.by_rule(design, family))
        if (gain := start.gain(shrunken)) >= WORTH_SHRINKING and not start.overturns(shrunken):
            k = cast("RidgeEstimator", shrunken.estimator).value
            yield Item(
                "To keep every term, use ridge regression. It steadies the coefficients by shrinking them, so they are "
                f"biased and have no tests. At the k that it chooses, {in_prose(k)}, "
                f"{start.gain_in_words(gain)}.",
                f"{start.code}.ridge()",
            )


def _outcome(start: Trial, trial: Trial) -> str:
    """What a smaller fit achieves; empty if it does not help, or does harm."""
    gain = start.gain(trial.fit)
    if not (trial.helps and gain >= 0) or start.overturns(trial.fit):
        return ""
    clause = start.case.vif_after(trial.largest_vif)
    return f"{clause[0].upper()}{clause[1:]}, and {start.gain_in_words(gain)}."


def _what_goes(start: Trial, gone: Mask) -> str:
    names, test = _labels(start, gone), start.fit.inference.joint(start.design.layout.columns_of(np.flatnonzero(gone)))
    terms = listing(names) if len(names) <= MOST_LEFT_OUT else counted(len(names), "term")
    evidence = "" if np.isnan(test.pvalue) else f" ({probability(test.pvalue)})"
    return f"Leave out {terms}, which {agreeing(names, 'adds', 'together add')} little to the other terms{evidence}."


def _who_stands_in(start: Trial, gone: Mask, trial: Trial) -> str:
    """It names the partners: the terms whose VIFs fall by half."""
    names, before = _labels(start, gone), inflation_by_term(start.fit.predictors)[~gone]
    partners = _labels(trial, inflation_by_term(trial.fit.predictors) <= before / 2)
    them = agreeing(names, "it", "them")
    stand_in = agreeing(partners, f"stands in for {them} and changes", f"stand in for {them} and change")
    return (
        f"Then {listing(partners, most=5) or 'the other terms'} {stand_in} meaning. If {listing(names, most=3)} "
        f"{agreeing(names, 'has', 'have')} a real effect, which no p-value can rule out, the slopes that stay are "
        f"biased. Keep {them} if your question needs {them} held fixed."
    )


def _labels(trial: Trial, terms: Mask) -> list[str]:
    return [trial.design.layout.terms[term] for term in np.flatnonzero(terms)]


def _moving_together(start: Trial) -> Indices:
    """The worst plain slope, then each that is highly correlated with all so far. None is significant alone."""
    predictors = start.fit.predictors
    free = plain_slopes(predictors) & ~predictors.solution.involved & ~start.significant[predictors.layout.owners]
    if not free.any():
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
