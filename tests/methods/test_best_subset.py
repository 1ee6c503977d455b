import _thread
import signal
import subprocess
import sys
import threading
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx

import statselect as ss
from statselect.methods.subsets import relaxation
from statselect.methods.subsets.tree import Tree

from support import chosen_row, dataset, from_r, least_squares, notices, simulate, subsets


def enumerated(frame, terms, intercept=True, keep=(), max_terms=99):
    allowed = [subset for subset in subsets(terms) if set(keep) <= set(subset) and len(subset) <= max_terms]
    table = pd.DataFrame([(s, *least_squares(frame, s, intercept)) for s in allowed], columns=["terms", "rss", "df"])
    n = len(frame)
    return table.assign(bic=n * (np.log(2 * np.pi * table.rss / n) + 1) + np.log(n) * (table.df + intercept))


def awkward(seed):
    """A random design with some of: factors, nesting, interactions, aliases, twins and near-aliases."""
    rng = np.random.default_rng(seed)
    frame, _ = simulate(70, 6, 3, rho=rng.choice([0, 0.6, 0.95]), sigma=rng.choice([0.1, 1, 4]), seed=seed)
    city, gap = rng.integers(0, 5, 70), 10.0 ** -rng.integers(2, 9)
    frame = frame.assign(
        g=np.array(list("pqrst"))[city],
        region=np.array(list("nnsse"))[city],
        h=rng.choice(list("uvw"), 70, p=[0.7, 0.2, 0.1]),
        total=frame.x0 + frame.x1,
        twin=-3 * frame.x2,
        near=frame.x3 + gap * (frame.y / frame.y.std() + rng.standard_normal(70)),
    )
    frame["y"] += rng.normal() * (frame.g == "q") * frame.x2 + rng.normal() * (frame.h == "u")
    extras = [
        ["g"],
        ["region"],
        ["h"],
        ["total"],
        ["twin"],
        ["near"],
        ["x0:x1"],
        ["g", "x2:g"],
        ["g", "h", "g:h"],
        ["x4"],
    ]
    terms = ["x0", "x1", "x2", "x3"]
    for position in rng.permutation(len(extras)):
        if len(terms) < 8:
            terms = list(dict.fromkeys(terms + extras[position]))
    return frame, terms


def test_matches_leaps():
    fit = ss.select("Salary ~ .", dataset("hitters"))
    assert (fit.method, fit.optimal, fit.gap, fit.path["proved"].all()) == ("best_subset", True, 0, True)
    assert list(fit.path["rss"])[1:] == approx(from_r("leaps")["exhaustive"]["rss"], rel=1e-9)


@pytest.mark.parametrize("seed", range(40))
def test_awkward_designs_match_enumeration(seed):
    frame, terms = awkward(seed)
    options = [{}, {"max_terms": 2}, {"max_terms": 4}, {"keep": ["x1"]}][seed % 4]
    fit, models = (
        ss.select("y ~ " + " + ".join(terms), frame, method="best_subset", **options),
        enumerated(frame, terms, **options),
    )
    assert dict(zip(fit.path["df"], fit.path["rss"], strict=True)) == approx(models.groupby("df").rss.min().to_dict())
    assert chosen_row(fit)["bic"] == approx(models.bic.min(), abs=1e-4)
    # Another spelling of the same columns is no runner-up.
    distinct = []
    for model in models.sort_values("bic").itertuples():
        same = (other for other in distinct if other.df == model.df and model.bic - other.bic < 1e-3)
        if len(distinct) < 10 and all(least_squares(frame, {*o.terms, *model.terms})[1] > model.df for o in same):
            distinct.append(model)
    assert list(fit.runners_up()["bic"]) == approx([model.bic for model in distinct], abs=1e-4)


@pytest.mark.parametrize("seed", range(6))
def test_deep_trees_match_enumeration(seed):
    frame, _ = simulate(40, 11, 4, rho=0.9, sigma=3, seed=seed)
    intercept = bool(seed % 2)
    fit = ss.select("y ~ ." if intercept else "y ~ 0 + .", frame, method="best_subset")
    assert list(fit.path["rss"]) == approx(
        list(enumerated(frame, frame.columns[:-1], intercept).groupby("df").rss.min())
    )


@pytest.mark.parametrize("max_terms", [1, 2, 3])
def test_more_columns_than_rows(max_terms):
    frame = simulate(12, 16, 3, rho=0.7)[0].assign(twin=lambda d: d.x3)
    fit = ss.select("y ~ .", frame, method="best_subset", criterion="bic", max_terms=max_terms)
    names = frame.columns.drop("y")
    best = [min(least_squares(frame, s)[0] for s in combinations(names, size)) for size in range(max_terms + 1)]
    assert list(fit.path["rss"]) == approx(best)


