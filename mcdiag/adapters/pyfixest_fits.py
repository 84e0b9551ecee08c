"""pyfixest's fits. The bread of their sandwich is a multiple of the iid covariance, and a lean fit keeps it."""

from typing import Any

import numpy as np

from mcdiag.adapters.columns import no_constant, terms_in_spec
from mcdiag.adapters.kinds import changed_since, fit_facts
from mcdiag.core.inference.information import require_invertible, root_of_inverse
from mcdiag.design.sources.from_covariance import Estimates, estimates
from mcdiag.errors import DataError, McdiagError


def fixest(fit: Any) -> Estimates:
    state, kind = vars(fit), type(fit).__name__
    if not hasattr(state.get("_model_spec"), "second_stage"):
        raise McdiagError(
            f"This {kind} fit has no record of its terms. Fit it with pyfixest 0.60 or later, or pass a formula and "
            "the data."
        )
    if "_X" in state and len(state["_X"]) > len(state["_weights"]):  # update() adds rows, and leaves the bread
        raise changed_since(kind)
    names = [str(name) for name in state["_coefnames"]]
    kept = [j for j, name in enumerate(names) if name != "Intercept"]
    if not kept:
        raise DataError("This model has no predictors.")
    if len(kept) == len(names) and not state["_has_fixef"]:
        raise no_constant(f"This {kind} fit")
    require_invertible(bread := np.asarray(state["_bread"]))
    slopes, nobs = [names[j] for j in kept], int(state["_N"])
    facts = fit_facts(kind, nobs, state["_collin_vars"] or ())
    if state["_has_fixef"]:
        facts.append(("Absorbed", str(state["_fixef"])))
    terms = terms_in_spec(slopes, state["_model_spec"].second_stage.rhs)
    instrumented = [name for name in slopes if name not in (state.get("_coefnames_z") or slopes)]
    first_stage = {name: float(state.get("_f_stat_1st_stage", np.nan)) for name in instrumented}
    return estimates(root_of_inverse(bread[np.ix_(kept, kept)]), slopes, terms, nobs, facts, first_stage)
