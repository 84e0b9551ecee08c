"""What a fit that terms were left out of says of the coefficients that stayed.

A reduced fit's own intervals hold only if what was left out has no effect. The full model's hold either way.
"""

import numpy as np
import pandas as pd

from mcdiag.design.design import Design
from mcdiag.fitting.fit import Fit
from mcdiag.report.blocks import MOST_COEFFICIENTS, Block, Column, PrintedTable, Text, label_column
from mcdiag.wording import agreeing, listing

COLUMNS = ["full_estimate", "full_lower", "full_upper"]


def left_out(design: Design) -> list[str]:
    """The terms of the full model that are gone, other than into an index."""
    if design.full_fit is None:
        return []
    staying = {*design.layout.terms, *(name for index in design.formula.derived.values() for name in index.columns)}
    return [term for term in design.full_fit.design.layout.terms if term not in staying]


def with_full_model(frame: pd.DataFrame, fit: Fit, alpha: float = 0.05) -> pd.DataFrame:
    """A table of the fit's coefficients, with the full model's beside them. They are NaN where it has none."""
    if (full := fit.full) is None:
        return frame
    values = np.column_stack([full.solved.params, full.safer_limits(alpha)])
    values[full.solved.is_undetermined] = np.nan
    return frame.join(pd.DataFrame(values, full.design.layout.param_names, COLUMNS))


def full_model_blocks(fit: Fit, alpha: float) -> list[Block]:
    """To follow a table of the fit's own intervals."""
    design = fit.design
    if design.full_fit is None:
        warning = (
            "The intervals and p-values above take no account of the selection, so they overstate the evidence. With "
            "so few rows there is no full model to give sound ones."
        )
        return [Text("", [warning])] if design.selected else []
    if not (gone := left_out(design)):
        return []
    names = design.layout.param_names
    estimates, lower, upper = with_full_model(pd.DataFrame(index=names), fit, alpha).to_numpy().T
    columns = [Column("coef", estimates), Column(f"[{alpha / 2:g}", lower), Column(f"{1 - alpha / 2:g}]", upper)]
    them = agreeing(gone, "it", "them")
    note = (
        f"The fit's own intervals and p-values hold only if {listing(gone)} {agreeing(gone, 'has', 'have')} no effect, "
        f"and these data did not prompt leaving {them} out. The full model's hold {them} fixed, and need neither. "
        "Report those for the effect of a term."
    )
    table = PrintedTable("The same coefficients in the full model", [label_column(names), *columns], [note])
    return [table.cut(-np.arange(len(names)), "the first", "to_frame()", MOST_COEFFICIENTS)]
