"""Dropping one of each pair of terms that are too closely correlated."""

import math
from collections.abc import Iterator

import numpy as np

from mcdiag.core.linalg import TIE, Array, nearly_largest
from mcdiag.core.search.hierarchy import Hierarchy
from mcdiag.core.search.stepwise import Step


def by_correlation(pairs: Array, hierarchy: Hierarchy, threshold: float) -> Iterator[Step]:
    """Of the most correlated pair, drop the one with the larger mean correlation with the terms left.

    Of equals the last goes. If only one of a pair may go, it does; a pair that must both stay is passed over.
    Constants, which have 0 on the diagonal, go first. ``pairs`` has the correlations, and is overwritten.
    """
    active = np.ones(len(pairs), dtype=bool)
    constants = np.flatnonzero(np.diag(pairs) == 0)
    np.fill_diagonal(pairs, 0.0)
    partners, totals = pairs.argmax(axis=1) if len(pairs) else np.arange(0), pairs.sum(axis=1)
    largest = pairs[np.arange(len(pairs)), partners]
    while (free := hierarchy.may_leave(active)).any():
        if free[constants].any():
            worst, value = int(constants[free[constants]][-1]), math.nan
        else:
            worst = int(np.flatnonzero(nearly_largest(largest * free) & free)[-1])
            partner, value = int(partners[worst]), float(largest[worst])
            if not value > threshold:
                return
            if free[partner] and totals[partner] > totals[worst] * (1 + TIE):
                worst = partner
        active[worst] = False
        totals -= pairs[worst]
        for term in np.flatnonzero(active & (partners == worst) & (largest != 0)):
            pairs[term] *= active
            partners[term] = pairs[term].argmax()
            largest[term] = pairs[term, partners[term]]
        yield Step(worst, False, value)