def test_ties_go_to_formula_order():
    signs = np.array(np.meshgrid(*[[-1.0, 1.0]] * 6)).reshape(6, -1).T
    frame = pd.DataFrame(signs, columns=list("abcdef")).assign(y=signs.sum(axis=1) + signs.prod(axis=1))
    assert ["".join(terms) for terms in ss.select("y ~ .", frame).path["terms"]] == ["abcdef"[:k] for k in range(7)]


def test_threads_change_nothing():
    frame, _ = simulate(300, 36, 8, rho=0.7, sigma=4)
    one, two = (ss.select("y ~ .", frame, method="best_subset", all_sizes=True, n_jobs=jobs) for jobs in (1, 2))
    pd.testing.assert_frame_equal(one.path, two.path, check_exact=True)
    assert one.path["proved"].all()


def test_above_thirty_terms_only_the_choice_is_proved():
    frame, _ = simulate(300, 36, 8, rho=0.7, sigma=4)
    fit, every = (ss.select("y ~ .", frame, method="best_subset", all_sizes=each) for each in (False, True))
    assert fit.terms == every.terms and chosen_row(fit)["proved"] and not fit.path["proved"].all()
    assert list(fit.path["rss"][fit.path["proved"]]) == approx(list(every.path["rss"][fit.path["proved"]]))
    assert fit.choose("aic").terms == every.choose("aic").terms


def test_at_the_time_limit_the_gap_covers_the_optimum():
    frame, _ = simulate(120, 50, 12, rho=0.8, sigma=5)
    options = {"method": "best_subset", "criterion": "aic"}
    hurried, exact = ss.select("y ~ .", frame, time_limit=1e-9, **options), ss.select("y ~ .", frame, **options)
    assert (hurried.optimal, exact.optimal) == (False, True)
    assert chosen_row(hurried)["aic"] - hurried.gap <= chosen_row(exact)["aic"] <= chosen_row(hurried)["aic"]
    assert (
        chosen_row(hurried)["aic"]
        <= chosen_row(ss.select("y ~ .", frame, method="mixed", criterion="aic"))["aic"] + 1e-8
    )
    assert "not proved" in notices(hurried)


@pytest.mark.parametrize("least_terms", [50, 999], ids=["relaxation", "main kernel"])
def test_an_interrupt_stops_every_thread(least_terms, monkeypatch, request):
    # A run in the background ignores interrupts.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, previous))
    monkeypatch.setattr(relaxation, "_LEAST_TERMS", least_terms)
    frame, _ = simulate(300, 150, 0)
    ss.select("y ~ .", frame, method="best_subset", criterion="aic", time_limit=0.05)
    before, timer = threading.active_count(), threading.Timer(0.5, _thread.interrupt_main)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        ss.select("y ~ .", frame, method="best_subset", criterion="aic", time_limit=60)
    timer.join()
    assert threading.active_count() <= before


def test_cross_validation_chooses_the_size():
    frame, true = simulate(200, 10, 3)
    assert set(ss.select("y ~ .", frame, method="best_subset", criterion="cv_1se").terms) == true


@pytest.mark.parametrize("max_terms", [None, 1, 3])
def test_logistic_matches_enumeration(max_terms):
    birthwt, terms = dataset("birthwt"), ["lwt", "C(race)", "smoke", "ptl", "ht", "lwt:smoke"]
    fit = ss.select("low ~ " + " + ".join(terms), birthwt, family="binomial", method="best_subset", max_terms=max_terms)
    models = [
        smf.logit(" + ".join(["low ~ 1", *s]), birthwt).fit(disp=0)
        for s in subsets(terms)
        if len(s) <= (max_terms or 9)
    ]
    best = pd.Series([-2 * model.llf for model in models]).groupby([model.df_model for model in models]).min()
    assert dict(zip(fit.path["df"], fit.path["deviance"], strict=True)) == approx(best.to_dict())
    assert list(fit.runners_up(5)["bic"]) == approx(sorted(model.bic for model in models)[:5])


