"""The eigenvalues of the scaled cross-product, as a table and in words."""

from collections.abc import Sequence

import numpy as np

from mcdiag import limits
from mcdiag.core.collinearity.inflation import MODERATE
from mcdiag.core.linalg import Indices, ratio
from mcdiag.core.solve.rank import Solution, solve
from mcdiag.core.solve.spectrum import variance_decomposition
from mcdiag.design.predictors import Predictors
from mcdiag.diagnostics.vif import column_inflation
from mcdiag.errors import DataError
from mcdiag.report import numbers
from mcdiag.report.blocks import MUTED, ORDINARY, STRONG, Column, Item, PrintedTable
from mcdiag.report.sas import formats
from mcdiag.wording import in_prose, listing

HIGH_INDEX, HIGH_PROPORTION = 30.0, 0.5  # Belsley's rule
SIMILAR = 1.5  # condition indices within this ratio pool their proportions
MODERATE_RATIO, SEVERE_RATIO = 100, 1000
MOST_SHOWN, MOST_READ = 30, 8
INTERCEPT = -1  # among ``columns``

Rule = tuple[float, float]  # a high index and a high proportion
BELSLEY = HIGH_INDEX, HIGH_PROPORTION


class Eigenanalysis:
    """``shares`` has a row for each eigenvalue, largest first, and a column for each of ``columns``."""

    def __init__(self, predictors: Predictors, center: bool) -> None:
        self._predictors = predictors
        self.center = center
        layout = predictors.layout
        if len(layout.names) > limits.DECOMPOSED:
            raise DataError(f"COLLIN is limited to {limits.DECOMPOSED:,} columns. For the eigenvalues, use mc.pca.")
        solution, self.columns = self._centred() if center else self._uncentred()
        if not solution.rank:
            raise DataError("There is no predictor that varies, so there are no eigenvalues to show.")
        self.names = self._among(layout.param_names)
        self.values, self.vectors, self.shares = variance_decomposition(solution)
        self.ratios = ratio(self.values[0], self.values)
        self.indices = np.sqrt(self.ratios)

    def sas_table(
        self, digits: int | None = None, param_names: Sequence[str] | None = None, rule: Rule = BELSLEY
    ) -> PrintedTable:
        """``digits`` replaces SAS's number formats, and ``param_names`` the variables' own."""
        style = numbers.significant if digits else formats.general
        headers = ("Number", "Eigenvalue", "Condition\nIndex")
        columns, notes = self._cut(headers, style, style, MOST_SHOWN, param_names, rule)
        title = "Collinearity Diagnostics (intercept adjusted)" if self.center else "Collinearity Diagnostics"
        return PrintedTable(title, columns, notes, sas=True, spanner="Proportion of Variation", spanned=3)

    def short_table(self, most: int, param_names: Sequence[str]) -> PrintedTable:
        headers = ("", "eigenvalue", "index")
        columns, notes = self._cut(headers, numbers.significant, numbers.share, most, param_names, BELSLEY)
        scaling = "centred" if self.center else "uncentred"
        title = f"Condition indices and variance proportions ({scaling} columns of length 1)"
        return PrintedTable(title, columns, notes)

    def reading(self, threshold: float, proportion: float) -> list[Item]:
        runs, limit = self._runs(threshold), in_prose(threshold)
        sentences = [self._about_run(run, proportion) for run in runs[:MOST_READ]]
        if len(runs) > MOST_READ:
            sentences.append(f"{len(runs) - MOST_READ} more groups of indices are above {limit}.")
        if not runs:
            sentences.append(f"No condition index is above {limit}. The largest is {in_prose(self.indices[-1])}.")
        if len(self.ratios) > 1:
            sentences.append(self._about_ratios())
        return [Item(sentence) for sentence in sentences]

    def _about_ratios(self) -> str:
        others = "each of the others" if len(self.ratios) <= MOST_READ + 1 else f"each of the {MOST_READ} smallest"
        if len(self.ratios) == 2:
            others = "the other"
        ratios = listing("infinity" if np.isinf(each) else in_prose(each) for each in self.ratios[1:][-MOST_READ:])
        sentence = f"Dividing the largest eigenvalue by {others} gives {ratios}."
        return f"{sentence} {_ratio_reading(self.ratios[-1])}" if self.center else sentence

    def _centred(self) -> tuple[Solution, Indices]:
        predictors, view = self._predictors, self._predictors.for_collinearity
        return view.solution if predictors.has_constant else solve(predictors.about_means), view.columns

    def _uncentred(self) -> tuple[Solution, Indices]:
        predictors, width = self._predictors, len(self._predictors.layout.names)
        if not predictors.has_means:
            raise DataError("Uncentred COLLIN needs the means, which are not known here. Pass center=True.")
        if predictors.layout.intercept is None:
            return predictors.solution, np.arange(width)
        return solve(predictors.about_means.with_ones()), np.arange(INTERCEPT, width)

    def _among(self, param_names: Sequence[str]) -> list[str]:
        return [param_names[j + self._predictors.layout.first_slope] for j in self.columns.tolist()]

    def _cut(
        self,
        headers: tuple[str, str, str],
        style: numbers.Style,
        share_style: numbers.Style,
        most: int,
        param_names: Sequence[str] | None,
        rule: Rule,
    ) -> tuple[list[Column], list[str]]:
        """The smallest eigenvalues, and the variables with most at stake in them."""
        count, names = len(self.values), self.names if param_names is None else self._among(param_names)
        rows = slice(max(count - most, 0), count)
        at_stake = np.argsort(-self.shares[-max(most // 4, 1) :].sum(axis=0), kind="stable")
        on_indices, on_shares = self._emphasis(*rule)
        columns = [
            Column(headers[0], list(range(1, count + 1))[rows], numbers.plain, width=8),
            Column(headers[1], self.values[rows], style),
            Column(headers[2], self.indices[rows], style, emphasis=on_indices[rows]),
            *(
                Column(names[j], self.shares[rows, j], share_style, emphasis=on_shares[rows, j])
                for j in np.sort(at_stake[:most])
            ),
        ]
        note = f"Showing the {most} smallest of {count:,} eigenvalues, and the {most} variables most involved."
        return columns, [note] if count > most else []

    def _emphasis(self, threshold: float, proportion: float) -> tuple[Indices, Indices]:
        """For the indices and the proportions: those that the reading rests on are marked, and small ones muted."""
        on_shares = np.where(self.shares > proportion, ORDINARY, MUTED)
        for run in self._runs(threshold):
            shares = self.shares[run]
            involved = shares.sum(axis=0) > proportion
            if involved.sum() > 1 or np.isinf(self.indices[run[0]]):
                on_shares[run] = np.where(involved & (shares > proportion / len(run)), STRONG, on_shares[run])
        return np.where(self.indices > threshold, STRONG, ORDINARY), on_shares

    def _runs(self, threshold: float) -> list[list[int]]:
        """Runs of similar indices above the threshold, worst first."""
        runs: list[list[int]] = []
        for i in np.flatnonzero(self.indices > threshold)[::-1].tolist():
            index = self.indices[i]
            if runs and SIMILAR * index >= self.indices[i + 1] and SIMILAR**2 * index >= self.indices[runs[-1][-1]]:
                runs[-1].insert(0, i)
            else:
                runs.append([i])
        return runs

    def _about_run(self, run: list[int], proportion: float) -> str:
        involved = np.flatnonzero(self.shares[run].sum(axis=0) > proportion)
        names = listing(self.names[j] for j in involved)
        if np.isinf(self.indices[run[0]]):
            zeros = "An eigenvalue of 0 shows" if len(run) == 1 else f"{len(run)} eigenvalues of 0 show"
            return f"{zeros} exact dependence involving {names}." if names else f"{zeros} exact dependence."
        span = " to ".join(in_prose(self.indices[i]) for i in sorted({run[0], run[-1]}))
        subject = f"The index of {span} shows" if len(run) == 1 else f"The indices from {span} show"
        if len(involved) and self._is_only_with_intercept(involved):
            return (
                f"{subject} collinearity with the intercept only (it involves {names}). "
                "That does not affect the slopes, and centring removes it."
            )
        if len(involved) < 2:
            return f"{subject} no clear group of variables, as fewer than two have a high proportion there."
        how_many = "a near dependency" if len(run) == 1 else f"{len(run)} near dependencies"
        return f"{subject} {how_many} among {names}."

    def _is_only_with_intercept(self, involved: Indices) -> bool:
        if self.center or not self._predictors.has_constant:
            return False
        slopes = self.columns[involved]
        return bool(column_inflation(self._predictors)[slopes[slopes != INTERCEPT]].max(initial=0) < MODERATE)


def _ratio_reading(value: float) -> str:
    level = "moderate" if value >= MODERATE_RATIO else "low"
    if value > SEVERE_RATIO:
        level = "severe"
    if np.isinf(value):
        return "The smallest eigenvalue is 0, so the collinearity is exact."
    return (
        f"By the ratio rule, {in_prose(value)} is {level}: {MODERATE_RATIO} or more is "
        f"moderate, and above {SEVERE_RATIO} is severe."
    )
