"""Formula discovery: what it finds, what it leaves alone, and that its formula is an ordinary one."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx

import statselect as ss
from statselect.errors import StatselectError
from statselect.methods.discovery import method
from statselect.methods.discovery.current import Current
from statselect.methods.discovery.ensemble import Target
from statselect.methods.discovery.exchanges import best_set
from statselect.methods.discovery.pieces import Columns
from statselect.methods.discovery.proposals import Proposer
from statselect.methods.discovery.ranks import roundest
from statselect.methods.discovery.sampler import Inputs, Sampler
from statselect.methods.discovery.spelling import spelled
from statselect.numerics import thinning

from support import dataset, simulate

RIGHT = "a + b + c + e + g"


def discover(formula, frame, **options):
    return ss.select(formula, frame, method="discover", **options)


def bent(rows=800, seed=0):
    """`truth` has a bend, a product of two variables that do nothing alone, and a group of levels."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.standard_normal((rows, 4)), columns=list("abce"))
    frame["g"] = rng.choice(list("pqrstu"), rows)
    frame["truth"] = 1.5 * np.maximum(frame.a - 0.5, 0) + 0.6 * frame.b * frame.c + frame.g.isin(["q", "s"])
    frame["noise"] = rng.standard_normal(rows)
    return frame.assign(y=frame.truth + frame.noise / 2)


def finds_the_truth(fit):
    return {"I(b * c)", 'I(g %in% c("q", "s"))'} <= set(fit.terms) and "a" in fit.variables and len(fit.terms) <= 6


def test_it_finds_a_bend_a_pure_product_and_a_group():
    fit, new = discover(f"y ~ {RIGHT}", bent()), bent(seed=1)
    assert finds_the_truth(fit)
    new = new[(new[["a", "b", "c"]].abs() < 2.5).all(axis=1)]
    assert ((fit.predict(new) - new.truth) ** 2).mean() < 0.02
    assert list(fit.path["chosen"]) == [False] * len(fit.terms) + [True]


@pytest.mark.parametrize(
    ("left", "family"),
    [
        ("yes", "binomial"),
        ("cbind(events, 10 - events)", "auto"),
        ("count", "poisson"),
        ("spread", "negative_binomial"),
        ("amount", "gamma"),
        ("claim", "tweedie"),
        ("Surv(wait, seen)", "auto"),
    ],
)
def test_every_family(left, family):
    frame, rng = bent(2000), np.random.default_rng(1)
    mean, chance = np.exp(frame.truth), 1 / (1 + np.exp(1 - 1.5 * frame.truth))
    frame = frame.assign(
        yes=rng.binomial(1, chance),
        events=rng.binomial(10, chance),
        count=rng.poisson(mean),
        spread=rng.negative_binomial(3, 3 / (3 + mean)),
        amount=rng.gamma(3, mean / 3),
        claim=rng.gamma(3, mean / 3) * rng.binomial(1, 0.8, len(frame)),
        wait=rng.exponential(1 / mean),
        seen=rng.binomial(1, 0.8, len(frame)),
    )
    fit = discover(f"{left} ~ {RIGHT}", frame, family=family)
    assert {"a", "b", "c", "g"} <= set(fit.variables) and len(fit.terms) <= 8
    assert any(re.search(r"\bb\b.* \* .*\bc\b", term) for term in fit.terms)


def test_a_straight_line_stays_straight():
    frame, true = simulate(400, 8, 3)
    frame["skewed"] = np.exp(np.random.default_rng(5).standard_normal(400))
    terms = set(discover("y ~ .", frame.assign(y=frame.y + frame.skewed)).terms)
    assert true | {"skewed"} <= terms and len(terms) <= 5


def test_a_log_a_step_and_an_exact_fit():
    frame = bent().assign(size=lambda frame: np.exp(3 + frame.b))
    fit = discover("y ~ a + size", frame.assign(y=2 * (frame.a > 0) + frame.b + frame.noise / 4))
    assert "I(a > 0)" in fit.terms and any(term.startswith("log(") for term in fit.terms) and len(fit.terms) <= 3
    assert discover(f"y ~ {RIGHT}", frame.assign(y=2 * frame.a - frame.b)).terms == ("a", "b")


