"""The findings of a diagnosis, as a checklist to print."""

from collections.abc import Iterator

from mcdiag.core.inference.wald import Inference
from mcdiag.design.predictors import Predictors
from mcdiag.diagnostics.diagnosis.findings import HIGH_CORRELATION, MOST_PAIRS, Finding
from mcdiag.diagnostics.diagnosis.verdict import is_saturated
from mcdiag.wording import counted, in_prose, listing

MOST_MESSAGES = 3
_TITLES = {
    "correlation": f"Correlations of {HIGH_CORRELATION} or more",
    "f_vs_t": "F against t",
    "sign": "Unexpected signs",
    "stability": "Deleting a row or a term",
    "vif": "Variance inflation",
    "absorbed": "Variance that the fixed effects take",
    "condition": "Condition indices",
}


def checklist(
    predictors: Predictors, inference: Inference | None, findings: list[Finding], tried_rows: bool, digits: int
) -> Iterator[str]:
    absent = []
    titles = _TITLES if tried_rows else {**_TITLES, "stability": "Deleting a term"}
    for kind, title in titles.items():
        if found := [finding for finding in findings if finding.kind == kind]:
            yield f"{title}: {_inflated(predictors, found, digits) if kind == 'vif' else _first_messages(found)}"
        elif kind == "stability" and any(finding.kind == "leverage" for finding in findings):
            continue  # deleting a row did show something, which the answer says
        elif _was_checked(predictors, inference, kind):
            absent.append(title if kind == "f_vs_t" else title[0].lower() + title[1:])
    if absent:
        yield f"Checked, with nothing found: {'; '.join(absent)}."


def _inflated(predictors: Predictors, found: list[Finding], digits: int) -> str:
    if is_saturated(predictors):
        return f"infinite for {counted(len(found), 'term')}."
    return f"{listing(f'{finding.terms[0]} {in_prose(finding.value, digits)}' for finding in found)}."


def _was_checked(predictors: Predictors, inference: Inference | None, kind: str) -> bool:
    if kind == "absorbed":
        return predictors.effects is not None
    if kind == "condition":
        return not len(predictors.for_collinearity.solution.aliased)
    if kind in ("correlation", "vif") or inference is None:
        return kind in ("correlation", "vif")
    return kind != "f_vs_t" or not inference.overall(predictors.constant_coordinates).is_beyond_covariance


def _first_messages(found: list[Finding]) -> str:
    """One for each set of terms, so that a factor's dummies do not take all the places."""
    shown: dict[tuple[str, ...], str] = {}
    for finding in found:
        if len(shown) < MOST_MESSAGES:
            shown.setdefault(tuple(finding.terms), finding.message)
    text, others = " ".join(shown.values()), len(found) - len(shown)
    if not others:
        return text
    return f"{text} ({others:,} {'or more others' if len(found) >= MOST_PAIRS else 'more'} in .findings.)"
