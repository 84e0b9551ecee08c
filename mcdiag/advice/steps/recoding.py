"""Recoding, which is tried first since it changes no fitted value: another origin, or another reference level."""

import contextlib
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from mcdiag.advice.case import Case
from mcdiag.advice.trial import Trial
from mcdiag.core.collinearity.inflation import MODERATE
from mcdiag.design.design import Design, Step
from mcdiag.design.encoding.observed import Levels
from mcdiag.diagnostics.diagnosis.causes import RARE_REFERENCE, off_centre_atoms
from mcdiag.diagnostics.vif import inflation_by_term
from mcdiag.errors import McdiagError
from mcdiag.formula.expression import Variable
from mcdiag.formula.terms import typed
from mcdiag.remedies.center import Center
from mcdiag.remedies.update import Update
from mcdiag.report.blocks import Item
from mcdiag.wording import agreeing, listing

_BARE_FACTOR = re.compile(r"C\(([^,()]*)\)")


class Change(NamedTuple):
    """A step, with the ``cause`` that it removes, the ``action`` as an order, and what coefficients then mean."""

    step: Step
    cause: str
    action: str
    meaning: str


class Recoding(NamedTuple):
    """The changes and, if they could be tried, the largest VIF and the fit after them."""

    changes: list[Change]
    largest_vif: float = np.inf
    trial: Trial | None = None

    @property
    def cause(self) -> str:
        return ", and ".join(change.cause for change in self.changes)


def try_recoding(case: Case, trial: Trial | None) -> Recoding | None:
    """Each change that halves the VIF of some term that is concerned; or centring, if it cannot be tried."""
    design = case.predictors if trial is None else trial.design
    if not isinstance(design, Design) or case.largest == np.inf:
        return None
    if not design.source.base.can_refit:
        return Recoding(untried) if case.focus is None and (untried := list(_centring(case, design))) else None
    changes, vifs = [], case.vifs
    for propose in (_centring, _sum_coding, _common_reference):
        for change in propose(case, design):
            with contextlib.suppress(McdiagError):
                tried = None if trial is None else trial.after(change.step)
                new = change.step.applied(design) if tried is None else tried.design
                after = inflation_by_term(new if tried is None else tried.fit.predictors)
                is_same_model = len(after) == len(vifs) and new.solution.rank >= design.solution.rank
                if is_same_model and (after <= vifs / 2)[case.inflated].any():
                    changes.append(change)
                    trial, design, vifs = tried, new, after
        if vifs[case.concerned].max(initial=1.0) < MODERATE:
            break
    return Recoding(changes, float(vifs[case.concerned].max()), trial) if changes else None


def recoding_step(case: Case, recoding: Recoding) -> Item:
    """It has a call only if it helps by itself. Otherwise the calls after it begin with it."""
    action = ", and ".join(change.action for change in recoding.changes)
    action = action[0].upper() + action[1:]
    meaning = " ".join(["No fitted value changes.", *(change.meaning for change in recoding.changes)])
    if case.helps(recoding.largest_vif):
        code = "" if recoding.trial is None else recoding.trial.code
        return Item(f"{action}: {case.vif_after(recoding.largest_vif)}. {meaning}", code)
    if recoding.trial is None:
        return Item(f"{action}. {meaning}")
    return Item(f"{action}. That removes part of the trouble, so the calls below begin with it. {meaning}")


def _centring(case: Case, design: Design) -> Iterator[Change]:
    inside = off_centre_atoms(design, np.flatnonzero(case.vifs >= case.vifs[case.inflated].min(initial=np.inf) / 2))
    if atoms := [atom for atom, missing in inside.items() if missing is None]:
        yield Change(
            Center(),
            f"{listing(atoms)} {agreeing(atoms, 'is', 'are')} not centred",
            f"centre {listing(atoms)}, as {listing(f'center({atom})' for atom in atoms)} in the formula",
            f"The linear terms then give the slopes at the mean of {listing(atoms)}.",
        )


def _sum_coding(case: Case, design: Design) -> Iterator[Change]:
    """In an interaction, a factor's reference level is the origin at which the lower terms are measured."""
    inside = dict.fromkeys(variable for term in design.formula.terms if len(term) > 1 for variable in term)
    kinds = design.encoder.kinds
    factors = [name for name in inside if isinstance(kind := kinds.get(name), Levels) and kind.contrast is None]
    if factors:
        coded = {
            name: f"C({found[1] if (found := _BARE_FACTOR.fullmatch(typed(name))) else typed(name)}, Sum)"
            for name in factors
        }
        names = listing(map(str, factors))
        yield Change(
            _respelt(design, coded),
            f"the lower terms are measured at one reference level of {names}",
            f"code {names} as deviations from the mean of the levels, with {listing(coded.values())}",
            "The lower terms then give effects that are averaged over the levels.",
        )


def _common_reference(case: Case, design: Design) -> Iterator[Change]:
    """For dummies that were made by hand. The commonest that is not asked about becomes the reference."""
    layout, terms = case.predictors.layout, design.formula.terms
    for found in case.dependencies:
        places = [layout.terms.index(term) for term in found.terms]
        is_plain = all(len(terms[t]) == 1 and layout.stands_alone[layout.starts[t]] for t in places)
        free = [t for t in places if case.focus is None or not case.focus[t]]
        if found.cause == RARE_REFERENCE and is_plain and free and case.inflated[places].any():
            commonest = max(free, key=lambda t: design.about_means.means[layout.starts[t]])
            rare = f"I({' - '.join(['1', *(typed(terms[t][0]) for t in places)])})"
            yield Change(
                _respelt(design, {terms[commonest][0]: rare}),
                f"the reference level of {listing(found.terms)} is rare",
                f"make {layout.terms[commonest]} the reference level, with a dummy for the rare one in its place",
                f"Each dummy is then a comparison with {layout.terms[commonest]}.",
            )
            return


def _respelt(design: Design, spellings: Mapping[Variable, str]) -> Update:
    formula = design.formula
    terms = [":".join(spellings.get(variable) or typed(variable) for variable in term) for term in formula.terms]
    intercept = [] if formula.intercept else ["0"]
    return Update(f". ~ {' + '.join([*intercept, *terms, *map(typed, formula.offsets)])}")
