"""The form of a design that an estimator can centre.

Shrinkage leaves the mean alone, so it needs an intercept. Two kinds of model lack one only in how they are written:
one whose columns carry the constant, as in ``0 + g + x``, and a linear one of centred columns, whose slopes an
intercept does not change. Each is given one, and its summary says so.
"""

from dataclasses import replace

import numpy as np

from mcdiag.core.linalg import TIE, Array
from mcdiag.core.rows import Mixing
from mcdiag.design.design import Design, Step
from mcdiag.design.encoding.encoder import Encoder
from mcdiag.errors import FormulaError
from mcdiag.wording import listing

CENTRED = 1e-3  # a mean, in standard deviations, that rounding a centred column for print may leave


class AddIntercept(Step):
    """It takes the place and the name of any plain column of ``ones``."""

    code = '.update(". ~ . + 1")'

    def __init__(self, ones: str | None = None) -> None:
        self.ones = ones

    def applied(self, design: Design) -> Design:
        old = design.formula
        terms = tuple(term for term, label in zip(old.terms, design.layout.terms, strict=True) if label != self.ones)
        formula = replace(old, terms=terms, intercept=True, intercept_name=self.ones or old.intercept_name)
        encoder = design.encoder.for_formula(formula)
        mixing = _recoding(design, encoder)
        if mixing is None:
            return design.followed_by(self, design.respecified(formula))
        return design.after(self, encoder, mixing)


def centred_design(design: Design, title: str) -> Design:
    """The same model, written with an intercept."""
    if design.formula.intercept:
        return design
    carriers, layout = design.for_collinearity.carriers, design.layout
    is_one_column = len(carriers) == 1 and layout.names[carriers[0]] == layout.term_of(carriers[0])
    if is_one_column and abs(design.about_means.means[carriers[0]] - 1) <= TIE:
        return AddIntercept(layout.names[carriers[0]]).applied(design)
    if len(carriers):
        terms = listing(dict.fromkeys(layout.term_of(j) for j in carriers))
        note = f"An intercept, which is not shrunk, takes over the constant from {terms}, so the coefficients there "
        note += "are differences from it."
    elif has_centred_columns(design):
        note = "The predictors are centred, so an intercept is added: it is the response's mean, and changes no slope."
    else:
        raise FormulaError(
            f"{title} centres the predictors, so it needs an intercept, and adding one would change this model. "
            "If that is what you want, remove the 0 or -1."
        )
    return replace(AddIntercept().applied(design), notes=(*design.notes, note))


def has_centred_columns(design: Design) -> bool:
    """Whether an intercept would leave the slopes as they are. In a GLM it would not."""
    moments = design.about_means
    is_centred = (np.abs(moments.means) <= CENTRED * moments.lengths / np.sqrt(moments.weight))[:-1]
    return design.formula.family is None and moments.has_means and bool(is_centred.all())


def _recoding(design: Design, new: Encoder) -> Mixing | None:
    """The new columns from the old; None if the intercept changes how an interaction is coded."""
    old = design.encoder
    if set(new.names) <= set(old.names):
        return design.columns_for(new)
    combinations = np.zeros((len(old.names) + 1, len(new.names) + 1))
    combinations[-1, -1] = 1.0
    for i, label in enumerate(new.terms):
        if label not in old.terms or (block := _contrasts(old, old.terms.index(label), new, i)) is None:
            return None
        combinations[old.starts[old.terms.index(label)] :, new.starts[i] :][: len(block), : block.shape[1]] = block
    return Mixing(np.arange(len(old.names) + 1), combinations)


def _contrasts(old: Encoder, i: int, new: Encoder, j: int) -> Array | None:
    """The columns of the new term j, from those of the old term i."""
    names = old.names[old.starts[i] : old.starts[i + 1]]
    if names == new.names[new.starts[j] : new.starts[j + 1]]:
        return np.eye(len(names))
    before, after = old.products[old.formula.terms[i]], new.products[new.formula.terms[j]]
    if len(before) != 1 or len(before[0]) != 1 or len(after) != 1:
        return None
    every_level, contrasts = before[0][0].contrast, after[0][0].contrast
    assert every_level is not None
    assert contrasts is not None
    return np.asarray(np.linalg.solve(every_level, contrasts))
