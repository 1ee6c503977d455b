"""Why each candidate is in the model or out of it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from statselect.design.design import Design
from statselect.errors import StatselectError, listing
from statselect.families.base import Model
from statselect.fitting.analysis import Analysis
from statselect.fitting.search import Search
from statselect.formula.syntax import quote
from statselect.methods.candidates import Candidates
from statselect.methods.criteria import INFORMATION, TITLES
from statselect.options import QUASI_CRITERIA
from statselect.statistics.path_table import criterion_values


@dataclass(frozen=True)
class Reasons:
    analysis: Analysis

    @property
    def search(self) -> Search | None:
        return self.analysis.search

    @property
    def _design(self) -> Design:
        return self.analysis.fit.design

    @property
    def _candidates(self) -> Candidates:
        return self.analysis.fit.candidates

    def sentence(self, text: str) -> str:
        design = self._design
        for name, reason in self.analysis.frame.design.left_out.items():
            if text in (name, quote(name)):
                return f"{quote(name)} was left out before the search: {reason}."
        if not isinstance(text, str):
            raise StatselectError(f'why takes a term as text, such as "age"; got {text!r}.')
        term = design.find_term(text, "why was asked about")
        return f"{design.term_labels[term]} is {'in' if self.analysis.fit.terms[term] else 'out'}: {self.of(term)}."

    def of(self, term: int) -> str:
        """The reason, as a clause."""
        layout, chosen = self._design.layout, self.analysis.fit.terms
        if self.analysis.fit.estimates.shrunk:
            return "it is kept, unpenalised" if layout.keep[term] else self._on_the_path(term)
        if chosen[term]:
            return self._for_staying(term)
        if lacking := [margin for margin in sorted(layout.margins.get(term, ())) if not chosen[margin]]:
            together = self._model.copy()
            together.add(layout.in_order(layout.with_margins([term]) & ~chosen))
            effect = self._effect(together.deviance, together.df)
            return f"the hierarchy blocks it without {self._names(lacking)}, and adding them together {effect}"
        deviance, df = self._model.trial(term)
        if df == self._model.df:
            return self._aliased(term)
        full = np.count_nonzero(chosen) >= self._candidates.max_terms or df > self._candidates.max_df
        return f"adding it {self._effect(deviance, df)}{self._overruled(deviance, df, bool(full))}"

    def _for_staying(self, term: int) -> str:
        layout, chosen = self._design.layout, self.analysis.fit.terms
        deviance, df = self._model.trial(term)
        effect = "would change nothing, as it is aliased" if df == self._model.df else self._effect(deviance, df)
        if layout.keep[term]:
            return f"it is kept in every model; removing it {effect}"
        if needing := [other for other in np.flatnonzero(chosen).tolist() if term in layout.margins.get(other, ())]:
            return f"the hierarchy keeps it as a margin of {self._names(needing)}; removing it alone {effect}"
        return f"removing it {effect}{self._overruled(deviance, df, False)}"

    @cached_property
    def _model(self) -> Model:
        return self._candidates.model_of(self.analysis.fit.terms)

    @property
    def _criterion(self) -> str:
        return self.search.criterion if self.search and self.search.criterion in INFORMATION else "bic"

    def _names(self, terms: list[int] | np.ndarray) -> str:
        return listing((self._design.term_labels[term] for term in terms), 5)

    def _effect(self, deviance: float, df: int) -> str:
        model, candidates = self._model, self._candidates
        now, then = criterion_values(
            self.analysis, self._criterion, np.array([model.deviance, deviance]), np.array([model.df, df])
        )
        if not np.isfinite(then - now) or candidates.residual_df(df) < 1:
            return "would leave too few rows to judge the model"
        p_value = float(np.exp(candidates.log_p(model.deviance, model.df, deviance, df)))
        test = "F" if self._criterion in QUASI_CRITERIA else candidates.family.words.tests[int(abs(df - model.df) > 1)]
        size = f"{abs(then - now):,.0f}" if abs(then - now) >= 100 else f"{abs(then - now):.3g}"
        p_text = "p < 0.0001" if p_value < 1e-4 else f"p = {p_value:.2g}"
        return f"would {'raise' if then > now else 'lower'} {TITLES[self._criterion]} by {size} ({test} test, {p_text})"

    def _overruled(self, deviance: float, df: int, full: bool) -> str:
        """What stood in the way of a move that the criterion would welcome."""
        search, score = self.search, self._candidates.criteria.score
        if not score(self._criterion, deviance, df) < score(self._criterion, self._model.deviance, self._model.df):
            return ""
        if full:
            return ", but the model has reached the limit on its size"
        if search is None or search.by_hand:
            return ", but the model was given"
        if search.criterion not in INFORMATION:
            return f", but the choice was by {TITLES[search.criterion]}"
        return ", but the search did not visit that model"

    def _aliased(self, term: int) -> str:
        with_it, partners = self._model.copy(), []
        with_it.add([term])
        inside = np.flatnonzero(self._model.terms)
        if len(inside):
            partners = inside[with_it.trials(inside)[1] > self._model.trials(inside)[1]].tolist()
        if not partners:
            return "it is aliased with the intercept, being the same in every row used"
        return f"it is aliased with {self._names(partners)}, so it would add nothing"

    def _on_the_path(self, term: int) -> str:
        path, row = self.analysis.path, self.analysis.row
        present = path.models[:, term]
        if "components" in path.columns:
            count = path.columns["components"][row]
            if present[row]:
                return f"components mix every column, and cross-validation chose {count} of them"
            return (
                "it adds nothing to the kept terms and the intercept"
                if count
                else "cross-validation chose no component"
            )
        penalties = path.columns["penalty"]
        chosen = f"the chosen penalty is {penalties[row]:.3g}"
        if present.all():
            return f"{self.analysis.options.method} shrinks every term and drops none; {chosen}"
        if not present.any():
            return f"its coefficients are zero at every penalty on the path; {chosen}"
        first = f"it first enters at a penalty of {penalties[present.argmax()]:.3g}"
        return f"{first}{', and leaves again' if present[:row].any() and not present[row] else ''}; {chosen}"
