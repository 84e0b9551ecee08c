"""How often the diagnosis names exactly the planted dependencies, and how often it invents one."""

from tests.made_up import noise, planted, term_sets

SHAPES = [(12, 6), (15, 10), (20, 4), (30, 20), (50, 8), (100, 10), (100, 80), (1000, 30)]


def recovery():
    found = sum(term_sets(table) == groups for table, groups in map(planted, range(10_000, 12_000)))
    invented = sum(bool(term_sets(noise(range(p), n, seed))) for n, p in SHAPES for seed in range(10_000, 10_250))
    return (
        f"``diagnose`` gives exactly the planted sets of terms in {found:,} of 2,000 random designs (one to four "
        "disjoint dependencies of 2 to 5 terms, mixed units, some factors, 60 to 1,000 rows). It reports a dependency "
        f"in {invented} of 2,000 tables of independent columns, from 12 x 6 to 1,000 x 30."
    )
