"""What people and programs write in a column of numbers when there is no number."""

# Lower case. In a column of text these are ordinary levels: Ames has "None".
MISSING_WORDS = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "<na>", "nat", "null", "none", "missing", ".", "-", "--", "–", "—", "?"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
