"""What a linear fit says of its fixed effects."""

import pandas as pd

from mcdiag.core.solve.estimate import Estimate
from mcdiag.design.design import Design
from mcdiag.design.effects import Effects
from mcdiag.errors import NoSuchResultError


def fixed_effects(design: Design, estimate: Estimate) -> dict[str, "pd.Series[float]"]:
    return effects_of(design, "fixed_effects").estimates(estimate.slopes)


def rsquared_within(design: Design, estimate: Estimate) -> float:
    effects_of(design, "rsquared_within")
    return estimate.rsquared


def effects_of(design: Design, attribute: str) -> Effects:
    if design.effects is None:
        raise NoSuchResultError(f"Only a fit with fixed effects, as in 'y ~ x | firm', has {attribute}.")
    return design.effects
