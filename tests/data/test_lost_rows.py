"""The warning that missing values took most of the rows, and its advice."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import mcdiag as mc


@pytest.fixture
def data():
    """A tenth of each predictor is missing, so a tenth of the rows are complete. x0 and x1 have a VIF of 5."""
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.standard_normal((5000, 22))).add_prefix("x")
    table["x1"] += 2 * table.x0
    return table.mask(generator.random(table.shape) < 0.1).assign(y=generator.integers(2, size=5000))


@pytest.mark.parametrize(
    "call",
    [
        mc.vif,
        mc.collin,
        mc.pca,
        mc.select,
        lambda data: str(mc.diagnose("y ~ .", data)),
        lambda data: mc.select("y ~ .", data, "bic"),
        lambda data: mc.ols("y ~ .", data).fit().update(". ~ . - x1"),
        lambda data: mc.ols("y ~ .", [data[:2000], data[2000:]]).fit(),
        lambda data: mc.ols("y ~ . | g", data.assign(g=data.index % 5)).fit(),
        lambda data: mc.glm("y ~ .", data, "binomial").fit(),
        lambda data: mc.ridge("y ~ .", data).fit("cv"),
        lambda data: mc.wrap(smf.logit("y ~ " + " + ".join(data.columns[:-1]), data).fit(disp=0)),
    ],
)
def test_one_warning_at_the_users_line(data, call):
    with pytest.warns(mc.McdiagWarning, match=f"Only {len(data.dropna())} of the 5,000 rows") as caught:
        call(data)
    assert [warning.filename for warning in caught] == [__file__]


def test_a_subset_or_a_few_gaps_give_no_warning(data):
    assert mc.ols("y ~ x0 + x1", data, subset="x2 > 1").fit().nobs < 1000


def test_the_pairwise_way_out_works(data):
    data = data.drop(columns="y")
    with pytest.warns(mc.McdiagWarning) as caught:
        mc.vif(data)
    pairwise = eval(str(caught[0].message).partition("In place of data, pass ")[2].removesuffix("."))
    assert mc.vif(pairwise)["x1"] == pytest.approx(5, rel=0.15)
    assert mc.select(pairwise, threshold=3).dropped in (["x0"], ["x1"])


def test_it_is_offered_only_where_correlations_are_enough(data):
    for call in (lambda: mc.vif(data.assign(g=np.where(data.y, "a", "b"))), lambda: mc.vif(data, subset="y > 0")):
        with pytest.warns(mc.McdiagWarning) as caught:
            call()
        assert "from_correlation" not in str(caught[0].message)
