"""A result in words: how it was chosen, and its printed summary."""

import textwrap

import numpy as np
import pandas as pd

from statselect.errors import counted
from statselect.fitting.search import Search
from statselect.methods.catalogue import FIXED
from statselect.methods.criteria import TITLES
from statselect.notices import Notice

_WIDTH = 100
_MOST_COEFFICIENTS = 150


def rule_in_words(search: Search) -> str:
    procedure, options, outcome = search.procedure, search.options, search.outcome
    if procedure.size is not None:
        return f"at step {outcome.row}"
    if procedure.criterion == "pvalue":
        entry, removal = f"p ≤ {options.p_enter:g} to enter", f"p > {options.p_remove:g} to leave"
        return "by " + {"forward": entry, "backward": removal}.get(options.method, f"{entry} and {removal}")
    if outcome.tuning and procedure.criterion.startswith("cv"):
        return f"by {outcome.tuning.description}{' within one standard error' * (procedure.criterion == 'cv_1se')}"
    return f"by {TITLES[procedure.criterion]}"


def headline(search: Search) -> str:
    design, count = search.design, int(search.outcome.terms.sum())
    rows = counted(design.n_rows, "row")
    if search.options.method == FIXED:
        return f"The given model of {counted(count, 'term')} was fitted to {rows}."
    title = search.procedure.method.title
    terms, tuned, row = counted(len(design.term_labels), "term"), search.outcome.path.columns, search.outcome.row
    choice = f"{count:,} of {terms}"
    if "components" in tuned:
        choice = f"{counted(int(tuned['components'][row]), 'component')} of {terms}"
    elif search.options.method == "ridge":
        choice = f"a penalty of {tuned['penalty'][row]:.3g} for {terms}"
    return f"{title[0].upper()}{title[1:]} {rule_in_words(search)} chose {choice} on {rows}."


def robustness(search: Search) -> str:
    options = search.options
    if options.cov_type == "cluster":
        return f"Standard errors are clustered by {options.groups}."
    return f"Standard errors are robust ({options.cov_type})." * (options.cov_type != "nonrobust")


def p_value_caveat(search: Search) -> str:
    if not search.procedure.method.subset:
        return "These estimates are shrunk on purpose, so they have no classical standard errors or p-values."
    if search.options.method == FIXED:
        return ""
    if search.options.cov_type != "nonrobust":
        return "The intervals and unadjusted p-values still ignore the selection, and overstate the evidence."
    return "The p-values and intervals are classical: they ignore the selection, and overstate the evidence."


def fit_in_words(search: Search) -> str:
    outcome, intercept = search.outcome, search.design.formula.intercept
    candidates, row = outcome.candidates, outcome.row
    deviance = outcome.path.deviance[row]
    explained = 1 - deviance / candidates.null_deviance
    if candidates.family.least_squares:
        parts = [f"{'R²' if intercept else 'Uncentred R²'} {explained:.4f}"]
        if search.procedure.method.subset:
            spread = np.sqrt(deviance / candidates.residual_df(outcome.path.df[row]))
            parts.append(
                f"residual standard error {spread:.4g}{' for a row of weight 1' * bool(search.options.weights)}"
            )
    else:
        parts = [f"Deviance {deviance:.6g}", f"{explained:.1%} below the null model's"]
    parts += [
        f"{name} {outcome.path.columns[name][row]:.4g}"
        for name in ("penalty", "components")
        if name in outcome.path.columns
    ]
    return ", ".join(parts) + "."


def summary(search: Search, formula: str, coefficients: pd.DataFrame, notices: list[Notice]) -> str:
    searched = search.options.method != FIXED
    proof = " It is proved the best." if search.options.method == "best_subset" and search.outcome.proved else ""
    closing = [
        fit_in_words(search),
        robustness(search),
        p_value_caveat(search),
        "validate() gives an honest error, and inference() p-values that allow for the search." * searched,
    ]
    blocks = [
        _wrapped(headline(search) + proof * (search.procedure.size is None)),
        textwrap.fill(textwrap.shorten(formula, 2000), _WIDTH, subsequent_indent="    ", break_on_hyphens=False),
        _table(coefficients),
        _wrapped(" ".join(filter(None, closing))),
        "\n".join(textwrap.fill(f"- {notice}", _WIDTH, subsequent_indent="  ") for notice in notices),
    ]
    text = "\n\n".join(filter(None, blocks))
    # A name from a data file must not be able to drive the terminal.
    return "".join(each if each.isprintable() or each == "\n" else repr(each)[1:-1] for each in text)


def _wrapped(text: str) -> str:
    return textwrap.fill(text, _WIDTH, break_on_hyphens=False)


def _table(coefficients: pd.DataFrame) -> str:
    if coefficients.empty:
        return ""
    shown = coefficients.drop(columns="term").head(_MOST_COEFFICIENTS)
    shown = shown.loc[:, shown.notna().any() | (shown.columns == "estimate")]
    formats = dict.fromkeys(shown, "{:.5g}".format) | {"statistic": "{:.2f}".format, "p_value": "{:.2g}".format}
    more = len(coefficients) - len(shown)
    return shown.to_string(formatters=formats, na_rep="-", col_space=10) + f"\n... and {more:,} more" * (more > 0)
