"""Regression on sparse principal components."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mcdiag.arguments import number, whole
from mcdiag.core.linalg import Indices
from mcdiag.core.solve.estimate import Estimate
from mcdiag.core.solve.spectrum import Spectrum
from mcdiag.core.sparse.zou_hastie import (
    SparseComponents,
    Sparsity,
    for_each_penalty,
    penalty_grid,
    score_basis,
    sparse_components,
)
from mcdiag.design.resampling.cross_validation import sets_folds
from mcdiag.diagnostics.components.sparse_pca import (
    DEFAULT_TOL,
    SparsePCA,
    checked_count,
    read_sparsity,
    warn_if_unsettled,
)
from mcdiag.errors import McdiagError
from mcdiag.fitting.tuning import Tuning
from mcdiag.results.model import LinearModel
from mcdiag.results.pcr import PCRResults, require_error_df
from mcdiag.results.shrunken import ShrunkenResults
from mcdiag.results.trace import Trace
from mcdiag.wording import listing

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False)
class SparseRequest:
    """Extract ``count`` components, and regress on the first ``kept``. With no ``sparsity``, CV chooses a penalty."""

    count: int
    kept: int
    sparsity: Sparsity | None
    penalty: Any  # as it was given
    tol: float

    def with_penalty(self, penalty: float) -> Sparsity:
        return Sparsity(np.full(self.count, penalty), False, self.tol)

    def regress(self, spectrum: Spectrum, found: SparseComponents) -> tuple[Estimate, Indices]:
        """The fit, and which of the components are in it."""
        basis, used, _ = score_basis(spectrum, found.loadings[:, : self.kept])
        return Estimate.least_squares(basis), used


class SparsePCR(LinearModel):
    """The model that :func:`mcdiag.sparse_pcr` returns.

    Examples
    --------
    >>> fit = mc.sparse_pcr("y ~ .", hald).fit(2, nonzero=2)
    >>> round(fit.rsquared, 2)
    0.96
    """

    title = "Sparse Principal Components Regression"

    def fit(
        self,
        n_components: int,
        *,
        penalty: Any = None,
        nonzero: Any = None,
        omit: int = 0,
        tol: float = DEFAULT_TOL,
        cv: Any = None,
        seed: int | None = None,
        one_se: bool = False,
    ) -> "SparsePCRResults":
        """Extract ``n_components`` sparse components, and regress on all but the last ``omit``.

        ``penalty``, ``nonzero`` and ``tol`` are those of :func:`mcdiag.sparse_pca`. With neither of
        the first two, cross-validation chooses one penalty, as ``cv``, ``seed`` and ``one_se`` direct.
        """
        design, sparsity = self.design, None
        count = checked_count(design, n_components)
        kept = count - whole("omit", omit, 0, count - 1)
        require_error_df(design.as_fitted.df, kept)
        if penalty is not None or nonzero is not None:
            if sets_folds(cv, seed, one_se):
                raise McdiagError("cv, seed and one_se apply only when neither penalty nor nonzero is given.")
            sparsity = read_sparsity(design, count, penalty, nonzero, tol)
        tuning = Tuning.read(design, cv, seed, one_se)
        results = SparsePCRResults(design, SparseRequest(count, kept, sparsity, penalty, number("tol", tol)), tuning)
        warn_if_unsettled(results.pca)
        return results


class SparsePCRResults(PCRResults):
    """PCR's results, on sparse components. A predictor in none of them has the coefficient 0.

    Examples
    --------
    >>> mc.sparse_pcr("y ~ .", hald).fit(1, nonzero=2).params.ne(0).tolist()
    [True, True, True, False, False]
    """

    model_type = SparsePCR
    _variance_header = "adjusted variance"
    _request: SparseRequest

    @property
    def label(self) -> str:
        return f"sparse pcr {self.n_components}"

    @property
    def penalty(self) -> Any:
        return self._request.penalty if self._curve is None else self._curve.chosen

    @cached_property
    def pca(self) -> SparsePCA:
        """The components."""
        return SparsePCA(self.design, self._components)

    def trace(self, values: Any = None) -> Trace:
        """The fits on the first few of this fit's sparse components; by default, on each number of them."""
        return self._own_trace("Sparse Principal Components Trace", values)

    def outest(self) -> pd.DataFrame:
        """Refused, as SAS has no such rows for sparse components."""
        return ShrunkenResults.outest(self)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The sparse loadings."""
        return self.pca.plot_loadings(ax)

    def _plot_rule(self, ax: "Axes | None") -> "Axes":
        if self.penalty is None or np.ndim(self.penalty) or not self.design.source.has_rows:
            return self._plot_gcv("the sparsity was given", ax)
        return self._plot_as_if_tuned(float(self.penalty), ax, sparsity=None, penalty=None)

    def _solve(self) -> Estimate:
        request, spectrum = self._request, self.design.spectrum
        sparsity = request.sparsity or request.with_penalty(self._best_penalty() if spectrum.rank else 0.0)
        self._components = sparse_components(spectrum, sparsity)
        estimate, self._used = request.regress(spectrum, self._components)
        return estimate

    def _best_penalty(self) -> float:
        request, grid = self._request, penalty_grid(self.design.spectrum, self._request.count)
        validation, lost = self._tuning.validation(self.design), []

        def spectra() -> Iterator[Spectrum]:
            for training in validation.training():
                lost.append(validation.lost_columns(training))
                yield training.spectrum

        found = for_each_penalty(spectra(), [request.with_penalty(penalty) for penalty in grid])
        tests = [held_out.about_means for held_out in validation.held_out for _ in grid]
        errors = [request.regress(*each)[0].squared_error(test) for each, test in zip(found, tests, strict=True)]
        losses = validation.collect(list(np.reshape(errors, (-1, len(grid)))), sum(lost))
        return self._tune("penalty", grid, losses).chosen

    @property
    def _chosen_by(self) -> str:
        return "given" if self._curve is None else f"{self._tuning.label} (penalty {self.penalty:.3g})"

    def _notes(self) -> Iterator[str]:
        yield "The components are sparse, so each may use only some of the predictors. pca.loadings shows which."
        if empty := [f"PC{i + 1}" for i in range(self._request.kept) if i not in self._used]:
            yield f"The fit leaves out any component that is empty or repeats others: {listing(empty)}."
