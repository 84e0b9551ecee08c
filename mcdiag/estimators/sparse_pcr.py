"""Regression on sparse principal components."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np

from mcdiag.core.linalg import Array, Indices
from mcdiag.core.solve.estimate import Basis
from mcdiag.core.solve.spectrum import Spectrum
from mcdiag.core.sparse.zou_hastie import (
    SparseComponents,
    Sparsity,
    for_each_penalty,
    penalty_grid,
    score_basis,
    sparse_components,
)
from mcdiag.design.design import Design
from mcdiag.estimators.pcr import ComponentsEstimator
from mcdiag.fitting.family import Family
from mcdiag.fitting.tuning import Curve


@dataclass(frozen=True, eq=False, kw_only=True)
class SparseEstimator(ComponentsEstimator):
    """Extract ``count`` components, and regress on the first ``kept``. Tuning sets ``found``, and which are ``chosen``.

    The rule "cv" chooses one ``penalty``, in place of the ``sparsity``.
    """

    count: int
    kept: int
    sparsity: Sparsity | None
    penalty: Any  # as it was given
    tol: float
    found: SparseComponents | None = None

    def label(self, family: Family) -> str:
        return f"sparse pcr {self.value}"

    @property
    def chosen_by(self) -> str:
        return "given" if self.curve is None else f"{self.tuning.label} (penalty {self.penalty:.3g})"

    @property
    def name(self) -> str:
        return "Sparse Principal Components"

    @property
    def trace_title(self) -> str:
        return f"{self.name} Trace"

    def used(self, design: Design) -> Indices:
        return np.array(self.chosen, dtype=np.intp)

    def basis(self, design: Design) -> Basis:
        return self._spanned(design.spectrum, cast("SparseComponents", self.found))[0]

    def tuned(self, design: Design, family: Family) -> Self:
        sparsity, penalty, curve = self.sparsity, self.penalty, None
        if sparsity is None and design.spectrum.rank:
            curve = self._by_folds(design, family)
            penalty = curve.chosen
        found = sparse_components(design.spectrum, sparsity or self._with_penalty(penalty or 0.0))
        used = tuple(self._spanned(design.spectrum, found)[1].tolist())
        return replace(self, penalty=penalty, curve=curve, found=found, chosen=used, value=len(used))

    def _by_folds(self, design: Design, family: Family) -> Curve:
        grid = penalty_grid(design.spectrum, self.count)

        def paths(trainings: Iterator[Design]) -> Iterator[Array]:
            """The folds' components are sought side by side, so the designs wait for them."""
            for_spectra, for_fits = itertools.tee(trainings)
            sparsities = [self._with_penalty(penalty) for penalty in grid]
            found = iter(for_each_penalty((training.spectrum for training in for_spectra), sparsities))
            for training in for_fits:
                bases = [self._spanned(*each)[0] for each in itertools.islice(found, len(grid))]
                yield np.vstack([family.along(training, basis, np.ones((1, basis.rank))) for basis in bases])

        return self.tuning.choose(self.tuning.validation(design), family, "penalty", grid, paths)

    def _with_penalty(self, penalty: float) -> Sparsity:
        return Sparsity(np.full(self.count, penalty), False, self.tol)

    def _spanned(self, spectrum: Spectrum, found: SparseComponents) -> tuple[Basis, Indices]:
        """The basis of the components that are kept, and which of them are in it."""
        return score_basis(spectrum, found.loadings[:, : self.kept])[:2]
