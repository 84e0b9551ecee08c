"""Principal components regression."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd
from scipy import linalg

from mcdiag.arguments import number, several, whole
from mcdiag.core.inference.wald import Inference
from mcdiag.core.linalg import TIE, Array, Indices
from mcdiag.core.solve.covariance_components import UnscaledSpectrum, standard_deviations
from mcdiag.core.solve.estimate import Estimate
from mcdiag.core.solve.rank import solve
from mcdiag.core.solve.spectrum import Spectrum
from mcdiag.core.sparse.zou_hastie import score_moments
from mcdiag.design.design import Design
from mcdiag.design.resampling.cross_validation import CrossValidation, sets_folds
from mcdiag.diagnostics.components.pca import (
    PCA,
    UNSCALED_NOTE,
    component_basis,
    pca_of,
    read_scale,
    require_components,
    spectrum_of,
)
from mcdiag.errors import DataError, McdiagError
from mcdiag.fitting.path import LinearPath
from mcdiag.fitting.tuning import Tuning, for_comparison, gcv_curve
from mcdiag.report import numbers
from mcdiag.report.blocks import Block, Column, PrintedTable, frame_columns, label_column
from mcdiag.report.plots import curves
from mcdiag.results.model import LinearModel
from mcdiag.results.shrunken import ShrunkenResults
from mcdiag.results.summaries.outest import outest_table
from mcdiag.results.trace import SCALED_NOTE, Trace, path_values
from mcdiag.wording import counted, degrees, in_prose, listing, probability

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False)
class ComponentsRequest:
    """How many components: a ``count``, enough for a share of ``variance``, or else as CV finds best."""

    count: int | None
    variance: float | None
    scale: bool = True
    chosen: tuple[int, ...] | None = None  # the positions of the ``count`` components, unless they are the first

    def fixed_count(self, spectrum: Spectrum | UnscaledSpectrum) -> int | None:
        """The number of components, unless cross-validation is to choose it."""
        if self.count is not None or not spectrum.rank:
            return min(self.count or 0, spectrum.rank)
        if self.variance is None:
            return None
        shares = np.cumsum(spectrum.eigenvalues) / spectrum.eigenvalues.sum()
        return min(int(np.searchsorted(shares, self.variance * (1 - TIE))) + 1, spectrum.moments.df - 1)


class PCR(LinearModel):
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
        count = None if n_components is None else checked_count(design, n_components)
        variance = None if variance is None else number("variance", variance, TIE, 1)
        tuning = Tuning.read(design, cv, seed, one_se)
        return PCRResults(design, ComponentsRequest(count, variance, read_scale(design, scale), chosen), tuning)

    def trace(self, values: Any = None, *, scale: bool = True) -> Trace:
        """Fits for each number of components in ``values``; by default, all from 0. ``scale`` is as in :meth:`fit`."""
        index, scale = traced_counts(self.design, values), read_scale(self.design, scale)
        basis, title = component_basis(self.design, scale), "Principal Components Trace"
        path = LinearPath(self.design, basis, basis.leading(index.to_numpy()))
        return Trace(title, index, path) if scale else Trace(f"Unscaled {title}", index, path, UNSCALED_NOTE)


def _read_components(design: Design, components: Any) -> tuple[int, ...]:
    """Their positions, in order."""
    if np.isscalar(components) or not (given := several(components)):
        raise McdiagError("components takes a list, such as [1, 3]. For the first three, write n_components=3.")
    positions = sorted(whole("Each of components", value, 1, spectrum_of(design).rank) - 1 for value in given)
    if len(set(positions)) < len(positions):
        raise McdiagError("components has the same number twice. Give each once.")
    return tuple(positions)


def traced_counts(design: Design, values: Any) -> pd.Index:
    most = min(spectrum_of(design).rank, design.as_fitted.df - 1)
    counts = range(most + 1) if values is None else path_values(values, lambda count: checked_count(design, count))
    return pd.Index(list(counts), name="n_components")


def validated_counts(design: Design, validation: CrossValidation) -> Indices:
    """The numbers of components that every training set can hold."""
    fewest_df = design.as_fitted.df - max(held_out.as_fitted.df + 1 for held_out in validation.held_out)
    return np.arange(min(design.spectrum.rank, fewest_df) + 1)


def checked_count(design: Design, count: Any) -> int:
    require_components(design.spectrum, checked := whole("n_components", count))
    require_error_df(design.as_fitted.df, checked)
    return checked


def require_error_df(df: int, count: int) -> None:
    if count >= df:
        raise DataError(f"{counted(count, 'component')} would fit all {df + 1} rows exactly. Keep at most {df - 1}.")


class PCRResults(ShrunkenResults):
    """A regression on ``n_components`` of the components in ``pca``, turned back into original units.

    Examples
    --------
    >>> pcr = mc.pcr("y ~ .", hald).fit(n_components=3)
    >>> pcr.params.round(3).tolist()
    [85.743, 1.312, 0.269, -0.143, -0.38]
    >>> pcr.component_table["t"].round(1).tolist()
    [148.2, 22.0, 0.2, 2.9]
    """

    model_type: ClassVar[type[LinearModel]] = PCR
    _variance_header = "eigenvalue"
    _used: Indices  # which of the components are regressed on

    @property
    def label(self) -> str:
        request = self._request
        which = request.count if request.chosen is None else [i + 1 for i in request.chosen]
        return f"pcr {self._chosen_by if which is None else which}{'' if request.scale else ', unscaled'}"

    @property
    def n_components(self) -> int:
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

    def trace(self, values: Any = None) -> Trace:
        """The trace over the number of components; see :meth:`PCR.trace`. Listed ``components`` are added in turn."""
        if self._request.chosen is None:
            return PCR(self.design).trace(values, scale=self._request.scale)
        return self._own_trace(f"Trace of the Chosen {'' if self._request.scale else 'Unscaled '}Components", values)

    def outest(self) -> pd.DataFrame:
        """The rows of SAS's OUTEST= data set for this fit."""
        if self._request.chosen is not None or not self._request.scale:
            raise McdiagError(
                "SAS's PCOMIT= keeps the largest components of the correlation matrix, so it has no rows for this "
                "fit. Use to_frame()."
            )
        return outest_table(self.design, "n_components", [(self.n_components, self._estimate)])

    def plot(self, ax: "Axes | None" = None) -> Any:
        """The trace over the number of components, with this fit marked."""
        return self.trace().plot(ax, mark=self.n_components)

    def _plot_rule(self, ax: "Axes | None") -> "Axes":
        request = self._request
        if request.variance is not None:
            kept = np.append(0.0, self.pca.proportion.cumsum())
            shares = pd.Series(kept, name="share of the predictors' variance kept").rename_axis("n_components")
            return curves.target_curve(shares, request.variance, self.n_components, ax, "Variance kept")
        if request.chosen is not None:
            return self._plot_gcv("the components were given", ax)
        if not self.design.source.has_rows:
            return self._plot_gcv("the number was given", ax)
        return self._plot_as_if_tuned(self.n_components, ax, count=None)

    def _plot_gcv(self, reason: str, ax: "Axes | None") -> "Axes":
        """As the components of this fit's basis are added in turn."""
        basis = self._estimate.basis
        counts = np.arange(min(basis.rank, basis.moments.df - 1) + 1)
        errors = gcv_curve(basis, basis.leading(counts), pd.Index(counts, name="n_components"))
        return curves.error_curve(errors, self.n_components, ax, for_comparison("GCV", reason))

    def _solve(self) -> Estimate:
        request, spectrum = self._request, component_basis(self.design, self._request.scale)
        if request.chosen is not None:
            self._used = np.array([i for i in request.chosen if i < spectrum.rank], dtype=np.intp)
            return Estimate.least_squares(spectrum.take(self._used))
        count = request.fixed_count(spectrum)
        self._used = np.arange(self._by_folds() if count is None else count)
        return Estimate(spectrum, spectrum.leading(self.n_components))

    def _own_trace(self, title: str, values: Any) -> Trace:
        """For a fit whose basis has only the components that it uses."""
        basis, most = self._estimate.basis, self.n_components
        counts = path_values(range(most + 1) if values is None else values, lambda m: whole("n_components", m, 0, most))
        path = LinearPath(self.design, basis, basis.leading(np.array(counts)))
        return Trace(
            title, pd.Index(counts, name="n_components"), path, SCALED_NOTE if self.pca.scale else UNSCALED_NOTE
        )

    def _by_folds(self) -> int:
        validation = self._tuning.validation(self.design)
        counts = validated_counts(self.design, validation)

        def loss(training: Design, held_out: Design) -> Array:
            return component_basis(training, self._request.scale).errors_of_leading(counts, held_out.about_means)

        return self._tune("n_components", counts, validation.losses(loss)).place

    @cached_property
    def _on_scores(self) -> Inference:
        """The scores span what the fit does, so a robust covariance has only to be turned to their coordinates."""
        moments, loadings = self.design.as_fitted, self.pca.loadings.to_numpy()[:, self._used]
        own = self._inference("the scores' errors")
        if not self.pca.scale:
            loadings = loadings * standard_deviations(moments)[:, None]
        scores = score_moments(moments, loadings)
        estimate = Estimate.least_squares(solve(scores))
        if own.meat is None:
            return Inference(estimate)
        theirs, ours = (
            scores.root[:, :-1] @ estimate.basis.per_unit,
            moments.root[:, :-1] @ self._estimate.basis.per_unit,
        )
        turn = linalg.block_diag(np.eye(moments.first_slope), theirs.T @ ours)
        blind = None if own.blind is None else own.blind @ turn.T
        freedom = None if own.freedom is None else own.freedom.turned(turn)
        return replace(own, estimate=estimate, meat=turn @ own.meat @ turn.T, blind=blind, freedom=freedom)

    @property
    def _response_chose(self) -> bool:
        return self._curve is not None or self.design.selected

    def _facts(self) -> list[Any]:
        shares = self.pca.proportion.to_numpy()
        return [
            ("Components", f"{self.n_components} of {len(shares)}"),
            ("Chosen by", self._chosen_by),
            ("Variance kept", float(shares[self._used].sum())),
        ]

    @property
    def _chosen_by(self) -> str:
        if self._request.variance is not None:
            return f"variance {self._request.variance:g}"
        return self._tuning.label if self._request.count is None else "given"

    def _notes(self) -> Iterator[str]:
        yield "Components are those of the correlation matrix." if self._request.scale else UNSCALED_NOTE
        if self._request.chosen is not None:
            yield (
                f"The fit uses {listing(f'PC{i + 1}' for i in self._used)}. If they were picked for how well they "
                "fit the response, the tests below overstate the evidence."
            )

    def _more_blocks(self) -> Iterator[Block]:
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
        yield scores.cut(-np.arange(len(table)), "the first", "component_table", 21)
        if self._curve is not None:
            yield self._curve.printed()

    def _joint_test(self) -> Iterator[str]:
        test = self._on_scores.joint(np.arange(self.n_components))
        if self._response_chose:
            yield "There are no tests, because the same responses chose this model. Tests would overstate the evidence."
        elif test.is_beyond_covariance:
            yield f"There is no F test: {self._on_scores.why_no_test}"
        elif test.df_num:
            statistic = f"F({test.df_num}, {degrees(test.df_denom)}) = {in_prose(test.fvalue, 4)}"
            yield f"{statistic}, {probability(test.pvalue)}."
