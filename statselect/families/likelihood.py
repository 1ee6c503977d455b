"""Families with a canonical link. Each is its cumulant function b, its derivatives, and its conjugate."""

import warnings
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular

from statselect.design.design import Design
from statselect.design.samples.cells import effective_cases, n_cases
from statselect.design.samples.rows import RowSample
from statselect.errors import StatselectError, listing
from statselect.families.base import Family
from statselect.families.estimates import Estimates, relations, with_intercept
from statselect.notices import Notice
from statselect.numerics.cross_products import CrossProducts, triangle
from statselect.numerics.glm import GeneralisedLinear
from statselect.numerics.linear_model import LinearModel
from statselect.numerics.newton import Observations
from statselect.numerics.solution import solve


class Likelihood(Family):
    @abstractmethod
    def cumulant(self, predictor: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def variance(self, mean: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def link(self, mean: Any) -> Any: ...

    @abstractmethod
    def conjugate(self, mean: np.ndarray) -> np.ndarray:
        """The largest value of mean × η − b(η); NaN or infinite for an impossible mean."""

    def saturated(self, y: np.ndarray) -> np.ndarray:
        """The log-likelihood that each row's deviance is measured from."""
        return self.conjugate(y)

    @abstractmethod
    def statsmodels_family(self) -> Any: ...

    def unit_deviance(self, y: np.ndarray, predictor: np.ndarray) -> np.ndarray:
        return np.maximum(2 * (self.saturated(y) + self.cumulant(predictor) - y * predictor), 0)

    def observations(self, sample: RowSample) -> Observations:
        return Observations(self, sample.y, sample.weights, sample.offset)

    def working(self, sample: RowSample, predictor: np.ndarray, model: LinearModel) -> tuple[np.ndarray, np.ndarray]:
        mean, variance = self.observations(sample).linearised(predictor)
        return sample.weights * (sample.y - mean), sample.weights * variance

    def empty_model(self, sample: RowSample) -> GeneralisedLinear:
        layout = sample.layout
        return GeneralisedLinear(
            self.observations(sample), sample.columns(), sample.cross_products, layout.blocks, layout.intercept
        )

    def null_model(self, sample: RowSample) -> LinearModel:
        intercept = self.observations(sample).fit(np.ones((1, len(sample))), None).coefficients[0]
        return LinearModel.of(intercept, np.zeros(sample.width))

    def estimates(self, sample: RowSample, terms: np.ndarray) -> Estimates:
        layout, model = sample.layout, self.empty_model(sample)
        if terms.any():
            model.add(layout.in_order(terms))
        columns, fitted = model.ranks.basis.active, model.fitted()
        spare = np.setdiff1d(layout.blocks.columns(np.flatnonzero(terms)), columns)
        solution = solve(model.ranks.cross_products, np.concatenate([columns, spare]))
        x = model.columns[np.append(columns, -1)] * np.append(model.spread[columns], 0)[:, None]
        information = self.working(sample, model.maximum.predictor, fitted)[1]
        products = CrossProducts.of(x, information).about(layout.intercept)
        upper = triangle(products.root[:, :-1]) if len(columns) else np.empty((0, 0))
        inverse = solve_triangular(upper + 1e-150 * np.eye(len(upper)), np.eye(len(upper)), check_finite=False)
        return Estimates(
            model=fitted,
            columns=columns,
            centre=model.centre[columns] + products.mean[:-1],
            root=with_intercept(inverse, products, layout.intercept),
            scale=1.0,
            test_df=np.inf,
            aliases=solution.aliases,
            relations=relations(solution, model.ranks.cross_products),
            runaway=model.runaway_columns(),
            converged=model.maximum.converged,
        )

    def pearson_dispersion(self, sample: RowSample, model: LinearModel, df: int) -> float:
        score, information = self.working(sample, sample.predictor(model), model)
        return float(score @ (score / information)) / max(effective_cases(sample) - sample.layout.intercept - df, 1)

    def with_pearson_dispersion(self, sample: RowSample, estimates: Estimates) -> Estimates:
        """As R's quasi families have it, with t and F tests."""
        assert estimates.root is not None
        residual_df = n_cases(sample) - sample.layout.intercept - len(estimates.columns)
        scale = self.pearson_dispersion(sample, estimates.model, len(estimates.columns))
        return replace(estimates, root=estimates.root * np.sqrt(scale), scale=scale, test_df=residual_df)

    def notices(self, design: Design, estimates: Estimates) -> Iterator[Notice]:
        owner = design.layout.blocks.owner
        if len(estimates.runaway):
            owners = np.unique(owner[estimates.runaway[estimates.runaway >= 0]])
            terms = listing(design.term_labels[term] for term in owners) or "the intercept"
            yield Notice(
                "separation",
                f"There is separation: {terms} can predict {design.formula.response.label} perfectly in some or all "
                "rows, so those estimates are infinite and are not shown; check for a term that leaks the outcome, or "
                "pool its rare levels.",
                serious=True,
            )
        elif not estimates.converged:
            terms = listing(design.term_labels[term] for term in np.unique(owner[estimates.columns]))
            text = f"The fit of {terms} did not converge, so do not trust its estimates."
            yield Notice("convergence", text, serious=True)

    def statsmodels_result(
        self, sample: RowSample, endog: Any, exog: Any, params: np.ndarray, root: np.ndarray, scale: float
    ) -> Any:
        from statsmodels.genmod import generalized_linear_model

        weights = {"freq_weights" if sample.weight_type == "count" else "var_weights": sample.weights}
        model = generalized_linear_model.GLM(
            endog,
            exog,
            family=self.statsmodels_family(),
            offset=None if sample.rows.offset is None else sample.offset,
            hasconst=sample.layout.intercept,
            **({} if sample.rows.weights is None else weights),
        )
        model.scale, model.scaletype = scale, None if scale == 1 else "X2"
        model.df_model, model.df_resid = len(params) - 1, model.wnobs - len(params)
        with warnings.catch_warnings():
            # Separation is in the notices, with the term's name.
            warnings.simplefilter("ignore")
            model.mu = model.predict(params)
            result = generalized_linear_model.GLMResults(model, params, root @ root.T, scale)
        result.method, result.fit_history = "Newton", {"iteration": 0}
        result.mle_settings = {"optimizer": "Newton"}
        return generalized_linear_model.GLMResultsWrapper(result)

    def require(self, design: Design, allowed: np.ndarray, wanted: str) -> None:
        rows = design.partitions.parts[0]
        if not allowed.all():
            row = rows.used[np.argmin(allowed)]
            raise StatselectError(
                f'family="{self.name}" needs {wanted}, but {design.formula.response.label} is {rows.y[row]:g} in row '
                f"{rows.index[row]}. Recode the response, or choose another family."
            )
