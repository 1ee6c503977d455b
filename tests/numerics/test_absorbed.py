"""Absorbing a wide factor gives what its dummies give, whatever else the model holds."""

import json
import tracemalloc
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import statselect as ss
from statselect.design.terms import coding, encoder
from statselect.fitting.analysis import Analysis
from statselect.numerics.absorbed import AbsorbedProducts
from statselect.numerics.level_root import LevelRoot
from statselect.numerics.solution import solve
from statselect.options import Options


@contextmanager
def as_dummies():
    with patch.object(coding, "WIDE", 10**6), patch.object(encoder, "WIDE", 10**6):
        yield


def both(compute):
    absorbed = compute()
    with as_dummies():
        return absorbed, compute()


def panel(count=700, levels=90, seed=0):
    rng = np.random.default_rng(seed)
    firm = rng.integers(levels, size=count)
    data = pd.DataFrame(rng.normal(size=(count, 4)), columns=["x", "z", "noise", "y"])
    data["firm"] = pd.Categorical(firm)
    data["region"] = pd.Categorical(firm % 7)
    data["twin"] = pd.Categorical(levels - firm)
    data["kind"] = pd.Categorical(rng.integers(8, size=count))
    data["size"] = rng.normal(size=levels)[firm]
    data["shifted"] = data.x + rng.normal(size=levels)[firm]
    data["start"] = 1.7e9 + rng.normal(size=count) * 1000
    data["end"] = data.start + data.z
    data["gappy"] = data.x.where(rng.random(count) > 0.1)
    data["w"] = rng.uniform(0.5, 2, count)
    data["n"] = rng.integers(1, 4, count)
    data["team"] = rng.integers(12, size=count)
    data["year"] = rng.integers(40, size=count)
    data["y"] += data.x + 3 * rng.normal(size=levels)[firm] + data.kind.cat.codes / 4
    return data


FORMULAS = [
    "y ~ firm",
    "y ~ x + firm + kind + z",
    "y ~ region + size + x + firm",
    "y ~ firm + region + size + x",
    "y ~ x + shifted + firm + twin",
    "y ~ 0 + firm + x + kind",
    "y ~ 0 + x + size + firm",
    "y ~ 0 + region + firm + x",
    "y ~ start + z + end + firm + offset(x)",
    "y ~ relevel(firm, '17') + C(kind, Sum) * x",
    "y ~ firm * x",
    "y ~ x + C(firm, Sum) + twin + kind",
]


@pytest.mark.parametrize("formula", FORMULAS)
@pytest.mark.parametrize("count, options", [(500, {}), (2100, {"weights": "w"})])
def test_a_fit_has_the_same_columns_estimates_and_diagnostics(formula, count, options):
    data = panel(count, 70)

    def compute():
        fit = ss.fit(formula, data, **options)
        return fit.coefficients, fit.influence(), fit.predict_intervals(data[:40]), fit.collinearity()

    (*ours, our_report), (*theirs, their_report) = both(compute)
    for one, other in zip(ours, theirs, strict=True):
        assert_frame_equal(one, other, rtol=1e-5, atol=1e-7)
    assert_frame_equal(our_report.vif, their_report.vif, rtol=1e-6)
    assert our_report.dependencies == their_report.dependencies
    assert our_report.condition_number == pytest.approx(their_report.condition_number)


@pytest.mark.parametrize(
    "options",
    [
        {"cov_type": "HC1"},
        {"cov_type": "HC3", "weights": "n", "weight_type": "count"},
        {"weights": "w", "weight_type": "sampling"},
        {"groups": "team", "cov_type": "cluster"},
        {"groups": "firm"},
        {"groups": "team", "weights": "w"},
        {"time": "year"},
        {"time": "year", "groups": "team"},
    ],
    ids=str,
)
def test_robust_errors_tests_and_intervals_are_the_same(options):
    data = panel(1200, 150)
    data = data[data.groupby("firm", observed=True).team.transform("nunique") > 1]

    def compute():
        fit = ss.fit("y ~ x + firm + kind", data, **options)
        return fit.coefficients, fit.inference(), fit.predict_intervals(data[:40])

    for one, other in zip(*both(compute), strict=True):
        assert_frame_equal(one, other, rtol=1e-5, atol=1e-7)


