"""What to do about neighbouring lags and common trends: sum the lags, or take differences."""

import contextlib
import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mcdiag.advice.case import Case
from mcdiag.advice.steps.afresh import Afresh
from mcdiag.advice.trial import Trial
from mcdiag.core.linalg import Array, Mask, ratio
from mcdiag.design.code import call
from mcdiag.design.covariance.request import with_requested_covariance
from mcdiag.design.design import Design
from mcdiag.diagnostics.diagnosis.causes import variables_of
from mcdiag.diagnostics.diagnosis.dependencies import Dependency
from mcdiag.diagnostics.diagnosis.time_patterns import LAGS, TREND, TimePatterns, autocorrelation, columns_named
from mcdiag.diagnostics.vif import inflation_by_term
from mcdiag.errors import McdiagError
from mcdiag.fitting.fit import Fit
from mcdiag.fitting.least_squares import LeastSquares
from mcdiag.formula.terms import typed
from mcdiag.report.blocks import Item
from mcdiag.wording import in_prose, probability, with_error

STEADY = 1e-6  # the spread of a clock's steps, as a share of their size
HARMFUL = 0.05  # a product of two autocorrelations, by twice which a slope's variance would be understated
WANDERING = 0.7  # an autocorrelation
CHANCE = 2  # standard errors
_TREND = "Series that share a trend over time move together whether or not they are related."


def sums_of_lags(case: Case, start: Trial) -> Iterator[Item]:
    """Only where the lags are all the terms that are built from their series."""
    design, inference = start.design, start.fit.inference
    lagging = {name for found in case.dependencies if found.cause == LAGS for name in found.columns}
    for family in TimePatterns(design).lag_families(columns_named(design, lagging)) if lagging else ():
        terms = design.layout.owners[family]
        series = set[str]().union(*(variables_of(design, term) for term in terms))
        others = np.setdiff1d(np.arange(len(design.layout.terms)), terms)
        if case.inflated[terms].any() and not any(series & variables_of(design, term) for term in others):
            contrast = inference.estimate.cov_root[family + design.layout.first_slope].sum(axis=0)
            total, error = inference.estimate.slopes[family].sum(), inference.errors(contrast[None])[0]
            yield Item(
                f"The data say less about each lag of {design.layout.names[family[0]]} than about their sum, which is "
                f"their combined effect: {with_error(total, error)}, with "
                f"{probability(inference.two_sided(total / error, contrast[None]).item())}. The fit stays as it is.",
                start.code + call(".t_test", " + ".join(map(design.layout.typed, family)) + " = 0"),
            )


def errors_wander(case: Case, fit: Fit) -> bool:
    """Whether trending series leave residuals that are close to a random walk, as in a spurious regression."""
    return _may_be_spurious(case, fit.design) and autocorrelation(next(_in_order(fit.predictors))) >= WANDERING


def about_the_errors(case: Case, fit: Fit) -> Item | None:
    """If they are autocorrelated beyond chance, and the fit's tests do not allow for it."""
    design = fit.design
    if design.covariance.lag_weights is not None or design.about_means.repeats or not _may_be_spurious(case, design):
        return None
    errors = next(_in_order(fit.predictors))
    lags = _most_lags(len(errors))
    if not _vary_together(errors, lags + 1):
        return None
    remedy = f'Fit with cov_type="HAC", cov_kwds={{"maxlags": {lags}}}'
    if design.effects is not None or design.structure.unit is not None:
        remedy = "Give the model its units as cluster"
    return Item(
        "The residuals are correlated over time, so the fit's tests and standard errors overstate the evidence, as do "
        f"any below. {remedy}, and diagnose that fit."
    )


def about_a_trend(case: Case, fit: Fit) -> Iterator[Item]:
    if not _trending(case):
        return
    if fit.design.effects is not None:
        yield Item(f"{_TREND} An effect for each period, added after the '|', would take the trend out.")
        return
    has_link = fit.family.link != "identity"
    step = None
    with contextlib.suppress(McdiagError):
        step = _in_differences(case, fit) if not has_link and _is_one_series(case, fit.design) else None
    yield step or Item(
        f"{_TREND} Their changes from one period to the next, within each unit if any, are free of it. Write diff(x) "
        f"for each series in the formula{' of mc.ols' if has_link else ''}, and give the model its time and unit "
        "columns."
    )


