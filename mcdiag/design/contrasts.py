"""Which columns each term gets, in patsy's order and with patsy's names."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import patsy

from mcdiag import limits
from mcdiag.core.linalg import Array
from mcdiag.design.observed import Kind, Levels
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
    ordered, plans, width = [], {}, 0
    for position, family in enumerate(families(terms, kinds)):
        spanned: set[Any] = set()
        # The intercept, or a plain variable, already spans what a factor's first level would add to it.
        if intercept if position == 0 else len(family) > 1 and _is_plain(family[0], kinds):
            pick_contrasts_for_term(patsy.Term([]), set(), spanned)
        for term in family:
            ordered.append(term)
            if _is_plain(term, kinds):
                width += 1
                continue
            numeric = {variable for variable in term if not isinstance(kinds.get(variable), Levels)}
            if len(term) - len(numeric) > limits.INTERACTING_FACTORS:
                raise FormulaError(f"{typed_term(term)} crosses more than {limits.INTERACTING_FACTORS} factors.")
            check_width(math.prod(_size(kinds.get(variable, 1), False) for variable in term))
            choices = pick_contrasts_for_term(patsy.Term(term), numeric, spanned)
            plans[term] = [{v: choice.get(v, False) for v in term if v in numeric or v in choice} for choice in choices]
            width += sum(math.prod(_size(kinds.get(v, 1), full) for v, full in plan.items()) for plan in plans[term])
            check_width(width)
    pieces = {key: None for plan in plans.values() for part in plan for key in part.items()}
    made = {(variable, full): _piece(variable, kinds.get(variable, 1), full) for variable, full in pieces}
    return tuple(ordered), {
        term: [tuple(made[key] for key in part.items()) for part in plan] for term, plan in plans.items()
    }


def check_width(width: int) -> None:
    if width > limits.COLUMNS:
        raise DataError(f"The design has more than the limit of {limits.COLUMNS:,} columns. Use fewer terms or levels.")


def _is_plain(term: Term, kinds: Mapping[Variable, Kind]) -> bool:
    return len(term) == 1 and term[0] not in kinds


def _size(kind: Kind, full: bool) -> int:
    return kind if isinstance(kind, int) else len(kind.values) - (not full)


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
