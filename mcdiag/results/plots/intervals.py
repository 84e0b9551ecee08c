"""The plots of a least-squares fit, as its methods."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mcdiag.core.linalg import Array
from mcdiag.remedies.full_model import with_full_model
from mcdiag.report.plots import pictures
from mcdiag.results.plots.pairs import JointPlots
from mcdiag.results.plots.plane import plot_plane
from mcdiag.results.plots.residuals import plot_residuals

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class PlottingMethods(JointPlots):
    if TYPE_CHECKING:

        @property
        def std_params(self) -> "pd.Series[float]": ...

        def _standardised(self, slopes: Array) -> "pd.Series[float]": ...

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The standardised slopes with their 95% intervals: those of ``safer_int``.

        A slope in an exact dependence could be anything, so it gets a line across the whole plot. If terms
        were left out, the full model's intervals are drawn too, on the same scale.
        """
        limits = self.design.layout.slopes_of(self.safer_int().to_numpy().T)
        lower, upper = (self._standardised(limit) for limit in limits)
        own = pd.concat([self.std_params.mask(self.design.solution.involved), lower, upper], axis=1)
        full = with_full_model(pd.DataFrame(index=own.index), self.design)
        if not full.notna().any(axis=None):
            return self._with_caveat(pictures.intervals(own, None, ax))
        return pictures.intervals(own, full.mul(self._standardised(np.ones(len(own))), axis=0), ax)

    def plot_plane(self, x1: str, x2: str, ax: Any = None) -> Any:
        """The data under the fitted plane for two columns, with the planes that leave out one row each.

        Other columns are held at their means. If either column is in an exact dependence, no one plane is best, and the
        plot shows a fan of planes that fit equally well.

        Examples
        --------
        >>> mc.ols("y ~ x2 + x4", hald).fit().plot_plane("x2", "x4").get_title()
        'The plane rests only where there are data'
        """
        return plot_plane(self.design, self.inference.estimate, x1, x2, ax)

    def plot_residuals(self, which: str | None = None, ax: "Axes | None" = None) -> Any:
        """A Figure of the four usual checks on the residuals, with up to three extreme rows named in each.

        Look for a curve in ``"fitted"``, points off the line in ``"normal"``, a rising or falling ``"spread"``, and
        rows beyond a Cook's distance of 0.5 in ``"leverage"``. ``which`` draws just one, and returns its Axes.

        Examples
        --------
        >>> mc.ols("y ~ .", hald).fit().plot_residuals("normal").get_title()
        'Normal quantiles'
        """
        return plot_residuals(self.design, self.inference.estimate, which, ax)
