"""Every method by name, with its traits. A new method is a function, and a line here."""

from collections.abc import Callable
from dataclasses import dataclass

from statselect.methods.best_subset import best_subset
from statselect.methods.candidates import Candidates
from statselect.methods.components import pcr, pls
from statselect.methods.criteria import CHARGES
from statselect.methods.discovery import discover
from statselect.methods.lasso import elastic_net, group_lasso, lasso, relaxed_lasso
from statselect.methods.path import Path
from statselect.methods.ridge import ridge
from statselect.methods.stagewise import stagewise
from statselect.methods.stepwise import backward, forward, mixed
from statselect.options import CRITERIA, CV_CRITERIA


@dataclass(frozen=True)
class Method:
    run: Callable[[Candidates], Path]
    title: str
    # A sentence for the report. Options may be named in braces.
    definition: str
    # Of the options that only some methods have, those that this one has.
    options: tuple[str, ...] = ()
    criteria: tuple[str, ...] = CV_CRITERIA
    # What "auto" means for it, if not what it means for the rest.
    own_criterion: str | None = None
    # Whether its models are ordinary fits of whole terms, with tests. The others' are shrunk.
    refits: bool = False
    # Whether a model can leave a term out.
    selects: bool = True
    # Whether each model of its path is the last with one term added or removed.
    steps: bool = False
    # Whether it works through `Family.empty_model` or `Family.working`, and not on the cross-products alone.
    any_family: bool = False
    # Whether it builds terms from the variables, gaps and all, in place of choosing among those written.
    builds_terms: bool = False
    # Whether it starts from the model with every term, and whether without that it needs `max_terms`.
    starts_full: bool = False
    exhaustive: bool = False

    @property
    def goes_both_ways(self) -> bool:
        """Whether it both adds and removes terms, so that it can start anywhere, and stops when no step helps."""
        return "start" in self.options


def _stepwise(
    run: Callable[[Candidates], Path], title: str, definition: str, *more: str, starts_full: bool = False
) -> Method:
    options = ("max_terms", "p_enter", "p_remove", "stop_early", *more)
    return Method(
        run, title, definition, options, CRITERIA, refits=True, steps=True, any_family=True, starts_full=starts_full
    )


_PENALISED = (
    "The columns are standardised in each training set, and the estimates minimise half the mean deviance "
    "(RSS/(2n) for least squares) plus the penalty λ times "
)
_COMPONENTS = "The columns are standardised in each training set, and the response is regressed on the components that"

METHODS = {
    "forward": _stepwise(forward, "forward selection", "Forward selection adds the best term at each step."),
    "backward": _stepwise(
        backward,
        "backward elimination",
        "Backward elimination starts from every term, and removes the least useful at each step.",
        starts_full=True,
    ),
    "mixed": _stepwise(
        mixed,
        "mixed stepwise selection",
        "Mixed stepwise selection adds terms, and removes those that later ones have made needless.",
        "start",
    ),
    "best_subset": Method(
        best_subset,
        "best subset selection",
        "Best subset selection searches every admissible model, by branch and bound.",
        ("max_terms", "all_sizes", "time_limit"),
        tuple(name for name in CRITERIA if name != "pvalue"),
        refits=True,
        any_family=True,
        exhaustive=True,
    ),
    "discover": Method(
        discover,
        "formula discovery",
        "Formula discovery builds logs, bends, steps, groups of levels and products from the variables, and keeps each "
        "term that gains more than a charge for the search that found it.",
        ("max_terms", "interactions"),
        (CHARGES, "aic", "aicc", "bic", *CV_CRITERIA),
        own_criterion=CHARGES,
        refits=True,
        steps=True,
        any_family=True,
        builds_terms=True,
    ),
    "stagewise": Method(
        stagewise,
        "forward stagewise regression",
        "Forward stagewise regression is followed exactly, in the limit of small standardised steps. "
        "Its penalty is the largest covariance of a standardised column with the residual.",
        ("max_terms",),
    ),
    "ridge": Method(ridge, "ridge regression", _PENALISED + "‖β‖²/2.", selects=False, any_family=True),
    "lasso": Method(lasso, "the lasso", _PENALISED + "‖β‖₁.", ("max_terms",), any_family=True),
    "elastic_net": Method(
        elastic_net,
        "the elastic net",
        _PENALISED + "α‖β‖₁ + (1 − α)‖β‖²/(2s), where α = {l1_ratio:g}, and s is the response's standard deviation "
        "for least squares and otherwise 1.",
        ("max_terms", "l1_ratio"),
        any_family=True,
    ),
    "relaxed_lasso": Method(
        relaxed_lasso,
        "the relaxed lasso",
        "The lasso chooses among the standardised columns, and they are then estimated without a penalty.",
        ("max_terms",),
        any_family=True,
    ),
    "group_lasso": Method(
        group_lasso,
        "the group lasso",
        "Each term is orthonormalised in each training set, after its margins, and the estimates minimise half the "
        "mean deviance (RSS/(2n) for least squares) plus the penalty λ times the sum over terms of √df·‖β‖.",
        ("max_terms",),
        any_family=True,
    ),
    "pcr": Method(pcr, "principal components regression", f"{_COMPONENTS} hold most of their variance.", selects=False),
    "pls": Method(pls, "partial least squares", f"{_COMPONENTS} covary most with it.", selects=False),
}
