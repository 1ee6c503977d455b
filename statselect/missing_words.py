"""What people and programs write when there is no value. All are in lower case."""

# What programs write for a gap in any column. As a level of a factor, one of these is always in doubt.
GAP_MARKERS = frozenset(
    {"na", "n/a", "n.a.", "nan", "<na>", "nat", "null", "\\n", ".", "?"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
# These are gaps among numbers. In a column of text the added ones are ordinary levels: Ames has "None".
MISSING_WORDS = GAP_MARKERS | {"", "none", "missing", "-", "--", "–", "—"}
