"""What a sandwich over clusters of rows needs, beyond each cluster's sum."""

import itertools
from collections.abc import Iterator

import numpy as np

from mcdiag.core.inference.hat import LEVERAGE_ROUNDING, Hat
from mcdiag.core.linalg import Array, Indices, lengths, squared_lengths
from mcdiag.core.moments.absorption import Groupings
from mcdiag.core.pieces import Piece, gathered

SOLE_SUPPORT = 0.25  # the least leverage of a group on which a coefficient rests: 1, less what fixed effects take
_NEARLY_SINGULAR = 1e-8  # the ratio of a meat's eigenvalues from which blind directions are looked for


def _by_group(q: Array, codes: Indices, groups: Indices) -> Iterator[tuple[Array, Array]]:
    """For each of some rising groups, the eigenvalues of Q_g'Q_g that may be nonzero, and their vectors as rows."""
    wanted = np.flatnonzero(np.isin(codes, groups))
    order = wanted[np.argsort(codes[wanted], kind="stable")]
    ordered = gathered([Piece(q, slice(0, q.shape[1]))], order)
    for start, stop in itertools.pairwise([*np.searchsorted(codes[order], groups).tolist(), len(order)]):
        rows = ordered[start:stop]
        if len(rows) > q.shape[1]:
            squares, vectors = np.linalg.eigh(rows.T @ rows)
            yield squares[::-1], vectors.T[::-1]
        else:
            _, values, vectors = np.linalg.svd(rows, full_matrices=False)
            yield values**2, vectors


def blind_directions(hat: Hat, codes: Indices, meat: Array) -> Array:
    """The directions that live on a single group. Unshrunken, they leave the groups' ``meat`` short of rank."""
    none = np.zeros((0, hat.width))
    if hat.is_saturated or not hat.width:
        return none
    if hat.effects is not None and hat.effects.spanning([codes]):
        return np.vstack([none, *_lost_without_a_group(hat.unshrunken_rows(), codes, hat.effects)])
    spread = np.linalg.eigvalsh(meat)
    rounding = LEVERAGE_ROUNDING * hat.residuals @ hat.residuals / len(codes)
    if not hat.is_shrunken and spread[0] > max(_NEARLY_SINGULAR * spread[-1], rounding):
        return none
    q = hat.unshrunken_rows()
    suspects = np.flatnonzero(np.bincount(codes, squared_lengths(q.T)) > 1 - LEVERAGE_ROUNDING)
    found = [vectors[1 - values < LEVERAGE_ROUNDING] for values, vectors in _by_group(q, codes, suspects)]
    return np.vstack([none, *found])


def _lost_without_a_group(q: Array, codes: Indices, effects: Groupings) -> Iterator[Array]:
    """Effects that span the groups spread such a direction over the others, where they alone then reproduce it."""
    suspects = np.flatnonzero(np.bincount(codes, squared_lengths(q.T)) > SOLE_SUPPORT)
    for group, (leverages, _) in zip(suspects, _by_group(q, codes, suspects), strict=True):
        if leverages[0] > SOLE_SUPPORT:
            others = codes != group
            rest = effects.of_some(others).absorbed_from(q[others])
            values, vectors = np.linalg.eigh(rest.T @ rest)
            yield vectors.T[values < LEVERAGE_ROUNDING]


def repaired(meat: Array, cov_root: Array) -> Array:
    """With the negative eigenvalues of the params' covariance set to 0, as Cameron, Gelbach and Miller advise."""
    if not meat.size or np.linalg.eigvalsh(meat)[0] >= 0 or np.isnan(cov_root).any():
        return meat
    cov_root = cov_root[cov_root.any(axis=1)]
    sizes = lengths(cov_root.T)
    back = np.linalg.pinv(cov_root / sizes[:, None]) / sizes
    meat = meat - back @ _negative_part(cov_root @ meat @ cov_root.T) @ back.T
    return meat - _negative_part(meat)  # what rounding hid, among params of very different sizes


def crossed(first: Indices, second: Indices) -> Indices:
    """The clustering by both at once."""
    return np.unique(first * (second.max() + 1) + second, return_inverse=True)[1]


def at_least_each(first: Array, second: Array, both: Array) -> Array:
    """The meat for two clusterings, first + second - both, where neither may add less than nothing to ``both``."""
    return first + second - both - _negative_part(first - both) - _negative_part(second - both)


def _negative_part(matrix: Array) -> Array:
    values, vectors = np.linalg.eigh(matrix)
    return np.asarray(vectors * np.minimum(values, 0) @ vectors.T)


def jackknife(hat: Hat, codes: Indices, sums: Array) -> Array:
    """How far the coordinates fall without each group: (I - Q_g'Q_g)^-1 Q_g'e_g."""
    moves = np.zeros_like(sums)
    for group, (values, vectors) in enumerate(_by_group(hat.rows(), codes, np.arange(len(sums)))):
        seen = 1 - values >= LEVERAGE_ROUNDING
        moves[group] = (vectors[seen] @ sums[group] / (1 - values[seen])) @ vectors[seen]
    return moves
