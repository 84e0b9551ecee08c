"""What leaving out one row or one term would do, by closed forms."""

import numpy as np

from mcdiag.core.blocks import stack_blocks
from mcdiag.core.collinearity.inflation import inflation, owners, spans
from mcdiag.core.inference.hat import LEVERAGE_ROUNDING, one_minus_leverage, orthonormal_rows
from mcdiag.core.linalg import Array, Indices, Mask, invert_triangle, lengths, ratio, squared_lengths, svd, triangle
from mcdiag.core.moments.moments import Moments
from mcdiag.core.rows import Rows
from mcdiag.core.search.aliasing import AliasingSweep, CloseCallError
from mcdiag.core.solve.estimate import Estimate
from mcdiag.core.solve.rank import Solution

LOW_LEVERAGE = 0.003  # with this, a residual must be 18 standard deviations to move a slope by its standard error
HIGH_LEVERAGE = 0.9  # from which a coefficient may rest on the row
BOUND_MARGIN = 0.9  # keeps rounding in a bound from hiding a row


def influential_rows(estimate: Estimate, rows: Rows, bse: Array, least: float) -> Indices:
    """Every row whose removal moves a slope by more than ``least`` SEs, or of high leverage; and few others.

    A slope moves by at most sqrt(h) |e| / (1 - h) times the length of its row of B. The leverage h is bounded by
    working it out along the few directions in which the rows hardly vary, and taking the worst case for the rest.
    """
    moments, first = estimate.moments, estimate.moments.first_slope
    most_variance = LOW_LEVERAGE * moments.nobs / moments.width
    if most_variance <= 1:
        return np.arange(len(rows.matrix))
    axes, spreads, _ = svd(estimate.basis.directions)
    weak = spreads**2 > most_variance
    along = np.zeros((weak.sum() + 1, moments.width + 1))
    along[0], along[1:, :-1] = np.append(-estimate.slopes, 1.0), (axes * spreads)[:, weak].T / moments.scales[:-1]
    worst = np.append(spreads[~weak].max(initial=0.0) / moments.scales[:-1], 0.0)
    reach = (lengths(estimate.cov_root[first:].T) / np.where(bse[first:] > 0, bse[first:], np.inf)).max()

    def bounds(part: slice) -> Array:
        with np.errstate(all="ignore"):
            centred, root_weights = (rows.matrix[part] - moments.means).T, rows.root_weights(part)
            scores = along @ centred
            leverage = first / moments.weight + squared_lengths(scores[1:]) + worst**2 @ np.square(centred, out=centred)
            leverage *= root_weights**2
            rest = np.maximum(1 - rows.absorbed_leverage(part) - leverage, 0.0)
            moves = reach * np.sqrt(leverage) * np.abs(scores[0]) * root_weights / rest
            return np.where(rest > 1 - BOUND_MARGIN * HIGH_LEVERAGE, moves, np.inf)

    return np.flatnonzero(~(stack_blocks(bounds, *rows.matrix.shape) < BOUND_MARGIN * least))


def row_changes(estimate: Estimate, rows: Rows, bse: Array) -> Array:
    """For each row left out: the largest move of a slope in SEs, which slope, how many change sign, and 1 - h.

    Without row i the coefficients fall by (X'X)^-1 x_i e_i / (1 - h_i).
    """
    first = estimate.moments.first_slope
    scale = np.where(bse[first:] > 0, bse[first:], np.inf)
    cov_root, t = estimate.cov_root[first:] / scale[:, None], estimate.slopes / scale
    residuals = estimate.residuals(rows.matrix) * (0.0 if estimate.is_perfect else rows.root_weights())

    def changes(part: slice) -> Array:
        q = orthonormal_rows(estimate.basis, rows, part)
        rest = one_minus_leverage(q, rows.absorbed_leverage(part))
        falls = (cov_root @ q.T) * np.where(_is_absorbed(rows, part), 0.0, residuals[part] / rest)
        flips = (falls * np.sign(t)[:, None] > np.abs(t)[:, None]).sum(axis=0)
        np.abs(falls, out=falls)
        return np.column_stack([falls.max(axis=0), falls.argmax(axis=0), flips, rest])

    return stack_blocks(changes, *rows.matrix.shape)


def _is_absorbed(rows: Rows, part: slice) -> Mask:
    """Whether the fixed effects alone fit each row exactly. Such a row has no say in the slopes."""
    return np.asarray(rows.absorbed_leverage(part) >= 1 - LEVERAGE_ROUNDING)


