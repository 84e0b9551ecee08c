"""Transforms that learn from the training rows and keep what they learnt.

Each learns in three steps, so that chunks and workers can share the job: ``summarise`` some
rows, ``merge`` two summaries, and ``finish`` the last summary into a function of new rows.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeGuard

import numpy as np
from scipy.linalg import eigh_tridiagonal

from mcdiag import limits
from mcdiag.arguments import whole
from mcdiag.core.linalg import Array
from mcdiag.core.moments.moments import STORED_ROUNDING, merge
from mcdiag.core.moments.reduction import reduce_rows
from mcdiag.formula.evaluate.operators import as_number, floats
from mcdiag.formula.patsy_internals import stateful_class
from mcdiag.formula.portable import Portable

_NO_NEW_DEGREE = 1e-12  # what is left of a polynomial of length 1, once the distinct values have run out


class Transform(Portable):
    """Made from the rows of one chunk, with the arguments of the call."""

    @staticmethod
    def without_learning(*args: Any, **kwargs: Any) -> Callable[..., Any] | None:
        """A plain function that does the same, if these arguments leave nothing to learn."""
        return None

    def merge(self, other: Any) -> None:
        raise NotImplementedError

    def finish(self) -> None:
        """Called once, after the last merge."""

    def apply(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError


class Center(Transform):
    def __init__(self, x: Any, *options: Any, **named_options: Any) -> None:
        self.factor = reduce_rows(floats(x).reshape(len(x), -1))

    def merge(self, other: "Center") -> None:
        self.factor = merge([self.factor, other.factor])

    def apply(self, x: Any) -> Any:
        return as_number(x) - self.factor.means.squeeze()

    def _spread(self, ddof: int, about_mean: bool = True) -> Any:
        factor = self.factor if about_mean else self.factor.uncentred
        if factor.constant.any():
            raise ValueError("a constant cannot be scaled")
        return factor.lengths.squeeze() / np.sqrt(factor.nobs - ddof)


class Scale(Center):
    """R's scale(): the divisor is n - 1. patsy's keywords still work."""

    def apply(self, x: Any, center: Any = True, scale: Any = True, rescale: bool = True, ddof: int = 1) -> Any:
        x = super().apply(x) if center is True else as_number(x) - center
        if scale is False or not rescale:
            return x
        if scale is True and not isinstance(center, bool):
            raise ValueError("with a given center, give the scale too")
        return x / (self._spread(ddof, about_mean=center) if scale is True else scale)


class Standardize(Center):
    """patsy's standardize(): the divisor is n."""

    def apply(self, x: Any, center: bool = True, rescale: bool = True, ddof: int = 0) -> Any:
        x = super().apply(x) if center else x
        return x / self._spread(ddof) if rescale else x


class Poly(Transform):
    """R's poly(): polynomials orthonormal over the training rows.

    They depend only on the first 2 degree + 1 moments. So rows are summarised by the Gauss
    quadrature rule with those moments, and two rules merge as if they were weighted rows.
    """

    def __init__(self, x: Any, degree: Any = 1, *, raw: bool = False) -> None:
        if np.ndim(degree) or np.ndim(x) != 1:
            raise ValueError("poly() takes one variable and a degree")
        self.degree = whole("the degree", degree, 1, limits.DEGREE)
        self._summarise(floats(x), np.ones(len(x)))

    @staticmethod
    def without_learning(*args: Any, **kwargs: Any) -> Callable[..., Any] | None:
        return raw_powers if kwargs.get("raw") else None

    def merge(self, other: "Poly") -> None:
        (x, w), (other_x, other_w) = self._rule(), other._rule()
        self._summarise(np.append(x, other_x), np.append(w, other_w))

    def finish(self) -> None:
        if len(self.centres) <= self.degree:
            raise ValueError(f"the degree must be less than the number of distinct values, {len(self.centres)}")

    def apply(self, x: Any, degree: Any = 1, *, raw: bool = False) -> Array:
        x = floats(x) - self.origin
        columns = [np.zeros(len(x)), np.full(len(x), self.weight**-0.5)]
        for centre, before, after in zip(self.centres, [0.0, *self.links], self.links, strict=False):
            columns.append(((x - centre) * columns[-1] - before * columns[-2]) / after)
        return np.array(columns[2:]).T

    def _summarise(self, x: Array, weights: Array) -> None:
        """Lanczos's process, which yields the three-term recurrence."""
        self.weight = float(weights.sum())
        self.origin = float(weights @ x / self.weight)
        x = x - self.origin
        basis = np.zeros((self.degree + 1, len(x)))
        basis[0] = np.sqrt(weights / self.weight)
        self.centres: list[float] = []
        self.links: list[float] = []
        size = np.abs(x).max() or 1.0
        for k in range(self.degree + 1):
            following = x / size * basis[k]
            self.centres.append(size * (basis[k] @ following))
            for _ in range(2):
                following -= (basis[: k + 1] @ following) @ basis[: k + 1]
            link = np.linalg.norm(following)
            if k == self.degree or link <= _NO_NEW_DEGREE + STORED_ROUNDING * abs(self.origin) / size:
                break
            self.links.append(size * link)
            basis[k + 1] = following / link

    def _rule(self) -> tuple[Array, Array]:
        if not self.links:
            return np.array(self.centres) + self.origin, np.array([self.weight])
        nodes, vectors = eigh_tridiagonal(self.centres, self.links)
        return nodes + self.origin, self.weight * vectors[0] ** 2


