"""Fitting on so many rows that each pass over them counts.

A pass gives the exact deviance, gradient and information at one point, for every column: an anchor. All that the
anchor's quadratic leaves out is of third order, and a small sample of the rows, the pilot, estimates that well. So
the pilot's deviance, corrected to agree with the anchor, previews any model nearby, with a known standard error.
A weak term's preview is as good as a fit, and costs no pass. A strong term's says where to put the next anchor.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from statselect.numerics import neighbours
from statselect.numerics.fitter import DirectFitter, Fitter, Maximum, Sum
from statselect.numerics.matrix import Matrix
from statselect.numerics.neighbours import Steps
from statselect.numerics.newton import DEVIANCE_FLOOR, Quadratic, Surface, climb, inverse_root, predictor_and_nuisance
from statselect.numerics.objective import Objective

# The error allowed in a deviance: this share of it, as in R's glm, and never more than this in all.
_TOLERANCE = 1e-8
_LARGEST_ERROR = 0.01
_STANDARD_ERRORS = 5
# The pilot speaks for a direction if it has the information there to within this share.
_REPRESENTATIVE = 0.3
_MOST_ANCHORS = 6
_MOST_RIVALS = 10
# This far from an anchor, standard errors are right to about 6 digits; and where a pass is dear, to about 4.
_NEAR = 1e-4
_NEAR_ON_VERY_MANY_ROWS = 0.02
_VERY_MANY_ROWS = 500_000
# Moves that change the deviance by less than this many rows' worth are bounded tightly enough without a preview.
_STRONG = 100


@dataclass(frozen=True)
class Anchor:
    parameters: np.ndarray
    exact: Quadratic
    # What the pilot's quadratic lacks here, as a quadratic about zero.
    correction: Quadratic


class PilotedFitter(Fitter):
    columns_at_once = 1024

    def __init__(
        self, pilot: Objective, matrix: Matrix, width: int, chances: np.ndarray, total: Callable[..., Any], remote: bool
    ) -> None:
        """The pilot's weights are already divided by its rows' `chances` of being drawn. `total` makes one pass.

        If the rows are `remote`, reading them is the cost, so close rivals for a move are anchored in one pass.
        """
        super().__init__(pilot, matrix, width)
        self._total = total
        self._remote = remote
        self._chances = chances
        self._rows = float((1 / chances).sum())
        self.unit = float(pilot.weights.sum()) / self._rows
        self._alone = DirectFitter(pilot, matrix, width)

    def total(self, function: Callable[[Objective, Matrix], Sum]) -> Sum:
        return self._total(function)

    def maximum(self, used: np.ndarray, near: Maximum | None = None, start: np.ndarray | None = None) -> Maximum:
        if near is None and not self._remote:
            return self._on_its_own_columns(used)
        if near is None or start is None or (len(near.used) <= 1 and len(used) > 2):
            guess = self._alone.maximum(used).parameters
            anchor = self._anchor_at(guess)
        elif used.tobytes() in near.notes.get("rivals", {}):
            anchor = near.notes["rivals"][used.tobytes()]
            guess = anchor.parameters
        else:
            anchor = self._anchor_of(near)
            guess = start
        for _ in range(_MOST_ANCHORS):
            preview, doubt = self._preview(used, anchor, guess)
            if doubt <= self._allowed_error(anchor):
                return preview
            if not preview.converged:
                break
            guess = preview.parameters
            anchor = self._anchor_at(guess)
        return self._by_passes(used, start)

    def quadratic(self, maximum: Maximum, columns: np.ndarray) -> Quadratic:
        anchor = self._anchor_of(maximum)
        return anchor.exact.moved(maximum.parameters - anchor.parameters).take(columns)

    def polished(self, maximum: Maximum) -> Maximum:
        if maximum.runaway is not None or not maximum.converged or self._is_near(maximum, maximum.parameters):
            return maximum
        anchor = self._anchor_at(maximum.parameters)
        preview = self._preview(maximum.used, anchor, maximum.parameters)[0]
        return preview if preview.converged else maximum

    def covariance_root(self, maximum: Maximum, parameters: np.ndarray) -> np.ndarray:
        if not (self.objective.is_canonical and self._is_near(maximum, parameters)):
            return super().covariance_root(maximum, parameters)
        corrected = Quadratic.of(self.objective, self.matrix, parameters) + self._anchor_of(maximum).correction
        return inverse_root(corrected.take(maximum.used).information)

    def _is_near(self, maximum: Maximum, parameters: np.ndarray) -> bool:
        """Whether the corrected pilot gives the estimates and their errors as well as another pass would."""
        move = (parameters - self._anchor_of(maximum).parameters)[: self.width]
        reach = self.objective.reach(self.matrix.combine(move)) + np.abs(move) @ self._unseen_extent
        return bool(reach < (_NEAR_ON_VERY_MANY_ROWS if self._rows > _VERY_MANY_ROWS else _NEAR))

    def _on_its_own_columns(self, used: np.ndarray) -> Maximum:
        """The null model's passes are cheap, and a caller that fits one large model never needs its anchor."""
        surface = self._surface(lambda own: self.total(partial(_own_quadratic, used, own)), used)
        return self._maximum_at(used, self._climb(surface, used, self._alone.maximum(used).parameters))

    def _anchor_of(self, maximum: Maximum) -> Anchor:
        if "anchor" not in maximum.notes:
            maximum.notes["anchor"] = self._anchor_at(maximum.parameters)
        return maximum.notes["anchor"]

    def correction(self, maximum: Maximum, parameters: np.ndarray | None = None) -> Quadratic:
        return (self._anchor_of(maximum) if parameters is None else self._anchor_at(parameters)).correction

    def greatest_falls(self, maximum: Maximum, columns: np.ndarray, moves: Steps) -> tuple[np.ndarray, np.ndarray]:
        expansion, nuisance_rows = self._expansion(maximum)
        changes = self.matrix.take(columns).combine(moves.steps)
        seen, typical = neighbours.typical_reach(expansion.working, changes)
        unseen = np.abs(1 - seen / np.maximum(np.abs(moves.falls), 1e-300))
        reach = self.objective.reach(changes) + np.abs(moves.steps) @ self._unseen_extent[columns]
        # Information that the pilot does not see may lie in a few rows, and vanish on the way.
        gains = neighbours.greatest_gain(moves.falls, np.minimum(typical + unseen, reach))
        losses = neighbours.least_loss(-moves.falls, 2 * reach)
        falls = neighbours.with_nuisance_refitted(np.where(moves.entering, gains, -losses), nuisance_rows)
        return self._sharpened(falls, maximum, columns, moves), reach

    def _sharpened(self, falls: np.ndarray, maximum: Maximum, columns: np.ndarray, moves: Steps) -> np.ndarray:
        """The bounds, with previews for the strong moves that could be the best."""
        surest = -np.inf
        doubtful: dict[int, Maximum] = {}
        for move in np.argsort(-falls):
            if falls[move] <= surest or not abs(moves.falls[move]) > _STRONG * self.unit:
                break
            start = maximum.parameters.copy()
            start[columns] += moves.steps[move]
            used = np.sort(columns[np.abs(start[columns]) > 1e-9 * np.abs(moves.steps[move])])
            preview, doubt = self._preview(used, self._anchor_of(maximum), start)
            falls[move] = min(falls[move], maximum.deviance - preview.deviance + doubt)
            surest = max(surest, maximum.deviance - preview.deviance - doubt)
            if preview.converged and doubt > self._allowed_error(self._anchor_of(maximum)):
                doubtful[move] = preview
        likeliest = max((maximum.deviance - each.deviance for each in doubtful.values()), default=0.0)
        rivals = [each for move, each in doubtful.items() if falls[move] >= max(likeliest, surest)][:_MOST_RIVALS]
        if self._remote and len(rivals) > 1:
            anchors = self._anchors_at([each.parameters for each in rivals])
            maximum.notes["rivals"] = {each.used.tobytes(): at for each, at in zip(rivals, anchors, strict=True)}
        return falls

    def _anchor_at(self, parameters: np.ndarray) -> Anchor:
        return self._anchors_at([parameters])[0]

    def _anchors_at(self, points: list[np.ndarray]) -> list[Anchor]:
        exact = self.total(partial(_quadratics, points))
        lacking = exact - _quadratics(points, self.objective, self.matrix)
        return [Anchor(point, exact[at], lacking[at].moved(-point)) for at, point in enumerate(points)]

    def _preview(self, used: np.ndarray, anchor: Anchor, start: np.ndarray) -> tuple[Maximum, float]:
        """The fit that the corrected pilot gives, and how far off its deviance could be."""
        positions = self.positions(used)
        matrix = self.matrix.take(used)
        correction = anchor.correction.take(positions)

        def at(own: np.ndarray) -> Quadratic:
            return Quadratic.of(self.objective, matrix, own) + correction.moved(own)

        # Far from the anchor the corrected deviance may have no floor.
        with np.errstate(over="ignore", invalid="ignore"):
            summit = climb(self._surface(at, used), start[positions], most_steps=30)
        if not (summit.converged and DEVIANCE_FLOOR < summit.deviance < np.inf):
            return Maximum(used, start, anchor.exact.deviance, converged=False), np.inf
        preview = replace(self._maximum_at(used, summit), notes={"anchor": anchor})
        return preview, self._doubt(anchor, preview.parameters)

    def _doubt(self, anchor: Anchor, parameters: np.ndarray) -> float:
        """Several standard errors of the pilot's estimate of what the anchor's quadratic leaves out."""
        before = predictor_and_nuisance(self.objective, self.matrix, anchor.parameters)
        after = predictor_and_nuisance(self.objective, self.matrix, parameters)
        working = self.objective.at(*before).working
        squares = (after[0] - before[0]) ** 2
        remainders = (self.objective.at(*after).working - working) * squares / 3 * np.sqrt(1 - self._chances)
        doubt = _STANDARD_ERRORS * np.linalg.norm(remainders)

        move = (parameters - anchor.parameters)[: self.width]
        exact = move @ anchor.exact.information[: self.width, : self.width] @ move
        unseen = abs(exact - working @ squares)
        hidden_reach = np.abs(move) @ self._unseen_extent
        doubt += unseen * (1.0 if unseen > _REPRESENTATIVE * exact else min(hidden_reach, 1.0))
        if self.objective.has_nuisance:
            cubic = abs(anchor.exact.information[-1, -1] * (parameters[-1] - anchor.parameters[-1]) ** 3)
            doubt += _STANDARD_ERRORS * cubic / np.sqrt(len(squares))
        return float(doubt)

    def _by_passes(self, used: np.ndarray, start: np.ndarray | None) -> Maximum:
        """Plain Newton's method, for a model that the pilot cannot speak for."""
        anchors: list[Anchor] = []

        def at(own: np.ndarray) -> Quadratic:
            anchors[:] = [self._anchor_at(self._among_all(used, own))]
            return anchors[0].exact.take(self.positions(used))

        summit = self._climb(self._surface(at, used), used, start)
        if not summit.converged:
            at(summit.parameters)
        return replace(self._maximum_at(used, summit), notes={"anchor": anchors[0]})

    def _surface(self, at: Callable[[np.ndarray], Quadratic], used: np.ndarray) -> Surface:
        matrix = self.matrix.take(used)
        extent = self._unseen_extent[used]

        def reach(step: np.ndarray) -> float:
            return float(self.objective.reach(matrix.combine(step)) + np.max(np.abs(step) * extent, initial=0))

        return Surface(
            at, reach, self.objective.has_nuisance, self.unit, min(_TOLERANCE, _LARGEST_ERROR / self._rows) / 10
        )

    def _allowed_error(self, anchor: Anchor) -> float:
        return min(_TOLERANCE * (abs(anchor.exact.deviance) + 100 * self.unit), _LARGEST_ERROR * self.unit)

    @cached_property
    def _unseen_extent(self) -> np.ndarray:
        """A column of variance 1 whose variance the pilot misses may be this large in some row."""
        weights = self.objective.weights
        missed = np.maximum(1 - self.matrix.gram(weights).diagonal() / weights.sum(), 0)
        return np.where(missed > _REPRESENTATIVE, np.sqrt(self._rows * missed), 0.0)


def _own_quadratic(used: np.ndarray, own: np.ndarray, objective: Objective, matrix: Matrix) -> Quadratic:
    return Quadratic.of(objective, matrix.take(used), own)


def _quadratics(points: list[np.ndarray], objective: Objective, matrix: Matrix) -> np.ndarray:
    """In an array, so that those of separate rows add."""
    return np.array([Quadratic.of(objective, matrix, point) for point in points], dtype=object)


def chances_of(unusual: np.ndarray, share: float, ordinary: float) -> np.ndarray:
    """Each row's chance of being in a pilot of about this `share` of the rows, or at most twice that.

    `unusual` is the row's greatest squared z-score, which for a level is the inverse of its share. Beyond `ordinary`,
    rows are drawn in proportion to it, so that the pilot has rare levels, rare outcomes and outliers whole.
    """
    rate = share / ordinary
    while (chances := np.clip(rate * unusual, share, 1)).mean() > 2 * share:
        rate /= 2
    return chances
