"""What to do about a diagnosis, best first, as calls that run when pasted."""

import contextlib
from collections.abc import Iterator

import numpy as np

from mcdiag.advice import refits
from mcdiag.advice.case import Case, Start
from mcdiag.advice.collecting import collect_rows
from mcdiag.advice.recoding import Centring, centring_step
from mcdiag.advice.time_series import about_a_trend, sums_of_lags
from mcdiag.advice.trial import Trial
from mcdiag.core.inference import LEVEL
from mcdiag.core.inflation import MODERATE, SEVERE
from mcdiag.design.design import Design
from mcdiag.diagnostics.diagnosis.causes import UNCENTRED, overlapping
from mcdiag.diagnostics.diagnosis.findings import term_pvalues
from mcdiag.diagnostics.diagnosis.time_patterns import LAGS, dependencies_of
from mcdiag.errors import McdiagError
from mcdiag.report.blocks import Item
from mcdiag.wording import agreeing, in_prose, listing


def steps_for_a_fit(case: Case, trial: Trial, centring: Centring | None) -> Iterator[Item]:
    start = Start(case, trial)
    if case.largest == np.inf:
        yield from _exact(start)
        return
    if centring is not None:
        yield centring_step(case, centring)
        if centring.largest_vif <= case.goal:
            return
        start = centring.start or start
    now = case if start.trial is trial else _centred_case(start)
    if not trial.inference.estimate.is_perfect:
        yield from _doing_nothing(now, start.trial)
        yield from sums_of_lags(now, start.trial, start.code)
        yield from about_a_trend(case, trial.design)
        yield from _reading_together(now, start)
    yield from _refits(start)
    if case.largest > SEVERE:
        yield from collect_rows(case, trial.design)
    if case.largest > SEVERE and case.focus is None:
        yield from _prediction(trial.design)


def steps_under_separation(case: Case, trial: Trial | None) -> Iterator[Item]:
    finite = "Ridge regression keeps every coefficient finite."
    if trial is None or not trial.design.source.has_rows or not trial.design.formula.intercept:
        yield Item(f"{finite} It is a method of a fit by mc.glm that has an intercept and holds its rows.")
    else:
        found = trial.ridge(np.flatnonzero(case.concerned[trial.design.layout.owners]), SEVERE)
        yield Item(
            f"{finite} The largest VIF is then {in_prose(found.largest_vif)}, and {trial.measure} goes from "
            f"{trial.outcome.explained:.3f} to {found.outcome.explained:.3f}.",
            f"fit.ridge({found.k:g})",
        )
    yield Item("Leave out the separating terms, or merge their levels, if your question allows it.")


def _centred_case(start: Start) -> Case:
    predictors = start.trial.predictors
    return Case(predictors, start.case.focus, dependencies_of(predictors, None))


def _exact(start: Start) -> Iterator[Item]:
    case, design = start.case, start.trial.design
    if (remedy := refits.without_redundant_terms(start)) is not None:
        again = " Then diagnose the new fit, since some collinearity remains." if remedy.largest_vif >= MODERATE else ""
        yield Item(remedy.step.text + again, remedy.step.code)
    else:
        terms = case.labels(case.concerned & np.isinf(case.vifs))
        is_factor = np.diff(design.layout.starts)[case.concerned & np.isinf(case.vifs)].max() > 1
        if is_factor:
            yield Item(
                f"Some coefficients of {listing(terms)} cannot be estimated, as when levels never occur together or "
                "one factor is nested in another. Merge levels, or test each term as a whole.",
                "fit.anova(typ=2)" if design.formula.family is None else "fit.wald_test_terms()",
            )
        else:
            yield Item(
                f"No method can estimate {listing(terms)} from these rows while the other terms stay in the model."
            )
    yield from _estimable(case, start)


def _doing_nothing(case: Case, trial: Trial) -> Iterator[Item]:
    terms = case.labels(case.inflated)
    if (term_pvalues(trial.predictors, trial.inference)[case.inflated] < LEVEL).all():
        yield Item(
            f"Doing nothing is reasonable. Despite the collinearity, {listing(terms)} "
            f"{agreeing(terms, 'is', 'are each')} significant at the {LEVEL:.0%} level, and the standard errors "
            "already allow for it."
        )
    elif case.largest <= SEVERE:
        yield Item(
            f"Doing nothing is usually right: no standard error is more than {in_prose(case.largest**0.5, 2)} "
            "times what uncorrelated predictors would give."
        )


def _reading_together(case: Case, start: Start) -> Iterator[Item]:
    """What can be claimed with no change to the model."""
    inflated = set(case.labels(case.inflated))
    related = [found for found in case.dependencies if inflated & set(found.terms) and found.cause != LAGS]
    by_making = [found for found in related if found.cause in ("terms of one variable", UNCENTRED)]
    if len(by_making) < len(related):
        yield from _estimable(case, start)
    elif by_making:
        terms = dict.fromkeys(term for found in by_making for term in overlapping(start.trial.design, found.terms))
        yield Item(
            f"Read {listing(terms)} together. They overlap by construction, and none can change while the others stay "
            "fixed, so their joint test and the fitted values say more than any one coefficient."
        )


def _estimable(case: Case, start: Start) -> Iterator[Item]:
    """The simplest combination that says something of an inflated term."""
    owners, worst = start.trial.design.layout.owners, case.concerned & (case.vifs == case.largest)
    with contextlib.suppress(McdiagError):
        found, safe = start.trial.estimable(), (case.vifs < MODERATE)[owners]
        if best := found.best_about(case.inflated[owners], worst[owners], safe):
            yield Item(f"Keep the model, and report what the data do determine. {best}", f"{start.code}.estimable()")


def _refits(start: Start) -> list[Item]:
    """Under a severe verdict one of these reaches the goal, at a cost in fit if it must."""
    case = start.case
    with_intercept, fewer_terms, shrunken = refits.add_intercept(start), refits.leave_out(start), None
    if case.largest > SEVERE:
        shrunken = refits.ridge(start)
        if fewer_terms is None and case.focus is None:
            fewer_terms = refits.select_by_vif(start)
        if not any(_reaches(case, remedy) for remedy in (with_intercept, fewer_terms, shrunken)):
            costly = refits.leave_out(start, at_any_cost=True)
            if not _reaches(case, costly):
                costly = refits.select_by_vif(start, at_any_cost=True) or costly
            fewer_terms = costly or fewer_terms
    others = sorted((fewer_terms, refits.combine(start), shrunken), key=lambda remedy: not _reaches(case, remedy))
    return [remedy.step for remedy in (with_intercept, *others) if remedy is not None]


def _reaches(case: Case, remedy: refits.Remedy | None) -> bool:
    return remedy is not None and remedy.largest_vif <= case.goal


def _prediction(design: Design) -> Iterator[Item]:
    """A selection must be one that can be redone, and each training set needs two clusters for its own folds."""
    sets = design.row_sets
    is_replayable = design.is_replayable
    has_groups = design.effects is None or len(design.effects.levels[0]) >= 3
    has_folds = design.source.has_rows and has_groups and (sets is None or sets.groups.count >= 3)
    if design.formula.intercept and is_replayable and has_folds:
        yield Item(
            "If your aim is to predict, compare the fits by cross-validation. Nothing above measures prediction.",
            "mc.compare(fit, fit.ridge(), cv=10)",
        )
