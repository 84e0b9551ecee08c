"""The analysis of deviance of a GLM, term by term."""

import functools
from collections.abc import Callable, Iterator
from typing import cast

import numpy as np
import pandas as pd
from scipy import special

from mcdiag.core.glm.likelihood import has_unit_scale
from mcdiag.core.inference import anova
from mcdiag.core.linalg import Indices
from mcdiag.design.design import Design
from mcdiag.errors import warn
from mcdiag.fitting.fit import Fit
from mcdiag.fitting.glm.maximum import Maximum
from mcdiag.fitting.leaving_out import with_columns
from mcdiag.fitting.solved import Solved
from mcdiag.progress import track
from mcdiag.wording import listing

Terms = frozenset[int]


def deviance_table(fit: Fit, typ: int) -> pd.DataFrame:
    """Each term is tested in the model that has it and the terms that it is taken after."""
    full, layout = cast("Maximum", fit.solved), fit.design.layout
    is_wald = fit.design.covariance.kind != "nonrobust" or not fit.estimator.is_plain
    is_f = fit.design.covariance.use_t if is_wald else not has_unit_scale(full.specification.family)
    solved, rows = _fitter(fit), []
    for term, others in enumerate(track(_taken_after(fit.design, typ), "terms", len(layout.terms))):
        smaller, larger = solved(others), solved(others | {term})
        df, fall = smaller.df_resid - larger.df_resid, max(smaller.misfit - larger.misfit, 0.0)
        if not df:
            chi2 = pvalue = np.nan
        elif is_wald:
            chi2, pvalue = _wald(larger, layout.params_of(term))
        else:
            chi2 = fall / full.scale
            pvalue = special.fdtrc(df, full.df_resid, chi2 / df) if is_f else special.chdtrc(df, chi2)
        rows.append((df, fall if df else 0.0, chi2 / df if is_f and df else chi2, pvalue))
    name = "F" if is_f else "chi2"
    rows.append((full.df_resid, full.misfit, np.nan, np.nan))
    table = pd.DataFrame(rows, [*layout.terms, "Residual"], ["df", "deviance", name, f"PR(>{name})"], dtype=float)
    if untested := [
        term for term, (df, *_, pvalue) in zip(layout.terms, rows, strict=False) if df and np.isnan(pvalue)
    ]:
        warn(f"There is no test for {listing(untested)}: {full.inference.why_no_test}")
    if is_wald and fit.safer_tests is not None and fit.safer_tests.covariance and (safer := fit.safer()) is not fit:
        table[f"safer PR(>{name})"] = deviance_table(safer, typ).iloc[:, 3]
    return table


def _taken_after(design: Design, typ: int) -> Iterator[Terms]:
    terms = [set(term) for term in design.formula.terms]
    for i, own in enumerate(terms):
        if typ == 1:
            yield frozenset(range(i))
        else:
            yield frozenset(j for j, other in enumerate(terms) if j != i and not (typ == 2 and own < other))


def _fitter(fit: Fit) -> Callable[[Terms], Solved]:
    layout = fit.design.layout

    @functools.lru_cache(maxsize=3)  # each holds rows
    def solved(terms: Terms) -> Solved:
        return fit.solved if len(terms) == len(layout.terms) else with_columns(fit, np.isin(layout.owners, [*terms]))

    return solved


def _wald(solved: Solved, params: Indices) -> tuple[float, float]:
    inference = solved.inference
    test = anova.added_last(inference, params)
    return test.fvalue * test.df_num, inference.pvalue_of(test)
