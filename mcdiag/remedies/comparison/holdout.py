"""Fits judged on a test table, all on the same rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcdiag.core.inference.paired_test import lead_of
from mcdiag.core.linalg import TIE, Array, Mask
from mcdiag.core.resampling.folds import DEFAULT_FOLDS, Folds, Losses
from mcdiag.core.rows import Labels
from mcdiag.design.resampling.held_out import IN_ORDER, HeldOut, read_held_out
from mcdiag.errors import DataError
from mcdiag.fitting.fit import Fit
from mcdiag.remedies.comparison.ranking import Ranking, ranked
from mcdiag.wording import counted, listing


@dataclass(frozen=True, eq=False)
class Holdout:
    """Each fit's error, and what that shows. It holds no rows."""

    errors: Array
    note: str
    ranking: Ranking


def judged_on(fits: Mapping[str, Fit], test: Any) -> Holdout:
    _require_one_response(fits)
    tables = [read_held_out(fit.design, test) for fit in fits.values()]
    used, reasons = _shared_rows(fits, tables)
    if not used.any():
        raise DataError(f"No row of test can be used: it has {reasons}.")
    targets = [_response_and_weights(table, used) for table in tables]
    for name, target in zip(fits, targets, strict=True):
        if not np.allclose(target, targets[0], rtol=TIE, atol=0):
            raise DataError(
                f"{name!r} gives the test rows other weights or another response than {next(iter(fits))!r}, so their "
                "errors do not compare. Fit all with the same weights, and compute the response as a column."
            )
    losses = np.array([_losses(fit, table)[used[table.keep]] for fit, table in zip(fits.values(), tables, strict=True)])
    units, noun = _units(tables, used)
    totals = _by_unit(losses, targets[0][1], units)
    note = _rows_note(used, reasons, np.logical_or.reduce([table.repeated for table in tables]))
    errors = next(iter(fits.values())).family.errors(totals)[0]
    return Holdout(errors, note, ranked(list(fits), lead_of(totals), "test error", noun, len(totals.weights)))


def _require_one_response(fits: Mapping[str, Fit]) -> None:
    (first, response), *others = ((name, str(fit.design.formula.response)) for name, fit in fits.items())
    for name, own in others:
        if own != response:
            raise DataError(
                f"{name!r} predicts {own} and {first!r} predicts {response}, so their errors do not compare. "
                "Compare fits of one response at a time."
            )
    for name, fit in fits.items():
        fit.family.require_testable(name)


def _shared_rows(fits: Mapping[str, Fit], tables: list[HeldOut]) -> tuple[Mask, str]:
    """The rows that every fit can predict, and a count of the others by their first reason."""
    reasons = [reason for table in tables for reason in table.left_out.items()]
    for fit, table in zip(fits.values(), tables, strict=True):
        if table.keep.any():
            broken = np.zeros_like(table.keep)
            broken[table.keep] = fit.solved.cannot_predict(table.rows.predictors)
            reasons.append(("in which an exact dependence of the fitted rows fails", broken))
    used, counts = np.ones_like(tables[0].keep), dict[str, int]()
    for reason, marks in reasons:
        counts[reason] = counts.get(reason, 0) + int((used & marks).sum())
        used &= ~marks
    return used, listing(f"{counted(count, 'row')} {reason}" for reason, count in counts.items() if count)


def _response_and_weights(table: HeldOut, used: Mask) -> Array:
    rows = table.rows
    return np.array([rows.matrix[:, -1], rows.root_weights() ** 2])[:, used[table.keep]]


def _losses(fit: Fit, table: HeldOut) -> Array:
    """Each row's weighted squared error, or its deviance."""
    return fit.family.row_losses(table.rows, fit.solved.linear_predictor(table.rows.predictors) + table.from_effects)


def _rows_note(used: Mask, reasons: str, repeated: Mask) -> str:
    note = f"Test: every model is judged on the same {counted(int(used.sum()), 'row')}"
    note += f", leaving out {reasons}." if reasons else "."
    if count := int((used & repeated).sum()):
        note += f" The fitted table has {count:,} of them too, so the errors are too low and favour the larger models."
    return note


def _units(tables: list[HeldOut], used: Mask) -> tuple[Labels, str]:
    """The sets of rows whose errors count as independent, and what to call them."""
    codes, noun = next((table.sets for table in tables if table.sets is not None), (np.arange(len(used)), "rows"))
    codes = np.unique(codes[used], return_inverse=True)[1]
    return Folds(DEFAULT_FOLDS, units=codes, consecutive=True).labels(len(codes)) if noun == IN_ORDER else codes, noun


def _by_unit(losses: Array, weights: Array, units: Labels) -> Losses:
    """``losses`` has a row for each fit."""
    totals = np.column_stack([np.bincount(units, each) for each in losses]).astype(float)
    return Losses(totals, np.bincount(units, weights).astype(float), degenerate=0)
