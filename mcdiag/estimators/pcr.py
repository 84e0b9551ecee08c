"""Principal components regression: all of some components, and none of the rest."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from mcdiag.arguments import whole
from mcdiag.core.linalg import TIE, Array, Indices
from mcdiag.core.solve.estimate import Basis
from mcdiag.design.design import Design
from mcdiag.design.resampling.cross_validation import CrossValidation
from mcdiag.diagnostics.components.pca import UNSCALED_NOTE, component_basis, require_components, spectrum_of
from mcdiag.errors import DataError
from mcdiag.fitting.estimator import PathEstimator
from mcdiag.fitting.family import Family
from mcdiag.wording import counted

MOST_IN_A_GLM = 50  # components that are tried, or traced, by default


@dataclass(frozen=True, eq=False, kw_only=True)
class ComponentsEstimator(PathEstimator):
    """The ``value`` is the number of components."""

    parameter = "n_components"

    scale: bool = True
    variance: float = 1.0  # for the rule "variance": the share of the predictors' that is to be kept
    chosen: tuple[int, ...] | None = None  # the components' positions, unless they are the first

    def label(self, family: Family) -> str:
        which = self.value if self.chosen is None else [i + 1 for i in self.chosen]
        return f"pcr {self.chosen_by if self.rule else which}{'' if self.scale else ', unscaled'}"

    @property
    def chosen_by(self) -> str:
        return f"variance {self.variance:g}" if self.rule == "variance" else super().chosen_by

    @property
    def name(self) -> str:
        return "Principal Components"

    @property
    def trace_title(self) -> str:
        unscaled = "" if self.scale else "Unscaled "
        return f"{unscaled}{self.name} Trace" if self.chosen is None else f"Trace of the Chosen {unscaled}Components"

    @property
    def note(self) -> str:
        return super().note if self.scale else UNSCALED_NOTE

    @property
    def is_in_sas(self) -> bool:
        return self.scale and self.chosen is None

    def used(self, design: Design) -> Indices:
        """The positions of the components that are regressed on. A fold may have fewer than were asked for."""
        positions = np.arange(self.value) if self.chosen is None else np.array(self.chosen, dtype=np.intp)
        return positions[positions < design.spectrum.rank]

    def basis(self, design: Design) -> Basis:
        every = component_basis(design, self.scale)
        return every if self.chosen is None else every.take(self.used(design))

    def shares(self, basis: Basis, values: Any) -> Array:
        return basis.leading(values)

    def along(self, design: Design, family: Family, values: np.ndarray) -> Array:
        return (
            self.basis(design).params_of_leading(values) if family.is_linear else super().along(design, family, values)
        )

    def checked(self, design: Design, value: Any) -> int:
        if self.chosen is not None:
            return whole("n_components", value, 0, len(self.chosen))
        require_components(design.spectrum, count := whole("n_components", value))
        require_error_df(design.as_fitted.df, count)
        return count

    def grid(self, design: Design, family: Family) -> Indices:
        return np.arange(min(design.spectrum.rank, np.inf if family.is_linear else MOST_IN_A_GLM) + 1, dtype=np.intp)

    def tried(self, design: Design, family: Family, validation: CrossValidation) -> Indices:
        """As many as every training set can hold."""
        fewest_df = design.as_fitted.df - max(held_out.as_fitted.df + 1 for held_out in validation.held_out)
        return self.grid(design, family)[: fewest_df + 1]

    def traced(self, design: Design, family: Family, marked: float | None = None) -> Indices:
        if self.chosen is not None:
            return np.arange(len(self.chosen) + 1)
        spectrum_of(design)
        return self.grid(design, family)[: design.as_fitted.df]

    def tuned(self, design: Design, family: Family) -> Self:
        if self.rule is not None and not design.spectrum.rank:
            return replace(self, value=0, curve=None)
        if self.rule != "variance":
            return super().tuned(design, family)
        eigenvalues = component_basis(design, self.scale).eigenvalues
        enough = int(np.searchsorted(np.cumsum(eigenvalues) / eigenvalues.sum(), self.variance * (1 - TIE))) + 1
        return replace(self, value=min(enough, design.as_fitted.df - 1))


def require_error_df(df: int, count: int) -> None:
    if count >= df:
        raise DataError(f"{counted(count, 'component')} would fit all {df + 1} rows exactly. Keep at most {df - 1}.")
