"""Principal components of the correlation matrix, or of the covariance matrix."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg

from mcdiag.arguments import flag, several, two_positions, whole
from mcdiag.core.blocks import stack_blocks
from mcdiag.core.linalg import Array, Indices
from mcdiag.core.solve.covariance_components import UnscaledSpectrum, standard_deviations, unscaled
from mcdiag.core.solve.rank import solve
from mcdiag.core.solve.spectrum import Spectrum, leading_signs, variance_decomposition
from mcdiag.design.design import require_formula
from mcdiag.design.encoding.new_rows import NewRows, encode_new, training_rows
from mcdiag.design.predictors import Predictors
from mcdiag.design.sources.from_correlation import CorrelationSource
from mcdiag.design.sources.from_covariance import Estimates
from mcdiag.diagnostics.holding import HoldsRows
from mcdiag.errors import DataError, McdiagError
from mcdiag.report.blocks import Column, Facts, PrintedTable, frame_columns, label_column, loading_column
from mcdiag.report.plots import biplot, canvas, pictures, regions
from mcdiag.report.plots.canvas import Axes
from mcdiag.report.summary import Summary
from mcdiag.wording import counted, in_prose, listing

MOST_COMPONENTS = 14  # in the table of loadings
MOST_SHADOWS = 5
UNSCALED_NOTE = (
    "Components are those of the covariance matrix: the predictors are centred but not scaled, so their units matter."
)


def spectrum_of(predictors: Predictors) -> Spectrum:
    spectrum = predictors.spectrum
    if not spectrum.rank:
        raise DataError("There is no predictor that varies. Add one to the formula.")
    return spectrum


class Components(NamedTuple):
    variances: Array
    loadings: Array


def component_basis(predictors: Predictors, scale: bool) -> Spectrum | UnscaledSpectrum:
    return predictors.spectrum if scale else unscaled(predictors.spectrum)


def principal_components(predictors: Predictors, scale: bool = True) -> Components:
    """Those of variance 0 are among them, unless they are only for want of rows."""
    rank, moments = spectrum_of(predictors).rank, predictors.about_means
    has_zeros = rank < moments.width <= moments.df
    if scale and has_zeros:
        return Components(*variance_decomposition(solve(moments))[:2])
    basis = component_basis(predictors, scale)
    if not has_zeros:
        return Components(basis.eigenvalues, basis.loadings)
    null = linalg.qr(basis.loadings)[0][:, rank:]
    variances = np.append(basis.eigenvalues, np.zeros(moments.width - rank))
    return Components(variances, np.hstack([basis.loadings, null * leading_signs(null)]))


def read_scale(predictors: Predictors, scale: Any) -> bool:
    if flag("scale", scale):
        return True
    if isinstance(predictors, Estimates):
        raise DataError("scale=False needs the variances, which this source does not give. Leave it out.")
    if isinstance(predictors.source, CorrelationSource) and not predictors.source.has_std:
        raise DataError("scale=False needs the variances. Give std to from_correlation, or leave it out.")
    return False


def pca_of(predictors: Predictors, scale: bool = True) -> "PCA":
    scale = read_scale(predictors, scale)
    return PCA(predictors, principal_components(predictors, scale), scale)


class PCA(HoldsRows):
    """The eigenvalues and eigenvectors of the predictors' correlation matrix, or of their covariance matrix.

    Each component's largest loading is positive. The loadings of a component with a tiny
    eigenvalue spell a near dependency among the predictors, standardised unless ``scale`` is False.

    Examples
    --------
    >>> mc.pca("y ~ .", hald).eigenvalues.round(4).tolist()
    [2.2357, 1.5761, 0.1866, 0.0016]
    """

    _title, _variance = "Principal Components", "eigenvalue"

    def __init__(self, predictors: Predictors, components: Components, scale: bool = True) -> None:
        self._predictors, (self._values, self._vectors) = predictors, components
        self.scale = scale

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
        """Each eigenvalue over the total variance; once scaled, that is the number of predictors that vary."""
        return (self.eigenvalues / float(self._predictor_variances.sum())).rename("proportion")

    @property
    def cumulative(self) -> "pd.Series[float]":
        """The running total of ``proportion``."""
        return self.proportion.cumsum().rename("cumulative")

    @property
    def loadings(self) -> pd.DataFrame:
        """A column of length 1 for each component."""
        return pd.DataFrame(self._vectors, self._predictors.layout.names, self._labels, copy=True)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The centred predictors, scaled to variance 1 unless ``scale`` is False, times the loadings."""
        return self._scores(training_rows(self._predictors, "scores"))

    def transform(self, new: Any) -> pd.DataFrame:
        """The scores of new rows, with the training means and scales."""
        return self._scores(encode_new(require_formula(self._predictors, "transform()"), new))

    def to_frame(self) -> pd.DataFrame:
        """``eigenvalue``, ``sdev``, ``proportion`` and ``cumulative`` for each component."""
        return pd.concat([self.eigenvalues, self.sdev, self.proportion, self.cumulative], axis=1)

    def summary(self, *, digits: int | None = None) -> Summary:
        """The variances and the loadings."""
        frame = self.to_frame().rename(columns={"eigenvalue": self._variance})
        columns = [label_column(frame.index), *frame_columns(frame), *self._more_columns()]
        variances = PrintedTable("", columns, self._notes()).cut(self._values, "the largest", "to_frame()", 20)
        loadings = self._loadings_table()
        return Summary(self._title, [Facts(self._predictors.facts()), variances, loadings], digits)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The scree plot. Its unit is the average predictor's variance, which scaling makes 1."""
        name = self._variance if self.scale else "eigenvalue of the covariance matrix / mean variance"
        return pictures.scree((self.eigenvalues / self._predictor_variances.mean()).rename(name), self.cumulative, ax)

    def plot_loadings(self, ax: "Axes | None" = None, n_components: int | None = None) -> "Axes":
        """The loadings of every component, or of the first ``n_components``. The last ones spell the collinearity.

        Over 60 predictors are drawn as curves, by default for the first three components and the last.
        """
        shown = self.loadings
        if n_components is not None:
            shown = shown.iloc[:, : whole("n_components", n_components, 1)]
        elif len(shown) > canvas.MOST_LABELS and shown.shape[1] > 4:
            shown = shown.iloc[:, [0, 1, 2, -1]]
        return pictures.loadings(shown, ax)

    def biplot(self, ax: "Axes | None" = None, components: Sequence[int] | None = None) -> "Axes":
        """Rows and predictors on two ``components``, numbered from 1. By default they are the first two.

        As in R's ``biplot(prcomp())``, an arrow is a predictor's loadings times the components' standard deviations.
        The cosine of the angle between two arrows is then their correlation, so far as the plane shows their variance.
        The last components show too little for that, but the rows far out along them keep a dependency from being
        exact. The 12 longest arrows are drawn, and long names go in a key.

        Examples
        --------
        >>> mc.pca("y ~ .", hald).biplot().get_title().splitlines()[0]
        "Biplot of PC1 and PC2, which show 95% of the predictors' variance"
        """
        varying = (np.flatnonzero(self._values > 0) + 1).tolist()
        if len(varying) < 2:
            raise McdiagError("A biplot needs two components that vary, and there are fewer here.")
        pair = varying[:2] if components is None else several(components)
        pair = [whole("components", i, 1, len(self._values)) for i in pair]
        if len(pair) != 2 or pair[0] == pair[1]:
            raise McdiagError("A biplot needs two components that differ, such as components=(1, 2).")
        labels = [self._labels[i - 1] for i in pair]
        to_axes, arrows = self._plane(np.subtract(pair, 1))
        points = pd.DataFrame(self.scores[labels].to_numpy() @ to_axes, self.scores.index, labels)
        shares = pd.Series((arrows**2).sum(axis=0) / self._predictor_variances.sum(), labels)
        return biplot.biplot(points, pd.DataFrame(arrows, self._predictors.layout.names), shares, ax)

    def plot_axes(self, a: str, b: str, ax: "Axes | None" = None) -> "Axes":
        """The rows in the plane of two predictors, with each component as a line of two standard deviations either way.

        With only two predictors these are the axes of the ellipse, and collinearity makes one of them short. With
        more, they are the components' shadows on this plane: those of the five longest, and of the last.

        Examples
        --------
        >>> mc.pca("y ~ x2 + x4", hald).plot_axes("x2", "x4").get_legend().get_texts()[-1].get_text()
        'PC2: eigenvalue 0.027'
        """
        names, moments = self._predictors.layout.names, self._predictors.about_means
        pair = two_positions(a, b, names, "column")
        if moments.constant[pair].any():
            raise DataError(f"{names[pair[int(moments.constant[pair[1]])]]} does not vary. Name another column.")
        spreads = np.ones(2) if self.scale else moments.deviations[pair]
        points = np.zeros((0, 2))
        if self._predictors.source.has_rows:
            rows = self._predictors.rows("plot_axes()").predictors[:, pair]
            points = (rows - moments.means[pair]) / moments.deviations[pair] * spreads
        columns = moments.unit[:, pair] * spreads
        captions = [f"{canvas.label(names[j])}, {'standardised' if self.scale else 'centred'}" for j in pair]
        covariance = pd.DataFrame(columns.T @ columns, captions, captions)
        shadows = self._vectors[pair] * np.sqrt(self._values)
        longest = np.argsort(-np.hypot(*shadows), kind="stable")[:MOST_SHADOWS]
        shown = np.union1d(longest, [len(self._values) - 1])
        keys = [f"{self._labels[i]}: {self._variance} {in_prose(self._values[i])}" for i in shown]
        title = self._title.capitalize() + ("" if len(names) == 2 else f" of {len(names):,} predictors, seen in two")
        return regions.principal_axes(points, covariance, pd.DataFrame(shadows[:, shown], columns=keys), title, ax)

    def _plane(self, pair: Indices) -> tuple[Array, Array]:
        """What takes two components' scores to uncorrelated axes of variance 1, and each predictor's covariance with
        those. Only sparse components are correlated: the second axis is then what the first leaves.
        """
        moments = self._predictors.about_means
        columns = moments.unit[:, :-1] * (1.0 if self.scale else standard_deviations(moments))
        varies = self._values[pair] > 0  # the scores of an exact dependence are only rounding
        axes, upper = np.linalg.qr(columns @ self._vectors[:, pair[varies]])
        signs = np.sign(np.diag(upper))
        to_axes, arrows = np.zeros((2, 2)), np.zeros((moments.width, 2))
        to_axes[np.ix_(varies, varies)] = np.linalg.inv(upper) * signs
        arrows[:, varies] = columns.T @ axes * signs
        return to_axes, arrows

    @property
    def _labels(self) -> list[str]:
        return [f"PC{i + 1}" for i in range(len(self._values))]

    @property
    def _predictor_variances(self) -> Array:
        """Of those that vary, as the components see them."""
        deviations = standard_deviations(self._predictors.about_means)
        return np.ones(np.count_nonzero(deviations)) if self.scale else deviations[deviations > 0] ** 2

    def _scores(self, rows: NewRows) -> pd.DataFrame:
        moments = self._predictors.about_means
        weights = self._vectors / moments.deviations[:-1, None] if self.scale else self._vectors

        def by_column(part: slice) -> Array:
            """Transposed twice, to come out in the order in which the scores are stored."""
            return np.asarray(weights.T @ (rows.matrix[part] - moments.means[:-1]).T).T

        scores = stack_blocks(by_column, *rows.matrix.shape)
        return pd.DataFrame(rows.padded(scores), rows.index, self._labels, copy=False)

    def _loadings_table(self) -> PrintedTable:
        count, labels = len(self._values), self._labels
        shown, notes = np.arange(count), []
        if count > MOST_COMPONENTS:
            shown, notes = np.r_[:5, count - 2 : count], [f"Showing the first 5 and last 2 of {count:,} components."]
        columns = [label_column(self._predictors.layout.names)]
        columns += [loading_column(labels[i], self._vectors[:, i]) for i in shown]
        sizes = np.abs(self._vectors[:, shown]).max(axis=1)
        return PrintedTable("Loadings", columns, notes).cut(sizes, "the largest loadings", "loadings", 30)

    def _more_columns(self) -> list[Column]:
        return []

    def _notes(self) -> list[str]:
        notes = ["Predictors are centred and scaled to variance 1." if self.scale else UNSCALED_NOTE]
        names = self._predictors.layout.names
        if len(constant := np.flatnonzero(self._predictors.about_means.constant[:-1])):
            notes.append(f"There is no variation in {listing(names[j] for j in constant)}.")
        return notes


def require_components(spectrum: Spectrum, count: int) -> None:
    if count > spectrum.rank:
        raise DataError(
            f"The predictors have only {counted(spectrum.rank, 'component')} with any variance, so {count} is too many."
        )
