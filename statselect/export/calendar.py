"""The parts of a date, by arithmetic on its days since 1970, which no database's time zone or first weekday changes."""

from collections.abc import Callable

from statselect.export import categories
from statselect.export.arithmetic import Number
from statselect.export.categories import Category, Table
from statselect.export.tree import Expr, call, named, shown_as
from statselect.formula.calendar import DAY_NAMES, MONTH_NAMES

_MILLISECONDS_A_DAY = 86_400_000
# From 1 March of the year 0, since a year that starts in March ends with its leap day.
_DAYS_BEFORE_1970 = 719_468
_DAYS_IN_400_YEARS = 146_097
_DAYS_IN_4_YEARS = 1_461


def _divided(x: Expr, divisor: int) -> tuple[Expr, Expr]:
    quotient = call("floor", x / divisor)
    return quotient, x - quotient * divisor


def _elapsed(days: Expr, per_day: int = 1) -> Expr:
    """Whole days or hours. Half a millisecond keeps 13:00 from being 12:59:59.9999."""
    return call("floor", (days + 0.5 / _MILLISECONDS_A_DAY) * per_day)


def _year_and_month(days: Expr) -> tuple[Expr, Expr]:
    """Neri and Schneider's algorithm, in quarters of a day."""
    century, quarters = _divided((_elapsed(days) + _DAYS_BEFORE_1970) * 4 + 3, _DAYS_IN_400_YEARS)
    year, quarters = _divided(call("floor", quarters / 4) * 4 + 3, _DAYS_IN_4_YEARS)
    months_since_march = call("floor", (call("floor", quarters / 4) * 5 + 2) / 153)
    is_next_year, month = _divided(months_since_march + 2, 12)
    return century * 100 + year + is_next_year, month + 1


def _part(name: str, of_days: Callable[[Expr], Expr]) -> Callable[[Number], Number]:
    return lambda x: Number(of_days(x.finite)).called(name, x)


CALENDAR = {
    name: _part(name, of_days)
    for name, of_days in {
        "year": lambda days: _year_and_month(days)[0],
        "month": lambda days: _year_and_month(days)[1],
        "weekday": lambda days: _divided(_elapsed(days) + 3, 7)[1] + 1,
        "hour": lambda days: _divided(_elapsed(days, 24), 24)[1],
        "as.Date": _elapsed,
    }.items()
}


def _by_name(name: str, part: str, names: tuple[str, ...]) -> Callable[[Number], Category]:
    def of_date(x: Number) -> Category:
        position = CALENDAR[part](x)

        def looked_up(table: Table, other: Expr, gap: Expr) -> Expr:
            by_position = {str(at): table[text] for at, text in enumerate(names, 1) if text in table}
            shown = categories.of_text(named(name, [x.finite], position.finite)).lookup(table, other, gap)
            return shown_as(shown, categories.of_number(position).lookup(by_position, other, gap))

        return Category(looked_up, names)

    return of_date


NAMED_PARTS = {
    "weekdays": _by_name("weekdays", "weekday", DAY_NAMES),
    "months": _by_name("months", "month", MONTH_NAMES),
}
