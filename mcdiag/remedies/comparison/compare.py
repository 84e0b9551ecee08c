"""Fits side by side, and their prediction error on shared folds."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mcdiag.arguments import choice, flag, several
from mcdiag.core.inference.paired_test import lead_on_folds
from mcdiag.core.linalg import Array
from mcdiag.design.design import Design
from mcdiag.design.resampling.cross_validation import folds_note, read_folds
from mcdiag.diagnostics.holding import HoldsRows
from mcdiag.diagnostics.vif import marking_vifs
from mcdiag.errors import McdiagError
from mcdiag.fitting.fit import Fit
from mcdiag.fitting.ratios import baseline_notes, baselines_of, exponentiated, ratio_name
from mcdiag.locking import one_thread_at_a_time
from mcdiag.remedies.comparison.holdout import Holdout, judged_on
from mcdiag.remedies.comparison.on_folds import cross_validate
from mcdiag.remedies.comparison.paper import paper_summary
from mcdiag.remedies.comparison.paper_options import read_paper_options
from mcdiag.remedies.comparison.ranking import ranked
from mcdiag.remedies.comparison.same_rows import have_same_rows, require_shared_rows
from mcdiag.report.blocks import MOST_COEFFICIENTS, Facts, PrintedTable, Text, frame_columns, label_column
from mcdiag.report.plots import pictures
from mcdiag.report.plots.canvas import Axes
from mcdiag.report.summary import Summary
from mcdiag.wording import listing

_IN_A_PAPER = {
    "cv_rmse": "CV RMSE",
    "cv_deviance": "CV deviance",
    "test_rmse": "Test RMSE",
    "test_deviance": "Test deviance",
}


class Comparison(HoldsRows):
    """``params`` has a column for each model, and ``criteria`` a row.

    In-sample criteria always favour OLS; ``cv_rmse`` is the fair one, or for GLMs ``cv_deviance``. With a test
    table there is also ``test_rmse``, or ``test_deviance``. With weights, each is that of a row of mean weight.

    ``best`` is the label of the lowest error, and ``tied`` lists the other labels that a paired test cannot tell from
    it, which does not make them as good. The folds decide, or without ``cv`` the test table. With neither, ``best`` is
    None and ``tied`` has every label.

    Examples
    --------
    >>> fit = mc.ols("y ~ .", hald).fit()
    >>> mc.compare(fit, fit.pcr(3), cv="loo").criteria["cv_rmse"].round(2).to_dict()
    {'ols': 2.91, 'pcr 3': 2.63}
    """

    def __init__(
        self, fits: Sequence[Fit], names: Sequence[str] | None, cv: Any, seed: int | None, test: Any = None
    ) -> None:
        self._fits = labelled(fits, names)
        self._family = fits[0].family
        if cv is None and seed is not None:
            raise McdiagError("seed deals the folds, so it needs cv. Add cv=10, or leave it out.")
        if (cv is not None or test is not None) and len({fit.family.kind_of_loss for fit in fits}) > 1:
            raise McdiagError(
                "These fits have different families, so their losses do not compare. "
                f"Leave out {'test' if cv is None else 'cv' if test is None else 'cv and test'}."
            )
        self._holdout: Holdout | None = None if test is None else judged_on(self._fits, test)
        self.best: str | None = None
        self.tied: list[str] = list(self._fits)
        if self._holdout is not None:
            self.best, self.tied = self._holdout.ranking.best, self._holdout.ranking.tied
        self._on_folds: list[str] = []
        self._tabulate({} if cv is None else self._cross_validated(cv, seed))

    def _cross_validated(self, cv: Any, seed: int | None) -> dict[str, Array]:
        """The columns of ``criteria``. The folds and their losses are not kept, since they may be one for each row."""
        require_shared_rows(self._fits, "folds")
        design = _with_most_structure(list(self._fits.values()))
        folds = read_folds(design, cv, seed)
        losses = cross_validate(self._fits, folds)
        note = folds_note(folds, losses, design.as_fitted.nobs)
        lead = lead_on_folds(losses, design.as_fitted.nobs)
        ranking = ranked(list(self._fits), lead, "CV error", "folds", len(losses.weights))
        self.best, self.tied = ranking.best, ranking.tied
        self._on_folds = [f"{note} All tuning and selection is redone inside each fold.", *ranking.reading]
        errors, se = self._family.errors(losses)
        return {f"cv_{self._family.error}": errors, "cv_se": se}

    @one_thread_at_a_time()
    def _tabulate(self, fold_errors: dict[str, Array]) -> None:
        self.params = pd.concat({name: fit.params for name, fit in self._fits.items()}, axis=1, sort=False)
        self.std_params = pd.concat({name: fit.std_params for name, fit in self._fits.items()}, axis=1, sort=False)
        self._largest_std_params = self.std_params.abs().max(axis=1).reindex(self.params.index)
        self.criteria = pd.DataFrame([fit.measures() for fit in self._fits.values()], list(self._fits))
        if "rmse" in self.criteria:  # of a row of mean weight, as the errors beside it are
            self.criteria["rmse"] /= np.sqrt([fit.design.about_means.mean_weight for fit in self._fits.values()])
        self.criteria = self.criteria.assign(**fold_errors)
        if self._holdout is not None:
            self.criteria[f"test_{self._family.error}"] = self._holdout.errors

    def to_frame(self, *, exp: bool = False) -> pd.DataFrame:
        """The same as ``params``; or with ``exp=True`` their ratios, which ``columns.name`` names."""
        if not flag("exp", exp):
            return self.params.copy()
        kinds = list(dict.fromkeys(map(ratio_name, self._fits.values())))
        if len(kinds) > 1:
            raise McdiagError(
                f"These fits give {listing(f'{kind}s' for kind in kinds)}, which cannot share a heading. "
                'summary(style="paper", exp=True) names the kind in each column.'
            )
        ratios: pd.DataFrame = exponentiated(self.params)
        return ratios.rename_axis(columns=kinds[0])

    def summary(
        self,
        *,
        style: str = "default",
        alpha: float | None = None,
        exp: bool = False,
        intervals: bool = False,
        labels: Mapping[str, str] | None = None,
        hide: Sequence[str] | None = None,
        caption: str | None = None,
        digits: int | None = None,
        width: int | None = None,
    ) -> Summary:
        """The coefficients, the criteria and what they show.

        ``style="paper"`` is a journal's table: every coefficient with its error in brackets, stars where the tests
        hold, and then each model's size, fit and covariance type. All the options below but ``exp`` need it.

        Parameters
        ----------
        exp
            Whether to show odds ratios, rate ratios or the like, in place of the coefficients.
        intervals, alpha
            Whether the brackets hold the intervals of ``safer_int(alpha)``, in place of standard errors.
        labels
            What to print for a coefficient, a factor or the response.
        hide
            Coefficients or whole terms to leave out of the table. A note names them.
        caption
            The table's heading.
        """
        style = choice("style", style, ("default", "paper"))
        paper = read_paper_options(style, exp, intervals, labels, hide, caption, alpha)
        if style == "paper":
            errors = {row: self.criteria[name].tolist() for name, row in _IN_A_PAPER.items() if name in self.criteria}
            return paper_summary(self._fits, paper, digits, width, errors)
        if alpha is not None:
            raise McdiagError('This table has no intervals, so it takes no alpha. Add style="paper", intervals=True.')
        designs = {name: fit.design for name, fit in self._fits.items()}
        first = next(iter(designs.values()))
        facts = first.facts()
        facts[1:1] = [
            (name, d.formula.text(12))
            for name, d in designs.items()
            if d.formula.terms != first.formula.terms or d.formula.response != first.formula.response
        ]
        params = self.to_frame(exp=exp)
        title = f"{params.columns.name}s".capitalize() if exp else "Coefficients"
        notes = baseline_notes(baselines_of(self._fits.values())) if exp else []
        columns = [label_column(params.index), *frame_columns(params)]
        size = self._largest_std_params
        dummies = np.any([design.layout.in_wide_terms(self.params.index) for design in designs.values()], axis=0)
        coefficients = PrintedTable(f"{title} in original units", columns, notes).cut(
            size, "the largest standardised coefficients", "params", MOST_COEFFICIENTS, dummies
        )
        columns = [label_column(self.criteria.index), *marking_vifs(frame_columns(self.criteria), "max_vif")]
        return Summary(
            "Comparison of Models",
            [Facts(facts), coefficients, PrintedTable("Criteria", columns), Text("", list(self._reading()))],
            digits,
            width,
        )

    def plot(self, ax: Axes | None = None) -> Any:
        """The standardised slopes, beside any CV or test error. Given ``ax``, only the slopes."""
        if ax is not None or (not self._on_folds and self._holdout is None):
            return pictures.dots(self.std_params, "standardised coefficient", ax)
        beaten = [name for name in self._fits if name != self.best and name not in self.tied]
        return pictures.comparison(self.std_params, self.criteria, beaten)

    def _reading(self) -> Iterator[str]:
        designs = [fit.design for fit in self._fits.values()]
        if self._on_folds:
            yield from self._on_folds
        elif not all(have_same_rows(designs[0], design) for design in designs):
            which = "criteria" if self._holdout is None else "in-sample criteria"
            yield f"The models have other rows, effects or responses, so their {which} do not compare."
        elif self._holdout is None:
            yield (
                "These criteria are in-sample: they use the rows that the models were fitted to, so they do not say "
                "which predicts best. Pass cv=10 for prediction error."
            )
        if self._holdout is not None:
            yield self._holdout.note
            yield from self._holdout.ranking.reading


def labelled(fits: Sequence[Fit], names: Sequence[str] | None) -> dict[str, Fit]:
    labels = _default_names(fits) if names is None else [str(name) for name in several(names)]
    if not fits or len(set(labels)) != len(fits) or len(labels) != len(fits):
        raise McdiagError(f"Give at least one fit, and a different name for each of the {len(fits)}.")
    return dict(zip(labels, fits, strict=True))


def _default_names(fits: Sequence[Fit]) -> list[str]:
    seen, names = Counter[str](), []
    for name in (fit.name for fit in fits):
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def _with_most_structure(fits: Sequence[Fit]) -> Design:
    """The first design whose errors are correlated between rows, if any is: all the fits share its folds."""
    designs = [fit.design for fit in fits]
    return next((d for d in designs if d.row_sets is not None), designs[0])
