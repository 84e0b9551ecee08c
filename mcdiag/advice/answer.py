"""The opening of a diagnosis: the answer, and what can still be read as it is."""

from collections.abc import Iterator, Sequence

import numpy as np

from mcdiag.advice.case import Case
from mcdiag.advice.recoding import Centring
from mcdiag.core.inference import Inference
from mcdiag.core.inflation import MODERATE
from mcdiag.diagnostics.diagnosis.findings import Finding
from mcdiag.diagnostics.diagnosis.verdict import verdict_of
from mcdiag.wording import agreeing, in_prose, listing

MOST_QUOTED = 3


def answer(
    case: Case, inference: Inference | None, centring: Centring | None, findings: Sequence[Finding], digits: int
) -> Iterator[str]:
    level, reason = verdict_of(case.predictors, digits, case.focus)
    separated = [finding for finding in findings if finding.kind == "separation"]
    if separated:
        yield from (finding.message for finding in separated[:MOST_QUOTED])
        yield f"As for collinearity: {reason[0].lower()}{reason[1:]}"
        return
    if centring is not None and centring.largest_vif < MODERATE:
        atoms = centring.atoms
        yield (
            f"{level.title()}, but only because {listing(atoms)} {agreeing(atoms, 'is', 'are')} not centred. Centring "
            f"clears it: {case.vif_after(centring.largest_vif)}, and no fitted value changes."
        )
    else:
        yield reason
    yield from (finding.message for finding in findings if finding.kind == "instruments")
    yield from _mostly_absorbed(case, findings)
    if inference is not None and inference.estimate.is_perfect:
        yield "The predictors reproduce the response exactly, so check that none of them is the response in disguise."
    elif inference is not None:
        yield from _in_the_focus(case, inference)
    if level != "none" or case.focus is not None:
        yield from _elsewhere(case, level, findings)


def _absorbed(findings: Sequence[Finding]) -> dict[str, float]:
    return {finding.terms[0]: finding.value for finding in findings if finding.kind == "absorbed" and finding.value < 1}


def _mostly_absorbed(case: Case, findings: Sequence[Finding]) -> Iterator[str]:
    concerned = case.labels(case.concerned)
    if shares := {term: share for term, share in _absorbed(findings).items() if term in concerned}:
        term, share = next(iter(shares.items()))
        others = f" Much the same holds for {listing(list(shares)[1:])}." if len(shares) > 1 else ""
        left = in_prose(100 * (1 - share), 2)
        yield (
            f"Apart from that, the fixed effects leave only {left}% of the variance of {term} to estimate its "
            f"coefficient from.{others}"
        )


def _in_the_focus(case: Case, inference: Inference) -> Iterator[str]:
    layout = case.predictors.layout
    if case.focus is not None:
        columns = np.flatnonzero((case.focus & np.isfinite(case.vifs))[layout.owners] & layout.stands_alone)
        for j in columns[:MOST_QUOTED]:
            slope, margin = inference.estimate.slopes[j], layout.slopes_of(inference.margins(0.05))[j]
            if np.isfinite(margin):
                yield (
                    f"The coefficient of {layout.names[j]} is {in_prose(slope)}, with a 95% interval from "
                    f"{in_prose(slope - margin)} to {in_prose(slope + margin)}."
                )


def _elsewhere(case: Case, level: str, findings: Sequence[Finding]) -> Iterator[str]:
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
    absorbed, already_told = _absorbed(findings), case.sharing if level == "none" else np.False_
    if safe := [term for term in case.labels((case.vifs < MODERATE) & ~already_told) if term not in absorbed]:
        have = agreeing(safe, "has a VIF", "have VIFs")
        readable = agreeing(safe, "its estimate can be read as it is", "their estimates can be read as they are")
        yield f"{listing(safe)} {have} below {MODERATE:g}, so as far as collinearity goes, {readable}."
