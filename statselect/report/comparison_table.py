"""The tables of a comparison, which the report and the notebook share."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from statselect.errors import capitalised, listing
from statselect.methods.criteria import TITLES
from statselect.report.coefficient_table import column_label, reference_levels, summary_of
from statselect.report.document import Points, Role, Table
from statselect.report.scales import Scale, without_rounding
from statselect.report.tables import marking, table
from statselect.report.words import Rounded, alike, fixed, number, percent, plain, sentences, whole
from statselect.statistics import side_by_side
from statselect.statistics.comparison import Compared
from statselect.statistics.path_table import path_table
from statselect.statistics.summary import robustness

# In the table that papers print, a term of more columns than this is one row.
_WIDE = 8
_MOST_TERMS = 150
_Line = tuple[Role, str, list[str]]


def scale_of(compared: Compared) -> Scale:
    return Scale.of(compared.analyses[compared.best])


def ranking(compared: Compared) -> pd.DataFrame:
    """Those that ran, best first, and then any yardstick."""
    ran = compared.errors.dropna(subset="error").sort_values("error", kind="stable")
    ran = ran.iloc[np.argsort(~ran.index.isin(compared.analyses), kind="stable")]
    found = compared.validations[compared.best]
    errors = ("error", "std_error", "difference_se")
    return ran.assign(**{name: without_rounding(ran[name], found) for name in errors}).assign(
        difference=np.sign(ran["difference"]) * without_rounding(ran["difference"].abs(), found)
    )


def searches(compared: Compared) -> list[str]:
    """Those that are searches, and not given models, best first."""
    return [name for name in ranking(compared).index if name in compared.analyses and compared.analyses[name].search]


def comparison_table(compared: Compared) -> Table:
    ranked = ranking(compared)
    scale = scale_of(compared)
    noun = compared.noun
    columns = {
        capitalised(noun): ranked.index,
        "Terms": ["" if np.isnan(count) else whole(count) for count in ranked["n_terms"]],
        "Error": alike(ranked["error"], 4),
        "Std. error": alike(ranked["std_error"]),
        f"Held-out {scale.words.explained}": (fixed(value, 3) for value in ranked["r2"]),
        "Above the best": map(number, ranked["difference"]),
        "Its std. error": map(number, ranked["difference_se"]),
        "Verdict": [_verdict(compared, name) for name in ranked.index],
    }
    note = sentences(
        f"Error is the {scale.loss} on held-out rows. Differences are paired by fold, and a {noun} within two of their",
        "standard errors is tied with the best.",
        "" if compared.formulas else "null has no terms but the kept ones, and full has every term.",
        *(f"{name}: {ranked['note'][name]}" for name in ranked.index if name not in compared.analyses),
    )
    caption = f"Honest error by {compared.description}"
    return table(caption, columns, ["Verdict"], marking(ranked.index == compared.simplest), note)


def _verdict(compared: Compared, name: str) -> str:
    if name not in compared.analyses:
        return "yardstick"
    standing = "least error" if name == compared.best else "tied" if compared.errors["tied"][name] else "worse"
    return f"{standing}, simplest" if name == compared.simplest and compared.errors["tied"].sum() > 1 else standing


def not_run(compared: Compared) -> list[Points]:
    absent = compared.errors[compared.errors["error"].isna()]
    reasons = [f"{name}: {plain(reason)}" for name, reason in absent["note"].items()]
    return [Points(reasons, "Methods that were not run")] if reasons else []


def paper_table(compared: Compared) -> Table:
    """A column for each model, with each estimate over its standard error."""
    lines = [*_estimate_lines(compared), *_fit_lines(compared)]
    first = "Term" if "Term" not in compared.analyses else "Term "
    columns = {first: [label for _, label, _ in lines]}
    columns |= {name: [cells[place] for _, _, cells in lines] for place, name in enumerate(compared.analyses)}
    scale = scale_of(compared)
    fits = [each.fit for each in compared.analyses.values()]
    references = dict.fromkeys(
        f"{level} for {plain(fit.design.term_labels[term])}"
        for fit in fits
        for term in np.flatnonzero(fit.design.layout.blocks.widths <= _WIDE).tolist()
        for level in reference_levels(fit, term)
    )
    note = sentences(
        "Standard errors are in brackets.",
        f"The reference levels are {listing(references, 12)}." if references else "",
        f"exp(estimate) is the {scale.words.ratio}." if scale.words.ratio else "",
        *dict.fromkeys(plain(robustness(fit)) for fit in fits),
        "Yes marks a curve or a wide factor that the model holds."
        if any("yes" in cells for *_, cells in lines)
        else "",
        "A weight is a model's share of the support among these.",
        "comparison.coefficients has every estimate.",
    )
    return table(f"Estimates for {scale.response}", columns, roles=[role for role, _, _ in lines], note=note)


def _estimate_lines(compared: Compared) -> Iterator[_Line]:
    estimates, errors = (side_by_side.estimates(compared, figure) for figure in ("estimate", "std_error"))
    owners = side_by_side.estimates(compared, "term")
    terms = owners.bfill(axis=1).iloc[:, 0]
    designs = [each.fit.design for each in compared.analyses.values()]
    curves = {label for design in designs for term, label in enumerate(design.term_labels) if summary_of(design, term)}
    # Papers put the intercept last.
    for term in sorted(terms.unique(), key=lambda label: label == "Intercept")[:_MOST_TERMS]:
        columns = terms.index[terms == term]
        if term in curves or len(columns) > _WIDE:
            yield "plain", plain(term), ["yes" if held else "" for held in owners.loc[columns].notna().any()]
            continue
        for column in columns:
            is_level = column != term and column.startswith(f"{term}[")
            label = f"{plain(term)}: {column_label(term, column)}" if is_level else plain(column)
            yield "plain", label, ["" if np.isnan(value) else number(value) for value in estimates.loc[column]]
            yield "under", "", [_bracketed(value) for value in errors.loc[column]]


def _bracketed(value: float) -> str:
    return "" if np.isnan(value) else Rounded.of(value, f"({number(value)})")


def _fit_lines(compared: Compared) -> Iterator[_Line]:
    criteria = side_by_side.criteria(compared)
    designs = [each.fit.design for each in compared.analyses.values()]
    yield (
        "term",
        "Rows" if designs[0].n_cases == designs[0].n_rows else "Cases",
        [whole(each.n_cases) for each in designs],
    )
    explained = f"{capitalised(scale_of(compared).words.explained)}, on these rows"
    yield "plain", explained, [fixed(path_table(each)["r2"].iloc[0], 3) for each in compared.analyses.values()]
    judged = [name for name in criteria if name not in ("df", "weight")]
    for name in judged:
        yield "plain", capitalised(TITLES[name]), [fixed(value, 1) for value in criteria[name]]
    asked = compared.frame.options.criterion
    yield (
        "plain",
        f"Weight by {TITLES['aic' if asked == 'auto' else asked]}",
        [percent(each, 1) for each in criteria["weight"]],
    )
