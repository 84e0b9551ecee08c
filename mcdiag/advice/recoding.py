"""Centring, which is tried first since it costs nothing."""

from typing import NamedTuple

import numpy as np

from mcdiag.advice.case import Case, Start
from mcdiag.advice.trial import Trial
from mcdiag.design.design import Design
from mcdiag.diagnostics.diagnosis.causes import off_centre_atoms
from mcdiag.diagnostics.vif import inflation_by_term
from mcdiag.errors import McdiagError
from mcdiag.remedies.center import Center
from mcdiag.report.blocks import Item
from mcdiag.wording import listing


class Centring(NamedTuple):
    """The variables to centre and, if it could be tried, the centred design's VIFs and the fit to it."""

    atoms: list[str]
    largest_vif: float = np.inf
    start: Start | None = None


def try_centring(case: Case, trial: Trial | None) -> Centring | None:
    """None unless it halves the VIF of some term that is concerned, or may do so and cannot be tried."""
    design = case.predictors if trial is None else trial.design
    if not isinstance(design, Design) or case.largest == np.inf:
        return None
    inside = off_centre_atoms(design, np.flatnonzero(case.vifs >= case.vifs[case.inflated].min(initial=np.inf) / 2))
    if not (atoms := [atom for atom, missing in inside.items() if missing is None]):
        return None
    if not design.source.can_refit or (trial is None and design.formula.family is not None):
        return Centring(atoms) if case.focus is None else None
    try:
        new = Center().applied(design)
        start = None if trial is None else Start(case, trial.on(new), "fit.center()")
    except McdiagError:
        return None
    vifs = inflation_by_term(new if start is None else start.trial.predictors)
    if not (vifs <= case.vifs / 2)[case.inflated].any():
        return None
    return Centring(atoms, float(vifs[case.concerned].max()), start)


def centring_step(case: Case, centring: Centring) -> Item:
    """It has a call only if it helps by itself. Otherwise the calls after it begin with it."""
    atoms = listing(centring.atoms)
    meaning = f"No fitted value changes, and the linear terms then give the slopes at the mean of {atoms}."
    if centring.start is None:
        how = f"Write {listing(f'center({atom})' for atom in centring.atoms)} throughout the formula"
        tried = f": {case.vif_after(centring.largest_vif)}" if case.helps(centring.largest_vif) else ""
        return Item(f"{how}{tried}. {meaning}")
    if case.helps(centring.largest_vif):
        return Item(f"Centre {atoms}: {case.vif_after(centring.largest_vif)}. {meaning}", centring.start.code)
    return Item(f"Centring {atoms} removes part of the trouble, so the calls below begin with it. {meaning}")
