"""The best subsets of each size, with what they score."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mcdiag import limits
from mcdiag.arguments import whole
from mcdiag.core.linalg import Mask
from mcdiag.core.search.criteria import coefficients
from mcdiag.design.code import call
from mcdiag.design.design import Design, Step
from mcdiag.diagnostics.holding import HoldsRows
from mcdiag.diagnostics.screening import Rules
from mcdiag.diagnostics.vif import marking_vifs
from mcdiag.errors import DataError, McdiagError
from mcdiag.fitting.family import Family
from mcdiag.locking import one_thread_at_a_time
from mcdiag.remedies.selection.sas import is_sas, subsets_listing
from mcdiag.remedies.selection.selector import named_terms
from mcdiag.report import numbers
from mcdiag.report.blocks import Block, Column, Facts, PrintedTable, Text, label_column
from mcdiag.report.plots import screening
from mcdiag.report.plots.canvas import Axes
from mcdiag.report.summary import Summary
from mcdiag.wording import agreeing, counted, listing

_HEADERS = {
    "rsquared": "R2",
    "rsquared_adj": "adj. R2",
    "deviance": "deviance",
    "cp": "C(p)",
    "aic": "AIC",
    "bic": "BIC",
    "press": "PRESS",
    "max_vif": "max VIF",
}
MOST_NAMED = 12
WIDEST_BESIDE = 18  # characters of terms that fit beside the numbers


@dataclass(frozen=True)
class _Place(Step):
    """The subset that ranks so among those of its size, on whichever rows."""

    family: Family
    keep: tuple[str, ...]
    size: int
    place: int

    is_selection = True

    @property
    def code(self) -> str:
        place = None if self.place == 1 else self.place
        return call(".subsets", best=place, keep=self.keep or None) + call(".fit", self.size, place=place)

    @property
    def label(self) -> str:
        return f"best {self.size}" if self.place == 1 else f"best {self.size}, place {self.place}"

    def narrowed(self, design: Design, chosen: Mask) -> Design:
        return design.after(self, *design.with_terms(chosen))

    def applied(self, design: Design) -> Design:
        hierarchy = Rules(keep=self.keep).over(design).hierarchy
        found = self.family.best_subsets(design, hierarchy, self.place, self.size)[self.size :]
        if not found or len(found[0]) < self.place:
            raise DataError(f"These rows are too few to fit {counted(self.size, 'term')}. Take a smaller subset.")
        return self.narrowed(design, found[0][self.place - 1])


class Subsets(HoldsRows):
    """The outcome of a fit's ``subsets``: for each number of terms, the subsets with the largest R-squared.

    Mallows's C(p) is SSE / s^2 - n + 2p, where s^2 is the full model's mean squared error and p counts the subset's
    coefficients. A subset that lacks nothing important has a C(p) near p or below it.

    A GLM's subsets are those with the least deviance.

    Examples
    --------
    >>> subsets = mc.ols("y ~ .", hald).fit().subsets()
    >>> subsets.to_frame().set_index("size")["cp"].round(2).to_dict()
    {0: 442.92, 1: 138.73, 2: 2.68, 3: 3.02, 4: 5.0}
    >>> subsets.fit(2).params.round(2).to_dict()
    {'Intercept': 52.58, 'x1': 1.47, 'x2': 0.66}
    """

    def __init__(
        self, design: Design, family: Family, refit: Callable[[Design], Any], best: int, max_size: int | None, keep: Any
    ) -> None:
        labels = design.layout.terms
        self._design = design
        self._family = family
        self._refit = refit
        self._keep = named_terms(keep, labels)
        self._best = whole("best", best, 1, limits.BEST_SUBSETS)
        hierarchy = Rules(keep=self._keep).over(design).hierarchy
        smallest = int(hierarchy.required.sum())
        largest = len(labels) if max_size is None else whole("max_size", max_size)
        if largest < smallest:
            raise McdiagError(f"max_size counts the terms that must stay, so it must be at least {smallest}.")
        self._found = family.best_subsets(design, hierarchy, self._best, largest)
        if design.layout.intercept is None and design.effects is None:
            self._found[0] = []  # there would be nothing to fit
        listed = list(itertools.chain.from_iterable(self._found))
        if not listed:
            raise McdiagError("With no intercept, a subset needs a term. Give max_size of at least 1.")
        self._scores = [
            {"size": int(chosen.sum()), "terms": tuple(itertools.compress(labels, chosen)), **scores}
            for chosen, scores in zip(listed, family.scores(design, listed), strict=True)
        ]

    @one_thread_at_a_time()
    def to_frame(self) -> pd.DataFrame:
        """A row for each subset, by size and then from the best.

        The columns are ``size``, ``terms``, ``rsquared``, ``rsquared_adj``, ``cp``, ``aic``, ``bic``, ``press`` and
        ``max_vif``. ``press`` is NaN if the fit holds no rows, and ``cp`` if the full model is perfect.

        A GLM has ``size``, ``terms``, ``deviance``, ``aic``, ``bic``, ``max_vif`` and ``separated``. Its ``aic`` and
        ``bic`` are those of ``select``, and NaN for a quasi family. A separated subset has no ``max_vif``.
        """
        return pd.DataFrame(self._scores).drop(columns="rank")

    def fit(self, size: int, place: int = 1) -> Any:
        """The fit of the best subset of ``size`` terms, or with ``place=2`` the second best, on the same rows.

        ``mc.compare`` and ``bootstrap`` search again in each fold or draw.
        """
        sizes = [size for size, found in enumerate(self._found) if found]
        size = whole("size", size, sizes[0], sizes[-1])
        place = whole("place", place, 1)
        if place > len(self._found[size]):
            remedy = f" Ask for subsets(best={place})." if len(self._found[size]) == self._best else ""
            raise McdiagError(f"The table has only {counted(len(self._found[size]), 'subset')} of that size.{remedy}")
        design = _Place(self._family, self._keep, size, place).narrowed(self._design, self._found[size][place - 1])
        return self._refit(design)

    def summary(self, *, style: str = "default", digits: int | None = None) -> Summary:
        """The table, and the subset that each criterion prefers; or PROC REG's listing, with ``style="sas"``."""
        if is_sas(style, digits):
            if not self._family.is_in_sas:
                raise McdiagError("PROC REG lists subsets only for least squares. Leave style out.")
            return subsets_listing(self._design, list(itertools.chain.from_iterable(self._found)), "R-Square")
        return Summary("Best Subsets", self._blocks(), digits)

    def plot(self, ax: Axes | None = None) -> Axes:
        """C(p) against p, the number of coefficients, with the line C(p) = p. For a GLM, AIC or else the deviance."""
        frame = self.to_frame()
        counts = coefficients(self._design.as_fitted, np.array([row["rank"] for row in self._scores]))
        names = [" + ".join(terms) or "no terms" for terms in frame["terms"]]
        if "cp" not in frame:
            name = _ranked_by(frame)
            return screening.subsets(counts, frame[name].to_numpy(), _HEADERS[name], names, ax)
        if frame["cp"].isna().any():
            raise DataError("The full model fits perfectly, so there is no C(p) to plot.")
        return screening.mallows(counts, frame["cp"].to_numpy(), names, ax)

    @one_thread_at_a_time()
    def _blocks(self) -> list[Block]:
        frame = self.to_frame().dropna(axis="columns", how="all")
        facts = [
            *(fact for fact in self._design.facts() if fact[1]),
            ("Listed", f"the best {self._best:,} of each size"),
        ]
        if self._keep:
            facts.append(("Must stay", listing(self._keep)))
        sizes = Column("size", frame["size"].tolist(), numbers.plain)
        values = [Column(header, frame[name].to_numpy()) for name, header in _HEADERS.items() if name in frame]
        values = marking_vifs(values, _HEADERS["max_vif"])
        names = [" + ".join(terms) or "(none)" for terms in frame["terms"]]
        terms = label_column(names, "terms")
        is_short = max(map(len, names)) <= WIDEST_BESIDE
        layouts = [[sizes, terms, *values]] if is_short else [[sizes, *values], [sizes, terms]]
        by = _ranked_by(frame)
        shown = f"the lowest {_HEADERS[by]}s"
        tables = [PrintedTable("", columns).cut(-frame[by], shown, "to_frame()") for columns in layouts]
        answer = "Of the subsets listed, " + " ".join(_preferences(frame))
        if "separated" in frame and frame["separated"].iloc[int(frame[by].argmin())]:
            answer += " But the subset with the lowest AIC separates the response, so it has no finite fit."
        if by == "deviance":
            answer = (
                "This family has no likelihood, and so no AIC or BIC to choose a size by. Compare sizes by "
                "cross-validation: give mc.compare the fits of two or more."
            )
        notes = [*self._notes(frame), "fit(size) on this result fits the best subset of that size."]
        return [Text("", [answer]), Facts(facts), *tables, Text("", notes)]

    def _notes(self, frame: pd.DataFrame) -> Iterator[str]:
        luck = "The best of many subsets wins partly by luck, so its {} and p-values look better than they should."
        if "deviance" not in frame:
            yield (
                "A subset that lacks nothing important has a C(p) near its number of coefficients, or below it. "
                + luck.format("R-squared, PRESS")
            )
            return
        yield luck.format("deviance")
        if len(separated := frame[frame["separated"]]):
            yield (
                f"The response is separated in {counted(len(separated), 'subset')}, of which the smallest has "
                f"{listing(separated['terms'].iloc[0], most=MOST_NAMED) or 'no terms'}. Such a subset has infinite "
                "coefficients and no VIFs. Its deviance is the limit that the fit approaches, and flatters it."
            )
        if "aic" in frame and self._design.covariance.needs_rows:
            yield (
                "AIC and BIC take the rows to be independent and the family's variance to be right, which the fit's "
                f'{self._design.covariance.name} covariance does not. select("p") uses that covariance.'
            )


def _ranked_by(frame: pd.DataFrame) -> str:
    return "aic" if "aic" in frame and frame["aic"].notna().any() else "deviance"


def _preferences(frame: pd.DataFrame) -> Iterator[str]:
    """A sentence for each subset that some criterion puts first."""
    chosen: dict[tuple[str, ...], list[str]] = {}
    for name in ("cp", "aic", "bic", "press"):
        if name in frame and np.isfinite(frame[name]).any():
            chosen.setdefault(frame["terms"].iloc[int(np.nanargmin(frame[name]))], []).append(_HEADERS[name])
    for terms, criteria in chosen.items():
        subset = listing(terms, most=MOST_NAMED) if terms else "none of the terms"
        yield f"{listing(criteria)} {agreeing(criteria, 'is', 'are')} lowest with {subset}."