def error_growth(estimate: Estimate, rows: Rows) -> Array:
    """For each row left out, how many times each slope's standard error grows, at the same error variance.

    Without row i, (X'X)^-1 grows by uu' / (1 - h_i), where u = (X'X)^-1 x_i. A leverage of 1 is taken as just under 1.
    """
    cov_root, q = estimate.cov_root[estimate.moments.first_slope :], orthonormal_rows(estimate.basis, rows)
    unit = np.nan_to_num(ratio(cov_root, lengths(cov_root.T)[:, None]))
    rest = np.nan_to_num(one_minus_leverage(q, rows.absorbed_leverage()), nan=LEVERAGE_ROUNDING)
    return np.asarray(np.sqrt(1 + (q @ unit.T) ** 2 / rest[:, None]))


def row_inflation(solution: Solution, starts: Indices, rows: Rows) -> Array:
    """The largest GVIF^(1/df) with each row left out.

    A row changes both determinants in det R11 det (R^-1)11 by rank one, so each by a scalar.
    """
    moments, sizes = solution.moments, np.diff(starts)
    if len(solution.aliased):
        return np.full(len(rows.matrix), np.inf)
    coordinates = triangle(moments.unit)[: solution.rank, : solution.rank].T  # of each unit column, in the basis
    own, dual = [], []
    for columns in spans(starts):
        own.append(invert_triangle(triangle(moments.unit[:, columns])).T @ coordinates[columns])
        dual.append(np.linalg.qr(solution.directions[columns].T)[0].T)
    own_axes = np.vstack(own)
    dual_axes = np.vstack(dual)
    whole = inflation(solution, starts)[:, None]

    def by_term(squares: Array) -> Array:
        return squares if len(squares) == len(sizes) else np.add.reduceat(squares, starts[:-1])

    def largest(part: slice) -> Array:
        q = orthonormal_rows(solution, rows, part)
        first = moments.first_slope
        absorbed = _is_absorbed(rows, part)
        others = 1 - q[:, 0] ** 2 if first else np.where(absorbed, 1.0, 1 - rows.absorbed_leverage(part))
        change = 1 - by_term((own_axes @ q.T[first:]) ** 2) / others
        change *= 1 + by_term((dual_axes @ q.T[first:]) ** 2) / one_minus_leverage(q, rows.absorbed_leverage(part))
        change[sizes > 1] = np.abs(change[sizes > 1]) ** (1 / sizes[sizes > 1, None])
        without = np.nan_to_num((whole * change).max(axis=0), nan=np.inf, posinf=np.inf)
        return np.asarray(np.where(absorbed, whole.max(), without))

    return stack_blocks(largest, *rows.matrix.shape)


def term_deletions(solution: Solution, starts: Indices) -> Array:
    """A row of params for each term left out, NaN in its own columns.

    Leaving columns out projects the response's coordinates off their rows of B. Out of an exact
    dependence it may free an aliased column, so those fits are swept.
    """
    estimate, moments = Estimate.least_squares(solution), solution.moments
    first = estimate.moments.first_slope
    cov_root = estimate.cov_root
    coordinates = estimate.coordinates
    unit = np.nan_to_num(ratio(cov_root, lengths(cov_root.T)[:, None]))[first:]
    removed = np.zeros((len(starts) - 1, len(coordinates)))
    for term, columns in enumerate(spans(starts)):
        axes = unit[columns][unit[columns].any(axis=1)].T
        axes = np.linalg.qr(axes)[0] if axes.shape[1] > 1 else axes
        removed[term] = axes @ (coordinates @ axes)
    params: Array = estimate.params - removed @ cov_root.T
    if len(solution.aliased):
        sweep = AliasingSweep(moments, np.arange(moments.width), can_add=False)
        for term in np.unique(owners(starts)[solution.involved]):
            params[term, first:] = slopes = _slopes_without(sweep, moments, np.arange(*starts[term : term + 2]))
            params[term, :first] = moments.means[-1] - slopes @ moments.means[:-1]
    params[owners(starts), np.arange(moments.width) + first] = np.nan
    return params


def _slopes_without(whole: AliasingSweep, moments: Moments, columns: Indices) -> Array:
    sweep = whole.copy()
    try:
        sweep.leave(columns)
    except CloseCallError:
        sweep = AliasingSweep(moments, np.delete(np.arange(moments.width), columns), can_add=False)
    return np.asarray(sweep.std_params * moments.lengths[-1] / moments.scales[:-1])
