"""Splitters as ``cv``, against scikit-learn's own loop over the same splits."""

import pickle
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mcdiag as mc
from mcdiag.design.resampling.cross_validation import CrossValidation, read_folds
from mcdiag.design.sources.source import Source

ms = pytest.importorskip("sklearn.model_selection")
linear = pytest.importorskip("sklearn.linear_model")

FORMULA, X = "y ~ a + b + c", ["a", "b", "c"]
SPLITTERS = [
    ms.KFold(5),
    ms.KFold(40, shuffle=True, random_state=1),
    ms.TimeSeriesSplit(4),
    ms.TimeSeriesSplit(40, test_size=2, gap=3, max_train_size=25),
    ms.ShuffleSplit(12, test_size=0.2, train_size=0.5, random_state=2),
    ms.ShuffleSplit(1, test_size=0.3, random_state=2),
    ms.RepeatedKFold(n_splits=4, n_repeats=3, random_state=3),
    ms.LeaveOneOut(),
    ms.PredefinedSplit(np.arange(120) % 4 - 1),
    ms.PredefinedSplit(np.repeat([-1, 0], [90, 30])),
]


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(120, 3)), columns=X)
    table["b"] += 3 * table.a
    table["y"] = table.a + table.b + 2 * rng.normal(size=120)
    table["yes"] = (table.c + rng.normal(size=120) > 0.5).astype(int)
    return table.assign(w=rng.uniform(1, 3, 120), firm=np.repeat(rng.permutation(12), 10), year=np.arange(120) % 10)


def by_hand(table, splits, weights=None):
    total = size = 0
    weights = np.ones(len(table)) if weights is None else weights.to_numpy()
    for train, test in splits:
        model = linear.LinearRegression().fit(table[X].iloc[train], table.y.iloc[train], weights[train])
        total += weights[test] @ (model.predict(table[X].iloc[test]) - table.y.iloc[test]) ** 2
        size += weights[test].sum()
    return np.sqrt(total / size)


def error(fit, cv, column="cv_rmse", **options):
    return mc.compare(fit, cv=cv, **options).criteria[column].iloc[0]


def in_chunks(table):
    return lambda: (table[start : start + 50] for start in range(0, len(table), 50))


@pytest.mark.parametrize("cv", SPLITTERS, ids=lambda cv: type(cv).__name__)
def test_the_error_is_that_of_refitting_on_each_split(data, cv):
    expected = by_hand(data, cv.split(data), data.w)
    for source in (data, in_chunks(data)):
        fit = mc.ols(FORMULA, source, weights="w").fit()
        assert_allclose(error(fit, cv), expected)
        assert_allclose(fit.ridge("cv", cv=cv).cv_table.cv_rmse[0.0], expected)
        assert_allclose(fit.pcr(cv=cv, one_se=True).cv_table.cv_rmse[3], expected)
    assert error(fit, cv, "cv_se") > 0


def test_it_equals_cross_val_predict(data):
    cv = ms.KFold(7, shuffle=True, random_state=0)
    predicted = ms.cross_val_predict(linear.LinearRegression(), data[X], data.y, cv=cv)
    assert_allclose(error(mc.ols(FORMULA, data).fit(), cv), np.sqrt(np.mean((predicted - data.y) ** 2)))


@pytest.mark.parametrize(
    ("cv", "passes"), [(ms.TimeSeriesSplit(10), 1), (ms.KFold(50), 1), (ms.RepeatedKFold(n_repeats=3), 3)]
)
def test_the_rows_are_reduced_once_for_many_splits(data, cv, passes):
    design = mc.ols(FORMULA, data).fit().design
    assert len(read_folds(design, cv, None).passes(design)[0]) == passes


