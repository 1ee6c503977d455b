"""`fit.model` is a whole statsmodels result: each member gives the right value or refuses."""

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from pytest import approx

import statselect as ss

from support import chosen_row, dataset, small

FORMULA = "mpg ~ C(cyl) + qsec + np.log(wt) + C(cyl):qsec"


def test_it_reads_new_rows_by_name():
    cars = dataset("mtcars")
    ours, theirs = ss.fit(FORMULA, cars).model, smf.ols(FORMULA, cars).fit()
    new = cars[["wt", "hp", "qsec", "cyl"]].head(6).assign(qsec=lambda d: d.qsec.mask(d.index == 2))
    assert list(ours.predict(new)) == approx(list(theirs.predict(new)), nan_ok=True)
    assert ours.get_prediction(new.dropna()).conf_int() == approx(theirs.get_prediction(new.dropna()).conf_int())


def test_its_tests_take_terms_whole():
    cars = dataset("mtcars")
    ours, theirs = ss.fit(FORMULA, cars).model, smf.ols(FORMULA, cars).fit()
    for kind in (2, 3):
        assert sm.stats.anova_lm(ours, typ=kind)["F"].to_dict() == approx(
            sm.stats.anova_lm(theirs, typ=kind)["F"].to_dict(), nan_ok=True
        )
    assert ours.wald_test_terms(scalar=True).table["pvalue"].to_dict() == approx(
        theirs.wald_test_terms(scalar=True).table["pvalue"].to_dict()
    )
    assert list(ours.t_test_pairwise("C(cyl)").result_frame["t"]) == approx(
        list(theirs.t_test_pairwise("C(cyl)").result_frame["t"])
    )


def test_sequential_sums_of_squares_are_weighted():
    frame = small().assign(w=np.resize([1, 9, 0.5], 80))
    table = sm.stats.anova_lm(ss.fit("y ~ a + b", frame, weights="w").model)
    rss = [smf.wls(f"y ~ {terms}", frame, weights=frame.w).fit().ssr for terms in ("1", "a", "a + b")]
    assert list(table["sum_sq"]) == approx([*-np.diff(rss), rss[-1]])


def test_aliases_splines_and_offsets_reach_predict():
    frame = small(120).assign(g=np.resize(list("pqrs"), 120), t=np.resize([1, 2, 5], 120))
    frame = frame.assign(h=frame.g.isin(["p", "q"]), k=(np.exp(frame.a / 2) * frame.t).round())
    fit = ss.fit("k ~ h + g + ns(a, 3) + offset(log(t))", frame, family="poisson")
    assert list(fit.model.predict(frame[::-1])) == approx(list(fit.predict(frame[::-1])))


def test_its_likelihood_is_the_paths_under_overdispersion():
    quine = dataset("quine")
    fit, plain = ss.fit("Days ~ Eth", quine, family="poisson"), smf.poisson("Days ~ Eth", quine).fit(disp=0)
    assert [fit.model.aic, fit.model.llf, fit.model.pseudo_rsquared("mcf")] == approx(
        [chosen_row(fit)["aic"], plain.llf, plain.prsquared], rel=1e-5
    )


def test_what_would_ignore_the_counts_refuses():
    model = ss.fit("y ~ a", small().assign(n=3), weights="n", weight_type="count").model
    assert list(model.bse) == approx(list(smf.ols("y ~ a", small().loc[np.repeat(range(80), 3)]).fit().bse))
    with pytest.raises(ss.StatselectError, match="cov_type"):
        _ = model.HC3_se
    assert "240" in str(model.summary())


def test_an_empty_robust_likelihood_has_a_result():
    frame = small().assign(k=lambda d: (d.y > 0) * 1)
    for formula in ("k ~ 1", "k ~ 0"):
        assert ss.fit(formula, frame, family="binomial", cov_type="HC1").model.nobs == 80