def test_other_methods_do_not_import_numba():
    code = (
        "import sys, statselect as ss; ss.select('log(Sale_Price) ~ .', ss.load_ames()); print('numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"


@pytest.mark.parametrize("seed", [1, 17, 23, 40])
def test_the_full_rank_model_survives_its_own_rounding(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(80, 3)) + 30 * rng.normal(size=(80, 1)), columns=list("abc"))
    hidden = rng.normal(size=80)
    frame = frame.assign(s=frame.a + frame.b, t=frame.a + frame.c + 1e-5 * hidden)
    frame["y"] = frame.a - 2 * frame.b + 3 * frame.c + hidden + rng.normal(size=80)
    fit = ss.select("y ~ .", frame)
    assert list(fit.path["df"]) == [0, 1, 2, 3, 4]
    assert chosen_row(fit)["bic"] == approx(enumerated(frame, list("abcst")).bic.min())


@pytest.mark.parametrize("seed", range(6))
def test_full_sets_of_dummies_match_enumeration(seed):
    rng = np.random.default_rng(seed)
    dummies = np.hstack([np.eye(levels)[rng.integers(levels, size=60)] for levels in (2, 3, 4)])
    frame = pd.DataFrame(dummies[:, rng.permutation(9)]).add_prefix("x").assign(total=lambda d: d.x0 + d.x5)
    frame["y"] = frame @ rng.normal(size=10) + rng.normal(size=60)
    options = [{}, {"keep": ["x8"]}, {"max_terms": 4}][seed % 3]
    fit, models = ss.select("y ~ .", frame, **options), enumerated(frame, frame.columns[:-1], **options)
    assert list(fit.path["rss"]) == approx(list(models.groupby("df").rss.min()))
    # Of the models that fit alike, the first in formula order.
    first = models[models.rss < models.groupby("df").rss.transform("min") * (1 + 1e-9)].groupby("df").terms.first()
    assert list(fit.path["terms"]) == list(map(tuple, first))


def test_a_step_picked_by_hand_is_optimal_only_if_its_row_is_proved():
    fit = ss.select("y ~ .", simulate(150, 36, 3, rho=0.7)[0], method="best_subset")
    picked = fit.choose(step=12)
    assert fit.optimal and (picked.optimal, picked.gap) == (False, None) and "all_sizes=True" in notices(picked)
    assert fit.choose(step=0).optimal


@pytest.mark.parametrize("seed", range(12))
def test_the_relaxation_agrees_with_the_main_kernel(seed, monkeypatch):
    frame, _ = simulate([90, 400][seed % 2], 34, 8, rho=[0, 0.5, 0.8][seed % 3], sigma=[1, 6][seed // 6], seed=seed)
    frame["w"] = np.random.default_rng(seed).uniform(0.5, 2, len(frame))
    options = [{}, {"max_terms": 6}, {"keep": ["x3", "x20"]}, {"weights": "w"}][seed % 4]
    criterion = ["aic", "bic", "aicc", "cp"][seed // 3]
    formula = "y ~ " + " + ".join(f"x{j}" for j in range(34))

    def best_models():
        fit = ss.select(formula, frame, method="best_subset", criterion=criterion, **options)
        assert fit.optimal
        return fit.terms, list(fit.runners_up()[criterion])

    terms, scores = best_models()
    calls, search = [], relaxation.search_by_relaxation
    monkeypatch.setattr(relaxation, "_LEAST_TERMS", 13)
    monkeypatch.setattr(relaxation, "search_by_relaxation", lambda *given: calls.append(1) or search(*given))
    assert best_models() == (terms, approx(scores)) and calls


def test_the_choice_among_150_terms_is_proved():
    frame, _ = simulate(1000, 150, 10, 0.5, 3)
    fit = ss.select("y ~ .", frame, method="best_subset")
    assert fit.optimal and chosen_row(fit)["bic"] <= chosen_row(ss.select("y ~ .", frame, method="mixed"))["bic"] + 1e-6


@pytest.mark.parametrize("seed", range(3))
def test_a_factor_beside_its_own_dummies_is_settled_first(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    frame = simulate(96, 2, 1, seed=seed)[0]
    month = np.arange(96) % 12
    frame["y"] += rng.normal(0, 0.5 + seed, 12)[month]
    frame["month"] = pd.Categorical(month)
    frame = frame.join(pd.DataFrame(np.eye(12)[month, 1:]).add_prefix("d"))
    nodes = []
    children = Tree._children
    monkeypatch.setattr(Tree, "_children", lambda *arguments: nodes.append(1) or children(*arguments))
    fit = ss.select("y ~ .", frame, method="best_subset")
    assert fit.optimal and len(nodes) < 100
    # The factor is its dummies, so leaving it out loses no model, and then every one is enumerated.
    monkeypatch.setattr("statselect.methods.subsets.tree._MOST_SWEPT", 2**23)
    assert list(fit.path["rss"]) == approx(list(ss.select("y ~ . - month", frame, method="best_subset").path["rss"]))
