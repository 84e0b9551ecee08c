"""Advice where mcdiag has no fit to try remedies on: predictors alone, another library's fit, or too few rows."""

from collections.abc import Iterator

import numpy as np

from mcdiag.advice.case import Case
from mcdiag.advice.leaving_out import plans, redundant_terms
from mcdiag.advice.recoding import Centring, centring_step
from mcdiag.advice.user_code import UserCode
from mcdiag.core.inflation import SEVERE
from mcdiag.design.design import Design
from mcdiag.design.predictors import Predictors
from mcdiag.diagnostics.screening import kept_by_vif
from mcdiag.report.blocks import Item
from mcdiag.wording import agreeing, listing


def steps_without_a_fit(case: Case, centring: Centring | None, user_code: UserCode) -> Iterator[Item]:
    predictors = case.predictors
    if predictors.as_fitted.width >= predictors.as_fitted.df:
        yield from _too_wide(predictors, user_code)
        return
    if centring is not None:
        yield centring_step(case, centring)
        if centring.largest_vif <= case.goal:
            return
    if case.largest <= SEVERE:
        yield Item("Doing nothing is usually right: moderate collinearity only widens the intervals somewhat.")
    yield from _leaving_out(case, user_code)
    if predictors.spectrum.rank and case.focus is None:
        yield Item("See how few dimensions the predictors really have.", f"mc.pca({user_code.source})")


def _too_wide(predictors: Predictors, user_code: UserCode) -> Iterator[Item]:
    has_response = isinstance(predictors, Design) and predictors.formula.response is not None
    if has_response and predictors.has_constant and predictors.layout.intercept and user_code.source != "fit":
        yield Item(
            "With so few rows, OLS has no unique answer. Ridge regression does, and chooses its own penalty k.",
            f"mc.ridge({user_code.source}).fit()",
        )
        if predictors.source.has_rows:
            yield Item("So does regression on a few principal components.", f"mc.pcr({user_code.source}).fit()")
    elif predictors.spectrum.rank:
        yield Item("See how few dimensions the predictors really have.", f"mc.pca({user_code.source})")


def _leaving_out(case: Case, user_code: UserCode) -> Iterator[Item]:
    """With no response to consult, the terms of the largest VIFs go."""
    predictors, layout, code = case.predictors, case.predictors.layout, ""
    if case.focus is None and case.largest > SEVERE:
        staying, code = np.isin(layout.terms, kept_by_vif(predictors)), f"mc.select({user_code.source})"
    elif case.largest == np.inf:
        staying = ~np.isin(np.arange(len(layout.terms)), redundant_terms(predictors, case.focus))
    else:
        found = plans(predictors, case.focus, case.goal)
        best = min(found, key=lambda plan: (plan.largest_vif > case.goal, len(plan.terms)), default=None)
        staying = ~np.isin(np.arange(len(layout.terms)), () if best is None else best.terms)
    largest = float(case.vifs_among(staying)[case.concerned].max(initial=1.0))
    if not staying.all() and case.helps(largest):
        names = case.labels(~staying)
        weights = "" if user_code.source != "fit" else ", if the fit's weights stay as they are"
        yield Item(
            f"Without {listing(names)}, {case.vif_after(largest)}{weights}. What that costs in fit was not measured, "
            f"and {agreeing(names, 'its', 'their')} effect would move into the coefficients that stay.",
            code,
        )
    else:
        yield Item("Keep the predictors that your question needs, and read the collinear ones together.")
