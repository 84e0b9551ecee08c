"""Which driver matters: the fit shared out among the terms."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mcdiag.arguments import whole
from mcdiag.core.importance import shapley
from mcdiag.core.importance.explained import Explained
from mcdiag.core.linalg import TIE, TINY, Array, ratio
from mcdiag.core.moments.moments import Moments
from mcdiag.core.resampling.folds import LARGEST_SEED
from mcdiag.core.solve.rank import solve
from mcdiag.design.design import Design
from mcdiag.diagnostics.importance.players import Players
from mcdiag.errors import McdiagError
from mcdiag.progress import track
from mcdiag.report import numbers
from mcdiag.report.blocks import Block, Column, Facts, Item, PrintedTable, Text, label_column
from mcdiag.report.plots import pictures
from mcdiag.report.plots.canvas import Axes
from mcdiag.report.summary import Result, Summary
from mcdiag.wording import in_prose, listing

MOST_ORDERS = 100_000
ROUNDING = 1e-13  # of the total: a smaller gain is 0
CLEAR_LEAD = 2  # standard errors of a difference between sampled shares
CLOSE = 0.9  # a share this near the largest is a close second
NEAR_TIE = 0.98  # and one this near is not called second at all
LARGELY_SHARED = 0.25  # last over first, below which the others can stand in for a term
SUPPRESSED = 2  # last over first, above which a term works only beside others
WORTH_A_REMARK = 0.05  # of the total
MOST_LISTED = 8


@dataclass(frozen=True, eq=False)
class Measure:
    """What is shared out, and how. ``structure`` has a value for each design column."""

    name: str
    game: shapley.Game
    structure: Array
    fitted: str  # what ``structure`` is a correlation with
    most_exact: int
    default_orders: int
    notes: Sequence[str] = ()


def baseline_moments(design: Design) -> Moments:
    """Centred if the columns make a constant in any way, as R-squared is."""
    return design.about_means if design.has_constant else design.as_fitted


def rsquared_measure(design: Design, players: Players) -> Measure:
    moments = baseline_moments(design)
    solution = design.solution if moments is design.solution.moments else solve(moments)
    # The residuals are uncorrelated with every column, so cor(x, fitted) = cor(x, y) / R.
    structure = ratio(moments.unit[:, -1] @ moments.unit[:, :-1], float(np.linalg.norm(solution.effects)))
    name, notes = "R-squared", []
    if design.effects is not None:
        name = "within R-squared"
        notes = ["The fixed effects are in every model and get no share: only the variation within them is shared out."]
    elif not design.has_constant:
        name = "uncentred R-squared"
        notes = ["The model has no constant, so the shares and correlations are measured about 0, not about the means."]
    game = Explained(solution, players.columns)
    return Measure(name, game, structure, "the fitted values", most_exact=24, default_orders=2_000, notes=notes)


class Importance(Result):
    """The fit shared out among the terms, as :meth:`OLSResults.importance` defines it.

    ``shares`` sum to ``total``. ``orders`` is how many orders of entry were sampled, or None if the shares are exact.

    Examples
    --------
    >>> importance = mc.ols("y ~ .", hald).fit().importance()
    >>> importance.shares.idxmax(), round(importance.total, 3)
    ('x4', 0.982)
    """

    def __init__(
        self, design: Design, players: Players, measure: Measure, orders: int | None, seed: int | None
    ) -> None:
        game, allowed = measure.game, players.orders
        self.orders, self._seed = _read_sampling(len(allowed), measure, orders, seed)
        errors = {}
        if self.orders is None:
            shares = shapley.exact_shares(game, allowed)
        else:
            sample = allowed.sample(self.orders // 2, np.random.default_rng(self._seed))
            shares, errors["se"] = shapley.sampled_shares(game, track(sample, "orders", len(sample)))
        self.total = max(float(shares.sum()), 0.0)
        first, last = shapley.first_gains(game, allowed), shapley.last_gains(game, allowed)
        gains = {"share": shares, **errors, "first": first, "last": last}
        self._table = {name: np.where(gain > ROUNDING * self.total, gain, 0.0) for name, gain in gains.items()}
        structure = np.where(baseline_moments(design).constant[:-1], np.nan, measure.structure.clip(-1, 1))
        self._table["structure"] = np.array([structure[own[0]] if len(own) == 1 else np.nan for own in players.columns])
        self._players = players
        self._facts = design.facts()
        self._response = str(design.formula.response)
        self._measure = measure.name
        self._fitted = measure.fitted
        self._notes = list(measure.notes)
        if design.selected:
            self._notes.append("The terms were chosen on these same rows, so their shares tend to be too high.")

    @property
    def shares(self) -> "pd.Series[float]":
        """Each term's or group's gain, averaged over the orders of entry."""
        return pd.Series(self._table["share"], self._players.names, name="share", copy=True)

    def to_frame(self) -> pd.DataFrame:
        """``share``, its ``se`` if sampled, ``first``, ``last`` and ``structure``, for each group and term."""
        return pd.DataFrame(self._table, self._players.names)

    def summary(self, *, digits: int | None = None) -> Summary:
        """Which term has the largest share, the table from the largest down, and how to read it."""
        ranked = self._ranked()
        columns = [label_column(ranked.index), *(Column(name, ranked[name].to_numpy(), _decimals) for name in ranked)]
        columns.insert(-3, Column("% of total", ratio(100 * ranked["share"].to_numpy(), self.total), _percent))
        table = PrintedTable(f"Shares of the {self._measure}", columns, list(self._key()))
        blocks: list[Block] = [
            Text("", [" ".join(self._answer(ranked))]),
            Facts([*self._facts, *self._method()]),
            table.cut(ranked["share"], "the largest shares", "to_frame()"),
            Text("Reading", items=[Item(sentence) for sentence in self._reading(ranked)]),
        ]
        return Summary("Relative Importance", blocks, digits)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """A bar for each share, with marks for the gain on entering first and last."""
        return pictures.share_bars(self._ranked(), self._measure, ax)

    def _ranked(self) -> pd.DataFrame:
        """From the largest share down. Those equal but for rounding stay in the formula's order."""
        rounded = np.round(self._table["share"] / max(self.total * TIE, TINY))
        return self.to_frame().iloc[np.argsort(-rounded, kind="stable")]

    def _method(self) -> Iterator[tuple[str, str]]:
        if groups := self._players.groups:
            each = (f"{name} ({listing(terms)})" for name, terms in groups.items())
            yield "Groups", listing(each, most=MOST_LISTED)
        if self.orders is None:
            yield "Method", "LMG (Shapley), exact over all orders of entry"
        else:
            yield "Method", f"LMG (Shapley), from {self.orders:,} random orders of entry, seed {self._seed}"

    def _answer(self, ranked: pd.DataFrame) -> Iterator[str]:
        names, shares = ranked.index, ranked["share"].to_numpy()
        whole_fit = f"the {self._measure} ({in_prose(self.total)})"
        if self.total < ROUNDING:
            yield f"The terms explain none of {self._response}, so there is nothing to share out."
            return
        if len(names) == 1:
            yield f"{names[0]} has all of {whole_fit}, since there is nothing to compare it with."
            return
        parts = [f"{_percent(100 * share / self.total, 0)}%" for share in shares]
        # Shares that print alike are a tie.
        if (tied := np.count_nonzero((shares >= shares[0] * (1 - TIE)) | (np.array(parts) == parts[0]))) > 1:
            yield f"{listing(names[:tied])} matter most for {self._response}, each with {parts[0]} of {whole_fit}."
        elif shares[1] >= NEAR_TIE * shares[0]:
            yield f"{names[0]} and {names[1]} matter most for {self._response}, and about equally."
            yield f"They have {parts[0]} and {parts[1]} of {whole_fit}."
        else:
            yield f"{names[0]} matters most for {self._response}, with {parts[0]} of {whole_fit}."
            yield f"{names[1]} is {'close behind' if shares[1] >= CLOSE * shares[0] else 'next'}, with {parts[1]}."
        # Their errors may be negatively correlated, so the sum bounds that of the difference.
        if "se" in ranked and shares[0] - shares[1] < CLEAR_LEAD * ranked["se"].iloc[:2].sum():
            yield "Too few orders were sampled to be sure which term leads."

    def _key(self) -> Iterator[str]:
        yield (
            f"The terms can be added to the model in many orders. 'share' is what a term adds to the {self._measure}, "
            "averaged over those orders. 'first' is what it adds when it enters first, and 'last' when it enters last. "
            f"'structure' is its correlation with {self._fitted}, if it has one column."
        )
        if self.orders is not None:
            yield "'se' is the error from sampling the orders. A larger orders= reduces it."

    def _reading(self, ranked: pd.DataFrame) -> Iterator[str]:
        yield (
            "A share is not a causal effect, and does not say what changing a term would do. It describes these rows "
            "and this set of terms; another sample may rank close shares differently."
        )
        first = ranked["first"]
        last = ranked["last"]
        least = WORTH_A_REMARK * self.total
        yield (
            "Correlated terms split the credit for what they explain in common, so one with no effect of its own can "
            "have a large share."
        )
        if shared := list(ranked.index[(last < LARGELY_SHARED * first) & (ranked["share"] > least)]):
            verb, them = ("adds", "it") if len(shared) == 1 else ("each add", "them")
            yield f"{listing(shared)} {verb} far less last than first, because other terms overlap with {them}."
        if helped := list(ranked.index[(last > SUPPRESSED * first) & (last > least)]):
            verb, them = ("adds", "it") if len(helped) == 1 else ("each add", "them")
            yield f"{listing(helped)} {verb} far more last than first, so looking at {them} alone would mislead."
        yield from self._on_hierarchy()
        yield from self._notes

    def _on_hierarchy(self) -> Iterator[str]:
        names, follows = np.array(self._players.names), self._players.orders.follows
        if (later := np.flatnonzero(follows.any(axis=1))).size:
            example = f"{names[later[0]]} always enters after {listing(names[follows[later[0]]])}"
            others = ", and likewise for the other terms that build on lower ones" if len(later) > 1 else ""
            yield (
                f"{example}{others}. What they explain in common goes to the earlier, and first and last mean as "
                "early and as late as this allows."
            )


def _read_sampling(count: int, measure: Measure, orders: int | None, seed: int | None) -> tuple[int | None, int]:
    """How many orders to sample, if any, and the seed."""
    if orders is None and count <= measure.most_exact:
        if seed is not None:
            raise McdiagError(
                f"The shares are exact for up to {measure.most_exact} terms or groups, so nothing is sampled. "
                "Leave out seed."
            )
        return None, 0
    orders = measure.default_orders if orders is None else whole("orders", orders, 10, MOST_ORDERS)
    if orders % 2:
        raise McdiagError(f"Orders are sampled in pairs, so orders must be even, not {orders}.")
    return orders, 0 if seed is None else whole("seed", seed, 0, LARGEST_SEED)


def _decimals(value: float, digits: int) -> str:
    return "." if np.isnan(value) else numbers.share(value, digits + 1)


def _percent(value: float, digits: int) -> str:
    return "." if np.isnan(value) else f"{value:.1f}"
