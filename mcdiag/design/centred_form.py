"""The moments that a design would have with the variables of its powers and products centred.

(x - a)(z - b) is xz less multiples of x, z and 1. So where those are in the model, no row is needed.
"""

import functools
import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mcdiag.core.linalg import TIE, Array, Indices
from mcdiag.core.moments.moments import ARITHMETIC_ROUNDING, Moments
from mcdiag.core.search.hierarchy import Hierarchy
from mcdiag.design.design import Design
from mcdiag.design.encoding.contrasts import Piece, combinations
from mcdiag.design.encoding.encoder import Encoder
from mcdiag.design.predictors import Predictors
from mcdiag.formula.expression import Variable
from mcdiag.formula.labels import powers_in_label
from mcdiag.formula.powers import Monomial, is_centred, multiples

Coding = dict[frozenset[tuple[Variable, int]], float]
"""A sum of products of dummies and of a spline's columns, with the weight of each. The empty product is 1."""


class _Column(NamedTuple):
    """A product of powers, times a coding."""

    powers: Monomial
    coding: Coding


_ONE = _Column(Counter(), {frozenset(): 1.0})


def centred_form(design: Predictors, needs: Indices, moments: Moments) -> Moments:
    """``moments``, which are of the design's columns, with each term centred at the design's means.

    Each row of ``needs`` is a term and one that it builds on. A term is left as written unless it and those span
    all that centring it takes. If centring changes nothing, the same object comes back.
    """
    if not len(needs) or not design.has_means:
        return moments
    layout = design.layout
    columns = [*(_columns(design.encoder) if isinstance(design, Design) else map(_of_label, layout.names)), _ONE]
    constant = [len(columns) - 1] if design.has_constant else []
    # In these, the constant takes the place of the response.
    centres = np.append(design.before_effects.means[:-1], 1.0)
    root = np.column_stack([moments.root[:, :-1], np.zeros(len(moments.root))])
    means = np.append(moments.means[:-1], float(design.effects is None))
    errors = ARITHMETIC_ROUNDING * moments.lengths + moments.rounding * moments.raw_lengths
    old_errors = np.append(errors[:-1], 0.0)
    new_root = moments.root.copy()
    new_means = moments.means.copy()
    changed = np.zeros(len(columns), dtype=bool)
    for term in np.unique(needs[:, 0]):
        family = Hierarchy(np.arange(len(layout.terms)) == term, needs).required
        own = layout.columns_of(term)
        sources = [*np.flatnonzero(family[layout.owners]), *constant]
        weights = _centring([columns[j] for j in own], [columns[j] for j in sources], centres[sources])
        if weights is not None:
            shift = root[:, sources] @ weights
            changed[own] = np.linalg.norm(shift, axis=0) > TIE * moments.lengths[own]
            new_root[:, own] += shift
            new_means[own] += means[sources] @ weights
            errors[own] += old_errors[sources] @ np.abs(weights)
    if not changed.any():
        return moments
    # What cancels leaves its rounding behind, and an exact dependence must still be seen through that.
    centred = replace(moments, means=new_means, root=new_root)
    rounding = np.divide(errors, centred.raw_lengths, out=np.ones_like(errors), where=centred.raw_lengths > 0)
    return replace(centred, stored_rounding=np.where(changed, rounding, moments.rounding))


def _centring(term: Sequence[_Column], sources: Sequence[_Column], means: Array) -> Array | None:
    """How much of each source to add to each of a term's columns. None if they do not span what is needed."""
    centres = {}
    for atom in itertools.filterfalse(is_centred, {atom for column in term for atom in column.powers}):
        if (alone := _combination(Counter([atom]), [_ONE.coding], sources)) is None:
            return None
        centres[atom] = float(means @ alone[:, 0])
    weights = np.zeros((len(sources), len(term)))
    for places in _alike_in_powers(term):
        for lower, multiple in _lower_powers(term[places[0]].powers, centres):
            if (found := _combination(lower, [term[j].coding for j in places], sources)) is None:
                return None
            weights[:, places] += multiple * found
    return weights


