import gc
import weakref

import numpy as np
import pytest
import statsmodels.formula.api as smf
from pytest import approx
from scipy.special import comb

import statselect as ss

from support import chosen_row, dataset, from_r, least_squares, notices, simulate, small

STEPWISE = ["forward", "backward", "mixed"]


def unordered(terms):
    return {frozenset(term.split(":")) for term in terms}


@pytest.mark.parametrize("method", ["forward", "backward"])
def test_paths_match_leaps(method):
    path = ss.select("Salary ~ .", dataset("hitters"), method=method).path.sort_values("df")
    for column, expected in from_r("leaps")[method].items():
        assert list(path[column])[1:] == approx(expected, rel=1e-8)


@pytest.mark.parametrize(
    "case", from_r("step"), ids=lambda case: f"{case['data']}-{case['method']}-{case['criterion']}"
)
def test_matches_r_step(case):
    frame = ss.load_ames() if case["data"] == "ames" else dataset(case["data"])
    fit = ss.select(case["formula"], frame, stop_early=True, **{k: case[k] for k in ("method", "criterion", "family")})
    assert unordered(fit.terms) == unordered(case["terms"])
    assert chosen_row(fit)["rss" if case["family"] == "gaussian" else "deviance"] == approx(case["deviance"])


def test_halds_cement_by_t_test():
    fit = ss.select("y ~ .", dataset("cement"), method="mixed", criterion="pvalue", p_enter=0.15, p_remove=0.15)
    assert list(zip(fit.path["action"], fit.path["term"], strict=True))[1:] == [
        ("add", "x4"),
        ("add", "x1"),
        ("add", "x2"),
        ("remove", "x4"),
    ]
    assert ss.select("y ~ .", dataset("cement"), method="forward", criterion="pvalue").terms == ("x1", "x4")
    assert ss.select("y ~ .", dataset("cement"), method="backward", criterion="pvalue").terms == ("x1", "x2")


def test_every_step_records_every_criterion_as_defined():
    credit = dataset("credit")
    path, n = ss.select("Balance ~ .", credit, method="forward").path, len(credit)
    models = [smf.ols(" + ".join(["Balance ~ 1", *terms]), credit).fit() for terms in path["terms"]]
    variance = models[-1].scale
    for (_, row), model, before in zip(path.iterrows(), models, [None, *models], strict=False):
        k = model.df_model
        assert row[["df", "rss", "aic", "bic"]].tolist() == approx([k, model.ssr, model.aic, model.bic])
        assert row[["r2", "adj_r2"]].tolist() == approx([model.rsquared, model.rsquared_adj], abs=1e-12)
        assert row["aicc"] == approx(model.info_criteria("aicc", dk_params=1))
        assert row["ebic"] == approx(model.bic + 2 * np.log(comb(11, k)))
        assert row["cp"] == approx(model.ssr / variance - n + 2 * (k + 1))
        assert row["bic_cp"] == approx((model.ssr + np.log(n) * k * variance) / n)
        assert before is None or row["p_value"] == approx(model.compare_f_test(before)[1])


@pytest.mark.parametrize("criterion", ["aic", "aicc", "bic", "ebic", "cp", "bic_cp", "adj_r2"])
def test_the_chosen_row_is_the_best(criterion):
    fit = ss.select("Salary ~ .", dataset("hitters"), method="backward", criterion=criterion)
    assert chosen_row(fit)[criterion] == (max if criterion == "adj_r2" else min)(fit.path[criterion])


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("method", STEPWISE)
def test_updates_agree_with_refitting_among_aliases(method, seed):
    frame, _ = simulate(50, 5, 3, rho=0.8, seed=seed)
    rng = np.random.default_rng(seed)
    city = rng.integers(0, 6, 50)
    frame = frame.assign(city=city.astype(str), total=frame.x0 - frame.x1, h=rng.choice(list("uvw"), 50))
    frame = frame.assign(city="c" + frame.city, region=np.array(list("ppqqrr"))[city], y=frame.y + city)
    path = ss.select("y ~ . + h:region + x2:h", frame, method=method, criterion="aic").path
    for _, row in path.iterrows():
        assert (row["rss"], row["df"]) == approx(least_squares(frame, row["terms"]))


