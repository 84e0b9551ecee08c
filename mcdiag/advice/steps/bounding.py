"""What can be done about a sign that the user did not expect."""

from collections.abc import Iterator, Sequence

import numpy as np

from mcdiag.advice.trial import Trial
from mcdiag.core.inference.wald import LEVEL
from mcdiag.design.code import call
from mcdiag.diagnostics.diagnosis.findings import Finding, is_against_expectation
from mcdiag.report.blocks import Item
from mcdiag.wording import agreeing, listing


def bounding(start: Trial, findings: Sequence[Finding]) -> Iterator[Item]:
    """A bound is offered only where the data do not contradict it."""
    fit, layout = start.fit, start.design.layout
    wrong = [found for found in findings if is_against_expectation(found)]
    if not wrong:
        return
    slopes = fit.solved.slopes
    columns = np.unique([np.abs(slopes - found.value).argmin() for found in wrong])
    lower, upper = layout.slopes_of(fit.safer_limits(LEVEL).T)
    is_contradicted = (lower * upper > 0)[columns]
    if names := [layout.names[j] for j in columns[is_contradicted]]:
        yield Item(
            f"The data contradict the expected sign of {listing(names)} at the {LEVEL:.0%} level, even allowing for "
            "collinearity. Look for a left-out variable or a slip in the coding, which a bound would only hide."
        )
    columns = columns[~is_contradicted]
    if (names := [layout.names[j] for j in columns]) and fit.can_refit:
        bounds = (f"{layout.typed(j)} {'>=' if slopes[j] < 0 else '<='} 0" for j in columns)
        yield Item(
            f"The unexpected {agreeing(names, 'sign', 'signs')} of {listing(names)} may be chance. If you are sure "
            "of a sign from outside these data, you can impose it. A coefficient that would cross 0 is then set to 0, "
            "as if its column were left out. That tends to improve the fitted values if you are right, but it is no "
            "evidence for the sign or for an effect of 0, and the intervals to report stay the same.",
            start.code + call(".restrict", ", ".join(bounds)),
        )
