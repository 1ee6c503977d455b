"""The searches. Each takes a `Problem` and returns a `Path`."""
