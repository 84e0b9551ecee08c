"""Sandwich covariances, in the orthonormal basis where units cannot hurt.

Each gives the covariance M of a fit's coordinates, its ``meat``.

A direction that lives on one cluster alone is fitted exactly there. Its residuals then say
nothing of its variance, and the covariance is ``blind`` to it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from mcdiag.core.blocks import map_blocks
from mcdiag.core.inference.clusters import at_least_each, blind_directions, crossed, jackknife, repaired
from mcdiag.core.inference.cr2 import bias_reduced
from mcdiag.core.inference.hat import LEVERAGE_ROUNDING, Hat, one_minus_leverage
from mcdiag.core.inference.satterthwaite import Satterthwaite
from mcdiag.core.inference.wald import Inference
from mcdiag.core.linalg import Array, Indices, squared_lengths
from mcdiag.core.moments.absorption import Groupings
from mcdiag.core.rows import Rows
from mcdiag.core.solve.estimate import Estimate
from mcdiag.core.structure import RowStructure

HETEROSCEDASTIC = {"hc0": 0, "hc1": 0, "survey": 0, "hc2": 1, "hc3": 2}  # the power of 1 - h
JACKKNIVES = ("cluster-crv3", "cluster-jk")
CLUSTERED = ("cr2", "cr1", "cluster", *JACKKNIVES)  # "cluster" is statsmodels' CR1


@dataclass(frozen=True, eq=False)
class Covariance:
    """A covariance type and its options. The clusters, units and periods that it works on are the rows' own."""

    name: str = "nonrobust"  # as the user spelt it
    kind: str = "nonrobust"
    use_t: bool = True
    lag_weights: Array | None = None  # from lag 0
    correction: str | None = None  # for small samples: "hac", "survey" or "cluster"
    df: int | None = None  # of t, if not the residual degrees of freedom
    scale: float = 1.0
    description: str = "Standard Errors assume that the covariance matrix of the errors is correctly specified."
    keywords: Mapping[str, Any] = field(default_factory=dict)  # as given, but for the groups and the time

    @property
    def needs_rows(self) -> bool:
        return self.kind not in ("nonrobust", "fixed scale")

    def inference(
        self, estimate: Estimate, rows: Rows | None, structure: RowStructure, effects: Groupings | None
    ) -> Inference:
        if self.kind == "nonrobust":
            return Inference(estimate, use_t=self.use_t)
        if self.kind == "fixed scale":
            return Inference(estimate, use_t=self.use_t).with_scale(self.scale, is_known=True)
        assert rows is not None
        hat = Hat(estimate, rows.one_copy if self.kind in HETEROSCEDASTIC else rows, effects)
        clusterings, freedom = [clusters.codes for clusters in structure.clusters], None
        if self.kind in HETEROSCEDASTIC:
            meat, blind = _heteroscedastic(hat, HETEROSCEDASTIC[self.kind], rows.root_copies)
            meat *= self._small_sample(hat)
        elif self.kind == "cr2":
            (meat, blind), freedom = _bias_reduced(hat, clusterings)
        elif self.kind in CLUSTERED:
            meat, blind = self._clustered(hat, clusterings)
        else:
            meat, blind = self._autocorrelated(hat, structure)
        meat = hat.meat_in_basis(meat)
        if self.kind == "cr1" and len(clusterings) > 1:
            meat = repaired(meat, estimate.cov_root)
        blind = None if blind is None or not len(blind) else hat.directions_in_basis(blind)
        return Inference(estimate, meat, self.df, self.use_t, blind, freedom)

    def _autocorrelated(self, hat: Hat, structure: RowStructure) -> "_Sandwich":
        assert self.lag_weights is not None and structure.time is not None
        if self.kind == "hac-groupsum":
            periods, codes = np.unique(structure.time.codes, return_inverse=True)
            sums = hat.sums(codes)
            meat = _with_lags(lambda rows: sums[rows], periods, hat.width, self.lag_weights)
            return _Sandwich(meat * self._small_sample(hat, len(periods)), blind_directions(hat, codes, sums.T @ sums))
        clock, unit = structure.clock(len(self.lag_weights)), structure.unit
        meat = _with_lags(lambda rows: hat.rows(rows) * hat.residuals[rows, None], clock, hat.width, self.lag_weights)
        factor = self._small_sample(hat) if unit is None else self._small_sample(hat, unit.count, [unit.codes])
        return _Sandwich(meat * factor, None)

    def _clustered(self, hat: Hat, clusterings: list[Indices]) -> "_Sandwich":
        """Two ways of clustering are added, less the clustering by both at once."""
        parts = [(1, codes) for codes in clusterings]
        if len(clusterings) == 2:
            parts.append((-1, crossed(*clusterings)))
        meat, blind = np.zeros((hat.width, hat.width)), [np.zeros((0, hat.width))]
        fewest = min(codes.max() + 1 for codes in clusterings)
        for sign, codes in parts:
            sums = hat.sums(codes)
            count = fewest if self.kind == "cr1" else len(sums)
            if sign > 0:
                blind.append(blind_directions(hat, codes, sums.T @ sums))
            if self.kind in JACKKNIVES:
                moves = jackknife(hat, codes, sums)
                moves -= moves.mean(axis=0) if self.kind == "cluster-jk" else 0.0
                meat += sign * moves.T @ moves * ((count - 1) / count if self.correction else 1.0)
            else:
                meat += sign * sums.T @ sums * self._small_sample(hat, count, clusterings)
        return _Sandwich(meat, np.vstack(blind))

    def _small_sample(self, hat: Hat, count: int = 0, clusterings: Sequence[Indices] = ()) -> float:
        """For ``count`` clusters, in which fixed effects that are nested do not count as coefficients."""
        nobs, df_resid = hat.estimate.moments.nobs, hat.estimate.df_resid
        if self.correction == "hac":
            return nobs / df_resid
        if self.correction == "survey":
            return nobs / (nobs - 1)
        if self.correction == "cluster":
            return count / (count - 1) * (nobs - 1) / (df_resid + hat.nested_df(clusterings))
        return 1.0


