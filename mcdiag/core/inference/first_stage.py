"""The first stage of an instrumented fit. Rows come multiplied by the roots of their weights."""

import numpy as np
from scipy import linalg

from mcdiag.core.linalg import TINY, Array, lengths, ratio

WEAK = 10.0  # the first-stage F below which instruments count as weak, by the usual rule of thumb


def first_stage(exogenous: Array, endogenous: Array, instruments: Array) -> tuple[Array, Array]:
    """The fitted values of the endogenous columns, and each one's F statistic for the instruments.

    With several, it is Sanderson and Windmeijer's, which counts only what the instruments say of one column beyond
    the others. The errors are taken to be independent and of equal variance.
    """
    controls = _span(exogenous)
    own = _beyond(endogenous, controls)
    excluded = _span(_beyond(instruments, controls))
    explained = excluded @ (excluded.T @ own)
    statistics = np.empty(own.shape[1])
    df_num, df_denom = excluded.shape[1] - own.shape[1] + 1, len(own) - controls.shape[1] - excluded.shape[1]
    for j in range(own.shape[1]):
        others = np.delete(explained, j, axis=1)
        weights = np.insert(-np.linalg.lstsq(others, explained[:, j], rcond=None)[0], j, 1.0)
        signal, noise = explained @ weights, (own - explained) @ weights
        statistics[j] = ratio(signal @ signal * df_denom, noise @ noise * df_num)
    return endogenous - own + explained, statistics


def _span(columns: Array) -> Array:
    return np.asarray(linalg.orth(columns / np.maximum(lengths(columns), TINY))) if columns.size else columns


def _beyond(columns: Array, basis: Array) -> Array:
    return np.asarray(columns - basis @ (basis.T @ columns))
