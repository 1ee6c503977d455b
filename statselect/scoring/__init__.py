"""A fitted model apart from its rows: scoring new ones, saving and loading."""
