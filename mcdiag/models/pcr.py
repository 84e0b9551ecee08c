"""Principal components regression."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import linalg

from mcdiag.arguments import flag, number, several, whole
from mcdiag.core.estimate import Estimate
from mcdiag.core.folds import CrossValidation, Folds, Losses, best_candidate, lost_columns
from mcdiag.core.inference import Inference
from mcdiag.core.linalg import Array
from mcdiag.core.rank import solve
from mcdiag.core.sample import Sample
from mcdiag.core.sparse import score_moments
from mcdiag.diagnostics.pca import PCA, require_components, spectrum_of
from mcdiag.errors import DataError, McdiagError
from mcdiag.models.base import InFold, read_folds, sets_folds
from mcdiag.models.shrinkage import ShrinkageModel, ShrinkageResults
from mcdiag.models.trace import Trace
from mcdiag.report import numbers
from mcdiag.report.blocks import Block, Column, PrintedTable, frame_columns
from mcdiag.wording import counted, in_prose, probability

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class _Rule:
    """How many components: a ``count``, enough for a share of ``variance``, or else as CV finds best."""

    count: int | None
    variance: float | None
    one_se: bool

    def choose(self, sample: Sample, folds: Folds) -> tuple[int, Losses | None]:
        spectrum = sample.spectrum
        if self.count is not None:
            return self.count, None
        if self.variance is not None:
            shares = np.cumsum(spectrum.eigenvalues) / spectrum.eigenvalues.sum()
            return min(int(np.searchsorted(shares, self.variance - 1e-12)) + 1, sample.moments.df - 1), None
        validation = CrossValidation(sample, folds)
        counts = np.arange(min(spectrum.rank, sample.moments.df - max(f.nobs for f in validation.held_out)) + 1)

        def fit(training: Sample, _: int) -> tuple[Array, int]:
            own = training.spectrum
            return own.params(own.leading(counts)), lost_columns(spectrum, own)

        losses = validation.losses(fit)
        return best_candidate(losses, self.one_se), losses


class PCR(ShrinkageModel):
    """The model that :func:`mcdiag.pcr` returns.

    Examples
    --------
    >>> mc.pcr("y ~ .", hald).fit(cv="loo").n_components
    3
    """

    name = "Principal Components Regression"

    def fit(
        self,
        n_components: int | None = None,
        *,
        omit: int | None = None,
        variance: float | None = None,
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
        cv, seed, one_se
            A number of folds (10 by default), ``"loo"`` or a label for each row; the seed that deals the folds; and
            whether to take the fewest components within one standard error of the best.
        """
        spectrum, moments = spectrum_of(self._design), self._design.moments
        given = sum(value is not None for value in (n_components, omit, variance))
        if given + sets_folds(cv, seed, one_se) > 1:
            raise McdiagError("Give only one of n_components, omit, variance and the cross-validation options.")
        if omit is not None:
            total = moments.width if moments.width <= moments.df else spectrum.rank
            n_components = min(total - whole("omit", omit, 0, total), spectrum.rank)
        count = None if n_components is None else self._checked(n_components)
        rule = _Rule(count, None if variance is None else number("variance", variance, 1e-9, 1), flag("one_se", one_se))
        folds = read_folds(self._design, cv, seed)
        count, losses = rule.choose(self._design.sample, folds)
        results = PCRResults(self, Estimate(spectrum, spectrum.leading(count)), folds, rule, np.arange(count))
        if losses is not None:
            results._losses, results._tried = losses, pd.RangeIndex(len(losses.rmse), name="n_components")
        return results

    def trace(self, values: Any = None) -> Trace:
        """Fits for each number of components in ``values``; by default, all from 0."""
        spectrum = spectrum_of(self._design)
        most = min(spectrum.rank, spectrum.moments.df - 1)
        counts = list(range(most + 1)) if values is None else [self._checked(count) for count in several(values)]
        if not counts:
            raise McdiagError("A trace needs at least one value.")
        return Trace(self._design, spectrum, pd.Index(counts, name="n_components"), spectrum.leading(np.array(counts)))

    def _checked(self, count: int) -> int:
        require_components(self._design.sample.spectrum, count := whole("n_components", count))
        require_error_df(self._design.moments.df, count)
        return count


def require_error_df(df: int, count: int) -> None:
    if count >= df:
        raise DataError(f"{counted(count, 'component')} would pass through all {df + 1} rows. Keep at most {df - 1}.")


