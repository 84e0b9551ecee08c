"""A statsmodels GLM, Logit, Probit or Poisson fit, solved again as one of mcdiag's."""

import copy
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, cast

import numpy as np
import pandas as pd
from statsmodels.genmod import families

from mcdiag.adapters.kinds import require_plain_results
from mcdiag.adapters.registry import predictors_of
from mcdiag.adapters.statsmodels_design import design_from_formula_model
from mcdiag.advice.diagnosis import Diagnosis
from mcdiag.advice.question import Question
from mcdiag.advice.user_code import UserCode
from mcdiag.core.inference.sandwich import HETEROSCEDASTIC
from mcdiag.core.linalg import Array, Mask
from mcdiag.design.covariance.request import with_requested_covariance
from mcdiag.design.design import Design
from mcdiag.errors import McdiagError
from mcdiag.fitting.estimator import Plain
from mcdiag.fitting.fit import Fit
from mcdiag.fitting.glm.families import read_family
from mcdiag.fitting.glm.family import GLMFamily
from mcdiag.fitting.glm.specification import Specification
from mcdiag.fitting.solved import Solved
from mcdiag.formula.syntax.tokens import quote
from mcdiag.locking import one_thread_at_a_time
from mcdiag.models.glm.checks import checked_design, checked_fit
from mcdiag.models.glm.results import GLMResults
from mcdiag.models.ols.wrapping import ACCURATE_CONDITION, covariance_keywords

AGREEMENT = 1e-3  # in standard errors: statsmodels stops its iteration sooner


@one_thread_at_a_time()
def wrapped_glm(result: Any) -> GLMResults:
    """The same rows, columns, family and covariance; or an error, if the fit is not the one that they give."""
    fit = _reproduced(result)
    if len(fit.solved.aliased) or not fit.solved.converged:
        fit = checked_fit(fit.design, cast("GLMFamily", fit.family), Plain())
    return GLMResults(fit)


@one_thread_at_a_time()
def diagnosis_of_outside_glm(result: Any, question: Question) -> Diagnosis:
    """A fit that cannot be wrapped is diagnosed from its own weights, with no tests."""
    try:
        fit = _reproduced(result)
    except McdiagError:
        predictors, user_code = predictors_of(result), UserCode("fit", None)
        try:
            fit = _fit(*_model_of(result))
        except McdiagError:
            return Diagnosis(predictors, None, question, user_code)
        if fit.solved.separation:
            return Diagnosis.of(fit, question, user_code)
        return Diagnosis(predictors, None, question, user_code)
    return Diagnosis.of(fit, question, UserCode("fit", "fit = mc.wrap(fit)"))


def _fit(design: Design, specification: Specification) -> Fit:
    return Fit.of(design, GLMFamily(specification), Plain())


def _reproduced(result: Any) -> Fit:
    if hasattr(result, "fit"):
        raise McdiagError("This model has not been fitted. Pass the result of its .fit().")
    design, specification = _model_of(result)
    if np.any(getattr(result.model, "freq_weights", 1) != 1) or design.as_fitted.nobs != len(result.model.endog):
        raise McdiagError(
            "This fit has frequency weights or weights of 0, which wrap does not take. Fit it with mc.glm, which "
            "takes both."
        )
    # In these models statsmodels computes HC0 under all four names.
    cov_type = "HC0" if result.cov_type.lower() in HETEROSCEDASTIC else result.cov_type
    design = with_requested_covariance(design, cov_type, covariance_keywords(result), bool(result.use_t))
    for observed in (specification.observed, not specification.observed):
        fit = _fit(design, replace(specification, observed=observed))
        if _agree(fit.solved, result):
            return fit
    raise McdiagError(
        "This fit's coefficients or standard errors are not those of maximum likelihood on its columns: it may not "
        "have converged, or have a scale of its own. For the plain fit, pass result.model.fit()."
    )


def _model_of(result: Any) -> tuple[Design, Specification]:
    model, name = result.model, type(result.model).__name__
    require_plain_results(result, f"{name}Results")
    weights, trials = np.ones(len(model.endog)), None
    if name == "GLM":
        family, weights = read_family(model.family), model.var_weights * model.freq_weights * model.n_trials
        trials = np.asarray(model.n_trials, dtype=float)[weights > 0] if np.any(model.n_trials != 1) else None
    elif name == "Poisson":
        family = families.Poisson()
    else:
        family = families.Binomial(families.links.Probit() if name == "Probit" else families.links.Logit())
    offset, log_exposure = (_per_row(getattr(model, part, None), weights > 0) for part in ("offset", "exposure"))
    exposure = None if log_exposure is None else np.exp(log_exposure)
    model = _with_one_response(model, is_share=trials is not None)
    design = design_from_formula_model(model, weights if np.any(weights != 1) else None, response=True, reread=True)
    design = replace(design, layout=design.encoder.for_formula(replace(design.formula, family=type(family).__name__)))
    specification = Specification(family, name == "Probit", offset, exposure, trials)
    return checked_design(design, GLMFamily(specification)), specification


def _per_row(values: Any, used: Mask) -> Array | None:
    """An offset on the rows used, or None if it adds nothing."""
    if values is None or not np.any(values):
        return None
    return np.broadcast_to(np.asarray(values, dtype=float), used.shape)[used]


def _with_one_response(model: Any, is_share: bool) -> Any:
    """A factor or a pair of counts is two columns to statsmodels. This stand-in's formula names the one it fitted."""
    if isinstance(model.endog_names, str):
        return model
    name = f"share of {model.endog_names[0]}" if is_share else str(model.endog_names[0])
    twin = SimpleNamespace(
        exog=model.exog, exog_names=model.exog_names, endog=model.endog, endog_names=name, data=copy.copy(model.data)
    )
    if isinstance(getattr(model, "formula", None), str):
        frame = pd.DataFrame(model.data.frame)
        response = np.full(len(frame), np.nan)
        response[np.delete(np.arange(len(frame)), getattr(model.data, "missing_row_idx", []))] = model.endog
        twin.data.frame = frame.assign(**{name: response})
        twin.formula = f"{quote(name)} ~{model.formula.partition('~')[2]}"
    return twin


def _agree(ours: Solved, theirs: Any) -> bool:
    """Under separation, aliasing or ill conditioning, statsmodels' numbers are too arbitrary to check ours against.

    Its own word that it converged is then taken.
    """
    if not ours.converged:
        return True
    if not np.isclose(getattr(theirs, "scale", 1.0), ours.scale, rtol=AGREEMENT) and ours.scale == 1:
        return False
    if len(ours.aliased) or np.linalg.cond(ours.predictors.about_means.with_ones().root[:, :-1]) > ACCURATE_CONDITION:
        return bool(getattr(theirs, "mle_retvals", {}).get("converged", getattr(theirs, "converged", True)))
    errors = ours.bse
    gaps = np.maximum(np.abs(ours.params - np.asarray(theirs.params)), np.abs(errors - np.asarray(theirs.bse)))
    return not (gaps > AGREEMENT * errors).any()
