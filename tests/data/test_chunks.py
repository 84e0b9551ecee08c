"""Chunks and Dask give the in-memory answer."""

import io
import itertools
import os
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import mcdiag as mc
from mcdiag import progress
from tests.made_up import mixed, noise, peak_bytes

FORMULA = "y ~ poly(a, 2) + b + bs(c, df=4) + g + C(k) + center(scale(w)^2) + t"


@pytest.fixture
def table():
    data = mixed(1200).sort_values("a", ignore_index=True)
    data.loc[1190:, "g"] = "first"
    data.loc[:249, "b"] = np.nan
    return data


def pieces(table, size=200):
    return lambda: (table[start : start + size] for start in range(0, len(table), size))


def assert_same(source, table, formula=FORMULA, **options):
    ours, whole = mc.ols(formula, source, **options).fit(), mc.ols(formula, table, **options).fit()
    assert str(ours) == str(whole)
    for take in [
        lambda fit: fit.to_frame(),
        lambda fit: fit.anova(),
        lambda fit: fit.predict(table.tail()),
        lambda fit: fit.get_prediction(table.tail()).se_obs,
        lambda fit: fit.pcr().cv_table,
        lambda fit: fit.select("bic").results.params,
        lambda fit: fit.diagnose().dependencies[0].coefficients,
    ]:
        assert_allclose(take(ours), take(whole), rtol=1e-7, atol=1e-12)
    return ours, whole


def test_a_function_that_returns_chunks(table):
    ours, whole = assert_same(pieces(table), table, weights="w", subset="h == 'u' | a > 0")
    for take in [
        lambda fit: mc.compare(fit, fit.ridge("cv", cv=3), fit.select("aic"), cv=3).criteria,
        lambda fit: fit.update(". ~ . - b").params,
    ]:
        assert_allclose(take(ours), take(whole), rtol=1e-6)
    assert_allclose(ours.update(". ~ . - b + h").params, whole.update(". ~ . - b + h", table).params)


def test_polars_chunks(table):
    assert_same(lambda: pl.from_pandas(table).iter_slices(170), table)


def test_types_that_differ_between_chunks(table):
    text = (
        table.astype({"k": "Int64"})
        .mask(lambda d: (d.k == 1) & (d.index.to_series() > 1000), axis=0)
        .to_csv(index=False)
    )
    formula = "y ~ a + b + g + C(k) + t"
    assert_same(lambda: pd.read_csv(io.StringIO(text), chunksize=100), pd.read_csv(io.StringIO(text)), formula)
    holed = table.astype({"c": object})
    holed.loc[900, "c"] = "."
    for formula in ("y ~ a + c", "y ~ a + c + g"):
        with pytest.raises(mc.DataError, match=r"'c'.*'\.'"):
            mc.ols(formula, pieces(holed))


def test_an_iterator_is_read_once(table):
    ours, _ = assert_same(pieces(table, 130)(), table, "y ~ a + b + log(c) + t")
    with pytest.raises(mc.DataError, match="Pass a function"):
        ours.pcr(cv=5)
    for formula in ("y ~ g", "y ~ scale(a)"):
        with pytest.raises(mc.DataError, match="Pass a function"):
            mc.ols(formula, pieces(table)())


def test_what_needs_rows_says_so(table):
    fit = mc.ols("y ~ a + b", pieces(table)).fit()
    for call in (lambda: fit.resid, fit.stability, fit.predict, lambda: fit.ridge("loo"), lambda: fit.model.fit("HC1")):
        with pytest.raises(mc.DataError, match="individual rows"):
            call()
    assert_allclose(pickle.loads(pickle.dumps(fit)).ridge().params, fit.ridge().params)


@pytest.mark.parametrize(
    "options", [{"formula": "y ~ I(a - a.mean())"}, {"formula": "y ~ a", "subset": "a > a.mean()"}]
)
def test_a_statistic_of_one_chunk_is_refused(table, options):
    with pytest.raises(mc.DataError, match="other rows of its chunk"):
        mc.ols(data=pieces(table), **options)


def test_chunks_that_change_are_noticed(table):
    model = mc.pcr("y ~ a + b", pieces(table))
    table["a"] *= 2
    with pytest.raises(mc.DataError, match="not the same"):
        model.fit()


@pytest.mark.parametrize(
    "change",
    [lambda d: d.assign(a=d.a + 1e-9), lambda d: d[::-1], lambda d: d.assign(g=d.g.to_numpy()[::-1]), lambda d: d[:-1]],
)
@pytest.mark.parametrize("at", [1, 2, 3])
def test_a_change_between_any_two_passes_is_noticed(table, change, at):
    passes = itertools.count()

    def chunks():
        return pieces(table if next(passes) < at else change(table))()

    with pytest.raises(mc.DataError, match="not the same"):
        mc.ols("y ~ scale(a) + g", chunks).fit().update(". ~ . + c")


@pytest.mark.parametrize("size", [200, 600, 1201])
def test_a_row_of_totals_is_caught(table, size):
    table = table[["y", "a", "c"]]
    totalled = pd.concat([table, table.sum().to_frame().T], ignore_index=True)
    for source in (pieces(totalled, size), pieces(totalled, size)(), [totalled, table]):
        with pytest.raises(mc.DataError, match="row of totals"):
            mc.ols("y ~ .", source)


def test_memory():
    table = noise([*range(29), "y"], 400_000)
    size = table.to_numpy().nbytes
    assert peak_bytes(lambda: str(mc.ols("y ~ .", table).fit())) < 1.3 * size
    assert peak_bytes(lambda: str(mc.ols("y ~ .", pieces(table, 10_000)).fit())) < 0.15 * size
    wide = noise([*range(8000), "y"], 30)
    assert peak_bytes(lambda: (str(mc.ridge("y ~ .", wide).fit()), str(mc.pcr("y ~ .", wide).fit()))) < 8000**2


def test_the_progress_bar(table, capsys, monkeypatch):
    mc.ols("y ~ a", pieces(table))
    assert not capsys.readouterr().err
    monkeypatch.setattr(progress, "DELAY", -1)
    mc.ols("y ~ a", pieces(table))
    assert "chunks" in capsys.readouterr().err
    mc.show_progress(False)
    mc.ols("y ~ a", pieces(table))
    mc.show_progress(True)
    assert not capsys.readouterr().err


def test_dask_without_a_cluster(table):
    import dask.dataframe as dd

    assert_same(dd.from_pandas(table, npartitions=11), table, weights="w")


def test_dask_workers_and_the_death_of_one(table, tmp_path):
    import dask.dataframe as dd
    from distributed import Client

    marker, client_pid = tmp_path / "died", os.getpid()

    def die_once(part):
        assert part.empty or os.getpid() != client_pid, "rows came to the client"
        if 700 in part.index and not marker.exists():
            marker.touch()
            os._exit(1)
        return part

    frame = dd.from_pandas(table, npartitions=10)
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, silence_logs=50):
        assert_same(frame.map_partitions(die_once, meta=frame._meta), table)
        with pytest.raises(mc.DataError, match="undefined"):
            mc.ols("y ~ sqrt(2 - a)", frame)
    assert marker.exists()
