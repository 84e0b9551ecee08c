"""Partial least squares: its arguments, and its results."""

from collections.abc import Iterator
from typing import Any, cast

import numpy as np
import pandas as pd

from mcdiag.core.linalg import ratio
from mcdiag.core.solve.pls import LatentBasis
from mcdiag.design.encoding.new_rows import rows_for
from mcdiag.design.resampling.cross_validation import sets_folds
from mcdiag.diagnostics.components.pca import read_scale, spectrum_of
from mcdiag.errors import McdiagError
from mcdiag.estimators.pls import PLSEstimator
from mcdiag.fitting.tuning import Tuning
from mcdiag.report.blocks import MOST_COEFFICIENTS, Block, Column, PrintedTable, frame_columns, label_column
from mcdiag.results.model import ShrunkenModel
from mcdiag.results.shrunken import ShrunkenResults
from mcdiag.results.trace import Trace
from mcdiag.wording import counted

MOST_COMPONENTS = 20  # in the summary


class PLS(ShrunkenModel):
    """The model that :func:`mcdiag.pls` returns.

    Examples
    --------
    >>> mc.pls("y ~ .", hald).fit(cv="loo").n_components
    3
    """

    title = "Partial Least Squares"

    def fit(
        self,
        n_components: int | None = None,
        *,
        scale: bool = True,
        cv: Any = None,
        seed: int | None = None,
        one_se: bool = False,
    ) -> "PLSResults":
        """Regress on components that are built, one by one, to covary most with what is left of the response.

        Parameters
        ----------
        n_components : int, optional
            Without it, cross-validation chooses.
        scale : bool
            Whether to standardise the predictors. If not, those with the largest variance count for most.
        cv, seed, one_se
            A number of folds (10 by default), ``"loo"``, a splitter or a label for each row; the seed that deals the
            folds; and whether to take the fewest components within one standard error of the best.
        """
        spectrum_of(self.design)
        if n_components is not None and sets_folds(cv, seed, one_se):
            raise McdiagError(
                "cv, seed and one_se choose the number of components. Leave them out, or leave out n_components."
            )
        return PLSResults(self._fitted(self._request(scale, cv, seed, one_se).given(self.design, n_components)))

    def trace(self, values: Any = None, *, scale: bool = True) -> Trace:
        """Fits for each number of components in ``values``; by default, all from 0."""
        return self._trace(self._request(scale), values)

    def _request(self, scale: bool, *folds: Any) -> PLSEstimator:
        self._require_least_squares("PLS", "use pcr() or ridge()")
        return PLSEstimator(tuning=Tuning.read(self.design, *folds), scale=read_scale(self.design, scale))


