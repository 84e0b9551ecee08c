"""What the advice is about."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcdiag.core.collinearity.inflation import MODERATE, SEVERE, worst_inflation
from mcdiag.core.linalg import Array, Mask
from mcdiag.core.solve.rank import solve
from mcdiag.design.predictors import Predictors
from mcdiag.diagnostics.diagnosis.dependencies import Dependency
from mcdiag.diagnostics.diagnosis.verdict import SHARED, nearly_absorbed, standing_in
from mcdiag.diagnostics.vif import inflation_by_term
from mcdiag.wording import in_prose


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
    def unaffected(self) -> Mask:
        """A low VIF clears no term that fixed effects nearly reproduce, or whose partner was left out."""
        return np.asarray((self.vifs < MODERATE) & ~nearly_absorbed(self.predictors) & ~standing_in(self.predictors))

    @property
    def is_clear(self) -> bool:
        """Whether every term concerned is unaffected."""
        return bool(self.unaffected[self.concerned].all())

    @cached_property
    def inflating(self) -> list[Dependency]:
        """The dependencies that have an inflated term that is concerned."""
        inflated = set(self.labels(self.inflated))
        return [found for found in self.dependencies if inflated & set(found.terms)]

    @property
    def partners(self) -> list[str]:
        """The terms outside the focus that share an equation with an inflated term in it."""
        concerned = self.labels(self.concerned)
        related = dict.fromkeys(term for found in self.inflating for term in found.terms)
        return [term for term in related if term not in concerned]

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
