"""The family that the options name, or that the response calls for."""

from statselect.design.rows.roles import Roles
from statselect.errors import StatselectError, listing
from statselect.families import FAMILIES
from statselect.families.base import Family
from statselect.options import Options

_FORMS = {"numbers": "a plain response", "cbind": "cbind(successes, failures)", "Surv": "Surv(time, event)"}


def family_for(roles: Roles, response_form: str, options: Options, on_dask: bool) -> Family:
    family = FAMILIES[_automatic(response_form) if options.family == "auto" else options.family]
    for name in sorted(options.changed().keys() & _particular_options() - set(family.options)):
        able = listing(f'family="{each.name}"' for each in FAMILIES.values() if name in each.options)
        raise StatselectError(f'family="{family.name}" has no use for {name}=. It is for {able}.')
    # Labels are left to the family itself, which can quote them.
    if response_form in _FORMS and response_form not in family.responses:
        wanted = " or ".join(_FORMS[form] for form in family.responses if form in _FORMS)
        raise StatselectError(
            f'family="{family.name}" needs {wanted} on the left side, which is {roles.formula.response.label}. '
            f'That suits family="{_automatic(response_form)}".'
        )
    if roles.formula.strata and not roles.times:
        raise roles.formula.strata[0].node.error("strata() is for a Surv response. Otherwise, write factor().")
    if on_dask and not family.takes_dask:
        raise StatselectError(
            f"family={family.name!r} needs the rows in memory, and not a Dask frame. "
            "Pass frame.compute(), or a sample of it."
        )
    return family.of(options)


def _automatic(response_form: str) -> str:
    for name, family in FAMILIES.items():
        if response_form in family.automatic_for:
            return name
    raise StatselectError(f"No family takes {_FORMS[response_form]}.")


def _particular_options() -> set[str]:
    return {name for family in FAMILIES.values() for name in family.options}