class PLSResults(ShrunkenResults[PLSEstimator]):
    """A regression on ``n_components`` partial least squares components, turned back into original units.

    ``loading_weights`` say how each component is made, ``loadings`` how it shows in each predictor, and
    ``explained`` what it accounts for. All are those of R's ``pls::plsr``. For errors, use :meth:`bootstrap`.
    ``df_resid`` is usually too large, because the response helped to make the components.

    Examples
    --------
    >>> pls = mc.pls("y ~ .", hald).fit(2)
    >>> pls.fittedvalues[:3].round(2).tolist()
    [77.86, 72.95, 106.47]
    >>> pls.explained["cumulative_y"].round(3).tolist()
    [0.968, 0.982]
    """

    _model_type = PLS

    @property
    def n_components(self) -> int:
        """Fewer than were asked for, if those already give the least-squares fit."""
        return self._basis.rank

    @property
    def loading_weights(self) -> pd.DataFrame:
        """Each component's weights, of length 1, on what the earlier components leave of the predictors."""
        return pd.DataFrame(self._basis.weights, self.design.layout.names, self._names, copy=True)

    @property
    def loadings(self) -> pd.DataFrame:
        """The slope of each predictor, standardised unless ``scale=False``, on each component's scores."""
        return pd.DataFrame(self._basis.loadings, self.design.layout.names, self._names)

    @property
    def scores(self) -> pd.DataFrame:
        """The components' values in the rows used. They are uncorrelated."""
        return self.transform()

    @property
    def explained(self) -> pd.DataFrame:
        """The shares of variance for each component: ``x``, ``cumulative_x``, ``y`` and ``cumulative_y``."""
        x, y = self._basis.x_shares, self._basis.effects**2
        return pd.DataFrame({"x": x, "cumulative_x": x.cumsum(), "y": y, "cumulative_y": y.cumsum()}, self._names)

    @property
    def vip(self) -> "pd.Series[float]":
        """Variable importance in projection: sqrt(p sum_a s_a w_ja^2 / sum_a s_a), for p columns.

        w are the ``loading_weights``, and s the shares of y that the components explain. The squares average 1, so a
        column above 1 counts for more than most. It is not a test. With no components it is NaN.

        Examples
        --------
        >>> vip = mc.pls("y ~ .", hald).fit(2).vip
        >>> round(float((vip**2).mean()), 6), vip.idxmax()
        (1.0, 'x4')
        """
        weights, shares = self._basis.weights, self._basis.effects**2
        squares = ratio(len(weights) * weights**2 @ shares, shares.sum())
        return pd.Series(np.sqrt(squares), self.design.layout.names, name="vip")

    def transform(self, new: Any = None) -> pd.DataFrame:
        """The scores of new rows, from the original columns; NaN where an input is missing."""
        basis, moments, rows = self._basis, self.design.as_fitted, rows_for(self.design, new)
        longest = (moments.lengths / (moments.deviations if self._request.scale else 1.0))[:-1].max()
        scores = (rows.matrix - moments.means[:-1]) @ (basis.per_unit * (longest * basis.sizes))
        return pd.DataFrame(rows.padded(scores), rows.index, self._names)

    @property
    def _basis(self) -> LatentBasis:
        return cast("LatentBasis", self._solved.estimate.basis)

    @property
    def _names(self) -> list[str]:
        return [f"PLS{i + 1}" for i in range(self.n_components)]

    @property
    def _title(self) -> str:  # type: ignore[override]
        return PLS.title

    def _facts(self) -> list[Any]:
        return [
            ("Components", f"{self.n_components} of {self.design.rank}"),
            ("Chosen by", self._request.chosen_by),
            ("Variance kept", float(self._basis.x_shares.sum())),
        ]

    def _notes(self) -> Iterator[str]:
        yield self._request.note
        if self.rule is None and self.n_components < self._request.value:
            yield (
                f"With {counted(self.n_components, 'component')} the fit is already that of least squares, so it "
                f"has fewer than the {self._request.value} that you asked for."
            )
        elif 0 < self.n_components < self.design.rank:
            yield (
                "Root MSE counts one degree of freedom for each component. That tends to make it too small, because "
                "the response was used to build the components."
            )

    def _more_blocks(self) -> Iterator[Block]:
        if self.n_components:
            shares = self.explained.set_axis(["of X", "cumulative X", "of y", "cumulative y"], axis=1)
            table = PrintedTable("Share of variance explained", [label_column(shares.index), *frame_columns(shares)])
            yield table.cut(-np.arange(len(shares)), "the first", "explained", MOST_COMPONENTS)
            yield self._vip_table()
        if self._request.curve is not None:
            yield self._request.curve.printed()

    def _vip_table(self) -> PrintedTable:
        vip = self.vip
        note = (
            "A predictor with a VIP above 1 has more than an average part in the components that explain the "
            "response. That does not show an effect of its own: a predictor that is correlated with a cause scores too."
        )
        columns = [label_column(vip.index), Column("VIP", vip.to_numpy())]
        table = PrintedTable("Variable importance in projection", columns, [note])
        return table.cut(vip, "the largest", "vip", MOST_COEFFICIENTS)
