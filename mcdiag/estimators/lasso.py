"""The lasso and the elastic net."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self, cast

import numpy as np

from mcdiag.arguments import number
from mcdiag.core.linalg import Array
from mcdiag.core.sparse.net_penalty import NetPenalty
from mcdiag.design.design import Design
from mcdiag.errors import DataError
from mcdiag.estimators.bounds import Bounds
from mcdiag.estimators.lasso_paths import LinearNets, NetsOnTheRows, response_deviation
from mcdiag.estimators.ridge import columns_of
from mcdiag.fitting.estimator import PathEstimator
from mcdiag.fitting.family import Family, path_of
from mcdiag.fitting.glm.family import GLMFamily
from mcdiag.fitting.path import Path
from mcdiag.fitting.solved import Solved
from mcdiag.wording import in_prose, listing


@dataclass(frozen=True, eq=False, kw_only=True)
class LassoEstimator(PathEstimator):
    parameter = "penalty"

    l1_ratio: float = 1.0
    keep: tuple[str, ...] = ()  # the terms that have no penalty
    bounds: Bounds = field(default_factory=Bounds)
    in_a_glm: bool = False  # for the note alone
    found: Array | None = None  # the intercept and the slopes, if tuning came upon them

    def label(self, family: Family) -> str:
        label = f"{self.name.lower()} {self.chosen_by if self.rule else in_prose(self.value)}"
        return label + (f", keep {listing(self.keep)}" if self.keep else "") + (", bounded" if self.bounds else "")

    @property
    def name(self) -> str:
        return "Lasso" if self.l1_ratio == 1 else "Elastic Net"

    @property
    def note(self) -> str:
        if self.keep:
            return f"The penalty is on predictors of variance 1. There is none on {listing(self.keep)}."
        sklearn = "scikit-learn's alpha after scaling, and " if self.l1_ratio == 1 and not self.in_a_glm else ""
        return f"The penalty is on predictors of variance 1. It is {sklearn}glmnet's lambda."

    def checked(self, design: Design, value: Any) -> float:
        penalty = number("penalty", value)
        if penalty == 0 and not (design.has_error_df and design.rank == design.as_fitted.width):
            plain = "least squares" if design.formula.family is None else "maximum likelihood"
            raise DataError(
                f"penalty=0 is {plain}, which needs more rows than coefficients and no exact dependence. "
                "Use a positive penalty, or leave it out."
            )
        return penalty

    def grid(self, design: Design, family: Family) -> Array:
        return self._nets(design, family).grid()

    def tuned(self, design: Design, family: Family) -> Self:
        if self.rule is None:
            return self
        validation = self.tuning.validation(design)
        nets = self._nets(validation.design, family)
        grid = (nets if validation.design is design else self._nets(design, family)).grid()

        def paths(trainings: Iterator[Design]) -> Iterator[Array]:
            return nets.in_folds(trainings, grid)

        curve = self.tuning.choose(validation, family, self.parameter, grid, paths)
        return replace(
            self, value=curve.chosen, curve=curve, found=None if nets.whole is None else nets.whole[curve.place]
        )

    def solve(self, design: Design, family: Family) -> Solved:
        nets = self._nets(design, family)
        is_found = self.found is not None and self.rule is not None
        solved = nets.near(cast("Array", self.found), self.value) if is_found else next(nets.at(np.array([self.value])))
        if self.bounds:
            solved.on_bound = self.bounds.reached(design, solved.slopes)
        return solved

    def path(self, design: Design, family: Family, values: np.ndarray) -> Path:
        fits = [fit if family.is_linear else fit.without_rows() for fit in self._nets(design, family).at(values)]
        nonzero = [int(np.count_nonzero(fit.slopes)) for fit in fits]
        return replace(path_of(family, fits, edf=[fit.edf for fit in fits], nonzero=nonzero), design=design)

    def _nets(self, design: Design, family: Family) -> LinearNets | NetsOnTheRows:
        def unit_of(part: Design) -> NetPenalty:
            return self._unit(part, family)

        if family.is_linear:
            return LinearNets(design, unit_of)
        return NetsOnTheRows(design, unit_of, cast("GLMFamily", family).specification)

    def _unit(self, design: Design, family: Family) -> NetPenalty:
        """A penalty of 1 in original units, as it is added to half the sum of squares or half the deviance."""
        moments = design.as_fitted
        sizes = np.where(moments.constant, 1.0, moments.lengths)[:-1]
        if self.keep:
            sizes[columns_of(design, self.keep)] = 0.0
        absolute = self.l1_ratio * math.sqrt(moments.weight) * sizes
        squared = np.zeros(len(sizes))
        if self.l1_ratio < 1:
            squared = (1 - self.l1_ratio) / response_deviation(design, family) * sizes * sizes
        unbounded = np.full(len(sizes), np.inf)
        unit = NetPenalty(absolute, squared, *(self.bounds.on(design) if self.bounds else (-unbounded, unbounded)))
        return unit.holding(moments.constant[:-1]) if np.count_nonzero(moments.constant[:-1]) else unit
