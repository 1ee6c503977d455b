"""A likelihood on standardised columns, for the penalised methods."""

from dataclasses import dataclass, replace

import numpy as np

from statselect.design.samples.rows import RowSample
from statselect.methods.candidates import Candidates
from statselect.methods.path import Path
from statselect.methods.penalised import Penalised, move_to
from statselect.methods.standardised import Standardised
from statselect.numerics.basis import SIZE_TOLERANCE
from statselect.numerics.blocks import Blocks
from statselect.numerics.cross_products import CrossProducts
from statselect.numerics.fitter import DirectFitter
from statselect.numerics.glm import GeneralisedLinear
from statselect.numerics.linear_model import LinearModel
from statselect.numerics.matrix import Dense
from statselect.numerics.newton import inverse_root
from statselect.numerics.objective import Objective
from statselect.numerics.penalised.fits import PenalisedLikelihood
from statselect.numerics.penalised.path import PenalisedPath, Solutions
from statselect.numerics.penalised.penalty import Penalty

# With more columns than this, it pays to fit only those that might enter.
_FEW_COLUMNS = 100
# A fold is solved at penalties at most this far apart in their logarithm, and interpolated between them.
_SPACING = 0.14
# A fit with less than this share of the null deviance is perfect, and a larger model can only repeat it.
_PERFECT = 1e-5


def standardised(candidates: Candidates) -> Penalised:
    return Standardised.of(candidates) if candidates.family.from_cross_products else StandardisedRows.of(candidates)


@dataclass(frozen=True)
class StandardisedRows(Penalised):
    """`x` has a row for each of `design_columns`, and then a row of ones if the model has an intercept."""

    objective: Objective
    # The free columns and then the kept ones, with what was taken from each and what it was divided by.
    design_columns: np.ndarray
    centre: np.ndarray
    spread: np.ndarray
    x: np.ndarray
    # Kept columns that separate the outcomes have no finite best slopes. They are held at Firth's, as an offset.
    held: LinearModel

    @classmethod
    def of(cls, candidates: Candidates) -> "StandardisedRows":
        sample = candidates.sample
        objective = candidates.family.objective(sample)
        assert isinstance(sample, RowSample)
        layout = candidates.layout
        x = sample.columns()
        centre, spread = _standardise(x, sample.weights / sample.total_weight, layout.intercept)
        x[-1] = 1
        free = columns = np.flatnonzero(spread[:-1])
        held = LinearModel.of(0.0, np.zeros(candidates.columns))
        if layout.keep.any():
            kept = candidates.family.estimates(sample, layout.keep)
            separating = np.intersect1d(kept.runaway, kept.columns)
            held.slopes[separating] = kept.model.slopes[separating]
            held = LinearModel.of(-held.slopes @ centre[:-1], held.slopes)
            free = Standardised.of(candidates).free
            columns = np.append(free, np.setdiff1d(kept.columns, separating))
            if len(separating):
                objective = candidates.family.objective(_with_offset(sample, held))
        rows = np.append(columns, len(x) - 1) if layout.intercept and objective.has_intercept else columns
        x = x[: len(rows)] if np.array_equal(rows, np.arange(len(rows))) else x[rows]
        return cls(candidates, free, objective, columns, centre[columns], spread[columns], x, held)

    @property
    def columns(self) -> np.ndarray:
        return self.x[: len(self.free)]

    @property
    def kept_df(self) -> int:
        return len(self.design_columns) - len(self.free) + len(self.held.columns)

    @property
    def _shares(self) -> np.ndarray:
        return self.objective.weights / self.objective.weights.sum()

    def correlation_root(self, columns: np.ndarray) -> np.ndarray:
        rows = np.full(self.candidates.columns, -1)
        rows[self.design_columns] = np.arange(len(self.design_columns))
        return (self.x[rows[columns][rows[columns] >= 0]] * np.sqrt(self._shares)).T

    def solver(self, penalty: Penalty, columns: np.ndarray | None = None) -> PenalisedPath:
        objective = self.objective
        unpenalised = self.x[len(self.free) :]
        x = self.x if columns is None else np.vstack([columns, unpenalised])
        start = np.zeros(len(x))
        if len(self.x) > len(self.design_columns):
            start[-1] = self._shares @ (objective.first_guess() - objective.offset)
        fit = PenalisedLikelihood(objective, self.accuracy)
        return PenalisedPath(fit, x, penalty.with_unpenalised(len(unpenalised)), start, len(x) > _FEW_COLUMNS)

    def enough_to_interpolate(self, penalties: np.ndarray) -> np.ndarray:
        if self.candidates.grid is None or len(penalties) < 3:
            return penalties
        stride = max(1, int(_SPACING / np.log(penalties[0] / penalties[1])))
        return np.append(penalties[:-1:stride], penalties[-1])

    def path_of(self, solutions: Solutions, df: np.ndarray | None = None) -> Path:
        betas = solutions.betas
        used = np.flatnonzero(betas[:, : len(self.design_columns)].any(axis=0))
        own = betas[:, used] / self.spread[used]
        slopes = np.zeros((len(betas), self.candidates.columns))
        slopes[:, self.design_columns[used]] = own
        slopes[:, self.held.columns] = self.held.slopes[self.held.columns]
        intercept = betas[:, len(self.design_columns) :].sum(axis=1) - own @ self.centre[used] + self.held.intercept
        return Path(
            models=self.terms_of(own, self.design_columns[used]),
            fitted=LinearModel.of(intercept, slopes, solutions.nuisance),
            df=self.kept_df + (np.count_nonzero(own[:, used < len(self.free)], axis=1) if df is None else df),
            deviance=solutions.deviance,
            size=-solutions.penalties,
        )

    def refitted(self, solutions: Solutions) -> Path:
        """Where the columns separate the outcomes, the estimates are Firth's."""
        width = len(self.design_columns)
        supports = solutions.betas[:, :width] != 0
        supports[:, len(self.free) :] = True
        too_large = supports.sum(axis=1) > max(self.candidates.max_df, self.kept_df)
        if too_large[0]:
            # A fold can start beyond what its rows carry, and its path still needs a model.
            supports[0, : len(self.free)] = False
            too_large[0] = False
        supports = supports[~np.logical_or.accumulate(too_large)]
        used = np.flatnonzero(supports.any(axis=0))
        model = self._unpenalised_model(used)
        perfect = _PERFECT * model.deviance
        fits = []
        deviance = []
        df = []
        runaway = []
        # The intercept is -1, and so comes last.
        design_columns = np.append(self.design_columns[used], -1)
        for support in supports[:, used]:
            move_to(model, support)
            fits.append(model.fitted())
            deviance.append(model.deviance)
            df.append(model.df)
            runaway.append(design_columns[model.runaway_columns()])
            if 0 <= model.deviance < perfect or (len(runaway[-1]) and self._far_too_large(deviance, df)):
                break
        fitted = LinearModel.stacked(fits)
        betas = np.zeros((len(fits), len(self.x)))
        betas[:, used] = fitted.slopes
        betas[:, width:] = fitted.intercept[:, None]
        path = self.path_of(Solutions(solutions.penalties[: len(fits)], betas, np.array(deviance), fitted.nuisance))
        return replace(path, runaway=runaway)

    def _far_too_large(self, deviance: list[float], df: list[int]) -> bool:
        """Whether the last of some fits is. Firth's estimates of hundreds of columns would take minutes."""
        best = int(self.candidates.criteria.score("bic", np.array(deviance), np.array(df)).argmin())
        return df[-1] > 2 * df[best] + 20

    def _unpenalised_model(self, used: np.ndarray) -> GeneralisedLinear:
        """An empty model, in which each of some rows of `x` is a term."""
        columns = np.vstack([self.x[used], np.zeros(self.x.shape[1])])

        def fitter_for(centre: np.ndarray, spread: np.ndarray) -> DirectFitter:
            return DirectFitter(self.objective, Dense.standardised(columns, centre, spread), len(columns))

        cross_products = CrossProducts.of(columns.copy(), self.objective.weights)
        return GeneralisedLinear(
            fitter_for, cross_products, Blocks(np.ones(len(used))), self.candidates.layout.intercept
        )

    def ridge(self) -> tuple[Solutions, np.ndarray]:
        """Ridge is the same on the principal axes, which are no more than the rows."""
        variances, axes = _principal_axes(self.columns * np.sqrt(self._shares))
        solver = self.solver(Penalty.on_columns(len(axes), lasso=0.0, ridge=1.0), axes @ self.columns)
        null = self.objective.at(solver.fit.beta @ solver.fit.x + self.objective.offset, solver.fit.nuisance)
        solutions = solver.follow(self.ridge_penalties(variances * null.working.sum() / self.objective.weights.sum()))
        df = np.zeros(len(solutions.penalties))
        if self.candidates.grid is None and len(axes):
            df = self._effective_df(solver.x, len(axes), solutions)
        return solutions.with_penalised(solutions.betas[:, : len(axes)] @ axes, len(axes)), df

    def _effective_df(self, x: np.ndarray, shrunk: int, solutions: Solutions) -> np.ndarray:
        """The trace of the hat matrix at each solution, counting only the first `shrunk` columns."""
        is_shrunk = np.arange(len(x)) < shrunk
        df = []
        for penalty, beta, nuisance in zip(solutions.penalties, solutions.betas, solutions.nuisance, strict=True):
            information = self.objective.at(beta @ x + self.objective.offset, nuisance).information(Dense(x))
            ridge = penalty * self.objective.weights.sum() * is_shrunk
            df.append(shrunk - ridge @ (inverse_root(information + np.diag(ridge)) ** 2).sum(axis=1))
        return np.array(df)


