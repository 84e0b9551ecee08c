"""A GLM at the maximum of its likelihood, with or without a penalty."""

import itertools
import math
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import linalg

from mcdiag.core.glm.absorbed_scoring import AbsorbedScoring
from mcdiag.core.glm.likelihood import Likelihood, has_likelihood, has_unit_scale, link_name
from mcdiag.core.glm.scoring import Point, Scoring
from mcdiag.core.inference.wald import Inference
from mcdiag.core.linalg import TINY, Array, Mask, ratio, svd, triangle
from mcdiag.core.moments.reduction import reduce_rows
from mcdiag.core.resampling.bootstrap import undetermined
from mcdiag.core.solve.estimate import Basis, Estimate
from mcdiag.design.design import Design
from mcdiag.design.sources.absorbed import group_codes, on_drawn_rows, plain_rows
from mcdiag.design.sources.repeats import DrawSource
from mcdiag.diagnostics.diagnosis.findings import Finding
from mcdiag.errors import DataError, NoSuchResultError
from mcdiag.fitting.glm.bias import NOTABLE_BIAS, first_order_bias, is_negligible
from mcdiag.fitting.glm.effects import with_effects_of
from mcdiag.fitting.glm.families import NO_LIKELIHOOD, cure_for_separation, with_trials
from mcdiag.fitting.glm.limit import limiting_inference, without_weight
from mcdiag.fitting.glm.specification import Specification
from mcdiag.fitting.glm.working import working_design
from mcdiag.fitting.safer import Bias
from mcdiag.fitting.solved import Solved
from mcdiag.wording import agreeing, counted, listing

_ONE_STEP = (
    "The F tests, the correlations with the response and the effects of leaving something out are approximate. "
    "They come from a weighted linear regression that mimics the GLM."
)
_UNWEIGHTED = "The fit gives no weight to rows that it fits perfectly, so collinearity is judged without its weights."


class Maximum(Solved):
    """The ``point`` has each row's linear predictor, score and information."""

    from_rows: tuple[str, ...] = ("pearson_chi2", "limiting_params")

    def __init__(self, design: Design, specification: Specification, point: Point, level: float, slopes: Array) -> None:
        params = design.layout.per_param(slopes, float(level - slopes @ design.as_fitted.means[:-1]))
        super().__init__(with_effects_of(design, point.eta), params, level, point.deviance)
        self.specification = specification
        self.converged = not point.is_separated
        self.cure = cure_for_separation(specification.family, design.effects is not None)
        self._point: Point | None = point

    def point(self, purpose: str) -> Point:
        if self._point is None:
            raise DataError(f"{purpose} needs individual rows, which this fit does not hold.")
        return self._point

    @property
    def likelihood(self) -> Likelihood:
        return self.specification.likelihood(self.design)

    @cached_property
    def pearson_chi2(self) -> float:
        point = self.point("pearson_chi2")
        return float(point.score @ (point.score / np.maximum(point.information, TINY)))

    @property
    def scale(self) -> float:
        return self._dispersion(self.df_resid)

    @cached_property
    def limiting_params(self) -> Array:
        if self.converged:
            return self.params
        # What runs off is what the rows that are not fitted perfectly leave undetermined.
        design = self.design
        rest = ~self._perfect_rows()
        if design.effects is not None:
            return np.where(_open_beside_effects(design, rest), np.copysign(np.inf, self.params), self.params)
        others = reduce_rows(design.rows().matrix[rest])
        others = replace(others, stored_rounding=design.about_means.stored_rounding)
        runs_off = undetermined(others if design.as_fitted.centred else others.uncentred, design.solution.kept)
        return np.where(runs_off, np.copysign(np.inf, self.params), self.params)

    def without_rows(self) -> Self:
        twin = super().without_rows()
        twin._point = None
        return twin

    def _perfect_rows(self) -> Mask:
        """Those that separation fits perfectly."""
        if (perfect := self.point("separation").perfect) is not None:
            return perfect
        separation = self.specification.separation(self.design, self.point("separation").eta)
        return separation.rows_separated(self.design.solution.kept)

    def _dispersion(self, df_resid: float) -> float:
        if has_unit_scale(self.specification.family):
            return 1.0
        return self.pearson_chi2 / df_resid if df_resid > 0 else math.nan

    def _inference(self, working: Design, estimate: Estimate) -> Inference:
        return self._on_own_scale(working.inference(estimate))

    def _on_own_scale(self, linear: Inference) -> Inference:
        if self.design.covariance.kind != "nonrobust":
            return linear
        return linear.with_scale(self._dispersion(linear.estimate.df_resid), has_unit_scale(self.specification.family))


