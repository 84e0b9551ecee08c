"""A subset given as a condition in text."""

import ast

import numpy as np

from mcdiag.core.linalg import Mask
from mcdiag.design.batch import Batch
from mcdiag.design.encoder import request_for
from mcdiag.design.expression import Unlearned, Variable, columns_of
from mcdiag.design.tables import Table
from mcdiag.design.translate import build_expression
from mcdiag.design.variables import Categorical, Variables
from mcdiag.design.vectorise import column_slot
from mcdiag.errors import DataError


class Condition:
    """As in R, a row is left out where the condition is unknown, and ``TRUE | NA`` is true."""

    def __init__(self, variable: Variable, in_chunks: bool) -> None:
        self.variable, self.in_chunks = variable, in_chunks
        self.columns = columns_of(variable)

    def holds(self, table: Table) -> Mask:
        return self._holds(self.variable, list(self.columns), table)

    def _holds(self, variable: Variable, columns: list[str], table: Table) -> Mask:
        if not isinstance(variable, str) and isinstance(variable.tree, ast.BoolOp):
            sides = []
            for node in variable.tree.values:
                side = build_expression(ast.unparse(node), variable.label, "", variable.columns, variable.scope)
                used = {variable.columns[slot] for inner in ast.walk(node) if (slot := column_slot(inner)) is not None}
                sides.append(self._holds(side, sorted(used), table))
            return np.asarray((np.all if isinstance(variable.tree.op, ast.And) else np.any)(sides, axis=0))
        batch = Batch(table, request_for([variable], columns))
        holds = np.zeros(len(table.index), dtype=bool)
        if len(batch):
            variables = Variables(batch, {}, learn=not self.in_chunks)
            if self.in_chunks and not isinstance(variable, str):
                variables.require_by_row(variable)
            try:
                value = variables[variable]
            except Unlearned:
                raise DataError(
                    f"subset={str(self.variable)!r} needs all the rows, so it cannot pick from chunks."
                ) from None
            if isinstance(value, Categorical) and value.coded.is_boolean:
                truth = value.coded.codes
            elif not isinstance(value, Categorical) and np.isin(value, (0, 1)).all():
                truth = value[:, 0].astype(np.intp)
            else:
                raise DataError(f"subset={str(self.variable)!r} must be true or false in each row.")
            holds[slice(None) if batch.keep is None else batch.keep] = truth
        return holds
