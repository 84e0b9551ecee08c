"""The curve of each rule that chooses how much to shrink, other than cross-validation."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mcdiag.core.linalg import Array
from mcdiag.core.solve import penalty
from mcdiag.core.solve.estimate import Basis
from mcdiag.core.solve.spectrum import RidgeBasis
from mcdiag.design.design import Design
from mcdiag.estimators.ridge import RidgeEstimator
from mcdiag.fitting.fit import Fit
from mcdiag.report.plots import curves
from mcdiag.report.plots.canvas import Axes

POINTS = 80
FLAT = 1e3  # times the largest eigenvalue: the k beyond which nothing is left to shrink
_SOURCES = {
    None: "k was given",
    "hkb": "k is from the HKB formula",
    "hkb-iter": "k is from the iterated HKB formula",
    "lw": "k is from the LW formula",
}


def for_comparison(criterion: str, reason: str) -> str:
    """The title of a curve that had no part in the choice."""
    return f"{criterion}, for comparison ({reason})"


def plot_gcv_of_components(basis: Basis, count: int, reason: str, ax: Axes | None) -> Axes:
    """As the components of a basis are added in turn."""
    counts = np.arange(min(basis.rank, basis.moments.df - 1) + 1)
    errors = gcv_curve(basis, basis.leading(counts), pd.Index(counts, name="n_components"))
    return curves.error_curve(errors, count, ax, for_comparison("GCV", reason))


def plot_ridge_in_a_glm(fit: Fit, ridge: RidgeEstimator, ax: Axes | None) -> Axes:
    errors = ridge.in_a_glm(fit.design, fit.family).leave_one_out_curve(ridge.value)
    title = "Leave-one-out cross-validation" if ridge.rule else for_comparison("Leave-one-out error", "k was given")
    return curves.error_curve(errors, ridge.value, ax, title, ridge.axis(fit.family))


def plot_edf_in_a_glm(fit: Fit, ridge: RidgeEstimator, ax: Axes | None) -> Axes:
    ks = ridge.traced(fit.design, fit.family)
    ks = np.union1d(ks, [ridge.value] if 0 < ridge.value < math.inf else [])[::-1]
    edf = ridge.path(fit.design, fit.family, ks).criteria()["edf"]
    curve = pd.Series(edf, pd.Index(ks, name="k"), name="effective number of slopes").sort_index()
    ax = curves.target_curve(curve, ridge.df, ridge.value, ax, "Effective degrees of freedom")
    ax.set_xlabel(str(ridge.axis(fit.family)))
    return ax


def gcv_curve(basis: Basis, shares: Array, index: pd.Index) -> "pd.Series[float]":
    """In the units of a trace's ``criteria``."""
    values = basis.moments.lengths[-1] ** 2 * basis.gcv(shares)
    return pd.Series(values, index, name="GCV (estimated mean squared error)")


@dataclass(frozen=True, eq=False)
class RuleCurves:
    """Curves through a chosen ``k``, over at least the values that its trace shows."""

    design: Design
    basis: RidgeBasis
    k: float
    traced: list[float]

    def plot_gcv(self, rule: str | None, ax: Axes | None) -> Axes:
        ks = self._ks(penalty.least_allowed(self.basis), penalty.by_gcv(self.basis).k)
        title = "Generalised cross-validation" if rule == "gcv" else for_comparison("GCV", _SOURCES[rule])
        return curves.error_curve(gcv_curve(self.basis, self.basis.ridge(ks.to_numpy()), ks), self.k, ax, title)

    def plot_press(self, ax: Axes | None) -> Axes:
        ks = self._ks(penalty.least_allowed(self.basis))
        press = penalty.press_criterion(self.basis, self.design.rows("The PRESS curve"))
        values = self.basis.moments.lengths[-1] ** 2 * press(self.basis.ridge(ks.to_numpy()))
        errors = pd.Series(values, ks, name="PRESS (sum of squared prediction errors)")
        return curves.error_curve(errors, self.k, ax, "Leave-one-out cross-validation")

    def plot_vif(self, threshold: float, ax: Axes | None) -> Axes:
        ks = self._ks()
        largest = pd.Series(self.basis.vif(self.basis.ridge(ks.to_numpy())).max(axis=1), ks, name="largest VIF")
        return curves.target_curve(largest, threshold, self.k, ax, "The largest VIF against its threshold", log=True)

    def plot_edf(self, df: float, ax: Axes | None) -> Axes:
        ks = self._ks()
        edf = pd.Series(self.basis.ridge(ks.to_numpy()).sum(axis=1), ks, name="effective number of slopes")
        return curves.target_curve(edf, df, self.k, ax, "Effective degrees of freedom")

    def _ks(self, least: float = 0.0, best: float = 0.0) -> pd.Index:
        """A grid from ``least``, or a smaller given k, to past the ``best`` k. It holds that, and this fit's k."""
        low = min(least, self.k) or next(k for k in self.traced if k > 0)
        high = max(self.traced[-1], 100 * low)
        high = max(high, FLAT * self.basis.eigenvalues[0] if math.inf in (self.k, best) else 10 * best)
        ks = [*np.geomspace(low, high, POINTS), self.k, best or self.k]
        if not least:
            ks.append(self.traced[0])
        index: pd.Index = pd.Index(np.unique([k for k in ks if k < math.inf]), name="k")
        return index
