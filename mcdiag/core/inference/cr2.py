"""Bell and McCaffrey's errors for clusters, CR2.

A cluster's residuals e are smaller than its errors, by its own block H = QQ' of the hat matrix. So its sum Q'e is
replaced by Q'(I - H)^-1/2 e, which makes the sandwich unbiased if the errors are independent.

Only products of the columns of [Q, e] within a cluster count. So any root of them can stand for its rows, and no
cluster needs more rows than there are columns. Clusters with equally many rows are stacked, and worked on together.
"""

import math
from collections.abc import Iterator

import numpy as np

from mcdiag.core.inference.hat import LEVERAGE_ROUNDING, Hat
from mcdiag.core.linalg import TINY, Array, Indices
from mcdiag.core.moments.absorption import NOTHING_LEFT

MOST_SPANNING_CELLS, MOST_SPANNING_LEVELS = 20_000_000, 500  # in the dummies of effects that span clusters
LOW_LEVERAGE = 0.05  # below it, a power series is quicker than a decomposition
_DAMPING = 1e-14  # added to the diagonal of a cluster's products, relatively, so that they have a Cholesky factor
_SERIES_ACCURACY = 1e-14


def bias_reduced(hat: Hat, codes: Indices) -> tuple[Array, list[Array], bool]:
    """The meat; each stack of the clusters' rows of Q; and whether those have the leverage of every fixed effect."""
    spanning, levels_left_out = _spanning_columns(hat, codes)
    columns = np.empty((len(codes), hat.width + spanning.shape[1] + 1))
    columns[:, : hat.width], columns[:, hat.width : -1], columns[:, -1] = hat.rows(), spanning, hat.residuals
    meat, stacks = np.zeros((hat.width, hat.width)), []
    for stack in _stacked_roots(columns, codes):
        q = np.ascontiguousarray(stack[..., :-1])
        sums = np.einsum("grp,gr->gp", q[..., : hat.width], inflated(q, stack[..., -1:])[..., 0])
        meat += sums.T @ sums
        stacks.append(q)
    df_resid = hat.estimate.df_resid
    return meat * (df_resid + levels_left_out) / df_resid if levels_left_out else meat, stacks, not levels_left_out


def leverages(q: Array) -> Array:
    """The trace of H, for each cluster in a stack."""
    return np.asarray(np.einsum("grp,grp->g", q, q))


def inflated(q: Array, values: Array) -> Array:
    """(I - H)^-1/2 ``values``, for each cluster in a stack. A direction that it alone fits is left out."""
    traces = leverages(q)
    is_high = traces > LOW_LEVERAGE
    result = np.empty(values.shape)
    if not is_high.all():
        low = ~is_high if is_high.any() else slice(None)
        result[low] = _by_series(q[low], values[low], float(traces[low].max()))
    if is_high.any():
        high = q[is_high]
        shares, vectors = np.linalg.eigh(high @ high.swapaxes(1, 2))
        factors = (shares < 1 - LEVERAGE_ROUNDING) / np.sqrt(np.maximum(1 - shares, LEVERAGE_ROUNDING))
        result[is_high] = vectors @ (factors[..., None] * (vectors.swapaxes(1, 2) @ values[is_high]))
    return result


def _by_series(q: Array, values: Array, largest_trace: float) -> Array:
    """I + H/2 + 3 H^2 / 8 + ..."""
    total, term = values.copy(), values
    for power in range(1, math.ceil(math.log(_SERIES_ACCURACY, max(largest_trace, TINY)))):
        term = q @ (q.swapaxes(1, 2) @ term) * (1 - 1 / (2 * power))
        total += term
    return total


def _stacked_roots(columns: Array, codes: Indices) -> Iterator[Array]:
    """Arrays of clusters by rows by columns."""
    sizes, width = np.bincount(codes), columns.shape[1]
    order = np.argsort(sizes[codes] * len(sizes) + codes, kind="stable")
    start, products = 0, []
    for size, count in zip(*np.unique(sizes, return_counts=True), strict=True):
        stack = columns.take(order[start : start + size * count], axis=0).reshape(count, size, width)
        start += size * count
        if size <= width:
            yield stack
        else:
            products.append(stack.swapaxes(1, 2) @ stack)
    if products:
        grams = np.concatenate(products)
        damping = _DAMPING * width * np.diagonal(grams, axis1=1, axis2=2) + TINY
        yield np.linalg.cholesky(grams + damping[..., None] * np.eye(width)).swapaxes(1, 2)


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
