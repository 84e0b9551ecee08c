"""Partial least squares."""

from dataclasses import dataclass

import numpy as np

from mcdiag.core.linalg import Array
from mcdiag.core.solve.estimate import Estimate
from mcdiag.core.solve.pls import LatentBasis, latent_basis
from mcdiag.design.design import Design
from mcdiag.estimators.pcr import ComponentsEstimator
from mcdiag.fitting.family import Family, path_of
from mcdiag.fitting.least_squares import InBasis, SlopesAlone
from mcdiag.fitting.path import Path
from mcdiag.fitting.solved import Solved

NOT_LINEAR = "PLS is not linear in y"


class OnLatentBasis(InBasis):
    why_no_errors = NOT_LINEAR


@dataclass(frozen=True, eq=False, kw_only=True)
class PLSEstimator(ComponentsEstimator):
    def label(self, family: Family) -> str:
        return f"pls {self.chosen_by if self.rule else self.value}{'' if self.scale else ', unscaled'}"

    @property
    def name(self) -> str:
        return "Partial Least Squares"

    @property
    def trace_title(self) -> str:
        return f"{self.name} Trace"

    @property
    def note(self) -> str:
        if self.scale:
            return "Components are made from the standardised predictors."
        return "Components are made from the centred predictors, so they depend on the predictors' units."

    @property
    def is_in_sas(self) -> bool:
        return False

    def solve(self, design: Design, family: Family) -> Solved:
        return OnLatentBasis(design, Estimate.least_squares(self._up_to(design, self.value)))

    def along(self, design: Design, family: Family, values: np.ndarray) -> Array:
        return self._up_to(design, int(values.max())).params_of_leading(values)

    def path(self, design: Design, family: Family, values: np.ndarray) -> Path:
        basis = self._up_to(design, int(values.max()))
        shares = basis.leading(values)
        pairs = zip(basis.std_params(shares), shares.sum(axis=1), strict=True)
        fits = [SlopesAlone(design, slopes, used, NOT_LINEAR) for slopes, used in pairs]
        return path_of(family, fits, x_variance=shares @ basis.x_shares)

    def _up_to(self, design: Design, count: int) -> LatentBasis:
        return latent_basis(design.as_fitted, count, self.scale)
