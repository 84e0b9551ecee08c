"""Which terms build on which."""

import itertools
from collections.abc import Collection, Iterator

import numpy as np

from mcdiag.core.linalg import Indices
from mcdiag.formula.expression import Variable
from mcdiag.formula.powers import monomial
from mcdiag.formula.terms import Formula, Term

_INTERCEPT = -1


def hierarchy(formula: Formula, factors: Collection[Variable]) -> Indices:
    """Pairs of a term and another that must stay while it does: its parts, or one that its coding rests on."""
    pairs = (
        set() if formula.is_plain and not factors else {*_with_parts(formula.terms), *_with_suppliers(formula, factors)}
    )
    return np.array(sorted(pairs), dtype=np.intp).reshape(-1, 2)


def _with_parts(terms: tuple[Term, ...]) -> Iterator[tuple[int, int]]:
    """Each term with those that divide it. A divisor's first atom is among the term's, which narrows the search."""
    monomials = [monomial(term) for term in terms]
    by_first_atom: dict[str, list[int]] = {}
    for term, powers in enumerate(monomials):
        by_first_atom.setdefault(min(powers, default=""), []).append(term)
    for term, powers in enumerate(monomials):
        for atom in powers:
            yield from ((term, part) for part in by_first_atom.get(atom, ()) if monomials[part] < powers)


def _with_suppliers(formula: Formula, factors: Collection[Variable]) -> Iterator[tuple[int, int]]:
    """A term's factors drop a level only because an earlier term, its supplier, already spans that part."""
    suppliers: dict[frozenset[Variable], int] = {frozenset(): _INTERCEPT} if formula.intercept else {}
    for position, term in enumerate(formula.terms):
        own_factors = [variable for variable in term if variable in factors]
        numbers = frozenset(term).difference(own_factors)
        for count in range(len(own_factors) + 1):
            for some in itertools.combinations(own_factors, count):
                supplier = suppliers.setdefault(numbers.union(some), position)
                if supplier not in (position, _INTERCEPT):
                    yield position, supplier
