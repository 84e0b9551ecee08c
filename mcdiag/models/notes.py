"""What the summaries of fits say about their standard errors."""

from collections.abc import Sequence

import numpy as np

from mcdiag.core.inference import Inference
from mcdiag.design.design import Design
from mcdiag.wording import listing

VIFS_BY_COLUMN = (
    "Each column has its own VIF here, which depends on how its term is coded, such as on a factor's reference level. "
    "vif() judges each term as a whole."
)


def covariance_notes(design: Design, inference: Inference, names: Sequence[str]) -> list[str]:
    """What kind the standard errors are, and why any is not there."""
    if design.covariance.kind == "nonrobust":
        return []
    notes = [design.covariance.description.rstrip(".") + "."]
    if inference.freedom is not None and not inference.freedom.has_all_leverage:
        notes.append(
            "The fixed effects that span clusters have too many levels for their leverage to be found, so CR2 works on "
            "the absorbed columns."
        )
    if absent := np.flatnonzero(np.isnan(inference.bse) & inference.estimate.cov_root.any(axis=1)).tolist():
        notes.append(f"There is no standard error for {listing(names[j] for j in absent)}: {inference.why_no_error}")
    return notes
