"""Multicollinearity in regression: diagnose it, explain it, and remedy it."""

import lazy_loader

__version__ = "0.5.0"

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    if name not in __all__:
        from mcdiag.slips import missing_function

        raise missing_function(name, __all__)
    globals()[name] = _load(name)
    return globals()[name]
