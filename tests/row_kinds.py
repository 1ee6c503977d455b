"""Simulated rows that are not independent and alike. In each, `dose` has the effect EFFECT and x0 to x9 have none."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

EFFECT = 0.5


def _noise(rng, rows):
    return pd.DataFrame(rng.standard_normal((rows, 10))).add_prefix("x")


def _with_dose(frame, rng):
    return frame.reset_index(drop=True).assign(dose=rng.standard_normal(len(frame)))


def _event(rng, predictor, trials=1):
    return rng.binomial(trials, 1 / (1 + np.exp(-predictor)))


def _sites(rng, sizes):
    """The noise is constant within a site, and so is the site's own effect on the response."""
    sites = _noise(rng, len(sizes)).assign(site=range(len(sizes)), y=rng.standard_normal(len(sizes)))
    return _with_dose(sites.loc[np.repeat(sites.index, sizes)], rng)


def _series(rng, periods, rho, columns=11):
    """Autoregressive noise and, last, such an error."""
    values = lfilter([1], [1, -rho], rng.standard_normal((periods, columns)), axis=0)
    frame = pd.DataFrame(values[:, :-1]).add_prefix("x").assign(y=values[:, -1])
    return frame.assign(day=pd.date_range("2020-01-01", periods=periods))


def _linear(frame, rng, noise=1.0):
    return frame.assign(y=frame.get("y", 0) + EFFECT * frame.dose + noise * rng.standard_normal(len(frame)))


def independent(rng):
    return "y ~ .", _linear(_with_dose(_noise(rng, 200), rng), rng), {}


def uneven_spread(rng):
    frame = _with_dose(_noise(rng, 400), rng)
    return "y ~ .", _linear(frame, rng, 0.2 + frame.x0**2), {}


def grouped(rng):
    return "y ~ .", _linear(_sites(rng, [15] * 40), rng), {"groups": "site"}


def ten_groups(rng):
    return "y ~ .", _linear(_sites(rng, [40] * 10), rng), {"groups": "site"}


def unequal_groups(rng):
    return "y ~ .", _linear(_sites(rng, [100] * 4 + [4] * 56), rng), {"groups": "site"}


def grouped_events(rng):
    frame = _sites(rng, [20] * 40)
    return "y ~ .", frame.assign(y=_event(rng, frame.y + EFFECT * frame.dose)), {"groups": "site", "family": "binomial"}


def counted(rng):
    people = _with_dose(np.sign(_noise(rng, 600).iloc[:, :4]), rng).assign(dose=lambda d: np.sign(d.dose))
    table = people.assign(y=_event(rng, EFFECT * people.dose)).value_counts().rename("n").reset_index()
    return "y ~ .", table, {"weights": "n", "family": "binomial"}


def trials(rng, spread=0.0):
    frame = _with_dose(_noise(rng, 80), rng)
    successes = _event(rng, EFFECT * frame.dose + spread * rng.standard_normal(80), 30)
    return "cbind(s, 30 - s) ~ .", frame.assign(s=successes), {}


def overdispersed_trials(rng):
    return trials(rng, 0.6)


def survey(rng):
    frame = _with_dose(_noise(rng, 1500), rng).assign(w=rng.lognormal(7, 0.8, 1500).round())
    options = {"family": "binomial", "weights": "w", "weight_type": "sampling"}
    return "y ~ .", frame.assign(y=_event(rng, EFFECT * frame.dose)), options


def overdispersed(rng):
    frame = _with_dose(_noise(rng, 200), rng)
    counts = rng.poisson(np.exp(2 + EFFECT * frame.dose) * rng.gamma(1.2, 1 / 1.2, 200))
    return "y ~ .", frame.assign(y=counts), {"family": "poisson"}


def tabulated_overdispersed(rng):
    people = _with_dose(np.sign(_noise(rng, 600).iloc[:, :4]), rng).assign(dose=lambda d: np.sign(d.dose))
    people["y"] = rng.poisson(np.exp(EFFECT * people.dose) * rng.gamma(0.7, 1 / 0.7, 600))
    return "y ~ .", people.value_counts().rename("n").reset_index(), {"weights": "n", "family": "poisson"}


def rare_counts(rng):
    frame = _with_dose(_noise(rng, 1000), rng).assign(years=rng.lognormal(0, 1.5, 1000))
    counts = rng.poisson(frame.years * np.exp(-3 + EFFECT * frame.dose))
    return "y ~ . + offset(log(years))", frame.assign(y=counts), {"family": "poisson"}


def autoregressive(rng):
    return "y ~ . - day", _linear(_with_dose(_series(rng, 300, 0.7), rng), rng, 0.0), {}


def random_walks(rng):
    return "y ~ . - day", _linear(_with_dose(_series(rng, 150, 1.0), rng), rng, 0.0), {}


def noisy_walks(rng):
    return "y ~ . - day", _linear(_with_dose(_series(rng, 300, 1.0), rng), rng, 3.0), {}


def undated_walks(rng):
    return "y ~ .", random_walks(rng)[1].drop(columns="day"), {}


def shared_days(rng):
    """Eight rows a day, which share that day's noise and error."""
    days = _series(rng, 60, 0.0)
    return "y ~ . - day", _linear(_with_dose(days.loc[days.index.repeat(8)], rng), rng), {}


def panel(rng):
    """Half the noise belongs to the sites and half to the days, and each has an error of its own."""
    frame, days = _sites(rng, [30] * 24), pd.concat([_series(rng, 30, 0.5, 6)] * 24, ignore_index=True)
    frame = frame.assign(**days.drop(columns="y"), y=frame.y + days.y)
    return "y ~ . - day", _linear(frame, rng), {"groups": "site"}


KINDS = {
    "independent": independent,
    "spread that follows a noise term": uneven_spread,
    "40 groups": grouped,
    "10 groups": ten_groups,
    "4 large and 56 small groups": unequal_groups,
    "40 groups, logistic": grouped_events,
    "a table of counts, logistic": counted,
    "events out of trials": trials,
    "overdispersed trials": overdispersed_trials,
    "survey weights, logistic": survey,
    "overdispersed counts": overdispersed,
    "a table of overdispersed counts": tabulated_overdispersed,
    "rare counts with an exposure": rare_counts,
    "autoregressive, ρ = 0.7": autoregressive,
    "random walks": random_walks,
    "random walks under noise": noisy_walks,
    "random walks without a date": undated_walks,
    "rows that share a day": shared_days,
    "groups over time": panel,
}
