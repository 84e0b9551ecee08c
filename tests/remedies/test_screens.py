"""Selection by correlation and in order of preference, against the slow definitions."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import subspace_angles

import mcdiag as mc
from mcdiag.sklearn import VIFSelector
from tests.made_up import mixed, noise
from tests.models.test_shrinkage import held_out_rmse

pytestmark = pytest.mark.filterwarnings("ignore::mcdiag.McdiagWarning")
TERMS = ["factor(cyl)", "factor(gear)", "factor(carb)", "disp", "hp", "wt", "qsec", "drat"]
SCREENS = [{}, {"prefer": ["b"]}, {"criterion": "correlation"}, {"criterion": "correlation", "prefer": ["b"]}]


def tangled(rows, columns, seed):
    rng = np.random.default_rng(seed)
    values = rng.standard_normal((rows, 3)) @ rng.standard_normal((3, columns))
    return pd.DataFrame(values + 0.4 * rng.standard_normal((rows, columns))).add_prefix("x")


def largest_vif(terms, table):
    return mc.vif(f"~ {' + '.join(terms)}", table).largest


def canonical(first, second, table):
    blocks = [mc.ols(f"mpg ~ {terms}", table).exog[:, 1:] for terms in (first, second)]
    return np.cos(subspace_angles(*(block - block.mean(axis=0) for block in blocks)))


def pair_by_pair(correlations, threshold):
    dropped = []
    while True:
        left = correlations.drop(index=dropped, columns=dropped)
        pair = max(itertools.combinations(left, 2), key=lambda pair: left.loc[pair], default=None)
        if pair is None or left.loc[pair] <= threshold:
            return dropped
        dropped.append(max(pair[::-1], key=lambda name: round(left[name].mean(), 12)))


@pytest.mark.parametrize(("rows", "seed"), [(40, 0), (40, 1), (8, 2)])
@pytest.mark.parametrize("threshold", [0, 0.6, 0.8, 1])
def test_correlation_drops_from_the_closest_pair(rows, seed, threshold):
    table = tangled(rows, 14, seed)
    chosen = mc.select(table, criterion="correlation", threshold=threshold)
    assert chosen.dropped == pair_by_pair(table.corr().abs(), threshold)
    assert chosen.steps["correlation"][1:].is_monotonic_decreasing


def test_terms_of_several_columns_go_by_canonical_correlation(cars):
    matrix = pd.DataFrame([[canonical(a, b, cars).max() for a in TERMS] for b in TERMS], TERMS, TERMS)
    chosen = mc.select(f"~ {' + '.join(TERMS)}", cars, "correlation", threshold=0.75)
    assert chosen.dropped == pair_by_pair(matrix, 0.75) and "factor(cyl)" in chosen.dropped
    for term, row in chosen.representation.iterrows():
        assert row["represented_by"] == matrix.loc[term, chosen.kept].idxmax() == chosen.represented_by[term]
        assert_allclose(row["correlation"], matrix.loc[term, chosen.kept].max())
        width = mc.ols(f"mpg ~ {term}", cars).exog.shape[1] - 1
        assert_allclose(row["r_squared"], (canonical(term, " + ".join(chosen.kept), cars) ** 2).sum() / width)


@pytest.mark.parametrize("threshold", [1.5, 4, 10])
def test_preference_admits_while_every_vif_holds(cars, threshold):
    chosen = mc.select(f"~ {' + '.join(TERMS)}", cars, threshold=threshold, prefer=["wt", "factor(gear)", "wt"])
    admitted, values = [], []
    for term in dict.fromkeys(["wt", "factor(gear)", *TERMS]):
        values.append(largest_vif([*admitted, term], cars))
        if values[-1] <= threshold:
            admitted.append(term)
    assert chosen.steps.query("action == 'add'")["term"].tolist() == admitted and set(chosen.kept) == set(admitted)
    assert_allclose(chosen.steps["vif"][1:], values)


def test_preference_admits_while_every_correlation_holds():
    table, admitted = tangled(10, 25, 3), []
    correlations = table.corr().abs()
    for name in table.columns[::-1]:
        if (correlations.loc[name, admitted] <= 0.8).all():
            admitted.append(name)
    assert mc.select(table, criterion="correlation", prefer=table.columns[::-1]).kept == admitted[::-1]


@pytest.mark.parametrize("options", SCREENS[1:])
def test_the_root_mse_of_each_step_is_that_of_refitting(options):
    data = mixed(40).assign(s=lambda d: d.a - d.c)
    full = mc.ols("y ~ a + g + b + c + s + a:g + I(b^2)", data, weights="w").fit()
    chosen = full.select(**options)
    terms = [] if "prefer" in options else list(full.vif().to_frame().index)
    for step in chosen.steps.itertuples():
        terms = [*terms, step.term] if step.action == "add" else [term for term in terms if term != step.term]
        assert_allclose(step.rmse, mc.ols(f"y ~ {' + '.join(['1', *terms])}", data, weights="w").fit().rmse)
    assert set(terms) == set(chosen.kept) and chosen.dropped


@pytest.mark.parametrize("options", SCREENS)
def test_exact_copies_and_constants_go(options):
    table = noise("abc", 20).assign(copy=lambda d: 3 - 2 * d.c, flat=7.0)
    chosen = mc.select(table, **options)
    assert chosen.kept == ["a", "b", "c"] and chosen.represented_by.to_dict() == {"copy": "c", "flat": None}
    assert_allclose(chosen.representation["r_squared"].sort_index(), [1, np.nan])
    assert "Constant in the rows used: flat." in " ".join(str(chosen).split())


@pytest.mark.parametrize("options", SCREENS)
def test_terms_that_must_stay_do_not_shut_out_the_rest(options):
    table = noise("abc", 50).assign(near=lambda d: d.a + 0.01 * d.c**2, same=lambda d: -d.a)
    for pair in (["a", "near"], ["a", "same"]):
        chosen = mc.select(table, keep=pair, **options)
        assert set(chosen.kept) == {*pair, "b", "c"} and "must stay or that" in " ".join(str(chosen).split())


@pytest.mark.parametrize("criterion", ["vif", "correlation"])
def test_a_term_comes_and_goes_with_those_that_it_builds_on(criterion):
    table = noise("abz", 60).assign(z=lambda d: (d.z > 1) + 0.001 * d.z, c=lambda d: d.a + 0.01 * d.b**2)
    formula = "~ c + a * b + z + I(z^2)"
    assert mc.select(formula, table, criterion, prefer=["a:b", "I(z^2)"]).kept == ["a", "b", "a:b", "z"]
    assert {"z", "a", "b", "a:b"} == set(mc.select(formula, table, criterion, keep="a:b").kept)


@pytest.mark.parametrize("options", SCREENS)
def test_units_row_order_and_a_hidden_intercept_change_nothing(options):
    data = mixed(50)
    expected = mc.select("~ g + a + b + c", data, keep="g", **options)
    rescaled = data.assign(a=1e9 - 1e6 * data.a, c=1e-9 * data.c)[::-1]
    for other in (
        mc.select("~ g + a + b + c", rescaled, keep="g", **options),
        mc.select("~ 0 + g + a + b + c", data, **options),
    ):
        assert other.dropped == expected.dropped != []
        pd.testing.assert_frame_equal(other.representation, expected.representation)


@pytest.mark.parametrize("options", SCREENS)
def test_with_fixed_effects_the_absorbed_columns_are_judged(options):
    data = mixed(60).assign(level=lambda d: d.groupby("g")["c"].transform("mean"))
    columns = ["a", "b", "c", "level"]
    within = (data[columns] - data.groupby("g")[columns].transform("mean")).round(12)
    chosen, expected = mc.select("y ~ a + b + c + level | g", data, **options), mc.select(within, **options)
    pd.testing.assert_frame_equal(chosen.representation, expected.representation)
    assert_allclose(chosen.steps["rmse"].iloc[-1], mc.ols(chosen.formula, data).fit().rmse)
    assert chosen.formula.endswith("| g") and "level" in chosen.dropped


@pytest.mark.parametrize("options", SCREENS[1:])
def test_each_fold_selects_again(options):
    data, labels = tangled(48, 13, 4).rename(columns={"x0": "y", "x1": "b"}).assign(w=1.0), np.arange(48) % 4

    def refit(rows):
        return mc.ols("y ~ . - w", rows).fit().select("vif", threshold=30).results.select(**options)

    assert len({tuple(refit(data[labels != fold]).kept) for fold in range(4)}) > 1
    assert_allclose(mc.compare(refit(data), cv=labels).criteria["cv_rmse"], held_out_rmse(data, labels, refit))


@pytest.mark.parametrize("options", [{"prefer": ["disp"], "threshold": 4}, {"criterion": "correlation"}])
def test_a_glm_takes_the_same_options(cars, options):
    def refit(rows):
        return mc.glm("carb ~ hp + disp + wt + cyl + qsec", rows, "poisson").fit().select(**options)

    chosen, labels = refit(cars), np.arange(32) % 4
    assert_allclose(chosen.steps["deviance"].iloc[-1], mc.glm(chosen.formula, cars, "poisson").fit().deviance)
    if "prefer" in options:
        assert "disp" in chosen.kept and chosen.results.vif().largest <= 4
        assert_allclose(chosen.steps.query("action == 'add'")["vif"].iloc[-1], chosen.results.vif().largest)
    else:
        assert chosen.dropped == mc.select(cars[["hp", "disp", "wt", "cyl", "qsec"]], **options).dropped
    means = pd.concat([refit(cars[labels != fold]).predict(cars[labels == fold]) for fold in range(4)])
    deviance = 2 * (cars.carb * np.log(cars.carb / means) - cars.carb + means).mean()
    assert_allclose(mc.compare(chosen, cv=labels).criteria["cv_deviance"], deviance, rtol=1e-6)


class TestMoreColumnsThanRows:
    @pytest.fixture
    def gasoline(self):
        return mc.datasets.load("gasoline")

    def test_elimination_leaves_the_whole_spectrum_explained(self, gasoline):
        spectra = gasoline.iloc[:, 1:]
        chosen = mc.select(spectra, keep="nm1200")
        assert "nm1200" in chosen.kept and largest_vif(chosen.kept, spectra) <= 10
        assert chosen.representation["r_squared"].min() > 0.8
        assert mc.select(spectra).kept == mc.select(spectra.iloc[::-1] * 1000).kept

    def test_forward_steps_equal_refitting(self, gasoline):
        chosen, terms = mc.select("octane ~ .", gasoline, "bic", direction="forward"), []
        assert chosen.steps["term"][1] == gasoline.corr()["octane"].drop("octane").abs().idxmax()
        for step in chosen.steps[1:].itertuples():
            terms.append(step.term)
            assert_allclose(step.bic, mc.ols(f"octane ~ {' + '.join(terms)}", gasoline).fit().bic)

    def test_a_start_from_all_the_terms_is_refused(self, gasoline):
        with pytest.raises(mc.DataError, match='direction="forward"'):
            mc.select("octane ~ .", gasoline, "aic")

    def test_too_many_may_be_kept_to_fit(self):
        chosen = mc.select("y ~ .", noise("abcdefghijky", 8), "correlation", threshold=0.99)
        assert len(chosen.kept) == 11 and "cannot be fitted" in str(chosen)
        with pytest.raises(mc.McdiagError, match="Too few rows"):
            chosen.predict()


def test_the_transformer_takes_a_preference(cars):
    x = cars.drop(columns="mpg")
    chosen = mc.select(x, threshold=4, keep="hp", prefer=["wt", "cyl"])
    for selector in (VIFSelector(4, ["hp"], ["wt", "cyl"]).fit(x), VIFSelector(4, [2], [4, 0]).fit(x.to_numpy())):
        assert list(x.columns[selector.support_]) == chosen.kept
        assert_allclose(selector.removals_["vif"], chosen.steps.query("action == 'skip'")["vif"])
