"""What every fitted GLM has, shrunken or not: coefficients, a deviance, predictions and a working design."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mcdiag.arguments import choice
from mcdiag.core.blocks import stack_blocks
from mcdiag.core.glm.likelihood import Likelihood, has_unit_scale, link_name, mean_of
from mcdiag.core.glm.scoring import Point, Scoring
from mcdiag.core.glm.separation import Separation
from mcdiag.core.inference.sandwich import Covariance
from mcdiag.core.inference.wald import Inference
from mcdiag.core.linalg import TINY, Array, Mask
from mcdiag.core.moments.reduction import reduce_rows
from mcdiag.core.resampling.bootstrap import undetermined
from mcdiag.core.rows import Rows
from mcdiag.core.solve.estimate import Basis, Estimate
from mcdiag.data.alignment import RowLabels, lined_up
from mcdiag.data.variables import Variables
from mcdiag.design.design import Design
from mcdiag.design.encoding.glm_rows import offset_of
from mcdiag.design.encoding.new_rows import NewRows, encode_new
from mcdiag.design.overview import response_label
from mcdiag.errors import DataError, McdiagError
from mcdiag.results.results import FitResults
from mcdiag.wording import listing

_NO_OFFSETS = "offset and exposure are only for the new rows of a wrapped fit that had them. Leave them out."


@dataclass(frozen=True, eq=False)
class Specification:
    """What a GLM needs beside its design. A wrapped fit brings vectors that no formula names."""

    family: Any
    observed: bool = False  # whether errors come from the observed information, as in statsmodels' Probit
    offset: Array | None = None
    exposure: Array | None = None
    trials: Array | None = None

    @property
    def offset_arguments(self) -> list[str]:
        """Those of ``predict`` that new rows need."""
        return [name for name, values in (("offset", self.offset), ("exposure", self.exposure)) if values is not None]

    def likelihood(self, design: Design) -> Likelihood:
        rows = design.rows("A GLM")
        count = len(rows.matrix)
        offset = self.offset_of(design)
        if self.exposure is not None:
            offset = offset + np.log(_on_rows_of(design, self.exposure))
        return Likelihood(
            self.family, rows.matrix[:, -1], np.ones(count) if rows.weights is None else rows.weights, offset
        )

    def offset_of(self, design: Design) -> Array:
        """The formula's and a wrapped fit's, without the exposure."""
        rows = design.rows("A GLM")
        offset = np.zeros(len(rows.matrix)) if rows.offset is None else rows.offset
        return offset if self.offset is None else offset + _on_rows_of(design, self.offset)

    def trials_of(self, design: Design) -> Array | None:
        """Those of a pair of counts or, for a share, its ``weights``."""
        rows = design.rows("A GLM")
        if self.trials is not None:
            return _on_rows_of(design, self.trials)
        is_share = design.formula.family == "Binomial" and design.structure.weight_kind == "weights"
        return rows.weights if is_share and rows.trials is None else rows.trials

    def weights_of(self, design: Design) -> dict[str, Array]:
        """statsmodels' two kinds, neither of which counts the trials."""
        rows, trials = design.rows("A GLM"), self.trials_of(design)
        copies = np.ones(len(rows.matrix)) if rows.copies is None else rows.copies
        weights = copies if rows.weights is None else rows.weights
        return {"var_weights": weights / copies / (1.0 if trials is None else trials), "freq_weights": copies}

    def scoring(self, design: Design, basis: Basis) -> Scoring:
        x = design.rows("A GLM").predictors
        return Scoring(stack_blocks(lambda part: basis.scores(x[part]), *x.shape), self.likelihood(design))

    def separation(self, design: Design, eta: Array) -> Separation:
        likelihood = self.likelihood(design)
        return Separation(design.as_fitted, design.rows("").matrix, likelihood.weights, likelihood.at_the_edge(eta))

    def without_rows(self) -> "Specification":
        offset, exposure, trials = (
            None if v is None else np.zeros(0) for v in (self.offset, self.exposure, self.trials)
        )
        return replace(self, offset=offset, exposure=exposure, trials=trials)


def _on_rows_of(design: Design, values: Array) -> Array:
    part = design.source.part
    return values if part is None else values[part]


