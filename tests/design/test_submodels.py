"""Each model on a path is the model that its own formula fits."""

import numpy as np
import pytest
from pytest import approx

import statselect as ss

from support import small


def frame():
    rng = np.random.default_rng(1)
    rows = small(120).assign(g=rng.choice(list("pqr"), 120), h=rng.choice(list("uv"), 120), k=rng.integers(0, 3, 120))
    # Strong interactions with weak margins tempt a search to take them alone.
    rows["y"] += 4 * rows.c * rows.e + 3 * ((rows.g == "p") ^ (rows.h == "u")) + 3 * rows.e * (rows.k - 1)
    return rows


@pytest.mark.parametrize("method", ["forward", "backward"])
@pytest.mark.parametrize(
    "formula, options",
    [
        ("y ~ g * h * e", {}),
        ("y ~ g * h + c * e + e:factor(k)", {"hierarchy": False}),
        ("y ~ g:h + h:factor(k) + e:g + e:h", {"hierarchy": False}),
        ("y ~ g:h:e + g:e + c:e + c:e:h + h", {"hierarchy": False}),
        ("y ~ g / h / e", {}),
        ("y ~ 0 + a + g + h + g:h", {}),
        ("y ~ 0 + g:h + e:g + factor(k)", {"hierarchy": False}),
        ("y ~ 0 + c * e", {"hierarchy": False}),
        ("y ~ poly(e, 2) * C(g, Sum) + I(a^2) + a + offset(b)", {}),
        ("y ~ a * g + ns(e, 2) + scale(c)", {"missing": "impute"}),
    ],
)
def test_the_formula_of_each_step_refits_it(formula, options, method):
    rows = frame()
    if "missing" in options:
        rows = rows.mask(np.random.default_rng(2).random(rows.shape) < 0.1)
    search = ss.select(formula, rows, method=method, **options)
    for step, rss in enumerate(search.path["rss"]):
        chosen = search.choose(step=step)
        refit = ss.fit(chosen.formula, rows, missing=options.get("missing", "auto"))
        assert dict(refit.coefficients["estimate"]) == approx(dict(chosen.coefficients["estimate"]))
        assert refit.path["rss"].iloc[-1] == approx(rss)


def test_hierarchy_frees_numeric_terms_only():
    def first_steps(formula, hierarchy):
        return list(ss.select(formula, frame(), method="forward", hierarchy=hierarchy).path["term"][1:])

    assert first_steps("y ~ c * e", False)[0] == "c:e"
    assert first_steps("y ~ c * e", True)[-1] == "c:e"
    assert first_steps("y ~ g * h", False)[-1] == "g:h"
    assert first_steps("I(a^2 + b / 9) ~ I(a^2) + a", True) == ["a", "I(a^2)"]