def test_a_tuned_fit_is_tuned_again_on_the_past_alone(data):
    inner, outer = ms.TimeSeriesSplit(3), ms.TimeSeriesSplit(4)
    errors = []
    for train, test in outer.split(data):
        refit = mc.ols(FORMULA, data.iloc[train]).fit().ridge("cv", cv=inner)
        errors += list(refit.predict(data.iloc[test]) - data.y.iloc[test])
    tuned = mc.ols(FORMULA, data).fit().ridge("cv", cv=inner)
    assert_allclose(error(tuned, outer), np.sqrt(np.mean(np.square(errors))), rtol=1e-6)


def test_predefined_labels_follow_their_rows(data):
    data.loc[[3, 50], "a"] = np.nan
    labels, fit, used = np.arange(120) % 4 - 1, mc.ols(FORMULA, data).fit(), data.dropna()
    expected = by_hand(used, ms.PredefinedSplit(labels[used.index]).split())
    assert_allclose(error(fit, ms.PredefinedSplit(labels)), expected)
    assert_allclose(error(fit, ms.KFold(4)), by_hand(used, ms.KFold(4).split(used)))
    by_split, by_label = (fit.ridge("cv", cv=cv) for cv in (ms.PredefinedSplit(labels + 1), labels))
    assert_allclose(error(by_split, 3), error(by_label, 3), rtol=1e-6)


def test_stratified_splits_see_the_response(data):
    cv, fit = ms.StratifiedKFold(4), mc.glm("yes ~ a + c", data, family="binomial").fit()
    model = linear.LogisticRegression(C=1e12, tol=1e-10)
    scores = ms.cross_validate(model, data[["a", "c"]], data.yes, cv=cv, scoring="neg_log_loss")["test_score"]
    assert_allclose(error(fit, cv, "cv_deviance"), -2 * scores.mean(), rtol=1e-5)
    assert_allclose(fit.pcr(cv=cv).cv_table.cv_deviance[2], -2 * scores.mean(), rtol=1e-5)
    assert np.isfinite(error(fit.ridge("cv", cv=cv), ms.KFold(2), "cv_deviance"))
    binary = data.assign(y=data.yes)
    assert_allclose(error(mc.ols(FORMULA, in_chunks(binary)).fit(), cv), by_hand(binary, cv.split(binary, binary.y)))


@pytest.mark.parametrize("cv", [ms.GroupKFold(5), ms.LeaveOneGroupOut(), ms.GroupShuffleSplit(4, random_state=0)])
def test_groups_are_the_clusters_or_the_first_effect(data, cv):
    clustered = mc.ols("y ~ a + b", data, cluster="firm").fit().update(". ~ . + c", data)
    assert_allclose(error(clustered, cv), by_hand(data, cv.split(data, groups=data.firm)))
    within = data[[*X, "y"]] - data.groupby("firm")[[*X, "y"]].transform("mean")
    absorbed = mc.ols(f"{FORMULA} | firm", data).fit()
    left = 1 - data.firm.nunique() / len(data)
    assert_allclose(error(absorbed, cv) * np.sqrt(left), by_hand(within, cv.split(data, groups=data.firm)))
    assert np.isfinite(error(absorbed.ridge("cv", cv=cv), cv))


def test_a_splitter_without_a_random_state_takes_the_seed(data):
    fit, cv = mc.ols(FORMULA, data).fit(), ms.ShuffleSplit(5)
    assert error(fit, cv) == error(fit, ms.ShuffleSplit(5, random_state=0))
    assert error(fit, cv, seed=4) == error(fit, ms.ShuffleSplit(5, random_state=4)) != error(fit, cv)
    assert cv.random_state is None


def test_all_fits_share_the_splits_of_an_unruly_splitter(data):
    class Unruly:
        def split(self, x, y, groups):
            for _ in range(3):
                yield np.split(np.random.default_rng().permutation(len(y)), 2)

    assert mc.compare(*(mc.ols(FORMULA, data).fit() for _ in range(2)), cv=Unruly()).criteria.cv_rmse.nunique() == 1


