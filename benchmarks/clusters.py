"""Clustered errors, from formula and DataFrame, beside one Gram matrix and beside R's sandwich."""

import numpy as np
from numpy.testing import assert_allclose

import mcdiag as mc
from benchmarks.jobs import Row, beside_r, correlated, gram_seconds, written_out
from benchmarks.timing import timed, timed_in_r


def errors_and_tests(formula, table, cov_type):
    fit = mc.ols(formula, table, cluster="g").fit(cov_type)
    return np.append(fit.bse, fit.pvalues)


def tall():
    """The rows are independent, so with many clusters the errors are close to the ordinary ones."""
    table = correlated(2_000_000, 25)
    formula, gram = written_out(table), gram_seconds(table)
    ordinary = mc.ols(formula, table).fit().bse
    for cov_type, count in [("CR1", 1000), ("CR2", 10), ("CR2", 1000), ("CR2", 100_000), ("CR2", 1_000_000)]:
        data = table.assign(g=np.arange(len(table)) * count // len(table))
        ours, answer = timed(lambda: errors_and_tests(formula, data, cov_type))  # noqa: B023
        assert_allclose(answer[: len(ordinary)], ordinary, rtol=4 / np.sqrt(count))
        yield Row(f"{cov_type} tests, {count:,} clusters", "2,000,000 x 25", ours, "``X.T @ X``", gram, 1 / 4)


def beside_sandwich():
    """R gives the errors alone, with no degrees of freedom."""
    table = correlated(20_000, 10)
    formula, data = written_out(table), table.assign(g=np.arange(len(table)) // 100)
    ours, answer = timed(lambda: errors_and_tests(formula, data, "CR2"))
    reply, errors = timed_in_r("cr2", data, formula=formula), answer[: len(answer) // 2]
    yield beside_r("CR2 tests, 200 clusters", "20,000 x 10", ours, "R ``vcovCL``, HC2", 2, reply, errors, rtol=1e-6)


JOBS = [tall, beside_sandwich]
