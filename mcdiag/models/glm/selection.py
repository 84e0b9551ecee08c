"""Choosing a GLM's terms. No sweep serves, so each candidate is fitted."""

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from scipy import special
from statsmodels.genmod import families

from mcdiag.core.glm.likelihood import has_unit_scale
from mcdiag.core.linalg import Array, Indices, Mask, ratio
from mcdiag.core.search.criteria import PENALISED
from mcdiag.core.search.hierarchy import toggled
from mcdiag.core.search.stepwise import Step, Trials
from mcdiag.design.design import Design
from mcdiag.diagnostics.screening import Rules
from mcdiag.diagnostics.vif import term_inflation
from mcdiag.errors import McdiagError
from mcdiag.remedies.selection.selector import Selector
from mcdiag.remedies.selection.wald_steps import Candidate

if TYPE_CHECKING:
    from mcdiag.models.glm.results import GLMResults

NO_GAIN = 1e-7  # a rise in the criterion that is more than rounding


@dataclass(frozen=True)
class LikelihoodSelector(Selector):
    """VIFs are those of each candidate's own fit. Correlations are the predictors', which no fit weights."""

    refit: Callable[[Design], "GLMResults"]

    misfit = ("deviance", "deviance")

    def _search(self, design: Design) -> tuple[Mask, list[Step]]:
        search, fit_terms = self.rules.over(design), functools.partial(self._fit_terms, design)
        if search.criterion == "cp":
            raise McdiagError('C(p) is defined for least squares. For a GLM, use criterion="aic".')
        if search.direction == "exhaustive":
            raise McdiagError('An exhaustive search is for least squares. For a GLM, use direction="stepwise".')
        if design.layout.intercept is None and not search.keep.any():
            raise McdiagError("With no intercept, the selection could leave nothing to fit. Name a term in keep.")
        if search.criterion == "correlation":
            steps = super()._search(design)[1]
        elif search.is_by_preference:
            steps = search.admissions(_RefittedGate(fit_terms, search.hierarchy.required, search.threshold))
        else:
            narrowed = functools.partial(self.narrowed, design)
            model = _RefittedModel(fit_terms(search.start()), narrowed, search.start(), search.criterion)
            moves = search.moves(model)
            return model.active, list(_until_no_gain(moves, model) if search.criterion in PENALISED else moves)
        return search.outcome(steps), list(_with_deviance(steps, search.start(), fit_terms))

    def _candidate(self, design: Design) -> Candidate:
        fit = self.refit(design)
        return Candidate(design.layout, fit.inference if fit.converged else None, fit.deviance)

    def _fit_terms(self, design: Design, terms: Mask) -> "GLMResults":
        return self.refit(self.narrowed(design, terms))


def _until_no_gain(moves: Iterator[Step], model: "_RefittedModel") -> Iterator[Step]:
    """Each move with the criterion after it. As in R's ``step``, a move that raises that is the last, and stands."""
    before = math.inf
    for step in moves:
        after = model.information
        yield replace(step, value=after)
        if after > before + NO_GAIN:
            return
        before = after


def _with_deviance(steps: list[Step], active: Mask, fit_terms: Callable[[Mask], "GLMResults"]) -> Iterator[Step]:
    deviance = fit_terms(active).deviance
    for step in steps:
        if step.term is not None and active[step.term] != step.added:
            active = toggled(active, step.term)
            deviance = fit_terms(active).deviance
        yield replace(step, misfit=deviance)


class _RefittedGate:
    """Its criterion is the largest adjusted VIF, other than of required terms that start above the threshold."""

    def __init__(self, fit_terms: Callable[[Mask], "GLMResults"], required: Mask, threshold: float) -> None:
        self._fit_terms, self._admitted, self._tried = fit_terms, required, required
        self._exempt = _inflation(fit_terms(required), required) > threshold

    def trial(self, terms: Indices) -> float:
        self._tried = toggled(self._admitted, terms)
        return float(_inflation(self._fit_terms(self._tried), self._tried)[~self._exempt].max())

    def admit(self) -> None:
        self._admitted = self._tried


class _RefittedModel:
    """The terms now in a GLM. Its tests are those of the likelihood ratio, and its AIC and BIC those of R's step."""

    def __init__(self, fit: "GLMResults", narrowed: Callable[[Mask], Design], active: Mask, criterion: str) -> None:
        self.active, self._fit, self._narrowed, self._criterion = active, fit, narrowed, criterion

    @property
    def misfit(self) -> float:
        return self._fit.deviance

    @property
    def information(self) -> float:
        if self._criterion not in PENALISED:
            return math.nan
        return _misfit(self._fit) + self._price * (self._fit.df_model + 1)

    def move(self, term: int) -> None:
        self.active[term] ^= True
        self._fit = self._fit.neighbour(self._narrowed(self.active))

    def redundant(self, terms: Indices) -> Indices:
        return terms[:0]

    def inflation(self) -> Array:
        return _inflation(self._fit, self.active)

    def trials(self, terms: Indices, adding: bool) -> Trials:
        change, values, ratios = np.zeros((3, len(terms)))
        information = self.information
        for i, term in enumerate(terms.tolist()):
            other = self._fit.neighbour(self._narrowed(toggled(self.active, term)))
            smaller, larger = (self._fit, other) if adding else (other, self._fit)
            change[i] = smaller.df_resid - larger.df_resid
            if self._criterion == "p":
                ratios[i] = max(smaller.deviance - larger.deviance, 0.0) / larger.scale
                values[i] = special.chdtrc(change[i], ratios[i])
            else:
                values[i] = information + self._rise_to(other)
        return Trials(change, values, ratios)

    @property
    def _price(self) -> float:
        return 2.0 if self._criterion == "aic" else math.log(self._fit.nobs)

    def _rise_to(self, other: "GLMResults") -> float:
        """In the criterion, with the dispersion held at this fit's. Only the Gaussian's is estimated again."""
        fit = self._fit
        if isinstance(fit.family, families.Gaussian):
            misfit = _misfit(other) - _misfit(fit)
        else:
            misfit = float(ratio(other.deviance - fit.deviance, fit.scale))
        return misfit + self._price * (other.df_model - fit.df_model)


def _misfit(fit: "GLMResults") -> float:
    """-2 log-likelihood, as R finds it: at the dispersion deviance / n, and with 2 added for that unless Gaussian."""
    if has_unit_scale(fit.family):
        return -2 * fit.llf
    likelihood = fit.specification.likelihood(fit.design)
    loglike = functools.partial(fit.family.loglike, likelihood.response, fit.fittedvalues.to_numpy())
    with np.errstate(all="ignore"):
        if isinstance(fit.family, families.Gaussian):
            return float(-2 * loglike(scale=fit.deviance / fit.nobs, **fit.specification.weights_of(fit.design)))
        return float(2 - 2 * loglike(scale=fit.deviance / likelihood.weights.sum(), freq_weights=likelihood.weights))


def _inflation(fit: "GLMResults", active: Mask) -> Array:
    """The adjusted VIF of each term of the full model, in the centred form; 0 for one that is not in this fit."""
    vif = np.zeros(len(active))
    terms, _, adjusted = term_inflation(Rules("vif").judged(fit.predictors, fit.design))
    vif[np.flatnonzero(active)[terms]] = adjusted
    return vif
