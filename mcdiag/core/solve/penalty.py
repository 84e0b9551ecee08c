"""Rules that choose ridge's k."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import Chebyshev
from scipy import optimize

from mcdiag.core.blocks import map_blocks
from mcdiag.core.inference.hat import LEVERAGE_ROUNDING, one_minus_leverage, orthonormal_rows
from mcdiag.core.linalg import TINY, Array, Indices, ratio, squared_lengths
from mcdiag.core.resampling.folds import Losses
from mcdiag.core.rows import Rows
from mcdiag.core.solve.estimate import Basis, Estimate
from mcdiag.core.solve.spectrum import RidgeBasis
from mcdiag.errors import DataError

MOST_EDF = 0.75  # of n - 1, less any unpenalised slopes: nearer to interpolation the criteria collapse
GRID_STEP = 0.7  # in log k; the criteria are smooth on a scale of pi

LOG_K_ACCURACY = 1e-8
SETTLED = 1e-10  # a relative change in k
DIVERGED = 1e8  # times the largest eigenvalue
MOST_STEPS = 100_000
LEAST_K = (1e-14, 1e-3)  # the bounds on where the grid starts, in units of the smallest eigenvalue
LARGEST_K = 1e4  # times the largest eigenvalue; beyond it only inf is tried
Criterion = Callable[[Array], Array]


@dataclass(frozen=True, eq=False)
class Choice:
    """The k chosen, the values tried on the way, and whether the limit on edf decided."""

    k: float
    tried: Array | None = None
    losses: Losses | None = None
    at_limit: bool = False


def by_gcv(spectrum: RidgeBasis) -> Choice:
    return _minimise(spectrum, lambda k: spectrum.gcv(spectrum.ridge(k)))


def by_press(spectrum: RidgeBasis, rows: Rows) -> Choice:
    """A row that the unpenalised terms or the fixed effects fit exactly is fitted so at every k, and has no say."""
    if spectrum.unpenalised or rows.find_absorbed_leverage is not None:
        single = rows.one_copy
        fixed = orthonormal_rows(spectrum.take(np.arange(spectrum.unpenalised)), single)
        rows = rows.take(np.flatnonzero(~np.isnan(one_minus_leverage(fixed, single.absorbed_leverage()))))
    press = press_criterion(spectrum, rows)
    return _minimise(spectrum, lambda k: press(spectrum.ridge(k)), above_ssr=True)


def by_formula(spectrum: RidgeBasis, rule: str) -> Choice:
    """Lawless and Wang's k, or Hoerl, Kennard and Baldwin's, from the OLS fit. Only penalised slopes count."""
    ols = Estimate.least_squares(spectrum)
    if not ols.df_resid:
        raise DataError(f'k="{rule}" needs the OLS residual variance, and too few rows are left. Use k="gcv".')
    variance = ols.unexplained / ols.df_resid
    if rule == "lw":
        effects = spectrum.effects[spectrum.unpenalised :]
        return Choice(float(ratio(len(effects) * variance, effects @ effects)))
    return _by_hoerl_kennard(spectrum, variance, iterate=rule == "hkb-iter")


def press_criterion(spectrum: Basis, rows: Rows) -> Criterion:
    """PRESS, in units of the total sum of squares, for each row of shares."""
    moments, first = spectrum.moments, spectrum.moments.first_slope
    root_copies, rows = rows.root_copies, rows.one_copy
    prior = spectrum.params(np.zeros(spectrum.rank))[1:]

    def prepare(part: slice) -> tuple[int, tuple[Array, Array]]:
        roots = rows.root_weights(part)
        scores = spectrum.scores(rows.predictors[part]).T
        if rows.weights is not None:
            scores *= roots
        response = rows.matrix[part, -1] - moments.means[-1]
        if prior.any():
            response -= (rows.predictors[part] - moments.means[:-1]) @ prior
        return part.start, (scores, roots * response / moments.scales[-1])

    prepared = dict(map_blocks(prepare, *rows.matrix.shape))

    def press(shares: Array) -> Array:
        kept, hat = shares * spectrum.effects, np.column_stack([np.ones((len(shares), first)), shares])

        def add_up(part: slice) -> Array:
            scores, response = prepared[part.start]
            errors, leverage_less_one = kept @ scores[first:], hat @ np.square(scores)
            errors -= response
            leverage_less_one -= 1 - rows.absorbed_leverage(part)
            alone = leverage_less_one.max(axis=1) > -LEVERAGE_ROUNDING  # the others cannot predict such a row
            with np.errstate(all="ignore"):
                errors /= leverage_less_one
                if moments.repeats:
                    errors *= root_copies(part)
                return np.where(alone, np.inf, squared_lengths(errors.T))

        return np.asarray(np.sum(map_blocks(add_up, *rows.matrix.shape), axis=0))

    return press


def _by_hoerl_kennard(spectrum: RidgeBasis, variance: float, iterate: bool) -> Choice:
    def following(k: float) -> float:
        size = (spectrum.ridge(k) * spectrum.effects)[spectrum.unpenalised :] ** 2 @ (1 / spectrum.eigenvalues)
        return float(ratio(len(spectrum.eigenvalues) * variance, size))

    steps = [following(0.0)]
    while iterate and (len(steps) < 2 or steps[-1] - steps[-2] > SETTLED * steps[-1]):
        if steps[-1] > DIVERGED * spectrum.eigenvalues[0] or len(steps) > MOST_STEPS:
            raise DataError(
                'The iteration of k="hkb-iter" diverges on these data: each k shrinks the coefficients so far '
                'that the next is larger still. Use its first step, k="hkb", or k="gcv".'
            )
        steps.append(following(steps[-1]))
    return Choice(steps[-1], np.array(steps) if iterate else None)


def by_vif(spectrum: RidgeBasis, threshold: float, columns: Indices | slice = slice(None)) -> Choice:
    """Every ridge VIF falls as k grows, and none that is penalised exceeds 1 / (4k)."""

    def largest(k: float) -> float:
        return float(spectrum.vif(spectrum.ridge(k))[columns].max())

    if largest(0.0) <= threshold:
        return Choice(0.0)
    target = threshold * (1 - SETTLED)  # so that rounding cannot leave a VIF just above
    if (least := largest(math.inf)) >= target:
        raise DataError(
            f"No k brings every VIF down to {threshold:g}: the terms in keep have a VIF of {least:.4g} on their own. "
            "Raise threshold above that, or keep fewer terms."
        )
    high = 1 / threshold
    while largest(high) > target:
        high *= 10
    return Choice(_crossing(lambda k: largest(k) - target, high))


def by_edf(spectrum: RidgeBasis, edf: float) -> Choice:
    """The k that leaves so many effective slopes, or as near to that as any does."""
    penalised = edf - spectrum.unpenalised
    if edf >= spectrum.rank:
        return Choice(0.0)
    if penalised <= 0:
        return Choice(math.inf)
    high = 2 * float(spectrum.eigenvalues.sum()) / penalised  # each share is below l / k
    return Choice(_crossing(lambda k: spectrum.ridge(k).sum() - edf, high))


def by_folds(spectrum: RidgeBasis, losses: Callable[[Array], Losses], one_se: bool) -> Choice:
    """The k of least held-out error, or the largest within one standard error of it."""
    best = _minimise(spectrum, lambda k: losses(k).rmse)
    k, grid = best.k, _grid(spectrum)[0]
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


def least_allowed(spectrum: RidgeBasis) -> float:
    """The smallest k that GCV, PRESS and cross-validation may choose."""
    grid, limited = _grid(spectrum)
    return float(grid[0]) if limited else 0.0


def _grid(spectrum: RidgeBasis) -> tuple[Array, bool]:
    """Values of k from the least allowed to inf, and whether the limit on edf sets that least."""
    largest, smallest = spectrum.eigenvalues[[0, -1]]
    most = spectrum.unpenalised + MOST_EDF * (spectrum.moments.df - spectrum.unpenalised)
    limited = spectrum.rank > most
    # The best k is near p s^2 / b'b, which no OLS fit can put far below this.
    low = smallest * np.clip(spectrum.remainder**2 / spectrum.moments.nobs / 10, *LEAST_K)
    if limited:
        low = by_edf(spectrum, most).k
    grid = low * np.exp(np.arange(0, math.log(LARGEST_K * largest / low), GRID_STEP))
    if spectrum.rank == spectrum.moments.width and not limited:
        grid = np.append(0.0, grid)
    return np.append(grid, np.inf), limited


def _minimise(spectrum: RidgeBasis, criterion: Criterion, above_ssr: bool = False) -> Choice:
    """The global minimum: the best on a grid, or in any dip of it that might be lower."""
    grid, limited = _grid(spectrum)
    values = _pruned(spectrum, criterion, grid) if above_ssr else criterion(grid)
    best = (float(values.min()), float(grid[values.argmin()]))
    inner = np.flatnonzero((grid > 0) & (grid < np.inf))
    neighbours = np.column_stack([np.append(inner[:1], inner[:-1]), np.append(inner[1:], inner[-1:])])
    for i, near in zip(inner, neighbours, strict=True):
        rise = values[near].max() - values[i] if math.isfinite(values[i]) else math.inf
        if values[i] <= values[near].min() and math.isfinite(rise) and values[i] - rise / 2 < best[0]:
            best = min(best, _bottom_of_dip(criterion, grid[near]))
    return Choice(best[1], at_limit=limited and best[1] == grid[0])


def _bottom_of_dip(criterion: Criterion, ends: Array) -> tuple[float, float]:
    """The least value and its k. PRESS reads every row, so it is asked once for several k, and then interpolated."""
    curve = Chebyshev.interpolate(lambda log_k: criterion(np.exp(log_k)), 8, np.log(ends))
    found = optimize.minimize_scalar(curve, bounds=curve.domain, method="bounded", options={"xatol": LOG_K_ACCURACY})
    is_at_an_end = np.abs(curve.domain - found.x).min() < 100 * LOG_K_ACCURACY
    return (math.inf, math.nan) if is_at_an_end else (float(found.fun), math.exp(found.x))


def _pruned(spectrum: RidgeBasis, criterion: Criterion, grid: Array) -> Array:
    """A criterion that is never below the ssr, which stands in for it wherever that rules a k out."""
    shares = spectrum.ridge(grid)
    values = spectrum.unexplained(shares)
    likely = values <= spectrum.gcv(shares).min() * (spectrum.moments.nobs + 2 * spectrum.rank + 2)
    values[likely] = criterion(grid[likely])
    if (possible := ~likely & (values <= values[likely].min())).any():
        values[possible] = criterion(grid[possible])
    return values


def _crossing(falling: Callable[[float], float], high: float, low: float = 0.0) -> float:
    return float(optimize.brentq(falling, low, high, xtol=TINY, rtol=SETTLED / 1000, maxiter=2000))
