"""Principal components of the correlation matrix, ordinary and sparse."""

import copy
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from mcdiag import limits
from mcdiag.arguments import number, several, whole
from mcdiag.core.blocks import stack_blocks
from mcdiag.core.rank import solve
from mcdiag.core.sparse import MOST_ROUNDS, adjusted_variances, sparse_components
from mcdiag.core.spectrum import Spectrum, variance_decomposition
from mcdiag.design.design import Design
from mcdiag.design.new_rows import NewRows, encode_new, training_rows
from mcdiag.diagnostics.overview import overview
from mcdiag.errors import DataError, McdiagError, warn
from mcdiag.report import numbers
from mcdiag.report.blocks import Column, Facts, PrintedTable
from mcdiag.report.plots import canvas, pictures
from mcdiag.report.summary import Result, Summary
from mcdiag.wording import counted, in_prose, listing

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def spectrum_of(design: Design) -> Spectrum:
    spectrum = design.sample.spectrum
    if not spectrum.rank:
        raise DataError("There is no predictor that varies. Add one to the formula.")
    return spectrum


class PCA(Result):
    """The eigenvalues and eigenvectors of the predictors' correlation matrix.

    Each component's largest loading is positive. The loadings of a component with a tiny
    eigenvalue spell a near dependency among the standardised predictors.

    Examples
    --------
    >>> mc.pca("y ~ .", hald).eigenvalues.round(4).tolist()
    [2.2357, 1.5761, 0.1866, 0.0016]
    """

    _title, _variance = "Principal Components", "eigenvalue"

    def __init__(self, design: Design) -> None:
        spectrum, moments = spectrum_of(design), design.sample.moments
        self._design, self._values, self._vectors = design, spectrum.eigenvalues, spectrum.loadings
        if spectrum.rank < moments.width <= moments.df:
            self._values, self._vectors, _ = variance_decomposition(solve(moments))

    @property
    def eigenvalues(self) -> "pd.Series[float]":
        """The variance of each component's scores; for sparse ones, what it adds to those before it."""
        return pd.Series(self._values, self._labels, name="eigenvalue", copy=True)

    @property
    def sdev(self) -> "pd.Series[float]":
        """The root of each eigenvalue."""
        return (self.eigenvalues**0.5).rename("sdev")

    @property
    def proportion(self) -> "pd.Series[float]":
        """Each eigenvalue over the number of predictors that vary."""
        return (self.eigenvalues / int((~self._design.sample.moments.constant[:-1]).sum())).rename("proportion")

    @property
    def cumulative(self) -> "pd.Series[float]":
        """The running total of ``proportion``."""
        return self.proportion.cumsum().rename("cumulative")

    @property
    def loadings(self) -> pd.DataFrame:
        """A column of length 1 for each component."""
        return pd.DataFrame(self._vectors, self._design.encoder.names, self._labels, copy=True)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The predictors, scaled to variance 1, times the loadings."""
        return self._scores(training_rows(self._design, "scores"))

    def transform(self, new: Any) -> pd.DataFrame:
        """The scores of new rows, with the training means and scales."""
        return self._scores(encode_new(self._design, new))

    def without_rows(self, design: Design) -> Self:
        """The same components, over a design whose rows have been removed."""
        twin = copy.copy(self)
        twin._design = design
        vars(twin).pop("scores", None)
        return twin

    def to_frame(self) -> pd.DataFrame:
        """``eigenvalue``, ``sdev``, ``proportion`` and ``cumulative`` for each component."""
        return pd.concat([self.eigenvalues, self.sdev, self.proportion, self.cumulative], axis=1)

    def summary(self, *, digits: int | None = None) -> Summary:
        """The variances and the loadings."""
        frame, count = self.to_frame(), len(self._values)
        shown = np.arange(count) if count <= 14 else np.r_[:5, count - 2 : count]
        columns = [Column("", self._labels, numbers.plain, left=True)]
        columns += [Column(self._variance if name == "eigenvalue" else name, frame[name].to_numpy()) for name in frame]
        variances = PrintedTable("", columns + self._more_columns(), self._notes()).cut(
            self._values, "the largest", "to_frame()", 20
        )
        columns = [Column("", self._design.encoder.names, numbers.plain, left=True)]
        columns += [Column(self._labels[i], self._vectors[:, i], numbers.share) for i in shown]
        notes = [f"Showing the first 5 and last 2 of {count:,} components."] * (count > 14)
        loadings = PrintedTable("Loadings", columns, notes).cut(
            np.abs(self._vectors[:, shown]).max(axis=1), "the largest loadings", "loadings", 30
        )
        return Summary(self._title, [Facts(overview(self._design)), variances, loadings], digits)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The scree plot."""
        return pictures.scree(self.eigenvalues.rename(self._variance), self.cumulative, ax)

    def plot_loadings(self, ax: "Axes | None" = None, n_components: int | None = None) -> "Axes":
        """The loadings of the first components: by default 12, or 4 as curves where the predictors are many."""
        if n_components is None:
            n_components = 12 if len(self._vectors) <= canvas.MOST_LABELS else 4
        return pictures.loadings(self.loadings.iloc[:, : whole("n_components", n_components, 1)], ax)

    def biplot(self, ax: "Axes | None" = None, components: Sequence[int] | None = None) -> "Axes":
        """Rows and variables on two components, numbered from 1; by default the two smallest.

        Long arrows along the smallest are the variables in the tightest dependency, and the rows
        far out along it are those that keep it from being exact.
        """
        count = int((self._values > 0).sum())
        pair = [count - 1, count] if components is None else several(components)
        if count < 2 or len(pair) != 2:
            raise McdiagError("A biplot needs two components that vary.")
        labels = [self._labels[whole("components", i, 1, len(self._values)) - 1] for i in pair]
        return pictures.biplot(self.scores[labels], self.loadings[labels], self.eigenvalues[labels], ax)

    @property
    def _labels(self) -> list[str]:
        return [f"PC{i + 1}" for i in range(len(self._values))]

    def _scores(self, rows: NewRows) -> pd.DataFrame:
        moments = self._design.sample.moments
        weights = self._vectors / moments.deviations[:-1, None]
        scores = stack_blocks(lambda part: (rows.matrix[part] - moments.means[:-1]) @ weights, *rows.matrix.shape)
        return pd.DataFrame(rows.padded(scores), rows.index, self._labels, copy=False)

    def _more_columns(self) -> list[Column]:
        return []

    def _notes(self) -> list[str]:
        constant = [self._design.encoder.names[j] for j in np.flatnonzero(self._design.sample.moments.constant[:-1])]
        return ["Predictors are centred and scaled to variance 1."] + [f"Constant: {listing(constant)}."] * bool(
            constant
        )


