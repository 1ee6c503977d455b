"""What a family owns: its response, its objective, its estimates, its metrics and its words."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from statselect.design.design import Design
from statselect.design.samples.cells import effective_cases
from statselect.design.samples.rows import RowSample
from statselect.families.estimates import Estimates
from statselect.notices import Notice
from statselect.numerics.linear_model import LinearModel
from statselect.numerics.objective import Objective
from statselect.numerics.survival import Baseline
from statselect.numerics.tails import log_chi2_tail
from statselect.options import CV_CRITERIA, Options


class Model(Protocol):
    """A model that terms enter and leave. `terms` is a mask, and `df` the rank without the intercept."""

    terms: np.ndarray
    deviance: float
    df: int
    # Every exact fit has this deviance.
    floor: float

    def add(self, terms: list[int] | np.ndarray) -> None: ...
    def remove(self, terms: list[int] | np.ndarray) -> None: ...
    def copy(self) -> Self: ...
    def fitted(self) -> LinearModel: ...

    def trial(self, term: int) -> tuple[float, int]:
        """The deviance and df if the term entered, or left."""

    def trials(self, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """`trial` for many terms, and a mask of the exact deviances. The others are lower bounds."""


@dataclass(frozen=True)
class Words:
    """How sentences speak of a family."""

    # As in "We modelled y by ...".
    model: str
    # What `predict` gives, as in "the mean count".
    prediction: str
    # What exp(coefficient) is called, where it means something, and what it multiplies.
    ratio: str | None = None
    multiplied: str | None = None
    deviance: str = "deviance"
    loss: str = "mean deviance"
    explained: str = "deviance explained"
    # The test of a term of one column, and of several.
    tests: tuple[str, str] = ("likelihood-ratio", "likelihood-ratio")


@dataclass(frozen=True)
class Contributions:
    """What some rows give to a fit. `coordinates` are theirs in an orthonormal basis of the weighted columns."""

    rows: RowSample
    predictor: np.ndarray
    pearson: np.ndarray
    coordinates: np.ndarray

    @property
    def leverage(self) -> np.ndarray:
        return np.einsum("ij,ij->i", self.coordinates, self.coordinates)


class Family(ABC):
    name: ClassVar[str]
    words: ClassVar[Words]
    # "identity", "logit" or "log".
    link_name: ClassVar[str]
    # The forms of response that it takes, and those for which "auto" chooses it: numbers, labels, cbind or Surv.
    responses: ClassVar[tuple[str, ...]] = ("numbers",)
    automatic_for: ClassVar[tuple[str, ...]] = ()
    # Of the options that only some families have, those that this one has.
    options: ClassVar[tuple[str, ...]] = ()
    # What weights are taken for: usually, and beside a response that is a rate or a share.
    weight_types: ClassVar[tuple[str, str]] = ("count", "precision")
    criteria: ClassVar[tuple[str, ...]] = ("aic", "aicc", "bic", "ebic", "pvalue", *CV_CRITERIA)
    # Its parameters beside the coefficients: those that every criterion counts, and those that only AICc does.
    extra_parameters: ClassVar[tuple[int, int]] = (0, 0)
    metrics: ClassVar[tuple[str, ...]] = ("rmse", "median_error", "median_percent_error")
    # Whether a fit needs only the cross-products of the rows. Then every fold is a merge, and no design is held.
    from_cross_products: ClassVar[bool] = False
    takes_dask: ClassVar[bool] = False
    # False where a baseline takes the intercept's place, which then only centres the predictor and is not shown.
    has_intercept: ClassVar[bool] = True
    # Whether its deviance is always divided by Pearson's dispersion before a test.
    has_dispersion: ClassVar[bool] = False
    # Whether the response is a time at risk, so that the figures of `families.survival` apply.
    has_times: ClassVar[bool] = False
    # Whether `y` marks events, or is their share of some trials. Folds then get equal shares of them.
    has_events: ClassVar[bool] = False
    # Whether a new observation is the prediction plus an error of the estimated variance, which intervals then cover.
    additive_noise: ClassVar[bool] = False

    @classmethod
    def of(cls, options: Options) -> Self:
        return cls()

    @abstractmethod
    def check_response(self, design: Design) -> None: ...

    def allows(self, y: np.ndarray) -> np.ndarray:
        """Which values the response can take."""
        return np.isfinite(y)

    def event(self, design: Design) -> str | None:
        """The outcome whose probability the model gives, if it gives one."""
        return None

    def objective(self, sample: Any) -> Objective:
        """The deviance of some rows as a function of their linear predictor, unless the cross-products will do."""
        raise NotImplementedError

    def fitted_as(self, model: LinearModel) -> "Family":
        """The family with a fit's own nuisance parameter, for `unit_deviance` and `statsmodels_result`."""
        return self

    def baseline(self, sample: RowSample, model: LinearModel) -> Baseline | None:
        """For survival times, the cumulative hazard of a row whose linear predictor is 0."""
        return None

    @abstractmethod
    def empty_model(self, sample: Any) -> Model: ...

    @abstractmethod
    def null_model(self, sample: Any) -> LinearModel:
        """The model that guesses the mean."""

    @abstractmethod
    def estimates(self, sample: Any, terms: np.ndarray) -> Estimates:
        """The fit of the terms that a mask marks, with classical standard errors."""

    @abstractmethod
    def mean(self, predictor: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def link(self, mean: Any) -> Any:
        """The inverse of `mean`."""

    @abstractmethod
    def mean_slope(self, mean: np.ndarray) -> np.ndarray:
        """How fast the mean rises with the linear predictor."""

    @abstractmethod
    def working(self, sample: RowSample, predictor: np.ndarray, model: LinearModel) -> tuple[np.ndarray, np.ndarray]:
        """Each row's score and information for its linear predictor, weights included."""

    @abstractmethod
    def unit_deviance(self, y: np.ndarray, predictor: np.ndarray) -> np.ndarray: ...

    def expected(self, sample: RowSample, predictor: np.ndarray, model: LinearModel) -> np.ndarray:
        """What the model expects of each row's `y`."""
        return self.mean(predictor)

    def deviance_residuals(self, sample: RowSample, predictor: np.ndarray, model: LinearModel) -> np.ndarray:
        signs = np.sign(sample.y - self.mean(predictor))
        return signs * np.sqrt(sample.weights * self.unit_deviance(sample.y, predictor))

    def losses(self, held_out: Any, models: LinearModel) -> np.ndarray:
        """The weighted deviance of each of a batch of models. `held_out.training` is what they were fitted to."""
        parts = held_out.predictors(models)
        return np.sum([self.unit_deviance(chunk.y, predictors) @ chunk.weights for chunk, predictors in parts], axis=0)

    def contributions(self, sample: RowSample, estimates: Estimates) -> Iterator[Contributions]:
        unscaled = estimates.unscaled()
        for rows in sample.chunked():
            x = rows.some_columns(estimates.columns)
            predictor = estimates.model.predictor(x, estimates.columns) + rows.offset
            score, information = self.working(rows, predictor, estimates.model)
            root = np.sqrt(information)
            yield Contributions(rows, predictor, score / root, unscaled.standardised(x) * root[:, None])

    def predictor_and_leverage(self, sample: RowSample, estimates: Estimates) -> np.ndarray:
        parts = [(part.predictor, part.leverage) for part in self.contributions(sample, estimates)]
        return np.concatenate(parts, axis=1)

    def misfit(self, deviance: Any, cases: float) -> Any:
        """−2 log-likelihood, less `likelihood_constant`."""
        return deviance

    def deviance_at(self, misfit: Any, cases: float) -> Any:
        """The inverse of `misfit`."""
        return misfit

    @abstractmethod
    def likelihood_constant(self, sample: Any, log_weight: float) -> float:
        """The part of −2 log-likelihood that is the same in every model."""

    def information_size(self, sample: Any, cases: float) -> float:
        """The n of BIC and AICc."""
        return cases

    def log_p(self, gain: Any, df: Any, larger_deviance: Any, residual_df: Any) -> np.ndarray:
        """The test of a term that lowers the deviance by `gain`, to that of the larger model."""
        return log_chi2_tail(np.maximum(gain, 0), df)

    def dispersion(self, sample: Any, model: Model) -> float:
        """What Cp and the quasi criteria divide a deviance by."""
        return model.deviance / max(effective_cases(sample) - sample.layout.intercept - model.df, 1)

    def is_overdispersed(self, sample: Any, estimates: Estimates) -> bool:
        """Whether the rows clearly vary more about a fit than a likelihood without a dispersion allows."""
        return False

    def notices(self, design: Design, estimates: Estimates) -> Iterator[Notice]:
        """What a reader must know of a fit."""
        yield from ()

    def describe(self, deviance: float, explained: float, estimates: Estimates, design: Design) -> list[str]:
        """A fit's figures as phrases, for its summary."""
        return [f"Deviance {deviance:.6g}", f"{explained:.1%} below the null model's"]

    @abstractmethod
    def statsmodels_result(
        self, sample: RowSample, endog: Any, exog: Any, params: np.ndarray, root: np.ndarray, scale: float
    ) -> Any:
        """statsmodels' own result around our solution, whose covariance is `scale` × `root` @ `root.T`."""


class ProfiledDispersion(Family):
    """A likelihood with a dispersion, taken at the best value of that: the deviance over the cases."""

    def misfit(self, deviance: Any, cases: float) -> Any:
        return cases * np.log(deviance)

    def deviance_at(self, misfit: Any, cases: float) -> Any:
        with np.errstate(over="ignore"):
            return np.exp(misfit / cases)

    def likelihood_constant(self, sample: Any, log_weight: float) -> float:
        cases = effective_cases(sample)
        return float(cases * (np.log(2 * np.pi / cases) + 1) - log_weight)
