"""Timing a call in Python, or a job in R."""

import json
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np


def timed(work, budget=3.0):
    """The median seconds of at least three calls (one, if it is slow), and the last answer."""
    times = []
    while not times or (sum(times) < budget and len(times) < 300) or (len(times) < 3 and sum(times) < 20):
        if not times or times[-1] > 0.02:
            time.sleep(0.2)  # BLAS threads spin for a while after the call before
        started = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - started)
    return float(np.median(times)), answer


def timed_in_r(job, table, **options):
    """The seconds and the answer of one job of peers.R on a numeric table; None without R."""
    if not shutil.which("Rscript"):
        return None
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table"
        table.to_numpy(dtype=float).T.tofile(path)
        request = json.dumps({"job": job, "path": str(path), "names": list(table.columns), **options})
        script = Path(__file__).with_name("peers.R")
        reply = json.loads(subprocess.run(["Rscript", script, request], stdout=subprocess.PIPE, check=True).stdout)
    return reply["seconds"], np.array(reply["answer"])
