"""The six textbook signs of collinearity."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcdiag.arguments import position
from mcdiag.core.deletion import term_deletions
from mcdiag.core.inference import Inference
from mcdiag.core.inflation import MODERATE, SEVERE, owners
from mcdiag.core.linalg import ratio
from mcdiag.design.design import Design
from mcdiag.diagnostics.collin import MODERATE_RATIO, Collin, ratio_reading
from mcdiag.diagnostics.stability import changes_by_row
from mcdiag.diagnostics.vif import column_inflation, severity, term_inflation
from mcdiag.errors import DataError, McdiagError
from mcdiag.wording import in_prose, listing, probability

HIGH_CORRELATION = 0.8
CLEAR_CORRELATION = 0.3
LEVEL = 0.05
MOST_PAIRS = 1000
STRIP_CELLS = 500_000
_SIGNS = {"+": 1, "positive": 1, 1: 1, "-": -1, "negative": -1, -1: -1}


@dataclass(frozen=True, repr=False)
class Finding:
    """One sign of collinearity: its ``kind``, the ``terms`` concerned, and the ``value`` that passed ``threshold``.

    Kinds are ``"correlation"``, ``"f_vs_t"``, ``"sign"``, ``"stability"``, ``"vif"`` and ``"condition"``.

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


def find_all(design: Design, inference: Inference | None, expected_signs: Mapping[str, Any] | None) -> list[Finding]:
    if not hasattr(expected_signs := {} if expected_signs is None else expected_signs, "items"):
        raise McdiagError("expected_signs must map columns to signs, such as {'x1': '+', 'x2': '-'}.")
    findings = list(_correlations(design))
    if inference is not None and design.predictors.solution.rank:
        findings += [*_f_against_t(design, inference), *_signs(design, inference, expected_signs)]
        findings += [*_unstable_rows(design, inference), *_unstable_terms(design, inference)]
    elif len(expected_signs):
        raise DataError("expected_signs needs an OLS fit, and so a response and more rows than columns.")
    return [*findings, *_inflation(design), *_condition(design)]


def _term_of(design: Design, column: int) -> str:
    return design.encoder.terms[int(np.searchsorted(design.encoder.starts, column, side="right")) - 1]


def _correlations(design: Design) -> Iterator[Finding]:
    """The strongest pairs from different terms, a strip of R at a time."""
    z, term_of, names = design.sample.moments.unit[:, :-1], owners(design.encoder.starts), design.encoder.names
    pairs = np.zeros((0, 3))
    floor = HIGH_CORRELATION - 1e-12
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
        digits = 3 if abs(value) < 0.999 else 5
        message = f"{names[a]} and {names[b]} have correlation {in_prose(value, digits)}."
        yield Finding("correlation", [_term_of(design, a), _term_of(design, b)], value, HIGH_CORRELATION, message)


def _f_against_t(design: Design, inference: Inference) -> Iterator[Finding]:
    pvalues = inference.pvalues[int(design.formula.intercept) :][design.predictors.columns]
    tested, significant = int(np.isfinite(pvalues).sum()), int((pvalues < LEVEL).sum())
    overall = inference.overall(design.constant_coordinates)
    few = not significant or (5 * significant <= tested and design.predictors.inflation.max() >= MODERATE)
    if tested > 1 and overall.pvalue < LEVEL and few:
        how_many = (
            f"only {significant} of the {tested} slopes " + ("is" if significant == 1 else "are")
            if significant
            else "no slope is"
        )
        message = (
            f"Together the predictors are significant (F = {in_prose(overall.fvalue)}, {probability(overall.pvalue)}), "
            f"but {how_many} at {LEVEL:.0%}."
        )
        yield Finding("f_vs_t", list(design.encoder.terms), overall.pvalue, LEVEL, message)


