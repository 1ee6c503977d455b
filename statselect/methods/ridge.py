"""Ridge regression."""

from statselect.methods.candidates import Candidates
from statselect.methods.path import Path
from statselect.methods.penalised import along_penalties
from statselect.methods.standardised_rows import standardised


def ridge(candidates: Candidates) -> Path:
    data = standardised(candidates)
    return along_penalties(data.path_of(*data.ridge()))
