"""What the advice is about, and the test that every remedy must pass."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcdiag.advice.trial import Outcome, Trial
from mcdiag.core.inflation import MODERATE, SEVERE, worst_inflation
from mcdiag.core.linalg import TIE, Array, Mask
from mcdiag.core.rank import solve
from mcdiag.design.predictors import Predictors
from mcdiag.diagnostics.diagnosis.dependencies import Dependency
from mcdiag.diagnostics.vif import inflation_by_term
from mcdiag.wording import in_prose, listing

# A remedy costs little if it adds at most this share to what is unexplained, and takes at most that from the rest.
LITTLE_MORE_UNEXPLAINED, LITTLE_LESS_EXPLAINED = 0.1, 0.05
MUCH_MORE_UNEXPLAINED = 1.25  # times as much
SHARED = 1.2  # times the VIF that a term would have without the inflated ones
MOST_FOLLOWED = 3  # coefficients of the focus


@dataclass(frozen=True, eq=False)
class Case:
    """``focus`` marks the terms that the user asked about, if they named any."""

    predictors: Predictors
    focus: Mask | None
    dependencies: list[Dependency]

    @cached_property
    def vifs(self) -> Array:
        return inflation_by_term(self.predictors)

    @property
    def concerned(self) -> Mask:
        return np.ones(len(self.vifs), dtype=bool) if self.focus is None else self.focus

    @property
    def inflated(self) -> Mask:
        return np.asarray(self.concerned & (self.vifs >= MODERATE))

    @property
    def largest(self) -> float:
        return float(self.vifs[self.concerned].max(initial=1.0))

    @property
    def goal(self) -> float:
        """The largest VIF that would be a step down from this verdict."""
        return SEVERE if self.largest > SEVERE else float(np.nextafter(MODERATE, 0))

    @cached_property
    def sharing(self) -> Mask:
        """The terms concerned that are not inflated, but have a part in the collinearity of those that are."""
        low = self.vifs < MODERATE
        if low.all() or not (low & self.concerned).any():
            return np.zeros(len(low), dtype=bool)
        high = set(self.labels(~low))
        partners = [term for found in self.dependencies if high & set(found.terms) for term in found.terms]
        has_part = np.isin(self.predictors.layout.terms, partners) | (self.vifs > SHARED * self.vifs_among(low))
        return np.asarray(self.concerned & low & has_part)

    def vifs_among(self, staying: Mask) -> Array:
        """Each term's VIF if only those ``staying`` were in the model, and 1 for the rest."""
        view, vifs = self.predictors.for_collinearity, np.ones(len(staying))
        inside, columns = staying[view.term_numbers], staying[self.predictors.layout.owners[view.columns]]
        if inside.any():
            solution = solve(view.solution.moments.take(np.flatnonzero(columns)))
            vifs[view.term_numbers[inside]] = worst_inflation(solution, np.cumsum([0, *np.diff(view.starts)[inside]]))
        return vifs

    def labels(self, terms: Mask) -> list[str]:
        return [self.predictors.layout.terms[term] for term in np.flatnonzero(terms)]

    def helps(self, largest: float) -> bool:
        return largest <= max(self.goal, self.largest / 2) and largest < np.inf

    def vif_after(self, largest: float) -> str:
        """A clause such as "the largest VIF falls from 283 to 3.25"."""
        what = "the largest VIF"
        if self.focus is not None:
            what = f"the VIF of {self.labels(self.focus)[0]}" if self.focus.sum() == 1 else f"{what} in the focus"
        if self.largest == np.inf:
            return f"{what} becomes {in_prose(largest)}"
        return f"{what} falls from {in_prose(self.largest)} to {in_prose(largest)}"


@dataclass(frozen=True, eq=False)
class Start:
    """The fit that remedies are applied to, which ``code`` gives: the user's own, or its centred form."""

    case: Case
    trial: Trial
    code: str = "fit"

    @property
    def focus_labels(self) -> list[str] | None:
        focus = self.case.focus
        return None if focus is None else [self.trial.design.layout.terms[term] for term in np.flatnonzero(focus)]

    def largest_in(self, trial: Trial) -> float:
        """The largest VIF of the terms concerned, in a fit made from this one."""
        vifs, focus = inflation_by_term(trial.predictors), self.focus_labels
        return float((vifs if focus is None else vifs[np.isin(trial.design.layout.terms, focus)]).max(initial=1.0))

    def costs_little(self, explained: float) -> bool:
        before = self.trial.outcome.explained
        return before - explained <= TIE + min(LITTLE_MORE_UNEXPLAINED * (1 - before), LITTLE_LESS_EXPLAINED * before)

    def what_it_does(self, largest: float, after: Outcome) -> str:
        """The largest VIF after a remedy, its cost in fit, and what becomes of the coefficients in the focus."""
        before, clause = self.trial.outcome, self.case.vif_after(largest)
        sentences = [f"{clause[0].upper()}{clause[1:]}, and {self._cost(before.explained, after.explained)}."]
        moves = [
            f"{name} from {in_prose(before.slopes[name])} to {in_prose(after.slopes[name])}"
            for name in self.focus_labels or ()
            if name in before.slopes and name in after.slopes and self.case.largest < np.inf
        ]
        if 0 < len(moves) <= MOST_FOLLOWED:
            sentences.append(f"This moves the coefficient of {listing(moves)}.")
        return " ".join(sentences)

    def _cost(self, before: float, after: float) -> str:
        decimals = 3 if before < 0.99 else 5
        old, new = f"{before:.{decimals}f}", f"{after:.{decimals}f}"
        if old == new:
            return f"{self.trial.measure} stays at {old}"
        clause = f"{self.trial.measure} goes from {old} to {new}"
        if 1 - after > MUCH_MORE_UNEXPLAINED * (1 - before) > 0:
            clause += f", which leaves {in_prose((1 - after) / (1 - before), 2)} times as much unexplained"
        return clause
