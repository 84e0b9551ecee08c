"""What an estimator is: a frozen request, which holds no rows and so can be made again on any."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from mcdiag.core.linalg import Array
from mcdiag.core.resampling.bootstrap import QuickDraws, Units
from mcdiag.core.solve.estimate import Basis
from mcdiag.design.design import Design
from mcdiag.design.resampling.cross_validation import CrossValidation
from mcdiag.fitting.family import Family
from mcdiag.fitting.path import Path
from mcdiag.fitting.solved import Solved
from mcdiag.fitting.tuning import Curve, Tuning


class Estimator:
    is_plain: ClassVar[bool] = False  # least squares or maximum likelihood, with nothing added
    is_restricted: ClassVar[bool] = False  # by equations or inequalities in the params
    is_shrunken: ClassVar[bool] = False  # so it is biased, has no tests, and needs no more rows than columns
    can_absorb_effects: ClassVar[bool] = True

    def label(self, family: Family) -> str:
        """Its name in a comparison."""
        raise NotImplementedError

    @property
    def has_inequalities(self) -> bool:
        """Whether it has any that the ``unbiased`` one does without."""
        return False

    def tuned(self, design: Design, family: Family) -> Self:
        """With every choice that is left to the data made on these rows, whatever it was before."""
        return self

    def solve(self, design: Design, family: Family) -> Solved:
        """The design may be a fold's, with fewer columns that vary. Refuse only if there is no answer at all."""
        raise NotImplementedError

    def solve_from(self, near: Solved | None, design: Design, family: Family) -> Solved:
        """The same, where a fit to these rows with other columns may give it a start."""
        return self.solve(design, family)

    def draws(self, design: Design, family: Family, units: Units) -> QuickDraws | None:
        """Its params for many draws of the design's own rows at once, if there is a way."""
        return None

    def unbiased(self) -> "Estimator":
        """The one whose intervals a bootstrap sets beside its draws."""
        return Plain() if self.is_shrunken else self


class Plain(Estimator):
    is_plain = True

    def label(self, family: Family) -> str:
        return "ols" if family.is_linear else "glm"

    def solve(self, design: Design, family: Family) -> Solved:
        return family.maximum(design)

    def solve_from(self, near: Solved | None, design: Design, family: Family) -> Solved:
        return family.maximum(design, near)

    def draws(self, design: Design, family: Family, units: Units) -> QuickDraws | None:
        return family.draws(design, units)


@dataclass(frozen=True, eq=False, kw_only=True)
class PathEstimator(Estimator):
    """One of a path of fits, at a ``value`` of the ``parameter``. It was given, unless a ``rule`` chooses it.

    By default each fit keeps some ``shares`` of one ``basis``.
    """

    parameter: ClassVar[str]
    is_shrunken = True

    tuning: Tuning
    rule: str | None = None
    value: Any = None
    curve: Curve | None = None  # if cross-validation chose

    @property
    def chosen_by(self) -> str:
        return self.tuning.label if self.rule == "cv" else self.rule or "given"

    @property
    def name(self) -> str:
        """In titles, such as "Ridge"."""
        raise NotImplementedError

    @property
    def trace_title(self) -> str:
        return f"{self.name} Trace"

    @property
    def note(self) -> str:
        """On what scale it works."""
        return "Predictors are centred and scaled to length 1."

    @property
    def is_in_sas(self) -> bool:
        """Whether PROC REG can make the same fits."""
        return False

    def axis(self, family: Family) -> str | None:
        """What plots call the parameter, if not what they usually do."""
        return None

    def basis(self, design: Design) -> Basis:
        raise NotImplementedError

    def shares(self, basis: Any, values: Any) -> Array:
        """For one value, or a row for each of several."""
        raise NotImplementedError

    def grid(self, design: Design, family: Family) -> np.ndarray:
        """Values over the whole range, the simplest first."""
        raise NotImplementedError

    def tried(self, design: Design, family: Family, validation: CrossValidation) -> np.ndarray:
        """Those that cross-validation tries."""
        return self.grid(design, family)

    def traced(self, design: Design, family: Family, marked: float | None = None) -> np.ndarray:
        """Those that a trace shows by default, or about a value that is to be ``marked``."""
        grid = self.grid(design, family)
        return grid if marked is None or np.isinf(marked) else np.union1d(grid, [marked])

    def pictured_up_to(self, design: Design, family: Family, marked: float | None) -> float | None:
        """Where a plot of the default trace ends, if it is to have a linear axis."""
        return None

    def checked(self, design: Design, value: Any) -> float:
        """A value that the user gives."""
        raise NotImplementedError

    def given(self, design: Design, value: Any) -> Self:
        """At the user's value or, if that is None, left to cross-validation."""
        return replace(self, rule="cv") if value is None else replace(self, value=self.checked(design, value))

    def tuned(self, design: Design, family: Family) -> Self:
        if self.rule is None:
            return self
        validation = self.tuning.validation(design)
        grid = self.tried(design, family, validation)

        def paths(trainings: Iterator[Design]) -> Iterator[Array]:
            return (self.along(training, family, grid) for training in trainings)

        curve = self.tuning.choose(validation, family, self.parameter, grid, paths)
        return replace(self, value=curve.chosen, curve=curve)

    def solve(self, design: Design, family: Family) -> Solved:
        basis = self.basis(design)
        return family.in_basis(design, basis, self.shares(basis, self.value))

    def along(self, design: Design, family: Family, values: np.ndarray) -> Array:
        """A row of params for each value."""
        basis = self.basis(design)
        return family.along(design, basis, self.shares(basis, values))

    def path(self, design: Design, family: Family, values: np.ndarray) -> Path:
        """The same fits, for a trace."""
        basis = self.basis(design)
        return family.path(design, basis, self.shares(basis, values))
