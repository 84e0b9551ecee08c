"""Random responses from a GLM's distribution.

A row of precision m is the mean of m observations, as a binomial share is of its trials.
"""

from typing import Any

import numpy as np

from mcdiag.core.glm.likelihood import Likelihood, distribution_name, has_likelihood
from mcdiag.core.linalg import Array
from mcdiag.errors import DataError, McdiagError
from mcdiag.fitting.family import Sampler

NOT_WHOLE = 1e-6


def sampler(likelihood: Likelihood, eta: Array, precisions: Array, sigma: float) -> Sampler:
    """``sigma`` is the root of the dispersion."""
    family, name = likelihood.family, distribution_name(likelihood.family)
    if not has_likelihood(family) or name == "Tweedie":
        raise McdiagError(
            f"There is no distribution here to draw a {type(family).__name__} response from. Make the first fit with "
            'a family such as "poisson" or "binomial".'
        )
    if not np.isfinite(likelihood.at(eta).deviance).all():
        raise DataError(f"These params give some rows a mean that the {name} family cannot have. Give others.")
    counts = np.array([precisions, precisions * likelihood.response])
    if name == "Binomial" and np.abs(counts - counts.round()).max() > NOT_WHOLE:
        raise DataError(
            "A binomial response is drawn as successes in whole numbers of trials, and this one is not such a share. "
            "Write it as cbind(successes, failures)."
        )
    mean = likelihood.mean(eta)
    return lambda generator: np.asarray(_draw(generator, family, mean, precisions / sigma**2), dtype=float)


def _draw(generator: np.random.Generator, family: Any, mean: Array, m: Array) -> Any:
    match distribution_name(family):
        case "Binomial":
            return generator.binomial(m.round().astype(np.int64), mean) / m.round()
        case "Poisson":
            return generator.poisson(m * mean) / m
        case "NegativeBinomial":
            return generator.negative_binomial(m / family.alpha, 1 / (1 + family.alpha * mean)) / m
        case "Gamma":
            return generator.gamma(m, mean / m)
        case "InverseGaussian":
            return generator.wald(mean, m)
        case _:
            return generator.normal(mean, 1 / np.sqrt(m))
