"""What can be claimed with no change to the model."""

import contextlib
from collections.abc import Iterator

import numpy as np

from mcdiag.advice.case import Case
from mcdiag.advice.trial import Trial
from mcdiag.core.collinearity.inflation import MODERATE, SEVERE
from mcdiag.core.inference.wald import LEVEL
from mcdiag.design.code import call
from mcdiag.design.design import Design
from mcdiag.diagnostics.diagnosis.causes import UNCENTRED, overlapping
from mcdiag.diagnostics.diagnosis.time_patterns import LAGS
from mcdiag.errors import McdiagError
from mcdiag.report.blocks import Item
from mcdiag.wording import agreeing, in_prose, listing, probability

MOST_TESTED = 4  # columns that a joint test spells out


def doing_nothing(case: Case, start: Trial) -> Iterator[Item]:
    terms = case.labels(case.inflated)
    if start.significant[case.inflated].all():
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
    elif case.focus is not None:
        yield from cannot_separate(case)


def cannot_separate(case: Case) -> Iterator[Item]:
    """The remedies that are left bring information from outside these rows."""
    terms, others = case.labels(case.inflated), listing(case.partners, most=5) or "the other terms"
    if case.largest == np.inf:
        yield Item(
            f"No method can estimate {listing(case.labels(case.concerned & np.isinf(case.vifs)))} from these rows "
            f"while holding {others} fixed. Leave a term out only if it is the same thing measured twice, or is known "
            "to have no effect: otherwise its effect is credited to those that stay."
        )
        return
    yield Item(
        f"These data cannot separate the {agreeing(terms, 'effect', 'effects')} of {listing(terms)} from "
        f"{others}. Report the interval, however wide. Leaving out, combining or shrinking terms "
        "would narrow it only by crediting one term with another's effect."
    )
    how = " The fit's restrict() does that." if isinstance(case.predictors, Design) else ""
    yield Item(
        "To narrow it, collect more rows: four times as many, independent and like these, would about halve it. "
        f"Or impose a restriction that theory gives you, such as two equal effects.{how}"
    )


def reading_together(case: Case, start: Trial) -> Iterator[Item]:
    """A combination that is well determined, or else a joint test."""
    related = [found for found in case.inflating if found.cause != LAGS]
    by_making = [found for found in related if found.cause in ("terms of one variable", UNCENTRED)]
    if by_making and len(by_making) == len(related):
        terms = dict.fromkeys(term for found in by_making for term in overlapping(start.design, found.terms))
        yield _joint_test(
            start,
            list(terms),
            "They overlap by construction, and none can change while the others stay fixed, so their joint test and "
            "the fitted values say more than any one coefficient.",
        )
    elif steps := list(estimable(case, start)) if related else []:
        yield from steps
    elif case.largest > SEVERE and not start.significant[case.inflated].all():
        tested = related[0].terms if related else case.labels(case.vifs >= MODERATE)
        yield _joint_test(start, tested, "The collinearity among them does no harm to their joint test.")


def estimable(case: Case, start: Trial) -> Iterator[Item]:
    """The simplest combination that says something of an inflated term."""
    owners, worst = start.design.layout.owners, case.concerned & (case.vifs == case.largest)
    with contextlib.suppress(McdiagError):
        found, safe = start.fit.estimable(), (case.vifs < MODERATE)[owners]
        if best := found.best_about(case.inflated[owners], worst[owners], safe):
            yield Item(f"Keep the model, and report what the data do determine. {best}", f"{start.code}.estimable()")


def _joint_test(start: Trial, terms: list[str], why: str) -> Item:
    layout, text = start.design.layout, f"Read {listing(terms)} together. {why}"
    columns = layout.columns_of(np.flatnonzero(np.isin(layout.terms, terms)))
    if np.isnan(pvalue := start.fit.inference.joint(columns).pvalue):
        return Item(text)
    text += f" That test gives {probability(pvalue)}."
    if len(columns) > MOST_TESTED:
        return Item(text)
    return Item(text, start.code + call(".f_test", ", ".join(f"{layout.typed(j)} = 0" for j in columns)))
