"""Ridge regression."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mcdiag.arguments import choice, number, position, several
from mcdiag.core.collinearity.inflation import SEVERE
from mcdiag.core.linalg import Array, Indices
from mcdiag.core.resampling.folds import Losses
from mcdiag.core.solve import penalty
from mcdiag.core.solve.estimate import Estimate
from mcdiag.core.solve.spectrum import RidgeBasis, decompose_beside
from mcdiag.design.design import Design
from mcdiag.design.resampling.cross_validation import (
    has_dependent_rows,
    leaves_out_groups,
    sets_folds,
)
from mcdiag.diagnostics.components.pca import spectrum_of
from mcdiag.errors import DataError, McdiagError
from mcdiag.fitting.path import LinearPath
from mcdiag.fitting.tuning import Tuning
from mcdiag.results.model import LinearModel
from mcdiag.results.plots.ridge_rules import RuleCurves
from mcdiag.results.shrunken import ShrunkenResults
from mcdiag.results.summaries.outest import outest_table
from mcdiag.results.trace import Trace, path_values
from mcdiag.wording import in_prose, listing

if TYPE_CHECKING:
    from matplotlib.axes import Axes

RULES = ("gcv", "loo", "cv", "hkb", "hkb-iter", "lw", "vif")
LEAST_THRESHOLD = 1e-6
MOST_ROWS_FOR_LOO = 10_000  # with more, GCV is as good and reads no row
_NEED_OLS = ("hkb", "hkb-iter", "lw", "vif", 0.0)
_TRACED_PER_DECADE = 6


@dataclass(frozen=True, eq=False)
class RidgeRequest:
    k: float | str
    threshold: float
    keep: tuple[str, ...] = ()
    df: float | None = None  # for the rule "df"


class Ridge(LinearModel):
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
        threshold: float | None = None,
        cv: Any = None,
        seed: int | None = None,
        one_se: bool = False,
    ) -> "RidgeResults":
        """Fit with ``k`` added to the diagonal of the correlation matrix, as SAS's ``RIDGE=``.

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
        threshold : float
            For ``"vif"``, the largest VIF allowed; 10 by default.
        cv, seed, one_se
            For ``"cv"``: a number of folds (10 by default), ``"loo"``, a splitter or a label for each row;
            the seed that deals the folds; and whether to take the largest k within one standard error of the best.
        """
        terms, basis = self._read_keep(keep)
        if df is None:
            k = self._default_rule(sets_folds(cv, seed, one_se)) if k is None else k
            k = choice("k", k, RULES) if isinstance(k, str) else number("k", k)
        elif k is None:
            k, df = "df", self._checked_df(df, basis)
        else:
            raise McdiagError("df is a way to choose k. Give one of them.")
        if k != "cv" and sets_folds(cv, seed, one_se):
            raise McdiagError('cv, seed and one_se apply only to k="cv". Add that, or leave them out.')
        if k != "vif" and threshold is not None:
            raise McdiagError('threshold applies only to k="vif". Add that, or leave it out.')
        self._require_ols(k)
        threshold = SEVERE if threshold is None else number("threshold", threshold, LEAST_THRESHOLD)
        if k == "loo" and leaves_out_groups(self.design):
            k, cv = "cv", "loo"
        tuning = Tuning.read(self.design, cv, seed, one_se)
        return RidgeResults(self.design, RidgeRequest(k, threshold, terms, df), tuning)

    def trace(self, values: Any = None, *, keep: Sequence[str] = ()) -> Trace:
        """Fits for each k in ``values``; by default 0 and a log grid up to 1. ``keep`` is as in :meth:`fit`."""
        terms, basis = self._read_keep(keep)
        ks = traced_ks(self.design) if values is None else path_values(values, lambda k: number("k", k))
        self._require_ols(min(ks))
        title = "Ridge Trace with Unpenalised Terms" if terms else "Ridge Trace"
        return Trace(title, pd.Index(ks, name="k"), LinearPath(self.design, basis, basis.ridge(np.array(ks))))

    def _default_rule(self, has_folds: bool) -> str:
        design = self.design
        if has_folds or has_dependent_rows(design):
            return "cv"
        return "loo" if design.source.has_rows and design.as_fitted.nobs <= MOST_ROWS_FOR_LOO else "gcv"

    def _read_keep(self, keep: Any) -> tuple[tuple[str, ...], RidgeBasis]:
        """The terms in the formula's order, once the penalty is known to settle every slope and to shrink some."""
        design, known = self.design, self.design.layout.terms
        terms = tuple(known[i] for i in sorted({position(name, known, "term") for name in several(keep)}))
        if not terms:
            return terms, spectrum_of(design)
        if len(terms) == len(known):
            raise McdiagError("keep names every term, so there is nothing to shrink. Keep fewer, or use mc.ols.")
        basis, moments = ridge_basis(design, terms), design.as_fitted
        if basis.unpenalised >= moments.df:
            raise DataError("The terms in keep would fit every row exactly on their own. Keep fewer.")
        if basis.unpenalised < np.count_nonzero(~moments.constant[_columns_of(design, terms)]):
            raise DataError(
                f"The columns of {listing(terms)} are exactly dependent, so without a penalty their coefficients have "
                "no single answer. Take one of the dependent terms out of keep."
            )
        if basis.unpenalised == basis.rank:
            raise DataError("The terms in keep determine all the others, so there is nothing to shrink. Keep fewer.")
        return terms, basis

    def _checked_df(self, df: Any, basis: RidgeBasis) -> float:
        checked = number("df", df, basis.unpenalised, basis.rank)
        if checked == basis.rank and not _has_full_ols(self.design):
            raise DataError(f"df={basis.rank} means k=0, which needs a full-rank OLS fit. Give a smaller df.")
        return checked

    def _require_ols(self, k: float | str) -> None:
        if not _has_full_ols(self.design) and k in _NEED_OLS:
            moments = self.design.as_fitted
            why = "there are too few rows" if moments.width >= moments.df else "some columns are exactly dependent"
            raise DataError(f'k={k!r} needs a full-rank OLS fit, but {why}. Use k="gcv", or a positive number.')


