import pickle
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import statselect as ss

from support import small

FRAME = small(40).assign(
    g=list("pqrs") * 10, k=np.arange(40) % 5, finance=np.arange(40.0) - 1.5, gappy=[np.nan, *range(1, 40)]
)


@pytest.mark.parametrize(
    "formula, hint",
    [
        ("y ~ a^2", r"I\(a\^2\)"),
        ("y ~ log(k + 1)**2", r"I\(log"),
        ("y ~ 2 * a", r"I\(2 \* a\)"),
        ("y ~ a > 0", r"I\(a > 0\)"),
        ("y ~ finanse", "Did you mean 'finance'"),
        ("y ~ FRAME", "no column 'FRAME'"),
        ("y ~ sqr(a)", "Did you mean 'sqrt'"),
        ("y ~ log(k)", "not finite in 8 rows.*k is 0"),
        ("y ~ log(finance)", "not finite in 2 rows"),
        ("y ~ log(g)", "needs numbers"),
        ("y ~ a + (1 | g)", r"(?i)random effects|factor\(g\)"),
        ("y ~ cbind(k, a)", "left side"),
        ("y ~ lag(a)", "other rows(?!.*log)"),
        ("y ~ sinh(a)", r"'sinh'\. Pass"),
        ("y ~ year(k)", "needs dates"),
        ("y ~ C(g, contr.treatment(3))", "for 3 levels.*have 4"),
        ("y ~ C(g, contr.treatment(4, base = 5))", "base is 5"),
        ("y ~ factor(g, labels = c('a', 'b'))", "2 labels for the 4 levels"),
        ("y ~ cut(a, 1)", "number of intervals"),
        ("y ~ rcs(I(k %% 3))", "3 distinct knots"),
        ("y ~ s(a)", r"ns\(x"),
        ("y ~ frame$a", "no column|without its frame"),
        ("y ~ I(g = 'p')", "cannot be computed"),
        ("y ~ max(a, 0)", "pmax"),
        ("y ~ min(a, b)", "pmin"),
        ("y ~ I(a %in% b)", "constants"),
        ("y ~ I(k == 'three')", "neither a number"),
        ("y ~ I(poly(a, 2) > 0)", "several values"),
        ("y ~ poly(k, 5)", "distinct values"),
        ("y ~ poly(x=a)", "column first"),
        ("y ~ ns(a, df=2, df=3)", "twice"),
        ("y ~ relevel(g, 'z')", "no level 'z'"),
        ("y ~ a:offset(b)", "on its own"),
        ("y ~ 'a'", "Quotes make text"),
        ("y ~ `a", "never closed"),
        ("y ~ a +", "ends"),
        ("a + b", "needs a response"),
        ("0 ~ .", "backticks"),
        (None, "must be text"),
    ],
)
def test_the_message_says_what_to_do(formula, hint):
    with pytest.raises(ss.StatselectError, match=hint):
        ss.fit(formula, FRAME)


def test_the_offending_part_is_underlined():
    with pytest.raises(ss.StatselectError) as caught:
        ss.fit("y ~ a + log(wrong) + b", FRAME)
    line, marks = str(caught.value).splitlines()[-2:]
    assert line[marks.index("^") : len(marks)] == "wrong"


def test_nothing_runs_as_python(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = "open('ran', 'w')"
    for term in (code, f'eval("{code}")', f"I({code})", "a.to_csv('ran')", "np.save('ran', a)", "__import__('os')"):
        with pytest.raises(ss.StatselectError, match="cannot call"):
            ss.fit(f"y ~ {term}", FRAME)
    frame = FRAME.assign(g=[code, f"') + {code} + ('"] * 20).rename(columns={"a": code, "b": f'") + {code} + Q("'})
    fit = ss.fit(f'y ~ . - g + C(g, Treatment("{code}"))', frame)
    ss.fit(fit.formula, frame).save("model.json")
    ss.load("model.json").predict(frame[1:])
    assert [path.name for path in tmp_path.iterdir()] == ["model.json"]


def wide(rows, columns):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(rows, columns + 1))).add_prefix("x")


