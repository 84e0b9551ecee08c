"""Plots of columns and of coefficients two at a time, for any unshrunken fit."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd
from scipy import special

from mcdiag.arguments import number, position, several
from mcdiag.core.inference.wald import Inference
from mcdiag.core.linalg import Array, Indices
from mcdiag.core.solve.rank import Solution
from mcdiag.design.design import Design
from mcdiag.diagnostics.correlation import correlation_table
from mcdiag.diagnostics.vif import column_inflation
from mcdiag.errors import DataError, McdiagError
from mcdiag.report.plots import canvas, pairs, regions
from mcdiag.results.results import FitResults

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CHOSEN_COLUMNS, MOST_COLUMNS = 7, 15  # besides the response: by default, and when they are named
PARALLEL = 1e-6  # the relative gap between two directions that differ only by rounding


class JointPlots(FitResults):
    if TYPE_CHECKING:

        @property
        def inference(self) -> Inference: ...

    def plot_pairs(self, columns: Sequence[str] | None = None) -> Any:
        """A Figure with the scatterplot matrix of the design columns and the response, and their correlations.

        ``columns`` names up to 15 columns, or terms that stand for theirs. By default a model of over 7 columns shows
        those with the largest VIFs, and the columns of factors and splines get only the room that is left. Many rows
        are thinned where they are dense, but the correlations and histograms use them all.

        Examples
        --------
        >>> len(mc.ols("y ~ .", hald).fit().plot_pairs(["x2", "x4"]).axes)
        9
        """
        design, notes = self.design, []
        rows, width = design.rows("plot_pairs()"), len(design.layout.names)
        canvas.require(width)
        chosen = _most_inflated(design) if columns is None else _named_columns(design, columns)
        if columns is None and len(chosen) < width:
            kind = ", single-column terms first" if design.layout.has_wide_terms else ""
            notes.append(f"These are the {len(chosen)} of {width:,} columns with the largest VIFs{kind}.")
        if design.effects is not None:
            notes.append("The values are what the fixed effects leave.")
        if rows.weights is not None:
            notes.append("The correlations are weighted.")
        return pairs.matrix(rows.matrix[:, [*chosen, -1]], correlation_table(design, chosen), notes)

    def plot_ellipse(self, a: str, b: str, ax: "Axes | None" = None, *, alpha: float = 0.05) -> "Axes":
        """The joint confidence region of two coefficients, the box of their separate intervals, and the origin.

        The region holds the pairs of values that a joint test with the fit's covariance does not reject at ``alpha``.
        Collinearity makes it long and thin, so that the origin can be inside the box and far outside the ellipse.
        If an exact dependence leaves only one combination of the two known, the region is an endless band.

        Examples
        --------
        >>> mc.ols("y ~ .", hald).fit().plot_ellipse("x2", "x4").get_xlabel()
        'coefficient of x2'
        """
        self._require_errors()
        known, inference = self.design.layout.param_names, self.inference
        pair = [position(name, known, "coefficient") for name in (a, b)]
        if pair[0] == pair[1]:
            raise McdiagError("plot_ellipse needs two different coefficients.")
        if number("alpha", alpha, 0, 1) in (0, 1):
            raise McdiagError(f"alpha must be above 0 and below 1, not {alpha}.")
        centre = pd.Series(inference.estimate.params[pair], [known[j] for j in pair])
        free = free_directions(cast("Solution", inference.estimate.basis))[pair]
        if free.any():
            return self._with_caveat(_plot_band(inference, pair, centre, free[:, free.any(axis=0)], alpha, ax))
        return self._with_caveat(_plot_ellipse(inference, pair, centre, alpha, ax))

    def _with_caveat(self, ax: "Axes") -> "Axes":
        """For a plot of intervals or of a region."""
        if self.design.selected:
            caveat = "The response chose these terms, so the true values\nlie outside more often than the level says."
            ax.set_title(f"{ax.get_title()}\n{caveat}", fontsize=10)
        return ax

    def _require_errors(self) -> None:
        """A fit whose standard errors can be meaningless refuses here."""


def _most_inflated(design: Design) -> Indices:
    """In their own order. Ties, as among exact dependences, go to the columns most correlated with the response."""
    unit = design.about_means.unit
    order = np.lexsort((-np.abs(unit[:, -1] @ unit[:, :-1]), -column_inflation(design), ~design.layout.stands_alone))
    return np.sort(order[:CHOSEN_COLUMNS])


def _named_columns(design: Design, names: Sequence[str]) -> Indices:
    layout = design.layout
    places = {term: range(*layout.starts[i : i + 2]) for i, term in enumerate(layout.terms)}
    places |= {name: range(j, j + 1) for j, name in enumerate(layout.names)}
    places.setdefault(str(design.formula.response), range(0))
    known = list(places)
    chosen = list(dict.fromkeys(j for name in several(names) for j in places[known[position(name, known, "column")]]))
    if not 1 <= len(chosen) <= MOST_COLUMNS:
        raise McdiagError(
            f"plot_pairs draws from 1 to {MOST_COLUMNS} columns besides the response, and these names give "
            f"{len(chosen):,}. diagnose().plot() shows the correlations of many columns."
        )
    return np.array(chosen)


def free_directions(solution: Solution) -> Array:
    """A column for each exact dependence: a change in the params that changes no fitted value."""
    moments, first = solution.moments, solution.moments.first_slope
    directions = np.zeros((first + moments.width, len(solution.relations)))
    for direction, relation in zip(directions.T, solution.relations, strict=True):
        slopes, constant = relation.in_original_units(moments)
        direction[:first], direction[first + relation.columns] = constant, np.append(slopes, -1)
    return directions


def _errors(inference: Inference, contrasts: Array, names: pd.Index) -> Array:
    errors = inference.errors(contrasts)
    if not (errors > 0).all():
        reason = "the fit leaves no error." if (errors == 0).any() else inference.why_no_error
        raise DataError(f"{names[int(np.argmin(errors > 0))]} has no standard error to draw: {reason}")
    return errors


def _plot_ellipse(
    inference: Inference, pair: list[int], centre: "pd.Series[float]", alpha: float, ax: "Axes | None"
) -> "Axes":
    contrasts = inference.estimate.cov_root[pair]
    errors = _errors(inference, contrasts, centre.index)
    test = inference.on_coordinates(contrasts, np.zeros(2))
    if test.is_beyond_covariance:
        raise DataError(f"There is no joint region, as there is no joint test: {inference.why_no_test}")
    if inference.use_t:
        share = 1.0 if inference.freedom is None else test.df_denom / (test.df_denom + 1)  # Hotelling's
        radius = math.sqrt(2 * special.fdtri(2, test.df_denom, 1 - alpha) / share)
    else:
        radius = math.sqrt(special.chdtri(2, alpha))
    pvalue = inference.pvalue_of(test)
    scaled = contrasts / errors[:, None]
    correlation = float(np.clip(inference.covariance(scaled, scaled)[0, 1], -1, 1))
    # Two cosines that are out of phase by arccos(r) trace the ellipse u' [[1, r], [r, 1]]^-1 u = 1.
    angles = np.linspace(0, 2 * np.pi, 361)[:, None] + [0, math.acos(correlation)]
    outline = centre.to_numpy() + radius * errors * np.cos(angles)
    return regions.ellipse(
        centre, outline, inference.critical_values(alpha, contrasts) * errors, alpha, correlation, pvalue, ax
    )


def _plot_band(
    inference: Inference, pair: list[int], centre: "pd.Series[float]", free: Array, alpha: float, ax: "Axes | None"
) -> "Axes":
    along = free[:, 0]
    weights = np.array([along[1], -along[0]])
    if (np.abs(weights @ free) > PARALLEL * (np.abs(weights) @ np.abs(free))).any():
        raise DataError(
            f"Exact dependences let the coefficients of {centre.index[0]} and {centre.index[1]} take any values, so "
            "their region is the whole plane. estimable() gives the combinations that the data do determine."
        )
    weights /= weights[np.flatnonzero(weights)[0]]
    contrast = weights[None] @ inference.estimate.cov_root[pair]
    (margin,) = inference.critical_values(alpha, contrast) * _errors(inference, contrast, centre.index[weights != 0])
    return regions.band(centre.index, weights, float(weights @ centre.to_numpy()), float(margin), alpha, ax)
