"""Reading a family, and checking that a response suits it."""

import copy
from typing import Any, NoReturn

import numpy as np
from statsmodels.genmod import families

from mcdiag.core.glm.likelihood import has_firth_fit, has_unit_scale
from mcdiag.design.design import Design
from mcdiag.errors import DataError, McdiagError, NoSuchResultError
from mcdiag.fitting.glm.effects import response_rows
from mcdiag.slips import elsewhere

NO_LIKELIHOOD = (
    "A quasi family has no likelihood, and so no AIC or BIC. Choose terms with select('p'), test them with "
    "wald_test_terms(), or compare fits with mc.compare(..., cv=10)."
)


class _Quasi:
    """The mean and the variance of another family, times a dispersion that is estimated."""

    def loglike(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise NoSuchResultError(NO_LIKELIHOOD)

    loglike_obs = get_distribution = loglike


class QuasiPoisson(_Quasi, families.Poisson):  # type: ignore[misc]
    pass


class QuasiBinomial(_Quasi, families.Binomial):  # type: ignore[misc]
    pass


_BY_NAME = {
    "binomial": families.Binomial,
    "poisson": families.Poisson,
    "gaussian": families.Gaussian,
    "quasibinomial": QuasiBinomial,
    "quasipoisson": QuasiPoisson,
}
_POSITIVE = (families.Gamma, families.InverseGaussian)
_KNOWN = (*_BY_NAME.values(), *_POSITIVE, families.NegativeBinomial, families.Tweedie)


def read_family(family: Any) -> Any:
    """A copy, since statsmodels keeps the trials of the last model on the family."""
    if isinstance(family, str) and family.casefold() in _BY_NAME:
        return _BY_NAME[family.casefold()]()
    if isinstance(family, str) and (advice := elsewhere(family)):
        raise McdiagError(advice)
    if type(family) not in _KNOWN:
        raise McdiagError(
            f"family must be 'binomial', 'poisson', 'gaussian', 'quasibinomial', 'quasipoisson' or one of "
            f"statsmodels' families, such as sm.families.Gamma(), not {family!r}."
        )
    return with_trials(family, None)


def name_of(family: Any) -> str | None:
    """The text that ``read_family`` takes for it, if there is any."""
    name = type(family).__name__.lower()
    return name if name in _BY_NAME and type(_BY_NAME[name]().link) is type(family.link) else None


def with_trials(family: Any, trials: np.ndarray | None) -> Any:
    family = copy.copy(family)
    if isinstance(family, families.Binomial):
        family.n = 1 if trials is None else trials
    return family


def cure_for_separation(family: Any, has_effects: bool = False) -> str:
    if has_firth_fit(family) and not has_effects:
        return "fit.firth() gives every coefficient a finite estimate, by Firth's penalised likelihood."
    return "Leave out the separating terms, or merge their levels."


def require_plain_weights(design: Design, family: Any) -> None:
    """With no dispersion to take up their size, what bare ``weights`` mean decides the standard errors."""
    rows = response_rows(design)
    if design.structure.weight_kind != "weights" or not has_unit_scale(family) or rows.weights is None:
        return
    if rows.trials is not None and rows.trials.max() > 1:
        return
    is_binomial = isinstance(family, families.Binomial)
    if not (rows.matrix[:, -1] % 1).any():
        what = "a response of 0 and 1" if is_binomial else "counts"
    elif is_binomial and (rows.weights % 1).any():
        what = "a share, if they are not whole numbers of trials,"
    else:
        return
    raise McdiagError(
        f"weights on {what} can mean three things, with very different standard errors. Write freq_weights if each "
        "row stands for that many observations, sampling_weights for a survey's weights, or var_weights for "
        "statsmodels' own."
    )


def require_suitable_response(design: Design, family: Any) -> None:
    values, name = response_rows(design).matrix[:, -1], design.formula.response
    low, high = values.min(), values.max()
    if isinstance(family, families.Binomial) and (low < 0 or high > 1):
        raise DataError(
            f"A binomial response lies from 0 to 1, but {name} runs from {low:g} to {high:g}. For counts, write "
            "cbind(successes, failures); for two codes, compare it with one of them."
        )
    lowest = f"the smallest value of {name} is {low:g}"
    if isinstance(family, _POSITIVE) and low <= 0:
        raise DataError(f"The {type(family).__name__} family needs a positive response, but {lowest}.")
    if not isinstance(family, families.Gaussian) and low < 0:
        raise DataError(f"The {type(family).__name__} family takes no negative response, but {lowest}.")
