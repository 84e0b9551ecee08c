"""A search by p-values under a robust covariance. No sweep gives those, so each model is fitted."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mcdiag.core.inference import anova
from mcdiag.core.inference.wald import FTest, Inference
from mcdiag.core.linalg import Array, Indices, Mask
from mcdiag.core.search.hierarchy import toggled
from mcdiag.core.search.stepwise import Trials
from mcdiag.design.layout import Layout


class Candidate(NamedTuple):
    """A fit to some of the terms. It has no ``inference`` if no test holds in it."""

    layout: Layout
    inference: Inference | None
    misfit: float


class WaldModel:
    """The terms now in a model. Each is tested in the model that has it."""

    information = math.nan

    def __init__(self, fit_terms: Callable[[Mask], Candidate], active: Mask) -> None:
        self.active, self._fit_terms = active, fit_terms
        self._fit = fit_terms(active)

    @property
    def misfit(self) -> float:
        return self._fit.misfit

    def move(self, term: int) -> None:
        self.active[term] ^= True
        self._fit = self._fit_terms(self.active)

    def redundant(self, terms: Indices) -> Indices:
        return terms[:0]

    def inflation(self) -> Array:
        raise NotImplementedError

    def trials(self, terms: Indices, adding: bool) -> Trials:
        change, pvalues, statistics = np.ones(len(terms)), np.full(len(terms), np.nan), np.zeros(len(terms))
        for i, term in enumerate(terms.tolist()):
            larger = toggled(self.active, term) if adding else self.active
            fit = self._fit_terms(larger) if adding else self._fit
            if fit.inference is not None:
                test = _test_of(int(larger[:term].sum()), fit.layout, fit.inference)
                change[i], pvalues[i], statistics[i] = test.df_num, fit.inference.pvalue_of(test), test.fvalue
        return Trials(change, pvalues, statistics)


def _test_of(term: int, layout: Layout, inference: Inference) -> FTest:
    params = np.arange(*layout.starts[term : term + 2]) + layout.first_slope
    return anova.added_last(inference, params)
