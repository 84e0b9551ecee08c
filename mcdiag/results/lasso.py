"""The lasso and the elastic net."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mcdiag.arguments import number
from mcdiag.core.linalg import Array
from mcdiag.core.moments.moments import Moments
from mcdiag.core.solve.estimate import Estimate
from mcdiag.core.sparse.elastic_net import ElasticNet
from mcdiag.design.design import Design
from mcdiag.design.resampling.cross_validation import sets_folds
from mcdiag.errors import DataError, McdiagError
from mcdiag.fitting.path import NonlinearPath, params_of
from mcdiag.fitting.tuning import Tuning
from mcdiag.results.model import LinearModel
from mcdiag.results.shrunken import ShrunkenResults
from mcdiag.results.trace import Trace, path_values
from mcdiag.wording import in_prose, listing

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LEAST_L1_RATIO = 1e-6


@dataclass(frozen=True, eq=False)
class LassoRequest:
    penalty: float | None
    l1_ratio: float


class Lasso(LinearModel):
    """The model that :func:`mcdiag.lasso` returns.

    Examples
    --------
    >>> mc.lasso("y ~ .", hald).fit(0.5).dropped
    ['x3']
    """

    title = "Lasso Regression"

    def fit(
        self,
        penalty: float | None = None,
        *,
        l1_ratio: float = 1,
        cv: Any = None,
        seed: int | None = None,
        one_se: bool = False,
    ) -> "LassoResults":
        """Fit with a penalty on the absolute slopes of the standardised predictors, which sets some to exactly 0.

        Parameters
        ----------
        penalty : float, optional
            glmnet's ``lambda``; for the lasso, also scikit-learn's ``alpha`` after a ``StandardScaler``. Without it,
            cross-validation chooses.
        l1_ratio : float
            The share of the penalty that is on the absolute slopes; the rest is on their squares. Below 1 this is
            the elastic net, which tends to keep correlated predictors together.
        cv, seed, one_se
            A number of folds (10 by default), ``"loo"``, a splitter or a label for each row; the seed that deals the
            folds; and whether to take the largest penalty within one standard error of the best.
        """
        l1_ratio = self._checked_ratio(l1_ratio)
        if penalty is not None and sets_folds(cv, seed, one_se):
            raise McdiagError("cv, seed and one_se choose the penalty. Leave them out, or leave out the penalty.")
        penalty = None if penalty is None else self._checked_penalty(penalty)
        return LassoResults(self.design, LassoRequest(penalty, l1_ratio), Tuning.read(self.design, cv, seed, one_se))

    def trace(self, values: Any = None, *, l1_ratio: float = 1) -> Trace:
        """Fits for each penalty in ``values``; by default, those that cross-validation tries."""
        net = ElasticNet(self.design.as_fitted, self._checked_ratio(l1_ratio))
        penalties = _grid(self.design, net) if values is None else np.array(path_values(values, self._checked_penalty))
        slopes = net.at(penalties)
        edf = np.array([net.edf(*pair) for pair in zip(slopes, penalties, strict=True)])
        criteria = {"edf": edf, "nonzero": np.count_nonzero(slopes, axis=1)}
        path = NonlinearPath(self.design, slopes, edf, criteria, _on_penalty(net.l1_ratio))
        return Trace("Lasso Trace" if l1_ratio == 1 else "Elastic Net Trace", pd.Index(penalties, name="penalty"), path)

    def _checked_ratio(self, l1_ratio: Any) -> float:
        if self.design.as_fitted.constant[:-1].all():
            raise DataError("There is no predictor that varies. Add one to the formula.")
        if number("l1_ratio", l1_ratio, 0, 1) < LEAST_L1_RATIO:
            raise McdiagError(f"With an l1_ratio below {LEAST_L1_RATIO:g} this is ridge regression. Use ridge.")
        return float(l1_ratio)

    def _checked_penalty(self, penalty: Any) -> float:
        design, checked = self.design, number("penalty", penalty)
        if checked == 0 and not (design.has_error_df and design.rank == design.as_fitted.width):
            raise DataError(
                "penalty=0 is least squares, which needs more rows than coefficients and no exact dependence. "
                "Use a positive penalty, or leave it out."
            )
        return checked


def _grid(design: Design, net: ElasticNet) -> Array:
    return net.grid(design.solution if design.has_error_df else None)


def _on_penalty(l1_ratio: float) -> str:
    sklearn = "scikit-learn's alpha after scaling, and " if l1_ratio == 1 else ""
    return f"The penalty is on predictors of variance 1. It is {sklearn}glmnet's lambda."


class LassoResults(ShrunkenResults):
    """A lasso or elastic net fit with some ``penalty``, turned back into original units.

    Of several correlated predictors the lasso tends to keep one, and the choice can be close to chance.
    :meth:`bootstrap` shows how often each is kept.

    Examples
    --------
    >>> lasso = mc.lasso("y ~ .", hald).fit(0.5)
    >>> lasso.params.round(3).tolist()
    [73.103, 1.38, 0.394, 0.0, -0.232]
    """

    model_type = Lasso
    has_shrunken_vif = False
    _request: LassoRequest

    @property
    def label(self) -> str:
        name = "lasso" if self.l1_ratio == 1 else "elastic net"
        return f"{name} {self._chosen_by if self._request.penalty is None else in_prose(self.penalty)}"

    @property
    def l1_ratio(self) -> float:
        """The share of the penalty that is on the absolute slopes."""
        return self._request.l1_ratio

    @property
    def kept(self) -> list[str]:
        """The columns whose slope is not 0."""
        return [str(name) for name, slope in self.std_params.items() if slope]

    @property
    def dropped(self) -> list[str]:
        """The columns whose slope is exactly 0."""
        return [str(name) for name, slope in self.std_params.items() if not slope]

    @property
    def edf(self) -> float:
        """The effective number of slopes: for the lasso, the number kept."""
        return ElasticNet(self.design.as_fitted, self.l1_ratio).edf(self._estimate.std_params, self.penalty)

    @property
    def df_resid(self) -> float:
        """n - 1 - ``edf``."""
        return self.design.as_fitted.df - self.edf

    def trace(self, values: Any = None) -> Trace:
        """The trace over the penalty, with this fit's ``l1_ratio``; see :meth:`Lasso.trace`."""
        return Lasso(self.design).trace(values, l1_ratio=self.l1_ratio)

    def plot(self, ax: "Axes | None" = None) -> Any:
        """The trace, with this penalty marked."""
        grid = _grid(self.design, ElasticNet(self.design.as_fitted, self.l1_ratio))
        return self.trace(np.union1d(grid, [self.penalty])).plot(ax, mark=self.penalty)

    @property
    def _title(self) -> str:
        return Lasso.title if self.l1_ratio == 1 else "Elastic Net Regression"

    def _plot_rule(self, ax: "Axes | None") -> "Axes":
        return self._plot_as_if_tuned(self.penalty, ax, penalty=None)

    def _solve(self) -> Estimate:
        net = ElasticNet(self.design.as_fitted, self.l1_ratio)
        if self._request.penalty is None:
            self.penalty, slopes = self._by_folds(net)
        else:
            self.penalty, slopes = self._request.penalty, net.at(np.array([self._request.penalty]))[0]
        return net.estimate(slopes)

    def _by_folds(self, net: ElasticNet) -> tuple[float, Array]:
        validation, penalties = self._tuning.validation(self.design), _grid(self.design, net)
        path = net.path(penalties)

        def fits(training: Moments) -> Array:
            return params_of(training, ElasticNet(training, self.l1_ratio).path(penalties, path))

        best = self._best(validation, "penalty", penalties, fits)
        return float(penalties[best]), path[best]

    def _facts(self) -> list[Any]:
        facts: list[Any] = [("Penalty", self.penalty), ("Chosen by", self._chosen_by)]
        if self.l1_ratio < 1:
            facts += [("L1 ratio", self.l1_ratio), ("Effective df", self.edf)]
        return [*facts, ("Columns kept", f"{len(self.kept):,} of {len(self.std_params):,}")]

    def _notes(self) -> Iterator[str]:
        yield _on_penalty(self.l1_ratio)
        if not self.kept:
            yield f"Every slope is 0{'' if self._curve is None else ': no predictor clearly improves on the mean'}."
        elif self.dropped:
            yield (
                f"The penalty drops {listing(self.dropped)}. A dropped column may still have an effect, since one "
                "that is correlated with it may be standing in for it."
            )
        if (
            self.kept
            and self.l1_ratio == 1
            and self.design.rank < self.design.as_fitted.width
            and not self.design.is_wide
        ):
            yield "Some columns are exactly dependent, so other coefficients may fit just as well at this penalty."
        if self._curve is not None and self.kept and self.penalty == self._curve.tried[-1]:
            yield "The smallest penalty tried predicts best, so shrinking the slopes gains little here."
