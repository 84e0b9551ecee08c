"""The refusals and warnings of a GLM that the user asks for."""

from mcdiag.core.glm.likelihood import has_unit_scale
from mcdiag.core.moments.absorption import without_unvarying
from mcdiag.design.design import Design, require_response
from mcdiag.design.encoding.glm_rows import ends_of
from mcdiag.diagnostics.diagnosis.dependencies import warn_of_aliasing
from mcdiag.errors import DataError, McdiagError, warn
from mcdiag.fitting.estimator import Estimator
from mcdiag.fitting.fit import Fit
from mcdiag.fitting.glm.effects import response_rows
from mcdiag.fitting.glm.families import require_plain_weights, require_suitable_response
from mcdiag.fitting.glm.family import GLMFamily
from mcdiag.wording import counted


def checked_design(design: Design, family: GLMFamily) -> Design:
    if design.formula.response is None or not design.formula.offsets:
        require_response(design)
    require_suitable_response(design, family.specification.family)
    require_plain_weights(design, family.specification.family)
    if not design.solution.rank and not design.formula.intercept:
        raise McdiagError("The model has no terms and no intercept, so there is nothing to fit.")
    return design


def require_varying_groups(design: Design, family: GLMFamily) -> None:
    """A refit keeps the rows, which were chosen for the old response."""
    if design.groupings is None:
        return
    likelihood = family.specification.likelihood(design)
    ends = ends_of(design.formula, likelihood.response[:, None])
    if without_unvarying(design.groupings.codes, ends, response_rows(design).copies)[1]:
        raise DataError(
            f"{design.formula.response} does not vary in some groups, and a refit keeps the same rows. To drop "
            f"them, start a new fit with the formula {design.formula.text(8)!r}."
        )


def checked_fit(design: Design, family: GLMFamily, estimator: Estimator) -> Fit:
    """A saturated table of counts is allowed, with the errors that need no residuals."""
    needs_residuals = design.covariance.needs_rows or not has_unit_scale(family.specification.family)
    if design.is_wide or (needs_residuals and not design.has_error_df):
        raise DataError(
            f"Too few rows: {counted(design.as_fitted.nobs, 'row')} for "
            f"{counted(len(design.layout.param_names), 'coefficient')}. Use fewer terms, or mc.glm(...).ridge()."
        )
    fit = Fit.of(design, family, estimator)
    warn_of_aliasing(design)
    for finding in fit.solved.separation[:1]:
        warn(f"{finding.message} {fit.solved.cure}")
    return fit
