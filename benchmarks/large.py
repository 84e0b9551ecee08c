"""Data beyond memory: chunks in one process, and Parquet files through two Dask workers."""

import itertools
import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

import mcdiag as mc
from benchmarks.jobs import Row, analysis, correlated
from benchmarks.timing import timed


def _in_chunks():
    """Four tables of 250,000 rows, copied in turn 200 times, so that making them does not fill the time."""
    mc.show_progress(False)
    tables = [correlated(250_000, 20, seed=seed) for seed in range(4)]

    def chunks():
        return (table.copy() for table in itertools.islice(itertools.cycle(tables), 200))

    ours, (params, *_) = timed(lambda: analysis("y ~ .", chunks))
    status = Path("/proc/self/status")
    peak = int(status.read_text().partition("VmHWM:")[2].split()[0]) / 1024 if status.exists() else None
    theirs, _ = timed(lambda: sum((x := table.to_numpy()).T @ x for table in chunks()))
    assert_allclose(params, mc.ols("y ~ .", pd.concat(tables)).fit().params, atol=1e-10)
    return Row(
        "OLS + VIF + COLLIN, in chunks", "50,000,000 x 20", ours, "``X.T @ X`` of each chunk", theirs, None
    ), peak


def in_chunks():
    """The row, and the peak resident megabytes of a fresh process that does the job."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_in_chunks).result()


def on_dask():
    import dask.dataframe as dd
    from distributed import Client

    with tempfile.TemporaryDirectory() as folder:
        for seed in range(20):
            correlated(500_000, 20, seed=seed).to_parquet(Path(folder) / f"{seed}.parquet")
        with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None):
            frame = dd.read_parquet(folder)
            ours, (_, _, vif, _) = timed(lambda: analysis("y ~ .", frame), budget=8)
            theirs, correlations = timed(lambda: frame.corr().compute())
    assert_allclose(vif, np.diag(np.linalg.inv(correlations.iloc[:-1, :-1])), rtol=1e-8)
    return Row("the same, Parquet on two workers", "10,000,000 x 20", ours, "Dask ``corr()``", theirs, None)
