"""Ridge regression: its arguments, and its results."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from mcdiag.arguments import choice, number
from mcdiag.core.solve import penalty
from mcdiag.design.resampling.cross_validation import sets_folds
from mcdiag.diagnostics.components.pca import spectrum_of
from mcdiag.errors import DataError, McdiagError
from mcdiag.estimators.bounds import Bounds, by_slope, is_number
from mcdiag.estimators.keep import read_keep
from mcdiag.estimators.ridge import RidgeEstimator, has_full_rank, require_full_rank, ridge_basis, traced_ks
from mcdiag.fitting.tuning import Tuning
from mcdiag.report.blocks import Block, Text
from mcdiag.report.plots.canvas import Axes
from mcdiag.results.model import ShrunkenModel
from mcdiag.results.plots.rules import RuleCurves, plot_edf_in_a_glm, plot_ridge_in_a_glm
from mcdiag.results.shrunken import ShrunkenResults
from mcdiag.results.summaries.sas_options import Options
from mcdiag.results.trace import Trace
from mcdiag.wording import in_prose, listing

RULES = ("gcv", "loo", "cv", "hkb", "hkb-iter", "lw", "vif")
LEAST_THRESHOLD = 1e-6
_NEED_OLS = ("hkb", "hkb-iter", "lw", "vif")


class Ridge(ShrunkenModel):
    """The model that :func:`mcdiag.ridge` returns.

    Examples
    --------
    >>> round(mc.ridge("y ~ .", hald).fit(k="hkb").k, 4)
    0.0131
    """

    title = "Ridge Regression"

    def fit(
        self,
        k: float | str | None = None,
        *,
        df: float | None = None,
        keep: Sequence[str] = (),
        toward: Mapping[str, float] | None = None,
        bounds: Mapping[str, tuple[float | None, float | None]] | None = None,
        threshold: float | None = None,
        cv: Any = None,
        seed: int | None = None,
        one_se: bool = False,
    ) -> "RidgeResults":
        """Fit with ``k`` added to the diagonal of the correlation matrix, as SAS's ``RIDGE=``.

        A GLM minimises deviance + k sum (d_j b_j)^2, with d_j the length of the centred column, so k is glmnet's
        ``lambda``. Its rules are ``"cv"``, and ``"loo"``, which leaves out each row by one Newton step.

        Parameters
        ----------
        k : float or str
            A number of at least 0, or a rule: ``"loo"``, ``"cv"``, ``"gcv"``, ``"hkb"``, ``"hkb-iter"``, ``"lw"`` or
            ``"vif"``. The default is ``"cv"`` where rows are grouped or ordered, and otherwise ``"loo"``; but
            ``"gcv"`` with over 10,000 rows, or none at hand.
        df : float
            In place of ``k``: the effective number of slopes, ``edf``, that the fit is to have. Kept columns count.
        keep : list of str
            Terms that get no penalty, such as a treatment beside collinear controls.
        toward : dict
            Values to shrink slopes to, in original units, such as ``{"tv": 0.3}``. The rest are shrunk to 0. A GLM's
            k is then chosen by ``"cv"`` or ``df``.
        bounds : dict
            A lower and an upper limit for slopes, in original units, such as ``{"tv": (0, None)}``. k is then chosen
            by ``"cv"``. If a slope ends on its bound, the errors come from ``bootstrap()``.
        threshold : float
            For ``"vif"``, the largest VIF allowed; 10 by default.
        cv, seed, one_se
            For ``"cv"``: a number of folds (10 by default), ``"loo"``, a splitter or a label for each row;
            the seed that deals the folds; and whether to take the largest k within one standard error of the best.
        """
        design, terms = self.design, read_keep(self.design, keep)
        has_folds, shape = sets_folds(cv, seed, one_se), self._shaped(terms, toward, bounds)
        if df is not None and k is not None:
            raise McdiagError("df is a way to choose k. Give one of them.")
        if df is not None:
            if shape.bounds:
                raise McdiagError('With bounds, the effective slopes jump as k changes. Give k, or use k="cv".')
            request = RidgeEstimator(tuning=Tuning.read(design), rule="df", df=self._checked_df(df, terms))
        elif k is None or isinstance(k, str):
            request = RidgeEstimator.by_rule(design, self.family, self._read_rule(k, has_folds, shape))
        else:
            request = RidgeEstimator(tuning=Tuning.read(design)).given(design, k)
        if has_folds:
            if df is not None or not (k is None or str(k).casefold() == "cv"):
                raise McdiagError('cv, seed and one_se apply only to k="cv". Add that, or leave them out.')
            request = replace(request, tuning=Tuning.read(design, cv, seed, one_se))
        if threshold is not None:
            if request.rule != "vif":
                raise McdiagError('threshold applies only to k="vif". Add that, or leave it out.')
            request = replace(request, threshold=number("threshold", threshold, LEAST_THRESHOLD))
        return RidgeResults(self._fitted(replace(request, keep=terms, toward=shape.toward, bounds=shape.bounds)))

    def trace(self, values: Any = None, *, keep: Sequence[str] = (), toward: Any = None, bounds: Any = None) -> Trace:
        """Fits for each k in ``values``; by default 0 and a log grid up to 1. The options are as in :meth:`fit`."""
        return self._trace(self._shaped(read_keep(self.design, keep), toward, bounds), values)

    def _shaped(self, keep: tuple[str, ...], toward: Any, bounds: Any) -> RidgeEstimator:
        """The request, but for its k."""
        spectrum_of(self.design)  # which refuses a design where nothing varies
        design, prior = self.design, by_slope(self.design, "toward", toward, "0.3")
        for name, value in prior.items():
            column = design.layout.names.index(name)
            if not is_number(value) or math.isinf(value):
                raise McdiagError(f"toward needs a finite number for {name!r}, not {value!r}.")
            if design.layout.term_of(column) in keep:
                raise McdiagError(f"{name!r} is in keep, so it is not shrunk toward anything. Take it out of one.")
            if design.about_means.constant[column]:
                raise DataError(f"{name!r} does not vary, so it has no slope to shrink. Take it out of toward.")
        values = tuple((name, float(value)) for name, value in prior.items() if value)
        return RidgeEstimator(tuning=Tuning.read(design), keep=keep, toward=values, bounds=Bounds.read(design, bounds))

    def _read_rule(self, k: str | None, has_folds: bool, shape: RidgeEstimator) -> str | None:
        if not shape.is_in_a_basis(self.family):
            if k is not None and choice("k", k, RULES) != "cv":
                what = "bounds" if shape.bounds else "toward in a GLM"
                raise McdiagError(
                    f'k={k!r} rests on a formula that does not allow for {what}. Use k="cv", or a number. To leave '
                    'out one row at a time, write k="cv", cv="loo".'
                )
            return "cv"
        if k is None:
            return "cv" if has_folds else None
        if (rule := choice("k", k, RULES)) not in ("loo", "cv"):
            self._require_least_squares(f"k={rule!r}", 'use k="loo" or k="cv"')
        if rule in _NEED_OLS:
            require_full_rank(self.design, rule)
        return rule

    def _checked_df(self, df: Any, keep: tuple[str, ...]) -> float:
        basis = ridge_basis(self.design, keep)
        checked = number("df", df, basis.unpenalised, basis.rank)
        if checked == basis.rank and not has_full_rank(self.design):
            raise DataError(f"df={basis.rank} means k=0, which needs a full-rank OLS fit. Give a smaller df.")
        return checked


class RidgeResults(ShrunkenResults[RidgeEstimator]):
    """A ridge fit: b* = (R + kI)^-1 Z'yc, turned back into original units.

    For the terms in ``keep``, I has 0 in place of 1. A GLM's errors and VIFs are those of its last weighted step.

    Examples
    --------
    >>> ridge = mc.ridge("y ~ .", hald).fit(k=0.05)
    >>> ridge.params.round(3).tolist()
    [85.831, 1.192, 0.289, -0.218, -0.354]
    >>> ridge.equivalents.round(2).to_dict()
    {'sas': 0.05, 'mass': 0.65, 'sklearn': 0.65}
    """

    _model_type = Ridge

    @property
    def k(self) -> float:
        """The penalty."""
        return float(self._request.value)

    @property
    def keep(self) -> list[str]:
        """The terms that have no penalty."""
        return list(self._request.keep)

    @property
    def toward(self) -> dict[str, float]:
        """The value that each slope is shrunk to, where that is not 0."""
        return dict(self._request.toward)

    @property
    def on_bound(self) -> list[str]:
        """The slopes that sit on a bound."""
        return self.underlying.named(self._solved.on_bound)

    @property
    def steps(self) -> "pd.Series[float] | None":
        """The iterates of the rule ``"hkb-iter"``."""
        iterates = self._request.iterates
        return None if iterates is None else pd.Series(iterates, name="k").rename_axis("step")

    @property
    def equivalents(self) -> "pd.Series[float]":
        """The same penalty in SAS, in MASS::lm.ridge, and in scikit-learn after a StandardScaler.

        None of the three has ``keep``, ``toward`` or ``bounds``, so they shrink every term to 0.
        """
        self._of_least_squares("equivalents")
        return pd.Series({"sas": self.k, "mass": self.nobs * self.k, "sklearn": self.design.as_fitted.weight * self.k})

    def _plot_rule(self, ax: Axes | None) -> Axes:
        request = self._request
        if self.rule == "df" and not self.underlying.family.is_linear:
            return plot_edf_in_a_glm(self.underlying, request, ax)
        if not request.is_in_a_basis(self.underlying.family):
            return super()._plot_rule(ax)
        if not self.underlying.family.is_linear:
            return plot_ridge_in_a_glm(self.underlying, request, ax)
        curves = RuleCurves(self.design, request.basis(self.design), self.k, traced_ks(self.design, self.k))
        if self.rule == "df":
            return curves.plot_edf(request.df, ax)
        if self.rule == "vif":
            return curves.plot_vif(request.threshold, ax)
        return curves.plot_press(ax) if self.rule == "loo" else curves.plot_gcv(self.rule, ax)

    def _facts(self) -> list[Any]:
        return [("k", self.k), ("Chosen by", self._request.chosen_by), ("Effective df", self.edf)]

    def _notes(self) -> Iterator[str]:
        if self.keep:
            yield (
                f"There is no penalty on {listing(self.keep)}; k is added to the rest of the correlation matrix's "
                "diagonal. A kept term is still biased, because it takes over part of the effect of any shrunken "
                "term that is correlated with it."
            )
        elif self.underlying.family.is_linear:
            yield "k is added to the diagonal of the predictors' correlation matrix."
        if self.toward:
            values = listing(f"{name} toward {in_prose(value, 6)}" for name, value in self.toward.items())
            yield f"The penalty shrinks {values}, and any other slope toward 0. The bias grows with how wrong that is."
        if self._request.bounds:
            reached = "" if self.on_bound else " No slope reaches one."
            yield f"The bounds are {listing(self._request.bounds.inequalities)}.{reached}"
        if (iterates := self._request.iterates) is not None:
            yield f"The iteration settled in {len(iterates)} steps, from k = {in_prose(iterates[0], 4)}."
        if self._request.is_at_limit:
            yield f"k is at its limit: a smaller one would use over {penalty.MOST_EDF:.0%} of the degrees of freedom."
        if self.k == math.inf and (self.toward or self._request.bounds):
            nearest = ", or as near as its bounds allow" if self._request.bounds else ""
            yield f"With k = inf every penalised slope is at the value that it is shrunk toward{nearest}."
        elif self.k == math.inf and self.keep:
            yield "With k = inf every penalised slope is 0."
        elif self.k == math.inf:
            is_best = self.rule not in (None, "df")
            yield f"With k = inf every slope is 0{': the mean alone predicts best' if is_best else ''}."

    def _sas_blocks(self, options: Options) -> list[Block]:
        return [*super()._sas_blocks(options), Text("", list(self._in_other_programs()))]

    def _in_other_programs(self) -> Iterator[str]:
        _, mass, sklearn = self.equivalents.tolist()
        yield (
            f"The same fit has lambda = {in_prose(mass, 4)} in MASS::lm.ridge, and alpha = {in_prose(sklearn, 4)} in "
            "scikit-learn after scaling."
        )
        yield "SAS's root MSE divides by n - p - 1 for every k. This fit's rmse divides by df_resid."
