"""Every method by name, with the options that it can honour. A new method is a file, and a line here."""

from collections.abc import Callable
from dataclasses import dataclass

from statselect.methods.best_subset import best_subset
from statselect.methods.candidates import Candidates
from statselect.methods.components import pcr, pls
from statselect.methods.lasso import elastic_net, lasso, relaxed_lasso
from statselect.methods.path import Path
from statselect.methods.ridge import ridge
from statselect.methods.stagewise import stagewise
from statselect.methods.stepwise import backward, fixed, forward, mixed

_SUBSET = {"max_terms", "cov_type", "family"}
_STEPWISE = {*_SUBSET, "p_enter", "p_remove", "stop_early"}


@dataclass(frozen=True)
class Method:
    run: Callable[[Candidates], Path]
    title: str
    # Of the options that only some methods have, those that this one has.
    options: set[str]

    @property
    def subset(self) -> bool:
        """Whether its models are ordinary fits of whole terms, with tests."""
        return "cov_type" in self.options


METHODS = {
    "forward": Method(forward, "forward selection", _STEPWISE),
    "backward": Method(backward, "backward elimination", _STEPWISE),
    "mixed": Method(mixed, "mixed stepwise selection", {*_STEPWISE, "start"}),
    "best_subset": Method(best_subset, "best subset selection", {*_SUBSET, "all_sizes", "time_limit"}),
    "stagewise": Method(stagewise, "forward stagewise regression", {"max_terms"}),
    "ridge": Method(ridge, "ridge regression", set()),
    "lasso": Method(lasso, "the lasso", {"max_terms"}),
    "elastic_net": Method(elastic_net, "the elastic net", {"max_terms", "l1_ratio"}),
    "relaxed_lasso": Method(relaxed_lasso, "the relaxed lasso", {"max_terms"}),
    "pcr": Method(pcr, "principal components regression", set()),
    "pls": Method(pls, "partial least squares", set()),
}
FIXED = "fixed"
_GIVEN_MODEL = Method(fixed, "a given model", {"cov_type", "family"})
PARTICULAR_OPTIONS = set().union(*(method.options for method in METHODS.values()))


def method_named(name: str) -> Method:
    return _GIVEN_MODEL if name == FIXED else METHODS[name]
