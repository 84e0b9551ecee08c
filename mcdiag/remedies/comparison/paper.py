"""Fits as a journal prints them: a column for each, with errors in brackets and no advice."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from mcdiag.core.linalg import Array
from mcdiag.design.overview import response_label
from mcdiag.fitting.fit import Fit
from mcdiag.report import numbers
from mcdiag.report.blocks import Column, PrintedTable, label_column
from mcdiag.report.numbers import Marked
from mcdiag.report.summary import Summary
from mcdiag.wording import listing

STAR_LEVELS = (0.05, 0.01, 0.001)
_MEASURES = (
    "Dep. variable",
    "N",
    "R-squared",
    "R-squared (uncentred)",
    "Within R-squared",
    "Deviance R-squared",
    "Deviance",
    "Largest VIF",
    "Family",
    "Fixed effects",
    "Weights",
    "Covariance",
)
_IF_ABSENT = {"Fixed effects": "none", "Weights": "none"}


def paper_summary(
    fits: Mapping[str, Fit],
    digits: int | None = None,
    width: int | None = None,
    errors: Mapping[str, Any] | None = None,
    title: str | None = None,
) -> Summary:
    """``errors`` are further rows, each with a value for each fit."""
    names = _coefficient_names(fits)
    measures = [_measures(fit) for fit in fits.values()]
    responses = {each["Dep. variable"] for each in measures}
    shown = [name for name in _MEASURES if any(name in each for each in measures)]
    if len(responses) == 1:
        title = title or f"Dependent variable: {responses.pop()}"
        shown.remove("Dep. variable")
    errors = errors or {}
    columns = [label_column([*(label for name in names for label in (name, "")), *shown, *errors])]
    for i, (header, fit) in enumerate(fits.items()):
        below = [
            *(measures[i].get(name, _IF_ABSENT.get(name, "")) for name in shown),
            *(float(row[i]) for row in errors.values()),
        ]
        columns.append(Column(header, [*_estimates(fit, names), *below], numbers.in_a_paper, centred=True))
    table = PrintedTable("", columns, [" ".join(_notes(fits))], first_measure=2 * len(names))
    return Summary(title or "Regression Results", [table], digits, width)


def _coefficient_names(fits: Mapping[str, Fit]) -> list[str]:
    """In order of appearance, with any intercept first."""
    layouts = [fit.design.layout for fit in fits.values()]
    intercepts = [layout.intercept for layout in layouts if layout.intercept is not None]
    return list(
        dict.fromkeys([*intercepts, *(name for fit in fits.values() for name in fit.design.layout.param_names)])
    )


def _estimates(fit: Fit, names: list[str]) -> Iterator[Marked | str]:
    places, solved = {name: j for j, name in enumerate(fit.design.layout.param_names)}, fit.solved
    errors = np.full(len(places), np.nan) if _why_biased(fit) else solved.bse
    stars = (_pvalues(fit)[:, None] < STAR_LEVELS).sum(axis=1) if _has_stars(fit) else np.zeros(len(places), dtype=int)
    aliased = set(fit.named(solved.aliased))
    for name in names:
        if (j := places.get(name)) is None or name in aliased:
            yield from ("aliased" if name in aliased else "", "")
            continue
        yield Marked(float(solved.params[j]), after="*" * stars[j])
        yield "" if math.isnan(errors[j]) else Marked(float(errors[j]), "(", ")")


def _pvalues(fit: Fit) -> Array:
    """None for a coefficient in an exact dependence, which is not its column's own."""
    pvalues, level = fit.solved.pvalues, STAR_LEVELS[0]
    if fit.safer_tests is not None:
        pvalues = fit.safer_tests.pvalues(pvalues, fit.solved.limits(level), level)
    return np.where(fit.solved.is_undetermined, np.nan, pvalues)


def _has_stars(fit: Fit) -> bool:
    return not (_why_biased(fit) or fit.solved.is_perfect)


def _has_safer_stars(fit: Fit) -> bool:
    if not _has_stars(fit) or fit.safer_tests is None:
        return False
    return not np.array_equal(fit.safer_limits(STAR_LEVELS[0]), fit.solved.limits(STAR_LEVELS[0]), equal_nan=True)


def _why_biased(fit: Fit) -> str | None:
    if not fit.has_tests:
        return "shrinking"
    return "selection on the same data" if fit.design.selected else None


def _measures(fit: Fit) -> dict[str, Any]:
    design = fit.design
    covariance, clusters = design.covariance, design.structure.cluster_columns
    found: dict[str, Any] = {
        "Dep. variable": response_label(design.encoder),
        "N": int(design.as_fitted.nobs),
        "Largest VIF": fit.measures().get("max_vif"),
        "Weights": design.weighting,
        **fit.family.paper_rows(fit.solved),
    }
    if not _why_biased(fit):
        found["Covariance"] = f"{covariance.name} ({listing(clusters)})" if clusters else covariance.name
    if design.effects is not None:
        found["Fixed effects"] = ", ".join(design.effects.names)
    return {name: value for name, value in found.items() if value is not None}


def _notes(fits: Mapping[str, Fit]) -> Iterator[str]:
    def named(names: list[str]) -> str:
        return "" if len(fits) == 1 else f" for {listing(names, most=len(fits))}"

    biases = {name: _why_biased(fit) for name, fit in fits.items()}
    if None in biases.values():
        yield "Standard errors are in brackets."
    with_tests = {name: fit for name, fit in fits.items() if biases[name] is None}
    if not all(fit.solved.is_perfect for fit in with_tests.values()):
        yield ", ".join(f"{'*' * count} p < {level:g}" for count, level in enumerate(STAR_LEVELS, 1)) + "."
    if safer := [name for name, fit in fits.items() if _has_safer_stars(fit)]:
        yield f"Some stars{named(safer)} follow small-sample tests, as the usual ones would overstate the evidence."
    if perfect := [name for name, fit in with_tests.items() if fit.solved.is_perfect]:
        yield f"There are no stars{named(perfect)}, as the usual tests do not hold for a perfect fit."
    for cause in filter(None, dict.fromkeys(biases.values())):
        names = [name for name, own in biases.items() if own == cause]
        yield f"There are no standard errors or stars{named(names)}, as they would leave out the bias from {cause}."
    if not all(fit.solved.converged for fit in fits.values()):
        yield "Under separation, a value with no standard error is not an estimate, but only where the fitting stopped."
    if any(len(fit.solved.aliased) for fit in fits.values()):
        yield "An aliased column is reproduced by others, whose coefficients include its effect and so get no stars."
