"""Random predictors whose sample has exactly a chosen correlation matrix."""

import math

import numpy as np

from mcdiag.core.linalg import Array


def correlation_for(vif: float, width: int) -> float:
    """The r, common to every pair of p columns, for which VIF = (1 + (p - 2) r) / ((1 - r) (1 + (p - 1) r))."""
    explained = 1 - 1 / vif
    half = explained * (width - 2) / 2
    return (half + math.sqrt(half**2 + explained * (width - 1))) / (width - 1)


def with_correlations(normal: Array, correlations: Array) -> Array:
    """Columns of mean 0 and standard deviation 1, from as many of independent values.

    The symmetric root moves them least, so samples for different matrices stay alike.
    """
    axes, upper = np.linalg.qr(normal - normal.mean(axis=0))
    values, vectors = np.linalg.eigh(correlations)
    values[values < len(values) * np.finfo(float).eps * values.max()] = 0.0  # so an exact dependence stays exact
    root = vectors * np.sqrt(values) @ vectors.T
    return np.asarray(math.sqrt(len(normal) - 1) * axes * np.sign(np.diag(upper)) @ root)
