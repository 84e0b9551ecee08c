"""The covariance whose tests hold their size in small samples, for a fit whose own may not.

A sandwich is too small, and too variable for the normal distribution, when a few rows, clusters or periods carry a
coefficient. CR2 corrects both. So one rule serves every sandwich: CR2, over the sets of rows that are independent.
"""

from dataclasses import replace

import numpy as np

from mcdiag.core.inference.sandwich import HETEROSCEDASTIC, Covariance
from mcdiag.core.structure import FREQUENCY, Grouping
from mcdiag.design.design import Design
from mcdiag.design.structure import FEWEST_SETS, RowSets, widest

SLIGHT_LEVERAGE = 0.02  # below it in every row, each coefficient rests on 50 rows or more
FIXED_SCALE = ("Binomial", "Poisson", "NegativeBinomial")  # the families whose scale is not estimated


def safer_design(design: Design) -> Design:
    """The design itself, if its own tests need no correction."""
    covariance, structure = design.covariance, design.structure
    if not covariance.needs_rows:
        if covariance.use_t or covariance.kind == "fixed scale" or design.formula.family in FIXED_SCALE:
            return design
        description = "The safer tests use t, since the scale is estimated."
        return design.with_covariance(replace(covariance, use_t=True, description=description))
    if covariance.kind == "cr2" and covariance.use_t:
        return design
    design.rows("safer()")
    if structure.clusters and widest(structure.clusters) is None:
        return _with_cr2(design, [RowSets(clusters, "cluster") for clusters in structure.clusters])
    sets = design.row_sets if structure.clusters or covariance.lag_weights is not None else None
    return _with_cr2(design, [] if sets is None else [sets])


def needs_no_check(design: Design, predictors: Design) -> bool:
    """Whether a sandwich over single rows has so many that matter that CR2, which costs far more, would agree with it.

    ``predictors`` have the weights that the fit gives the rows.
    """
    kind, moments = design.covariance.kind, design.as_fitted
    if kind not in HETEROSCEDASTIC:
        return False
    if kind in ("hc0", "survey") and moments.absorbed_df > SLIGHT_LEVERAGE * moments.nobs:
        return False  # these make no allowance for what fixed effects take
    rows = predictors.rows("safer()").one_copy
    return bool((predictors.solution.leverage(rows.predictors) * rows.root_weights() ** 2).max() < SLIGHT_LEVERAGE)


def with_sandwich_of_draws(design: Design) -> Design:
    """With a sandwich that takes as independent what a bootstrap draws. ``safer_design`` corrects one over rows."""
    sets = design.row_sets
    if sets is None and design.groupings is not None:
        sets = RowSets(Grouping(design.groupings.codes[:, 0].astype(np.intp)), "group")
    if sets is None:
        return design.with_covariance(Covariance("HC1", "hc1", correction="hac"))
    return _with_cr2(design, [sets])


def _with_cr2(design: Design, independent: list[RowSets]) -> Design:
    """With no sets given, each row is independent."""
    sets = [_in_blocks(each) if each.are_in_order else each for each in independent]
    structure = replace(design.structure, clusters=tuple(each.groups for each in sets))
    over = " and ".join(f"{each.groups.count:,} {each.noun}" for each in sets) or "single rows"
    description = f"The safer standard errors are CR2's over {over}, with Satterthwaite's degrees of freedom."
    df = min((each.groups.count - 1 for each in sets), default=None)
    covariance = Covariance("CR2", "cr2", df=df, description=description)
    if structure.weight_kind == FREQUENCY and not sets:  # a row is then not one observation
        name, correction = ("HC3", None) if design.effects is None else ("HC1", "hac")
        description = f"The safer standard errors are {name}'s, and the tests use t."
        covariance = Covariance(name, name.lower(), correction=correction, description=description)
    return design.with_covariance(covariance, structure)


def _in_blocks(periods: RowSets) -> RowSets:
    """Long blocks are nearly independent (Bester, Conley and Hansen). T periods make 0.4 T^(2/3) of them."""
    found, places = np.unique(periods.groups.codes, return_inverse=True)
    count = min(max(int(0.4 * len(found) ** (2 / 3)), FEWEST_SETS), len(found))
    return RowSets(Grouping(places * count // len(found)), "time block")
