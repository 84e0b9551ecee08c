"""Conjugate gradients for a positive semidefinite system, with several right-hand sides at once."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import scipy  # which loads its sparse module on first use
from scipy import linalg

from mcdiag.core.linalg import Array

Operator = Callable[[Array], Array]

CONVERGED = 1e-13  # the length of a residual
LEAST_ROUNDS, ROUNDS_PER_UNKNOWN = 1000, 10
WIDEST_BAND = 30


def conjugate_gradients(times: Operator, guess_for: Operator, targets: Array, weights: Array) -> Array | None:
    """The solution, or None if it is not reached. ``guess_for`` preconditions; ``weights`` measure a residual."""
    solution, residual = np.zeros_like(targets), targets.copy()
    direction, before = np.zeros_like(targets), np.ones(targets.shape[1])
    for _ in range(LEAST_ROUNDS + ROUNDS_PER_UNKNOWN * len(targets)):
        is_open = ~(weights @ residual**2 <= CONVERGED**2)
        if not is_open.any():
            return solution
        guess = guess_for(residual)
        now = np.where(is_open, np.einsum("ij,ij->j", residual, guess), 1.0)
        direction = (guess + direction * (now / before)) * is_open
        change = times(direction)
        curvature = np.where(is_open, np.einsum("ij,ij->j", direction, change), 1.0)
        if not (curvature > 0).all():
            break
        solution += direction * (now / curvature)
        residual -= change * (now / curvature)
        before = now
    return None


def banded_guess(laplacian: scipy.sparse.csr_matrix, sizes: Array) -> Operator | None:
    """An exact solver for a graph's Laplacian, if it can be put in a narrow band. ``sizes`` bound its diagonal.

    Such a graph is a long chain, on which a diagonal guess needs a round for each link. The Laplacian
    is made definite by tying down the largest node of each connected set.
    """
    order = scipy.sparse.csgraph.reverse_cuthill_mckee(laplacian, symmetric_mode=True)
    lower = scipy.sparse.tril(laplacian[order][:, order])
    offsets = lower.row - lower.col
    if offsets.max(initial=0) > WIDEST_BAND:
        return None
    bands = np.zeros((offsets.max(initial=0) + 1, len(order)))
    bands[offsets, lower.col] = lower.data
    back, largest_first = np.argsort(order), np.argsort(-sizes)
    sets = scipy.sparse.csgraph.connected_components(laplacian, directed=False)[1]
    tied = largest_first[np.unique(sets[largest_first], return_index=True)[1]]
    bands[0, back[tied]] += sizes[tied]
    try:
        root = linalg.cholesky_banded(bands, lower=True)
    except linalg.LinAlgError:  # a link is so light that it is lost in rounding
        return None
    return lambda residual: linalg.cho_solve_banded((root, True), residual[order])[back]
