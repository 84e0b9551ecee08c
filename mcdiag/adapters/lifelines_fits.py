"""lifelines' regressions. Their ``variance_matrix_`` is the inverse information, even with ``robust=True``."""

from typing import Any

import numpy as np

from mcdiag.adapters.columns import no_constant, terms_in_spec
from mcdiag.adapters.kinds import fit_facts, restricted
from mcdiag.core.inference.information import require_invertible, root_of_inverse, side_by_side
from mcdiag.design.sources.from_covariance import Estimates, estimates
from mcdiag.errors import DataError, McdiagError

COX_PART = "beta_"  # its constant is in the baseline hazard


def survival_regression(fit: Any) -> Estimates:
    """Each part is judged by its own slopes' block of V. Those after the first have their part in their names."""
    kind = type(fit).__name__
    if not hasattr(fit, "params_"):
        raise McdiagError(f"This {kind} has not been fitted. Pass the result of its .fit().")
    if np.any(fit.penalizer):
        raise restricted(kind, "Fit it again with penalizer=0.")
    labels = [label if fit.params_.index.nlevels > 1 else (COX_PART, label) for label in fit.params_.index]
    if all(name == "Intercept" for _, name in labels):
        raise DataError("This model has no predictors.")
    require_invertible(covariance := np.asarray(fit.variance_matrix_))
    roots, names, terms = [], list[str](), list[str]()
    for number, (part, spec) in enumerate(fit.regressors.mappings.items()):
        kept = [j for j, (owner, name) in enumerate(labels) if owner == part and name != "Intercept"]
        if not kept:
            continue
        if part != COX_PART and (part, "Intercept") not in labels:
            raise no_constant(f"The {part} part of this {kind} fit")
        columns, prefix = [str(labels[j][1]) for j in kept], part if number else ""
        roots.append(root_of_inverse(covariance[np.ix_(kept, kept)]))
        names += [prefix + column for column in columns]
        terms += [prefix + term for term in terms_in_spec(columns, spec)]
    nobs = len(fit.event_observed)
    facts = fit_facts(kind, nobs)
    if len(roots) > 1:
        facts.append(("Note", "The parts of the model are judged separately."))
    return estimates(side_by_side(roots), names, terms, nobs, facts)
