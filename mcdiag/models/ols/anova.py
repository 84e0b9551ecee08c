"""The analysis of variance of a least-squares fit, term by term."""

import numpy as np
import pandas as pd

from mcdiag.core.inference import anova
from mcdiag.core.inference.wald import FTest, Inference
from mcdiag.core.linalg import ratio
from mcdiag.design.design import Design
from mcdiag.errors import warn
from mcdiag.locking import one_thread_at_a_time
from mcdiag.wording import listing


def term_tests(design: Design, inference: Inference, typ: int) -> dict[str, tuple[float, FTest]]:
    """Each term's sum of squares and its test."""
    encoder, first, solution = design.encoder, design.layout.first_slope, design.solution
    term_of, terms = encoder.owners, [set(term) for term in design.formula.terms]
    crossed = [i for i, term in enumerate(terms) if len(term) > 1 and typ == 2]
    tests: dict[str, tuple[float, FTest]] = {}
    if typ == 3 and first:
        tests[design.formula.intercept_name] = anova.partial(inference, solution, np.arange(1), np.arange(0))
    for i, label in enumerate(encoder.terms):
        columns = np.arange(encoder.starts[i], encoder.starts[i + 1])
        if typ == 1:
            tests[label] = anova.sequential(inference, solution, columns)
        else:
            later = np.flatnonzero(np.isin(term_of, [j for j in crossed if terms[i] < terms[j]]))
            tests[label] = anova.partial(inference, solution, columns + first, later + first)
    return tests


@one_thread_at_a_time()
def anova_table(design: Design, inference: Inference, typ: int) -> pd.DataFrame:
    tests = term_tests(design, inference, typ)
    if untested := [label for label, (_, test) in tests.items() if test.is_beyond_covariance]:
        warn(f"There is no F test for {listing(untested)}: {inference.why_no_test}")
    estimate = inference.estimate
    rows = [(float(test.df_num), squares, test.fvalue, test.pvalue) for squares, test in tests.values()]
    rows.append((estimate.df_resid, estimate.ssr, np.nan, np.nan))
    table = pd.DataFrame(rows, [*tests, "Residual"], ["df", "sum_sq", "F", "PR(>F)"], dtype=float)
    table.insert(2, "mean_sq", ratio(table["sum_sq"].to_numpy(), table["df"].to_numpy()))
    return table
