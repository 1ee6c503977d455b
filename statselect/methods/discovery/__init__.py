"""Formula discovery: build terms from the variables, and keep those that pay their charge.

`cases` and `axes` prepare the rows and the variables. `ensemble` smooths the response. `search` then runs `rounds`, in
which `proposals` prices pieces and products without building them, `charges` says what each must gain, and `exchanges`
picks the best set. `spelling` writes the terms in R, and `method` fits them as any other method's are fitted.
"""

from statselect.methods.candidates import Candidates
from statselect.methods.path import Path


def discover(candidates: Candidates) -> Path:
    # Only a discovery pays for loading numba.
    from statselect.methods.discovery.method import discovered_path

    return discovered_path(candidates)
