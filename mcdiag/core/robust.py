"""Per-row quantities in the orthonormal basis, where units cannot hurt."""

import numpy as np

from mcdiag.core.blocks import map_blocks
from mcdiag.core.estimate import Basis
from mcdiag.core.linalg import Array, squared_lengths
from mcdiag.core.sample import Rows


def orthonormal_rows(basis: Basis, rows: Rows, part: slice = slice(None)) -> Array:
    """Rows of Q, whose orthonormal columns span the weighted design."""
    scores = basis.scores(rows.predictors[part])
    return scores if rows.weights is None else scores * rows.root_weights(part)[:, None]


def room_left(q: Array) -> Array:
    """1 - h for rows of Q; NaN for a row without which the design would lose rank."""
    room = 1 - squared_lengths(q.T)
    return np.where(room > 1e-10, room, np.nan)


def heteroscedastic_meat(basis: Basis, rows: Rows, residuals: Array, power: int) -> Array:
    """Q' diag(e^2 / (1 - h)^power) Q. A row of leverage 1 has no residual, and adds nothing."""

    def add_up(part: slice) -> Array:
        q, errors = orthonormal_rows(basis, rows, part), residuals[part]
        if power:
            errors = np.nan_to_num(errors / room_left(q) ** (power / 2))
        q *= errors[:, None]
        return q.T @ q

    return np.asarray(np.sum(map_blocks(add_up, *rows.matrix.shape), axis=0))
