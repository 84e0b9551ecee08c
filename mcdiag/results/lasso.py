"""The lasso and the elastic net: their arguments, and their results."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from mcdiag.arguments import number
from mcdiag.design.resampling.cross_validation import sets_folds
from mcdiag.errors import DataError, McdiagError
from mcdiag.estimators.bounds import Bounds
from mcdiag.estimators.keep import read_keep
from mcdiag.estimators.lasso import LassoEstimator
from mcdiag.fitting.tuning import Tuning
from mcdiag.results.model import ShrunkenModel
from mcdiag.results.shrunken import ShrunkenResults
from mcdiag.results.trace import Trace
from mcdiag.wording import listing

LEAST_L1_RATIO = 1e-6


class Lasso(ShrunkenModel):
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
        keep: Sequence[str] = (),
        bounds: Mapping[str, Any] | None = None,
        cv: Any = None,
        seed: int | None = None,
        one_se: bool = False,
    ) -> "LassoResults":
        """Fit with a penalty on the absolute slopes of the standardised predictors, which sets some to exactly 0.

        A GLM has its deviance in place of the sum of squared residuals.

        Parameters
        ----------
        penalty : float, optional
            glmnet's ``lambda``; for the lasso, also scikit-learn's ``alpha`` after a ``StandardScaler``. Without it,
            cross-validation chooses.
        l1_ratio : float
            The share of the penalty that is on the absolute slopes; the rest is on their squares. Below 1 this is
            the elastic net, which tends to keep correlated predictors together.
        keep : list of str
            Terms that get no penalty. The penalty on the others stays as it is, where glmnet would rescale it.
        bounds : dict
            A lower and an upper limit for any slope, in original units, as in ``{"tv": (0, None)}``.
        cv, seed, one_se
            A number of folds (10 by default), ``"loo"``, a splitter or a label for each row; the seed that deals the
            folds; and whether to take the largest penalty within one standard error of the best.
        """
        if penalty is not None and sets_folds(cv, seed, one_se):
            raise McdiagError("cv, seed and one_se choose the penalty. Leave them out, or leave out the penalty.")
        request = self._request(l1_ratio, keep, bounds, cv, seed, one_se)
        return LassoResults(self._fitted(request.given(self.design, penalty)))

    def trace(
        self,
        values: Any = None,
        *,
        l1_ratio: float = 1,
        keep: Sequence[str] = (),
        bounds: Mapping[str, Any] | None = None,
    ) -> Trace:
        """Fits for each penalty in ``values``; by default, those that cross-validation tries."""
        return self._trace(self._request(l1_ratio, keep, bounds), values)

    def _request(self, l1_ratio: Any, keep: Any, bounds: Any, *folds: Any) -> LassoEstimator:
        if self.design.as_fitted.constant[:-1].all():
            raise DataError("There is no predictor that varies. Add one to the formula.")
        if number("l1_ratio", l1_ratio, 0, 1) < LEAST_L1_RATIO:
            raise McdiagError(f"With an l1_ratio below {LEAST_L1_RATIO:g} this is ridge regression. Use ridge.")
        return LassoEstimator(
            tuning=Tuning.read(self.design, *folds),
            l1_ratio=float(l1_ratio),
            keep=read_keep(self.design, keep),
            bounds=Bounds.read(self.design, bounds),
            in_a_glm=not self.family.is_linear,
        )


class LassoResults(ShrunkenResults[LassoEstimator]):
    """A lasso or elastic net fit with some ``penalty``, turned back into original units.

    Of several correlated predictors the lasso tends to keep one, and the choice can be close to chance.
    :meth:`bootstrap` shows how often each is kept.

    Examples
    --------
    >>> lasso = mc.lasso("y ~ .", hald).fit(0.5)
    >>> lasso.params.round(3).tolist()
    [73.103, 1.38, 0.394, 0.0, -0.232]
    """

    _model_type = Lasso

    @property
    def penalty(self) -> float:
        """As it was given, or as cross-validation chose it."""
        return float(self._request.value)

    @property
    def l1_ratio(self) -> float:
        """The share of the penalty that is on the absolute slopes."""
        return self._request.l1_ratio

    @property
    def keep(self) -> list[str]:
        """The terms that have no penalty."""
        return list(self._request.keep)

    @property
    def kept(self) -> list[str]:
        """The columns whose slope is not 0."""
        return [str(name) for name, slope in self.std_params.items() if slope]

    @property
    def dropped(self) -> list[str]:
        """The columns whose slope is exactly 0."""
        return [str(name) for name, slope in self.std_params.items() if not slope]

    def _facts(self) -> list[Any]:
        facts: list[Any] = [("Penalty", self.penalty), ("Chosen by", self._request.chosen_by)]
        if self.l1_ratio < 1:
            facts += [("L1 ratio", self.l1_ratio), ("Effective df", self.edf)]
        return [*facts, ("Columns kept", f"{len(self.kept):,} of {len(self.std_params):,}")]

    def _notes(self) -> Iterator[str]:
        request, curve = self._request, self._request.curve
        held = self.underlying.named(self._solved.on_bound)
        dropped = [name for name in self.dropped if name not in held]
        yield request.note
        if not self.kept:
            within = " within its bounds" if held else ""
            yield f"Every slope is 0{'' if curve is None else f': no predictor clearly improves on the mean{within}'}."
        elif dropped:
            yield (
                f"The penalty drops {listing(dropped)}. A dropped column may still have an effect, since one "
                "that is correlated with it may be standing in for it."
            )
        if (
            self.kept
            and self.l1_ratio == 1
            and self.design.rank < self.design.as_fitted.width
            and not self.design.is_wide
        ):
            yield "Some columns are exactly dependent, so other coefficients may fit just as well at this penalty."
        if curve is not None and self.kept and self.penalty == curve.tried[-1]:
            yield "The smallest penalty tried predicts best, so shrinking the slopes gains little here."
