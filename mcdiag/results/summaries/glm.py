"""A GLM's summary, in the manner of statsmodels."""

from mcdiag.core.glm.likelihood import has_likelihood
from mcdiag.diagnostics.diagnosis.verdict import in_brief
from mcdiag.fitting.fit import Fit
from mcdiag.fitting.glm.maximum import MaximumLikelihood
from mcdiag.report.blocks import Block, Facts, Text
from mcdiag.results.summaries.coefficients import fit_facts, tested_blocks
from mcdiag.results.summaries.notes import VIFS_BY_COLUMN, covariance_notes
from mcdiag.wording import agreeing, in_prose, listing

SHORT = 50  # observations for each fixed effect; at this a logit's slopes are about 2% too large


def glm_blocks(fit: Fit, solved: MaximumLikelihood, alpha: float, test_notes: list[str]) -> list[Block]:
    own = [
        ("Null Deviance", solved.null_deviance),
        ("Df Residuals", solved.df_resid),
        ("Df Model", fit.design.as_fitted.nobs - solved.df_resid - 1),
        ("Scale", solved.scale),
    ]
    if has_likelihood(solved.specification.family):
        own += [("Log-Likelihood", solved.llf), ("AIC", solved.aic), ("BIC", solved.bic)]
    if solved.separation:
        ending = Text("Separation", [*(found.message for found in solved.separation), solved.cure])
    else:
        ending = in_brief(fit.predictors)
    notes = [*covariance_notes(fit), *test_notes, *_notes(fit)]
    if fit.design.formula.is_binomial and solved.rows_per_effect < SHORT:
        notes.append(_short_groups(solved.rows_per_effect))
    return [Facts(fit.design.facts(), fit_facts(fit, own)), *tested_blocks(fit, alpha, notes), ending]


def _short_groups(length: float) -> str:
    return (
        f"There are only {in_prose(length, 2)} observations for each fixed effect. In short groups a binomial fit's "
        "slopes are biased away from 0, and more groups do not help. They are typically twice the truth with 2 "
        "observations, 30% too large with 5, and 5% with 20."
    )


def _notes(fit: Fit) -> list[str]:
    notes, aliased = [], fit.named(fit.solved.aliased)
    if aliased:
        whose = agreeing(aliased, "its coefficient is", "their coefficients are")
        notes.append(f"The other columns reproduce {listing(aliased)} exactly, so {whose} set to 0 (aliased).")
    if partners := [name for name in fit.named(fit.solved.is_undetermined) if name not in aliased]:
        notes.append(
            f"The aliased effect moves into {listing(partners)}, so the tests there are of no separate effect."
        )
    if fit.design.layout.has_wide_terms:
        notes.append(VIFS_BY_COLUMN)
    return notes
