"""The family whose loss is the sum of squared residuals. Its fits are a few lines on the moments."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mcdiag.core.inference.wald import FTest
from mcdiag.core.linalg import Array, Mask, squared_lengths
from mcdiag.core.moments.reduction import LARGE
from mcdiag.core.resampling.bootstrap import LeastSquaresDraws, QuickDraws, Units
from mcdiag.core.resampling.folds import Losses
from mcdiag.core.rows import Rows
from mcdiag.core.search.criteria import error_variance, log_likelihood
from mcdiag.core.search.hierarchy import Hierarchy
from mcdiag.core.search.stepwise import Step
from mcdiag.core.search.subsets import best_of_each_size
from mcdiag.core.solve.estimate import Basis, Estimate, params_of
from mcdiag.core.solve.rank import Solution
from mcdiag.core.solve.refinement import refined
from mcdiag.design.code import call, literal
from mcdiag.design.covariance.nickell_bias import has_nickell_bias, nickell_bias
from mcdiag.design.design import Design
from mcdiag.design.encoding.new_rows import NewRows
from mcdiag.diagnostics.importance.players import Players
from mcdiag.diagnostics.importance.shares import Measure, rsquared_measure
from mcdiag.diagnostics.screening import Rules, search_terms
from mcdiag.errors import McdiagError
from mcdiag.fitting.family import Family, Penalty, Sampler, Solve
from mcdiag.fitting.path import LinearPath, Path
from mcdiag.fitting.refitted_terms import FitTerms
from mcdiag.fitting.safer import Bias
from mcdiag.fitting.solved import Solved, spreads
from mcdiag.fitting.subset_scores import scores

NO_OFFSETS = "offset and exposure are only for the new rows of a wrapped GLM that had them. Leave them out."


class LeastSquares(Family):
    name = None
    is_linear = True
    is_in_sas = True
    error = "rmse"
    criterion = "C(p)"
    has_firth_fit = False
    link = "identity"
    has_sigma = True
    what_is_random = "normal errors"
    kind_of_loss = "squared error"

    def maximum(self, design: Design, near: Solved | None = None) -> Solved:
        """One that is ``near`` another is a step in a search, whose last digits are never seen."""
        return Ordinary(design, ordinary_estimate(design) if near is None else design.least_squares, design.solution)

    def in_basis(self, design: Design, basis: Basis, shares: Array) -> Solved:
        return InBasis(design, Estimate(basis, shares))

    def along(self, design: Design, basis: Basis, shares: Array) -> Array:
        return basis.params(shares)

    def path(self, design: Design, basis: Basis, shares: Array) -> Path:
        return LinearPath(design, basis, shares)

    def by_least_squares(self, design: Design, solve: Solve, penalty: Penalty | None = None) -> Solved:
        return solve(design)

    def draws(self, design: Design, units: Units) -> QuickDraws:
        return LeastSquaresDraws(design.least_squares, design.rows(), units)

    def sampler(self, design: Design, eta: Array, sigma: float) -> Sampler:
        deviations = sigma / design.rows().root_weights() if design.structure.has_precisions else sigma
        return lambda generator: eta + deviations * generator.standard_normal(len(eta))

    def effects_of(self, solved: Solved) -> float:
        return 0.0

    def losses(self, held_out: Design, params: Array) -> Array:
        return held_out.about_means.squared_errors(params.T)

    def errors(self, losses: Losses) -> tuple[Array, Array]:
        return losses.rmse, losses.se

    def require_testable(self, name: str) -> None:
        pass

    def row_losses(self, rows: Rows, eta: Array) -> Array:
        return np.asarray((rows.root_weights() * (rows.matrix[:, -1] - eta)) ** 2)

    def offsets(self, design: Design, new: NewRows | None, offset: Any, exposure: Any) -> float:
        if offset is not None or exposure is not None:
            raise McdiagError(NO_OFFSETS)
        return 0.0

    def mean(self, eta: Array) -> Array:
        return eta

    def standardising(self, design: Design) -> Array:
        lengths = spreads(design)
        return np.asarray(lengths[:-1] / lengths[-1])

    def fitted_quantity(self, design: Design) -> str:
        return f"the fitted {design.formula.response}"

    def measures(self, solved: Solved) -> dict[str, float]:
        return {"rmse": rmse(solved), "rsquared": rsquared(solved)}

    def paper_rows(self, solved: Solved) -> dict[str, float | str]:
        design = solved.design
        rows: dict[str, float | str] = {f"R-squared{'' if design.has_constant else ' (uncentred)'}": rsquared(solved)}
        if design.effects is not None:
            rows["Within R-squared"] = solved.explained
        return rows

    def code(self, formula: str, rows: str, covariance: Sequence[Any]) -> str:
        return f"mc.ols({literal(formula)}, data{rows}){call('.fit', *covariance)}"

    def importance(self, solved: Solved, players: Players) -> Measure:
        return rsquared_measure(solved.design, players)

    def select(self, design: Design, rules: Rules, fit_terms: FitTerms) -> tuple[Mask, list[Step]]:
        return search_terms(design, rules)

    def best_subsets(self, design: Design, hierarchy: Hierarchy, best: int, max_size: int) -> list[list[Mask]]:
        return best_of_each_size(design.as_fitted, design.layout.starts, hierarchy, best, max_size)

    def scores(self, design: Design, subsets: Sequence[Mask]) -> list[dict[str, Any]]:
        variance = error_variance(design.as_fitted)
        return [scores(design, chosen, variance) for chosen in subsets]


def ordinary_estimate(design: Design) -> Estimate:
    estimate = design.least_squares
    is_small = design.as_fitted.nobs * design.as_fitted.width <= LARGE
    is_shown = design.source.base.labels is not None  # a fold's digits are never seen
    return refined(estimate, design.rows()) if is_small and is_shown else estimate


def rmse(solved: Solved) -> float:
    return math.sqrt(solved.scale)


def rsquared(solved: Solved) -> float:
    """With any fixed effects counted among the predictors."""
    return float(solved.design.overall_rsquared(solved.explained))


def adjusted_rsquared(solved: Solved) -> float:
    design = solved.design
    return 1 - (1 - rsquared(solved)) * (design.as_fitted.nobs - design.has_constant) / solved.df_resid


class InBasis(Solved):
    """A fit that is linear in y."""

    def __init__(self, design: Design, estimate: Estimate, solution: Solution | None = None) -> None:
        super().__init__(design, estimate.params, float(estimate.moments.means[-1]), estimate.ssr, solution)
        self.estimate = estimate
        self.edf = estimate.edf
        self.df_resid = estimate.df_resid

    @property
    def explained(self) -> float:
        has_other_constant = self.design.has_constant and self.design.as_fitted is not self.design.about_means
        return super().explained if has_other_constant else self.estimate.rsquared


class Ordinary(InBasis):
    """Ordinary or weighted least squares."""

    @property
    def llf(self) -> float:
        return float(log_likelihood(self.design.as_fitted, self.estimate.unexplained))

    @property
    def is_perfect(self) -> bool:
        return self.estimate.is_perfect

    @property
    def joint_test(self) -> FTest:
        return self.inference.overall(self.design.constant_coordinates)

    def bias(self) -> Bias | None:
        if not self.design.source.has_rows or not has_nickell_bias(self.design):
            return None
        explanation = "Each is stretched by twice the bias, which is estimated by halving every unit's periods."
        return Bias(nickell_bias(self.design), explanation)


class SlopesAlone(Solved):
    """A fit that is known by its standardised slopes, and by the degrees of freedom that they have ``used``."""

    def __init__(self, design: Design, std_slopes: Array, used: float, why_no_errors: str) -> None:
        moments = design.as_fitted
        y, fitted = moments.unit[:, -1], moments.unit[:, :-1] @ std_slopes
        params = params_of(moments, std_slopes)[1 - design.layout.first_slope :]
        misfit = float(moments.lengths[-1] ** 2 * squared_lengths((y - fitted)[:, None])[0])
        super().__init__(design, params, float(moments.means[-1]), misfit)
        self.count_slopes(used)
        self._explained = float(fitted @ (2 * y - fitted))
        self.why_no_errors = why_no_errors

    @classmethod
    def in_original_units(cls, design: Design, slopes: Array, used: float, why_no_errors: str) -> "SlopesAlone":
        """The ``slopes`` keep every digit, so one that is on a bound stays on it."""
        moments = design.as_fitted
        solved = cls(design, slopes * moments.lengths[:-1] / moments.scales[-1], used, why_no_errors)
        solved.params = design.layout.per_param(slopes, float(moments.intercepts(slopes)))
        return solved

    @property
    def explained(self) -> float:
        return self._explained
