"""The family whose loss is a GLM's deviance."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from mcdiag.core.blocks import map_blocks
from mcdiag.core.glm.likelihood import distribution_name, has_firth_fit, has_unit_scale, link_name, mean_of
from mcdiag.core.linalg import Array, Mask
from mcdiag.core.resampling.bootstrap import QuickDraws, Units
from mcdiag.core.resampling.folds import Losses
from mcdiag.core.rows import Rows
from mcdiag.core.search.hierarchy import Hierarchy
from mcdiag.core.search.stepwise import Step
from mcdiag.core.solve.estimate import Basis
from mcdiag.data.alignment import RowLabels, lined_up
from mcdiag.data.variables import Variables
from mcdiag.design.code import call, literal
from mcdiag.design.design import Design
from mcdiag.design.encoding.glm_rows import offset_of
from mcdiag.design.encoding.new_rows import NewRows
from mcdiag.diagnostics.importance.players import Players
from mcdiag.diagnostics.importance.shares import Measure, baseline_moments
from mcdiag.diagnostics.screening import Rules
from mcdiag.errors import DataError, McdiagError
from mcdiag.fitting.family import Family, Penalty, Sampler, Solve, path_of
from mcdiag.fitting.glm.effects import likelihood_of, profiled_losses
from mcdiag.fitting.glm.families import name_of
from mcdiag.fitting.glm.importance import deviance_measure
from mcdiag.fitting.glm.maximum import Maximum, MaximumLikelihood, params_at
from mcdiag.fitting.glm.penalised import Maxima
from mcdiag.fitting.glm.refits import LikelihoodDraws
from mcdiag.fitting.glm.responses import sampler
from mcdiag.fitting.glm.reweighted import reweighted
from mcdiag.fitting.glm.selection import select_by_likelihood
from mcdiag.fitting.glm.specification import Specification
from mcdiag.fitting.glm.subsets import glm_scores, least_deviances
from mcdiag.fitting.least_squares import NO_OFFSETS
from mcdiag.fitting.path import Path
from mcdiag.fitting.refitted_terms import FitTerms
from mcdiag.fitting.solved import Solved
from mcdiag.wording import listing

_FITTED = {"logit": "the log-odds of", "log": "the log of the fitted", "identity": "the fitted"}


@dataclass(frozen=True, eq=False)
class GLMFamily(Family):
    specification: Specification

    is_linear = False
    is_in_sas = False
    error = "deviance"
    criterion = "AIC"

    @property
    def has_firth_fit(self) -> bool:
        return has_firth_fit(self.specification.family)

    @property
    def name(self) -> str:
        return type(self.specification.family).__name__

    @property
    def kind_of_loss(self) -> Hashable:
        """With the parameter that the negative binomial's deviance has, or Tweedie's."""
        family = self.specification.family
        return distribution_name(family), getattr(family, "alpha", None), getattr(family, "var_power", None)

    @property
    def link(self) -> str:
        return link_name(self.specification.family)

    @property
    def has_sigma(self) -> bool:
        return not has_unit_scale(self.specification.family)

    @property
    def what_is_random(self) -> str:
        return f"{self.name} responses"

    def maximum(self, design: Design, near: Solved | None = None) -> MaximumLikelihood:
        def is_separated(eta: Array) -> bool:
            return bool(self.specification.separation(design, eta).rows_separated(design.solution.kept).any())

        start = None if near is None else cast("Maximum", near).point("A refit")
        scoring = self.specification.maximiser(design, design.solution)
        point = scoring.maximum_near(start, np.zeros(design.solution.rank + design.layout.first_slope), is_separated)
        return MaximumLikelihood(design, self.specification, point)

    def in_basis(self, design: Design, basis: Basis, shares: Array) -> Solved:
        maxima = Maxima(design, self.specification, basis)
        return maxima.solved(shares, maxima.at(shares))

    def along(self, design: Design, basis: Basis, shares: Array) -> Array:
        return params_at(basis, Maxima(design, self.specification, basis).coordinates(shares))

    def by_least_squares(self, design: Design, solve: Solve, penalty: Penalty | None = None) -> Solved:
        return reweighted(design, self.specification, solve, penalty)

    def path(self, design: Design, basis: Basis, shares: Array) -> Path:
        maxima, fits, left_out = Maxima(design, self.specification, basis), list[Solved](), []
        for each, point in zip(shares, maxima.along(shares), strict=True):
            fits.append(maxima.solved(each, point).without_rows())
            left_out.append(maxima.leave_one_out(each, point)[0])
        return replace(path_of(self, fits, loo_deviance=left_out), design=design)

    def draws(self, design: Design, units: Units) -> QuickDraws | None:
        return LikelihoodDraws(self.maximum(design), units) if design.effects is None else None

    def sampler(self, design: Design, eta: Array, sigma: float) -> Sampler:
        likelihood, trials = self.specification.likelihood(design), self.specification.trials_of(design)
        precisions = np.ones(len(eta)) if trials is None else trials
        return sampler(likelihood, eta, likelihood.weights if design.structure.has_precisions else precisions, sigma)

    def effects_of(self, solved: Solved) -> Array | float:
        if solved.design.effects is None:
            return 0.0
        return cast("Maximum", solved).point("simulate()").eta - solved.design.rows().predictors @ solved.slopes

    def losses(self, held_out: Design, params: Array) -> Array:
        if held_out.effects is not None:
            return _without_nan(profiled_losses(held_out, self.specification.likelihood(held_out), params[:, 1:]))
        x, likelihood = held_out.rows("Cross-validation").predictors, self.specification.likelihood(held_out)

        def of_block(part: slice) -> Array:
            return np.asarray(likelihood.at(params[:, 1:] @ x[part].T + params[:, :1], part).deviance.sum(axis=1))

        return _without_nan(np.sum(map_blocks(of_block, len(x), max(x.shape[1], len(params))), axis=0))

    def errors(self, losses: Losses) -> tuple[Array, Array]:
        return losses.mean, losses.se_of_mean

    def require_testable(self, name: str) -> None:
        if self.specification.has_vectors:
            raise DataError(
                f"{name!r} was given its offset, exposure or trials as vectors, which the test rows do not have. "
                "Fit it with mc.glm, and write offset() or cbind() in the formula."
            )

    def row_losses(self, rows: Rows, eta: Array) -> Array:
        y, name = rows.matrix[:, -1], distribution_name(self.specification.family)
        is_too_low = y <= 0 if name in ("Gamma", "InverseGaussian") else y < 0
        if (name != "Gaussian" and is_too_low.any()) or (name == "Binomial" and y.max() > 1):
            raise DataError(
                f"In test the response runs from {y.min():g} to {y.max():g}, which the {name} family cannot give. "
                "Code it as in the fitted table."
            )
        return _without_nan(likelihood_of(self.specification.family, rows).at(eta).deviance)

    def offsets(self, design: Design, new: NewRows | None, offset: Any, exposure: Any) -> Array | float:
        """Under the log link an exposure may be given as its log, and the other way round."""
        needed = [] if new is None else self.specification.offset_arguments
        if (offset is not None) + (exposure is not None) != len(needed):
            if not needed:
                raise McdiagError(NO_OFFSETS)
            arguments = listing(f"{name}=" for name in needed)
            raise McdiagError(f"This fit was given {arguments}, so new rows need the same. Pass {arguments}.")
        if new is None:
            return self.specification.likelihood(design).offset
        if exposure is not None and self.link != "log":
            raise McdiagError("An exposure goes only with the log link. This fit had an offset, so pass offset=.")
        exposures = _per_new_row(exposure, 1.0, new, "exposure")
        if np.any(exposures <= 0):
            raise DataError("exposure must be positive.")
        return _in_the_formula(design, new) + _per_new_row(offset, 0.0, new, "offset") + np.log(exposures)

    def mean(self, eta: Array) -> Array:
        return mean_of(self.specification.family, eta)

    def standardising(self, design: Design) -> Array:
        moments = baseline_moments(design)
        return np.where(moments.constant, 0.0, moments.deviations)[:-1]

    def fitted_quantity(self, design: Design) -> str:
        scale = _FITTED.get(self.link, "the linear predictor of")
        return f"{scale} {design.formula.response}"

    def measures(self, solved: Solved) -> dict[str, float]:
        return {"deviance": solved.misfit, "edf": solved.edf}

    def paper_rows(self, solved: Solved) -> dict[str, float | str]:
        rows: dict[str, float | str] = {"Deviance": solved.misfit, "Family": f"{self.name} ({self.link})"}
        if isinstance(solved, MaximumLikelihood) and solved.null_deviance:
            rows["Deviance R-squared"] = 1 - solved.misfit / solved.null_deviance
        return rows

    def code(self, formula: str, rows: str, covariance: Sequence[Any]) -> str:
        if self.specification.has_vectors:
            raise DataError("This fit was given its offset, exposure or trials as vectors, which no formula names.")
        name = name_of(self.specification.family)
        fitting = call(".fit", **dict(zip(("cov_type", "cov_kwds"), covariance, strict=False)))
        return f"mc.glm({literal(formula)}, data, family={literal(name) if name else 'fit.family'}{rows}){fitting}"

    def importance(self, solved: Solved, players: Players) -> Measure:
        return deviance_measure(cast("Maximum", solved), players)

    def select(self, design: Design, rules: Rules, fit_terms: FitTerms) -> tuple[Mask, list[Step]]:
        return select_by_likelihood(design, self, rules, fit_terms)

    def best_subsets(self, design: Design, hierarchy: Hierarchy, best: int, max_size: int) -> list[list[Mask]]:
        return least_deviances(design, self, hierarchy, best, max_size)

    def scores(self, design: Design, subsets: Sequence[Mask]) -> list[dict[str, Any]]:
        return [glm_scores(design, self, chosen) for chosen in subsets]


def _without_nan(deviance: Array) -> Array:
    """NaN stands for a mean that the family cannot have."""
    return np.where(np.isnan(deviance), np.inf, deviance)


def _in_the_formula(design: Design, new: NewRows) -> Array | float:
    if not design.formula.offsets:
        return 0.0
    if new.batch is None:
        raise DataError("The formula has an offset, which design columns do not give. Pass a table with named columns.")
    return new.padded(cast("Array", offset_of(design.formula, Variables(new.batch))))


def _per_new_row(values: Any, default: float, rows: NewRows, name: str) -> Array | float:
    if np.ndim(values) == 0:
        return default if values is None else float(values)
    return lined_up(values, RowLabels(rows.index), name).to_numpy(dtype=float)
