"""Generalised linear models. Each is a few functions of one row: its mean, its loss and the loss's derivatives."""

import warnings
import weakref
from abc import abstractmethod
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from statselect.design.samples.cells import effective_cases, n_cases
from statselect.design.samples.passes import in_memory, summed
from statselect.design.samples.rows import RowSample
from statselect.families.base import Model
from statselect.families.estimates import Estimates
from statselect.families.fitters import fitter_for, is_long
from statselect.families.likelihood import Likelihood
from statselect.numerics.fitter import DirectFitter
from statselect.numerics.glm import GeneralisedLinear
from statselect.numerics.linear_model import LinearModel
from statselect.numerics.matrix import Dense
from statselect.numerics.observations import Observations

# exp of more than this would overflow in a sum of squares.
LARGEST_PREDICTOR = 300

# The empty model of each long sample that is still alive. Its copies share their fits, each of which cost passes.
_EMPTY_MODELS: dict[tuple[int, int], GeneralisedLinear] = {}


class Generalised(Likelihood):
    takes_dask = True
    observations: ClassVar[type[Observations]] = Observations

    @abstractmethod
    def first_mean(self, y: np.ndarray, average: float) -> np.ndarray:
        """A mean near each response that the link allows."""

    @abstractmethod
    def loss(self, y: np.ndarray, predictor: np.ndarray, mean: np.ndarray, nuisance: Any) -> np.ndarray:
        """Minus the log-likelihood, apart from what depends on y alone."""

    @abstractmethod
    def least_loss(self, y: np.ndarray) -> np.ndarray:
        """The loss of a perfect prediction."""

    @abstractmethod
    def derivatives(self, y: np.ndarray, mean: np.ndarray, nuisance: Any) -> tuple[np.ndarray, np.ndarray]:
        """The log-likelihood's slope in the predictor, and minus its second derivative."""

    @abstractmethod
    def statsmodels_family(self) -> Any: ...

    def saturated(self, y: np.ndarray) -> np.ndarray:
        """The loss that each row's deviance is measured from."""
        return self.least_loss(y)

    def unit_deviance(self, y: np.ndarray, predictor: np.ndarray, nuisance: Any = np.nan) -> np.ndarray:
        return np.maximum(2 * (self.loss(y, predictor, self.mean(predictor), nuisance) - self.saturated(y)), 0)

    def objective(self, sample: Any) -> Observations:
        rows = in_memory(sample)
        return self.observations(self, rows.y, rows.weights, rows.offset)

    def working(self, sample: RowSample, predictor: np.ndarray, model: LinearModel) -> tuple[np.ndarray, np.ndarray]:
        expansion = self.objective(sample).expected(predictor, float(model.nuisance))
        return expansion.score, expansion.working

    def empty_model(self, sample: Any) -> GeneralisedLinear:
        if (key := (id(sample), id(self))) in _EMPTY_MODELS:
            return _EMPTY_MODELS[key].copy()
        fitter = partial(fitter_for, self.objective, sample)
        model = GeneralisedLinear(fitter, sample.cross_products, sample.layout.blocks, sample.layout.intercept)
        if is_long(sample):
            _EMPTY_MODELS[key] = model.copy()
            weakref.finalize(sample, _EMPTY_MODELS.pop, key, None)
        return model

    def null_model(self, sample: Any) -> LinearModel:
        if not isinstance(sample, RowSample):
            return self.empty_model(sample).fitted()
        fitter = DirectFitter(self.objective(sample), Dense(np.ones((1, len(sample)))), 1)
        parameters = fitter.maximum(np.array([0])).parameters
        return LinearModel.of(parameters[0], np.zeros(sample.width), fitter.nuisance(parameters))

    def losses(self, held_out: Any, models: LinearModel) -> np.ndarray:
        return summed(held_out, partial(self._losses, models))

    def _losses(self, models: LinearModel, rows: RowSample) -> np.ndarray:
        nuisance = models.nuisance[..., None]
        parts = rows.predictors(models)
        return np.sum([self.unit_deviance(part.y, each, nuisance) @ part.weights for part, each in parts], axis=0)

    def deviance_residuals(self, sample: RowSample, predictor: np.ndarray, model: LinearModel) -> np.ndarray:
        """Each row is measured from its own best fit."""
        y = sample.y
        mean = self.mean(predictor)
        excess = self.loss(y, predictor, mean, model.nuisance) - self.best_loss(y, model.nuisance)
        return np.sign(y - mean) * np.sqrt(2 * sample.weights * np.maximum(excess, 0))

    def best_loss(self, y: np.ndarray, nuisance: Any) -> np.ndarray:
        """`least_loss` at one value of the nuisance parameter."""
        return self.least_loss(y)

    def dispersion(self, sample: Any, model: Model) -> float:
        return self.pearson_dispersion(sample, model.fitted(), model.df) if self.has_dispersion else 1.0

    def pearson_dispersion(self, sample: Any, model: LinearModel, df: int) -> float:
        pearson = summed(sample, partial(self._pearson, model))
        return pearson / max(effective_cases(sample) - sample.layout.intercept - df, 1)

    def _pearson(self, model: LinearModel, rows: RowSample) -> float:
        score, information = self.working(rows, rows.predictor(model), model)
        return float(score @ (score / information))

    def with_pearson_dispersion(self, sample: Any, estimates: Estimates) -> Estimates:
        """As R's quasi families have it, with t and F tests."""
        assert estimates.root is not None
        residual_df = n_cases(sample) - sample.layout.intercept - len(estimates.columns)
        scale = self.pearson_dispersion(sample, estimates.model, len(estimates.columns))
        return replace(estimates, root=estimates.root * np.sqrt(scale), scale=scale, test_df=residual_df)

    def statsmodels_result(
        self, sample: RowSample, endog: Any, exog: Any, params: np.ndarray, root: np.ndarray, scale: float
    ) -> Any:
        from statsmodels.genmod import generalized_linear_model

        weights = {"freq_weights" if sample.weight_type == "count" else "var_weights": sample.weights}
        with warnings.catch_warnings():
            # Separation is in the notices, with the term's name.
            warnings.simplefilter("ignore")
            model = generalized_linear_model.GLM(
                endog,
                exog,
                family=self.statsmodels_family(),
                offset=None if sample.rows.offset is None else sample.offset,
                hasconst=sample.layout.intercept,
                **({} if sample.rows.weights is None else weights),
            )
            model.scale = scale
            model.scaletype = None if scale == 1 else "X2"
            model.df_model = len(params) - 1
            model.df_resid = model.wnobs - len(params)
            model.mu = model.predict(params)
            result = generalized_linear_model.GLMResults(model, params, root @ root.T, scale)
        result.method = "Newton"
        result.fit_history = {"iteration": 0}
        result.mle_settings = {"optimizer": "Newton"}
        return generalized_linear_model.GLMResultsWrapper(result)


class LogLinear(Generalised):
    link_name = "log"

    def mean(self, predictor: np.ndarray) -> np.ndarray:
        return np.exp(np.clip(predictor, -LARGEST_PREDICTOR, LARGEST_PREDICTOR))

    def link(self, mean: Any) -> Any:
        return np.log(mean)

    def mean_slope(self, mean: np.ndarray) -> np.ndarray:
        return mean

    def first_mean(self, y: np.ndarray, average: float) -> np.ndarray:
        return (y + (average or 0.1)) / 2
