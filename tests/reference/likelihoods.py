"""The values that likelihoods.R wrote, and responses of every likelihood family for a given linear predictor."""

import json
from functools import cache
from pathlib import Path

import numpy as np
from scipy.special import expit

LIKELIHOODS = ("binomial", "poisson", "negative_binomial", "gamma", "tweedie", "cox")


@cache
def likelihoods_from_r(name):
    return json.loads(Path(__file__).with_suffix(".json").read_text())[name]


def with_response(frame, family, predictor, seed=0):
    """The frame with a response, and the left side of its formula."""
    rng, mean = np.random.default_rng([seed, 1]), np.exp(np.clip(np.asarray(predictor), -30, 8))
    if family == "cox":
        lifetime, censoring = rng.exponential(1 / mean), rng.exponential(2, len(mean))
        return frame.assign(y=np.minimum(lifetime, censoring), died=lifetime < censoring), "Surv(y, died)"
    draws = {
        "binomial": lambda: rng.binomial(1, expit(predictor)),
        "poisson": lambda: rng.poisson(mean),
        "negative_binomial": lambda: rng.poisson(mean * rng.gamma(2, 1 / 2, len(mean))),
        "gamma": lambda: mean * rng.gamma(2, 1 / 2, len(mean)),
        "tweedie": lambda: rng.gamma(rng.poisson(np.sqrt(mean)), np.sqrt(mean)),
    }
    return frame.assign(y=draws[family]()), "y"
