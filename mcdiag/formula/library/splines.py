"""R's ``ns``: cubic splines that go on as straight lines beyond the boundary knots."""

from typing import Any

import numpy as np

from mcdiag.core.linalg import Array
from mcdiag.formula.evaluate.operators import floats
from mcdiag.formula.library.transforms import Transform, require_room, spline_columns

_DEGREE = 3


class NaturalSpline(Transform):
    """The B-splines' combinations with no curvature at either end. Knots need quantiles, so it keeps the values."""

    def __init__(
        self,
        x: Any,
        df: Any = None,
        knots: Any = None,
        intercept: bool = False,
        Boundary_knots: Any = None,  # noqa: N803
    ) -> None:
        if np.ndim(x) != 1 or (df is not None and knots is not None):
            raise ValueError("ns() takes one variable, and either df or knots")
        require_room(len(x), spline_columns(df, knots))
        self.inner_count = 0 if df is None else int(df) - 1 - bool(intercept)
        if self.inner_count < 0:
            raise ValueError(f"df must be at least {1 + bool(intercept)}")
        self.values = floats(x)
        self.intercept = bool(intercept)
        self.inner = None if knots is None else np.sort(np.ravel(floats(knots)))
        self.ends = None if Boundary_knots is None else np.sort(floats(Boundary_knots))

    def merge(self, other: "NaturalSpline") -> None:
        self.values = np.append(self.values, other.values)

    def finish(self) -> None:
        from scipy.interpolate import BSpline

        low, high = (self.values.min(), self.values.max()) if self.ends is None else self.ends
        inner = self.inner
        if inner is None:
            inside = self.values[(low <= self.values) & (self.values <= high)]
            inner = np.quantile(inside, np.arange(1, self.inner_count + 1) / (self.inner_count + 1))
        if not low < high or not ((low < inner) & (inner < high)).all():
            raise ValueError(f"its knots must lie strictly between {low:g} and {high:g}. Give knots that do")
        knots = np.concatenate([[low] * (_DEGREE + 1), inner, [high] * (_DEGREE + 1)])
        each = np.eye(len(inner) + _DEGREE + 1)[:, 0 if self.intercept else 1 :]
        curvatures = BSpline(knots, each, _DEGREE)([low, high], nu=2) + 0.0
        straight_ended = np.linalg.qr(curvatures.T, mode="complete")[0][:, 2:]
        self.curves = BSpline(knots, each @ straight_ended, _DEGREE)
        self.ends = np.array([low, high])
        del self.values

    def apply(self, x: Any, *args: Any, **kwargs: Any) -> Array:
        assert self.ends is not None
        values = floats(x)
        nearest = values.clip(*self.ends)
        return np.asarray(self.curves(nearest) + (values - nearest)[:, None] * self.curves(nearest, nu=1))