def ridge_basis(design: Design, keep: Sequence[str]) -> RidgeBasis:
    """A selection that is made again in a fold or a draw may have dropped some of the terms in ``keep``."""
    columns = _columns_of(design, keep)
    return decompose_beside(design.about_means, columns) if len(columns) else design.spectrum


def _columns_of(design: Design, terms: Sequence[str]) -> Indices:
    return design.layout.columns_of(np.flatnonzero([term in terms for term in design.layout.terms]))


def traced_ks(design: Design, chosen: float = 0.0) -> list[float]:
    """0, and a log grid from below the smallest eigenvalue up to 1, widened to show a ``chosen`` k."""
    lowest_power = int(np.clip(math.floor(math.log10(spectrum_of(design).eigenvalues[-1] / 10)), -8, -3))
    ks = np.logspace(lowest_power, 0, 1 - _TRACED_PER_DECADE * lowest_power)
    if 0 < chosen < math.inf and not 3 * ks[0] < chosen < 1 / 3:
        ks = np.geomspace(min(ks[0], chosen / 10), max(1.0, chosen * 10), 50)
    return [0.0, *ks.tolist()] if _has_full_ols(design) else list(ks.tolist())


def _has_full_ols(design: Design) -> bool:
    return spectrum_of(design).rank == design.as_fitted.width < design.as_fitted.df


