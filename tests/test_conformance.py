"""Every family with every method, from the search to the report, or else refused by name."""

import html
import re
from dataclasses import dataclass

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from pytest import approx

import statselect as ss
from statselect.families import FAMILIES
from statselect.families.amounts import Amounts
from statselect.families.base import Words
from statselect.methods.catalogue import METHODS, Method
from statselect.methods.path import Trail
from statselect.options import CRITERIA

from support import small

LEFT_SIDES = {"binomial": "event", "poisson": "count", "negative_binomial": "count", "cox": "Surv(amount, seen)"}


def rows():
    rng, frame = np.random.default_rng(0), small(90)
    signal = 0.4 * frame.y
    return frame.assign(
        g=np.resize(list("pqr"), 90),
        event=rng.binomial(1, 1 / (1 + np.exp(-2 * signal))),
        count=rng.poisson(np.exp(1 + signal) * rng.gamma(4, 1 / 4, 90)),
        amount=np.exp(signal) * rng.gamma(4, 1 / 4, 90),
        seen=rng.binomial(1, 0.8, 90),
    )


def conform(family, method, folder):
    """Return the report's text."""
    frame, formula = rows(), f"{LEFT_SIDES.get(family, 'amount')} ~ a + b + c + g"
    fit = ss.select(formula, frame, family=family, method=method, cv=3, n_jobs=1)
    assert (fit.family, fit.method) == (family, method) and "a" in fit.variables
    assert fit.validate().r2 > 0
    assert fit.why("a").startswith("a is in")
    fit.save(folder / "model.json")
    assert list(ss.load(folder / "model.json").predict(frame)) == approx(list(fit.predict(frame)))
    assert fit.predict(frame).notna().all()
    # Charts cost more than all the rest, and do not depend on the pair.
    page = fit.report(folder / "report.html", sections=["answer", "methods"]).read_text(encoding="utf-8")
    text = html.unescape(re.sub(r"<style>.*?</style>|<[^>]+>", " ", page, flags=re.DOTALL))
    assert "could not be computed" not in text and " nan" not in text
    assert FAMILIES[family].words.model in text and METHODS[method].title.removeprefix("the ") in text.lower()
    return text


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_with_every_method(family, method, tmp_path):
    if METHODS[method].any_family or FAMILIES[family].from_cross_products:
        conform(family, method, tmp_path)
    else:
        with pytest.raises(ss.StatselectError, match=f"{method} cannot honour family='{family}'"):
            conform(family, method, tmp_path)


@dataclass(frozen=True)
class InverseGaussian(Amounts):
    name = "inverse_gaussian"
    words = Words("inverse Gaussian regression", "mean", "ratio of means", "mean", tests=("F", "F"))
    wanted = "amounts above zero"

    def allows(self, y):
        return y > 0

    def loss(self, y, predictor, mean, nuisance):
        return y / (2 * mean**2) - 1 / mean

    def least_loss(self, y):
        return -1 / (2 * y)

    def derivatives(self, y, mean, nuisance):
        return (y - mean) / mean**2, 1 / mean

    def log_variances(self, rows):
        return float(3 * rows.case_weights @ np.log(rows.y))

    def statsmodels_family(self):
        return sm.families.InverseGaussian(sm.families.links.Log())


@pytest.mark.parametrize("method", ["mixed", "best_subset", "lasso", "discover"])
def test_a_new_family_is_one_class_and_one_line(method, tmp_path, monkeypatch):
    monkeypatch.setitem(FAMILIES, "inverse_gaussian", InverseGaussian)
    text = conform("inverse_gaussian", method, tmp_path)
    assert not re.findall(r".{0,60}(?:Poisson|\bcounts?\b(?! the)|\brates?\b|odds).{0,40}", text)
    fit = ss.fit("amount ~ a + g", rows(), family="inverse_gaussian")
    theirs = smf.glm("amount ~ a + g", rows(), family=InverseGaussian().statsmodels_family()).fit(tol=1e-12)
    assert list(fit.predict(rows())) == approx(list(theirs.fittedvalues), rel=1e-5)


def screening(candidates):
    """Add the terms in the order of their worth alone."""
    model = candidates.model_of(candidates.layout.keep)
    trail = Trail()
    trail.record(model)
    free = np.flatnonzero(~model.terms)
    for term in free[np.argsort(model.trials(free)[0])]:
        model.add([term])
        trail.record(model)
    return trail.path()


@pytest.mark.parametrize("family", ["gaussian", "binomial", "cox"])
def test_a_new_method_is_one_function_and_one_line(family, tmp_path, monkeypatch):
    definition = "Screening ranks each term by its worth alone."
    method = Method(screening, "screening", definition, criteria=CRITERIA, refits=True, any_family=True)
    monkeypatch.setitem(METHODS, "screening", method)
    assert definition in conform(family, "screening", tmp_path)
