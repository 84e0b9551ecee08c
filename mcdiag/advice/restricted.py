"""The diagnosis of a restricted fit, which is that of the columns that its equations leave free."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from mcdiag.advice.answer import quoted_intervals
from mcdiag.advice.diagnosis import Diagnosis
from mcdiag.advice.question import Question
from mcdiag.advice.steps.keeping import MOST_TESTED
from mcdiag.advice.user_code import UserCode
from mcdiag.arguments import position
from mcdiag.core.collinearity.inflation import MODERATE, SEVERE
from mcdiag.core.linalg import Array
from mcdiag.core.solve.restriction import Restriction, free_moments
from mcdiag.design.code import call
from mcdiag.design.design import Design
from mcdiag.design.predictors import Fact
from mcdiag.diagnostics.diagnosis.findings import sign_of
from mcdiag.errors import DataError, McdiagError
from mcdiag.estimators.restricted import Restricted, substitution_of, written_sum
from mcdiag.fitting.fit import Fit
from mcdiag.report.blocks import Item
from mcdiag.wording import listing


class RestrictedDiagnosis(Diagnosis):
    """A remedy that changes the terms would change what the restrictions say, so none is tried."""

    def __init__(self, fit: Fit, unbounded: Fit, question: Question) -> None:
        restriction = substitution_of(fit.solved).restriction
        working = unbounded.solved.diagnosed(checks_signs=False)[0]
        free = _free_design(working, restriction)
        layout = fit.design.layout
        self._restricted = fit
        self._request = cast("Restricted", fit.estimator)
        self._unbounded = unbounded
        self._is_approximate = working.has_fitted_weights
        self._own_columns = restriction.free[int(restriction.keeps_intercept) :] - layout.first_slope
        self._asked = question.terms_in_focus(fit.design)
        moves = _moves(restriction)
        focus = None
        if self._asked is not None:
            columns = np.flatnonzero(moves[self._asked[layout.owners]].any(axis=0)).tolist()
            if not (focus := [free.layout.term_of(j) for j in columns]):
                raise McdiagError("The restrictions fix every coefficient in the focus. Name a term that is free.")
        signs: Any = question.expected_signs
        if hasattr(signs, "items"):
            signs = dict(_free_sign(fit.design, free, restriction, name, sign) for name, sign in signs.items())
        super().__init__(free, unbounded.solved.inference, Question(signs, focus), UserCode())

    def _facts(self) -> list[Fact]:
        request = self._request
        facts = [*self._restricted.design.facts(), ("Restrictions", listing(request.written))]
        if len(request.equations):
            facts.append(("Free columns", listing(self._predictors.layout.terms)))
        if substitution_of(self._restricted.solved).restriction.targets.any():
            facts.append(("Note", "The response is taken less the part that the equations fix."))
        if request.has_inequalities:
            facts.append(("Note", "Bounds remove no collinearity, so this describes the fit without them."))
        if self._is_approximate:
            facts.append(("Note", "The figures come from a weighted linear regression that mimics the GLM."))
        return facts

    @cached_property
    def _recoding(self) -> None:
        return None

    @cached_property
    def _intervals(self) -> list[str]:
        if self._asked is None:
            return []
        layout = self._restricted.design.layout
        names = [layout.names[j] for j in np.flatnonzero(self._asked[layout.owners])]
        opening = "If the equations are true, the" if len(self._request.equations) else "The"
        return list(quoted_intervals(self._unbounded, names, opening))

    @cached_property
    def _steps(self) -> list[Item]:
        return [self._when_there_is_none()] if self.verdict == "none" else list(self._what_is_left())

    def _what_is_left(self) -> Iterator[Item]:
        case = self._case
        if case.largest <= SEVERE:
            yield Item("Doing nothing is usually right: moderate collinearity only widens the intervals somewhat.")
            return
        if case.largest == np.inf:
            yield Item("An exact dependence remains. Settle it by a further equation, or remove one of its columns.")
            return
        related = case.inflating[0].terms if case.inflating else case.labels(case.vifs >= MODERATE)
        layout = self._predictors.layout
        columns = self._own_columns[layout.columns_of(np.flatnonzero(np.isin(layout.terms, related)))]
        if self._restricted.has_tests and len(columns) <= MOST_TESTED:
            yield Item(
                f"Read {listing(related)} together. The collinearity among them does no harm to their joint test.",
                call("fit.f_test", ", ".join(f"{self._restricted.design.layout.typed(j)} = 0" for j in columns)),
            )
        yield Item(
            "To narrow the intervals, collect more rows, or add an equation that theory gives you to the call of "
            "restrict(). For remedies that change the terms, diagnose the unrestricted fit."
        )


def _moves(restriction: Restriction) -> Array:
    """How each slope (rows) follows the coefficient of each free column."""
    per_param = restriction.spread(np.eye(len(restriction.free)))
    return per_param[restriction.first_slope :, int(restriction.keeps_intercept) :]


def _free_design(design: Design, restriction: Restriction) -> Design:
    """Each free column is named as the sum that it is, and stays in the term of the coefficient that it has."""
    layout, moves = design.layout, _moves(restriction)
    if not moves.shape[1]:
        raise DataError("The restrictions fix every slope, so there are no columns left to diagnose.")
    names = [written_sum(weights, layout.names) for weights in moves.T]
    names = [name if name in layout.names else f"({name})" for name in names]
    owners = layout.owners[restriction.free[int(restriction.keeps_intercept) :] - layout.first_slope]
    terms, starts, sizes = np.unique(owners, return_index=True, return_counts=True)
    encoder = copy.copy(design.encoder)
    vars(encoder).pop("owners", None)
    vars(encoder).pop("stands_alone", None)
    encoder.names = names
    encoder.starts = np.append(starts, len(names))
    encoder.terms = [
        names[start] if size == 1 and names[start] not in layout.names else layout.terms[term]
        for term, start, size in zip(terms, starts, sizes, strict=True)
    ]
    encoder.formula = replace(design.formula, terms=tuple(design.formula.terms[term] for term in terms))
    if layout.first_slope and not restriction.keeps_intercept:
        encoder.intercept = None
        encoder.formula = replace(encoder.formula, intercept=False)
    mixing = restriction.mixing()
    return replace(design.mixed(encoder, mixing), about_means=free_moments(mixing, design.about_means), full_fit=None)


def _free_sign(design: Design, free: Design, restriction: Restriction, name: str, sign: Any) -> tuple[str, int]:
    """The expected sign of a slope, as that of the free column which it is a multiple of."""
    slope = position(name, design.layout.names, "column")
    weights = _moves(restriction)[slope]
    if np.count_nonzero(weights) != 1 or restriction.offset[slope + restriction.first_slope]:
        raise McdiagError(
            f"The restrictions determine {name} from the other coefficients, so its sign is not checked. "
            "Leave it out of expected_signs, and read it from params."
        )
    column = int(np.flatnonzero(weights)[0])
    return free.layout.names[column], sign_of(name, sign) * int(np.sign(weights[column]))