class RidgeResults(ShrunkenResults):
    """A ridge fit: b* = (R + kI)^-1 Z'yc, turned back into original units.

    ``k`` is the penalty, ``rule`` what chose it, and ``steps`` the iterates of ``"hkb-iter"``. For the terms
    in ``keep``, I has 0 in place of 1.

    Examples
    --------
    >>> ridge = mc.ridge("y ~ .", hald).fit(k=0.05)
    >>> ridge.params.round(3).tolist()
    [85.831, 1.192, 0.289, -0.218, -0.354]
    >>> ridge.equivalents.round(2).to_dict()
    {'sas': 0.05, 'mass': 0.65, 'sklearn': 0.65}
    """

    model_type = Ridge
    _request: RidgeRequest

    @property
    def label(self) -> str:
        label = f"ridge {self._chosen_by if self.rule == 'df' else self.rule or in_prose(self.k)}"
        return f"{label}, keep {listing(self.keep)}" if self.keep else label

    @property
    def keep(self) -> list[str]:
        """The terms that have no penalty."""
        return list(self._request.keep)

    @property
    def rule(self) -> str | None:
        return self._request.k if isinstance(self._request.k, str) else None

    @property
    def steps(self) -> "pd.Series[float] | None":
        return None if self._iterates is None else pd.Series(self._iterates, name="k").rename_axis("step")

    @property
    def equivalents(self) -> "pd.Series[float]":
        """The same penalty in SAS, in MASS::lm.ridge, and in scikit-learn after a StandardScaler.

        None of the three has ``keep``, so they put it on every term.
        """
        return pd.Series({"sas": self.k, "mass": self.nobs * self.k, "sklearn": self.design.as_fitted.weight * self.k})

    def trace(self, values: Any = None) -> Trace:
        """The model's trace; see :meth:`Ridge.trace`."""
        return Ridge(self.design).trace(values, keep=self.keep)

    def outest(self) -> pd.DataFrame:
        """The rows of SAS's OUTEST= data set for this fit."""
        if self.keep:
            raise McdiagError("SAS's RIDGE= penalises every term, so it has no rows for this fit. Use to_frame().")
        return outest_table(self.design, "k", [(self.k, self._estimate)])

    def plot(self, ax: "Axes | None" = None) -> Any:
        """The trace, with this k marked."""
        return self.trace(traced_ks(self.design, self.k)).plot(ax, mark=self.k)

    def _plot_rule(self, ax: "Axes | None") -> "Axes":
        traced = traced_ks(self.design, self.k)
        curves = RuleCurves(self.design, ridge_basis(self.design, self.keep), self.k, traced)
        if self._request.df is not None:
            return curves.plot_edf(self._request.df, ax)
        if self.rule == "vif":
            return curves.plot_vif(self._request.threshold, ax)
        return curves.plot_press(ax) if self.rule == "loo" else curves.plot_gcv(self.rule, ax)

    def _solve(self) -> Estimate:
        spectrum = ridge_basis(self.design, self.keep)
        found = self._choose(spectrum) if len(spectrum.eigenvalues) else penalty.Choice(math.inf)
        self.k, self._is_at_limit = found.k, found.at_limit
        self._iterates = found.tried if self.rule == "hkb-iter" else None
        if found.losses is not None and found.tried is not None:
            self._curve = self._tuning.curve(self.design, "k", found.tried, self.k, found.losses)
        return Estimate(spectrum, spectrum.ridge(self.k))

    def _choose(self, spectrum: RidgeBasis) -> penalty.Choice:
        rule = self._request.k
        if self._request.df is not None:
            return penalty.by_edf(spectrum, self._request.df)
        if not isinstance(rule, str):
            return penalty.Choice(rule)
        if rule == "gcv":
            return penalty.by_gcv(spectrum)
        if rule == "loo":
            return penalty.by_press(spectrum, self.design.rows('k="loo"'))
        if rule == "cv":
            return self._by_folds(spectrum)
        if rule == "vif":
            return penalty.by_vif(spectrum, self._request.threshold)
        # A formula holds no row out, so in a bootstrap's draw its residual variance counts every copy.
        moments = replace(spectrum.moments, nobs=self.nobs + self.design.df_of_copies)
        return penalty.by_formula(replace(spectrum, moments=moments), rule)

    def _by_folds(self, spectrum: RidgeBasis) -> penalty.Choice:
        validation = self._tuning.validation(self.design)
        trainings = list(validation.training())
        spectra = [ridge_basis(training, self.keep) for training in trainings]
        degenerate = sum(map(validation.lost_columns, trainings))

        def losses(k: Array) -> Losses:
            pairs = zip(validation.held_out, spectra, strict=True)
            errors = [held_out.about_means.squared_errors(fit.params(fit.ridge(k)).T) for held_out, fit in pairs]
            return validation.collect(errors, degenerate)

        return penalty.by_folds(spectrum, losses, self._tuning.one_se)

    @property
    def _chosen_by(self) -> str:
        rule = self.rule or "given"
        if self._request.df is not None:
            rule += f" {self._request.df:g}"
        if self.rule == "vif":
            rule += f" <= {in_prose(self._request.threshold)}"
        if self._tuning.one_se:
            rule += ", one SE"
        return rule

    def _facts(self) -> list[Any]:
        return [("k", self.k), ("Chosen by", self._chosen_by), ("Effective df", self.edf)]

    def _notes(self) -> Iterator[str]:
        if self.keep:
            yield (
                f"There is no penalty on {listing(self.keep)}; k is added to the rest of the correlation matrix's "
                "diagonal. A kept term is still biased, because it takes over part of the effect of any shrunken "
                "term that is correlated with it."
            )
        else:
            yield from self._in_other_programs()
        if self._iterates is not None:
            yield f"The iteration settled in {len(self._iterates)} steps, from k = {in_prose(self._iterates[0], 4)}."
        if self._is_at_limit:
            yield f"k is at its limit: a smaller one would use over {penalty.MOST_EDF:.0%} of the degrees of freedom."
        if self.k == math.inf and self.keep:
            yield "With k = inf every penalised slope is 0."
        elif self.k == math.inf:
            is_best = self.rule not in (None, "df")
            yield f"With k = inf every slope is 0{': the mean alone predicts best' if is_best else ''}."

    def _in_other_programs(self) -> Iterator[str]:
        _, mass, sklearn = self.equivalents.tolist()
        yield (
            "k is added to the diagonal of the correlation matrix, as with SAS's RIDGE=. The same fit has "
            f"lambda = {in_prose(mass, 4)} in MASS::lm.ridge, and alpha = {in_prose(sklearn, 4)} in scikit-learn after "
            "scaling."
        )
        if self.design.has_error_df:
            sas = self._estimate.rmse_on(self.design.as_fitted.df - self.design.solution.rank)
            yield f"SAS reports a root MSE of {in_prose(sas, 4)}, as it divides by n - p - 1 for every k."
