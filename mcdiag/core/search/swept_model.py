"""A least-squares model whose terms come and go by sweeping."""

import math

import numpy as np
from scipy import special

from mcdiag.core.collinearity.inflation import TermInflation, owners
from mcdiag.core.linalg import Array, Indices, Mask, ratio
from mcdiag.core.moments.moments import Moments
from mcdiag.core.search.aliasing import AliasingSweep, CloseCallError
from mcdiag.core.search.criteria import PENALISED, PERFECT_BY_ADDING, PERFECT_BY_DROPPING, root_mse, scorer
from mcdiag.core.search.hierarchy import toggled
from mcdiag.core.search.stepwise import Trials
from mcdiag.core.solve.rank import solve


class SweptModel:
    """It is solved afresh only where a rank is too close for the sweep to call.

    In an exact dependence it is the columns of the terms last in ``order`` that are aliased.
    """

    def __init__(
        self, moments: Moments, starts: Indices, active: Mask, order: Indices, criterion: str, can_add: bool
    ) -> None:
        self.moments, self.starts, self.active = moments, starts, active
        self._score = scorer(moments, criterion) if criterion in PENALISED else None
        self._can_add, self._inflation = can_add, TermInflation(moments.unit, starts)
        self._owners, self._sizes = owners(starts), np.diff(starts)
        self._column_order = np.argsort(np.argsort(order)[self._owners], kind="stable")
        self._restart()
        # The terms that are in an exact dependence in some model that the search could reach.
        self._dependent = self._terms_with(self._sweep.involved(np.arange(moments.width), is_fresh=True))
        if can_add and not active.all():
            self._dependent = self._terms_with(solve(moments).involved)

    @property
    def misfit(self) -> float:
        return root_mse(self.moments, self._sweep.unexplained, self._sweep.rank)

    @property
    def information(self) -> float:
        if self._score is None:
            return math.nan
        return float(self._score(self._floored(self._sweep.unexplained), self._sweep.rank))

    def move(self, term: int) -> None:
        self.active[term] ^= True
        sweep = self._sweep
        columns = self._columns_of(term)
        adding = self.active[term]
        self._is_fresh = False
        if not self._dependent[term]:
            for column in columns:
                (sweep.add if adding else sweep.drop)(column)
            if adding and self._dependent.any():
                sweep.allow_for_rounding()
            return
        try:
            (sweep.enter if adding else sweep.leave)(columns)
        except CloseCallError:
            self._restart()

    def redundant(self, terms: Indices) -> Indices:
        """The aliased terms. One that is only partly so goes alone, since that may free the columns of others."""
        if not len(self._sweep.aliased):
            return terms[:0]
        inside = np.add.reduceat(self._sweep.inside, self.starts[:-1], dtype=np.intp)
        aliased = terms[inside[terms] < self._sizes[terms]]
        partly = np.flatnonzero(inside[aliased])
        return aliased[partly[-1] :] if len(partly) else aliased

    def inflation(self) -> Array:
        involved = self._involved()
        vif = self._inflation.of(self._sweep.duals, self._sweep.vif)
        vif[involved] = np.inf
        return vif

    def trials(self, terms: Indices, adding: bool) -> Trials:
        unexplained, ranks = self._after_adding(terms) if adding else self._after_dropping(terms)
        sweep, df = self._sweep, self.moments.df
        change = np.abs(ranks - sweep.rank)
        after = self._floored(unexplained)
        now = self._floored(sweep.unexplained)
        error_df = df - ranks.clip(sweep.rank)
        f = ratio(ratio(np.abs(after - now), change), ratio(np.minimum(after, now), error_df))
        values = special.fdtrc(change, error_df, f) if self._score is None else self._score(after, ranks)
        return Trials(change, np.where(ranks < df, values, np.nan), f)

    def _restart(self) -> None:
        self._sweep: AliasingSweep = AliasingSweep(self.moments, self._columns(self.active), self._can_add)
        self._is_fresh = True

    def _terms_with(self, columns: Mask) -> Mask:
        terms = np.zeros_like(self.active)
        terms[self._owners[columns]] = True
        return terms

    def _columns(self, active: Mask) -> Indices:
        return np.asarray(self._column_order[active[self._owners[self._column_order]]])

    def _columns_of(self, term: int) -> Indices:
        return np.arange(self.starts[term], self.starts[term + 1])

    def _involved(self) -> Mask:
        """The terms that are in an exact dependence now."""
        if not len(self._sweep.aliased):
            return np.zeros_like(self.active)
        try:
            return self._terms_with(self._sweep.involved(np.flatnonzero(self._dependent[self._owners]), self._is_fresh))
        except CloseCallError:
            self._restart()
            return self._involved()

    def _after_dropping(self, terms: Indices) -> tuple[Array, Array]:
        """The unexplained share and the rank after dropping each of ``terms`` alone."""
        involved = self._involved()[terms]
        sweep, sizes = self._sweep, self._sizes[terms]
        unexplained, ranks = np.full(len(terms), sweep.unexplained), sweep.rank - sizes * 1.0 * ~involved
        unexplained[~involved] += sweep.losses(self.starts, terms[~involved])
        for i in np.flatnonzero(involved & (sizes > 1)):
            unexplained[i], ranks[i] = self._after_moving(terms[i])
        return unexplained, ranks

    def _after_adding(self, terms: Indices) -> tuple[Array, Array]:
        """The same after adding each."""
        sizes, dependent = self._sizes[terms], self._dependent[terms]
        new, unsettled = ~dependent, dependent & (sizes > 1)
        if (single := dependent & (sizes == 1)).any():
            new[single], unsettled[single] = self._new_or_doubtful(self.starts[terms[single]])
        sweep = self._sweep
        unexplained, ranks = np.full(len(terms), sweep.unexplained), sweep.rank + sizes * 1.0 * new
        unexplained[new] -= sweep.gains(self.starts, terms[new])
        for i in np.flatnonzero(unsettled):
            unexplained[i], ranks[i] = self._after_moving(terms[i])
        return unexplained, ranks

    def _new_or_doubtful(self, columns: Indices) -> tuple[Mask, Mask]:
        """The doubt may come from the sweep's own errors, which a restart clears."""
        new, doubtful = self._sweep.novelty(columns)
        if doubtful.any() and self._sweep.has_drifted:
            self._restart()
            return self._sweep.novelty(columns)
        return new, doubtful

    def _after_moving(self, term: int) -> tuple[float, int]:
        sweep, columns = self._sweep, self._columns_of(term)
        try:
            share, rank = sweep.loss(columns) if self.active[term] else sweep.gain(columns)
        except CloseCallError:
            solution = solve(self.moments.take(self._columns(toggled(self.active, term))))
            return solution.remainder**2, solution.rank
        sign = -1 if self.active[term] else 1
        return sweep.unexplained - sign * share, sweep.rank + sign * rank

    def _floored(self, unexplained: Array | float) -> Array:
        """Perfect fits all count as equal, so that rounding does not choose among them."""
        return np.asarray(np.maximum(unexplained, PERFECT_BY_ADDING if self._can_add else PERFECT_BY_DROPPING))
