"""A GLM at its maximum is a weighted least-squares fit, to the working response z = eta + score / information.

So its errors, VIFs and diagnosis are those of a linear design. Any fixed effects are absorbed with those weights.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
import pandas as pd

from mcdiag.core.glm.likelihood import Likelihood
from mcdiag.core.glm.scoring import Point
from mcdiag.core.linalg import Array
from mcdiag.core.moments.absorption import Groupings
from mcdiag.core.moments.moments import Moments, merge
from mcdiag.core.moments.reduction import reduce_rows
from mcdiag.core.rows import Labels, Rows
from mcdiag.design.design import Design
from mcdiag.design.sources.absorbed import absorbed_design, group_codes, rows_before_effects
from mcdiag.design.sources.source import DerivedSource
from mcdiag.errors import DataError

T = TypeVar("T")

PIECE = 400_000  # cells
LEAST_WEIGHT = 1e-32  # over the largest, so that none is 0
LEAST_IF_SEPARATED = 1e-16  # the same, so that no column seems to be aliased


@dataclass(frozen=True, eq=False)
class WorkingSource(DerivedSource):
    """The parent's predictors, with another response and other weights."""

    response: Array
    weights: Array

    def split(self, labels: Labels, count: int) -> list[Moments]:
        return self._rows.split(labels, count)

    @cached_property
    def _rows(self) -> Rows:
        rows = self.parent.rows()
        matrix = rows.matrix.copy(order="F")
        matrix[:, -1] = self.response
        return Rows(matrix, self.weights, copies=rows.copies)


@dataclass(frozen=True, eq=False)
class _BeforeEffects(WorkingSource):
    """The same, from the predictors as they were read. It is reduced in pieces, so that they are not copied whole."""

    def reduced(self, job: Callable[[Rows, Labels], T], merge: Callable[[Sequence[T]], T], per_row: Labels) -> T:
        raw = rows_before_effects(self.parent)
        step, found = max(PIECE // raw.matrix.shape[1], 1), list[T]()
        for part in (slice(start, start + step) for start in range(0, len(per_row), step)):
            found = [merge([*found, job(self._piece(raw, part), per_row[part])])]
        return found[0]

    @cached_property
    def _rows(self) -> Rows:
        return self._piece(rows_before_effects(self.parent), slice(None))

    def _piece(self, raw: Rows, part: slice) -> Rows:
        matrix = raw.matrix[part].copy(order="F")
        matrix[:, -1] = self.response[part]
        return Rows(matrix, self.weights[part], copies=raw.run(part).copies)


def _with_effects(design: Design, response: Array, weights: Array) -> Design:
    assert design.effects is not None
    source, groupings = _BeforeEffects(design.source, response, weights), Groupings(group_codes(design.source), weights)
    moments = source.reduced(lambda rows, _: rows.moments(), merge, groupings.codes)
    moments = replace(moments, stored_rounding=design.effects.before.stored_rounding)
    levels: list[pd.Index] = (
        design.effects.levels if design.groupings else [pd.RangeIndex(size) for size in groupings.sizes]
    )
    return absorbed_design(
        replace(design, about_means=moments, source=source), groupings.linked_as(design.groupings), levels
    )


def working_design(
    design: Design, likelihood: Likelihood, point: Point, observed: bool, slopes: Array | None = None
) -> Design:
    """Given the ``slopes`` of an unpenalised maximum, z's moments follow from X's, and no row need be copied."""
    eta, score, weights = point.eta, point.score, point.information
    if observed and not ((weights := likelihood.observed_information(eta)) >= 0).all():
        raise DataError("Some rows have negative observed information. Fit with mc.glm, which uses the expected.")
    weighting = f"the fit's {'observed' if observed else 'expected'} information"
    least = weights.max() * (LEAST_IF_SEPARATED if point.is_separated else LEAST_WEIGHT)
    weights = weights if weights.min() >= least else np.maximum(weights, least)
    if design.effects is not None:
        return replace(
            _with_effects(design, eta + score / weights, weights), weighting=weighting, has_fitted_weights=True
        )
    residuals = score / weights
    source = WorkingSource(design.source, eta + residuals, weights)
    if slopes is None or not design.formula.intercept:
        moments = reduce_rows(source.rows().matrix, weights)
    else:
        moments = reduce_rows(design.rows().predictors, weights)
        root = np.column_stack([moments.root, moments.root @ slopes])
        root = np.vstack([root, np.append(np.zeros(len(slopes)), math.sqrt(score @ residuals))])
        moments = replace(moments, means=np.append(moments.means, weights @ eta / moments.weight), root=root)
    moments = replace(design.rows(), weights=weights).counted(moments)
    moments = replace(moments, stored_rounding=design.about_means.stored_rounding)
    return replace(design, about_means=moments, source=source, weighting=weighting, has_fitted_weights=True)
