"""Choosing a GLM's terms. No sweep serves, so each candidate is fitted."""

import functools
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import cast

import numpy as np
from scipy import special
from statsmodels.genmod import families

from mcdiag.core.glm.likelihood import has_unit_scale
from mcdiag.core.linalg import Array, Indices, Mask, ratio
from mcdiag.core.search.criteria import PENALISED
from mcdiag.core.search.hierarchy import toggled
from mcdiag.core.search.stepwise import Step, Trials, down_to
from mcdiag.design.design import Design
from mcdiag.diagnostics.screening import Rules, search_terms
from mcdiag.errors import McdiagError
from mcdiag.fitting.family import Family
from mcdiag.fitting.glm.maximum import Maximum, MaximumLikelihood
from mcdiag.fitting.glm.refits import Refitted, Submodels
from mcdiag.fitting.glm.subsets import information, least_information, price
from mcdiag.fitting.refitted_terms import FitTerms, RefittedModel, inflation_among
from mcdiag.progress import track

NO_GAIN = 1e-7  # a rise in the criterion that is more than rounding


def select_by_likelihood(design: Design, family: Family, rules: Rules, fit_terms: FitTerms) -> tuple[Mask, list[Step]]:
    """VIFs are those of each candidate's own fit. Correlations are the predictors', which no fit weights."""
    design.rows("select")
    search = rules.over(design)
    if search.criterion == "cp":
        raise McdiagError('C(p) is defined for least squares. For a GLM, use criterion="aic".')
    if design.layout.intercept is None and design.effects is None and not search.keep.any():
        raise McdiagError("With no intercept, the selection could leave nothing to fit. Name a term in keep.")
    if search.criterion == "correlation":
        steps = search_terms(design, rules)[1]
    elif search.is_by_preference:
        steps = search.admissions(_RefittedGate(fit_terms, search.hierarchy.required, search.threshold))
    else:
        model = _LikelihoodModel(fit_terms, search.start(), search.criterion, design)
        if search.direction == "exhaustive":
            chosen = least_information(design, family, search.hierarchy, search.criterion)
            return chosen, list(down_to(model, search.hierarchy, chosen))
        moves = track(search.moves(model), "steps")
        return model.active, list(_until_no_gain(moves, model) if search.criterion in PENALISED else moves)
    return search.outcome(steps), list(_with_deviance(steps, search.start(), fit_terms))


def _until_no_gain(moves: Iterator[Step], model: RefittedModel) -> Iterator[Step]:
    """Each move with the criterion after it. As in R's ``step``, a move that raises that is the last, and stands."""
    before = math.inf
    for step in moves:
        after = model.information
        yield replace(step, value=after)
        if after > before + NO_GAIN:
            return
        before = after


def _with_deviance(steps: list[Step], active: Mask, fit_terms: FitTerms) -> Iterator[Step]:
    deviance = fit_terms(active, None).misfit
    for step in steps:
        if step.term is not None and active[step.term] != step.added:
            active = toggled(active, step.term)
            deviance = fit_terms(active, None).misfit
        yield replace(step, misfit=deviance)


class _RefittedGate:
    """Its criterion is the largest adjusted VIF, other than of required terms that start above the threshold."""

    def __init__(self, fit_terms: FitTerms, required: Mask, threshold: float) -> None:
        self._fit_terms, self._admitted, self._tried = fit_terms, required, required
        self._exempt = inflation_among(fit_terms(required, None), required) > threshold

    def trial(self, terms: Indices) -> float:
        self._tried = toggled(self._admitted, terms)
        return float(inflation_among(self._fit_terms(self._tried, None), self._tried)[~self._exempt].max())

    def admit(self) -> None:
        self._admitted = self._tried


class _LikelihoodModel(RefittedModel):
    """Its tests are those of the likelihood ratio, and its AIC and BIC those of R's step."""

    _fit: MaximumLikelihood

    def __init__(self, fit_terms: FitTerms, active: Mask, criterion: str, whole: Design) -> None:
        super().__init__(fit_terms, active, lambda fit: fit.misfit)
        self._whole = whole
        self._criterion = criterion

    @property
    def information(self) -> float:
        if self._criterion not in PENALISED:
            return math.nan
        return information(self._fit, self._criterion)

    def trials(self, terms: Indices, adding: bool) -> Trials:
        fit, others = self._fit, self._moved(terms)
        more = others.rank - fit.edf
        if self._criterion != "p":
            rise = self._rise_in_misfit(others) + price(fit.design, self._criterion) * more
            return Trials(np.abs(more), self.information + rise, np.zeros(len(terms)))
        scale: Array | float = fit.scale
        if adding and not has_unit_scale(fit.specification.family):
            scale = np.where(fit.df_resid > more, ratio(others.pearson_chi2, fit.df_resid - more), np.nan)
        gains = np.maximum((fit.misfit - others.deviance) * (1 if adding else -1), 0.0)
        return Trials(np.abs(more), special.chdtrc(np.abs(more), ratio(gains, scale)), ratio(gains, scale))

    def _moved(self, terms: Indices) -> Refitted:
        """The fits with each term moved: together, or else one by one."""
        found = np.full((3, len(terms)), np.nan)
        if self._whole.effects is None and self._fit.converged:
            sets = [np.flatnonzero(toggled(self.active, term)[self._whole.layout.owners]) for term in terms.tolist()]
            found[:] = self._submodels.fitted(sets, self._fit.point("select"))
        for i in np.flatnonzero(np.isnan(found).any(axis=0)):
            other = cast("Maximum", self._fit_terms(toggled(self.active, int(terms[i])), self._fit))
            found[:, i] = other.misfit, other.pearson_chi2, other.edf
        return Refitted(*found)

    @functools.cached_property
    def _submodels(self) -> Submodels:
        return Submodels(self._whole.rows().predictors, self._whole.as_fitted, self._fit.likelihood)

    def _rise_in_misfit(self, others: Refitted) -> Array:
        """With the dispersion held at this fit's. Only the Gaussian's is estimated again."""
        fit = self._fit
        if isinstance(fit.specification.family, families.Gaussian):
            with np.errstate(divide="ignore"):
                return fit.design.as_fitted.nobs * np.log(ratio(others.deviance, fit.misfit))
        return ratio(others.deviance - fit.misfit, fit.scale)
