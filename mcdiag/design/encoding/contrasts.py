"""Which columns each term gets, in patsy's order and with patsy's names."""

import functools
import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import patsy

from mcdiag import limits
from mcdiag.core.linalg import Array
from mcdiag.design.encoding.observed import Kind, Levels
from mcdiag.errors import DataError, FormulaError
from mcdiag.formula.expression import Variable
from mcdiag.formula.patsy_internals import code_contrast_matrix, pick_contrasts_for_term
from mcdiag.formula.terms import Term, typed_term


@dataclass(frozen=True, eq=False)
class Piece:
    """A variable's columns in a product: its numbers, or its levels through a ``contrast`` matrix."""

    variable: Variable
    suffixes: list[str]
    contrast: Array | None = None


Product = tuple[Piece, ...]
_Coding = dict[Variable, bool]
"""The variables of one product, each with whether it keeps all its levels."""


def combinations(product: Product) -> list[tuple[int, ...]]:
    """Which column of each piece goes into each column of the product; the first piece varies fastest."""
    ranges = [range(len(piece.suffixes)) for piece in reversed(product)]
    return [combination[::-1] for combination in itertools.product(*ranges)]


def product_names(product: Product) -> list[str]:
    given = getattr(product[0].variable, "names", ()) if len(product) == 1 else ()
    return list(given) or [
        ":".join(f"{piece.variable}{piece.suffixes[i]}" for piece, i in zip(product, combination, strict=True))
        for combination in combinations(product)
    ]


def families(terms: tuple[Term, ...], kinds: Mapping[Variable, Kind]) -> list[list[Term]]:
    """Terms grouped by their numeric variables, those with none first, and each group by degree."""
    factors = {variable for variable, kind in kinds.items() if isinstance(kind, Levels)}
    groups: dict[frozenset[Variable], list[Term]] = {frozenset(): []}
    for term in terms:
        groups.setdefault(frozenset(term) - factors, []).append(term)
    return [sorted(group, key=len) for group in groups.values()]


def code_terms(
    terms: tuple[Term, ...], intercept: bool, kinds: Mapping[Variable, Kind]
) -> tuple[tuple[Term, ...], dict[Term, list[Product]]]:
    """The terms in design order, and the products of those that are not one numeric variable alone."""
    if not kinds:
        return terms, {term: [tuple(Piece(v, [""]) for v in term)] for term in terms if len(term) > 1}
    grouped = families(terms, kinds)
    pieces = functools.cache(lambda v, full: _piece(v, kinds.get(v, 1), full))
    codings = dict(_codings(grouped, intercept, kinds))
    products = {term: [tuple(pieces(*item) for item in coding.items()) for coding in codings[term]] for term in codings}
    return tuple(term for family in grouped for term in family), products


def _codings(
    grouped: list[list[Term]], intercept: bool, kinds: Mapping[Variable, Kind]
) -> Iterator[tuple[Term, list[_Coding]]]:
    """Those of each term that is not plain. The width is checked as it grows, before any contrast is built."""
    width = 0
    for position, family in enumerate(grouped):
        spanned: set[Any] = set()
        # The intercept, or a plain variable, already spans what a factor's first level would add to it.
        has_base = intercept if position == 0 else len(family) > 1 and _is_plain(family[0], kinds)
        if has_base:
            pick_contrasts_for_term(patsy.Term([]), set(), spanned)
        for term in family:
            if _is_plain(term, kinds):
                width += 1
                continue
            codings = _term_codings(term, kinds, spanned)
            width += sum(_width(coding, kinds) for coding in codings)
            check_width(width)
            yield term, codings


def _term_codings(term: Term, kinds: Mapping[Variable, Kind], spanned: set[Any]) -> list[_Coding]:
    """What the term adds to those before it in its family, which patsy records in ``spanned``."""
    numeric = {variable for variable in term if not isinstance(kinds.get(variable), Levels)}
    if len(term) - len(numeric) > limits.INTERACTING_FACTORS:
        raise FormulaError(f"{typed_term(term)} crosses more than {limits.INTERACTING_FACTORS} factors.")
    check_width(_width(dict.fromkeys(term, False), kinds))
    choices = pick_contrasts_for_term(patsy.Term(term), numeric, spanned)
    return [{v: choice.get(v, False) for v in term if v in numeric or v in choice} for choice in choices]


def _width(coding: _Coding, kinds: Mapping[Variable, Kind]) -> int:
    return math.prod(_size(kinds.get(variable, 1), full) for variable, full in coding.items())


def check_width(width: int) -> None:
    if width > limits.COLUMNS:
        raise DataError(f"The design has more than the limit of {limits.COLUMNS:,} columns. Use fewer terms or levels.")


def _is_plain(term: Term, kinds: Mapping[Variable, Kind]) -> bool:
    return len(term) == 1 and term[0] not in kinds


def _size(kind: Kind, full: bool) -> int:
    if isinstance(kind, int):
        return kind
    return len(kind.values) if full else len(kind.values) - 1


def _piece(variable: Variable, kind: Kind, full: bool) -> Piece:
    if isinstance(kind, int):
        return Piece(variable, [f"[{i}]" for i in range(kind)] if kind > 1 else [""])
    try:
        coded = code_contrast_matrix(full, list(kind.labels), kind.contrast, default=patsy.Treatment)
    except Exception as error:
        raise DataError(f"The contrast of {variable} cannot be built: {error}.") from error
    if len(coded.matrix) != len(kind.values) or not coded.matrix.size:
        raise DataError(
            f"The contrast of {variable} has {len(coded.matrix)} rows for {len(kind.values)} levels in use."
        )
    return Piece(variable, list(coded.column_suffixes), np.asarray(coded.matrix, dtype=float))