def _in_differences(case: Case, fit: Fit) -> Item | None:
    design, formula = fit.design, fit.design.formula
    has_groups = bool(design.structure.clusters) and design.roles.time is None
    if not formula.intercept or design.encoder.kinds or design.weighting or has_groups:
        return None
    if any(len(term) > 1 for term in formula.terms) or np.any(fit.family.offsets(design, None, None, None)):
        return None
    moments = _differenced(design, np.ones(len(formula.terms), dtype=bool)).design().about_means
    varies = moments.lengths > STEADY * moments.raw_lengths  # a steady clock's change is the intercept
    lost = case.concerned & ~varies[:-1]
    if not varies[-1] or (lost.any() and case.focus is not None) or lost.sum() == case.concerned.sum():
        return None
    step = _differenced(design, varies[:-1])
    if not (new := step.design()).has_error_df:
        return None
    largest = float(inflation_by_term(new)[case.concerned[varies[:-1]]].max())
    is_spurious = errors_wander(case, fit)
    if not (is_spurious or case.helps(largest)):
        return Item(f"{_TREND} Here their changes from one period to the next are collinear too.")
    are_correlated = _changes_are_correlated(new)
    if are_correlated and not is_spurious:
        return Item(f"{_TREND} Differences would not help here: their errors are correlated, and would mislead tests.")
    if are_correlated and design.covariance.lag_weights is None and not design.structure.clusters:
        lags = {"maxlags": _most_lags(new.counts.used)}
        step = replace(step, old=with_requested_covariance(design, "HAC", lags, None))
    vif = case.vif_after(largest) if case.helps(largest) else f"the largest VIF is then {in_prose(largest)}"
    return Item(
        f"{_TREND} If the rows are consecutive periods, relate their changes: {vif}. That explains "
        f"the changes in {formula.response} (R-squared {1 - new.solution.remainder**2:.3f}) and not its level, so the "
        "two fits do not compare.",
        step.code,
    )


def _differenced(design: Design, terms: Mask) -> Afresh:
    assert design.formula.response is not None
    variables = [design.formula.response, *(term[0] for term in itertools.compress(design.formula.terms, terms))]
    response, *right = (f"diff({typed(variable)})" for variable in variables)
    return Afresh(design, f"{response} ~ {' + '.join(right)}", LeastSquares())


def _most_lags(rows: int) -> int:
    return math.ceil(math.pow(rows, 1 / 3))


def _vary_together(errors: Array, span: int) -> bool:
    """Lo and MacKinlay's variance ratio: whether sums of ``span`` neighbours vary more than independent ones would."""
    totals = np.append(0.0, np.cumsum(errors - errors.mean()))
    excess = ratio(np.mean((totals[span:] - totals[:-span]) ** 2), span * errors.var()) - 1
    by_chance = math.sqrt(2 * (2 * span - 1) * (span - 1) / (3 * span * len(errors)))
    return bool(excess > max(2 * HARMFUL, CHANCE * by_chance))


def _may_be_spurious(case: Case, design: Design) -> bool:
    return not design.structure.clusters and _is_one_series(case, design)


def _trending(case: Case) -> list[Dependency]:
    return [found for found in case.inflating if found.cause == TREND]


def _is_one_series(case: Case, design: Design) -> bool:
    patterns = TimePatterns(design)
    return any(patterns.follow_the_rows(columns_named(design, set(found.columns))) for found in _trending(case))


def _changes_are_correlated(design: Design) -> bool:
    """As are those of what did not wander. It matters if it holds of both the errors and a predictor."""
    errors, *predictors = map(autocorrelation, _in_order(design))
    return any(errors * predictor > HARMFUL for predictor in predictors)


def _in_order(design: Design) -> Iterator[Array]:
    """The weighted residuals, then each column, through time."""
    rows = design.rows("An autocorrelation")
    residuals = design.least_squares.residuals(rows.matrix) * rows.root_weights()
    order = slice(None) if design.roles.time is None else np.argsort(design.structure.clock(0))
    return (values[order] for values in (residuals, *rows.predictors.T))