class SparsePCA(PCA):
    """Components with few nonzero loadings, by the elastic-net method of Zou, Hastie and Tibshirani.

    They are correlated, so ``proportion`` is the variance that each adds to those before it.

    Examples
    --------
    >>> mc.sparse_pca("y ~ .", hald, n_components=2, nonzero=2).loadings.ne(0).sum().tolist()
    [2, 2]
    """

    _title, _variance = "Sparse Principal Components", "adjusted variance"

    def __init__(self, design: Design, n_components: int, penalty: Any, nonzero: Any, tol: float) -> None:
        spectrum = sparse_spectrum(design, n_components)
        if (penalty is None) == (nonzero is None):
            raise McdiagError("Give either penalty or nonzero, such as penalty=0.1 or nonzero=3.")
        given = several(nonzero if penalty is None else penalty)
        if len(given) not in (1, n_components):
            raise McdiagError(f"Give one value, or one for each of the {n_components} components, not {len(given)}.")
        width = spectrum.moments.width
        checked = [whole("nonzero", v, 1, width) if penalty is None else number("penalty", v) for v in given]
        self._levels, self._by_count = np.resize(np.array(checked, dtype=float), int(n_components)), penalty is None
        self.tol = number("tol", tol)
        found = sparse_components(spectrum, self._levels, self._by_count, self.tol)
        if not found.converged:
            warn(f"Sparse PCA had not settled after {MOST_ROUNDS} rounds. Raise tol, or change the penalty.")
        self._design, self._vectors, self.n_iter, self.converged = design, found.loadings, found.rounds, found.converged
        self._values = adjusted_variances(spectrum, found.loadings)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The loadings, with zeros left blank."""
        return self.plot_loadings(ax)

    def _more_columns(self) -> list[Column]:
        counts = Column("nonzero", np.count_nonzero(self._vectors, axis=0), numbers.count)
        return [counts] if self._by_count else [counts, Column("penalty", self._levels)]

    def _notes(self) -> list[str]:
        empty = [label for label, column in zip(self._labels, self._vectors.T, strict=True) if not column.any()]
        rounds = f"{'Settled' if self.converged else 'Not settled'} to {in_prose(self.tol)} in {self.n_iter} rounds."
        return [*super()._notes(), rounds] + [f"Emptied by the penalty: {listing(empty)}."] * bool(empty)


def sparse_spectrum(design: Design, n_components: int) -> Spectrum:
    """The spectrum that sparse PCA starts from, once the request is known to have an answer."""
    if design.moments.width > limits.SQUARE // 2:
        raise DataError(f"Sparse PCA is limited to {limits.SQUARE // 2:,} columns. Use ordinary components.")
    spectrum = spectrum_of(design)
    require_components(spectrum, whole("n_components", n_components, 1))
    return spectrum


def require_components(spectrum: Spectrum, count: int) -> None:
    if count > spectrum.rank:
        raise DataError(f"The predictors have only {counted(spectrum.rank, 'component')}, their rank, and not {count}.")
