"""The model that mc.glm returns."""

from collections.abc import Mapping
from typing import Any

from mcdiag.design.covariance.request import with_requested_covariance
from mcdiag.design.design import Design
from mcdiag.fitting.glm.specification import Specification
from mcdiag.models.glm.results import GLMResults, checked_design, checked_fit
from mcdiag.models.glm.shrunken import ShrunkenGLMResults, pcr, ridge
from mcdiag.slips import Guided


class GLM(Guided):
    """The model that :func:`mcdiag.glm` returns.

    Examples
    --------
    >>> mc.glm("carb ~ hp + wt", mc.datasets.load("mtcars"), family="poisson")
    <Poisson GLM carb ~ hp + wt; call .fit()>
    """

    def __init__(self, design: Design, specification: Specification) -> None:
        self.design, self.specification = checked_design(design, specification), specification

    def __repr__(self) -> str:
        return f"<{self.design.formula.family} GLM {self.design.formula.text(8)}; call .fit()>"

    def fit(
        self, *, cov_type: str | None = None, cov_kwds: Mapping[str, Any] | None = None, use_t: bool | None = None
    ) -> GLMResults:
        """Fit by maximum likelihood. The arguments are as for :func:`mcdiag.ols`, but tests are z by default.

        Of columns in an exact dependence the last is aliased, with a warning. Separation gives a warning too.
        """
        if use_t is None and not self.design.covariance.needs_rows and "use_t" not in (cov_kwds or {}):
            use_t = False
        return checked_fit(with_requested_covariance(self.design, cov_type, cov_kwds, use_t), self.specification)

    def ridge(
        self, k: float | str | None = None, *, cv: Any = None, seed: int | None = None, one_se: bool = False
    ) -> ShrunkenGLMResults:
        """As :meth:`GLMResults.ridge`, with no need of an unpenalised fit: there may be more columns than rows."""
        return ridge(self.design, self.specification, k, cv=cv, seed=seed, one_se=one_se)

    def pcr(
        self, n_components: int | None = None, *, cv: Any = None, seed: int | None = None, one_se: bool = False
    ) -> ShrunkenGLMResults:
        """As :meth:`GLMResults.pcr`, with no need of an unpenalised fit."""
        return pcr(self.design, self.specification, n_components, cv=cv, seed=seed, one_se=one_se)
