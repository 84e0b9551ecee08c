"""A search in which each model is fitted afresh, as it must be where no sweep gives its tests."""

import math
from collections.abc import Callable

import numpy as np

from mcdiag.core.inference import anova
from mcdiag.core.linalg import Array, Indices, Mask
from mcdiag.core.search.hierarchy import toggled
from mcdiag.core.search.stepwise import Trials
from mcdiag.diagnostics.screening import Rules
from mcdiag.diagnostics.vif import term_inflation
from mcdiag.fitting.solved import Solved

FitTerms = Callable[[Mask, Solved | None], Solved]  # takes the terms, and any fit to start from


class RefittedModel:
    """The terms now in a model. Each is tested in the model that has it, by Wald's test with that one's covariance."""

    def __init__(self, fit_terms: FitTerms, active: Mask, misfit_of: Callable[[Solved], float]) -> None:
        self.active = active
        self._fit_terms = fit_terms
        self._misfit_of = misfit_of
        self._fit = fit_terms(active, None)

    @property
    def misfit(self) -> float:
        return self._misfit_of(self._fit)

    @property
    def information(self) -> float:
        return math.nan

    def move(self, term: int) -> None:
        self.active[term] ^= True
        self._fit = self._fit_terms(self.active, self._fit)

    def redundant(self, terms: Indices) -> Indices:
        return terms[:0]

    def inflation(self) -> Array:
        return inflation_among(self._fit, self.active)

    def trials(self, terms: Indices, adding: bool) -> Trials:
        change, pvalues, statistics = np.ones(len(terms)), np.full(len(terms), np.nan), np.zeros(len(terms))
        for i, term in enumerate(terms.tolist()):
            larger = toggled(self.active, term) if adding else self.active
            fit = self._fit_terms(larger, self._fit) if adding else self._fit
            if not (fit.converged and fit.edf and fit.design.has_error_df):
                continue
            if fit.is_perfect:  # its tests measure only rounding, so the term is needed unless the rest are perfect too
                is_needed = not self._fit_terms(toggled(larger, term), fit).is_perfect
                pvalues[i], statistics[i] = (0.0, math.inf) if is_needed else (1.0, 0.0)
            else:
                test = anova.added_last(fit.inference, fit.design.layout.params_of(int(larger[:term].sum())))
                change[i], pvalues[i], statistics[i] = test.df_num, fit.inference.pvalue_of(test), test.fvalue
        return Trials(change, pvalues, statistics)


def inflation_among(fit: Solved, active: Mask) -> Array:
    """The adjusted VIF of each term of the full model, in the centred form; 0 for one that is not in this fit."""
    vif = np.zeros(len(active))
    terms, _, adjusted = term_inflation(Rules("vif").judged(fit.predictors, fit.design))
    vif[np.flatnonzero(active)[terms]] = adjusted
    return vif