def noise(kind, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.standard_normal((300, 7)), columns=[*"abcefh", "y"])
    if kind == "groups":
        ids = np.arange(300) % 30
        frame[["a", "b", "c", "y"]] += 2 * rng.standard_normal((30, 4))[ids]
        return frame.assign(id=ids), {"groups": "id"}
    if kind == "time":
        return frame.ewm(alpha=0.15).mean().assign(t=np.arange(300)), {"time": "t"}
    if kind == "survey":
        return frame.assign(w=rng.lognormal(size=300)), {"weights": "w", "weight_type": "sampling"}
    if kind == "overdispersed":
        return frame.assign(y=rng.negative_binomial(1, 0.1, 300)), {"family": "poisson"}
    return frame.assign(y=rng.standard_t(2, 300)) if kind == "outliers" else frame, {}


@pytest.mark.parametrize("kind", ["plain", "outliers", "groups", "time", "survey", "overdispersed"])
def test_noise_gives_next_to_nothing(kind):
    fits = [
        discover("y ~ a + b + c + e + f + h", frame, **options) for frame, options in map(noise, [kind] * 10, range(10))
    ]
    assert np.mean([len(fit.terms) for fit in fits]) <= 0.7


def test_counts_are_rows_in_any_order():
    frame = bent(300).assign(n=np.arange(300) % 3 + 1)
    cases = frame.loc[frame.index.repeat(frame.n)].sample(frac=1, random_state=0)
    counted = discover(f"y ~ {RIGHT}", frame, weights="n", weight_type="count")
    assert counted.formula == discover(f"y ~ {RIGHT}", cases).formula


def test_an_offset_is_not_discovered_again():
    frame = bent().assign(exposure=lambda frame: np.exp(frame.e))
    frame["count"] = np.random.default_rng(2).poisson(frame.exposure * np.exp(frame.a / 2))
    fit = discover("count ~ a + e + offset(log(exposure))", frame, family="poisson")
    assert fit.formula == "count ~ a + offset(log(exposure))"


def test_keep_max_terms_and_interactions():
    frame = bent()
    fit = discover(f"y ~ {RIGHT}", frame, keep=["e", "g"], max_terms=3)
    assert {"e", "g"} < set(fit.terms) and len(fit.terms) == 3
    assert not any("*" in term for term in discover(f"y ~ {RIGHT}", frame, interactions=1).terms)
    frame["y"] = frame.a * frame.b * (1 + frame.c) + frame.noise / 2
    fit = discover(f"y ~ {RIGHT}", frame, interactions=3)
    assert len(fit.terms) == 2 and ((fit.predict(frame) - frame.a * frame.b * (1 + frame.c)) ** 2).mean() < 0.01
    assert "I(a * b * c)" not in discover(f"y ~ {RIGHT}", frame).terms
    with pytest.raises(StatselectError, match="needs an intercept"):
        discover("y ~ 0 + a", frame)


def test_written_terms_are_offered_as_written():
    frame = bent()
    assert discover("y ~ sin(3*a) + b", frame.assign(y=np.sin(3 * frame.a) + frame.noise / 3)).terms == ("sin(3*a)",)
    slopes = frame.g.map(dict(zip("pqrstu", range(6), strict=True)))
    assert "a:g" in discover("y ~ a*g + b", frame.assign(y=frame.a * slopes + frame.noise)).terms


def test_gaps_cost_no_rows_and_may_matter():
    frame = bent()
    frame["y"] = np.where(frame.e > 0.8, 3, frame.a) + 2 * (frame.b > 1) + frame.noise / 2
    frame = frame.assign(a=frame.a.mask(frame.e > 0.8), g=frame.g.mask(frame.b > 1))
    fit = discover("y ~ a + g", frame)
    assert fit.n_rows == len(frame) and "is.na(a)" in fit.terms and "is.na(g)" in fit.formula
    assert (fit.predict(frame) - frame.y).std() < 0.55


def test_an_unseen_level_falls_with_the_rest():
    frame = bent()
    fit = discover(f"y ~ {RIGHT}", frame)
    assert list(fit.predict(frame.head().assign(g="new"))) == approx(list(fit.predict(frame.head().assign(g="p"))))


def test_a_factor_of_thousands_of_levels():
    rng = np.random.default_rng(0)
    codes = np.where(rng.random(5000) < 0.2, rng.integers(5, size=5000), rng.integers(3000, size=5000))
    frame = pd.DataFrame({"shop": codes, "y": 2 * (codes < 3) + rng.standard_normal(5000)})
    fit = discover("y ~ factor(shop)", frame)
    assert len(fit.terms) <= 3 and ((fit.predict(frame) - 2 * (codes < 3)) ** 2).mean() < 0.02


