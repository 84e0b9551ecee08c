"""Reading a request for a covariance: statsmodels' ``cov_type`` and ``cov_kwds``, or a column of clusters."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mcdiag.arguments import choice, flag, number, whole
from mcdiag.core.linalg import Indices
from mcdiag.core.robust import CLUSTERED, HETEROSCEDASTIC, Covariance
from mcdiag.design.design import Design
from mcdiag.errors import DataError, McdiagError
from mcdiag.wording import counted, listing

_LAGS = ("maxlags", "kernel", "weights_func", "use_correction")
_KEYWORDS = {
    "nonrobust": (),
    "fixed scale": ("scale",),
    **dict.fromkeys(HETEROSCEDASTIC, ()),
    **dict.fromkeys(CLUSTERED, ("groups", "use_correction", "df_correction")),
    "hac": _LAGS,
    "hac-panel": ("groups", "time", "df_correction", *_LAGS),
    "hac-groupsum": ("time", "df_correction", *_LAGS),
}
_OTHER_SPELLINGS = {"fixed_scale": "fixed scale", "nw-panel": "hac-panel", "nw-groupsum": "hac-groupsum"}


def by_column(name: str, codes: Indices) -> Covariance:
    """What ``cluster=name`` asks for."""
    count = _count(codes, repr(name))
    description = f"Standard errors are robust to correlation within {name} ({count:,} clusters)."
    return Covariance(
        "cluster", "cluster", True, (codes,), correction="cluster", df=count - 1, description=description, column=name
    )


def with_requested_covariance(design: Design, cov_type: Any, cov_kwds: Mapping[str, Any] | None, use_t: Any) -> Design:
    """The design with what ``fit()`` was asked for; by default, with the covariance that it has."""
    own = design.covariance
    if own.column is not None and (cov_kwds or cov_type not in (None, "cluster")):
        raise McdiagError(f"The model has cluster={own.column!r}. Leave that out, or else cov_type and cov_kwds.")
    if own.column is None and (cov_type is not None or cov_kwds):
        return design.with_covariance(read_covariance(design, cov_type or "nonrobust", cov_kwds, use_t))
    return design if use_t is None else design.with_covariance(replace(own, use_t=flag("use_t", use_t)))


def read_covariance(design: Design, cov_type: Any, cov_kwds: Mapping[str, Any] | None, use_t: Any) -> Covariance:
    if not isinstance(cov_type, str):
        raise McdiagError(f"cov_type must be text such as 'HC3' or 'cluster', not {cov_type!r}.")
    kind = choice("cov_type", _OTHER_SPELLINGS.get(cov_type.lower(), cov_type.lower()), list(_KEYWORDS))
    options = {name: value for name, value in (cov_kwds or {}).items() if value is not None}
    given_use_t = options.pop("use_t", None) if use_t is None or options.get("use_t") == use_t else use_t
    if unknown := [name for name in options if name not in _KEYWORDS[kind]]:
        takes = listing(map(repr, _KEYWORDS[kind])) or "no cov_kwds"
        raise McdiagError(f"cov_type={cov_type!r} takes {takes}, but got {unknown[0]!r}.")
    use_t = use_t if given_use_t is None else given_use_t
    covariance = Covariance(cov_type, kind, kind == "nonrobust" if use_t is None else flag("use_t", use_t))
    covariance = replace(covariance, keywords={k: v for k, v in options.items() if k not in ("groups", "time")})
    if kind == "nonrobust":
        return covariance
    if kind == "fixed scale":
        scale = number("scale", options.get("scale", 1.0))
        return replace(covariance, scale=scale, description="Standard Errors are based on fixed scale")
    design.rows(f"cov_type={cov_type!r}")
    if kind in HETEROSCEDASTIC:
        description = f"Standard Errors are heteroscedasticity robust ({kind.upper()})"
        return replace(covariance, correction="hac" if kind == "hc1" else None, description=description)
    covariance = (_clustered if kind in CLUSTERED else _autocorrelated)(covariance, design, options)
    return covariance if flag("df_correction", options.get("df_correction", True)) else replace(covariance, df=None)


def _clustered(covariance: Covariance, design: Design, options: dict[str, Any]) -> Covariance:
    given = _required(covariance, options, "groups")
    if isinstance(given, list | tuple) and len(given) and np.ndim(given[0]):
        columns = list(given)
    elif np.ndim(given) == 2:
        columns = [column for _, column in given.items()] if isinstance(given, pd.DataFrame) else list(given.T)
    else:
        columns = [given]
    if len(columns) > 2:
        raise McdiagError(f"Errors can be clustered in one way or two, but groups has {len(columns)} columns.")
    groups = tuple(_codes(design, column, "groups") for column in columns)
    counts = [_count(codes, "groups") for codes in groups]
    return replace(
        covariance,
        groups=groups,
        correction="cluster" if flag("use_correction", options.get("use_correction", True)) else None,
        df=min(counts) - 1,
        description=f"Standard Errors are robust to cluster correlation ({listing(counts)} clusters)",
    )


def _autocorrelated(covariance: Covariance, design: Design, options: dict[str, Any]) -> Covariance:
    from statsmodels.stats.sandwich_covariance import kernel_dict

    lags = whole("maxlags", _required(covariance, options, "maxlags"), 0, design.as_fitted.nobs)
    if {"kernel", "weights_func"} <= options.keys():
        raise McdiagError("weights_func is another name for kernel. Give one of them.")
    kernel = options.get("kernel", options.get("weights_func", "bartlett"))
    kernel = kernel if callable(kernel) else kernel_dict[choice("kernel", kernel, list(kernel_dict))]
    default = {"hac": False, "hac-panel": "hac", "hac-groupsum": "cluster"}[covariance.kind]
    covariance = replace(
        covariance,
        lag_weights=np.asarray(kernel(lags), dtype=float),
        correction=_correction(covariance, options.get("use_correction", default)),
        description=f"Standard Errors are robust to autocorrelation (HAC), with {counted(lags, 'lag')}",
    )
    if covariance.kind == "hac":
        return covariance
    if covariance.kind == "hac-groupsum":
        time = _periods(design, _required(covariance, options, "time"))
        panels = int((np.diff(time) < 0).sum()) + 1  # as statsmodels counts them
        df = (panels if panels > 1 else _count(np.unique(time, return_inverse=True)[1], "time")) - 1
        return replace(covariance, time=time, df=df, description=f"{covariance.description}, of each period's sum")
    units = _units(covariance, design, options)
    description = f"{covariance.description}, within each unit"
    return replace(covariance, groups=(units,), df=_count(units, "groups") - 1, description=description)


def _units(covariance: Covariance, design: Design, options: dict[str, Any]) -> Indices:
    """A panel's units, from their labels or from where the time starts again."""
    time = _periods(design, options["time"]) if "time" in options else None
    if time is not None and "groups" not in options:
        return np.cumsum(np.diff(time, prepend=time[0]) < 0)
    units = _codes(design, _required(covariance, options, "groups"), "groups")
    same_unit = np.diff(units) == 0
    if (~same_unit).sum() > units.max() or (time is not None and (np.diff(time)[same_unit] < 0).any()):
        raise DataError(f"cov_type={covariance.name!r} needs the table sorted by unit, and within each by time.")
    return units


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
    return labels


def _codes(design: Design, values: Any, name: str) -> Indices:
    return pd.factorize(_labels(design, values, name))[0]


def _periods(design: Design, values: Any) -> Indices:
    """Small whole numbers keep their gaps, as in statsmodels. Any other times are numbered in order."""
    time = _labels(design, values, "time")
    if time.dtype.kind in "iu" and time.min() >= 0 and time.max() <= 2 * len(time):
        return time.to_numpy(dtype=np.dtype(np.intp), copy=True)
    return pd.factorize(time, sort=True)[0]


def _count(codes: Indices, name: str) -> int:
    if not codes.any():
        raise DataError(f"{name} has only one value in the rows used, and this covariance needs at least two.")
    return int(codes.max()) + 1
