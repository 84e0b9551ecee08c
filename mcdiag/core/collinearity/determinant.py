"""How far the terms are from being uncorrelated, all at once: det R, and its chi-square test."""

import math
from typing import NamedTuple

import numpy as np
import scipy  # which loads its special module on first use

from mcdiag.core.collinearity.inflation import spans
from mcdiag.core.linalg import Indices, log_volume
from mcdiag.core.solve.rank import Solution

LARGEST_BIAS = 0.25  # in standard deviations; at this a test at 5% already rejects about 8% of the time


def log_determinant(solution: Solution, starts: Indices) -> float:
    """log(det R / prod det R_tt), with R_tt each term's own block, so that no term's coding matters."""
    if len(solution.aliased):
        return -math.inf
    if len(starts) <= 2:
        return 0.0
    unit = solution.moments.unit[:, :-1]
    within = sum(log_volume(unit[:, columns]) for columns in spans(starts) if columns.stop - columns.start > 1)
    return min(log_volume(unit) - within, 0.0)


class ChiSquare(NamedTuple):
    statistic: float
    df: int
    is_accurate: bool


def independence_test(log_det: float, sizes: Indices, rows_df: int) -> ChiSquare:
    """Bartlett's test that two or more sets of normal columns are uncorrelated with each other.

    With sets of one column and ``rows_df`` = n - 1 it is Farrar and Glauber's -(n - 1 - (2p + 5)/6) log det R.
    It is accurate if its exact mean for uncorrelated sets is near that of the chi-square distribution.
    """
    width = int(sizes.sum())
    squares, cubes = (width**power - int((sizes**power).sum()) for power in (2, 3))
    multiplier, df = rows_df - 1 / 2 - cubes / (3 * squares), squares // 2
    mean_log_dets = np.cumsum(scipy.special.digamma((rows_df - np.arange(width)) / 2))  # of Wishart matrices, by size
    exact_mean = multiplier * (mean_log_dets[sizes - 1].sum() - mean_log_dets[-1])
    return ChiSquare(multiplier * abs(log_det), df, bool(abs(exact_mean - df) <= LARGEST_BIAS * math.sqrt(2 * df)))
