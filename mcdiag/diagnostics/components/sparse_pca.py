"""Sparse principal components of the correlation matrix."""

from typing import Any

import numpy as np

from mcdiag import limits
from mcdiag.arguments import number, several, whole
from mcdiag.core.sparse.zou_hastie import MOST_ROUNDS, SparseComponents, Sparsity, adjusted_variances, sparse_components
from mcdiag.design.predictors import Predictors
from mcdiag.diagnostics.components.pca import PCA, Components, require_components, spectrum_of
from mcdiag.errors import DataError, McdiagError, warn
from mcdiag.report import numbers
from mcdiag.report.blocks import Column
from mcdiag.report.plots.canvas import Axes
from mcdiag.wording import counted, in_prose, listing

DEFAULT_TOL = 1e-3


class SparsePCA(PCA):
    """Components with few nonzero loadings, by the elastic-net method of Zou, Hastie and Tibshirani.

    They are correlated, so ``proportion`` is the variance that each adds to those before it.

    Examples
    --------
    >>> mc.sparse_pca("y ~ .", hald, n_components=2, nonzero=2).loadings.ne(0).sum().tolist()
    [2, 2]
    """

    _title, _variance = "Sparse Principal Components", "adjusted variance"

    def __init__(self, predictors: Predictors, found: SparseComponents) -> None:
        variances = adjusted_variances(predictors.spectrum, found.loadings)
        super().__init__(predictors, Components(variances, found.loadings))
        self._sparsity, self.tol = found.sparsity, found.sparsity.tol
        self.n_iter, self.converged = found.rounds, found.converged

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The loadings, with zeros left blank."""
        return self.plot_loadings(ax)

    def _more_columns(self) -> list[Column]:
        counts = Column("nonzero", np.count_nonzero(self._vectors, axis=0), numbers.count)
        return [counts] if self._sparsity.by_count else [counts, Column("penalty", self._sparsity.levels)]

    def _notes(self) -> list[str]:
        state = "settled" if self.converged else "had not settled"
        rounds = f"The loadings {state} to within {in_prose(self.tol)} after {counted(self.n_iter, 'round')}."
        notes = [*super()._notes(), rounds]
        if empty := [label for label, column in zip(self._labels, self._vectors.T, strict=True) if not column.any()]:
            notes.append(f"The penalty set every loading of {listing(empty)} to 0.")
        return notes


def sparse_pca_of(predictors: Predictors, n_components: int, penalty: Any, nonzero: Any, tol: float) -> SparsePCA:
    sparsity = read_sparsity(predictors, checked_count(predictors, n_components), penalty, nonzero, tol)
    return warn_if_unsettled(SparsePCA(predictors, sparse_components(predictors.spectrum, sparsity)))


def checked_count(predictors: Predictors, n_components: int) -> int:
    """The number of sparse components, once the request is known to have an answer."""
    if len(predictors.layout.names) > limits.DECOMPOSED:
        raise DataError(f"Sparse PCA is limited to {limits.DECOMPOSED:,} columns. Use ordinary components.")
    require_components(spectrum_of(predictors), count := whole("n_components", n_components, 1))
    return count


def read_sparsity(predictors: Predictors, count: int, penalty: Any, nonzero: Any, tol: float) -> Sparsity:
    if (penalty is None) == (nonzero is None):
        raise McdiagError("Give either penalty or nonzero, such as penalty=0.1 or nonzero=3.")
    given = several(nonzero if penalty is None else penalty)
    if len(given) not in (1, count):
        raise McdiagError(f"Give one value, or one for each of the {count} components, not {len(given)}.")
    width = len(predictors.layout.names)
    levels = [whole("nonzero", value, 1, width) if penalty is None else number("penalty", value) for value in given]
    return Sparsity(np.resize(np.array(levels, dtype=float), count), penalty is None, number("tol", tol))


def warn_if_unsettled(pca: SparsePCA) -> SparsePCA:
    if not pca.converged:
        warn(f"Sparse PCA had not settled after {MOST_ROUNDS} rounds. Raise tol, or change penalty or nonzero.")
    return pca