def test_dates_give_thresholds_and_weekdays():
    frame = bent().assign(day=pd.date_range("2020-01-01", periods=800))
    frame["y"] = 2 * (frame.day > "2021-02-03") + (frame.day.dt.day_of_week > 4) + frame.noise / 2
    formula = discover("y ~ day + a", frame, time=False).formula
    assert 'weekdays(day) %in% c("Saturday", "Sunday")' in formula and 'as.Date("2021-0' in formula


@pytest.mark.parametrize("seed", range(5))
def test_no_term_rests_on_a_handful_of_rows(seed):
    frame = bent(300)
    frame.loc[:2, ["g", "e", "y"]] = ["rare", 50.0, 40.0]
    fit = discover(f"y ~ {RIGHT}", frame, seed=seed)
    assert (fit.predict(frame)[:3] < 15).all()


def test_the_formula_is_ordinary_and_saves(tmp_path):
    frame = dataset("airquality").rename(columns={"Wind": "wind speed"})
    frame["Month"] = frame.Month.map(lambda month: f'the "{month}\\th"')
    fit = discover("log(Ozone) ~ .", frame)
    assert list(ss.fit(fit.formula, frame).predict(frame)) == approx(list(fit.predict(frame)))
    fit.save(tmp_path / "model.json")
    assert list(ss.load(tmp_path / "model.json").predict(frame)) == approx(list(fit.predict(frame)))


def test_every_proposal_is_spelled_as_it_was_priced(monkeypatch):
    """The search sees arrays and the fit sees text. They may differ only by a shift and a scale."""
    frame = bent(400)
    frame = frame.assign(
        a=frame.a.mask(frame.noise > 1),
        b=np.exp(frame.b).round(1),
        c=np.exp(2 * frame.c),
        e=frame.e > 0,
        g=frame.g.mask(frame.noise < -1),
        day=pd.Timestamp("2020-01-01") + pd.to_timedelta((frame.truth * 50 + frame.noise * 50).round(), "D"),
    )
    seen, cases = {}, []
    propose, merge = Proposer.proposals, method.Cases.of

    def recorded(self, *arguments, **options):
        terms = list(propose(self, *arguments, **options))
        whole = Columns(self.axes, np.ones(self.columns.rows), {}, np.empty((0, 0))).standardised(terms)
        seen.update(zip((spelled(term, self.axes) for term in terms), whole, strict=True))
        return terms

    monkeypatch.setattr(Proposer, "proposals", recorded)
    monkeypatch.setattr(method.Cases, "of", lambda *arguments: cases.append(merge(*arguments)) or cases[0])
    discover(f"y ~ {RIGHT} + day", frame, time=False)
    sample = cases[0].sample
    built = method.BuiltTerms.of(sample, list(seen)).on(sample)
    assert built.width == len(seen) > 100
    for (text, priced), column in zip(seen.items(), built.some_columns(np.arange(built.width)), strict=True):
        # A line's mild tails are clipped in the search alone.
        assert not priced.any() or abs(np.corrcoef(priced, column[cases[0].first])[0, 1]) > 0.98, text


def test_many_rows_are_sampled_to_build_and_all_are_fitted(monkeypatch):
    monkeypatch.setattr("statselect.methods.discovery.cases.MOST_ROWS", 700)
    frame = bent(3000)
    fit = discover(f"y ~ {RIGHT}", frame)
    assert fit.n_rows == 3000 and "I(b * c)" in fit.terms
    assert list(fit.predict(frame)) == approx(list(ss.fit(fit.formula, frame).predict(frame)))


def test_thresholds_are_round():
    targets, lows, highs = np.array([[1948.2, 1941, 1953], [0.31, 0.3, 0.32], [-7.3, -7.6, -6.9], [0.2, -1, 1]]).T
    assert list(roundest(targets, lows, highs)) == [1950, 0.3, -7, 0]


def test_an_intricate_curve_is_flat_beyond_its_rows():
    frame = bent()
    fit = discover("y ~ a + b", frame.assign(y=frame.a**3 - 3 * frame.a + frame.noise / 2))
    far, farther = fit.predict(pd.DataFrame({"a": [10, 1000], "b": 0}))
    assert far == approx(farther)


def test_more_variables_than_rows():
    frame, true = simulate(80, 400, 2, sigma=0.5)
    terms = set(discover("y ~ .", frame).terms)
    assert true <= terms and len(terms) <= 4


