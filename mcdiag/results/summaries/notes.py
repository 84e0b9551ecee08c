"""What the summaries of fits say about their standard errors."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import scipy  # which loads its special module on first use

from mcdiag.core.inference.wald import Inference
from mcdiag.design.covariance.nickell_bias import has_nickell_bias, lagged_responses
from mcdiag.design.covariance.safer import FIXED_SCALE
from mcdiag.design.design import Design
from mcdiag.fitting.fit import Fit
from mcdiag.fitting.safer import TOO_SHORT
from mcdiag.wording import in_prose, listing

CLEAR_EVIDENCE = 0.01  # the p-value below which a summary says that an assumption fails
VIFS_BY_COLUMN = (
    "Each column has its own VIF here, which depends on how its term is coded, such as on a factor's reference level. "
    "vif() judges each term as a whole."
)


def covariance_notes(fit: Fit, names: Sequence[str] = ()) -> list[str]:
    """What kind the standard errors are, what they assume, and why any is not there. ``names`` replace the params'."""
    design, inference, solved = fit.design, fit.inference, fit.solved
    names = names or design.layout.param_names
    if design.covariance.kind == "nonrobust":
        return list(_assumption_notes(design, inference))
    notes = [design.covariance.description.rstrip(".") + ".", *_assumption_notes(design, inference)]
    if inference.freedom is not None and not inference.freedom.has_all_leverage:
        notes.append(
            "The fixed effects that span clusters have too many levels for their leverage to be found, so CR2 works on "
            "the absorbed columns."
        )
    if absent := np.flatnonzero(np.isnan(solved.bse) & solved.cov_root.any(axis=1)).tolist():
        notes.append(f"There is no standard error for {listing(names[j] for j in absent)}: {inference.why_no_error}")
    return notes


def _assumption_notes(design: Design, inference: Inference) -> Iterator[str]:
    """The assumptions that such rows are known to break. A shrunken fit has no tests to rest on them."""
    if (inference.estimate.shares < 1).any():
        return
    structure, is_classical = design.structure, design.covariance.kind == "nonrobust"
    if has_nickell_bias(design):
        yield (
            "A lagged response beside an effect for each unit biases the coefficients (Nickell's bias). The usual "
            "tests and intervals assume that each unit has very many periods, and more units do not help."
        )
    elif lagged_responses(design):
        yield (
            "With a lagged response, the tests and intervals assume that the errors are not autocorrelated, and that "
            "the series returns to its mean or trend many times. They are too short for one that wanders."
        )
    elif is_classical and structure.time_column is not None:
        remedy = 'fit with cov_type="HAC", cov_kwds={"maxlags": 4}'
        if structure.unit_column is not None:
            remedy = f"give the model cluster={structure.unit_column!r}"
        yield f"The standard errors assume that one period's error says nothing of the next. If it may, {remedy}."
    if is_classical and _is_overdispersed(design, inference):
        yield (
            f"The response varies {in_prose(inference.estimate.rmse**2, 2)} times as much as this family assumes, so "
            'the standard errors are too small. Use .fit(cov_type="HC3").'
        )


def _is_overdispersed(design: Design, inference: Inference) -> bool:
    """By Pearson's statistic, which is the ssr of a GLM's working design. A response of 0 and 1 cannot be."""
    family, estimate = design.formula.family, inference.estimate
    moments = design.before_effects
    if family not in FIXED_SCALE or estimate.df_resid <= 0:
        return False
    mean, variance = moments.means[-1], moments.lengths[-1] ** 2 / moments.weight
    if family == "Binomial" and math.isclose(variance, mean * (1 - mean), rel_tol=1e-6):
        return False
    return bool(estimate.rmse > TOO_SHORT and scipy.special.chdtrc(estimate.df_resid, estimate.ssr) < CLEAR_EVIDENCE)
