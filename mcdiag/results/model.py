"""The model that a biased estimator starts from: a design with an intercept, to be centred."""

from dataclasses import replace
from typing import ClassVar

from mcdiag.core.linalg import TIE
from mcdiag.design.design import Design, require_response
from mcdiag.errors import FormulaError
from mcdiag.slips import Guided


class LinearModel(Guided):
    """A subclass adds ``fit``, which checks its arguments and hands them to its results as one request."""

    title: ClassVar[str]

    def __init__(self, design: Design) -> None:
        self.design = require_response(centred_design(design, self.title))

    @property
    def formula(self) -> str:
        """The formula, with ``.`` written out."""
        return self.design.formula.text()

    def __repr__(self) -> str:
        return f"<{self.title} model {self.design.formula.text(8)}; call .fit()>"


def centred_design(design: Design, title: str) -> Design:
    """The design with an intercept. A plain column of ones becomes that."""
    if design.formula.intercept:
        return design
    carriers, layout = design.for_collinearity.carriers, design.layout
    is_one_column = len(carriers) == 1 and layout.names[carriers[0]] == layout.term_of(carriers[0])
    if not is_one_column or abs(design.about_means.means[carriers[0]] - 1) > TIE:
        raise FormulaError(f"{title} centres the predictors, so it needs an intercept. Remove the 0 or -1.")
    name = layout.names[carriers[0]]
    terms = tuple(term for term, label in zip(design.formula.terms, layout.terms, strict=True) if label != name)
    return design.respecified(replace(design.formula, terms=terms, intercept=True, intercept_name=name))
