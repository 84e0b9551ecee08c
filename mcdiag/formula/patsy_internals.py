"""Every name of patsy's that is not in its public interface. They are why its version has an upper bound."""

from typing import Any

from patsy.categorical import _CategoricalBox as CategoricalBox
from patsy.contrasts import code_contrast_matrix
from patsy.redundancy import pick_contrasts_for_term
from patsy.tokens import pretty_untokenize
from patsy.util import SortAnythingKey, no_pickling

__all__ = [
    "CategoricalBox",
    "SortAnythingKey",
    "code_contrast_matrix",
    "pick_contrasts_for_term",
    "pretty_untokenize",
    "refuses_pickling",
    "stateful_class",
]


def stateful_class(function: Any) -> type | None:
    """The class behind a function that ``patsy.stateful_transform`` made, such as ``bs``."""
    return getattr(function, "__patsy_stateful_transform__", None)


def refuses_pickling(value: Any) -> bool:
    return getattr(type(value), "__getstate__", None) is no_pickling
