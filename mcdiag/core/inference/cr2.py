"""Bell and McCaffrey's errors for clusters, CR2.

A cluster's residuals e are smaller than its errors, by its own block H = QQ' of the hat matrix. So its sum Q'e is
replaced by Q'(I - H)^-1/2 e, which makes the sandwich unbiased if the errors are independent.

Only products of the columns of [Q, e] within a cluster count. So any root of them can stand for its rows, and no
cluster needs more rows than there are columns. Clusters with equally many rows are stacked, and worked on together.
"""

import math
from typing import NamedTuple

import numpy as np

from mcdiag.core.blocks import BLOCK_CELLS, map_blocks, map_parts
from mcdiag.core.inference.hat import LEVERAGE_ROUNDING, Hat
from mcdiag.core.linalg import TINY, Array, Indices
from mcdiag.core.moments.absorption import NOTHING_LEFT

MOST_SPANNING_CELLS, MOST_SPANNING_LEVELS = 20_000_000, 500  # in the dummies of effects that span clusters
LOW_LEVERAGE = 0.05  # below it, a power series is quicker than a decomposition
_DAMPING = 1e-14  # added to the diagonal of a cluster's products, relatively, so that they have a Cholesky factor
_SERIES_ACCURACY = 1e-14


class BiasReduced(NamedTuple):
    meat: Array
    plain_meat: Array  # from each cluster's Q'e as it is
    stacks: list[Array]  # of the clusters' rows of Q
    has_all_leverage: bool  # that of every fixed effect


def bias_reduced(hat: Hat, codes: Indices) -> BiasReduced:
    spanning, levels_left_out = _spanning_columns(hat, codes)
    sizes = np.bincount(codes)
    order = np.argsort(sizes[codes] * len(sizes) + codes, kind="stable")
    columns, residuals = _in_order(hat, spanning, order), hat.residuals[order]

    def of_stack(rows: _Stack) -> tuple[Array, Array, Array]:
        q, e = _roots(columns[rows.part].reshape(rows.clusters, rows.size, columns.shape[1]), residuals[rows.part])
        sums = np.concatenate([e, inflated(q, e)], axis=2).swapaxes(1, 2) @ q[..., : hat.width]
        return sums[:, 1].T @ sums[:, 1], sums[:, 0].T @ sums[:, 0], q

    meats, plain_meats, stacks = zip(*map_parts(of_stack, _stacks(sizes, columns.shape[1])), strict=True)
    df_resid = hat.estimate.df_resid
    meat = np.sum(meats, axis=0) * ((df_resid + levels_left_out) / df_resid if levels_left_out else 1.0)
    return BiasReduced(meat, np.sum(plain_meats, axis=0), list(stacks), not levels_left_out)


def leverages(q: Array) -> Array:
    """The trace of H, for each cluster in a stack."""
    return np.asarray(np.einsum("grp,grp->g", q, q))


def inflated(q: Array, values: Array) -> Array:
    """(I - H)^-1/2 ``values``, for each cluster in a stack. A direction that it alone fits is left out."""
    hats = q @ q.swapaxes(1, 2)
    largest = np.sqrt(np.einsum("gij,gij->g", hats, hats))  # no eigenvalue is above this
    is_high = largest > LOW_LEVERAGE
    result = np.empty(values.shape)
    if not is_high.all():
        low = ~is_high if is_high.any() else slice(None)
        result[low] = _by_series(hats[low], values[low], float(largest[low].max()))
    if is_high.any():
        shares, vectors = np.linalg.eigh(hats[is_high])
        factors = (shares < 1 - LEVERAGE_ROUNDING) / np.sqrt(np.maximum(1 - shares, LEVERAGE_ROUNDING))
        result[is_high] = vectors @ (factors[..., None] * (vectors.swapaxes(1, 2) @ values[is_high]))
    return result


def _by_series(hats: Array, values: Array, largest: float) -> Array:
    """I + H/2 + 3 H^2 / 8 + ..."""
    total, term = values.copy(), values
    for power in range(1, math.ceil(math.log(_SERIES_ACCURACY, max(largest, TINY)))):
        term = hats @ term * (1 - 1 / (2 * power))
        total += term
    return total


def _in_order(hat: Hat, spanning: Array, order: Indices) -> Array:
    """The rows of Q, each in one piece."""
    columns, places = np.empty((len(order), hat.width + spanning.shape[1])), np.empty_like(order)
    places[order] = np.arange(len(order))

    def fill(part: slice) -> None:
        columns[places[part], : hat.width] = hat.rows(part)
        columns[places[part], hat.width :] = spanning[part]

    map_blocks(fill, *columns.shape)
    return columns


class _Stack(NamedTuple):
    part: slice  # of the rows, once they are in order
    clusters: int
    size: int  # of each


def _stacks(sizes: Indices, width: int) -> list[_Stack]:
    """Of clusters with equally many rows, the smallest first. A stack fits in the cache, if one cluster does."""
    stacks, start = [], 0
    for size, total in zip(*np.unique(sizes[sizes > 0], return_counts=True), strict=True):
        at_once = max(BLOCK_CELLS // (size * max(width, 1)), 1)
        for count in np.diff(np.append(np.arange(0, total, at_once), total)).tolist():
            stacks.append(_Stack(slice(start, start := start + size * count), count, size))
    return stacks


def _roots(q: Array, residuals: Array) -> tuple[Array, Array]:
    """What can stand for each cluster's Q and e, with at most one more row than Q has columns."""
    count, size, width = q.shape
    e = residuals.reshape(count, size, 1)
    if size <= width + 1:
        return q, e
    grams = np.empty((count, width + 1, width + 1))
    grams[:, :-1, :-1] = q.swapaxes(1, 2) @ q
    grams[:, -1:, :-1], grams[:, -1:, -1:] = e.swapaxes(1, 2) @ q, e.swapaxes(1, 2) @ e
    grams[:, :-1, -1] = grams[:, -1, :-1]
    diagonal = np.einsum("gii->gi", grams)
    diagonal += _DAMPING * (width + 1) * diagonal + TINY
    roots = np.linalg.cholesky(grams).swapaxes(1, 2)
    return np.ascontiguousarray(roots[..., :-1]), roots[..., -1:]


def _spanning_columns(hat: Hat, codes: Indices) -> tuple[Array, int]:
    """Orthonormal columns for the fixed effects that span clusters; or none, and the number of their levels.

    Effects that are nested in the clusters need none (Pustejovsky and Tipton 2018, theorem 2).
    """
    effects, none = hat.effects, np.zeros((len(codes), 0))
    if effects is None or not (spanning := effects.spanning([codes])):
        return none, 0
    sizes = [effects.sizes[k] for k in spanning]
    if sum(sizes) > MOST_SPANNING_LEVELS or sum(sizes) * len(codes) > MOST_SPANNING_CELLS:
        return none, sum(sizes)
    dummies = np.zeros((len(codes), sum(sizes)), order="F")
    for k, start in zip(spanning, np.cumsum([0, *sizes]), strict=False):
        levels = effects.codes[:, k]
        dummies[np.arange(len(codes)), start + levels] = hat.data.root_weights() / np.sqrt(effects.totals[k])[levels]
    if nested := [k for k in range(len(effects.sizes)) if k not in spanning]:
        dummies = effects.of_some(slice(None), nested).absorbed_from(dummies)
    values, vectors = np.linalg.eigh(dummies.T @ dummies)
    return dummies @ (vectors[:, values > NOTHING_LEFT] / np.sqrt(values[values > NOTHING_LEFT])), 0