def _with_offset(sample: RowSample, model: LinearModel) -> RowSample:
    """The same rows, with a model's predictor as their offset."""
    offset = np.zeros(len(sample.rows.y))
    offset[sample.positions] = sample.predictor(model)
    return replace(sample, rows=replace(sample.rows, offset=offset))


def _standardise(x: np.ndarray, shares: np.ndarray, centred: bool) -> tuple[np.ndarray, np.ndarray]:
    """Give each row of `x` variance 1, in place. Returns the centres, and the spreads, which are 0 for constants."""
    centre = np.zeros(len(x))
    # What rounding leaves of the mean would pass for variation.
    left = np.zeros(len(x))
    if centred:
        centre = x @ shares
        x -= centre[:, None]
        left = x @ shares
    spread = np.sqrt(np.maximum(np.einsum("ij,ij,j->i", x, x, shares) - left**2, 0))
    spread[spread <= SIZE_TOLERANCE * np.abs(centre)] = 0
    x *= 1 / np.where(spread > 0, spread, 1.0)[:, None]
    return centre, spread


def _principal_axes(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The non-zero sums of squares along the axes of some columns, a row each, and those axes as rows."""
    is_wide = len(columns) > columns.shape[1]
    squares, vectors = np.linalg.eigh(columns.T @ columns if is_wide else columns @ columns.T)
    real = squares > 1e-12 * squares.max(initial=0)
    axes = vectors[:, real].T
    return squares[real], (axes @ columns.T) / np.sqrt(squares[real])[:, None] if is_wide else axes
