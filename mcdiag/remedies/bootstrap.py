"""How far a fit moves when its rows are drawn again, and every choice that they made is made again."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from mcdiag.arguments import flag, number, whole
from mcdiag.core.linalg import Array, Mask, ratio
from mcdiag.core.resampling.bootstrap import deviations, percentiles
from mcdiag.core.resampling.folds import LARGEST_SEED
from mcdiag.design.covariance.safer import with_sandwich_of_draws
from mcdiag.design.design import Design
from mcdiag.errors import DataError, McdiagError, warn
from mcdiag.fitting.fit import Fit
from mcdiag.fitting.ratios import baselines_of, ratio_blocks, ratio_frame, ratio_name
from mcdiag.fitting.safer import SaferTests
from mcdiag.remedies.draws import Draws
from mcdiag.remedies.refits import MOST_DRAWS, MOST_VALUES, NOTABLE_LOSS
from mcdiag.report import numbers
from mcdiag.report.blocks import MOST_COEFFICIENTS, Block, Facts, Item, PrintedTable, Text, frame_columns, label_column
from mcdiag.report.plots.canvas import Axes
from mcdiag.report.plots.draws import spread
from mcdiag.report.summary import Result, Summary
from mcdiag.wording import counted, in_prose, listing

FEW_UNITS = 30  # below this, percentile intervals are plainly too short
FEW_IN_A_TAIL = 5  # draws beyond the end of an interval
SETTLED_CHOICE = 0.9  # the share of the draws that must agree with the fit on a column
LINKED = 0.8  # the correlation from which two coefficients are said to move together


class Bootstrap(Result):
    """What a fit's ``bootstrap`` returns. ``draws`` has a row of coefficients for each draw.

    A coefficient is 0 in a draw that does not select it, NaN in one that does not determine it, and infinite where
    a GLM separates. ``failures`` counts the draws that gave no fit at all, by their reason.

    Examples
    --------
    >>> again = mc.ols("y ~ .", hald).fit().select("bic").results.bootstrap(200)
    >>> again.draws.shape
    (200, 5)
    >>> again.to_frame()["selected"].drop("Intercept").idxmax()
    'x1'
    """

    def __init__(self, fit: Fit, n: int, seed: int) -> None:
        self.seed, design, drawing = whole("seed", seed, 0, LARGEST_SEED), fit.design, Draws(fit)
        if not (names := drawing.names):
            raise DataError("The model has no coefficients, so there is nothing to bootstrap.")
        self.n = whole("n", n, 2, min(MOST_DRAWS, MOST_VALUES // len(names)))
        values = drawing.run(self.n, self.seed)
        self.failures: dict[str, int] = dict(drawing.failures.most_common())
        drawing.require_most_of(self.n, "draws")
        estimates = dict(zip(design.layout.param_names, fit.solved.params.tolist(), strict=True))
        self._estimates = np.array([estimates.get(name, 0.0) for name in names])
        is_some_lost = (np.isnan(values).sum(axis=0) > self._failed).any()
        self._rests_on_one = drawing.resting_on_one_unit() if is_some_lost else np.zeros(len(names), dtype=bool)
        self._is_aliased = np.isin(names, fit.named(fit.solved.aliased)) & ~np.nan_to_num(values).any(axis=0)
        values[:, self._is_aliased] = np.nan
        self._is_partner = np.isin(names, fit.named(fit.solved.is_undetermined)) & ~self._is_aliased
        self._is_fixed = np.isin(names, fit.named(fit.solved.is_fixed))  # whose draws differ by rounding alone
        values = np.where(self._is_fixed & ~np.isnan(values), self._estimates, values)
        self._names, self._values, self._first_slope = np.array(names, dtype=object), values, design.layout.first_slope
        self._is_shrunken, self._resampling = drawing.is_shrunken, drawing.resampling.noun
        self._has_inequalities = fit.estimator.has_inequalities
        self._is_on_a_bound = bool(fit.solved.on_bound.any())
        self._independent, self._unit = drawing.resampling.independent, drawing.resampling.unit
        self._selects = drawing.can_select and bool((values[:, self._is_slope] == 0).any())
        self._dummies = design.lineage()[0].layout.in_wide_terms(names)
        self._scales = drawing.scales()
        self._baselines = baselines_of([fit])
        try:  # now, as the fit and its rows are not kept
            self._ratio, self._why_no_ratio = ratio_name(fit), ""
        except McdiagError as error:
            self._ratio, self._why_no_ratio = "", str(error)
        specified = design.lineage()[0]
        self._unbiased_names, self._unbiased = specified.layout.param_names, _unbiased_tests(fit, specified)
        label = ", then ".join([*(entry.label for entry in design.history if entry.label), fit.label])
        self._facts = [*design.facts(), ("Each draw", f"{self._resampling}, with replacement; {label}")]
        if (~np.isfinite(values[:, ~self._is_aliased])).mean(axis=0).max(initial=0) > NOTABLE_LOSS:
            warn(" ".join(self._on_losses()))

    @property
    def draws(self) -> pd.DataFrame:
        """A row for each draw, and a column for each coefficient that a draw can have."""
        return pd.DataFrame(self._values, pd.RangeIndex(self.n, name="draw"), self._names.tolist(), copy=True)

    def to_frame(self, alpha: float = 0.05, *, exp: bool = False) -> pd.DataFrame:
        """``estimate``, ``se``, ``lower``, ``upper``, ``selected``, ``same_sign``, ``safe_lower`` and ``safe_upper``.

        ``se`` is the standard deviation of the finite draws, or infinite if over 1% are. The interval runs from the
        draws' ``alpha / 2`` quantile to the opposite one. ``selected`` is the share of draws in which the coefficient
        is not 0, and ``same_sign`` the share in which it has the sign of the estimate (NaN if that is 0, or is fixed
        by restrictions). A coefficient in an exact dependence is not estimable, so it has no error, interval or sign.

        The draws' range shows how the estimate moves. The confidence interval is the safe one: that of the model with
        no shrinkage or selection, with CR2 errors over whatever is drawn. It is NaN if that model cannot give one.

        ``exp=True`` gives the estimates and limits as ratios, as a fit's ``to_frame`` does.
        """
        tail = number("alpha", alpha, 0, 1) / 2
        values = np.where(self._is_unsettled, np.nan, self._values)
        lower, upper = percentiles(values, [tail, 1 - tail])
        errors = np.where(self._is_fixed, 0.0, deviations(values))
        columns = {
            "estimate": self._estimates,
            "se": np.where(np.isinf(values).mean(axis=0) > NOTABLE_LOSS, np.inf, errors),
            "lower": lower,
            "upper": upper,
            "selected": self._share(np.abs(self._values) > 0),
            "same_sign": self._share_with_sign(np.sign(self._estimates)),
        }
        columns["safe_lower"], columns["safe_upper"] = self._safe_limits(alpha).T
        frame = pd.DataFrame(columns, self._names.tolist())
        return ratio_frame(frame, self._ratio_name()) if flag("exp", exp) else frame

    def summary(
        self, *, alpha: float = 0.05, exp: bool = False, digits: int | None = None, width: int | None = None
    ) -> Summary:
        """The table, and which signs and choices do not hold from draw to draw. ``exp=True`` shows ratios."""
        frame = self.to_frame(alpha)
        shown = frame.rename(columns={"estimate": "coef", "se": "std err", "same_sign": "same sign"})
        shown = shown.rename(columns={"safe_lower": f"[{alpha / 2:g}", "safe_upper": f"{1 - alpha / 2:g}]"})
        if not self._selects:
            shown = shown.drop(columns="selected")
        columns = [
            label_column(frame.index),
            *frame_columns(shown, {"selected": numbers.percent, "same sign": numbers.percent}),
        ]
        table = PrintedTable("", columns, list(self._notes(alpha)))
        sizes = np.append(np.full(self._first_slope, np.inf), self._sizes(frame))
        table = table.cut(
            sizes, "the largest standardised coefficients", "to_frame()", MOST_COEFFICIENTS, self._dummies
        )
        reading = [*self._on_signs(alpha), *self._on_choices(frame), *self._on_links(sizes), *self._on_losses()]
        facts = Facts(self._facts, [("Draws", f"{self.n:,}"), ("Seed", self.seed, numbers.plain)])
        blocks: list[Block] = [facts, table, Text("Reading", items=[Item(sentence) for sentence in reading])]
        if flag("exp", exp):
            blocks = ratio_blocks(blocks, self._ratio_name(), self._baselines)
        return Summary("Bootstrap", blocks if reading else blocks[:-1], digits, width)

    def plot(self, ax: Axes | None = None, *, alpha: float = 0.05) -> Axes:
        """Each standardised slope, with the spread of its draws, which is not a confidence interval."""
        frame, middle = self.to_frame(alpha), self.to_frame(0.5)
        table = frame[["estimate", "lower", "upper"]].assign(first=middle["lower"], third=middle["upper"])
        table = table.iloc[self._first_slope :].mul(self._scales, axis=0)
        table = table.assign(
            size=self._sizes(frame), flips=(self._flips(alpha) | self._unconfirmed(alpha))[self._first_slope :]
        )
        return spread(table, frame["selected"].iloc[self._first_slope :] if self._selects else None, 1 - alpha, ax)

    def _ratio_name(self) -> str:
        if self._why_no_ratio:
            raise McdiagError(self._why_no_ratio)
        return self._ratio

    @property
    def _failed(self) -> int:
        return sum(self.failures.values())

    @property
    def _is_slope(self) -> Mask:
        return np.arange(len(self._names)) >= self._first_slope

    @property
    def _is_unsettled(self) -> Mask:
        """The coefficients whose draws do not show how far the truth may be."""
        return np.asarray(self._rests_on_one | self._is_partner)

    def _share(self, holds: Mask) -> Array:
        """Of the draws that determine each coefficient."""
        return ratio(holds.sum(axis=0), (~np.isnan(self._values)).sum(axis=0))

    def _share_with_sign(self, signs: Array) -> Array:
        is_moot = (signs == 0) | self._is_unsettled | self._is_fixed
        return np.where(is_moot, np.nan, self._share(np.sign(self._values) == signs))

    def _flips(self, alpha: float) -> Mask:
        return (self._share_with_sign(-np.sign(self._estimates)) > alpha / 2) & self._is_slope

    def _agree(self, alpha: float) -> Mask:
        return (self._share_with_sign(np.sign(self._estimates)) >= 1 - alpha / 2) & self._is_slope

    def _unconfirmed(self, alpha: float) -> Mask:
        """Draws share the sample's luck and the fit's bias, so they can agree on a sign that the data leave open."""
        is_confirmed = (np.sign(self._safe_limits(alpha)) == np.sign(self._estimates)[:, None]).all(axis=1)
        return np.asarray(self._agree(alpha) & ~is_confirmed)

    def _safe_limits(self, alpha: float) -> Array:
        found = {}
        if self._unbiased is not None:
            found = dict(zip(self._unbiased_names, self._unbiased.limits(alpha), strict=True))
        return np.array([found.get(name, [np.nan, np.nan]) for name in self._names.tolist()])

    def _sizes(self, frame: pd.DataFrame) -> Array:
        """How large each standardised slope is in a typical draw."""
        sizes = np.hypot(self._estimates, np.nan_to_num(frame["se"].to_numpy(), posinf=0.0))
        return np.asarray(sizes[self._first_slope :] * self._scales)

    def _with_shares(self, chosen: Mask, shares: Array) -> str:
        """The largest shares first."""
        order = np.flatnonzero(chosen)[np.argsort(-shares[chosen], kind="stable")]
        return listing(
            f"{self._names[j]} ({numbers.percent(shares[j])}{' of draws' if j == order[0] else ''})" for j in order
        )

    def _notes(self, alpha: float) -> Iterator[str]:
        level, is_biased = in_prose(100 * (1 - alpha), 6), self._is_shrunken or self._selects
        yield f"From lower to upper is the middle {level}% of the draws. It shows how far an estimate moves."
        if self._unbiased is None:
            yield "It may miss the true value, and no unbiased fit is at hand to give a confidence interval."
        else:
            model = "the full, unshrunken model" if is_biased else "this model"
            model += ", without its bounds and" if self._has_inequalities else ""
            yield f"The last two columns are the {level}% confidence interval, from {model} with robust errors."
        if self._is_on_a_bound:
            yield "The fit rests on a bound, where many draws stop too, so std err and the range can be much too small."
        if self._independent < FEW_UNITS:
            yield f"With only {self._independent} {self._resampling} to draw from, the draws' spread is a rough guide."
        if 0 < self.n * alpha / 2 < FEW_IN_A_TAIL:
            yield f"The ends of the range rest on few draws. Use n={np.ceil(2 * FEW_IN_A_TAIL / alpha):.0f} or more."
        if self._is_aliased.any():
            aliased = listing(self._names[self._is_aliased])
            yield f"Every draw leaves out {aliased}, which other columns determine exactly (aliased)."
        if self._is_partner.any():
            yield (
                f"There is no error, interval or sign for {listing(self._names[self._is_partner])}: in an exact "
                "dependence, a coefficient includes the effect of the aliased column."
            )
        if self._is_fixed.any():
            yield f"The restrictions fix {listing(self._names[self._is_fixed])} in every draw."

    def _on_signs(self, alpha: float) -> Iterator[str]:
        if (flips := self._flips(alpha)).any():
            flipped = self._with_shares(flips, self._share_with_sign(-np.sign(self._estimates)))
            yield f"The data do not settle every sign. Some draws had the opposite sign for {flipped}."
        least, doubtful = in_prose(100 * (1 - alpha / 2), 6), self._unconfirmed(alpha)
        if (settled := self._agree(alpha) & ~doubtful).any():
            yield (
                f"The data settle the sign of {listing(self._names[settled])}: at least {least}% of the draws agree "
                "on it, and so does the confidence interval."
            )
        if doubtful.any():
            yield (
                f"The draws agree on the sign of {listing(self._names[doubtful])}, but no confidence interval "
                "confirms it, so the true sign is still open."
            )

    def _on_choices(self, frame: pd.DataFrame) -> Iterator[str]:
        if not self._selects:
            return
        selected, is_kept, values = frame["selected"].to_numpy(), self._estimates != 0, self._values
        agrees = (((values != 0) == is_kept) | np.isnan(values))[:, self._is_slope].all(axis=1)
        same = (agrees.sum() - self._failed) / (self.n - self._failed)
        yield f"{numbers.percent(same)} of the draws chose the same columns as the fit."
        if (shaky := is_kept & (selected < SETTLED_CHOICE) & self._is_slope).any():
            yield f"Some draws dropped what the fit kept: {self._with_shares(shaky, 1 - selected)}."
        if (rivals := ~is_kept & (selected > 1 - SETTLED_CHOICE) & self._is_slope).any():
            yield f"Some draws kept what the fit dropped: {self._with_shares(rivals, selected)}."

    def _on_links(self, sizes: Array) -> Iterator[str]:
        """Of the slopes that are shown. Ranks, because a few wild draws would decide a plain correlation."""
        shown = np.sort(np.argsort(-sizes, kind="stable")[self._first_slope : MOST_COEFFICIENTS])
        shown = shown[~self._is_unsettled[shown]]
        links = np.triu(np.nan_to_num(pd.DataFrame(self._values[:, shown]).rank().corr().to_numpy()), 1)
        if np.abs(links).max(initial=0) >= LINKED:
            pair = np.unravel_index(np.abs(links).argmax(), links.shape)
            how = "rise and fall together" if links[pair] > 0 else "trade off against each other"
            yield (
                f"From draw to draw, the coefficients of {listing(self._names[shown[list(pair)]])} {how} "
                f"(rank correlation {links[pair]:.2f})."
            )

    def _on_losses(self) -> Iterator[str]:
        if self._failed:
            yield (
                f"{counted(self._failed, 'draw')} of {self.n:,} gave no fit. The rest may understate the spread. "
                f"The commonest reason: {next(iter(self.failures))}"
            )
        if self._rests_on_one.any():
            yield (
                f"There is no error or interval for {listing(self._names[self._rests_on_one])}: just one "
                f"{self._unit} determines each, and drawing it again cannot show how much it might vary."
            )
        missing = (np.isnan(self._values).sum(axis=0) - self._failed) * ~(self._is_aliased | self._rests_on_one)
        if missing.any():
            yield (
                f"Some draws do not determine {self._with_shares(missing > 0, missing / self.n)}, because a column is "
                "constant or aliased in them, as when a rare level is missed. Each coefficient's figures come from "
                "the draws that determine it."
            )
        if (is_infinite := np.isinf(self._values)).any():
            shares = is_infinite.mean(axis=0)
            yield (
                f"In {counted(int(is_infinite.any(axis=1).sum()), 'draw')} of {self.n:,} the predictors separate the "
                f"response, with no finite value for {self._with_shares(shares > 0, shares)}. The intervals count "
                "those as infinite. A standard error leaves them out, or is infinite if they are over "
                f"{NOTABLE_LOSS:.0%}. Ridge regression gives finite estimates."
            )


def _unbiased_tests(fit: Fit, specified: Design) -> SaferTests | None:
    try:
        return fit.unbiased_tests(with_sandwich_of_draws(specified))
    except DataError:  # only the shrinkage or the selection made a fit possible
        return None