def _open_beside_effects(design: Design, rest: Mask) -> Mask:
    """The slopes that the ``rest`` of the rows leave undetermined, once their own effects are absorbed."""
    if not rest.any():
        return np.isin(np.arange(design.as_fitted.width), design.solution.kept)
    source = DrawSource(plain_rows(design), np.flatnonzero(rest))
    others = on_drawn_rows(design, source, group_codes(design.source)[rest])
    return undetermined(others.as_fitted, design.solution.kept)


def at_point(basis: Basis, point: Point) -> tuple[float, Array]:
    """The linear predictor at the means and the slopes, from coordinates on the basis's leading directions."""
    moments, first = basis.moments, basis.moments.first_slope
    slopes = basis.per_unit[:, : len(point.coordinates) - first] @ point.coordinates[first:]
    level = float(point.coordinates[0] / math.sqrt(moments.weight)) if first else 0.0
    return level, slopes


def params_at(basis: Basis, coordinates: Array) -> Array:
    """For each row of coordinates on all its directions: the intercept, or 0 if there is none, and the slopes."""
    moments, first = basis.moments, basis.moments.first_slope
    slopes = coordinates[:, first:] @ basis.per_unit.T
    levels = coordinates[:, :first].sum(axis=1) / math.sqrt(moments.weight)
    return np.column_stack([levels - slopes @ moments.means[:-1], slopes])


class PenalisedMaximum(Maximum):
    """With a ``penalty`` on each squared coordinate. Its errors are those of the last weighted least-squares step."""

    def __init__(
        self, design: Design, specification: Specification, basis: Basis, penalty: Array, point: Point
    ) -> None:
        super().__init__(design, specification, point, *at_point(basis, point))
        self._directions = basis.per_unit[:, : len(penalty)]
        self._penalty = penalty

    @cached_property
    def estimate(self) -> Estimate:  # type: ignore[override]
        return self.inference.estimate

    @cached_property
    def edf(self) -> float:  # type: ignore[override]
        return self.estimate.edf

    @cached_property
    def df_resid(self) -> float:  # type: ignore[override]
        return self.estimate.df_resid

    @cached_property
    def bse(self) -> Array:
        return super().bse if self.converged else np.full(len(self.params), np.nan)

    @cached_property
    def inference(self) -> Inference:
        """With U'U the penalised information and A the weighted scores, the SVD of A U^-1 gives a share of each."""
        working = working_design(self.design, self.likelihood, self.point("bse"), self.specification.observed)
        moments = working.about_means
        scores = moments.root[:, :-1] @ self._directions
        upper = triangle(np.vstack([scores, np.diag(np.sqrt(self._penalty))]))
        whitening = linalg.solve_triangular(upper, np.eye(len(upper))) if len(upper) else upper
        left, values, turn = svd(scores @ whitening)
        directions = moments.lengths[:-1, None] * (self._directions @ whitening @ turn.T) / np.maximum(values, TINY)
        effects = left.T @ (response := moments.unit[:, -1])
        basis = Basis(moments, directions, effects, float(np.linalg.norm(response - left @ effects)))
        shares = np.minimum(values**2, 1.0) if self._penalty.any() else np.ones(len(values))
        return self._inference(working, Estimate(basis, shares))


