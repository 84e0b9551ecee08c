"""Linear restrictions: substituted into a design, which leaves the ordinary fit of the coefficients that are free."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from mcdiag.core.inference import anova
from mcdiag.core.inference.wald import FTest, Inference
from mcdiag.core.linalg import Array, Indices, Mask, lengths, weighted_sums
from mcdiag.core.solve.estimate import Estimate
from mcdiag.core.solve.inequalities import shortest_move
from mcdiag.core.solve.rank import solve
from mcdiag.core.solve.restriction import CANCELLED, NO_MOVE, free_moments, open_directions, restriction_of
from mcdiag.design.design import Design
from mcdiag.errors import DataError, McdiagError
from mcdiag.estimators.bounds import ON_A_BOUND
from mcdiag.fitting.estimator import Estimator, Plain
from mcdiag.fitting.family import Family
from mcdiag.fitting.glm.family import GLMFamily
from mcdiag.fitting.glm.reweighted import Reweighted
from mcdiag.fitting.solved import Solved, spreads
from mcdiag.wording import listing

CHEAP = 1e5  # how much further a move along an exact dependence goes than any other, for the same loss


@dataclass(frozen=True, eq=False)
class Restricted(Estimator):
    """Rows [R, q] of the ``equations`` R b = q and the ``inequalities`` R b >= q. R has a column for each name."""

    is_restricted = True

    names: list[str]
    equations: Array
    inequalities: Array

    def label(self, family: Family) -> str:
        return "restricted"

    @property
    def has_inequalities(self) -> bool:
        return bool(len(self.inequalities))

    @property
    def written(self) -> list[str]:
        """The equations, then the inequalities."""
        return _written(self.equations, self.inequalities, self.names)

    def solve(self, design: Design, family: Family) -> Solved:
        """A column that a selection has dropped from these rows has the coefficient 0, whatever its own bounds."""
        places = {name: j for j, name in enumerate(self.names)}
        columns = [*(places.get(name, -1) for name in design.layout.param_names), -2]
        equations, inequalities = (
            np.column_stack([rows, np.zeros(len(rows))])[:, columns] for rows in (self.equations, self.inequalities)
        )
        inequalities = inequalities[inequalities[:, :-1].any(axis=1)]
        solved = family.by_least_squares(design, lambda working: _within(working, equations, inequalities))
        if not isinstance(solved, Reweighted):
            return solved
        return RestrictedMaximum(design, solved.specification, solved.point("restrict()"), solved.linear)

    def unbiased(self) -> Estimator:
        if not self.has_inequalities:
            return self
        return replace(self, inequalities=self.inequalities[:0]) if len(self.equations) else Plain()


def _within(design: Design, equations: Array, inequalities: Array) -> Solved:
    """Least squares. The inequalities that hold the fit back are found, and then imposed as equations."""
    loose = Substitution(design, equations)
    if not _shortfalls(inequalities, loose.params).any():
        return loose
    rows, aims = inequalities[:, :-1], inequalities[:, -1]
    moves = np.nan_to_num(np.hstack([loose.cov_root, loose.cheap_moves()]))  # an intercept with no means is unknown
    effects = rows @ moves
    effects[np.abs(effects) <= CANCELLED * (np.abs(rows) @ np.abs(moves))] = 0.0
    gaps = aims - weighted_sums(rows, loose.params)
    found = shortest_move(effects, np.where(gaps > 0, _shortfalls(inequalities, loose.params), gaps))
    if found is None:
        raise _contradiction(_written(equations, inequalities, design.layout.param_names))
    binding = found[1]
    while True:  # more than once only if an exact dependence is left, and setting a column to 0 breaks an inequality
        held = Substitution(design, np.vstack([equations, inequalities[binding]]))
        if not (broken := _shortfalls(inequalities, held.params) * ~binding).any():
            return OnBounds(loose, held, inequalities)
        binding[broken.argmax()] = True


def _slack(inequalities: Array, params: Array) -> Array:
    """How far each is from its limit, with 0 for what is only rounding."""
    rows, aims = inequalities[:, :-1], inequalities[:, -1]
    slack = weighted_sums(rows, params) - aims
    return np.where(np.abs(slack) > CANCELLED * (weighted_sums(np.abs(rows), np.abs(params)) + np.abs(aims)), slack, 0)


def _shortfalls(inequalities: Array, params: Array) -> Array:
    return np.maximum(-_slack(inequalities, params), 0.0)


class Substitution(Solved):
    """``free``, ``estimate`` and ``inference`` are of the free coefficients; the rest is of them all."""

    from_rows = ("joint_test",)

    def __init__(self, design: Design, equations: Array) -> None:
        restriction = restriction_of(equations[:, :-1], equations[:, -1], design.as_fitted)
        if restriction is None:
            raise _contradiction(_written(equations, equations[:0], design.layout.param_names))
        self.restriction = restriction
        self._mixing = restriction.mixing()
        moments = free_moments(self._mixing, design.about_means)
        self.free = solve(moments if restriction.keeps_intercept else moments.uncentred)
        self.estimate = Estimate.least_squares(self.free)
        at_means = self._mixing.apply(np.append(design.as_fitted.means[:-1], 0.0)[None])
        level = float(self.estimate.predict(at_means[:, :-1])[0] - at_means[0, -1])
        params = restriction.offset + restriction.spread(self.estimate.params)
        super().__init__(design, params, level, self.estimate.ssr)
        self.edf = self.estimate.edf
        self.df_resid = self.estimate.df_resid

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
        return _test_of(self, self.design.inference(self.design.least_squares))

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

    def cheap_moves(self) -> Array:
        """Those along an exact dependence, on a scale far beyond that of ``cov_root``."""
        directions = self._open_directions
        sizes = self.design.layout.per_param(self.design.as_fitted.raw_lengths[:-1], 0.0)
        costs = lengths(directions * sizes[:, None])
        return np.asarray(directions * CHEAP / np.where(costs > 0, costs, 1.0))

    @cached_property
    def _open_directions(self) -> Array:
        """A column for each way in which the params can still move with no change to the fit."""
        return open_directions(self.restriction, self.free)


class OnBounds(Solved):
    """The fit that some inequalities have ``held`` back from the ``loose`` one, which meets the equations alone."""

    why_no_errors = ON_A_BOUND

    def __init__(self, loose: Substitution, held: Substitution, inequalities: Array) -> None:
        params, reached = held.params.copy(), inequalities[_slack(inequalities, held.params) <= 0]
        for row in reached[np.count_nonzero(reached[:, :-1], axis=1) == 1]:
            j = np.flatnonzero(row)[0]
            params[j] = row[-1] / row[j] + 0.0
        super().__init__(held.design, params, held.level, held.misfit)
        self.on_bound = np.asarray(reached[:, :-1].any(axis=0))
        self.loose = loose
        self.edf = held.edf
        self.df_resid = held.df_resid

    @property
    def joint_test(self) -> FTest:
        return self.loose.joint_test

    @property
    def aliased(self) -> Indices:
        return np.asarray(self.loose.aliased[self.params[self.loose.aliased] == 0])

    @property
    def is_undetermined(self) -> Mask:
        return self.loose.is_undetermined

    @property
    def is_fixed(self) -> Mask:
        return self.loose.is_fixed

    def cannot_predict(self, x: Array) -> Mask:
        return self.loose.cannot_predict(x)


class RestrictedMaximum(Reweighted):
    """A GLM's fit, with the test of its equations."""

    from_rows = (*Reweighted.from_rows, "joint_test")

    @cached_property
    def joint_test(self) -> FTest:
        """There is none if the unrestricted fit is separated."""
        loose = substitution_of(self)
        if not len(loose.restriction.targets):
            return FTest(math.nan, math.nan, 0, self.df_resid)
        unrestricted = GLMFamily(self.specification).maximum(self.design)
        if not unrestricted.converged:
            return FTest(math.nan, math.nan, len(loose.restriction.targets), math.nan)
        inference = unrestricted.inference
        test = _test_of(loose, inference)
        return test if inference.use_t else test._replace(pvalue=inference.pvalue_of(test), df_denom=math.inf)


