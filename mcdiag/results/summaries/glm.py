"""A GLM's summary, in the manner of statsmodels."""

from typing import TYPE_CHECKING, Any

from mcdiag.diagnostics.diagnosis.verdict import in_brief
from mcdiag.fitting.glm.families import cure_for_separation
from mcdiag.remedies.full_model import full_model_blocks
from mcdiag.report.blocks import Block, Facts, PrintedTable, Text
from mcdiag.results.summaries.coefficients import arrays_of, tested_table
from mcdiag.results.summaries.notes import VIFS_BY_COLUMN, covariance_notes
from mcdiag.wording import agreeing, listing

if TYPE_CHECKING:
    from mcdiag.models.glm.results import GLMResults


def glm_blocks(fit: "GLMResults", model_facts: list[Any], alpha: float, test_notes: list[str]) -> list[Block]:
    pairs = [
        *model_facts,
        ("Null Deviance", fit.null_deviance),
        ("Df Residuals", fit.df_resid),
        ("Df Model", fit.df_model),
        ("Scale", fit.scale),
        ("Log-Likelihood", fit.llf),
        ("AIC", fit.aic),
        ("BIC", fit.bic),
    ]
    if fit.separation:
        ending = Text("Separation", [*(found.message for found in fit.separation), cure_for_separation(fit.family)])
    else:
        ending = in_brief(fit.predictors)
    table = _coefficients(fit, alpha, test_notes)
    safer = fit.safer_blocks(fit.design.layout.param_names, alpha)
    return [Facts(fit.design.facts(), pairs), table, *safer, *full_model_blocks(fit.design, alpha), ending]


def _coefficients(fit: "GLMResults", alpha: float, test_notes: list[str]) -> PrintedTable:
    layout = fit.design.layout
    notes = [*covariance_notes(fit.design, fit.inference, layout.param_names), *test_notes]
    if fit.aliased:
        whose = agreeing(fit.aliased, "its coefficient is", "their coefficients are")
        notes.append(f"The other columns reproduce {listing(fit.aliased)} exactly, so {whose} set to 0 (aliased).")
    if partners := [name for name in fit.not_estimable() if name not in fit.aliased]:
        notes.append(
            f"The aliased effect moves into {listing(partners)}, so the tests there are of no separate effect."
        )
    if layout.has_wide_terms:
        notes.append(VIFS_BY_COLUMN)
    return tested_table(fit.design, arrays_of(fit.to_frame(alpha)), alpha, fit.use_t, notes)
