"""The opening of a diagnosis: the answer, and what can still be read as it is."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from mcdiag.advice.case import Case
from mcdiag.advice.steps.recoding import Recoding
from mcdiag.core.collinearity.inflation import MODERATE
from mcdiag.core.inference.wald import LEVEL, Inference
from mcdiag.diagnostics.diagnosis.findings import Finding
from mcdiag.diagnostics.diagnosis.verdict import left_without_partners, verdict_of
from mcdiag.fitting.fit import Fit
from mcdiag.wording import agreeing, in_prose, listing

MOST_QUOTED, MOST_INTERVALS = 3, 10


def answer(
    case: Case,
    inference: Inference | None,
    recoding: Recoding | None,
    findings: Sequence[Finding],
    intervals: Sequence[str],
    digits: int,
) -> Iterator[str]:
    level, reason = verdict_of(case.predictors, digits, case.focus)
    separated = [finding for finding in findings if finding.kind == "separation"]
    if separated:
        yield from (finding.message for finding in separated[:MOST_QUOTED])
        yield reason
        return
    if absorbed := list(_mostly_absorbed(case, findings)):
        yield from absorbed
        reason = f"Within the effects, {reason[0].lower()}{reason[1:]}"
    if recoding is not None and recoding.largest_vif < MODERATE:
        yield (
            f"The collinearity is {level}, but only because {recoding.cause}. Recoding clears it: "
            f"{case.vif_after(recoding.largest_vif)}, and no fitted value changes."
        )
    else:
        yield reason
    yield from (finding.message for finding in findings if finding.kind == "instruments")
    yield from left_without_partners(case.predictors)
    if inference is not None and inference.is_perfect:
        yield "The predictors reproduce the response exactly, so check that none of them is the response in disguise."
    yield from intervals
    if level != "none" or case.focus is not None:
        yield from _elsewhere(case, level)


def _mostly_absorbed(case: Case, findings: Sequence[Finding]) -> Iterator[str]:
    concerned = case.labels(case.concerned)
    absorbed = (found for found in findings if found.kind == "absorbed" and found.value < 1)
    if shares := {found.terms[0]: found.value for found in absorbed if found.terms[0] in concerned}:
        term, share = next(iter(shares.items()))
        others = f" Much the same holds for {listing(list(shares)[1:])}." if len(shares) > 1 else ""
        left, layout = in_prose(100 * (1 - share), 2), case.predictors.layout
        if not layout.stands_alone[layout.starts[layout.terms.index(term)]]:
            term = f"one contrast in {term}"
        yield (
            f"The fixed effects leave only {left}% of the variance of {term} to estimate its coefficient from.{others}"
        )


def intervals(case: Case, fit: Fit) -> Iterator[str]:
    """Of the focus. A reduced fit's own take no account of what it left out, so they are its full model's."""
    if case.focus is None:
        return
    full = fit.full or fit
    layout, where = case.predictors.layout, "The" if full is fit else "In the full model, the"
    if full is fit and fit.design.selected:
        yield "These terms were selected on the same data, so their intervals are too short."
    yield from quoted_intervals(full, [layout.names[j] for j in np.flatnonzero(case.focus[layout.owners])], where)


def quoted_intervals(fit: Fit, names: Sequence[str], where: str) -> Iterator[str]:
    """A sentence, which opens with ``where``, for each of those coefficients that has an interval."""
    limits = pd.DataFrame(fit.safer_limits(LEVEL), fit.design.layout.param_names)[~fit.solved.is_undetermined].dropna()
    names = [name for name in names if name in limits.index]
    for name in names[:MOST_INTERVALS]:
        slope, lower, upper = map(in_prose, [fit.params[name], *limits.loc[name]])
        yield f"{where} coefficient of {name} is {slope}, with a 95% interval from {lower} to {upper}."
    if len(names) > MOST_INTERVALS:
        yield "The fit's summary has the other intervals."


def _elsewhere(case: Case, level: str) -> Iterator[str]:
    if level == "none" and (others := case.labels(case.vifs >= MODERATE)):
        if apart := case.labels(case.concerned & ~case.sharing):
            yield f"The collinearity of {listing(others)} does not affect {listing(apart)}."
        if sharing := case.labels(case.sharing):
            errors = agreeing(sharing, "Its standard error is", "Their standard errors are up to")
            yield (
                f"{listing(sharing)} {agreeing(sharing, 'shares', 'share')} in the collinearity of {listing(others)}. "
                f"{errors} {in_prose(case.vifs[case.sharing].max() ** 0.5, 3)} times what uncorrelated predictors "
                f"would give, which is below the threshold of {in_prose(MODERATE**0.5, 3)} (a VIF of {MODERATE:g})."
            )
    already_told = case.concerned if level == "none" else np.False_
    if safe := case.labels(case.unaffected & ~already_told):
        have = agreeing(safe, "has a VIF", "have VIFs")
        readable = agreeing(safe, "its estimate can be read as it is", "their estimates can be read as they are")
        yield f"{listing(safe)} {have} below {MODERATE:g}, so as far as collinearity goes, {readable}."
