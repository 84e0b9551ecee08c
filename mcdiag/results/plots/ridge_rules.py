"""The curve of each rule for ridge's k, other than cross-validation."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mcdiag.core.solve import penalty
from mcdiag.core.solve.spectrum import RidgeBasis
from mcdiag.design.design import Design
from mcdiag.fitting.tuning import for_comparison, gcv_curve
from mcdiag.report.plots import curves

if TYPE_CHECKING:
    from matplotlib.axes import Axes

POINTS = 80
FLAT = 1e3  # times the largest eigenvalue: the k beyond which nothing is left to shrink
_SOURCES = {
    None: "k was given",
    "hkb": "k is from the HKB formula",
    "hkb-iter": "k is from the iterated HKB formula",
    "lw": "k is from the LW formula",
}


@dataclass(frozen=True, eq=False)
class RuleCurves:
    """Curves through a chosen ``k``, over at least the values that its trace shows."""

    design: Design
    basis: RidgeBasis
    k: float
    traced: list[float]

    def plot_gcv(self, rule: str | None, ax: "Axes | None") -> "Axes":
        ks = self._ks(penalty.least_allowed(self.basis), penalty.by_gcv(self.basis).k)
        title = "Generalised cross-validation" if rule == "gcv" else for_comparison("GCV", _SOURCES[rule])
        return curves.error_curve(gcv_curve(self.basis, self.basis.ridge(ks.to_numpy()), ks), self.k, ax, title)

    def plot_press(self, ax: "Axes | None") -> "Axes":
        ks = self._ks(penalty.least_allowed(self.basis))
        press = penalty.press_criterion(self.basis, self.design.rows("The PRESS curve"))
        values = self.basis.moments.lengths[-1] ** 2 * press(self.basis.ridge(ks.to_numpy()))
        errors = pd.Series(values, ks, name="PRESS (sum of squared prediction errors)")
        return curves.error_curve(errors, self.k, ax, "Leave-one-out cross-validation")

    def plot_vif(self, threshold: float, ax: "Axes | None") -> "Axes":
        ks = self._ks()
        largest = pd.Series(self.basis.vif(self.basis.ridge(ks.to_numpy())).max(axis=1), ks, name="largest VIF")
        return curves.target_curve(largest, threshold, self.k, ax, "The largest VIF against its threshold", log=True)

    def plot_edf(self, df: float, ax: "Axes | None") -> "Axes":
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
