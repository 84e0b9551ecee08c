"""The fixed effects of a design: their levels, and what they took from each column."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mcdiag.core.linalg import Array, Indices, Mask, ratio, triangle
from mcdiag.core.moments.absorption import Groupings, within
from mcdiag.core.moments.moments import Moments
from mcdiag.core.rows import Labels, Mixing
from mcdiag.formula.library.periods import ranks_of
from mcdiag.locking import one_thread_at_a_time
from mcdiag.wording import counted, listing

UNMOVED = 1e-6  # a sum of changes of about 1 each


@dataclass(frozen=True, eq=False)
class Effects:
    """``values`` has, for each effect, a row for each of its ``levels`` and a column for each of [X, y].

    ``before`` is the columns as they were. ``rounding`` is how much of a value the arithmetic alone may leave.
    """

    names: list[str]
    levels: list[pd.Index]
    components: dict[tuple[int, int], tuple[Indices, Indices]]
    undetermined: list[Array]  # with three or more effects, for which connection is not enough
    groupings: Groupings | None  # None in a fold, and once the rows are gone
    values: list[Array]
    before: Moments
    rounding: Array
    is_taken_whole: Mask

    def mixed(self, mixing: Mixing) -> "Effects":
        sizes = None if mixing.combinations is None else np.abs(mixing.combinations)
        in_size = Mixing(mixing.columns, sizes)
        return replace(
            self,
            values=[np.asfortranarray(mixing.apply(values, shift=False)) for values in self.values],
            before=mixing.moments(self.before),
            rounding=in_size.apply(self.rounding),
            is_taken_whole=in_size.apply((~self.is_taken_whole).astype(float)) == 0,
        )

    def without_rows(self) -> "Effects":
        return replace(self, groupings=None, before=replace(self.before, root=triangle(self.before.root)))

    def absorbed_from(self, matrix: Array, codes: Labels) -> Array:
        """Rows of X or of [X, y], less their effects."""
        width = matrix.shape[1]
        result = within(matrix, self.before.means[:width], [values[:, :width] for values in self.values], codes)
        for j in np.flatnonzero(self.is_taken_whole[:width]):
            result[np.abs(result[:, j]) <= self.rounding[j], j] = 0.0
        return result

    def of_the_response(self, codes: Labels) -> Array:
        parts = (values[column, -1] for values, column in zip(self.values, codes.T, strict=True))
        return np.asarray(functools.reduce(np.add, parts) + self.before.means[-1])

    def shares(self, after: Moments) -> Array:
        """How much of the variance of each column of [X, y] the effects take."""
        return np.where(after.constant, 1.0, 1 - ratio(after.lengths, self.before.lengths) ** 2).clip(0, 1)

    def why_constant(self, column: int) -> str:
        """For a column that they take whole."""
        if self.before.constant[column]:
            return f"does not vary within {self.names[0]}"
        fixed_in = (name for name, rest in self._without_each(column) if rest <= self.rounding[column])
        name = next(fixed_in, None)
        return f"does not vary within {name}" if name else f"is a sum of the effects of {listing(self.names)}"

    def are_linked(self, codes: Labels) -> Mask:
        """Whether each row's levels are connected by the fitted rows, as their sum needs to be known."""
        linked = np.ones(len(codes), dtype=bool)
        for (i, j), (first, second) in self.components.items():
            linked &= first[codes[:, i]] == second[codes[:, j]]
        if self.undetermined:
            moves = np.sum([values[column] for values, column in zip(self.undetermined, codes.T, strict=True)], axis=0)
            linked &= np.abs(moves) < UNMOVED
        return linked

    @one_thread_at_a_time()
    def estimates(self, slopes: Array) -> dict[str, "pd.Series[float]"]:
        """Those of a fit. The first effect holds the constant; the others are 0 at their first level."""
        weights = np.append(-slopes, 1.0)
        values = [effect @ weights for effect in self.values]
        values[0] += self.before.means @ weights
        orders = [ranks_of(levels).argsort() for levels in self.levels]
        for k in range(1, len(values)):
            of_first, sets = self.components[0, k]
            references = values[k][orders[k][np.unique(sets[orders[k]], return_index=True)[1]]]
            values[0], values[k] = values[0] + references[of_first], values[k] - references[sets]
        parts = zip(self.names, values, self.levels, orders, strict=True)
        return {name: pd.Series(each[order], levels[order], name=name) for name, each, levels, order in parts}

    def described(self) -> str:
        each = (
            f"{name} ({counted(len(levels), 'level')})" for name, levels in zip(self.names, self.levels, strict=True)
        )
        text = f"{listing(each)}, absorbed. Only the variation within their levels is used"
        return (
            text
            if len(self.names) < 3
            else f"{text}. With more than two effects, the residual degrees of freedom are conservative"
        )

    def _without_each(self, column: int) -> Iterator[tuple[str, float]]:
        """How far a column is from depending on each effect alone, when the others are flat in each connected set."""
        for k, name in enumerate(self.names):
            spreads = [0.0]
            for pair, sets in self.components.items():
                if k in pair:
                    side = 1 - pair.index(k)
                    values = self.values[pair[side]][:, column]
                    means = np.bincount(sets[side], values) / np.bincount(sets[side])
                    spreads.append(float(np.abs(values - means[sets[side]]).max()))
            yield name, max(spreads)


def as_absorbed(moments: Moments, df: int) -> Moments:
    """The moments of absorbed rows, which have no intercept of their own."""
    return replace(moments.uncentred, absorbed_df=df)
