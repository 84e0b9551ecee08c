"""What one kind of fit has and another lacks is refused with its reason."""

import pytest

import mcdiag as mc
from tests.test_contract import FITS, fitted


@pytest.mark.parametrize("kind", FITS)
def test_no_member_of_another_fit_is_merely_absent(kind):
    fit = fitted(f"{kind}-plain")
    everything = {name for other in FITS for name in dir(type(fitted(f"{other}-plain"))) if name[0] != "_"}
    for name in sorted(everything - set(dir(fit))):
        try:
            getattr(fit, name)
        except AttributeError as error:
            assert isinstance(error, mc.McdiagError) or "Write ." in str(error), str(error)


@pytest.mark.parametrize(
    ("kind", "name", "words"),
    [
        ("ridge", "select", r"no shrinkage or restriction.*mc\.ols"),
        ("ridge", "aic", "no shrinkage or restriction"),
        ("glm_ridge", "update", r"no shrinkage or restriction.*mc\.glm"),
        ("poisson", "extra_ss", r"least squares.*\.anova\(\)"),
        ("ols", "firth", "defined for a GLM"),
        ("lasso", "k", r"result of \.ridge\(\)\.$"),
    ],
)
def test_the_refusal_says_what_to_use_and_dir_does_not_list_it(kind, name, words):
    fit = fitted(f"{kind}-plain")
    with pytest.raises(mc.McdiagError, match=words):
        getattr(fit, name)
    assert name not in dir(fit) and not hasattr(fit, name)
