"""The moments: all that a least-squares statistic needs to know about the rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mcdiag.core.linalg import Array, Indices, Mask, lengths, triangle
from mcdiag.errors import DataError

STORED_ROUNDING = 1e-14  # of a value as it was saved: spreadsheets keep 15 digits
SINGLE_ROUNDING = 2.0**-23  # of one that was saved as float32
ARITHMETIC_ROUNDING = 1e-13  # of a centred column, after the reduction


@dataclass(frozen=True, eq=False)
class Moments:
    """Rows of [X, y] reduced to their means and a root T, with T'T their centred cross-product.

    T has at most min(n - 1, p + 1) rows when built. The response is always the last column.
    """

    nobs: int
    weight: float
    log_weight: float
    means: Array
    root: Array
    centred: bool = True
    stored_rounding: Array | None = None  # of each column, unless all are doubles
    absorbed_df: int = 0  # what fixed effects have taken from the rows
    repeats: int = 0  # how many of the nobs are further copies of a row, by frequency weights
    has_means: bool = True  # if not, ``means`` are zeros that no result may depend on

    @property
    def row_count(self) -> int:
        return self.nobs - self.repeats

    @property
    def mean_weight(self) -> float:
        return self.weight / self.nobs

    @property
    def width(self) -> int:
        """p: the number of predictors."""
        return len(self.means) - 1

    @property
    def first_slope(self) -> int:
        """Its position among the params of a fit: after the intercept, which centring stands for."""
        return int(self.centred)

    @property
    def df(self) -> int:
        """The number of dimensions that the rows leave for predictors and error."""
        return self.nobs - self.first_slope - self.absorbed_df

    @property
    def rounding(self) -> Array:
        """The relative rounding in each column's values."""
        return np.full(len(self.means), STORED_ROUNDING) if self.stored_rounding is None else self.stored_rounding

    @cached_property
    def lengths(self) -> Array:
        """d: the length of each centred column."""
        return lengths(self.root)

    @cached_property
    def raw_lengths(self) -> Array:
        return np.hypot(self.lengths, math.sqrt(self.weight) * self.means)

    @cached_property
    def constant(self) -> Mask:
        """Columns that vary by no more than the rounding in their values."""
        return self.lengths <= self.rounding * self.raw_lengths

    @cached_property
    def scales(self) -> Array:
        """What each column is divided by: d, or inf for a constant, which so becomes zero."""
        return np.where(self.constant, np.inf, self.lengths)

    @cached_property
    def deviations(self) -> Array:
        """Standard deviations with divisor n - 1, whatever the size of the weights."""
        divisor = self.nobs - 1 if self.absorbed_df else self.df
        return self.scales * math.sqrt(self.nobs / (self.weight * max(divisor, 1)))

    @cached_property
    def unit(self) -> Array:
        """T with columns of length 1: it stands for [Z, y/|y|]."""
        return self.root / self.scales

    @cached_property
    def noise(self) -> Array:
        """How much of each unit column may be rounding."""
        return ARITHMETIC_ROUNDING + self.rounding * self.raw_lengths / self.scales

    @property
    def correlations(self) -> Array:
        """R: the predictors' correlation matrix."""
        z = self.unit[:, :-1]
        return z.T @ z

    @cached_property
    def uncentred(self) -> "Moments":
        """The moments for a model through the origin."""
        if self.absorbed_df:
            return self
        self.require_means("Working with uncentred columns, as in a model without an intercept,")
        root = np.vstack([math.sqrt(self.weight) * self.means, self.root])
        return replace(self, means=np.zeros_like(self.means), root=root, centred=False)

    def require_means(self, purpose: str) -> None:
        if not self.has_means:
            raise DataError(
                f"{purpose} needs the means, which are not known here. Give from_correlation mean= and std=, "
                "or use the rows."
            )

    def intercepts(self, slopes: Array) -> Array:
        """For each row of ``slopes``, the intercept that takes the fit through the means."""
        return np.asarray(self.means[-1] - slopes @ self.means[:-1] + (0.0 if self.has_means else np.nan))

    def with_intercepts(self, slopes: Array) -> Array:
        """Some slopes, or each row of them, after its intercept."""
        return np.concatenate([self.intercepts(slopes)[..., None], slopes], axis=-1)

    def with_ones(self) -> "Moments":
        """The uncentred moments of [1, X, y]."""
        root = np.column_stack([np.zeros(len(self.root)), self.root])
        rounding = np.append(STORED_ROUNDING, self.rounding)
        return replace(self, means=np.append(1.0, self.means), root=root, stored_rounding=rounding).uncentred

    def with_zero_response(self) -> "Moments":
        """The moments of [X, 0], from those of X alone."""
        root = np.column_stack([self.root, np.zeros(len(self.root))])
        return replace(self, means=np.append(self.means, 0.0), root=root, stored_rounding=None)

    def take(self, columns: Indices | Sequence[int], response: int = -1) -> "Moments":
        """The moments of some of the predictors."""
        order = np.append(np.asarray(columns, dtype=np.intp), response)
        return replace(self, means=self.means[order], root=self.root[:, order], stored_rounding=self.rounding[order])

    def squared_errors(self, params: Array) -> Array:
        """The sum of squared residuals of each column of ``params``, whose first row is the intercept."""
        at_mean = self.means[-1] - params[0] - self.means[:-1] @ params[1:]
        about_mean = self.root[:, -1:] - self.root[:, :-1] @ params[1:]
        errors: Array = lengths(about_mean) ** 2 + self.weight * at_mean**2
        return errors


def merge(parts: Sequence[Moments]) -> Moments:
    """The moments of all the rows together: the roots stacked, with a row for each gap between means."""
    first, *others = [moments for moments in parts if moments.nobs] or parts[:1]
    weight = first.weight
    means = first.means
    roots = [first.root]
    for other in others:
        share = other.weight / (weight + other.weight)
        gap = other.means - means
        roots += [other.root, math.sqrt(weight * share) * gap[None]]
        weight, means = weight + other.weight, means + share * gap
    root = np.vstack(roots)
    return Moments(
        sum(moments.nobs for moments in parts),
        weight,
        sum(moments.log_weight for moments in parts),
        means,
        triangle(root) if len(root) > len(means) else root,
        stored_rounding=first.stored_rounding,
        repeats=sum(moments.repeats for moments in parts),
    )
