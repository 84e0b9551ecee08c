"""Made-up tables for the tests."""

import tracemalloc

import numpy as np
import pandas as pd

import mcdiag as mc


def noise(columns, rows=200, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).standard_normal((rows, len(columns))), columns=list(columns))


def mixed(rows=60, seed=0):
    """Correlated numbers, whole numbers, two factors, a truth value and weights."""
    generator = np.random.default_rng(seed)
    table = noise("abcy", rows, seed)
    table["b"] = table.a + 0.3 * table.b + 5
    table["c"] = np.exp(table.c / 2)
    table["k"] = generator.integers(1, 5, rows)
    table["g"] = generator.permutation(np.resize(list("pqr"), rows))
    table["h"] = generator.permutation(np.resize(list("uv"), rows))
    table["t"] = generator.random(rows) < 0.5
    table["w"] = generator.uniform(0.5, 3, rows)
    table["y"] += table.a - table.b + table.c + (table.g == "q")
    return table


def panel(firms=12, years=8, seed=0, gaps=True):
    """Firms over years from 2000, in no order, with an effect for each firm. With ``gaps``, a tenth of it is absent."""
    table = noise("aby", firms * years, seed)
    firm = np.repeat(np.arange(firms), years)
    table["a"] += np.sin(firm)
    table["y"] += table.a + np.cos(firm)
    table = table.assign(firm=[f"f{i}" for i in firm], year=2000 + np.tile(np.arange(years), firms))
    return table.sample(frac=0.9 if gaps else 1, random_state=seed)


def sentences(result):
    return " ".join(str(result).split())


def conditioned(rows, width, condition, seed=0):
    """Predictors x1, x2, ... with about this condition number, and a response."""
    generator = np.random.default_rng(seed)
    rotation = np.linalg.qr(generator.standard_normal((width, width)))[0]
    x = generator.standard_normal((rows, width)) * np.geomspace(1, 1 / condition, width) @ rotation
    x = (x + generator.uniform(-1, 1, width)) * 10.0 ** generator.integers(-3, 4, width)
    table = pd.DataFrame(x, columns=[f"x{j + 1}" for j in range(width)])
    return table.assign(y=(x / x.std(axis=0)).sum(axis=1) + generator.standard_normal(rows))


def planted(seed, rows=None):
    """One to four disjoint dependencies of 2 to 5 terms, in mixed units, some with a factor; and their terms."""
    generator = np.random.default_rng(seed)
    rows = rows or int(generator.choice([60, 200, 1000]))
    columns, groups = {}, []
    for group in "abcd"[: generator.integers(1, 5)]:
        names = [f"{group}{i}" for i in range(generator.integers(2, 6))]
        total = np.zeros(rows)
        for name in names[:-1]:
            if name.endswith("0") and generator.random() < 0.3:
                codes = generator.permutation(np.arange(rows) % 3)
                columns[name], part = np.array(list("pqr"))[codes], generator.permutation([-1.2, 0, 1.2])[codes]
            else:
                columns[name] = part = generator.standard_normal(rows)
            total += generator.choice([-1, 1]) * generator.uniform(0.5, 1.5) * part
        columns[names[-1]] = total + total.std() * 10 ** generator.uniform(-3, -0.8) * generator.standard_normal(rows)
        groups.append(frozenset(names))
    columns |= {f"z{i}": generator.standard_normal(rows) for i in range(generator.integers(0, 6))}
    for name, values in columns.items():
        if values.dtype.kind == "f":
            columns[name] = (values + generator.uniform(-20, 20)) * 10 ** generator.uniform(-3, 3)
    return pd.DataFrame(columns)[generator.permutation(list(columns))], set(groups)


def term_sets(*arguments):
    """The dependencies that a diagnosis finds, in the form that ``planted`` gives them."""
    return {frozenset(dependency.terms) for dependency in mc.diagnose(*arguments).dependencies}


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
