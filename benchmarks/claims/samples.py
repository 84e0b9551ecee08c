"""Tables with a known truth. Unless one says otherwise, x1 has the coefficient 1 and every other column has 0."""

import numpy as np
import pandas as pd
from scipy import signal, special


def collinear(rng, rows, columns=2, r=0.9):
    """Normal predictors, each pair with the correlation r."""
    values = np.sqrt(r) * rng.normal(size=(rows, 1)) + np.sqrt(1 - r) * rng.normal(size=(rows, columns))
    return pd.DataFrame(values, columns=[f"x{j + 1}" for j in range(columns)])


def plain(rng, rows, columns=2, slope=1.0):
    table = collinear(rng, rows, columns)
    return table.assign(y=slope * table.x1 + rng.normal(size=rows))


def uneven_noise(rng, rows):
    table = collinear(rng, rows)
    return table.assign(y=table.x1 + rng.normal(size=rows) * (0.5 + abs(table.x1 - table.x2)))


def with_rare_level(rng, rows, rare):
    return plain(rng, rows).assign(g=["rare"] * rare + ["a", "b"] * ((rows - rare) // 2))


def weighted(rng, table, spread):
    """The logs of the weights have the standard deviation ``spread``."""
    return table.assign(w=rng.lognormal(0, spread, len(table)))


def repeated(rng, rows):
    """Rows of whole numbers, each with the count of its copies."""
    table = collinear(rng, rows).round()
    return table.assign(y=table.x1 + rng.integers(-1, 2, rows)).value_counts().rename("n").reset_index()


def grouped(rng, **groupings):
    """Each group of each grouping has a part of its own in the predictors and in the error."""
    rows = len(next(iter(groupings.values())))
    table, errors = collinear(rng, rows), rng.normal(size=rows)
    for codes in groupings.values():
        table += collinear(rng, codes.max() + 1).to_numpy()[codes]
        errors += rng.normal(size=codes.max() + 1)[codes]
    return table.assign(y=table.x1 + errors, **groupings)


def clustered(rng, sizes):
    return grouped(rng, g=np.repeat(np.arange(len(sizes)), sizes))


def crossed(rng, first, second):
    g, h = np.divmod(np.arange(first * second), second)
    return grouped(rng, g=g, h=h)


def autoregressive(shocks, rho):
    """Along the last axis."""
    return signal.lfilter([1], [1, -rho], shocks)


def panel(rng, units, periods, rho):
    """The predictors and the errors are autoregressive, and have run for 100 periods before the first."""
    x1, x2, errors = autoregressive(rng.normal(size=(3, units, periods + 100)), rho)[..., 100:].reshape(3, -1)
    unit, t = np.divmod(np.arange(units * periods), periods)
    return pd.DataFrame({"x1": x1, "x2": x1 + x2, "y": x1 + errors, "unit": unit, "t": t})


def trending(rng, periods, rho):
    table = panel(rng, 1, periods, rho)
    return table.assign(x1=table.x1 + table.t / 5, y=table.y + table.t / 5)


def dynamic(rng, units, periods, rho):
    """The response has rho times its last value, and a level for each unit."""
    x1 = autoregressive(rng.normal(size=(units, periods + 100)), 0.5)
    y = autoregressive(x1 + rng.normal(size=x1.shape) + rng.normal(size=(units, 1)), rho)
    unit, t = np.divmod(np.arange(units * periods), periods)
    return pd.DataFrame({"x1": x1[:, 100:].ravel(), "y": y[:, 100:].ravel(), "unit": unit, "t": t})


def binary(rng, table, intercept=0.0, slope=1.0):
    return table.assign(y=rng.binomial(1, special.expit(intercept + slope * table.x1)))


def counts(rng, table, spread=0.0):
    """Poisson, about a mean that has a lognormal factor of this ``spread``."""
    return table.assign(y=rng.poisson(np.exp(table.x1) * rng.lognormal(0, spread, len(table))))


def positive(rng, table):
    return table.assign(y=rng.gamma(2, np.exp(table.x1) / 2))
