"""The options of `select`, `fit` and `compare`, checked once."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any

from statselect.errors import StatselectError, require_one_of, suggestion

CV_CRITERIA = ("cv", "cv_1se")
QUASI_CRITERIA = ("qaic", "qaicc", "qbic")
CRITERIA = ("aic", "aicc", "bic", "ebic", *QUASI_CRITERIA, "cp", "bic_cp", "adj_r2", "pvalue", *CV_CRITERIA)
COV_TYPES = ("nonrobust", "HC0", "HC1", "HC2", "HC3", "cluster", "jackknife", "HAC")
WEIGHT_TYPES = ("precision", "count", "sampling")
MOST_REPETITIONS = 100_000
_LARGEST_WHOLE = 2**31 - 1

# Who takes an option: every model, every search, or only the methods that list it.
MODEL = "model"
SEARCH = "search"
METHOD = "method"


def _option(default: Any, scope: str, help_: str) -> Any:
    return field(default=default, metadata={"scope": scope, "help": help_})


@dataclass(frozen=True)
class Options:
    method: str = _option("auto", SEARCH, "The search.")
    criterion: str = _option("auto", SEARCH, f"The rule that chooses a model: {', '.join(CRITERIA)}.")
    p_enter: float = _option(0.05, METHOD, "The p-value at which a term enters.")
    p_remove: float = _option(0.10, METHOD, "The p-value above which a term leaves.")
    stop_early: bool = _option(False, METHOD, "Stop at the first step that does not improve.")
    start: str | tuple[str, ...] = _option("null", METHOD, "Where a mixed search starts: null, full or terms.")
    keep: tuple[str, ...] = _option((), SEARCH, "Terms that every model holds.")
    max_terms: int | None = _option(None, METHOD, "The most terms that the model may have.")
    hierarchy: bool = _option(True, SEARCH, "Whether a:b needs a and b.")
    all_sizes: bool = _option(False, METHOD, "Make best subset prove its model of every size.")
    time_limit: float = _option(60, METHOD, "Seconds before best subset settles for the best so far.")
    l1_ratio: float = _option(0.5, METHOD, "The lasso's share of the elastic net's penalty.")
    interactions: int = _option(2, METHOD, "The most variables in one discovered term.")
    family: str = _option("auto", MODEL, "gaussian, binomial, poisson, negative_binomial, gamma, tweedie or cox.")
    tweedie_power: float = _option(1.5, MODEL, "The Tweedie family's variance power, between 1 and 2.")
    event: str | None = _option(None, MODEL, "The outcome whose probability a binomial model gives.")
    weights: str | None = _option(None, MODEL, "A column of weights.")
    weight_type: str = _option("auto", MODEL, f"What the weights are: {', '.join(WEIGHT_TYPES)}.")
    groups: str | None = _option(None, MODEL, "A column whose rows belong together.")
    time: str | bool = _option("auto", MODEL, "The column that orders the rows in time, or false for none.")
    cov_type: str = _option("auto", MODEL, f"The standard errors: {', '.join(COV_TYPES)}.")
    missing: str = _option("auto", MODEL, "What becomes of a row with a gap: drop or impute.")
    min_level_count: int | None = _option(None, MODEL, "Pool the levels that have fewer rows than this.")
    cv: Any = _option(10, MODEL, "A number of folds, loo, a fraction, or fold labels.")
    seed: int = _option(0, MODEL, "The seed of every random split.")
    functions: Mapping[str, Callable[..., Any]] | None = _option(None, MODEL, "Your own functions, by name.")
    n_jobs: int | None = _option(None, MODEL, "The cores to use.")
    progress: bool | None = _option(None, MODEL, "Show progress.")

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
        given["time"] = _time(given.get("time", "auto"))
        given["event"] = _label(given.get("event"))
        if given.get("method") == "stepwise":
            given["method"] = "mixed"
        options = cls(**given)
        options._check()
        return options

    @classmethod
    def scoped(cls, *scopes: str) -> set[str]:
        return {each.name for each in fields(cls) if each.metadata["scope"] in scopes}

    def changed(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        values = {each.name: (getattr(self, each.name), each.default) for each in fields(self)}
        return {
            name: value
            for name, (value, default) in values.items()
            if not (isinstance(value, str | tuple | Real | None) and value == default)
        }

    def without(self, names: Iterable[str]) -> "Options":
        """These options, with the named ones back at their defaults."""
        dropped = set(names)
        return Options(**{name: value for name, value in self.changed().items() if name not in dropped})

    def _check(self) -> None:
        require_one_of("criterion", self.criterion, ["auto", *CRITERIA])
        require_one_of("missing", self.missing, ["auto", "drop", "impute"])
        require_one_of("cov_type", self.cov_type, ["auto", *COV_TYPES])
        require_one_of("weight_type", self.weight_type, ["auto", *WEIGHT_TYPES])
        for name in ("p_enter", "p_remove", "l1_ratio"):
            require_number(name, getattr(self, name), "above 0 and at most 1", lambda value: 0 < value <= 1)
        require_number("time_limit", self.time_limit, "of seconds above 0", lambda value: value > 0)
        require_number("tweedie_power", self.tweedie_power, "between 1 and 2", lambda value: 1 < value < 2)
        require_whole("seed", self.seed, 0, most=None)
        require_whole("interactions", self.interactions, 1, most=10)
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
        if self.weight_type != "auto" and self.weights is None:
            raise StatselectError("weight_type= says what the weights are. Name their column with weights=.")
        functions = {} if self.functions is None else self.functions
        if not isinstance(functions, Mapping) or not all(map(callable, functions.values())):
            raise StatselectError("functions must map names to functions, as in functions={'cube': lambda x: x**3}.")


def require_number(name: str, value: Any, wanted: str, allowed: Callable[[Any], bool]) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not allowed(value):
        raise StatselectError(f"{name} must be a number {wanted}; got {value!r}.")


def require_whole(name: str, value: Any, least: int, most: int | None = _LARGEST_WHOLE) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise StatselectError(f"{name} must be a whole number, {least} or more; got {value!r}.")
    if most is not None and int(value) > most:
        raise StatselectError(f"{name} can be at most {most:,}.")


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


def _time(value: Any) -> str | bool:
    if value is True:
        raise StatselectError('time must be the name of a column, "auto" or False; got True.')
    return False if value is False else _column("time", value) or False


def _label(value: Any) -> str | None:
    """An outcome, spelled as a level is."""
    if value is None:
        return None
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)
