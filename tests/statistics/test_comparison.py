import numpy as np
import pytest
from pytest import approx

import statselect as ss

from support import dataset, simulate, small


def test_methods_share_their_folds():
    credit = dataset("credit")
    comparison = ss.compare("Balance ~ .", credit, methods=["mixed", "ridge"], cv=5, criterion="aic")
    table = comparison.table
    alone = {
        "mixed": ss.select("Balance ~ .", credit, method="mixed", criterion="aic", cv=5),
        "ridge": ss.select("Balance ~ .", credit, method="ridge", cv=5),
        "null": ss.fit("Balance ~ 1", credit, cv=5),
        "full": ss.fit("Balance ~ .", credit, cv=5),
    }
    assert list(table.index) == list(alone)
    best = alone[comparison.best].validate().folds["error"]
    for name, fit in alone.items():
        differences = fit.validate().folds["error"] - best
        assert comparison[name].terms == fit.terms and table.loc[name, "n_terms"] == len(fit.terms)
        assert table.loc[name, ["error", "difference", "difference_se"]].tolist() == approx(
            [fit.validate().error, differences.mean(), differences.std() / np.sqrt(5)], abs=1e-6
        )
    assert not table.loc["null", "tied"] and comparison.simplest == "mixed"


def test_a_method_that_does_not_apply_says_why():
    comparison = ss.compare("y ~ .", simulate(30, 40, 2)[0], methods=["backward", "forward"], cv=3)
    assert (
        "forward" in comparison.table.loc["backward", "note"] and "40 columns" in comparison.table.loc["full", "note"]
    )
    assert comparison.table["error"].notna().to_dict() == {
        "backward": False,
        "forward": True,
        "null": True,
        "full": False,
    }
    assert "backward: Backward elimination needs" in str(comparison)
    with pytest.raises(ss.StatselectError, match="40 columns"):
        comparison["backward"]


def test_other_families_run_the_methods_that_take_them():
    comparison = ss.compare("I(y > 0) ~ a + c", small(), family="binomial", cv=3)
    assert set(comparison.table.index) - set(comparison) == {"stagewise", "pcr", "pls"}


@pytest.mark.parametrize("cv", ["loo", 0.3])
def test_other_kinds_of_fold_are_paired_too(cv):
    table = ss.compare("y ~ a + b", small(30), methods=["forward"], cv=cv).table
    assert table.loc[["forward", "full"], "difference_se"].tolist() == approx([0, 0], abs=1e-9)


@pytest.mark.parametrize(
    "options, hint",
    [
        ({"methods": ["laso"]}, "lasso"),
        ({"method": "lasso"}, "methods="),
        ({"methods": ["ridge"], "l1_ratio": 0.2}, "l1_ratio"),
    ],
)
def test_refusals(options, hint):
    with pytest.raises(ss.StatselectError, match=hint):
        ss.compare("y ~ .", small(), **options)