def test_combinations_of_levels_have_the_same_variance():
    data, contrasts = panel(), np.random.default_rng(1).normal(size=(5, 90))

    def compute():
        estimates = Analysis.of_given("y ~ x + firm", data, Options(groups="team", cov_type="cluster")).fit.estimates
        return estimates, [estimates.contrast_variances(contrasts), estimates.variances(contrasts.T)]

    (absorbed, ours), (_, theirs) = both(compute)
    assert isinstance(absorbed.root, LevelRoot)
    assert_allclose(ours, theirs)


@pytest.mark.parametrize("method", ["forward", "backward", "mixed", "best_subset", "ridge"])
@pytest.mark.parametrize(
    "formula, options",
    [
        ("y ~ noise + firm + x + kind + z + x:kind", {}),
        ("y ~ 0 + firm + gappy + noise + kind", {"missing": "impute", "weights": "n", "weight_type": "count"}),
        ("z ~ x + firm + noise + y", {"weights": "w"}),
    ],
)
def test_searches_and_their_validation_are_the_same_though_folds_lack_levels(method, formula, options):
    data = panel(400)

    def compute():
        fit = ss.select(formula, data, method=method, cv=3, **options)
        return fit.path, fit.coefficients, fit.validate().error

    (*ours, our_error), (*theirs, their_error) = both(compute)
    for one, other in zip(ours, theirs, strict=True):
        assert_frame_equal(one, other, rtol=1e-6, atol=1e-8)
    assert our_error == pytest.approx(their_error)


@pytest.mark.parametrize("formula", FORMULAS)
def test_every_move_has_the_same_deviance_and_rank_in_a_sample_without_the_reference(formula):
    data = panel()

    def compute():
        fit, rng, seen = Analysis.of_given(formula, data, Options()).fit, np.random.default_rng(2), []
        rows = fit.rows.subset(np.flatnonzero(~data.firm.isin([0, 17, 50])))
        assert isinstance(rows.cross_products, AbsorbedProducts) == rows.encoder.is_wide
        model = fit.family.empty_model(rows)
        for term in rng.integers(len(fit.terms), size=10):
            seen += model.trials(np.arange(len(fit.terms)))[:2]
            (model.remove if model.terms[term] else model.add)([term])
            seen.append(rows.predictor(model.fitted()))
        estimates = fit.family.estimates(rows, fit.terms)
        return np.concatenate([*seen, estimates.aliases, estimates.values, estimates.std_errors()])

    assert_allclose(*both(compute), rtol=1e-5, atol=1e-6)


def test_cells_of_many_rows_merge_to_the_same_validation():
    data = panel(50_000, 70)
    ours, theirs = both(lambda: ss.select("y ~ x + firm + noise", data, method="forward", cv=2).validate().error)
    assert ours == pytest.approx(theirs, rel=1e-9)


def test_memory_grows_with_neither_rows_times_levels_nor_levels_squared():
    data = panel(30_000, 6000)
    tracemalloc.start()
    try:
        fit = ss.select("y ~ x + firm + kind + noise", data, keep="firm", cov_type="HC1", cv=3, n_jobs=1)
        for statistic in (fit.influence, fit.validate, fit.collinearity, fit.anova, fit.importance):
            statistic()
        intervals = fit.predict_intervals(data)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 6000**2 * 8 / 4
    assert 0.93 < data.y.between(intervals.low, intervals.high).mean() <= 1


@pytest.mark.parametrize("formula", FORMULAS[1:8])
def test_a_condensed_factor_leaves_every_model_its_residuals(formula):
    fit = Analysis.of_given(formula, panel(), Options()).fit
    layout, rng = fit.design.layout, np.random.default_rng(3)
    products = fit.rows.cross_products.about(layout.intercept)
    condensed, kept = products.condensed(np.arange(fit.rows.width))
    for terms in rng.random((6, len(fit.terms))) < 0.6:
        columns = np.flatnonzero(terms[layout.blocks.owner[kept]])
        assert solve(condensed, columns).rss == pytest.approx(fit.candidates.model_of(terms).deviance)


