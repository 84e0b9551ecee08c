"""Run every benchmark, and write the table for the manual:  python -m benchmarks"""

import os
import platform
import re
import shutil
import subprocess
import textwrap
from importlib.metadata import version
from pathlib import Path

from tabulate import tabulate

import mcdiag as mc
from benchmarks import (
    advice,
    bootstrap,
    clusters,
    dependence,
    effects,
    folds,
    glm,
    importance,
    iterations,
    jobs,
    large,
    pls_lasso,
    refits,
    searching,
    startup,
    subsets,
)
from benchmarks.recovery import recovery

MODULES = [
    jobs,
    dependence,
    startup,
    searching,
    folds,
    pls_lasso,
    iterations,
    subsets,
    importance,
    bootstrap,
    refits,
    clusters,
    effects,
    glm,
]
TABLE = Path(__file__).parent.parent / "docs" / "ratios.inc"


def ratio(speed):
    return f"{speed:.{0 if speed >= 10 else 1}f}x faster" if speed > 1 else f"{1 / speed:.1f}x its time"


def cells(row):
    ours = f"{row.ours:.1f} s" if row.ours >= 1 else f"{1000 * row.ours:.{0 if row.ours > 0.01 else 1}f} ms"
    goal = "" if row.goal is None else "no slower" if row.goal == 1 else ratio(row.goal).replace(".0x", "x")
    if row.theirs is None:
        return row.job, row.size, ours, row.peer, "skipped: no R", goal
    missed = row.goal is not None and row.theirs / row.ours < row.goal
    return row.job, row.size, ours, row.peer, ratio(row.theirs / row.ours), goal + " (missed)" * missed


def machine():
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    packages = [f"{name} {version(name)}" for name in ("numpy", "pandas", "statsmodels", "scikit-learn")]
    if shutil.which("Rscript"):
        packages.append("R " + subprocess.getoutput("Rscript -e 'cat(format(getRversion()))'"))
    cpu = model[1] if model else platform.processor()
    return f"{os.cpu_count()} cores of an {cpu}; Python {platform.python_version()}, {', '.join(packages)}"


def main():
    mc.show_progress(False)
    rows = []
    for job in (job for module in MODULES for job in module.JOBS):
        for row in job():
            print(*cells(row), sep="  |  ", flush=True)
            rows.append(row)
    chunked, resident = large.in_chunks()
    rows += [chunked, large.on_dask()]
    notes = [
        f"Measured on {machine()}.",
        f"The first job's peak extra memory is {jobs.peak_copies():.2f} copies of its design, by ``tracemalloc``."
        f" With effects it is at most {effects.peak_copies():.2f} copies of the table."
        + (f" The process that fits 50,000,000 rows peaks at {resident:.0f} MB resident." if resident else ""),
        recovery(),
        advice.tried_advice(),
    ]
    table = tabulate(map(cells, rows), ["job", "size", "mcdiag", "peer", "ratio", "goal"], "rst", disable_numparse=True)
    TABLE.write_text("\n\n".join([table, *(textwrap.fill(note, 100) for note in notes)]) + "\n")
    print(TABLE.read_text())


if __name__ == "__main__":
    main()
