"""Each variable's Shapley share of the deviance explained.

Least squares needs only the cross-products. A likelihood is refitted for every set of a few variables. For many, the
shares are those of a least-squares stand-in, corrected by its misses on as many true refits as the time allows.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from statselect.families.base import Model
from statselect.fitting.analysis import Analysis, kept
from statselect.fitting.fit import Fit
from statselect.numerics.cross_products import CrossProducts
from statselect.numerics.shapley import Squares, balanced_orders, exact_values, sampled_values
from statselect.numerics.solution import solve
from statselect.numerics.thinning import at_most
from statselect.statistics.anova import margins_of

# Budgets are in seconds as they are reckoned from the sizes, and not by a clock, so that results repeat.
_SECONDS = 0.4
_ALWAYS_EXACT = 10
_ALWAYS_REFITTED = 5
_MOST_ORDERS = 2000
_MOST_REFITTED_ROWS = 20_000
_MOST_SHRUNK_TERMS = 300


@kept
def importance(analysis: Analysis) -> pd.DataFrame:
    """Largest first. A variable brings every term whose variables are all present, and the shares sum to R²."""
    fit = analysis.fit
    names = sorted(fit.variables)
    shares = np.zeros(len(names))
    if names and (total := explained(analysis)) != 0:
        game = _Game.of(fit, names)
        shares = np.maximum(_of_shrunk(game) if fit.estimates.shrunk else _of_refits(game), 0)
        shares = shares * total / shares.sum() if shares.any() else np.full(len(names), total / len(names))
    table = pd.DataFrame({"share": shares}, index=pd.Index(names, name="variable", dtype=object))
    return table.iloc[np.argsort(-np.abs(shares).round(10), kind="stable")]


def explained(analysis: Analysis) -> float:
    """R², or the share of the deviance explained."""
    fit = analysis.fit
    if analysis.fitted.candidates is fit.candidates:
        return float(1 - analysis.path.deviance[analysis.row] / fit.candidates.null_deviance)
    return float(1 - fit.candidates.model_of(fit.terms).deviance / fit.candidates.null_deviance)


@dataclass(frozen=True)
class _Game:
    fit: Fit
    terms: np.ndarray
    # A row for each of `terms`, which marks the variables that it needs.
    needs: np.ndarray

    @classmethod
    def of(cls, fit: Fit, names: list[str]) -> "_Game":
        terms = fit.design.layout.in_order(fit.terms)
        margins = margins_of(fit)
        places = {name: place for place, name in enumerate(names)}
        needs = np.zeros((len(terms), len(names)), bool)
        for row, term in enumerate(terms.tolist()):
            for each in (term, *margins.get(term, ())):
                needs[row, [places[name] for name in fit.design.formula.terms[each].variables]] = True
        return cls(fit, terms, needs)

    @property
    def players(self) -> int:
        return self.needs.shape[1]

    def orders(self, count: float) -> np.ndarray:
        return balanced_orders(self.players, int(min(count, _MOST_ORDERS)), np.random.default_rng(self.fit.seed))

    def squares(self, products: CrossProducts, owner: np.ndarray) -> Squares:
        """`owner` has the row of `needs` for each column. A bundle is freed of those that always come with it."""
        needs, bundle_of = np.unique(self.needs, axis=0, return_inverse=True)
        bundle_of = bundle_of.ravel()[owner]
        bundles = []
        for bundle, own in enumerate(needs):
            within = ~(needs & ~own).any(axis=1)[bundle_of]
            columns = np.flatnonzero(within)[np.argsort(bundle_of[within] == bundle, kind="stable")]
            columns = solve(products, columns).columns if len(columns) else columns
            bundles.append(np.linalg.qr(products.root[:, columns])[0][:, bundle_of[columns] == bundle])
        return Squares(bundles, needs, products.root[:, -1] / (np.linalg.norm(products.root[:, -1]) or 1.0))

    def values(self, squares: Squares) -> np.ndarray:
        if self.players <= _ALWAYS_EXACT or self.players < np.log2(_SECONDS / squares.cost):
            return exact_values(squares.worth, self.players)
        return sampled_values(squares.gains, self.orders(max(_SECONDS / (2 * squares.cost), 20)))

    def products(self, condensed: bool = False) -> tuple[CrossProducts, np.ndarray, np.ndarray]:
        """Those of the model's columns, with those columns and the row of `needs` for each."""
        layout = self.fit.design.layout
        columns = layout.blocks.columns(self.terms)
        products = self.fit.candidates.sample.cross_products.about(layout.intercept)
        products, columns = products.condensed(columns) if condensed else (products.take(columns), columns)
        places = np.zeros(len(layout.blocks), dtype=np.intp)
        places[self.terms] = np.arange(len(self.terms))
        return products, columns, places[layout.blocks.owner[columns]]


def _of_refits(game: _Game) -> np.ndarray:
    fit = game.fit
    if fit.family.from_cross_products:
        products, _, owner = game.products(condensed=True)
        return game.values(game.squares(products, owner))
    products, columns, owner = game.products()
    rows = fit.rows.subset(at_most(_MOST_REFITTED_ROWS, len(fit.rows), fit.seed))
    every_row = len(rows) == fit.design.n_rows
    refits = _Refits(game, fit.candidates.model_of(fit.terms) if every_row else fit.family.empty_model(rows))
    affordable = _SECONDS / (4e-4 + len(rows) * (1e-7 + 3e-9 * len(columns) + 5e-11 * len(columns) ** 2))
    if game.players <= _ALWAYS_REFITTED or game.players <= np.log2(2 * affordable):
        return exact_values(refits.worth, game.players)
    stand_in = game.squares(_with_response(products, products.root[:, :-1] @ fit.model.slopes[columns]), owner)
    orders = game.orders(affordable / game.players)
    true = sampled_values(refits.gains, orders)
    return game.values(stand_in) + true / (true.sum() or 1.0) - sampled_values(stand_in.gains, orders)


@dataclass(frozen=True)
class _Refits:
    game: _Game
    model: Model

    def worth(self, present: np.ndarray) -> float:
        terms = self.game.terms
        model = self.model
        wanted = ~(self.game.needs & ~present).any(axis=1)
        if len(leaving := terms[model.terms[terms] & ~wanted]):
            model.remove(leaving)
        if len(entering := terms[~model.terms[terms] & wanted]):
            model.add(entering)
        return -model.deviance

    def gains(self, order: np.ndarray) -> np.ndarray:
        places = np.argsort(order)
        return np.diff([self.worth(places < count) for count in range(len(order) + 1)])


def _of_shrunk(game: _Game) -> np.ndarray:
    """A refit would undo the shrinking, so the variables share out the variation of the model's own predictions."""
    products, columns, owner = game.products()
    parts = np.zeros((len(products.root), len(game.terms)))
    np.add.at(parts.T, owner, (products.root[:, :-1] * game.fit.model.slopes[columns]).T)
    whole = parts.sum(axis=1)
    if len(game.terms) > min(_MOST_SHRUNK_TERMS, game.fit.candidates.cases / 2):
        # So many terms could stand in for each other at will, so each is credited with its own part alone.
        return (whole @ parts) @ (game.needs / game.needs.sum(axis=1, keepdims=True))
    root = np.column_stack([parts, whole])
    collapsed = replace(products, root=root, mean=np.zeros(root.shape[1]), coarse=None)
    return game.values(game.squares(collapsed, np.arange(len(game.terms))))


def _with_response(products: CrossProducts, y: np.ndarray) -> CrossProducts:
    return replace(products, root=np.column_stack([products.root[:, :-1], y]))
