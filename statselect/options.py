"""The options of `select`, `fit` and `compare`, checked once."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

from statselect.errors import StatselectError, require_one_of, suggestion

CRITERIA = ("aic", "aicc", "bic", "ebic", "cp", "bic_cp", "adj_r2", "pvalue", "cv", "cv_1se")
CV_CRITERIA = ("cv", "cv_1se")
COV_TYPES = ("nonrobust", "HC0", "HC1", "HC2", "HC3", "cluster")


@dataclass(frozen=True)
class Options:
    method: str = "auto"
    criterion: str = "auto"
    p_enter: float = 0.05
    p_remove: float = 0.10
    stop_early: bool = False
    start: str | tuple[str, ...] = "null"
    keep: tuple[str, ...] = ()
    max_terms: int | None = None
    hierarchy: bool = True
    all_sizes: bool = False
    time_limit: float = 60
    cv: Any = 10
    groups: str | None = None
    seed: int = 0
    family: str = "gaussian"
    weights: str | None = None
    cov_type: str = "nonrobust"
    missing: str = "auto"
    min_level_count: int | None = None
    l1_ratio: float = 0.5
    functions: Mapping[str, Callable[..., Any]] | None = None
    n_jobs: int | None = None
    progress: bool | None = None

    @classmethod
    def checked(cls, **given: Any) -> "Options":
        known = [each.name for each in fields(cls)]
        for name in given.keys() - known:
            raise StatselectError(f"There is no option {name!r}.{suggestion(name, known)}")
        given["keep"] = _terms("keep", given.get("keep"))
        start = given.get("start", "null")
        given["start"] = start if isinstance(start, str) and start in ("null", "full") else _terms("start", start)
        for name in ("groups", "weights"):
            given[name] = _column(name, given.get(name))
        options = cls(**given)
        options._check()
        return options

    def changed(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        values = {each.name: (getattr(self, each.name), each.default) for each in fields(self)}
        return {
            name: value
            for name, (value, default) in values.items()
            if not (isinstance(value, str | tuple | Real | None) and value == default)
        }

    def _check(self) -> None:
        require_one_of("criterion", self.criterion, ["auto", *CRITERIA])
        require_one_of("missing", self.missing, ["auto", "drop", "impute"])
        require_one_of("cov_type", self.cov_type, COV_TYPES)
        for name in ("p_enter", "p_remove", "l1_ratio"):
            require_number(name, getattr(self, name), "above 0 and at most 1", lambda value: 0 < value <= 1)
        require_number("time_limit", self.time_limit, "of seconds above 0", lambda value: value > 0)
        require_whole("seed", self.seed, 0)
        for name, least in (("max_terms", 0), ("min_level_count", 1)):
            if getattr(self, name) is not None:
                require_whole(name, getattr(self, name), least)
        if self.n_jobs is not None and (not isinstance(self.n_jobs, Integral) or self.n_jobs == 0):
            raise StatselectError(f"n_jobs must be a number of cores, or -1 for all; got {self.n_jobs!r}.")
        for name in ("stop_early", "hierarchy", "all_sizes"):
            if str(getattr(self, name)) not in ("True", "False"):
                raise StatselectError(f"{name} must be True or False; got {getattr(self, name)!r}.")
        if self.cov_type == "cluster" and self.groups is None:
            raise StatselectError('cov_type="cluster" needs groups=, the column that says which rows belong together.')
        functions = {} if self.functions is None else self.functions
        if not isinstance(functions, Mapping) or not all(map(callable, functions.values())):
            raise StatselectError("functions must map names to functions, as in functions={'cube': lambda x: x**3}.")


def require_number(name: str, value: Any, wanted: str, allowed: Callable[[Any], bool]) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not allowed(value):
        raise StatselectError(f"{name} must be a number {wanted}; got {value!r}.")


def require_whole(name: str, value: Any, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise StatselectError(f"{name} must be a whole number, {least} or more; got {value!r}.")


def _terms(name: str, value: Any) -> tuple[str, ...]:
    if value is None or isinstance(value, str):
        return () if value is None else (value,)
    if not isinstance(value, Iterable):
        raise StatselectError(f'{name} must be a list of terms, such as ["age", "sex"]; got {value!r}.')
    return tuple(map(str, value))


def _column(name: str, value: Any) -> str | None:
    if value is None or isinstance(value, str | Integral):
        return None if value is None else str(value)
    raise StatselectError(f"{name} must be the name of a column; got a {type(value).__name__}. Add it to the data.")
