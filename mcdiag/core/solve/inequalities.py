"""The minimum of a quadratic loss under linear inequalities.

Write the params as b + W d, with b the minimum under none and W W' the inverse of the loss's curvature. The loss then
rises by |d|^2, so the answer is the shortest d that meets the inequalities. That is Lawson and Hanson's least-distance
problem, whose dual is non-negative least squares.
"""

import math

import numpy as np
from scipy import optimize

from mcdiag.core.linalg import Array, Mask, lengths
from mcdiag.core.solve.spectrum import RidgeBasis

UNMET = 1e-6  # as a share of the largest shortfall
LEAST_K = 1e-10  # so that a move along an exact dependence costs next to nothing, but not nothing


def shortest_move(effects: Array, shortfalls: Array) -> tuple[Array, Mask] | None:
    """The shortest d with ``effects @ d >= shortfalls``, and the rows that hold it back. None if there is no such d."""
    sizes, binding = lengths(effects.T), np.zeros(len(shortfalls), dtype=bool)
    if not (shortfalls > 0).any():
        return np.zeros(effects.shape[1]), binding
    if (shortfalls[sizes == 0] > 0).any():
        return None
    rows, gaps = effects[sizes > 0] / sizes[sizes > 0, None], shortfalls[sizes > 0] / sizes[sizes > 0]
    dual = np.vstack([rows.T, gaps / gaps.max()])
    aim = np.append(np.zeros(rows.shape[1]), 1.0)
    holds = optimize.nnls(dual / lengths(dual), aim, maxiter=100 * len(rows))[0] > 0
    move = np.linalg.lstsq(rows[holds], gaps[holds], rcond=None)[0]
    if (gaps - rows @ move).max() > UNMET * gaps.max():
        return None
    binding[sizes > 0] = holds
    return move, binding


def ridge_root(basis: RidgeBasis, k: float, sizes: Array) -> Array:
    """W for ridge's standardised slopes, under the penalty k sum (size_j b_j)^2.

    Its first columns are along the basis. Any others are along exact dependences, where only the penalty resists.
    """
    root, moments = basis.directions * np.sqrt(basis.ridge(k)), basis.moments
    sizes = np.where(moments.constant[:-1], 0.0, sizes)
    if basis.rank == np.count_nonzero(~moments.constant[:-1]) or k == math.inf:
        return np.asarray(root)
    kept, z, is_penalised = basis.directions[:, : basis.unpenalised], moments.unit[:, :-1], sizes > 0
    axes = (sizes[:, None] * basis.directions[:, basis.unpenalised :] * np.sqrt(basis.eigenvalues))[is_penalised]
    unseen = np.linalg.qr(axes, mode="complete")[0][:, axes.shape[1] :]
    dependences = np.zeros((len(sizes), unseen.shape[1]))
    dependences[is_penalised] = unseen / sizes[is_penalised, None]
    dependences -= kept @ ((z @ kept).T @ z @ dependences)
    return np.hstack([root, dependences / math.sqrt(max(k, LEAST_K))])
