"""How each fit does when a study is repeated under a known truth."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from mcdiag.arguments import number, position, whole
from mcdiag.core.linalg import Array, Mask, ratio
from mcdiag.core.resampling.folds import LARGEST_SEED
from mcdiag.design.design import Design
from mcdiag.errors import DataError, McdiagError, warn
from mcdiag.fitting.fit import Fit
from mcdiag.remedies.comparison.same_rows import require_shared_rows
from mcdiag.remedies.refits import MOST_DRAWS, MOST_VALUES, NOTABLE_LOSS
from mcdiag.remedies.simulation.studies import Repeats, run
from mcdiag.remedies.simulation.truth import Truth
from mcdiag.report import numbers
from mcdiag.report.blocks import MOST_COEFFICIENTS, Block, Facts, PrintedTable, Text, frame_columns, label_column
from mcdiag.report.plots.canvas import Axes
from mcdiag.report.plots.draws import clouds
from mcdiag.report.summary import Result, Summary
from mcdiag.wording import in_prose, listing

SHARES = ("coverage", "significant", "wrong sign")


class Simulation(Result):
    """What :func:`mcdiag.simulate` returns. ``failures`` counts, for each label, the studies that gave no fit.

    Examples
    --------
    >>> fit = mc.ols("y ~ .", hald).fit()
    >>> simulation = mc.simulate(fit, fit.pcr(3), n=200)
    >>> simulation.estimates["ols"].shape
    (200, 5)
    """

    def __init__(
        self, fits: Mapping[str, Fit], params: Any, sigma: float | None, n: int, seed: int, alpha: float
    ) -> None:
        if len({(fit.family.kind_of_loss, fit.family.link) for fit in fits.values()}) > 1:
            raise McdiagError("These fits have different families or links, so no one truth suits them all.")
        require_shared_rows(fits, "a response")
        self.seed = whole("seed", seed, 0, LARGEST_SEED)
        self.alpha = number("alpha", alpha, 0, 1)
        truth = Truth(list(fits.values()), params, sigma)
        repeats = {name: Repeats(fit, truth, self.alpha) for name, fit in fits.items()}
        recorded = 3 * sum(len(each.truth) for each in repeats.values())
        self.n = whole("n", n, 2, min(MOST_DRAWS, MOST_VALUES // max(recorded, 1)))
        self._found = dict(zip(fits, run(truth, list(repeats.values()), self.n, self.seed), strict=True))
        for name, each in repeats.items():
            each.require_most_of(self.n, f"studies of {name!r}")
        self.failures = {name: dict(each.failures.most_common()) for name, each in repeats.items()}
        self._truths = {name: each.truth for name, each in repeats.items()}
        studies = f"{self.n:,}, each with these predictors and a new response; seed {self.seed}"
        self._facts = [*truth.design.facts(), *_described(truth, next(iter(fits))), ("Studies", studies)]
        self._is_own_truth = params is None
        self._titles = {name: _title(name, each.root, truth.design) for name, each in repeats.items()}
        self._slopes = set(truth.design.layout.names).union(*(each.root.layout.names for each in repeats.values()))
        self._drops_terms = any((found == 0).all(axis=1).any() for found in self._found.values())
        separated = [np.isinf(found[:, 0]).any(axis=1).sum() for found in self._found.values()]
        if max(*separated, *(each.failures.total() for each in repeats.values())) > NOTABLE_LOSS * self.n:
            warn(" ".join(self._on_losses()))

    @property
    def estimates(self) -> pd.DataFrame:
        """A row for each study, and a column for each label and coefficient. Separation gives an infinite value."""
        tables = {
            name: pd.DataFrame(found[:, 0], columns=self._truths[name].index) for name, found in self._found.items()
        }
        return pd.concat(tables, axis=1, names=["fit", "coefficient"]).rename_axis(index="study")

    def to_frame(self) -> pd.DataFrame:
        """``truth``, ``mean``, ``bias``, ``sd``, ``mse``, ``coverage``, ``significant`` and ``wrong_sign``.

        There is a row for each label and coefficient. ``mse`` is the mean squared distance from the truth. The last
        three are shares of the studies: those whose ``conf_int`` holds the truth, those where it leaves out 0, and
        those whose estimate has the opposite sign to the truth. A dropped term has the estimate 0, and an interval of
        that one point. Terms that were combined have their shares of the index's coefficient.

        ``coverage`` counts only the studies with an interval, and is NaN if there are none. The first four are
        infinite or NaN if separation makes over 1% of the estimates infinite.
        """
        tables = {name: _statistics(found, self._truths[name]) for name, found in self._found.items()}
        return pd.concat(tables, names=["fit", "coefficient"])

    def summary(self, *, digits: int | None = None, width: int | None = None) -> Summary:
        """A table for each fit, and how to read them."""
        blocks: list[Block] = [Facts(self._facts)]
        for name, found in self._found.items():
            frame = _statistics(found, self._truths[name]).rename(columns={"wrong_sign": "wrong sign"})
            shown = frame.dropna(axis="columns", how="all")
            columns = [label_column(frame.index), *frame_columns(shown, dict.fromkeys(SHARES, numbers.percent))]
            sizes = ratio(np.sqrt(frame["mse"].to_numpy()), np.abs(frame["truth"].to_numpy()))
            worst = "the largest errors for their size"
            blocks.append(PrintedTable(self._titles[name], columns).cut(sizes, worst, "to_frame()", MOST_COEFFICIENTS))
        return Summary("Simulation", [*blocks, Text("", [*self._notes(), *self._on_losses()])], digits, width)

    def plot(self, a: str | None = None, b: str | None = None, ax: Axes | None = None) -> Any:
        """A Figure with a panel for each fit: the cloud of two coefficients about the truth.

        By default they are the two slopes that move together most in the first fit. Given ``ax``, the clouds share it.
        """
        if (a is None) != (b is None):
            raise McdiagError('Name two coefficients, as in plot("x1", "x2"), or none.')
        known = list(dict.fromkeys(name for truth in self._truths.values() for name in truth.index))
        pair = self._most_linked() if a is None else [known[position(name, known, "coefficient")] for name in (a, b)]
        if len(set(pair)) < 2:
            raise McdiagError("plot needs two different coefficients.")
        estimates = self.estimates
        labels = [name for name, truth in self._truths.items() if set(pair) <= set(truth.index)]
        if not labels:
            raise DataError(f"No fit has both {listing(pair)}. Name two coefficients of one fit.")
        points = {name: pd.DataFrame(estimates[name])[pair] for name in labels}
        return clouds(points, {name: self._truths[name][pair].to_numpy() for name in labels}, ax)

    def _most_linked(self) -> list[str]:
        first = pd.DataFrame(self.estimates[next(iter(self._found))])
        slopes = [name for name in first.columns if name in self._slopes][:MOST_COEFFICIENTS]
        if len(slopes) < 2:
            return list(first.columns[:2])
        links = first[slopes].rank().corr().abs().fillna(0).to_numpy() - 2 * np.tri(len(slopes))
        return [slopes[j] for j in np.unravel_index(links.argmax(), links.shape)]

    def _notes(self) -> Iterator[str]:
        level = in_prose(100 * (1 - self.alpha), 6)
        yield "bias is the mean less the truth, and sd is the spread from study to study. mse = bias^2 + sd^2."
        if any(np.isfinite(found[:, 1:]).any() for found in self._found.values()):
            yield (
                f"coverage is how often the {level}% interval holds the truth, and significant how often it leaves out "
                f"0.{' A dropped term counts as 0, with no margin.' if self._drops_terms else ''}"
            )
        yield f"Another seed would move a percentage by up to about {in_prose(100 / math.sqrt(self.n), 1)} points."
        if self._is_own_truth and len(self._found) > 1:
            yield "Which fit does best depends on the truth, and this one is an estimate. Give params to try others."

    def _on_losses(self) -> Iterator[str]:
        for name, found in self._found.items():
            if failed := sum(self.failures[name].values()):
                reason = next(iter(self.failures[name]))
                yield f"{name} gave no fit in {failed:,} of the studies, which are left out. {reason}"
            if separated := int(np.isinf(found[:, 0]).any(axis=1).sum()):
                yield (
                    f"In {separated:,} of the studies the predictors separate the response, and {name} has infinite "
                    "estimates. Ridge regression and Firth's fit give finite ones."
                )
            has_interval = ~np.isnan(found[:, 1])
            lacking = (~has_interval & ~np.isnan(found[:, 0]))[:, has_interval.any(axis=0)].any(axis=1)
            if lacking.any():
                yield f"{name} lacked an interval in {lacking.sum():,} of the studies, which coverage does not count."


def _title(label: str, design: Design, true: Design) -> str:
    return label if design.formula.text() == true.formula.text() else f"{label}: {design.formula.text(12)}"


def _described(truth: Truth, label: str) -> Iterator[tuple[str, str]]:
    given = listing(f"{name} = {in_prose(value, 6)}" for name, value in truth.given.items())
    others = listing(name for name in truth.design.layout.param_names if name not in truth.given)
    if not given:
        yield "Truth", f"the estimates of {label}"
    else:
        yield "Truth", f"{given}; {others} as estimated by {label}" if others else given
    family = truth.fit.family
    size = f", with sigma = {in_prose(truth.sigma, 4)}" if family.has_sigma else ""
    yield "Drawn", f"independent {family.what_is_random}{size}"


def _statistics(found: Array, truth: "pd.Series[float]") -> pd.DataFrame:
    estimates, lower, upper = found.transpose(1, 0, 2)
    true, is_fitted, has_interval = truth.to_numpy(), ~np.isnan(estimates), ~np.isnan(lower)
    counts = is_fitted & (np.isfinite(estimates) | (np.isinf(estimates).mean(axis=0) > NOTABLE_LOSS))
    with np.errstate(invalid="ignore"):
        mean = _mean(estimates, counts)
        variance = np.where((np.isinf(estimates) & counts).any(axis=0), np.inf, _mean((estimates - mean) ** 2, counts))
    columns = {
        "truth": true,
        "mean": mean,
        "bias": mean - true,
        "sd": np.sqrt(variance),
        "mse": _mean((estimates - true) ** 2, counts),
        "coverage": _mean((lower <= true) & (true <= upper), has_interval & ~np.isnan(true)),
        "significant": _mean((lower > 0) | (upper < 0), is_fitted & has_interval.any(axis=0)),
        "wrong_sign": _mean(np.sign(estimates) == -np.sign(true), is_fitted & (np.abs(true) > 0)),
    }
    return pd.DataFrame(columns, truth.index)


def _mean(values: Array | Mask, counts: Mask) -> Array:
    """Of each column, over the studies that count."""
    return ratio(np.where(counts, values, 0.0).sum(axis=0), counts.sum(axis=0))
