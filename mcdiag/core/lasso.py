"""The lasso's path, by least angle regression: the b that minimise b'Gb - 2c'b + 2t |b|_1 as t falls.

Between two knots the active coefficients are u - t v, and every other column's pull c - Gb is linear
in t. A knot is where a pull reaches t, and its column enters; or a coefficient reaches 0, and leaves.
"""

from collections.abc import Iterator

import numpy as np

from mcdiag.core.linalg import Array, ratio

_SAME_KNOT = 1e-12  # a relative fall in t that is only rounding
_KNOTS_PER_COLUMN = 50  # far more than any path has; it stops a cycle among ties


def lasso_knots(gram: Array, c: Array, floor: float = 0.0) -> Iterator[Array]:
    """The solution at each knot after the first, where it is 0; and last, at t = ``floor``."""
    signs, t = np.zeros(len(c)), float(np.abs(c).max())
    moved = int(np.abs(c).argmax())
    signs[moved] = np.sign(c[moved])
    for _ in range(_KNOTS_PER_COLUMN * len(c)):
        active = np.flatnonzero(signs)
        rows = gram[active]
        u, v = np.linalg.solve(rows[:, active], np.column_stack([c[active], signs[active]])).T
        pull, drift = c - u @ rows, v @ rows
        knots = np.array([ratio(pull, 1 - drift), ratio(-pull, 1 + drift)])  # on entering as positive or negative
        knots[np.array([drift >= 1, drift <= -1])] = 0.0
        knots[:, active] = np.where(v * signs[active] < 0, ratio(u, v), 0.0)
        knots[knots[:, moved] >= t * (1 - _SAME_KNOT), moved] = 0.0
        side, moved = divmod(int(knots.argmax()), len(c))
        t = min(t, max(float(knots[side, moved]), floor))
        b = np.zeros(len(c))
        b[active] = u - t * v
        if t <= floor:
            yield b
            return
        b[moved], signs[moved] = 0.0, 0.0 if signs[moved] else (1.0, -1.0)[side]
        yield b
