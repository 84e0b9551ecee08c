"""What statsmodels' ANOVA and tests need in patsy's terms: an encoder as a DesignInfo, and hypotheses."""

from collections import OrderedDict
from typing import Any

import numpy as np
import patsy

from mcdiag.core.linalg import Array
from mcdiag.data.batch import Batch, Request
from mcdiag.data.tables import Table
from mcdiag.data.values import Coded
from mcdiag.data.variables import Variables
from mcdiag.design.design import Design
from mcdiag.design.encoding.earlier_rows import require_training_meaning
from mcdiag.design.encoding.observed import Levels
from mcdiag.formula.expression import Expression, Variable
from mcdiag.formula.hypothesis import constraint_rows


class _Factor:
    """A variable in patsy's factor protocol, so that ``patsy.dmatrix(design_info, new)`` works too."""

    origin = None

    def __init__(self, variable: Variable, design: Design) -> None:
        self.variable, self.design, self.encoder = variable, design, design.encoder

    def name(self) -> str:
        return str(self.variable)

    def eval(self, state: Any, data: Any) -> Any:
        table = Table(data)
        if isinstance(self.variable, Expression) and self.variable in self.encoder.reading_other_rows():
            require_training_meaning(self.design, self.variable, table)
        batch = Batch(table, Request([self.variable]), learnt=self.encoder.learnt)
        value, kind = Variables(batch)[self.variable], self.encoder.kinds.get(self.variable)
        if isinstance(kind, Levels):
            values = np.array(kind.labels, dtype=object)[kind.codes(self.variable, value)]
        else:
            values = value.codes[:, None] if isinstance(value, Coded) else value
        padded = np.full(
            (batch.counts.read, *values.shape[1:]), np.nan, dtype=values.dtype if values.ndim == 1 else float
        )
        padded[batch.is_used] = values
        return padded


def read_hypothesis(typed: Any, names: list[str]) -> tuple[Array, Array]:
    """R and q of R b = q, from any form that statsmodels' tests take."""
    rows = constraint_rows(typed, names)
    return rows[:, :-1], rows[:, -1]


def design_info(design: Design) -> Any:
    encoder = design.encoder
    formula = encoder.without_response.formula
    factors = {variable: _Factor(variable, design) for variable in formula.variables}
    infos = {}
    for variable, factor in factors.items():
        kind = encoder.kinds.get(variable, 1)
        if isinstance(kind, Levels):
            infos[factor] = patsy.FactorInfo(factor, "categorical", {}, categories=kind.labels)
        else:
            infos[factor] = patsy.FactorInfo(factor, "numerical", {}, num_columns=kind)
    codings = OrderedDict([(patsy.INTERCEPT, [patsy.SubtermInfo([], {}, 1)])] if encoder.first_slope else [])
    for term in formula.terms:
        subterms = [
            patsy.SubtermInfo(
                [factors[piece.variable] for piece in product],
                {
                    factors[p.variable]: patsy.ContrastMatrix(p.contrast, p.suffixes)
                    for p in product
                    if p.contrast is not None
                },
                int(np.prod([len(piece.suffixes) for piece in product])),
            )
            for product in encoder.products.get(term, [])
        ]
        members = [factors[variable] for variable in term]
        codings[patsy.Term(members)] = subterms or [patsy.SubtermInfo(members, {}, 1)]
    return patsy.DesignInfo(encoder.param_names, infos, codings)
