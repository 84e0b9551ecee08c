"""The diagnosis: what is wrong, why, and what to do next."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from mcdiag.advice.answer import answer, intervals
from mcdiag.advice.case import Case
from mcdiag.advice.question import Question
from mcdiag.advice.signs import checklist
from mcdiag.advice.steps.bounding import bounding
from mcdiag.advice.steps.instruments import steps_for_instruments
from mcdiag.advice.steps.order import steps_for_a_fit, steps_under_separation
from mcdiag.advice.steps.recoding import Recoding, try_recoding
from mcdiag.advice.steps.without_a_fit import steps_without_a_fit
from mcdiag.advice.trial import Trial
from mcdiag.advice.user_code import UserCode
from mcdiag.arguments import flag, whole
from mcdiag.core.collinearity.association import clustered_order
from mcdiag.core.inference.wald import Inference
from mcdiag.design.predictors import Fact, Predictors
from mcdiag.diagnostics.diagnosis.dependencies import Dependency, worth_showing
from mcdiag.diagnostics.diagnosis.findings import (
    Finding,
    find_all,
    is_against_expectation,
    kind_of_correlation,
    plain_slopes,
    tries_rows,
)
from mcdiag.diagnostics.diagnosis.time_patterns import dependencies_of
from mcdiag.diagnostics.diagnosis.verdict import is_saturated, standing_in, verdict_of, weighted_misses
from mcdiag.diagnostics.holding import HoldsRows
from mcdiag.fitting.fit import Fit
from mcdiag.limits import require_square
from mcdiag.report.blocks import Block, Facts, Item, Text
from mcdiag.report.plots import pictures
from mcdiag.report.plots.canvas import Axes
from mcdiag.report.summary import Summary
from mcdiag.wording import listing

MOST_EQUATIONS = 6  # in the summary
ROUNDING = "The equations are rounded. After +/- is how far a row typically misses: one standard deviation."


class Diagnosis(HoldsRows):
    """What is wrong, why, and what to do next.

    ``verdict`` is ``"none"``, ``"moderate"``, ``"severe"`` or ``"exact"``, from the rank and the largest ``worst_vif``
    alone, among the terms of the ``focus`` if there is one. ``unaffected`` lists the terms with that VIF below 5,
    unless fixed effects nearly absorb them or a partner was left out. ``findings`` has the textbook signs, and
    ``dependencies`` the equations behind them.

    Examples
    --------
    >>> diagnosis = mc.ols("y ~ .", hald).fit().diagnose()
    >>> diagnosis.verdict
    'severe'
    >>> diagnosis.next_steps[:2]
    ['fit.estimable()', 'fit.update(". ~ . - x4")']
    """

    _from_rows = ("_recoding", "_steps", "_tried_rows", "_intervals")

    def __init__(
        self,
        predictors: Predictors,
        inference: Inference | None,
        question: Question,
        user_code: UserCode,
        fit: Fit | None = None,
    ) -> None:
        if inference is not None and inference.freedom is not None and not predictors.source.has_rows:
            inference = None  # each new test of CR2's needs the rows
        self._predictors, self._inference, self._user_code, self._fit = predictors, inference, user_code, fit
        focus = question.terms_in_focus(predictors)
        separation = [] if fit is None else fit.solved.separation
        self.verdict = verdict_of(predictors, focus=focus).level
        self.findings: list[Finding] = [*separation, *find_all(predictors, inference, question.expected_signs, focus)]
        self._has_expected_signs = question.expected_signs is not None and len(question.expected_signs) > 0
        self.dependencies: list[Dependency] = [] if is_saturated(predictors) else dependencies_of(predictors, inference)
        self._case = Case(predictors, focus, self.dependencies)
        self.focus = None if focus is None else self._case.labels(focus)
        self.unaffected = self._case.labels(self._case.unaffected)

    @classmethod
    def of(cls, fit: Fit, question: Question, user_code: UserCode) -> "Diagnosis":
        """:meta private:"""
        return cls(*fit.solved.diagnosed(bool(question.expected_signs)), question, user_code, fit)

    @property
    def next_steps(self) -> list[str]:
        """The calls that the summary suggests, the best first. They are tried when first asked for."""
        return [step.code for step in self._steps if step.code]

    @property
    def correlations(self) -> pd.DataFrame:
        """The correlation matrix of the design columns; NaN for a constant one."""
        moments, names = self._predictors.about_means, self._predictors.layout.names
        require_square(len(names), "The correlation matrix", "findings has the strongest pairs.")
        undefined = np.where(moments.constant[:-1], np.nan, 0.0)
        return pd.DataFrame(moments.correlations.clip(-1, 1) + undefined + undefined[:, None], names, names)

    def to_frame(self) -> pd.DataFrame:
        """A row for each finding."""
        return pd.DataFrame([vars(finding) for finding in self.findings], columns=list(Finding.__annotations__))

    def summary(self, *, details: bool = False, digits: int | None = None) -> Summary:
        """The answer, why, and what to do. ``details`` adds the textbook signs; ``digits`` sets those of the VIFs."""
        shown = 3 if digits is None else whole("digits", digits, 1, 17)
        blocks: list[Block] = [Facts(self._facts()), self._answer(shown), *self._why(), self._what_to_do()]
        if flag("details", details):
            blocks.append(self._signs(shown))
        return Summary("Collinearity Diagnosis", blocks, digits)

    def plot(self, ax: Axes | None = None) -> Axes:
        """The correlation heat map, with the predictors that are alike side by side."""
        matrix = self.correlations
        order = clustered_order(matrix.to_numpy())
        return pictures.correlations(matrix.iloc[order, order], ax, kind_of_correlation(self._predictors))

    def _answer(self, digits: int) -> Text:
        opening = answer(self._case, self._inference, self._recoding, self.findings, self._intervals, digits)
        warnings = [Item(finding.message) for finding in self._findings_in_focus() if finding.kind == "leverage"]
        if self._has_expected_signs and self._inference is not None:
            wrong = [finding.message for finding in self.findings if is_against_expectation(finding)]
            warnings.append(Item(" ".join(wrong) or "No coefficient has a sign other than the one expected."))
        return Text("Answer", [" ".join(opening)], warnings, verdict=self._alarm)

    def _what_to_do(self) -> Text:
        return Text("What to do", items=self._steps)

    def _facts(self) -> list[Fact]:
        return self._predictors.facts()

    @cached_property
    def _recoding(self) -> Recoding | None:
        return None if self._is_separated else try_recoding(self._case, self._trial)

    @cached_property
    def _intervals(self) -> list[str]:
        is_perfect = self._inference is not None and self._inference.is_perfect
        return [] if self._fit is None or self._is_separated or is_perfect else list(intervals(self._case, self._fit))

    @property
    def _trial(self) -> Trial | None:
        return None if self._fit is None else Trial(self._case, self._fit)

    @cached_property
    def _tried_rows(self) -> bool:
        return tries_rows(self._predictors)

    @property
    def _alarm(self) -> str:
        """The colour of the answer, which is not that of an all-clear unless every term concerned has one."""
        if self._is_separated:
            return "severe"
        return "moderate" if self.verdict == "none" and not self._case.is_clear else self.verdict

    @property
    def _is_separated(self) -> bool:
        return any(finding.kind == "separation" for finding in self.findings)

    @cached_property
    def _steps(self) -> list[Item]:
        trial = None if self._user_code.setup is None else self._trial
        if trial is None:
            return self._for_collinearity(None)
        bounds = [] if self._inference is None else bounding(trial, self._findings_in_focus())
        return self._user_code.before([*self._for_collinearity(trial), *bounds])

    def _for_collinearity(self, trial: Trial | None) -> list[Item]:
        if self._is_separated:
            return list(steps_under_separation(None if trial is None else trial.fit))
        if self._predictors.weakly_instrumented or (self._predictors.first_stage and self.verdict != "none"):
            return list(steps_for_instruments(self._predictors))
        if self.verdict == "none":
            return [self._when_there_is_none()]
        if trial is None:
            return list(steps_without_a_fit(self._case, self._recoding, self._user_code))
        if not trial.fit.can_refit:
            return [Item("Trying remedies on this fit needs its rows. Fit it again, and diagnose that.")]
        return list(steps_for_a_fit(trial, self._recoding))

    def _when_there_is_none(self) -> Item:
        if any(finding.kind == "absorbed" for finding in self._findings_in_focus()):
            return Item(
                "No change to the other predictors would help. Dropping the fixed effects would leave more variation, "
                "but would bring back whatever they control for, and need not narrow the interval."
            )
        if terms := self._case.labels(self._case.concerned & standing_in(self._predictors)):
            return Item(
                f"For the effect of {listing(terms)} with the left-out terms held fixed, report the full model. "
                "Its intervals are in this fit's summary."
            )
        return Item(
            "Nothing needs fixing as far as collinearity goes. An estimate can still be imprecise, which its interval "
            "shows, or biased by something that the model leaves out."
        )

    def _why(self) -> Iterator[Text]:
        if self.verdict == "none" or is_saturated(self._predictors):
            return
        if not (shown := worth_showing(self.dependencies, self._case.labels(self._case.inflated))):
            few = "No short equation explains it. Either many terms each play a small part, or the rows are too few."
            yield Text("Why", [few if len(self._predictors.layout.names) > 3 else "No equation links separate terms."])
            return
        remarks, items = Dependency.explained(shown[:MOST_EQUATIONS])
        if any(found.item().code and found.sd > 0 for found in shown[:MOST_EQUATIONS]):
            remarks = [ROUNDING, *weighted_misses(self._predictors), *remarks]
        if len(shown) > MOST_EQUATIONS:
            items.append(Item(f"All {len(self.dependencies):,} equations are in .dependencies."))
        yield Text("Why", [" ".join(remarks)] if remarks else [], items)

    def _signs(self, digits: int) -> Text:
        findings = self._findings_in_focus()
        # Only the largest move is a finding. If it is outside the focus, a smaller one inside is not ruled out.
        is_hidden = any(finding.kind == "stability" and finding not in findings for finding in self.findings)
        focus, owners = self._case.focus, self._predictors.layout.owners
        is_unwatched = focus is not None and not plain_slopes(self._predictors)[focus[owners]].all()
        checked = None if is_hidden or is_unwatched else self._inference
        items = [Item(text) for text in checklist(self._predictors, checked, findings, self._tried_rows, digits)]
        remarks = [] if self.focus is None else [f"Only the signs that involve {listing(self.focus)} are shown."]
        is_clear = self._case.is_clear and not self._case.sharing.any()
        if is_clear and any(finding.kind not in ("absorbed", "separation", "instruments") for finding in findings):
            remarks.append("The VIFs are low, so collinearity is unlikely to be the cause of what follows.")
        items += [found.item() for found in self.dependencies if len(found.columns) == 1 and not found.exact]
        return Text("Textbook signs", [" ".join(remarks)] if remarks else [], items)

    def _findings_in_focus(self) -> list[Finding]:
        return [finding for finding in self.findings if self.focus is None or set(_subjects(finding)) & set(self.focus)]


def _subjects(finding: Finding) -> list[str]:
    """A deletion is about the coefficient that moves, not the term that is left out."""
    return finding.terms[-1:] if finding.kind == "stability" else finding.terms
