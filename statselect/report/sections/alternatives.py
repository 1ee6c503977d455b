"""The part of the path's section that asks what else might have been chosen."""

from collections.abc import Iterable, Iterator

import pandas as pd

from statselect.errors import listing
from statselect.methods.catalogue import METHODS
from statselect.methods.criteria import TITLES
from statselect.report.context import Context
from statselect.report.document import Block, Heading, Paragraph
from statselect.report.tables import marking, table
from statselect.report.words import alike, capitalised, fixed, names, sentences, whole


def criterion_cells(name: str, values: pd.Series) -> list[str]:
    if name in ("bic_cp", "cv_error"):
        return alike(values, 4)
    return [fixed(value, 4 if name == "adj_r2" else 1) for value in values]


def against_chosen(terms: Iterable[str], chosen: Iterable[str]) -> str:
    """A model as its difference from the chosen one, which is shorter to read than its terms."""
    own, other = dict.fromkeys(terms), dict.fromkeys(chosen)
    added, dropped = [term for term in own if term not in other], [term for term in other if term not in own]
    parts = [f"{verb} {names(labels, 6)}" for verb, labels in (("adds", added), ("drops", dropped)) if labels]
    return "; ".join(parts) or "the chosen model"


def runners_up(context: Context) -> Iterator[Block]:
    ranked = context.result.runners_up()
    if len(ranked) < 2:
        return
    name = ranked.columns[2]
    title = TITLES.get(name, "CV error")
    columns = {
        "Rank": map(whole, ranked.index),
        "Against the chosen model": [against_chosen(terms, context.result.terms) for terms in ranked["terms"]],
        "df": map(whole, ranked["df"]),
        capitalised(title): criterion_cells(name, ranked[name]),
        "Behind by": [fixed(each) for each in ranked["difference"]]
        if name in ("aic", "aicc", "bic", "ebic", "cp")
        else alike(ranked["difference"], 2),
    }
    scope = "of all admissible models" if ranked["proved"].all() else "of the models that the search visited"
    note = "A model less than 2 behind has about the same support as the best." * (
        name in ("aic", "aicc", "bic", "ebic")
    )
    yield Heading("Runners-up")
    yield table(f"The best {scope}, by {title}", columns, ["Against the chosen model"], marking(ranked["chosen"]), note)


def agreement(context: Context) -> Iterator[Block]:
    result, last = context.result, len(context.outcome.path) - 1
    searches = result.agreement("method").rename(lambda name: METHODS[name].title)
    criteria = result.agreement("criterion").rename(TITLES)
    others, rule = searches.drop(context.method.title), TITLES[str(result.criterion)]
    # A step that was picked by hand is not what this search or any criterion chose.
    searches, own = (others, "") if context.by_hand else (searches, rule)
    if result.criterion == "pvalue":
        searches = searches.drop(METHODS["best_subset"].title)
    rivals = criteria.drop(own, errors="ignore")
    ended = (result.method == "mixed" or context.options.stop_early) and (rivals["step"] == last).any()
    yield Heading("Do other searches and criteria agree?")
    yield Paragraph(
        sentences(
            _tally(others, "search that was run", "searches"),
            _tally(rivals, "criterion on this path", "criteria on this path"),
            f"The path ends at step {last}, so a criterion that chooses that step might go further in its own search."
            * bool(ended),
        )
    )
    columns = {
        "Search": map(capitalised, searches.index),
        "Terms": ["" if terms is None else whole(len(terms)) for terms in searches["terms"]],
        "Its choice": [row.note or against_chosen(row.terms, result.terms) for row in searches.itertuples()],
    }
    caption = f"Each search under {'the same tests' if result.criterion == 'pvalue' else rule}"
    yield table(caption, columns, ["Its choice"], marking(searches.index == context.method.title))
    columns = {
        "Criterion": map(capitalised, criteria.index),
        "Step": map(whole, criteria["step"]),
        "Terms": map(whole, criteria["n_terms"]),
        "Its choice": [against_chosen(terms, result.terms) for terms in criteria["terms"]],
    }
    yield table("Each criterion on this path", columns, ["Its choice"], marking(criteria.index == own))


def _tally(others: pd.DataFrame, one: str, many: str) -> str:
    ran = others[others["agrees"].notna()]
    agreeing = ran.index[ran["agrees"].astype(bool)]
    if ran.empty:
        return ""
    if len(agreeing) in (0, len(ran)):
        return f"{'Every' if len(agreeing) else 'No'} other {one} chooses the same terms."
    verb = "chooses" if len(agreeing) == 1 else "choose"
    return f"Of {len(ran)} other {many}, {listing(agreeing, 10)} {verb} the same terms."