def substitution_of(solved: Solved) -> Substitution:
    """The least-squares fit to the equations alone that is behind any restricted fit; a GLM's is its last step."""
    linear = solved.linear if isinstance(solved, Reweighted) else solved
    return linear.loose if isinstance(linear, OnBounds) else cast("Substitution", linear)


def _test_of(solved: Substitution, unrestricted: Inference) -> FTest:
    """Wald's, of those combinations of the equations that the unrestricted fit can estimate."""
    restriction = solved.restriction
    count = round(solved.df_resid - unrestricted.estimate.df_resid)
    if not len(restriction.targets):
        return FTest(math.nan, math.nan, 0, solved.df_resid)
    weights = anova.estimable_combinations(solved.design.solution, restriction.constraints, count)
    contrasts = weighted_sums(weights @ restriction.constraints, unrestricted.estimate.cov_root)
    return unrestricted.on_coordinates(contrasts, weights @ restriction.targets)


def _contradiction(written: list[str]) -> DataError:
    return DataError(
        f"The restrictions contradict each other: no coefficients meet {listing(written)}. Change one, or leave it out."
    )


def _written(equations: Array, inequalities: Array, names: list[str]) -> list[str]:
    signed = [(row, "=") for row in equations]
    signed += [(row, ">=") if (row[:-1] > 0).any() else (-row, "<=") for row in inequalities]
    return [f"{written_sum(row[:-1], names)} {sign} {row[-1] + 0.0:.10g}" for row, sign in signed]


def written_sum(weights: Array, names: list[str]) -> str:
    parts = []
    for j in np.flatnonzero(weights):
        size = "" if abs(weights[j]) == 1 else f"{abs(weights[j]):.10g} * "
        parts.append(f"{'-' if weights[j] < 0 else '+'} {size}{names[j]}")
    return " ".join(parts).removeprefix("+ ") or "0"