def _alike_in_powers(columns: Sequence[_Column]) -> list[list[int]]:
    places: dict[frozenset[tuple[str, int]], list[int]] = {}
    for j, column in enumerate(columns):
        places.setdefault(frozenset(column.powers.items()), []).append(j)
    return list(places.values())


def _lower_powers(powers: Monomial, centres: dict[str, float]) -> Iterator[tuple[Monomial, float]]:
    """The binomial expansion of the centred powers, after its first term."""
    for cuts in itertools.product(*(range(powers[atom] + 1) for atom in centres)):
        if any(cuts):
            cut = Counter(dict(zip(centres, cuts, strict=True)))
            yield powers - cut, math.prod(math.comb(powers[atom], k) * (-centres[atom]) ** k for atom, k in cut.items())


def _combination(powers: Monomial, codings: Sequence[Coding], sources: Sequence[_Column]) -> Array | None:
    """For these powers times each coding, the weights on the sources that give it, if there are any."""
    places = [j for j, source in enumerate(sources) if source.powers == powers]
    if not places:
        return None
    every = [*(sources[j].coding for j in places), *codings]
    rows = {key: i for i, key in enumerate(dict.fromkeys(itertools.chain(*every)))}
    matrix = np.zeros((len(rows), len(every)))
    for j, coding in enumerate(every):
        matrix[[rows[key] for key in coding], j] = list(coding.values())
    given, wanted = np.hsplit(matrix, [len(places)])
    found = np.linalg.lstsq(given, wanted, rcond=None)[0]
    if not np.abs(given @ found - wanted).max() <= TIE * np.abs(wanted).max():
        return None
    weights = np.zeros((len(sources), len(codings)))
    weights[places] = found
    return weights


def _columns(encoder: Encoder) -> Iterator[_Column]:
    of_numbers = functools.cache(lambda variable, width: _of_numbers(variable, width, variable in encoder.kinds))
    for term in encoder.formula.terms:
        for product in encoder.products.get(term) or [(Piece(term[0], [""]),)]:
            pieces = [
                of_numbers(piece.variable, len(piece.suffixes))
                if piece.contrast is None
                else _of_levels(piece.variable, piece.contrast)
                for piece in product
            ]
            for picks in combinations(product):
                yield functools.reduce(_times, (piece[i] for piece, i in zip(pieces, picks, strict=True)))


def _of_label(name: str) -> _Column:
    """A column of another library's fit. The label of a dummy, or of one of a spline's columns, ends in a bracket."""
    powers = powers_in_label(name)
    coded = Counter({part: power for part, power in powers.items() if part.endswith("]")})
    return _Column(powers - coded, {frozenset(coded.items()): 1.0})


def _of_numbers(variable: Variable, width: int, is_block: bool) -> list[_Column]:
    if found := multiples(variable, is_block):
        return [_Column(powers, {frozenset(): multiple}) for multiple, powers in found]
    return [_Column(Counter(), {frozenset([(variable, i)]): 1.0}) for i in range(width)]


def _of_levels(variable: Variable, contrast: Array) -> list[_Column]:
    """Whatever the contrast, in terms of 1 and the dummies of the levels after the first."""
    keys = [frozenset(), *(frozenset([(variable, level)]) for level in range(1, len(contrast)))]
    weights = np.vstack([contrast[0], contrast[1:] - contrast[0]])
    return [_Column(Counter(), {keys[i]: column[i] for i in np.flatnonzero(column)}) for column in weights.T]


def _times(left: _Column, right: _Column) -> _Column:
    pairs = itertools.product(left.coding.items(), right.coding.items())
    return _Column(left.powers + right.powers, {a | b: first * second for (a, first), (b, second) in pairs})
