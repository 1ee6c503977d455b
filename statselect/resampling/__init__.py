"""Repeating a whole procedure on some of the rows: tuning, validation, stability and sample splitting."""
