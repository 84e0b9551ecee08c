"""What the least-squares fit of some of a design's terms scores."""

import math
from typing import Any

import numpy as np

from mcdiag.core.linalg import Mask, ratio
from mcdiag.core.search.criteria import mallows_cp, scorer
from mcdiag.core.solve.penalty import press_criterion
from mcdiag.design.design import Design
from mcdiag.diagnostics.vif import largest_vif


def rsquared(design: Design, unexplained: float) -> float:
    """About the mean if the columns span a constant, and with any fixed effects counted."""
    if design.has_constant and not design.as_fitted.centred and design.effects is None:
        unexplained *= float(ratio(design.as_fitted.lengths[-1], design.about_means.lengths[-1])) ** 2
    return float(design.overall_rsquared(1 - unexplained))


def scores(design: Design, chosen: Mask, variance: float) -> dict[str, Any]:
    """``variance`` is the full model's, for C(p)."""
    subset = design.subset(chosen)
    moments, solution = subset.as_fitted, subset.solution
    rank = solution.rank
    unexplained = solution.remainder**2 if rank else 1.0
    explained, press = rsquared(design, unexplained), math.nan
    if subset.source.has_rows:
        press = press_criterion(solution, subset.rows("press"))(np.ones((1, rank)))[0] * moments.lengths[-1] ** 2
    return {
        "rsquared": explained,
        "rsquared_adj": 1 - (1 - explained) * (moments.nobs - design.has_constant) / (moments.df - rank),
        "cp": float(mallows_cp(moments, variance, unexplained, rank)),
        "aic": float(scorer(moments, "aic")(unexplained, rank)),
        "bic": float(scorer(moments, "bic")(unexplained, rank)),
        "press": float(press),
        "max_vif": largest_vif(subset),
        "rank": rank,
    }
