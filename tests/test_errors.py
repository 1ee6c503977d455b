import pytest

from statselect.errors import suggestion

WORDS = ["stagewise", "best_subset", "lasso", "pcr", "pls", "aic", "HC3", "log", "sin", "asinh", "binomial", "poisson"]


@pytest.mark.parametrize(
    "typed, meant", [("laso", "lasso"), ("best-subset", "best_subset"), ("lgo", "log"), ("Poison", "poisson")]
)
def test_a_slip_of_typing_gets_a_hint(typed, meant):
    assert repr(meant) in suggestion(typed, WORDS)


@pytest.mark.parametrize(
    "typed", ["stepwise", "lag", "pca", "ols", "qaic", "HC4", "sinh", "multinomial", "quasipoisson"]
)
def test_another_word_gets_none(typed):
    assert suggestion(typed, WORDS) == ""
