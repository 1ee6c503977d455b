"""The penalised methods in every family: against glmnet, and by their optimality conditions."""

import json
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import special, stats

import statselect as ss
from statselect.methods.catalogue import METHODS
from statselect.numerics.penalised.fits import Accuracy

from support import chosen_row, dataset, simulate

FAMILIES = ["gaussian", "binomial", "poisson", "negative_binomial", "gamma", "tweedie", "cox"]
PENALISED = ["lasso", "elastic_net", "ridge", "relaxed_lasso", "group_lasso"]
GLMNET = json.loads((Path(__file__).parent.parent / "reference" / "penalised.json").read_text())


def with_response(frame, family, seed=0):
    """The left side of a formula, and the frame with a response of this family that depends on its y."""
    rng = np.random.default_rng(seed)
    signal = (frame["y"] / frame["y"].std()).to_numpy()
    spread = np.exp(signal) * rng.gamma(2, 1, len(frame))
    if family == "cox":
        return "Surv(y, event)", frame.assign(y=np.ceil(20 / spread), event=1.0 * (rng.random(len(frame)) < 0.8))
    values = {
        "gaussian": frame["y"],
        "binomial": 1.0 * (rng.random(len(frame)) < special.expit(2 * signal)),
        "poisson": rng.poisson(np.exp(signal)),
        "negative_binomial": rng.poisson(spread),
        "gamma": spread,
        "tweedie": spread * (rng.random(len(frame)) < 0.7),
    }
    return "y", frame.assign(y=values[family])


def scores(family, frame, predictor, theta):
    """The log-likelihood's slope in each row's predictor, written out apart from the package."""
    y, mean = frame["y"].to_numpy(), np.exp(predictor) if family != "gaussian" else predictor
    if family != "cox":
        divisors = {"gamma": mean, "tweedie": np.abs(mean) ** 0.5, "negative_binomial": 1 + mean / theta}
        return y - special.expit(predictor) if family == "binomial" else (y - mean) / divisors.get(family, 1)
    events = frame["event"].to_numpy()
    score = events.copy()
    for time in np.unique(y[events > 0]):
        tied = (y == time) & (events > 0)
        risks = mean * ((y >= time) - np.outer(np.arange(tied.sum()) / tied.sum(), tied))
        score -= (risks / risks.sum(axis=1, keepdims=True)).sum(axis=0)
    return score


def path_of(formula, frame, method, **options):
    """The path on all the rows, and what it was run on."""
    search = ss.select(formula, frame, method=method, cv=2, **options)._analysis.search
    return search.path, search.candidates


def predictors(path, candidates):
    return candidates.sample.predictor(path.fitted)


@pytest.mark.parametrize("method", ["lasso", "elastic_net", "ridge"])
@pytest.mark.parametrize("family", GLMNET)
def test_slopes_match_glmnet_with_weights_an_offset_and_a_kept_term(family, method, monkeypatch):
    births = dataset("birthwt").assign(w=lambda d: np.resize([1, 2, 3], len(d)))
    left = {"binomial": "low", "poisson": "ftv", "tweedie": "ftv", "cox": "Surv(bwt, race != 2)"}.get(family, "bwt")
    formula = f"{left} ~ age + lwt + smoke + ht + ui + offset(ptl / 4)"
    weight_type = {"cox": "sampling", "binomial": "count", "poisson": "count"}.get(family, "precision")
    _, candidates = path_of(formula, births, method, family=family, weights="w", weight_type=weight_type, keep="age")
    expected = GLMNET[family][method]
    penalties = np.array(expected["penalties"], dtype=float)
    if (family, method) == ("gaussian", "ridge"):
        # glmnet divides this penalty, too, by the response's standard deviation.
        penalties /= np.sqrt(np.cov(births.bwt - births.ptl / 4, aweights=births.w, ddof=0))
    monkeypatch.setattr(Accuracy, "for_tuning", lambda _: Accuracy.full())
    slopes = METHODS[method].run(replace(candidates, grid=-penalties)).fitted.slopes
    spread = births[["age", "lwt", "smoke", "ht", "ui"]].std().to_numpy()
    theirs = np.array(expected["slopes"]) * spread
    assert slopes * spread == approx(theirs, abs=1e-4 * np.abs(theirs).max())


