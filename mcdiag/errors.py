"""The errors and warnings that mcdiag raises."""

import sys
import warnings
from types import FrameType

from patsy import PatsyError  # what smf.ols raises, so that a handler for it goes on working

_NOT_THE_USERS = ("mcdiag", "functools", "contextlib")


class McdiagError(ValueError):
    """Base of every error that mcdiag raises; on its own, a bad argument.

    Examples
    --------
    >>> mc.ridge("y ~ .", hald).fit(k=-1)
    Traceback (most recent call last):
    mcdiag.errors.McdiagError: k must be a number of at least 0, not -1.
    """


class FormulaError(PatsyError, McdiagError):
    """The formula cannot be read, or names something that does not exist.

    Examples
    --------
    >>> try:
    ...     mc.ols("y ~ x1 + x1^2", hald)
    ... except mc.FormulaError as error:
    ...     print(error)
    A bare x1^2 means just x1 in a formula. For the power, write I(x1^2).
        y ~ x1 + x1^2
                 ^^^^
    """


class DataError(PatsyError, McdiagError):
    """The data cannot support the request.

    Examples
    --------
    >>> mc.ols("y ~ .", hald.head(3)).fit()
    Traceback (most recent call last):
    mcdiag.errors.DataError: Too few rows: 3 rows for 5 coefficients...
    """


class ArgumentTypeError(McdiagError, TypeError):
    """An argument of the wrong type, where statsmodels raises a TypeError."""


class NoSuchResultError(McdiagError, AttributeError):
    """An attribute that this kind of fit cannot have. It is an AttributeError so that ``hasattr`` works."""


class McdiagWarning(UserWarning):
    """Base of every warning: the result stands, but something in it needs a look.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore", category=mc.McdiagWarning):
    ...     mc.ols("y ~ x1 + x2 + I(x1 + x2)", hald).fit().aliased
    ['I(x1 + x2)']
    """


def caller() -> tuple[FrameType, int]:
    """The nearest frame outside mcdiag, and its ``stacklevel`` for whoever asks."""
    frame, level = sys._getframe(1), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in _NOT_THE_USERS:
        frame, level = frame.f_back, level + 1
    return frame, level


def warn(message: str) -> None:
    """Warn at the user's line."""
    warnings.warn(message, McdiagWarning, stacklevel=caller()[1])
