"""The part of the path's section that asks what else might have been chosen."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from statselect.errors import capitalised, counted, listing
from statselect.methods.catalogue import METHODS
from statselect.methods.criteria import INFORMATION, TIE, TITLES
from statselect.methods.rivals import WEIGHING
from statselect.report.context import Context, optional
from statselect.report.document import Block, Folded, Heading, Paragraph, Table
from statselect.report.tables import marking, table
from statselect.report.words import alike, fixed, number, percent, sentences, term_names, whole
from statselect.statistics import alternatives

_RUNNERS_UP = 10
# Differences in these are on the scale of a log-likelihood.
_LIKELIHOOD_SCALE = (*WEIGHING, "cp")
# A model that is less than this behind has about the same support.
_CLOSE = 2


def criterion_cells(name: str, values: pd.Series) -> list[str]:
    if name in ("bic_cp", "cv_error"):
        return alike(values, 4)
    return [fixed(value, 4 if name == "adj_r2" else 1) for value in values]


def against_chosen(terms: Iterable[str], chosen: Iterable[str]) -> str:
    """A model as its difference from the chosen one, which is shorter to read than its terms."""
    own = dict.fromkeys(terms)
    other = dict.fromkeys(chosen)
    changes = {
        "adds": [term for term in own if term not in other],
        "drops": [term for term in other if term not in own],
    }
    return (
        "; ".join(f"{verb} {term_names(labels, 6)}" for verb, labels in changes.items() if labels) or "the chosen model"
    )


def runners_up(context: Context) -> Iterator[Block]:
    ranked = alternatives.runners_up(context.analysis, _RUNNERS_UP)
    if len(ranked) < 2:
        return
    name = ranked.columns[2]
    title = TITLES.get(name, "CV error")
    is_likelihood = name in _LIKELIHOOD_SCALE
    columns = {
        "Rank": map(whole, ranked.index),
        "Against the chosen model": [against_chosen(terms, context.fit.labels) for terms in ranked["terms"]],
        "df": map(whole, ranked["df"]),
        capitalised(title): criterion_cells(name, ranked[name]),
        "Behind by": map(fixed, ranked["difference"]) if is_likelihood else alike(ranked["difference"], 2),
    }
    if has_weights := ranked["weight"].notna().any():
        columns["Weight"] = [percent(weight, 1) for weight in ranked["weight"]]
    scope = "of all admissible models" if ranked["proved"].all() else "of the models that were compared"
    note = sentences(
        f"A model less than {_CLOSE} behind has about the same support as the best." if is_likelihood else "",
        "A weight is a model's share of the support among those compared." if has_weights else "",
        f"The choice itself was not by {title}." if name in INFORMATION and name != context.search.criterion else "",
    )
    caption = f"The best {scope}, by {title}"
    yield Heading("Runners-up")
    if name == context.search.criterion and not context.by_hand:
        yield Paragraph(_nearest(ranked, title, is_likelihood))
    yield Folded(caption, [table(caption, columns, ["Against the chosen model"], marking(ranked["chosen"]), note)])


def _nearest(ranked: pd.DataFrame, title: str, is_likelihood: bool) -> str:
    own = ranked["difference"][ranked["chosen"]]
    rivals = ranked["difference"][~ranked["chosen"]]
    if own.empty or own.iloc[0] > TIE:
        by = f" by {number(own.iloc[0])}" if len(own) else ""
        return f"A runner-up beats the chosen model's {title}{by}, but the search did not reach it."
    nearest = f"The nearest rival found is {number(rivals.iloc[0])} behind in {title}."
    if not is_likelihood or not (close := int((rivals < _CLOSE).sum())):
        return nearest
    count = f"{'At least ' if close == len(rivals) == _RUNNERS_UP - 1 else ''}{counted(close, 'other model')}"
    return f"{nearest} {count} {'has' if close == 1 else 'have'} about the same support as the chosen one."


def better_searches(context: Context, by: float = _CLOSE) -> Iterator[str]:
    """Other searches that found a better value of the criterion, by more than a margin where it has a scale."""
    search = context.search if context.searched else None
    if search is None or search.by_hand or search.criterion not in INFORMATION:
        return
    searches = optional(lambda: alternatives.by_method(context.analysis))
    if searches is None or search.options.method not in searches.index:
        return
    values = searches["value"].astype(float) * (-1 if search.criterion == "adj_r2" else 1)
    gains = (values[search.options.method] - values)[searches["agrees"].eq(False)].dropna()
    least = by if search.criterion in _LIKELIHOOD_SCALE else np.inf if by else 0
    if len(gains) and gains.max() > least + TIE:
        best = str(gains.idxmax())
        yield (
            f"{capitalised(METHODS[best].title)} finds a model whose {TITLES[search.criterion]} is better by "
            f"{number(gains.max())}: it {against_chosen(searches['terms'][best], context.fit.labels)}. "
            f'method="{best}" gives it.'
        )


def agreement(context: Context) -> Iterator[Block]:
    search = context.search
    searches = alternatives.by_method(context.analysis)
    if search.criterion == "pvalue":
        searches = searches[[search.criterion in METHODS[name].criteria for name in searches.index]]
    searches = searches.rename(lambda name: METHODS[name].title)
    criteria = alternatives.by_criterion(context.analysis).rename(TITLES)
    others = searches.drop(search.method.title, errors="ignore")
    # A step that was picked by hand is not what this search or any criterion chose.
    own = "" if search.by_hand else TITLES[search.criterion]
    rivals = criteria.drop(own, errors="ignore")
    last = len(search.path) - 1
    stops = search.method.goes_both_ways or search.options.stop_early
    yield Heading("Do other searches and criteria agree?")
    yield Paragraph(
        sentences(
            _tally(others, "search that was run", "searches"),
            *better_searches(context, 0),
            _tally(rivals, "criterion on this path", "criteria on this path"),
            f"The path ends at step {last}, so a criterion that chooses that step might go further in its own search."
            if stops and (rivals["step"] == last).any()
            else "",
        )
    )
    tables = [_searches(context, others if search.by_hand else searches), _criteria(context, criteria, own)]
    yield Folded("What each search and each criterion chooses", tables)


def _searches(context: Context, searches: pd.DataFrame) -> Table:
    search = context.search
    columns = {
        "Search": map(capitalised, searches.index),
        "Terms": ["" if terms is None else whole(len(terms)) for terms in searches["terms"]],
    }
    if search.criterion in INFORMATION:
        columns[capitalised(TITLES[search.criterion])] = criterion_cells(
            search.criterion, searches["value"].astype(float)
        )
    columns["Its choice"] = [row.note or against_chosen(row.terms, context.fit.labels) for row in searches.itertuples()]
    caption = f"Each search under {'the same tests' if search.criterion == 'pvalue' else TITLES[search.criterion]}"
    return table(caption, columns, ["Its choice"], marking(searches.index == search.method.title))


def _criteria(context: Context, criteria: pd.DataFrame, own: str) -> Table:
    columns = {
        "Criterion": map(capitalised, criteria.index),
        "Step": map(whole, criteria["step"]),
        "Terms": map(whole, criteria["n_terms"]),
        "Its choice": [against_chosen(terms, context.fit.labels) for terms in criteria["terms"]],
    }
    return table("Each criterion on this path", columns, ["Its choice"], marking(criteria.index == own))


def _tally(others: pd.DataFrame, one: str, many: str) -> str:
    ran = others[others["agrees"].notna()]
    agreeing = ran.index[ran["agrees"].astype(bool)]
    if ran.empty:
        return ""
    if len(agreeing) in (0, len(ran)):
        return f"{'Every' if len(agreeing) else 'No'} other {one} chooses the same terms."
    verb = "chooses" if len(agreeing) == 1 else "choose"
    return f"Of {len(ran)} other {many}, {listing(agreeing, 10)} {verb} the same terms."
