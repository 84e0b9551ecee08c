"""Advice where mcdiag has no fit to try remedies on: predictors alone, another library's fit, or too few rows."""

from collections.abc import Iterator

import numpy as np

from mcdiag.advice.case import Case
from mcdiag.advice.steps.keeping import cannot_separate
from mcdiag.advice.steps.leaving_out import redundant_terms
from mcdiag.advice.steps.recoding import Recoding, recoding_step
from mcdiag.advice.user_code import UserCode
from mcdiag.core.collinearity.inflation import SEVERE
from mcdiag.design.design import Design
from mcdiag.design.predictors import Predictors
from mcdiag.diagnostics.screening import kept_by_vif
from mcdiag.report.blocks import Item
from mcdiag.wording import agreeing, listing


def steps_without_a_fit(case: Case, recoding: Recoding | None, user_code: UserCode) -> Iterator[Item]:
    predictors = case.predictors
    if predictors.as_fitted.width >= predictors.as_fitted.df:
        yield from _too_wide(predictors, user_code) if case.focus is None else cannot_separate(case)
        return
    if recoding is not None:
        yield recoding_step(case, recoding)
        if recoding.largest_vif <= case.goal:
            return
    if case.largest <= SEVERE:
        yield Item("Doing nothing is usually right: moderate collinearity only widens the intervals somewhat.")
    elif case.focus is not None:
        yield from cannot_separate(case)
    else:
        yield _leaving_out(case, user_code)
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


def _leaving_out(case: Case, user_code: UserCode) -> Item:
    """What it costs cannot be measured here. So a fit loses only what others reproduce, and a table is screened."""
    predictors, layout, is_fit = case.predictors, case.predictors.layout, user_code.source == "fit"
    if is_fit:
        staying, code = ~np.isin(np.arange(len(layout.terms)), redundant_terms(predictors, None)), ""
    else:
        staying, code = np.isin(layout.terms, kept_by_vif(predictors)), f"mc.select({user_code.source})"
    largest = float(case.vifs_among(staying).max(initial=1.0))
    if staying.all() or not case.helps(largest):
        return Item(
            "Keep the predictors that your question needs, and read the collinear ones together. The standard errors "
            "already allow for the collinearity, and leaving a term out would credit its effect to those that stay."
        )
    names = case.labels(~staying)
    opening = "Without" if is_fit else "If you only want fewer predictors that say nearly as much, screen them. Without"
    return Item(
        f"{opening} {listing(names)}, {case.vif_after(largest)}. In a regression, any effect that "
        f"{agreeing(names, 'it has', 'they have')} would move into the coefficients that stay.",
        code,
    )
