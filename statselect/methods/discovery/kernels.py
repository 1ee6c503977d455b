"""How discovery's loops are compiled. Sums may be reordered, so that they run on the processor's vectors."""

from numba import njit

from statselect.numerics.compiling import compiled

_OPTIONS = {"fastmath": {"reassoc", "contract", "arcp", "nsz"}, "error_model": "numpy", "no_cfunc_wrapper": True}


def entry_point(purpose: str):  # type: ignore[no-untyped-def]
    return compiled(purpose, nogil=True, **_OPTIONS)


# A helper allocates nothing, and so needs no reference counts, which are slow to compile and to run.
helper = njit(_nrt=False, no_cpython_wrapper=True, **_OPTIONS)
