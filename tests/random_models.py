"""Seeded random formulas over every kind of column, with new rows that are awkward for them."""

import warnings

import numpy as np
import pandas as pd

import statselect as ss

LEVELS = ['it\'s "odd"; --', "=1+1", "plain", "Plain", "a*", "Zürich", "two  spaces", "back\\slash", "07"]
NUMBERS = ["a", "b", "k", "pos", '`net "a" income`']
OF_ONE = [
    *(f"{name}({{}})" for name in ("abs", "sign", "sin", "cos", "tanh", "atan", "asinh", "scale", "center")),
    *(f"{name}({{}})" for name in ("log", "log2", "log10", "log1p", "sqrt", "np.square", "standardize")),
    *("exp({} / 9)", "expm1({} / 9)", "asin({} / 9)", "acos({} / 9)", "tan({} / 9)", "log({}, 3)"),
    *("(-{})", "({})^2", "({})^0.5", "abs({})^-1", "1.1^({})", "np.clip({}, -1, 2)", "({} - mean(a) / sd(b))"),
]
# The ifelse turns -0 into 0: no database keeps the sign of a zero that it divides by.
OF_TWO = [
    "({} + {})",
    "({} - {})",
    "({} * {})",
    "({0} / ifelse({1} == 0, 0, {1}))",
    "pmin({}, {})",
    "pmax({}, {}, na.rm = TRUE)",
]
# A step is taken only of a column: the last digit of a computed value differs between systems.
STEPS = ["floor(a)", "ceiling(b)", "trunc(a)", "round(k / 2)", "round(b, 1)", "(k %% 3)", "(k %/% -2)", "(pos^k)"]
STEPS += ["as.integer(pos)", "(k / 2)", "floor(log10(10^k))", "as.numeric(flag)", "(day - 18000) / 100"]
STEPS += ["(year(day) - 2020)", "month(day)", "weekday(day)", "hour(day) / 9", "cut(b, 4, labels = FALSE)"]
STEPS += ['(as.Date(day) - as.Date("2020-01-01")) / 100']
TESTS = ["a > 0.25", "k == 2", "k != 0", "is.na(b)", "is.na(g)", "flag", 'g == "plain"', 'h != "u"', "k %in% 1:3"]
TESTS += [
    'g %in% c("=1+1", "Zürich", "new", NA)',
    "g == h",
    'weekdays(day) %in% c("Saturday", "Sunday")',
    'day >= "2020-03-01"',
    "pos / k <= 1",
    "flag == TRUE",
]
FACTORS = ["g", "h", "flag", "code", "factor(k)", "C(h, Sum)", "C(h, Helmert)", "ordered(h)", 'relevel(h, "v")']
FACTORS += ["cut(a, c(-Inf, -0.5, 0.5, Inf))", "cut(k, c(-2, 0, 2), right = FALSE, include.lowest = TRUE)"]
FACTORS += ['factor(h, levels = c("v", "u"), labels = c("V", "U"))', "factor(k / 10)", 'ifelse(a > 0, h, "none")']
FACTORS += ["cut(pos, 2)", "months(day)", "factor(weekday(day))", 'factor(h, labels = c("P", "U", "U"))']
BASES = ["ns({}, 3)", "bs({}, df = 5)", "bs({}, df = 3, degree = 1)", "poly({}, 3)", "poly({}, 2, raw = TRUE)"]
BASES += ["poly({}, 8)", "rcs({}, 4)"]
RESPONSES = {"y": "gaussian", "log(size)": "gaussian", "event": "binomial", "count": "poisson"}


def rows(rng, count, gaps):
    frame = pd.DataFrame(
        {
            "a": rng.normal(size=count),
            "b": rng.normal(1, 2, size=count),
            "k": rng.integers(-2, 5, size=count),
            "pos": rng.lognormal(size=count),
            'net "a" income': rng.integers(1, 9, size=count),
            "g": rng.choice(LEVELS, size=count),
            "h": rng.choice(["u", "v", "plain"], size=count),
            "code": pd.Categorical(rng.choice([1, 2, 10], size=count)),
            "flag": pd.array(rng.random(count) < 0.5, dtype="boolean"),
            "day": pd.Timestamp("2019-06-01") + pd.to_timedelta(rng.integers(0, 15_000, size=count), unit="h"),
        }
    )
    for name in ["a", "b", "g", "h", "flag", "day"]:
        frame[name] = frame[name].mask(rng.random(count) < gaps)
    return frame


def new_rows(rng):
    frame = rows(rng, 30, gaps=0.1).astype({"code": int})
    frame.loc[:4, "a"] = [0, -0.5, 0.5, 6, -6]
    frame.loc[4:6, "pos"] = [0, -1, 1]
    frame.loc[7:12, "g"] = ["new", " =1+1 ", "PLAIN", "ab", "", "7"]
    frame.loc[13:14, "h"] = ["U ", "w"]
    frame.loc[15, ["k", "code"]] = 7
    return frame


def _number(rng, depth):
    kind = rng.random()
    if not depth or kind < 0.15:
        return rng.choice(NUMBERS if rng.random() < 0.7 else STEPS)
    if kind < 0.6:
        return rng.choice(OF_ONE).format(_number(rng, depth - 1))
    operands = _number(rng, depth - 1), _number(rng, depth - 1)
    return (rng.choice(OF_TWO) if kind < 0.85 else f"ifelse({_test(rng)}, {{}}, {{}})").format(*operands)


def _test(rng):
    first, second = rng.choice(TESTS, 2)
    return rng.choice([first, first, f"!({first})", f"({first}) & ({second})", f"({first}) | ({second})"])


def _variable(rng):
    kind = rng.random()
    if kind < 0.4:
        return f"I({_number(rng, rng.integers(4))})"
    if kind < 0.55:
        return rng.choice(BASES).format(rng.choice(["a", "b", "log(pos)", "day"]))
    return f"I({_test(rng)})" if kind < 0.7 else rng.choice(FACTORS)


def random_model(seed):
    """A fitted model and its new rows. A formula that the data cannot support is drawn again."""
    rng = np.random.default_rng(seed)
    frame = rows(rng, 300, gaps=0.03)
    signal = frame["k"] / 4 + rng.normal(size=len(frame))
    frame = frame.assign(y=signal, size=np.exp(signal), event=signal > 0.3, count=rng.poisson(np.exp(signal / 2)))
    while True:
        terms = [rng.choice([":", " * "]).join(_variable(rng) for _ in range(rng.choice([1, 1, 1, 2]))) for _ in "abc"]
        terms += rng.choice(["0", "offset(log(pos))", "offset(a / 9)", "b", "h"], 1).tolist()
        response = rng.choice(list(RESPONSES))
        options = {"family": RESPONSES[response], "missing": str(rng.choice(["drop", "impute"]))}
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                fit = ss.fit(f"{response} ~ {' + '.join(terms)}", frame, **options)
        except ss.StatselectError:
            continue
        # Under separation the coefficients are huge and cancel, so that no two ways of adding them agree.
        if np.abs(fit.coefficients["estimate"]).max() < 1e4:
            return fit, new_rows(rng)
