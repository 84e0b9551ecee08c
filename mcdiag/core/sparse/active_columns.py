"""A QR decomposition of some of a matrix's columns, kept up to date as they enter and leave.

Each change costs a few products of a matrix and a vector, and the digits lost go with the condition number of the
columns, where the normal equations would lose those of its square.
"""

import math

import numpy as np
from scipy.linalg import lapack, qr_delete

from mcdiag.core.linalg import Array, Indices
from mcdiag.core.sparse.lars import Segment

_MOSTLY_NEW = 0.5  # if this share of a column's square is outside the others, one projection keeps every digit
_PULL_ROUNDING = 4e-15  # a column that the active ones reproduce has no more, and so has no knot


class ActiveColumns:
    """The lasso's active columns, from a root Z of unit columns with some ``noise`` each, and its response y."""

    def __init__(self, z: Array, y: Array, noise: Array) -> None:
        self._z, self._y, self._noise = z, y, noise
        most = min(z.shape)
        self._q, self._r = np.zeros((len(z), most), order="F"), np.zeros((most, most), order="F")
        self._order: Indices = np.zeros(most, dtype=np.intp)
        self._count = 0
        self._pull, self._drift = y @ z, np.zeros(z.shape[1])

    def segment(self, signs: Array, moved: int) -> Segment | None:
        """After column ``moved`` has entered or left; None, if it cannot enter because the others reproduce it."""
        if not signs[moved]:
            self._remove(moved)
        elif not self._append(moved):
            return None
        active, q, r = self._order[: self._count], self._q[:, : self._count], self._r[:, : self._count]
        effects, turned = self._y @ q, lapack.dtrtrs(r, signs[active], trans=1)[0]
        u, v = lapack.dtrtrs(r, effects)[0], lapack.dtrtrs(r, turned)[0]
        if signs[moved]:  # both change only along the new direction
            along = q[:, -1] @ self._z
            self._pull, self._drift = self._pull - effects[-1] * along, self._drift + turned[-1] * along
        else:
            self._pull, self._drift = (self._y - q @ effects) @ self._z, (q @ turned) @ self._z
        return Segment(active, u, v, np.where(np.abs(self._pull) > _PULL_ROUNDING, self._pull, 0.0), self._drift)

    def _append(self, column: int) -> bool:
        count, q = self._count, self._q[:, : self._count]
        if count == len(self._order):
            return False
        along = self._z[:, column] @ q
        rest = self._z[:, column] - q @ along
        if rest @ rest < _MOSTLY_NEW:
            again = rest @ q
            along, rest = along + again, rest - q @ again
        gap, self._order[count] = math.sqrt(rest @ rest), column
        if gap <= self._noise[self._order[: count + 1]].sum():
            return False
        self._q[:, count], self._r[:count, count], self._r[count, count] = rest / gap, along, gap
        self._count += 1
        return True

    def _remove(self, column: int) -> None:
        """Only the part of the decomposition after the column changes."""
        end, last = self._count, self._count - 1
        place = int((self._order[:end] == column).argmax())
        if place < last:
            q, r = self._q[:, place:end], self._r[place:end, place:end]
            q, r = qr_delete(q, r, 0, which="col", overwrite_qr=True, check_finite=False)
            self._q[:, place:last], self._r[place:last, place:last] = q[:, : last - place], r[: last - place]
            self._r[:place, place:last] = self._r[:place, place + 1 : end]
            self._order[place:last] = self._order[place + 1 : end]
        self._count = last