def test_repeats_do_not_shrink_the_standard_error(data):
    fit = mc.ols(FORMULA, data).fit()
    few, many = (error(fit, ms.RepeatedKFold(n_splits=10, n_repeats=n), "cv_se") for n in (2, 20))
    assert 0.7 < many / few < 1.4


@dataclass(frozen=True, eq=False)
class Drawn(Source):
    parent: Source
    part: np.ndarray = None

    def rows(self, purpose):
        return self.parent.rows(purpose).take(self.part)


@pytest.mark.parametrize("cv", [ms.KFold(5), ms.TimeSeriesSplit(3)])
def test_copies_of_a_row_stay_together(data, cv):
    design = mc.ols(FORMULA, data).fit().design
    source = Drawn(design.source, np.random.default_rng(0).integers(120, size=120))
    validation = CrossValidation(replace(design, source=source), read_folds(design, cv, None))
    for training, held_out in zip(validation.training(), validation.held_out, strict=True):
        assert not set(training.source.part) & set(held_out.source.part)
        if isinstance(cv, ms.TimeSeriesSplit):
            assert training.source.part.max() < held_out.source.part.min()


def test_pickles_keep_the_splitter_and_remove_data_drops_it(data):
    ridge = mc.ols(FORMULA, data).fit().ridge("cv", cv=ms.TimeSeriesSplit(3))
    assert error(pickle.loads(pickle.dumps(ridge)), 4) == error(ridge, 4)
    text = str(ridge)
    ridge.remove_data()
    assert b"sklearn" not in pickle.dumps(ridge)
    assert str(ridge) == text


def test_the_note_says_how_the_rows_were_used(data):
    def note(fit, cv):
        return " ".join(str(mc.compare(fit, cv=cv)).split())

    fit = mc.ols(FORMULA, data, cluster="firm").fit()
    expected = "3 splits by TimeSeriesSplit, with 30 to 90 rows for training; 90 of the 120 rows were held out."
    assert expected in note(fit, ms.TimeSeriesSplit(3))
    assert "by GroupKFold on the clusters of firm" in note(fit, ms.GroupKFold(3))
    assert "The splits divide the clusters of firm" in note(fit, ms.KFold(shuffle=True))


@dataclass
class Fixed:
    training: list
    held_out: list

    def split(self, x, y, groups):
        yield self.training, self.held_out


@pytest.mark.parametrize(
    ("effects", "options", "message"),
    [
        ("", {"cv": ms.GroupKFold(3)}, "needs groups"),
        ("", {"cv": ms.KFold}, "not its class"),
        ("", {"cv": list(ms.KFold(3).split(range(120)))}, "the splitter itself"),
        ("", {"cv": ms.KFold(3), "seed": 1}, "takes no seed"),
        ("", {"cv": ms.StratifiedKFold(3)}, "cannot split these 120 rows"),
        ("", {"cv": ms.LeavePOut(5)}, "past the limit"),
        ("", {"cv": ms.PredefinedSplit([0, 1])}, "each of the 120 rows"),
        ("", {"cv": ms.PredefinedSplit([-1] * 120)}, "holds out none"),
        ("", {"cv": Fixed([0, 1, 2], [2, 3])}, "a row twice"),
        ("", {"cv": Fixed([0, 1, 2], [120])}, "positions among the 120"),
        ("", {"cv": Fixed([0, 1, 2], [])}, "one to hold out"),
        ("", {"cv": Fixed([0, 1, 2], [3])}, "too little"),
        ("| firm", {"cv": ms.KFold(5)}, "divides a group of firm"),
        ("| firm", {"cv": ms.LeaveOneOut()}, "divides a group of firm"),
        ("| firm + year", {"cv": ms.TimeSeriesSplit(3)}, "absorbed with all the rows"),
    ],
)
def test_refusals(data, effects, options, message):
    with pytest.raises(mc.McdiagError, match=message):
        mc.compare(mc.ols(FORMULA + effects, data).fit(), **options)
