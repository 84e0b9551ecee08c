"""Reading a request for a covariance: statsmodels' ``cov_type`` and ``cov_kwds``, or the one that the rows call for."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mcdiag.arguments import choice, flag, number, whole
from mcdiag.core.inference.sandwich import CLUSTERED, HETEROSCEDASTIC, JACKKNIVES, Covariance
from mcdiag.core.linalg import Indices
from mcdiag.core.structure import FREQUENCY, SAMPLING, Grouping, RowStructure
from mcdiag.design.design import Design
from mcdiag.design.structure import require_two
from mcdiag.errors import DataError, McdiagError
from mcdiag.formula.library.periods import period_numbers, require_one_row_each
from mcdiag.wording import counted, listing

_LAGS = ("maxlags", "kernel", "weights_func", "use_correction")
_KEYWORDS = {
    "nonrobust": (),
    "fixed scale": ("scale",),
    **dict.fromkeys(HETEROSCEDASTIC, ()),
    **dict.fromkeys(CLUSTERED, ("groups", "use_correction", "df_correction")),
    "cr2": ("groups",),
    "hac": _LAGS,
    "hac-panel": ("groups", "time", "df_correction", *_LAGS),
    "hac-groupsum": ("time", "df_correction", *_LAGS),
}
_OTHER_SPELLINGS = {"fixed_scale": "fixed scale", "nw-panel": "hac-panel", "nw-groupsum": "hac-groupsum"}


def with_default_covariance(design: Design) -> Design:
    """The one that the rows call for."""
    if design.structure.clusters:
        return with_covariance(design, "CR2" if len(design.structure.clusters) == 1 else "CR1", None, None)
    if design.structure.weight_kind == SAMPLING and design.source.has_rows:
        return with_covariance(design, "survey", None, None)
    return design


def with_requested_covariance(design: Design, cov_type: Any, cov_kwds: Mapping[str, Any] | None, use_t: Any) -> Design:
    """The design with what ``fit()`` was asked for; by default, with the covariance that it has."""
    own = design.covariance
    if cov_type is None and not cov_kwds:
        return design if use_t is None else design.with_covariance(replace(own, use_t=flag("use_t", use_t)))
    if not (columns := design.structure.cluster_columns):
        return with_covariance(design, cov_type or "nonrobust", cov_kwds, use_t)
    if _kind(cov_type or own.name) not in CLUSTERED or "groups" in (cov_kwds or {}):
        raise McdiagError(
            f"The model has cluster={listing(map(repr, columns))}. Leave that out, or else cov_type and cov_kwds."
        )
    use_t = True if use_t is None and "use_t" not in (cov_kwds or {}) else use_t
    return with_covariance(design, cov_type or own.name, cov_kwds, use_t)


def with_covariance(design: Design, cov_type: Any, cov_kwds: Mapping[str, Any] | None, use_t: Any) -> Design:
    """Any groups and times among the ``cov_kwds`` join the design's record of its rows."""
    kind = _kind(cov_type)
    options = {name: value for name, value in (cov_kwds or {}).items() if value is not None}
    given_use_t = options.pop("use_t", None) if use_t is None or options.get("use_t") == use_t else use_t
    if unknown := [name for name in options if name not in _KEYWORDS[kind]]:
        takes = listing(map(repr, _KEYWORDS[kind])) or "no cov_kwds"
        raise McdiagError(f"cov_type={cov_type!r} takes {takes}, but got {unknown[0]!r}.")
    use_t = use_t if given_use_t is None else given_use_t
    covariance = Covariance(
        cov_type, kind, kind in ("nonrobust", "survey", "cr1", "cr2") if use_t is None else flag("use_t", use_t)
    )
    covariance = replace(covariance, keywords={k: v for k, v in options.items() if k not in ("groups", "time")})
    structure = design.structure.as_declared()
    if "groups" in options and structure.time is None:
        _refuse_lags_across_groups(design)
    if structure.weight_kind == SAMPLING and not covariance.needs_rows:
        raise McdiagError(
            f"cov_type={cov_type!r} does not hold with sampling_weights. Leave it out or, if the weights are "
            "precisions, pass them as var_weights."
        )
    if structure.weight_kind == FREQUENCY and kind.startswith("hac"):
        raise McdiagError(f"Repeated rows have no order in time, so cov_type={cov_type!r} takes no freq_weights.")
    if covariance.needs_rows:
        design.rows(f"cov_type={cov_type!r}")
    if kind == "fixed scale":
        scale = number("scale", options.get("scale", 1.0))
        covariance = replace(covariance, scale=scale, description="Standard Errors are based on fixed scale")
    elif kind == "survey":
        description = "Standard errors are from a sandwich, as sampling weights need."
        covariance = replace(covariance, correction="survey", description=description)
    elif kind in HETEROSCEDASTIC:
        description = f"Standard Errors are heteroscedasticity robust ({kind.upper()})"
        covariance = replace(covariance, correction="hac" if kind == "hc1" else None, description=description)
    elif kind in CLUSTERED:
        if "groups" in options or not structure.clusters:
            structure = replace(structure, clusters=_given_clusters(design, _required(covariance, options, "groups")))
        if kind in JACKKNIVES:
            _refuse_spanning_effects(design, structure, cov_type)
        covariance = _clustered(covariance, structure, options)
    elif kind != "nonrobust":
        structure = _in_time(covariance, design, structure, options)
        covariance = _autocorrelated(covariance, structure, options)
    if not flag("df_correction", options.get("df_correction", True)):
        covariance = replace(covariance, df=None)
    return design.with_covariance(covariance, structure)


