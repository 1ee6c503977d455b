from dataclasses import replace

import numpy as np
import pytest
import statsmodels.formula.api as smf
from pytest import approx

import statselect as ss
from statselect.methods.lasso import lasso

from support import chosen_row, dataset, from_r, notices, simulate, small

METHODS = ["stagewise", "ridge", "lasso", "elastic_net", "relaxed_lasso", "group_lasso", "pcr", "pls"]


@pytest.mark.parametrize("method, in_r", [("pcr", "pcr"), ("pls", "plsr")])
def test_components_match_r(method, in_r):
    fit, expected = ss.select("Salary ~ .", dataset("hitters"), method=method), from_r("components")[in_r]
    assert list(fit.path["rss"])[1:] == approx(expected["rss"], rel=1e-8)
    assert list(fit.path["variance_explained"])[1:] == approx(expected["variance"], rel=1e-7)
    assert fit.loadings.abs().to_numpy()[:, :3] == approx(np.array(expected["loadings"]), abs=1e-8)


def test_stagewise_has_the_knots_of_lars():
    ours = ss.select("Salary ~ .", dataset("hitters"), method="stagewise").coefficient_path.drop(columns="Intercept")
    knots = np.array(from_r("stagewise"))
    # lars repeats a knot where it takes a step of no length.
    assert ours.to_numpy() == approx(
        knots[np.append(np.abs(np.diff(knots, axis=0)).max(axis=1) > 1e-6, True)], abs=1e-5
    )


def test_lasso_matches_glmnet():
    candidates = ss.select("Salary ~ .", dataset("hitters"), method="lasso")._analysis.search.candidates
    expected = from_r("lasso")
    path = lasso(replace(candidates, grid=-np.array(expected["penalties"], dtype=float)))
    x = candidates.sample.columns()[:-1]
    theirs = np.array(expected["coefficients"])
    assert path.fitted.predictor(x) == approx(theirs[:, :1] + theirs[:, 1:] @ x, abs=1.0)


@pytest.mark.parametrize("columns", [12, 150])
@pytest.mark.parametrize("method, alpha", [("ridge", 0), ("lasso", 1), ("elastic_net", 0.3)])
def test_the_objective_is_solved_with_weights_and_kept_terms(method, alpha, columns):
    frame, _ = simulate(100, columns, 4, rho=0.6, sigma=2)
    x, w = frame.drop(columns="y") * np.geomspace(1e-3, 1e3, columns), np.resize([1.0, 3.0], 100)
    options = {"l1_ratio": alpha} if method == "elastic_net" else {}
    fit = ss.select("y ~ .", x.assign(y=frame.y, w=w), method=method, weights="w", keep="x0", **options)
    w, penalty = w / w.sum(), chosen_row(fit)["penalty"]
    spread = np.sqrt(w @ (x - w @ x) ** 2)
    beta = fit.coefficients["estimate"].reindex(x.columns, fill_value=0) * spread
    pull = (w * (frame.y - fit.predict(x))) @ ((x - w @ x) / spread) / penalty
    assert pull["x0"] == approx(0, abs=1e-8)
    unit = np.sqrt(w @ (frame.y - w @ frame.y) ** 2) if alpha else 1
    beta, pull = beta.drop("x0"), (pull - (1 - alpha) * beta / unit).drop("x0")
    assert list(pull[beta != 0]) == approx(list(alpha * np.sign(beta[beta != 0])), abs=1e-3)
    assert pull.abs().max() <= alpha + 1e-3


@pytest.mark.parametrize("rows", [25, 300])
@pytest.mark.parametrize("alpha", [1.0, 0.5])
def test_every_penalty_is_solved_among_collinear_and_aliased_columns(rows, alpha):
    frame, _ = simulate(rows, 30, 5, rho=0.999, seed=rows)
    x = frame.drop(columns="y").assign(twin=2 * frame.x3, total=frame.x0 + frame.x20, rest=frame.x7 - frame.x8)
    fit = ss.select("y ~ .", x.assign(y=frame.y), method="elastic_net", l1_ratio=alpha)
    z, betas = ((x - x.mean()) / x.std(ddof=0)).to_numpy(), fit.coefficient_path[x.columns] * x.std(ddof=0)
    for penalty, beta in zip(fit.path["penalty"], betas.to_numpy(), strict=True):
        pull = (frame.y.to_numpy() - z @ beta) @ z / rows / penalty - (1 - alpha) * beta / frame.y.std(ddof=0)
        assert pull[beta != 0] == approx(alpha * np.sign(beta[beta != 0]), abs=1e-4)
        assert np.abs(pull).max() <= alpha + 1e-4


def test_ridge_counts_effective_df():
    frame, _ = simulate(60, 8, 3, rho=0.8)
    row, x = chosen_row(ss.select("y ~ .", frame, method="ridge")), frame.drop(columns="y")
    correlation = x.corr().to_numpy()
    assert row["df"] == approx(np.trace(np.linalg.solve(correlation + row["penalty"] * np.eye(8), correlation)))


