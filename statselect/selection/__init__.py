"""A finished search and everything that can be asked of it."""
