"""A design with the same predictors and another response, as in a study that is repeated."""

import math
from dataclasses import replace

import numpy as np

from mcdiag.core.linalg import Array, svd
from mcdiag.core.moments.absorption import without_unvarying
from mcdiag.core.moments.moments import Moments
from mcdiag.design.design import Design
from mcdiag.design.encoding.glm_rows import ends_of
from mcdiag.design.sources.absorbed import on_drawn_rows, plain_rows
from mcdiag.design.sources.repeats import DrawSource, with_copies_written_out
from mcdiag.errors import DataError


def one_row_each(design: Design) -> Design:
    """With a row for each observation, so that each can have a response of its own."""
    if design.about_means.repeats and (design.row_sets is not None or design.effects is not None):
        raise DataError(
            "Each copy of a row needs a response of its own, which freq_weights cannot give beside clusters, periods "
            "or effects. Write the rows out, as data.loc[data.index.repeat(data.w)] does, and fit those."
        )
    return with_copies_written_out(design, "simulate()")


def with_response(design: Design, y: Array) -> Design:
    """As in any fit, a group is dropped if its effect would be infinite."""
    groupings, rows = design.groupings, plain_rows(design)
    matrix = rows.matrix.copy(order="F")
    matrix[:, -1] = y
    kept = np.ones(len(y), dtype=bool)
    if groupings is not None:
        kept = without_unvarying(groupings.codes, ends_of(design.formula, y[:, None]), None)[0]
    if not kept.any():
        raise DataError("The response varied within no group of the fixed effects.")
    source = DrawSource(replace(rows, values=matrix), np.flatnonzero(kept), origins=design.source.part)
    return on_drawn_rows(design, source, None if groupings is None else groupings.codes[kept])


class NormalResponses:
    """The moments that a response with normal errors would give, drawn without any rows.

    Such errors look the same along any orthonormal axes. So the root's last column is X b plus an error for each of
    its rows, and one more row holds the length of the errors in all the other dimensions.
    """

    def __init__(self, moments: Moments, intercept: float, slopes: Array, sigma: float) -> None:
        self._moments = moments
        self._sigma = sigma
        self._mean = intercept + moments.means[:-1] @ slopes if moments.has_means else 0.0
        axes = svd(moments.unit[:, :-1])[0][:, : moments.df]
        self._x = axes.T @ moments.root[:, :-1]
        self._signal = self._x @ slopes

    def draw(self, generator: np.random.Generator) -> Moments:
        moments, spanned = self._moments, len(self._x)
        errors = self._sigma * generator.standard_normal(spanned + 1)
        root = np.column_stack([self._x, self._signal + errors[1:]])
        if moments.df > spanned:
            rest = self._sigma * math.sqrt(generator.chisquare(moments.df - spanned))
            root = np.vstack([root, np.append(np.zeros(moments.width), rest)])
        means = moments.means.copy()
        if moments.centred and moments.has_means:
            means[-1] = self._mean + errors[0] / math.sqrt(moments.weight)
        return replace(moments, means=means, root=root)
