"""A subset given as a condition in text."""

import numpy as np

from mcdiag.core.linalg import Mask
from mcdiag.data.batch import on_every_row
from mcdiag.data.tables import Table
from mcdiag.errors import DataError
from mcdiag.formula.evaluate.operators import is_condition
from mcdiag.formula.evaluate.vector import KNOWN, Categories
from mcdiag.formula.expression import Variable, columns_of
from mcdiag.formula.syntax.translate import as_expression


class Condition:
    """As in R, it is computed on every row, and a row is left out where it is unknown."""

    def __init__(self, variable: Variable) -> None:
        self.expression, self.columns = as_expression(variable), columns_of(variable)

    def holds(self, table: Table) -> Mask:
        holds = np.zeros(len(table.index), dtype=bool)
        if not len(holds):
            return holds
        vector = on_every_row(self.expression, table)
        values = vector.values
        if isinstance(values, Categories) or np.ndim(values) != 1 or not is_condition(values):
            raise DataError(f"subset={self.expression.typed!r} must be true or false in each row.")
        holds[slice(None) if vector.status is None else vector.status == KNOWN] = np.asarray(values, dtype=bool)
        return holds