@pytest.mark.parametrize("method, alpha, columns", [
    ("lasso", 1, 12), ("lasso", 1, 150), ("elastic_net", 0.5, 12), ("elastic_net", 0.02, 400), ("ridge", 0, 150),
])  # fmt: skip
@pytest.mark.parametrize("family", FAMILIES)
def test_the_whole_path_is_optimal_beside_aliases(family, method, alpha, columns):
    frame = simulate(50, columns, 3, rho=0.8)[0].assign(twin=lambda d: 9 - 2 * d.x3, total=lambda d: d.x1 + d.x2)
    x = frame.drop(columns="y").to_numpy()
    left, frame = with_response(frame, family)
    options = {"l1_ratio": alpha} if method == "elastic_net" else {}
    path, candidates = path_of(f"{left} ~ .", frame, method, family=family, keep="x0", **options)
    unit = frame.y.std(ddof=0) if (family, method) == ("gaussian", "elastic_net") else 1
    for row, predictor in list(enumerate(predictors(path, candidates)))[::9]:
        score = scores(family, frame, predictor, path.fitted.nuisance[row]) / 50 / path.columns["penalty"][row]
        beta = (path.fitted.slopes[row] * x.std(axis=0))[1:]
        pulls = score @ stats.zscore(x)
        assert [score.sum(), pulls[0]] == approx([0, 0], abs=1e-3)
        pulls = pulls[1:] - (1 - alpha) * beta / unit
        assert pulls[beta != 0] == approx(alpha * np.sign(beta[beta != 0]), abs=1e-3)
        assert np.abs(pulls).max() <= alpha + 1e-3


def test_theta_is_the_best_for_each_penalty():
    quine = dataset("quine")
    path, candidates = path_of("Days ~ .", quine, "lasso", family="negative_binomial")
    for mean, theta in list(zip(np.exp(predictors(path, candidates)), path.fitted.nuisance, strict=True))[::20]:
        nearby = theta * np.array([[0.999], [1], [1.001]])
        assert stats.nbinom.logpmf(quine.Days.to_numpy(), nearby, nearby / (nearby + mean)).sum(axis=1).argmax() == 1


def with_factors(family, rows=150):
    rng = np.random.default_rng(1)
    frame = simulate(rows, 3, 2, rho=0.9)[0].assign(g=rng.choice(list("abcd"), rows), h=rng.choice(list("uvw"), rows))
    return with_response(frame.assign(y=lambda d: d.y + (d.g == "b") * (1 + d.x0)), family)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_group_lasso_is_optimal(family):
    left, frame = with_factors(family)
    path, candidates = path_of(f"{left} ~ x0 + x1 + x2 + g + h", frame, "group_lasso", family=family)
    x, owner = candidates.sample.columns()[:-1], candidates.layout.blocks.owner
    x = x - x.mean(axis=1, keepdims=True)
    assert len(set(path.df)) > 3
    for row, predictor in list(enumerate(predictors(path, candidates)))[::9]:
        score = scores(family, frame, predictor, path.fitted.nuisance[row]) / path.columns["penalty"][row]
        for term in range(5):
            own = x[owner == term]
            projected = np.linalg.lstsq(own.T, score)[0] @ own / np.sqrt(len(own))
            effect = path.fitted.slopes[row, owner == term] @ own
            if effect.any():
                assert projected == approx(effect / effect.std(), abs=2e-3)
            else:
                assert projected.std() <= 1.001


@pytest.mark.parametrize("keep", [None, "g"])
@pytest.mark.parametrize("family", ["gaussian", "binomial", "cox"])
def test_coding_does_not_matter_to_the_group_lasso_and_margins_stay(family, keep):
    left, frame = with_factors(family)
    recoded = frame.assign(g=frame.g.replace("a", "z"), h=frame.h.replace("w", "a"), x0=50 - 7 * frame.x0)
    formula = f"{left} ~ g * x0 + g * h + x1 + I(x1^2)"
    first, second = (path_of(formula, d, "group_lasso", family=family, keep=keep) for d in (frame, recoded))
    assert predictors(*first)[:70] == approx(predictors(*second)[:70], abs=1e-4)
    path, candidates = first
    assert all((candidates.layout.with_margins(np.flatnonzero(model)) == model).all() for model in path.models)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_relaxed_lasso_is_the_ordinary_fit_of_its_columns(family):
    left, frame = with_response(simulate(120, 10, 3)[0], family)
    fit = ss.select(f"{left} ~ .", frame, family=family, method="relaxed_lasso", cv=3)
    assert fit.terms
    assert list(fit.predict(frame)) == approx(list(ss.fit(fit.formula, frame, family=family).predict(frame)), rel=1e-5)


@pytest.mark.parametrize("method", PENALISED)
@pytest.mark.parametrize("family", ["gaussian", "binomial", "negative_binomial", "cox"])
def test_counts_are_rows(family, method):
    left, frame = with_factors(family, 80)
    frame["n"] = np.resize([1, 4, 2], 80)
    formula = f"{left} ~ x0 + x1 + g + offset(x2 / 5)"
    counted, _ = path_of(formula, frame, method, family=family, weights="n", weight_type="count")
    listed, _ = path_of(formula, frame.loc[frame.index.repeat(frame.n)], method, family=family)
    assert counted.size == approx(listed.size, rel=1e-6)
    assert counted.fitted.slopes == approx(listed.fitted.slopes, abs=1e-4)
    assert counted.deviance == approx(listed.deviance, rel=1e-5)


