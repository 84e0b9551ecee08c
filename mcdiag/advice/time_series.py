"""What to do about neighbouring lags and common trends: sum the lags, or take differences."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mcdiag.advice.case import Case
from mcdiag.advice.trial import Trial
from mcdiag.core.inflation import inflation
from mcdiag.core.rank import solve
from mcdiag.core.reduction import reduce_rows
from mcdiag.design.design import Design
from mcdiag.design.history import literal
from mcdiag.diagnostics.diagnosis.time_patterns import LAGS, TREND, TimePatterns, columns_named
from mcdiag.formula.terms import typed
from mcdiag.report.blocks import Item
from mcdiag.wording import probability, with_error

STEADY = 1e-6  # the spread of a clock's steps, as a share of their size


class Differences(NamedTuple):
    formula: str
    largest_vif: float
    rsquared: float


def sums_of_lags(case: Case, trial: Trial, code: str) -> Iterator[Item]:
    design, inference = trial.design, trial.inference
    lagging = {name for found in case.dependencies if found.cause == LAGS for name in found.columns}
    for family in TimePatterns(design).lag_families(columns_named(design, lagging)) if lagging else ():
        if case.inflated[design.layout.owners[family]].any():
            contrast = inference.estimate.cov_root[family + design.layout.first_slope].sum(axis=0)
            total, error = inference.estimate.slopes[family].sum(), inference.errors(contrast[None])[0]
            names = [design.layout.names[j] for j in family]
            yield Item(
                f"The data cannot say which lag of {names[0]} carries the effect, but they do give the sum, which is "
                f"their combined effect: {with_error(total, error)}, with "
                f"{probability(inference.two_sided(total / error, contrast[None]).item())}. The fit stays as it is.",
                f"{code}.t_test({literal(' + '.join(names) + ' = 0')})",
            )


def about_a_trend(case: Case, design: Design) -> Iterator[Item]:
    inflated = set(case.labels(case.inflated))
    if not (trending := [found for found in case.dependencies if found.cause == TREND and inflated & set(found.terms)]):
        return
    opening = "Series that share a trend over time move together whether or not they are related."
    patterns = TimePatterns(design)
    is_one_series = any(patterns.follow_the_rows(columns_named(design, set(found.columns))) for found in trending)
    if design.effects is not None:
        yield Item(f"{opening} An effect for each period, added after the '|', would take the trend out.")
    elif not is_one_series or (tried := _in_differences(case, design)) is None:
        yield Item(f"{opening} Their changes from one period to the next, within each unit if any, are free of it.")
    elif case.helps(tried.largest_vif):
        yield Item(
            f"{opening} If the rows are consecutive periods, relate their changes: "
            f"{case.vif_after(tried.largest_vif)}. That explains the changes in {design.formula.response} "
            f"(R-squared {tried.rsquared:.3f}) and not its level, so the two fits do not compare.",
            f"mc.ols({literal(tried.formula)}, data).fit()",
        )
    else:
        yield Item(f"{opening} Here their changes from one period to the next are collinear too.")


def _in_differences(case: Case, design: Design) -> Differences | None:
    """The formula in differences, its largest VIF and its R-squared, if ``mc.ols`` on the table would give them."""
    formula, counts, labels = design.formula, design.counts, design.source.labels
    is_plain = formula.family is None and formula.intercept and not (formula.derived or design.encoder.kinds)
    is_whole_table = counts.read == counts.used + counts.incomplete and not design.source.by_position
    if (
        not (is_plain and is_whole_table)
        or design.weighting
        or design.structure.clusters
        or design.structure.unit
        or labels is None
    ):
        return None
    if any(len(term) > 1 for term in formula.terms) or formula.response is None:
        return None
    changes = np.diff(design.rows("").matrix, axis=0)
    if labels.keep is not None:
        changes = changes[np.diff(np.flatnonzero(labels.keep)) == 1]
    if len(changes) <= len(formula.terms) + 2:
        return None
    moments = reduce_rows(np.asfortranarray(changes), None)
    # A steady clock's change is the intercept.
    varies = moments.lengths > STEADY * moments.raw_lengths
    if (
        not varies[-1]
        or not varies[:-1][case.concerned].any()
        or (case.focus is not None and not varies[:-1][case.focus].all())
    ):
        return None
    columns = np.flatnonzero(varies[:-1])
    solution = solve(moments.take(columns))
    vifs = inflation(solution, np.arange(len(columns) + 1))[case.concerned[columns]]
    right = " + ".join(f"{typed(term[0])}.diff()" for term in itertools.compress(formula.terms, varies))
    return Differences(f"{typed(formula.response)}.diff() ~ {right}", float(vifs.max()), 1 - solution.remainder**2)