class _Sandwich(NamedTuple):
    meat: Array
    blind: Array | None  # a row of length 1 for each direction


def _bias_reduced(hat: Hat, clusterings: list[Indices]) -> tuple[_Sandwich, Satterthwaite]:
    """CR2 over one clustering or two. With none, each row is a cluster."""
    clusterings = clusterings or [np.arange(len(hat.residuals))]
    meats, blinds, freedoms = [], [], []
    for codes in clusterings:
        found = bias_reduced(hat, codes)
        meats.append(found.meat)
        blinds.append(blind_directions(hat, codes, found.plain_meat))
        freedoms.append(Satterthwaite(found.stacks, hat.from_basis, found.has_all_leverage))
    blind = np.vstack(blinds)
    if len(meats) == 1:
        return _Sandwich(meats[0], blind), freedoms[0]
    sums = hat.sums(crossed(*clusterings))
    meat = at_least_each(meats[0], meats[1], sums.T @ sums)
    return _Sandwich(meat, blind), replace(freedoms[0], other=freedoms[1])


def _heteroscedastic(hat: Hat, power: int, root_copies: Callable[[slice], Array | float]) -> _Sandwich:
    """Q' diag(e^2 / (1 - h)^power) Q. In a row of leverage 1, that is 0 / 0."""

    def add_up(part: slice) -> _Sandwich:
        q = hat.rows(part)
        errors = hat.residuals[part]
        alone = np.zeros((0, hat.width))
        if power:
            absorbed = hat.data.absorbed_leverage(part)
            rest = one_minus_leverage(q, absorbed)
            errors = np.nan_to_num(errors / rest ** (power / 2))
            if not hat.is_saturated:
                whole = hat.unshrunken_rows(part) if hat.is_shrunken else q
                alone = whole[np.isnan(one_minus_leverage(whole, absorbed) if hat.is_shrunken else rest)]
                alone = _of_length_one(alone)
        q *= (errors * root_copies(part))[:, None]
        return _Sandwich(q.T @ q, alone)

    meats, blind = zip(*map_blocks(add_up, *hat.data.matrix.shape), strict=True)
    return _Sandwich(np.sum(meats, axis=0), np.vstack(blind))


def _of_length_one(directions: Array) -> Array:
    """A row that fixed effects alone fit exactly has no direction among the slopes."""
    squares = squared_lengths(directions.T)
    return np.asarray(directions[squares > LEVERAGE_ROUNDING] / np.sqrt(squares[squares > LEVERAGE_ROUNDING, None]))


def _with_lags(terms_of: Callable[[slice | Indices], Array], clock: Indices, width: int, weights: Array) -> Array:
    """The sum of the products of every two rows' terms, weighted by how far apart they are on the ``clock``.

    The terms that follow each row are added up first, so that one product serves all the lags.
    """
    order = None if (np.diff(clock) > 0).all() else np.argsort(clock)
    clock = clock if order is None else clock[order]
    by_distance = np.append(weights, 0.0)

    def add_up(part: slice) -> Array:
        reach = slice(part.start, part.stop + len(weights) - 1)
        count = part.stop - part.start
        terms, times = terms_of(reach if order is None else order[reach]), clock[reach]
        following = weights[0] / 2 * terms[:count]
        for step in range(1, min(len(weights), len(terms))):
            later = terms[step : step + count]
            distances = times[step : step + count] - times[: len(later)]
            following[: len(later)] += by_distance.take(distances, mode="clip")[:, None] * later
        return np.asarray(terms[:count].T @ following)

    half = np.sum(map_blocks(add_up, len(clock), width), axis=0)
    return np.asarray(half + half.T)
