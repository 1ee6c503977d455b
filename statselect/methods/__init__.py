"""The searches. Each takes `Candidates` and returns a `Path`."""
