"""One term's estimate under each adjustment."""

import numpy as np
import pandas as pd

from statselect.errors import StatselectError, listing
from statselect.fitting.analysis import Analysis, kept
from statselect.fitting.double_selection import controls_for, double_selection, predicting_the_term
from statselect.fitting.fit import Fit

_FIGURES = ["estimate", "std_error", "conf_low", "conf_high", "p_value"]
_MOST_NEIGHBOURS = 20
# Selection has moved an estimate if double selection's differs by this many standard errors.
_MOVED = 0.5


@kept
def sensitivity(analysis: Analysis, text: str) -> pd.DataFrame:
    """For a term of one column, or one column of a wider term. `note` names what moves the estimate most."""
    term, column = _find(analysis, text)
    selected = selected_with(analysis, term)
    design = analysis.frame.design
    alone = design.layout.with_margins([term])
    models = {
        "crude": alone,
        "selected": selected.terms,
        "full": alone | controls_for(design, term),
        "double_selection": doubly_selected(analysis, term),
    }
    rows = {name: _estimate(selected, terms, column) for name, terms in models.items()}
    adjusted = {name: design.labels(terms & ~alone) for name, terms in models.items()}
    if analysis.fit.frame is not analysis.frame and column in analysis.fit.coefficients.index:
        rows["selected"] = analysis.fit.coefficients.loc[column, _FIGURES].tolist()
        adjusted["selected"] = tuple(label for label in analysis.fit.labels if label != design.term_labels[term])
    table = pd.DataFrame.from_dict(rows, orient="index", columns=_FIGURES).rename_axis("adjustment")
    notes = np.where(table["estimate"].isna(), "This model cannot estimate it.", "").astype(object)
    notes[1] = notes[1] or _movers_in_words(neighbours(analysis, text))
    return table.assign(adjusted_for=list(adjusted.values()), note=notes)


@kept
def neighbours(analysis: Analysis, text: str) -> pd.DataFrame:
    """The estimate when one term is added to the selected model or removed from it, the largest `change` first."""
    term, column = _find(analysis, text)
    selected = selected_with(analysis, term)
    layout = selected.design.layout
    controls = controls_for(selected.design, term)
    movable = np.flatnonzero(controls & (layout.addable(selected.terms) | layout.removable(selected.terms)))
    own = _estimate(selected, selected.terms, column)[0]
    rows = []
    for other in _likeliest_to_move(selected, term, movable).tolist():
        terms = selected.terms.copy()
        terms[other] ^= True
        figures = _estimate(selected, terms, column)
        rows.append(
            [selected.design.term_labels[other], "add" if terms[other] else "remove", *figures, figures[0] - own]
        )
    table = pd.DataFrame(rows, columns=["term", "action", *_FIGURES, "change"]).dropna(subset="change")
    return table.sort_values("change", key=np.abs, ascending=False, kind="stable").set_index("term")


def kept_effects(analysis: Analysis) -> list[str]:
    """The columns of the terms that the user kept, where each has one effect to show."""
    design = analysis.frame.design
    terms = [design.find_term(text, "keep names") for text in analysis.options.keep]
    names = [design.column_names[column] for column in design.layout.blocks.columns(terms)] if terms else []
    narrow = [term for term in terms if design.layout.blocks.widths[term] <= 5 and not _modifiers(analysis, term)]
    return [name for name in names if _find_column(analysis, name) in narrow]


def is_moved(table: pd.DataFrame) -> bool:
    """Whether selection has moved the estimate of a `sensitivity` table."""
    selected = table.loc["selected"]
    double = table.loc["double_selection"]
    return bool(abs(selected["estimate"] - double["estimate"]) > _MOVED * selected["std_error"])


@kept
def selected_with(analysis: Analysis, term: int) -> Fit:
    """The unpenalised fit of the chosen terms and this one. Built terms give way to their variables' own."""
    fit = analysis.fit
    design = analysis.frame.design
    chosen = fit.terms
    if fit.frame is not analysis.frame:
        chosen = np.array([set(each.variables) <= set(fit.variables) for each in design.formula.terms], dtype=bool)
    terms = design.layout.with_margins([term, *np.flatnonzero(chosen & controls_for(design, term))])
    same = fit.frame is analysis.frame and not fit.estimates.shrunk and (terms == fit.terms).all()
    return fit if same else Fit.given(analysis.frame, terms)


@kept
def doubly_selected(analysis: Analysis, term: int) -> np.ndarray:
    return double_selection(selected_with(analysis, term), term)


def _find_column(analysis: Analysis, name: str) -> int:
    design = analysis.frame.design
    return int(design.layout.blocks.owner[design.column_names.index(name)])


def _find(analysis: Analysis, text: str) -> tuple[int, str]:
    design = analysis.frame.design
    is_column = text in design.column_names
    term = _find_column(analysis, text) if is_column else design.find_term(text, "sensitivity was asked about")
    names = [design.column_names[column] for column in design.layout.blocks.columns([term])]
    if not is_column and len(names) != 1:
        raise StatselectError(f"{text} has {len(names)} estimates. Name one of them: {listing(map(repr, names), 6)}.")
    if modifiers := _modifiers(analysis, term):
        raise StatselectError(f"{text} has no single effect in a model with {listing(modifiers, 4)}. Use effect.")
    return term, text if is_column else names[0]


def _modifiers(analysis: Analysis, term: int) -> list[str]:
    """The chosen terms that use its variables, apart from itself and its margins."""
    fit = analysis.fit
    design = analysis.frame.design
    own = set(design.formula.terms[term].variables)
    alone = design.labels(design.layout.with_margins([term]))
    chosen = (fit.design.formula.terms[each] for each in np.flatnonzero(fit.terms))
    return [each.label for each in chosen if not own.isdisjoint(each.variables) and each.label not in alone]


def _estimate(like: Fit, terms: np.ndarray, column: str) -> list[float]:
    """NaN where the rows cannot carry the model, or the other terms explain this one."""
    candidates = like.candidates
    if candidates.residual_df(candidates.layout.blocks.widths[terms].sum()) < 1 and not candidates.full_model_fits:
        return [np.nan] * len(_FIGURES)
    fit = like if (terms == like.terms).all() else Fit.given(like.frame, terms)
    estimates = fit.estimates
    position = fit.design.column_names.index(column)
    if position not in estimates.columns:
        return [np.nan] * len(_FIGURES)
    if len(estimates.aliases) and estimates.relations[:, 1:][:, estimates.columns == position].any():
        return [np.nan] * len(_FIGURES)
    return fit.coefficients.loc[column, _FIGURES].tolist()


def _likeliest_to_move(selected: Fit, term: int, movable: np.ndarray) -> np.ndarray:
    """Among many, those that say most of the term itself, since no other can move its estimate far."""
    if len(movable) <= _MOST_NEIGHBOURS:
        return movable
    shares = np.zeros(len(movable))
    for candidates in predicting_the_term(selected, term):
        model = candidates.model_of(selected.terms & controls_for(selected.design, term))
        shares += np.abs(model.trials(movable)[0] / model.deviance - 1)
    return movable[np.argsort(-shares, kind="stable")[:_MOST_NEIGHBOURS]]


def _movers_in_words(table: pd.DataFrame) -> str:
    added = table[table["action"] == "add"].head(3)
    moves = [f"{term} (to {estimate:.3g})" for term, estimate in added["estimate"].items()]
    return f"Of the terms left out, adding {listing(moves)} would move it most." if moves else ""
