"""A GLM's residuals, in forms that can be read even where the response has only a few values."""

import math

import numpy as np
import pandas as pd
from scipy import special

from mcdiag.core.glm.likelihood import has_unit_scale, link_name
from mcdiag.core.linalg import TINY, Array
from mcdiag.fitting.glm.maximum import Maximum

MOST_BINS = 40
EDGE = 1e-16  # the nearest that a probability comes to 0 or 1


def is_binary(solved: Maximum) -> bool:
    """Whether each row is one trial."""
    trials = solved.specification.trials_of(solved.design)
    is_single = trials is None or bool((trials == 1).all())
    return solved.design.formula.is_binomial and is_single and bool(np.isin(solved.likelihood.response, (0, 1)).all())


def residual_table(solved: Maximum, positions: np.ndarray) -> tuple[pd.DataFrame, str]:
    """For one copy of the rows at ``positions``: the linear predictor, Pearson's residual, and one that is ``normal``.

    That is Dunn and Smyth's quantile residual for counts, and otherwise the deviance residual. The text says which.
    """
    likelihood, point = solved.likelihood, solved.point("plot_residuals()")
    copies = solved.specification.weights_of(solved.design)["freq_weights"]
    y, mean = likelihood.response, likelihood.mean(point.eta)
    pearson = (y - mean) * np.sqrt(likelihood.weights / copies / np.maximum(likelihood.family.variance(mean), TINY))
    table = pd.DataFrame({"fitted": (point.eta + likelihood.offset)[positions], "residual": pearson[positions]})
    if (steps := _steps(solved, y, mean)) is not None:
        shares = np.random.default_rng(0).uniform(*np.sort(np.array(steps)[:, positions], axis=0))
        return table.assign(normal=special.ndtri(np.clip(shares, EDGE, 1 - EDGE))), "quantile"
    deviance = np.sign(y - mean) * np.sqrt(np.maximum(likelihood.at(point.eta).deviance, 0) / copies)
    return table.assign(normal=deviance[positions]), "deviance"


def _steps(solved: Maximum, y: Array, mean: Array) -> tuple[Array, Array] | None:
    """The fitted probabilities of a count below each row's, and of one up to it; None unless these are counts."""
    specification, design = solved.specification, solved.design
    if is_binary(solved):
        return y * (1 - mean), 1 - (1 - y) * mean
    family, trials = specification.family, specification.trials_of(design)
    counts = y if trials is None else y * trials
    is_plain = has_unit_scale(family) and np.allclose(specification.weights_of(design)["var_weights"], 1)
    if not is_plain or not np.allclose(counts, counts := counts.round()):
        return None

    def up_to(count: Array) -> Array:
        if trials is not None:
            shares = np.where(count < trials, special.betainc(trials - count, count + 1, 1 - mean), 1.0)
        elif hasattr(family, "alpha"):
            shares = special.betainc(1 / family.alpha, count + 1, 1 / (1 + family.alpha * mean))
        else:
            shares = special.gammaincc(count + 1, mean)
        return np.where(count < 0, 0.0, shares)

    return up_to(counts - 1), up_to(counts)


def on_the_link_scale(solved: Maximum) -> Array:
    """Each response less its fitted value. One that the link takes to infinity is first moved in by half a step.

    That of a single trial says next to nothing on this scale, and is NaN.
    """
    likelihood, trials = solved.likelihood, solved.specification.trials_of(solved.design)
    y = likelihood.response
    if is_binary(solved):
        return np.full(len(y), np.nan)
    if trials is not None:
        y = np.clip(y, 0.5 / trials, 1 - 0.5 / trials)
    elif link_name(likelihood.family) != "identity":
        y = np.where(y > 0, y, y[y > 0].min() / 2)
        y = np.where(y < 1, y, (1 + y[y < 1].max(initial=0)) / 2) if solved.design.formula.is_binomial else y
    return np.asarray(likelihood.family.link(y) - likelihood.offset - solved.point("plot_plane()").eta)


def binned(table: pd.DataFrame) -> pd.DataFrame:
    """The means of rows that are near in ``fitted``, and the ``margin`` of two standard errors. Ties stay together."""
    count = min(max(round(math.sqrt(len(table))), 1), MOST_BINS)
    bins = table.groupby(((table["fitted"].rank() - 0.5) * count / len(table)).to_numpy().astype(int))
    return bins[["fitted", "residual"]].mean().assign(margin=2 / np.sqrt(bins.size()))
