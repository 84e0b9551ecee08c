"""Centring the variables of powers and products."""

from dataclasses import replace

from mcdiag.core.linalg import lengths
from mcdiag.design.design import Design, Step
from mcdiag.errors import FormulaError
from mcdiag.formula.powers import centred_formula, uncentred_atoms
from mcdiag.wording import listing

SAME_FIT = 1e-9  # the relative difference in the length of the residuals


class Center(Step):
    code = ".center()"

    def applied(self, design: Design) -> Design:
        new = _centred(design)
        return design if new is design else design.followed_by(self, new)


def _centred(design: Design) -> Design:
    atoms = uncentred_atoms(design.formula, design.encoder.kinds, design.has_constant)
    free = {atom for atom, missing in atoms.items() if missing is None}
    if atoms and not free:
        atom, missing = next(iter(atoms.items()))
        raise FormulaError(
            f"Centring {atom} would change the fit, because the model lacks the lower term {missing}. "
            f"Add it with fit.update({'. ~ . + ' + str(missing)!r}), and then any that it lacks in turn."
        )
    if not free:
        return design
    new = design.respecified(centred_formula(design.formula, free))
    if not _is_same_fit(design, new):
        raise FormulaError(
            f"Centring {listing(sorted(free))} would change this fit, though its terms look complete. Write the "
            "model with an intercept, and with each variable in one form only."
        )
    if (full := design.full_fit) is None:
        return new
    # Centring changes what the lower terms mean, so the full model's must change with them.
    centred = full.design.respecified(centred_formula(full.design.formula, free))
    if not _is_same_fit(full.design, centred):
        raise FormulaError(
            f"Centring {listing(sorted(free))} would change the full model that this fit came from, which lacks a "
            "lower term. To take these terms as given, fit the formula afresh and centre that."
        )
    return replace(new, full_fit=full.refit(centred))


def _is_same_fit(old: Design, new: Design) -> bool:
    """Centring may only do better in one way: by telling apart powers that rounding had aliased."""
    before, after = old.solution, new.solution
    if after.rank != before.rank:
        return after.rank > before.rank and not old.as_fitted.constant.any()
    rounding = SAME_FIT * before.remainder + lengths(before.directions * old.as_fitted.noise[:-1, None]).sum()
    return bool(abs(after.remainder - before.remainder) <= rounding)
