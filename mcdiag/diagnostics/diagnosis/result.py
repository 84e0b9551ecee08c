"""The diagnosis: what is wrong, why, and what to do next."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mcdiag.arguments import whole
from mcdiag.core.inference import Inference
from mcdiag.core.inflation import MODERATE, SEVERE
from mcdiag.design.design import Design
from mcdiag.diagnostics.diagnosis.advice import UserCode, next_steps
from mcdiag.diagnostics.diagnosis.dependencies import Dependency, find_dependencies
from mcdiag.diagnostics.diagnosis.findings import HIGH_CORRELATION, Finding, find_all
from mcdiag.diagnostics.overview import overview
from mcdiag.diagnostics.vif import severity, term_inflation
from mcdiag.limits import require_square
from mcdiag.report.blocks import Block, Facts, Item, Text
from mcdiag.report.plots import pictures
from mcdiag.report.summary import Result, Summary
from mcdiag.wording import counted, in_prose, listing

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_DEPENDENCIES = 100
_SIGNS = {
    "correlation": f"Pairs correlated from {HIGH_CORRELATION}",
    "f_vs_t": "F against t",
    "sign": "Unexpected signs",
    "stability": "Deleting a row or a term",
    "vif": "Variance inflation",
    "condition": "Condition indices",
}


def verdict_of(design: Design, digits: int = 3) -> tuple[str, str]:
    """The verdict, and the sentence that gives its reason."""
    terms, df, adjusted = term_inflation(design)
    if not len(terms):
        return "none", "None. There are no predictors to be collinear."
    worst = int(np.flatnonzero(adjusted >= adjusted.max() * (1 - 1e-9))[0])
    verdict, name, value = severity(adjusted[worst]), design.encoder.terms[terms[worst]], adjusted[worst]
    if _is_wide(design):
        return verdict, f"Exact. {design.moments.nobs:,} rows cannot tell {design.moments.width:,} columns apart."
    if verdict == "exact":
        involved = listing(design.encoder.terms[term] for term in terms[np.isinf(adjusted)])
        return verdict, f"Exact. The data cannot give separate coefficients for {involved}."
    kind = ("" if design.has_constant else "uncentred ") + ("VIF" if df[worst] == 1 else "GVIF^(1/df)")
    rule = f"from {MODERATE:g} is moderate, above {SEVERE:g} severe"
    reason = f"{verdict.title()}. The largest {kind} is {in_prose(value, digits)}, for {name} ({rule})"
    if verdict != "none":
        reason += f", so its standard error is {in_prose(value**0.5, 2)} times what uncorrelated predictors would give"
    return verdict, f"{reason}."


def in_brief(design: Design) -> Text:
    """The verdict and the main equations, for the end of a fit's summary. It reads no rows."""
    verdict, reason = verdict_of(design)
    if verdict == "none":
        return Text("Collinearity", [reason])
    found = find_dependencies(design, None, most=8)
    items = [Item(dependency.remarks, dependency.equation, wraps=True) for dependency in found[:3]]
    return Text("Collinearity", [f"{reason} diagnose() says more, and what to do."], items)


def _is_wide(design: Design) -> bool:
    return design.moments.width > design.moments.df and design.solution.rank == design.moments.df


class Diagnosis(Result):
    """What is wrong, why, and what to do next.

    ``verdict`` is ``"none"``, ``"moderate"``, ``"severe"`` or ``"exact"``, from the rank and the
    largest adjusted VIF alone. ``findings`` are the textbook signs, ``dependencies`` the equations
    behind them, and ``next_steps`` the calls that the summary suggests.

    Examples
    --------
    >>> diagnosis = mc.ols("y ~ .", hald).fit().diagnose()
    >>> diagnosis.verdict
    'severe'
    >>> diagnosis.next_steps[-1]
    'fit.suggest_rows(4)'
    """

    def __init__(
        self, design: Design, inference: Inference | None, expected_signs: Mapping[str, Any] | None, user_code: UserCode
    ) -> None:
        self._design, self._has_fit = design, inference is not None
        self.verdict = verdict_of(design)[0]
        self.findings: list[Finding] = find_all(design, inference, expected_signs)
        self.dependencies: list[Dependency] = []
        if not _is_wide(design):  # there, any n columns give an equation, so none means anything
            self.dependencies = find_dependencies(design, inference, MOST_DEPENDENCIES)
        self._steps = next_steps(design, inference, self.verdict, self.dependencies, user_code)
        self.next_steps = [step.code for step in self._steps if step.code]

    @property
    def correlations(self) -> pd.DataFrame:
        """The correlation matrix of the design columns; NaN for a constant one."""
        moments, names = self._design.sample.moments, self._design.encoder.names
        require_square(len(names), "The correlation matrix", "findings has the strongest pairs.")
        undefined = np.where(moments.constant[:-1], np.nan, 0.0)
        return pd.DataFrame(moments.correlations.clip(-1, 1) + undefined + undefined[:, None], names, names)

    def to_frame(self) -> pd.DataFrame:
        """A row for each finding."""
        return pd.DataFrame([vars(finding) for finding in self.findings], columns=list(Finding.__annotations__))

    def summary(self, *, digits: int | None = None) -> Summary:
        """The verdict, the equations, the signs and the next steps. ``digits`` sets those of the VIFs."""
        shown = 3 if digits is None else whole("digits", digits, 1, 17)
        blocks: list[Block] = [Facts(overview(self._design)), Text("Verdict", [verdict_of(self._design, shown)[1]])]
        if self.dependencies:
            items = [Item(dependency.remarks, dependency.equation, wraps=True) for dependency in self.dependencies[:6]]
            if len(self.dependencies) > 6:
                items.append(Item(f"{len(self.dependencies) - 6} weaker ones are in .dependencies."))
            blocks.append(
                Text(
                    "Why",
                    [
                        "In these rows the predictors obey"
                        + " (+/- one standard deviation)" * (not self.dependencies[-1].exact)
                        + ":"
                    ],
                    items,
                )
            )
        elif self.verdict != "none" and not _is_wide(self._design):
            few = "No equation among the terms stands out from chance: the rows are few for so many columns."
            blocks.append(Text("Why", [few if self._design.moments.width > 3 else "No equation links separate terms."]))
        blocks += [Text("Signs", items=self._signs(shown)), Text("What to do", items=self._steps)]
        return Summary("Collinearity Diagnosis", blocks, digits)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The correlation heat map."""
        return pictures.correlations(self.correlations, ax)

    def _signs(self, digits: int) -> list[Item]:
        items, absent = [], []
        for kind, title in _SIGNS.items():
            found = [finding for finding in self.findings if finding.kind == kind]
            if not found:
                checked = self._has_fit or kind in ("correlation", "vif", "condition")
                absent += [title[0].lower() + title[1:] if kind != "f_vs_t" else title] * (
                    checked and not (kind == "condition" and self.verdict == "exact")
                )
            elif kind == "vif" and _is_wide(self._design):
                items.append(Item(f"{title}: infinite for {counted(len(found), 'term')}."))
            elif kind == "vif":
                items.append(Item(f"{title}: {listing(f'{f.terms[0]} {in_prose(f.value, digits)}' for f in found)}."))
            else:
                more = f" ({len(found) - 3:,}{' or more others' if len(found) >= 1000 else ' more'} in .findings.)" * (
                    len(found) > 3
                )
                items.append(Item(f"{title}: {' '.join(finding.message for finding in found[:3])}{more}"))
        return items + [Item(f"Checked, with nothing found: {'; '.join(absent)}.")] * bool(absent)
