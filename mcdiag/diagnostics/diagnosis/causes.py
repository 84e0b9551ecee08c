"""Recognising the familiar causes of a dependency."""

import math

import numpy as np

from mcdiag.core.linalg import Array, Indices, Mask
from mcdiag.core.moments import Moments
from mcdiag.design.design import Design
from mcdiag.formula.powers import monomial, uncentred_atoms


def cause(
    design: Design, moments: Moments, columns: Indices, weights: Array, constant: float, terms: Indices, exact: bool
) -> str | None:
    """``columns`` are positions in ``moments``, and ``terms`` in the design."""
    if len(columns) == 1:
        return "constant column" if exact else "near-constant column"
    if not exact and (atoms := off_centre_atoms(design, terms)):
        monomials = [monomial(design.formula.terms[term]) for term in terms]
        if any(a is not b and a & b and (a | b).keys() & atoms for a in monomials for b in monomials):
            return "uncentred power or product"
    if (np.abs(np.abs(weights) - 1) < (1e-6 if exact else 0.2)).all():
        negative = int((weights < 0).sum())
        if not negative and are_dummies(moments, columns).all():
            return "dummy trap" if exact else None
        if not negative and (exact or len(columns) > 2):
            return "total of parts"
        small = 0.1 * moments.deviations[columns].max() + 0.05 * np.abs(moments.means[columns]).max()
        if len(columns) > 2 and negative in (1, len(columns) - 1) and abs(constant) < small:
            return "total of parts"
    return "one quantity twice" if exact and len(columns) == 2 else None


def are_dummies(moments: Moments, columns: Indices) -> Mask:
    """Whether each column has the mean and variance of zeros and ones."""
    means = moments.means[columns].clip(0, 1)
    spreads: Array = np.sqrt(means * (1 - means))
    return np.abs(moments.lengths[columns] / math.sqrt(moments.weight) - spreads) <= 1e-6 * spreads


def off_centre_atoms(design: Design, terms: Indices) -> dict[str, str | None]:
    """Of the variables in these terms' powers and products, those whose mean is far enough from 0 to matter."""
    atoms = uncentred_atoms(design.formula, design.encoder.kinds, design.has_constant)
    if not atoms:
        return {}
    moments, monomials = design.sample.moments, [monomial(term) for term in design.formula.terms]
    inside = {atom for term in terms if monomials[term].total() > 1 for atom in monomials[term]}
    for term, powers in enumerate(monomials):
        column = design.encoder.starts[term]
        if powers.total() == 1 and abs(moments.means[column]) < 0.5 * moments.deviations[column]:
            inside -= set(powers)
    return {atom: missing for atom, missing in atoms.items() if atom in inside}
