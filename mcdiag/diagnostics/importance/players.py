"""Among whom the fit is shared out: the terms or the user's groups of them, and which must follow which."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mcdiag.arguments import position, several
from mcdiag.core.importance.orders import Orders
from mcdiag.core.linalg import Indices
from mcdiag.design.design import Design
from mcdiag.errors import DataError, McdiagError
from mcdiag.formula.hierarchy import hierarchy
from mcdiag.wording import listing

MOST_PLAYERS = 1_000  # each order is a decomposition of all the columns


@dataclass(frozen=True, eq=False)
class Players:
    """The groups come first, and then each term that is in none."""

    names: list[str]
    groups: dict[str, list[str]]
    columns: list[Indices]
    orders: Orders


def read_players(design: Design, groups: Any) -> Players:
    layout = design.layout
    if not layout.terms:
        raise DataError("The model has no predictors, so there is nothing to share out.")
    members = _members(groups, layout.terms)
    named = {name: [layout.terms[term] for term in terms] for name, terms in members.items()}
    grouped = {term for terms in members.values() for term in terms}
    for term, name in enumerate(layout.terms):
        if term not in grouped and members.setdefault(name, [term]) != [term]:
            raise McdiagError(f"The group {name!r} has the name of a term that is in no group. Rename the group.")
    if len(members) > MOST_PLAYERS:
        raise DataError(
            f"importance() takes at most {MOST_PLAYERS:,} terms, and there are {len(members):,}. Gather them in "
            "fewer groups, as in groups={'name': [terms]}."
        )
    player_of = np.zeros(len(layout.terms), dtype=np.intp)
    for player, terms in enumerate(members.values()):
        player_of[terms] = player
    owners = player_of[layout.owners]
    columns = [np.flatnonzero(owners == player) for player in range(len(members))]
    return Players(list(members), named, columns, _orders(design, player_of, list(members)))


def _members(groups: Any, terms: list[str]) -> dict[str, list[int]]:
    if groups is None:
        return {}
    if not isinstance(groups, Mapping) or not all(isinstance(name, str) for name in groups):
        raise McdiagError("groups must be a dict from names to lists of terms, such as {'size': ['height', 'weight']}.")
    members: dict[str, list[int]] = {}
    homes: dict[int, str] = {}
    for name, given in groups.items():
        members[name] = list(dict.fromkeys(position(term, terms, "term") for term in several(given)))
        if not members[name]:
            raise McdiagError(f"The group {name!r} has no terms. Give it some, or leave it out.")
        for term in members[name]:
            if homes.setdefault(term, name) != name:
                raise McdiagError(
                    f"{terms[term]} is in both {homes[term]!r} and {name!r}, so it would be counted twice. "
                    "Put it in one group."
                )
    return members


def _orders(design: Design, player_of: Indices, names: list[str]) -> Orders:
    """A player follows each other that holds a lower term of one of its own."""
    # Where the dummies stand in for the intercept, the constant is there from the start.
    formula = replace(design.formula, intercept=True) if design.has_constant else design.formula
    pairs = player_of[hierarchy(formula, design.encoder.factors)]
    orders = Orders.from_pairs(len(names), pairs[pairs[:, 0] != pairs[:, 1]])
    if (in_a_cycle := np.flatnonzero(orders.follows.diagonal())).size:
        cycle = np.flatnonzero(orders.follows[in_a_cycle[0]] & orders.follows[:, in_a_cycle[0]])
        raise McdiagError(
            f"None of {listing(repr(names[player]) for player in cycle)} can enter first, because each has a term "
            "that builds on a term of another. Join them, or leave the interactions and powers out of the groups."
        )
    return orders
