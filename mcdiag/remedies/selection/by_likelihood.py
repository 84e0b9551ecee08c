"""Choosing a GLM's terms. No sweep serves, so each candidate is fitted."""

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from scipy import special
from statsmodels.genmod import families

from mcdiag.core.glm.likelihood import has_unit_scale
from mcdiag.core.linalg import Array, Indices, Mask, ratio
from mcdiag.core.search.criteria import PENALISED
from mcdiag.core.search.hierarchy import toggled
from mcdiag.core.search.selection import SCREENS
from mcdiag.core.search.stepwise import Step, Trials, down_to
from mcdiag.design.design import Design
from mcdiag.diagnostics.screening import Rules
from mcdiag.diagnostics.vif import term_inflation
from mcdiag.errors import McdiagError
from mcdiag.fitting.estimator import Estimator
from mcdiag.fitting.family import Family
from mcdiag.fitting.fit import Fit
from mcdiag.fitting.glm.maximum import MaximumLikelihood
from mcdiag.fitting.glm.refits import Refitted, Submodels
from mcdiag.progress import track
from mcdiag.remedies.selection.glm_subsets import information, least_information, price
from mcdiag.remedies.selection.selector import Selector
from mcdiag.remedies.selection.wald_steps import Candidate

NO_GAIN = 1e-7  # a rise in the criterion that is more than rounding

FitTerms = Callable[..., MaximumLikelihood]  # takes the terms, and any fit to start from


def selector_for(fit: Fit, rules: Rules) -> Selector:
    if fit.family.is_linear:
        return Selector(rules)
    if not fit.estimator.is_plain and rules.criterion not in SCREENS:
        raise McdiagError(
            f"criterion={rules.criterion!r} compares fits by maximum likelihood. Select from the fit without "
            'firth(), and call firth() on its results. Or use criterion="vif".'
        )
    fit.design.rows("select")
    return LikelihoodSelector(rules, fit.family, fit.estimator)


@dataclass(frozen=True)
class LikelihoodSelector(Selector):
    """VIFs are those of each candidate's own fit. Correlations are the predictors', which no fit weights."""

    family: Family
    estimator: Estimator

    misfit = ("deviance", "deviance")

    def _search(self, design: Design) -> tuple[Mask, list[Step]]:
        search, fit_terms = self.rules.over(design), functools.partial(self._fit_terms, design)
        if search.criterion == "cp":
            raise McdiagError('C(p) is defined for least squares. For a GLM, use criterion="aic".')
        if design.layout.intercept is None and design.effects is None and not search.keep.any():
            raise McdiagError("With no intercept, the selection could leave nothing to fit. Name a term in keep.")
        if search.direction == "exhaustive":
            chosen = least_information(design, self.family, search.hierarchy, search.criterion)
            model = _RefittedModel(fit_terms, search.start(), search.criterion, design)
            return chosen, list(down_to(model, search.hierarchy, chosen))
        if search.criterion == "correlation":
            steps = super()._search(design)[1]
        elif search.is_by_preference:
            steps = search.admissions(_RefittedGate(fit_terms, search.hierarchy.required, search.threshold))
        else:
            model = _RefittedModel(fit_terms, search.start(), search.criterion, design)
            moves = track(search.moves(model), "steps")
            return model.active, list(_until_no_gain(moves, model) if search.criterion in PENALISED else moves)
        return search.outcome(steps), list(_with_deviance(steps, search.start(), fit_terms))

    def _candidate(self, design: Design) -> Candidate:
        fit = self._solved(design)
        return Candidate(design.layout, fit.inference if fit.converged else None, fit.misfit)

    def _fit_terms(self, design: Design, terms: Mask, near: MaximumLikelihood | None = None) -> MaximumLikelihood:
        return self._solved(self.narrowed(design, terms), near)

    def _solved(self, design: Design, near: MaximumLikelihood | None = None) -> MaximumLikelihood:
        is_plain, family = self.estimator.is_plain, self.family
        return cast(
            "MaximumLikelihood", family.maximum(design, near) if is_plain else self.estimator.solve(design, family)
        )


def _until_no_gain(moves: Iterator[Step], model: "_RefittedModel") -> Iterator[Step]:
    """Each move with the criterion after it. As in R's ``step``, a move that raises that is the last, and stands."""
    before = math.inf
    for step in moves:
        after = model.information
        yield replace(step, value=after)
        if after > before + NO_GAIN:
            return
        before = after


def _with_deviance(steps: list[Step], active: Mask, fit_terms: FitTerms) -> Iterator[Step]:
    deviance = fit_terms(active).misfit
    for step in steps:
        if step.term is not None and active[step.term] != step.added:
            active = toggled(active, step.term)
            deviance = fit_terms(active).misfit
        yield replace(step, misfit=deviance)


class _RefittedGate:
    """Its criterion is the largest adjusted VIF, other than of required terms that start above the threshold."""

    def __init__(self, fit_terms: FitTerms, required: Mask, threshold: float) -> None:
        self._fit_terms, self._admitted, self._tried = fit_terms, required, required
        self._exempt = _inflation(fit_terms(required), required) > threshold

    def trial(self, terms: Indices) -> float:
        self._tried = toggled(self._admitted, terms)
        return float(_inflation(self._fit_terms(self._tried), self._tried)[~self._exempt].max())

    def admit(self) -> None:
        self._admitted = self._tried


class _RefittedModel:
    """The terms now in a GLM. Its tests are those of the likelihood ratio, and its AIC and BIC those of R's step."""

    def __init__(self, fit_terms: FitTerms, active: Mask, criterion: str, whole: Design) -> None:
        self.active = active
        self._whole = whole
        self._fit_terms = fit_terms
        self._fit = fit_terms(active)
        self._criterion = criterion

    @property
    def misfit(self) -> float:
        return self._fit.misfit

    @property
    def information(self) -> float:
        if self._criterion not in PENALISED:
            return math.nan
        return information(self._fit, self._criterion)

    def move(self, term: int) -> None:
        self.active[term] ^= True
        self._fit = self._fit_terms(self.active, self._fit)

    def redundant(self, terms: Indices) -> Indices:
        return terms[:0]

    def inflation(self) -> Array:
        return _inflation(self._fit, self.active)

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
            other = self._fit_terms(toggled(self.active, int(terms[i])), self._fit)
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


def _inflation(fit: MaximumLikelihood, active: Mask) -> Array:
    """The adjusted VIF of each term of the full model, in the centred form; 0 for one that is not in this fit."""
    vif = np.zeros(len(active))
    terms, _, adjusted = term_inflation(Rules("vif").judged(fit.predictors, fit.design))
    vif[np.flatnonzero(active)[terms]] = adjusted
    return vif
