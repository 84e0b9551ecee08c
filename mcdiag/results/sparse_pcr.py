"""Regression on sparse principal components: its arguments, and its results."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from mcdiag.arguments import number, whole
from mcdiag.core.sparse.zou_hastie import SparseComponents
from mcdiag.design.resampling.cross_validation import sets_folds
from mcdiag.diagnostics.components.sparse_pca import (
    DEFAULT_TOL,
    SparsePCA,
    checked_count,
    read_sparsity,
    warn_if_unsettled,
)
from mcdiag.errors import McdiagError
from mcdiag.estimators.pcr import require_error_df
from mcdiag.estimators.sparse_pcr import SparseEstimator
from mcdiag.fitting.tuning import Tuning
from mcdiag.report.plots.canvas import Axes
from mcdiag.results.model import ShrunkenModel
from mcdiag.results.pcr import PCRResults
from mcdiag.wording import listing


class SparsePCR(ShrunkenModel):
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
        request = SparseEstimator(
            tuning=Tuning.read(design, cv, seed, one_se),
            rule="cv" if sparsity is None else None,
            count=count,
            kept=kept,
            sparsity=sparsity,
            penalty=penalty,
            tol=number("tol", tol),
        )
        results = SparsePCRResults(self._fitted(request))
        warn_if_unsettled(results.pca)
        return results


class SparsePCRResults(PCRResults):
    """PCR's results, on sparse components. A predictor in none of them has the coefficient 0.

    Examples
    --------
    >>> mc.sparse_pcr("y ~ .", hald).fit(1, nonzero=2).params.ne(0).tolist()
    [True, True, True, False, False]
    """

    _model_type = SparsePCR
    _variance_header = "adjusted variance"

    @property
    def penalty(self) -> Any:
        """As it was given, or as cross-validation chose it."""
        return self._request.penalty

    @cached_property
    def pca(self) -> SparsePCA:
        """The components."""
        return SparsePCA(self.design, cast("SparseComponents", self._request.found))

    def plot(self, ax: Axes | None = None) -> Axes:
        """The sparse loadings."""
        return self.pca.plot_loadings(ax)

    @property
    def _request(self) -> SparseEstimator:
        return cast("SparseEstimator", self.underlying.estimator)

    def _plot_rule(self, ax: Axes | None) -> Axes:
        if self.penalty is None or np.ndim(self.penalty) or not self.design.source.has_rows:
            return self._plot_gcv("the sparsity was given", ax)
        return self._plot_as_if_tuned(replace(self._request, sparsity=None), float(self.penalty), ax)

    def _notes(self) -> Iterator[str]:
        yield "The components are sparse, so each may use only some of the predictors. pca.loadings shows which."
        if empty := [f"PC{i + 1}" for i in range(self._request.kept) if i not in self._used]:
            yield f"The fit leaves out any component that is empty or repeats others: {listing(empty)}."
