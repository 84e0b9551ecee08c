"""Combining terms into an index."""

import ast
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mcdiag.arguments import choice, position
from mcdiag.core.rows import Mixing
from mcdiag.core.solve.spectrum import decompose
from mcdiag.design.code import call
from mcdiag.design.design import Design, Step
from mcdiag.design.intercept import has_centred_columns
from mcdiag.errors import DataError, FormulaError, McdiagError
from mcdiag.formula.expression import Expression, Variable
from mcdiag.formula.hierarchy import hierarchy
from mcdiag.formula.library.functions import weighted_sum
from mcdiag.formula.syntax.tokens import quote
from mcdiag.formula.syntax.translate import as_expression, embedded
from mcdiag.formula.syntax.tree import call_of, slot_for
from mcdiag.wording import listing


@dataclass(frozen=True)
class Combine(Step):
    """The index rises with the first of the ``terms``."""

    terms: tuple[str, ...]
    name: str
    method: str = "mean"

    @property
    def code(self) -> str:
        return call(".combine", self.terms, name=self.name, method=None if self.method == "mean" else self.method)

    @property
    def label(self) -> str:
        return f"combine {self.name}"

    def applied(self, design: Design) -> Design:
        return _combined(design, self)


def read_combine(design: Design, terms: list[str], name: str, method: str) -> Combine:
    encoder = design.encoder
    method = choice("method", method, ("mean", "pc1"))
    chosen = sorted({position(term, encoder.terms, "term") for term in terms})
    if len(chosen) < 2:
        raise McdiagError("combine needs at least two different terms.")
    if not isinstance(name, str) or not name.strip() or name in (*design.formula.columns, *encoder.terms):
        raise McdiagError(f"name must be text that is not yet a column or a term of the model, not {name!r}.")
    if not design.has_constant and not has_centred_columns(design):
        raise FormulaError("An index of z-scores needs a model with an intercept, or one of centred columns.")
    needed = set(hierarchy(design.formula, encoder.factors)[:, 1].tolist())
    for term in chosen:
        variables = design.formula.terms[term]
        learns = any(state for expression, state in encoder.learnt.states.items() if expression in variables)
        if variables in encoder.products or term in needed or learns:
            raise FormulaError(
                f"{encoder.terms[term]} cannot be combined: only plain numeric terms can, and not those that an "
                "interaction or a power builds on."
            )
    constant = [encoder.terms[term] for term in chosen if design.about_means.constant[encoder.starts[term]]]
    if constant:
        raise DataError(f"{listing(constant)} is constant, so it has no z-score.")
    carrying = set(encoder.owners[design.for_collinearity.carriers].tolist())
    if carriers := [encoder.terms[term] for term in chosen if term in carrying]:
        raise FormulaError(
            f"Combining {listing(carriers)} would take the constant out of this model. Add an intercept first, with "
            'fit.update(". ~ . + 1").'
        )
    first = encoder.terms[position(terms[0], encoder.terms, "term")]
    return Combine((first, *(encoder.terms[t] for t in chosen if encoder.terms[t] != first)), name, method)


def _combined(design: Design, step: Combine) -> Design:
    """In a fold, an earlier selection may have left fewer terms."""
    name, method = step.name, step.method
    encoder, formula = design.encoder, design.formula
    chosen = [encoder.terms.index(label) for label in step.terms if label in encoder.terms]
    columns, width = encoder.starts[chosen], len(encoder.names)
    moments = design.about_means.take(columns)
    if not (spectrum := decompose(moments)).rank:
        return design.after(step, encoder, Mixing(np.arange(width + 1)))
    leading = spectrum.loadings[:, 0] * (-1 if spectrum.loadings[0, 0] < 0 else 1)
    weights = (leading if method == "pc1" else np.where(leading < 0, -1.0, 1.0) / len(chosen)) / moments.deviations[:-1]
    offset = -float(weights @ moments.means[:-1])
    index = _weighted_sum(name, [formula.terms[term][0] for term in chosen], weights.tolist(), offset)
    derived = {**formula.derived, name: index}
    terms = [
        (index,) if i == min(chosen) else term
        for i, term in enumerate(formula.terms)
        if i == min(chosen) or i not in chosen
    ]
    new = encoder.for_formula(replace(formula, terms=tuple(terms), derived=derived))
    places = {column: j for j, column in enumerate(encoder.names)}
    combinations, offsets = np.zeros((width + 1, len(new.names) + 1)), np.zeros(len(new.names) + 1)
    for j, column in enumerate(new.names):
        if column == name:
            combinations[columns, j], offsets[j] = weights, offset
        else:
            combinations[places[column], j] = 1.0
    combinations[-1, -1] = 1.0
    what = "first principal component" if method == "pc1" else "mean"
    signed = listing(
        f"{'-' if weight < 0 else ''}{encoder.terms[term]}" for term, weight in zip(chosen, weights, strict=True)
    )
    result = design.after(step, new, Mixing(np.arange(width + 1), combinations, offsets))
    return replace(result, notes=(*design.notes, f"{name} is the {what} of the z-scores of {signed}."))


def _weighted_sum(name: str, parts: list[Variable], weights: list[float], offset: float) -> Expression:
    """Built from the parts as they were captured, so that it means what they meant in the fit."""
    slot, columns = slot_for("weighted_sum"), list[str]()
    scope: dict[str, Any] = {slot: weighted_sum}
    trees = [embedded(as_expression(part), columns, scope) for part in parts]
    call = call_of(
        slot, ast.List(trees, ast.Load()), *(ast.parse(repr(x), mode="eval").body for x in (weights, offset))
    )
    return Expression.of(ast.parse(ast.unparse(call), mode="eval").body, name, quote(name), columns, scope)