def test_the_relaxed_lasso_is_least_squares_on_its_columns():
    frame, _ = simulate(100, 20, 4)
    fit = ss.select("y ~ .", frame, method="relaxed_lasso")
    assert list(fit.coefficients["estimate"]) == approx(list(smf.ols(fit.formula, frame).fit().params))


@pytest.mark.parametrize("method", METHODS)
class TestEveryMethod:
    def test_units_do_not_matter(self, method):
        credit = dataset("credit")
        rescaled = credit.assign(Limit=credit.Limit * 1e9, Age=credit.Age / 1e6 + 5)
        first, second = (ss.select("Balance ~ .", d, method=method).predict(d) for d in (credit, rescaled))
        assert list(first) == approx(list(second), abs=0.01)

    def test_the_path_agrees_with_its_coefficients(self, method):
        frame = simulate(30, 60, 3, sigma=0.3)[0].assign(twin=lambda d: d.x0, flat=1.0)
        fit = ss.select("y ~ . + flat", frame, method=method)
        x = frame.assign(Intercept=1.0)[fit.coefficient_path.columns]
        rss = ((frame.y.to_numpy()[:, None] - x.to_numpy() @ fit.coefficient_path.to_numpy().T) ** 2).sum(axis=0)
        assert list(fit.path["rss"]) == approx(list(rss), rel=1e-6, abs=1e-9)
        assert ((frame.y - fit.predict(frame)) ** 2).sum() == approx(chosen_row(fit)["rss"], abs=1e-9)

    def test_there_are_no_tests(self, method):
        fit = ss.select("y ~ .", small(), method=method, criterion="cv_1se")
        assert fit.coefficients["p_value"].isna().all() and "p_value" not in str(fit)
        assert not hasattr(fit, "model")
        assert chosen_row(fit)["rss"] >= chosen_row(fit.choose("cv"))["rss"]

    @pytest.mark.parametrize("formula, keep", [("y ~ 1", None), ("y ~ a", "a"), ("y ~ 0 + a", "a")])
    def test_with_nothing_to_shrink_it_is_least_squares(self, method, formula, keep):
        fit = ss.select(formula, small(), method=method, keep=keep)
        assert list(fit.coefficients["estimate"]) == approx(list(smf.ols(formula, small()).fit().params))

    @pytest.mark.parametrize("option", [{"criterion": "aic"}, {"stop_early": True}, {"cov_type": "HC3"}])
    def test_options_are_refused_by_name(self, method, option):
        with pytest.raises(ss.StatselectError, match=next(iter(option))):
            ss.select("I(y > 0) ~ .", small(), method=method, **option)


@pytest.mark.parametrize("method", ["stagewise", "pcr", "pls"])
def test_methods_for_least_squares_refuse_other_families(method):
    with pytest.raises(ss.StatselectError, match="family"):
        ss.select("I(y > 0) ~ .", small(), method=method, family="binomial")


def test_max_terms_limits_the_lasso_and_is_refused_by_ridge():
    assert ss.select("y ~ .", small(), method="lasso", max_terms=1).terms == ("a",)
    with pytest.raises(ss.StatselectError, match="max_terms"):
        ss.select("y ~ .", small(), method="ridge", max_terms=1)


def test_an_interaction_without_its_margins_gets_a_notice():
    frame = small(300).assign(y=lambda d: d.y + 3 * d.c * d.e)
    fit = ss.select("y ~ a + b + c * e", frame, method="relaxed_lasso", criterion="cv_1se")
    assert fit.terms == ("a", "b", "c:e") and "c:e without every margin" in notices(fit)


def test_cross_validation_resolves_a_close_fit():
    frame = simulate(200, 20, 3, sigma=0.003)[0]
    fit = ss.select("y ~ .", frame, method="lasso", cv=5)
    assert chosen_row(fit)["cv_error"] == approx(0.003**2, rel=0.3)


def test_the_elastic_net_is_solved_with_more_columns_in_use_than_rows():
    frame = simulate(30, 400, 2)[0].assign(y=lambda d: 1000 * d.y)
    x, fit = frame.drop(columns="y"), ss.select("y ~ .", frame, method="elastic_net", l1_ratio=0.01, cv=2)
    z, betas = ((x - x.mean()) / x.std(ddof=0)).to_numpy(), fit.coefficient_path[x.columns] * x.std(ddof=0)
    assert fit.path["df"].max() > 150
    for penalty, beta in zip(fit.path["penalty"], betas.to_numpy(), strict=True):
        pull = (frame.y.to_numpy() - z @ beta) @ z / 30 / penalty - 0.99 * beta / frame.y.std(ddof=0)
        assert pull[beta != 0] == approx(0.01 * np.sign(beta[beta != 0]), abs=1e-7)
        assert np.abs(pull).max() <= 0.01 + 1e-7
