"""What Ctrl-C leaves behind, while a prompt or a notebook still holds its traceback."""

import itertools
import threading
import warnings

import numpy as np
import pytest
import threadpoolctl

import mcdiag as mc
from mcdiag import locking, progress
from mcdiag.core import threads
from mcdiag.core.importance.explained import Explained
from mcdiag.data.batch import Batch
from mcdiag.fitting.fit import Fit
from tests.made_up import noise


def interrupt(monkeypatch, owner, name, call=1):
    original, calls = getattr(owner, name), itertools.count(1)

    def interrupted(*args, **kwargs):
        if next(calls) == call:
            raise KeyboardInterrupt
        return original(*args, **kwargs)

    monkeypatch.setattr(owner, name, interrupted)


def blas_threads():
    return [library.num_threads for library in threads._blas().lib_controllers]


def process_state():
    other = threading.Thread(target=locking.one_thread_at_a_time()(int), daemon=True)
    other.start()
    other.join(5)
    return other.is_alive(), blas_threads(), list(warnings.filters), np.getbufsize(), np.geterr()


@pytest.fixture(autouse=True)
def two_threads():
    with threadpoolctl.threadpool_limits(2, "blas"):
        yield


@pytest.mark.parametrize(
    ("job", "owner", "name"),
    [
        (lambda fit, table: mc.compare(fit.ridge(0.1), cv=5), Fit, "loss"),
        (lambda fit, table: fit.ridge(0.1).bootstrap(5), Fit, "refit"),
        (lambda fit, table: fit.importance(orders=10), Explained, "gains"),
        (lambda fit, table: mc.ols("y ~ .", [table] * 5), Batch, "__init__"),
    ],
)
def test_later_jobs_are_as_before(job, owner, name, monkeypatch, capsys):
    table = noise([*range(20), "y"], 200)
    fit = mc.ols("y ~ .", table).fit()
    job(fit, table)
    before = process_state()
    interrupt(monkeypatch, owner, name, 3)
    with pytest.raises(KeyboardInterrupt) as kept:
        job(fit, table)
    assert kept.tb is not None and process_state() == before
    monkeypatch.setattr(progress, "DELAY", -1)
    mc.compare(fit, cv=3)
    assert "folds" in capsys.readouterr().err


def test_only_the_outermost_loop_has_a_bar(hald, monkeypatch, capsys):
    chosen = mc.ols("y ~ .", hald).fit().select("aic")
    monkeypatch.setattr(progress, "DELAY", -1)
    mc.compare(chosen, cv=3)
    printed = capsys.readouterr().err
    assert "folds" in printed and "steps" not in printed


@pytest.mark.parametrize(
    ("job", "unit"),
    [
        (lambda table: mc.ols("y ~ .", table.iloc[:, -5:]).fit().suggest_rows(3), "rounds"),
        (lambda table: mc.lasso("y ~ .", table).fit(0.01, l1_ratio=0.5), "penalties"),
        (lambda table: mc.lasso("y ~ .", table).fit(0.01), "knots"),
        (lambda table: mc.glm("I(y > 0) ~ .", table.iloc[:, -3:], "binomial").fit().anova(), "terms"),
        (lambda table: mc.glm("I(y > 0) ~ .", table.iloc[:, -3:], "binomial").ridge(0.1).trace(), "fits"),
    ],
)
def test_work_outside_folds_and_draws_has_a_bar(job, unit, monkeypatch, capsys):
    monkeypatch.setattr(progress, "DELAY", -1)
    job(noise([*range(40), "y"], 20))
    assert unit in capsys.readouterr().err


@pytest.mark.parametrize("call", [1, 2])
def test_an_interrupt_while_threads_are_taken_or_given_back(call, monkeypatch):
    before = blas_threads()
    if not before:
        pytest.skip("This BLAS has no threads to control.")
    interrupt(monkeypatch, threads._blas().lib_controllers[-1], "set_num_threads", call)
    with pytest.raises(KeyboardInterrupt), threads.borrowed_threads():
        pass
    assert blas_threads() == before


def test_the_next_job_gives_back_threads_that_an_interrupt_kept():
    before, unfinished = blas_threads(), threads.borrowed_threads()
    (lambda: unfinished.__enter__())()
    with threads.borrowed_threads() as count:
        assert count == max(before, default=1)
    assert blas_threads() == before