class GLMFit(FitResults):
    """A subclass gives ``inference``. ``point`` has coordinates on the leading directions of ``basis``."""

    inference: Inference

    def __init__(self, design: Design, specification: Specification, basis: Basis, point: Point) -> None:
        self._design, self.specification = design, specification
        moments, first = basis.moments, basis.moments.first_slope
        self._slopes = basis.per_unit[:, : len(point.coordinates) - first] @ point.coordinates[first:]
        self._level = point.coordinates[0] / math.sqrt(moments.weight) if first else 0.0  # eta at the means
        self._point: Point | None = point
        self.deviance = point.deviance

    @property
    def design(self) -> Design:
        """:meta private:"""
        return self._design

    @property
    def family(self) -> Any:
        """statsmodels' family, with its ``link``."""
        return self.specification.family

    @property
    def params(self) -> "pd.Series[float]":
        """Coefficients in original units, the intercept first."""
        return self._by_param(self._params)

    @property
    def std_params(self) -> "pd.Series[float]":
        """b_j sd(x_j): the change in the linear predictor for one standard deviation."""
        moments = self.design.as_fitted
        deviations = np.where(moments.constant, 0.0, moments.deviations)[:-1]
        return pd.Series(self._slopes * deviations, self.design.layout.names)

    @property
    def nobs(self) -> int:
        """The number of rows used."""
        return self.design.as_fitted.nobs

    @property
    def cov_type(self) -> str:
        """The covariance type."""
        return self.design.covariance.name

    @property
    def fittedvalues(self) -> "pd.Series[float]":
        """The fitted means of the rows used."""
        return self.predict()

    @cached_property
    def pearson_chi2(self) -> float:
        """The sum of squared Pearson residuals."""
        point = self._at_maximum("pearson_chi2")
        return float(point.score @ (point.score / np.maximum(point.information, TINY)))

    def predict(
        self, exog: Any = None, *, which: str = "mean", offset: Any = None, exposure: Any = None
    ) -> "pd.Series[float]":
        """The mean for each new row, or with ``which="linear"`` its link.

        It is NaN if an input is missing, or the row breaks an exact dependence. The formula's offsets are read from
        the new rows. ``offset`` and ``exposure`` are for a wrapped fit that had them.
        """
        which = choice("which", which, ("mean", "linear"))
        if exog is not None:
            values = self._new_eta(encode_new(self.design, exog), offset, exposure)
        elif offset is not None or exposure is not None:
            raise McdiagError(_NO_OFFSETS)
        else:
            eta = self._at_maximum("predict() with no new rows").eta + self._likelihood.offset
            values = pd.Series(eta, self.design.row_labels("predict()"))
        return (
            values
            if which == "linear"
            else pd.Series(mean_of(self.family, np.asarray(values, dtype=float)), values.index)
        )

    def loss(self, held_out: Design) -> float:
        """:meta private:"""
        eta = self._eta(held_out.rows("Cross-validation").predictors)
        deviance = float(self.specification.likelihood(held_out).at(eta).deviance.sum())
        return math.inf if math.isnan(deviance) else deviance

    @property
    def kind_of_loss(self) -> Hashable:
        """The family, with the parameter that the negative binomial's deviance has, or Tweedie's.

        :meta private:
        """
        return type(self.family).__name__, getattr(self.family, "alpha", None), getattr(self.family, "var_power", None)

    def paper_rows(self) -> dict[str, float | str]:
        """:meta private:"""
        return {"Family": f"{self.design.formula.family} ({link_name(self.family)})"}

    def require_testable(self, name: str) -> None:
        """:meta private:"""
        if self.specification.offset_arguments or self.specification.trials is not None:
            raise DataError(
                f"{name!r} was given its offset, exposure or trials as vectors, which the test rows do not have. "
                "Fit it with mc.glm, and write offset() or cbind() in the formula."
            )

    def row_losses(self, rows: Rows, eta: Array) -> Array:
        """:meta private:"""
        y, family = rows.matrix[:, -1], self.design.formula.family
        is_too_low = y <= 0 if family in ("Gamma", "InverseGaussian") else y < 0
        if (family != "Gaussian" and is_too_low.any()) or (family == "Binomial" and y.max() > 1):
            raise DataError(
                f"In test the response runs from {y.min():g} to {y.max():g}, which the {family} family cannot give. "
                "Code it as in the fitted table."
            )
        offset = np.zeros(len(y)) if rows.offset is None else rows.offset
        deviance = Likelihood(self.family, y, rows.root_weights() ** 2, offset).at(eta).deviance
        return np.where(np.isnan(deviance), np.inf, deviance)  # a mean that the family cannot have

    def limiting_params(self) -> Array:
        """:meta private:"""
        point, design = self._at_maximum("bootstrap()"), self.design
        if not point.is_separated:
            return self._params
        # What runs off is what the rows that are not fitted perfectly leave undetermined.
        others = reduce_rows(design.rows("").matrix[~self._perfect_rows()])
        others = replace(others, stored_rounding=design.about_means.stored_rounding)
        runs_off = undetermined(others if design.as_fitted.centred else others.uncentred, design.solution.kept)
        return np.where(runs_off, np.copysign(np.inf, self._params), self._params)

    @property
    def _params(self) -> Array:
        intercept = self._level - self._slopes @ self.design.as_fitted.means[:-1]
        return self.design.layout.per_param(self._slopes, float(intercept))

    @property
    def _likelihood(self) -> Likelihood:
        return self.specification.likelihood(self.design)

    def _at_maximum(self, purpose: str) -> Point:
        if self._point is None:
            raise DataError(f"{purpose} needs individual rows, which this fit does not hold.")
        return self._point

    def _perfect_rows(self) -> Mask:
        """Those that separation fits perfectly."""
        separation = self.specification.separation(self.design, self._at_maximum("separation").eta)
        return separation.rows_separated(self.design.solution.kept)

    def _eta(self, x: Array) -> Array:
        means = self.design.as_fitted.means[:-1]
        return stack_blocks(lambda part: (x[part] - means) @ self._slopes + self._level, *x.shape)

    def _new_eta(self, rows: NewRows, offset: Any, exposure: Any) -> "pd.Series[float]":
        """With every offset. Under the log link an exposure may be given as its log, and the other way round."""
        needed = self.specification.offset_arguments
        if (offset is not None) + (exposure is not None) != len(needed):
            if not needed:
                raise McdiagError(_NO_OFFSETS)
            arguments = listing(f"{name}=" for name in needed)
            raise McdiagError(f"This fit was given {arguments}, so new rows need the same. Pass {arguments}.")
        if exposure is not None and link_name(self.family) != "log":
            raise McdiagError("An exposure goes only with the log link. This fit had an offset, so pass offset=.")
        exposures = _per_new_row(exposure, 1.0, rows, "exposure")
        if np.any(exposures <= 0):
            raise DataError("exposure must be positive.")
        eta = rows.series(self._eta(rows.matrix) + self._new_offset(rows) + self._gaps(rows))
        return eta + (_per_new_row(offset, 0.0, rows, "offset") + np.log(exposures))

    def _new_offset(self, rows: NewRows) -> Array | float:
        offset = None if rows.batch is None else offset_of(self.design.formula, Variables(rows.batch))
        return 0.0 if offset is None else offset

    def _by_param(self, values: Array) -> "pd.Series[float]":
        return pd.Series(values, self.design.layout.param_names, copy=True)

    def _dispersion(self, df_resid: float) -> float:
        if has_unit_scale(self.family):
            return 1.0
        return self.pearson_chi2 / df_resid if df_resid > 0 else math.nan

    def _inference(self, working: Design, estimate: Estimate) -> Inference:
        covariance = working.covariance
        if covariance.kind == "nonrobust":
            scale = self._dispersion(estimate.df_resid)
            covariance = Covariance(kind="fixed scale", use_t=covariance.use_t, scale=scale)
        return working.with_covariance(covariance).inference(estimate)

    def _model_facts(self) -> list[Any]:
        return [
            ("Dep. Variable", response_label(self.design.encoder)),
            ("Family", type(self.family).__name__),
            ("Link", type(self.family.link).__name__),
            ("Covariance Type", self.cov_type),
            ("Deviance", self.deviance),
        ]

    def _discard_rows(self) -> None:
        self._design, self.specification = self.design.without_rows(), self.specification.without_rows()
        self._point = None


def _per_new_row(values: Any, default: float, rows: NewRows, name: str) -> Array | float:
    if np.ndim(values) == 0:
        return default if values is None else float(values)
    return lined_up(values, RowLabels(rows.index), name).to_numpy(dtype=float)
