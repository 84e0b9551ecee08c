"""The form of a design that an estimator can centre."""

from dataclasses import replace

from mcdiag.core.linalg import TIE
from mcdiag.design.design import Design
from mcdiag.errors import FormulaError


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
