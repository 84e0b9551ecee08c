"""Set-up shared by the tests and by the examples in docstrings and docs."""

import matplotlib
import matplotlib.pyplot as plt
import pytest
from hypothesis import settings

import mcdiag as mc

matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture
def hald():
    return mc.datasets.load("hald")


@pytest.fixture
def cars():
    return mc.datasets.load("mtcars")


@pytest.fixture
def prestige():
    return mc.datasets.load("prestige").dropna()


@pytest.fixture(autouse=True)
def _examples(request, doctest_namespace):
    if isinstance(request.node, pytest.DoctestItem):
        doctest_namespace.update(mc=mc, hald=mc.datasets.load("hald"))
    yield
    plt.close("all")
