"""The six textbook signs of collinearity."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcdiag.arguments import position
from mcdiag.core.collinearity.deletion import HIGH_LEVERAGE, influential_rows, row_changes, term_deletions
from mcdiag.core.collinearity.inflation import MODERATE, SEVERE
from mcdiag.core.inference.first_stage import WEAK
from mcdiag.core.inference.wald import LEVEL, Inference
from mcdiag.core.linalg import TIE, Array, Indices, Mask, ratio
from mcdiag.design.design import Design, require_formula
from mcdiag.design.predictors import Predictors
from mcdiag.diagnostics.diagnosis.causes import are_dummies
from mcdiag.diagnostics.eigenanalysis import HIGH_INDEX, HIGH_PROPORTION, MODERATE_RATIO, Eigenanalysis
from mcdiag.diagnostics.pivotal import MOST_GROUPS, pivotal_rows
from mcdiag.diagnostics.vif import absorbed_shares, column_inflation, severity, term_inflation
from mcdiag.errors import DataError, McdiagError
from mcdiag.formula.hierarchy import hierarchy
from mcdiag.wording import in_prose, listing, probability

HIGH_CORRELATION = 0.8
CLEAR_CORRELATION = 0.3
MOSTLY_ABSORBED = 0.9
QUICK_LEVERAGE = 100  # levels outside the largest fixed effect
MOST_PAIRS = 1000
STRIP_CELLS = 500_000
_SIGNS = {"+": 1, "positive": 1, 1: 1, "-": -1, "negative": -1, -1: -1}


@dataclass(frozen=True, repr=False)
class Finding:
    """One sign of collinearity: its ``kind``, the ``terms`` concerned, and the ``value`` that passed ``threshold``.

    Kinds are ``"correlation"``, ``"f_vs_t"``, ``"sign"``, ``"stability"``, ``"vif"`` and ``"condition"``.
    ``"leverage"`` names a row on which coefficients rest, such as the only one that breaks a dependence.
    A GLM may also have ``"separation"``, whose value is the number of rows that are fitted perfectly.
    An instrumented fit may have ``"instruments"``, whose value is a first-stage F that shows them to be weak.

    Examples
    --------
    >>> mc.diagnose("y ~ .", hald).findings[0]
    correlation: x2 and x4 have correlation -0.973.
    """

    kind: str
    terms: list[str]
    value: float
    threshold: float
    message: str

    def __repr__(self) -> str:
        return f"{self.kind}: {self.message}"


def find_all(
    predictors: Predictors, inference: Inference | None, expected_signs: Mapping[str, Any] | None, focus: Mask | None
) -> list[Finding]:
    if not hasattr(expected_signs := {} if expected_signs is None else expected_signs, "items"):
        raise McdiagError("expected_signs must map columns to signs, such as {'x1': '+', 'x2': '-'}.")
    findings = [*_weak_instruments(predictors), *_correlations(predictors)]
    if inference is not None and predictors.for_collinearity.solution.rank:
        findings += [*_f_against_t(predictors, inference), *_signs(predictors, inference, expected_signs)]
        findings += [*_unstable_rows(predictors, inference), *_unstable_terms(predictors, inference, focus)]
    elif len(expected_signs):
        raise DataError("expected_signs needs an OLS fit, and so a response and more rows than columns.")
    elif predictors.has_error_df and predictors.for_collinearity.solution.rank:
        findings += _unstable_rows(predictors, None)
    return [*findings, *_inflation(predictors), *_absorbed(predictors), *_condition(predictors)]


def _correlations(predictors: Predictors) -> Iterator[Finding]:
    """The strongest pairs from different terms, a strip of R at a time."""
    z = predictors.about_means.unit[:, :-1]
    term_of = predictors.layout.owners
    names = predictors.layout.names
    pairs = np.zeros((0, 3))
    floor = HIGH_CORRELATION * (1 - TIE)
    height = max(STRIP_CELLS // max(len(names), 1), 1)
    for strip in (slice(start, start + height) for start in range(0, len(names), height)):
        r = z[:, strip].T @ z[:, strip.start :]
        i, j = np.divmod(np.flatnonzero((r >= floor) | (r <= -floor)), r.shape[1])
        apart = term_of[i + strip.start] < term_of[j + strip.start]
        i, j = i[apart], j[apart]
        pairs = np.vstack([pairs, np.column_stack([i + strip.start, j + strip.start, r[i, j]])])
        if len(pairs) > MOST_PAIRS:
            pairs = pairs[np.argpartition(-np.abs(pairs[:, 2]), MOST_PAIRS)[:MOST_PAIRS]]
            floor = np.abs(pairs[:, 2]).min()
    for first, second, value in pairs[np.argsort(-np.abs(pairs[:, 2]), kind="stable")].tolist():
        a, b = int(first), int(second)
        pair = listing(predictors.spoken(names[j]) for j in (a, b))
        digits = 3 if abs(value) < 0.999 else 5
        message = f"{pair} have {kind_of_correlation(predictors)} {in_prose(value, digits)}."
        terms = [predictors.layout.term_of(j) for j in (a, b)]
        yield Finding("correlation", terms, value, HIGH_CORRELATION, message)


def kind_of_correlation(predictors: Predictors) -> str:
    """Only that of the columns as they are in the table needs no other word."""
    if not isinstance(predictors, Design):
        return "implied correlation"
    weighted = "" if predictors.has_equal_weights else "weighted "
    return f"{weighted}{'' if predictors.effects is None else 'within-group '}correlation"


def _weak_instruments(predictors: Predictors) -> Iterator[Finding]:
    """They are reported whatever the VIFs, which stay low if the other regressors say little of the column too."""
    for name in predictors.weakly_instrumented:
        statistic = predictors.first_stage[name]
        message = (
            f"The instruments for {name} are weak (first-stage F = {in_prose(statistic)}), so its estimate may be "
            "biased and its usual interval too short."
        )
        term = predictors.layout.term_of(predictors.layout.names.index(name))
        yield Finding("instruments", [term], statistic, WEAK, message)


def term_pvalues(predictors: Predictors, inference: Inference) -> Array:
    """A t test for each term, or an F test if it has several columns."""
    layout = predictors.layout
    pvalues = layout.slopes_of(inference.pvalues)[layout.starts[:-1]]
    for term in np.flatnonzero(np.diff(layout.starts) > 1):
        pvalues[term] = inference.joint(np.arange(*layout.starts[term : term + 2])).pvalue
    return pvalues


def plain_slopes(predictors: Predictors) -> Mask:
    """The columns whose coefficients mean something alone: no dummy, and no part of a curve or an interaction."""
    layout = predictors.layout
    moments = predictors.before_effects
    plain = layout.stands_alone & ~are_dummies(moments, np.arange(len(layout.names)))
    if isinstance(predictors, Design):
        plain[layout.columns_of(hierarchy(predictors.formula, predictors.encoder.factors).ravel())] = False
    return plain


def _f_against_t(predictors: Predictors, inference: Inference) -> Iterator[Finding]:
    pvalues = term_pvalues(predictors, inference)[predictors.for_collinearity.term_numbers]
    tested, significant = int(np.isfinite(pvalues).sum()), int((pvalues < LEVEL).sum())
    overall = inference.overall(predictors.constant_coordinates)
    is_collinear = predictors.for_collinearity.worst_inflation.max() >= MODERATE
    few = not significant or (is_collinear and 5 * significant <= tested)
    if tested > 1 and overall.pvalue < LEVEL and few:
        how_many = "no single term is"
        if significant:
            how_many = f"only {significant} of the {tested} terms {'is' if significant == 1 else 'are'}"
        message = (
            f"Together the predictors are significant (F = {in_prose(overall.fvalue)}, {probability(overall.pvalue)}), "
            f"but {how_many} significant at the {LEVEL:.0%} level."
        )
        yield Finding("f_vs_t", list(predictors.layout.terms), overall.pvalue, LEVEL, message)


def is_against_expectation(finding: Finding) -> bool:
    """The other signs that are found are against a correlation, which is their threshold."""
    return finding.kind == "sign" and finding.threshold == 0


def sign_of(name: str, sign: Any) -> int:
    """1 or -1, for the sign that the user expects."""
    sign = sign.casefold() if isinstance(sign, str) else sign
    if not isinstance(sign, str | int | float | np.number) or sign not in _SIGNS:
        raise McdiagError(f"The expected sign of {name!r} must be '+', '-', 1 or -1, not {sign!r}.")
    return _SIGNS[sign]


def _signs(predictors: Predictors, inference: Inference, expected_signs: Mapping[str, Any]) -> Iterator[Finding]:
    names = predictors.layout.names
    unit = predictors.about_means.unit
    expected = {}
    for name, sign in expected_signs.items():
        expected[column := position(name, names, "column")] = sign_of(name, sign)
        if predictors.solution.involved[column]:
            raise DataError(f"{name} is in an exact dependence, so its coefficient has no sign to check. Leave it out.")
    simple, estimate = unit[:, -1] @ unit[:, :-1], inference.estimate
    carriers, response = predictors.for_collinearity.carriers, require_formula(predictors, "A sign").formula.response
    plain = plain_slopes(predictors)
    readable = ~predictors.solution.involved & (np.abs(estimate.std_params) > TIE)
    for j in np.flatnonzero(readable).tolist():
        slope = float(estimate.slopes[j])
        told = f"{names[j]} has the coefficient {in_prose(slope)}, but"
        terms = [predictors.layout.term_of(j)]
        if j in expected:
            if slope * expected[j] < 0:
                sign = "positive" if expected[j] > 0 else "negative"
                yield Finding("sign", terms, slope, 0.0, f"{told} a {sign} one was expected.")
        elif abs(simple[j]) >= CLEAR_CORRELATION and slope * simple[j] < 0 and plain[j] and j not in carriers:
            message = f"{told} its {kind_of_correlation(predictors)} with {response} is {in_prose(simple[j], 2)}."
            yield Finding("sign", terms, float(simple[j]), CLEAR_CORRELATION, message)


def tries_rows(predictors: Predictors) -> bool:
    """Whether a diagnosis leaves out each row in turn."""
    groupings = None if predictors.effects is None else predictors.effects.groupings
    return predictors.source.has_rows and (groupings is None or groupings.smaller_levels <= QUICK_LEVERAGE)


def _unstable_rows(predictors: Predictors, inference: Inference | None) -> Iterator[Finding]:
    """Without a response no slope can move, but a row can still carry a dependence."""
    if not tries_rows(predictors):
        return
    rows = predictors.rows("Row deletion").one_copy
    if inference is None:
        estimate, bse = predictors.least_squares, np.full(len(predictors.layout.param_names), np.nan)
    else:
        estimate, bse = inference.estimate, inference.bse.copy()
    predictors.layout.slopes_of(bse)[~predictors.layout.stands_alone] = np.nan
    if not len(suspects := influential_rows(estimate, rows, bse, 1.0)):
        return
    changes = row_changes(estimate, rows.take(suspects), bse)
    for group in pivotal_rows(predictors, rows, suspects, changes[:, 3])[:MOST_GROUPS]:
        yield Finding("leverage", group.terms, group.leverage, HIGH_LEVERAGE, group.message)
    changes = np.nan_to_num(changes[:, :3])
    size, column, _ = changes[row := int(changes[:, 0].argmax())]
    if size > 1:
        message = (
            f"Leaving out row {predictors.row_labels('Row deletion')[suspects[row]]} moves the coefficient of "
            f"{predictors.layout.names[int(column)]} by {in_prose(size)} standard errors."
        )
        yield Finding("stability", [predictors.layout.term_of(int(column))], float(size), 1.0, message)


def _unstable_terms(predictors: Predictors, inference: Inference, focus: Mask | None) -> Iterator[Finding]:
    """Dropping any strong predictor nudges the others, so only inflated coefficients and the focus are watched."""
    vif = column_inflation(predictors)
    readable = np.isfinite(vif) & plain_slopes(predictors)
    asked = np.zeros_like(readable) if focus is None else focus[predictors.layout.owners]
    for watched in (asked, (vif >= MODERATE) & ~asked):
        yield from _largest_move(predictors, inference, np.flatnonzero(watched & readable))


def _largest_move(predictors: Predictors, inference: Inference, watched: Indices) -> Iterator[Finding]:
    if not len(watched) or inference.is_perfect:
        return
    places = watched + predictors.layout.first_slope
    without = term_deletions(predictors.solution, predictors.layout.starts)[:, places]
    moves = np.nan_to_num(ratio(np.abs(without - inference.estimate.params[places]), inference.bse[places]))
    term, k = np.unravel_index(moves.argmax(), moves.shape)
    if moves[term, k] > 1:
        column, left_out = watched[k], predictors.layout.terms[term]
        message = (
            f"Leaving out {left_out} moves the coefficient of {predictors.layout.names[column]} from "
            f"{in_prose(inference.estimate.slopes[column])} to {in_prose(without[term, k])}, by "
            f"{in_prose(moves[term, k])} standard errors."
        )
        yield Finding("stability", [left_out, predictors.layout.term_of(column)], float(moves[term, k]), 1.0, message)


def _inflation(predictors: Predictors) -> Iterator[Finding]:
    terms, df, vifs = term_inflation(predictors, worst=True)
    for i in np.argsort(-vifs, kind="stable")[: int((vifs >= MODERATE).sum())].tolist():
        name, value = predictors.layout.terms[terms[i]], float(vifs[i])
        message = f"{name} has {'VIF' if df[i] == 1 else 'a worst VIF of'} {in_prose(value)} ({severity(value)})."
        yield Finding("vif", [name], value, SEVERE if value > SEVERE else MODERATE, message)


def _absorbed(predictors: Predictors) -> Iterator[Finding]:
    layout, effects = predictors.layout, predictors.effects
    if effects is None:
        return
    shares = absorbed_shares(predictors, layout.starts)
    for term in np.argsort(-shares, kind="stable")[: int((shares >= MOSTLY_ABSORBED).sum())].tolist():
        name = layout.terms[term]
        share = float(shares[term])
        first, last = layout.starts[term : term + 2]
        if share < 1:
            what = name if last - first == 1 else f"one contrast in {name}"
            message = (
                f"The fixed effects leave only {in_prose(100 * (1 - share), 2)}% of the variance of {what} for "
                "estimating its coefficient."
            )
        elif last - first == 1:
            message = f"{name} {effects.why_constant(first)}."
        else:
            message = f"The fixed effects reproduce some or all of the columns of {name}."
        yield Finding("absorbed", [name], share, MOSTLY_ABSORBED, message)


def _condition(predictors: Predictors) -> Iterator[Finding]:
    """On centred columns, so that large means alone raise no alarm."""
    solution = predictors.for_collinearity.solution
    if solution.rank < 2 or len(solution.aliased):
        return
    found = Eigenanalysis(predictors, center=predictors.has_constant)
    if found.ratios[-1] < MODERATE_RATIO:
        return
    terms = list(dict.fromkeys(map(predictors.layout.term_of, found.columns[found.shares[-1] > HIGH_PROPORTION])))
    if len(terms) == 1 and predictors.layout.has_wide_terms:
        return  # what a term's own columns explain of each other is only its coding
    number = float(found.indices[-1])
    message = f"The {'centred' if found.center else 'uncentred'} condition number is {in_prose(number)}"
    if terms:
        message += f", and the dependence behind it mainly affects {listing(terms)}"
    threshold = HIGH_INDEX if number > HIGH_INDEX else MODERATE_RATIO**0.5
    why = f"Its square, the largest eigenvalue over the smallest, is above {MODERATE_RATIO:g}, a sign of collinearity."
    yield Finding("condition", terms, number, threshold, f"{message}. {why}")
