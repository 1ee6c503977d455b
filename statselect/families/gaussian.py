"""Least squares, which needs only the cross-products of the rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from statselect.design.design import Design
from statselect.design.samples.cells import CellSample, Sample
from statselect.design.samples.rows import RowSample
from statselect.errors import StatselectError, listing
from statselect.families.base import Contributions, Family, ProfiledDispersion, Words
from statselect.families.estimates import Estimates, least_squares_estimates
from statselect.families.robust import level_contributions
from statselect.formula.values import LOGICAL
from statselect.numerics.absorbed_model import least_squares
from statselect.numerics.least_squares import LeastSquares
from statselect.numerics.level_root import LevelRoot
from statselect.numerics.linear_model import LinearModel
from statselect.numerics.tails import log_f_tail


class Gaussian(ProfiledDispersion):
    name = "gaussian"
    words = Words(
        "linear regression", "mean", deviance="rss", loss="mean squared error", explained="R²", tests=("t", "F")
    )
    link_name = "identity"
    automatic_for = ("numbers",)
    weight_types = ("precision", "precision")
    criteria = (*Family.criteria, "cp", "bic_cp", "adj_r2")
    extra_parameters = (0, 1)
    from_cross_products = True
    takes_dask = True
    additive_noise = True

    def check_response(self, design: Design) -> None:
        if design.outcomes and design.outcomes != LOGICAL:
            labels = listing(map(repr, design.outcomes), 4)
            raise StatselectError(
                f"The response {design.formula.response.label} holds labels ({labels}), "
                'not numbers. For two outcomes, use family="binomial".'
            )

    def empty_model(self, sample: Sample) -> LeastSquares:
        return least_squares(sample.cross_products.about(sample.layout.intercept), sample.layout.blocks)

    def null_model(self, sample: Sample) -> LinearModel:
        return LinearModel.of(sample.cross_products.mean[-1], np.zeros(len(sample.layout.blocks.owner)))

    def estimates(self, sample: Sample, terms: np.ndarray) -> Estimates:
        return least_squares_estimates(sample, terms)

    def mean(self, predictor: np.ndarray) -> np.ndarray:
        return predictor

    def link(self, mean: Any) -> Any:
        return mean

    def mean_slope(self, mean: np.ndarray) -> np.ndarray:
        return np.ones_like(mean)

    def working(self, sample: RowSample, predictor: np.ndarray, model: LinearModel) -> tuple[np.ndarray, np.ndarray]:
        return sample.weights * (sample.y - predictor), sample.weights

    def contributions(self, sample: RowSample, estimates: Estimates) -> Iterator[Contributions]:
        if isinstance(estimates.root, LevelRoot):
            return level_contributions(sample, self, estimates)
        return super().contributions(sample, estimates)

    def unit_deviance(self, y: np.ndarray, predictor: np.ndarray) -> np.ndarray:
        return (y - predictor) ** 2

    def losses(self, held_out: Sample, models: LinearModel) -> np.ndarray:
        if isinstance(held_out, CellSample):
            return held_out.squared_errors(models)
        return super().losses(held_out, models)

    def log_p(self, gain: Any, df: Any, larger_deviance: Any, residual_df: Any) -> np.ndarray:
        with np.errstate(all="ignore"):
            return log_f_tail(np.maximum(gain, 0) / df / larger_deviance * residual_df, df, residual_df)

    def describe(self, deviance: float, explained: float, estimates: Estimates, design: Design) -> list[str]:
        r_squared = f"{'R²' if design.formula.intercept else 'Uncentred R²'} {explained:.4f}"
        if estimates.shrunk:
            return [r_squared]
        spread = f"residual standard error {np.sqrt(estimates.scale):.4g}"
        if design.roles.weights and design.weight_type == "precision":
            spread += " for a row of weight 1"
        return [r_squared] if design.weight_type == "sampling" else [r_squared, spread]

    def statsmodels_result(
        self, sample: RowSample, endog: Any, exog: Any, params: np.ndarray, root: np.ndarray, scale: float
    ) -> Any:
        from statsmodels.regression import linear_model

        endog = endog - sample.offset
        constant = {"hasconst": sample.layout.intercept}
        if sample.rows.weights is None:
            model = linear_model.OLS(endog, exog, **constant)
            results = linear_model.OLSResults
        else:
            model = linear_model.WLS(endog, exog, sample.weights, **constant)
            results = linear_model.RegressionResults
        model.normalized_cov_params = root @ root.T
        model.pinv_wexog = root @ (model.wexog @ root).T
        model.rank = int(root.any(axis=1).sum())
        with np.errstate(divide="ignore"):
            model.wexog_singular_values = 1 / np.linalg.svd(root, compute_uv=False)[::-1]
        result = results(model, params, normalized_cov_params=model.normalized_cov_params)
        return linear_model.RegressionResultsWrapper(result)
