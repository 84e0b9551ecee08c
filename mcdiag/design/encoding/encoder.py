"""Turning rows into design columns, the same way for training rows and new ones."""

from collections import Counter
from collections.abc import Mapping, Set
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from mcdiag import limits
from mcdiag.core.blocks import BLOCK_CELLS, map_parts
from mcdiag.core.linalg import Array
from mcdiag.data.batch import Learnt
from mcdiag.data.checks.text import refuse_disguised
from mcdiag.data.values import Coded
from mcdiag.data.variables import Value, Variables
from mcdiag.design.encoding.contrasts import Piece, Product, code_terms, combinations, product_names
from mcdiag.design.encoding.observed import Kind, Levels
from mcdiag.design.layout import Layout
from mcdiag.errors import DataError, FormulaError
from mcdiag.formula.expression import Expression, Variable
from mcdiag.formula.terms import Formula, Term, term_labels


class Encoder(Layout):
    """A formula with all that it learnt."""

    def __init__(self, formula: Formula, learnt: Learnt, kinds: Mapping[Variable, Kind]) -> None:
        states = {e: learnt.states[e] for e in formula.expressions if e in learnt.states}
        self.learnt = Learnt(states, learnt.column_types)
        self.kinds = {v: kinds[v] for v in formula.variables if v in kinds} if kinds else {}
        terms, self.products = code_terms(formula.terms, formula.intercept, self.kinds)
        self.formula = formula if terms == formula.terms else replace(formula, terms=terms)
        labels = names = term_labels(terms)
        starts = np.arange(len(terms) + 1)
        if self.products:
            groups = [self._column_names(term) or [label] for term, label in zip(terms, labels, strict=True)]
            names = [name for group in groups for name in group]
            starts = np.cumsum([0, *map(len, groups)])
        has_intercept = formula.intercept and not formula.effects
        super().__init__(names, labels, starts, formula.intercept_name if has_intercept else None)
        everything = self.param_names
        if len(set(everything)) < len(everything):
            name = Counter(everything).most_common(1)[0][0]
            raise FormulaError(f"Two columns of the design would be named {name!r}. Rename the table's column.")

    @classmethod
    def of_numbers(cls, formula: Formula) -> "Encoder":
        """For a formula whose variables are all numeric columns."""
        return cls(formula, Learnt(), {})

    def for_formula(self, formula: Formula) -> "Encoder":
        """For other terms of the same variables."""
        return Encoder(formula, self.learnt, self.kinds)

    @cached_property
    def without_response(self) -> "Encoder":
        """The encoder for rows with no response."""
        twin = object.__new__(Encoder)
        vars(twin).update(vars(self), formula=replace(self.formula, response=None))
        vars(twin).pop("plain_places", None)
        return twin

    @cached_property
    def plain_places(self) -> dict[str, int]:
        """Where the table's numeric columns that are used as they are stand in [X, y]."""
        pairs = zip(self.formula.terms, self.starts.tolist(), strict=False)
        places = {term[0]: start for term, start in pairs if len(term) == 1 and isinstance(term[0], str)}
        if isinstance(self.formula.response, str):
            places[self.formula.response] = len(self.names)
        for variable in self.kinds:
            if isinstance(variable, str):
                places.pop(variable, None)
        return places

    @property
    def factors(self) -> set[Variable]:
        return {variable for variable, kind in self.kinds.items() if isinstance(kind, Levels)}

    def reference_levels(self) -> dict[str, str]:
        """For each factor that has one, the level that all its columns leave at zero."""
        found = {}
        for piece in (piece for products in self.products.values() for product in products for piece in product):
            kind = self.kinds.get(piece.variable)
            if piece.contrast is not None and isinstance(kind, Levels):
                for row in np.flatnonzero(~piece.contrast.any(axis=1))[:1]:
                    found[str(piece.variable)] = str(kind.labels[row])
        return found

    def reading_other_rows(self) -> list[Expression]:
        """The predictors whose value in one row may depend on others, as a lag's does."""
        expressions = self.without_response.formula.expressions
        return [e for e in expressions if e.reads_other_rows(self.learnt.states.get(e, {}))]

    def merged_levels(self) -> dict[str, tuple[Any, ...]]:
        """For each factor that has some, the levels that the table spelt in more than one way."""
        return {str(v): kind.merged for v, kind in self.kinds.items() if isinstance(kind, Levels) and kind.merged}

    def encode(self, variables: Variables, left_out: Set[str] = frozenset()) -> Array:
        """[X, y], or X alone if there is no response; without the plain columns that are ``left_out``."""
        batch, formula = variables.batch, self.formula
        matrix = self._allocate(len(batch), len(left_out))
        if not len(batch):
            return matrix
        places, starts = self.plain_places, self.starts
        if left_out:
            gaps = np.sort([places[name] for name in left_out])
            places = {name: j - int(gaps.searchsorted(j)) for name, j in places.items() if name not in left_out}
            starts = starts - gaps.searchsorted(starts)
        batch.blocks.copy_to(matrix, places, batch.keep)
        for name in batch.coded.keys() & places.keys():
            matrix[:, places[name]] = _numbers(name, variables[name])[:, 0]
        if self.products or formula.expressions:
            for term, start in zip(formula.terms, starts.tolist(), strict=False):
                if term in self.products:
                    for product in self.products[term]:
                        start += self._fill(matrix[:, start:], product, variables)
                elif not isinstance(term[0], str):
                    matrix[:, start] = _numbers(term[0], variables[term[0]])[:, 0]
            if isinstance(formula.response, Expression) and formula.response not in self.kinds:
                matrix[:, -1] = _numbers(formula.response, variables[formula.response])[:, 0]
        return matrix

    def _column_names(self, term: Term) -> list[str]:
        return [name for product in self.products.get(term, []) for name in product_names(product)]

    def _allocate(self, rows: int, left_out: int) -> Array:
        width = len(self.names) + (self.formula.response is not None)
        if min(rows, len(self.names)) > limits.SQUARE:
            raise DataError(
                f"The design has {rows:,} rows and {width:,} columns. One of the two must be at most {limits.SQUARE:,}."
            )
        if rows * width > limits.CELLS:
            raise DataError(
                f"The design has {rows:,} rows and {width:,} columns, past the limit of {limits.CELLS:,} cells "
                "held at once. Pass the data in smaller chunks."
            )
        return np.empty((rows, width - left_out), order="F")

    def _fill(self, out: Array, product: Product, variables: Variables) -> int:
        values = [self._values(piece, variables) for piece in product]
        picks = combinations(product)

        def fill(columns: slice) -> None:
            for target, pick in zip(out.T[columns], picks[columns], strict=False):
                for i, (piece, value, column) in enumerate(zip(product, values, pick, strict=True)):
                    if i == 0 and piece.contrast is not None:
                        piece.contrast[:, column].take(value, out=target, mode="clip")  # "raise" would copy
                        continue
                    part = value[:, column] if piece.contrast is None else piece.contrast[:, column].take(value)
                    with np.errstate(over="ignore", invalid="ignore"):
                        np.multiply(part, target if i else 1.0, out=target)

        step = max(BLOCK_CELLS // len(out), 1)
        map_parts(fill, [slice(start, start + step) for start in range(0, len(picks), step)])
        return len(picks)

    def _values(self, piece: Piece, variables: Variables) -> np.ndarray:
        value, kind = variables[piece.variable], self.kinds.get(piece.variable)
        return kind.codes(piece.variable, value) if isinstance(kind, Levels) else _numbers(piece.variable, value)


def _numbers(variable: Variable, value: Value) -> Array:
    """A value that must be numeric: truth values count as 0 and 1."""
    if not isinstance(value, Coded):
        return value
    if value.levels.dtype.kind in "bfiu":
        return np.asarray(value.levels.to_numpy(dtype=float)[value.codes, None])
    refuse_disguised(str(variable), value.tally())
    raise DataError(
        f"{str(variable)!r} must hold numbers, as it did before, but holds text such as {str(value.levels[0])!r}."
    )
