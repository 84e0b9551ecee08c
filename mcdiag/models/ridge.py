"""Ridge regression."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mcdiag.arguments import choice, flag, number, several
from mcdiag.core.estimate import Estimate
from mcdiag.core.folds import Folds
from mcdiag.core.inflation import SEVERE
from mcdiag.core.linalg import Array
from mcdiag.core.penalty import MOST_EDF, RULES, choose_k
from mcdiag.diagnostics.pca import spectrum_of
from mcdiag.errors import DataError, McdiagError
from mcdiag.models.base import InFold, has_ols, read_folds, sets_folds
from mcdiag.models.shrinkage import ShrinkageModel, ShrinkageResults
from mcdiag.models.trace import Trace
from mcdiag.wording import in_prose

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NEED_OLS = ("hkb", "hkb-iter", "lw", "vif", 0.0)


class Ridge(ShrinkageModel):
    """The model that :func:`mcdiag.ridge` returns.

    Examples
    --------
    >>> round(mc.ridge("y ~ .", hald).fit(k="hkb").k, 4)
    0.0131
    """

    name = "Ridge Regression"

    def fit(
        self,
        k: float | str = "gcv",
        *,
        threshold: float | None = None,
        cv: Any = None,
        seed: int | None = None,
        one_se: bool = False,
    ) -> "RidgeResults":
        """Fit with ``k`` added to the diagonal of the correlation matrix, as SAS's ``RIDGE=``.

        Parameters
        ----------
        k : float or str
            A number of at least 0, or a rule: ``"gcv"``, ``"loo"``, ``"cv"``, ``"hkb"``,
            ``"hkb-iter"``, ``"lw"`` or ``"vif"``.
        threshold : float
            For ``"vif"``, the largest VIF allowed; 10 by default.
        cv, seed, one_se
            For ``"cv"``: a number of folds (10 by default), ``"loo"`` or a label for each row; the seed that deals
            the folds; and whether to take the largest k within one standard error of the best.
        """
        rule = choice("k", k, RULES) if isinstance(k, str) else number("k", k)
        if rule != "cv" and sets_folds(cv, seed, one_se):
            raise McdiagError('cv, seed and one_se apply only to k="cv". Add that, or leave them out.')
        if rule != "vif" and threshold is not None:
            raise McdiagError('threshold applies only to k="vif". Add that, or leave it out.')
        threshold = SEVERE if threshold is None else threshold
        self._require_ols(rule)
        return RidgeResults(
            self, rule, number("threshold", threshold, 1e-6), read_folds(self._design, cv, seed), flag("one_se", one_se)
        )

    def trace(self, values: Any = None) -> Trace:
        """Fits for each k in ``values``; by default 0 and a log grid up to 1."""
        spectrum = spectrum_of(self._design)
        if values is None:
            low = np.clip(math.floor(math.log10(spectrum.eigenvalues[-1] / 10)), -8, -3)
            values = [0.0] * self._has_full_ols() + np.logspace(low, 0, 1 - 6 * low).tolist()
        if not (ks := [number("k", k) for k in several(values)]):
            raise McdiagError("A trace needs at least one value.")
        self._require_ols(min(ks))
        return Trace(self._design, spectrum, pd.Index(ks, name="k"), spectrum.ridge(np.array(ks)))

    def _has_full_ols(self) -> bool:
        moments = self._design.moments
        return spectrum_of(self._design).rank == moments.width < moments.df

    def _require_ols(self, rule: float | str) -> None:
        if not self._has_full_ols() and rule in _NEED_OLS:
            why = (
                "there are too few rows"
                if self._design.moments.width >= self._design.moments.df
                else "columns are aliased"
            )
            raise DataError(f'k={rule!r} needs a full-rank OLS fit, but {why}. Use k="gcv", or a positive number.')


class RidgeResults(ShrinkageResults):
    """A ridge fit: b* = (R + kI)^-1 Z'yc, turned back into original units.

    ``k`` is the penalty, ``rule`` what chose it, and ``steps`` the iterates of ``"hkb-iter"``.

    Examples
    --------
    >>> ridge = mc.ridge("y ~ .", hald).fit(k=0.05)
    >>> ridge.params.round(3).tolist()
    [85.831, 1.192, 0.289, -0.218, -0.354]
    >>> ridge.equivalents.round(2).to_dict()
    {'sas': 0.05, 'mass': 0.65, 'sklearn': 0.65}
    """

    _parameter = "k"
    model: Ridge

    def __init__(self, model: Ridge, rule: float | str, threshold: float, folds: Folds, one_se: bool) -> None:
        sample = model._design.sample
        self._choice = choose_k(sample, rule, threshold, folds, one_se)
        self.k, self.rule = self._choice.k, rule if isinstance(rule, str) else None
        super().__init__(model, Estimate(sample.spectrum, sample.spectrum.ridge(self.k)), folds)
        self._threshold, self._one_se, self._losses = threshold, one_se, self._choice.losses
        self.steps = pd.Series(self._choice.tried, name="k").rename_axis("step") if rule == "hkb-iter" else None
        if rule == "cv":
            self._tried = pd.Index(np.asarray(self._choice.tried), name="k")

    @property
    def equivalents(self) -> "pd.Series[float]":
        """The same penalty in SAS, in MASS::lm.ridge, and in scikit-learn after a StandardScaler."""
        return pd.Series({"sas": self.k, "mass": self.nobs * self.k, "sklearn": self._design.moments.weight * self.k})

    def trace(self, values: Any = None) -> Trace:
        """The model's trace; see :meth:`Ridge.trace`."""
        return self.model.trace(values)

    def plot(self, ax: "Axes | None" = None) -> Any:
        """The trace, with this k marked."""
        values = self.model.trace()._index.to_numpy()
        if 0 < self.k < math.inf and not 3 * values[values > 0][0] < self.k < 1 / 3:
            ends = min(values[values > 0][0], self.k / 10), max(1.0, self.k * 10)
            values = np.append(values[values == 0], np.geomspace(*ends, 50))
        return self.model.trace(values).plot(ax, mark=self.k)

    @property
    def _setting(self) -> float:
        return self.k

    @property
    def _label(self) -> str:
        return f"ridge {self.rule or in_prose(self.k)}"

    def _facts(self) -> list[Any]:
        rule = (
            (self.rule or "given")
            + f" <= {in_prose(self._threshold)}" * (self.rule == "vif")
            + ", one SE" * self._one_se
        )
        return [("k", self.k), ("Chosen by", rule), ("Effective df", self.edf)]

    def _notes(self) -> list[str]:
        _, mass, sklearn = self.equivalents.tolist()
        notes = [
            f"k is added to the correlation matrix, as SAS's RIDGE=. It is lambda = {in_prose(mass, 4)} in "
            f"MASS::lm.ridge, and alpha = {in_prose(sklearn, 4)} in scikit-learn after scaling."
        ]
        if has_ols(self._design):
            sas = self._estimate.rmse_on(self._design.moments.df - self._design.solution.rank)
            notes.append(f"SAS divides by n - p - 1 whatever k is, and gives the RMSE {in_prose(sas, 4)}.")
        if self.steps is not None:
            notes.append(
                f"The iteration settled in {len(self.steps)} steps, from k = {in_prose(self.steps.iloc[0], 4)}."
            )
        if self._choice.at_limit:
            notes.append(f"k is at its limit: a smaller one would use over {MOST_EDF:.0%} of the degrees of freedom.")
        if self.k == math.inf:
            notes.append(
                "With k = inf every slope is 0"
                + ": the mean alone predicts best." * bool(self.rule)
                + "." * (not self.rule)
            )
        return notes

    def _in_fold(self, fold: InFold) -> tuple[Array, int]:
        sample, k = fold.design.sample, math.inf
        if sample.spectrum.rank:
            k = choose_k(sample, self.rule or self.k, self._threshold, fold.inner(self._folds), self._one_se).k
        return sample.spectrum.params(sample.spectrum.ridge(k)), fold.lost(self._design)
