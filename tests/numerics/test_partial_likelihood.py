import numpy as np
import pytest
from pytest import approx
from scipy.optimize import approx_fprime
from scipy.special import logsumexp

from statselect.numerics.cox import PartialLikelihood
from statselect.numerics.matrix import Dense
from statselect.numerics.risk_sets import RiskSets
from statselect.numerics.survival import concordant_pairs, kaplan_meier


def spells(seed, rows=40):
    """Tied times, late entries, strata and weights, and two columns."""
    rng = np.random.default_rng(seed)
    start = rng.integers(0, 4, rows) * 1.0
    followed = {
        "start": start,
        "stop": start + rng.integers(1, 6, rows),
        "event": rng.random(rows) < 0.6,
        "strata": rng.integers(0, 1 + seed % 4, rows),
        "weights": rng.integers(1, 4, rows) * 1.0,
    }
    return followed, rng.standard_normal((2, rows))


def efron(predictor, start, stop, event, strata, weights):
    total = 0.0
    for stratum, time in set(zip(strata[event], stop[event], strict=True)):
        at_risk = (strata == stratum) & (start < time) & (time <= stop)
        tied = at_risk & event & (stop == time)
        counted = weights * (1 - np.arange(tied.sum())[:, None] / tied.sum() * tied)
        log_sums = logsumexp(predictor[at_risk], b=counted[:, at_risk], axis=1)
        total += weights[tied] @ predictor[tied] - weights[tied].mean() * log_sums.sum()
    return total


def likelihood_of(followed, **options):
    return PartialLikelihood(RiskSets(**followed, **options), np.zeros(len(followed["stop"])))


@pytest.mark.parametrize("seed", range(4))
def test_the_likelihood_and_its_derivatives_match_the_definition(seed):
    followed, x = spells(seed)
    likelihood, slopes = likelihood_of(followed), np.array([0.5, -0.3])
    here = likelihood.at(slopes @ x)
    assert here.deviance + likelihood.constant == approx(-2 * efron(slopes @ x, **followed))
    assert list(likelihood.deviances(x)) == approx([likelihood.at(each).deviance for each in x])
    assert x @ here.score == approx(approx_fprime(slopes, lambda b: efron(b @ x, **followed)), abs=1e-4)
    assert here.information(Dense(x)) == approx(-approx_fprime(slopes, lambda b: x @ likelihood.at(b @ x).score), 1e-4)
    assert likelihood.score_residuals(slopes @ x, x).sum(axis=0) == approx(x @ here.score)
    slope = approx_fprime(slopes @ x, lambda predictor: np.trace(likelihood.at(predictor).information(Dense(x))))
    assert likelihood.information_slope(slopes @ x, np.nan, x) == approx(slope, abs=1e-4)


@pytest.mark.parametrize("spread", [3, 10, 100, 2000])
@pytest.mark.parametrize("late", [True, False])
@pytest.mark.parametrize("seed", range(4))
def test_predictors_of_any_range(seed, late, spread):
    followed, x = spells(seed)
    followed["start"] *= late
    likelihood = likelihood_of(followed)
    predictors = spread * x
    expected = [-2 * efron(each, **followed) - likelihood.constant for each in predictors]
    assert list(likelihood.deviances(predictors)) == approx(expected)
    assert likelihood.deviance(predictors[0]) == approx(expected[0])
    here = likelihood.at(predictors[0])
    step = 1e-4 * x[1]
    change = efron(predictors[0] + step, **followed) - efron(predictors[0] - step, **followed)
    assert x[1] @ here.score == approx(change / 2e-4, rel=1e-5)
    fall = likelihood.at(predictors[0] - step).score - likelihood.at(predictors[0] + step).score
    assert here.information(Dense(x))[:, 1] == approx(x @ fall / 2e-4, rel=1e-4, abs=1e-5)


@pytest.mark.parametrize("seed", range(2))
def test_counts_are_rows(seed):
    followed, x = spells(seed)
    rows = np.repeat(np.arange(40), followed["weights"].astype(int))
    repeated = {name: values[rows] for name, values in followed.items()} | {"weights": np.ones(len(rows))}
    counted, plain = likelihood_of(followed, counted=True).at(x[0]), likelihood_of(repeated).at(x[0, rows])
    assert counted.deviance == approx(plain.deviance)
    assert counted.information(Dense(x)) == approx(plain.information(Dense(x[:, rows])))


def test_one_stratum_cannot_round_another_away():
    followed, x = spells(3)
    likelihood = likelihood_of(followed)
    assert likelihood.deviance(x[0] + 400 * followed["strata"]) == approx(likelihood.deviance(x[0]))


@pytest.mark.parametrize("seed", range(4))
def test_concordance_counts_every_pair(seed):
    followed, x = spells(seed)
    start, stop, event, strata, weights = followed.values()
    predictor = x[0].round(1)
    outlived = (stop > stop[:, None]) | ((stop == stop[:, None]) & ~event)
    pairs = (event[:, None] & outlived & (start < stop[:, None]) & (strata == strata[:, None])) * np.outer(
        weights, weights
    )
    right = pairs * (1 + np.sign(predictor[:, None] - predictor)) / 2
    found = concordant_pairs(RiskSets(**followed), predictor)
    assert found[0] == approx(right.sum(axis=0) + right.sum(axis=1))
    assert found[1] == approx(pairs.sum(axis=0) + pairs.sum(axis=1))


def test_kaplan_meier_and_times_that_differ_by_rounding():
    sets = RiskSets(np.array([0.3, 0.1 + 0.2, 0.5, 0.7, 0.9]), np.array([1, 1, 0, 1, 0]), np.ones(5))
    assert list(sets.times) == [0.3, 0.7]
    assert kaplan_meier(sets) == approx([0.6, 0.3])