@pytest.mark.parametrize("method", [*STEPWISE, "best_subset"])
class TestAwkwardSearches:
    def test_keep_is_exact_and_brings_margins(self, method):
        frame = small().rename(columns={"c": "x1", "e": "x10"})
        fit = ss.select("y ~ . + x1:b", frame, method=method, keep=["b:x1"])
        assert fit.terms == ("a", "b", "x1", "x1:b")
        assert all({"b", "x1", "x1:b"} <= set(terms) for terms in fit.path["terms"])

    def test_noise_gives_the_null_model(self, method):
        fit = ss.select("c ~ a + b + e", small(), method=method)
        assert (fit.terms, fit.formula, list(fit.coefficients.index)) == ((), "c ~ 1", ["Intercept"])

    def test_twins_are_named_and_the_first_wins(self, method):
        fit = ss.select("y ~ .", small().assign(twice=lambda d: 2 * d.a), method=method)
        assert fit.terms == ("a", "b")
        assert "twice = 2 × a" in notices(fit)

    @pytest.mark.parametrize("criterion", ["aic", "cp", "adj_r2", "cv"])
    def test_an_exact_fit_stops_at_the_true_terms(self, method, criterion):
        fit = ss.select("y ~ .", small().assign(y=lambda d: 1 + 2 * d.a - d.b), method=method, criterion=criterion)
        assert fit.terms == ("a", "b")
        assert "exact" in notices(fit)

    def test_an_interaction_never_lacks_its_margins(self, method):
        frame = small().assign(y=lambda d: d.y - 2 * d.a + 3 * d.a * d.b + d.c**2)
        fit = ss.select("y ~ a * b + c + I(c^2)", frame, method=method)
        for terms in map(set, fit.path["terms"]):
            assert "a:b" not in terms or {"a", "b"} <= terms
            assert "I(c^2)" not in terms or "c" in terms
        assert ss.select("y ~ a * b + c + I(c^2)", frame, method=method, hierarchy=False).terms == (
            "b",
            "a:b",
            "I(c^2)",
        )

    def test_a_factor_enters_whole(self, method):
        frame = small().assign(g=list("pqrs") * 20, y=lambda d: d.y + 3 * (d.g == "q"))
        fit = ss.select("y ~ .", frame, method=method)
        assert (fit.terms, chosen_row(fit)["df"]) == (("a", "b", "g"), 5)

    def test_max_terms(self, method):
        assert ss.select("y ~ .", small(), method=method, max_terms=1).terms == ("a",)
        assert ss.select("y ~ .", small(), method=method, max_terms=0).terms == ()

    def test_no_intercept_stays_out(self, method):
        frame = small().assign(y=lambda d: d.y + 1)
        fit = ss.select("y ~ 0 + .", frame, method=method)
        expected = smf.ols(fit.formula, frame).fit()
        assert "Intercept" not in fit.coefficients.index
        assert chosen_row(fit)[["r2", "adj_r2", "bic"]].tolist() == approx(
            [expected.rsquared, expected.rsquared_adj, expected.bic]
        )

    def test_no_candidates(self, method):
        assert ss.select("y ~ 1", small(), method=method).coefficients["estimate"].item() == approx(small().y.mean())


def test_mixed_starts_where_it_is_told():
    assert ss.select("y ~ .", small(), start="full").path["terms"][0] == ("a", "b", "c", "e")
    fit = ss.select("y ~ .", small(), start=["c"])
    assert (fit.method, fit.path["terms"][0], fit.terms) == ("mixed", ("c",), ("a", "b"))


@pytest.mark.parametrize("columns", [45, 58, 59, 300])
def test_no_default_saturates(columns):
    frame, true = simulate(60, columns, 3, sigma=0.5)
    fit = ss.select("y ~ .", frame)
    assert (fit.method, fit.criterion) == ("forward", "cv_1se")
    assert true <= set(fit.terms) and len(fit.terms) <= 6


@pytest.mark.parametrize(
    "options", [{"method": "backward"}, {"criterion": "cp"}, {"start": "full"}, {"method": "best_subset"}]
)
def test_what_needs_the_full_model_refuses_and_names_forward(options):
    with pytest.raises(ss.StatselectError, match="forward"):
        ss.select("y ~ .", simulate(20, 30, 2)[0], **options)


def test_underflowing_p_values_still_rank():
    frame = small(20_000).assign(g=list("pqrs") * 5000, y=lambda d: d.y + 20 * (d.g == "q"))
    assert list(ss.select("y ~ .", frame, method="forward", criterion="pvalue").path["term"][1:4]) == ["g", "a", "b"]


@pytest.mark.parametrize(
    "options, hint",
    [
        ({"method": "foward"}, "Did you mean 'forward'"),
        ({"critrion": "aic"}, "Did you mean 'criterion'"),
        ({"method": "mixed", "criterion": "pvalue", "p_enter": 0.5}, "p_remove"),
        ({"method": "best_subset", "criterion": "pvalue"}, "mixed"),
        ({"method": "forward", "start": "full"}, "start"),
        ({"keep": ["a", "b"], "max_terms": 1}, "max_terms"),
        ({"keep": "z"}, "not a term"),
        ({"cv": 1}, "number of folds"),
        ({"cv": [1, 2]}, "80 rows"),
    ],
)
def test_bad_options_are_named(options, hint):
    with pytest.raises(ss.StatselectError, match=hint):
        ss.select("y ~ .", small(), **options)


def test_a_constant_response_is_refused():
    with pytest.raises(ss.StatselectError, match="does not vary"):
        ss.select("y ~ .", small().assign(y=0.1))


def test_ebic_stays_sparse_among_thousands_of_columns():
    frame, true = simulate(60, 5000, 2, sigma=0.5)
    fit = ss.select("y ~ .", frame, method="forward", criterion="ebic")
    assert set(fit.terms) == true
    assert fit.runners_up()["chosen"].iloc[0] and fit.runners_up()["df"].max() <= 60 / np.log(60)


def test_a_dropped_result_is_freed_without_the_garbage_collector():
    gc.disable()
    try:
        problem = weakref.ref(ss.select("y ~ .", simulate(40, 100, 2)[0], criterion="bic")._analysis.search.candidates)
        assert problem() is None
    finally:
        gc.enable()


def test_a_threshold_implies_tests_and_is_never_ignored():
    fit = ss.select("bwt ~ age + lwt", dataset("birthwt"), p_enter=1e-9)
    assert (fit.method, fit.criterion, fit.terms) == ("mixed", "pvalue", ())
    with pytest.raises(ss.StatselectError, match="no use for p_enter"):
        ss.select("bwt ~ age + lwt", dataset("birthwt"), criterion="aic", p_enter=0.01)
