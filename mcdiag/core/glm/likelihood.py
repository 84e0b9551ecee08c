"""A GLM's likelihood, row by row, as a function of the linear predictor eta."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from mcdiag.core.linalg import TINY, Array, Indices, Mask

AT_THE_EDGE = 1e-6  # a fitted mean this close to a response of 0 or 1 may be on its way there
_COUNTS = ("Poisson", "NegativeBinomial")
_BOUNDED_LINKS = ("logit", "probit", "cloglog", "loglog", "cauchy")
_BENDS: dict[str, Callable[[Array], Array]] = {  # mean'' / mean', as a function of eta
    "log": np.ones_like,
    "logit": lambda eta: -np.tanh(eta / 2),
    "probit": np.negative,
    "cloglog": lambda eta: -np.expm1(eta),
    "loglog": lambda eta: np.expm1(-eta),
}


class Derivatives(NamedTuple):
    """For each row: its deviance, d(log-likelihood)/d(eta), and the expected information about eta."""

    deviance: Array
    score: Array
    information: Array


@dataclass(frozen=True, eq=False)
class Likelihood:
    """``family`` is one of statsmodels'. Every eta here leaves out the offset."""

    family: Any
    response: Array
    weights: Array
    offset: Array

    @property
    def has_unit_scale(self) -> bool:
        return has_unit_scale(self.family)

    @property
    def is_log_linear(self) -> bool:
        return self._kind == ("Poisson", "log")

    def take(self, rows: slice | Indices) -> "Likelihood":
        return Likelihood(self.family, *(v[rows].copy() for v in (self.response, self.weights, self.offset)))

    def mean(self, eta: Array) -> Array:
        return mean_of(self.family, eta + self.offset)

    def start(self) -> Array:
        """A first eta, from the response drawn halfway to its mean."""
        with np.errstate(all="ignore"):
            return np.asarray(self.family.link(self.family.starting_mu(self.response)) - self.offset)

    def level(self) -> float:
        """The link of the response's mean. It has not had the offset taken out, and may be infinite."""
        with np.errstate(all="ignore"):
            return float(self.family.link(np.average(self.response, weights=self.weights)))

    def dispersion(self, deviance: float) -> float:
        """Its rough size, in whose units a decrement is."""
        return min(float(self.weights.mean()), 1.0) if self.has_unit_scale else deviance / len(self.response)

    def mean_deviance(self, eta: Array) -> float:
        """Infinite if some mean is one that the family cannot have."""
        deviance = float(self.at(eta).deviance.sum() / self.weights.sum())
        return math.inf if math.isnan(deviance) else deviance

    def at(self, eta: Array, part: slice = slice(None)) -> Derivatives:
        """The deviance is NaN or inf for a mean that the family cannot have."""
        y, weights, eta = self.response[part], self.weights[part], eta + self.offset[part]
        with np.errstate(all="ignore"):
            if self._kind == ("Binomial", "logit"):
                odds = np.exp(-np.abs(eta))  # of the less likely outcome
                rarer = odds / (1 + odds)
                miss = y - ~np.signbit(eta)  # of the more likely one
                deviance = 2 * (np.log1p(odds) - miss * eta - self._entropy[part])
                residual, information = miss + np.copysign(rarer, eta), rarer * (1 - rarer)
                return Derivatives(weights * deviance, weights * residual, weights * information)
            if self.is_log_linear:
                mean = np.exp(eta)
                residual = y - mean
                deviance = 2 * (y * (np.log(np.maximum(y, TINY)) - eta) - residual)
                return Derivatives(weights * np.maximum(deviance, 0), weights * residual, weights * mean)
            mean = mean_of(self.family, eta)
            slope, variance = self.family.link.inverse_deriv(eta), np.maximum(self.family.variance(mean), TINY)
            if self._kind[1] in _BOUNDED_LINKS:
                slope = np.nan_to_num(slope)  # inf times 0, far out in a tail
            deviance = np.where(self._is_possible(mean), self.family.resid_dev(y, mean) ** 2, np.nan)
            information = slope * (slope / variance)
            return Derivatives(weights * deviance, weights * (y - mean) * (slope / variance), weights * information)

    def score(self, eta: Array, part: slice = slice(None)) -> Array:
        """That of ``at``, sooner. It is not finite for a mean that the family cannot have."""
        if self._kind not in (("Binomial", "logit"), ("Poisson", "log")):
            deviance, score, _ = self.at(eta, part)
            return np.where(np.isfinite(deviance), score, np.nan)
        with np.errstate(all="ignore"):
            if self._kind[1] == "log":
                mean = np.exp(eta + self.offset[part])
            else:
                mean = np.subtract(-self.offset[part], eta)
                np.exp(mean, out=mean)
                mean += 1
                np.divide(1.0, mean, out=mean)
            np.subtract(self.response[part], mean, out=mean)
            mean *= self.weights[part]
        return np.asarray(mean)

    def observed_information(self, eta: Array) -> Array:
        family, mean = self.family, self.mean(eta)
        curvature = family.variance.deriv(mean) / family.variance(mean)
        curvature = curvature + family.link.deriv2(mean) / family.link.deriv(mean)
        return np.asarray(self.at(eta).information * (1 + (self.response - mean) * curvature))

    def log_information_slope(self, eta: Array) -> Array:
        """d log(information) / d eta, for a family that ``has_firth_fit``."""
        link = self._kind[1]
        bend = _BENDS[link](eta + self.offset)
        if link in ("logit", "log"):  # these are canonical, so the information is mean'
            return bend
        mean, slope = self.mean(eta), self.family.link.inverse_deriv(eta + self.offset)
        return np.asarray(2 * bend - (1 - 2 * mean) * slope / self.family.variance(mean))

    def at_the_edge(self, eta: Array) -> Mask:
        """The rows that are fitted all but perfectly, by a mean that no finite eta reaches."""
        name, link = self._kind
        y = self.response
        if name == "Binomial" and link in _BOUNDED_LINKS:
            return np.asarray(((y == 0) | (y == 1)) & (np.abs(y - self.mean(eta)) < AT_THE_EDGE))
        if name in ("Binomial", "Tweedie", *_COUNTS) and link == "log":
            return np.asarray((y == 0) & (self.mean(eta) < AT_THE_EDGE))
        return np.zeros(len(y), dtype=bool)

    def _is_possible(self, mean: Array) -> Mask:
        name, link = self._kind
        if name == "Gaussian" or link in ("log", *_BOUNDED_LINKS):
            return np.asarray(mean <= 1) if name == "Binomial" else np.isfinite(mean)
        return np.asarray((mean > 0) & (mean < (1 if name == "Binomial" else np.inf)))

    @cached_property
    def _kind(self) -> tuple[str, str]:
        return _kind_of(self.family)

    @cached_property
    def _entropy(self) -> Array:
        """Minus the log-likelihood of a perfect binomial fit, which is 0 for a response of 0 or 1."""
        entropy, shares = np.zeros(len(self.response)), (self.response > 0) & (self.response < 1)
        entropy[shares] = special.entr(self.response[shares]) + special.entr(1 - self.response[shares])
        return entropy


def has_unit_scale(family: Any) -> bool:
    return type(family).__name__ in ("Binomial", *_COUNTS)


def has_firth_fit(family: Any) -> bool:
    """Whether Firth's penalty keeps its coefficients finite, and gives intervals that are known to cover."""
    name, link = _kind_of(family)
    return has_unit_scale(family) and link in _BENDS and name == ("Poisson" if link == "log" else "Binomial")


def distribution_name(family: Any) -> str:
    """That of the family whose deviance it has, such as "Poisson" for the quasi-Poisson."""
    return type(family).__name__.removeprefix("Quasi")


def has_likelihood(family: Any) -> bool:
    return distribution_name(family) == type(family).__name__


def link_name(family: Any) -> str:
    """In lower case, such as "logit"."""
    return type(family.link).__name__.lower()


def _kind_of(family: Any) -> tuple[str, str]:
    return distribution_name(family), link_name(family)


def mean_of(family: Any, eta: Array) -> Array:
    with np.errstate(all="ignore"):
        return np.asarray(family.link.inverse(eta))