class MaximumLikelihood(Maximum):
    from_rows = (
        *Maximum.from_rows,
        "predictors",
        "null_deviance",
        "baseline_deviance",
        "separation",
        "rows_per_effect",
    )

    def __init__(self, design: Design, specification: Specification, point: Point) -> None:
        super().__init__(design, specification, point, *at_point(design.solution, point))
        self.solution = design.solution
        self.count_slopes(design.solution.rank)
        if has_likelihood(specification.family):
            self.from_rows = (*self.from_rows, "llf")

    @cached_property
    def predictors(self) -> Design:
        return self._working(observed=False)

    @cached_property
    def inference(self) -> Inference:
        if not self.converged:
            return self._limiting_inference()
        working = self._working(observed=True) if self.specification.observed else self.predictors
        return self._inference(working, working.least_squares)

    @cached_property
    def llf(self) -> float:
        """The log-likelihood, as statsmodels defines it."""
        if not has_likelihood(self.specification.family):
            raise NoSuchResultError(NO_LIKELIHOOD)
        specification, likelihood, family = self.specification, self.likelihood, self.specification.family
        is_linear = self.design.formula.family == "Gaussian" and link_name(family) == "identity"
        scale = self.misfit / self.design.as_fitted.nobs if is_linear else self.scale
        mean, weights = likelihood.mean(self.point("llf").eta), specification.weights_of(self.design)
        with np.errstate(all="ignore"):
            family = with_trials(family, specification.trials_of(self.design))
            return float(family.loglike(likelihood.response, mean, scale=scale, **weights))

    @cached_property
    def null_deviance(self) -> float:
        """Of an intercept and the offset alone."""
        ones = np.full((self.design.as_fitted.row_count, 1), 1 / math.sqrt(self.design.as_fitted.weight))
        return Scoring(ones, self.likelihood).maximum(np.zeros(1)).deviance

    @cached_property
    def baseline_deviance(self) -> float:
        """Of the same model with no slopes: any fixed effects stay."""
        if self.design.effects is None:
            return self.null_deviance
        scoring = AbsorbedScoring.of_effects_alone(group_codes(self.design.source), self.likelihood)
        return scoring.maximum(np.zeros(0)).deviance

    @cached_property
    def rows_per_effect(self) -> float:
        """Each of a binomial's trials counts as a row."""
        moments = self.design.as_fitted
        if not moments.absorbed_df:
            return math.inf
        trials, copies = (
            self.specification.trials_of(self.design),
            self.specification.weights_of(self.design)["freq_weights"],
        )
        return (moments.nobs if trials is None else float(trials @ copies)) / moments.absorbed_df

    @cached_property
    def separation(self) -> list[Finding]:
        if self.converged:
            return []
        layout, findings = self.design.layout, list[Finding]()
        for numbers, count in self._culprits():
            terms = [layout.terms[term] for term in numbers]
            message = (
                f"{listing(terms)} {'predicts' if len(terms) == 1 else 'together predict'} "
                f"{self.design.formula.response} perfectly in {counted(count, 'row')}."
            )
            if not findings:
                message += f" This is separation, not collinearity. {self._what_runs_off()}"
            findings.append(Finding("separation", terms, float(count), 0.0, message))
        return findings

    def bias(self) -> Bias | None:
        has_short_groups = self.design.effects is not None and self.design.formula.is_binomial
        if self._point is None or not self.converged:
            return None
        if not has_short_groups and (not has_unit_scale(self.specification.family) or is_negligible(self.predictors)):
            return None
        bias = first_order_bias(self.predictors, self.likelihood, self._point.eta)
        shares = np.where(np.abs(bias) > NOTABLE_BIAS * self.bse, ratio(bias, self.params), 0.0).clip(0, 1)
        explanation = (
            "With few rows or events for each coefficient, maximum likelihood gives estimates that are too large. "
            "Each interval is stretched towards 0 to allow for that."
        )
        if has_short_groups:
            explanation = "Each interval is stretched towards 0 to allow for the bias that the fixed effects bring."
        return Bias(shares, explanation, in_proportion=True) if shares.any() else None

    def diagnosed(self, checks_signs: bool) -> tuple[Design, Inference | None]:
        design = self.design
        if not self.converged:
            if checks_signs:
                raise DataError("Signs are not checked under separation. Leave out expected_signs.")
            return replace(design, notes=(*design.notes, _UNWEIGHTED)), None
        inference = self.inference
        if self.specification.observed and design.source.has_rows:
            inference = self._inference(self.predictors, self.predictors.least_squares)
        return replace(self.predictors, notes=(*design.notes, _ONE_STEP)), inference

    def _culprits(self) -> list[tuple[list[int], int]]:
        owners = self.design.layout.owners
        if self.design.effects is None:
            return self.specification.separation(self.design, self.point("separation").eta).culprits(owners)
        return [(np.unique(owners[np.isinf(self.limiting_params)]).tolist(), int(self._perfect_rows().sum()))]

    def _working(self, observed: bool) -> Design:
        point = self.point("The information")
        return working_design(self.design, self.likelihood, point, observed, self.slopes if self.converged else None)

    def _limiting_inference(self) -> Inference:
        point, perfect = self.point("The information"), self._perfect_rows()
        if self.specification.observed:
            point = point._replace(information=self.likelihood.observed_information(point.eta))
        working = working_design(self.design, self.likelihood, without_weight(point, perfect), False, self.slopes)
        return limiting_inference(working, perfect, self._inference)

    def _what_runs_off(self) -> str:
        layout = self.design.layout
        names = list(itertools.compress(layout.param_names, np.isinf(self.limiting_params)))
        shown = agreeing(names, "The value shown is", "The values shown are")
        stopped = f"{shown} only where the fitting stopped, with no valid standard error or test."
        if len(names) == self.design.solution.rank + layout.first_slope:
            return f"No coefficient can be estimated. {stopped}"
        return (
            f"The {agreeing(names, 'coefficient', 'coefficients')} of {listing(names)} cannot be estimated. {stopped} "
            f"The other coefficients are those of a fit to the {counted(int((~self._perfect_rows()).sum()), 'row')} "
            "whose response is not predicted perfectly."
        )
