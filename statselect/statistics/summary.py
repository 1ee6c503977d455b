"""A result in words: how it was chosen, and its printed summary."""

import textwrap

import pandas as pd

from statselect.errors import capitalised, counted
from statselect.fitting.analysis import Analysis
from statselect.fitting.fit import Fit
from statselect.fitting.search import Search
from statselect.methods.criteria import TITLES
from statselect.options import CV_CRITERIA
from statselect.statistics.findings import notices

_AFTER_A_SEARCH = "validate() gives an honest error, and inference() p-values that allow for the search."
_WIDTH = 100
_MOST_COEFFICIENTS = 150
# A term of more columns than this is one line.
MANY_LEVELS = 100


def rule_in_words(search: Search) -> str:
    options = search.options
    if search.by_hand:
        return f"at step {search.row}"
    if search.criterion == "pvalue":
        entry = f"p ≤ {options.p_enter:g} to enter"
        removal = f"p > {options.p_remove:g} to leave"
        if search.method.goes_both_ways:
            return f"by {entry} and {removal}"
        return f"by {removal if search.method.starts_full else entry}"
    if search.tuning and search.criterion in CV_CRITERIA:
        margin = " within one standard error" if search.criterion == "cv_1se" else ""
        return f"by {search.tuning.description.partition(',')[0]}{margin}"
    return f"by {TITLES[search.criterion]}"


def rows_in_words(fit: Fit) -> str:
    design = fit.design
    rows = counted(fit.design.n_rows, "row")
    if design.n_cases == design.n_rows:
        return rows
    return f"{counted(design.n_cases, 'trial' if design.weight_type == 'trials' else 'case')} in {rows}"


def headline(analysis: Analysis) -> str:
    fit = analysis.fit
    search = analysis.search
    count = len(fit.labels)
    rows = rows_in_words(fit)
    if search is None:
        return f"The given model of {counted(count, 'term')} was fitted to {rows}."
    terms = counted(len(search.design.term_labels), "term")
    tuned = search.path.columns
    if search.method.builds_terms:
        offered = counted(len(search.frame.design.variables()), "variable")
        choice = f"{counted(count, 'term')} in {len(fit.variables):,} of {offered}"
    elif "components" in tuned:
        choice = f"{counted(int(tuned['components'][search.row]), 'component')} of {terms}"
    elif not search.method.selects and "penalty" in tuned:
        choice = f"a penalty of {tuned['penalty'][search.row]:.3g} for {terms}"
    else:
        choice = f"{count:,} of {terms}"
    title = search.method.title
    if search.by_hand or search.criterion != search.method.own_criterion:
        title += f" {rule_in_words(search)}"
    return f"{capitalised(title)} chose {choice} on {rows}."


def errors_in_words(fit: Fit) -> str:
    """What the standard errors are, after "are"; nothing for classical ones."""
    groups = fit.design.roles.groups or ("row" if fit.frame.dependence.rows_are_groups else None)
    serial = f"robust to autocorrelation along {fit.frame.dependence.time or 'the rows'} (Newey-West)"
    return {
        "nonrobust": "",
        "cluster": f"clustered by {groups}",
        "jackknife": f"clustered by {groups} (jackknife)" if groups else "robust (jackknife)",
        "survey": "robust (sandwich), as sampling weights require",
        "HAC": serial,
        "both": f"clustered by {groups} and {serial}",
    }.get(fit.cov_type, f"robust ({fit.cov_type})")


def robustness(fit: Fit) -> str:
    return f"Standard errors are {kind}." if (kind := errors_in_words(fit)) else ""


def p_value_caveat(analysis: Analysis) -> str:
    if analysis.fit.estimates.shrunk:
        return "These estimates are shrunk on purpose, so they have no classical standard errors or p-values."
    if analysis.search is None:
        return ""
    if analysis.fit.cov_type != "nonrobust":
        return "The intervals and unadjusted p-values still ignore the selection, and overstate the evidence."
    return "The p-values and intervals are classical: they ignore the selection, and overstate the evidence."


def fit_in_words(analysis: Analysis) -> str:
    fit = analysis.fit
    path = analysis.path
    row = analysis.row
    deviance = path.deviance[row]
    explained = 1 - deviance / analysis.fitted.candidates.null_deviance
    parts = fit.family.describe(deviance, explained, fit.classical, fit.design)
    parts += [f"{name} {path.columns[name][row]:.4g}" for name in ("penalty", "components") if name in path.columns]
    return ", ".join(parts) + "."


def summary(analysis: Analysis) -> str:
    fit = analysis.fit
    search = analysis.search
    opening = [headline(analysis)]
    closing = [fit_in_words(analysis), robustness(fit), p_value_caveat(analysis)]
    if search and search.optimal and not search.by_hand:
        opening.append("It is proved the best.")
    blocks = [
        _wrapped(" ".join(opening)),
        textwrap.fill(textwrap.shorten(fit.formula, 2000), _WIDTH, subsequent_indent="    ", break_on_hyphens=False),
        _table(fit.coefficients),
        _wrapped(" ".join(filter(None, closing))) + (f"\n{_AFTER_A_SEARCH}" if search else ""),
        "\n".join(textwrap.fill(f"- {notice}", _WIDTH, subsequent_indent="  ") for notice in notices(analysis)),
    ]
    text = "\n\n".join(filter(None, blocks))
    # A name from a data file must not be able to drive the terminal.
    return "".join(each if each.isprintable() or each == "\n" else repr(each)[1:-1] for each in text)


def _wrapped(text: str) -> str:
    return textwrap.fill(text, _WIDTH, break_on_hyphens=False)


def _cut_in_the_middle(name: str) -> str:
    """A group of hundreds of levels would pad every row to its own length."""
    return name if len(name) <= _WIDTH else f"{name[: _WIDTH - 25]} ... {name[-20:]}"


def _table(coefficients: pd.DataFrame) -> str:
    widths = coefficients["term"].value_counts(sort=False)
    wide = widths[widths > MANY_LEVELS]
    narrow = coefficients[~coefficients["term"].isin(wide.index)].drop(columns="term")
    shown = narrow.head(_MOST_COEFFICIENTS)
    shown = shown.loc[:, shown.notna().any() | (shown.columns == "estimate")]
    shown = shown.rename(index=_cut_in_the_middle)
    formats = dict.fromkeys(shown, "{:.5g}".format) | {"statistic": "{:.2f}".format, "p_value": "{:.2g}".format}
    lines = [] if shown.empty else [shown.to_string(formatters=formats, na_rep="-", col_space=10)]
    if len(narrow) > len(shown):
        lines.append(f"... and {len(narrow) - len(shown):,} more")
    lines += [f"{term}: {width:,} estimates, which coefficients lists" for term, width in wide.items()]
    return "\n".join(lines)
