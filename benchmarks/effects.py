"""Two fixed effects in a linear and a Poisson model, beside fixest."""

import os
import tracemalloc

import numpy as np

import mcdiag as mc
from benchmarks.jobs import beside_r, correlated, written_out
from benchmarks.timing import timed, timed_in_r

ROWS = 1_000_000
COUNTS = 600_000


def with_effects(first, second):
    generator, table = np.random.default_rng(1), correlated(ROWS, 10)
    formula = written_out(table) + " | first + second"
    for name in table.columns:
        table[name] += sum(generator.standard_normal(codes.max() + 1)[codes] for codes in (first, second))
    return formula, table.assign(first=first, second=second)


def units_by_periods():
    return with_effects(*np.divmod(np.arange(ROWS), 20))


def in_random_order():
    formula, table = units_by_periods()
    return formula, table.sample(frac=1, random_state=0, ignore_index=True)


def workers_in_firms():
    """One worker in ten changes firm, once."""
    generator, (worker, year) = np.random.default_rng(2), np.divmod(np.arange(ROWS), 10)
    before, after = generator.integers(5000, size=(2, ROWS // 10))
    moves_in = np.where(generator.random(ROWS // 10) < 0.1, generator.integers(1, 10, ROWS // 10), 10)
    return with_effects(worker, np.where(year < moves_in[worker], before[worker], after[worker]))


def slopes_and_vifs(formula, table):
    fit = mc.ols(formula, table).fit()
    return np.append(fit.params, fit.vif().to_frame()["vif"])


def two_effects():
    for job, make in [
        ("50,000 units, 20 periods", units_by_periods),
        ("the same, in random order", in_random_order),
        ("100,000 workers, 5,000 firms", workers_in_firms),
    ]:
        formula, table = make()
        ours, answer = timed(lambda formula=formula, table=table: slopes_and_vifs(formula, table))
        reply = timed_in_r("feols", table, formula=formula, threads=os.cpu_count())
        yield beside_r(f"effects + VIF: {job}", "1,000,000 x 10", ours, "R ``fixest``", 3, reply, answer, rtol=1e-4)


def counts_with_effects():
    """30,000 units, each seen 20 times among 500 markets."""
    generator, table = np.random.default_rng(3), correlated(COUNTS, 8)
    formula, x = written_out(table) + " | first + second", table.drop(columns="y")
    first, second = np.arange(COUNTS) // 20, generator.integers(500, size=COUNTS)
    effects = sum(generator.normal(0, 0.5, codes.max() + 1)[codes] for codes in (first, second))
    y = generator.poisson(np.exp(x @ np.linspace(-0.2, 0.2, 8) + effects)).astype(float)
    return formula, table.assign(y=y, first=first, second=second)


def poisson_slopes_and_errors(formula, table):
    fit = mc.glm(formula, table, "poisson").fit()
    return np.append(fit.params, fit.bse)


def poisson_with_two_effects():
    formula, table = counts_with_effects()
    ours, answer = timed(lambda: poisson_slopes_and_errors(formula, table))
    reply = timed_in_r("fepois", table, formula=formula, threads=os.cpu_count())
    job = "Poisson with effects: 30,000 units, 500 markets"
    yield beside_r(job, "600,000 x 8", ours, "R ``fixest``", 3, reply, answer, rtol=1e-4)


def peak_copies():
    """The largest of the jobs' peak extra memory, in copies of the table."""
    copies = []
    for make, job in [
        (units_by_periods, slopes_and_vifs),
        (workers_in_firms, slopes_and_vifs),
        (counts_with_effects, poisson_slopes_and_errors),
    ]:
        formula, table = make()
        tracemalloc.start()
        job(formula, table)
        copies.append(tracemalloc.get_traced_memory()[1] / table.memory_usage().sum())
        tracemalloc.stop()
    return max(copies)


JOBS = [two_effects, poisson_with_two_effects]
