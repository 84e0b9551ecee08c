"""scikit-learn's face: VIF elimination as a transformer, and the linear methods as a regressor."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from mcdiag.arguments import choice, number, position, several, whole
from mcdiag.core.linalg import Array, Mask
from mcdiag.core.resampling.folds import DEFAULT_FOLDS
from mcdiag.data.tables import Table
from mcdiag.design.build import build_design
from mcdiag.design.design import Design
from mcdiag.diagnostics.screening import search_terms
from mcdiag.errors import DataError, FormulaError, McdiagError, warn
from mcdiag.formula.syntax.parser import require_text
from mcdiag.formula.syntax.tokens import quote
from mcdiag.locking import one_thread_at_a_time
from mcdiag.models.ols.model import model_for
from mcdiag.remedies.selection.selector import in_order, read_rules
from mcdiag.results.lasso import Lasso
from mcdiag.results.pcr import PCR
from mcdiag.results.pls import PLS
from mcdiag.results.ridge import Ridge
from mcdiag.results.sparse_pcr import SparsePCR

__all__ = ["Regressor", "VIFSelector"]

_MODELS: dict[str, Callable[[Design], Any]] = {
    "ols": model_for,
    "ridge": Ridge,
    "pcr": PCR,
    "sparse_pcr": SparsePCR,
    "pls": PLS,
    "lasso": Lasso,
}
_INSTEAD_OF_FOLDS = {  # for each method that deals folds by default, the options that say otherwise
    "pcr": {"cv", "seed", "n_components", "omit", "variance", "components"},
    "sparse_pcr": {"cv", "seed", "penalty", "nonzero"},
    "pls": {"cv", "seed", "n_components"},
    "lasso": {"cv", "seed", "penalty"},
}
_OPTION = "options__"
_VANISHING_K = 1e-10  # as k falls to 0, ridge tends to the least-squares fit of the smallest standardised slopes


class VIFSelector(SelectorMixin, BaseEstimator):
    """Remove the feature with the largest VIF until none is above ``threshold``. It ignores y.

    A column of ones is the intercept, and stays.

    Parameters
    ----------
    threshold : float
        The largest VIF allowed.
    keep : sequence of str or int
        Names or positions of features that must stay.
    prefer : sequence of str or int
        If given, features are taken in this order and then in their own, and each is admitted if no
        VIF would be above ``threshold``.

    Attributes
    ----------
    removals_ : DataFrame
        Each removed ``feature``, in order, with its ``vif`` when it left or, with ``prefer``, the largest
        VIF that admitting it would have given.
    support_ : ndarray of bool
        Which features stay.

    Examples
    --------
    >>> from mcdiag.sklearn import VIFSelector
    >>> VIFSelector().fit(hald.drop(columns="y")).get_feature_names_out().tolist()
    ['x1', 'x2', 'x3']
    >>> VIFSelector(prefer=["x4"]).fit(hald.drop(columns="y")).get_feature_names_out().tolist()
    ['x1', 'x3', 'x4']
    """

    def __init__(
        self, threshold: float = 10.0, keep: Sequence[str | int] = (), prefer: Sequence[str | int] = ()
    ) -> None:
        self.threshold = threshold
        self.keep = keep
        self.prefer = prefer

    @one_thread_at_a_time()
    def fit(self, X: Any, y: Any = None) -> Self:  # noqa: N803
        """Find the features to remove."""
        values = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        width = values.shape[1]
        names = list(getattr(self, "feature_names_in_", [f"x{j}" for j in range(width)]))
        design = build_design("~ .", values, scope={})
        terms = design.layout.terms
        columns = Table(values).header.locate(terms)
        term_at = dict(zip(columns, terms, strict=True))
        keep = [term_at[j] for j in _positions("keep", several(self.keep), names) if j in term_at]
        prefer = [term_at[j] for j in _positions("prefer", in_order(self.prefer), names) if j in term_at]
        rules = read_rules(terms, "vif", None, number("threshold", self.threshold, 1), keep, prefer)
        self.support_ = np.ones(width, dtype=bool)
        self.support_[columns], steps = search_terms(design, rules)
        removed = [
            (names[columns[step.term]], step.value) for step in steps if step.term is not None and not step.added
        ]
        self.removals_ = pd.DataFrame(removed, columns=["feature", "vif"])
        return self

    @one_thread_at_a_time()
    def transform(self, X: Any) -> Any:  # noqa: N803
        """The features that stay."""
        return super().transform(X)

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return self.support_


class Regressor(RegressorMixin, BaseEstimator):
    """Any of mcdiag's linear methods, for pipelines and searches.

    Parameters
    ----------
    method : {"ols", "ridge", "pcr", "sparse_pcr", "pls", "lasso"}
        The function of mcdiag's that makes the model.
    formula : str, optional
        The predictors, such as ``"~ log(a) + C(g)"``; by default, every feature. An array's are ``x0``, ``x1`` and so
        on. A plain name before the ``~`` names y. With a formula, a DataFrame may hold text and categories.
    options : dict, optional
        The arguments of the model's ``fit``. Each is a parameter too, so a search can try ``options__k``.
        ``sparse_pcr`` has two components by default.

    Attributes
    ----------
    results_ : Results
        mcdiag's fit, with its summary.
    coef_ : ndarray
        The slope of each feature or, with a formula, of each column that it makes, as in ``results_.params``.
    intercept_ : float
        0 if the formula has none.

    Examples
    --------
    >>> from sklearn.model_selection import GridSearchCV
    >>> from mcdiag.sklearn import Regressor
    >>> search = GridSearchCV(Regressor("ridge"), {"options__k": [0.01, 10]}, cv=3)
    >>> search.fit(hald.drop(columns="y"), hald["y"]).best_estimator_.results_.k
    0.01
    """

    def __init__(
        self, method: str = "ridge", formula: str | None = None, options: Mapping[str, Any] | None = None
    ) -> None:
        self.method = method
        self.formula = formula
        self.options = options

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """With ``deep``, each of the options too."""
        options = self.options if deep and isinstance(self.options, Mapping) else {}
        return {**super().get_params(deep), **{_OPTION + name: value for name, value in options.items()}}

    def set_params(self, **params: Any) -> Self:
        """``options__k=0.1`` sets one option, and leaves the others."""
        super().set_params(**{name: value for name, value in params.items() if not name.startswith(_OPTION)})
        if options := {name.removeprefix(_OPTION): value for name, value in params.items() if name.startswith(_OPTION)}:
            self.options = {**(self.options or {}), **options}
        return self

    @one_thread_at_a_time()
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:  # noqa: N803
        """Whole numbers in ``sample_weight`` count repeated rows, as in scikit-learn. Any others are precisions."""
        model = _MODELS[choice("method", self.method, tuple(_MODELS))]
        if self.options is not None and not isinstance(self.options, Mapping):
            raise McdiagError('options takes a dict of the arguments of fit(), as in {"k": 0.1}.')
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=np.float64, input_name="y")
        table = self._table(X, reset=True)
        check_consistent_length(table, y)
        response, predictors = _sides(self.formula, list(table.columns))
        weights = _weights(sample_weight, len(y))
        table = table.assign(**{response: y})
        design = build_design(
            f"{quote(response)} ~{predictors}", table, {"np": np}, rows={"missing": "raise", **weights}
        )
        options = dict(self.options or {})
        if self.method == "ols" and design.is_wide and not options:
            warn("With no more rows than coefficients, many fits are equally good. This one has the smallest slopes.")
            model, options = Ridge, {"k": _VANISHING_K}
        if self.method == "sparse_pcr":
            options.setdefault("n_components", min(2, design.rank))
        if self.method in _INSTEAD_OF_FOLDS and not options.keys() & _INSTEAD_OF_FOLDS[self.method]:
            options |= _folds_of_copies(table, weights.get("freq_weights"))
        self.results_ = model(design).fit(**options)
        layout, params = self.results_.design.layout, self.results_.params
        slopes = params.iloc[layout.first_slope :]
        if self.formula is None:  # a column of ones may have become the intercept
            slopes = slopes.reindex(table.columns[:-1], fill_value=0.0)
        self.coef_ = slopes.to_numpy(copy=True)
        self.intercept_ = float(params.iloc[: layout.first_slope].sum())
        return self

    @one_thread_at_a_time()
    def predict(self, X: Any) -> Array:  # noqa: N803
        """A prediction for each row."""
        check_is_fitted(self)
        return np.array(self.results_.predict(self._table(X, reset=False)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = self.method == "sparse_pcr"  # its few components are not chosen to predict
        return tags

    def _table(self, features: Any, reset: bool) -> pd.DataFrame:
        keeps_types = self.formula is not None and hasattr(features, "columns")
        checks = {"skip_check_array": True} if keeps_types else {"dtype": np.float64, "ensure_min_samples": 1 + reset}
        values = validate_data(self, features, reset=reset, **checks)
        names = list(getattr(self, "feature_names_in_", [f"x{j}" for j in range(self.n_features_in_)]))
        if not keeps_types:
            return pd.DataFrame(values, columns=names)
        table = values if isinstance(values, pd.DataFrame) else values.to_pandas()
        return table.set_axis(names, axis=1).reset_index(drop=True)


def _sides(formula: str | None, features: list[str]) -> tuple[str, str]:
    """A name for y that no feature has, and the formula's predictors."""
    require_text(formula := "~ ." if formula is None else formula)
    left, predictors = formula.split("~", 1) if "~" in formula else ("", formula)
    if (response := left.strip()) and (not response.isidentifier() or response in features):
        raise FormulaError(
            f"The response is the y that fit() is given, so write the formula as {'~' + predictors!r}. To transform y, "
            "use scikit-learn's TransformedTargetRegressor."
        )
    response = response or "y"
    while response in features:
        response += "_"
    return response, predictors


def _weights(sample_weight: Any, count: int) -> dict[str, Array]:
    """As an argument of ``ols``."""
    if sample_weight is None:
        return {}
    weights = np.full(count, sample_weight) if np.isscalar(sample_weight) else sample_weight
    weights = check_array(weights, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (count,) or not weights.any():
        raise DataError(f"sample_weight needs one weight for each of the {count:,} rows, and they cannot all be zero.")
    return {"weights" if (weights % 1).any() else "freq_weights": weights}


def _folds_of_copies(table: pd.DataFrame, copies: Array | None) -> dict[str, Any]:
    """As an option, if any row is repeated. Folds go by content, so that no row is predicted from its own copy."""
    contents = pd.util.hash_pandas_object(table, index=False).to_numpy()
    distinct = np.unique(contents if copies is None else contents[copies > 0])
    if len(distinct) == (len(table) if copies is None else copies.sum()):
        return {}
    return {"cv": np.searchsorted(distinct, contents) % DEFAULT_FOLDS}


def _positions(argument: str, features: list[Any], names: list[str]) -> list[int]:
    return [
        position(feature, names, "feature") if isinstance(feature, str) else whole(argument, feature, 0, len(names) - 1)
        for feature in features
    ]
