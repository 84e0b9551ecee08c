"""Ridge by least squares with a prior, bounds, or a penalty on another design's scale, as a GLM's steps need."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcdiag.core.linalg import Array, Indices, ratio
from mcdiag.core.solve.estimate import Estimate
from mcdiag.core.solve.inequalities import ridge_root, shortest_move
from mcdiag.core.solve.spectrum import RidgeBasis, decompose_beside, shifted
from mcdiag.design.design import Design
from mcdiag.errors import DataError
from mcdiag.estimators.bounds import ON_A_BOUND, Bounds
from mcdiag.fitting.least_squares import InBasis, SlopesAlone
from mcdiag.fitting.solved import Solved


@dataclass(frozen=True, eq=False)
class RidgeProblem:
    """The least ssr + k sum (length_j (b_j - prior_j))^2 within the ``bounds``, with the ``kept`` columns left out of
    the sum. The ``lengths`` are by default the design's own.
    """

    design: Design
    kept: Indices
    prior: Array
    bounds: Bounds
    lengths: Array | None = None

    @cached_property
    def basis(self) -> RidgeBasis:
        return shifted(self._about_zero, self.prior)

    def penalty(self, k: float, slopes: Array) -> float:
        if k == math.inf:
            return 0.0  # every penalised slope is held still
        return k * float(np.sum((self._sizes * self.design.about_means.lengths[:-1] * (slopes - self.prior)) ** 2))

    def params(self, ks: Array) -> Array:
        """A row for each k, which starts with an intercept."""
        if not self.bounds:
            return self.basis.params(self.basis.ridge(ks))
        return self.design.about_means.with_intercepts(np.array([self._within_bounds(k)[0] for k in ks]))

    def solved(self, k: float) -> Solved:
        design = self.design
        if self.bounds:
            slopes, edf = self._within_bounds(k)
            if (on_bound := self.bounds.reached(design, slopes)).any():
                solved = SlopesAlone.in_original_units(design, slopes, edf, ON_A_BOUND)
                solved.on_bound = on_bound
                return solved
        return InBasis(design, Estimate(self.basis, self.basis.ridge(k)))

    @cached_property
    def _sizes(self) -> Array:
        """The root of the penalty's weight on each standardised slope."""
        own = self.design.about_means.lengths[:-1]
        sizes = np.ones(len(own)) if self.lengths is None else ratio(self.lengths, own)
        sizes[self.design.about_means.constant[:-1]] = 1.0
        sizes[self.kept] = 0.0
        return sizes

    @cached_property
    def _about_zero(self) -> RidgeBasis:
        if self.lengths is None and not len(self.kept):
            return self.design.spectrum
        return decompose_beside(self.design.about_means, self.kept, self._sizes)

    @cached_property
    def _limits(self) -> tuple[Array, Array]:
        return self.bounds.on(self.design)

    def _within_bounds(self, k: float) -> tuple[Array, float]:
        """The slopes, and the trace of the hat matrix of those that no bound holds."""
        lower, upper = self._limits
        basis, moments = self.basis, self.design.about_means
        nearest = self.prior.clip(lower, upper)
        if k == math.inf:
            basis = shifted(self._about_zero, nearest)
        shares = basis.ridge(k)
        is_still = moments.constant[:-1] | ((self._sizes > 0) & (k == math.inf))
        slopes = np.where(is_still, nearest, basis.params(shares)[1:])
        if ((lower <= slopes) & (slopes <= upper)).all():
            return slopes, float(shares.sum())
        root = ridge_root(basis, k, self._sizes) / moments.scales[:-1, None]
        limits = np.append(lower, upper)
        is_set = np.isfinite(limits)
        columns, signs = np.tile(np.arange(len(slopes)), 2)[is_set], np.repeat([1.0, -1.0], len(slopes))[is_set]
        found = shortest_move(signs[:, None] * root[columns], signs * (limits[is_set] - slopes[columns]))
        if found is None:
            raise DataError("The columns are too nearly dependent to be held within these bounds. Use a larger k.")
        move, binding = found
        slopes = (slopes + root @ move).clip(lower, upper)
        slopes[columns[binding]] = limits[is_set][binding]
        held = np.linalg.qr(root[columns[binding]].T)[0][: basis.rank]
        return slopes, float(shares @ (1 - (held**2).sum(axis=1)))
