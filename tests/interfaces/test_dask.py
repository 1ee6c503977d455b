import json
import os
import pickle
import sys
from pathlib import Path

import dask
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from pytest import approx

import statselect as ss
from statselect.cli import main

from reference.likelihoods import with_response
from support import simulate

FORMULA = "y ~ x0 + x1 + poly(x2, 2) + scale(x3) + x4 + region + x0:region + ns(age, 3)"


@pytest.fixture(scope="module")
def cluster():
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        yield client


@pytest.fixture(scope="module")
def frame():
    """Each region lies in its own partitions, and one level is in a single row."""
    frame, _ = simulate(70_000, 5, 3, rho=0.4)
    region = np.repeat(["west", "north", "south", "lone"], [30_000, 20_000, 19_999, 1])
    frame = frame.assign(
        region=region, age=np.arange(70_000) % 61, w=np.resize([1.0, 2], 70_000), unit=np.arange(70_000) % 997
    )
    frame.loc[::100, "x1"] = np.nan
    return frame.assign(y=frame.y + (region == "west") + np.sqrt(frame.age))


@pytest.fixture(scope="module")
def folder(frame, tmp_path_factory):
    folder = tmp_path_factory.mktemp("parquet")
    for start in range(0, len(frame), 14_000):
        frame[start : start + 14_000].to_parquet(folder / f"{start:05}.parquet")
    return folder


def counting_reads(frame):
    """A Dask frame, and the list to which it adds the length of each partition that is read."""
    reads = []

    def counted(part):
        reads.append(len(part))
        return part

    return dd.from_pandas(frame, npartitions=2).map_partitions(counted, meta=frame[:0]), reads


def comparable(fit):
    """The order of the rows is examined only in memory."""
    return [notice for notice in fit.notices if notice.kind not in ("order", "withheld")]


def assert_same(remote, local):
    assert (remote.terms, remote.n_rows, comparable(remote)) == (local.terms, local.n_rows, comparable(local))
    pd.testing.assert_frame_equal(remote.coefficients, local.coefficients, rtol=1e-6)
    pd.testing.assert_frame_equal(remote.path, local.path, rtol=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {"method": "best_subset"},
        {"method": "lasso", "cv": 4},
        {"method": "mixed", "weights": "w", "groups": "unit", "cov_type": "cluster"},
    ],
    ids=str,
)
def test_dask_gives_the_answer_of_pandas(cluster, frame, folder, options):
    remote, local = (ss.select(FORMULA, data, **options) for data in (dd.read_parquet(folder), frame))
    assert_same(remote, local)
    pd.testing.assert_frame_equal(remote.validate().curve, local.validate().curve, rtol=1e-6)
    assert remote.validate().error == approx(local.validate().error)
    sampled = remote.validate().predictions
    assert 10_000 < len(sampled) < 30_000 and list(sampled) == approx(list(local.validate().predictions[sampled.index]))
    pd.testing.assert_frame_equal(remote.stability(4), local.stability(4), rtol=1e-5)


@pytest.mark.parametrize("family", ["poisson", "negative_binomial", "gamma"])
def test_likelihoods_give_the_answer_of_pandas(frame, family):
    frame = with_response(frame, family, 0.4 * frame.x0 + 0.02 * frame.x2 + 0.5 * (frame.region == "west"))[0]
    options = {"family": family, "weights": "w"} | ({"cov_type": "HC1"} if family == "poisson" else {})
    formula = "y ~ x0 + x1 + x2 + region + offset(log(w))"
    remote, local = (ss.select(formula, data, **options) for data in (dd.from_pandas(frame, npartitions=2), frame))
    assert (remote.terms, comparable(remote)) == (local.terms, comparable(local))
    pd.testing.assert_frame_equal(remote.coefficients, local.coefficients, rtol=1e-4)
    pd.testing.assert_frame_equal(remote.path.drop(columns="p_value"), local.path.drop(columns="p_value"), atol=1e-6)
    assert remote.model.aic == approx(local.model.aic)


def test_a_logistic_search_is_validated_on_the_cluster(cluster, frame, folder):
    formula = "I(y > 5) ~ x0 + x1 + age"
    remote, local = (ss.select(formula, d, family="binomial", cv=2) for d in (dd.read_parquet(folder), frame))
    assert remote.validate().folds["rows"].sum() == local.n_rows
    assert remote.validate().error == approx(local.validate().error, rel=1e-3)
    assert remote.stability(2).loc["age", "frequency"] == 1
    assert list(pickle.loads(pickle.dumps(remote)).predict(frame[1:9])) == approx(list(local.predict(frame[1:9])))


def test_a_likelihood_takes_about_one_pass_for_each_strong_term():
    frame = simulate(60_000, 20, 5, sigma=2)[0].assign(y=lambda d: d.y > 0)
    data, reads = counting_reads(frame)
    with dask.config.set(scheduler="synchronous"):
        fit = ss.select("y ~ .", data, family="binomial", method="forward")
    assert len(fit.path) == 21 and sum(reads) / len(frame) <= 8 + 5 + 2


