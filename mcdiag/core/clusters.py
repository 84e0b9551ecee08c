"""What a sandwich over clusters of rows needs, beyond each cluster's sum."""

import itertools
from collections.abc import Iterator

import numpy as np

from mcdiag.core.hat import LEVERAGE_ROUNDING, Hat
from mcdiag.core.linalg import Array, Indices, squared_lengths

_NEARLY_SINGULAR = 1e-8  # the ratio of a meat's eigenvalues from which blind directions are looked for


def _by_group(q: Array, codes: Indices, groups: Indices) -> Iterator[tuple[Array, Array]]:
    """For each of some groups, the eigenvalues of Q_g'Q_g that may be nonzero, and their vectors as rows."""
    order = np.argsort(codes, kind="stable")
    ends = list(itertools.pairwise(np.searchsorted(codes[order], np.arange(codes.max() + 2)).tolist()))
    for group in groups.tolist():
        _, values, vectors = np.linalg.svd(q[order[slice(*ends[group])]], full_matrices=False)
        yield values**2, vectors


def blind_directions(hat: Hat, codes: Indices, sums: Array) -> Array:
    """The directions that live on a single group. Unshrunken, they leave the groups' sums short of rank."""
    spread = np.linalg.eigvalsh(sums.T @ sums)
    rounding = LEVERAGE_ROUNDING * hat.residuals @ hat.residuals / len(codes)
    if hat.is_saturated or (not hat.is_shrunken and spread[0] > max(_NEARLY_SINGULAR * spread[-1], rounding)):
        return np.zeros((0, hat.width))
    q = hat.unshrunken_rows()
    suspects = np.flatnonzero(np.bincount(codes, squared_lengths(q.T)) > 1 - LEVERAGE_ROUNDING)
    found = [vectors[1 - values < LEVERAGE_ROUNDING] for values, vectors in _by_group(q, codes, suspects)]
    return np.vstack([np.zeros((0, hat.width)), *found])


def jackknife(hat: Hat, codes: Indices, sums: Array) -> Array:
    """How far the coordinates fall without each group: (I - Q_g'Q_g)^-1 Q_g'e_g."""
    moves = np.zeros_like(sums)
    for group, (values, vectors) in enumerate(_by_group(hat.rows(), codes, np.arange(len(sums)))):
        seen = 1 - values >= LEVERAGE_ROUNDING
        moves[group] = (vectors[seen] @ sums[group] / (1 - values[seen])) @ vectors[seen]
    return moves
