"""The lasso and the elastic net."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from mcdiag.arguments import number
from mcdiag.core.linalg import Array
from mcdiag.core.solve.estimate import params_of
from mcdiag.core.sparse.elastic_net import ElasticNet
from mcdiag.design.design import Design
from mcdiag.errors import DataError
from mcdiag.fitting.estimator import PathEstimator
from mcdiag.fitting.family import Family, path_of
from mcdiag.fitting.least_squares import SlopesAlone
from mcdiag.fitting.path import Path
from mcdiag.fitting.solved import Solved
from mcdiag.wording import in_prose


@dataclass(frozen=True, eq=False, kw_only=True)
class LassoEstimator(PathEstimator):
    parameter = "penalty"

    l1_ratio: float = 1.0
    found: Array | None = None  # the standardised slopes, if tuning came upon them

    def label(self, family: Family) -> str:
        return f"{self.name.lower()} {self.chosen_by if self.rule else in_prose(self.value)}"

    @property
    def name(self) -> str:
        return "Lasso" if self.l1_ratio == 1 else "Elastic Net"

    @property
    def note(self) -> str:
        sklearn = "scikit-learn's alpha after scaling, and " if self.l1_ratio == 1 else ""
        return f"The penalty is on predictors of variance 1. It is {sklearn}glmnet's lambda."

    def checked(self, design: Design, value: Any) -> float:
        penalty = number("penalty", value)
        if penalty == 0 and not (design.has_error_df and design.rank == design.as_fitted.width):
            raise DataError(
                "penalty=0 is least squares, which needs more rows than coefficients and no exact dependence. "
                "Use a positive penalty, or leave it out."
            )
        return penalty

    def grid(self, design: Design, family: Family) -> Array:
        return self._net(design).grid(design.solution if design.has_error_df else None)

    def tuned(self, design: Design, family: Family) -> Self:
        """The path on all the rows is each fold's first guess."""
        if self.rule is None:
            return self
        grid = self.grid(design, family)
        whole = self._net(design).path(grid)

        def paths(trainings: Iterator[Design]) -> Iterator[Array]:
            return (params_of(each.as_fitted, self._net(each).path(grid, whole)) for each in trainings)

        curve = self.tuning.choose(self.tuning.validation(design), family, self.parameter, grid, paths)
        return replace(self, value=curve.chosen, curve=curve, found=whole[curve.place])

    def solve(self, design: Design, family: Family) -> Solved:
        net = self._net(design)
        slopes = net.at(np.array([self.value]))[0] if self.found is None else self.found
        return _solved(design, net, slopes, self.value)

    def path(self, design: Design, family: Family, values: np.ndarray) -> Path:
        net = self._net(design)
        path = net.at(values)
        fits = [_solved(design, net, slopes, penalty) for slopes, penalty in zip(path, values, strict=True)]
        return path_of(family, fits, edf=[fit.edf for fit in fits], nonzero=np.count_nonzero(path, axis=1))

    def _net(self, design: Design) -> ElasticNet:
        return ElasticNet(design.as_fitted, self.l1_ratio)


def _solved(design: Design, net: ElasticNet, slopes: Array, penalty: float) -> Solved:
    return SlopesAlone(design, slopes, net.edf(slopes, penalty), "The lasso is not linear in y")
