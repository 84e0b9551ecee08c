"""Run the studies, and write the table for the manual:  python -m benchmarks.claims [topic ...]

With topics, only those are run, and nothing is written. The exit status is 1 if a claim misses its bar.
"""

import argparse
import sys
from pathlib import Path

from tabulate import tabulate

import mcdiag as mc
from benchmarks.claims.studies import STUDIES

TABLE = Path(__file__).parents[2] / "docs" / "claims.inc"
HEADERS = ["topic", "claim", "setting", "usual", "safer", "samples"]
BROKEN, MISSED = " (an assumption fails)", " (missed)"


def cells(study):
    rates, made = study.run()
    if not made:
        return study.claim, study.setting, "withheld", "", f"{study.samples:,}"
    usual, last = (f"{100 * rate:.1f}%" for rate in rates[[0, -1]])
    remark = BROKEN if not study.assumptions_hold else MISSED if study.shortfall(rates[-1]) > 0 else ""
    return study.claim, study.setting + remark, usual, "" if last == usual else last, f"{made:,}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="*", metavar="topic", help=", ".join(STUDIES))
    topics = parser.parse_args().topics
    if unknown := [topic for topic in topics if topic not in STUDIES]:
        parser.error(f"there is no topic {unknown[0]!r}; choose from {', '.join(STUDIES)}")
    mc.show_progress(False)
    rows = []
    for topic in topics or STUDIES:
        for study in STUDIES[topic]:
            rows.append((topic, *cells(study)))
            print(*rows[-1], sep="  |  ", flush=True)
    if not topics:
        TABLE.write_text(tabulate(rows, HEADERS, "rst", disable_numparse=True) + "\n")
    return int(any(row[2].endswith(MISSED) for row in rows))


if __name__ == "__main__":
    sys.exit(main())
