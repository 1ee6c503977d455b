"""The table of methods, which the report and the notebook share."""

import pandas as pd

from statselect.report.document import Points, Table
from statselect.report.scales import Scale, without_rounding
from statselect.report.tables import marking, table
from statselect.report.words import alike, fixed, number, sentences, whole
from statselect.statistics.comparison import Contest


def scale_of(contest: Contest) -> Scale:
    return Scale.of(contest.frame.design, contest["null"]._analysis.fit.family)


def ranking(contest: Contest) -> pd.DataFrame:
    """The methods that ran, best first."""
    ran, validation = contest.table.loc[list(contest)].sort_values("error", kind="stable"), contest["null"].validate()
    errors = ("error", "std_error", "difference", "difference_se")
    return ran.assign(**{name: without_rounding(ran[name], validation) for name in errors})


def comparison_table(contest: Contest) -> Table:
    ranked, scale = ranking(contest), scale_of(contest)
    verdicts = [
        ("least error" if name == contest.best else "tied" if tied else "worse")
        + ", simplest" * (name == contest.simplest)
        for name, tied in ranked["tied"].items()
    ]
    columns = {
        "Method": ranked.index,
        "Terms": map(whole, ranked["n_terms"]),
        "Error": alike(ranked["error"], 4),
        "Std. error": alike(ranked["std_error"]),
        "Typical error": map(scale.typical, ranked["error"]) if scale.least_squares else [],
        scale.explained: (fixed(value, 3) for value in ranked["r2"]),
        "Above the best": map(number, ranked["difference"]),
        "Its std. error": map(number, ranked["difference_se"]),
        "Verdict": verdicts,
    }
    note = sentences(
        f"Error is the {scale.loss} on held-out rows. Differences are paired by fold, and a method within two of their",
        "standard errors is tied with the best. null has no terms but the kept ones, and full has every term.",
        scale.typical_definition * scale.least_squares,
    )
    caption = f"Honest error by {contest['null'].validate().description}"
    return table(caption, columns, ["Verdict"], marking(ranked.index == contest.simplest), note)


def not_run(contest: Contest) -> list[Points]:
    reasons = [f"{name}: {reason}" for name, reason in contest.reasons.items()]
    return [Points(reasons, "Methods that were not run")] if reasons else []
