"""Dummies for units or periods. They are controls, to be absorbed, and never to be left out or shrunk."""

import contextlib
import itertools
import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mcdiag.advice.case import Case
from mcdiag.advice.steps.afresh import Afresh
from mcdiag.core.collinearity.inflation import MODERATE
from mcdiag.core.linalg import Mask
from mcdiag.design.design import Design
from mcdiag.design.encoding.observed import Levels
from mcdiag.diagnostics.diagnosis.causes import variables_of
from mcdiag.diagnostics.diagnosis.time_patterns import is_period
from mcdiag.errors import McdiagError
from mcdiag.fitting.fit import Fit
from mcdiag.report.blocks import Item
from mcdiag.wording import agreeing, listing

MOST_LEVELS = 8  # a factor with more names units, and is no setting
_IDENTIFIER = re.compile(r"(^|[\W_])(id|index|obs|row|rownames|subject|unit)($|[\W_])", re.IGNORECASE)


def names_units(column: str) -> bool:
    """Or periods."""
    return is_period(column) or _IDENTIFIER.search(column) is not None


def unit_dummies(design: Design) -> Mask:
    """The factors of one column that stand alone, and have many levels or are said or named to be units or periods."""
    made_of = [variables_of(design, term) for term in range(len(design.formula.terms))]
    found = np.zeros(len(made_of), dtype=bool)
    for place, term in enumerate(design.formula.terms):
        if (
            len(term) == 1
            and isinstance(kind := design.encoder.kinds.get(term[0]), Levels)
            and len(made_of[place]) == 1
        ):
            (column,) = made_of[place]
            is_unit = len(kind.labels) > MOST_LEVELS or column in design.roles.columns or names_units(column)
            found[place] = is_unit and sum(column in others for others in made_of) == 1
    return found


def about_units(case: Case, fit: Fit) -> Iterator[Item]:
    """If they are collinear with anything, and are not what is asked about."""
    design = fit.design
    dummies = unit_dummies(design) if case.focus is None else unit_dummies(design) & ~case.focus
    if dummies.all() or not (case.vifs[dummies] >= MODERATE).any():
        return
    names = [design.layout.terms[term] for term in np.flatnonzero(dummies)]
    opening = f"If {listing(names)} {agreeing(names, 'is a control', 'are controls')} for units or periods, keep "
    opening += (
        f"{agreeing(names, 'it', 'them')}: without those dummies, the other terms would be credited with their effect."
    )
    if not fit.estimator.can_absorb_effects:
        asking = "" if case.focus is not None else " Name the terms that you care about in diagnose(focus=[...])."
        yield Item(opening + asking)
        return
    effects = [tuple(variables_of(design, term)) for term in np.flatnonzero(dummies).tolist()]
    terms = tuple(itertools.compress(design.formula.terms, ~dummies))
    formula = replace(design.formula, terms=terms, intercept=True, effects=tuple(effects))
    step, code = Afresh(design, formula.text(), fit.family), ""
    with contextlib.suppress(McdiagError):
        if step.design().solution.rank:
            code = step.code
    yield Item(
        f"{opening} Written after a '|', they are absorbed. No slope changes, and the diagnosis then tells the "
        "variation that they take from the collinearity among the other terms.",
        code,
    )
