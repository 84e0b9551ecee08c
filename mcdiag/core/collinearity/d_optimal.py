"""Choosing new rows that raise det X'X the most."""

import numpy as np

from mcdiag.core.linalg import Array, Indices, invert_triangle, lengths, squared_lengths, svd, triangle
from mcdiag.core.moments.moments import Moments
from mcdiag.progress import track

LEAST_SPREAD = 1e-3  # of the candidates' range, for a column that hardly varies yet
TRACE = 1e-6
HEAVY_CANCELLATION = 1e-3  # of the largest leverage, left by a subtraction
WORTH_A_SWAP = 1e-6  # a relative gain


def whitened(moments: Moments, rows: Array) -> Array:
    """Rows of X, each of average weight, in coordinates where the present X'X is the identity.

    A trace of information is added in every direction, so that rows which break an exact
    dependence count for most without counting as infinite.
    """
    spread = np.maximum(moments.lengths[:-1], np.abs(rows - moments.means[:-1]).max(axis=0) * LEAST_SPREAD)
    spread[spread == 0] = 1.0
    upper = triangle(np.vstack([moments.root[:, :-1] / spread, TRACE * np.eye(moments.width)]))
    slopes = (rows - moments.means[:-1]) / spread @ invert_triangle(upper)
    level = np.full((len(rows), moments.first_slope), 1 / np.sqrt(moments.weight))
    return np.asarray(np.hstack([level, slopes]) * np.sqrt(moments.mean_weight))


def exchange(candidates: Array, chosen: Indices, count: int, repeat: bool) -> tuple[Indices, bool]:
    """Fill ``chosen`` up to ``count`` greedily, then swap each for a better candidate where there is one.

    Adding a row multiplies the determinant by 1 + its leverage. Also says whether anything moved.
    """
    picks = chosen.tolist()
    moved = False
    leverages = squared_lengths(candidates.T)
    places = [*range(len(picks), count), *range(count)]
    for place in track(places, "rows", len(places)):
        others = picks[:place] + picks[place + 1 :]
        gains = _leverages_after(candidates[others], candidates, leverages)
        if not repeat:
            gains[others] = -1.0
        best = int(gains.argmax())
        if place == len(picks) or gains[best] > gains[picks[place]] * (1 + WORTH_A_SWAP):
            picks[place : place + 1], moved = [best], True
    return np.array(picks), moved


def _leverages_after(added: Array, candidates: Array, leverages: Array) -> Array:
    """c'(I + A'A)^-1 c for each candidate c, from ``leverages`` c'c. A few rows A change it only along themselves."""
    if not len(added):
        return leverages.copy()
    if 2 * len(added) < added.shape[1]:
        _, sizes, axes = svd(added)
        after = leverages - squared_lengths((axes * (sizes / np.hypot(1.0, sizes))[:, None]) @ candidates.T)
        if after.max() > HEAVY_CANCELLATION * leverages.max():
            return after
    upper = triangle(np.vstack([np.eye(added.shape[1]), added]))
    return lengths(invert_triangle(upper).T @ candidates.T) ** 2
