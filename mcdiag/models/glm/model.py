"""The model that mc.glm returns."""

from collections.abc import Mapping
from typing import Any, NoReturn

from mcdiag.core.glm.likelihood import has_likelihood
from mcdiag.design.covariance.request import with_requested_covariance
from mcdiag.design.design import Design
from mcdiag.errors import NoSuchResultError
from mcdiag.fitting.estimator import Plain
from mcdiag.fitting.glm.family import GLMFamily
from mcdiag.models.glm.checks import checked_design, checked_fit
from mcdiag.models.glm.results import GLMResults
from mcdiag.results.lasso import Lasso, LassoResults
from mcdiag.results.pcr import PCR, PCRResults
from mcdiag.results.ridge import Ridge, RidgeResults
from mcdiag.slips import Guided


class GLM(Guided):
    """The model that :func:`mcdiag.glm` returns.

    Examples
    --------
    >>> mc.glm("carb ~ hp + wt", mc.datasets.load("mtcars"), family="poisson")
    <Poisson GLM carb ~ hp + wt; call .fit()>
    """

    _internal = ("design",)

    def __init__(self, design: Design, family: GLMFamily) -> None:
        self.design = checked_design(design, family)
        self._family = family

    @property
    def predictors(self) -> NoReturn:
        """:meta private:"""
        raise NoSuchResultError("A GLM's collinearity depends on its fitted weights. Pass the result of its .fit().")

    def __repr__(self) -> str:
        return f"<{self.design.formula.family} GLM {self.design.formula.text(8)}; call .fit()>"

    def fit(
        self, cov_type: str | None = None, cov_kwds: Mapping[str, Any] | None = None, use_t: bool | None = None
    ) -> GLMResults:
        """Fit by maximum likelihood. The arguments are as for :func:`mcdiag.ols`, but tests are z by default.

        A quasi family's are t, as in R. Of columns in an exact dependence the last is aliased, with a warning.
        Separation gives a warning too.
        """
        if use_t is None and not self.design.covariance.needs_rows and "use_t" not in (cov_kwds or {}):
            use_t = not has_likelihood(self._family.specification.family)
        design = with_requested_covariance(self.design, cov_type, cov_kwds, use_t)
        return GLMResults(checked_fit(design, self._family, Plain()))

    def ridge(self, k: float | str | None = None, **options: Any) -> RidgeResults:
        """As :meth:`Ridge.fit`, with no need of an unpenalised fit: there may be more columns than rows."""
        return Ridge(self.design, self._family).fit(k, **options)

    def pcr(self, n_components: int | None = None, **options: Any) -> PCRResults:
        """As :meth:`PCR.fit`, likewise."""
        return PCR(self.design, self._family).fit(n_components, **options)

    def lasso(self, penalty: float | None = None, **options: Any) -> LassoResults:
        """As :meth:`Lasso.fit`, likewise."""
        return Lasso(self.design, self._family).fit(penalty, **options)
