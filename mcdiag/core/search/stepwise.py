"""Moving one term at a time, in a model of any kind. Each function yields the moves that it has made."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from mcdiag.core.linalg import TIE, Array, Indices, Mask, nearly_largest
from mcdiag.core.search.hierarchy import Hierarchy, toggled


@dataclass(frozen=True)
class Step:
    """One move, the criterion that decided it, and the rmse or deviance after it. The start has no term."""

    term: int | None
    added: bool
    value: float
    misfit: float = math.nan


class Trials(NamedTuple):
    """For each of some terms, moved alone: the change in rank, and the criterion, or NaN if the move cannot be made.

    ``strength`` is the test statistic, which orders p-values that are equal.
    """

    change: Array
    values: Array
    strength: Array


class Model(Protocol):
    """The terms now in a model, and what moving them would do."""

    active: Mask

    @property
    def misfit(self) -> float: ...

    @property
    def information(self) -> float:
        """Its AIC, BIC or C(p); NaN under any other criterion."""

    def move(self, term: int) -> None: ...

    def redundant(self, terms: Indices) -> Indices:
        """Those of ``terms`` that are known to have an infinite VIF, even when the later of them have gone."""

    def inflation(self) -> Array:
        """The adjusted VIF of each term."""

    def trials(self, terms: Indices, adding: bool) -> Trials: ...


class Levels(NamedTuple):
    """The largest p-values with which a term may enter, and stay."""

    enter: float
    stay: float


class _Move(NamedTuple):
    value: float
    term: int


def by_vif(model: Model, hierarchy: Hierarchy, threshold: float) -> Iterator[Step]:
    """Drop the term with the largest VIF; of equals, the last."""
    yield Step(None, False, math.nan, model.misfit)
    while threshold < math.inf and len(terms := hierarchy.droppable(model.active)):
        if len(redundant := model.redundant(terms)):
            yield from (_made(model, _Move(math.inf, term)) for term in redundant[::-1].tolist())
            continue
        vif = model.inflation()
        worst = int(terms[nearly_largest(vif[terms])][-1])
        if not vif[worst] > threshold:
            return
        yield _made(model, _Move(float(vif[worst]), worst))


def by_fit(model: Model, hierarchy: Hierarchy, direction: str, levels: Levels | None) -> Iterator[Step]:
    """Move while the information criterion falls or, given ``levels``, while a test calls for it.

    The search ends at a move to a model that it has seen, which an information criterion makes and a test does not.
    Stepwise, only an entry ends it so, and every term left passes the test to stay. There are only so many models to
    enter, so it cannot cycle either way.
    """
    enter, stay = levels or (None, None)
    yield Step(None, False, model.information, model.misfit)
    seen = {model.active.tobytes()}
    while True:
        drop = None if direction == "forward" else _best_move(model, hierarchy.droppable(model.active), False, stay)
        add = None if direction == "backward" else _best_move(model, hierarchy.addable(model.active), True, enter)
        moves = [move for move in (drop, add) if move is not None]
        if not moves:
            return
        move = min(moves) if levels is None else moves[0]
        state = toggled(model.active, move.term).tobytes()
        is_last = state in seen and not (direction == "stepwise" and move is drop)
        if not is_last or levels is None:
            yield _made(model, move)
        if is_last:
            return
        seen.add(state)


def down_to(model: Model, hierarchy: Hierarchy, chosen: Mask) -> Iterator[Step]:
    """Drop the terms that are not chosen, the last first."""
    yield Step(None, False, model.information, model.misfit)
    while unwanted := [term for term in hierarchy.droppable(model.active).tolist() if not chosen[term]]:
        model.move(unwanted[-1])
        yield Step(unwanted[-1], False, model.information, model.misfit)


def _made(model: Model, move: _Move) -> Step:
    model.move(move.term)
    return Step(move.term, bool(model.active[move.term]), move.value, model.misfit)


def _best_move(model: Model, terms: Indices, adding: bool, level: float | None) -> _Move | None:
    """The best move of one kind, if it is worth making. Moves that tie go by the order of terms, not by rounding."""
    change, values, strength = model.trials(terms, adding)
    if not adding and not change.all():  # a term that others reproduce goes first, at no cost
        return _Move(model.information if level is None else 1.0, int(terms[change == 0][-1]))
    possible = (change > 0) & ~np.isnan(values)
    terms, change, values, strength = terms[possible], change[possible], values[possible], strength[possible]
    if not len(terms):
        return None
    if level is None:
        best = np.flatnonzero(values <= values.min() + TIE)[0]
        worthwhile = values[best] < model.information - TIE
    else:
        end = 0 if adding else -1
        best = np.lexsort((-strength, values))[end]
        if math.isfinite(strength[best]):
            is_tied = (change == change[best]) & (np.abs(strength - strength[best]) <= TIE * abs(strength[best]))
            best = np.flatnonzero(is_tied)[end]
        worthwhile = (values[best] <= level) == adding
    return _Move(float(values[best]), int(terms[best])) if worthwhile else None
