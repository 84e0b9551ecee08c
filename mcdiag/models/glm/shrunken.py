"""A GLM's ridge and principal-component fits, and their traces."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from mcdiag.arguments import choice, number, whole
from mcdiag.core.glm.likelihood import has_firth_fit
from mcdiag.core.glm.scoring import Point
from mcdiag.core.inference.wald import Inference
from mcdiag.core.linalg import Array, svd, triangle
from mcdiag.core.solve.estimate import Basis, Estimate
from mcdiag.design.design import Design
from mcdiag.design.resampling.cross_validation import has_dependent_rows, leaves_out_groups, sets_folds
from mcdiag.diagnostics.vif import VIF
from mcdiag.errors import DataError, McdiagError, warn
from mcdiag.fitting.glm.in_basis import Components, Shrinkage
from mcdiag.fitting.glm.specification import GLMFit, Specification
from mcdiag.fitting.glm.working import working_design
from mcdiag.fitting.tuning import Curve, Tuning, for_comparison, plot_unused_cv
from mcdiag.models.auxiliary import least_squares
from mcdiag.remedies.comparison.paper import paper_summary
from mcdiag.remedies.full_model import with_full_model
from mcdiag.report.blocks import Facts
from mcdiag.report.plots import curves
from mcdiag.report.summary import Summary
from mcdiag.results.model import centred_design
from mcdiag.results.summaries.coefficients import arrays_of, shrunken_table
from mcdiag.results.trace import Trace, path_values
from mcdiag.wording import in_prose

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LARGEST_K = 1e100
MOST_COMPONENTS = 50  # that are tried, or traced, by default
_TITLES = {"k": "Ridge", "n_components": "Principal Components"}
_AXES = {"k": "k (weight of the ridge penalty)", "n_components": "number of components"}


@dataclass(frozen=True, eq=False)
class Request:
    """A ``value`` of the ``parameter`` "k" or "n_components", or the rule that chooses it."""

    parameter: str
    value: float | str
    tuning: Tuning

    def shrinkage(self, value: float, rank: int) -> Shrinkage:
        return Shrinkage(value, rank) if self.parameter == "k" else Shrinkage(0.0, min(int(value), rank))

    def path(self, components: Components) -> list[Shrinkage]:
        if self.parameter == "k":
            return components.ridge_path()
        return [Shrinkage(0.0, count) for count in range(min(components.rank, MOST_COMPONENTS) + 1)]

    def choose(self, components: Components) -> tuple[Shrinkage, Curve | None]:
        if self.value == "cv":
            curve = components.by_folds(self.parameter, self.path(components), self.tuning)
            return self.shrinkage(curve.chosen, components.rank), curve
        value = components.k_by_leave_one_out() if isinstance(self.value, str) else self.value
        return self.shrinkage(value, components.rank), None


def ridge(design: Design, specification: Specification, k: float | str | None, **folds: Any) -> "ShrunkenGLMResults":
    design = centred_design(design, "Ridge regression")
    if k is None:
        k = "cv" if sets_folds(**folds) or has_dependent_rows(design) else "loo"
    k = choice("k", k, ("loo", "cv")) if isinstance(k, str) else _checked_value(design, "k", k)
    if k == "loo" and leaves_out_groups(design) and not sets_folds(**folds):
        k, folds["cv"] = "cv", "loo"
    return _requested(design, specification, "k", k, **folds)


def pcr(design: Design, specification: Specification, count: int | None, **folds: Any) -> "ShrunkenGLMResults":
    design = centred_design(design, "A regression on principal components")
    value = "cv" if count is None else _checked_value(design, "n_components", count)
    return _requested(design, specification, "n_components", value, **folds)


def _checked_value(design: Design, parameter: str, value: Any) -> float:
    if parameter == "n_components":
        return whole(parameter, value, 0, design.spectrum.rank)
    if (k := number("k", value, 0, LARGEST_K)) == 0 and design.spectrum.rank < design.as_fitted.width:
        raise DataError(
            'k=0 needs a full-rank fit, but some columns are exactly dependent. Use k="loo", or a positive number.'
        )
    return k


def _requested(
    design: Design,
    specification: Specification,
    parameter: str,
    value: float | str,
    cv: Any = None,
    seed: int | None = None,
    one_se: bool = False,
) -> "ShrunkenGLMResults":
    if value != "cv" and sets_folds(cv, seed, one_se):
        raise McdiagError('cv, seed and one_se apply only to ridge("cv"), and to pcr() with no number. Leave them out.')
    request = Request(parameter, value, Tuning.read(design, cv, seed, one_se))
    fit = ShrunkenGLMResults(Components(design, specification), request)
    if not fit.converged:
        plain = ", or firth() on the plain fit" if has_firth_fit(fit.family) and design.has_error_df else ""
        warn(f"These components separate the response, so no finite coefficients fit best. Use fewer of them{plain}.")
    return fit


class ShrunkenGLMResults(GLMFit):
    """What a GLM's ``ridge`` and ``pcr`` return: ``k``, ``n_components``, and a biased fit in original units.

    Standard errors and VIFs are those of the last weighted least-squares step, and leave out the bias.

    Examples
    --------
    >>> fit = mc.glm("am ~ wt + hp", mc.datasets.load("mtcars"), family="binomial").fit()
    >>> ridge = fit.ridge(0.05)
    >>> ridge.k, bool(ridge.deviance > fit.deviance)
    (0.05, True)
    """

    has_shrunken_vif = True
    is_shrunken = True

    def __init__(self, components: Components, request: Request, point: Point | None = None) -> None:
        design, self._request = components.design, request
        shrinkage, self._curve = request.choose(components)
        point = components.fit(shrinkage) if point is None else point
        super().__init__(design, components.specification, design.spectrum, point)
        self.k, self.n_components = shrinkage
        self.converged = not point.is_separated

    @property
    def label(self) -> str:
        """Its name in a comparison."""
        if self._request.parameter == "k":
            return f"ridge {self.rule or in_prose(self.k)}"
        return f"pcr {self.rule or self.n_components}"

    @property
    def rule(self) -> str | None:
        """What made the choice: ``"loo"``, ``"cv"`` or None."""
        return self._request.value if isinstance(self._request.value, str) else None

    @cached_property
    def inference(self) -> Inference:  # type: ignore[override]
        """:meta private:"""
        point, spectrum = self._at_maximum("bse"), self.design.spectrum
        working = working_design(self.design, self._likelihood, point, self.specification.observed)
        moments, count = working.about_means, self.n_components
        # In these directions the penalty is kI, so the SVD of the weighted scores makes the fit a share of each.
        loadings = spectrum.per_unit[:, :count] * np.sqrt(spectrum.eigenvalues[:count])
        left, values, turn = svd(moments.root[:, :-1] @ loadings)
        directions = moments.lengths[:-1, None] * (loadings @ turn.T) / values
        effects = left.T @ (response := moments.unit[:, -1])
        basis = Basis(moments, directions, effects, float(np.linalg.norm(response - left @ effects)))
        return self._inference(working, Estimate(basis, values**2 / (values**2 + self.k)))

    @property
    def bse(self) -> "pd.Series[float]":
        """Standard errors, of the fit's covariance type. They leave out the bias."""
        return self._by_param(self.inference.errors(self.inference.estimate.cov_root))

    @property
    def edf(self) -> float:
        """The effective number of slopes."""
        return self.inference.estimate.edf

    @property
    def cv_table(self) -> pd.DataFrame | None:
        """``cv_deviance`` and ``cv_se`` for each value tried, if cross-validation made the choice."""
        return None if self._curve is None else self._curve.to_frame()

    def vif(self, by: str = "column", threshold: float = 10) -> VIF:
        """The VIF of each shrunken coefficient; it may be below 1."""
        estimate = self.inference.estimate
        return VIF(self.design, least_squares, by, threshold, estimate.basis.vif(estimate.shares))

    def measures(self) -> dict[str, float]:
        """``deviance``, ``edf`` and ``max_vif``, as :func:`mcdiag.compare` shows them."""
        return {"deviance": self.deviance, "edf": self.edf, "max_vif": self.vif().largest}

    def refit(self, design: Design) -> Self:
        """:meta private:"""
        return type(self)(Components(design, self.specification), self._request)

    def unshrunken(self, design: Design) -> GLMFit | None:
        """:meta private:"""
        from mcdiag.models.glm.results import GLMResults  # which has this class as a result of its methods

        return GLMResults(design, self.specification) if design.has_error_df else None

    def remove_data(self) -> None:
        """Discard the rows. The summary and predictions for new rows still work."""
        estimate = self.inference.estimate
        moments = replace(estimate.moments, root=triangle(estimate.moments.root))
        self.inference = replace(
            self.inference.without_rows(), estimate=replace(estimate, basis=replace(estimate.basis, moments=moments))
        )
        self._request = replace(self._request, tuning=self._request.tuning.without_rows())
        self._discard_rows()

    def trace(self, values: Any = None) -> Trace:
        """Fits for each k, or each number of components, in ``values``; by default over the whole range."""
        request, components = self._request, Components(self.design, self.specification)
        parameter = request.parameter
        if values is None:
            values = [getattr(shrinkage, parameter) for shrinkage in request.path(components)]
        values = path_values(values, lambda value: _checked_value(self.design, parameter, value))
        path = [request.shrinkage(value, components.rank) for value in values]
        fits, left_out = [], []
        for value, shrinkage, point in zip(values, path, components.along(path), strict=True):
            fit = ShrunkenGLMResults(components, replace(request, value=value), point)
            left_out.append(components.leave_one_out(shrinkage, point)[0])
            fit.remove_data()
            fits.append(fit)
        index, traced = pd.Index(values, name=parameter), _Path(self.design, fits, left_out)
        return Trace(f"{_TITLES[parameter]} Trace", index, traced, xlabel=_AXES[parameter])

    def plot(self, ax: "Axes | None" = None) -> Any:
        """The trace, with this fit marked."""
        return self.trace().plot(ax, mark=getattr(self, self._request.parameter))

    def plot_cv(self, ax: "Axes | None" = None) -> "Axes":
        """The curve of the rule that chose this fit, with the choice marked; for a given value, the default rule's."""
        request = self._request
        if self._curve is not None:
            return self._curve.plot(ax, _AXES[request.parameter])
        components = Components(self.design, self.specification)
        if request.parameter == "n_components":
            curve = components.by_folds(request.parameter, request.path(components), request.tuning)
            return plot_unused_cv(curve.to_frame(), self.n_components, ax)
        title = "Leave-one-out cross-validation" if self.rule else for_comparison("Leave-one-out error", "k was given")
        return curves.error_curve(components.leave_one_out_curve(self.k), self.k, ax, title, _AXES["k"])

    def to_frame(self) -> pd.DataFrame:
        """``estimate``, ``se`` and ``vif`` for each coefficient."""
        vif = self.design.layout.per_param(self.vif().to_frame()["vif"].to_numpy())
        return with_full_model(pd.DataFrame({"estimate": self.params, "se": self.bse, "vif": vif}), self.design)

    def summary(self, *, style: str = "default", digits: int | None = None, width: int | None = None) -> Summary:
        """The penalty or the components, and the estimates; or a journal's table, with ``style="paper"``."""
        if choice("style", style, ("default", "paper")) == "paper":
            return paper_summary({self.label: self}, digits, width)
        design, table, parameter = self.design, self.to_frame(), self._request.parameter
        pairs = [*self._model_facts(), (parameter, getattr(self, parameter)), ("Effective slopes", self.edf)]
        if self.rule:
            pairs.append(("Chosen by", self.rule))
        standardised = design.layout.per_param(np.array(self.std_params.tolist()))
        printed = shrunken_table(
            design, {**arrays_of(table), "std_estimate": standardised}, self.inference, [], self._curve
        )
        return Summary(f"{_TITLES[parameter]} GLM", [Facts(design.facts(), pairs), printed], digits, width)


@dataclass(frozen=True, eq=False)
class _Path:
    design: Design
    fits: list[ShrunkenGLMResults]
    loo_deviance: list[float]

    def params(self) -> Array:
        return np.array([fit.params for fit in self.fits])

    def std_params(self) -> Array:
        return np.array([fit.std_params for fit in self.fits])

    def bse(self) -> Array:
        return np.array([fit.bse for fit in self.fits])

    def vif(self) -> Array:
        return np.array([fit.vif().to_frame()["vif"] for fit in self.fits])

    def criteria(self) -> dict[str, Array]:
        return {
            "deviance": np.array([fit.deviance for fit in self.fits]),
            "edf": np.array([fit.edf for fit in self.fits]),
            "loo_deviance": np.array(self.loo_deviance),
        }
