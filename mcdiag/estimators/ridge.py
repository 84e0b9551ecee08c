"""Ridge regression: the share l / (l + k) of each principal component."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, cast

import numpy as np

from mcdiag.arguments import number
from mcdiag.core.collinearity.inflation import SEVERE
from mcdiag.core.glm.scoring import NotConvergedError
from mcdiag.core.linalg import Array, Indices
from mcdiag.core.resampling.folds import Losses
from mcdiag.core.solve import penalty
from mcdiag.core.solve.spectrum import RidgeBasis
from mcdiag.design.design import Design
from mcdiag.design.resampling.cross_validation import has_dependent_rows, leaves_out_groups
from mcdiag.diagnostics.components.pca import spectrum_of
from mcdiag.errors import DataError
from mcdiag.estimators.bounds import Bounds
from mcdiag.estimators.ridge_in_a_glm import COARSE_STEP, RidgeMaxima, k_for_edf
from mcdiag.estimators.ridge_within_bounds import RidgeProblem
from mcdiag.fitting.estimator import PathEstimator
from mcdiag.fitting.family import Family, path_of
from mcdiag.fitting.glm.family import GLMFamily
from mcdiag.fitting.path import Path
from mcdiag.fitting.solved import Solved
from mcdiag.fitting.tuning import Tuning
from mcdiag.wording import in_prose, listing

MOST_ROWS_FOR_LOO = 10_000  # with more, GCV is as good and reads no row
_TRACED_PER_DECADE = 6


@dataclass(frozen=True, eq=False, kw_only=True)
class RidgeEstimator(PathEstimator):
    parameter = "k"

    keep: tuple[str, ...] = ()  # the terms that have no penalty
    toward: tuple[tuple[str, float], ...] = ()  # the slopes that are shrunk to a value other than 0
    bounds: Bounds = field(default_factory=Bounds)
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
        options = [f"keep {listing(self.keep)}"] if self.keep else []
        options += ["toward a prior"] if self.toward else []
        return ", ".join([label, *options, *(["bounded"] if self.bounds else [])])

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
        return not (self.keep or self.toward or self.bounds)

    def axis(self, family: Family) -> str | None:
        return None if family.is_linear else "k (weight of the ridge penalty)"

    def basis(self, design: Design) -> RidgeBasis:
        return self._problem(design).basis

    def is_in_a_basis(self, family: Family) -> bool:
        """If not, each k is solved for on its own, and no formula leaves a row out."""
        return not self.bounds and (family.is_linear or not self.toward)

    def solve(self, design: Design, family: Family) -> Solved:
        if self.is_in_a_basis(family):
            return super().solve(design, family)
        return self._solved_at(design, family, self.value)

    def along(self, design: Design, family: Family, values: np.ndarray) -> Array:
        if self.is_in_a_basis(family):
            return super().along(design, family, values)
        return np.array([self._solved_at(design, family, k).with_intercept for k in values])

    def path(self, design: Design, family: Family, values: np.ndarray) -> Path:
        if self.is_in_a_basis(family):
            return super().path(design, family, values)
        each = (self._solved_at(design, family, k) for k in values)
        fits = [fit if family.is_linear else fit.without_rows() for fit in each]  # a GLM's each have their own copy
        return replace(path_of(family, fits, edf=[fit.edf for fit in fits]), design=design)

    def _solved_at(self, design: Design, family: Family, k: float) -> Solved:
        """A GLM's steps have other weights, but its penalty stays on the scale of the design."""
        own = self._problem(design)

        def step(working: Design) -> Solved:
            problem = (
                own if working is design else replace(own, design=working, lengths=design.about_means.lengths[:-1])
            )
            return problem.solved(k)

        try:
            return family.by_least_squares(design, step, lambda slopes: own.penalty(k, slopes))
        except NotConvergedError:
            if not self.toward:
                raise
            raise DataError(
                "The fit did not converge near the values in toward. Check their size: each is a change in the link, "
                "such as the log odds, for one unit of its column."
            ) from None

    def _problem(self, design: Design) -> RidgeProblem:
        """A selection that is made again in a fold or a draw may have dropped some of the columns that are named."""
        known = dict(self.toward)
        prior = np.array([known.get(name, 0.0) for name in design.layout.names])
        return RidgeProblem(design, columns_of(design, self.keep), prior, self.bounds)

    def shares(self, basis: RidgeBasis, values: Any) -> Array:
        return basis.ridge(values)

    def checked(self, design: Design, value: Any) -> float:
        if (k := number("k", value)) == 0:
            require_full_rank(design, k)
        return k

    def grid(self, design: Design, family: Family) -> Array:
        """Only a GLM is held to one. Least squares searches between its points."""
        maxima = self.in_a_glm(design, family)
        return maxima.grid() if self.is_in_a_basis(family) else maxima.grid(COARSE_STEP / 2)

    def traced(self, design: Design, family: Family, marked: float | None = None) -> Array:
        return np.array(traced_ks(design, marked or 0.0)) if family.is_linear else self.grid(design, family)

    def pictured_up_to(self, design: Design, family: Family, marked: float | None) -> float | None:
        """The textbook's picture: the coefficients swing until k passes the smallest eigenvalue, and then settle."""
        if not family.is_linear:
            return None
        past_the_mark = 5 * marked if marked and marked < math.inf else 0.1
        return max(10 * float(spectrum_of(design).eigenvalues[-1]), past_the_mark)

    def in_a_glm(self, design: Design, family: Family) -> RidgeMaxima:
        return RidgeMaxima(design, cast("GLMFamily", family).specification, ridge_basis(design, self.keep))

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
        if self.rule == "df":
            k = k_for_edf(lambda k: replace(self, value=k).solve(design, family).edf, self.df, basis)
            return replace(self, value=k)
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
        problems = [self._problem(training) for training in trainings]
        lost = sum(map(validation.lost_columns, trainings))

        def losses(k: Array) -> Losses:
            pairs = zip(validation.held_out, problems, strict=True)
            return validation.collect([family.losses(rows, each.params(k)) for rows, each in pairs], lost)

        return penalty.by_folds(basis, losses, self.tuning.one_se)


def ridge_basis(design: Design, keep: Sequence[str]) -> RidgeBasis:
    """With no prior."""
    return RidgeProblem(design, columns_of(design, keep), np.zeros(len(design.layout.names)), Bounds()).basis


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
