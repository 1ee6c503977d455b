"""Forward selection, backward elimination, and the mixed search that does both."""

from collections.abc import Callable
from dataclasses import replace

from statselect.families.base import Model
from statselect.methods.candidates import Candidates
from statselect.methods.moves import Judge, Move
from statselect.methods.opening import opening
from statselect.methods.path import Path, Trail
from statselect.options import CV_CRITERIA


def forward(candidates: Candidates) -> Path:
    """Begin with the null model, and at each step add the term that helps most."""
    judge = Judge(candidates, candidates.options.criterion)
    start = candidates.model_of(candidates.layout.keep)
    if candidates.options.stop_early or (opened := opening(candidates, start)) is None:
        return _walk(start, _until_no_gain(judge, judge.best_entry))
    path, is_whole = opened
    if is_whole:
        return path
    trail = Trail()
    for row in range(len(path) - 1):
        trail.copy_from(path, row)
    return _walk(candidates.model_of(path.models[-1]), judge.best_entry, trail)


def backward(candidates: Candidates) -> Path:
    """Begin with the full model, and at each step remove the term that is missed least."""
    judge = Judge(candidates, candidates.options.criterion)
    return _walk(_largest_model(candidates), _until_no_gain(judge, judge.best_removal))


def mixed(candidates: Candidates) -> Path:
    """Add terms as forward selection does, and remove those that later ones have made needless."""
    criterion = candidates.options.criterion
    judge = Judge(candidates, "aic" if criterion in CV_CRITERIA else criterion)
    # Tests settle every due removal before the next entry. A criterion can weigh the two against each other.
    rounds = [judge.best_removal, judge.best_entry] if criterion == "pvalue" else [judge.best_of_both]

    def next_move(model: Model) -> Move | None:
        moves = (best(model) for best in rounds)
        return next((move for move in moves if move and judge.approves(model, move)), None)

    keep = candidates.layout.keep
    if candidates.options.start == "full":
        start = _largest_model(candidates)
    else:
        start = candidates.model_of(keep if candidates.start is None else keep | candidates.start)
    path = _walk(start, next_move)
    # Tests give no score to compare models by, so the search's end is its choice.
    return replace(path, own_choice=len(path) - 1) if criterion == "pvalue" else path


def _walk(model: Model, next_move: Callable[[Model], Move | None], trail: Trail | None = None) -> Path:
    """Move until there is no move, or until one would return to an earlier model."""
    trail = trail or Trail()
    visited = set()
    while model.terms.tobytes() not in visited:
        visited.add(model.terms.tobytes())
        trail.record(model)
        move = next_move(model)
        if move is None:
            break
        move.make(model)
    return trail.path()


def _until_no_gain(judge: Judge, best: Callable[[Model], Move | None]) -> Callable[[Model], Move | None]:
    if not judge.candidates.options.stop_early or judge.criterion in CV_CRITERIA:
        return best
    return lambda model: move if (move := best(model)) and judge.approves(model, move) else None


def _largest_model(candidates: Candidates) -> Model:
    """The full model. In a subsample too short for that, the largest that forward selection reaches."""
    if candidates.full_model_fits:
        return candidates.full.copy()
    model = candidates.model_of(candidates.layout.keep)
    _walk(model, Judge(candidates, "pvalue").best_entry)
    return model
