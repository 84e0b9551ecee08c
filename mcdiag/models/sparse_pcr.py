"""Regression on sparse principal components."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mcdiag.arguments import flag, number, several, whole
from mcdiag.core.estimate import Estimate
from mcdiag.core.folds import CrossValidation, Folds, Losses, best_candidate, lost_columns
from mcdiag.core.linalg import Array
from mcdiag.core.sample import Sample
from mcdiag.core.sparse import penalty_grid, score_basis, sparse_components
from mcdiag.core.spectrum import Spectrum
from mcdiag.diagnostics.pca import SparsePCA, sparse_spectrum
from mcdiag.errors import McdiagError
from mcdiag.models.base import InFold, read_folds, sets_folds
from mcdiag.models.outest import NO_SPARSE_OUTEST
from mcdiag.models.pcr import PCRResults, require_error_df
from mcdiag.models.shrinkage import ShrinkageModel
from mcdiag.models.trace import Trace
from mcdiag.wording import listing

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False)
class _Rule:
    """``levels`` are penalties, or numbers of nonzero loadings; None leaves the penalty to CV."""

    count: int
    omit: int
    tol: float
    one_se: bool
    levels: Array | None = None
    by_count: bool = False

    def params(self, spectrum: Spectrum, levels: Array | float) -> Array:
        loadings = np.zeros((spectrum.moments.width, 0))
        if spectrum.rank:
            loadings = sparse_components(
                spectrum, np.resize(levels, min(self.count, spectrum.rank)), self.by_count, self.tol
            ).loadings
        return Estimate.least_squares(score_basis(spectrum, loadings[:, : self.count - self.omit])[0]).params

    def best_penalty(self, sample: Sample, folds: Folds) -> tuple[float, Array, Losses]:
        grid = penalty_grid(sample.spectrum, self.count)

        def fit(training: Sample, _: int) -> tuple[Array, int]:
            own = training.spectrum
            return np.array([self.params(own, penalty) for penalty in grid]), lost_columns(sample.spectrum, own)

        losses = CrossValidation(sample, folds).losses(fit)
        return float(grid[best_candidate(losses, self.one_se)]), grid, losses


class SparsePCR(ShrinkageModel):
    """The model that :func:`mcdiag.sparse_pcr` returns.

    Examples
    --------
    >>> fit = mc.sparse_pcr("y ~ .", hald).fit(2, nonzero=2)
    >>> round(fit.rsquared, 2)
    0.96
    """

    name = "Sparse Principal Components Regression"

    def fit(
        self,
        n_components: int,
        *,
        penalty: Any = None,
        nonzero: Any = None,
        omit: int = 0,
        tol: float = 1e-3,
        cv: Any = None,
        seed: int | None = None,
        one_se: bool = False,
    ) -> "SparsePCRResults":
        """Extract ``n_components`` sparse components, and regress on all but the last ``omit``.

        ``penalty``, ``nonzero`` and ``tol`` are those of :func:`mcdiag.sparse_pca`. With neither of
        the first two, cross-validation chooses one penalty, as ``cv``, ``seed`` and ``one_se`` direct.
        """
        design = self._design
        spectrum, count = sparse_spectrum(design, n_components), int(n_components)
        rule = _Rule(count, whole("omit", omit, 0, count - 1), number("tol", tol), flag("one_se", one_se))
        require_error_df(design.moments.df, count - rule.omit)
        folds, grid, losses = read_folds(design, cv, seed), None, None
        if penalty is None and nonzero is None:
            penalty, grid, losses = rule.best_penalty(design.sample, folds)
        elif sets_folds(cv, seed, one_se):
            raise McdiagError("cv, seed and one_se apply only when neither penalty nor nonzero is given.")
        pca = SparsePCA(design, count, penalty, nonzero, tol)
        if losses is None:
            rule = replace(rule, levels=pca._levels, by_count=pca._by_count)
        basis, used, _ = score_basis(spectrum, pca._vectors[:, : count - rule.omit])
        results = SparsePCRResults(self, Estimate.least_squares(basis), folds, rule, used)
        results.pca, results.penalty = pca, penalty
        results._losses, results._tried = losses, None if grid is None else pd.Index(grid, name="penalty")
        return results


class SparsePCRResults(PCRResults):
    """PCR's results, on sparse components. A predictor in none of them has the coefficient 0.

    Examples
    --------
    >>> mc.sparse_pcr("y ~ .", hald).fit(1, nonzero=2).params.ne(0).tolist()
    [True, True, True, False, False]
    """

    penalty: Any

    def outest(self) -> pd.DataFrame:
        """Refused, as SAS has no such rows for sparse components."""
        raise McdiagError(NO_SPARSE_OUTEST)

    def trace(self, values: Any = None) -> Trace:
        """The fits on the first few of this fit's sparse components; by default, on each number of them."""
        basis, count = self._estimate.basis, self.n_components
        counts = range(count + 1) if values is None else [whole("n_components", m, 0, count) for m in several(values)]
        if not counts:
            raise McdiagError("A trace needs at least one value.")
        return Trace(self._design, basis, pd.Index(counts, name="n_components"), basis.leading(np.array(counts)))

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The sparse loadings."""
        return self.pca.plot_loadings(ax)

    @property
    def _setting(self) -> float:
        return float(self.penalty)

    @property
    def _label(self) -> str:
        return f"sparse pcr {self.n_components}"

    @property
    def _chosen_by(self) -> str:
        return (
            "given"
            if self._losses is None
            else f"cv{', one SE' if self._rule.one_se else ''} (penalty {self.penalty:.3g})"
        )

    def _notes(self) -> list[str]:
        empty = [f"PC{i + 1}" for i in range(self._rule.count - self._rule.omit) if i not in self._used]
        notes = ["Components are sparse ones of the correlation matrix; pca has their loadings."]
        return notes + [f"Left out as empty, or as a repeat of others: {listing(empty)}."] * bool(empty)

    def _in_fold(self, fold: InFold) -> tuple[Array, int]:
        sample, levels = fold.design.sample, self._rule.levels
        if levels is None:
            levels = self._rule.best_penalty(sample, fold.inner(self._folds))[0] if sample.spectrum.rank else 0.0
        return self._rule.params(sample.spectrum, levels), fold.lost(self._design)