@pytest.mark.parametrize("family", ["gaussian", "gamma", "tweedie"])
def test_the_elastic_nets_choice_does_not_depend_on_the_responses_units(family):
    _, frame = with_response(simulate(80, 12, 2)[0], family)
    first, second = (
        ss.select("y ~ .", frame.assign(y=frame.y * unit), family=family, method="elastic_net", cv=3)
        for unit in (1, 1e4)
    )
    assert first.terms == second.terms
    assert list(first.predict(frame) * 1e4) == approx(list(second.predict(frame)), rel=1e-4)


@pytest.mark.parametrize("method", PENALISED)
def test_without_an_intercept_the_path_runs_from_zero_to_the_ordinary_fit(method):
    _, frame = with_response(simulate(200, 3, 3)[0] + 1, "poisson")
    path, _ = path_of("y ~ 0 + .", frame, method, family="poisson")
    full = ss.fit("y ~ 0 + .", frame, family="poisson").coefficients["estimate"]
    assert not path.fitted.intercept.any()
    assert path.fitted.slopes[0] == approx(0, abs=0.02)
    assert path.fitted.slopes[-1] == approx(full.to_numpy(), abs=1e-3)


@pytest.mark.parametrize("method", PENALISED)
def test_a_kept_term_that_separates_is_held_at_firths_estimate(method):
    _, frame = with_response(simulate(80, 3, 3)[0], "binomial")
    frame["leak"] = frame.y * (frame.index < 20)
    fit = ss.select("y ~ .", frame, family="binomial", method=method, keep="leak", cv=3)
    odds = (pd.crosstab(frame.leak, frame.y) + 0.5).pipe(lambda table: table[1] / table[0])
    assert fit.coefficient_path["leak"].to_numpy() == approx(np.log(odds[1] / odds[0]), rel=1e-4)
    assert fit.predict(frame).mean() == approx(frame.y.mean())


@pytest.mark.parametrize("method", PENALISED)
def test_with_nothing_to_shrink_a_likelihood_is_maximised(method):
    births = dataset("birthwt")
    for formula, keep in (("low ~ 1", None), ("low ~ lwt", "lwt"), ("Surv(bwt, low) ~ lwt", "lwt")):
        family = "cox" if "Surv" in formula else "binomial"
        fit = ss.select(formula, births, family=family, method=method, keep=keep, cv=2)
        assert list(fit.predict(births)) == approx(list(ss.fit(formula, births, family=family).predict(births)))


def test_logistic_ridge_counts_effective_df():
    _, frame = with_response(simulate(90, 6, 3, rho=0.7)[0], "binomial")
    fit = ss.select("y ~ .", frame, family="binomial", method="ridge", cv=3)
    x, p = np.column_stack([np.ones(90), stats.zscore(frame.drop(columns="y"))]), fit.predict(frame).to_numpy()
    information = x.T * p * (1 - p) @ x / 90
    ridge = chosen_row(fit)["penalty"] * np.diag(np.arange(7) > 0)
    assert chosen_row(fit)["df"] == approx(np.trace(np.linalg.solve(information + ridge, information)) - 1)


@pytest.mark.parametrize("columns", [10, 200])
def test_the_folds_looser_fits_give_the_exact_held_out_error(columns):
    _, frame = with_response(simulate(80, columns, 3, rho=0.5)[0], "binomial")
    path, candidates = path_of("y ~ .", frame.head(60), "lasso", family="binomial")
    loose = METHODS["lasso"].run(replace(candidates, grid=path.size)).at(path.size)
    x, y = frame.drop(columns="y").to_numpy()[60:].T, frame.y.to_numpy()[60:]
    exact, rough = (np.logaddexp(0, (1 - 2 * y) * each.predictor(x)).mean(axis=1) for each in (path.fitted, loose))
    assert rough == approx(exact, rel=0.01)


def test_gaps_groups_and_time_order_are_cross_validated():
    _, frame = with_response(simulate(120, 4, 2)[0], "poisson")
    frame = frame.assign(x1=frame.x1.mask(frame.index % 7 == 0), site=frame.index // 6)
    frame["day"] = pd.date_range("2020-01-01", periods=120)
    for options in ({"groups": "site"}, {"time": "day"}):
        fit = ss.select(
            "y ~ x0 + x1 + x2 + x3", frame, family="poisson", method="lasso", missing="impute", cv=3, **options
        )
        assert fit.validate().r2 > 0.2


def test_global_state_is_left_alone():
    frame = simulate(40, 5, 2)[0]
    ss.select("y ~ .", frame, method="lasso", cv=2)
    generator, filters = np.random.get_state(), list(warnings.filters)  # noqa: NPY002
    ss.select("y ~ .", frame, method="lasso", cv=2)
    assert str(np.random.get_state()) == str(generator)  # noqa: NPY002
    assert warnings.filters == filters
