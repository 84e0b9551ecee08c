"""Tests of linear hypotheses, as statsmodels' result objects. Its own tests lose digits on raw columns."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from statsmodels.stats.contrast import ContrastResults

from mcdiag.core.inference.wald import Inference
from mcdiag.core.linalg import ratio, weighted_sums
from mcdiag.design.encoding.patsy_spec import read_hypothesis
from mcdiag.errors import warn
from mcdiag.fitting.solved import Solved


def separate_tests(solved: Solved, typed: Any, inference: Inference | None = None) -> Any:
    """Whether each effect is at its target, by t or by the normal distribution. ``inference`` replaces the fit's."""
    inference = inference or solved.inference
    constraints, targets = read_hypothesis(typed, solved.design.layout.param_names)
    contrasts = weighted_sums(solved.testable(constraints, targets, separately=True)[0], inference.estimate.cov_root)
    effect, errors, df = (
        weighted_sums(constraints, solved.params),
        inference.errors(contrasts),
        inference.df_of(contrasts),
    )
    if len(errors) == 1:  # in the shapes that statsmodels gives
        errors, df = errors.reshape(1, 1), float(np.squeeze(df))
    statistic = ratio(effect - targets, errors)
    if inference.use_t:
        return ContrastResults(effect=effect, t=statistic, sd=errors, df_denom=df)
    return ContrastResults(effect=effect, statistic=statistic, sd=errors, df_denom=df, distribution="norm")


def joint_test(
    solved: Solved,
    typed: Any,
    use_f: bool | None,
    scalar: bool = True,
    df: int | None = None,
    inference: Inference | None = None,
) -> Any:
    """Wald's test of all the constraints at once, by F or by chi-square. ``df`` overrides their number."""
    inference = inference or solved.inference
    use_f = inference.use_t if use_f is None else use_f
    hypothesis = solved.testable(*read_hypothesis(typed, solved.design.layout.param_names), separately=False)
    test = replace(inference, use_t=use_f).wald(*hypothesis)
    if test.is_beyond_covariance:
        warn(f"This hypothesis cannot be tested: {inference.why_no_test}")
    df = df or test.df_num
    chi2 = test.fvalue * test.df_num
    statistic = chi2 if scalar else np.array([[chi2]])
    if use_f:
        return ContrastResults(F=statistic / (df or math.nan), df_denom=test.df_denom, df_num=df)
    return ContrastResults(chi2=statistic, df_denom=df, statistic=statistic, distribution="chi2", distargs=(df,))