def raw_powers(x: Any, degree: Any = 1, *, raw: bool = True) -> Array:
    """poly(x, degree, raw=TRUE), which has nothing to learn."""
    degrees = range(1, whole("the degree", degree, 1, limits.DEGREE) + 1)
    return np.array([floats(x) ** k for k in degrees]).T


class PatsyTransform(Transform):
    """A transform in patsy's protocol, such as bs(). It must see every value, so its summary is the values."""

    def __init__(self, cls: type, *args: Any, **kwargs: Any) -> None:
        if cls.__module__.startswith("patsy."):
            _check_spline(cls.__name__, args, kwargs)
        self.learner = cls()
        self.calls = [(args, kwargs)]

    def merge(self, other: "PatsyTransform") -> None:
        self.calls += other.calls

    def finish(self) -> None:
        for args, kwargs in self.calls:
            self.learner.memorize_chunk(*args, **kwargs)
        self.learner.memorize_finish()
        self.calls = []

    def apply(self, *args: Any, **kwargs: Any) -> Any:
        return self.learner.transform(*args, **kwargs)


def _check_spline(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    """Refuse one of patsy's splines before it takes too much memory."""
    for values in args if name == "TE" else args[:1]:
        as_number(np.asarray(values) if name == "TE" else values)
    if name == "TE":
        columns = math.prod(np.shape(basis)[1] if np.ndim(basis) == 2 else 1 for basis in args)
        most = limits.COLUMNS if kwargs.get("constraints") is None else limits.SQUARE
        if columns > most:
            raise ValueError(f"its {columns:,} columns are past the limit of {most:,}. Give each spline a lower df")
    else:
        options = {**dict(zip(("df", "knots", "degree"), args[1:], strict=False)), **kwargs}
        columns = spline_columns(options.get("df"), options.get("knots"))
        if name == "BS":
            whole("the degree", options.get("degree", 3), 0, limits.DEGREE)
    require_room(len(args[0]), columns)


def spline_columns(df: Any, knots: Any) -> int:
    """About how many columns a spline has, once that is known to be within the limit."""
    if df is not None:
        return whole("df", df, 0, limits.SPLINE_COLUMNS)
    return whole("the number of knots", 0 if knots is None else np.size(knots), 0, limits.SPLINE_COLUMNS)


def require_room(rows: int, columns: int) -> None:
    if rows * columns > limits.CELLS:
        raise ValueError(f"{rows:,} rows of {columns:,} columns are past the limit of {limits.CELLS:,} cells")


@dataclass(frozen=True)
class Statistic:
    """The training value of a call that reduces a column to one number, such as ``x.mean()``."""

    value: Any


def stateful(function: Any) -> bool:
    return _is_ours(function) or stateful_class(function) is not None


def without_learning(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Callable[..., Any] | None:
    return function.without_learning(*args, **kwargs) if _is_ours(function) else None


def least_width(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any], input_widths: list[int]) -> int:
    """A lower bound on the columns that a spline gives, from its arguments alone."""
    name = getattr(stateful_class(function) or function, "__name__", "")
    if name == "TE":
        return max(math.prod(input_widths) - 1, 1)
    df = kwargs.get("df", args[1] if len(args) > 1 else 1)
    return int(df) if name in ("BS", "CR", "CC", "NaturalSpline") and 0 < df <= limits.SPLINE_COLUMNS else 1


def start_learning(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Transform:
    if (cls := stateful_class(function)) is not None:
        return PatsyTransform(cls, *args, **kwargs)
    transform: Transform = function(*args, **kwargs)
    return transform


def _is_ours(function: Any) -> TypeGuard[type[Transform]]:
    return isinstance(function, type) and issubclass(function, Transform)
