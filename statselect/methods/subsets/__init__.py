"""Branch and bound over terms. docs/best-subset.md proves the bounds."""