@pytest.mark.parametrize(
    "name, options",
    [
        ("plain", {}),
        ("weighted", {"weights": "w"}),
        ("HC1", {"cov_type": "HC1"}),
        ("cluster", {"weights": "w", "groups": "team"}),
    ],
)
def test_estimates_and_errors_are_those_of_fixest(name, options):
    i = np.arange(1, 6001)
    data = pd.DataFrame({"x": np.sin(i * i), "firm": i % 400, "year": i * i % 23, "team": i // 7 % 60, "w": 1 + i % 5})
    data["z"] = np.where(i % 50 == 0, np.nan, np.cos(3 * i * i) + data.firm / 200)
    data["y"] = data.x + np.sin(data.firm) + data.year / 10 + np.sin(7 * i * i) * (1 + data.x**2)
    table = ss.fit("y ~ x + z + factor(firm) + factor(year)", data, **options).coefficients
    expected = json.loads((Path(__file__).parents[1] / "reference" / "absorbed.json").read_text())[name]
    for column in ("estimate", "std_error"):
        assert_allclose(table.loc[["x", "z"], column], expected[column], rtol=1e-8)
    assert_allclose(table.estimate[table.term == "factor(firm)"][:5], expected["firms"], rtol=1e-6)


@pytest.mark.parametrize("right", ["firm + powers", "kind + powers", "firm + kind + seconds"])
def test_counting_gives_way_to_the_rows_where_it_would_lose_digits(right):
    data = panel(9000)
    data["u"] = np.random.default_rng(4).uniform(100, 101, len(data))
    # Nearly all of this column's variation is between the firms.
    data["seconds"] = 1.7e9 + 1e7 * data.firm.cat.codes + np.round(data.u * 64) / 64
    wanted = {"u": 1.0, "I(u^2)": -2.0, "I(u^3)": 0.5} if "powers" in right else {"seconds": 2.0}
    data["y"] = (data.u - 2 * data.u**2 + 0.5 * data.u**3) if "powers" in right else 2 * data.seconds
    estimates = ss.fit("y ~ " + right.replace("powers", "u + I(u^2) + I(u^3)"), data).coefficients.estimate
    assert estimates[list(wanted)].to_dict() == pytest.approx(wanted, rel=1e-5)


def test_a_second_wide_factor_is_counted_too():
    data = panel(2500, 260)
    data["worker"] = pd.Categorical(np.random.default_rng(5).integers(220, size=len(data)))

    def compute():
        fit = ss.fit("y ~ size + x + worker + firm + shifted", data, weights="w")
        return fit.coefficients, fit.anova()

    for one, other in zip(*both(compute), strict=True):
        assert_frame_equal(one, other, rtol=1e-6, atol=1e-8)


def test_a_saved_model_gives_the_same_intervals(tmp_path):
    data = panel()
    fit = ss.fit("y ~ region + x + firm", data, groups="team")
    fit.save(tmp_path / "model.json")
    assert_frame_equal(ss.load(tmp_path / "model.json").predict_intervals(data), fit.predict_intervals(data))


def test_dask_partitions_may_lack_levels_or_rows():
    dd = pytest.importorskip("dask.dataframe")
    data = panel(52_000, 70).sort_values("firm", ignore_index=True)
    frame = dd.from_pandas(pd.concat([data, data[:18_000].assign(y=np.nan)], ignore_index=True), npartitions=4)
    ours, theirs = (ss.fit("y ~ x + firm", each, groups="team", cov_type="cluster") for each in (frame, data))
    assert_frame_equal(ours.coefficients, theirs.coefficients, rtol=1e-6)


def test_a_statsmodels_result_is_refused_where_its_dummies_would_not_fit():
    fit = ss.fit("y ~ x + firm", panel())
    little_memory = patch("statselect.statistics.statsmodels_fit.total_memory", return_value=10**6)
    with little_memory, pytest.raises(ss.StatselectError, match="700 rows by 91 columns"):
        fit.model  # noqa: B018


def test_contrasts_of_many_levels_are_those_of_the_dense_covariance():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.standard_normal(900), "g": pd.Categorical(np.arange(900) % 150)})
    estimates = ss.fit("y ~ x + g", frame.assign(y=rng.standard_normal(900)))._analysis.fit.estimates
    pairs = np.eye(150)[1:] - np.eye(150)[7]
    for contrasts in (pairs, np.asfortranarray(pairs), rng.standard_normal((3, 150))):
        expected = ((contrasts @ np.asarray(estimates.root)[1:]) ** 2).sum(axis=1)
        np.testing.assert_allclose(estimates.contrast_variances(contrasts), expected, rtol=1e-9, atol=1e-15)
