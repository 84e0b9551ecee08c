"""Advice for an instrumented fit, whose collinearity is that of the first stage's fitted values."""

from collections.abc import Iterator

from mcdiag.design.predictors import Predictors
from mcdiag.report.blocks import Item
from mcdiag.wording import listing


def steps_for_instruments(predictors: Predictors) -> Iterator[Item]:
    """No term is offered for leaving out: the instruments may be valid only with it held fixed."""
    if weak := predictors.weakly_instrumented:
        yield Item(f"Look for instruments that say more about {listing(weak)}, or collect more rows.")
        yield Item("Until then, use a test that holds with weak instruments, such as Anderson and Rubin's.")
    else:
        yield Item("Keep the model: its standard errors allow for the collinearity. More rows would make them smaller.")
    yield Item(
        "Do not leave out a regressor to lower a VIF. The instruments may be valid only while it is held fixed, so "
        "the estimates could become biased."
    )
