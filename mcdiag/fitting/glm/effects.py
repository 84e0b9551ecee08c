"""A GLM's design with fixed effects is the linear one: every column less its effects, under the prior weights.

With the dummies, those columns span what the originals do, so the slopes are the same. The likelihood needs the
response as it was read, and a prediction needs the effects of the linear predictor in place of the response's.
"""

import copy
from dataclasses import replace

import numpy as np

from mcdiag.core.blocks import stack_blocks
from mcdiag.core.glm.absorbed_scoring import AbsorbedScoring
from mcdiag.core.glm.likelihood import Likelihood
from mcdiag.core.glm.scoring import LARGE, NotConvergedError
from mcdiag.core.linalg import Array, Mask
from mcdiag.core.moments.absorption import Groupings, group_sums, is_nested
from mcdiag.core.rows import Labels, Rows
from mcdiag.core.solve.estimate import Basis
from mcdiag.design.design import Design
from mcdiag.design.sources.absorbed import AbsorbedSource, group_codes, response_before_effects
from mcdiag.design.sources.source import FoldSource, MixedSource, Source

WELL_CONDITIONED = 1e3  # how much longer than a direction the raw columns that make it up may be
PROFILE_ERROR = 1e-8  # the deviance that may be left in a loss


def response_rows(design: Design) -> Rows:
    """The weights, offsets and trials, with a matrix whose last column is the response as it was read."""
    if design.effects is None or not design.source.has_rows:
        return design.rows("A GLM")
    return response_before_effects(design.source)


def absorbed_scoring(design: Design, basis: Basis, likelihood: Likelihood) -> AbsorbedScoring:
    """A large design's own columns serve, with no copy, unless rounding would then matter."""
    source, effects, codes = design.source, design.effects, group_codes(design.source)
    if effects is not None and isinstance(source, AbsorbedSource) and len(codes) * basis.rank >= LARGE:
        growth = effects.before.raw_lengths[:-1] @ np.abs(basis.per_unit)
        if growth.max() < WELL_CONDITIONED:
            return AbsorbedScoring(source.parent.rows().predictors, basis.per_unit, codes, likelihood)
    x = design.rows("A GLM").predictors
    scores = stack_blocks(lambda part: basis.scores(x[part]), *x.shape)
    return AbsorbedScoring(scores, np.eye(basis.rank), codes, likelihood)


def with_effects_of(design: Design, eta: Array) -> Design:
    """The same design, which predicts with the effects of this linear predictor."""
    effects, groupings = design.effects, design.groupings
    if effects is None or groupings is None:
        return design
    rows, centre = Rows(eta[:, None], groupings.weights), effects.before.means[-1:]
    length = np.abs(eta - centre).max() * np.sqrt([effects.before.weight])
    found = groupings.effects(group_sums(groupings.sizes, centre, rows, groupings.codes), length)
    groupings.forget_work()
    values = [np.asfortranarray(np.hstack([old[:, :-1], new])) for old, new in zip(effects.values, found, strict=True)]
    twin = copy.copy(design)
    vars(twin)["effects"] = replace(effects, values=values)
    return twin


def profiled_losses(held_out: Design, likelihood: Likelihood, slopes: Array) -> Array:
    """The deviance of a fold for each row of ``slopes``, with the effects that suit those best.

    As in a linear model, an effect whose groups reach outside the fold is found from all the rows.
    """
    whole, inside = _whole_of(held_out.source)
    codes = group_codes(whole)
    if all(is_nested(column, inside.astype(np.int8)) for column in codes.T):
        x, codes, inside = held_out.rows().predictors, group_codes(held_out.source), inside[inside]
    else:
        x, likelihood = whole.rows().predictors, likelihood_of(likelihood.family, response_before_effects(whole))
    losses, point, before = np.full(len(slopes), np.inf), None, likelihood.offset
    for i, each in enumerate(slopes):
        given = replace(likelihood, offset=likelihood.offset + x @ each)
        scoring = replace(AbsorbedScoring.of_effects_alone(codes, given), tolerance=PROFILE_ERROR)
        near = None if point is None else point._replace(eta=point.eta + before - given.offset)
        try:
            point, before = scoring.maximum_near(near, np.zeros(0)), given.offset
        except NotConvergedError:
            continue
        losses[i] = given.at(point.eta).deviance[inside].sum()
    return losses


def likelihood_of(family: object, rows: Rows) -> Likelihood:
    """No room is taken for weights and offsets that are not there."""
    count = len(rows.matrix)
    weights = np.broadcast_to(1.0, count) if rows.weights is None else rows.weights
    offset = np.broadcast_to(0.0, count) if rows.offset is None else rows.offset
    return Likelihood(family, rows.matrix[:, -1], weights, offset)


def leverage_of_effects(codes: Labels, weights: Array) -> Array:
    """To first order: each row's share of the weight in each of its groups."""
    totals = Groupings(codes, weights).totals
    return np.asarray(weights * sum(1 / each[column] for each, column in zip(totals, codes.T, strict=True)))


def _whole_of(fold: Source) -> tuple[Source, Mask]:
    """The rows that a fold was taken from, with its columns, and which of them it has."""
    if isinstance(fold, MixedSource):
        whole, inside = _whole_of(fold.parent)
        return MixedSource(whole, fold.mixing), inside
    if isinstance(fold, FoldSource):
        return fold.parent, fold.taken
    return fold, np.ones(len(group_codes(fold)), dtype=bool)