def test_a_dask_frame():
    frame = pytest.importorskip("dask.dataframe").from_pandas(bent(), npartitions=3)
    assert finds_the_truth(discover(f"y ~ {RIGHT}", frame))


def test_lines_hold_into_heavy_tails_in_a_small_sample():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(np.exp(1.3 * rng.standard_normal((60, 4))), columns=list("abce"))
    frame["y"] = frame.a + 2 * frame.b + frame.c + rng.standard_normal(60) / 5
    assert {"a", "b", "c"} <= set(discover("y ~ .", frame).terms)


def with_schools(rows=3000):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"school": rng.integers(1, 40, rows) * 100_000, "age": rng.integers(18, 70, rows)})
    good = frame.school.isin([300_000, 1_800_000, 1_900_000, 2_400_000, 3_000_000])
    return frame.assign(y=good + np.sin(frame.age / 10) + rng.standard_normal(rows))


def test_a_number_that_acts_as_a_label_is_grouped_and_a_curve_is_not():
    terms = discover("y ~ school + age", with_schools()).terms
    assert "I(school %in% c(300000, 1800000, 1900000, 2400000, 3000000))" in terms
    assert not any("age %in%" in term for term in terms)


def test_a_level_of_one_row_is_never_named():
    frame = bent(600)
    frame.loc[:5, "g"] = [f"alone {row}" for row in range(6)]
    frame.loc[:5, "y"] += 2.5
    formula = discover(f"y ~ {RIGHT}", frame).formula
    assert "g %in%" in formula and "alone" not in formula


def test_rows_that_are_only_noisier_get_no_terms_of_their_own():
    kept = 0
    for seed in range(10):
        frame = bent(600, seed)
        wild = np.arange(600) < 100
        frame["y"] += 3 * wild * np.random.default_rng(seed + 99).standard_normal(600)
        kept += "wild" in discover(f"y ~ {RIGHT} + wild", frame.assign(wild=wild)).variables
    assert kept <= 2


def test_the_sampler_gives_a_weighted_mean_where_there_is_nothing_to_find():
    rng = np.random.default_rng(0)
    response = rng.standard_normal(1001)
    weights = rng.uniform(0.5, 1.5, 1001)
    chain = Sampler(Inputs.of(np.zeros((1, 1001)), []), np.ones(1001), 5, True, 1e-10, rng)
    mean, variance = chain.sweep(10, response, weights)
    assert mean == approx(np.average(response, weights=weights), abs=1e-4) and variance == approx(0, abs=1e-4)


def test_the_sampler_finds_a_falling_product_of_ramps():
    rng = np.random.default_rng(0)
    scales = rng.random((3, 1000))
    truth = 20 * np.maximum(0.5 - scales[0], 0) * np.maximum(scales[1] - 0.5, 0)
    response = truth + 0.3 * rng.standard_normal(1000)
    chain = Sampler(Inputs.of(scales, []), np.ones(1000), 20, True, 1e-10, rng)
    chain.sweep(200, response, np.ones(1000))
    assert np.mean((chain.sweep(200, response, np.ones(1000))[0] - truth) ** 2) < 0.01


def test_a_pool_is_priced_as_least_squares_would_price_it():
    rng = np.random.default_rng(0)
    weights = rng.uniform(0.5, 1.5, 200)
    raw = rng.standard_normal((6, 200))
    raw[2] = raw[0] - raw[1]
    response = raw[0] + raw[4] + rng.standard_normal(200)
    columns = Columns([], weights, {}, raw)
    design = columns.standardised(columns.kept)
    current = Current(design[:3], Target(response, response, weights, 1e-10, 0.0), np.ones(200), 0)
    chosen, fall = best_set(
        current.cross_products(current.beside(design[3:])), current.independent, 3, np.full(6, 9.0), 6
    )
    before, after = (sm.WLS(response, sm.add_constant(raw[own].T), weights).fit().ssr for own in ([0, 1], [0, 1, 4]))
    assert chosen == [0, 1, 4]
    assert current.rss == approx(before, rel=1e-5) and fall * current.dispersion == approx(before - after, rel=1e-4)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(3))
def test_a_response_that_is_exactly_a_rare_step(seed):
    frame = bent(900, seed)
    frame["y"] = 1.0 * (frame.a > 1.9)
    fit = discover(f"y ~ {RIGHT}", frame)
    assert ((fit.predict(frame) - frame.y) ** 2).mean() < 0.2 * frame.y.var()


