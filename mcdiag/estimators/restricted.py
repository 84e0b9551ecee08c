"""Linear restrictions: substituted into a design, which leaves the ordinary fit of the coefficients that are free."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcdiag.core.inference import anova
from mcdiag.core.inference.wald import FTest, Inference
from mcdiag.core.linalg import Array, Indices, Mask, lengths, weighted_sums
from mcdiag.core.solve.estimate import Estimate
from mcdiag.core.solve.rank import solve
from mcdiag.core.solve.restriction import NO_MOVE, free_moments, open_directions, restriction_of
from mcdiag.design.design import Design
from mcdiag.errors import DataError, McdiagError
from mcdiag.fitting.estimator import Estimator
from mcdiag.fitting.family import Family
from mcdiag.fitting.solved import Solved, spreads
from mcdiag.wording import listing


@dataclass(frozen=True, eq=False)
class Restricted(Estimator):
    """``constraints @ params = targets``, with a column for each of the ``names``."""

    names: list[str]
    constraints: Array
    targets: Array

    def label(self, family: Family) -> str:
        return "restricted"

    def solve(self, design: Design, family: Family) -> Solved:
        """A column that a selection has dropped from these rows has the coefficient 0."""
        places = {name: j for j, name in enumerate(self.names)}
        padded = np.column_stack([self.constraints, np.zeros(len(self.targets))])
        constraints = padded[:, [places.get(name, -1) for name in design.layout.param_names]]
        return Substitution(design, constraints, self.targets)


class Substitution(Solved):
    """``free``, ``estimate`` and ``inference`` are of the free coefficients; the rest is of them all."""

    from_rows = ("joint_test",)

    def __init__(self, design: Design, constraints: Array, targets: Array) -> None:
        names = design.layout.param_names
        self.equations = [_equation(row, target, names) for row, target in zip(constraints, targets, strict=True)]
        restriction = restriction_of(constraints, targets, design.as_fitted)
        if restriction is None:
            raise DataError(
                f"The restrictions contradict each other: no coefficients meet {listing(self.equations)}. "
                "Change one, or leave it out."
            )
        self.restriction = restriction
        self._mixing = restriction.mixing()
        self.free = solve(free_moments(restriction, self._mixing, design.about_means))
        self._estimate = Estimate.least_squares(self.free)
        at_means = self._mixing.apply(np.append(design.as_fitted.means[:-1], 0.0)[None])
        level = float(self._estimate.predict(at_means[:, :-1])[0] - at_means[0, -1])
        params = restriction.offset + restriction.spread(self._estimate.params)
        super().__init__(design, params, level, self._estimate.ssr)

    @property
    def estimate(self) -> Estimate:
        return self._estimate

    @cached_property
    def inference(self) -> Inference:
        return self.design.inference(self.estimate, self._mixing)

    @cached_property
    def cov_root(self) -> Array:
        return self.restriction.spread(self.estimate.cov_root)

    def contrasts(self, x: Array) -> Array:
        return super().contrasts(self._mixing.apply(np.column_stack([x, np.zeros(len(x))]))[:, :-1])

    def testable(self, constraints: Array, targets: Array, separately: bool) -> tuple[Array, Array]:
        own = self.restriction
        on_free, aims = own.on_free(constraints, targets)
        is_settled = ~on_free.any(axis=1)
        both = np.vstack([own.constraints, constraints]), np.append(own.targets, targets)
        if is_settled.any() if separately else is_settled.all() or not restriction_of(*both, self.design.as_fitted):
            raise McdiagError(
                "The restrictions already say whether this hypothesis holds. Test it in the unrestricted fit."
            )
        return on_free, aims

    @cached_property
    def bse(self) -> Array:
        errors = self.inference.errors(self.cov_root)
        errors[self.aliased] = np.nan
        return errors

    @property
    def vif(self) -> Array:
        """Each slope's variance over what it would be if unrestricted, and uncorrelated with the rest."""
        first = self.design.layout.first_slope
        vif = (lengths(self.cov_root[first:].T) * spreads(self.design)[:-1]) ** 2
        return np.where(self.is_undetermined[first:], np.inf, vif)

    @cached_property
    def joint_test(self) -> FTest:
        """Wald's, of those combinations of the restrictions that the unrestricted fit can estimate."""
        solution, restriction = self.design.solution, self.restriction
        unrestricted = self.design.inference(Estimate.least_squares(solution))
        count = round(self.df_resid - unrestricted.estimate.df_resid)
        weights = anova.estimable_combinations(solution, restriction.constraints, count)
        contrasts = weighted_sums(weights @ restriction.constraints, unrestricted.estimate.cov_root)
        return unrestricted.on_coordinates(contrasts, weights @ restriction.targets)

    @property
    def overall_test(self) -> FTest:
        """There is one only if the restrictions allow the model with no predictors."""
        has_constant = self.design.has_constant
        if self.restriction.targets.any() or self.restriction.keeps_intercept != has_constant:
            return FTest(math.nan, math.nan, 0, self.df_resid)
        return self.inference.overall(np.eye(len(self.cov_root.T))[0] if has_constant else None)

    @property
    def aliased(self) -> Indices:
        return self.restriction.free[self.free.aliased + self.free.moments.first_slope]

    @property
    def is_undetermined(self) -> Mask:
        return np.asarray(self._open_directions.any(axis=1))

    @property
    def is_fixed(self) -> Mask:
        return np.asarray(self.bse == 0)

    def cannot_predict(self, x: Array) -> Mask:
        """Those that break an exact dependence which the restrictions do not settle."""
        if not (broken := super().cannot_predict(x)).any():
            return broken
        columns, directions = (
            np.column_stack([np.ones((len(x), self.restriction.first_slope)), x]),
            self._open_directions,
        )
        moves = np.abs(columns @ directions) > NO_MOVE * (np.abs(columns) @ np.abs(directions))
        return np.asarray(broken & moves.any(axis=1))

    @cached_property
    def _open_directions(self) -> Array:
        """A column for each way in which the params can still move with no change to the fit."""
        return open_directions(self.restriction, self.free)


def _equation(weights: Array, target: float, names: list[str]) -> str:
    parts = []
    for j in np.flatnonzero(weights):
        size = "" if abs(weights[j]) == 1 else f"{abs(weights[j]):.10g} * "
        parts.append(f"{'-' if weights[j] < 0 else '+'} {size}{names[j]}")
    return f"{' '.join(parts).removeprefix('+ ') or 0} = {target + 0.0:.10g}"
