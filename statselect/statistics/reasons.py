"""Why each candidate is in the model or out of it, by the rule that the search used."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from statselect.design.design import Design
from statselect.errors import listing
from statselect.families.base import Model
from statselect.fitting.analysis import Analysis, kept
from statselect.fitting.fit import Fit
from statselect.fitting.search import Search
from statselect.formula.syntax import quote
from statselect.methods.candidates import Candidates
from statselect.methods.criteria import CHARGES, INFORMATION, TITLES
from statselect.methods.type_two import containing
from statselect.options import CV_CRITERIA
from statselect.statistics.anova import anova, margins_of, term_tests
from statselect.statistics.built_reasons import VariableReasons
from statselect.statistics.path_reasons import by_held_out_error, on_a_shrunk_path
from statselect.statistics.path_table import criterion_values
from statselect.statistics.phrases import spoken_share, spoken_test

# Any but a plain test of a term that is out takes a refit, so only a table's nearest misses get one.
_REFITS = 20
_REFITS_OF_MANY_ROWS = 3
_MANY_ROWS = 50_000


@kept
def left_out(analysis: Analysis, most: int = 100) -> pd.DataFrame:
    """The candidates that are out, nearest miss first. `change` is that in the criterion, if one made the choice."""
    if analysis.path.built is not None:
        return VariableReasons(analysis).left_out(most)
    reasons = Reasons(analysis)
    fit = analysis.fit
    terms = reasons.nearest_misses()[:most].tolist()
    tested = len(terms)
    if not _has_plain_tests(fit):
        tested = _REFITS if fit.design.n_rows < _MANY_ROWS else _REFITS_OF_MANY_ROWS
    rows = [reasons.for_staying_out(term, place < tested) for place, term in enumerate(terms)]
    index = pd.Index([fit.design.term_labels[term] for term in terms], name="term", dtype=object)
    return pd.DataFrame(rows, index, ["change", "p_value", "reason"]).astype({"change": float, "p_value": float})


def _has_plain_tests(fit: Fit) -> bool:
    """Whether the search's tests are those of `anova`: neither robust, nor scaled by a Pearson dispersion."""
    return fit.cov_type == "nonrobust" and (fit.family.from_cross_products or bool(np.isinf(fit.classical.test_df)))


