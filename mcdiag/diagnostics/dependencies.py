"""Dependencies among the predictors, as equations in their own units."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mcdiag.core.factor import Factor
from mcdiag.core.inference import FTest, Inference
from mcdiag.core.inflation import owners
from mcdiag.core.linalg import Array, Indices, Mask, lengths
from mcdiag.core.rank import Relation
from mcdiag.core.relations import find_relations
from mcdiag.design.design import Design
from mcdiag.design.powers import monomial, uncentred_atoms
from mcdiag.wording import figure, probability

NEAR_CONSTANT = 1e-5  # a standard deviation, as a share of the mean
POWER = "uncentred power or product"


@dataclass(frozen=True, eq=False, repr=False)
class Dependency:
    """A relation among predictors: ``coefficients`` times their columns is close to ``constant``.

    The coefficients have no more digits than the data can tell, and ``sd`` says how close.
    ``f_test`` is the joint test of the ``terms``, which can matter together though none does alone.
    ``cause`` is None unless it is a known one.

    Examples
    --------
    >>> (total,) = mc.diagnose("y ~ .", hald).dependencies
    >>> total.equation
    'x1 + x2 + x3 + x4 = 97.4 +/- 1'
    >>> total.cause
    'total of parts'
    """

    terms: list[str]
    columns: list[str]
    _weights: Array
    constant: float
    sd: float
    exact: bool
    cause: str | None
    equation: str
    f_test: FTest | None

    @property
    def coefficients(self) -> "pd.Series[float]":
        """In original units, indexed by design column."""
        return pd.Series(self._weights, self.columns, copy=True)

    @property
    def remarks(self) -> str:
        """The cause and the joint test, in words."""
        kind = "Exact" if self.exact else "Near"
        text = f"{kind} dependence" + (f" ({self.cause})." if self.cause else ".")
        if (test := self.f_test) is not None and test.df_num:
            text += (
                f" Joint test: F({test.df_num}, {test.df_denom:.0f}) = {figure(test.fvalue)}, "
                f"{probability(test.pvalue)}."
            )
        return text

    def __repr__(self) -> str:
        return f"{self.equation}\n{self.remarks}"


def find_dependencies(design: Design, inference: Inference | None, most: int) -> list[Dependency]:
    """Exact ones first, then up to ``most`` near ones, tightest first."""
    view = design.predictors
    factor = view.solution.factor
    relations = find_relations(view.solution, owners(view.starts), most)
    taken = {int(j) for relation in relations for j in relation.columns}
    flat = np.flatnonzero(factor.lengths[:-1] < NEAR_CONSTANT * factor.raw_lengths[:-1])
    relations += [Relation(int(j), flat[:0], np.zeros(0), 1.0) for j in flat if j not in taken]
    return [describe(design, factor, view.columns, relation, inference) for relation in relations]


def exact_equations(design: Design) -> list[str]:
    """An equation for each aliased column."""
    factor, columns = design.factor, np.arange(design.factor.width)
    return [describe(design, factor, columns, relation, None).equation for relation in design.solution.relations]


def describe(
    design: Design, factor: Factor, places: Indices, relation: Relation, inference: Inference | None
) -> Dependency:
    """``places`` are the design positions of the factor's columns."""
    encoder, relation = design.encoder, _for_a_measurement(factor, relation)
    slopes, constant = relation.in_original_units(factor)
    order = np.argsort(relation.columns)
    local, weights = relation.columns[order], np.append(-slopes, 1.0)[order]
    term_of = owners(encoder.starts)
    terms = np.unique(term_of[places[local]])
    names = [encoder.names[j] for j in places[local]]
    sd = 0.0
    if relation.gap:
        weights, sd = _simplest(factor, local, weights)
        constant = float(weights @ factor.means[local])
    target = int(np.flatnonzero(local == relation.target)[0])
    return Dependency(
        terms=[encoder.terms[term] for term in terms],
        columns=names,
        _weights=weights,
        constant=constant,
        sd=sd,
        exact=not relation.gap,
        cause=_cause(design, factor, local, weights, constant, terms, exact=not relation.gap),
        equation=_equation(names, weights, target, constant, sd),
        f_test=None if inference is None else inference.joint(np.flatnonzero(np.isin(term_of, terms))),
    )


def _for_a_measurement(factor: Factor, relation: Relation) -> Relation:
    """A near relation reads better solved for a measurement than for a dummy, if that is as tight."""
    measured = ~_are_dummies(factor, relation.others)
    if not relation.gap or not measured.any() or not _are_dummies(factor, relation.columns)[-1]:
        return relation
    target = int(relation.others[(np.abs(relation.weights) * measured).argmax()])
    solved = Relation.fit(factor, target, relation.columns[relation.columns != target])
    return solved if solved.gap < 1.5 * relation.gap else relation


