"""A request to select terms: reading it, and making it again on other rows."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from mcdiag.arguments import choice, number, position, several
from mcdiag.core.collinearity.inflation import SEVERE
from mcdiag.core.inference.sandwich import Covariance
from mcdiag.core.linalg import Mask
from mcdiag.core.rows import Mixing
from mcdiag.core.search.criteria import PENALISED
from mcdiag.core.search.selection import SCREENS
from mcdiag.core.search.stepwise import Levels, Step
from mcdiag.design.code import call
from mcdiag.design.design import Design
from mcdiag.design.design import Step as DesignStep
from mcdiag.design.layout import Layout
from mcdiag.design.predictors import Predictors
from mcdiag.diagnostics.screening import Rules
from mcdiag.errors import McdiagError
from mcdiag.fitting.estimator import Estimator, Plain
from mcdiag.fitting.family import Family
from mcdiag.fitting.least_squares import LeastSquares
from mcdiag.fitting.refitted_terms import RefittedModel
from mcdiag.fitting.solved import Solved
from mcdiag.progress import track

CRITERIA = (*SCREENS, "p", *PENALISED)
DIRECTIONS = ("backward", "forward", "both", "stepwise", "exhaustive")
STEPWISE_LEVEL = 0.15  # to enter and to stay, as in PROC REG
THRESHOLDS = {"vif": (SEVERE, 1, math.inf), "correlation": (0.8, 0, 1), "p": (0.05, 0, 1)}  # default, least, most


def read_rules(
    terms: list[str],
    criterion: str,
    direction: str | None,
    threshold: float | None,
    keep: Any,
    prefer: Any,
    enter: float | None = None,
    stay: float | None = None,
) -> Rules:
    if isinstance(criterion, str) and criterion.casefold() in DIRECTIONS:
        raise McdiagError(f'{criterion!r} is a direction. Write criterion="aic", direction="{criterion}".')
    criterion = choice("criterion", criterion, CRITERIA)
    keep, prefer = named_terms(keep, terms), named_terms(in_order(prefer), terms)
    if prefer and criterion not in SCREENS:
        raise McdiagError(f'prefer goes with "vif" or "correlation". To protect terms from {criterion!r}, use keep.')
    usual = "forward" if prefer else "backward"
    direction = usual if direction is None else choice("direction", direction, DIRECTIONS)
    if prefer and direction != usual:
        raise McdiagError("prefer admits terms one at a time, so it goes only forward. Leave direction out.")
    if criterion in SCREENS and direction != usual:
        raise McdiagError(
            f"Selection by {criterion!r} goes only backward, unless prefer gives the terms an order. "
            'Leave direction out, or use "aic", "bic" or "p".'
        )
    if direction == "exhaustive" and criterion not in PENALISED:
        raise McdiagError('direction="exhaustive" needs a score for each subset. Use criterion "aic", "bic" or "cp".')
    if criterion == "p":
        levels = _read_levels(direction, threshold, enter, stay)
        return Rules(criterion, direction, levels.enter if levels.enter == levels.stay else math.nan, keep, (), levels)
    if enter is not None or stay is not None:
        raise McdiagError(f'enter and stay are p-values, so they go with criterion="p", not {criterion!r}.')
    if threshold is not None and criterion not in THRESHOLDS:
        raise McdiagError(f"criterion={criterion!r} takes no threshold.")
    default, *bounds = THRESHOLDS.get(criterion, (math.nan,))
    threshold = default if threshold is None else number("threshold", threshold, *bounds)
    return Rules(criterion, direction, threshold, keep, prefer)


def _read_levels(direction: str, threshold: float | None, enter: float | None, stay: float | None) -> Levels:
    if threshold is not None and (enter is not None or stay is not None):
        raise McdiagError("threshold sets both enter and stay. Give either it or them.")
    if direction == "backward" and enter is not None:
        raise McdiagError('No term enters going backward. Leave enter out, or add direction="stepwise".')
    if direction == "forward" and stay is not None:
        raise McdiagError('No term leaves going forward. Leave stay out, or use direction="stepwise".')
    usual = STEPWISE_LEVEL if direction == "stepwise" else THRESHOLDS["p"][0]
    usual = usual if threshold is None else number("threshold", threshold, 0, 1)
    enter = usual if enter is None else number("enter", enter, 0, 1)
    stay = usual if stay is None else number("stay", stay, 0, 1)
    return Levels(stay if direction == "backward" else enter, enter if direction == "forward" else stay)


def in_order(prefer: Any) -> list[Any]:
    if isinstance(prefer, set | frozenset):
        raise McdiagError("prefer is an order, and a set has none. Pass a list.")
    return [] if prefer is None else several(prefer)


def named_terms(given: Any, terms: list[str]) -> tuple[str, ...]:
    """As the model spells them, each once."""
    known, names = set(terms), map(str, several(given))
    return tuple(dict.fromkeys(name if name in known else terms[position(name, terms, "term")] for name in names))


@dataclass(frozen=True)
class Selector(DesignStep):
    """Applies the rules to the fits of an ``estimator``. Its tests use the ``covariance``, also in a fold."""

    rules: Rules
    family: Family = field(default_factory=LeastSquares)
    estimator: Estimator = field(default_factory=Plain)
    covariance: Covariance = field(default_factory=Covariance)

    is_selection = True

    @cached_property
    def code(self) -> str:
        """With the options that are not the defaults."""
        rules = self.rules
        usual = read_rules([], rules.criterion, None if rules.prefer else rules.direction, None, (), ())
        options: dict[str, Any] = {"keep": rules.keep or None, "prefer": rules.prefer or None}
        if rules.direction != "backward" and not rules.prefer:
            options = {"direction": rules.direction, **options}
        if rules.levels is not None and rules.levels.enter != rules.levels.stay:
            options |= rules.levels._asdict()
        elif rules.criterion in THRESHOLDS and rules.threshold != usual.threshold:
            options["threshold"] = rules.threshold
        return f"{call('.select', rules.criterion, **options)}.results"

    @property
    def label(self) -> str:
        return f"select {self.rules.criterion}"

    def search(self, design: Design) -> tuple[Mask, list[Step]]:
        """Which of a design's terms are chosen, and how."""
        family = self.family
        if self.has_robust_tests:
            design = design.with_covariance(self.covariance)

        def fit_terms(terms: Mask, near: Solved | None) -> Solved:
            return self.estimator.solve_from(near, design.subset(terms), family)

        if not self.has_robust_tests:
            return family.select(design, self.rules, fit_terms)
        search = self.rules.over(design)
        model = RefittedModel(fit_terms, search.start(), lambda fit: family.measures(fit)[family.error])
        return model.active, list(track(search.moves(model), "steps"))

    @property
    def has_robust_tests(self) -> bool:
        return self.rules.criterion == "p" and self.covariance.kind != "nonrobust"

    def narrowed(self, design: Design, chosen: Mask) -> Design:
        return design.after(self, *design.with_terms(chosen))

    def applied(self, design: Design) -> Design:
        return self.narrowed(design, self.search(design)[0])


def with_terms(predictors: Predictors, chosen: Mask) -> Predictors:
    """Some of the terms of predictors that have no formula."""
    layout, effects = predictors.layout, predictors.effects
    columns = np.flatnonzero(chosen[layout.owners])
    terms = [layout.terms[term] for term in np.flatnonzero(chosen)]
    starts = np.cumsum([0, *np.diff(layout.starts)[chosen]])
    return replace(
        predictors,
        layout=Layout([layout.names[j] for j in columns], terms, starts, layout.intercept),
        about_means=predictors.about_means.take(columns),
        effects=None if effects is None else effects.mixed(Mixing(np.append(columns, -1))),
    )
