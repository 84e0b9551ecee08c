"""Ridge regression: the share l / (l + k) of each principal component."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np

from mcdiag.arguments import number
from mcdiag.core.collinearity.inflation import SEVERE
from mcdiag.core.linalg import Array, Indices
from mcdiag.core.resampling.folds import Losses
from mcdiag.core.solve import penalty
from mcdiag.core.solve.spectrum import RidgeBasis, decompose_beside
from mcdiag.design.design import Design
from mcdiag.design.resampling.cross_validation import has_dependent_rows, leaves_out_groups
from mcdiag.diagnostics.components.pca import spectrum_of
from mcdiag.errors import DataError
from mcdiag.estimators.ridge_in_a_glm import RidgeMaxima
from mcdiag.fitting.estimator import PathEstimator
from mcdiag.fitting.family import Family
from mcdiag.fitting.glm.family import GLMFamily
from mcdiag.fitting.tuning import Tuning
from mcdiag.wording import in_prose, listing

MOST_ROWS_FOR_LOO = 10_000  # with more, GCV is as good and reads no row
_TRACED_PER_DECADE = 6


@dataclass(frozen=True, eq=False, kw_only=True)
class RidgeEstimator(PathEstimator):
    parameter = "k"

    keep: tuple[str, ...] = ()  # the terms that have no penalty
    threshold: float = SEVERE  # for the rule "vif"
    df: float = math.nan  # for the rule "df"
    is_at_limit: bool = False
    iterates: Array | None = None  # of the rule "hkb-iter"

    @classmethod
    def by_rule(cls, design: Design, family: Family, rule: str | None = None) -> Self:
        """With the default folds, and the default rule if none is named."""
        if rule is None and has_dependent_rows(design):
            rule = "cv"
        elif rule is None:
            is_small = design.source.has_rows and design.as_fitted.nobs <= MOST_ROWS_FOR_LOO
            rule = "loo" if is_small or not family.is_linear else "gcv"
        if rule == "loo" and leaves_out_groups(design):
            return cls(tuning=Tuning.read(design, "loo"), rule="cv")
        return cls(tuning=Tuning.read(design), rule=rule)

    def label(self, family: Family) -> str:
        label = f"ridge {self.chosen_by if self.rule == 'df' else self.rule or in_prose(self.value)}"
        return f"{label}, keep {listing(self.keep)}" if self.keep else label

    @property
    def chosen_by(self) -> str:
        if self.rule == "df":
            return f"df {self.df:g}"
        return f"vif <= {in_prose(self.threshold)}" if self.rule == "vif" else super().chosen_by

    @property
    def name(self) -> str:
        return "Ridge"

    @property
    def trace_title(self) -> str:
        return "Ridge Trace with Unpenalised Terms" if self.keep else "Ridge Trace"

    @property
    def is_in_sas(self) -> bool:
        return not self.keep

    def axis(self, family: Family) -> str | None:
        return None if family.is_linear else "k (weight of the ridge penalty)"

    def basis(self, design: Design) -> RidgeBasis:
        return ridge_basis(design, self.keep)

    def shares(self, basis: RidgeBasis, values: Any) -> Array:
        return basis.ridge(values)

    def checked(self, design: Design, value: Any) -> float:
        if (k := number("k", value)) == 0:
            require_full_rank(design, k)
        return k

    def grid(self, design: Design, family: Family) -> Array:
        """Only a GLM is held to one. Least squares searches between its points."""
        return self.in_a_glm(design, family).grid()

    def traced(self, design: Design, family: Family, marked: float | None = None) -> Array:
        return np.array(traced_ks(design, marked or 0.0)) if family.is_linear else self.grid(design, family)

    def in_a_glm(self, design: Design, family: Family) -> RidgeMaxima:
        return RidgeMaxima(design, cast("GLMFamily", family).specification, self.basis(design))

    def tuned(self, design: Design, family: Family) -> Self:
        if self.rule is None:
            return self
        basis = self.basis(design)
        if not len(basis.eigenvalues):
            return replace(self, value=math.inf, curve=None)
        if family.is_linear:
            return self._tuned_exactly(design, family, basis)
        if self.rule == "cv":
            return super().tuned(design, family)
        return replace(self, value=self.in_a_glm(design, family).k_by_leave_one_out())

    def _tuned_exactly(self, design: Design, family: Family, basis: RidgeBasis) -> Self:
        found, curve = self._choice(design, family, basis), None
        if found.losses is not None and found.tried is not None:
            curve = self.tuning.curve(design, family, "k", found.tried, found.k, found.losses)
        iterates = found.tried if self.rule == "hkb-iter" else None
        return replace(self, value=found.k, curve=curve, is_at_limit=found.at_limit, iterates=iterates)

    def _choice(self, design: Design, family: Family, basis: RidgeBasis) -> penalty.Choice:
        if self.rule == "df":
            return penalty.by_edf(basis, self.df)
        if self.rule == "gcv":
            return penalty.by_gcv(basis)
        if self.rule == "loo":
            return penalty.by_press(basis, design.rows('k="loo"'))
        if self.rule == "cv":
            return self._by_folds(design, family, basis)
        if self.rule == "vif":
            return penalty.by_vif(basis, self.threshold)
        # A formula holds no row out, so in a bootstrap's draw its residual variance counts every copy.
        moments = replace(basis.moments, nobs=design.as_fitted.nobs + design.df_of_copies)
        return penalty.by_formula(replace(basis, moments=moments), str(self.rule))

    def _by_folds(self, design: Design, family: Family, basis: RidgeBasis) -> penalty.Choice:
        """Each fold is decomposed once, and then serves any k."""
        validation = self.tuning.validation(design)
        trainings = list(validation.training())
        bases = [self.basis(training) for training in trainings]
        lost = sum(map(validation.lost_columns, trainings))

        def losses(k: Array) -> Losses:
            pairs = zip(validation.held_out, bases, strict=True)
            return validation.collect([family.losses(rows, each.params(each.ridge(k))) for rows, each in pairs], lost)

        return penalty.by_folds(basis, losses, self.tuning.one_se)


def ridge_basis(design: Design, keep: Sequence[str]) -> RidgeBasis:
    """A selection that is made again in a fold or a draw may have dropped some of the terms in ``keep``."""
    columns = columns_of(design, keep)
    return decompose_beside(design.about_means, columns) if len(columns) else design.spectrum


def columns_of(design: Design, terms: Sequence[str]) -> Indices:
    return design.layout.columns_of(np.flatnonzero([term in terms for term in design.layout.terms]))


def traced_ks(design: Design, chosen: float = 0.0) -> list[float]:
    """0, and a log grid from below the smallest eigenvalue up to 1, widened to show a ``chosen`` k."""
    lowest_power = int(np.clip(math.floor(math.log10(spectrum_of(design).eigenvalues[-1] / 10)), -8, -3))
    ks = np.logspace(lowest_power, 0, 1 - _TRACED_PER_DECADE * lowest_power)
    if 0 < chosen < math.inf and not 3 * ks[0] < chosen < 1 / 3:
        ks = np.geomspace(min(ks[0], chosen / 10), max(1.0, chosen * 10), 50)
    return [0.0, *ks.tolist()] if has_full_rank(design) else list(ks.tolist())


def has_full_rank(design: Design) -> bool:
    return spectrum_of(design).rank == design.as_fitted.width < design.as_fitted.df


def require_full_rank(design: Design, k: float | str) -> None:
    if not has_full_rank(design):
        moments = design.as_fitted
        why = "there are too few rows" if moments.width >= moments.df else "some columns are exactly dependent"
        rule = "gcv" if design.formula.family is None else "loo"
        raise DataError(f'k={k!r} needs a full-rank fit, but {why}. Use k="{rule}", or a positive number.')
