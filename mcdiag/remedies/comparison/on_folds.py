"""Fits judged by cross-validation, all on the same folds."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mcdiag.core.linalg import Array
from mcdiag.core.resampling.folds import Folds, Losses
from mcdiag.core.resampling.splits import Pass
from mcdiag.core.rows import Labels
from mcdiag.design.design import Design
from mcdiag.design.resampling.cross_validation import CrossValidation, Dealt, as_dealt, deal
from mcdiag.errors import DataError
from mcdiag.fitting.fit import Fit

MOST_LEVERAGE = 0.99  # beyond it, 1 - h has lost two digits


def cross_validate(fits: dict[str, Fit], folds: Folds) -> Losses:
    """Each fit made again in each fold, from the design that the user specified. Fits to one design share its work."""
    by_root: dict[int, list[str]] = {}
    for name, fit in fits.items():
        root = fit.design.lineage()[0]
        by_root.setdefault(id(root), []).append(name)
    dealt = deal(as_dealt(root, folds), folds)
    totals, degenerate = dict[str, Array](), 0
    for names in by_root.values():
        losses = _sharing_a_root({name: fits[name] for name in names}, folds, dealt)
        totals.update(zip(names, losses.totals.T, strict=True))
        degenerate += losses.degenerate
    return replace(losses, totals=np.column_stack([totals[name] for name in fits]), degenerate=degenerate)


def _sharing_a_root(fits: dict[str, Fit], folds: Folds, dealt: Dealt) -> Losses:
    def loss(training: Design, held_out: Design) -> Array:
        return np.array([_loss_of(name, fit, training, held_out) for name, fit in fits.items()])

    root = as_dealt(next(iter(fits.values())).design.lineage()[0], folds)
    passes, coverage = dealt
    have_formulas = all(fit.has_deletion_formulas and not fit.design.last_choice for fit in fits.values())
    is_row_by_row = coverage is None and passes[0].count == root.about_means.nobs
    if have_formulas and is_row_by_row and root.source.has_rows and root.effects is None:
        return _without_each_row(root, folds, passes[0].cells, loss, len(fits))
    return CrossValidation(root, folds, dealt).losses(loss)


def _without_each_row(
    design: Design, folds: Folds, labels: Labels, loss: Callable[[Design, Design], Array], fits: int
) -> Losses:
    """Least squares misses a row that it leaves out by e / (1 - h). Only rows of leverage near 1 need a refit."""
    rows = design.rows()
    estimate = design.least_squares
    weights = np.ones(len(labels)) if rows.weights is None else rows.weights
    leverage = weights * design.solution.leverage(rows.predictors)
    errors = weights * (estimate.residuals(rows.matrix) / (1 - np.minimum(leverage, MOST_LEVERAGE))) ** 2
    totals = np.tile(errors[:, None], fits)
    degenerate = 0
    if len(lone := np.flatnonzero(leverage > MOST_LEVERAGE)):
        cells = np.full(len(labels), len(lone))
        each = list(np.arange(len(lone))[:, None])
        cells[lone] = np.arange(len(lone))
        refitted = CrossValidation(design, folds, ([Pass(cells, each, each)], None)).losses(loss)
        totals[lone] = refitted.totals
        degenerate = refitted.degenerate
    by_fold = np.argsort(labels)
    return Losses(totals[by_fold], weights[by_fold], degenerate)


def _loss_of(name: str, fit: Fit, training: Design, held_out: Design) -> float:
    try:
        for chosen, mixing in training.replayed(fit.design.lineage()[1]):
            training, held_out = chosen, held_out.mixed(chosen.encoder, mixing)
        return fit.refit(training).loss(held_out)
    except DataError as error:
        raise DataError(f"{name!r} cannot be refitted without one of the folds. {error}") from error
