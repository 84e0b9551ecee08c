"""The standardised slopes with their intervals."""

import pandas as pd

from mcdiag.core.inference.wald import LEVEL
from mcdiag.design.design import Design
from mcdiag.fitting.fit import Fit
from mcdiag.remedies.full_model import with_full_model
from mcdiag.report.plots import pictures
from mcdiag.report.plots.canvas import Axes


def plot_intervals(fit: Fit, ax: Axes | None) -> Axes:
    fit.require_finite("No intervals are drawn")
    layout, scales = fit.design.layout, fit.family.standardising(fit.design)
    slopes = fit.std_params.mask(fit.solved.is_undetermined[layout.first_slope :])
    lower, upper = layout.slopes_of(fit.safer_limits(LEVEL).T) * scales
    own = pd.DataFrame({0: slopes, 1: lower, 2: upper})
    full = with_full_model(pd.DataFrame(index=own.index), fit)
    if not full.notna().any(axis=None):
        return with_caveat(fit.design, pictures.intervals(own, None, ax))
    return pictures.intervals(own, full.mul(scales, axis=0), ax)


def with_caveat(design: Design, ax: Axes) -> Axes:
    """For a plot of intervals or of a region."""
    if design.selected:
        caveat = "The response chose these terms, so the true values\nlie outside more often than the level says."
        ax.set_title(f"{ax.get_title()}\n{caveat}", fontsize=10)
    return ax
