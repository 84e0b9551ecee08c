"""What to do about a diagnosis, best first, as calls that run when pasted."""

import contextlib
from collections.abc import Iterator

import numpy as np

from mcdiag.advice.case import Case
from mcdiag.advice.steps import refits
from mcdiag.advice.steps.collecting import collect_rows
from mcdiag.advice.steps.keeping import cannot_separate, doing_nothing, estimable, reading_together
from mcdiag.advice.steps.leaving_out import redundant_terms
from mcdiag.advice.steps.recoding import Recoding, recoding_step
from mcdiag.advice.steps.time_series import about_a_trend, about_the_errors, errors_wander, sums_of_lags
from mcdiag.advice.steps.units import about_units, unit_dummies
from mcdiag.advice.trial import Trial
from mcdiag.core.collinearity.inflation import MODERATE, SEVERE
from mcdiag.design.design import Design
from mcdiag.diagnostics.diagnosis.causes import DUMMY_TRAP
from mcdiag.diagnostics.diagnosis.time_patterns import dependencies_of
from mcdiag.diagnostics.vif import inflation_by_term
from mcdiag.errors import McdiagError
from mcdiag.fitting.fit import Fit
from mcdiag.remedies.update import Update
from mcdiag.report.blocks import Item
from mcdiag.wording import agreeing, listing


def steps_for_a_fit(own: Trial, recoding: Recoding | None) -> Iterator[Item]:
    case, start = own.case, own
    if case.largest == np.inf:
        yield from _exact(own)
        return
    if recoding is not None:
        yield recoding_step(case, recoding)
        if recoding.largest_vif <= case.goal:
            return
        start = recoding.trial or own
    if own.fit.inference.is_perfect:
        yield Item("With no error left, the collinearity does no harm to these coefficients.")
        return
    now = case if start is own else Case(start.fit.predictors, case.focus, dependencies_of(start.fit.predictors, None))
    if errors_wander(case, own.fit):
        yield Item(
            "The residuals wander over time too. The fit's tests then find effects that are not there, even with HAC "
            "errors, so do not trust them."
        )
        yield from about_a_trend(case, own.fit)
        return
    doubt = about_the_errors(case, own.fit)
    yield from doing_nothing(now, start.for_claims) if doubt is None else [doubt]
    yield from _add_intercept(start)
    yield from about_units(case, own.fit)
    yield from sums_of_lags(now, start.for_claims)
    yield from about_a_trend(case, own.fit)
    yield from reading_together(now, start.for_claims)
    if case.focus is None:
        yield from _giving_up_something(now, start)
    if case.largest > SEVERE:
        yield from collect_rows(case, own.fit.predictors) if recoding is None else ()
        yield from _prediction(own.design) if case.focus is None else ()


def steps_under_separation(fit: Fit | None) -> Iterator[Item]:
    """``fit`` is None if it is not one that the calls can go on from."""
    firth = "Firth's penalised likelihood gives every coefficient a finite estimate and an interval."
    if fit is None or not fit.design.source.has_rows:
        yield Item(f"{firth} It is the method firth() of a logit, probit or Poisson fit by mc.glm that holds its rows.")
    elif fit.family.has_firth_fit and fit.design.effects is None:
        yield Item(firth, "fit.firth()")
    yield Item("Merge the levels that separate the response, if your question allows it.")


def _giving_up_something(now: Case, start: Trial) -> Iterator[Item]:
    units = unit_dummies(start.design)
    yield from refits.fewer_terms(start, keep=units)
    yield from refits.combine(start)
    if start.case.largest > SEVERE and not units.any() and not start.significant[now.inflated].all():
        yield from refits.ridge(start)


def _add_intercept(start: Trial) -> Iterator[Item]:
    if start.design.has_constant or not start.design.source.has_rows:
        return
    with contextlib.suppress(McdiagError):
        trial = start.after(Update(". ~ . + 1"))
        if trial.design.layout.terms == start.design.layout.terms and trial.helps:
            yield Item(
                "With no intercept, columns look alike just because their means are far from 0. Add one, unless the "
                f"fit must pass through the origin: {start.case.vif_after(trial.largest_vif)}.",
                trial.code,
            )


def _exact(start: Trial) -> Iterator[Item]:
    """Under a focus, only a dummy trap is a mere matter of coding."""
    case, design = start.case, start.design
    involved = case.concerned & np.isinf(case.vifs)
    terms = case.labels(involved)
    causes = {found.cause for found in case.dependencies if found.exact and set(found.terms) & set(terms)}
    if (case.focus is None or causes == {DUMMY_TRAP}) and (step := _without_redundant_terms(start)) is not None:
        yield step
    elif np.diff(design.layout.starts)[involved].max() > 1:
        yield Item(
            f"Some coefficients of {listing(terms)} cannot be estimated, as when levels never occur together or "
            "one factor is nested in another. Merge levels, or test each term as a whole.",
            "fit.anova(typ=2)",
        )
    else:
        yield from cannot_separate(case)
    yield from estimable(case, start.for_claims)


def _without_redundant_terms(start: Trial) -> Item | None:
    case, design = start.case, start.design
    if not (terms := redundant_terms(design, case.focus)) or len(terms) == len(design.layout.terms):
        return None
    with contextlib.suppress(McdiagError):
        trial = start.after(refits.leaving_out(start, terms))
        vifs = inflation_by_term(trial.fit.predictors)[np.delete(case.concerned, terms)]
        if case.helps(largest := float(vifs.max(initial=1.0))):
            names = [design.layout.terms[term] for term in terms]
            text = f"Leave out {listing(names)}, which {agreeing(names, 'says', 'say')} nothing new. "
            text += f"No fitted value changes, and {case.vif_after(largest)}."
            if any(len(dependency.terms) > 1 for dependency in case.dependencies if dependency.exact):
                text += " The coefficients that stay then include the effect of what is left out."
            again = " Then diagnose the new fit, since some collinearity remains." if largest >= MODERATE else ""
            return Item(text + again, trial.code)
    return None


def _prediction(design: Design) -> Iterator[Item]:
    """A selection must be one that can be redone, and each training set needs two clusters for its own folds."""
    sets = design.row_sets
    has_groups = design.effects is None or len(design.effects.levels[0]) >= 3
    has_folds = design.source.has_rows and has_groups and (sets is None or sets.groups.count >= 3)
    if design.formula.intercept and design.is_replayable and has_folds:
        yield Item(
            "If your aim is to predict, compare the fits by cross-validation.", "mc.compare(fit, fit.ridge(), cv=10)"
        )