def _kind(cov_type: Any) -> str:
    if not isinstance(cov_type, str):
        raise McdiagError(f"cov_type must be text such as 'HC3' or 'cluster', not {cov_type!r}.")
    return choice("cov_type", _OTHER_SPELLINGS.get(cov_type.lower(), cov_type.lower()), list(_KEYWORDS))


def _refuse_lags_across_groups(design: Design) -> None:
    for expression in design.formula.expressions:
        if expression.has_lag:
            raise DataError(
                f"{expression} would cross from one of the groups to the next. Give the model unit= and time=."
            )


def _given_clusters(design: Design, given: Any) -> tuple[Grouping, ...]:
    if isinstance(given, list | tuple) and len(given) and np.ndim(given[0]):
        columns = list(given)
    elif np.ndim(given) == 2:
        columns = [column for _, column in given.items()] if isinstance(given, pd.DataFrame) else list(given.T)
    else:
        columns = [given]
    if len(columns) > 2:
        raise McdiagError(f"Errors can be clustered in one way or two, but groups has {len(columns)} columns.")
    return tuple(require_two(_groups(design, column), "groups") for column in columns)


def _refuse_spanning_effects(design: Design, structure: RowStructure, cov_type: str) -> None:
    if design.groupings is not None and design.groupings.spanning([clusters.codes for clusters in structure.clusters]):
        raise DataError(
            f"cov_type={cov_type!r} leaves out each cluster in turn, which would change the fixed effects that "
            'span clusters. Use cov_type="CR2", or write those effects as C() terms.'
        )


def _clustered(covariance: Covariance, structure: RowStructure, options: dict[str, Any]) -> Covariance:
    counts = [clusters.count for clusters in structure.clusters]
    description = f"Standard Errors are robust to cluster correlation ({listing(counts)} clusters)"
    if columns := structure.cluster_columns:
        each = listing(f"{column} ({count:,} clusters)" for column, count in zip(columns, counts, strict=True))
        description = f"Standard errors are robust to correlation within {each}."
    if covariance.kind == "cr2":
        if len(counts) > 1:
            raise McdiagError('CR2 is for clusters of one kind. For two, use cov_type="CR1".')
        description = (
            f"{description.rstrip('.')}. They are CR2's, and each test has Satterthwaite's degrees of freedom. For "
            'those of Stata and fixest, use .fit(cov_type="CR1").'
        )
    correction = "cluster" if flag("use_correction", options.get("use_correction", True)) else None
    return replace(covariance, correction=correction, df=min(counts) - 1, description=description)


