"""Restrictions substituted into a design, and the ordinary fit of the coefficients that they leave free."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from mcdiag.core.inference import anova
from mcdiag.core.inference.wald import FTest, Inference
from mcdiag.core.linalg import Array, Indices, Mask, weighted_sums
from mcdiag.core.solve.estimate import Estimate
from mcdiag.core.solve.rank import solve
from mcdiag.core.solve.restriction import NO_MOVE, free_moments, open_directions, restriction_of
from mcdiag.design.design import Design
from mcdiag.design.encoding.patsy_spec import read_hypothesis
from mcdiag.errors import DataError, McdiagError, warn
from mcdiag.results.summaries import tables
from mcdiag.wording import listing


class Substitution:
    """``solution``, ``estimate`` and ``inference`` are of the free coefficients; the rest is of them all."""

    def __init__(self, design: Design, constraints: Array, targets: Array) -> None:
        self.design, self._constraints, self._targets = design, constraints, targets
        restriction = restriction_of(constraints, targets, design.as_fitted)
        if restriction is None:
            raise DataError(
                f"The restrictions contradict each other: no coefficients meet {listing(self.equations)}. "
                "Change one, or leave it out."
            )
        self.restriction, self.mixing = restriction, restriction.mixing()
        self.solution = solve(free_moments(restriction, self.mixing, design.about_means))
        self.estimate = Estimate.least_squares(self.solution)

    def on(self, design: Design) -> "Substitution":
        """The same restrictions on other rows. A column that a selection has dropped there has the coefficient 0."""
        places = {name: j for j, name in enumerate(self.design.layout.param_names)}
        padded = np.column_stack([self._constraints, np.zeros(len(self._targets))])
        return Substitution(
            design, padded[:, [places.get(name, -1) for name in design.layout.param_names]], self._targets
        )

    @property
    def equations(self) -> list[str]:
        names = self.design.layout.param_names
        return [_equation(row, target, names) for row, target in zip(self._constraints, self._targets, strict=True)]

    @property
    def params(self) -> Array:
        return self.restriction.offset + self.restriction.spread(self.estimate.params)

    @cached_property
    def cov_root(self) -> Array:
        return self.restriction.spread(self.estimate.cov_root)

    @property
    def aliased(self) -> Indices:
        return self.restriction.free[self.solution.aliased + self.solution.moments.first_slope]

    @cached_property
    def open_directions(self) -> Array:
        """A column for each way in which the params can still move with no change to the fit."""
        return open_directions(self.restriction, self.solution)

    @property
    def undetermined(self) -> Mask:
        return np.asarray(self.open_directions.any(axis=1))

    def cannot_predict(self, rows: Array) -> Mask:
        """The rows of X that break an exact dependence which the restrictions do not settle."""
        if not len(self.aliased):
            return np.zeros(len(rows), dtype=bool)
        columns = np.column_stack([np.ones((len(rows), self.restriction.first_slope)), rows])
        moves = np.abs(columns @ self.open_directions) > NO_MOVE * (np.abs(columns) @ np.abs(self.open_directions))
        return np.asarray(moves.any(axis=1) & self.design.solution.breaks_relations(rows).any(axis=1))

    @property
    def rsquared(self) -> float:
        return float(1 - self.estimate.ssr / tables.spreads(self.design)[-1] ** 2)

    @cached_property
    def inference(self) -> Inference:
        return self.design.inference(self.estimate, self.mixing)

    @cached_property
    def test(self) -> FTest:
        """Wald's, of those combinations of the restrictions that the unrestricted fit can estimate."""
        solution, restriction = self.design.solution, self.restriction
        unrestricted = self.design.inference(Estimate.least_squares(solution))
        count = round(self.estimate.df_resid - unrestricted.estimate.df_resid)
        weights = anova.estimable_combinations(solution, restriction.constraints, count)
        contrasts = weighted_sums(weights @ restriction.constraints, unrestricted.estimate.cov_root)
        return unrestricted.on_coordinates(contrasts, weights @ restriction.targets)

    def testable(self, constraints: Array, targets: Array, separately: bool) -> tuple[Array, Array]:
        """A further hypothesis, as one about the free coefficients."""
        on_free, aims = self.restriction.on_free(constraints, targets)
        is_settled = ~on_free.any(axis=1)
        both = np.vstack([self._constraints, constraints]), np.append(self._targets, targets)
        if is_settled.any() if separately else is_settled.all() or not restriction_of(*both, self.design.as_fitted):
            raise McdiagError(
                "The restrictions already say whether this hypothesis holds. Test it in the unrestricted fit."
            )
        return on_free, aims

    def remove_data(self) -> None:
        inference, self.design = self.inference, self.design.without_rows()
        moments = free_moments(self.restriction, self.mixing, self.design.about_means)
        self.solution = replace(self.solution, moments=moments)
        self.estimate = Estimate.least_squares(self.solution)
        self.inference = replace(inference.without_rows(), estimate=self.estimate)


def substituted(design: Design, typed: Any) -> Substitution:
    """The user's restrictions, with the checks and warnings of a fit that was asked for."""
    names = design.layout.param_names
    is_blank = typed is None or (isinstance(typed, str | list) and not "".join(map(str, typed)).strip())
    constraints, targets = (np.zeros(0), np.zeros(0)) if is_blank else read_hypothesis(typed, names)
    if not constraints.any():
        raise McdiagError('restrict() needs an equation in the coefficients, such as "x1 = x2".')
    if not (np.isfinite(constraints).all() and np.isfinite(targets).all()):
        raise McdiagError("The numbers in a restriction must be finite.")
    if constraints[:, : design.layout.first_slope].any():
        design.about_means.require_means("A restriction on the intercept")
    found = Substitution(design, constraints, targets)
    if found.solution.moments.constant[-1]:
        raise DataError("The restrictions alone reproduce the response exactly, so there is nothing left to fit.")
    if found.test.is_beyond_covariance:
        reason = design.inference(Estimate.least_squares(design.solution)).why_no_test
        warn(f"There is no F test of the restrictions: {reason}")
    if aliased := [names[j] for j in found.aliased]:
        warn(
            f"The restrictions leave an exact dependence, so the coefficient of {listing(aliased)} is set to 0. "
            "Add a restriction, or remove a column."
        )
    return found


def _equation(weights: Array, target: float, names: list[str]) -> str:
    parts = []
    for j in np.flatnonzero(weights):
        size = "" if abs(weights[j]) == 1 else f"{abs(weights[j]):.10g} * "
        parts.append(f"{'-' if weights[j] < 0 else '+'} {size}{names[j]}")
    return f"{' '.join(parts).removeprefix('+ ') or 0} = {target + 0.0:.10g}"
