"""Tests of linear hypotheses, as statsmodels' result objects. Its own tests lose digits on raw columns."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from statsmodels.stats.contrast import ContrastResults

from mcdiag.core.inference.wald import Inference
from mcdiag.core.linalg import Array, ratio
from mcdiag.errors import warn


def separate_tests(effect: Array, targets: Array, inference: Inference, contrasts: Array) -> Any:
    """Whether each effect is at its target, by t or by the normal distribution."""
    errors, df = inference.errors(contrasts), inference.df_of(contrasts)
    if len(errors) == 1:  # in the shapes that statsmodels gives
        errors, df = errors.reshape(1, 1), float(np.squeeze(df))
    statistic = ratio(effect - targets, errors)
    if inference.use_t:
        return ContrastResults(effect=effect, t=statistic, sd=errors, df_denom=df)
    return ContrastResults(effect=effect, statistic=statistic, sd=errors, df_denom=df, distribution="norm")


def joint_test(
    inference: Inference, hypothesis: tuple[Array, Array], use_f: bool, scalar: bool, df: int | None = None
) -> Any:
    """Wald's test of all the constraints at once, by F or by chi-square. ``df`` overrides their number."""
    test = replace(inference, use_t=use_f).wald(*hypothesis)
    if test.is_beyond_covariance:
        warn(f"This hypothesis cannot be tested: {inference.why_no_test}")
    df = df or test.df_num
    chi2 = test.fvalue * test.df_num
    statistic = chi2 if scalar else np.array([[chi2]])
    if use_f:
        return ContrastResults(F=statistic / (df or math.nan), df_denom=test.df_denom, df_num=df)
    return ContrastResults(chi2=statistic, df_denom=df, statistic=statistic, distribution="chi2", distargs=(df,))