@pytest.mark.parametrize("seed", range(3))
def test_a_jump_is_placed_at_its_very_value(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"score": rng.integers(300, 850, 4000), "other": rng.standard_normal(4000)})
    frame["y"] = 3 * (frame.score > 619) + frame.other + rng.standard_normal(4000)
    terms = discover("y ~ .", frame).terms
    assert "I(score > 619)" in terms and len(terms) <= 3


def test_a_few_huge_responses_do_not_hide_a_relation():
    frame = bent(900, seed=1)
    assert "a" in discover(f"y ~ {RIGHT}", frame.assign(y=np.exp(3 * frame.a))).variables


@pytest.mark.parametrize("family", ["binomial", "poisson", "tweedie", "gaussian"])
def test_noise_with_many_ties_gives_next_to_nothing(family):
    sizes = []
    for seed in range(4):
        frame = bent(1500, seed).assign(y=lambda rows: 1.0 * (rows.noise > 0.8))
        sizes.append(len(discover(f"y ~ {RIGHT}", frame, family=family).terms))
    assert sum(sizes) <= 2


def test_the_log_of_an_evenly_spread_variable():
    frame = bent(1500).assign(u=np.random.default_rng(1).uniform(1, 101, 1500))
    frame["y"] = 2 * np.log(frame.u) + frame.noise
    assert discover("y ~ u", frame).terms == ("log(u)",)


def test_three_variables_that_do_nothing_alone_or_in_pairs():
    frame = bent(1500)
    frame["y"] = 3 * frame.a * frame.b * frame.c + frame.noise
    assert "I(a * b * c)" in discover(f"y ~ {RIGHT}", frame, interactions=3).terms


def test_a_step_in_time_is_not_taken_for_autocorrelation():
    days = np.random.default_rng(0).integers(1400, size=1500)
    frame = bent(1500).assign(day=pd.Timestamp("2019-01-01") + pd.to_timedelta(days, "D"))
    frame["y"] = 2 * (frame.day > "2020-03-15") + frame.noise
    assert any('day > as.Date("2020-03-1' in term for term in discover("y ~ day + a", frame, time="day").terms)


def test_the_path_takes_the_strongest_terms_first():
    frame = bent(1500)
    frame["y"] += 3 * np.maximum(frame.e, 0) * frame.b
    path = discover(f"y ~ {RIGHT}", frame).path
    assert {"b", "e"} <= set(re.findall(r"\w+", path["term"].iloc[1]))


def test_names_units_and_the_order_of_variables_do_not_matter():
    frame = bent(500)
    frame["y"] += np.sin(2 * frame.e) + frame.a * frame.b / 4
    other = frame.assign(a=frame.a * 1000, g=frame.g.map(dict(zip("pqrstu", "zmaxbk", strict=True))))
    expected = discover(f"y ~ {RIGHT}", frame).predict(frame)
    assert list(discover("y ~ g + e + c + b + a", other).predict(other)) == approx(list(expected), abs=1e-6)


def test_copies_of_few_rows_do_not_get_a_term_each():
    frame = bent(80).assign(copies=np.arange(80) % 30 + 1)
    assert len(discover(f"y ~ {RIGHT}", frame, weights="copies", weight_type="count").terms) <= 20


def test_a_number_with_few_values_that_zigzag_is_grouped():
    frame = bent(1500).assign(code=np.random.default_rng(1).choice([11, 25, 37, 48, 52, 69], 1500))
    frame["y"] += 2 * frame.code.isin([25, 52])
    terms = [term for term in discover(f"y ~ {RIGHT} + code", frame).terms if "code" in term]
    assert "I(code %in% c(25, 52))" in terms and all("%in%" in term for term in terms)


def test_a_zero_or_a_gap_outside_the_sample_is_allowed_for():
    frame = bent(90_000).assign(v=lambda rows: np.exp(rows.e) + 0.001)
    frame["y"] = np.log(frame.v) + frame.a + (frame.g == "q") + frame.noise
    unsampled = np.setdiff1d(np.arange(90_000), thinning.at_most(30_000, 90_000, 0))
    frame.loc[unsampled[0], "v"] = 0
    frame.loc[unsampled[1], ["a", "g"]] = np.nan
    fit = discover("y ~ v + a + g", frame, seed=0)
    assert "log(" in fit.formula and ss.fit(fit.formula, frame).n_rows == 90_000
    assert len(fit.coefficients) == len(fit.terms) + 1
