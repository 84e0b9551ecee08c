"""linearmodels' fits: by their first stage, or by the unadjusted covariance of a copy that is fitted again."""

import copy
import re
import warnings
from typing import Any

import numpy as np
import pandas as pd

from mcdiag.adapters.columns import slopes_among
from mcdiag.adapters.kinds import fit_facts
from mcdiag.core.inference.first_stage import first_stage
from mcdiag.core.inference.information import marginal, root_of_rows
from mcdiag.design.sources.from_covariance import Estimates, estimates
from mcdiag.errors import McdiagError

AGREEMENT = 1e-6  # between two fits' coefficients, in standard errors
PANELS = ("PanelOLS", "PooledOLS", "RandomEffects", "BetweenOLS", "FirstDifferenceOLS")
_SWITCHES = {"BetweenOLS": "reweight", "RandomEffects": "small_sample"}  # change the estimates, and are not recorded


def linear_model(result: Any) -> Estimates:
    model, kind = result.model, type(result.model).__name__
    plain, columns = _unadjusted(result), _columns(model)
    names, nobs = [str(name) for name in plain.params.index], int(plain.nobs)
    terms = _terms(names, model)
    slopes = slopes_among(columns[plain.params.index], names, terms, f"This {kind} fit", _absorbs_constant(model))
    facts = fit_facts(kind, nobs, [str(name) for name in columns if str(name) not in names])
    return estimates(slopes.root_from(plain.cov.to_numpy()), slopes.names, slopes.terms, nobs, facts)


def instrumented(result: Any) -> Estimates:
    """The first stage is the same for two-stage least squares, LIML and GMM, so the figures are too."""
    model, kind = result.model, type(result.model).__name__
    if not model.endog.shape[1]:
        return linear_model(result)
    columns, roots = _columns(model), np.sqrt(model.weights.ndarray)
    names, first = [str(name) for name in columns], model.exog.shape[1]
    parts = (roots * part.ndarray for part in (model.exog, model.endog, model.instruments))
    fitted, statistics = first_stage(*parts)
    matrix = np.column_stack([model.exog.ndarray, fitted / roots])
    slopes = slopes_among(matrix, names, _terms(names, model), f"This {kind} fit")
    root = marginal(root_of_rows(roots * slopes.with_ones), slopes.after_ones)
    facts = [("Source", f"the {kind} fit's first stage"), ("Rows", f"{len(matrix):,} used")]
    strengths = dict(zip(names[first:], statistics.tolist(), strict=True))
    return estimates(root, slopes.names, slopes.terms, len(matrix), facts, strengths)


def _variables(formula: str) -> set[str]:
    """linearmodels keeps only the formula's text, so its own parser reads that again."""
    from formulaic import Formula

    sides = formula.split("~")[1:]
    if len(sides) > 1:  # as in y ~ x + [endogenous ~ instruments]
        sides = [sides[0].replace("[", "+"), sides[1].replace("]", "")]
    return {factor.expr for side in sides for term in Formula(side) for factor in term.factors}


def _terms(names: list[str], model: Any) -> list[str]:
    """A column's name is the variables of its term, each perhaps followed by a level: ``g[T.b]:x`` is in ``g:x``."""
    if not getattr(model, "formula", None):
        return names
    known = "|".join(map(re.escape, sorted(_variables(model.formula), key=len, reverse=True)))
    with_level = re.compile(rf"({known})(?:\[.*?\])?(?::(?={known})|$)", re.DOTALL)
    return [name if with_level.sub("", name) else ":".join(with_level.findall(name)) for name in names]


def _unadjusted(result: Any) -> Any:
    kind = type(result.model).__name__
    for options in [{}, {_SWITCHES[kind]: True}] if kind in _SWITCHES else [{}]:
        with warnings.catch_warnings(action="ignore"):  # the user's own fit has given them
            plain = copy.copy(result.model).fit(cov_type="unadjusted", **options)
        has_same_columns = plain.params.index.equals(result.params.index)
        if has_same_columns and not (np.abs(plain.params - result.params) > AGREEMENT * plain.std_errors).any():
            return plain
    raise McdiagError(
        f"Fitting this {kind} model again gives other coefficients. Fit it with cov_type='unadjusted', and pass "
        "mc.from_covariance(result.cov)."
    )


def _columns(model: Any) -> pd.DataFrame:
    if type(model).__name__ in PANELS:
        return pd.DataFrame(model.exog.dataframe)
    if type(model).__name__ == "AbsorbingLS":
        return pd.DataFrame(model.exog.pandas)
    return pd.DataFrame(pd.concat([model.exog.pandas, model.endog.pandas], axis=1))


def _absorbs_constant(model: Any) -> bool:
    kind = type(model).__name__
    if kind == "PanelOLS":
        return bool(model.entity_effects or model.time_effects or model.other_effects)
    if kind == "AbsorbingLS":
        return bool(model.has_constant)
    return kind == "FirstDifferenceOLS"
