"""What a GLM's rows have beyond [X, y]: an offset, and a response that is a factor or a pair of counts."""

from dataclasses import replace

import numpy as np

from mcdiag.core.linalg import Array, Mask
from mcdiag.core.rows import Rows
from mcdiag.data.values import Coded
from mcdiag.data.variables import Value, Variables
from mcdiag.design.encoding.encoder import Encoder
from mcdiag.design.encoding.observed import Levels
from mcdiag.errors import DataError
from mcdiag.formula.terms import Formula

_FROM_ZERO = ("Poisson", "QuasiPoisson", "NegativeBinomial", "Tweedie")


def glm_rows(encoder: Encoder, variables: Variables, rows: Rows) -> Rows:
    """Completes freshly encoded rows, in which such a response is still to be filled in."""
    response = encoder.formula.response
    rows = replace(rows, offset=offset_of(encoder.formula, variables))
    if response is None or response not in encoder.kinds:
        return rows
    if isinstance(kind := encoder.kinds[response], Levels):
        rows.matrix[:, -1] = kind.codes(response, variables[response])
        return rows
    counts = np.asarray(variables[response])
    if (counts < 0).any():
        raise DataError(f"{response} has a negative count. Its columns are the successes and the failures.")
    if not (trials := counts.sum(axis=1)).all():
        raise DataError(f"{response} has rows with no successes and no failures. Leave them out with subset.")
    rows.matrix[:, -1] = counts[:, 0] / trials
    return replace(rows, weights=trials if rows.weights is None else rows.weights * trials, trials=trials)


def response_ends(formula: Formula, variables: Variables) -> list[Mask]:
    """For each end of a GLM's range that a response can take, the rows that are there."""
    return [] if formula.response is None or formula.family is None else ends_of(formula, variables[formula.response])


def ends_of(formula: Formula, values: Value) -> list[Mask]:
    """The same, from the response's ``values``."""
    if not formula.is_binomial and formula.family not in _FROM_ZERO:
        return []
    if isinstance(values, Coded):
        return [values.codes == 0, values.codes == 1] if formula.is_binomial and len(values.levels) == 2 else []
    if not formula.is_binomial:
        return [values[:, 0] == 0]
    return [values[:, 0] == 0, values[:, 1] == 0 if values.shape[1] == 2 else values[:, 0] == 1]


def offset_of(formula: Formula, variables: Variables) -> Array | None:
    """The sum of the formula's offsets."""
    if not formula.offsets or not len(variables.batch):
        return None
    total = np.zeros(len(variables.batch))
    for offset in formula.offsets:
        value = variables[offset]
        if isinstance(value, Coded) or value.shape[1] != 1:
            raise DataError(f"{offset} must be one number for each row.")
        total += value[:, 0]
    return total
