"""Fits side by side, and their prediction error on shared folds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mcdiag.arguments import several
from mcdiag.core.folds import CrossValidation, Folds, Losses
from mcdiag.core.linalg import Array
from mcdiag.design.design import Design, Origin
from mcdiag.diagnostics.overview import overview
from mcdiag.errors import DataError, McdiagError
from mcdiag.locking import one_thread_at_a_time
from mcdiag.models.base import InFold, folds_note, read_folds
from mcdiag.models.ols.results import OLSResults
from mcdiag.models.shrinkage import ShrinkageResults
from mcdiag.report.blocks import Facts, PrintedTable, Text, frame_columns, label_column
from mcdiag.report.plots import pictures
from mcdiag.report.summary import Result, Summary
from mcdiag.wording import in_prose

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Fit = OLSResults | ShrinkageResults


class Comparison(Result):
    """``params`` has a column for each model, and ``criteria`` a row.

    In-sample criteria always favour OLS; ``cv_rmse`` is the fair one.

    Examples
    --------
    >>> fit = mc.ols("y ~ .", hald).fit()
    >>> mc.compare(fit, fit.pcr(3), cv="loo").criteria["cv_rmse"].round(2).to_dict()
    {'ols': 2.91, 'pcr 3': 2.63}
    """

    def __init__(self, fits: Sequence[Fit], names: Sequence[str] | None, cv: Any, seed: int | None) -> None:
        labels = _default_names(fits) if names is None else [str(name) for name in several(names)]
        if not fits or len(set(labels)) != len(fits) or len(labels) != len(fits):
            raise McdiagError(f"compare needs at least one fit, and a different name for each of the {len(fits)}.")
        self._fits = dict(zip(labels, fits, strict=True))
        self._losses: Losses | None = None
        if cv is None and seed is not None:
            raise McdiagError("seed deals the folds, so it needs cv. Add cv=10, or leave it out.")
        if cv is not None:
            if odd := self._on_other_data():
                raise DataError(
                    f"{odd!r} has other rows, weights or response than {labels[0]!r}, so they cannot share folds. Fit "
                    "all on the same complete rows."
                )
            self._folds = read_folds(_with_most_structure(fits), cv, seed)
            self._losses = _cross_validate(self._fits, self._folds)
        self._tabulate()

    @one_thread_at_a_time()
    def _tabulate(self) -> None:
        self.params = pd.concat({name: fit.params for name, fit in self._fits.items()}, axis=1, sort=False)
        self.std_params = pd.concat({name: fit.std_params for name, fit in self._fits.items()}, axis=1, sort=False)
        self._largest_std_params = self.std_params.abs().max(axis=1).reindex(self.params.index)
        rows = [(fit.rmse, fit.rsquared, fit.vif().to_frame()["adjusted_vif"].max()) for fit in self._fits.values()]
        self.criteria = pd.DataFrame(rows, list(self._fits), ["rmse", "rsquared", "max_vif"])
        if self._losses is not None:
            self.criteria["cv_rmse"], self.criteria["cv_se"] = self._losses.rmse, self._losses.se

    def to_frame(self) -> pd.DataFrame:
        """The same as ``params``."""
        return self.params.copy()

    def summary(self, *, digits: int | None = None) -> Summary:
        """The coefficients, the criteria and what they show."""
        designs = {name: fit._design for name, fit in self._fits.items()}
        first = next(iter(designs.values()))
        facts = overview(first)
        facts[1:1] = [
            (name, d.formula.text(12))
            for name, d in designs.items()
            if d.formula.terms != first.formula.terms or d.formula.response != first.formula.response
        ]
        columns = [label_column(self.params.index), *frame_columns(self.params)]
        size = self._largest_std_params
        coefficients = PrintedTable("Coefficients in original units", columns).cut(
            size, "the largest standardised coefficients", "params", 40
        )
        columns = [label_column(self.criteria.index), *frame_columns(self.criteria)]
        return Summary(
            "Comparison of Models",
            [Facts(facts), coefficients, PrintedTable("Criteria", columns), Text("", self._reading())],
            digits,
        )

    def plot(self, ax: "Axes | None" = None) -> Any:
        """The standardised slopes, beside the CV error if there is one. Given ``ax``, only the slopes."""
        if ax is not None or self._losses is None:
            return pictures.dots(self.std_params, "standardised coefficient", ax)
        return pictures.comparison(self.std_params, self.criteria)

    def _on_other_data(self) -> str | None:
        def fingerprint(design: Design) -> Array:
            moments = design.sample.moments
            return np.array([moments.nobs, moments.weight, moments.raw_lengths[-1], moments.lengths[-1]])

        first = next(iter(self._fits.values()))._design
        for name, fit in self._fits.items():
            design = fit._design
            same = np.allclose(fingerprint(design), fingerprint(first), rtol=1e-7, atol=0)
            held = design.source.index is not None and first.source.index is not None
            if same and held and design.source is not first.source:
                same = np.allclose(design.rows("").matrix[:, -1], first.rows("").matrix[:, -1], rtol=1e-9, atol=0)
            if not same:
                return name
        return None

    def _reading(self) -> list[str]:
        losses, names = self._losses, list(self._fits)
        if losses is None:
            other = ["The models have other rows or responses, so their criteria do not compare."] * bool(
                self._on_other_data()
            )
            return [
                *other,
                "These criteria are in-sample, and favour the least restricted model. Pass cv=10 for prediction error.",
            ]
        nobs = next(iter(self._fits.values()))._design.moments.nobs
        how = f"{folds_note(self._folds, losses, nobs)} All tuning and selection is redone inside each fold."
        best = int(losses.rmse.argmin())
        plain = [
            i for i, fit in enumerate(self._fits.values()) if isinstance(fit, OLSResults) and fit._design.origin is None
        ]
        if len(names) == 1:
            return [how]
        rival = plain[0] if plain else int(np.argsort(losses.rmse)[1])
        if plain and losses.rmse[rival] <= losses.rmse[best] + losses.se[best]:
            gap = (
                "it has the lowest CV error"
                if rival == best
                else f"its CV error is within one standard error of the lowest ({names[best]})"
            )
            return [how, f"For prediction OLS ({names[rival]}) is as good as any: {gap}.".replace(" (ols)", "")]
        gap = in_prose((losses.rmse[rival] - losses.rmse[best]) / max(losses.se[best], 1e-300), 2)
        return [how, f"{names[best]} predicts best, by {gap} standard errors over {names[rival]}."]


def _default_names(fits: Sequence[Fit]) -> list[str]:
    seen, names = Counter[str](), []
    for fit in fits:
        name = fit._label if isinstance(fit, ShrinkageResults) else "ols"
        if (origin := fit._design.origin) is not None:
            name = origin.label if name == "ols" else f"{origin.label}, {name}"
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def _with_most_structure(fits: Sequence[Fit]) -> Design:
    """The first design whose errors are correlated between rows, if any is: all the fits share its folds."""
    designs = [fit._design for fit in fits]
    return next((d for d in designs if d.covariance.groups or d.covariance.lag_weights is not None), designs[0])


def _lineage(design: Design) -> tuple[Design, list[Origin]]:
    """The design that the user specified, and the choices made from the data since."""
    if design.origin is None:
        return design, []
    root, origins = _lineage(design.origin.parent)
    return root, [*origins, design.origin]


def _cross_validate(fits: dict[str, Fit], folds: Folds) -> Losses:
    """Fits from one design share its folds' factors and spectra."""
    errors, degenerate = dict[str, list[float]](), 0
    lineages = {name: _lineage(fit._design) for name, fit in fits.items()}
    for name, (root, _) in lineages.items():
        if root.selected:
            raise DataError(
                f"{name!r} was changed after a selection, which therefore cannot be redone inside each fold. "
                "Select last or, to take its terms as given, fit its formula afresh."
            )
    for root in {id(root): root for root, _ in lineages.values()}.values():
        validation = CrossValidation(root.sample, folds)
        for label, training in enumerate(validation.training()):
            in_fold, lost = replace(root, sample=training), 0
            for name in (name for name, (own, _) in lineages.items() if own is root):
                design, held_out = in_fold, validation.held_out[label]
                for origin in lineages[name][1]:
                    design = origin.choose(design)
                    assert design.origin is not None
                    held_out = design.origin.mixing.moments(held_out)
                try:
                    params, count = fits[name]._in_fold(InFold(design, validation.labels, label))
                except DataError as error:
                    raise DataError(f"{name!r} cannot be refitted without fold {label + 1}. {error}") from error
                errors.setdefault(name, []).append(float(held_out.squared_errors(params[:, None])[0]))
                lost = max(lost, count)
            degenerate += lost
    return validation.collect(list(np.array([errors[name] for name in fits]).T), degenerate)
