"""What all models and all fits share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mcdiag.arguments import whole
from mcdiag.core.estimate import Estimate
from mcdiag.core.folds import DEFAULT_FOLDS, Folds, Losses, lost_columns
from mcdiag.core.inference import Inference
from mcdiag.core.sample import Labels
from mcdiag.design.design import Design
from mcdiag.design.new_rows import NewRows, encode_new, training_rows
from mcdiag.errors import DataError, FormulaError, McdiagError
from mcdiag.wording import counted, listing


@dataclass(frozen=True, eq=False)
class InFold:
    """A design on the rows outside one fold, for a fit to be made again."""

    design: Design
    labels: Labels
    label: int

    def inner(self, folds: Folds) -> Folds:
        """A fit's own folds, on these rows."""
        return folds.on(self.labels != self.label)

    def lost(self, whole: Design) -> int:
        if whole.origin is not None:
            return 0
        return lost_columns(whole.sample.spectrum, self.design.sample.spectrum)


def require_response(design: Design) -> Design:
    response = design.formula.response
    if response is None:
        raise FormulaError(f"A model needs a response to the left of '~', as in 'y {design.formula.text(4)}'.")
    if design.moments.constant[-1]:
        raise DataError(f"The response {response} is constant in the rows used, so there is nothing to explain.")
    return design


def has_ols(design: Design) -> bool:
    """Whether least squares leaves a degree of freedom for error."""
    moments = design.moments
    return moments.width <= moments.df and design.solution.rank < moments.df


def rows_for(design: Design, new: Any) -> NewRows:
    return training_rows(design, "predict() with no new rows") if new is None else encode_new(design, new)


def predictions(estimate: Estimate, rows: NewRows) -> "pd.Series[float]":
    return pd.Series(rows.padded(estimate.predict(rows.matrix)), rows.index, copy=False)


def missing_counts(design: Design) -> "pd.Series[int]":
    names = dict.fromkeys([*design.formula.columns, *design.counts.missing])
    return pd.Series([design.counts.missing.get(name, 0) for name in names], list(names), dtype=int)


def covariance_notes(design: Design, inference: Inference, names: Sequence[str]) -> list[str]:
    """What kind the standard errors are, and why any is not there."""
    if design.covariance.kind == "nonrobust":
        return []
    notes = [design.covariance.description.rstrip(".") + "."]
    if len(absent := np.flatnonzero(np.isnan(inference.bse) & inference.estimate.cov_root.any(axis=1))):
        notes.append(
            f"There is no standard error for {listing(names[j] for j in absent.tolist())}: {inference.why_no_error}"
        )
    return notes


def read_folds(design: Design, cv: Any, seed: int | None) -> Folds:
    """The folds that ``cv`` asks for: a number of them (10 by default), "loo", or a label for each row."""
    if isinstance(cv, str) and cv != "loo":
        raise McdiagError(f'cv must be a number of folds, "loo", or a fold label for each row, not {cv!r}.')
    if isinstance(cv, str):
        folds = Folds(None)
    elif np.ndim(cv) == 0:
        folds = _numbered_folds(design, DEFAULT_FOLDS if cv is None else cv)
    else:
        labels = design.per_row(cv, "cv")
        if labels.hasnans:
            raise DataError("cv must give one fold label for each row, and none may be missing.")
        folds = Folds(None, units=pd.factorize(labels)[0])
    if seed is not None and (folds.count is None or folds.consecutive):
        raise McdiagError("These folds are not dealt at random, so they take no seed. Leave it out.")
    return folds if seed is None else replace(folds, seed=whole("seed", seed, 0, 2**32 - 1))


def _numbered_folds(design: Design, count: Any) -> Folds:
    """Rows whose errors may be correlated are held out together."""
    covariance, count = design.covariance, whole("cv", count, 2, max(design.moments.nobs, DEFAULT_FOLDS))
    if covariance.groups:
        return Folds(count, units=covariance.groups[0])
    return Folds(count, units=covariance.time, consecutive=covariance.lag_weights is not None)


def sets_folds(cv: Any, seed: int | None, one_se: bool) -> bool:
    """Whether any option of cross-validation was given."""
    return one_se or cv is not None or seed is not None


def folds_note(folds: Folds, losses: Losses, nobs: int) -> str:
    count = len(losses.weights)
    if count == nobs:
        how = "leave-one-out"
    elif folds.count is None:
        how = f"{count} given folds"
    elif folds.consecutive:
        how = f"{count} blocks of consecutive {'rows' if folds.units is None else 'periods'}"
    else:
        how = f"{count} folds{'' if folds.units is None else ' of whole clusters'}, seed {folds.seed}"
    note = f"Cross-validation: {how}."
    if losses.degenerate:
        note += (
            f" In {counted(losses.degenerate, 'case')} a column was constant or aliased within a fold, and got no "
            "coefficient of its own there."
        )
    return note