@pytest.mark.parametrize(
    "formula, columns, hint",
    [
        ("x0 ~ .^4", 500, "limit is 200,000"),
        ("x0 ~ . * . * .", 500, "limit is 200,000"),
        ("x0 ~ .^999999999", 500, "limit is 200,000"),
        ("x0 ~ .^11", 11, "at most 10 variables"),
        ("x0 ~ .^10", 14, "too many margins"),
        ("x0 ~ " + "x1 + " * 400_000, 2, "longer than the limit"),
        ("x0 ~ " + "(" * 5000 + "x1" + ")" * 5000, 2, "nested"),
        ("x0 ~ " + "-" * 5000 + "x1", 2, "nested"),
        ("x0 ~ " + "I(" * 28 + "x1" + "^1 %% 9 * 1 + 0 > 0 & 1 | 0)" * 28, 2, "nested"),
        ("x0 ~ poly(x1, 1e9)", 2, "from 1 to 30"),
        ("x0 ~ ns(x1, 1e9)", 2, "from 1 to 200"),
        ("x0 ~ I(x1 %in% 1:1e12)", 2, "short range"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_limits(formula, columns, hint):
    with pytest.raises(ss.StatselectError, match=hint):
        ss.select(formula, wide(20, columns))


@pytest.mark.parametrize(
    "formula, rows, hint",
    [("x0 ~ factor(x1)", 20_001, "20,001 levels"), ("x0 ~ factor(x1):factor(x2):factor(x3)", 2000, "GB")],
)
def test_designs_too_large_to_hold(formula, rows, hint):
    with pytest.raises(ss.StatselectError, match=hint):
        ss.select(formula, wide(rows, 3))


def test_the_deepest_formula_fits_in_the_stack():
    fit = ss.fit("y ~ " + "I(" * 58 + "a" + ")" * 58, FRAME)
    assert pickle.loads(pickle.dumps(fit)).predict(FRAME).equals(fit.predict(FRAME))


def words(text):
    return st.sampled_from(text.split())


ATOMS = words("a b g k gappy y . 0 1 2 3 -1 0.5 1e400 'p' '' TRUE T NA NULL Sum c() c(1,2) 1:3 a>0")
OPERATORS = words("+ - * / : ^ %in% %% %/% < == & |")
FUNCTIONS = words(
    "I log sqrt poly ns bs scale mean min factor C relevel cut rcs month ifelse pmin offset is.na round c"
)
KEYWORDS = st.just("") | words("df= knots= levels= labels= ref= raw= degree= center= scale=")
EXPRESSIONS = st.recursive(
    ATOMS,
    lambda inner: (
        st.builds("({} {} {})".format, inner, OPERATORS, inner)
        | st.builds(
            lambda name, first, others: f"{name}({', '.join([first, *map(''.join, others)])})",
            FUNCTIONS,
            words("a g k gappy") | inner,
            st.lists(st.tuples(KEYWORDS, inner), max_size=2),
        )
    ),
    max_leaves=5,
)
SOUP = st.lists(ATOMS | OPERATORS | FUNCTIONS | st.sampled_from("()[],~=!`'\"\\ ")).map("".join)
FORMULAS = st.text() | (st.text() | SOUP | EXPRESSIONS).map("y ~ {}".format) | EXPRESSIONS.map("{} ~ a".format)


@pytest.mark.filterwarnings("ignore::statselect.StatselectWarning")
@settings(max_examples=400, deadline=None, derandomize=True, database=None)
@given(FORMULAS, st.sampled_from(["auto", "impute"]))
def test_any_string_gives_a_model_or_our_error(formula, missing):
    fit = None
    with suppress(ss.StatselectError):
        fit = ss.fit(formula, FRAME, missing=missing)
    if fit is not None:
        assert np.isfinite(fit.predict(FRAME)).sum() >= fit.n_rows
