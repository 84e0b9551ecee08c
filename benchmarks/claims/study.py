"""A study draws many samples from a known truth, and counts how often a claim holds."""

import warnings
import zlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import mcdiag as mc

LEAST_COVERAGE, MOST_FALSE_ALARMS = 0.9, 0.1


@dataclass(frozen=True)
class Study:
    """``trial`` takes a generator, and says whether the ``claim`` came out true: NaN if it was withheld.

    It may give a pair, for the usual figure and for the safer one that is printed beside it. The last is judged.
    A claim that starts with "covers" should hold 95% of the time, and any other at most 5%.
    """

    claim: str
    setting: str
    trial: Callable
    samples: int = 500
    assumptions_hold: bool = True

    def run(self, samples=None):
        """The rates, and the number of samples in which the claim was made. The seed comes from the study's words."""
        rng = np.random.default_rng(zlib.crc32(f"{self.claim} {self.setting}".encode()))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", mc.McdiagWarning)
            outcomes = np.array([np.atleast_1d(self.trial(rng)) for _ in range(samples or self.samples)], dtype=float)
        made = outcomes[~np.isnan(outcomes).any(axis=1)]
        return made.sum(axis=0) / max(len(made), 1), len(made)

    def shortfall(self, rate):
        """How far a rate is on the wrong side of the bar."""
        return LEAST_COVERAGE - rate if self.claim.startswith("covers") else rate - MOST_FALSE_ALARMS


def holds(limits, truth):
    lower, upper = limits
    return np.nan if np.isnan(lower) else lower <= truth <= upper


def covers(fit, name="x1", truth=1.0):
    """For the fit's own interval and, if it checks that, for the one that its summary says to use."""
    own = holds(fit.conf_int().loc[name], truth)
    return own, holds(fit.safer_int().loc[name], truth)


def rejects(fit, hypothesis="x1 = 1, x2 = 0"):
    """For the fit's own joint test and for the safer one. A test that is withheld rejects nothing."""
    return [float(each.wald_test(hypothesis).pvalue) < 0.05 for each in (fit, fit.safer())]


def interval(setting, make_fit, name="x1", truth=1.0, **options):
    return Study(f"covers {name}", setting, lambda rng: covers(make_fit(rng), name, truth), **options)


def interval_and_test(setting, make_fit, **options):
    test = Study("joint test rejects", setting, lambda rng: rejects(make_fit(rng)), **options)
    return [interval(setting, make_fit, **options), test]
