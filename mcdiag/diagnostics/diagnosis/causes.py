"""Recognising the familiar causes of a dependency."""

import math

import numpy as np

from mcdiag.core.factor import Factor
from mcdiag.core.linalg import Array, Indices, Mask
from mcdiag.design.design import Design
from mcdiag.formula.powers import monomial, uncentred_atoms


def cause(
    design: Design, factor: Factor, columns: Indices, weights: Array, constant: float, terms: Indices, exact: bool
) -> str | None:
    """``columns`` are positions in ``factor``, and ``terms`` in the design."""
    if len(columns) == 1:
        return "constant column" if exact else "near-constant column"
    if not exact and (atoms := off_centre_atoms(design, terms)):
        monomials = [monomial(design.formula.terms[term]) for term in terms]
        if any(a is not b and a & b and (a | b).keys() & atoms for a in monomials for b in monomials):
            return "uncentred power or product"
    if (np.abs(np.abs(weights) - 1) < (1e-6 if exact else 0.2)).all():
        negative = int((weights < 0).sum())
        if not negative and are_dummies(factor, columns).all():
            return "dummy trap" if exact else None
        if not negative and (exact or len(columns) > 2):
            return "total of parts"
        small = 0.1 * factor.deviations[columns].max() + 0.05 * np.abs(factor.means[columns]).max()
        if len(columns) > 2 and negative in (1, len(columns) - 1) and abs(constant) < small:
            return "total of parts"
    return "one quantity twice" if exact and len(columns) == 2 else None


def are_dummies(factor: Factor, columns: Indices) -> Mask:
    """Whether each column has the mean and variance of zeros and ones."""
    means = factor.means[columns].clip(0, 1)
    spreads: Array = np.sqrt(means * (1 - means))
    return np.abs(factor.lengths[columns] / math.sqrt(factor.weight) - spreads) <= 1e-6 * spreads


def off_centre_atoms(design: Design, terms: Indices) -> dict[str, str | None]:
    """Of the variables in these terms' powers and products, those whose mean is far enough from 0 to matter."""
    atoms = uncentred_atoms(design.formula, design.encoder.kinds, design.has_constant)
    if not atoms:
        return {}
    factor, monomials = design.sample.factor, [monomial(term) for term in design.formula.terms]
    inside = {atom for term in terms if monomials[term].total() > 1 for atom in monomials[term]}
    for term, powers in enumerate(monomials):
        column = design.encoder.starts[term]
        if powers.total() == 1 and abs(factor.means[column]) < 0.5 * factor.deviations[column]:
            inside -= set(powers)
    return {atom: missing for atom, missing in atoms.items() if atom in inside}