def _are_dummies(factor: Factor, columns: Indices) -> Mask:
    """Whether each column has the mean and variance of zeros and ones."""
    means = factor.means[columns].clip(0, 1)
    spreads: Array = np.sqrt(means * (1 - means))
    return np.abs(factor.lengths[columns] / math.sqrt(factor.weight) - spreads) <= 1e-6 * spreads


def _simplest(factor: Factor, columns: Indices, weights: Array) -> tuple[Array, float]:
    """The weights to as few digits as keep the equation nearly as tight, and its standard deviation then."""
    options = np.array([[float(f"{weight:.{digits}g}") for digits in range(2, 18)] for weight in weights])
    spreads = lengths(factor.root[:, columns] @ options)
    best = int(np.argmax(spreads <= 1.1 * spreads[-1]))
    return options[:, best], float(spreads[best] * factor.deviations[columns[0]] / factor.lengths[columns[0]])


def off_centre_atoms(design: Design, terms: Indices) -> dict[str, str | None]:
    """Of the variables in these terms' powers and products, those whose mean is far enough from 0 to matter."""
    atoms = uncentred_atoms(design.encoder, design.has_constant)
    if not atoms:
        return {}
    factor, monomials = design.sample.factor, [monomial(term) for term in design.formula.terms]
    inside = {atom for term in terms if monomials[term].total() > 1 for atom in monomials[term]}
    for term, powers in enumerate(monomials):
        column = design.encoder.starts[term]
        if powers.total() == 1 and abs(factor.means[column]) < 0.5 * factor.deviations[column]:
            inside -= set(powers)
    return {atom: missing for atom, missing in atoms.items() if atom in inside}


def _cause(
    design: Design, factor: Factor, columns: Indices, weights: Array, constant: float, terms: Indices, exact: bool
) -> str | None:
    if len(columns) == 1:
        return "constant column" if exact else "near-constant column"
    means = factor.means[columns]
    units = (np.abs(np.abs(weights) - 1) < (1e-6 if exact else 0.2)).all()
    dummies = _are_dummies(factor, columns).all()
    if exact and dummies and units and (weights > 0).all():
        return "dummy trap"
    if not exact and (atoms := off_centre_atoms(design, terms)):
        monomials = [monomial(design.formula.terms[term]) for term in terms]
        if any(a is not b and a & b and (a | b).keys() & atoms for a in monomials for b in monomials):
            return POWER
    one_against_the_rest = min((weights > 0).sum(), (weights < 0).sum()) == 1
    if units and not dummies and (weights > 0).all() and (exact or len(columns) > 2):
        return "total of parts"
    if (
        units
        and len(columns) > 2
        and one_against_the_rest
        and abs(constant) < 0.1 * factor.deviations[columns].max() + 0.05 * np.abs(means).max()
    ):
        return "total of parts"
    return "one quantity twice" if exact and len(columns) == 2 else None


def _equation(names: list[str], weights: Array, target: int, constant: float, sd: float) -> str:
    """A total if the weights are all near 1, and otherwise solved for ``target``."""
    parts = [
        (weight, f"{abs(weight):.{15 if sd else 7}g} {name}".removeprefix("1 "))
        for name, weight in zip(names, weights, strict=True)
    ]
    digits = math.ceil(math.log10(max(3 * abs(constant) / sd, 11))) if sd else 7
    level = [(constant, figure(abs(constant), digits))] if abs(constant) > 0.2 * sd else []
    if 0.5 < weights.min() <= weights.max() < 2:
        left, right = parts, level
    else:
        left, right = (
            [parts[target]],
            [(-weight, text) for i, (weight, text) in enumerate(parts) if i != target],
        )
        right.sort(key=lambda part: part[0] < 0)
        right = [*level, *right] if right[0][0] < 0 < constant else [*right, *level]
    return f"{_sum(left)} = {_sum(right)}" + (f" +/- {figure(sd, 2)}" if sd else "")


def _sum(parts: list[tuple[float, str]]) -> str:
    shown = parts if len(parts) <= 12 else [*parts[:10], (1.0, f"({len(parts) - 10:,} more)")]
    text = "".join(f" {'-' if sign < 0 else '+'} {part}" for sign, part in shown)
    return text[3:] if text.startswith(" +") else "-" + text[3:] if text else "0"