@dataclass(frozen=True)
class Reasons:
    analysis: Analysis

    @property
    def search(self) -> Search | None:
        return self.analysis.search

    @property
    def _fit(self) -> Fit:
        return self.analysis.fit

    @property
    def _design(self) -> Design:
        return self._fit.design

    @property
    def _candidates(self) -> Candidates:
        return self._fit.candidates

    @cached_property
    def _model(self) -> Model:
        return self._candidates.model_of(self._fit.terms)

    @property
    def _rule(self) -> str:
        """A model that no search chose is judged by BIC."""
        if self.search is None:
            return "bic"
        return self.search.criterion if self.analysis.path.built is None else CHARGES

    def sentence(self, text: str) -> str:
        for name, reason in self.analysis.frame.design.left_out.items():
            if text in (name, quote(name)):
                return f"{quote(name)} was left out before the search: {reason}."
        if self.analysis.path.built is not None and text not in set(self._fit.labels) - self._variable_names:
            return VariableReasons(self.analysis).sentence(text)
        term = self._design.find_term(text, "why was asked about")
        return f"{self._design.term_labels[term]} is {'in' if self._fit.terms[term] else 'out'}: {self.of(term)}."

    @property
    def _variable_names(self) -> set[str]:
        return set(map(quote, self._fit.variables))

    def of(self, term: int) -> str:
        """The reason, as a clause."""
        if not self._fit.terms[term]:
            return self.for_staying_out(term)[2]
        if self._fit.estimates.shrunk:
            return (
                "it is kept, unpenalised" if self._design.layout.keep[term] else on_a_shrunk_path(self.analysis, term)
            )
        return self._for_staying_in(term)

    def nearest_misses(self) -> np.ndarray:
        """The terms that are out, in order. Those that could not enter by themselves come last."""
        terms = np.flatnonzero(~self._fit.terms)
        path = self.analysis.path
        if self._fit.estimates.shrunk:
            later = np.vstack([path.models[self.analysis.row :, terms], np.ones(len(terms), dtype=bool)])
            return terms[np.argsort(later.argmax(axis=0), kind="stable")]
        model = self._model
        free = self._design.layout.addable(self._fit.terms)[terms]
        if not free.any():
            return terms
        deviance, df, exact = model.trials(terms[free])
        for position in np.argsort(self._ranks(deviance, df))[:200]:
            if not exact[position]:
                deviance[position] = model.trial(terms[free][position])[0]
        return np.append(terms[free][np.argsort(self._ranks(deviance, df), kind="stable")], terms[~free])

    def _ranks(self, deviance: np.ndarray, df: np.ndarray) -> np.ndarray:
        if self._rule in INFORMATION:
            ranks = self._candidates.criteria.score(self._rule, deviance, df)
        else:
            ranks = self._candidates.log_p(self._model.deviance, self._model.df, deviance, df)
        return np.where(df > self._model.df, ranks, np.inf)

    def for_staying_out(self, term: int, tested: bool = True) -> tuple[float, float, str]:
        """The change in the criterion if it entered, its p-value, and the reason."""
        if self._fit.estimates.shrunk:
            return np.nan, np.nan, on_a_shrunk_path(self.analysis, term)
        layout = self._design.layout
        chosen = self._fit.terms
        model = self._model
        entering = layout.in_order(layout.with_margins([term]) & ~chosen)
        if len(entering) == 1:
            deviance, df = model.trial(term)
        else:
            together = model.copy()
            together.add(entering)
            deviance = together.deviance
            df = together.df
        if df == model.df:
            return np.nan, np.nan, self._aliased(term)
        if self._candidates.residual_df(df) < 1:
            return np.nan, np.nan, "adding it would leave too few rows to judge the model"
        p_value = self._entry_test(entering, deviance, df) if tested or self._rule == "pvalue" else np.nan
        effect = self._effect(deviance, df, p_value)
        if len(entering) > 1:
            lacking = self._names(np.setdiff1d(entering, term))
            reason = f"the hierarchy blocks it without {lacking}, and adding them together {effect}"
        else:
            full = np.count_nonzero(chosen) >= self._candidates.max_terms or df > self._candidates.max_df
            reason = f"adding it {effect}{self._overruled(deviance, df, bool(full))}"
        return self._change(deviance, df), p_value, self._after_held_out_error(term, reason)

    def _for_staying_in(self, term: int) -> str:
        deviance, df = self._model.trial(term)
        p_value = anova(self.analysis)["p_value"].iloc[np.count_nonzero(self._fit.terms[:term])]
        needing = containing(self._design.layout.margins, self._fit.terms, np.array([term]))
        is_kept = self._design.layout.keep[term]
        if len(needing):
            # What removing it alone would do depends on the coding.
            held = "it is kept in every model, and is" if is_kept else "the hierarchy keeps it as"
            return f"{held} a margin of {self._names(needing)}"
        if df == self._model.df:
            return (
                f"{'it is kept in every model; ' if is_kept else ''}removing it would change nothing, as it is aliased"
            )
        if self._rule == "pvalue" or len(containing(margins_of(self._fit), self._fit.terms, np.array([term]))):
            p_value = self._search_test(deviance, df)
        effect = self._effect(deviance, df, p_value)
        if is_kept:
            return f"it is kept in every model; removing it {effect}"
        return self._after_held_out_error(term, f"removing it {effect}{self._overruled(deviance, df, False)}")

    def _names(self, terms: list[int] | np.ndarray) -> str:
        return listing((self._design.term_labels[term] for term in terms), 5)

    def _search_test(self, deviance: float, df: int) -> float:
        return float(np.exp(self._candidates.log_p(self._model.deviance, self._model.df, deviance, df)))

    def _entry_test(self, entering: np.ndarray, deviance: float, df: int) -> float:
        """The test that `anova` would show if the terms entered, unless the search's own tests made the choice."""
        fit = self._fit
        if _has_plain_tests(fit) or self._rule == "pvalue":
            return self._search_test(deviance, df)
        larger = fit.terms.copy()
        larger[entering] = True
        return float(term_tests(Fit.given(fit.frame, larger), [entering]).p_value[0])

    def _change(self, deviance: float, df: int) -> float:
        if self._rule not in INFORMATION:
            return np.nan
        deviances = np.array([self._model.deviance, deviance])
        dfs = np.array([self._model.df, df])
        return float(np.diff(criterion_values(self.analysis, self._rule, deviances, dfs))[0])

    def _effect(self, deviance: float, df: int, p_value: float) -> str:
        entering = df > self._model.df
        change = self._change(deviance, df)
        test = spoken_test(self._fit, abs(df - self._model.df), p_value, robust=self._rule != "pvalue")
        if self._rule == "pvalue":
            option = "p_enter" if entering else "p_remove"
            limit = getattr(self.analysis.options, option)
            wanted = f"p {'≤' if entering else '>'} {limit:g}"
            return f"needs {wanted}, and its p is {'below' if p_value <= limit else 'above'} that{test}"
        if self._rule not in INFORMATION:
            share = abs(deviance / self._model.deviance - 1)
            return f"would {'lower' if entering else 'raise'} the training error by {spoken_share(share)}{test}"
        if not np.isfinite(change):
            return "would leave too few rows to judge the model"
        size = f"{abs(change):,.0f}" if abs(change) >= 100 else f"{abs(change):.3g}"
        return f"would {'raise' if change > 0 else 'lower'} {TITLES[self._rule]} by {size}{test}"

    def _after_held_out_error(self, term: int, reason: str) -> str:
        return f"{by_held_out_error(self.analysis, term)}; {reason}" if self._rule in CV_CRITERIA else reason

    def _overruled(self, deviance: float, df: int, full: bool) -> str:
        """What stood in the way of a move that the rule would welcome."""
        search = self.search
        model = self._model
        options = self.analysis.options
        if self._rule in INFORMATION:
            score = self._candidates.criteria.score
            welcome = bool(score(self._rule, deviance, df) < score(self._rule, model.deviance, model.df))
        else:
            p_value = self._search_test(deviance, df)
            passes = p_value <= options.p_enter if df > model.df else p_value > options.p_remove
            welcome = passes and self._rule == "pvalue"
        if not welcome:
            return ""
        if full:
            return ", but the model has reached the limit on its size"
        if search is None or search.by_hand:
            return ", but the model was given"
        return ", but the search did not visit that model"

    def _aliased(self, term: int) -> str:
        with_it = self._model.copy()
        partners = []
        with_it.add([term])
        inside = np.flatnonzero(self._model.terms)
        if len(inside):
            partners = inside[with_it.trials(inside)[1] > self._model.trials(inside)[1]].tolist()
        if not partners:
            return "it is aliased with the intercept, being the same in every row used"
        return f"it is aliased with {self._names(partners)}, so it would add nothing"
