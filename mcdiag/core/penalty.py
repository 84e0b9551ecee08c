"""Rules that choose ridge's k."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import Chebyshev
from scipy import optimize

from mcdiag.core.blocks import map_blocks
from mcdiag.core.estimate import Basis, Estimate
from mcdiag.core.folds import CrossValidation, Folds, Losses, lost_columns
from mcdiag.core.linalg import Array, ratio, squared_lengths
from mcdiag.core.sample import Rows, Sample
from mcdiag.core.spectrum import Spectrum
from mcdiag.errors import DataError

RULES = ("gcv", "loo", "cv", "hkb", "hkb-iter", "lw", "vif")
MOST_EDF = 0.75  # of n - 1: nearer to interpolation the criteria collapse
GRID_STEP = 0.7  # in log k; the criteria are smooth on a scale of pi

Criterion = Callable[[Array], Array]


@dataclass(frozen=True, eq=False)
class Choice:
    """The k chosen, the values tried on the way, and whether the limit on edf decided."""

    k: float
    tried: Array | None = None
    losses: Losses | None = None
    at_limit: bool = False


def choose_k(sample: Sample, rule: str | float, threshold: float, folds: Folds, one_se: bool) -> Choice:
    spectrum = sample.spectrum
    if rule == "gcv":
        return _minimise(spectrum, lambda k: spectrum.gcv(spectrum.ridge(k)))
    if rule == "loo":
        press = press_criterion(spectrum, sample.reader.rows('k="loo"'))
        return _minimise(spectrum, lambda k: press(spectrum.ridge(k)), above_ssr=True)
    if rule == "cv":
        return _by_cross_validation(sample, folds, one_se)
    if not isinstance(rule, str):
        return Choice(rule)
    ols = Estimate.least_squares(spectrum)
    variance = ols.unexplained / ols.df_resid if ols.df_resid else math.nan
    if rule == "vif":
        return Choice(_by_vif(spectrum, threshold))
    if math.isnan(variance):
        raise DataError(f'k="{rule}" needs the OLS residual variance, and too few rows are left. Use k="gcv".')
    if rule == "lw":
        return Choice(float(ratio(spectrum.rank * variance, spectrum.effects @ spectrum.effects)))
    return _by_hoerl_kennard(spectrum, variance, iterate=rule == "hkb-iter")


def press_criterion(spectrum: Basis, rows: Rows) -> Criterion:
    """PRESS, in units of the total sum of squares, for each row of shares."""
    moments = spectrum.moments

    def prepare(part: slice) -> tuple[int, tuple[Array, Array]]:
        roots = rows.root_weights(part)
        scores = spectrum.scores(rows.predictors[part]).T
        if rows.weights is not None:
            scores *= roots
        return part.start, (scores, roots * (rows.matrix[part, -1] - moments.means[-1]) / moments.scales[-1])

    prepared = dict(map_blocks(prepare, *rows.matrix.shape))

    def press(shares: Array) -> Array:
        kept, hat = shares * spectrum.effects, np.column_stack([np.ones(len(shares)), shares])

        def add_up(part: slice) -> Array:
            scores, response = prepared[part.start]
            errors, room = kept @ scores[1:], hat @ np.square(scores)
            errors -= response
            room -= 1.0
            alone = room.max(axis=1) > -1e-10  # a row of leverage 1 cannot be predicted from the others
            with np.errstate(all="ignore"):
                errors /= room
                return np.where(alone, np.inf, squared_lengths(errors.T))

        return np.asarray(np.sum(map_blocks(add_up, *rows.matrix.shape), axis=0))

    return press


def _by_hoerl_kennard(spectrum: Spectrum, variance: float, iterate: bool) -> Choice:
    def following(k: float) -> float:
        size = (spectrum.ridge(k) * spectrum.effects) ** 2 @ (1 / spectrum.eigenvalues)
        return float(ratio(spectrum.rank * variance, size))

    steps = [following(0.0)]
    while iterate and (len(steps) < 2 or steps[-1] - steps[-2] > 1e-10 * steps[-1]):
        if steps[-1] > 1e8 * spectrum.eigenvalues[0] or len(steps) > 100_000:
            raise DataError(
                'The iteration of k="hkb-iter" diverges on these data: each k shrinks the coefficients so far '
                'that the next is larger still. Use its first step, k="hkb", or k="gcv".'
            )
        steps.append(following(steps[-1]))
    return Choice(steps[-1], np.array(steps) if iterate else None)


def _by_vif(spectrum: Spectrum, threshold: float) -> float:
    """Every ridge VIF falls as k grows, and none exceeds 1 / (4k)."""
    if spectrum.vif(spectrum.ridge(0.0)).max() <= threshold:
        return 0.0
    target = threshold * (1 - 1e-10)
    return _crossing(lambda k: spectrum.vif(spectrum.ridge(k)).max() - target, 1 / threshold)


def _by_cross_validation(sample: Sample, folds: Folds, one_se: bool) -> Choice:
    validation, whole = CrossValidation(sample, folds), sample.spectrum
    spectra = [training.spectrum for training in validation.training()]
    degenerate = sum(lost_columns(whole, part) for part in spectra)

    def losses(k: Array) -> Losses:
        pairs = zip(validation.held_out, spectra, strict=True)
        return validation.collect([held.squared_errors(fit.params(fit.ridge(k)).T) for held, fit in pairs], degenerate)

    best = _minimise(whole, lambda k: losses(k).rmse)
    k, grid = best.k, _grid(whole)[0]
    if one_se and k < math.inf:
        at_best = losses(np.array([k]))
        allowed = at_best.rmse[0] + at_best.se[0]
        larger = np.append(k, grid[grid > k])
        last = np.flatnonzero(losses(larger).rmse <= allowed)[-1]
        k = larger[last]
        if last < len(larger) - 2:
            k = _crossing(lambda k: allowed - losses(np.array([k])).rmse[0], larger[last + 1], k)
    tried = np.union1d(grid, [k, best.k])
    return Choice(float(k), tried, losses(tried), best.at_limit and k == best.k)


def _grid(spectrum: Spectrum) -> tuple[Array, bool]:
    """Values of k from the least allowed to inf, and whether the limit on edf sets that least."""
    largest, smallest = spectrum.eigenvalues[[0, -1]]
    most = MOST_EDF * spectrum.moments.df
    limited = spectrum.rank > most
    # The best k is near p s^2 / b'b, which no OLS fit can put far below this.
    low = smallest * np.clip(spectrum.remainder**2 / spectrum.moments.nobs / 10, 1e-14, 1e-3)
    if limited:
        low = _crossing(lambda k: spectrum.ridge(k).sum() - most, largest * spectrum.rank / most)
    grid = low * np.exp(np.arange(0, math.log(1e4 * largest / low), GRID_STEP))
    return np.concatenate([[0.0] * (spectrum.rank == spectrum.moments.width and not limited), grid, [np.inf]]), limited


def _minimise(spectrum: Spectrum, criterion: Criterion, above_ssr: bool = False) -> Choice:
    """The global minimum: every dip of a grid that might be lowest is refined by interpolation."""
    grid, limited = _grid(spectrum)
    values = _pruned(spectrum, criterion, grid) if above_ssr else criterion(grid)
    best = (float(values.min()), float(grid[values.argmin()]))
    inner = np.flatnonzero((grid > 0) & (grid < np.inf))
    for i in inner:
        near = np.clip([i - 1, i + 1], inner[0], inner[-1])
        rise = values[near].max() - values[i]
        if values[i] <= values[near].min() and math.isfinite(rise) and values[i] - rise / 2 < best[0]:
            curve = Chebyshev.interpolate(lambda t: criterion(np.exp(t)), 8, np.log(grid[near]))
            turns = [t.real for t in curve.deriv().roots() if not t.imag and curve.domain[0] < t.real < curve.domain[1]]
            best = min([best, *((float(curve(t)), math.exp(t)) for t in turns)])
    return Choice(best[1], at_limit=limited and best[1] == grid[0])


def _pruned(spectrum: Spectrum, criterion: Criterion, grid: Array) -> Array:
    """A criterion that is never below the ssr, which stands in for it wherever that rules a k out."""
    shares = spectrum.ridge(grid)
    values = spectrum.unexplained(shares)
    likely = values <= spectrum.gcv(shares).min() * (spectrum.moments.nobs + 2 * spectrum.rank + 2)
    values[likely] = criterion(grid[likely])
    if (possible := ~likely & (values <= values[likely].min())).any():
        values[possible] = criterion(grid[possible])
    return values


def _crossing(falling: Callable[[float], float], high: float, low: float = 0.0) -> float:
    return float(optimize.brentq(falling, low, high, xtol=1e-300, rtol=1e-13, maxiter=2000))