def _signs(design: Design, inference: Inference, expected_signs: Mapping[str, Any]) -> Iterator[Finding]:
    names, unit, expected = design.encoder.names, design.sample.moments.unit, {}
    for name, sign in expected_signs.items():
        if not isinstance(sign, str | int | float | np.number) or sign not in _SIGNS:
            raise McdiagError(f"The expected sign of {name!r} must be '+', '-', 1 or -1, not {sign!r}.")
        expected[column := position(name, names, "column")] = _SIGNS[sign]
        if design.solution.involved[column]:
            raise DataError(f"{name} is in an exact dependence, so its coefficient has no sign to check. Leave it out.")
    simple, estimate = unit[:, -1] @ unit[:, :-1], inference.estimate
    readable = ~design.solution.involved & (np.abs(estimate.std_params) > 1e-10)
    for j in np.flatnonzero(readable).tolist():
        slope = float(estimate.slopes[j])
        if j in expected and slope * expected[j] < 0:
            reason, threshold = f"a {'positive' if expected[j] > 0 else 'negative'} one was expected", 0.0
        elif (
            j not in expected
            and abs(simple[j]) >= CLEAR_CORRELATION
            and slope * simple[j] < 0
            and j not in design.predictors.carriers
        ):
            reason, threshold = (
                f"its correlation with {design.formula.response} is {in_prose(simple[j], 2)}",
                CLEAR_CORRELATION,
            )
        else:
            continue
        message = f"{names[j]} has the coefficient {in_prose(slope)}, but {reason}."
        yield Finding("sign", [_term_of(design, j)], slope if j in expected else float(simple[j]), threshold, message)


def _unstable_rows(design: Design, inference: Inference) -> Iterator[Finding]:
    if design.source.index is None:
        return
    changes = np.nan_to_num(changes_by_row(design, inference))
    size, column, _ = changes[row := int(changes[:, 0].argmax())]
    if size > 1:
        message = (
            f"Leaving out row {design.source.index[row]} moves the coefficient of {design.encoder.names[int(column)]} "
            f"by {in_prose(size)} standard errors."
        )
        yield Finding("stability", [_term_of(design, int(column))], float(size), 1.0, message)


def _unstable_terms(design: Design, inference: Inference) -> Iterator[Finding]:
    """Dropping any strong predictor nudges the others, so only inflated coefficients are watched."""
    first, vif = int(design.formula.intercept), column_inflation(design)
    watched = np.flatnonzero((vif >= MODERATE) & np.isfinite(vif))
    if not len(watched) or inference.estimate.is_perfect:
        return
    without = term_deletions(design.solution, design.encoder.starts)[:, watched + first]
    moves = np.nan_to_num(
        ratio(np.abs(without - inference.estimate.params[watched + first]), inference.bse[watched + first])
    )
    term, k = np.unravel_index(moves.argmax(), moves.shape)
    if moves[term, k] > 1:
        column, left_out = watched[k], design.encoder.terms[term]
        message = (
            f"Leaving out {left_out} moves the coefficient of {design.encoder.names[column]} from "
            f"{in_prose(inference.estimate.slopes[column])} to {in_prose(without[term, k])}, by "
            f"{in_prose(moves[term, k])} standard errors."
        )
        yield Finding("stability", [left_out, _term_of(design, column)], float(moves[term, k]), 1.0, message)


def _inflation(design: Design) -> Iterator[Finding]:
    terms, df, adjusted = term_inflation(design)
    for i in np.argsort(-adjusted, kind="stable")[: int((adjusted >= MODERATE).sum())].tolist():
        name, value = design.encoder.terms[terms[i]], float(adjusted[i])
        message = f"{name} has {'VIF' if df[i] == 1 else 'GVIF^(1/df)'} {in_prose(value)} ({severity(value)})."
        yield Finding("vif", [name], value, SEVERE if value > SEVERE else MODERATE, message)


def _condition(design: Design) -> Iterator[Finding]:
    """On centred columns, so that large means alone raise no alarm."""
    solution = design.predictors.solution
    if solution.rank < 2 or len(solution.aliased):
        return
    table = Collin(design, center=design.has_constant)
    if table.eigenvalue_ratio >= MODERATE_RATIO:
        worst = table.proportions.iloc[-1]
        names = worst.index[worst > table.proportion].tolist()
        above = int((table.condition_indices > table.threshold).sum())
        message = (
            f"The {'centred' if table.center else 'uncentred'} condition number is {in_prose(table.condition_number)}"
            f" ({above or 'no'} {'indices' if above > 1 else 'index'} above "
            f"{table.threshold:g})"
            + f"; most of the variance of {listing(names)} comes from it" * bool(names)
            + f". {ratio_reading(table.eigenvalue_ratio)}"
        )
        terms = dict.fromkeys(_term_of(design, design.encoder.names.index(name)) for name in names)
        threshold = table.threshold if above else MODERATE_RATIO**0.5
        yield Finding("condition", list(terms), table.condition_number, threshold, message)
