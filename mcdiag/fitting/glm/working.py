"""A GLM at its maximum is a weighted least-squares fit, to the working response z = eta + score / information.

So its errors, VIFs and diagnosis are those of a linear design.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mcdiag.core.glm.likelihood import Likelihood
from mcdiag.core.glm.scoring import Point
from mcdiag.core.linalg import Array
from mcdiag.core.moments.moments import Moments
from mcdiag.core.moments.reduction import reduce_rows
from mcdiag.core.rows import Labels, Rows
from mcdiag.design.design import Design
from mcdiag.design.sources.source import DerivedSource
from mcdiag.errors import DataError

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


def working_design(
    design: Design, likelihood: Likelihood, point: Point, observed: bool, slopes: Array | None = None
) -> Design:
    """Given the ``slopes`` of an unpenalised maximum, z's moments follow from X's, and no row need be copied."""
    eta, score, weights = point.eta, point.score, point.information
    if observed and not ((weights := likelihood.observed_information(eta)) >= 0).all():
        raise DataError("Some rows have negative observed information. Fit with mc.glm, which uses the expected.")
    weights = np.maximum(weights, weights.max() * (LEAST_IF_SEPARATED if point.is_separated else LEAST_WEIGHT))
    residuals = score / weights
    source = WorkingSource(design.source, eta + residuals, weights)
    if slopes is None or not design.formula.intercept:
        moments = reduce_rows(source.rows().matrix, weights)
    else:
        moments = reduce_rows(design.rows().predictors, weights)
        root = np.column_stack([moments.root, moments.root @ slopes])
        root = np.vstack([root, np.append(np.zeros(len(slopes)), math.sqrt(score @ residuals))])
        moments = replace(moments, means=np.append(moments.means, weights @ eta / moments.weight), root=root)
    weighting = f"the fit's {'observed' if observed else 'expected'} information"
    moments = replace(design.rows(), weights=weights).counted(moments)
    moments = replace(moments, stored_rounding=design.about_means.stored_rounding)
    return replace(design, about_means=moments, source=source, weighting=weighting)
