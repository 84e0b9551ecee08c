"""The verdict, which follows only the rank and the largest VIF, in each term's worst direction."""

import itertools
from typing import Any, NamedTuple

import numpy as np

from mcdiag.core.collinearity.inflation import MODERATE, SEVERE
from mcdiag.core.linalg import Mask, nearly_largest
from mcdiag.design.design import Design
from mcdiag.design.predictors import Predictors
from mcdiag.diagnostics.diagnosis.dependencies import Dependency, find_dependencies, worth_showing
from mcdiag.diagnostics.diagnosis.findings import MOSTLY_ABSORBED
from mcdiag.diagnostics.vif import absorbed_shares, inflation_by_term, severity, term_inflation
from mcdiag.report.blocks import Text
from mcdiag.wording import agreeing, in_prose, listing

MOST_SOUGHT, MOST_SHOWN = 8, 3  # dependencies, for a fit's summary
SHARED = 1.2  # times the VIF that a term would have without its partners
_BANDS = {
    "none": f"below {MODERATE:g} counts as low",
    "moderate": f"from {MODERATE:g} to {SEVERE:g} counts as moderate",
    "severe": f"above {SEVERE:g} counts as severe",
}


class Verdict(NamedTuple):
    level: str
    reason: str


def verdict_of(predictors: Predictors, digits: int = 3, focus: Mask | None = None) -> Verdict:
    terms, df, vifs = term_inflation(predictors, worst=True)
    if focus is not None:
        terms, df, vifs = terms[focus[terms]], df[focus[terms]], vifs[focus[terms]]
    if not len(terms):
        return Verdict("none", "There are no predictors to be collinear.")
    worst = int(np.where(nearly_largest(vifs), df, np.inf).argmin())  # of equals, the plainest
    labels, moments = predictors.layout.terms, predictors.as_fitted
    level, value = severity(vifs[worst]), vifs[worst]
    if is_saturated(predictors):
        return Verdict(
            level, f"The collinearity is exact. {moments.nobs:,} rows cannot tell {moments.width:,} columns apart."
        )
    if level == "exact":
        involved = listing(labels[term] for term in terms[np.isinf(vifs)])
        return Verdict(level, f"The collinearity is exact. The data cannot give separate coefficients for {involved}.")
    kind = "VIF" if predictors.has_constant else "uncentred VIF"
    asked = "" if focus is None else listing(labels[term] for term in terms)
    opening = f"The collinearity is {level} for {asked}." if asked else f"The collinearity is {level}."
    if level == "none":
        opening = f"Collinearity does little to {asked or 'the estimates'}."
    reason = f"{opening} The largest {kind} is {in_prose(value, digits)}, for {labels[terms[worst]]}"
    if asked and len(terms) == 1:
        reason = f"{opening} Its {kind} is {in_prose(value, digits)}"
    if level != "none":
        error = "its standard error is" if df[worst] == 1 else "its standard errors are up to"
        reason += f", so {error} {in_prose(value**0.5, 2)} times what uncorrelated predictors would give"
    return Verdict(level, f"{reason}. {_rule_of_thumb(level, is_one_column=df[worst] == 1)}")


def _rule_of_thumb(level: str, is_one_column: bool) -> str:
    rule = f"A VIF (variance inflation factor) {_BANDS[level]}."
    return rule if is_one_column else f"{rule} For a term of several columns it is that of the most inflated contrast."


def in_brief(predictors: Predictors) -> Text:
    """The verdict and the main equations, for the end of a fit's summary. It reads no rows."""
    level, reason = verdict_of(predictors)
    caveats = [*taken_by_effects(predictors), *left_without_partners(predictors)]
    reason = " ".join([reason, *caveats])
    if level == "none":
        return Text("Collinearity", [reason], verdict="moderate" if caveats else level)
    found = worth_showing(find_dependencies(predictors, None, MOST_SOUGHT), inflated_terms(predictors))
    found = found[:MOST_SHOWN]
    sentences = [reason, "diagnose() says more, and what to do."]
    if any(dependency.item().code and dependency.sd > 0 for dependency in found):
        sentences += weighted_misses(predictors)
    return Text("Collinearity", [" ".join(sentences)], Dependency.explained(found)[1], verdict=level)


def weighted_misses(predictors: Predictors) -> list[str]:
    """A sentence to go with near equations, if the rows are weighted."""
    if not isinstance(predictors, Design) or predictors.has_equal_weights:
        return []
    how = "as the fit does" if predictors.formula.family is None else "by the information that each gives the fit"
    return [f"The equations and their +/- weight the rows {how}, so rows of little weight can miss by much more."]


def nearly_absorbed(predictors: Predictors) -> Mask:
    """The terms that fixed effects nearly reproduce, which no VIF shows."""
    if predictors.effects is None:
        return np.zeros(len(predictors.layout.terms), dtype=bool)
    shares = absorbed_shares(predictors, predictors.layout.starts)
    return np.asarray((shares >= MOSTLY_ABSORBED) & (shares < 1))


def standing_in(predictors: Predictors) -> Mask:
    """The terms of a reduced fit whose VIFs fell when others were left out."""
    full: Any = predictors.full_fit if isinstance(predictors, Design) else None
    if full is None:
        return np.zeros(len(predictors.layout.terms), dtype=bool)
    before = dict(zip(full.design.layout.terms, inflation_by_term(full.predictors), strict=True))
    in_full = np.array([before.get(term, 0.0) for term in predictors.layout.terms])
    return in_full > SHARED * inflation_by_term(predictors)


def left_without_partners(predictors: Predictors) -> list[str]:
    """A sentence on those terms, if there are any."""
    if not (terms := list(itertools.compress(predictors.layout.terms, standing_in(predictors)))):
        return []
    return [
        f"But {listing(terms)} {agreeing(terms, 'was', 'were')} correlated with what has been left out, so "
        f"{agreeing(terms, 'its coefficient includes', 'their coefficients include')} part of any effect that it has."
    ]


def taken_by_effects(predictors: Predictors) -> list[str]:
    """A sentence on the terms that are nearly absorbed, if there are any."""
    terms = list(itertools.compress(predictors.layout.terms, nearly_absorbed(predictors)))
    if not terms:
        return []
    return [
        f"The fixed effects take {MOSTLY_ABSORBED:.0%} or more of the variance of {listing(terms)}, "
        "which the VIFs do not count."
    ]


def inflated_terms(predictors: Predictors) -> set[str]:
    terms, _, vifs = term_inflation(predictors, worst=True)
    return {predictors.layout.terms[term] for term in terms[vifs >= MODERATE]}


def is_saturated(predictors: Predictors) -> bool:
    """Whether some columns alone span all the rows. Then any so many give an equation, and none means anything."""
    return predictors.is_wide and predictors.solution.rank == predictors.as_fitted.df
