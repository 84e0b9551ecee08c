"""Reading the terms that are to have no penalty."""

from typing import Any

import numpy as np

from mcdiag.arguments import position, several
from mcdiag.design.design import Design
from mcdiag.errors import DataError, McdiagError
from mcdiag.estimators.ridge import columns_of, ridge_basis
from mcdiag.wording import listing


def read_keep(design: Design, keep: Any) -> tuple[str, ...]:
    """The terms in the formula's order, once the penalty is known to settle every slope and to shrink some."""
    known = design.layout.terms
    terms = tuple(known[i] for i in sorted({position(name, known, "term") for name in several(keep)}))
    if not terms:
        return terms
    if len(terms) == len(known):
        raise McdiagError("keep names every term, so there is nothing to shrink. Keep fewer, or use the plain fit.")
    basis, moments = ridge_basis(design, terms), design.as_fitted
    if basis.unpenalised >= moments.df:
        raise DataError("The terms in keep would fit every row exactly on their own. Keep fewer.")
    if basis.unpenalised < np.count_nonzero(~moments.constant[columns_of(design, terms)]):
        raise DataError(
            f"The columns of {listing(terms)} are exactly dependent, so without a penalty their coefficients have "
            "no single answer. Take one of the dependent terms out of keep."
        )
    if basis.unpenalised == basis.rank:
        raise DataError("The terms in keep determine all the others, so there is nothing to shrink. Keep fewer.")
    return terms
