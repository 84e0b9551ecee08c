"""Fits as a journal prints them: a column for each, with errors in brackets and no advice."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from mcdiag.core.linalg import Array
from mcdiag.design.overview import response_label
from mcdiag.errors import McdiagError
from mcdiag.fitting.fit import Fit
from mcdiag.fitting.ratios import baseline_notes, baselines_of, exponentiated, ratio_name
from mcdiag.remedies.comparison.paper_options import PaperOptions
from mcdiag.report import numbers
from mcdiag.report.blocks import Column, PrintedTable, label_column
from mcdiag.report.numbers import Interval, Marked
from mcdiag.report.summary import Summary
from mcdiag.wording import in_prose, listing

STAR_LEVELS = (0.05, 0.01, 0.001)
_MEASURES = (
    "Dep. variable",
    "Estimates",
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
    options: PaperOptions,
    digits: int | None = None,
    width: int | None = None,
    errors: Mapping[str, Any] | None = None,
) -> Summary:
    """``errors`` are further rows, each with a value for each fit."""
    labels, rows, hidden = options.shown(fit.design for fit in fits.values())
    if options.intervals and all(map(_why_biased, fits.values())):
        raise McdiagError(
            "No interval holds after shrinking or selection, so leave out intervals. The summary of bootstrap() has "
            "those of the full model."
        )
    measures = [_measures(fit, labels, options.exp) for fit in fits.values()]
    responses = {each["Dep. variable"] for each in measures}
    shown = [name for name in _MEASURES if any(name in each for each in measures)]
    title = options.caption
    if title is None and len(responses) == 1:
        title = f"Dependent variable: {responses.pop()}"
        shown.remove("Dep. variable")
    errors = errors or {}
    columns = [label_column([*(text for label in rows.values() for text in (label, "")), *shown, *errors])]
    for i, (header, fit) in enumerate(fits.items()):
        below = [
            *(measures[i].get(name, _IF_ABSENT.get(name, "")) for name in shown),
            *(float(row[i]) for row in errors.values()),
        ]
        columns.append(Column(header, [*_estimates(fit, rows, options), *below], numbers.in_a_paper, centred=True))
    notes = list(_notes(fits, options))
    if options.exp:
        notes += baseline_notes([rows[name] for name in baselines_of(fits.values()) if name in rows])
    if hidden:
        notes.append(f"Fitted but not shown: {listing(hidden, most=len(hidden))}.")
    table = PrintedTable("", columns, [" ".join(notes)], first_measure=2 * len(rows))
    return Summary(title or "Regression Results", [table], digits, width)


def _estimates(fit: Fit, names: Iterable[str], options: PaperOptions) -> Iterator[Marked | Interval | str]:
    places, solved = {name: j for j, name in enumerate(fit.design.layout.param_names)}, fit.solved
    params = exponentiated(solved.params) if options.exp else solved.params
    brackets = _brackets(fit, options)
    stars = (_pvalues(fit)[:, None] < STAR_LEVELS).sum(axis=1) if _has_stars(fit) else np.zeros(len(places), dtype=int)
    aliased = set(fit.named(solved.aliased))
    for name in names:
        if (j := places.get(name)) is None or name in aliased:
            yield from ("aliased" if name in aliased else "", "")
            continue
        yield Marked(float(params[j]), after="*" * stars[j])
        yield brackets[j]


def _brackets(fit: Fit, options: PaperOptions) -> list[Marked | Interval | str]:
    """What stands under each coefficient."""
    if _why_biased(fit):
        return [""] * len(fit.solved.params)
    if not options.intervals:
        return ["" if math.isnan(error) else Marked(error, "(", ")") for error in fit.solved.bse.tolist()]
    limits = np.where(fit.solved.is_undetermined[:, None], np.nan, fit.safer_limits(options.alpha))
    limits = exponentiated(limits) if options.exp else limits
    return ["" if np.isnan(pair).any() else Interval(*pair) for pair in limits.tolist()]


def _pvalues(fit: Fit) -> Array:
    """None for a coefficient in an exact dependence, which is not its column's own."""
    pvalues, level = fit.solved.pvalues, STAR_LEVELS[0]
    if fit.safer_tests is not None:
        pvalues = fit.safer_tests.pvalues(pvalues, fit.solved.limits(level), level)
    return np.where(fit.solved.is_undetermined, np.nan, pvalues)


def _has_stars(fit: Fit) -> bool:
    return not (_why_biased(fit) or fit.solved.is_perfect)


def _has_safer_stars(fit: Fit) -> bool:
    return _has_stars(fit) and fit.has_short_limits(STAR_LEVELS[0])


def _why_biased(fit: Fit) -> str | None:
    if not fit.has_tests:
        return "shrinking"
    return "selection on the same data" if fit.design.selected else None


def _measures(fit: Fit, labels: Mapping[str, str], exp: bool) -> dict[str, Any]:
    design = fit.design
    covariance, clusters = design.covariance, design.structure.cluster_columns
    response = labels.get(str(design.formula.response), response_label(design.encoder))
    found: dict[str, Any] = {
        "Dep. variable": response,
        "Estimates": f"{ratio_name(fit)}s" if exp else None,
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


def _notes(fits: Mapping[str, Fit], options: PaperOptions) -> Iterator[str]:
    def named(names: list[str]) -> str:
        return "" if len(fits) == 1 else f" for {listing(names, most=len(fits))}"

    biases = {name: _why_biased(fit) for name, fit in fits.items()}
    bracketed = "interval" if options.intervals else "standard error"
    if options.intervals:
        yield f"{in_prose(100 * (1 - options.alpha), 6)}% confidence intervals are in brackets."
    elif None in biases.values():
        yield f"Standard errors{' of the log ratios' if options.exp else ''} are in brackets."
    with_tests = {name: fit for name, fit in fits.items() if biases[name] is None}
    if not all(fit.solved.is_perfect for fit in with_tests.values()):
        yield ", ".join(f"{'*' * count} p < {level:g}" for count, level in enumerate(STAR_LEVELS, 1)) + "."
    if safer := [name for name, fit in fits.items() if _has_safer_stars(fit)]:
        what = "stars and intervals" if options.intervals else "stars"
        yield f"Some {what}{named(safer)} follow small-sample tests, as the usual ones would overstate the evidence."
    if perfect := [name for name, fit in with_tests.items() if fit.solved.is_perfect]:
        yield f"There are no stars{named(perfect)}, as the usual tests do not hold for a perfect fit."
    for cause in filter(None, dict.fromkeys(biases.values())):
        names = [name for name, own in biases.items() if own == cause]
        yield f"There are no {bracketed}s or stars{named(names)}, as they would leave out the bias from {cause}."
    if not all(fit.solved.converged for fit in fits.values()):
        yield f"Under separation, a value with no {bracketed} is not an estimate, but only where the fitting stopped."
    if any(len(fit.solved.aliased) for fit in fits.values()):
        yield "An aliased column is reproduced by others, whose coefficients include its effect and so get no stars."