@pytest.mark.parametrize(
    "levels", [["z", "b", "M"], [10, 2, 1], pd.Categorical(["z", "a", "b"], ["b", "z", "a"])], ids=str
)
def test_unknown_categories_have_the_reference_level_of_pandas(frame, levels):
    frame = frame[["y"]].assign(g=pd.Series(levels).repeat([30_000, 20_000, 20_000]).array)
    data = dd.from_pandas(frame, npartitions=3)
    data["g"] = data.g.cat.as_unknown() if frame.g.dtype == "category" else data.g.astype("category")
    remote, local = (ss.fit("y ~ g", each).coefficients for each in (data, frame.astype({"g": "category"})))
    assert list(remote.index) == list(local.index)


def test_a_result_from_dask_pickles(frame, folder):
    fit = ss.select(FORMULA, dd.read_parquet(folder))
    copied = pickle.loads(pickle.dumps(fit))
    assert list(copied.predict(frame[1:9])) == list(fit.predict(frame[1:9]))
    assert copied.validate(cv=3).error == approx(fit.validate(cv=3).error)


def test_the_statsmodels_result_describes_all_the_rows(cluster, frame, folder):
    remote, local = (ss.fit("y ~ x0 + region", data, cov_type="HC1").model for data in (dd.read_parquet(folder), frame))
    for name in ("nobs", "ssr", "aic", "bic", "rsquared", "rsquared_adj", "df_resid", "params", "bse"):
        assert np.array(getattr(remote, name)) == approx(np.array(getattr(local, name))), name


def test_passes_do_not_grow_with_steps_or_folds(frame):
    def passes(**options):
        data, reads = counting_reads(frame)
        with dask.config.set(scheduler="synchronous"):
            ss.select("y ~ x0 + x1 + x2 + x3", data, **options).validate()
        return sum(reads) / len(frame)

    assert passes(method="forward", cv=2, max_terms=1) == passes(method="backward", cv=20) <= 4


def test_compare_and_resampling_on_the_cluster(cluster, frame, folder):
    options = {"methods": ["forward", "ridge"], "cv": 3}
    expected = ss.compare("y ~ x0 + x1 + x2", frame, **options).table
    with joblib.parallel_config("dask"):
        table = ss.compare("y ~ x0 + x1 + x2", dd.read_parquet(folder), **options).table
    pd.testing.assert_frame_equal(table, expected, rtol=1e-6)


@pytest.mark.parametrize("first", [15_000, 69_000])
def test_empty_partitions_and_a_small_frame(cluster, frame, first):
    numbered = frame.assign(row=frame.index)
    data = dd.from_pandas(numbered, npartitions=5)
    remote, local = (ss.select("y ~ x0 + x1 + region", d[d.row >= first]) for d in (data, numbered))
    assert_same(remote, local)


@pytest.mark.parametrize(
    "formula, options, hint",
    [
        ("I(y > 0) ~ x0", {"family": "binomial", "method": "lasso"}, "subset searches only|cannot honour"),
        ("Surv(age, y > 0) ~ x0", {}, "rows in memory"),
        ("y ~ x0", {"family": "gamma"}, 'above zero, but y is -.* in row .*"gaussian"'),
        ("y ~ x1", {"missing": "impute"}, "median of x1"),
        ("y ~ x0", {"cv": "loo"}, "folds"),
        ("y ~ log(x0)", {}, "not finite"),
    ],
)
def test_refusals(cluster, folder, formula, options, hint):
    with pytest.raises(ss.StatselectError, match=hint):
        ss.select(formula, dd.read_parquet(folder), **options)


def test_the_command_line_takes_a_pattern_and_a_scheduler(cluster, frame, folder, monkeypatch, capsys):
    arguments = ["select", str(folder / "*.parquet"), FORMULA, "--json", "--scheduler", cluster.scheduler.address]
    monkeypatch.setattr(sys, "argv", ["statselect", *arguments])
    with pytest.raises(SystemExit):
        main()
    assert json.loads(capsys.readouterr().out)["coefficients"] == approx(
        ss.select(FORMULA, frame).coefficients["estimate"].to_dict()
    )


def test_killing_a_worker_changes_nothing(cluster, frame, folder, tmp_path):
    marks = str(tmp_path)

    def fatal_once(part):
        """The third time that the last partition is read, which is the pass for the factor, its worker dies."""
        if len(part) and part.index[0] == 56_000:
            Path(marks, str(count := len(list(Path(marks).iterdir())))).touch()
            if count == 2:
                os._exit(1)
        return part

    data = dd.read_parquet(folder).map_partitions(fatal_once, meta=frame[:0], enforce_metadata=False)
    assert_same(ss.select("y ~ x0 + x1 + region", data), ss.select("y ~ x0 + x1 + region", frame))
    assert len(list(tmp_path.iterdir())) > 3
