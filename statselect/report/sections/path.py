"""How the search went, what it left out, and what else it might have chosen."""

from collections.abc import Iterator

import numpy as np

from statselect.errors import counted
from statselect.methods.criteria import INFORMATION, TITLES
from statselect.report.charts import SELECTION_CHARTS, charts
from statselect.report.context import Context
from statselect.report.document import Block, Heading, Paragraph, Table, attempt
from statselect.report.sections.alternatives import agreement, criterion_cells, runners_up
from statselect.report.tables import marking, spread_over, table
from statselect.report.words import alike, capitalised, fixed, number, p_value, percent, sentences, shortened, whole
from statselect.statistics.summary import rule_in_words

_MOST_STEPS = 80
_MOST_PENALTIES = 20
_MOST_REASONS = 100
_MOST_LOADINGS = 25
_USUAL_CRITERIA = ("adj_r2", "cp", "aic", "bic")


def path(context: Context) -> Iterator[Block]:
    if not context.searched:
        return
    yield Paragraph(_overview(context))
    kinds = ("path", "criteria") if context.method.refits else ("coefficient_path", "path", "variance", "loadings")
    yield from charts(SELECTION_CHARTS, context, *kinds)
    yield _steps(context)
    yield from _loadings(context)
    yield from attempt("The reasons for leaving terms out", _left_out(context))
    if context.method.refits:
        yield from attempt("The runners-up", runners_up(context))
        yield from attempt("The agreement of other searches", agreement(context))


def _overview(context: Context) -> str:
    result, outcome = context.result, context.outcome
    rule = "was picked by hand" if context.by_hand else f"was chosen {rule_in_words(context.search)}"
    text = f"The path holds {counted(len(outcome.path), 'model')}, and the one at step {outcome.row:,} {rule}."
    if context.exact and context.method.refits:
        text += " The criteria of an exact fit rest on a floor under its error, so only their order has meaning."
    if result.optimal is None:
        return text
    if context.outcome.proved:
        return f"{text} The search finished, so the optimality gap is zero."
    return sentences(text, *(notice.text for notice in result.notices if notice.kind == "time_limit"))


def _steps(context: Context) -> Table:
    whole_path, subset, row = context.result.path, context.method.refits, context.outcome.row
    near = [each for each in range(row - 3 * subset, row + 3 * subset + 1) if 0 <= each < len(whole_path)]
    shown = whole_path.iloc[spread_over(len(whole_path), _MOST_STEPS if subset else _MOST_PENALTIES, near)]
    intercept, least_squares = context.design.formula.intercept, context.family.from_cross_products
    columns = {"Step": list(map(whole, shown["step"]))}
    if subset:
        changes = zip(shown["action"], shown["term"], strict=True)
        columns["Change"] = [shortened(f"{action} {term}".strip(), 200) for action, term in changes]
    if "penalty" in shown:
        columns["Penalty"] = list(map(number, shown["penalty"]))
    if "components" in shown:
        columns["Components"] = list(map(whole, shown["components"]))
        columns["Variance of columns"] = [percent(share, 1) for share in shown["variance_explained"]]
    else:
        columns["Terms"] = [whole(len(terms)) for terms in shown["terms"]]
        columns["df"] = [fixed(df, int(context.result.method == "ridge")) for df in shown["df"]]
    if least_squares:
        columns["R²" if intercept else "Uncentred R²"] = [fixed(value, 4) for value in shown["r2"]]
    else:
        columns["Deviance"] = alike(shown["deviance"], 5)
    for name in dict.fromkeys([*_USUAL_CRITERIA, str(context.result.criterion)] if subset else []):
        if name in shown and shown[name].notna().any():
            columns[capitalised(TITLES[name])] = criterion_cells(name, shown[name])
    if shown["p_value"].notna().any():
        columns["p"] = ["" if np.isnan(value) else p_value(value) for value in shown["p_value"]]
    if "cv_error" in shown:
        columns |= {"CV error": alike(shown["cv_error"], 4), "Std. error": alike(shown["cv_std_error"])}
    if "proved" in shown:
        columns["Proved"] = ["yes" if each else "no" for each in shown["proved"]]
    meaning = (
        "is the effective number of columns" if context.result.method == "ridge" else "counts the estimated columns"
    )
    note = sentences(
        "The chosen model is in bold.",
        f"df {meaning}, without the intercept." * ("df" in columns),
        "p is the ordinary test of each step, which ignores the search." * ("p" in columns),
        "A proved model is the best of its size." * ("Proved" in columns),
        f"It shows {len(shown)} of the {len(whole_path):,} steps." * (len(shown) < len(whole_path)),
        "fit.path has every step and criterion.",
    )
    return table("The models on the path", columns, ["Change", "Proved"], marking(shown["chosen"]), note)


def _loadings(context: Context) -> Iterator[Block]:
    if context.outcome.path.loadings is None or context.result.loadings.empty:
        return
    count = int(np.clip(context.outcome.path.columns["components"][context.outcome.row], 2, 6))
    loadings = context.result.loadings.iloc[:, :count]
    shown = loadings.iloc[np.sort(np.argsort(-loadings.abs().max(axis=1).to_numpy(), kind="stable")[:_MOST_LOADINGS])]
    columns = {f"Component {each}": [fixed(value, 3) for value in shown[each]] for each in shown}
    note = f"It shows the {len(shown)} largest of {len(loadings):,} columns. " * (len(shown) < len(loadings))
    yield table("Loadings", {"Column": shown.index, **columns}, note=f"{note}fit.loadings has every component.")


def _left_out(context: Context) -> Iterator[Block]:
    design, absent = context.design, np.flatnonzero(~context.outcome.terms)
    if not len(absent) and not design.left_out:
        return
    shown = absent[_nearest_first(context, absent)[:_MOST_REASONS]]
    reasons = [(design.term_labels[term], context.result._reasons.of(term)) for term in shown]
    reasons += [(name, f"left out before the search: {why}") for name, why in design.left_out.items()][:_MOST_REASONS]
    more = len(absent) + len(design.left_out) - len(reasons)
    yield Heading("Terms left out")
    yield table(
        "Why each term is not in the model",
        {"Term": [name for name, _ in reasons], "Reason": [f"{capitalised(why)}." for _, why in reasons]},
        ["Reason"],
        note="The nearest misses come first." + f" fit.why(term) answers for the other {more:,}." * (more > 0),
    )


def _nearest_first(context: Context, absent: np.ndarray) -> np.ndarray:
    outcome = context.outcome
    if not context.method.refits or not len(absent):
        return np.argsort(-outcome.path.models[:, absent].sum(axis=0), kind="stable")
    model = outcome.candidates.model_of(outcome.terms)
    deviance, df, exact = model.trials(absent)
    for position in np.flatnonzero(~exact) if len(absent) <= _MOST_REASONS else ():
        deviance[position] = model.trial(absent[position])[0]
    name = context.result.criterion if context.result.criterion in INFORMATION else "bic"
    scores = outcome.candidates.criteria.score(name, deviance, df)
    # An aliased term changes nothing, which is no near miss.
    return np.argsort(np.where(df > model.df, scores, np.inf), kind="stable")
