"""The elastic net's penalty, with a weight and bounds for each slope."""

from typing import NamedTuple

import numpy as np

from mcdiag.core.linalg import Array, Indices, Mask


class NetPenalty(NamedTuple):
    """sum(absolute |b| + squared b^2 / 2), for b from ``lower`` to ``upper``. Several may be stacked as rows.

    A slope's range is cut into pieces by its knots: the bounds, and 0 if it is penalised.
    """

    absolute: Array
    squared: Array
    lower: Array
    upper: Array

    def times(self, factor: float) -> "NetPenalty":
        return NetPenalty(factor * self.absolute, factor * self.squared, self.lower, self.upper)

    def scaled(self, units: Array) -> "NetPenalty":
        """The same penalty, on the slopes times ``units``."""
        return NetPenalty(self.absolute / units, self.squared / units / units, self.lower * units, self.upper * units)

    def take(self, chosen: Indices | int) -> "NetPenalty":
        return NetPenalty(self.absolute[chosen], self.squared[chosen], self.lower[chosen], self.upper[chosen])

    def holding(self, held: Mask) -> "NetPenalty":
        """With some slopes fixed as near to 0 as they may be."""
        lower, upper = (np.where(held, self.nearest_zero, end) for end in (self.lower, self.upper))
        return NetPenalty(self.absolute, self.squared, lower, upper)

    @property
    def infinite(self) -> "NetPenalty":
        """The limit of ever larger multiples."""
        return self.holding(self.absolute > 0).times(0.0)

    @property
    def nearest_zero(self) -> Array:
        return self.clip(np.zeros(self.lower.shape))

    def clip(self, b: Array) -> Array:
        return np.minimum(np.maximum(b, self.lower), self.upper)

    def cost(self, b: Array) -> float:
        return float(self.absolute @ np.abs(b) + self.squared * b @ b / 2)

    def is_between_knots(self, b: Array) -> Mask:
        return np.asarray((b > self.lower) & (b < self.upper) & ((b != 0) | (self.absolute == 0)))

    def ends(self, signs: Array) -> tuple[Array, Array]:
        """Those of the pieces on which the slopes have these signs."""
        sides = signs * self.absolute
        low = np.where(sides > 0, np.maximum(self.lower, 0.0), self.lower)
        return low, np.where(sides < 0, np.minimum(self.upper, 0.0), self.upper)

    def excess(self, b: Array, pull: Array) -> tuple[Array, Array]:
        """How fast the objective falls as each slope moves the way it is pulled; and its sign once it has moved.

        ``pull`` is the loss's gradient downhill. At the minimum no excess is above 0.
        """
        net, is_zero = pull - self.squared * b, b == 0
        signs = np.sign(np.where(is_zero, net, b))
        force = net - self.absolute * signs
        is_free = np.where(force > 0, b < self.upper, b > self.lower)
        return np.where(is_zero, force * signs, np.abs(force)) * is_free, signs

    def onward(self, before: Array, last: Array, share: float) -> Array:
        """The next point of a straight path, a ``share`` of its last step further. No slope passes a knot."""
        low, high = self.ends(np.sign(last))
        onward: Array = last + share * (last - before) * (last != 0)
        return np.minimum(np.maximum(onward, low), high)

    def least_multiple(self, b: Array, pull: Array) -> float:
        """The least multiple of the penalty for which b, the minimum under the ``infinite`` one, is the minimum."""
        signs = np.sign(np.where(b == 0, pull, b))
        can_grow = (self.absolute > 0) & np.where(signs > 0, b < self.upper, b > self.lower)
        resistance = self.absolute + self.squared * np.abs(b)
        return float(((pull * signs)[can_grow] / resistance[can_grow]).max(initial=0.0))

    def unscaled(self, b: Array, units: Array) -> Array:
        """The slopes from the ``scaled`` ones. One that is on a bound is on it exactly."""
        slopes = np.where(b == self.lower * units, self.lower, b / units)
        return self.clip(np.where(b == self.upper * units, self.upper, slopes))
