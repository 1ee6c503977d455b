"""What sqlglot cannot carry from one database to another: reading a column, and sharing a value within a row.

Each template is in the database's own SQL.
"""

from dataclasses import dataclass

from statselect.missing_words import MISSING_WORDS

# Without a zone, a time is in UTC, whatever the session's zone is.
_HAS_ZONE = "CAST({x} AS TEXT) ~ '.*:.*[Z+-].*'"


def _finite(number: str) -> str:
    """NaN and infinity are not numbers to compute with."""
    return f"CASE WHEN ABS({number}) < 1e308 THEN {number} END"


@dataclass(frozen=True)
class Dialect:
    sqlglot_name: str
    # The column {x} as a float, as text that compares exactly, and as days since 1970 began.
    read_number: str
    read_text: str
    read_date: str
    # How a row's steps are joined to it: by this lateral join, or else in queries that end with this keyword for
    # leaving columns out, or else in a subquery.
    lateral: str = ""
    exclude: str = ""
    # Keeps the planner from pasting each step into the next, which can take exponential time.
    fence: str = ""
    # In most databases 0.5 is a decimal, with rounding of its own. These make a float of a number, or of the result.
    float_suffix: str = "e0"
    literal: str = "{x}"
    result: str = "{x}"
    text_prefix: str = ""
    # What a column of numbers may hold in place of one, and still have its gap filled.
    gap_words: frozenset[str] = frozenset({"", "nan"})
    max_columns: int = 4000
    max_joins: int = 250


DIALECTS = {
    "ansi": Dialect(
        "",
        "CAST({x} AS DOUBLE PRECISION)",
        "CAST({x} AS VARCHAR(4000))",
        "(CAST(EXTRACT(EPOCH FROM {x}) AS DOUBLE PRECISION) / 86400)",
        max_columns=1600,
    ),
    "sqlite": Dialect(
        "sqlite",
        # Any column may hold anything. CAST makes 0 of a word, and JULIANDAY a date of any number.
        "CASE WHEN {x} = CAST({x} AS NUMERIC) AND ABS({x}) < 1e308 THEN CAST({x} AS REAL) END",
        "CAST({x} AS TEXT) COLLATE BINARY",
        "CASE WHEN {x} LIKE '____-__-__%' THEN ROUND((JULIANDAY({x}) - 2440587.5) * 864e5) / 864e5 END",
        fence="LIMIT 1 OFFSET 0",
        float_suffix="",
        gap_words=MISSING_WORDS,
        max_columns=2000,
    ),
    "duckdb": Dialect(
        "duckdb",
        _finite("TRY_CAST({x} AS DOUBLE)"),
        "CAST({x} AS TEXT)",
        f"CASE WHEN {_HAS_ZONE} THEN EPOCH_US(TRY_CAST({{x}} AS TIMESTAMPTZ)) / 864e8 "
        "ELSE EPOCH_US(TRY_CAST({x} AS TIMESTAMP)) / 864e8 END",
        exclude="EXCLUDE",
        gap_words=MISSING_WORDS,
    ),
    "postgres": Dialect(
        "postgres",
        _finite("CAST({x} AS FLOAT8)"),
        "CAST({x} AS TEXT)",
        f"CASE WHEN {_HAS_ZONE} THEN DATE_PART('epoch', CAST({{x}} AS TIMESTAMPTZ)) / 86400 "
        "ELSE DATE_PART('epoch', CAST({x} AS TIMESTAMP)) / 86400 END",
        lateral="CROSS JOIN LATERAL",
        fence="OFFSET 0",
        float_suffix="",
        result="CAST({x} AS FLOAT8)",
        max_columns=1600,
    ),
    "mysql": Dialect(
        "mysql",
        "CAST({x} AS DOUBLE)",
        "CAST({x} AS CHAR CHARACTER SET utf8mb4) COLLATE utf8mb4_bin",
        "(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {x}) / 864e8)",
        lateral="CROSS JOIN LATERAL",
        max_columns=1000,
        max_joins=60,
    ),
    "sqlserver": Dialect(
        "tsql",
        "TRY_CAST({x} AS FLOAT)",
        "CAST({x} AS NVARCHAR(4000)) COLLATE Latin1_General_BIN2",
        "(DATEDIFF_BIG(MICROSECOND, '19700101', {x}) / 864e8)",
        lateral="CROSS APPLY",
        text_prefix="N",
    ),
    "bigquery": Dialect(
        "bigquery",
        _finite("SAFE_CAST({x} AS FLOAT64)"),
        "CAST({x} AS STRING)",
        "(UNIX_MICROS(CAST({x} AS TIMESTAMP)) / 864e8)",
        exclude="EXCEPT",
        float_suffix="",
    ),
    "snowflake": Dialect(
        "snowflake",
        _finite("CAST({x} AS DOUBLE)"),
        "CAST({x} AS VARCHAR)",
        "(CAST(DATE_PART(EPOCH_MICROSECOND, CAST({x} AS TIMESTAMP_NTZ)) AS DOUBLE) / 864e8)",
        exclude="EXCLUDE",
        float_suffix="",
        literal="{x}::DOUBLE",
    ),
    "spark": Dialect(
        "spark",
        _finite("TRY_CAST({x} AS DOUBLE)"),
        "CAST({x} AS STRING)",
        "(UNIX_MICROS(CAST({x} AS TIMESTAMP)) / 864e8)",
        lateral="CROSS JOIN LATERAL",
    ),
}
OTHER_NAMES = {"postgresql": "postgres", "tsql": "sqlserver", "mssql": "sqlserver"}
