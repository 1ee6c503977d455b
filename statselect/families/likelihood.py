"""What the families that are fitted by Newton's method share. Each supplies an objective of the linear predictor."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np

from statselect.design.design import Design
from statselect.errors import listing
from statselect.families.base import Family
from statselect.families.estimates import Estimates, relations
from statselect.notices import Notice
from statselect.numerics.glm import GeneralisedLinear
from statselect.numerics.solution import solve


class Likelihood(Family):
    @abstractmethod
    def empty_model(self, sample: Any) -> GeneralisedLinear: ...

    def estimates(self, sample: Any, terms: np.ndarray) -> Estimates:
        """By maximum likelihood, or Firth's where those are infinite. The errors are from the expected information."""
        layout = sample.layout
        model = self.empty_model(sample)
        if terms.any():
            model.add(layout.in_order(terms))
        model.polish()
        columns = model.ranks.basis.active
        spare = np.setdiff1d(layout.blocks.columns(np.flatnonzero(terms)), columns)
        solution = solve(model.ranks.cross_products, np.concatenate([columns, spare]))
        return Estimates(
            model=model.fitted(),
            columns=columns,
            centre=model.centre[columns],
            root=model.covariance_root(columns),
            scale=1.0,
            test_df=np.inf,
            aliases=solution.aliases,
            relations=relations(solution, model.ranks.cross_products),
            runaway=model.runaway_columns(),
            converged=model.maximum.converged,
        )

    def notices(self, design: Design, estimates: Estimates) -> Iterator[Notice]:
        owner = design.layout.blocks.owner
        if len(estimates.runaway):
            owners = np.unique(owner[estimates.runaway[estimates.runaway >= 0]])
            terms = listing(design.term_labels[term] for term in owners) or "the intercept"
            yield Notice(
                "separation",
                f"There is separation: {terms} can predict {design.formula.response.label} perfectly in some or all "
                "rows, so maximum likelihood is infinite and the estimates are Firth's; check for a term that leaks "
                "the outcome, or pool its rare levels.",
                serious=True,
            )
        elif not estimates.converged:
            terms = listing(design.term_labels[term] for term in np.unique(owner[estimates.columns]))
            text = f"The fit of {terms} did not converge, so do not trust its estimates."
            yield Notice("convergence", text, serious=True)
