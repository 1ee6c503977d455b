"""Why each variable is in a discovered formula or out of it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from statselect.errors import StatselectError, listing, nearest_name
from statselect.fitting.analysis import Analysis
from statselect.formula.syntax import quote
from statselect.methods.candidates import Candidates
from statselect.methods.type_two import without
from statselect.statistics.anova import term_tests
from statselect.statistics.path_reasons import end_of_building
from statselect.statistics.phrases import spoken_share, spoken_test

_UNPAID = "no line, curve, step, group of levels or product of it gained more than its charge"
_MOST_TRIED = 2000


@dataclass(frozen=True)
class VariableReasons:
    analysis: Analysis

    def sentence(self, text: str) -> str:
        offered = self.analysis.frame.design.variables()
        name = next((name for name in offered if text in (name, quote(name))), None)
        if name is None:
            hint = nearest_name(text, offered) or f" They are {listing(offered, 12)}."
            raise StatselectError(f"why was asked about {text!r}, which is not one of the variables.{hint}")
        if name in self.analysis.fit.variables:
            return f"{quote(name)} is in: {self._for_staying_in(name)}."
        return f"{quote(name)} is out: {self._as_plain_terms([name])['reason'].iloc[0]}."

    def left_out(self, most: int) -> pd.DataFrame:
        used = set(self.analysis.fit.variables)
        names = [name for name in self.analysis.frame.design.variables() if name not in used]
        return self._as_plain_terms(names[:_MOST_TRIED]).head(most)

    def _for_staying_in(self, name: str) -> str:
        fit = self.analysis.fit
        terms = fit.terms_using(name)
        model = fit.candidates.model_of(fit.terms)
        tests = term_tests(fit, [terms])
        rise = without(model, terms).deviance / model.deviance - 1
        through = listing((fit.design.term_labels[term] for term in terms), 5)
        return (
            f"it acts through {through}, and without it the training error would rise by {spoken_share(rise)}"
            f"{spoken_test(fit, tests.df[0], tests.p_value[0])}"
        )

    def _as_plain_terms(self, names: list[str]) -> pd.DataFrame:
        """Each variable beside the discovered terms, the most useful first."""
        fit = self.analysis.fit
        frame = self.analysis.frame
        assert self.analysis.search is not None
        cause = end_of_building(self.analysis.search) or _UNPAID
        rows = []
        if names:
            wider = frame.with_formula(frame.design.formula.spelled([*fit.labels, *map(quote, names)]))
            candidates = Candidates(wider.sample(), wider.family, self.analysis.options)
            model = candidates.model_of(np.isin(wider.design.term_labels, fit.labels))
            for name in names:
                deviance, df = model.trial(wider.design.find_term(quote(name), "why was asked about"))
                log_p = float(candidates.log_p(model.deviance, model.df, deviance, df))
                fall = max(1 - deviance / model.deviance, 0)
                plain = f"lower the training error by {spoken_share(fall)}" if df > model.df else "add nothing"
                rows.append((name, log_p, f"{cause}; as a plain term it would {plain}"))
        rows.sort(key=lambda row: row[1])
        index = pd.Index([row[0] for row in rows], name="variable", dtype=object)
        return pd.DataFrame({"change": np.nan, "p_value": np.nan, "reason": [row[2] for row in rows]}, index)