class PCRResults(ShrinkageResults):
    """A regression on ``n_components`` of the components in ``pca``, turned back into original units.

    Examples
    --------
    >>> pcr = mc.pcr("y ~ .", hald).fit(n_components=3)
    >>> pcr.params.round(3).tolist()
    [85.743, 1.312, 0.269, -0.143, -0.38]
    >>> pcr.component_table["t"].round(1).tolist()
    [148.2, 22.0, 0.2, 2.9]
    """

    _parameter = "n_components"

    def __init__(self, model: Any, estimate: Estimate, folds: Folds, rule: Any, used: Any) -> None:
        super().__init__(model, estimate, folds)
        self._rule, self._used, self.n_components = rule, used, len(used)

    @cached_property
    def pca(self) -> PCA:
        """The components."""
        return PCA(self._design)

    @property
    def component_table(self) -> pd.DataFrame:
        """The regression on the scores of the components kept: ``estimate``, ``se``, ``t``, ``p`` and ``F``."""
        fit = self._on_scores
        columns = {
            "estimate": fit.estimate.params,
            "se": fit.bse,
            "t": fit.tvalues,
            "p": fit.pvalues,
            "F": fit.tvalues**2,
        }
        return pd.DataFrame(columns, ["Intercept", *(f"PC{i + 1}" for i in self._used)])

    @property
    def fvalue(self) -> float:
        """The F statistic of the regression on the components."""
        return self._on_scores.joint(np.arange(self.n_components)).fvalue

    def trace(self, values: Any = None) -> Trace:
        """The trace over the number of ordinary components; see :meth:`PCR.trace`."""
        return PCR(self._design, self.model._regress).trace(values)

    def plot(self, ax: "Axes | None" = None) -> Any:
        """The trace over the number of components, with this fit marked."""
        return self.trace().plot(ax, mark=self.n_components)

    def remove_data(self) -> None:
        """Discard the rows. All that needs only their summary still works, as does predicting for new ones."""
        components = self.pca
        super().remove_data()
        self.pca = components.without_rows(self._design)
        vars(self).pop("_on_scores", None)

    @cached_property
    def _on_scores(self) -> Inference:
        """The scores span what the fit does, so their coefficients are combinations of its coordinates."""
        scores = score_moments(self._design.moments, self.pca._vectors[:, self._used])
        on_scores = Estimate.least_squares(solve(scores))
        if (meat := self._inference.meat) is None:
            return Inference(on_scores)
        moments = self._design.moments
        per_score = (self.pca._vectors[:, self._used] / moments.deviations[:-1, None]) @ on_scores.basis.per_unit
        turn = linalg.block_diag(
            1.0, (moments.root[:, :-1] @ per_score).T @ (moments.root[:, :-1] @ self._estimate.basis.per_unit)
        )
        blind = None if self._inference.blind is None else self._inference.blind @ turn.T
        return replace(self._inference, estimate=on_scores, meat=turn @ meat @ turn.T, blind=blind)

    @property
    def _setting(self) -> float:
        return self.n_components

    @property
    def _label(self) -> str:
        return "pcr " + (str(self.n_components) if self._rule.count is not None else self._chosen_by)

    @property
    def _chosen_by(self) -> str:
        if self._rule.variance is not None:
            return f"variance {self._rule.variance:g}"
        return "given" if self._losses is None else "cv" + ", one SE" * self._rule.one_se

    def _facts(self) -> list[Any]:
        kept = float(self.pca.proportion.iloc[self._used].sum())
        return [
            ("Components", f"{self.n_components} of {len(self.pca._values)}"),
            ("Chosen by", self._chosen_by),
            ("Variance kept", kept),
        ]

    def _notes(self) -> list[str]:
        return ["Components are those of the correlation matrix."]

    def _more_blocks(self) -> list[Block]:
        table, test = self.component_table, self._on_scores.joint(np.arange(self.n_components))
        columns = [
            Column("", table.index, numbers.plain, left=True),
            Column(self.pca._variance, np.append(math.nan, self.pca._values[self._used])),
            *frame_columns(
                table.iloc[:, :4].set_axis(["coef", "std err", "t", "P>|t|"], axis=1), {"P>|t|": numbers.p_value}
            ),
        ]
        notes = [
            f"F({test.df_num}, {test.df_denom:.0f}) = {in_prose(test.fvalue, 4)}, {probability(test.pvalue)}."
        ] * bool(test.df_num)
        if test.is_beyond_covariance:
            notes = [f"There is no F test: {self._on_scores.why_no_test}"]
        blocks: list[Block] = [
            PrintedTable("Regression on the scores", columns, notes).cut(
                -np.arange(len(table)), "the first", "component_table", 21
            )
        ]
        if (curve := self.cv_table) is not None:
            columns = [
                Column(str(curve.index.name), curve.index, numbers.count),
                *frame_columns(curve),
            ]
            blocks.append(
                PrintedTable("Cross-validation", columns).cut(
                    -curve.to_numpy()[:, 0], "the lowest errors", "cv_table", 15
                )
            )
        return blocks

    def _in_fold(self, fold: InFold) -> tuple[Array, int]:
        spectrum = fold.design.sample.spectrum
        count = self._rule.choose(fold.design.sample, fold.inner(self._folds))[0] if spectrum.rank else 0
        return spectrum.params(spectrum.leading(count)), fold.lost(self._design)
