"""The codings of a factor, as R and patsy spell them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from statselect.errors import StatselectError
from statselect.formula.values import Contrast, is_whole, label


def _patsy_contrast(name: str, reference: Any = None, *, omit: Any = None) -> Contrast:
    level = omit if reference is None else reference
    if level is not None and name not in ("Treatment", "Sum"):
        raise StatselectError(f"{name} takes no argument.")
    return Contrast(name, None if level is None else label(level), int(level) if is_whole(level) else None)


def _r_contrast(name: str, n: Any = None, base: Any = None, **as_in_patsy: Any) -> Contrast:
    """In R the first argument is the levels or their number, and `base` is the reference's position from 1."""
    if isinstance(n, str) or as_in_patsy:
        return _patsy_contrast(name, n, **as_in_patsy)
    if not (n is None or is_whole(n) or isinstance(n, list)):
        raise StatselectError("The first argument is the number of levels, as in contr.treatment(3, base = 2).")
    size = None if n is None else len(n) if isinstance(n, list) else int(n)
    return with_base(Contrast(name, size=size), base)


def with_base(contrast: Contrast, base: Any) -> Contrast:
    if base is None:
        return contrast
    if contrast.name != "Treatment" or not is_whole(base) or base < 1:
        raise StatselectError("`base` is the position of the reference level in contr.treatment, from 1.")
    return Contrast("Treatment", position=int(base) - 1, size=contrast.size)


CONTRASTS: dict[str, Callable[..., Contrast]] = {
    **{name: partial(_patsy_contrast, name) for name in ("Treatment", "Sum", "Helmert", "Diff", "Poly")},
    **{f"contr.{name.lower()}": partial(_r_contrast, name) for name in ("Treatment", "Sum", "Helmert", "Poly")},
    "contr.SAS": lambda n=None: replace(_r_contrast("Treatment", n), position=-1),
}


def patsy_contrast(name: str, reference: str | None) -> Any:
    """The object that gives patsy a coding's matrix and the names of its columns."""
    from patsy import builtins

    if name == "Poly":
        return _Polynomials()
    return getattr(builtins, name)(*([] if reference is None else [reference]))


class _Polynomials:
    """patsy's Poly orthogonalises the powers of 1 to n, which lose their digits near 20 levels and then overflow."""

    def code_with_intercept(self, levels: list[str]) -> Any:
        return self._coded(len(levels), lowest=0)

    def code_without_intercept(self, levels: list[str]) -> Any:
        return self._coded(len(levels), lowest=1)

    def _coded(self, count: int, lowest: int) -> Any:
        from patsy import ContrastMatrix
        from scipy.linalg import eigh_tridiagonal

        # The eigenvectors of a recurrence's matrix hold its orthonormal polynomials' values (Golub and Welsch).
        # These are the coefficients for equally spaced points, which give the discrete Chebyshev polynomials.
        k = np.arange(1.0, count)
        vectors = eigh_tridiagonal(np.zeros(count), k * np.sqrt((count**2 - k**2) / (16 * k**2 - 4)))[1]
        matrix = (vectors * np.sign(vectors[0])).T
        matrix[:, 0] = 1
        names = [".Constant", ".Linear", ".Quadratic", ".Cubic", *(f"^{degree}" for degree in range(4, count))]
        return ContrastMatrix(matrix[:, lowest:], names[lowest:count])
