"""Recognising the familiar causes of a dependency."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcdiag.core.linalg import Array, Indices, Mask
from mcdiag.core.moments.moments import Moments
from mcdiag.design.design import Design
from mcdiag.design.predictors import Predictors
from mcdiag.diagnostics.vif import column_inflation
from mcdiag.formula.expression import columns_of
from mcdiag.formula.powers import monomial, uncentred_atoms

EXACT_ROUNDING = 1e-6  # in a weight of 1, or the spread of a dummy
NEAR_ONE = 0.2  # how far from 1 a part's weight may be in a total that holds only nearly
OFF_CENTRE = 0.5  # a mean, in standard deviations

UNCENTRED = "uncentred power or product"
DUMMY_TRAP, RARE_REFERENCE = "dummy trap", "rare reference level"
WEAK_INSTRUMENTS, FIRST_STAGE = "weak instruments", "first stage"
IN_WORDS = {
    DUMMY_TRAP: "They are the dummies of all the levels of one factor, so they add up to the intercept.",
    RARE_REFERENCE: "They are dummies with a rare reference level, so only comparisons with it are imprecise.",
    "total of parts": "They behave as a total and its parts.",
    "one quantity twice": "They measure the same quantity.",
    UNCENTRED: "That is usual for the powers and products of a variable whose mean is far from 0.",
    "terms of one variable": "They are built from the same variable.",
    "common trend": "They follow a common trend through the rows.",
    "neighbouring lags": "They are neighbouring lags of a series that changes slowly.",
    WEAK_INSTRUMENTS: "Weak instruments are a cause: the fitted values hold little but the other regressors.",
    FIRST_STAGE: "Fitted values are made partly from the other regressors, which adds to any likeness in the data.",
}


@dataclass(frozen=True, eq=False)
class Sum:
    """``weights`` times some ``columns`` of the ``moments`` is ``constant``, exactly or nearly."""

    moments: Moments
    columns: Indices
    weights: Array
    constant: float
    exact: bool

    @property
    def has_unit_weights(self) -> bool:
        return bool((np.abs(np.abs(self.weights) - 1) < (EXACT_ROUNDING if self.exact else NEAR_ONE)).all())

    @property
    def is_plain_sum(self) -> bool:
        return self.has_unit_weights and bool((self.weights > 0).all())

    @property
    def is_fixed_total(self) -> bool:
        """As in a + b + c = 100. Two columns that only nearly add up are just correlated."""
        return self.is_plain_sum and (self.exact or len(self.columns) > 2)

    @property
    def is_total_of_others(self) -> bool:
        """As in s = a + b, with no constant to speak of."""
        moments, columns = self.moments, self.columns
        one_apart = len(columns) > 2 and int((self.weights < 0).sum()) in (1, len(columns) - 1)
        small = 0.1 * moments.deviations[columns].max() + 0.05 * np.abs(moments.means[columns]).max()
        return bool(self.has_unit_weights and one_apart and abs(self.constant) < small)


@dataclass(frozen=True, eq=False)
class Causes:
    """Names the cause of each of many relations, having read the formula once."""

    predictors: Predictors

    def of(self, relation: Sum, terms: Indices) -> str | None:
        if len(relation.columns) == 1:
            return "constant column" if relation.exact else "near-constant column"
        names = {self.predictors.layout.names[j] for j in self.predictors.layout.columns_of(terms)}
        if names.intersection(self.predictors.weakly_instrumented):
            return WEAK_INSTRUMENTS
        if names.intersection(self.predictors.first_stage):
            return FIRST_STAGE
        if not relation.exact and self._share_an_off_centre_atom(terms):
            return UNCENTRED
        if not relation.exact and _share_a_variable(self.predictors, terms):
            return "terms of one variable"
        if relation.is_plain_sum and are_dummies(relation.moments, relation.columns).all():
            return DUMMY_TRAP if relation.exact else RARE_REFERENCE
        if relation.is_fixed_total or relation.is_total_of_others:
            return "total of parts"
        return "one quantity twice" if relation.exact and len(relation.columns) == 2 else None

    @cached_property
    def vifs(self) -> Array:
        return column_inflation(self.predictors)

    @cached_property
    def _off_centre(self) -> set[str]:
        design = self.predictors
        return set(off_centre_atoms(design, np.arange(len(design.layout.terms))) if isinstance(design, Design) else ())

    def _share_an_off_centre_atom(self, terms: Indices) -> bool:
        if not isinstance(self.predictors, Design) or not self._off_centre:
            return False
        monomials = [monomial(self.predictors.formula.terms[term]) for term in terms]
        atoms = self._off_centre & {atom for powers in monomials if powers.total() > 1 for atom in powers}
        return any(a is not b and (a | b).keys() & atoms and a & b for a in monomials for b in monomials)


def are_dummies(moments: Moments, columns: Indices) -> Mask:
    """Whether each column has the mean and variance of zeros and ones."""
    means = moments.means[columns].clip(0, 1)
    spreads: Array = np.sqrt(means * (1 - means))
    return np.abs(moments.lengths[columns] / math.sqrt(moments.weight) - spreads) <= EXACT_ROUNDING * spreads


def off_centre_atoms(design: Design, terms: Indices) -> dict[str, str | None]:
    """Of the variables in these terms' powers and products, those whose mean is far enough from 0 to matter."""
    atoms = uncentred_atoms(design.formula, design.encoder.kinds, design.has_constant)
    if not atoms:
        return {}
    moments, monomials = design.about_means, [monomial(term) for term in design.formula.terms]
    inside = {atom for term in terms if monomials[term].total() > 1 for atom in monomials[term]}
    for powers, column in zip(monomials, design.layout.starts, strict=False):
        if powers.total() == 1 and abs(moments.means[column]) < OFF_CENTRE * moments.deviations[column]:
            inside -= set(powers)
    return {atom: missing for atom, missing in atoms.items() if atom in inside}


def _share_a_variable(predictors: Predictors, terms: Indices) -> bool:
    """Whether all the terms use one column, as x and log(x) do, or one uses all the others', as x:g does."""
    if not isinstance(predictors, Design) or len(terms) < 2 or predictors.encoder.reading_other_rows():
        return False
    made_of = [variables_of(predictors, term) for term in terms]
    return bool(set.intersection(*made_of)) or set.union(*made_of) in made_of


def variables_of(design: Design, term: int) -> set[str]:
    return {name for part in design.formula.terms[term] for name in columns_of(part)}


def overlapping(design: Design, terms: list[str]) -> list[str]:
    """Those of the terms that share a variable with another of them."""
    made_of = {term: variables_of(design, design.layout.terms.index(term)) for term in terms}
    return [term for term in terms if any(made_of[term] & made_of[other] for other in terms if other != term)]
