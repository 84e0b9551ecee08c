"""Principal components regression: its arguments, and its results."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import linalg

from mcdiag.arguments import number, several, whole
from mcdiag.core.inference.wald import Inference
from mcdiag.core.linalg import TIE, Indices
from mcdiag.core.solve.covariance_components import standard_deviations
from mcdiag.core.solve.estimate import Estimate
from mcdiag.core.solve.rank import solve
from mcdiag.core.sparse.zou_hastie import score_moments
from mcdiag.design.design import Design
from mcdiag.design.resampling.cross_validation import sets_folds
from mcdiag.diagnostics.components.pca import PCA, UNSCALED_NOTE, pca_of, read_scale, spectrum_of
from mcdiag.errors import McdiagError
from mcdiag.estimators.pcr import ComponentsEstimator
from mcdiag.fitting.tuning import Tuning
from mcdiag.report import numbers
from mcdiag.report.blocks import Block, Column, PrintedTable, frame_columns, label_column
from mcdiag.report.plots import curves
from mcdiag.report.plots.canvas import Axes
from mcdiag.results.model import ShrunkenModel
from mcdiag.results.plots.rules import plot_gcv_of_components
from mcdiag.results.shrunken import ShrunkenResults
from mcdiag.results.trace import Trace
from mcdiag.wording import degrees, in_prose, listing, probability


class PCR(ShrunkenModel):
    """The model that :func:`mcdiag.pcr` returns.

    Examples
    --------
    >>> mc.pcr("y ~ .", hald).fit(cv="loo").n_components
    3
    """

    title = "Principal Components Regression"

    def fit(
        self,
        n_components: int | None = None,
        *,
        omit: int | None = None,
        variance: float | None = None,
        components: Sequence[int] | None = None,
        scale: bool = True,
        cv: Any = None,
        seed: int | None = None,
        one_se: bool = False,
    ) -> "PCRResults":
        """Regress on the largest principal components of the correlation matrix.

        Parameters
        ----------
        n_components, omit, variance
            Keep this many, omit this many of the smallest (SAS's ``PCOMIT=``), or keep enough for
            this share of the predictors' variance. With none of them, cross-validation chooses.
        components : list of int
            In place of those, the components to keep, numbered from 1 as in ``pca``.
        scale : bool
            If False, the components are those of the covariance matrix, and depend on the predictors' units.
        cv, seed, one_se
            A number of folds (10 by default), ``"loo"`` or a label for each row; the seed that deals the folds; and
            whether to take the fewest components within one standard error of the best.
        """
        design, chosen = self.design, None
        if components is not None:
            if any(value is not None for value in (n_components, omit, variance)) or sets_folds(cv, seed, one_se):
                raise McdiagError("components says which to keep, so leave out the other ways to choose them.")
            positions = _read_components(design, components)
            n_components, chosen = len(positions), None if positions[-1] < len(positions) else positions
        rank = spectrum_of(design).rank
        if sum(value is not None for value in (n_components, omit, variance)) + sets_folds(cv, seed, one_se) > 1:
            raise McdiagError("Give only one of n_components, omit, variance and the cross-validation options.")
        if omit is not None:
            total = rank if design.is_wide else design.as_fitted.width
            n_components = min(total - whole("omit", omit, 0, total), rank)
        request = ComponentsEstimator(tuning=Tuning.read(design, cv, seed, one_se), scale=read_scale(design, scale))
        if variance is not None:
            request = replace(request, rule="variance", variance=number("variance", variance, TIE, 1))
        else:
            request = replace(request.given(design, n_components), chosen=chosen)
        return PCRResults(self._fitted(request))

    def trace(self, values: Any = None, *, scale: bool = True) -> Trace:
        """Fits for each number of components in ``values``; by default, all from 0. ``scale`` is as in :meth:`fit`."""
        design = self.design
        return self._trace(ComponentsEstimator(tuning=Tuning.read(design), scale=read_scale(design, scale)), values)


def _read_components(design: Design, components: Any) -> tuple[int, ...]:
    """Their positions, in order."""
    if np.isscalar(components) or not (given := several(components)):
        raise McdiagError("components takes a list, such as [1, 3]. For the first three, write n_components=3.")
    positions = sorted(whole("Each of components", value, 1, spectrum_of(design).rank) - 1 for value in given)
    if len(set(positions)) < len(positions):
        raise McdiagError("components has the same number twice. Give each once.")
    return tuple(positions)


class PCRResults(ShrunkenResults[ComponentsEstimator]):
    """A regression on ``n_components`` of the components in ``pca``, turned back into original units.

    Examples
    --------
    >>> pcr = mc.pcr("y ~ .", hald).fit(n_components=3)
    >>> pcr.params.round(3).tolist()
    [85.743, 1.312, 0.269, -0.143, -0.38]
    >>> pcr.component_table["t"].round(1).tolist()
    [148.2, 22.0, 0.2, 2.9]
    """

    _model_type: ClassVar[type[ShrunkenModel]] = PCR
    _variance_header = "eigenvalue"

    @property
    def n_components(self) -> int:
        """The number that are regressed on."""
        return len(self._used)

    @cached_property
    def pca(self) -> PCA:
        """The components."""
        return pca_of(self.design, self._request.scale)

    @property
    def component_table(self) -> pd.DataFrame:
        """The regression on the scores of the components kept: ``estimate``, ``se``, ``t``, ``p`` and ``F``.

        ``p`` is NaN if the response helped to choose the components, as it does in cross-validation.
        """
        fit, labels = self._on_scores, [f"PC{i + 1}" for i in self._used]
        columns = {
            "estimate": fit.estimate.params,
            "se": fit.bse,
            "t": fit.tvalues,
            "p": np.nan if self._response_chose else fit.pvalues,
            "F": fit.tvalues**2,
        }
        return pd.DataFrame(columns, labels if self.design.layout.intercept is None else ["Intercept", *labels])

    @property
    def fvalue(self) -> float:
        """The F statistic of the regression on the components."""
        return self._on_scores.joint(np.arange(self.n_components)).fvalue

    @property
    def _used(self) -> Indices:
        return self._request.used(self.design)

    def _plot_rule(self, ax: Axes | None) -> Axes:
        request = self._request
        if self.rule == "variance":
            kept = np.append(0.0, self.pca.proportion.cumsum())
            shares = pd.Series(kept, name="share of the predictors' variance kept").rename_axis("n_components")
            return curves.target_curve(shares, request.variance, self.n_components, ax, "Variance kept")
        if request.chosen is not None:
            return self._plot_gcv("the components were given", ax)
        return super()._plot_rule(ax) if self.design.source.has_rows else self._plot_gcv("the number was given", ax)

    def _plot_gcv(self, reason: str, ax: Axes | None) -> Axes:
        if not self.underlying.family.is_linear:
            raise McdiagError(f"There is no curve, since {reason}. trace().criteria has the error as they are added.")
        return plot_gcv_of_components(self._solved.estimate.basis, self.n_components, reason, ax)

    @cached_property
    def _on_scores(self) -> Inference:
        """The scores span what the fit does, so a robust covariance has only to be turned to their coordinates."""
        moments, loadings = self.design.as_fitted, self.pca.loadings.to_numpy()[:, self._used]
        own = self._of_least_squares("table of components").inference
        if not self.pca.scale:
            loadings = loadings * standard_deviations(moments)[:, None]
        scores = score_moments(moments, loadings)
        estimate = Estimate.least_squares(solve(scores))
        if own.meat is None:
            return Inference(estimate)
        theirs, ours = (
            scores.root[:, :-1] @ estimate.basis.per_unit,
            moments.root[:, :-1] @ own.estimate.basis.per_unit,
        )
        turn = linalg.block_diag(np.eye(moments.first_slope), theirs.T @ ours)
        blind = None if own.blind is None else own.blind @ turn.T
        freedom = None if own.freedom is None else own.freedom.turned(turn)
        return replace(own, estimate=estimate, meat=turn @ own.meat @ turn.T, blind=blind, freedom=freedom)

    @property
    def _response_chose(self) -> bool:
        return self._request.curve is not None or self.design.selected

    def _facts(self) -> list[Any]:
        shares = self.pca.proportion.to_numpy()
        return [
            ("Components", f"{self.n_components} of {len(shares)}"),
            ("Chosen by", self._request.chosen_by),
            ("Variance kept", float(shares[self._used].sum())),
        ]

    def _notes(self) -> Iterator[str]:
        yield "Components are those of the correlation matrix." if self._request.scale else UNSCALED_NOTE
        if self._request.chosen is not None:
            yield (
                f"The fit uses {listing(f'PC{i + 1}' for i in self._used)}. If they were picked for how well they "
                "fit the response, the tests below overstate the evidence."
            )

    def _more_blocks(self) -> Iterator[Block]:
        if self.underlying.family.is_linear:
            yield self._scores_table()
        if self._request.curve is not None:
            yield self._request.curve.printed()

    def _scores_table(self) -> PrintedTable:
        full = self.component_table
        headers = ["coef", "std err"] if self._response_chose else ["coef", "std err", "t", "P>|t|"]
        table = pd.DataFrame(full.to_numpy()[:, : len(headers)], full.index, headers)
        variances = self.design.layout.per_param(np.array(self.pca.eigenvalues.tolist())[self._used])
        columns = [
            label_column(table.index),
            Column(self._variance_header, variances),
            *frame_columns(table, {"P>|t|": numbers.p_value}),
        ]
        scores = PrintedTable("Regression on the scores", columns, list(self._joint_test()))
        return scores.cut(-np.arange(len(table)), "the first", "component_table", 21)

    def _joint_test(self) -> Iterator[str]:
        test = self._on_scores.joint(np.arange(self.n_components))
        if self._response_chose:
            yield "There are no tests, because the same responses chose this model. Tests would overstate the evidence."
        elif test.is_beyond_covariance:
            yield f"There is no F test: {self._on_scores.why_no_test}"
        elif test.df_num:
            statistic = f"F({test.df_num}, {degrees(test.df_denom)}) = {in_prose(test.fvalue, 4)}"
            yield f"{statistic}, {probability(test.pvalue)}."