def _in_time(covariance: Covariance, design: Design, structure: RowStructure, options: dict[str, Any]) -> RowStructure:
    """The rows' units and periods: the model's own, or else those that statsmodels would take."""
    if structure.time is not None:
        if given := [name for name in ("groups", "time") if name in options]:
            raise McdiagError(f"The model has time={structure.time.column!r}, so leave {given[0]} out of cov_kwds.")
        if covariance.kind == "hac-panel" and structure.unit is None:
            raise McdiagError('The model has no unit, so its rows are one series. Use cov_type="HAC".')
        return structure
    positions = Grouping(np.arange(design.counts.used))
    if covariance.kind == "hac":
        return replace(structure, time=positions)
    if covariance.kind == "hac-groupsum":
        times = _labels(design, _required(covariance, options, "time"), "time")
        time = Grouping(times.to_numpy(dtype=np.intp, copy=True) if _are_counted(times) else period_numbers(times))
        return replace(structure, unit=_until_time_restarts(time.codes), time=time)
    if "time" not in options:
        unit = _groups(design, _required(covariance, options, "groups"))
        if np.count_nonzero(np.diff(unit.codes)) >= unit.count:
            raise DataError(
                f"cov_type={covariance.name!r} needs the table sorted by unit, and within each by time. Or give the "
                "model unit= and time=."
            )
        firsts = np.searchsorted(unit.codes, unit.codes)
        return replace(structure, unit=unit, time=Grouping(positions.codes - firsts))
    times = _labels(design, options["time"], "time")
    time = Grouping(period_numbers(times))
    unit = _groups(design, options["groups"]) if "groups" in options else _until_time_restarts(time.codes)
    structure = replace(structure, unit=unit, time=time)
    require_one_row_each(structure.clock(0), times, pd.Series(unit.codes + 1, name="the unit's number"))
    return structure


def _autocorrelated(covariance: Covariance, structure: RowStructure, options: dict[str, Any]) -> Covariance:
    from statsmodels.stats.sandwich_covariance import kernel_dict

    assert structure.time is not None
    lags = whole("maxlags", _required(covariance, options, "maxlags"), 0, len(structure.time.codes))
    if {"kernel", "weights_func"} <= options.keys():
        raise McdiagError("weights_func is another name for kernel. Give one of them.")
    kernel = options.get("kernel", options.get("weights_func", "bartlett"))
    kernel = kernel if callable(kernel) else kernel_dict[choice("kernel", kernel, list(kernel_dict))]
    default = {"hac": False, "hac-panel": "hac", "hac-groupsum": "cluster"}[covariance.kind]
    description = f"Standard Errors are robust to autocorrelation (HAC), with {counted(lags, 'lag')}"
    unit = structure.unit
    df = None
    if covariance.kind == "hac-groupsum":
        description += ", of each period's sum"
        periods = len(np.unique(require_two(structure.time, "time").codes))
        is_statsmodels_panel = unit is not None and unit.column is None and unit.count > 1
        df = (unit.count if unit is not None and is_statsmodels_panel else periods) - 1
    elif unit is not None:
        description += ", within each unit"
        df = require_two(unit, "groups").count - 1 if covariance.kind == "hac-panel" else None
    return replace(
        covariance,
        lag_weights=np.asarray(kernel(lags), dtype=float),
        correction=_correction(covariance, options.get("use_correction", default)),
        df=df,
        description=description,
    )


def _until_time_restarts(periods: Indices) -> Grouping:
    return Grouping(np.cumsum(np.diff(periods, prepend=periods[0]) < 0))


def _are_counted(times: "pd.Series[Any]") -> bool:
    """statsmodels takes small whole numbers for the periods themselves, whatever their common step."""
    return bool(times.dtype.kind in "iu" and times.min() >= 0 and times.max() <= 2 * len(times))


def _correction(covariance: Covariance, given: Any) -> str | None:
    if covariance.kind == "hac" or not given:
        return "hac" if flag("use_correction", given) else None
    return choice("use_correction", "cluster" if given in ("c", "clu") else given, ("hac", "cluster"))


def _required(covariance: Covariance, options: dict[str, Any], name: str) -> Any:
    if name not in options:
        raise McdiagError(f"cov_type={covariance.name!r} needs cov_kwds={{{name!r}: ...}}.")
    if isinstance(options[name], str):
        raise McdiagError(f"{name} must be the values themselves, not {options[name]!r}.")
    return options[name]


def _labels(design: Design, values: Any, name: str) -> "pd.Series[Any]":
    labels = design.per_row(values, name, as_statsmodels=True)
    if labels.hasnans:
        raise DataError(f"{name} is missing in some of the rows used. Fill it in, or drop those rows.")
    return labels.rename(name)


def _groups(design: Design, values: Any) -> Grouping:
    return Grouping(pd.factorize(_labels(design, values, "groups"))[0])
