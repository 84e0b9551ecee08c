"""A search over the terms of any predictors, whether or not they have a formula or a response."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mcdiag import limits
from mcdiag.core.collinearity.association import TermBases, closest
from mcdiag.core.collinearity.inflation import SEVERE
from mcdiag.core.linalg import Indices, Mask
from mcdiag.core.search.selection import SCREENS, Search
from mcdiag.core.search.stepwise import Levels, Step
from mcdiag.design.centred_form import centred_form
from mcdiag.design.design import Design
from mcdiag.design.predictors import Predictors
from mcdiag.formula.hierarchy import hierarchy
from mcdiag.formula.labels import hierarchy_in_labels
from mcdiag.formula.powers import products_of_polynomials


@dataclass(frozen=True)
class Rules:
    """What a selection is asked for. Terms go by name, so that it can be made again where some are absent."""

    criterion: str = "vif"
    direction: str = "backward"
    threshold: float = SEVERE
    keep: tuple[str, ...] = ()
    prefer: tuple[str, ...] = ()
    levels: Levels | None = None  # for "p"

    def over(self, predictors: Predictors) -> Search:
        """The terms that stand in for an intercept stay."""
        layout = predictors.layout
        numbers = {term: number for number, term in enumerate(layout.terms)}
        keep = np.zeros(len(numbers), dtype=bool)
        keep[[numbers[term] for term in self.keep if term in numbers]] = True
        keep[layout.owners[predictors.for_collinearity.carriers]] = True
        prefer = tuple(numbers[term] for term in self.prefer if term in numbers)
        needs = _needs(predictors)
        return Search(self.criterion, self.direction, self.threshold, layout.starts, keep, needs, prefer, self.levels)

    def judged(self, predictors: Predictors, design: Predictors | None = None) -> Predictors:
        """What the criterion looks at: for a screen, the centred form. Only its moments are of use.

        If the ``predictors`` are weighted by a fit, its ``design`` has the means to centre at.
        """
        design = predictors if design is None else design
        if self.criterion not in SCREENS:
            return predictors
        moments = centred_form(design, _needs(design), predictors.about_means)
        return predictors if moments is predictors.about_means else replace(predictors, about_means=moments)


def kept_by_vif(predictors: Predictors, threshold: float = SEVERE, keep: Collection[str] = ()) -> list[str]:
    """The terms left when the one with the largest VIF is dropped until none is above ``threshold``.

    Terms in ``keep`` stay, with those that they build on, so a larger VIF may remain.
    """
    chosen, _ = search_terms(predictors, Rules(threshold=threshold, keep=tuple(keep)))
    return [term for term, stays in zip(predictors.layout.terms, chosen, strict=True) if stays]


def search_terms(predictors: Predictors, rules: Rules) -> tuple[Mask, list[Step]]:
    """Which terms are chosen, and how. If some stand in for the intercept, the rest are judged as if there were one."""
    if rules.criterion == "correlation":
        limits.require_square(len(predictors.layout.names), "The correlation matrix", 'Use criterion="vif".')
    predictors = rules.judged(predictors)
    search, view = rules.over(predictors), predictors.for_collinearity
    if not len(view.carriers):
        return search.run(predictors.as_fitted)
    terms, chosen = view.term_numbers, search.keep.copy()
    needs = np.searchsorted(terms, search.needs[np.isin(search.needs, terms).all(axis=1)])
    prefer = tuple(int(np.searchsorted(terms, term)) for term in search.prefer if term in terms)
    within = replace(search, starts=view.starts, keep=search.keep[terms], needs=needs, prefer=prefer)
    chosen[terms], steps = within.run(view.solution.moments)
    return chosen, [step if step.term is None else replace(step, term=int(terms[step.term])) for step in steps]


def term_bases(predictors: Predictors) -> TermBases:
    """Centred as for a VIF."""
    moments = predictors.about_means if predictors.has_constant else predictors.as_fitted
    return TermBases.of(moments, predictors.layout.starts)


def representation(predictors: Predictors, chosen: Mask) -> pd.DataFrame:
    """For each term not chosen: the chosen one most correlated with it, that correlation, and its R^2 on them all."""
    labels = np.array(predictors.layout.terms, dtype=object)
    partners = np.full((~chosen).sum(), None, dtype=object)
    correlations, explained = np.full((2, len(partners)), math.nan)
    if len(partners):
        bases = term_bases(predictors)
        explained = bases.explained(chosen)[~chosen]
        if chosen.any():
            with_chosen, varies = bases.correlations(~chosen, chosen), ~np.isnan(explained)
            partners[varies] = labels[chosen][closest(with_chosen[varies])]
            correlations[varies] = with_chosen[varies].max(axis=1)
    index = pd.Index(labels[~chosen].tolist(), name="dropped")
    columns = {"correlation": correlations, "r_squared": explained}
    return pd.DataFrame({"represented_by": pd.Series(partners, index, dtype=object), **columns}, index)


def _needs(predictors: Predictors) -> Indices:
    if isinstance(predictors, Design):
        formula = predictors.formula
        pairs = np.array(list(products_of_polynomials(formula.terms)), dtype=np.intp).reshape(-1, 2)
        return np.vstack([hierarchy(formula, predictors.encoder.factors), pairs])
    return hierarchy_in_labels(predictors.layout.terms)
