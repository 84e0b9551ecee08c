"""The errors and tests of a separated GLM: those of the fit to the rows that it does not fit perfectly.

The perfect rows keep a negligible weight, so that every coefficient keeps its place. The covariance is blind to the
directions that only they inform, and so has no error for any combination of the coefficients that runs off.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from mcdiag.core.glm.scoring import Point
from mcdiag.core.inference.hat import orthonormal_rows
from mcdiag.core.inference.wald import Inference
from mcdiag.core.linalg import Array, Mask, svd, triangle
from mcdiag.core.solve.estimate import Estimate
from mcdiag.design.design import Design
from mcdiag.design.sources.source import FoldSource

NEGLIGIBLE = 1e-12  # the weight of all the perfect rows, over that of the others
HALF_SEEN = 0.5  # on the other rows, a direction of length 1 has all but exactly the length 0 or 1


@dataclass(frozen=True, eq=False)
class LimitingInference(Inference):
    """``has_other_gaps`` says that the sandwich of the remaining rows is itself blind to something."""

    has_other_gaps: bool = False

    @property
    def why_no_error(self) -> str:
        others = ", or on too few of the other rows or clusters" if self.has_other_gaps else ""
        return f"it rests on rows that separation fits perfectly{others}."

    @property
    def why_no_test(self) -> str:
        return f"part of {self.why_no_error.rstrip('.')}, or it has more constraints than the covariance has rank."


def without_weight(point: Point, perfect: Mask) -> Point:
    """The point at which the ``perfect`` rows have no residual, and next to no information."""
    negligible = NEGLIGIBLE * (point.information[~perfect].sum() or 1.0) / perfect.sum()
    information, score = np.where(perfect, negligible, point.information), np.where(perfect, 0.0, point.score)
    return point._replace(information=information, score=score, is_separated=False)


def limiting_inference(
    working: Design, perfect: Mask, inference_of: Callable[[Design, Estimate], Inference]
) -> LimitingInference:
    """``working`` is the working design at the point ``without_weight``."""
    solution, first = working.solution, working.layout.first_slope
    nothing_known = np.eye(solution.rank + first)
    if perfect.all():
        use_t = working.covariance.use_t
        return LimitingInference(Estimate.least_squares(solution), nothing_known, 1, use_t, nothing_known)
    rest = _on_rows(working, ~perfect)
    rows = rest.rows()
    upper = triangle(orthonormal_rows(solution, rows))
    turn, seen = _by_length(upper[:, first:])
    basis = replace(solution, directions=solution.directions @ turn.T, effects=turn @ solution.effects)
    axes, rank = _by_length(np.column_stack([upper[:, :first], upper[:, first:] @ turn.T]))
    whole, blind = Estimate.least_squares(basis), axes[rank:]
    absorbed_df = 0 if rest.groupings is None else rest.groupings.df
    moments = rows.counted(replace(basis.moments, nobs=len(rows.matrix), absorbed_df=absorbed_df))
    remaining = Estimate(replace(basis, moments=moments), basis.leading(seen))
    if rest.covariance.needs_rows and (remaining.df_resid <= 0 or rest.covariance.df == 0):
        return LimitingInference(whole, nothing_known, 1, rest.covariance.use_t, nothing_known, has_other_gaps=True)
    found = inference_of(rest, remaining)
    if found.blind is not None:
        blind = np.vstack([blind, found.blind])
    return LimitingInference(whole, found.meat, found.df, found.use_t, blind, found.freedom, found.blind is not None)


def _by_length(upper: Array) -> tuple[Array, int]:
    """Orthonormal directions as rows, and the number of the first ones, which the remaining rows inform."""
    _, sizes, directions = svd(upper, full=True)
    return directions, int((sizes > HALF_SEEN).sum())


def _on_rows(working: Design, chosen: Mask) -> Design:
    """A cluster with none of these rows gives no degree of freedom."""
    source = FoldSource(working.source, chosen.astype(np.int8), np.array([1]), inside=True)
    covariance = working.covariance
    if covariance.df is not None and working.structure.clusters:
        fewest = min(clusters.count for clusters in working.structure.on(source.part).clusters)
        covariance = replace(covariance, df=fewest - 1)
    effects = working.effects
    if effects is not None and effects.groupings is not None:
        effects = replace(effects, groupings=effects.groupings.of_some(chosen))
    return replace(working, source=source, covariance=covariance, effects=effects)
