"""Whether new rows lie in the region that the data cover."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mcdiag.core.linalg import TIE
from mcdiag.design.design import Design
from mcdiag.design.encoding.new_rows import encode_new
from mcdiag.errors import DataError


def extrapolation(design: Design, new: Any) -> pd.DataFrame:
    if design.is_wide:
        raise DataError(
            "With more columns than the rows can tell apart, almost every new row lies outside the data, so "
            "extrapolation() can single none out. Judge the predictions by cross-validation, with mc.compare."
        )
    solution = design.solution
    largest = solution.leverage(design.rows("extrapolation()").predictors).max()
    if design.formula.offsets:  # which have no coefficient, and so no range to leave
        design = replace(design, layout=design.encoder.for_formula(replace(design.formula, offsets=())))
    rows = encode_new(design, new)
    assert rows.batch is not None
    leverage = np.where(solution.breaks_relations(rows.matrix).any(axis=1), np.inf, solution.leverage(rows.matrix))
    columns = [name for name in design.encoder.without_response.formula.columns if name not in rows.batch.coded]
    training, within = design.source.base.table(columns), np.ones(len(rows.matrix), dtype=bool)
    for position, name in enumerate(columns):
        known, values = training.column(position), rows.batch.numbers(name)
        if known.dtype.kind in "fi":
            within &= ~((values < known.min()) | (values > known.max()))
    leverage = rows.padded(leverage)
    return pd.DataFrame(
        {
            "leverage": leverage * design.as_fitted.mean_weight,
            "inside": leverage <= largest * (1 + TIE),
            "within_ranges": rows.padded(within.astype(float)) == 1,
        },
        index=rows.index,
    )
