"""What all models and all fits share."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mcdiag.arguments import whole
from mcdiag.core.estimate import Estimate
from mcdiag.core.folds import DEFAULT_FOLDS, Folds, Losses, lost_columns
from mcdiag.core.sample import Labels
from mcdiag.design.design import Design
from mcdiag.design.new_rows import NewRows, encode_new, training_rows
from mcdiag.errors import DataError, FormulaError, McdiagError
from mcdiag.wording import counted


@dataclass(frozen=True, eq=False)
class InFold:
    """A design on the rows outside one fold, for a fit to be made again."""

    design: Design
    labels: Labels
    label: int

    def inner(self, folds: Folds) -> Folds:
        """A fit's own folds, on these rows."""
        return folds if folds.given is None else Folds(given=folds.given[self.labels != self.label])

    def lost(self, whole: Design) -> int:
        if whole.origin is not None:
            return 0
        return lost_columns(whole.sample.spectrum, self.design.sample.spectrum)


def require_response(design: Design) -> Design:
    response = design.formula.response
    if response is None:
        raise FormulaError(f"A model needs a response to the left of '~', as in 'y {design.formula.text(4)}'.")
    if design.factor.constant[-1]:
        raise DataError(f"The response {response} is constant in the rows used, so there is nothing to explain.")
    return design


def has_ols(design: Design) -> bool:
    """Whether least squares leaves a degree of freedom for error."""
    factor = design.factor
    return factor.width <= factor.df and design.solution.rank < factor.df


def rows_for(design: Design, new: Any) -> NewRows:
    return training_rows(design, "predict() with no new rows") if new is None else encode_new(design, new)


def predictions(estimate: Estimate, rows: NewRows) -> "pd.Series[float]":
    return pd.Series(rows.padded(estimate.predict(rows.matrix)), rows.index, copy=False)


def missing_counts(design: Design) -> "pd.Series[int]":
    names = dict.fromkeys([*design.formula.columns, *design.counts.missing])
    return pd.Series([design.counts.missing.get(name, 0) for name in names], list(names), dtype=int)


def read_folds(design: Design, cv: Any, seed: int) -> Folds:
    """The folds that ``cv`` asks for: a number of them, "loo", or a label for each row."""
    seed = whole("seed", seed, 0, 2**32 - 1)
    if isinstance(cv, str):
        if cv != "loo":
            raise McdiagError(f'cv must be a number of folds, "loo", or a fold label for each row, not {cv!r}.')
        return Folds(None)
    if np.ndim(cv) == 0:
        return Folds(whole("cv", cv, 2, max(design.factor.nobs, 10)), seed)
    labels = design.per_row(cv, "cv")
    if labels.hasnans:
        raise DataError("cv must give one fold label for each row, and none may be missing.")
    return Folds(given=pd.factorize(labels)[0])


def sets_folds(cv: Any, seed: int, one_se: bool) -> bool:
    """Whether any option of cross-validation differs from its default."""
    return bool(one_se or seed) or not (isinstance(cv, int) and cv == DEFAULT_FOLDS)


def folds_note(folds: Folds, losses: Losses, nobs: int) -> str:
    count = len(losses.weights)
    how = (
        "leave-one-out"
        if count == nobs
        else f"{count} given folds"
        if folds.given is not None
        else f"{count} folds, seed {folds.seed}"
    )
    lost = (
        f" In {counted(losses.degenerate, 'case')} a column was constant or aliased within a fold, and got no "
        "coefficient of its own there."
    )
    return f"Cross-validation: {how}." + lost * bool(losses.degenerate)
