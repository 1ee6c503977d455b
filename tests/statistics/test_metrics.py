"""Held-out metrics, against scikit-learn, statsmodels and every pair."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy.special import logit
from sklearn.metrics import brier_score_loss, precision_score, recall_score, roc_auc_score

import statselect as ss
from statselect.statistics import held_out_tables as tables

from support import dataset, small


@pytest.fixture(scope="module")
def external():
    frame = dataset("birthwt")
    fit = ss.fit("low ~ lwt + smoke + ht", frame[::2], family="binomial")
    return fit.validate(test=frame[1::2]), frame.low[1::2], fit.predict(frame[1::2])


def test_yes_or_no_metrics_are_the_usual_ones(external):
    validation, y, p = external
    slope = sm.Logit(y, sm.add_constant(logit(p))).fit(disp=0).params.iloc[1]
    intercept = sm.Logit(y, np.ones(len(y)), offset=logit(p)).fit(disp=0).params.iloc[0]
    table = validation.metrics
    assert list(table["estimate"]) == approx([roc_auc_score(y, p), brier_score_loss(y, p), slope, intercept])
    assert ((table.low < table.estimate) & (table.estimate < table.high)).all()


def test_the_tables_agree_with_the_metrics(external):
    validation, y, p = external
    roc, groups = tables.roc_curve(validation), tables.calibration_groups(validation)
    assert np.trapezoid(roc.true_positive_rate, roc.false_positive_rate) == approx(roc_auc_score(y, p), abs=0.003)
    assert groups.observed @ groups.cases == approx(y.sum()) and tables.events(validation) == (y.sum(), len(y))
    for row in tables.thresholds(validation).itertuples():
        flagged = p >= row.threshold
        expected = recall_score(y, flagged), recall_score(y, flagged, pos_label=0), precision_score(y, flagged)
        assert (row.sensitivity, row.specificity, row.precision) == approx(expected)


def test_folds_are_not_pooled():
    frame = dataset("birthwt")
    assert ss.fit("low ~ 1", frame, family="binomial").validate().metrics["estimate"]["auc"] == approx(0.5)
    assert np.isnan(ss.fit("low ~ smoke", frame, family="binomial").validate(cv="loo").metrics["estimate"]["auc"])


@pytest.mark.filterwarnings("ignore:.*extrapolation")
def test_concordance_counts_every_pair():
    rng = np.random.default_rng(0)
    frame = small(120).assign(time=lambda d: np.ceil(5 * rng.exponential(np.exp(-d.a))), event=rng.random(120) < 0.7)
    fit, test = ss.fit("Surv(time, event) ~ a", frame[:60]), frame[60:]
    time, event, risk = test.time.to_numpy(), test.event.to_numpy(), fit.predict(test).to_numpy()
    pairs = event[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~event))
    assert fit.validate(test=test).metrics["estimate"]["concordance"] == approx((risk[:, None] > risk)[pairs].mean())
    curves = tables.survival_by_risk(fit.validate()).query("time <= 3").groupby("group")["survival"].min()
    assert curves["low"] > curves["middle"] > curves["high"]


def test_misses_are_in_the_responses_own_units():
    frame = dataset("birthwt")
    validation = ss.fit("log(bwt) ~ lwt + smoke", frame).validate()
    miss = (np.exp(validation.predictions) - frame.bwt).abs()
    expected = [np.sqrt(validation.error), miss.median(), 100 * (miss / frame.bwt).median()]
    assert list(validation.metrics["estimate"]) == approx(expected)
    worst = (validation.predictions - np.log(frame.bwt)).abs().idxmax()
    assert tables.worst_rows(validation)["actual"].head(1).to_dict() == approx({worst: frame.bwt[worst]})


def test_copies_of_a_row_in_one_group_do_not_narrow_the_intervals():
    frame = small(100).assign(unit=range(100))
    tables = [ss.fit("y ~ a", each, groups="unit").validate().metrics for each in (frame, pd.concat([frame] * 9))]
    assert list(tables[1].loc["rmse"]) == approx(list(tables[0].loc["rmse"]), rel=0.05)
